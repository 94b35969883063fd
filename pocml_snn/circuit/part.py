"""What a part of the model declares. The network and the engines know a part by this alone."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pocml_snn._support.arrays import Array
from pocml_snn.circuit.driver import Driver
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.model.map import Map

Shape = dict[str, Any]


class Part:
    """One is made for each engine that is opened, from the map that the engine starts with.

    `wiring` names the module of its Brian2 objects, if it has any.
    Its `extend(net)`, if it has one, adds to the cells and synapses
    of the parts before it. Its `wire(net)` then makes its own. They act in its `MODE`, which is waking by default.
    """

    wiring: ClassVar[str] = ""
    inputs: ClassVar[
        Mapping[str, Input]
    ] = {}  # what it reads of each waking step, beyond the walk's own columns
    cues: ClassVar[Mapping[int, Mapping[str, Input]]] = {}  # and of each slot, in another mode
    # What the network keeps up as it learns, and a user's own must work out again in case they have set a weight.
    # By synapses: statements, and a sum as the cell's variable and its summand.
    derived: ClassVar[Mapping[str, str]] = {}
    sums: ClassVar[Mapping[str, tuple[str, str]]] = {}

    def __init__(self, start: Map) -> None:
        self.map = start

    def shape(self) -> Shape:
        """What its wiring depends on. Each new shape is compiled, so anything that a variable can hold stays out."""
        return {}

    def values(self, shape: Shape) -> dict[str, Any]:
        """The first values of its variables, as GROUP.NAME, in SI units."""
        return {}

    def steer(self, rows: Rows) -> None:
        """Check or change the waking steps that are about to be played."""

    def decoded(self, network: Driver, rows: Rows, activity: Activity) -> Activity:
        """Add what its spikes say of those steps."""
        return activity

    def weights(self, network: Driver, found: dict[str, Array]) -> dict[str, Array]:
        """What it has learned, named as in a map. `found` is that of the parts before it."""
        return {}

    def snapshot(self) -> dict[str, Array]:
        """What it keeps outside the network."""
        return {}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """The reverse of `snapshot`."""

    def close(self) -> None:
        """The engine has stopped."""

    def in_front_of(self, twin: Engine | None) -> Engine | None:
        """The rate engine with this part before it, if it is a front end."""
        return twin

    def twin(self) -> Engine | None:
        """The rate engine of a model that ends with this part, or `None` if that of the parts before it serves."""
        return None
