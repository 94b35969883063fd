"""Plateaus: the dendrites and their synapses, the instructive cells that set them off, and the winner of each step.

A free cell fires its field in the phase slot, when the others are silent. As the posterior slot begins, a pool finds
the winner, and the link into it decides whether the free cell with the strongest field takes its place.
"""

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.rhythm import CYCLE_END, link
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.circuit.terminals import read_own_cell
from pocml_snn.components.plateaus import equations as eqs
from pocml_snn.simulator.internals import connect_all, event_on_clock, idle_unless, outside_time


def extend(net: Circuitry) -> None:
    net.namespace.update(net.shape.plateau_constants)
    states = net.options_for["state_cells"]
    states |= {
        "excite": states["excite"] + eqs.EXCITE,
        "driven": eqs.FIRE_FIELD,
        "then": "posterior = won*int(posterior > 0)",
    }
    net.options_for["links"]["words"] = {"belief": "won_last_pre", "flow": "(won_last_pre*posterior_post)"}
    deciding = {"bidding": "bid + readiness > 0", "winning": "won > 0", "recruiting": "recruited > 0"}
    net.extend_cells(
        "state_cells",
        statements(eqs.STATE_CELL, *(f"{name} : 1 (linked)" for name in (*eqs.FROM_POOL, *eqs.KEPT))),
        events={name: f"slot == POSTERIOR and {when}" for name, when in deciding.items()},
    )
    net.extend_cells("terminals", eqs.TERMINAL)
    for event, (group, *_) in eqs.STEPS.items():
        net.extend_cells(
            group, events={event: "slot == POSTERIOR" + " and splits + captured > 0" * (event == "cut")}
        )
    net.extend_synapses(
        "links",
        "entry : 1   # its running share of its target's wins\nuses : 1   # since that cell was split",
        {"cut": ("cut", "count *= 1 - lost_pre")},
        {
            "enter": ("winning", eqs.ENTER),
            "tally": ("winning", eqs.TALLY),
            "inherit": ("recruiting", eqs.INHERIT),
        },
    )


def _competition(net: Circuitry) -> None:
    cells, links = net["state_cells"], net["links"]
    pool = net.cells(1, eqs.POOL, "plateau_pool", "slot", "action")
    pool.run_regularly(eqs.ADRIFT, clock=net.gamma, order=-52, name="plateau_pool_place")
    pool.run_regularly(
        "; ".join(f"{name} = 0" for name in eqs.FROM_POOL), clock=net.theta, name="plateau_pool_rest"
    )
    link(cells, pool, *eqs.FROM_POOL, *eqs.KEPT)
    link(cells, net["state_pool"], "surprise")
    read_own_cell(net, "led", "tried", "doubt", "splits", "captured")
    cells.run_regularly(eqs.REST, clock=net.theta, name="state_cells_unwin")
    pathways = {
        "pre": "strongest_post = clip(strongest_post, int(slot_pre == PHASE)*strength_pre, inf)",
        "rival": eqs.RIVAL,
        "report": "splitting_post = splits_pre",
    }
    events = {"rival": "bidding", "report": "winning"}
    connect_all(rivalry := net.synapses(cells, pool, "rivalry", on_pre=pathways, on_event=events))

    net.pooling("terminals", "move_pooling", eqs.SUMS, -65, "POSTERIOR", "plateau_pool")
    event_on_clock(cells, "bidding", [rivalry.rival], net.gamma, -55)
    event_on_clock(cells, "winning", [links.enter, rivalry.report, links.tally], net.gamma, -45)
    event_on_clock(cells, "recruiting", [links.inherit], net.gamma, -35)
    for event, (group, code, order) in eqs.STEPS.items():
        net[group].run_on_event(event, code)
        onward = [links.cut] if event == "cut" else []
        event_on_clock(net[group], event, [net[group].resetter[event], *onward], net.gamma, order)


def _dendrites(net: Circuitry) -> None:
    cells, rule = net["state_cells"], net.shape.plateau_rule
    events = {
        "recruiting": "slot == POSTERIOR and recruited > 0",
        "learn": CYCLE_END + " and learning > 0" * (not rule["every_cycle"]),
    }
    dendrites = net.cells(
        len(cells),
        eqs.DENDRITE,
        "dendrites",
        *("slot", "last_step"),
        threshold="v > v_peak",
        reset="v = 0*mV; plateaus += 1; lasting = plateau_steps; learning = rule_steps",
        events=events,
        method="exact",
    )
    link(dendrites, cells, "chosen", "recruited", "alive")
    link(dendrites, net.vectors["aimed"], "aimed")
    link(cells, dendrites, "field", "plateaus")
    dendrites.run_regularly(eqs.WANE, clock=net.theta, name="dendrites_rest")
    dendrites.run_regularly(eqs.AIM, clock=net.gamma, name="dendrites_aim")
    dendrites.run_on_event("recruiting", "lasting = 0; learning = 0")
    idle_unless(dendrites, net.pacemaker, "slot == POSTERIOR && tick <= 2")

    fitted = FittedRule(rule, {"rate": "1.0", "plateau": "clip(lasting_post, 0, 1)"}, stream=6)
    passed = fitted.update("weight", "on_pre", efficacy=EFFICACY.format("pre"))
    fields = net.synapses(
        cells,
        dendrites,
        "fields",
        statements("weight : 1", fitted.equations),
        on_pre=statements("field_post += efficacy_pre*weight", passed),
        on_post={
            "post": fitted.update("weight", "on_post", plateau="1.0", efficacy="1.0"),
            "learn": fitted.update("weight"),
            "clear": "weight = 0",
        },
        on_event={"pre": "belief_spike", "learn": "learn", "clear": "recruiting"},
    )
    connect_all(fields, targets=net.shape.linked)
    fitted.listen(fields, net)
    outside_time(fields.clear)
    event_on_clock(dendrites, "recruiting", [dendrites.resetter["recruiting"], fields.clear], net.gamma, -35)
    if hasattr(fields, "learn"):
        in_order(0, fields.learn, when="end")


def _instructive_cells(net: Circuitry) -> None:
    cells = net.cells(
        net.shape.observations,
        eqs.INSTRUCTIVE_CELL,
        "instructive_cells",
        *("slot", "reward"),
        threshold=eqs.INSTRUCTED,
        reset="v = 0*mV; habit += 1",
        method="euler",
    )
    link(cells, net["state_pool"], "surprise")
    link(cells, net["plateau_pool"], "familiar")
    cells.run_regularly("sighted = 0", clock=net.theta, name="instructive_cells_rest")
    cells.run_regularly(eqs.INSTRUCT, clock=net.gamma, order=5, name="instructive_cells_hear")
    idle_unless(cells, net.pacemaker, "slot == POSTERIOR && tick == 1")
    net.synapses(net["observation_cells"], cells, "alerting", on_pre="sighted_post = 1").connect(j="i")
    net.synapses(cells, net["dendrites"], "instructing", on_pre="v_post += 2*v_peak*answers_post")
    connect_all(net["instructing"])


def wire(net: Circuitry) -> None:
    _competition(net)
    _dendrites(net)
    _instructive_cells(net)
    for name in ("dendrites", "instructive_cells"):
        net.monitor(name)
    for pathway in ("enter", "tally", "inherit", "cut"):
        outside_time(getattr(net["links"], pathway))
