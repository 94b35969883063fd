"""The equations of the cells and synapses that `wiring` and `learning` add."""

from pocml_snn._support import timing
from pocml_snn.circuit import link_damage
from pocml_snn.circuit.rhythm import draw

STATE_CELL = """
trace : 1                     # of its spike in this slot
share : 1                     # the same over the pool's, once the slot has ended
outgoing : 1                  # what its terminals hold: that share or, in reverse, the one recalled
forward_drive : 1             # dendrite: the belief, through the links
backward_drive : 1            # what its own links hand back from the cells after it
recalled : 1                  # dendrite: from a time cell, its share on the way forward
recalled_drive : 1            # and its forward drive then
expected : 1
ratio : 1                     # its share in reverse, over that drive
readiness : 1                 # its excitability in this replay
established : 1               # 1 if it never rests
youth : 1                     # keeps a new cell from being recruited again
chosen : 1                    # 1 in the slot in which it is recruited
burst : 1                     # 1 once it has then fired
joined : 1                    # what the cell recruited in this slot links to
renewed : 1                   # 1 if it was recruited in this replay, and so loses its old weights
gift : 1                      # what its terminals offer to that link: its burst or, to end a chain, its share
first_count : 1               # of a new chain's synapses
step : second (shared, constant)
"""
FROM_POOL = ("typical", "least", "calling", "closing", "beginning")
STATE_CELL += "".join(f"{name} : 1 (linked)\n" for name in FROM_POOL)
FROM_TAPE = ("onward", "bias", "rest", "dither", "lasting", "relinking", "consolidating", "offset", "reward")
BEGIN_REPLAY = f"""
drawn = uniform_draws(((i + offset) % {timing.NOISE_DRAWS} + 0.5)*second)
resting = (1 - established)*int(drawn < rest*clip(typical/(visits + 0.001), 0, 4))
readiness = resting*rest_depth/(visits + 1) + (1 - resting)*(visits + 0.5)**bias
first_count = clip(chain_weight*typical, 2, inf)
renewed = 0
"""
BEGIN_SLOT = """
outgoing = onward*share + (1 - onward)*recalled
ratio = share/(expected + tiny)
expected = 1*recalled_drive
joined = burst + beginning*share
forward_drive = fallback*(visits + 0.01)
backward_drive = fallback*recalled
trace = 0
burst = 0
"""
EXCITE = """
inferred = int(teacher < 0)*forward_drive*likelihood*readiness + int(i == teacher)
excitation = int(alive)*(onward*inferred + (1 - onward)*backward_drive)
"""
# The dither shifts all latencies by part of a time step. A recruited cell fires at once.
RELEASE = f"""
chosen = calling*int(alive and visits + youth + i*1e-12 <= least and least < free_below*typical)
jittered = alive and jitter > 0*second
late = dither*code_range*step/gamma
slip = int(jittered)*jitter*code_range/gamma*{draw("normal", "i", 1)}
v = drive - v_peak*(int(not jittered)*exp(late) + int(jittered)*exp(late + slip)) + chosen*4*v_peak
ready = (ready and (loss == 0 or {draw("uniform", "i", 2)} >= loss)) or chosen > 0
gift = closing*excitation/(pooled_sum + tiny)
"""
FADE = "visits *= 1 - consolidating; youth *= 1 - consolidating*(1 - lasting); likelihood = 1"
SPIKE = """
trace = efficacy*(1 - chosen)
burst = 1*chosen
gift += chosen
renewed = clip(renewed + chosen, 0, 1)
youth += 2*typical*chosen
"""

