"""The one way in which Brian2's generated C++ is changed, and the edits that any kernel may get."""

import re
from collections.abc import Callable
from typing import Any

import brian2

from pocml_snn._support.errors import SimulationError

WIDE = 32  # cells from which a loop is worth a version for each CPU
ACCESS = re.compile(r"(_ptr_array_\w+)\[(\w+)\]( = )?")
KERNEL = r"(?ms)^void _run_(\w+)\(\)\s*\{(.*?)^\}"
DAMAGE = re.compile(r"(const double (?:jitter|loss|weight_(?:noise|step|bits))) = _ptr(_array_\w+\[0\]);")


def edited(text: str, pattern: str, replacement: str | Callable[[re.Match[str]], str], purpose: str) -> str:
    """If a version of Brian2 writes its code otherwise, stop, so that no edit is lost unseen."""
    changed, count = re.subn(pattern, replacement, text)
    if not count:
        raise SimulationError(f"cannot {purpose}: the C++ of Brian2 {brian2.__version__} has no {pattern!r}")
    return changed


def events_of(group: Any, event: str, device: Any) -> tuple[str, str]:
    """The C++ for the cells that had an event in this step, and for their number."""
    space = group.variables[f"_{event}space"]
    cells = f"brian::{device.get_array_name(space)}"
    return cells, f"{cells}[{space.size - 1}]"


def shared_writes(text: str, varying: str = "_idx") -> set[str]:
    """The arrays in which one pass of a loop writes what another may touch. Its own are at `_idx` or `varying`."""
    accesses = ACCESS.findall(text)
    return {
        array
        for array, _, writes in accesses
        if writes and {index for other, index, _ in accesses if other == array} not in ({"_idx"}, {varying})
    }


def reads_apart(body: str, index: str) -> tuple[str, str]:
    """Take the reads at this index out of a loop's body, which must write to none of those arrays."""
    read = re.compile(rf"const \w+ \w+ = _ptr_array_\w+\[{index}\];")
    return " ".join(read.findall(body)), read.sub("", body)


def for_this_cpu(text: str) -> str:
    """Random draws keep a loop from being vectorised, so one that can do damage also has a version without."""

    def versions(found: re.Match[str]) -> str:
        # A variable that is set only in branches would seem to carry over from the last cell.
        name, body = found[1], re.sub(r"(?m)^(\s*(?:double|float|char|int\d+_t) \w+);$", r"\1 = 0;", found[2])
        if not (amounts := [f"brian::{each[2]} != 0" for each in DAMAGE.finditer(body)]):
            return f"FOR_THIS_CPU void _run_{name}() {{{body}}}"
        unharmed = DAMAGE.sub(r"\1 = 0;", body)
        return (
            f"static void damaged_{name}() {{{body}}}\nFOR_THIS_CPU static void undamaged_{name}() {{{unharmed}}}\n"
            f"void _run_{name}() {{ {' || '.join(amounts)} ? damaged_{name}() : undamaged_{name}(); }}"
        )

    return edited(text, KERNEL, versions, "choose a kernel by CPU")
