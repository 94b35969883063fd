"""The parameters of contexts."""

from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import SharedParameters
from rate_reference.contexts import GATING

__all__ = ["GATING", "MOST_CELLS", "ContextParameters"]

MOST_CELLS = 4096  # of all the contexts together


@schema
class ContextParameters(SharedParameters):
    most_contexts: int = setting(
        64, "the worlds that an unsupervised map keeps apart; 1 learns all as one", ge=1, le=256
    )
