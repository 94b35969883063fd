"""The network asleep. One gamma slot is one step: a stretch of the walk runs forward, and then in reverse.

Input cells fire at the end of a slot, and so cue the next. As a slot begins, the terminals that the action has
opened pass on the last slot's spikes, and the state cells then fire the result as latencies.
"""

from typing import Any

from brian2 import Clock, linked_var, second

from pocml_snn._support import timing
from pocml_snn.circuit import latency_cells
from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.input_cells import input_cells
from pocml_snn.circuit.rhythm import link
from pocml_snn.circuit.terminals import read_own_cell
from pocml_snn.components.replay import equations as eqs
from pocml_snn.components.replay import learning
from pocml_snn.simulator.internals import connect_all, only_where, read_at, sum_on_clock

MODE = timing.ASLEEP
FIRING = {"threshold": "v > v_peak and ready", "reset": "ready = False", "method": "exact"}


def extend(net: Circuitry) -> None:
    constants = net.shape.replay_constants
    net.namespace.update({name.replace("pseudo", "replay_pseudo"): constants[name] for name in constants})
    net.extend_cells("state_cells", eqs.STATE_CELL, *eqs.FROM_TAPE, reset=eqs.SPIKE)
    # The pool's own signal ends each slot, and normalises the cells' traces.
    signals = {"slot_end": "last_step == 1", "call": "calling > 0 and latency*gamma < dt"}
    net.extend_cells("state_pool", eqs.POOL, "reach", "onward", "latency", events=signals)
    net.extend_cells("action_cells", "stuck : 1", "storing")
    net.extend_cells("observation_cells", "was_active : 1", "storing")
    cues = ("onward", "relinking", "lasting", "untried_count", "consolidating", "lending", "offers")
    net.extend_cells("terminals", eqs.TERMINAL, *cues)
    learning.extend(net)


def _dense(net: Circuitry, source: str, target: str, name: str, model: str = "", **code: Any) -> Any:
    connect_all(made := net.synapses(net[source], net[target], name, model, **code))
    return made


def _state_cells(net: Circuitry, each_replay: Clock) -> None:
    cells, pool = net["state_cells"], net["state_pool"]
    link(cells, pool, *eqs.FROM_POOL)
    cells.run_regularly(eqs.EXCITE, clock=net.gamma, order=1, name="state_cells_excite_asleep")
    cells.run_regularly(
        latency_cells.INHIBIT + eqs.RELEASE, clock=net.gamma, order=3, name="state_cells_inhibit_asleep"
    )
    _dense(net, "state_cells", "state_pool", "replay_pooling", on_pre=eqs.POOL_SPIKE + latency_cells.FIRED)
    _dense(
        net, "state_pool", "state_cells", "normalising", on_pre=eqs.NORMALISE, on_event={"pre": "slot_end"}
    )
    in_order(5, net["normalising"].pre, when="end")
    sum_on_clock(_dense(net, "state_cells", "state_pool", "census", eqs.CENSUS), each_replay, "start", -30)
    in_order(
        -29,
        pool.run_regularly(eqs.BEGIN_POOL, clock=each_replay, name="state_pool_begin_replay"),
        cells.run_regularly(eqs.BEGIN_REPLAY, clock=each_replay, name="state_cells_begin_replay"),
        cells.run_regularly(eqs.BEGIN_SLOT, clock=net.gamma, name="state_cells_begin_slot"),
        pool.run_regularly(eqs.COUNT_DOWN, clock=net.gamma, name="state_pool_begin_slot"),
    )
    _recruiting(net, each_replay)


def _links(net: Circuitry) -> None:
    ends, links = net["terminals"], net["links"]
    read_own_cell(net, "outgoing", "gift", "renewed", "visits")
    handing: dict[str, Any] = {"on_pre": "backward_drive_post += returned_pre", "on_event": {"pre": "listen"}}
    returning = net.synapses(ends, net["state_cells"], "returning", **handing)
    returning.connect(j=f"i % {net.shape.linked}")
    ends.run_regularly(eqs.HOLD, order=-20, name="terminals_hold_asleep")
    for event in ("forward", "listen"):
        ends.set_event_schedule(event, when="start", order=-19)
    rule = net.shape.link_rule
    if "flow" in rule["factors"] and not (rule["equations"] or rule["every_cycle"]):
        only_where(links.listen, "ratio")
    in_order(-18, links.forward, links.listen, returning.pre)
    for event in ("chain", "settle", "damage"):
        ends.set_event_schedule(event, when="end", order=0)
    ends.run_regularly(eqs.CLOSE, when="end", order=-1, name="terminals_close_asleep")
    in_order(2, links.chain, links.settle, links.damage, when="end")


