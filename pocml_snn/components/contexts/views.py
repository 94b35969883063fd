"""A sleep works on one context. Its view is a map of that context's cells, some free ones, and its own labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array, padded_to, power_of_two
from pocml_snn.components import recruitment
from pocml_snn.components.contexts.growth import with_cells
from pocml_snn.components.contexts.parameters import MOST_CELLS
from pocml_snn.components.contexts.store import Table, table_of, with_contexts
from pocml_snn.components.links import store
from pocml_snn.model.engine import Activity
from pocml_snn.model.map import AnyMap, Map, numbered

NEW = -2  # in place of a context's number


class View(NamedTuple):
    """`cells`, `actions` and `observations` are the whole map's numbers for the view's."""

    map: Map
    context: int
    cells: Array
    actions: Array
    observations: Array

    def steps(self, steps: Array) -> Array:
        """Stored steps in the view's numbers, with no cells noted."""
        actions, seen = (
            np.where(column == NONE, NONE, np.searchsorted(own, column))
            for own, column in zip((self.actions, self.observations), steps.T, strict=False)
        )
        return np.column_stack([actions, seen, steps[:, 2], np.full(len(steps), NONE)]).astype(np.int32)


def _free_cells(whole: Map, wanted: int) -> Array:
    """The first that are free, with numbers past the map's last where it may grow."""
    size = len(whole.theta)
    most = max(MOST_CELLS, size) if "cells" in whole.growing else size
    return np.flatnonzero(~padded_to(whole.in_use, most))[:wanted]


def _met(*indices: Array) -> Array:
    return np.setdiff1d(np.concatenate(indices), [NONE]).astype(int)


def view_of(whole: Map, context: int, steps: Array, *, remembering: bool = True) -> View:
    """It has room to learn these steps. Unless it is `remembering`, its memory is empty."""
    whole = with_contexts(whole)
    table, (cell, action, onward, count) = table_of(whole), store.listed_links(whole)
    own, linked = np.flatnonzero(table.of == context), table.of[cell] == context
    actions = _met(steps[:, 0], action[linked], np.flatnonzero(whole.moves[own].any(axis=0)))
    actions = actions if len(actions) else np.zeros(1, dtype=int)
    seen = _met(steps[:, 1], np.flatnonzero(whole.memory[own].any(axis=0) & remembering))
    size = min(recruitment.suited_cells(len(steps), len(seen), len(own)), store.most_linked(len(actions)))
    cells = np.append(own, _free_cells(whole, max(size - len(own), 0)))
    size, among = len(cells), np.zeros(len(whole.theta), dtype=int)
    among[own] = np.arange(len(own))

    def of_own(values: Array, columns: Array) -> Array:
        return padded_to(values[np.ix_(own, columns)], size, len(columns))

    psi = innate = whole.extras["innate"][actions]
    extras = recruitment.blank_extras(innate, size)
    if context != NEW:
        psi, partner = table.psi[context, actions], table.partner[context, actions]
        ends = among[cell[linked]], np.searchsorted(actions, action[linked]), among[onward[linked]]
        extras |= {
            "in_use": np.arange(size) < len(own),
            "partner": np.where(np.isin(partner, actions), np.searchsorted(actions, partner), NONE),
            "links": np.column_stack(ends).astype(np.int32),
            "link_counts": count[linked],
            "trust": of_own(store.trust_of(whole).T, actions),
            "reliability": table.reliability[context, actions],
            "found_by_replay": np.ones(1, dtype=bool),
        }
    view = replace(
        whole,
        theta=whole.theta[cells % len(whole.theta)],  # a free cell's phases mean nothing
        psi=psi,
        memory=of_own(whole.memory, seen) * remembering,
        moves=of_own(whole.moves, actions),
        state_labels=numbered(size, "cell"),
        action_labels=tuple(whole.action_labels[each] for each in actions),
        observation_labels=tuple(whole.observation_labels[each] for each in seen),
        parameters=whole.parameters.updated(cells=max(size, 2)),
        transitions=whole.transitions * (context != NEW),
        extras=extras,
    )
    return View(view, context, cells, actions, seen)


def borrowed(whole: Map, view: View, context: int = NEW) -> View | None:
    """The same weights for another context, on its own cells and then on free ones. `None` if there are too few."""
    used, cells = np.flatnonzero(view.map.in_use), view.cells.copy()
    free = np.append(np.flatnonzero(table_of(whole).of == context), _free_cells(whole, len(used)))
    if len(free) < len(used):
        return None
    cells[used] = free[: len(used)]
    return view._replace(context=context, cells=cells)


def in_whole(view: View, activity: Activity) -> Activity:
    """The view's replays, with the whole map's numbers for its cells."""
    replays = []
    for replay in activity.replays:
        spikes, voltages = dict(replay.spikes), dict(replay.voltages)
        if "link_cells" in spikes:
            spikes["link_cells"] = view.cells[spikes["link_cells"][0]], spikes["link_cells"][1]
        if "link_cells" in voltages:
            voltages["link_cells"] = np.zeros((len(replay.voltages["link_cells"]), view.cells.max() + 1))
            voltages["link_cells"][:, view.cells] = replay.voltages["link_cells"]
        replays.append(replace(replay, spikes=spikes, voltages=voltages))
    return replace(activity, replays=tuple(replays))


def merged(whole: AnyMap, view: View, structure: int | None = None) -> AnyMap:
    """Write a view back. `structure` is the context whose links and phases it has, if they are not its own."""
    learned, (used,) = view.map, view.map.in_use.nonzero()
    cells, actions = view.cells[used], view.actions
    whole = store.without_variables(whole)
    if cells.max(initial=0) >= len(whole.theta):
        whole = with_cells(whole, power_of_two(cells.max() + 1))
    table, context = table_of(whole), view.context
    if context == NEW:
        context, blank = (
            len(table.structure),
            (0, whole.psi, 0 * table.reliability[0], 0 * table.partner[0] + NONE),
        )
        table = Table(table.of, *(np.array([*held, new]) for held, new in zip(table[1:], blank, strict=True)))
    arrays = {name: getattr(whole, name).copy() for name in ("theta", "memory", "moves")}
    arrays["trust"], before = store.trust_of(whole).T.copy(), table.of == context
    for name, values, columns in (
        ("memory", learned.memory, view.observations),
        ("moves", learned.moves, actions),
        ("trust", store.trust_of(learned).T, actions),
    ):
        arrays[name][before] = arrays[name][cells] = 0
        arrays[name][np.ix_(cells, columns)] = values[used]
    table.of[before], table.structure[context] = NONE, context if structure is None else structure
    table.of[cells], arrays["theta"][cells] = context, learned.theta[used]
    table.psi[context, actions], table.reliability[context, actions] = (
        learned.psi,
        store.reliability_of(learned),
    )
    table.partner[context, actions] = np.append(actions, NONE)[learned.extras["partner"]]
    kept = ~before[whole.extras["links"][:, 0]]
    cell, action, onward, count = store.listed_links(learned)
    added = learned.in_use[cell] & learned.in_use[onward]
    links = np.column_stack([view.cells[cell], actions[action], view.cells[onward]])[added]
    arrays["links"] = np.vstack([whole.extras["links"][kept], links]).astype(np.int32)
    arrays["link_counts"] = np.append(whole.extras["link_counts"][kept], count[added])
    arrays |= {"in_use": table.of != NONE, "psi": table.psi[0], "reliability": table.reliability[0]}
    return store.changed(whole, arrays | table.arrays() | {"found_by_replay": np.ones(1, dtype=bool)})
