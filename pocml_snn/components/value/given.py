"""Planning on sparse links that are given, with a belief that is told."""

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.components.value import wave
from pocml_snn.simulator.internals import wired_by_caller

# The trial goes on, so the agent is at no end.
EXCITE = "excitation = int(slot == POSTERIOR)*told*(1 - ends)"


def extend(net: Circuitry) -> None:
    wave.extend(net)
    net.extend_cells("state_cells", "told : 1 (constant)")
    net.extend_cells("state_action_cells", "total : 1")
    net.options_for["state_cells"]["excite"] = EXCITE


def wire(net: Circuitry) -> None:
    wave.wire(net, net.shape.moves)
    wired_by_caller(
        net.synapses(net["state_action_cells"], net["state_cells"], "links", "count : 1"), net.shape.links
    )
    wave.carry_value(net)
