"""The encoder: the sensory front end, which sorts sense vectors into the observations that the other parts take.

The first walk sets each sense's range, from its 0.1st percentile, and a sense takes 128 levels within it. With senses
x, a cell that has won n steps has the mismatch m = mean((x − w)²)·n/(n + 1), and the least m − T log(1 + n) wins. A
free cell competes with m = μ + margin·δ, where μ and δ are the running mean and mean absolute deviation of the
winner's m. T = pruning·μ/(noisy senses + 2), so of the cells that only split one thing's noise, one takes over.
"""

from pocml_snn.components.encoder.parameters import INPUTS, LEVELS, EncoderParameters
from pocml_snn.components.encoder.part import POPULATIONS, Encoding
from pocml_snn.components.encoder.state import (
    among,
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
    "among",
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
