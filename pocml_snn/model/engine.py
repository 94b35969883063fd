"""What an engine is fed, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import NamedTuple, Protocol

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.model.outcomes import Replay

ENGINES = ("spiking", "rate")


class Input(NamedTuple):
    """Something that a learner is given on every row: a number, a whole number, or a vector of either."""

    meaning: str
    whole: bool = False
    absent: float = 0  # its value where a caller gives none
    vector: bool = False
    optional: bool = False  # a walk need not have it among its signals


def index(meaning: str) -> Input:
    """An input that numbers a label, with -1 for none."""
    return Input(meaning, whole=True, absent=NONE)


class Rows(SimpleNamespace):
    """Consecutive rows, with an array per input. `first` counts the rows fed since the engine was opened."""

    def __init__(self, inputs: Mapping[str, Input], first: int, count: int, **given: object) -> None:
        for name, declared in inputs.items():
            values = np.asarray(given.get(name, declared.absent))
            shape = (count, *(values.shape[1:] or (1,))) if declared.vector else (count,)
            setattr(self, name, np.broadcast_to(values, shape))
        self.first, self._count = first, count

    def __len__(self) -> int:
        return self._count


@dataclass(frozen=True)
class Activity:
    """A row per row fed. A spiking engine decodes the distributions and the read-outs from its spikes."""

    priors: Array = field(default_factory=lambda: np.zeros(0))
    predictions: Array = field(default_factory=lambda: np.zeros(0))
    posteriors: Array = field(default_factory=lambda: np.zeros(0))
    readouts: dict[str, Array] = field(default_factory=dict)  # whatever else the learner answers, by name
    spike_count: int = 0
    synaptic_events: int = 0
    credit: float | None = None  # binding's shares of the priors, summed, where links take part
    spikes: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # cells and times, by population
    voltages: dict[str, Array] = field(default_factory=dict)  # a row per time step
    replays: tuple[Replay, ...] = ()


class Engine(Protocol):
    """Holds the weights and the current belief, from one call of `run` to the next."""

    backend: str | None = None
    build_seconds: float = 0.0
    grain: int = 0  # if not 0, a power of two: no block may cross a multiple of it

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity: ...

    def naps_due(self) -> int:
        """Asked before each block: the replays that must come first, or 1 if they cannot be counted yet."""
        return 0

    def replays_due(self) -> int:
        """Asked once the walk has ended: the most replays that are still to come."""
        return 0

    def replay(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        """Run some of them: at least one, and at most `most`."""
        return Activity()

    def weights(self) -> dict[str, Array]:
        """Return "theta", "psi", "memory", and any of the map's extras that have changed."""

    def snapshot(self) -> dict[str, Array]:
        """Return all that changes as the engine runs, for `restore`."""

    def restore(self, snapshot: Mapping[str, Array]) -> None: ...

    def close(self) -> None:
        """Stop whatever runs between calls."""
        return
