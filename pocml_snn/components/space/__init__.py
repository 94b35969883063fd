"""Continuous space: velocity takes the place of actions, and graded senses that of observations.

Oscillators carry their phases from cycle to cycle, and the state cells hold them in place. Lengths are in widths.
"""

from pocml_snn.components.space.calibration import (
    FEWEST_CYCLES,
    Scales,
    barely_seen,
    calibrate,
    with_late_senses,
)
from pocml_snn.components.space.decoding import places_of
from pocml_snn.components.space.layout import (
    CODE_RANGE,
    GRID_SIDE,
    GRID_SPACINGS,
    POPULATIONS,
    READOUTS,
    SENSE_RANGE,
    STEPS_PER_SLOT,
    cell_counts,
)
from pocml_snn.components.space.model import (
    INPUTS,
    SYNAPSES,
    Start,
    Weights,
    blank_weights,
    from_arrays,
    inputs_of,
)
from pocml_snn.components.space.parameters import NOVELTY, STRUCTURAL, PlaceParameters
from pocml_snn.components.space.part import Space
from pocml_snn.components.space.rate import PlaceRate

__all__ = [
    "CODE_RANGE",
    "FEWEST_CYCLES",
    "GRID_SIDE",
    "GRID_SPACINGS",
    "INPUTS",
    "NOVELTY",
    "POPULATIONS",
    "READOUTS",
    "SENSE_RANGE",
    "STEPS_PER_SLOT",
    "STRUCTURAL",
    "SYNAPSES",
    "PlaceParameters",
    "PlaceRate",
    "Scales",
    "Space",
    "Start",
    "Weights",
    "barely_seen",
    "blank_weights",
    "calibrate",
    "cell_counts",
    "from_arrays",
    "inputs_of",
    "places_of",
    "with_late_senses",
]
