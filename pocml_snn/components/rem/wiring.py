"""The phase rule, at the synapses of Θ and then of Ψ, as a cycle of REM replay ends."""

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END
from pocml_snn.circuit.synapse_code import FittedRule, statements

# A cell that fired before the move too was not entered, so a blocked move teaches nothing.
ARRIVAL = "(belief/(posterior_mass + tiny) - sent/(belief_mass + tiny))*belief_energy/(belief_mass**2 + tiny)"
LAG = """
lag = spike_phase_post - theta
lag -= 2*pi*floor(lag/(2*pi) + 0.5)
lead_post += arrival_pre*sin(lag)
"""
SHARED = {"fired": "fired_post", "third_factor": "third_factor_pre"}
WORDS = {
    "theta": {"rate": "rem_theta_rate_pre", "active": "arrival_pre", "lag": "lag"},
    "psi": {"rate": "rem_psi_rate_pre", "active": "active_pre", "lag": "(-lead_post)"},
}


def extend(net: Circuitry) -> None:
    rule, due = net.shape.phase_rule, f"{CYCLE_END} and rem_theta_rate + rem_psi_rate > 0"
    entered, taken = (
        ("", "")
        if rule["every_cycle"]
        else (f" and {ARRIVAL} > {net.shape.least_arrival}", " and active > 0")
    )
    rates = "rem_theta_rate", "rem_psi_rate"
    net.extend_cells("state_cells", "arrival : 1", *rates, events={"dream": due + entered})
    net.extend_cells("action_cells", "", *rates, events={"dream": due + taken})
    net.extend_cells(
        "oscillators", "lead : 1   # dendrite: how far its spike led the cells that were entered"
    )
    for stream, (weight, words) in enumerate(WORDS.items(), 6):
        fitted = FittedRule(rule, SHARED | words | {"phase": weight}, stream=stream, prefix="rem_")
        code = statements(LAG * (weight == "theta"), fitted.phase_update(weight, 64 + 2 * stream))
        net.extend_synapses(weight, fitted.equations, {"dream": ("dream", code)})


def wire(net: Circuitry) -> None:
    states = net["state_cells"]
    states.set_event_schedule("dream", when="after_resets", order=2)
    states.run_on_event(
        "dream",
        f"arrival = {ARRIVAL}; arrival *= int(arrival > {net.shape.least_arrival})",
        when="after_resets",
        order=3,
    )
    net["oscillators"].run_regularly("lead = 0", clock=net.theta, name="oscillators_forget_lead")
    in_order(3, net["theta"].dream, net["psi"].dream, when="end")
