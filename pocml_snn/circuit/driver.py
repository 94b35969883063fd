"""What every spiking engine does: play rows to a network through its tape, and fetch the spikes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.model.engine import Engine, Input, Rows
from pocml_snn.plasticity.decay import relaxed
from pocml_snn.plasticity.rule import Rule, decays_of, variables_of
from pocml_snn.simulator.blueprint import Blueprint
from pocml_snn.simulator.process import Simulator


def tape_of(mode: int) -> str:
    return f"tape{mode or ''}"


class Tape:
    """The columns in which a network reads its inputs awake, and its `cues` in each other mode.

    `widths` gives the cells of each vector.
    """

    def __init__(
        self, inputs: Mapping[str, Input], cues: Mapping[int, Mapping[str, Input]] = {}, **widths: int
    ) -> None:
        self.layouts = {
            mode: [
                (name, "integer" if given.whole else "1", widths[name] if given.vector else 0)
                for name, given in each.items()
            ]
            for mode, each in {timing.AWAKE: inputs, **cues}.items()
        }

    def columns(self, rows: Rows, mode: int, **more: Array) -> Array:
        """Return a row of numbers for each row. A vector's spare cells get 0."""
        given, start = vars(rows) | more, 0
        table = np.zeros((len(rows), sum(width or 1 for *_, width in self.layouts[mode])))
        for name, _, width in self.layouts[mode]:
            values = given[name].reshape(len(rows), -1)
            table[:, start : start + values.shape[1]] = values
            start += width or 1
        return table


class Driver:
    """`builder` is the "module:function" that makes the network from `shape` and the tape's `layout`.

    `backend` is one of Brian2's or, for a user's own network, a function that hosts this driver's blueprint.
    """

    builder: str
    # As in a `Part`.
    derived: ClassVar[Mapping[str, str]] = {}
    sums: ClassVar[Mapping[str, tuple[str, str]]] = {}
    row_seconds = timing.CYCLE_SECONDS
    now = 0.0  # the time at which the last run ended

    def __init__(self, shape: dict[str, Any], tape: Tape, backend: str | Callable[["Driver"], Any]) -> None:
        self.shape, self.tape = shape, tape
        self._fired: dict[str, tuple[Array, Array]] = {}
        (_, layout), *cues = tape.layouts.items()
        self.blueprint = Blueprint(
            self.builder, shape | {"layout": layout} | ({"cues": cues} if cues else {})
        )
        self.simulator: Simulator = backend(self) if callable(backend) else Simulator(self.blueprint, backend)
        self.backend: str | None = self.simulator.backend
        self.build_seconds = self.simulator.build_seconds

    def play(
        self,
        rows: Rows,
        spikes: Collection[str] = (),
        voltages: Collection[str] = (),
        *,
        mode: int = timing.AWAKE,
        **more: Array,
    ) -> None:
        """Run the rows, up to `timing.TAPE_ROWS`, with these populations' monitors on."""
        seconds = self.row_seconds if mode == timing.AWAKE else timing.SLOT_SECONDS
        start, self._fired = rows.first * seconds, {}
        self.simulator.set(
            {f"{tape_of(mode)}.values": self.tape.columns(rows, mode, **more), "row.tape_start": start},
            prefix=True,
        )
        monitors = [*(f"{name}_spikes" for name in spikes), *(f"{name}_voltage" for name in voltages)]
        self.simulator.run(start, len(rows) * seconds, monitors)
        if mode != timing.PLANNING:  # which no rule's clock counts
            self.now = start + len(rows) * seconds

    def spikes(self, population: str) -> tuple[Array, Array]:
        """The cells and times of the last `play`."""
        if population not in self._fired:
            self._fired[population] = (
                self.simulator.get(f"{population}_spikes.i"),
                self.simulator.get(f"{population}_spikes.t"),
            )
        return self._fired[population]

    def rule_variables(self, synapses: str, rule: Rule) -> dict[str, Array]:
        """A rule's own variables as they are now, flat. The network holds each as of its synapse's last event."""
        found = {name: self.simulator.get(f"{synapses}.rule_{name}") for name in variables_of(rule)}
        for name, terms in decays_of(rule).items():
            found[name] = relaxed(found[name], terms, self.now - self.simulator.get(f"{synapses}.lastupdate"))
        return found

    def snapshot(self) -> dict[str, Array]:
        return {name: self.simulator.get(name) for name in self.simulator.state_names} | {
            "now": np.array(self.now)
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.simulator.set({name: values for name, values in snapshot.items() if name in self.simulator})
        self.now = float(snapshot.get("now", 0))

    def close(self) -> None:
        self.simulator.close()


class SpikingEngine(Driver, Engine):
    """An engine that drives one network."""
