"""Routes: what the links foretell, the trace that surprising cells leave, and the dendrites that learn it.

belief slot      the cells that are being left fire too, and theirs alone are the spikes that the links pass on
phase slot       cells fire their trace, which drives the dendrites
prior slot       a pool sums the links' misses, and finds the best fit
posterior slot   cells are admitted or split. The dendrites learn in the next cycle, with a recruit's
"""

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.rhythm import link
from pocml_snn.circuit.synapse_code import statements
from pocml_snn.simulator.internals import (
    connect_all,
    event_on_clock,
    read_broadcast,
)

STATE_CELL = """
peak : 1                      # its highest similarity in this visit
inside : 1                    # 1 from being passed until its field is left
departing : 1
reached : 1                   # what the links onto it count
salience : 1                  # the mean surprise in its field,
exposure : 1                  # and the strides behind that
fresh : 1                     # the trace that it is about to leave
trace : 1
traced : 1                    # the trace, as it fired it
field : 1                     # dendrite: the traces, through its synapses
energy : 1                    # the sum of their squared weights
fit : 1
cosine : 1
passes : 1
pace : 1                      # how far its dendrite moves to this way in,
yielded : 1                   # or how much of it is given up
selective : 1
copy : 1
has_dendrite : 1 (constant)
linked_cells : 1 (shared, constant)
"""
# The sums of the prior slot, and of the posterior slot.
APPRAISAL = {
    "expected_mass": "linked_pre",
    "missed_mass": "linked_pre*int(similarity_pre < elsewhere_at)",
    "sent_mass": "sent_pre",
    "fit_power": "(cosine_pre*cosine_pre)**(sharpness/2)",
}
OUTCOME = {
    "fresh_power": "(fresh_pre*fresh_pre)**(sharpness/2)",
    "near_cells": "int(similarity_pre > match_pre)",
}
FROM_POOL = ("trace_energy", "spent_cells", *APPRAISAL, *OUTCOME)
EXCITE = "\nexcitation += int(alive)*(int(slot == BELIEF)*departing + int(slot == PHASE)*trace)"
OPEN = "sent *= departing; field = 0; traced = 0; pace = 0; yielded = 0"
APPRAISE = """
fit = int(similarity > field_at)*field/(sqrt(trace_energy) + tiny)
cosine = fit/(sqrt(clip(energy, 0, inf)) + 1e-9)
"""
CROSS = """
best = fit_power**(1.0/sharpness)
rivalling = int(selective == 0 or cosine >= rivalry*best or best < least_fit)
known_way = int(selective == 0 or cosine > least_fit)*int(trace_energy > 0)
passing = plastic*has_dendrite*rivalling*known_way*int(similarity > passed_at)*(1 - inside)
repeated = int(passes >= least_passes)*int(energy - 1/(passes + tiny) > frequent)*int(energy < one_way)
splits = passing*repeated*int(spent_cells < linked_cells)*int(fit > frequent)*int(fit*fit < one_way*energy)
yielded = splits*yielding*fit
passes += passing - splits*passes
pace = (passing - splits)/clip(passes, 1, field_memory)
selective += splits*(1 - selective)
admitted = rivalling*(1 - splits)
foretold = plastic*int(similarity > field_at)*expected_mass/(sent_mass + tiny)
exposure += foretold
salience += foretold*(missed_mass/(expected_mass + tiny) - salience)/clip(exposure + 1, 1, salience_memory)
reached = plastic*(1 - copy)*clip(similarity - passed_at, 0, inf)/(1 - passed_at)
here = similarity*(1 - searching)
inside = int(here > passed_at) + inside*int(here > field_at)*int(here <= passed_at)
peak = clip(here*(1 - copy), peak, inf)*int(here > gone_at)
departing = int(here < left_at)*int(peak > passed_at)
salient = clip((salience - least_salience)/(full_salience - least_salience), 0, 1)
fresh = int(action >= 0)*int(here < left_at)*int(peak > field_at)*salient
"""
CLOSE = """
strongest = clip(fresh_power**(1.0/sharpness), 0, 1)
trace = (1 - searching)*clip(trace*(1 - replacing*strongest), fresh, inf)
copy += recruiting*int(near_cells > 0)
selective += recruiting*copy*has_dendrite
inside += recruiting
peak += recruiting*(1 - copy)
pace += recruiting*has_dendrite*int(trace_energy > 0)
passes += recruiting*pace
"""
LEARN = """
way = traced_pre/(sqrt(heard_trace_energy) + tiny)
learned = clip(weight + pace_post*(way - weight) - yielded_post*way, 0, inf)
energy_post += learned*learned - weight*weight
weight = learned
"""


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.route_constants)
    net.options_for["state_cells"]["excite"] += EXCITE
    net.options_for["links"]["words"] = {"posterior": "reached_post", "flow": "(share_pre*reached_post)"}
    in_slot = {"opening": "PHASE", "appraising": "PRIOR", "crossing": "POSTERIOR"}
    net.extend_cells(
        "state_cells",
        statements(STATE_CELL, *(f"{name} : 1 (linked)" for name in FROM_POOL)),
        reset="traced += int(slot == PHASE)*efficacy",
        events={event: f"slot == {slot} and taken > 0" for event, slot in in_slot.items()}
        | {
            "passed": "slot == BELIEF and pace + yielded > 0",
            "trace_spike": f"slot == PHASE and {net.firing}",
        },
    )
    net.extend_cells(
        "state_pool", statements(*(f"{name} : 1" for name in ("trace_energy", *APPRAISAL, *OUTCOME)))
    )


def wire(net: Circuitry) -> None:
    cells, pool = net["state_cells"], net["state_pool"]
    link(cells, pool, *FROM_POOL)
    for event, code in (("opening", OPEN), ("appraising", APPRAISE), ("crossing", CROSS)):
        cells.run_on_event(event, code)
        event_on_clock(cells, event, [cells.resetter[event]], net.gamma, -7)
    cells.run_regularly(CLOSE, clock=net.theta, order=-3, name="state_cells_leave")  # after their own close
    pool.run_regularly("trace_energy *= int(slot != PHASE)", clock=net.gamma, name="state_pool_untrace")
    heard = "trace_energy_post += int(slot_pre == PHASE)*efficacy_pre*efficacy_pre"
    net.pooling("state_cells", "appraisal", APPRAISAL, -4, "PRIOR", on_pre=heard)
    net.pooling("state_cells", "route_census", OUTCOME, 0, "POSTERIOR")
    fields = net.synapses(
        cells,
        cells,
        "fields",
        "weight : 1",
        on_pre={"pre": "field_post += efficacy_pre*weight"},
        on_post={"learn": LEARN},
        on_event={"pre": "trace_spike", "learn": "passed"},
    )
    connect_all(fields, targets=net.shape.linked)
    read_broadcast(fields, "heard_trace_energy", pool, "trace_energy")
    cells.set_event_schedule("trace_spike", when="thresholds")
    event_on_clock(cells, "passed", [fields.learn], net.gamma, 5)
