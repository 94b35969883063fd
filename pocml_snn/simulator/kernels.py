"""Puts the statements that Brian2 generates from the equations into faster loops.

No statement changes, nor the order in which a variable is added to, so the results are Brian2's to the last bit.

With GCC on x86-64 Linux, a wide loop is compiled both for AVX2 and for any processor, and the loader picks one.
Neither fuses or reorders arithmetic, so machines that share a cache get the same numbers. The read-out is bound by
memory and comes in small pieces, so a second thread gains little.
"""

import re
from pathlib import Path
from typing import Any

import brian2

from pocml_snn._support.timing import SLOT_SECONDS
from pocml_snn.simulator.edits import WIDE, edited, for_this_cpu, reads_apart, shared_writes
from pocml_snn.simulator.tables import table_kernel

LARGE = 64  # cells from which a loop that runs once in a slot is worth the compiler's time
CHECKS = r"(?s)for\(size_t _idx=0; _idx<N; _idx\+\+\)\s*\{([^{}]*)"
CHECKS += r"if\(_cond\) \{\s*(\w+)\[_count\+\+\] = _idx;\s*\}\s*\}"


def _conjuncts(condition: str) -> set[str]:
    while (simpler := re.sub(r"\([^()]*\)", "…", condition)) != condition:
        condition = simpler
    return set() if "||" in condition else {part.strip() for part in condition.split("&&")}


def _threshold(text: str, cells: int) -> str:
    """Skip the steps that a broadcast rules out. In the others, flag the cells in one pass, and then list them."""

    def rewritten(found: re.Match[str]) -> str:
        body, space = found.groups()
        shared = set.intersection(*map(_conjuncts, re.findall(r"\b_cond = (.*);", body)))
        gate = " && ".join(sorted(name for name in shared if re.fullmatch(r"_lio_\d+", name))) or "true"
        if cells < WIDE:
            return f"if ({gate}) {found[0]}"
        return f"""if ({gate}) {{
        static char _flags[{cells + 64}];
        INDEPENDENT
        for (size_t _idx = 0; _idx < N; _idx++) {{ {body} _flags[_idx] = _cond != 0; }}
        _count = kernels::listed(_flags, N, {space});
        }}"""

    text = edited(text, CHECKS, rewritten, "vectorise a threshold")
    return for_this_cpu(text) if cells >= WIDE else text


def _booked_threshold(text: str, cells: Any, device: Any) -> str:
    """Look only at the cells that are due in this time step."""
    tick, first, later = (f"brian::{device.get_array_name(cells.variables[name])}" for name in cells._booked)

    def rewritten(found: re.Match[str]) -> str:
        body, space = found.groups()
        return f"""
        static kernels::Calendar<{len(cells)}> _calendar;
        if ({tick}[0] == 1) _calendar.book({first}, {later});
        for (int32_t _entry = _calendar.first({tick}[0]); _entry >= 0; _entry = _calendar.next[_entry]) {{
            const size_t _idx = _entry/2; {body} {space}[_count] = _idx; _count += _cond != 0;
        }}"""

    return edited(text, CHECKS, rewritten, "keep a calendar of spikes")


def _vectorised(text: str, cells: Any) -> str:
    """Let the compiler know that no cell's statements depend on another's."""
    period = getattr(cells, "_period", len(cells))

    def rewritten(found: re.Match[str]) -> str:
        steady, body = reads_apart(found[1], "0")
        if hasattr(cells, "_period"):
            body = re.sub(r"(const int\d+_t _\w+_indices) = \w+\[_idx\];", r"\1 = _own;", body)
        return f"""{steady} for (int _first = 0; _first < {len(cells)}; _first += {period}) {{
        INDEPENDENT
        for (int _own = 0; _own < {period}; _own++) {{ const int _idx = _first + _own; {body} }} }}"""

    return for_this_cpu(
        edited(text, r"(?s)for\(int _idx=0; _idx<_N; _idx\+\+\)\s*\{([^{}]*)\}", rewritten, "vectorise")
    )


def _remembering(text: str, step: str) -> str:
    """Spare the maths library the calls that come before the loop over cells."""

    def spared(found: re.Match[str]) -> str:
        return re.sub(r"\b(exp|cos|sin)\(", rf"kernels::remembered<\1, __COUNTER__>({step}, ", found[0])

    return edited(text, r"(?s)// scalar code.*?const int _N =", spared, "remember the rhythm's values")


def _cell_kernel(text: str, code: Any, cells: Any, device: Any) -> str:
    if code.template_name == "threshold":
        booked = hasattr(cells, "_booked") and code.name == f"{cells.thresholder['spike'].name}_codeobject"
        return _booked_threshold(text, cells, device) if booked else _threshold(text, len(cells))
    if code.name == f"{cells.state_updater.name}_codeobject":
        text = _remembering(text, "0")
        return for_this_cpu(text) if len(cells) >= WIDE else text
    if code.template_name != "stateupdate":
        return text
    if len(cells) == 1:
        text = _remembering(text, f"{device.get_array_name(cells.clock.variables['timestep'])}[0]")
        return for_this_cpu(text) if "floor(" in text else text  # one instruction, on a newer CPU
    often = any(
        code.name == f"{each.name}_codeobject" and each.clock.dt_ <= SLOT_SECONDS
        for each in cells.contained_objects
    )
    return _vectorised(text, cells) if often and len(cells) >= LARGE and not shared_writes(text) else text


def _kernel(text: str, code: Any, network: Any, device: Any) -> str:
    owner: Any = next((part for part in network.sorted_objects if part.name == code.owner.name), None)
    if isinstance(owner, brian2.NeuronGroup):
        return _cell_kernel(text, code, owner, device)
    return table_kernel(text, code, owner, device) if hasattr(owner, "table") else text


def install_kernels(network: Any, device: Any, project: Path) -> None:
    for code in device.code_objects.values():
        source = project / "code_objects" / f"{code.name}.cpp"
        source.write_text(_kernel(source.read_text(), code, network, device))
