"""Who is timed in the grids, and the ratios between them."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pocml_snn as pocml
from pocml_experiments.bench import bandwidth, dense_loop, engines, peer
from pocml_experiments.bench.process import Row, in_fresh_process
from pocml_snn import InputError, SimulationError


class Contender(NamedTuple):
    engine: str = "spiking"
    backend: str = "cpp_standalone"
    solver: str = "event"
    learner: str = "paper"
    share: float = 1.0  # of the transitions, for those that are slow


TASKS = ("learning", "filtering")
RATES = (*TASKS, "early_filtering")
DENSE, OTHER, STOCK = "dense NumPy loop", "spiking, other checkout", "spiking, stock Brian2"
LIMIT, PEER = "memory bandwidth", "ANNarchy, feed-forward"
# At our time step the peer mostly checks thresholds. With few steps a transition, it mostly delivers spikes.
COARSE_PEER, COARSE_STEPS = "ANNarchy, coarse steps", 16
YARDSTICKS = (PEER, COARSE_PEER, LIMIT)  # they do not learn, so they have one rate
CONTENDERS = {
    "rate": Contender("rate", "auto"),
    "spiking": Contender(),
    OTHER: Contender(),
    STOCK: Contender(backend="cpp_stock"),
    "spiking, integrated": Contender(solver="integrated", share=0.25),
    "spiking, Cython": Contender(backend="cython", share=0.05),
    "rate, links": Contender("rate", "auto", learner="links"),
    "spiking, links": Contender(learner="links"),
}
NEEDED = (DENSE, "rate", "spiking", OTHER)  # any other that fails is left out, so that the rest is not lost
RATIOS = {
    "dense": DENSE,
    "rate": "rate",
    "other": OTHER,
    "stock": STOCK,
    "peer": PEER,
    "coarse_peer": COARSE_PEER,
    "limit": LIMIT,
}


def features_for(size: int) -> int:
    return int(pocml.CognitiveMap.blank(pocml.grid(size), {"learner": "paper"}).theta.shape[1])


def require_checkout(folder: Path) -> Path:
    """Return the whole path of a checkout whose library can be imported in place of ours."""
    if not (folder / "pocml_snn" / "__init__.py").is_file():
        raise InputError(f"--against takes a checkout of this project, and {folder} has no pocml_snn")
    try:
        used = in_fresh_process(engines.library_in_use, checkout=folder.resolve())["folder"]
    except SimulationError as error:
        raise InputError(f"the library in {folder} cannot be imported; {error}") from None
    if Path(used) != (folder / "pocml_snn").resolve().parent:
        raise InputError(f"Python takes pocml_snn from {used}, even with {folder} first on its path")
    return folder.resolve()


@dataclass
class Rounds:
    """Times all but those `left_out`. `skipped` gains the reason for each that could not be timed."""

    left_out: Collection[str]
    effort: float
    scratch: Path
    checkout: Path | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._activity: dict[int, Row] = {}  # by size, for the peer
        everyone = (DENSE, *CONTENDERS, *YARDSTICKS)
        self.names = [
            name for name in everyone if name not in self.left_out and (self.checkout or name != OTHER)
        ]
        if PEER in self.names and not find_spec("ANNarchy"):
            self._skip(PEER, 'it is not installed; in the pocml-snn checkout, run: pip install ".[peer]"')
            self.names = [name for name in self.names if name not in (PEER, COARSE_PEER)]

    def _skip(self, what: str, reason: str) -> None:
        self.skipped[what] = reason
        warnings.warn(f"skipped {what}: {reason}", stacklevel=1)

    def _time(self, name: str, size: int, features: int) -> Row:
        if name == DENSE:
            return in_fresh_process(dense_loop.time_loop, size**2, features, self.effort)
        if name == LIMIT:
            return in_fresh_process(bandwidth.time_reads, size**2 * features, self.effort)
        if name in (PEER, COARSE_PEER):
            activity = self._activity[size]
            coarse = {"steps": COARSE_STEPS * activity["rows"]} if name == COARSE_PEER else {}
            folder = str(self.scratch / f"peer{size}")
            # It holds no belief, so this is what its time step does to ours.
            file, steps = self.scratch / f"paper{size}.npz", COARSE_STEPS if coarse else None
            error = in_fresh_process(engines.belief_error, size, str(file), steps)
            return in_fresh_process(peer.time_peer, activity | coarse, folder, self.effort) | error
        engine, backend, solver, learner, share = CONTENDERS[name]
        parameters = {"learner": learner, "features": features}
        checkout = self.checkout if name == OTHER else None
        file = self.scratch / f"{learner}{size}{'other' if checkout else ''}.npz"
        if not file.exists():
            in_fresh_process(engines.learn_fully, size, parameters, str(file), checkout=checkout)
        extras = ["early"] * (name in NEEDED)
        extras += ["activity"] * (name == "spiking" and PEER in self.names and size not in self._activity)
        arguments = (
            size,
            engine,
            backend,
            parameters | {"solver": solver},
            self.effort * share,
            str(file),
            extras,
        )
        found = in_fresh_process(engines.time_engine, *arguments, checkout=checkout)
        if "activity" in extras:
            self._activity[size] = found.pop("activity")
        return found

    def play(self, size: int, features: int, progress: Callable[[], object]) -> list[Row]:
        """Time everything once. Ratios are taken within a round, since a machine's speed drifts."""
        found = {}
        for name in self.names:
            try:
                if (what := f"{name} on {size} × {size}") not in self.skipped:
                    found[name] = self._time(name, size, features)
            except (InputError, SimulationError) as error:
                if name in NEEDED:
                    raise type(error)(f"{what}: {error}") from None
                self._skip(what, str(error))
            progress()
        return [
            {"size": size, "features": features, "contender": name, **figures}
            | {
                f"{task}_over_{short}": figures[task] / found[unit][task]
                for short, unit in RATIOS.items()
                for task in RATES
                if task in figures and task in found.get(unit, ())
            }
            for name, figures in found.items()
        ]


def medians(rows: list[Row]) -> list[Row]:
    """A row per size and contender. Each ratio also has its least and its greatest value."""
    groups: dict[tuple[int, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row["size"], row["contender"]), []).append(row)
    merged = []
    for group in groups.values():
        merged.append(summary := dict(group[0]))
        for name, first in group[0].items():
            values = [row[name] for row in group if name in row]
            if isinstance(first, float) and name != "build_seconds":  # only the first round builds
                summary[name] = float(np.median(values))
            if "_over_" in name and name.startswith(RATES):
                summary |= {f"{name}_min": min(values), f"{name}_max": max(values)}
    return merged
