"""Assemblies: several cells for each state, which share their synapses.

What a lone state cell would be is then the assembly's input and output. Each member has its own membrane, which
the shared input drives, and its own damage. The synapses pass the first spike of a volley, in the same time step.
"""

import numpy as np
from brian2 import linked_var

from pocml_snn._support.timing import ASLEEP, AWAKE, PLANNING
from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import draw
from pocml_snn.simulator.internals import idle_with

MEMBER = """
dv/dt = -v*code_range/gamma : volt     # its own part of its potential
v_shared : volt (linked)               # the part that its assembly's input gives
called : boolean (linked)              # whether the assembly may fire now
volley : 1 (linked)
armed : boolean
alive : boolean (constant)
jitter : second (shared, constant)
loss : 1 (shared, constant)
"""
THRESHOLD = "armed and v + v_shared > 0*mV and (called or volley > 0)"
ARM = f"""
jittered = jitter > 0*second and mode != PLANNING
v = int(jittered)*v_peak*(1 - exp(jitter*code_range/gamma*{draw("normal", "4*i + slot", 1)}))
armed = alive and (loss == 0 or mode == PLANNING or {draw("uniform", "4*i + slot", 2)} >= loss)
"""


def extend(net: Circuitry) -> None:
    net.firing = "volley > 0 and ready"
    net.extend_cells("state_cells", "volley : 1   # 1 once a member has fired in this slot")
    net.extend_cells(
        "state_pool", "scattered : 1 (shared, constant)   # 1 if members may fire after their volley"
    )
    net.options_for["state_cells"]["unless"] = "scattered"


def wire(net: Circuitry) -> None:
    states, size, heard = (
        net["state_cells"],
        net.shape.assembly,
        ("code_range", "slot", "mode", "noise_offset"),
    )
    firing = {"threshold": THRESHOLD, "reset": "armed = False", "method": "exact"}
    members = net.cells(size * len(states), MEMBER, "assembly_cells", *heard, **firing)
    for name, shared in (("v_shared", "v"), ("called", "ready"), ("volley", "volley")):
        setattr(members, name, linked_var(states, shared, index=np.arange(len(members)) // size))
    members.run_regularly(ARM, clock=net.gamma, order=6, name="assembly_cells_arm")
    ending = states.run_regularly("volley = 0", clock=net.gamma, order=6, name="state_cells_end_volley")
    volleys = net.synapses(members, states, "volleys", on_pre="volley_post = 1")
    volleys.connect(j=f"i // {size}")
    in_order(-2, members.thresholder["spike"], volleys.pre, when="thresholds")
    idle_with(members, states)
    net.acts_in({AWAKE, ASLEEP, PLANNING}, members, ending, volleys)
    net.monitor("assembly_cells")
