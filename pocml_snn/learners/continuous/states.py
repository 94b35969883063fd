"""State cells, recruited one place at a time, and the cell that says when the agent is lost."""

from typing import Any

import numpy as np
from brian2 import Synapses

from pocml_snn.circuit import latency_cells
from pocml_snn.circuit.rhythm import Rhythm, draw, link
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.learners.continuous.model import HEARD
from pocml_snn.learners.continuous.wiring import FIELD, REFRESH, STATE_CONSTANTS
from pocml_snn.simulator.internals import connect_all, outside_time, sum_on_clock

STATE_CELL = """
matched : 1                   # dendrite: sum over oscillator spikes of cos(spike phase - Θ)
similarity = alive*matched/expected_spikes : 1
misses : 1                    # dendrite: sum over sense spikes of precision*(level - weight)**2
likelihood = exp(-misses) + least_likelihood : 1
expectation : 1               # the prior, held from its slot for Bayes' rule
posterior : 1                 # a trace of the cell's own spike
in_field : 1
recruited : 1
maturity : 1                  # from 0 to 1 after recruitment: a new cell knows only the present guess
primed : 1                    # 1 in the free cell that the last recruit excites
recruiting : 1
closeness : 1                 # how much this visit counts in the memory of the senses
give : 1                      # how far Θ moves against the correction of the phases
visits : 1
past_posterior : 1            # these three hold the cycle that has closed, for the rules
past_visits : 1
past_plastic : 1
allowed : 1 (constant)
alive : 1 (constant)
expected_spikes : 1 (shared, constant)   # of the oscillators in a cycle
jitter : second (shared, constant)
loss : 1 (shared, constant)
noise_offset : integer (linked)
cos_gamma : 1 (linked)
sin_gamma : 1 (linked)
last_step : integer (linked)
posterior_mass : 1 (linked)
recruited_cells : 1 (linked)
matching_cells : 1 (linked)
strong_cells : 1 (linked)
searching : 1 (linked)
plastic : 1 (linked)
"""
# The three slots fire: that the last cycle was in the cell's field, the prior, and the posterior.
EXCITE = """
tracked = maturity*maturity*sqrt(clip(similarity - track_floor - searching*(found - track_floor), 0, inf))
sought = clip(similarity - search_floor, 0, inf) + search_leak/(recruited_cells + tiny)
diffuse = searching*int(strong_cells == 0)
expected = alive*recruited*(diffuse*sought + (1 - diffuse)*tracked)
excitation = int(slot == BELIEF)*in_field + int(slot == PRIOR)*expected + int(slot == POSTERIOR)*expectation*likelihood
"""
HOLD = "expectation = int(slot == PRIOR)*excitation/(pooled_sum + tiny)"
# A latency is the logarithm of the drive, so to scale one is to shift the other.
DAMAGE = f"""
drive *= exp(code_range*jitter/gamma*{draw("normal", "4*i + slot", 5)})
v = drive - v_peak
ready = {draw("uniform", "4*i + slot", 6)} >= loss
"""
CLOSE = f"""
recruiting = plastic*primed*allowed*int(matching_cells == 0)
closeness = recruiting + plastic*(clip(similarity - match, 0, inf)/(1 - match))**2
give = plastic*map_pull*posterior/(posterior_mass + tiny)*stiffening/(stiffening + visits)
past_posterior = plastic*posterior/(posterior_mass + tiny)
past_visits = visits
past_plastic = plastic
in_field = int(similarity > {FIELD})
recruited += recruiting
maturity = clip(maturity + recruited/ripening, 0, 1)
primed -= recruiting
matched = 0; misses = 0; posterior = 0
"""

POOL = """
prior_mass : 1                # sums over the state cells' spikes in each slot
posterior_mass : 1
recruited_cells : 1           # sums over their dendrites
spent_cells : 1               # those recruited, alive or not
matching_cells : 1
strong_cells : 1
likelihood_sum : 1
"""
POOL_SPIKE = """
prior_mass_post += int(slot_pre == PRIOR)*efficacy_pre
posterior_mass_post += int(slot_pre == POSTERIOR)*efficacy_pre
"""
CENSUS = """
recruited_cells_post = alive_pre*recruited_pre : 1 (summed)
spent_cells_post = recruited_pre : 1 (summed)
matching_cells_post = int(similarity_pre > match_pre) : 1 (summed)
strong_cells_post = int(similarity_pre > found_pre) : 1 (summed)
likelihood_sum_post = alive_pre*recruited_pre*likelihood_pre : 1 (summed)
"""

