"""The parameters of an actor: those of value, of the encoder, and of the parts that it shares with walks."""

from typing import Literal

from pocml_snn._support.schema import schema, setting
from pocml_snn.components.encoder import EncoderParameters
from pocml_snn.components.plateaus import PlateauParameters
from pocml_snn.components.value import ValueParameters
from pocml_snn.model.parameters import FoundRule
from pocml_snn.plasticity import shipped


@schema
class ActorParameters(EncoderParameters, PlateauParameters, ValueParameters):
    """The parameters of an `Actor`. Unknown names and impossible values are refused."""

    replays: int = setting(
        25,
        "rows replayed in each half of a sleep for each of the first 4,000 walked; 0 leaves it to plateaus",
        ge=0,
        le=10_000,
    )
    replay_cells: int = setting(
        128, "the cells among which a sleep or plateaus look for hidden states", ge=8, le=1024
    )
    context_cells: bool = setting(True, "whether a sleep tries a copy of the map for each outcome of a fork")
    most_contexts: int = setting(64, "the worlds that it keeps apart; 1 learns all as one", ge=1, le=256)
    stored_rows: int = setting(20_000, "the latest rows that are kept for replay", ge=256, le=10**7)
    shortcuts: bool = setting(True, "whether a sleep gives it the moves that only binding predicts")
    phase_rule: FoundRule = setting(shipped.WRAPPED, "the rule by which REM replay teaches Θ and Ψ")
    rem_steps: int = setting(100, "steps of REM replay for each cell in use; 0 for none", ge=0, le=10_000)
    assembly: int = setting(1, "the cells for each state, which share their synapses", ge=1, le=64)
    link_rule: FoundRule = setting(shipped.LINK_COUNTS, "the rule of the links, awake and in replay")
    memory_rule: FoundRule = setting(shipped.COUNTS, "the rule of the memory, awake and in replay")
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
