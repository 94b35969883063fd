"""Expands a sweep into cells, and checks every one before any runs."""

import itertools
import json
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import plain
from pocml_snn._support.store import Store
from pocml_snn.plasticity.rule import Rule, stored_form
from pocml_snn.runs.options import FILE_OPTIONS, RULES, Options
from pocml_snn.runs.run import check
from pocml_snn.sweeps.shipping import Cargo, Parcel
from pocml_snn.worlds.task import Task

MOST_CELLS = 100_000


@dataclass(frozen=True)
class Cell:
    """`job` is all that a worker is told, and `key` its digest. `labels` are the varied values, for the table."""

    key: str
    job: dict[str, Any]
    labels: dict[str, Any]

    @property
    def engine(self) -> str:
        return self.job["settings"]["engine"]


@dataclass(frozen=True)
class _Value:
    local: Any  # as `check` takes it here
    parcel: Parcel | None
    label: Any

    @property
    def sent(self) -> Any:
        return self.parcel or (stored_form(self.local) if isinstance(self.local, Rule) else self.local)


def _value(name: str, given: Any, cargo: Cargo) -> _Value:
    label = str(given) if isinstance(given, os.PathLike) else plain(given)
    if given is None:
        return _Value(None, None, None)
    if name in FILE_OPTIONS or isinstance(given, Task):
        local, parcel = cargo.source(name, given)
        return _Value(local, parcel, label if isinstance(label, str) else f"{name} {parcel['digest'][:6]}")
    if name == "env" and isinstance(given, str):
        return _Value(given, cargo.environment(given), label)
    if name in RULES:
        rule, file = cargo.rule(name, given)
        return _Value(rule, file, label if isinstance(label, str) else rule.name)
    try:
        return _Value(json.loads(json.dumps(given, default=lambda array: array.tolist())), None, label)
    except AttributeError:
        raise InputError(f"{name} cannot be {given!r}") from None


def _choices(name: str, given: Any, cargo: Cargo) -> list[_Value]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"to vary {name}, give a list of values, not {given!r}")
    values = [_value(name, item, cargo) for item in itertools.islice(given, MOST_CELLS + 1)]
    if not values:
        raise InputError(f"to vary {name}, give at least one value")
    seen = set()
    for value in values:
        # A seed counted twice would narrow the spread, and two rules of one name would share a line.
        if (label := value.label if isinstance(value.label, int | float) else str(value.label)) in seen:
            advice = f"; give each rule its own name, or vary {name}.PARAMETER" if name in RULES else ""
            raise InputError(f"{name} lists {value.label!r} twice{advice}")
        seen.add(label)
    return values


def _applies(name: str, chosen: Mapping[str, _Value], choices: Mapping[str, list[_Value]]) -> bool:
    """Where rules are varied, a rule's parameter is for those that have it."""
    holder, _, parameter = name.partition(".")
    if not parameter or holder not in choices or holder not in RULES:
        return True
    offered = {key for value in choices[holder] if value.local for key in value.local.parameters}
    if offered and parameter not in offered:
        raise unknown_name("parameter", name, [f"{holder}.{key}" for key in sorted(offered)])
    return not offered or parameter in getattr(chosen[holder].local, "parameters", ())


def plan_cells(
    settings: Mapping[str, Any], vary: Mapping[str, Any], cargo: Cargo, store: Store
) -> list[Cell]:
    """Return every combination, the last name varying fastest. `cargo` gathers their files."""
    choices = {name: _choices(name, values, cargo) for name, values in vary.items()}
    if (count := math.prod(map(len, choices.values()))) > MOST_CELLS:
        raise InputError(f"this sweep has {count:,} cells, and the limit is {MOST_CELLS:,}")
    given = {"engine": "both", "compare": False} | {k: v for k, v in settings.items() if v is not None}
    fixed = {name: _value(name, value, cargo) for name, value in given.items()}
    cells: dict[str, Cell] = {}
    checked: set[str] = set()
    for combination in itertools.product(*choices.values()):
        chosen = fixed | dict(zip(choices, combination, strict=True))
        chosen = {name: value for name, value in chosen.items() if _applies(name, chosen, choices)}
        labels = {name: chosen[name].label if name in chosen else None for name in choices}
        chosen = {name: value for name, value in chosen.items() if value.local is not None}
        _check_cell(chosen, labels, checked)
        job = {
            "settings": {"engine": "both", "compare": False}
            | {name: value.sent for name, value in chosen.items() if not value.parcel},
            "files": {name: value.parcel for name, value in chosen.items() if value.parcel},
        }
        cells.setdefault(json.dumps(labels), Cell(store.key(job), job | {"made_by": store.made_by}, labels))
    return list(cells.values())


def _check_cell(chosen: Mapping[str, _Value], labels: Mapping[str, Any], checked: set[str]) -> None:
    """A condition is checked once for all its seeds."""
    options = {name: value.local for name, value in chosen.items()}
    condition = json.dumps({name: label for name, label in labels.items() if name != "seed"})
    try:
        if condition in checked:
            Options.from_names({"seed": options.get("seed")})
        else:
            with warnings.catch_warnings(action="ignore"):  # each cell keeps its own notes
                check(**options)
    except InputError as error:
        where = ", ".join(f"{name} = {label}" for name, label in labels.items() if label is not None)
        raise InputError(f"{error} (in the cell with {where})" if where else str(error)) from None
    checked.add(condition)
