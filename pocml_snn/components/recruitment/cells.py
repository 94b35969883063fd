"""What state cells need in order to be recruited.

In the posterior slot, the cells that were predicted and match what is seen fire first. If none does,
a gate calls on others: the predicted cell all the same, the most excitable free cell, or every cell that matches.
"""

from typing import Any

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import link
from pocml_snn.circuit.state_cells import EXCITE as FILTER
from pocml_snn.components.recruitment.gate_names import GATE_NAMES
from pocml_snn.components.recruitment.gates import Gates

RECRUITABLE = """
in_use : 1
excitability : 1 (constant)   # inborn, and above 0: of the free cells, the most excitable is recruited
predicted : 1                 # 1 if binding led here
matching : 1                  # 1 if its memory expects what is seen
sure : 1                      # third factor: the place is known, so count
mismatch : 1
noise : 1                     # third factor: the running share of observations that mismatch
match_level : 1 (shared, constant)
noise_rate : 1 (shared, constant)
oscillator_spikes : 1 (linked)
contrast : 1 (linked)
"""
# With n cells in the superposition and N oscillator spikes, a cell that is there sums to about N·contrast/√n.
EXCITE = """
bound_here = similarity*belief_mass > 0.5*oscillator_spikes*contrast*sqrt(belief_energy)
predicted = in_use*(int(any_wall == 0 and bound_here) + int(walled > 0))
matching = in_use*int(likelihood > match_level)
hit = predicted*matching
gated = int(alive)*(int(slot == BELIEF)*replayed + int(slot == PRIOR)*predicted + int(slot == POSTERIOR)*hit)
excitation = recruiting*gated + (1 - recruiting)*excitation
"""
REST = "sure = 0; mismatch = 0"
CALL = """
called = int(alive_post)*{who}
v_post += 2*v_peak*called
ready_post = called > 0
"""
# Free cells compete as the novelty cell fires: its inhibition rises to the most excitable, which alone escapes it.
COMPETE = "inhibition_post = clip(inhibition_post, excitability_pre*int(alive_pre)*(1 - in_use_pre), inf)"
RECRUIT = """
recruited_post = int(alive_post and in_use_post == 0 and excitability_post >= inhibition_pre)
in_use_post += recruited_post
counted_post *= 1 - recruited_post
"""
SURE = """
sure_post = 1
noise_post += noise_rate_post*(mismatch_post - noise_post)
"""


def make_recruitable(net: Circuitry) -> None:
    net.extend_cells("state_cells", RECRUITABLE, "recruiting")
    net.extend_cells("state_pool", "", "recruiting")
    options = net.options_for["state_cells"]
    options |= {"called_on": "recruiting", "excite": options.get("excite", FILTER) + EXCITE}
    net.broadcast["sure"] = ("state_cells", "sure")


def call_on(net: Circuitry, gates: Gates, remap: Any) -> None:
    """Connect the gates, and the remap cell, to the state cells."""
    states = net["state_cells"]
    link(states, net["state_pool"], "oscillator_spikes", "contrast")
    states.run_regularly(REST, clock=net.theta, name="state_cells_settle")
    gates.output("onward", states, CALL.format(who="predicted_post"))
    competing = gates.synapses(states, gates.cells, "competing", None, on_post=COMPETE)
    competing.connect(j=str(GATE_NAMES.index("novelty")))
    competing.post.order = -2  # before the novelty cell's own synapses
    gates.output("novelty", states, RECRUIT + CALL.format(who="recruited_post"))
    gates.output("lost", states, CALL.format(who="matching_post") + "adrift_post = 1")
    gates.output("mismatch", states, "mismatch_post = 1")
    gates.output("sure", states, SURE)
    gates.synapses(remap, states, "remap_to_states", "in_use_post = 0").connect()