SEARCH_CELL = """
v : volt                      # doubt: it integrates surprise, and does not leak
searching : 1                 # a plateau, in which the cell fires once per cycle
restarting : 1
searched : 1                  # 0 in an empty map's first episode, whose place cannot be wrong
plastic : 1                   # the third factor: learning is on, something is sensed, and the place is known
sense_spikes : 1
confidence : 1                # how well ripe cells cover this place
support : 1 (shared, constant)
patience : 1 (shared, constant)
least_evidence : 1 (shared, constant)
pooled_sum : 1 (linked)       # as a cycle closes, Σ_i prior_i likelihood_i
likelihood_sum : 1 (linked)
spent_cells : 1 (linked)
recruited_cells : 1 (linked)
strong_cells : 1 (linked)
starting : 1 (linked)
learning : 1 (linked)
slot : integer (linked)
last_step : integer (linked)
"""
# What the rules hear of a cycle is held from its second slot until its update, in the first slot of the next.
SIGNALS = statements(
    *(f"{name} : 1 (linked)\nheld_{name} : 1" for name in HEARD), "held_surprise : 1", "held_learning : 1"
)
HEAR = statements(
    *(f"held_{name} = int(slot == PHASE)*{name} + int(slot != PHASE)*held_{name}" for name in HEARD),
    """
    held_surprise *= int(slot != PHASE)
    held_surprise += int(slot == POSTERIOR and sense_spikes > 0)*clip(1 - pooled_sum, 0, 1)
    held_learning = learning*(1 - searching)
    """,
)
DOUBT = """
surprise = log((likelihood_sum/(recruited_cells + tiny) + least_evidence)/(pooled_sum + least_evidence))
weight = (1 - searching)*int(sense_spikes > 0)*(1 + learning*(confidence*searched - 1))
v = clip(v + v_peak*weight*surprise/patience, 0*mV, inf*mV)
restarting = int(starting > 0 or v > v_peak)
searching = restarting*int(spent_cells + plastic > 0) + (1 - restarting)*searching*int(strong_cells == 0)
searched += restarting*(searching - searched)
v = v*(1 - restarting)
sense_spikes = 0
"""
GATE = """
plastic = learning*(1 - searching)*int(sense_spikes > 0)
confidence += int(slot == PRIOR)*(pooled_sum/(pooled_sum + support) - confidence)
"""

THETA = "theta : 1  # in radians\ncos_theta : 1\nsin_theta : 1"
KICK = """
prior_w_post += int(slot_pre == PRIOR)*efficacy_pre*cos_theta
prior_v_post += int(slot_pre == PRIOR)*efficacy_pre*sin_theta
posterior_w_post += int(slot_pre == POSTERIOR)*efficacy_pre*cos_theta
posterior_v_post += int(slot_pre == POSTERIOR)*efficacy_pre*sin_theta
"""
READ = "matched_pre += cos_theta*cos_gamma_pre + sin_theta*sin_gamma_pre"

# When a state cell's synapses learn: if it fired for the posterior or is near, or else in every plastic cycle.
LEARNING = {
    "learn": "slot == BELIEF and last_step == 1 and past_posterior + closeness > 0",
    "learn_all": "slot == BELIEF and last_step == 1 and past_plastic*recruited > 0",
}
# What both rules read of the state cell.
CELL_WORDS = {
    "posterior": "past_posterior",
    "recruited": "recruiting",
    "closeness": "closeness",
    "visits": "past_visits",
}
THETA_WORDS = {
    **{word: f"{word}_pre" for word in ("give", "map_pull", "stiffening")},
    **{word: f"{word}_post" for word in ("shift", "spike_phase", "fired")},
}


def fitted_parts(
    rule: dict[str, Any], weight: str, state: str, words: dict[str, str], **options: Any
) -> tuple[FittedRule, dict[str, str]]:
    """Return a rule and the code of its parts. The state cell is at the end `state`: "pre" or "post"."""
    words = words | {word: f"{name}_{state}" for word, name in CELL_WORDS.items()}
    fitted = FittedRule(rule, words | {"rate": "1.0", "third_factor": "heard_third_factor"}, **options)
    # Nothing is updated outside the events of `LEARNING`, so the rate there is 1.
    parts = {"update": fitted.update(weight, plateau=f"(heard_plateau + recruiting_{state})")}
    for part in ("on_pre", "on_post"):
        own = part == f"on_{state}"
        rate = f"(heard_learning*recruited_{state}" + f"*int(slot_{state} == POSTERIOR)" * own + ")"
        parts[part] = fitted.update(
            weight, part, rate=rate, efficacy=EFFICACY.format(state) if own else "1.0"
        )
    return fitted, parts


