"""Evidence is in nats, and time in rows of the walk."""

from pocml_snn._support.schema import schema, setting
from pocml_snn.components.binding import BindingParameters


@schema
class RecruitmentParameters(BindingParameters):
    sure_evidence: float = setting(3.0, "nats needed to be sure, beyond log(cells in use)", ge=0, le=15)
    mismatch_cost: float = setting(2.0, "nats lost when the predicted cell does not match", ge=0, le=100)
    habituation: float = setting(6.0, "rows in which a symbol regains its worth as evidence", gt=0, le=1e6)
    relearning_rate: float = setting(0.2, "the least weight of a visit in a cell's memory", ge=0, le=1)
    patience: float = setting(50.0, "rows, per cell in use, that a map is kept while lost", ge=0, le=1e6)
    settling: int = setting(60, "uses after which an action with no partner is trusted", ge=0, le=10**9)
