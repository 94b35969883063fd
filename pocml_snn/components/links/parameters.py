"""The parameters of the links."""

from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, SharedParameters
from pocml_snn.plasticity import shipped
from rate_reference.links import WEIGHING

__all__ = ["WEIGHING", "LinkParameters"]


@schema
class LinkParameters(SharedParameters):
    link_rule: FoundRule = setting(shipped.LINK_COUNTS, "the rule of the links")
    link_rate: float = setting(1.0, "its rate; 0 turns the rule off", ge=0, le=1e6)
    link_lesion: float = setting(0.0, "the share of the links that is cut", ge=0, le=1)
    binding: bool = setting(True, "false leaves binding out, so that the links are alone")
