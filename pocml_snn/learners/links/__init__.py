"""Binding with links and replay: binding says where a move should lead, and a link says where it did."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pocml_snn.circuit.engine import Spiking, rate_engine
from pocml_snn.circuit.part import Part
from pocml_snn.components import links, replay
from pocml_snn.components.links import store
from pocml_snn.learners.links.awake import Awake
from pocml_snn.learners.links.sleep import Sleeper
from pocml_snn.learners.paper import POPULATIONS, Paper
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.damage import LESIONS
from pocml_snn.model.engine import Engine, Input
from pocml_snn.model.map import AnyMap, Map
from pocml_snn.model.protocols import terms_of

# These act on binding alone, so links would hide their effect.
OF_BINDING = ["spike_jitter", "spike_loss", "frequency_spread", "oscillator_lesion"]
OF_BINDING += [
    form.format(name) for name in ("theta", "psi") for form in ("{}_rule", "learn_{}", "{}_schedule")
]
OF_LINKS = ["link_rule", "link_rate", "link_lesion"]


def _warn_of_hidden_effects(weights: Map) -> None:
    chosen, usual, carry = weights.parameters, type(weights.parameters)(), store.carry(weights)
    hidden = OF_BINDING if carry else OF_LINKS if "links_carry" in weights.extras else []
    if changed := " and ".join(name for name in hidden if getattr(chosen, name) != getattr(usual, name)):
        of_binding = (
            f"links carry this map's predictions, which hides the effect of {changed} on binding; "
            "read the paper's metrics, which measure binding alone, or set learner=paper"
        )
        of_links = (
            f"binding carries this map's predictions, which hides the effect of {changed} on the links; "
            "learn with carrier=links to see it"
        )
        warnings.warn(of_binding if carry else of_links, stacklevel=2)


class Links(Recruitment):
    name = "links"
    parameters = links.LinkParameters
    protocols = Paper.protocols
    lesions = LESIONS
    inputs = Recruitment.inputs | {
        "row": Input("its number in the walk, which later epochs repeat", whole=True)
    }
    populations = Recruitment.populations | replay.POPULATIONS

    def blank(self, source: Any, parameters: Any, seed: int, protocol: str) -> Map:
        binding = Paper() if terms_of(protocol).names_states else Recruitment()
        return binding.blank(source, parameters, seed, protocol)

    def grown(self, start: AnyMap, cells: int) -> AnyMap:
        return store.grown(super().grown(start, cells))

    def without_observations(self, start: AnyMap) -> AnyMap:
        return store.without_observations(super().without_observations(start))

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
        return "links" if store.carry(learned) else "binding"

    def binding_alone(self, learned: AnyMap) -> AnyMap:
        return store.without_links(learned)

    def plastic(self, learned: Map) -> dict[str, Any]:
        return super().plastic(learned) | {"link": store.links_of(learned)}

    def parts(self, start: Map, learning: bool) -> list[Part]:
        """Those that are awake along the walk. Unsupervised learning with replay has the `Sleeper`'s."""
        linked = store.predict(start, learning) or (start.names_states and store.linked_cells(start))
        return [*Paper().parts(start, learning), *([links.Links(start, learning)] if linked else [])]

    def _open(self, start: Map, learning: bool, engine_of: Callable[[Sequence[Part]], Engine]) -> Engine:
        if not learning:
            _warn_of_hidden_effects(start)
        if not learning or start.names_states:
            return engine_of(self.parts(start, learning))
        if start.parameters.links_learn == "awake":
            return Awake(start, lambda first: engine_of(self.parts(first, True)))
        return Sleeper(start, engine_of, lambda other: engine_of(self.parts(other, False)), self.inputs)

    def rate(self, weights: Map, learning: bool) -> Engine:
        return self._open(weights, learning, rate_engine)

    def spiking(self, weights: Map, learning: bool, backend: str) -> Engine:
        return self._open(weights, learning, partial(Spiking, backend=backend))
