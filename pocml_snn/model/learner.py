"""What a learner declares. The rest of the library knows a learner by this alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import Schema
from pocml_snn.model.damage import LESIONS
from pocml_snn.model.engine import Engine, Input, index
from pocml_snn.model.map import WEIGHTS, AnyMap, Map
from pocml_snn.model.protocols import Terms
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

WALK_INPUTS = {
    "action": index("the move that led here"),
    "observation": index("what is seen"),
    "teacher": index("the state that clamps the posterior"),
    "starting": Input("1 on the first row of an episode", whole=True),
    "symbols": Input("the number of observations known before this row", whole=True),
}


class Population(NamedTuple):
    """Cells whose spikes can be recorded. The network has a monitor named NAME_spikes for each."""

    labels: Callable[[Any], Sequence[str]]  # of its cells, given the map
    most_spikes: Callable[[int], int] = int  # in one row, from so many cells
    has_voltage: bool = True  # the monitor NAME_voltage, under the integrated solver
    only_in_learning: bool = False
    only_in_replay: bool = False  # then a row is one slot, and its spikes are kept in a `Replay`
    needs: str = ""  # the extra array without which a map lacks it


class Learner(ABC):
    name: ClassVar[str]
    parameters: ClassVar[type[Schema]]
    inputs: ClassVar[Mapping[str, Input]]
    populations: ClassVar[Mapping[str, Population]]

    @abstractmethod
    def rate(self, weights: Any, learning: bool) -> Engine:
        """Open the rate engine, to learn the whole map or to use it."""

    @abstractmethod
    def spiking(self, weights: Any, learning: bool, backend: str) -> Engine:
        """Open the spiking engine."""

    def open(self, engine: str, weights: Any, backend: str = "auto", *, learning: bool = False) -> Engine:
        return self.rate(weights, learning) if engine == "rate" else self.spiking(weights, learning, backend)

    def cell_labels(self, weights: Any, *, learning: bool = False) -> dict[str, tuple[str, ...]]:
        present = {
            name: cells
            for name, cells in self.populations.items()
            if learning >= cells.only_in_learning and (not cells.needs or cells.needs in weights.extras)
        }
        return {name: tuple(cells.labels(weights)) for name, cells in present.items()}


class MapLearner(Learner):
    """A learner that an `Agent` runs along a walk.

    Its inputs are `WALK_INPUTS`, "row", "transitions", those that `rates` gives, and any others, which come from
    the walk's `signals`.
    """

    protocols: ClassVar[tuple[str, ...]]
    lesions: ClassVar[tuple[str, ...]] = tuple(name for name in LESIONS if name != "link_lesion")

    @abstractmethod
    def blank(self, source: World | Walk, parameters: Any, seed: int, protocol: str) -> Map:
        """Return a map that has learned nothing. Where the protocol names no states, the source has none."""

    @abstractmethod
    def defaults(self, states: int, actions: int) -> Mapping[str, Any]:
        """Values for the parameters that a map of this size leaves open."""

    @abstractmethod
    def rates(self, parameters: Any, terms: Terms, transitions: Array, moving: Array) -> dict[str, Any]:
        """The inputs that steer plasticity, on rows that come after so many `transitions` of the map's life."""

    def suited_to(self, start: AnyMap, walk: Walk) -> AnyMap:
        """Settle the defaults that had to wait for a walk to learn from."""
        return start

    def grown(self, start: AnyMap, cells: int) -> AnyMap:
        """Return the map with so many state cells."""
        raise InputError(
            f"cells is {start.parameters.cells} in this map, and cannot change once a map is made"
        )

    def with_aims(self, start: AnyMap, aims: Array) -> AnyMap:
        """Return the map as it is to learn with plateaus at these rows of a step and a cell."""
        raise InputError("plateaus can be aimed only where the learner links learns unsupervised")

    def with_weights(self, start: AnyMap, weights: dict[str, Array]) -> AnyMap:
        """Return the map with what an engine has learned from it."""
        main: dict[str, Any] = {name: weights[name] for name in (*WEIGHTS, "moves")}
        extras = {**start.extras, **{name: held for name, held in weights.items() if name not in main}}
        return replace(start, **main, extras=extras)

    def without_observations(self, start: AnyMap) -> AnyMap:
        """Return the map without whatever its `extras` hold of the observations."""
        return start

    def obstacle(self, learned: Map) -> str | None:
        """What has kept this very map from using all that the learner has, if anything."""
        return None

    def carried_by(self, learned: Map) -> str:
        """What makes the map's predictions."""
        return "binding"

    def binding_alone(self, learned: AnyMap) -> AnyMap:
        """Return the map without whatever corrects binding."""
        return learned

    def plastic(self, learned: Map) -> dict[str, Array]:
        """The weights of each pathway that learns, on which the engines are compared."""
        back = {"theta_back": learned.extras.get("theta_back", learned.theta)} if learned.untied else {}
        return {"theta": learned.theta, **back, "psi": learned.psi, "memory": learned.memory}

    def figures(self, learned: Map) -> dict[str, Any]:
        """What the learner adds to a run's summary."""
        return {
            "cells_in_use": int(learned.in_use.sum()),
            "contexts": 1,
            "carried_by": self.carried_by(learned),
        }
