"""The oscillators, and Θ and Ψ, which join them to the state and action cells."""

from pocml_snn.circuit.action_pathway import action_pathway
from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.oscillators import SOLVERS, oscillators
from pocml_snn.circuit.state_pathway import state_pathway
from pocml_snn.simulator.internals import one_spike_at_a_time


def extend(net: Circuitry) -> None:
    for cells, rule in (("state_cells", net.shape.theta_rule), ("action_cells", net.shape.psi_rule)):
        if rule["every_cycle"]:
            net.options_for[cells]["learn_every_cycle"] = True


def wire(net: Circuitry) -> None:
    shape, states, membrane = net.shape, net["state_cells"], SOLVERS[net.shape.solver]
    ring = net.add(*oscillators(net, shape.features, net["state_pool"], membrane))
    one_spike_at_a_time(
        action_pathway(net, net["action_cells"], ring, shape.psi_rule, **net.options_for["psi"])
    )
    state_pathway(net, states, ring, membrane, shape.theta_rule, reads=shape.tied, **net.options_for["theta"])
    if not shape.tied:
        state_pathway(net, states, ring, membrane, shape.theta_rule, name="theta_back", kicks=False)
    net.monitor("oscillators", always=False)
