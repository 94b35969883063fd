"""The rules of the links and the memory, as they run in replay.

A rule that acts at spikes learns on the way forward, and any other in reverse. Its changes wait in each synapse's
tag, which it reads as part of the count, until the replay ends.
"""

from pocml_snn.circuit.circuitry import Circuitry, in_order
from pocml_snn.circuit.synapse_code import EFFICACY, FittedRule, statements
from pocml_snn.components.replay import equations as eqs

SIGNALS = ("reward", "plateau", "third_factor")
# What a rule hears if it runs in the slot before its own step's.
AHEAD = {name: f"heard_next_{name}" for name in SIGNALS}
TAGGED = "tag : 1\nlearning_rate : 1 (shared, constant)"


def _tagging(fitted: FittedRule, part: str, rate: str, **names: str) -> str:
    code = fitted.update("pending", part, rate=f"(learning_rate*{rate})", count="pending", **names)
    kept = "tag += clip(pending, 0, inf) - before" * fitted.changes_weight(part)
    return code and statements("pending = count + tag", code, kept)


def _links(net: Circuitry) -> None:
    rule = net.shape.link_rule
    everywhere = " + relinking" * (rule["every_cycle"] and not rule["timed"])
    net.extend_cells(
        "terminals", events=eqs.TERMINAL_EVENTS | {"listen": f"held{everywhere} > 0 and onward == 0"}
    )
    names = {"belief": "carried_pre", "posterior": "share_post", "third_factor": "heard_third_factor"}
    fitted, weight = FittedRule(rule, names, stream=4), "count + lent" if net.shape.lends else "count"
    on_pre = {event: code.replace("{weight}", weight) for event, code in eqs.LINK_PATHWAYS.items()}
    on_pre["forward"] += "\n" + _tagging(fitted, "on_pre", "1", efficacy="carried_pre", surprise="0.0")
    on_post = {
        "forward_spike": _tagging(fitted, "on_post", "relinking_post", efficacy=EFFICACY.format("post"))
    }
    if not rule["timed"]:
        on_pre["listen"] += "\n" + _tagging(fitted, "update", "relinking_pre", flow="flow", **AHEAD)
    elif rule["update"]:
        rewarded = " and reward != 0" * ("reward" in rule["factors"])
        net.extend_cells(
            "state_cells", events={"relearn": f"last_step == 1 and onward*relinking > 0{rewarded}"}
        )
        where = "1" if rule["every_cycle"] else "int(carried_pre > 0)"
        on_post["relearn"] = _tagging(fitted, "update", where, flow="(carried_pre*share_post)")
    sides = ({event: (event, code) for event, code in side.items()} for side in (on_pre, on_post))
    net.extend_synapses("links", f"{TAGGED}\nchanged : boolean" + eqs.LENDING * net.shape.lends, *sides)


def _memory(net: Circuitry) -> None:
    """Its update runs at the synapses of what was seen, or of every observation cell."""
    rule = net.shape.replayed_memory_rule
    observed = "was_active" if rule["timed"] else "active"
    teaching = ("onward" if rule["timed"] else "recounting") + f"*{observed}" * (
        "observed" in rule["factors"]
    )
    events = {"settle": "last_step == 1 and consolidating > 0", "teach": f"last_step == 1 and {teaching} > 0"}
    net.extend_cells("observation_cells", "", "consolidating", "onward", "recounting", events=events)
    names = {
        "prior": "forward_drive_post" if rule["timed"] else "expected_post",
        "posterior": "share_post",
        "observed": f"{observed}_pre",
        "visits": "visits_post",
        "even": "(1.0/symbols_post)",
        "third_factor": "heard_third_factor",
    }
    fitted, known = FittedRule(rule, names, stream=3), "int(i < symbols_post)"
    cued = _tagging(fitted, "on_pre", "storing_pre", efficacy="1.0", surprise="0.0", **AHEAD)
    on_pre = {
        "cue": ("spike", eqs.MEMORY + cued),
        "settle": ("settle", eqs.SETTLE_MEMORY),
        "teach": (
            "teach",
            _tagging(fitted, "update", known + "*int(share_post > 0)" * (not rule["every_cycle"])),
        ),
    }
    on_post = {
        "forward_spike": (
            "forward_spike",
            _tagging(fitted, "on_post", known, efficacy=EFFICACY.format("post")),
        )
    }
    net.extend_synapses("memory_in", TAGGED, on_pre, on_post)


def extend(net: Circuitry) -> None:
    """Each event is a pass over the cells in every time step, so there are none that no rule needs."""
    net.broadcast |= {name: (net.row, name) for signal in SIGNALS for name in (signal, f"next_{signal}")}
    if net.shape.link_rule["on_post"] or net.shape.replayed_memory_rule["on_post"]:
        net.extend_cells("state_cells", events={"forward_spike": f"onward > 0 and {net.firing}"})
    _links(net)
    _memory(net)


def schedule(net: Circuitry) -> None:
    net["observation_cells"].set_event_schedule("teach", when="end")
    if "forward_spike" in net["state_cells"].events:
        net["state_cells"].set_event_schedule("forward_spike", when="thresholds")
    for synapses, pathway in (("links", "relearn"), ("memory_in", "teach")):
        if hasattr(net[synapses], pathway):
            in_order(6, getattr(net[synapses], pathway), when="end")
