"""Binding with links and replay: binding says where a move should lead, and a link says where it did."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pocml_snn.circuit.engine import Spiking, rate_engine
from pocml_snn.circuit.part import Part
from pocml_snn.components import links, replay
from pocml_snn.components.links import store
from pocml_snn.learners.links import stages
from pocml_snn.learners.links.awake import Awake
from pocml_snn.learners.links.sleeper import Sleeper
from pocml_snn.learners.paper import POPULATIONS, Paper
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.damage import LESIONS
from pocml_snn.model.engine import Engine
from pocml_snn.model.map import AnyMap, Map
from pocml_snn.model.protocols import terms_of


class Links(Recruitment):
    name = "links"
    parameters = links.LinkParameters
    protocols = Paper.protocols
    lesions = LESIONS
    inputs = stages.INPUTS
    populations = Recruitment.populations | replay.POPULATIONS

    def blank(self, source: Any, parameters: Any, seed: int, protocol: str) -> Map:
        binding = Paper() if terms_of(protocol).names_states else Recruitment()
        return binding.blank(source, parameters, seed, protocol)

    def grown(self, start: AnyMap, cells: int) -> AnyMap:
        return store.grown(start, super().grown(start, cells))

    def without_observations(self, start: AnyMap) -> AnyMap:
        """Named states keep their links. Other cells stand for nothing without their memory."""
        lost = () if start.names_states else (*store.OF_LINKS, "found_by_replay")
        return store.without(super().without_observations(start), *store.OF_WALK, *lost)

    def cell_labels(self, weights: Map, *, learning: bool = False) -> dict[str, tuple[str, ...]]:
        labels = super().cell_labels(weights, learning=learning)
        sleeps = not weights.names_states and weights.parameters.links_learn == "asleep"
        return labels if sleeps else {name: labels[name] for name in labels if name in POPULATIONS}

    def obstacle(self, learned: Map) -> str | None:
        if store.linked_cells(learned):
            return super().obstacle(learned) if not learned.names_states else None
        return (
            f"{len(learned.theta):,} states and {len(learned.psi):,} actions are too many for links "
            f"(states² × actions may be {MOST_LINKS:,}), so binding is alone"
        )

    def carried_by(self, learned: Map) -> str:
        return (
            "links" if not learned.parameters.binding else "both" if store.has_links(learned) else "binding"
        )

    def binding_alone(self, learned: AnyMap) -> AnyMap:
        return store.without(learned, *store.OF_LINKS, *store.OF_WALK)

    def plastic(self, learned: Map) -> dict[str, Any]:
        return super().plastic(learned) | {"link": store.links_of(learned)}

    def parts(self, start: Map, learning: bool) -> list[Part]:
        return stages.waking(start, learning)

    def _open(self, start: Map, learning: bool, engine_of: Callable[[Sequence[Part]], Engine]) -> Engine:
        if not learning or start.names_states:
            return engine_of(self.parts(start, learning))
        return (Awake if start.parameters.links_learn == "awake" else Sleeper)(start, engine_of)

    def rate(self, weights: Map, learning: bool) -> Engine:
        return self._open(weights, learning, rate_engine)

    def spiking(self, weights: Map, learning: bool, backend: str) -> Engine:
        return self._open(weights, learning, partial(Spiking, backend=backend))
