"""Blocked moves: a synapse from each action cell onto each state cell learns whether that move stays in place.

Its eligibility is the choice that it made, and a mismatch is the third factor. The same signal frees young cells.
"""

from typing import Any

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.components.recruitment.gate_names import GATE_NAMES
from pocml_snn.components.recruitment.gates import Gates
from pocml_snn.simulator.internals import connect_all, read_broadcast

STATE_CELL = """
left : 1                      # 1 if it fired in the last posterior slot
was_sure : 1
adrift : 1                    # 1 once the place is lost in this cycle
walled : 1                    # dendrite: the barrier on this move, if it was the one cell left
lately : 1                    # a trace of its being the place
maturity : 1                  # its visits, less blame
freed : 1
any_wall : 1 (linked)
any_choice : 1 (linked)
"""
POOL = """
any_wall : 1
any_choice : 1                # 1 if the move may have been blocked
"""
CHOSE = "in_use{0}*was_sure{0}*left{0}*int(walled{0} > 0 or likelihood{0} > match_level{0})"
POOLING = {"any_wall": "in_use_pre*walled_pre", "any_choice": CHOSE.format("_pre")}
REST = """
left = int(belief > 0 and action >= 0)
was_sure = sure*int(action >= 0)
adrift = 0; walled = 0
"""
SYNAPSE = """
barrier : 1                   # above 0 if the move is taken to be blocked
choice : 1                    # a trace of how it was taken: 1 for blocked, -1 for made
"""
# Only a belief on one cell has as much energy as its mass squared.
FELT = "walled_post = wary_post*left_post*clip(barrier, 0, inf)*int(heard_mass**2 < 1.001*heard_energy)"
CHOOSE = f"""
made = wary_post*{CHOSE.format("_post")}*(2*int(barrier > 0) - 1)
barrier += int(made != 0)*(clip(barrier + credit_for_choice*made, -1, 1) - barrier)
choice += made
"""
REVIEW = """
here = sure*int(posterior > 0)
accused = was_sure*mismatch*int(any_choice == 0)
lasts = in_use*(1 - recruited)
lately = clip(lasts*lately, here + accused*predicted, 1)
maturity = clip(lasts*maturity + here, -inf, most_maturity) - accused*blame_for_cell*lately
freed = int(maturity < 0)
lately *= trace_decay*(1 - adrift)*(1 - freed)
maturity *= 1 - freed
in_use -= freed
belief *= 1 - freed
"""
BLAME = """
lasts = in_use_post*(1 - recruited_post)
barrier = lasts*(barrier - mismatch_post*choice)
choice *= lasts*trace_decay*(1 - adrift_post)
"""
DOUBT = """
unproven = int(heard_wall > 0 and heard_wall < proven)
enough = sure_evidence_post + log(clip(cells_in_use_post, 1, inf))
evidence_post = clip(evidence_post, -inf, enough - doubt + 1e9*(1 - unproven))
"""


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.wariness)
    net.extend_cells("state_cells", STATE_CELL, "wary", events={"review": f"{CYCLE_END} and wary > 0"})
    net.extend_cells("state_pool", POOL)
    net.extend_cells("confidence_cell", "", "wary")
    net.extend_cells("remap_cell", "", "upset")


def wire(net: Circuitry, gates: Gates, remap: Any, confidence: Any) -> None:
    states, pool = net["state_cells"], net["state_pool"]
    link(states, pool, "any_wall", "any_choice")
    states.run_regularly(REST, clock=net.theta, order=-1, name="state_cells_leave")
    net.pooling("state_cells", "wall_pooling", POOLING, -1, "PRIOR")
    pathways = {"on_pre": {"pre": FELT, "choose": CHOOSE}, "on_post": BLAME}
    events = {"choose": "compare", "post": "review"}
    barriers = net.synapses(net["action_cells"], states, "barriers", SYNAPSE, **pathways, on_event=events)
    connect_all(barriers)
    for name in ("mass", "energy"):
        read_broadcast(barriers, f"heard_{name}", pool, f"belief_{name}")
    doubting = gates.synapses(gates.cells, confidence, "doubting", DOUBT)
    doubting.connect(i=GATE_NAMES.index("hit"), j=0)
    doubting.pre.order = 0  # after the hit has added its evidence
    read_broadcast(doubting, "heard_wall", pool, "any_wall")
    freeing = [
        gates.synapses(
            states, cell, f"{cell.name}_freeing", "cells_in_use_post -= freed_pre", on_event="review"
        )
        for cell in (remap, confidence)
    ]
    for synapses in freeing:
        connect_all(synapses)
    states.run_on_event("review", REVIEW)
    in_order(10, states.resetter["review"], barriers.post, *(each.pre for each in freeing), when="end")
