"""The equations of plateaus. Their constants are those of the reference, which says what each is."""

from pocml_snn.circuit.state_cells import WEIGHED

STATE_CELL = """
taken : 1                     # 1 once it stands for a state; until then it is free
reserved : 1 (constant)       # 1 if a plateau is to be aimed at it
strength : 1                  # its dendrite's field, as it fired it
bid : 1                       # its excitation, if it matches what is seen
readiness : 1                 # of a free cell: the fewer its plateaus, the higher
idle : 1                      # 1 for the readiest,
leading : 1                   # and for the one with the strongest field
called : 1                    # 1 if that field is strong enough
won : 1
led : 1                       # 1 if it won the last step
enters : 1                    # 1 if it has won after another cell, or by a move that has also left it
splits : 1                    # 1 if a free cell takes its place on this way in
captured : 1                  # 1 if it is the free cell that does so
chosen : 1                    # 1 if its dendrite would answer an instructive cell
tried : 1                     # the known moves made from it,
doubt : 1                     # their running surprise,
entered : 1                   # and its wins since it was split
passive : 1 (shared, constant)         # 0 in an actor
field : 1 (linked)
plateaus : 1 (linked)
surprise : 1 (linked)
"""
FROM_POOL = ("strongest", "best", "bids", "readiest", "splitting")
SUMS = {
    "familiar": "won_last_pre*heeding_pre*int(total_pre > 0)",  # 1 if the last winner has made this move before,
    "idling": "won_last_pre*still_pre",  # and if it has never left by it
    "made": "share_pre*int(total_pre > 0)",  # the belief in cells that have made it,
    "stayed": "share_pre*int(total_pre > 0)*still_pre",  # and in those that it has always left in place
    "following": "won_last_pre",
}
KEPT = (*SUMS, "adrift")  # which no cycle resets
POOL = "\n".join(f"{name} : 1" for name in (*FROM_POOL, *KEPT))
ORDER = "(1 - 1e-9*i)"  # breaks ties