def learning_event(rule: dict[str, Any]) -> str:
    return "learn_all" if rule["every_cycle"] else "learn"


def state_pool(rhythm: Rhythm) -> Any:
    pool = rhythm.cells(1, latency_cells.POOL + POOL, "state_pool")
    pool.run_regularly("prior_mass = 0; posterior_mass = 0", clock=rhythm.theta, name="state_pool_rest")
    return pool


def search_cell(rhythm: Rhythm, pool: Any) -> Any:
    """It starts a search at each episode's start, and when the senses fit the whole map better than this place."""
    firing = "searching > 0 and slot == PHASE and last_step == 1"
    cell = rhythm.cells(1, SEARCH_CELL + SIGNALS, "search_cell", threshold=firing, reset="")
    link(cell, pool, "pooled_sum", "likelihood_sum", "recruited_cells", "spent_cells", "strong_cells")
    link(cell, rhythm.row, "starting", "learning", *HEARD)
    link(cell, rhythm.pacemaker, "slot", "last_step")
    cell.run_regularly(DOUBT, clock=rhythm.theta, order=-2, name="search_cell_doubt")
    cell.run_regularly(GATE + HEAR, clock=rhythm.gamma, order=4, name="search_cell_gate")
    rhythm.broadcast |= {name: (cell, f"held_{name}") for name in (*HEARD, "surprise", "learning")}
    return cell


def state_cells(rhythm: Rhythm, count: int, pool: Any, search: Any, rules: dict[str, Any]) -> tuple[Any, ...]:
    """Return the cells, their synapses onto the pool, and the chain along which they are recruited.

    They learn from a cycle in the first slot of the next, once the correction of the phases is known.
    """
    constants = "".join(f"{name} : 1 (shared, constant)\n" for name in STATE_CONSTANTS)
    cells = rhythm.cells(
        count,
        latency_cells.LATENCY_CELL + STATE_CELL + constants,
        "state_cells",
        threshold=latency_cells.THRESHOLD,
        reset="ready = False; posterior += int(slot == POSTERIOR)*efficacy",
        events={event: LEARNING[event] for event in ("learn", *map(learning_event, rules.values()))},
        method="exact",
    )
    link(cells, rhythm.pacemaker, "cos_gamma", "sin_gamma", "last_step")
    link(cells, pool, "posterior_mass", "recruited_cells", "matching_cells", "strong_cells")
    link(cells, rhythm.row, "noise_offset")
    link(cells, search, "searching", "plastic")
    cells.run_regularly(CLOSE, clock=rhythm.theta, order=-3, name="state_cells_close")
    pooling = latency_cells.inhibit(rhythm, cells, pool, EXCITE, after=DAMAGE + HOLD, on_spike=POOL_SPIKE)
    census = Synapses(cells, pool, CENSUS, name="census", **rhythm.options)
    connect_all(census)
    sum_on_clock(census, rhythm.gamma, "start", 0)
    priming = "primed_post += recruiting_pre"
    chain = Synapses(cells, cells, on_pre=priming, on_event="learn", name="chain", **rhythm.options)
    chain.connect(j="i + 1", skip_if_invalid=True)
    return cells, pooling, census, chain


def state_pathway(rhythm: Rhythm, states: Any, ring: Any, rule: dict[str, Any]) -> Any:
    """Θ. By the shipped rule, a recruit takes the oscillators' spike phases, and later gives way to its corrections."""
    fitted, parts = fitted_parts(rule, "theta", "pre", THETA_WORDS)
    parts = {part: statements(code, REFRESH * fitted.changes_weight(part)) for part, code in parts.items()}
    synapses = Synapses(
        states,
        ring,
        statements(THETA, fitted.equations),
        on_pre={"kick": statements(KICK, parts["on_pre"]), "learn": parts["update"]},
        on_post=statements(READ, parts["on_post"]),
        on_event={"learn": learning_event(rule)},
        dtype=dict.fromkeys(("theta", "cos_theta", "sin_theta"), np.float32),
        name="theta",
        **rhythm.options,
    )
    connect_all(synapses, by="post")  # oscillator by oscillator, the order of the read-out
    fitted.listen(synapses, rhythm)
    synapses.learn.when = "end"
    for pathway, part in ((synapses.kick, "on_pre"), (synapses.post, "on_post")):
        if not parts[part]:  # so that a spike does not pay for the decay of a trace
            outside_time(pathway)
    return synapses
