"""A sweep's table, and the folder that keeps its cells."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from pocml_snn.agent import ENGINES
from pocml_snn.errors import InputError, unknown_name
from pocml_snn.files import PathLike, atomic_file, require_free_folder, write_csv, write_json
from pocml_snn.sweeps.cells import Cell
from pocml_snn.sweeps.worker import Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT = 1
MANIFEST, TABLE = "sweep.json", "results.csv"
FIRST_FIGURES = ("accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio")
BOOKKEEPING = ("status", "error", "notes", "cell")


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

    def plot(self, figure: str = "accuracy", against: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Plot a column against a varied name: the mean and standard deviation over seeds, and each seed.

        There is a line for each engine and each combination of the other varied names.
        """
        from pocml_snn.sweeps import plots

        names = abscissas(self.varied)
        if figure not in (numeric := plots.numeric_columns(self.rows, self.varied)):
            if not numeric:
                raise InputError("every cell failed, so there is nothing to plot")
            raise unknown_name("figure", figure, numeric)
        if against not in (None, "engine", *names):
            raise unknown_name("varied name", against, names)
        return plots.plot_figure(self.rows, self.varied, figure, against or names[0], ax)


def tidy_rows(cells: Sequence[Cell], outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    """Return a row per cell and engine, all with the same columns."""
    rows = []
    for cell in cells:
        outcome = outcomes[cell.key]
        summary = outcome.get("summary", {})
        for engine in ENGINES if cell.engine == "both" else [cell.engine]:
            figures = (
                {"protocol": summary.get("protocol")}
                | dict.fromkeys(FIRST_FIGURES)
                | (summary.get(engine) or {})
            )
            figures |= {name: summary[name] for name in ("lookup_accuracy",) if name in summary}
            figures |= {name: x for name, x in (summary.get("agreement") or {}).items() if x is not None}
            # A varied name such as "backend" keeps the value that was asked for.
            row = {"engine": engine, **cell.labels} | figures | cell.labels | {"engine": engine}
            status = "ok" if summary else "failed"
            kept = (status, outcome.get("error", ""), "; ".join(outcome["notes"]), cell.key)
            rows.append(row | dict(zip(BOOKKEEPING, kept, strict=True)))
    columns = dict.fromkeys(name for row in rows for name in row if name not in BOOKKEEPING)
    return [{name: row.get(name) for name in (*columns, *BOOKKEEPING)} for row in rows]


def _read(path: Path) -> dict[str, Any]:
    """Whatever is missing, damaged or of another format counts as empty."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and content.get("format") == FORMAT else {}


class Store:
    """A sweep's folder. Each cell is a file named by the digest of all that it depends on."""

    def __init__(self, out: PathLike) -> None:
        self.folder = Path(out)
        if "outputs" not in _read(self.folder / MANIFEST):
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
            earlier = _read(self.folder / MANIFEST).get("outputs", [])
            for path in [*self.folder.iterdir(), *self.folder.glob("cells/.draft-*")]:
                if path.is_file() and (path.name in earlier or path.name.startswith(".draft-")):
                    path.unlink()
            write_json(self.folder / MANIFEST, {"format": FORMAT, "outputs": outputs}, overwrite=True)
            yield

    def finished(self, key: str) -> Outcome | None:
        stored = _read(self.folder / "cells" / f"{key}.json")
        return stored if stored.get("key") == key and "summary" in stored and "notes" in stored else None

    def keep(self, key: str, job: Mapping[str, Any], outcome: Outcome) -> None:
        content = {"format": FORMAT, "key": key, **job, **outcome}
        write_json(self.folder / "cells" / f"{key}.json", content, overwrite=True)

    def write_results(self, results: SweepResults) -> None:
        from pocml_snn.sweeps import plots

        def entry(value: Any) -> Any:
            return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value

        table = ([entry(value) for value in row.values()] for row in results.rows)
        write_csv(self.folder / TABLE, list(results.rows[0]), table)
        for name, file in plot_files(results.varied).items():
            if figure := plots.overview(results.rows, results.varied, name):
                with atomic_file(self.folder / file) as draft:
                    figure.savefig(draft, dpi=150)


def plot_files(varied: Sequence[str]) -> dict[str, str]:
    """The plot of each varied name. The names were checked, so they are safe in a file's name."""
    return {name: f"by-{name}.png" for name in abscissas(varied)}


def abscissas(varied: Sequence[str]) -> list[str]:
    return [name for name in varied if name not in ("seed", "engine")] or ["engine"]
