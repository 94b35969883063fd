"""The studies of `pocml reproduce`. Every file here whose name has no leading underscore is one.

A study defines four names:

    TITLE: str
    def trials(preset: str) -> list[dict]     the settings of each independent run, for "quick" or "paper"
    def measure(**trial) -> list[Row]         one run; its rows are stored, each with the trial's settings
    def present(rows: list[Row]) -> Findings  claims, plots and tables, from the stored rows alone

Trials and rows hold what JSON does; arrays come back as lists, and NaN as `None`.
An optional `ORDER` places the study in the report, lowest first, and a `NOTE` is printed below its results.
"""

import os
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PRESETS = ("quick", "paper")
ENGINES = ("rate", "spiking")

Row = dict[str, Any]


class NotRun(Exception):
    """Raised by `measure` when something optional is absent. The report gives the message."""


@dataclass(frozen=True)
class Outcome:
    """A measured result as text, and whether it meets the criterion; `None` if it is only for comparison."""

    text: str
    met: bool | None = None


@dataclass(frozen=True)
class Claim:
    """A statement, the numeric test of it, and the outcome of each model.

    The outcomes named "rate" and "spiking" have columns of their own; one that is `None` was not run.
    `paper` is what the paper reports, or `None` for a target of this project.
    """

    statement: str
    criterion: str
    outcomes: Mapping[str, Outcome | None]
    paper: str | None = None

    @property
    def verdict(self) -> str:
        """One failure refutes the claim; otherwise it holds only if every model was run."""
        outcomes = list(self.outcomes.values())
        judged = [bool(outcome.met) for outcome in outcomes if outcome and outcome.met is not None]
        word = "met" if self.paper is None else "reproduced"
        if not all(judged):
            return f"not {word}"
        if not outcomes or None in outcomes:
            return "not run"
        return word if judged else "measured"


@dataclass(frozen=True)
class Plot:
    """A figure, saved as `name`.png and .pdf, with the numbers behind it as `name`.csv."""

    name: str
    caption: str
    figure: "Figure"
    rows: Sequence[Row]


@dataclass(frozen=True)
class Table:
    """A table for the report, also saved as `name`.csv."""

    name: str
    caption: str
    rows: Sequence[Row]


@dataclass(frozen=True)
class Findings:
    """What a study shows in the report."""

    claims: Sequence[Claim] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    notes: Sequence[str] = ()


def study_names() -> list[str]:
    """Return the name of every study, without importing any."""
    return sorted(found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_"))


def animal_file(name: str) -> Path:
    """Return the path of a real animal's data, without which a trial is not run."""
    if not (path := Path(os.environ.get("POCML_DATA", ".")) / name).is_file():
        raise NotRun(f"{name} is not distributed with the project; set POCML_DATA to its folder.")
    return path


def select(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    """Return the rows that have these values."""
    return [row for row in rows if all(row.get(name) == value for name, value in wanted.items())]


def column(rows: Iterable[Row], name: str, **wanted: Any) -> np.ndarray:
    """Return one column of the selected rows as floats, with NaN for `None`."""
    return np.array([row[name] for row in select(rows, **wanted)], dtype=float)


def distinct(rows: Iterable[Row], name: str) -> list[Any]:
    """Return the values of a column, each once, in the order first met."""
    return list(dict.fromkeys(row[name] for row in rows if name in row))


def deviation(values: np.ndarray) -> float:
    """Return the sample standard deviation, or 0 for a single value."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def spread(values: np.ndarray, digits: int = 3) -> str:
    """Word a sample as "mean ± standard deviation"; a single value has no spread."""
    mean = f"{np.mean(values):,.{digits}f}"
    return f"{mean} ± {deviation(values):,.{digits}f}" if len(values) > 1 else mean
