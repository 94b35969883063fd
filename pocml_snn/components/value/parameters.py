"""The parameters of value, and the constants that both engines share."""

from typing import Literal

from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, WithRules
from pocml_snn.plasticity import shipped
from pocml_snn.plasticity.rule import is_timed
from rate_reference.acting import Constants, Counts
from rate_reference.planning import BAR, LEAST_EVIDENCE, SURE, Graph, Outlook

__all__ = ["CONSTANTS", "LEAST_EVIDENCE", "SURE", "Counts", "Graph", "Outlook", "ValueParameters"]

FINE = 0.003  # of the largest reward: above this, a wave tells values apart by their ratio
CONSTANTS = Constants()._asdict() | {
    "FINE": FINE,
    "BAR": BAR,
    "LEAST_EVIDENCE": LEAST_EVIDENCE,
    "SURE": SURE,
}
TIE_BREAK = 1e-3  # the least noise in a choice, in steps
RULES = {"links": "link_rule", "memory": "memory_rule", "rewards": "reward_rule"}  # by pathway


@schema
class ValueParameters(WithRules):
    discount: float = setting(0.97, "γ: what a reward is worth one step earlier", ge=0.5, le=0.999)
    curiosity: float = setting(
        1.0, "scales the exploration bonus of a move that has been tried", ge=0, le=1000
    )
    adaptation: float = setting(1.0, "the steps that each repeat of a move costs", ge=0, le=1000)
    whim: float = setting(3.0, "the exploration noise in a choice while learning, in steps", ge=0, le=1000)
    wave_steps: Literal[256, 512, 1024, 2048, 4096, 8192, 16384, 32768] = setting(
        None, "the time steps of a wave of value, and so the levels that it tells apart"
    )
    reward_rule: FoundRule = setting(shipped.MEAN_REWARD, "the rule by which a move learns its reward")

    def __post_init__(self) -> None:
        if is_timed(self.reward_rule):
            raise InputError(
                f"rule {self.reward_rule.name!r} has on_pre or on_post, and a reward's synapse ends on a broadcast, "
                "which has no spikes"
            )