POOL = """
mass : 1                      # of the state cells' spikes in this slot
chance : 1                    # the probability that the links gave to what is seen
all_use : 1
all_squares : 1
typical : 1                   # the use of the cell that fires on a typical row
plateau : 1                   # the slots left in which cells are recruited
beginning : 1
calling : 1
closing : 1
least : 1                     # the lowest use among the cells that may be recruited
recalled_chance : 1 (linked)
"""
POOL_SPIKE = "mass_post += efficacy_pre*(1 - chosen_pre)"
NORMALISE = "share_post = trace_post/(mass_pre + tiny)"
CENSUS = "all_use_post = visits_pre : 1 (summed)\nall_squares_post = visits_pre**2 : 1 (summed)"
LEAST_USED = "least_post = clip(least_post, -inf, visits_pre + youth_pre + i*1e-12 + 1e30*int(not alive_pre))"
BEGIN_POOL = "typical = all_squares/(all_use + tiny); plateau = -1"
COUNT_DOWN = """
mass = 0; beginning = 0; least = 1e30
plateau -= 1; calling = int(plateau > 0.5); closing = int(abs(plateau) < 0.5)
"""
BROADCAST = "surprise = clip(1 - onward*chance - (1 - onward)*recalled_chance, 0, 1)"

TERMINAL = """
carried : 1                   # its cell's share, if it is open
damaged : 1 (shared, constant)
returned : 1                  # what its links hand back
borrowed : 1                  # what they are lent
offered : 1                   # to a new chain
kept : 1                      # the share of its links that outlasts the replay
targets : 1 (shared, constant)         # the cells that its links may lead to
actions : 1 (shared, constant)
visits : 1 (linked)
outgoing : 1 (linked)
gift : 1 (linked)
renewed : 1 (linked)
"""
TERMINAL_EVENTS = {
    "forward": "held > 0 and onward > 0",
    "chain": "offered > 0",
    "settle": "consolidating > 0",
    "damage": "consolidating*damaged > 0",
}
CLOSE = "offered = open*gift; open = 0; kept = lasting*(1 - renewed); total *= 1 - consolidating"
HOLD = """
summed = total + borrowed + link_floor*targets
held = open*outgoing/(summed + offers*(visits/actions - summed) + untried_count)
returned = 0
carried = open*outgoing
"""
LENDING = """
lent : 1                      # by the link back, for this replay
reciprocal : integer (constant)
borrows : boolean (constant)
borrowed_pre = lent : 1 (summed)
"""
LEND = "lent = lending_pre*int(borrows)*int(intact)*(count_back + int(i % {linked} == j)*(blocking - count_back))"
SETTLE = """
count = clip(count*kept_pre*(1 - renewed_post) + tag, 0, inf)
total_pre += count
changed = tag != 0
tag = 0
"""
DAMAGE = f"""
total_pre -= count
{link_damage.after_change("changed", 11)}
total_pre += count
"""
LINK_PATHWAYS = {
    "forward": "forward_drive_post += held_pre*({weight} + link_floor)",
    # The same synapse, read the other way. What flows is pre × weight × post, and is what `counts` counts.
    "listen": "flow = held_pre*({weight} + link_floor)*ratio_post; returned_pre += flow",
    "chain": "tag += first_count_post*offered_pre*joined_post",
    "settle": SETTLE,
    "damage": DAMAGE,
}
MEMORY = """
likelihood_post = (count + replay_pseudo_count/symbols_post)/(visits_post + replay_pseudo_count)
tag += first_count_post*burst_post
"""
SETTLE_MEMORY = (
    "count = clip(count*lasting_post*(1 - renewed_post) + tag, 0, inf); tag = 0; visits_post += count"
)
# A time cell's synapses learn in one shot on the way forward, and give the same back in reverse.
RECALL = """
kept += storing_pre*(share_post - kept)
kept_drive = storing_pre*forward_drive_post + (1 - storing_pre)*kept_drive
recalled_post = 1*kept
recalled_drive_post = 1*kept_drive
"""
SURPRISE = """
kept += storing_pre*(chance_post - kept)
v_post += 2*v_peak*int(kept < urge_post)
recalled_post = 1*kept
"""
# A move is blocked if, from some observation, it has always given the same one again.
BLOCKED = """
tried = storing_post*was_active_pre
returns += tried*active_pre
changes += tried*(1 - active_pre)
stuck_post += tried*int(returns >= sure_returns and changes == 0)
"""
LEAKY = "dv/dt = -v/(5*ms) : volt\n"
SURPRISE_CELL = LEAKY + "ready : boolean\nchance : 1 (linked)\nrecalled : 1   # the chance on the way forward"
