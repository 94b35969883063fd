"""What the circuits need from Brian2 beyond its public interface."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from brian2 import linked_var


def one_spike_at_a_time(synapses: Any) -> None:
    """Tell Brian2 that no cell gets two of these spikes in one step, so that its NumPy target vectorises them."""
    synapses.variables["_synaptic_post"].unique = True


def sum_on_clock(synapses: Any, clock: Any, when: str, order: int, **orders: int) -> None:
    """Update the summed variables on another clock than the synapses' own. `orders` has exceptions, by name."""
    for name, updater in synapses.summed_updaters.items():
        updater._clock, updater.when, updater.order = clock, when, orders.get(name, order)


def reset_before_synapses(cells: Any) -> None:
    cells.resetter["spike"].when = "before_synapses"


def read_broadcast(synapses: Any, name: str, source: Any, variable: str) -> None:
    """Let synapses read a variable of a single cell, as a population does by a linked variable."""
    synapses.variables.add_reference(name, source, variable, index="0")


def read_through_cells(part: Any, source: Any, variable: str) -> None:
    """Synapses see a variable that their cells have linked, as NAME_pre or NAME_post, only if it is a shared one."""
    for name in (f"{variable}_{end}" for end in ("pre", "post") if hasattr(part, "connect")):
        if name not in part.variables:
            read_broadcast(part, name, source, variable)


def is_integer(cells: Any, variable: str) -> bool:
    return bool(cells.variables[variable].is_integer)


def read_beside(synapses: Any, cells: Any, suffix: str, *names: str) -> None:
    """Let synapses use variables, as NAME_SUFFIX, of a population that has a cell for each of their sources."""
    for name in names:
        synapses.variables.add_reference(f"{name}_{suffix}", cells, name, index="_presynaptic_idx")


def read_at(synapses: Any, name: str, variable: str, index: str) -> None:
    """Let each synapse read, as `name`, a variable of the one whose number it holds in `index`."""
    synapses.variables.add_reference(name, synapses, variable, index=index)


def outside_time(pathway: Any) -> None:
    """Let a pathway leave its synapses' event-driven variables, and the time of their last event, alone."""
    pathway.update_abstract_code = lambda *_, **__: setattr(pathway, "abstract_code", pathway.code)


def operations_of(part: Any) -> Iterator[Any]:
    """All that Brian2 schedules of a population, a set of synapses, a monitor or an operation."""
    if hasattr(part, "codeobj"):
        yield part
    for inner in part.contained_objects:
        yield from operations_of(inner)


def only_in(modes: set[int], part: Any) -> None:
    """Let a part act only while the pacemaker broadcasts one of these modes. With none given, it acts in all."""
    for operation in operations_of(part):
        operation._modes = modes


def modes_of(operation: Any) -> set[int] | None:
    return getattr(operation, "_modes", None)


def acts_in(mode: int, operation: Any) -> bool:
    return mode in getattr(operation, "_modes", [mode])


def event_on_clock(
    cells: Any, event: str, pathways: list[Any], clock: Any, order: int, when: str = "start"
) -> None:
    """Look for an event, and then deliver it, as another clock ticks than the cells' own."""
    for position, step in enumerate([cells.thresholder[event], *pathways], order):
        step._clock, step.when, step.order = clock, when, position


def wired_by_caller(synapses: Any, count: int) -> None:
    """Make so many synapses, whose cells the caller sets as NAME.i and NAME.j, before the first run.

    So one compiled network serves any sparse graph of this size.
    """
    synapses.connect(j="0 if i == 0", n=count)
    synapses.add_attribute("rewirable")
    synapses.rewirable = True


def connect_all(synapses: Any, *, by: Literal["pre", "post"] = "pre", targets: int | None = None) -> None:
    """Connect every source to every target, or to the first `targets`, and let the compiled network know it.

    The synapses are stored in rows, one for each cell at the end `by`, whose spikes are then the fast ones.
    """
    targets = len(synapses.target) if targets is None else targets
    if by == "pre":
        synapses.connect(j=f"k for k in range({targets})")
    else:
        synapses.connect(i=f"k for k in range(N_pre) if j < {targets}")
    synapses.add_attribute("table")
    synapses.table = (len(synapses.source), targets, by)


def idle_unless(part: Any, source: Any, condition: str) -> None:
    """Vouch that an operation, or a population's membranes, can matter only while a condition holds.

    It reads variables of the single cell `source`. The fast path then skips the other steps,
    unless it records those membranes. Brian2's own back ends skip nothing.
    """
    part._busy = (source, condition)


def idle_with(part: Any, other: Any) -> None:
    """Vouch that a part can matter only while another can."""
    part._busy = other._busy


def only_where(pathway: Any, variable: str) -> None:
    """Vouch that a dense pathway changes nothing at the cells of its far end in which this variable is 0."""
    pathway._where = variable


def only_if_weighted(pathway: Any, weight: str) -> None:
    """The same for its synapses whose weight is 0. The fast path then keeps a list of the others, for each cell."""
    pathway._weighted = weight


def only_when_due(cells: Any, tick: str, first: str, later: str) -> None:
    """Vouch that a cell fires only when `tick` equals one of two variables, as they were when it was last 1."""
    cells._booked = (tick, first, later)


def read_in_turn(group: Any, source: Any, period: int, *names: str) -> None:
    """Link these variables, so that cell i reads those of the source's cell i modulo `period`."""
    group._period = period
    for name in names:
        setattr(group, name, linked_var(source, name, index=np.arange(len(group)) % period))
