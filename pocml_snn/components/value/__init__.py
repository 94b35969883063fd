"""Value: moves learn their rewards, a wave of value runs backward through the links, and the choice cells race."""

from pocml_snn.components.value.parameters import (
    LEAST_EVIDENCE,
    RULES,
    SURE,
    TIE_BREAK,
    Counts,
    Graph,
    Outlook,
    ValueParameters,
)
from pocml_snn.components.value.part import CODE_RANGE, GivenValue, LearnedValue, Stage
from pocml_snn.components.value.waves import Waves

__all__ = [
    "CODE_RANGE",
    "LEAST_EVIDENCE",
    "RULES",
    "SURE",
    "TIE_BREAK",
    "Counts",
    "GivenValue",
    "Graph",
    "LearnedValue",
    "Outlook",
    "Stage",
    "ValueParameters",
    "Waves",
]
