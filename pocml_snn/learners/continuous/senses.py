"""Sense cells, which code a number as a latency, and their Hebbian synapses onto the state cells."""

from typing import Any

from brian2 import Synapses

from pocml_snn.circuit.rhythm import Rhythm, link
from pocml_snn.circuit.synapse_code import statements
from pocml_snn.learners.continuous.states import fitted_parts, learning_event
from pocml_snn.learners.continuous.wiring import SENSE_RANGE
from pocml_snn.simulator.internals import connect_all

SENSE_CELL = f"""
dv/dt = v_peak/gamma : volt   # relative to threshold: the sense sets where the ramp starts
level_now = {SENSE_RANGE}*(1 - 2*latency) : 1   # what a spike stands for now
level : 1                     # traces of the cell's own spike
fired : 1
ready : boolean
precision : 1 (constant)
alive : boolean (constant)
sense : 1 (linked)
sensed : 1 (linked)
latency : 1 (linked)
slot : integer (linked)
"""
SENSE = f"""
v = v_peak*clip((sense/{SENSE_RANGE} - 1)/2, -0.999, 0)
ready = slot == PHASE and sensed > 0 and alive
fired *= int(slot != PHASE)
"""

MEMORY = """
weight : 1                    # the mean level of this sense at this place
count : 1
sense_memory : 1 (shared, constant)
sense_share : 1 (shared, constant)     # one over the number of senses
"""
# A synapse that has never learned expects nothing, so it cannot miss.
COMPARE = "misses_post += int(count > 0)*precision_pre*(level_now_pre - weight)*(level_now_pre - weight)"
COUNT = """
visit = closeness_post*fired_pre
count += visit
visits_post += visit*sense_share
"""
WORDS = {
    "sense": "(level_pre*fired_pre)",
    "sensed": "fired_pre",
    "count": "count",
    "sense_memory": "sense_memory",
}


def sense_cells(
    rhythm: Rhythm, count: int, states: Any, search: Any, rule: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the cells, the memory, and their synapses onto the search cell. A missing sense gives no spike."""
    cells = rhythm.cells(
        count,
        SENSE_CELL,
        "sense_cells",
        threshold="v > 0*mV and ready",
        reset="ready = False; fired = 1; level = level_now",
        method="euler",
    )
    link(cells, rhythm.pacemaker, "slot", "latency")
    for name in ("sense", "sensed"):
        link(cells, rhythm.vectors[name], name)
    cells.run_regularly(SENSE, clock=rhythm.gamma, name="sense_cells_read")
    # Synapses are numbered so that their random draws do not depend on the number of state cells.
    fitted, parts = fitted_parts(rule, "weight", "post", WORDS, synapse="j*N_pre + i", stream=1)
    on_post = {"learn": statements(COUNT, parts["update"]), "post": parts["on_post"]}
    memory = Synapses(
        cells,
        states,
        statements(MEMORY, fitted.equations),
        on_pre=statements(COMPARE, parts["on_pre"]),
        on_post={name: code for name, code in on_post.items() if code},
        on_event={"learn": learning_event(rule)},
        name="memory",
        **rhythm.options,
    )
    connect_all(memory)
    fitted.listen(memory, rhythm)
    alerting = Synapses(cells, search, on_pre="sense_spikes_post += 1", name="alerting", **rhythm.options)
    connect_all(alerting)
    return cells, memory, alerting
