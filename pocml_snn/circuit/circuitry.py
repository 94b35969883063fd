"""The one network while it is wired: the parts add to one another's cells and synapses, and each acts in its mode."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from brian2 import SpikeMonitor, StateMonitor, Synapses

from pocml_snn._support.timing import AWAKE
from pocml_snn.circuit.latency_cells import THRESHOLD
from pocml_snn.circuit.rhythm import Layout, Rhythm, link
from pocml_snn.circuit.synapse_code import statements
from pocml_snn.simulator.internals import (
    connect_all,
    idle_unless,
    is_integer,
    modes_of,
    only_in,
    operations_of,
    read_through_cells,
    sum_on_clock,
)


@dataclass
class _Additions:
    equations: str = ""
    heard: list[str] = field(default_factory=list)
    reset: str = ""
    events: dict[str, str] = field(default_factory=dict)
    on_pre: dict[str, str] = field(default_factory=dict)
    on_post: dict[str, str] = field(default_factory=dict)
    on_event: dict[str, str] = field(default_factory=dict)
    modes: dict[str, int] = field(default_factory=dict)  # of those events and pathways


class Circuitry(Rhythm):
    """`net[name]` is a population or a set of synapses that is already made. `shape` is that of all the parts."""

    def __init__(self, layout: Layout, cues: Sequence[tuple[int, Layout]], shape: Mapping[str, Any]) -> None:
        self._additions: dict[str, _Additions] = defaultdict(_Additions)
        self.made: dict[str, Any] = {}
        self.options_for: dict[str, dict[str, Any]] = defaultdict(
            dict
        )  # what a maker is asked to do otherwise
        self.shape, self.mode = SimpleNamespace(**shape), AWAKE
        self.firing = THRESHOLD  # when a state cell fires
        self.modes = {AWAKE, *(mode for mode, _ in cues)}
        super().__init__(layout, cues=cues)
        self.acts_in(self.modes, self.pacemaker)

    def __getitem__(self, name: str) -> Any:
        return self.made[name]

    def source_of(self, source: Any) -> Any:
        return self[source] if isinstance(source, str) else source

    def extend_cells(
        self, name: str, equations: str = "", *heard: str, reset: str = "", events: Mapping[str, str] = {}
    ) -> None:
        """Add to a population that is still to be made. `heard` are variables of the row or of the pacemaker."""
        more = self._additions[name]
        more.equations += f"\n{equations}"
        more.heard += heard
        more.reset += f"\n{reset}"
        more.events |= events
        more.modes |= dict.fromkeys(events, self.mode)

    def extend_synapses(
        self,
        name: str,
        equations: str = "",
        on_pre: Mapping[str, tuple[str, str]] = {},
        on_post: Mapping[str, tuple[str, str]] = {},
    ) -> None:
        """The same for synapses. A pathway is its event and its statements, and one with none is left out."""
        more = self._additions[name]
        more.equations += f"\n{equations}"
        for side, pathways in ((more.on_pre, on_pre), (more.on_post, on_post)):
            for pathway, (event, code) in pathways.items():
                if code:
                    side[pathway], more.on_event[pathway], more.modes[pathway] = code, event, self.mode

    def cells(self, count: int, equations: str, name: str, *heard: str, **options: Any) -> Any:
        more = self._additions[name]
        equations += more.equations
        wanted = dict.fromkeys((*heard, *more.heard))
        sources = {
            variable: self.row if variable in self.row.equations else self.pacemaker
            for variable in wanted
            if not re.search(rf"(?m)^\s*{variable} *:", equations)
        }
        for variable, source in sources.items():
            equations += f"\n{variable} : {'integer' if is_integer(source, variable) else 1} (linked)"
        if more.reset.strip():
            options["reset"] = statements(options["reset"], more.reset)
        options["events"] = {**options.get("events", {}), **more.events}
        self.made[name] = cells = super().cells(count, equations, name, **options)
        for variable, source in sources.items():
            link(cells, source, variable)
        for event, mode in more.modes.items():
            self.acts_in({mode}, cells.thresholder[event])
        return cells

    def synapses(self, source: Any, target: Any, name: str, model: str = "", **code: Any) -> Any:
        """Return synapses that are not connected yet."""
        more = self._additions[name]
        for side, usual in (("on_pre", "pre"), ("on_post", "post"), ("on_event", "")):
            given = code.get(side) or {}
            given = {usual: given} if isinstance(given, str) else given
            code[side] = {key: text for key, text in (given | getattr(more, side)).items() if text}
        made = Synapses(source, target, statements(model, more.equations), name=name, **self.options | code)
        for pathway, mode in more.modes.items():
            self.acts_in({mode}, getattr(made, pathway))
        return self.add(made)

    def pooling(
        self,
        source: str,
        name: str,
        sums: Mapping[str, str],
        order: int,
        slot: str = "",
        pool: str = "state_pool",
        **code: Any,
    ) -> None:
        """Let a pool sum these terms over a population, as each slot begins, or only as `slot` does."""
        summed = statements(*(f"{total}_post = {term} : 1 (summed)" for total, term in sums.items()))
        connect_all(synapses := self.synapses(self[source], self[pool], name, summed, **code))
        sum_on_clock(synapses, self.gamma, "start", order)
        for updater in synapses.summed_updaters.values() if slot else ():
            idle_unless(updater, self.pacemaker, f"slot == {slot}")

    def add(self, *objects: Any) -> Any:
        """Put objects that were made in another way into the network, and return the first."""
        self.made |= {each.name: each for each in objects}
        return objects[0]

    def monitor(self, name: str, *, always: bool = True) -> None:
        """Record a population's spikes, `always` or when a run asks. Only the integrated solver has voltages."""
        cells = self[name]
        made = [SpikeMonitor(cells, name=f"{name}_spikes")]
        made[0].active = always
        if self.shape.solver == "integrated":
            # An input cell rises and is reset within one step.
            when = "before_resets" if "pulse" in cells.equations else "start"
            made.append(
                StateMonitor(cells, "v", record=True, clock=self.step, when=when, name=f"{name}_voltage")
            )
            made[1].active = False
        self.acts_in(modes_of(cells.state_updater) or {self.mode}, self.add(*made), *made[1:])

    def acts_in(self, modes: set[int], *objects: Any) -> None:
        for each in objects:
            only_in(modes & self.modes, each)

    def fires_in(self, modes: set[int], cells: Any) -> None:
        """Let a population's membranes, and its spikes, serve several modes."""
        self.acts_in(modes, cells.state_updater, cells.thresholder["spike"], cells.resetter["spike"])

    def settle(self) -> None:
        """Whatever a part has made and given no mode acts in the part's own."""
        for made in self.made.values() if self.symbols is not self.row else ():
            read_through_cells(made, self.symbols, "symbols")
        operations = [each for made in self.made.values() for each in operations_of(made)]
        self.acts_in({self.mode}, *(each for each in operations if modes_of(each) is None))


def in_order(first: int, *steps: Any, when: str = "start") -> None:
    """Run these operations one after another."""
    for order, step in enumerate(steps, first):
        step.when, step.order = when, order
