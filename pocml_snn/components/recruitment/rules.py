"""The rules that recruitment runs, and their rates."""

from typing import Any

import numpy as np

from pocml_snn._support.errors import InputError
from pocml_snn.model.engine import Rows
from pocml_snn.model.inputs import scheduled
from pocml_snn.model.parameters import PATHWAYS
from pocml_snn.plasticity import shipped


def own_rules(parameters: Any) -> Any:
    """Return the parameters with recruitment's own rule in each pathway that has the default."""
    if parameters.theta_rule.untied:
        raise InputError(
            "recruitment writes a cell's phases once, for both directions; an untied rule needs learner=paper"
        )
    own = {
        "theta_rule": (shipped.PAPER_THETA, shipped.RECRUIT),
        "psi_rule": (shipped.PAPER_PSI, shipped.CLOSING),
        "memory_rule": (
            shipped.COUNTS,
            shipped.RELEARNING.with_parameters(least_weight=parameters.relearning_rate),
        ),
    }
    return parameters.updated(
        {n: rule for n, (usual, rule) in own.items() if getattr(parameters, n) == usual}
    )


def set_rates(rows: Rows, parameters: Any) -> None:
    """The gates decide when to learn, so a rate is no more than its schedule."""
    transitions = getattr(rows, "transitions", np.zeros(len(rows)))
    for pathway in PATHWAYS:
        setattr(rows, f"{pathway}_rate", scheduled(parameters, pathway, transitions))
