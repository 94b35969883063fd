"""The context cells, the action cells that each opens, and the novelty cell."""

from pocml_snn.circuit import latency_cells
from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.oscillators import rotation
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.circuit.synapse_code import EFFICACY
from pocml_snn.simulator.internals import (
    connect_all,
    idle_unless,
    one_spike_at_a_time,
    wired_by_caller,
)

STATE_CELL = """
support : 1                   # the trace of its context cell's spike
leads : 1                     # 1 if that spike came early enough to lead
fair_share : 1 (constant)
"""
# The leak, an episode's first belief and a flat prior each go to a context as far as it is supported.
ADMIT = """
lost = int(slot == PRIOR)*flat + int(slot == POSTERIOR)*int(teacher < 0)*likelihood*(starting*(visits + pseudo_count) + (1 - starting)*leak)
excitation += int(alive)*lost*((support + stray)*fair_share - 1)
"""  # noqa: E501
COUNT = "posterior *= (1 - novel)*int(posterior > sure)"
LEADS = f"int({EFFICACY.format('pre')} > leading)"

CONTEXT_CELL = "evidence : 1   # dendrite: its state cells' spikes in the last posterior slot"
ACTION_CELL = """
dv/dt = -v/(5*ms) + pulse/dt : volt
pulse = 2*v_peak*leads*int(leaders == 1)*int(i % {actions} == action)*int(slot == BELIEF)*last_step : volt
leads : 1
alive : boolean (constant)
leaders : 1 (linked)
"""

NOVELTY_CELL = """
dv/dt = -tolerance*v_peak/(4*gamma) : volt
ready : boolean
novel : 1                     # 1 once it has fired in this cycle
mass : 1                      # sums over the prediction cells' spikes
energy : 1
met : 1                       # the spike of the one whose observation came
"""
HEAR = """
mass_post += efficacy_pre
energy_post += efficacy_pre*efficacy_pre
met_post += efficacy_pre*active_pre
"""
SURPRISE = """
foretold = energy/(mass*mass + tiny) - met/(mass + tiny)
excess = int(met > 0)*foretold + int(met == 0)*(1 - int(mass == 0)*(1 - unpredicted))
v = clip(v + v_peak*int(action >= 0)*excess, 0*mV, saturation*v_peak)
"""


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.gating)
    net.extend_cells("state_cells", STATE_CELL + "leaders : 1 (linked)\nnovel : 1 (linked)")
    net.options_for["state_cells"]["excite"] += ADMIT
    net.options_for["state_cells"]["then"] = COUNT


def _context_cells(net: Circuitry) -> None:
    states = net["state_cells"]
    cells = net.cells(
        net.shape.contexts,
        latency_cells.LATENCY_CELL + CONTEXT_CELL,
        "context_cells",
        threshold=latency_cells.THRESHOLD,
        reset="ready = False",
        method="exact",
    )
    pool = net.cells(1, latency_cells.POOL + "leaders : 1", "context_pool")
    excite, counted = "excitation = int(slot == BELIEF)*evidence", f"leaders_post += {LEADS}"
    net.add(
        latency_cells.inhibit(
            net, cells, pool, excite, after="evidence = 0", on_spike=counted, undisturbed="true"
        )
    )
    for synapses in (
        net.synapses(
            states, cells, "belonging", on_pre="evidence_post += int(slot_pre == POSTERIOR)*efficacy_pre"
        ),
        net.synapses(cells, states, "admitting", on_pre=f"support_post = efficacy_pre; leads_post = {LEADS}"),
    ):
        wired_by_caller(synapses, net.shape.states)
    link(states, pool, "leaders")
    pool.run_regularly("leaders = 0", clock=net.theta, name="context_pool_rest")
    states.run_regularly("support = 0; leads = 0", clock=net.theta, name="state_cells_unsupport")
    states.run_regularly(
        "similarity *= leads*int(leaders == 1)", clock=net.gamma, order=-3, name="state_cells_admit"
    )


def _context_actions(net: Circuitry) -> None:
    """Each adds what its context's Ψ has over the first context's, and vouches for binding there."""
    actions = net.shape.actions
    cells = net.cells(
        net.shape.contexts * actions,
        ACTION_CELL.format(actions=actions),
        "context_action_cells",
        *("action", "slot", "last_step"),
        threshold="v > v_peak and alive",
        reset="v = 0*mV",
        method="euler",
    )
    link(cells, net["context_pool"], "leaders")
    cells.run_regularly("v = 0*mV; leads = 0", clock=net.theta, name="context_action_cells_rest")
    idle_unless(cells, net.pacemaker, "last_step == 1")
    opening = net.synapses(net["context_cells"], cells, "context_opening", on_pre=f"leads_post = {LEADS}")
    opening.connect(j=f"k for k in range(i*{actions}, (i + 1)*{actions})")
    shift = "cos_shift : 1 (constant)\nsin_shift : 1 (constant)", rotation("cos_shift", "sin_shift")
    vouch = (
        "reliability : 1\npersistence : 1",
        "reliable_post = reliability**2; staying_post = persistence**2",
    )
    for name, target, (model, code) in (
        ("context_psi", "oscillators", shift),
        ("context_vouching", "state_pool", vouch),
    ):
        connect_all(synapses := net.synapses(cells, net[target], name, model, on_pre=code))
        one_spike_at_a_time(synapses)
        synapses.pre.order = 2  # after this step's kicks, and the action cell's own spike


def _novelty_cell(net: Circuitry) -> None:
    cell = net.cells(
        1,
        NOVELTY_CELL,
        "novelty_cell",
        *("action", "slot", "last_step"),
        threshold="v > bar*v_peak and ready",
        reset="ready = False; novel = 1",
        events={"surprise": CYCLE_END},
        method="euler",
    )
    connect_all(net.synapses(net["prediction_cells"], cell, "foretelling", on_pre=HEAR))
    rest = "ready = True; novel = 0; mass = 0; energy = 0; met = 0"
    cell.run_regularly(rest, clock=net.theta, name="novelty_cell_rest")
    cell.run_on_event("surprise", SURPRISE)
    in_order(8, cell.thresholder["surprise"], cell.resetter["surprise"], when="end")
    link(net["state_cells"], cell, "novel")


def wire(net: Circuitry) -> None:
    _context_cells(net)
    _context_actions(net)
    _novelty_cell(net)
    for name in ("context_cells", "novelty_cell"):
        net.monitor(name)
