"""The parameters of the links."""

from typing import Literal

from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, SharedParameters
from pocml_snn.plasticity import shipped
from rate_reference.links import UNTRIED

__all__ = ["UNTRIED", "LinkParameters"]


@schema
class LinkParameters(SharedParameters):
    link_rule: FoundRule = setting(shipped.LINK_COUNTS, "the rule of the links")
    link_rate: float = setting(1.0, "its rate; 0 turns the rule off", ge=0, le=1e6)
    link_lesion: float = setting(0.0, "the share of the links that is cut", ge=0, le=1)
    links_learn: Literal["asleep", "awake"] = setting(
        "asleep", "unsupervised: by replay, or in one pass along the walk"
    )
    carrier: Literal["best", "links"] = setting("best", "links: they predict even where binding does better")
