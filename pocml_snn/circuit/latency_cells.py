"""Cells that code a probability as a latency, under pooled inhibition.

At the start of a slot, inhibition pushes every cell below threshold by the same amount. It wears off
exponentially, so a cell fires after tau·log(strongest excitation / its own).
"""

from typing import Any

from brian2 import Synapses

from pocml_snn.circuit.rhythm import Rhythm, link
from pocml_snn.simulator.internals import connect_all, idle_unless, sum_on_clock

LATENCY_CELL = """
dv/dt = (drive - v)*code_range/gamma : volt   # relative to threshold
drive : volt                  # the excitation, scaled by the pool
excitation : 1                # what the cell is to code in this slot
ready : boolean               # it fires at most once per slot
pooled_sum : 1 (linked)
pooled_power : 1 (linked)
code_range : 1 (linked)
efficacy : 1 (linked)
slot : integer (linked)
"""
THRESHOLD = "v > 0*mV and ready"

POOL = """
pooled_sum : 1                # of the cells' excitation
pooled_power : 1              # of its fourth power, whose root follows the strongest cell
unfired : 1                   # no part of the model: the cells that may yet fire in this slot
"""
POOLING = """
pooled_sum_post = excitation_pre : 1 (summed)
pooled_power_post = (excitation_pre*excitation_pre)*(excitation_pre*excitation_pre) : 1 (summed)
"""
UNFIRED = """
unfired_post = int(ready_pre)*int(drive_pre > 0.999*exp(-code_range_pre)*(drive_pre - v_pre)) : 1 (summed)
"""
FIRED = "\nunfired_post -= 1"
INHIBIT = """
drive = v_peak*excitation/(sqrt(sqrt(pooled_power)) + tiny)
v = drive - v_peak
ready = True
"""


def inhibit(
    rhythm: Rhythm,
    cells: Any,
    pool: Any,
    excite: str,
    *,
    after: str = "",
    on_spike: str = "",
    undisturbed: str = "",
) -> Any:
    """At each slot's start run `excite`, pool the result, inhibit, and run `after`. Return the pool's synapses.

    While the cells are `undisturbed` for the rest of the slot, a condition on the pool, the fast path stops stepping
    them after the last spike.
    """
    link(cells, pool, "pooled_sum", "pooled_power")
    link(cells, rhythm.pacemaker, "code_range", "efficacy", "slot")
    cells.run_regularly(excite, clock=rhythm.gamma, order=1, name=f"{cells.name}_excite")
    model, on_pre = POOLING + UNFIRED * bool(undisturbed), on_spike + FIRED * bool(undisturbed)
    pooling = Synapses(
        cells, pool, model, on_pre=on_pre or None, name=f"{cells.name}_pooling", **rhythm.options
    )
    connect_all(pooling)
    sum_on_clock(pooling, rhythm.gamma, "start", 2, unfired_post=4)
    cells.run_regularly(INHIBIT + after, clock=rhythm.gamma, order=3, name=f"{cells.name}_inhibit")
    if undisturbed:
        idle_unless(cells, pool, f"unfired > 0 || !({undisturbed})")
    return pooling
