"""Θ = WQ: the synapses between state cells and oscillators, which superpose (Eq 21) and read out (Eq 19)."""

from typing import Any

import numpy as np
from brian2 import Synapses

from pocml_snn.circuit.oscillators import Solver
from pocml_snn.circuit.plasticity import WEIGHT_DAMAGE, FittedRule, statements
from pocml_snn.circuit.rhythm import Rhythm

SYNAPSE = """
theta : 1                     # Θ_di, in radians, never wrapped
cos_theta : 1                 # kept beside it, so that a spike costs no trigonometry
sin_theta : 1
"""
# A state cell's spike in the belief slot kicks the oscillator at the phase Θ.
KICK = """
weight = int(slot_pre == BELIEF)*efficacy_pre
cos_turn = cos({turn})
sin_turn = sin({turn})
w_post += weight*{size}*(cos_theta*cos_turn - sin_theta*sin_turn)
v_post += weight*{size}*(sin_theta*cos_turn + cos_theta*sin_turn)
phase_sum_post += weight*theta
"""
# An oscillator's spike adds cos(spike phase - Θ) to the state cell.
READ = "similarity_pre += cos_theta*cos_gamma_pre + sin_theta*sin_gamma_pre"
REFRESH = "cos_theta = cos(theta); sin_theta = sin(theta)"

RULE_NAMES = {
    "rate": "theta_rate_pre",
    "gain": "gain_pre",
    "posterior": "posterior_pre",
    "prior": "prior_pre",
    "depression": "depression_pre",
    "third_factor": "third_factor_pre",
    "expected_phase": "expected_phase_post",
    "spike_phase": "spike_phase_post",
    "fired": "fired_post",
}


def state_pathway(
    rhythm: Rhythm,
    states: Any,
    oscillators: Any,
    solver: Solver,
    rule: dict[str, Any],
    *,
    name: str = "theta",
    kicks: bool = True,
    reads: bool = True,
) -> Any:
    """Return the synapses. With untied weights, one set only `kicks` and another only `reads`."""
    fitted = FittedRule(rule, RULE_NAMES)
    feedback = f"feedback_post += {fitted['feedback']}" if reads else ""
    on_pre = {"learn": statements(feedback, fitted.damaged_update("theta", 5 if kicks else 7), REFRESH)}
    kick = KICK.format(size=solver.kick_size, turn=solver.kick_turn) if kicks else ""
    if on_state_spike := statements(kick, fitted["on_pre"]):
        on_pre["kick"] = on_state_spike
    synapses = Synapses(
        states,
        oscillators,
        statements(SYNAPSE, WEIGHT_DAMAGE, fitted.equations),
        on_pre=on_pre,
        on_post=statements(READ if reads else "", fitted["on_post"]) or None,
        on_event={"learn": "learn"},
        dtype={"cos_theta": np.float32, "sin_theta": np.float32},
        name=name,
        **rhythm.options,
    )
    # Stored oscillator by oscillator: the read-out is most of the work, and then runs through memory in order.
    synapses.connect(i="k for k in range(N_pre)")
    synapses.learn.when, synapses.learn.order = "end", 0
    return synapses
