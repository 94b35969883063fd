"""The parameters of links and replay, and the constants that both engines share."""

from typing import Literal

from pocml_snn._support.schema import schema, setting
from pocml_snn.learners.recruitment.parameters import RecruitmentParameters
from pocml_snn.model.parameters import FoundRule
from pocml_snn.plasticity import shipped
from rate_reference.links import UNTRIED
from rate_reference.replay import SIGNALS as RULE_SIGNALS
from rate_reference.replay import Constants, Stretch

__all__ = ["CONSTANTS", "RULE_SIGNALS", "UNTRIED", "LinkParameters", "Stretch"]

CONSTANTS = Constants()


@schema
class LinkParameters(RecruitmentParameters):
    link_rule: FoundRule = setting(shipped.LINK_COUNTS, "the rule of the links")
    link_rate: float = setting(1.0, "its rate; 0 turns the rule off", ge=0, le=1e6)
    link_lesion: float = setting(0.0, "the share of the links that is cut", ge=0, le=1)
    links_learn: Literal["asleep", "awake"] = setting(
        "asleep", "unsupervised: by replay, or in one pass along the walk"
    )
    carrier: Literal["best", "links"] = setting("best", "links: they predict even where binding does better")
    replays: int = setting(50, "rows replayed in a sleep for each of the first 8,000 walked", ge=0, le=10_000)
    stored_rows: int = setting(20_000, "the latest rows that are kept for replay", ge=256, le=10**7)
    recruiting: float = setting(0.15, "the share of replays in which a surprise gets fresh cells", ge=0, le=1)
    resting: float = setting(
        0.02, "the chance that a cell sits out a replay, so that copies merge", ge=0, le=0.25
    )
    replay_range: float = setting(10.0, "e-folds of probability that latencies span in replay", ge=1, le=30)
    replay_steps: Literal[32, 64, 128, 256, 512] = setting(32, "the time steps in a slot of replay")
