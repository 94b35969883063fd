"""The parameters of an actor, and the constants that both engines share."""

from typing import Literal

from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import FoundRule, WithRules
from pocml_snn.plasticity import shipped
from pocml_snn.plasticity.rule import is_timed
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

    state_spike_jitter: float = setting(
        0.0, "the jitter of a state cell's spike while awake, in ms", ge=0, le=100
    )
    state_spike_loss: float = setting(0.0, "the chance that such a spike is lost", ge=0, le=1)
    synaptic_noise: float = setting(0.0, "on a link's logarithm, at each change while awake", ge=0, le=100)
    weight_bits: int = setting(0, "the significant bits of a link while awake; 0 for exact", ge=0, le=24)
    third_factor_period: int = setting(4, "steps between the third factor's pulses", ge=1, le=10**9)
    solver: Literal["event", "integrated"] = setting("event", "integrated lets voltages be recorded")

    def __post_init__(self) -> None:
        if is_timed(self.reward_rule):
            raise InputError(
                f"rule {self.reward_rule.name!r} has on_pre or on_post, and a reward's synapse ends on a broadcast, "
                "which has no spikes"
            )
