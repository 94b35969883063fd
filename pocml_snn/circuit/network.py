"""The one network: the state, action and observation cells, and the parts that are wired onto them."""

from importlib import import_module
from typing import Any

from brian2 import Network

from pocml_snn._support.timing import ASLEEP, AWAKE, PLANNING
from pocml_snn.circuit import assemblies
from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.input_cells import action_cells, observation_cells
from pocml_snn.circuit.state_cells import state_cells


def _wire_core(net: Circuitry) -> None:
    states, _, pooling = state_cells(net, net.shape.states, **net.options_for["state_cells"])
    net.fires_in({AWAKE, ASLEEP, PLANNING}, states)
    net.acts_in({AWAKE, ASLEEP}, *net.add(pooling).summed_updaters.values())
    for cells in (
        action_cells(net, net.shape.actions, **net.options_for["action_cells"]),
        observation_cells(net, net.shape.observations, **net.options_for["observation_cells"]),
    ):
        net.fires_in({AWAKE, ASLEEP}, cells)
    for name in ("state_cells", "action_cells", "observation_cells"):
        net.monitor(name)
    net.settle()


def build(layout: Any, modules: list[str], cues: Any = (), **shape: Any) -> Any:
    """`modules` are the parts' wirings, in order. The network's values are set afterwards."""
    net, wirings = Circuitry(layout, cues, shape), list(map(import_module, modules))
    wirings = [assemblies] * (net.shape.assembly > 1) + wirings
    for wiring in wirings:
        net.mode = getattr(wiring, "MODE", AWAKE)
        getattr(wiring, "extend", lambda _: None)(net)
    net.mode = AWAKE
    _wire_core(net)
    for wiring in wirings:
        net.mode = getattr(wiring, "MODE", AWAKE)
        wiring.wire(net)
        net.settle()
    return Network(*net.made.values(), name="network")
