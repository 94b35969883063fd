"""How a map holds its links, and the trust in binding, among its extra arrays."""

import math
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array, padded_to, stream
from pocml_snn._support.errors import InputError
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.map import AnyMap, Map
from pocml_snn.plasticity.rule import compiled_form
from pocml_snn.plasticity.shipped import LINK_COUNTS

MAIN = ("theta", "psi", "memory", "moves")
PLACED, CONTEXT_OF = (
    "placed",
    "context_of",
)  # a map with either array has synapses only for the links that it lists
OF_LINKS = (
    "links",
    "link_counts",
    "link_memory",
    "trust",
    "reliability",
    PLACED,
)  # and their rules' variables
OF_WALK = ("stored_walk", "stored_signals", "stored_contexts", "stored_totals")
STRAY = 0.1  # of a cell's commonest move
LEAST_USE, LEAST_COUNT = 0.3, 0.01  # below these, a cell is free and a link is dropped


def most_linked(actions: int) -> int:
    """The cells among which links can be dense, with a synapse for each pair and action."""
    return math.isqrt(MOST_LINKS // (-(-actions // 4) * 4))


def is_large(cognitive_map: Map, cells: int | None = None) -> bool:
    """Whether its cells, or so many, are too many for dense links."""
    return (cells or len(cognitive_map.theta)) > most_linked(len(cognitive_map.psi))


def counts_plainly(cognitive_map: Map) -> bool:
    """Whether a link that sees no coincidence needs no synapse. A lesion would take others as synapses grew."""
    chosen = cognitive_map.parameters
    return not chosen.link_lesion and compiled_form(chosen.link_rule) == compiled_form(LINK_COUNTS)


def is_placed(cognitive_map: Map) -> bool:
    """Whether the links have synapses only where the map lists them."""
    if {PLACED, CONTEXT_OF} & cognitive_map.extras.keys():
        return True
    named = is_large(cognitive_map) and cognitive_map.names_states
    return named and (has_links(cognitive_map) or counts_plainly(cognitive_map))


def require_plain_counts(cognitive_map: Map) -> None:
    if not counts_plainly(cognitive_map):
        raise InputError(
            f"the links of {len(cognitive_map.theta):,} cells are sparse, and learn only by the link_rule 'counts', "
            "with no link_lesion; learn first, and then change them"
        )


def as_placed(cognitive_map: AnyMap) -> AnyMap:
    trust = padded_to(trust_of(cognitive_map).T, *cognitive_map.moves.shape)
    return changed(cognitive_map, {PLACED: np.ones(1, dtype=bool), "trust": trust})


def with_synapses(cognitive_map: AnyMap, places: Array) -> AnyMap:
    """Grow a silent synapse for each of these rows of cell, action and next cell that has none."""
    *known, counts = listed_links(cognitive_map)
    every, index = np.unique(np.vstack([np.column_stack(known), places]), axis=0, return_inverse=True)
    counts = np.bincount(index.ravel()[: len(counts)], counts, len(every)).astype(float)
    return changed(cognitive_map, {"links": every.astype(np.int32), "link_counts": counts})


def recounted(cognitive_map: Map, counts: Array) -> dict[str, Array]:
    """The listed links with these counts. Those that have faded are pruned."""
    places = np.column_stack(listed_links(cognitive_map)[:3]).astype(np.int32)
    kept = ~(counts[: len(places)] < LEAST_COUNT)
    return {"links": places[kept], "link_counts": counts[: len(places)][kept]}


def linked_cells(cognitive_map: Map) -> int:
    """How many state cells, from the first, have links. Named states have them all or not at all."""
    cells, most = len(cognitive_map.theta), most_linked(len(cognitive_map.psi))
    if cells <= most or is_placed(cognitive_map):
        return cells
    return 0 if cognitive_map.names_states else most


def has_links(cognitive_map: Map) -> bool:
    return len(cognitive_map.extras.get("links", ())) > 0


def found_by_replay(cognitive_map: Map) -> bool:
    """Whether replay found the cells. Their phases then wrap, and stand for no embedding."""
    return bool(np.any(cognitive_map.extras.get("found_by_replay", False)))


def stored(cognitive_map: Map, name: str, rows: int | None, columns: int) -> Array:
    """An extra array of counts, with zeros where it is absent or has since gained columns."""
    found = cognitive_map.extras.get(name, np.zeros((rows or 0, 0)))
    if found.ndim != 2 or rows not in (None, len(found)) or found.shape[1] > columns:
        raise InputError(f"this map is damaged: its array {name!r} has the shape {found.shape}")
    return np.pad(found.astype(float), ((0, 0), (0, columns - found.shape[1])))


def listed_links(cognitive_map: Map) -> tuple[Array, Array, Array, Array]:
    """Each link's cell, action, next cell and count."""
    places, cells = stored(cognitive_map, "links", None, 3).astype(int), linked_cells(cognitive_map)
    counts, (cell, action, onward) = cognitive_map.extras.get("link_counts", np.zeros(0)), places.T
    outside = (places < 0) | (places >= (cells, len(cognitive_map.psi), cells))
    if counts.shape != cell.shape or (counts < 0).any() or outside.any():
        raise InputError("this map is damaged: its links do not fit its cells and actions")
    return cell, action, onward, counts


def spared_links(cognitive_map: Map) -> tuple[Array, Array, Array, Array]:
    """The same, with no count for those that `link_lesion` cuts."""
    cell, action, onward, counts = listed_links(cognitive_map)
    return cell, action, onward, counts * intact_links(cognitive_map, counts.shape)


def links_of(cognitive_map: Map) -> Array:
    """The counts as a table, indexed [action, cell, next cell]."""
    cell, action, onward, counts = listed_links(cognitive_map)
    table = np.zeros((len(cognitive_map.psi), *[linked_cells(cognitive_map)] * 2))
    table[action, cell, onward] = counts
    return table


def linked_weights(cognitive_map: Map, always: bool = False) -> tuple[Array, Array]:
    """The links, and the memory of their cells. Until a map has links, that is taken as empty, unless `always`."""
    memory = cognitive_map.memory[: linked_cells(cognitive_map)]
    return links_of(cognitive_map), memory * (always or has_links(cognitive_map))


def unlinked(cognitive_map: Map) -> dict[str, Array]:
    """The arrays that leave a map with no link, and with binding untested."""
    blank = without(cognitive_map, *OF_LINKS)
    zeroed = {name: 0 * held for name, held in cognitive_map.extras.items() if name not in blank.extras}
    if not zeroed:
        return {}
    return zeroed | listed(np.zeros((0, 0, 0))) | weighed(trust_of(blank), reliability_of(blank))


def _shares(name: str, values: Array) -> Array:
    if ((values < 0) | (values > 1)).any():
        raise InputError(f"this map is damaged: its array {name!r} holds shares that are not from 0 to 1")
    return values


def trust_of(cognitive_map: Map) -> Array:
    """How often binding was right on each move, indexed [action, cell]."""
    return _shares(
        "trust", stored(cognitive_map, "trust", linked_cells(cognitive_map), len(cognitive_map.psi)).T.copy()
    )


def reliability_of(cognitive_map: Map) -> Array:
    """For each action, how often binding was right where it led to a cell, and how often the agent stayed where
    it did not. Untested, binding is taken at its word."""
    if "reliability" not in cognitive_map.extras:
        return np.tile([1.0, 0.0], (len(cognitive_map.psi), 1))
    return _shares("reliability", stored(cognitive_map, "reliability", len(cognitive_map.psi), 2))


def choosing(cognitive_map: Map) -> Array:
    """The chance of any one move at each cell, if the walk picks evenly. A seldom visited cell may offer them all."""
    (cell, action, _, counts), made = spared_links(cognitive_map), np.zeros(cognitive_map.moves.shape)
    np.add.at(made, (cell, action), counts)
    # The chance that a move on offer was never made.
    unmet = np.exp(-made.sum(axis=1, keepdims=True) / len(cognitive_map.psi))
    return 1 / np.where(made > 0, 1, unmet).sum(axis=1)


def weighed(trust: Array, reliability: Array) -> dict[str, Array]:
    """The reverse of `trust_of` and `reliability_of`."""
    return {"trust": trust.T.copy(), "reliability": reliability.copy()}


def intact_links(cognitive_map: Map, shape: tuple[int, ...]) -> Array:
    """True for each link that `link_lesion` spares."""
    if not (lesion := cognitive_map.parameters.link_lesion):
        return np.ones(shape, dtype=bool)
    return stream(cognitive_map.seed, "lesion of links").random(shape) >= lesion


def listed(table: Array) -> dict[str, Array]:
    """The reverse of `links_of`."""
    action, cell, onward = found = np.nonzero(~(table < LEAST_COUNT))  # with any NaN, to be reported
    return {"links": np.column_stack([cell, action, onward]).astype(np.int32), "link_counts": table[found]}


def as_map(table: Array, memory: Array, start: Map) -> dict[str, Array]:
    """The arrays of a map like `start`, from what replay has learned. Its free cells lose their traces."""
    used = memory.sum(axis=1) > LEAST_USE
    table, memory = table * np.outer(used, used), memory * used[:, None]
    made = table.sum(axis=2, keepdims=True)
    # While it finds its place, a replay spreads a little of each move over cells that never made it.
    table *= (made > LEAST_USE) | (made > STRAY * made.max(axis=0))
    moves = table.sum(axis=2).T
    return listed(table) | {
        "found_by_replay": np.ones(1, dtype=bool),
        "memory": padded_to(memory, *start.memory.shape),
        "moves": padded_to(moves * (moves > LEAST_USE), *start.moves.shape),
        "in_use": padded_to(used, len(start.theta)),
    }


def changed(cognitive_map: AnyMap, arrays: dict[str, Array]) -> AnyMap:
    main = {name: arrays[name] for name in MAIN if name in arrays}
    extras = {name: values for name, values in arrays.items() if name not in main}
    return replace(cognitive_map, **main, extras={**cognitive_map.extras, **extras})  # type: ignore[arg-type]


def grown(before: Map, after: AnyMap) -> AnyMap:
    """Give the arrays here room for the cells that a map has gained, and its new oscillators phases that add up."""
    linked, extras = linked_cells(after), dict(after.extras)
    for name, values in after.extras.items():
        if name.startswith("links."):
            extras[name] = padded_to(values, len(values), linked, linked)
        elif name.startswith(("link_memory", "trust")):
            extras[name] = padded_to(values, linked, *values.shape[1:])
    if not found_by_replay(before):
        return replace(after, extras=extras)
    # Wrapped phases follow from no embedding. But if two oscillators' phases close every loop, so does their sum.
    (cells, known), theta, psi = before.theta.shape, after.theta.copy(), after.psi.copy()
    pairs = stream(before.seed, "new oscillators").integers(known, size=(2, theta.shape[1] - known))
    theta[:cells, known:], psi[:, known:] = (
        phases[:, pairs].sum(axis=1) for phases in (before.theta, before.psi)
    )
    return replace(after, theta=theta, psi=psi, extras=extras)


def without(cognitive_map: AnyMap, *names: str) -> AnyMap:
    """Return the map without these extra arrays, and the variables of their rules."""
    kept = {name: held for name, held in cognitive_map.extras.items() if name.partition(".")[0] not in names}
    return replace(cognitive_map, extras=kept)


def without_variables(cognitive_map: AnyMap) -> AnyMap:
    """Return the map without its rules' variables, but for the encoder's."""
    kept = {
        name: held
        for name, held in cognitive_map.extras.items()
        if "." not in name or name.startswith("encoder.")
    }
    return replace(cognitive_map, extras=kept)


def arrays_of(cognitive_map: Map) -> dict[str, Array]:
    """All that a map has learned, as `changed` takes it."""
    return {name: getattr(cognitive_map, name) for name in MAIN} | dict(cognitive_map.extras)
