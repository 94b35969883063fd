"""A sweep's table, and the folder that keeps its cells."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike, figure_or_warning, require_free_folder, write_csv, write_json
from pocml_snn._support.store import FORMAT, Store, read_record
from pocml_snn.analysis.tables import (
    BOOKKEEPING,
    FIRST_FIGURES,
    HEADLINES,
    as_entry,
    figures_in,
    results_table,
    table_of,
)
from pocml_snn.model.engine import ENGINES
from pocml_snn.sweeps.cells import Cell
from pocml_snn.sweeps.worker import Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MANIFEST, TABLE = "sweep.json", "results.csv"
SHOWN = (*HEADLINES, "next_observation_confidence", "distance_ratio", "lost_share", "mean_test_steps")


@dataclass(frozen=True, eq=False, repr=False)
class SweepResults:
    """`rows` is `results.csv`, a dict per cell and engine. `varied` names the settings that differ.

    Of the sweep's cells, `computed` were run by this call, `reused` were found finished, and `failed` gave no figures.
    """

    rows: list[dict[str, Any]]
    varied: tuple[str, ...]
    computed: int
    reused: int
    failed: int

    def __repr__(self) -> str:
        return f"<SweepResults: {self.computed} cells computed, {self.reused} reused, {self.failed} failed>"

    @classmethod
    def load(cls, folder: PathLike) -> "SweepResults":
        """Read the results that a sweep wrote, without running anything. Every finished cell counts as `reused`."""
        if (
            TABLE not in read_record(Path(folder) / MANIFEST).get("outputs", ())
            or not Path(folder, TABLE).is_file()
        ):
            raise InputError(f"{folder} holds no finished sweep")
        with Path(folder, TABLE).open(newline="", encoding="utf-8") as file:
            rows = [{name: _entry(name, text) for name, text in row.items()} for row in csv.DictReader(file)]
        settings = list(rows[0])[: list(rows[0]).index(FIRST_FIGURES[0])]
        # These two columns are always there.
        varied = [
            n
            for n in settings
            if n != "engine" and (n != "protocol" or len({r[n] for r in rows} - {None}) > 1)
        ]
        failed = len({row["cell"] for row in rows if row["status"] == "failed"})
        return cls(rows, tuple(varied), 0, len({row["cell"] for row in rows}) - failed, failed)

    def plot(self, figure: str | None = None, against: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Plot a column against a varied name, as `plots.compare` does, and return the axis."""
        from pocml_snn.plots import comparison, style  # late, since Matplotlib is slow to import

        if against not in (None, "engine", *(names := abscissas(self.varied))):
            raise unknown_name("varied name", against, names)
        return comparison.compare(self, figure, against or names[0], style.new_axes(ax)).axes[0]

    def to_pandas(self) -> Any:
        """The rows as a `DataFrame`."""
        return results_table(self)


def _entry(name: str, text: str) -> Any:
    if name in BOOKKEEPING:
        return text
    with suppress(ValueError):
        return json.loads({"True": "true", "False": "false", "": "null"}.get(text, text))
    return text


def tidy_rows(cells: Sequence[Cell], outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    """Return a row per cell and engine, all with the same columns."""
    rows = []
    for cell in cells:
        outcome = outcomes[cell.key]
        summary = outcome.get("summary", {})
        for engine in ENGINES if cell.engine == "both" else [cell.engine]:
            figures = figures_in(summary, engine)
            # A varied name such as "backend" keeps the value that was asked for.
            row = {"engine": engine, **cell.labels} | figures | cell.labels | {"engine": engine}
            status = "ok" if summary else "failed"
            kept = (status, outcome.get("error", ""), "; ".join(outcome["notes"]), cell.key)
            rows.append(row | dict(zip(BOOKKEEPING, kept, strict=True)))
    columns = dict.fromkeys(name for row in rows for name in row if name not in BOOKKEEPING)
    return [{name: row.get(name) for name in (*columns, *BOOKKEEPING)} for row in rows]


class SweepFolder:
    """A sweep's folder. Each cell is a file named by the digest of all that it depends on."""

    def __init__(self, out: PathLike) -> None:
        self.folder, self.cells = Path(out), Store(Path(out) / "cells")
        if "outputs" not in read_record(self.folder / MANIFEST):
            require_free_folder(self.folder, allowed=[".lock"])

    @contextmanager
    def opened(self, outputs: Sequence[str]) -> Iterator[None]:
        """Hold the folder for one sweep, and remove the table and plots of the one before."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"another sweep is running in {self.folder}") from None
        with lock:
            earlier = read_record(self.folder / MANIFEST).get("outputs", [])
            for path in [*self.folder.iterdir(), *self.folder.glob("cells/.draft-*")]:
                if path.is_file() and (path.name in earlier or path.name.startswith(".draft-")):
                    path.unlink()
            write_json(self.folder / MANIFEST, {"format": FORMAT, "outputs": outputs}, overwrite=True)
            yield

    def write_results(self, results: SweepResults) -> None:
        table = (list(map(as_entry, row.values())) for row in results.rows)
        write_csv(self.folder / TABLE, list(results.rows[0]), table)
        from pocml_snn.plots import compare, pooling  # late, since Matplotlib is slow to import

        measures = pooling.measures_in(table_of(results))
        shown = [name for name in SHOWN if name in measures] or measures[:1]
        for name in abscissas(results.varied) if shown else ():
            with figure_or_warning(f"by-{name}.png"):
                compare(results, shown, name).save(self.folder / f"by-{name}.pdf")


def plot_files(varied: Sequence[str]) -> list[str]:
    """Those of each varied name. The names were checked, so they are safe in a file's name."""
    return [f"by-{name}.{kind}" for name in abscissas(varied) for kind in ("png", "pdf", "csv")]


def abscissas(varied: Sequence[str]) -> list[str]:
    return [name for name in varied if name not in ("seed", "engine")] or ["engine"]
