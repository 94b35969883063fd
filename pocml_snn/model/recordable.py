"""What one call offers to be recorded. It is all that a recorder knows of a walk, a trajectory or an actor."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.model.engine import Engine


class Cells(NamedTuple):
    """A population."""

    size: int
    most_spikes: Callable[[int], int] | None = int  # in one step, from so many cells, if that has a bound
    asleep: bool = False  # it fires in replays only
    most: int | None = None  # the cells that it may grow to within the call


class Pathway(NamedTuple):
    """Weights, or a rule's variable."""

    shape: tuple[int, ...]
    cells: str  # the population that indexes the last axis but one
    asleep: bool = False  # it learns in replays only
    targets: str = ""  # the population that indexes the last axis, if it may grow


def _weights_of(engine: Engine, names: Collection[str]) -> Mapping[str, Array]:
    return engine.weights()


@dataclass(frozen=True, kw_only=True)
class Recordable:
    """`steps` is `None` if it is not known beforehand. `read` returns at least the weights that are named."""

    name: str  # for messages
    engine: str
    steps: int | None
    cells: Mapping[str, Cells]
    weights: Mapping[str, Pathway]
    time_steps: int  # in one step
    replay_time_steps: int = 0  # in one step of a replay
    step_seconds: float = timing.CYCLE_SECONDS
    integrated: bool = True  # whether the solver computes voltages
    read: Callable[[Engine, Collection[str]], Mapping[str, Array]] = _weights_of
    has_activity: bool = False  # whether the state cells' activity and plateaus can be recorded

    @property
    def foreseeable(self) -> bool:
        """Whether a record's size has a bound beforehand. If not, it is checked as the record fills."""
        return self.steps is not None and all(c.most_spikes and not c.most for c in self.cells.values())
