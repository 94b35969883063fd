"""The parameters of plateaus, and the constants that both engines share."""

from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, WithRules
from pocml_snn.plasticity.published import BIDIRECTIONAL_BTSP
from rate_reference.plateaus import CONSTANTS, Traces

__all__ = ["CONSTANTS", "PlateauParameters", "Traces"]


@schema
class PlateauParameters(WithRules):
    plateaus: bool = setting(True, "whether surprise and reward set off plateaus; aimed ones come either way")
    plateau_rule: FoundRule = setting(BIDIRECTIONAL_BTSP, "the rule by which a plateau makes a field")
    plateau_habituation: float = setting(
        0.3,
        "the share by which each plateau raises the surprise that its observation's next one needs",
        ge=0,
        le=1000,
    )
