"""Loop closing: synapses between action cells find which action undoes which, and Ψ follows."""

from typing import Any

from pocml_snn.circuit.input_cells import input_cells
from pocml_snn.circuit.rhythm import Rhythm, link
from pocml_snn.circuit.unaided.gates import Gates

PAIRABLE = """
was_active : 1                # 1 if the cell fired in the cycle before
returned : 1                  # third factor: what is seen was also seen two moves ago
partner : 1                   # tags the lateral synapse that holds its bond; -1 for none
bond : 1                      # that synapse's score, which a rival must beat
closing : 1                   # 1 in the cycle in which it takes a new partner
uses : 1
settling : 1 (shared, constant)        # the uses after which an action with no partner is trusted
psi_rate : 1 (linked)
third_factor : 1 (linked)
"""
TRUSTED = "int(uses_pre >= settling_pre)"

# A synapse that is effective only if its cell also fired exactly two cycles ago.
ECHO_SYNAPSE = "now : 1\none_ago : 1\ntwo_ago : 1"
ECHO = "plateau_post += two_ago; now = 1"
AGE = "two_ago = one_ago; one_ago = now; now = 0"

LATERAL_SYNAPSE = """
returns : 1                   # returns less failures to return, when the presynaptic action came second
returns_back : 1              # and when it came first
"""
VOTE = "(2*returned_pre - 1)*(1 - 0.5*int(i == j))"
# Two places that look alike can fake a return in one order, but seldom in both.
COMPARE = f"""
returns += was_active_post*{VOTE}
score = returns + returns_back
paired = int(partner_pre == j and partner_post == i)
wins = was_active_post*(1 - paired)*int(returns > 0 and returns_back > 0)
wins *= int(score > bond_pre + 1 and score > bond_post + 1)
holds = wins + was_active_post*paired
bond_pre += holds*(clip(score, 1, inf) - bond_pre)
bond_post += holds*(clip(score, 1, inf) - bond_post)
partner_pre += wins*(j - partner_pre)
partner_post += wins*(i - partner_post)
closing_pre += wins*(1 - closing_pre)
closing_post += wins*(1 - closing_post)
"""
# A map that was built on the old Ψ is wrong now. A small one is not worth finding again.
UPSET = f"reserve_post -= closing_upset_post + 1e12*{TRUSTED}"

# Each oscillator keeps the innate phases of the last two actions. A pair gives up what it has in common.
OSCILLATOR_TRACES = "innate_now : 1\ninnate_before : 1"
PSI_RULE = {
    "equations": "innate : 1 (constant)",
    "on_pre": "innate_before_post = innate_now_post\ninnate_now_post = innate",
    "update": "psi = innate - (innate_before_post + innate_now_post)/2",
}


def pairable_cells(rhythm: Rhythm, count: int) -> Any:
    """Return action cells that compare each move with the last, and learn only when they take a partner."""
    events = {
        "compare": "slot == PRIOR and last_step == 1 and active > 0",
        "learn": "slot == POSTERIOR and last_step == 1 and closing > 0",
    }
    cells = input_cells(rhythm, count, "action", "BELIEF", PAIRABLE, events=events)
    link(cells, rhythm.row, "psi_rate", "third_factor")
    settle = "was_active = active; returned = 0; closing = 0"
    cells.run_regularly(settle, clock=rhythm.theta, order=-1, name="action_cells_settle")
    cells.run_on_event("compare", "uses += 1")
    cells.run_on_event("learn", "uses = settling", when="end")
    return cells


def close_loops(rhythm: Rhythm, gates: Gates, actions: Any, observations: Any, remap: Any) -> None:
    """Connect the action cells to each other, to the gates and to the remap cell."""
    echo = gates.input(observations, "returned", ECHO, ECHO_SYNAPSE)
    echo.run_regularly(AGE, clock=rhythm.theta, name="echo_age")
    gates.output("returned", actions, "returned_post = 1")
    gates.input(actions, "onward", f"plateau_post += {TRUSTED}")
    lateral = gates.synapses(
        actions,
        actions,
        "lateral",
        COMPARE,
        LATERAL_SYNAPSE,
        on_post=f"returns_back += was_active_pre*{VOTE}",
        on_event="compare",
    )
    lateral.connect()
    lateral.pre.when = lateral.post.when = "end"
    lateral.post.order, lateral.pre.order = 0, 1
    upset = gates.synapses(actions, remap, "closing_to_remap", UPSET, on_event="learn")
    upset.connect()
    upset.pre.when, upset.pre.order = "end", -1
