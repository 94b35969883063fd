"""The parameters of the unsupervised protocol."""

from dataclasses import dataclass

from pocml_snn.fields import choice, number


@dataclass(frozen=True, kw_only=True)
class UnaidedParameters:
    """Evidence is in nats, and time in rows of the walk."""

    cells: int | None = number(None, 2, 20_000, whole=True)  # the bound on state cells
    unaided_rule: str = choice("recruit", ("recruit", "paper"))  # "paper": Eq 33 and 34 with no teacher
    sure_evidence: float = number(3.0, 0, 15)  # needed to be sure of a place, beyond log(cells in use)
    mismatch_cost: float = number(2.0, 0, 100)  # the evidence lost when the predicted cell does not match
    habituation: float = number(6.0, 0, 1e6, above=True)  # the time in which a symbol regains its worth
    relearning_rate: float = number(0.2, 0, 1)  # the least weight of a visit in a cell's memory
    patience: float = number(50.0, 0, 1e6)  # the time, per cell in use, that a map is kept while lost
    settling: int = number(60, 0, 1e9, whole=True)  # the uses after which an unpaired action is trusted
