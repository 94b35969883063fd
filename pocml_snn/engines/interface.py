"""What an engine is fed, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from pocml_snn.arrays import Array


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a walk, as indices into a map's labels, with -1 for what is absent or not known."""

    first: int  # the number of the first row since the engine was opened
    action: Array
    observation: Array
    teacher: Array  # the state that clamps the posterior
    starting: Array  # True on the first row of an episode
    symbols: Array  # how many observations were known before the row
    theta_rate: Array
    psi_rate: Array
    memory_rate: Array
    third_factor: Array

    def __len__(self) -> int:
        return len(self.action)


@dataclass(frozen=True)
class Activity:
    """A row per row fed. The spiking engine decodes the three distributions from its spikes."""

    priors: Array
    predictions: Array
    posteriors: Array
    spike_count: int = 0
    synaptic_events: int = 0
    spikes: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # cells and times, by population
    voltages: dict[str, Array] = field(default_factory=dict)  # a row per time step


class Engine(Protocol):
    """Holds a map's weights and the current belief, from one call of `run` to the next."""

    backend: str | None
    build_seconds: float

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity: ...

    def weights(self) -> dict[str, Array]:
        """Return "theta", "psi", "memory", and any of the map's extras that have changed."""

    def snapshot(self) -> dict[str, Array]:
        """Return all that changes as the engine runs, for `restore`."""

    def restore(self, snapshot: Mapping[str, Array]) -> None: ...

    def close(self) -> None: ...