def _lending(net: Circuitry, each_replay: Clock) -> None:
    links = net["links"]
    read_at(links, "count_back", "count", index="reciprocal")
    lend = links.run_regularly(
        eqs.LEND.format(linked=net.shape.linked), clock=each_replay, order=-28, name="links_lend"
    )
    sum_on_clock(links, each_replay, "start", -27)
    net.acts_in({MODE}, lend, *links.summed_updaters.values())


def _memory(net: Circuitry) -> None:
    memory = net["memory_in"]
    net["state_cells"].run_regularly(eqs.FADE, clock=net.gamma, when="end", order=5, name="state_cells_fade")
    _dense(net, "time_cells", "state_cells", "recall", "kept : 1\nkept_drive : 1", on_pre=eqs.RECALL)
    in_order(7, memory.settle, memory.cue, net["recall"].pre, when="end")


def _recruiting(net: Circuitry, each_replay: Clock) -> None:
    pool, surprise = net["state_pool"], net.cells(1, eqs.SURPRISE_CELL, "surprise_cell", "urge", **FIRING)
    link(surprise, pool, "chance")
    pool.recalled_chance = linked_var(surprise, "recalled")
    pool.run_regularly(eqs.BROADCAST, clock=net.gamma, order=3, name="state_pool_surprise_asleep")
    surprise.run_regularly("ready = True", clock=each_replay, name="surprise_cell_recover")
    net.pooling("state_cells", "chances", {"chance": "forward_drive_pre*likelihood_pre"}, 2)
    _dense(net, "time_cells", "surprise_cell", "surprises", "kept : 1", on_pre=eqs.SURPRISE)
    _dense(
        net,
        "surprise_cell",
        "state_pool",
        "urging",
        on_pre="plateau_post = reach_post + 1; beginning_post = 1",
    )
    _dense(net, "state_cells", "state_pool", "least_used", on_post=eqs.LEAST_USED, on_event={"post": "call"})
    pool.set_event_schedule("call", when="start", order=-10)
    in_order(-9, net["least_used"].post)


def _blocked_moves(net: Circuitry) -> None:
    net.cells(1, eqs.LEAKY, "bump_cell", threshold="v > v_peak", reset="v = 0*mV", method="exact")
    net["observation_cells"].run_regularly(
        "was_active = 1*active", clock=net.gamma, order=-1, name="observation_cells_age"
    )
    net["action_cells"].run_regularly("stuck = 0", clock=net.gamma, name="action_cells_free")
    _dense(net, "observation_cells", "action_cells", "walls", "returns : 1\nchanges : 1", on_post=eqs.BLOCKED)
    _dense(net, "action_cells", "bump_cell", "blocking", on_pre="v_post += 2*v_peak*stuck_pre")
    in_order(10, net["walls"].post, net["blocking"].pre, when="end")


def wire(net: Circuitry) -> None:
    net.extend_cells("time_cells", "", "storing")
    input_cells(net, timing.REPLAY_ROWS, "time", None, clock_of_rest=net.gamma)
    for name in ("action_cells", "observation_cells"):
        net[name].run_regularly("v = 0*mV; active = 0", clock=net.gamma, name=f"{name}_rest_asleep")
    each_replay = Clock(timing.REPLAY_SECONDS * second, name="replay_clock")
    _state_cells(net, each_replay)
    _links(net)
    if net.shape.lends:
        _lending(net, each_replay)
    _memory(net)
    _blocked_moves(net)
    learning.schedule(net)
    for name in ("time_cells", "surprise_cell", "bump_cell"):
        net.monitor(name)
