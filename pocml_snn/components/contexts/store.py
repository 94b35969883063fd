"""How a map holds its contexts, among its extra arrays. A map with one context has none of these arrays."""

from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array, padded_to
from pocml_snn._support.errors import InputError
from pocml_snn.components.links import store
from pocml_snn.model.map import AnyMap, Map, numbered


class Table(NamedTuple):
    """Each field is the extra array context_NAME."""

    of: Array  # each state cell's context, or -1
    structure: (
        Array  # for each context, the one whose links and phases it began with: itself, if it found its own
    )
    psi: Array  # [context, action, oscillator]
    reliability: Array  # [context, action, 2], as the links have it
    partner: Array  # [context, action]: the action that undoes it, or -1

    def arrays(self) -> dict[str, Array]:
        return dict(zip(ARRAYS, self, strict=True))


ARRAYS = tuple(f"context_{name}" for name in Table._fields)


def has_contexts(cognitive_map: Map) -> bool:
    return store.CONTEXT_OF in cognitive_map.extras


def table_of(cognitive_map: Map) -> Table:
    """Copies of the arrays. Where the map has none, they are those of its one context."""
    extras, (actions, features) = cognitive_map.extras, cognitive_map.psi.shape
    if not has_contexts(cognitive_map):
        own = cognitive_map.psi, store.reliability_of(cognitive_map), extras["partner"]
        return Table(np.where(cognitive_map.in_use, 0, NONE), np.zeros(1, int), *(np.array([x]) for x in own))
    table = Table(*(np.array(extras.get(name, NONE)) for name in ARRAYS))
    count, cells = table.structure.size, len(cognitive_map.theta)
    shapes = (cells,), (count,), (count, actions, features), (count, actions, 2), (count, actions)
    indices = (table.of, NONE, count), (table.structure, 0, count), (table.partner, NONE, actions)
    if (
        tuple(each.shape for each in table) != shapes
        or any(
            each.dtype.kind != "i" or each.min() < low or each.max() >= high for each, low, high in indices
        )
        or ((table.of != NONE) != cognitive_map.in_use).any()
    ):
        raise InputError("this map is damaged: its contexts do not fit its cells and actions")
    return table


def with_contexts(cognitive_map: AnyMap) -> AnyMap:
    """The same map, with the arrays of its contexts even if there is only one."""
    if has_contexts(cognitive_map):
        return cognitive_map
    tags = np.zeros(len(cognitive_map.extras.get("stored_walk", ())), dtype=np.int32)
    trust = padded_to(store.trust_of(cognitive_map).T, *cognitive_map.moves.shape)
    arrays = table_of(cognitive_map).arrays() | {"stored_contexts": tags, "trust": trust}
    return store.changed(store.without_variables(cognitive_map), arrays)


def simplified(cognitive_map: AnyMap) -> AnyMap:
    """The reverse of `with_contexts`, if there is one context, and all the cells can have links."""
    table = table_of(cognitive_map)
    if len(table.structure) > 1 or store.is_large(cognitive_map):
        return cognitive_map
    return store.without(
        store.changed(cognitive_map, {"partner": table.partner[0]}),
        *ARRAYS,
        "stored_contexts",
        "stored_totals",
    )


def context_count(cognitive_map: Map) -> int:
    return len(table_of(cognitive_map).structure) if has_contexts(cognitive_map) else 1


def context_labels(cognitive_map: Map) -> tuple[str, ...]:
    return numbered(context_count(cognitive_map), "context")


def context_posteriors(cognitive_map: Map, posteriors: Array) -> Array:
    """Sum posteriors over states into posteriors over contexts: what the context cells fire a slot later."""
    if not has_contexts(cognitive_map):
        return posteriors.sum(axis=1, keepdims=True)
    table = table_of(cognitive_map)
    return posteriors @ (table.of[:, None] == np.arange(len(table.structure)))


def cell_shares(cognitive_map: Map, stray: float) -> Array:
    """What makes a context's support into each of its cells' share of a lost belief, with 1 for an even one."""
    table = table_of(cognitive_map)
    used, count = table.of != NONE, len(table.structure)
    sizes = np.bincount(table.of[used], minlength=count).clip(1)
    return used * used.sum() / sizes[table.of] / (1 + stray * count)
