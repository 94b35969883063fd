"""A sweep: `run`, for every combination of some settings."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike, read_toml
from pocml_snn._support.schema import as_number
from pocml_snn.runs.options import flattened
from pocml_snn.sweeps import executors
from pocml_snn.sweeps.cells import plan_cells
from pocml_snn.sweeps.results import TABLE, SweepFolder, SweepResults, plot_files, tidy_rows
from pocml_snn.sweeps.shipping import Cargo


@dataclass(frozen=True, eq=False)
class Sweep:
    """`settings` and `vary` name options of `run` and parameters of the model; `vary` gives each a list.

    A cell is one combination of the varied values, along a walk, along a trajectory or in an `env`. Relative paths,
    and the file of an environment named as MODULE:ID, start from `folder`. A rule's parameter is named as
    "theta_rule.window", and rules that lack it run once. `compare=True` adds the engines' agreement.
    There may be 100,000 cells, and on a cluster one fails once four workers have died with it.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)
    vary: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    folder: PathLike = "."

    def __post_init__(self) -> None:
        for part in ("settings", "vary"):
            if not isinstance(getattr(self, part), Mapping):
                raise InputError(f"{part} must be a table of names, not {getattr(self, part)!r}")
            for name in {"out", "workers", "scheduler"} & set(getattr(self, part)):
                raise InputError(f"{name} is not a setting of a sweep's cells; give it as --{name}")
            object.__setattr__(self, part, flattened(getattr(self, part), "vary", once=True))
        for name in self.vary:
            if name in self.settings:
                raise InputError(f"{name} is both set and varied; remove one of the two")

    @classmethod
    def load(cls, path: PathLike) -> "Sweep":
        """Read a TOML file: settings at the top, then the table `[vary]`. Its paths are relative to it."""
        settings = read_toml(path)
        vary = settings.pop("vary", {})
        return cls(settings, vary, Path(path).absolute().parent)

    def run(
        self,
        out: PathLike,
        *,
        workers: int | None = None,
        scheduler: Any = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> SweepResults:
        """Run the cells that `out` does not hold yet, and write results.csv and plots there.

        They run on `workers` local processes, by default one per core, or on Dask: `scheduler` is an address,
        a cluster or a client. A cell that fails is recorded, and is tried again by the next call.
        `progress` is called with the cells done and the cells in all.
        """
        if workers is not None and scheduler is not None:
            raise InputError("give workers or scheduler, not both")
        cores = executors.available_cores() if workers is None else workers
        cores = as_number("workers", cores, 1, 4096, whole=True)
        folder, cargo, varied = SweepFolder(out), Cargo(Path(self.folder)), tuple(self.vary)
        cells = plan_cells(self.settings, self.vary, cargo, folder.cells)
        jobs = {cell.key: cell.job for cell in cells}
        outcomes = {
            key: outcome for key in jobs if {"summary", "notes"} <= set(outcome := folder.cells.get(key))
        }
        waiting = {key: job for key, job in jobs.items() if key not in outcomes}

        with ExitStack() as stack:
            if scheduler is not None and waiting:
                client = stack.enter_context(executors.connected(scheduler))
                running = executors.run_on_cluster(waiting, cargo.contents, client)
            else:
                running = executors.run_locally(waiting, cargo.contents, cores)
            stack.enter_context(folder.opened([TABLE, *plot_files(varied)]))
            if progress:
                progress(len(outcomes), len(jobs))
            for key, outcome in stack.enter_context(closing(running)):
                folder.cells.keep(key, jobs[key] | outcome)
                outcomes[key] = outcome
                if progress:
                    progress(len(outcomes), len(jobs))
            failed = sum("summary" not in outcome for outcome in outcomes.values())
            reused = len(jobs) - len(waiting)
            results = SweepResults(tidy_rows(cells, outcomes), varied, len(waiting) - failed, reused, failed)
            folder.write_results(results)
        return results
