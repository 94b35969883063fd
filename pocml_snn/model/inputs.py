"""What a model is fed beyond the walk: its learning rates, and third factors."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.model.engine import Input
from pocml_snn.model.learner import WALK_INPUTS
from pocml_snn.model.protocols import Terms

INPUTS = WALK_INPUTS | {
    "theta_rate": Input("the learning rate of Θ; 0 freezes it"),
    "psi_rate": Input("that of Ψ"),
    "memory_rate": Input("that of the memory"),
    "third_factor": Input("a broadcast neuromodulator"),
    "reward": Input("received on arriving here, which rules may read", optional=True),
    "plateau": Input("an instructive signal, which rules may read", optional=True),
}


def scheduled(parameters: Any, pathway: str, transitions: Array | int) -> Array:
    """The factor on a pathway's rate, after so many transitions."""
    points = getattr(parameters, f"{pathway}_schedule") or ((0, 1.0),)
    return getattr(parameters, f"learn_{pathway}") * np.interp(transitions, *np.transpose(points))


def scheduled_rates(parameters: Any, terms: Terms, transitions: Array, moving: Array) -> dict[str, Any]:
    def rate(pathway: str, base: Array | float) -> Array:
        return base * scheduled(parameters, pathway, transitions)

    return {
        "theta_rate": rate("theta", parameters.eta_q * terms.learns_map * moving),
        "psi_rate": rate("psi", parameters.eta_v * terms.learns_map * moving),
        "memory_rate": rate("memory", float(terms.counts)),
        "third_factor": ((transitions + 1) % parameters.third_factor_period == 0) * moving * 1.0,
    }
