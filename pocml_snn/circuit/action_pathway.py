"""Ψ = WV: an action cell's spike advances each oscillator's phase. Binding is phase addition (Eq 18)."""

from typing import Any

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.oscillators import rotation
from pocml_snn.circuit.synapse_code import FittedRule, phase_synapse, statements
from pocml_snn.simulator.internals import connect_all

SYNAPSE, _, DTYPES = phase_synapse("psi")
BIND = rotation("cos_psi", "sin_psi") + "expected_phase_post += psi"

RULE_NAMES = {
    "rate": "psi_rate_pre",
    "active": "active_pre",
    "third_factor": "third_factor_pre",
    "feedback": "feedback_post",
    "expected_phase": "expected_phase_post",
    "spike_phase": "spike_phase_post",
    "fired": "fired_post",
}


def action_pathway(
    net: Circuitry, actions: Any, oscillators: Any, rule: dict[str, Any], gate: str = "1", **names: str
) -> Any:
    """`gate` scales the rate of the rule's update, and `names` are what else a learner gives it to read."""
    fitted = FittedRule(rule, RULE_NAMES | names, stream=2)
    bind = statements(BIND, fitted.phase_update("psi", 9, "on_pre"))
    learn = fitted.phase_update("psi", 9, rate=f"(psi_rate_pre*{gate})")
    synapses = net.synapses(
        actions,
        oscillators,
        "psi",
        statements(SYNAPSE, fitted.equations),
        on_pre={"bind": bind} | ({"learn": learn} if learn else {}),
        on_post=fitted.phase_update("psi", 9, "on_post") or None,
        on_event={"learn": "learn"},
        dtype=DTYPES,
    )
    connect_all(synapses)
    synapses.bind.order = 2  # after this step's kicks
    fitted.listen(synapses, net)
    if learn:
        synapses.learn.when, synapses.learn.order = "end", 1  # after Θ has summed the feedback
    return synapses
