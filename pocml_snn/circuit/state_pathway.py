"""Θ = WQ: the synapses between state cells and oscillators, which superpose (Eq 21) and read out (Eq 19)."""

from typing import Any

from pocml_snn.circuit.circuitry import Circuitry
from pocml_snn.circuit.oscillators import Solver
from pocml_snn.circuit.synapse_code import FittedRule, phase_synapse, statements
from pocml_snn.simulator.internals import connect_all, idle_unless

SYNAPSE, _, DTYPES = phase_synapse("theta")
# A state cell's spike in the belief slot kicks the oscillator at the phase Θ.
KICK = """
w_post += efficacy_pre*{size}*(cos_theta*cos_turn - sin_theta*sin_turn)
v_post += efficacy_pre*{size}*(sin_theta*cos_turn + cos_theta*sin_turn)
"""
# Only rules read the sum of the phases, so a frozen circuit does without.
PLASTIC = "theta_rate + psi_rate + memory_rate > 0"
SUM = f"phase_sum_post += int({PLASTIC.replace('_rate', '_rate_pre')})*efficacy_pre*theta"
# An oscillator's spike adds cos(spike phase - Θ) to the state cell.
READ = "similarity_pre += cos_theta*cos_gamma_pre + sin_theta*sin_gamma_pre"

RULE_NAMES = {
    "rate": "theta_rate_pre",
    "gain": "gain_pre",
    "posterior": "posterior_pre",
    "prior": "prior_pre",
    "depression": "depression_pre",
    "third_factor": "third_factor_pre",
    "recruited": "recruited_pre",
    "plateau": "(heard_plateau + recruited_pre)",
    "expected_phase": "expected_phase_post",
    "spike_phase": "spike_phase_post",
    "fired": "fired_post",
}


def state_pathway(
    net: Circuitry,
    states: Any,
    oscillators: Any,
    solver: Solver,
    rule: dict[str, Any],
    *,
    name: str = "theta",
    kicks: bool = True,
    reads: bool = True,
    gate: str = "1",
) -> Any:
    """Return the synapses. With untied weights, one set only `kicks` and another only `reads`.

    `gate` scales the rate of the rule's update.
    """
    fitted, purpose = FittedRule(rule, RULE_NAMES, stream=0 if kicks else 1), 5 if kicks else 7
    feedback = f"feedback_post += {fitted['feedback']}" if reads and rule["feedback"] else ""
    on_pre = {
        "learn": statements(feedback, fitted.phase_update("theta", purpose, rate=f"(theta_rate_pre*{gate})"))
    }
    kick = statements(solver.kick_turn, KICK.format(size=solver.kick_size)) if kicks else ""
    on_pre |= {"kick": kick, "kick_sum": SUM * kicks, "pre": fitted.phase_update("theta", purpose, "on_pre")}
    synapses = net.synapses(
        states,
        oscillators,
        name,
        statements(SYNAPSE, fitted.equations),
        on_pre={pathway: code for pathway, code in on_pre.items() if code},
        on_post=statements(READ if reads else "", fitted.phase_update("theta", purpose, "on_post")) or None,
        on_event={"learn": "learn", "kick": "belief_spike", "kick_sum": "belief_spike"},
        dtype=DTYPES,
    )
    # Stored oscillator by oscillator: the read-out is most of the work, and then runs through memory in order.
    connect_all(synapses, by="post")
    fitted.listen(synapses, net)
    if kicks:
        idle_unless(synapses.kick_sum, net.row, PLASTIC)
    if on_pre["learn"]:
        synapses.learn.when, synapses.learn.order = "end", 0
    return synapses