REST = "led = won*int(action >= 0); won = 0; strength = 0; splits = 0"
FIRE_FIELD = f"""
strength += int(slot == PHASE)*int(alive)*(1 - taken)*field/(belief_mass + tiny)*{ORDER}
drive += int(slot == PHASE)*v_peak*strength
"""
BID = f"""
matches = int(likelihood*(visits + pseudo_count) - pseudo_count/symbols > least_memory*visits + 1e-9*pseudo_count)
stays = following*(1 - familiar)*int(stayed >= made/2)
evidence = stays*sent/(belief_mass + tiny) + (1 - stays*(1 - 1e-6))*{WEIGHED}
bid = int(alive)*(int(teacher < 0)*taken*matches*evidence*{ORDER} + int(i == teacher))
readiness = int(alive)*(1 - taken)*(4e6 - plateaus - 1e6*reserved - 1e-5*i)
"""
RIVAL = """
best_post = clip(best_post, bid_pre, inf)
bids_post += bid_pre
readiest_post = clip(readiest_post, readiness_pre, inf)
"""
# No cell wins until the episode has found its place.
ADRIFT = "adrift += int(slot == POSTERIOR)*(int(adrift > 0 or action < 0)*int(best < placed*bids) - adrift)"
WIN = """
idle = int(readiness > 0)*int(readiness >= readiest)
called = int(strongest > least_field)
leading = called*int(strength == strongest)
won = (1 - adrift)*int(bid > 0)*int(bid >= best) + int(best == 0)*idle
enters = won*following*(1 - led*idling)
entered += enters
called *= taken
"""
TERMINAL = """
won_last : 1                  # 1 if it is open, and its cell won the last step
steady : 1                    # 1 if its cell's moves have long brought no surprise
given : 1                     # the count that one of its links hands to a free cell
heeding : 1 (constant)        # 0 between an actor's episodes, since nothing foretells where one begins
still : 1                     # 1 if its move has never left its cell
captured : 1 (linked)
led : 1 (linked)
tried : 1 (linked)
doubt : 1 (linked)
splits : 1 (linked)
"""
LEAD = (
    "won_last = open*led; steady = int(tried >= steady_tries)*int(doubt < steady_doubt); given = 0; lost = 0"
)
ENTER = """
from_steady = steady_pre*int(uses >= steady_uses)
into_trouble = passive_post*int(doubt_post > troubled_doubt)*int(uses >= troubled_uses)
ripe = won_last_pre*called_post*(1 - led_post)*int(entry < most_entry)*int(from_steady + into_trouble > 0)
still_pre *= 1 - won_last_pre*enters_post
splits_post += ripe
given_pre += ripe*(1 - shadow)*count
count *= 1 - ripe*(1 - shadow)
"""
TALLY = """
uses = (uses + won_last_pre)*(1 - splits_post)
counting = (1 - splits_post)*enters_post
entry += counting*clip(1/(entered_post + tiny), entry_rate, 1)*(won_last_pre - entry)
"""
RECRUIT = """
captured = splitting*leading
recruited = captured + won*(1 - taken)
taken += recruited
chosen = (1 - taken)*(leading + idle*int(strongest <= least_field or splitting > 0))
won += captured - splits
entered += captured - splits*entered
doubt *= 1 - splits
tried -= splits*clip(tried - 1, 0, inf)
"""
INHERIT = """
count += given_pre*int(intact)
total_pre -= given_pre*int(not intact)
entry = won_last_pre
uses = won_last_pre
"""
CUT = "lost = splits*clip(1 - outlasting_split/(total + tiny), 0, 1); total *= 1 - lost; sated = 1"
EXCITE = """
contest = bid*(1 - splits*(1 - shadow)) + recruited*(splitting*(1 - shadow)*best + int(best == 0))
excitation = int(slot != POSTERIOR)*taken*excitation + int(slot == POSTERIOR)*contest
"""
DOUBT = """
heeded = led*familiar
tried += heeded
doubt += heeded*clip(1/(tried + tiny), doubt_rate, 1)*(surprise - doubt)
"""

# What a population does as the posterior slot begins, and its order among the rest.
STEPS = {
    "appraise": ("state_cells", BID, -60),
    "lead": ("terminals", LEAD, -70),
    "win": ("state_cells", WIN, -50),
    "recruit": ("state_cells", RECRUIT, -40),
    "cut": ("terminals", CUT, -30),
    "heed": ("state_cells", DOUBT, 5),
}

DENDRITE = """
dv/dt = -v/(20*ms) : volt     # slow enough for a kick to outlast the coarsest time step
field : 1                     # the belief, through the synapses that plateaus have made
plateaus : 1                  # how many it has had
answers : 1                   # 1 if an instructive cell's spike would make it fire
lasting : 1                   # the steps that its plateau has left,
learning : 1                  # and those in which its rule still runs
chosen : 1 (linked)
recruited : 1 (linked)
alive : boolean (linked)
aimed : 1 (linked)
"""
WANE = "field = 0; lasting = clip(lasting - 1, 0, inf); learning = clip(learning - 1, 0, inf)"
AIM = "v += 2*v_peak*aimed*int(alive)*int(slot == POSTERIOR); answers = chosen*(1 - aimed)"
INSTRUCTIVE_CELL = """
dv/dt = 0*volt/second : volt
sighted : 1                   # 1 once its observation cell has fired in this cycle
habit : 1
spontaneous : 1 (shared, constant)
habituation : 1 (shared, constant)
passive : 1 (shared, constant)
surprise : 1 (linked)
familiar : 1 (linked)
"""
INSTRUCT = """
hearing = int(slot == POSTERIOR)
habit *= 1 - hearing*dishabituation
v += v_peak*hearing*sighted*spontaneous*(familiar*surprise*int(surprise > least_surprise) + passive*int(reward > 0))
"""
INSTRUCTED = "sighted > 0 and slot == POSTERIOR and v > v_peak*instructing*(1 + habituation*habit)"
