"""Brian2's schedule as C++: in its own `Network`, or as one loop that skips whatever has no spike to handle."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from brian2 import EventMonitor, NeuronGroup, StateMonitor
from brian2.groups.neurongroup import Resetter, Thresholder
from brian2.synapses.synapses import SynapticPathway
from brian2.utils.stringtools import word_substitute

from pocml_snn.simulator.edits import edited, events_of
from pocml_snn.simulator.internals import acts_in, modes_of

Step = tuple[str, str, str]  # a clock, the function to call as it ticks, and the condition for that
STEADY = {
    "mode",
    "slot",
    "last_step",
}  # of the pacemaker's variables, those that hold until a slot's last step


def steps_of(network: Any, lines: list[str], optional: list[str]) -> list[Step]:
    """Read the order from Brian2's own lines. Bit k of `recording` turns the k-th `optional` monitor on."""
    adding = edited(
        "\n".join(lines), rf"{network.name}\.add\(&(\w+), (\w+)\);", r"<\1 \2>", "find the schedule"
    )
    switches = {f"_run_{name}_codeobject": f"recording >> {bit} & 1" for bit, name in enumerate(optional)}
    for function in switches:
        edited(adding, function, "", "switch a monitor off")
    return [(clock, call, switches.get(call, "true")) for clock, call in re.findall(r"<(\w+) (\w+)>", adding)]


def by_mode(
    network: Any, steps: list[Step], device: Any, run: Callable[[list[Step]], list[str]]
) -> list[str]:
    """Give each mode a schedule of its own, so that what is silent in it costs nothing."""
    owners = {
        f"_run_{part.name}_{kind}": part
        for part in network.sorted_objects
        for kind in ("codeobject", "push_spikes")
    }
    modes = sorted({mode for part in owners.values() for mode in modes_of(part) or ()})
    if len(modes) < 2:
        return run(steps)
    lines, broadcast = [], device.get_array_name(network["pacemaker"].variables["mode"])
    for mode in modes:
        acting = [step for step in steps if acts_in(mode, owners.get(step[1]))]
        lines += [f"if ({broadcast}[0] == {mode}) {{", *run(acting), "}"]
    return lines


def _clocks(steps: list[Step]) -> list[str]:
    return sorted({clock for clock, _, _ in steps})


def _set_clocks(steps: list[Step]) -> list[str]:
    """Brian2 moves a clock's count of steps, but leaves its time where it was until the first tick."""
    return [
        f"{clock}.set_interval(start, start + duration); {clock}.t[0] = {clock}.timestep[0]*{clock}.dt[0];"
        for clock in _clocks(steps)
    ]


def stock_run(network: Any, steps: list[Step]) -> list[str]:
    name = network.name
    adding = [f"if ({wanted}) {name}.add(&{clock}, {call});" for clock, call, wanted in steps]
    running = [f"{name}.t = start;", f"{name}.run(duration, NULL, 0);"]
    return [f"{name}.clear();", *adding, *_set_clocks(steps), *running]


def _needs(network: Any, device: Any) -> dict[str, str]:
    """No synapse has a delay, so a pathway has work only in the step of a spike."""
    needs = {}
    for part in network.sorted_objects:
        if isinstance(part, SynapticPathway):
            _, count = events_of(part.source, part.event, device)
            needs[f"_run_{part.name}_codeobject"] = count
            needs[f"_run_{part.name}_push_spikes"] = "false" if hasattr(part.synapses, "table") else count
        elif isinstance(part, EventMonitor) and isinstance(part.source, NeuronGroup):
            needs[f"_run_{part.name}_codeobject"] = events_of(part.source, part.event, device)[1]
        elif isinstance(part, Resetter):
            needs[f"_run_{part.name}_codeobject"] = events_of(part.group, part.event, device)[1]
    return needs


def _in_cpp(condition: str, source: Any, device: Any) -> str:
    """A condition on the variables of a single cell."""
    words = {name: str(value) for name, value in source.namespace.items() if isinstance(value, int)}
    read = set(re.findall(r"\w+", condition)) & set(source.equations)
    words |= {name: f"{device.get_array_name(source.variables[name])}[0]" for name in read}
    return f"({word_substitute(condition, words)})"


def _pacemaker(network: Any) -> Any:
    """A lone synapse in a pairing protocol has none."""
    return next((part for part in network.sorted_objects if part.name == "pacemaker"), None)


