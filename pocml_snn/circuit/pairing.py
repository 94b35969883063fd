"""Pairs of cells in a dish: each pair has one synapse with the rule, and electrodes that make its cells fire.

The rule's update runs every 125 ms, as in the circuit, and reads what the two cells did in that cycle.
"""

import re
from typing import Any

import numpy as np
from brian2 import Clock, Network, NeuronGroup, SpikeMonitor, Synapses, TimedArray, second

from pocml_snn._support import timing
from pocml_snn.circuit.rhythm import CONSTANTS
from pocml_snn.circuit.synapse_code import DRAW, FittedRule, statements
from pocml_snn.simulator.internals import reset_before_synapses

# Times are counted in steps, so that a pulse falls on exactly one.
CELL = """
dv/dt = -v/(5*ms) + 2*v_peak*int(pulse)/dt : volt
pulse = since >= 0 and since % period == 0 and since < pairs*period : boolean
since = step - first : integer
step = int(t/dt + 0.5) : integer (shared)
first : integer (constant)
period : integer (shared, constant)
pairs : integer (shared, constant)
cycle : integer (shared, constant)
code : 1 (shared, constant)    # the probability that its spike stands for
active : 1                     # 1 once it has fired in this cycle
fired_at : second
lasting : 1                    # the cycles that a plateau has left
"""
POSTSYNAPTIC = """
reward_size : 1 (shared, constant)
first_reward : integer (constant)
"""
# Has a reward come due by the end of this cycle, and not by its start?
DUE = "clip((step - step % cycle + {} - first_reward)//period + 1, 0, pairs)"
BEGIN = f"active = 0; lasting -= 1; reward = reward_size*({DUE.format('cycle - 1')} - {DUE.format('-1')})"
SYNAPSE = """
heard_noise_offset : 1 (shared, constant)
learning_rate : 1 (shared, constant)
"""
_PRE, _POST = "(active_pre*code_pre)", "(active_post*code_post)"
# An oscillator that fires with the presynaptic cell has the synapse's own phase, and a later one a smaller phase.
_LEAD = "(active_pre*active_post*omega*(fired_at_pre - fired_at_post))"
NAMES = {
    "rate": "learning_rate",
    "reward": "reward_post",
    "third_factor": "1.0",
    "surprise": "0.0",
    "plateau": "active_post",
    "posterior": _POST,
    "belief": _PRE,
    "observed": _PRE,
    "flow": f"({_PRE}*{_POST})",
    "visits": "count",
    "active": "active_pre",
    "fired": "active_post",
    "gain": _PRE,
    "feedback": f"(-{_LEAD})",
}


def build(rule: dict[str, Any], weight: str, count: int) -> Any:
    clock = Clock(0.001 * second, name="step_clock")
    draws = TimedArray(np.zeros(timing.NOISE_DRAWS), 1 * second, name="uniform_draws")
    # Brian2 leaves out a table that nothing reads.
    drawing = any(DRAW.search(re.sub(r"#.*", "", rule[part])) for part in ("update", "on_pre", "on_post"))
    options = {"clock": clock, "namespace": CONSTANTS | ({"uniform_draws": draws} if drawing else {})}
    firing = {
        "threshold": "v > v_peak",
        "reset": "v = 0*mV; active = 1; fired_at = t; lasting = 300*ms/(4*gamma)",
        "method": "euler",
    }
    ending = {"learn": "step % cycle == cycle - 1" + " and active > 0" * (not rule["every_cycle"])}
    ending |= {"begin": "step % cycle == 0"}
    pre = NeuronGroup(count, CELL, events=dict(ending), name="pre_cells", **firing, **options)
    post = NeuronGroup(
        count, CELL + POSTSYNAPTIC + "reward : 1", events=dict(ending), name="post_cells", **firing, **options
    )
    for cells, begin in ((pre, "active = 0"), (post, BEGIN)):
        cells.set_event_schedule("begin", when="start")
        cells.run_on_event("begin", begin, when="start", order=1)
        cells.set_event_schedule("learn", when="end")
        reset_before_synapses(cells)

    phases = dict.fromkeys(("expected_phase", "spike_phase"), "phase")
    own = {"theta": {"posterior": _PRE}, "plateau": {"plateau": "clip(lasting_post, 0, 1)"}}
    fitted = FittedRule(rule, NAMES | phases | own.get(rule["pathway"], {}), synapse="i")

    def code(part: str, **names: str) -> str:
        return rule[part] and statements(f"phase = {weight} + {_LEAD}", fitted.update(weight, part, **names))

    on_pre, on_post = (
        {"pre": code("on_pre", efficacy="code_pre")},
        {"post": code("on_post", efficacy="code_post")},
    )
    # The memory's update is at the synapses of the postsynaptic cell, and any other's at those of the presynaptic.
    (on_post if rule["pathway"] == "memory" else on_pre)["learn"] = code("update")
    synapses = Synapses(
        pre,
        post,
        statements(f"{weight} : 1", SYNAPSE, fitted.equations),
        on_pre={name: text for name, text in on_pre.items() if text},
        on_post={name: text for name, text in on_post.items() if text},
        on_event={"learn": "learn"},
        name="synapses",
        **options,
    )
    synapses.connect(j="i")
    if rule["update"]:
        synapses.learn.when, synapses.learn.order = "end", 1
    monitors = [SpikeMonitor(cells, name=f"{cells.name}_spikes") for cells in (pre, post)]
    return Network(pre, post, synapses, *monitors, name="network")
