"""The paper's model: binding and the memory, with Eq 33 and 34 or the rules that replace them."""

from typing import Any, ClassVar

from pocml_snn.circuit.engine import Spiking, rate_engine
from pocml_snn.circuit.part import Part
from pocml_snn.components import binding, encoder, memory
from pocml_snn.model.engine import Engine
from pocml_snn.model.inputs import INPUTS, scheduled_rates
from pocml_snn.model.learner import MapLearner, Population
from pocml_snn.model.map import AnyMap, Map, labels_met, member_labels, numbered
from pocml_snn.model.protocols import PROTOCOLS, terms_of
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World


def _members(weights: Map) -> list[str]:
    return member_labels(weights.state_labels, weights.parameters.assembly)


POPULATIONS = {
    "state_cells": Population(lambda weights: weights.state_labels, lambda cells: 3 * cells),
    "assembly_cells": Population(_members, lambda cells: 3 * cells, has_voltage=False),
    **binding.POPULATIONS,
    **memory.POPULATIONS,
    **encoder.POPULATIONS,
    "action_cells": Population(lambda weights: weights.action_labels, lambda _: 1),
    "observation_cells": Population(lambda weights: weights.observation_labels, lambda _: 1),
}


class Paper(MapLearner):
    name = "paper"
    protocols: ClassVar = tuple(PROTOCOLS)
    parameters: ClassVar[Any] = binding.BindingParameters
    inputs = INPUTS | encoder.INPUTS
    populations = POPULATIONS
    defaults = staticmethod(binding.suited)
    rates = staticmethod(scheduled_rates)

    def blank(self, source: World | Walk, parameters: Any, seed: int, protocol: str) -> Map:
        actions, observations = labels_met(source, "action"), labels_met(source, "observation")
        if terms_of(protocol).names_states:
            states = labels_met(source, "state")
        else:
            parameters = parameters.with_defaults({"cells": min(4 * max(len(observations), 1), 16_384)})
            states = numbered(parameters.cells, "cell")
        labels = states, actions, observations
        if isinstance(source, World):  # its moves are not for the learner to know
            return binding.undecided_map(*labels, parameters, seed, protocol)
        return binding.random_map(
            *labels, parameters, seed, protocol, exact=binding.may_fit_exactly(source.moves)
        )

    def suited_to(self, start: AnyMap, walk: Walk) -> AnyMap:
        return binding.decided_map(start, walk)

    def cell_labels(self, weights: Map, *, learning: bool = False) -> dict[str, tuple[str, ...]]:
        labels = super().cell_labels(weights, learning=learning)
        return {
            name: labels[name]
            for name in labels
            if name != "assembly_cells" or weights.parameters.assembly > 1
        }

    def obstacle(self, learned: Map) -> str | None:
        return (
            None
            if learned.names_states
            else "the paper's rules were told no states, and learn no map without"
        )

    def parts(self, start: Map, learning: bool) -> list[Part]:
        """What the model is composed of, to learn this map or to use it."""
        front_end = [encoder.Encoding(start)] if encoder.has_encoder(start) else []
        return [*front_end, binding.Binding(start), memory.Memory(start)]

    def rate(self, weights: Map, learning: bool) -> Engine:
        return rate_engine(self.parts(weights, learning))

    def spiking(self, weights: Map, learning: bool, backend: str) -> Engine:
        return Spiking(self.parts(weights, learning), backend)
