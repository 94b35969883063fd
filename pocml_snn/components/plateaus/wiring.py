"""Plateaus: the dendrites and their synapses, the instructive cells that set them off, and the winner of each step.

A free cell fires its field in the phase slot, when the others are silent. As the posterior slot begins, a pool finds
the winner, and the link into it decides whether the free cell with the strongest field takes its place.
"""

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.circuit.state_cells import WEIGHED
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.circuit.terminals import read_own_cell
from pocml_snn.simulator.internals import connect_all, event_on_clock, idle_unless, outside_time, sum_on_clock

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


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.plateau_constants)
    states = net.options_for["state_cells"]
    states |= {
        "excite": states["excite"] + EXCITE,
        "driven": FIRE_FIELD,
        "then": "posterior = won*int(posterior > 0)",
    }
    net.options_for["links"]["words"] = {"belief": "won_last_pre", "flow": "(won_last_pre*posterior_post)"}
    deciding = {"bidding": "bid + readiness > 0", "winning": "won > 0", "recruiting": "recruited > 0"}
    net.extend_cells(
        "state_cells",
        statements(STATE_CELL, *(f"{name} : 1 (linked)" for name in (*FROM_POOL, *KEPT))),
        events={name: f"slot == POSTERIOR and {when}" for name, when in deciding.items()},
    )
    net.extend_cells("terminals", TERMINAL)
    for event, (group, *_) in STEPS.items():
        net.extend_cells(
            group, events={event: "slot == POSTERIOR" + " and splits + captured > 0" * (event == "cut")}
        )
    net.extend_synapses(
        "links",
        "entry : 1   # its running share of its target's wins\nuses : 1   # since that cell was split",
        {"cut": ("cut", "count *= 1 - lost_pre")},
        {
            "enter": ("winning", ENTER),
            "tally": ("winning", TALLY),
            "inherit": ("recruiting", INHERIT),
        },
    )


def _competition(net: Circuitry) -> None:
    cells, links = net["state_cells"], net["links"]
    pool = net.cells(1, POOL, "plateau_pool", "slot", "action")
    pool.run_regularly(ADRIFT, clock=net.gamma, order=-52, name="plateau_pool_place")
    pool.run_regularly(
        "; ".join(f"{name} = 0" for name in FROM_POOL), clock=net.theta, name="plateau_pool_rest"
    )
    link(cells, pool, *FROM_POOL, *KEPT)
    link(cells, net["state_pool"], "surprise")
    read_own_cell(net, "led", "tried", "doubt", "splits", "captured")
    cells.run_regularly(REST, clock=net.theta, name="state_cells_unwin")
    pathways = {
        "pre": "strongest_post = clip(strongest_post, int(slot_pre == PHASE)*strength_pre, inf)",
        "rival": RIVAL,
        "report": "splitting_post = splits_pre",
    }
    events = {"rival": "bidding", "report": "winning"}
    connect_all(rivalry := net.synapses(cells, pool, "rivalry", on_pre=pathways, on_event=events))

    summed = (f"{name}_post = {summand} : 1 (summed)" for name, summand in SUMS.items())
    connect_all(summing := net.synapses(net["terminals"], pool, "move_pooling", statements(*summed)))
    sum_on_clock(summing, net.gamma, "start", -65)
    for updater in summing.summed_updaters.values():
        idle_unless(updater, net.pacemaker, "slot == POSTERIOR")
    event_on_clock(cells, "bidding", [rivalry.rival], net.gamma, -55)
    event_on_clock(cells, "winning", [links.enter, rivalry.report, links.tally], net.gamma, -45)
    event_on_clock(cells, "recruiting", [links.inherit], net.gamma, -35)
    for event, (group, code, order) in STEPS.items():
        net[group].run_on_event(event, code)
        onward = [links.cut] if event == "cut" else []
        event_on_clock(net[group], event, [net[group].resetter[event], *onward], net.gamma, order)


def _dendrites(net: Circuitry) -> None:
    cells, rule = net["state_cells"], net.shape.plateau_rule
    events = {
        "recruiting": "slot == POSTERIOR and recruited > 0",
        "learn": CYCLE_END + " and learning > 0" * (not rule["every_cycle"]),
    }
    dendrites = net.cells(
        len(cells),
        DENDRITE,
        "dendrites",
        *("slot", "last_step"),
        threshold="v > v_peak",
        reset="v = 0*mV; plateaus += 1; lasting = plateau_steps; learning = rule_steps",
        events=events,
        method="exact",
    )
    link(dendrites, cells, "chosen", "recruited", "alive")
    link(dendrites, net.vectors["aimed"], "aimed")
    link(cells, dendrites, "field", "plateaus")
    dendrites.run_regularly(WANE, clock=net.theta, name="dendrites_rest")
    dendrites.run_regularly(AIM, clock=net.gamma, name="dendrites_aim")
    dendrites.run_on_event("recruiting", "lasting = 0; learning = 0")
    idle_unless(dendrites, net.pacemaker, "slot == POSTERIOR && tick <= 2")

    fitted = FittedRule(rule, {"rate": "1.0", "plateau": "clip(lasting_post, 0, 1)"}, stream=6)
    passed = fitted.update("weight", "on_pre", efficacy=EFFICACY.format("pre"))
    fields = net.synapses(
        cells,
        dendrites,
        "fields",
        statements("weight : 1", fitted.equations),
        on_pre=statements("field_post += efficacy_pre*weight", passed),
        on_post={
            "post": fitted.update("weight", "on_post", plateau="1.0", efficacy="1.0"),
            "learn": fitted.update("weight"),
            "clear": "weight = 0",
        },
        on_event={"pre": "belief_spike", "learn": "learn", "clear": "recruiting"},
    )
    connect_all(fields, targets=net.shape.linked)
    fitted.listen(fields, net)
    outside_time(fields.clear)
    event_on_clock(dendrites, "recruiting", [dendrites.resetter["recruiting"], fields.clear], net.gamma, -35)
    if hasattr(fields, "learn"):
        in_order(0, fields.learn, when="end")


def _instructive_cells(net: Circuitry) -> None:
    cells = net.cells(
        net.shape.observations,
        INSTRUCTIVE_CELL,
        "instructive_cells",
        *("slot", "reward"),
        threshold=INSTRUCTED,
        reset="v = 0*mV; habit += 1",
        method="euler",
    )
    link(cells, net["state_pool"], "surprise")
    link(cells, net["plateau_pool"], "familiar")
    cells.run_regularly("sighted = 0", clock=net.theta, name="instructive_cells_rest")
    cells.run_regularly(INSTRUCT, clock=net.gamma, order=5, name="instructive_cells_hear")
    idle_unless(cells, net.pacemaker, "slot == POSTERIOR && tick == 1")
    net.synapses(net["observation_cells"], cells, "alerting", on_pre="sighted_post = 1").connect(j="i")
    net.synapses(cells, net["dendrites"], "instructing", on_pre="v_post += 2*v_peak*answers_post")
    connect_all(net["instructing"])


def wire(net: Circuitry) -> None:
    _competition(net)
    _dendrites(net)
    _instructive_cells(net)
    for name in ("dendrites", "instructive_cells"):
        net.monitor(name)
    for pathway in ("enter", "tally", "inherit", "cut"):
        outside_time(getattr(net["links"], pathway))
