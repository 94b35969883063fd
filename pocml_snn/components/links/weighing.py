"""Binding and the links both drive the prior, each by how reliable it has proved.

A terminal holds the trust in binding on its own move, and an action's synapse on the pool holds the reliability of
binding on moves never made. The pool turns them into three gains, which it broadcasts as the prior slot begins.
"""

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.simulator.internals import (
    connect_all,
    one_spike_at_a_time,
    read_broadcast,
)

GAINS = ("link_gain", "bound_gain", "stay_gain", "flat")
STATE_CELL = "bound : 1   # dendrite: its similarity, if that is clear of noise and of mere likeness\n"
STATE_CELL += (
    "choosing : 1 (constant)   # the chance of any one move here\nample_visits : 1 (shared, constant)\n"
)
STATE_CELL += "".join(f"{name} : 1 (linked)\n" for name in ("clear", *GAINS))
BOUND = "bound = int(alive)*similarity*int(similarity > floor_level*read_noise)*int(similarity > clear)"
PRIOR = "(link_gain*linked + bound_gain*bound + stay_gain*sent + flat)"
# A move is likelier where there are few to choose from. A start is as likely anywhere that is well known.
EVEN = """
excitation *= 1 + int(slot == BELIEF)*(choosing - 1)
excitation *= 1 + int(slot == POSTERIOR)*starting*(clip(ample_visits/(visits + tiny), 0, 1) - 1)
"""

TERMINAL = """
trust : 1                     # how often binding was right on its move
reliable : 1 (linked)
sharp : 1 (linked)
"""
EARNED = "(total{0}*trust{0}*sharp{1}/(1 + total{0}*(1 - trust{0}*sharp{1})))"
UNTRIED = f"{EARNED.format('', '')} + untried + reliable*clip(convincing - total, 0, inf)"
FROM_TERMINALS = {
    "all_linked": "held_pre*total_pre",
    "all_trusted": f"held_pre*{EARNED.format('_pre', '_post')}",
}

POOL = """
all_linked : 1
all_trusted : 1
all_bound : 1
found : 1                     # the share of the belief that binding has taken to a cell
per_bound : 1                 # what a unit of similarity is worth
clear : 1
sharp : 1                     # below 1 for a wide belief
reliable : 1                  # these two are the last action's
staying : 1
met : 1                       # sums over the posterior's spikes: of binding's support,
kept : 1                      # and of the belief before the move
hit : 1
weighing : 1 (shared, constant)        # 1 if trust and reliability learn
cells_in_play : 1 (shared, constant)
credit : 1                    # a tally of binding's shares, for reports
"""
POOL += "".join(f"{name} : 1\n" for name in GAINS)
REST = "reliable = 0; staying = 0; met = 0; kept = 0"
POOL_SPIKE = """
met_post += int(slot_pre == POSTERIOR)*efficacy_pre*bound_pre
kept_post += int(slot_pre == POSTERIOR)*efficacy_pre*sent_pre
"""
SCALE = """
sharp = clip(narrow*belief_energy/(belief_mass**2 + tiny), 0, 1)
per_bound = sqrt(belief_energy)/(belief_mass*oscillator_spikes*contrast + tiny)
clear = match*sqrt(belief_energy)*oscillator_spikes*contrast/(belief_mass + tiny)
"""
WEIGH = """
per_mass = 1/(belief_mass + tiny)
found = all_bound*per_bound
trusted = all_trusted*per_mass
known = all_linked*per_mass + trusted
unknown = clip(1 - known, 0, 1)*clip(1 - known/(belief_energy*per_mass**2 + tiny), on_offer, 1)
nowhere = unknown*(1 - reliable*clip(found, 0, 1))
stays = nowhere*staying*int(oscillator_spikes > 0)
gain = trusted/clip(found, 2*trusted + tiny, inf) + unknown*reliable/clip(found, 1, inf)
informed = int(gain*found + stays + known - trusted > least_informed)
link_gain = informed*per_mass
bound_gain = informed*gain*per_bound
stay_gain = informed*stays*per_mass
spread = (nowhere - stays)*int(nowhere - stays > least_informed)
flat = informed*spread/cells_in_play
credit += int(slot == PRIOR)*informed*(gain*found + stays)/(gain*found + stays + spread + known - trusted + tiny)
"""
VOUCH = "reliable_post = reliability**2; staying_post = persistence**2"
REVISE = """
energy = belief_energy_post/(belief_mass_post**2 + tiny)
offered = clip(found_post, 0, 1)
foretold = met_post*per_bound_post/(clip(found_post, 1, inf)*posterior_mass_post + tiny)
stayed = kept_post/(belief_mass_post*posterior_mass_post + tiny)
hit_post = clip(foretold/(energy + tiny), 0, 1)
persistence = clip(persistence + reliability_rate*(stayed - energy*(1 - reliability*offered)*persistence), 0, 1)
reliability = clip(reliability + reliability_rate*(foretold - energy*offered*reliability), 0, 1)
"""
TRUST = "trust_post += trust_rate*share_post*(heard_hit - trust_post)"


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.weighing)
    net.extend_cells("state_cells", STATE_CELL)
    net.options_for["state_cells"]["excite"] += EVEN
    net.extend_cells("state_pool", POOL)
    net.extend_cells("terminals", TERMINAL)
    due = f"{CYCLE_END} and weighing > 0 and active > 0"
    net.extend_cells("action_cells", "weighing : 1 (linked)", events={"revise": due})
    net.extend_synapses("opening", on_pre={"revise": ("revise", TRUST)})


def wire(net: Circuitry) -> None:
    cells, pool, ends, actions = (
        net[name] for name in ("state_cells", "state_pool", "terminals", "action_cells")
    )
    link(cells, pool, "clear", *GAINS)
    link(ends, pool, "reliable", "sharp")
    link(actions, pool, "weighing")
    pool.run_regularly(REST, clock=net.theta, name="state_pool_unweigh")
    pool.run_regularly(SCALE, clock=net.gamma, order=-3, name="state_pool_scale")  # after its noise
    cells.run_regularly(BOUND, clock=net.gamma, order=-2, name="state_cells_bound")
    pool.run_regularly(WEIGH, clock=net.gamma, order=0, name="state_pool_weigh")
    net.pooling("state_cells", "link_pooling", {"all_bound": "bound_pre"}, -1, on_pre=POOL_SPIKE)
    net.pooling("terminals", "terminal_pooling", FROM_TERMINALS, -1, "PRIOR")
    vouching = net.synapses(
        actions,
        pool,
        "vouching",
        "reliability : 1\npersistence : 1",
        on_pre={"pre": VOUCH, "revise": REVISE},
        on_event={"revise": "revise"},
    )
    connect_all(vouching)
    one_spike_at_a_time(vouching)
    read_broadcast(net["opening"], "heard_hit", pool, "hit")
    in_order(5, vouching.revise, net["opening"].revise, when="end")
