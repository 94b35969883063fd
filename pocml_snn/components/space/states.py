"""What space adds to the state cells: each is recruited for one place, and holds its phases."""

from typing import Any

import numpy as np

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import link
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.components.space.layout import FIELD, REFRESH, STATE_CONSTANTS
from pocml_snn.components.space.parameters import SHARPENING
from pocml_snn.simulator.internals import connect_all, outside_time

STATE_CELL = """
matched : 1                   # dendrite: sum over oscillator spikes of cos(spike phase - Θ)
misses : 1                    # dendrite: sum over sense spikes of precision*(level - weight)**2
fitting : 1                   # 1 if those are few enough for the senses to be this place's
admitted : 1                  # 0 if another part keeps it out of its field
in_field : 1
taken : 1                     # 1 once it stands for a place
maturity : 1                  # from 0 to 1 after recruitment: a new cell knows only the present guess
primed : 1                    # 1 in the free cell that the last recruit excites
recruiting : 1
closeness : 1                 # how much this visit counts in the memory of the senses
give : 1                      # how far Θ moves against the correction of the phases
past_posterior : 1            # these two hold the cycle that has closed, for the rules
past_plastic : 1
allowed : 1 (constant)
expected_spikes : 1 (shared, constant)   # of the oscillators in a cycle
"""
FROM_POOL, FROM_SEARCH = (
    ("recruited_cells", "matching_cells", "strong_cells"),
    ("searching", "plastic", "bar"),
)
GATHER = """
similarity = int(alive)*matched/expected_spikes
likelihood = exp(-misses) + least_likelihood
fitting = int(misses < bar)
"""
# The three slots fire: that the last cycle was in the cell's field, the prior, and the posterior.
EXCITE = """
tracked = maturity*maturity*sqrt(clip(similarity - track_floor - searching*(found - track_floor), 0, inf))
sought = clip(similarity - search_floor, 0, inf) + search_leak/(recruited_cells + tiny)
diffuse = searching*int(strong_cells == 0)
expected = int(alive)*taken*(diffuse*sought + (1 - diffuse)*tracked)
excitation = int(slot == BELIEF)*in_field + int(slot == PRIOR)*expected + int(slot == POSTERIOR)*expectation*likelihood
"""
CLOSE = f"""
recruiting = plastic*primed*allowed*int(matching_cells == 0)
closeness = recruiting + plastic*(clip(similarity - match, 0, inf)/(1 - match))**2
give = plastic*map_pull*posterior*stiffening/(stiffening + visits)
past_posterior = plastic*posterior
past_plastic = plastic
in_field = admitted*int(similarity > {FIELD})*similarity**{SHARPENING} + recruiting
taken += recruiting
maturity = clip(maturity + taken/ripening, 0, 1)
primed -= recruiting
matched = 0; misses = 0
"""

CENSUS = {
    "recruited_cells": "int(alive_pre)*taken_pre",
    "spent_cells": "taken_pre",  # those recruited, alive or not
    "matching_cells": "admitted_pre*int(similarity_pre > match_pre)",
    "strong_cells": "int(similarity_pre > found_pre)",
    "knowing_cells": "maturity_pre*int(similarity_pre > found_pre)",
    "likelihood_sum": "int(alive_pre)*taken_pre*likelihood_pre",
}
POOL = statements(
    "explained : 1   # the posterior's spikes, of the cells that fit", *(f"{n} : 1" for n in CENSUS)
)
EXPLAIN = "explained_post += int(slot_pre == POSTERIOR)*efficacy_pre*fitting_pre"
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
    "settle": "slot == BELIEF and last_step == 1 and past_posterior + closeness > 0",
    "settle_all": "slot == BELIEF and last_step == 1 and past_plastic*taken > 0",
}
# What both rules read of the state cell.
CELL_WORDS = {
    "posterior": "past_posterior",
    "recruited": "recruiting",
    "closeness": "closeness",
    "visits": "counted",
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
        rate = f"(heard_learning*taken_{state}" + f"*int(slot_{state} == POSTERIOR)" * own + ")"
        parts[part] = fitted.update(
            weight, part, rate=rate, efficacy=EFFICACY.format(state) if own else "1.0"
        )
    return fitted, parts


def learning_event(rule: dict[str, Any]) -> str:
    return "settle_all" if rule["every_cycle"] else "settle"


def extend(net: Circuitry) -> None:
    """The cells learn from a cycle in the first slot of the next, once the correction of the phases is known."""
    constants = (f"{name} : 1 (shared, constant)" for name in STATE_CONSTANTS)
    linked = (f"{name} : 1 (linked)" for name in (*FROM_POOL, *FROM_SEARCH))
    events = {event: LEARNING[event] for event in ("settle", *map(learning_event, net.shape.rules.values()))}
    net.extend_cells("state_cells", statements(STATE_CELL, *constants, *linked), events=events)
    net.extend_cells("state_pool", POOL)
    net.options_for["state_cells"] |= {"excite": EXCITE, "rates": "1"}


def wire(net: Circuitry) -> None:
    """With their synapses onto the pool comes the chain along which they are recruited."""
    cells, pool = net["state_cells"], net["state_pool"]
    link(cells, pool, *FROM_POOL)
    link(cells, net["search_cell"], *FROM_SEARCH)
    cells.run_regularly(CLOSE, clock=net.theta, order=-4, name="state_cells_close")
    cells.run_regularly(GATHER, clock=net.gamma, order=-9, name="state_cells_gather")
    pool.run_regularly("explained = 0", clock=net.theta, name="state_pool_unexplain")
    net.pooling("state_cells", "census", CENSUS, 0, on_pre=EXPLAIN)
    chain = net.synapses(
        cells, cells, "chain", on_pre="primed_post += recruiting_pre", on_event={"pre": "settle"}
    )
    chain.connect(j="i + 1", skip_if_invalid=True)


def state_pathway(net: Circuitry) -> None:
    """Θ. By the shipped rule, a recruit takes the oscillators' spike phases, and later gives way to its corrections."""
    rule = net.shape.rules["place"]
    fitted, parts = fitted_parts(rule, "theta", "pre", THETA_WORDS)
    parts = {part: statements(code, REFRESH * fitted.changes_weight(part)) for part, code in parts.items()}
    synapses = net.synapses(
        net["state_cells"],
        net["oscillators"],
        "theta",
        statements(THETA, fitted.equations),
        on_pre={"kick": statements(KICK, parts["on_pre"]), "learn": parts["update"]},
        on_post=statements(READ, parts["on_post"]),
        on_event={"learn": learning_event(rule)},
        dtype=dict.fromkeys(("theta", "cos_theta", "sin_theta"), np.float32),
    )
    connect_all(synapses, by="post")  # oscillator by oscillator, the order of the read-out
    fitted.listen(synapses, net)
    if parts["update"]:
        synapses.learn.when = "end"
    for pathway, part in ((synapses.kick, "on_pre"), (synapses.post, "on_post")):
        if not parts[part]:  # so that a spike does not pay for the decay of a trace
            outside_time(pathway)
