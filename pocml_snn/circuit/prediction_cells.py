"""Prediction cells: one per observation. They fire p(next observation) in the last slot (Eq 23)."""

from typing import Any

from brian2 import Synapses

from pocml_snn.circuit import latency_cells
from pocml_snn.circuit.input_cells import TAUGHT
from pocml_snn.circuit.rhythm import Rhythm, link

PREDICTION_CELL = """
evidence : 1                  # dendrite: the prior's spikes, through the memory
active : 1                    # 1 once its observation cell has fired: for plasticity only
symbols : integer (linked)
last_step : integer (linked)
"""
EXCITE = "excitation = int(slot == POSTERIOR)*int(i < symbols)*evidence"


def prediction_cells(rhythm: Rhythm, observations: Any) -> tuple[Any, ...]:
    """Return the cells, their pool, the synapses onto it, and those from the observation cells.

    If those relay their spikes to the memory's rule, so do these cells' dendrites.
    """
    cells = rhythm.cells(
        len(observations),
        latency_cells.LATENCY_CELL + PREDICTION_CELL,
        "prediction_cells",
        threshold=latency_cells.THRESHOLD,
        reset="ready = False",
        events={"taught": TAUGHT} if "taught" in observations.events else {},
        method="exact",
    )
    pool = rhythm.cells(1, latency_cells.POOL, "prediction_pool")
    pooling = latency_cells.inhibit(rhythm, cells, pool, EXCITE, undisturbed="true")
    link(cells, rhythm.symbols, "symbols")
    link(cells, rhythm.pacemaker, "last_step")
    cells.run_regularly("evidence = 0; active = 0", clock=rhythm.theta, name="prediction_cells_rest")
    teaching = Synapses(observations, cells, on_pre="active_post = 1", name="teaching", **rhythm.options)
    teaching.connect(j="i")
    return cells, pool, pooling, teaching