def _timing_of(check: Any, pacemaker: Any) -> list[str]:
    """What an event's condition says of the slot and of its last step."""
    cells, whole = check.group, ast.parse(check.group.events[check.event].strip(), mode="eval").body
    terms = whole.values if isinstance(whole, ast.BoolOp) and isinstance(whole.op, ast.And) else [whole]
    found = (re.fullmatch(r"(slot|last_step) == (\d+|[A-Z]+)", ast.unparse(term)) for term in terms)
    return [each[0] for each in found if each and cells.variables[each[1]] is pacemaker.variables[each[1]]]


def _busy(network: Any, device: Any) -> dict[str, list[str]]:
    """For each operation, conditions without which it does nothing: those of `idle_unless`, and an event's timing."""
    busy, pacemaker = defaultdict[str, list[str]](list), _pacemaker(network)
    recorded = {part.source.name for part in network.sorted_objects if isinstance(part, StateMonitor)}
    for part in network.sorted_objects:
        if isinstance(part, Thresholder) and pacemaker is not None:
            timing = _timing_of(part, pacemaker)
            busy[f"_run_{part.name}_codeobject"] += [_in_cpp(each, pacemaker, device) for each in timing]
        if not hasattr(part, "_busy") or part.name in recorded:
            continue
        (source, condition), operations = part._busy, [part]
        if isinstance(part, NeuronGroup):  # its membranes, and its spikes by any name
            operations = [
                part.state_updater,
                *(t for t in part.thresholder.values() if t.when == "thresholds"),
            ]
        for each in operations:
            busy[f"_run_{each.name}_codeobject"].append(_in_cpp(condition, source, device))
    return busy


def _leap(
    network: Any, steps: list[Step], needs: dict[str, str], busy: dict[str, list[str]], device: Any
) -> list[str]:
    """Once nothing is busy, go to the slot's last step. Without a spike, no condition can change before then."""
    if (pacemaker := _pacemaker(network)) is None or "gamma_clock" not in _clocks(steps):
        return []
    own, work = pacemaker.clock.name, set()
    for clock, call, wanted in steps:
        if clock == own and call not in ("NULL", "_run_pacemaker_tick_codeobject"):
            work.add(needs.get(call) or " && ".join([f"({wanted})", *busy[call]]))
    timed = set(re.findall(r"_array_pacemaker_(\w+)", " ".join(work)))
    if "(true)" in work or not timed <= STEADY:
        return []
    ended = f"{device.get_array_name(pacemaker.variables['last_step'])}[0]"
    others = ", ".join(f"{clock}.t[0]" for clock in _clocks(steps) if clock != own)
    return [
        f"if (!({' || '.join([ended, *sorted(work)])})) {{",
        f"{own}.t[0] = std::max({own}.t[0], std::min({{{others}}}) - {own}.dt[0]);",
        f"{own}.timestep[0] = {own}.t[0]/{own}.dt[0]; }}",
    ]


def fast_run(network: Any, steps: list[Step], device: Any) -> list[str]:
    """Time steps are powers of two, so the clocks' times compare exactly."""
    clocks, needs, busy = _clocks(steps), _needs(network, device), _busy(network, device)
    # A threshold that is skipped has no spike.
    silenced = {
        f"_run_{part.name}_codeobject": f" else {events_of(part.group, part.event, device)[1]} = 0;"
        for part in network.sorted_objects
        if isinstance(part, Thresholder)
    }
    lines = [
        *_set_clocks(steps),
        f"while ({' || '.join(f'{clock}.running()' for clock in clocks)}) {{",
        f"const double now = std::min({{{', '.join(f'{clock}.t[0]' for clock in clocks)}}});",
        *(f"const bool {clock}_due = {clock}.t[0] == now;" for clock in clocks),
    ]
    for clock, operations in groupby(steps, key=itemgetter(0)):
        lines.append(f"if ({clock}_due) {{")
        for _, call, wanted in operations:
            condition = " && ".join([f"({wanted})", needs.get(call, "true"), *busy[call]])
            lines += [f"if ({condition}) {call}();{silenced.get(call, '')}"] * (call != "NULL")
        lines.append("}")
    ticks = (f"if ({clock}_due) {clock}.tick();" for clock in clocks)
    return [*lines, *ticks, *_leap(network, steps, needs, busy, device), "}"]
