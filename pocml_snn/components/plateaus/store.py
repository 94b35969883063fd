"""How a map holds what plateaus have left, among its extra arrays. Only what is not 0 is listed."""

from collections.abc import Mapping

import numpy as np

from pocml_snn._support.arrays import Array, padded_to
from pocml_snn._support.errors import InputError
from pocml_snn.components.plateaus.parameters import Traces

AIMS = "aimed_plateaus"  # rows of a step and a cell, which a map holds only while it learns
FIELDS, LINKS, CELLS, OBSERVATIONS = ARRAYS = tuple(
    f"plateau_{name}" for name in ("fields", "links", "cells", "observations")
)
OF_CELLS, OF_OBSERVATIONS = ("tried", "doubt", "entered", "plateaus"), ("charge", "habit")
LEAST = 0.001


def _listed(*tables: Array) -> Array:
    found = np.nonzero(~(np.abs(tables).max(axis=0) < LEAST))  # with any NaN, to be reported
    return np.column_stack([*found, *(table[found] for table in tables)]).astype(float)


def _stored(arrays: Mapping[str, Array], name: str, columns: int) -> Array:
    if (rows := arrays.get(name, np.zeros((0, columns)))).shape[1:] != (columns,):
        raise InputError(f"this map is damaged: its array {name!r} has the shape {rows.shape}")
    return rows


def _tables(arrays: Mapping[str, Array], name: str, count: int, *shape: int) -> Array:
    rows, tables = _stored(arrays, name, len(shape) + count), np.zeros((count, *shape))
    if ((places := rows[:, : len(shape)].astype(int)) < 0).any() or (places >= shape).any():
        raise InputError(f"this map is damaged: its array {name!r} does not fit its cells and actions")
    tables[:, *places.T] = rows[:, len(shape) :].T
    return tables


def traces_of(arrays: Mapping[str, Array], actions: int, cells: int, observations: int) -> Traces:
    """They are 0 where the map has none, or has since grown."""
    own = {"fields": _tables(arrays, FIELDS, 1, cells, cells)[0]}
    own |= zip(("entry", "uses"), _tables(arrays, LINKS, 2, actions, cells, cells), strict=True)
    for name, names, size in ((CELLS, OF_CELLS, cells), (OBSERVATIONS, OF_OBSERVATIONS, observations)):
        columns = padded_to(_stored(arrays, name, len(names))[:size], size, len(names)).T.copy()
        own |= zip(names, columns, strict=True)
    return Traces(**own)


def as_arrays(traces: Traces, taken: Array) -> dict[str, Array]:
    """The reverse of `traces_of`. A cell that has a state has no field."""
    return {
        FIELDS: _listed(traces.fields * ~taken),
        LINKS: _listed(traces.entry, traces.uses),
        CELLS: np.column_stack([getattr(traces, name) for name in OF_CELLS]),
        OBSERVATIONS: np.column_stack([getattr(traces, name) for name in OF_OBSERVATIONS]),
    }


def fields_of(arrays: Mapping[str, Array], cells: int) -> Array:
    """The weights onto the dendrites, indexed [cell, free cell]."""
    return _tables(arrays, FIELDS, 1, cells, cells)[0]


def still_moves(links: Array) -> Array:
    """True for each action and cell whose links lead nowhere else."""
    return links.diagonal(axis1=1, axis2=2) >= 0.99 * links.sum(axis=2)


def copies(memory: Array) -> Array:
    """True for each cell that mostly sees what another does."""
    seen, used = memory.argmax(axis=1), memory.sum(axis=1) > 0
    return used & (np.bincount(seen, used)[seen] > 1)


def forgotten(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays that leave nothing of the plateaus, for a map whose cells have changed their meaning."""
    return {name: arrays[name][:0] for name in ARRAYS if name in arrays}


def aimed_at(arrays: Mapping[str, Array], first: int, steps: int, cells: int) -> Array:
    """True for each plateau that is aimed in these steps, indexed [step, cell]."""
    (step, cell), aimed = (
        arrays.get(AIMS, np.zeros((0, 2), dtype=int)).T,
        np.zeros((steps, cells), dtype=bool),
    )
    due = (first <= step) & (step < first + steps)
    aimed[step[due] - first, cell[due]] = True
    return aimed


def reserved(arrays: Mapping[str, Array], cells: int) -> Array:
    """True for each cell at which any is aimed."""
    return np.isin(np.arange(cells), arrays.get(AIMS, np.zeros((0, 2)))[:, 1])
