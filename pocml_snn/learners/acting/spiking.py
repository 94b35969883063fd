"""An actor on the spiking engine: the one network, and a navigator's planner."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to, power_of_two
from pocml_snn.circuit.engine import Spiking
from pocml_snn.circuit.part import Part
from pocml_snn.components.binding import Binding
from pocml_snn.components.links import Links
from pocml_snn.components.memory import Memory
from pocml_snn.components.plateaus import Plateaus
from pocml_snn.components.rem import Rem
from pocml_snn.components.replay import Replayer, Replaying, replayer_on
from pocml_snn.components.value import Counts, GivenValue, Graph, LearnedValue, Outlook, Stage, Waves
from pocml_snn.learners.acting.damage import spared
from pocml_snn.learners.acting.engine import INPUTS, as_dreaming, as_map, has_plateaus, joined, room_for
from pocml_snn.learners.acting.map import COUNTS, resized
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.learners.acting.sleep import has_room
from pocml_snn.learners.bare import bare_map
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map
from pocml_snn.model.outcomes import score

# Where moves have several outcomes, or rewards recur, values take many waves to settle.
SETTLING = 4  # times 1/(1 − γ)


class ActingSpiking:
    """The network is built for the cells that a sleep needs, and again only if waking needs more."""

    def __init__(self, parameters: ActorParameters, seed: int, backend: Any) -> None:
        self.parameters, self.seed, self.backend = parameters, seed, backend
        self.room, self.build_seconds, self._sleeps, self._splitting = 0, 0.0, False, False

    def _parts(
        self,
        counts: Counts,
        belief: Array,
        stage: Stage,
        room: int,
        sleeps: bool,
        rem: int = 0,
        phases: Any = None,
    ) -> tuple[list[Part], LearnedValue]:
        chosen, counts = self.parameters, resized(counts, room, room)
        alive, intact = spared(len(counts.links), room, chosen, self.seed)
        counts.links *= intact
        given = counts, chosen, self.seed, alive
        start = as_dreaming(*given, phases) if rem or phases else as_map(*given)
        value = LearnedValue(start, counts, padded_to(belief, room), chosen, stage)
        links = Links(
            start, predicting=not phases, counting=stage == "learning", table=counts.links, intact=intact
        )
        binding: list[Part] = [Binding(start, plastic=False), Rem(start, rem)] * (
            chosen.shortcuts and chosen.replays > 0
        )
        finding: list[Part] = [Replaying(start)] if sleeps else []
        finding += [Plateaus(start, counts.links)] if self._is_splitting(stage) else []
        return [*binding[:1], Memory(start), links, *binding[1:], *finding, value], value

    def _is_splitting(self, stage: Stage) -> bool:
        return has_plateaus(self.parameters) and stage == "learning"

    def _dreaming(self, counts: Counts, **how: Any) -> Engine:
        self.network.load(self._parts(counts, np.zeros(0), "frozen", self.room, self._sleeps, **how)[0])
        return self.network

    def dreamer(self, counts: Counts, length: int) -> Engine:
        return self._dreaming(counts, rem=length)

    def binder(self, counts: Counts, phases: dict[str, Array]) -> Engine:
        return self._dreaming(counts, phases=phases)

    def load(self, counts: Counts, belief: Array, stage: Stage, spare: int = 0) -> None:
        chosen, self._loaded = self.parameters, (counts, belief, stage)
        room, sleeps = self.room, self._sleeps
        if (needed := room_for(counts, spare)) > room:
            sleeps = has_room(counts, chosen)
            room = max(needed, power_of_two(chosen.replay_cells) * (sleeps or has_plateaus(chosen)))
        parts, value = self._parts(counts, belief, stage, room, sleeps)
        if room > self.room or self._is_splitting(stage) != self._splitting:
            network = Spiking(parts, self.backend)
            self.close()
            self.network, self.room, self._sleeps, self._splitting = (
                network,
                room,
                sleeps,
                self._is_splitting(stage),
            )
            self.build_seconds += network.build_seconds
        else:
            self.network.load(parts)
        self._waves, self._played = (
            Waves(self.network, value.wave_steps, round(SETTLING / (1 - chosen.discount))),
            0,
        )

    def suspend(self) -> Callable[[], None]:
        loaded, state, waves, played = self._loaded, self.network.snapshot(), self._waves, self._played

        def resume() -> None:
            self.load(*loaded)
            self.network.restore(state)
            self._waves, self._played = waves, played

        return resume

    def replayer(self, start: Map, links: Array, memory: Array) -> Replayer:
        return replayer_on(self.network, start, links, memory)

    def run(
        self,
        rows: Rows,
        spikes: Collection[str] = (),
        voltages: Collection[str] = (),
        *,
        predicting: bool = False,
    ) -> Activity:
        blocks = []
        for first in range(0, len(rows), timing.TAPE_ROWS):
            given = {name: getattr(rows, name)[first : first + timing.TAPE_ROWS] for name in INPUTS}
            block = Rows(INPUTS, self._played + first, len(given["action"]), **given)
            blocks.append(self.network.run(block, spikes, voltages))
        activity = joined(blocks, (rows.first - self._played) * timing.CYCLE_SECONDS)
        activity.readouts["chance"] = score(activity.predictions, rows.observation)[0]
        self._played += len(rows)
        return activity

    def choose(self, offered: Array, noise: Array) -> int:
        return self._waves.choose(offered, noise)

    def values(self) -> Array:
        return self._waves.values()

    def latencies(self) -> Array:
        """When each state cell fired, in seconds from the start of the last wave; NaN if it did not."""
        return self._waves.latencies

    def counts(self) -> Counts:
        found = self.network.weights()
        variables = {name: held for name, held in found.items() if "." in name}
        return Counts(**{name: found[name] for name in COUNTS}, variables=variables)

    def close(self) -> None:
        if self.room:
            self.network.close()


class GuidedSpiking:
    def __init__(self, graph: Graph, actions: int, outlook: Outlook, backend: str) -> None:
        cells = power_of_two(len(graph.ends) + 1, 64)
        start = bare_map(cells, power_of_two(actions, 4), 1)
        self._value = GivenValue(start, graph, outlook)
        self.network = Spiking([self._value], backend)

    def aim(self, ends: Array, rewards: Array) -> None:
        self.network.simulator.set(self._value.aimed(ends, rewards))
        self._waves = Waves(self.network, self._value.wave_steps, 3)

    def choose(self, belief: Array, offered: Array, noise: Array) -> int:
        self.network.simulator.set(self._value.told(belief))
        self.network.run(Rows(INPUTS, 0, 1, offered=offered[None]))
        return self._waves.choose(offered, noise)

    def values(self) -> Array:
        return self._waves.values()

    def close(self) -> None:
        self.network.close()
