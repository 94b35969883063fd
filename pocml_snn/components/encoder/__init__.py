"""The encoder: the sensory front end, which sorts sense vectors into the observations that the other parts take."""

from pocml_snn.components.encoder.parameters import INPUTS, LEVELS, EncoderParameters
from pocml_snn.components.encoder.part import POPULATIONS, Encoding
from pocml_snn.components.encoder.state import (
    blank_arrays,
    codes,
    grown,
    has_encoder,
    of_known,
    require_whole,
    scaled,
    sense_names,
    with_codes,
    without_free_codes,
)

__all__ = [
    "INPUTS",
    "LEVELS",
    "POPULATIONS",
    "EncoderParameters",
    "Encoding",
    "blank_arrays",
    "codes",
    "grown",
    "has_encoder",
    "of_known",
    "require_whole",
    "scaled",
    "sense_names",
    "with_codes",
    "without_free_codes",
]
