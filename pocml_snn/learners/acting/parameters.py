"""The parameters of an actor, and the constants that both engines share."""

import re
from typing import Literal

from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, WithRules
from pocml_snn.plasticity import shipped
from pocml_snn.plasticity.rule import compiled_form, decays_of, is_timed
from rate_reference.acting import Constants, Counts
from rate_reference.planning import BAR, LEAST_EVIDENCE, SURE, Graph, Outlook

__all__ = ["CONSTANTS", "LEAST_EVIDENCE", "SURE", "ActorParameters", "Counts", "Graph", "Outlook"]

FINE = 0.003  # of the largest reward: above this, a wave tells values apart by their ratio
CONSTANTS = Constants()._asdict() | {
    "FINE": FINE,
    "BAR": BAR,
    "LEAST_EVIDENCE": LEAST_EVIDENCE,
    "SURE": SURE,
}
TIE_BREAK = 1e-3  # the least noise in a choice, in steps
RULES = {"links": "link_rule", "memory": "memory_rule", "rewards": "reward_rule"}  # by pathway
UNHEARD = ("third_factor", "plateau", "prior", "recruited", "noise", "even")
LEAST_ROOM = 32  # cells of the smallest network
CODE_RANGE = 10.0  # e-folds of belief that latencies span


@schema
class ActorParameters(WithRules):
    """The parameters of an `Actor`. Unknown names and impossible values are refused."""

    discount: float = setting(0.97, "γ: what a reward is worth one step earlier", ge=0.5, le=0.999)
    curiosity: float = setting(1.0, "scales the doubt of a move that has been tried", ge=0, le=1000)
    whim: float = setting(3.0, "the noise in a choice while learning, in steps", ge=0, le=1000)
    replays: int = setting(
        25,
        "rows replayed in each half of a sleep for each of the first 4,000 walked; 0 for none",
        ge=0,
        le=10_000,
    )
    replay_cells: int = setting(128, "the cells among which a sleep looks for hidden states", ge=8, le=1024)
    stored_rows: int = setting(20_000, "the latest rows that are kept for replay", ge=256, le=10**7)
    shortcuts: bool = setting(True, "whether a frozen actor uses the moves that only binding predicts")
    wave_steps: Literal[256, 512, 1024, 2048, 4096, 8192, 16384, 32768] = setting(
        None, "the time steps of a wave of value, and so the levels that it tells apart"
    )
    link_rule: FoundRule = setting(shipped.LINK_COUNTS, "the rule of the links, awake and in replay")
    memory_rule: FoundRule = setting(shipped.COUNTS, "the rule of the memory, awake and in replay")
    reward_rule: FoundRule = setting(shipped.MEAN_REWARD, "the rule by which a move learns its reward")
    state_lesion: float = setting(0.0, "the share of the state cells that is silent while awake", ge=0, le=1)
    link_lesion: float = setting(0.0, "the share of the links that is cut while awake", ge=0, le=1)

    def __post_init__(self) -> None:
        for rule in (getattr(self, name) for name in RULES.values()):
            form = compiled_form(rule)
            lacking = {
                "on_pre or on_post": is_timed(rule),
                "differential equations": decays_of(rule),
                "random numbers": re.search(r"\brandn? *\(", form["update"]),
            } | {word: word in form["reads"] for word in UNHEARD}
            for what in filter(lacking.get, lacking):
                raise InputError(
                    f"rule {rule.name!r} cannot serve an actor, whose rules run once a step, with no {what}"
                )
