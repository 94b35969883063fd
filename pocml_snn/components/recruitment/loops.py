"""Loop closing: synapses between action cells find which action undoes which, and Ψ follows."""

from typing import Any

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import Rhythm
from pocml_snn.components.recruitment.gates import Gates

PAIRABLE = """
was_active : 1                # 1 if the cell fired in the cycle before
last_single : 1               # 1 if it was the last to fire of those that had no partner
at_end : 1                    # dendrite: 1 if what is seen is what its last move reached
was_at_end : 1
returned : 1                  # dendrite: 1 if what is seen is what its last move left
bonded : 1                    # 1 once it has taken a partner
single : 1                    # 1 if it had no partner when the cycle began
bond : 1                      # a sliding threshold: its bond's score, which a rival must beat
closing : 1                   # 1 in the cycle in which it takes a new partner
still : 1                     # 1 if that was through its synapse onto itself
uses : 1
settling : 1 (shared, constant)        # the uses after which an action with no partner is trusted
"""
REST = """
was_active = active; was_at_end = at_end; single = 1 - bonded
at_end = 0; returned = 0; closing = 0; still = 0
"""
TRUSTED = "int(uses_pre >= settling_pre)"

# From observation cells. In one shot, each action learns the symbols at the two ends of its last move.
END_SYNAPSE = """
left : 1
reached : 1
now : 1                       # traces of the observation cell's spikes
before : 1
"""
RECOGNISE = "returned_post = left; at_end_post = reached; now = 1"
NOTE_ENDS = "left = before; reached = now"

# Between action cells. A move is weighed against the last and, if it has no partner, against the last
# that had none: paired moves in between may well have cancelled.
LATERAL_SYNAPSE = """
returns : 1                   # returns less failures to return, when the presynaptic action came second
returns_back : 1              # and when it came first
strong : 1                    # 1 if the presynaptic cell last bonded through this synapse
strong_back : 1               # the same for the postsynaptic cell
"""
VOTE = """
nested = last_single_{first}*single_{first}*single_{second}
weighed = was_at_end_{first}*int(was_active_{first} + nested > 0)
{tally} += weighed*(2*returned_{first} - 1)*(1 - 0.5*int(i == j))
"""
# Two places that look alike can fake a return in one order, but seldom in both.
COMPETE = """
score = returns + returns_back
paired = strong*strong_back*(1 - closing_pre)
wins = weighed*(1 - paired)*(1 - closing_pre)*int(returns > 0 and returns_back > 0)
wins *= int(score > bond_pre + 1 and score > bond_post + 1)
holds = wins + weighed*paired
bond_pre = holds*clip(score, 1, inf) + (1 - holds)*bond_pre
bond_post = holds*clip(score, 1, inf) + (1 - holds)*bond_post
still_pre += wins*int(i == j)
closing_pre = wins + (1 - wins)*closing_pre
closing_post = wins + (1 - wins)*closing_post
last_single_post = single_pre*int(i == j) + (1 - single_pre)*last_single_post
"""
# As a cell bonds, the synapse to the cell that bonds with it becomes strong, and its others weak.
BOND = "{tag} = closing_{other}*int(int(i == j) == still_{own})"
# A map that was built on the old Ψ is wrong now. A small one is not worth finding again.
UPSET = f"reserve_post -= closing_upset_post + 1e12*{TRUSTED}"

# New partners give each oscillator half the difference of their innate phases, and take it with opposite signs.
OSCILLATOR_DENDRITE = "contrast : 1"
CONTRAST = "contrast_post += (active_pre - 0.5)*(1 - still_pre)*innate"
# The rule of Ψ runs as a loop closes, and otherwise only while the place is known.
FOR_RULE = {
    "gate": "clip(closing_pre + heard_sure, 0, 1)",
    "closing": "closing_pre",
    "contrast": "contrast_post",
}


def make_pairable(net: Circuitry) -> None:
    """Let the action cells compare each move with earlier ones."""
    rule = net.shape.psi_rule
    eligible = (
        "closing" if "closing" in rule["factors"] else "1" if rule["every_cycle"] else "closing + active"
    )
    events = {
        "compare": "slot == PRIOR and last_step == 1 and recruiting > 0 and active > 0",
        "close": "slot == POSTERIOR and last_step == 1 and closing > 0",
        "learn": f"slot == POSTERIOR and last_step == 1 and {eligible} > 0",
    }
    net.extend_cells("action_cells", PAIRABLE, "recruiting", events=events)
    net.extend_cells("oscillators", OSCILLATOR_DENDRITE)


def close_loops(
    rhythm: Rhythm, gates: Gates, actions: Any, observations: Any, oscillators: Any, remap: Any
) -> None:
    """Connect the action cells to each other, and to the other populations."""
    actions.run_regularly(REST, clock=rhythm.theta, order=-1, name="action_cells_settle")
    actions.run_on_event("compare", "uses += 1; at_end = 1")
    actions.run_on_event("close", "uses = settling; bonded = 1", when="end", order=2)
    gates.input(actions, "onward", f"plateau_post += {TRUSTED}")
    oscillators.run_regularly("contrast = 0", clock=rhythm.theta, name="oscillators_settle")

    def connect(source: Any, target: Any, name: str, on_pre: Any, model: str = "", **options: Any) -> Any:
        synapses = gates.synapses(source, target, name, on_pre, model, **options)
        synapses.connect()
        return synapses

    ends = connect(
        observations, actions, "ends", RECOGNISE, END_SYNAPSE, on_post=NOTE_ENDS, on_event={"post": "compare"}
    )
    ends.run_regularly("before = now; now = 0", clock=rhythm.theta, name="ends_age")
    forth = VOTE.format(first="post", second="pre", tally="returns")
    back = VOTE.format(first="pre", second="post", tally="returns_back")
    lateral = connect(
        actions,
        actions,
        "lateral",
        {"pre": forth + COMPETE, "bind": BOND.format(tag="strong", own="pre", other="post")},
        LATERAL_SYNAPSE,
        on_post={"post": back, "bind_back": BOND.format(tag="strong_back", own="post", other="pre")},
        on_event={"pre": "compare", "post": "compare", "bind": "close", "bind_back": "close"},
    )
    upset = connect(actions, remap, "closing_to_remap", UPSET, on_event="close")
    innate = connect(actions, oscillators, "innate", CONTRAST, "innate : 1 (constant)", on_event="close")
    # In this order, at the end of the time step, and before Ψ learns.
    for order, pathway in enumerate((ends.post, lateral.post, lateral.pre, upset.pre, innate.pre), start=-5):
        pathway.when, pathway.order = "end", order
