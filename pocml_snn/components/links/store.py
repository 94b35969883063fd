"""How a map holds its links, among its extra arrays.

The map's memory, moves and cells in use are those of whatever carries the predictions. Where the links of an
unsupervised map do, binding's are set aside, so that both can go on learning.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array, padded_to, stream
from pocml_snn._support.errors import InputError
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.map import AnyMap, Map

SET_ASIDE = ("memory", "moves", "in_use")
EXTRAS = ("links", "link_counts", "links_carry", "misbound", "last_miss", "link_memory", "stored_walk")
EXTRAS += ("stored_signals",)  # type: ignore[assignment]
EXTRAS += tuple(f"binding_{name}" for name in SET_ASIDE)  # type: ignore[assignment]
LEAST_USE, LEAST_COUNT = 0.3, 0.01  # below these, a cell is free and a link is dropped


def linked_cells(cognitive_map: Map) -> int:
    """How many state cells, from the first, have links. Named states have them all or not at all."""
    cells, most = len(cognitive_map.theta), math.isqrt(MOST_LINKS // (-(-len(cognitive_map.psi) // 4) * 4))
    return cells if cells <= most else 0 if cognitive_map.names_states else most


def carry(cognitive_map: Map) -> bool:
    return bool(np.any(cognitive_map.extras.get("links_carry", False)))


def predict(cognitive_map: Map, learning: bool) -> bool:
    """Whether the links take part in the prior. While Θ and Ψ learn, they would hide binding's errors."""
    return carry(cognitive_map) and not (learning and cognitive_map.names_states)


def stored(cognitive_map: Map, name: str, rows: int | None, columns: int) -> Array:
    """An extra array of counts, with zeros where it is absent or has since gained columns."""
    found = cognitive_map.extras.get(name, np.zeros((rows or 0, 0)))
    if found.ndim != 2 or rows not in (None, len(found)) or found.shape[1] > columns:
        raise InputError(f"this map is damaged: its array {name!r} has the shape {found.shape}")
    return np.pad(found.astype(float), ((0, 0), (0, columns - found.shape[1])))


def links_of(cognitive_map: Map) -> Array:
    """The counts as a table, indexed [action, cell, next cell]."""
    shape = (len(cognitive_map.psi), *[linked_cells(cognitive_map)] * 2)
    cell, action, onward = stored(cognitive_map, "links", None, 3).astype(int).T
    counts, table = cognitive_map.extras.get("link_counts", np.zeros(0)), np.zeros(shape)
    places = np.column_stack([action, cell, onward])
    if counts.shape != cell.shape or (counts < 0).any() or ((places < 0) | (places >= shape)).any():
        raise InputError("this map is damaged: its links do not fit its cells and actions")
    table[action, cell, onward] = counts
    return table


def intact_links(cognitive_map: Map, shape: tuple[int, ...]) -> Array:
    """True for each link that `link_lesion` spares."""
    if not (lesion := cognitive_map.parameters.link_lesion):
        return np.ones(shape, dtype=bool)
    return stream(cognitive_map.seed, "lesion of links").random(shape) >= lesion


def listed(table: Array) -> dict[str, Array]:
    """The reverse of `links_of`."""
    action, cell, onward = found = np.nonzero(~(table < LEAST_COUNT))  # with any NaN, to be reported
    return {"links": np.column_stack([cell, action, onward]).astype(np.int32), "link_counts": table[found]}


def as_map(table: Array, memory: Array, cells: int) -> dict[str, Array]:
    """The arrays of a map of so many cells, from what replay has learned. Its free cells lose their traces."""
    used, spare = memory.sum(axis=1) > LEAST_USE, ((0, cells - len(memory)), (0, 0))
    table, memory = table * np.outer(used, used), memory * used[:, None]
    moves = table.sum(axis=2).T
    return listed(table) | {
        "link_memory": memory,
        "memory": np.pad(memory, spare),
        "moves": np.pad(moves * (moves > LEAST_USE), spare),
        "in_use": np.pad(used, spare[0]),
    }


def changed(cognitive_map: AnyMap, arrays: dict[str, Array]) -> AnyMap:
    main = {name: arrays[name] for name in ("memory", "moves") if name in arrays}
    extras = {name: values for name, values in arrays.items() if name not in main}
    return replace(cognitive_map, **main, extras={**cognitive_map.extras, **extras})  # type: ignore[arg-type]


def grown(cognitive_map: AnyMap) -> AnyMap:
    """Give the arrays here room for the cells that the map has gained."""
    cells, linked, extras = len(cognitive_map.theta), linked_cells(cognitive_map), dict(cognitive_map.extras)
    for name, values in cognitive_map.extras.items():
        if name.startswith("links."):
            extras[name] = padded_to(values, len(values), linked, linked)
        elif name.startswith(("link_memory", "binding_")):
            extras[name] = padded_to(values, linked if name.startswith("link") else cells, *values.shape[1:])
    return replace(cognitive_map, extras=extras)


def without_observations(cognitive_map: AnyMap) -> AnyMap:
    seen = ("stored_walk", "stored_signals", "link_memory", "binding_memory", "binding_moves")
    return replace(
        cognitive_map,
        extras={n: v for n, v in cognitive_map.extras.items() if n.partition(".")[0] not in seen},
    )


def without_links(cognitive_map: AnyMap) -> AnyMap:
    """The map that binding alone has learned."""
    if carry(cognitive_map) and not cognitive_map.names_states:
        cells = len(cognitive_map.theta)
        own = {
            "memory": stored(cognitive_map, "binding_memory", cells, cognitive_map.memory.shape[1]),
            "moves": stored(cognitive_map, "binding_moves", *cognitive_map.moves.shape),
            "in_use": cognitive_map.extras.get("binding_in_use", np.zeros(cells, dtype=bool)),
        }
        cognitive_map = changed(cognitive_map, own)
    return replace(
        cognitive_map,
        extras={n: v for n, v in cognitive_map.extras.items() if n.partition(".")[0] not in EXTRAS},
    )


class Misses:
    """Notes which moves between named states binding missed when each was last made, and its latest miss."""

    def __init__(self, cognitive_map: Map) -> None:
        self.missed = stored(cognitive_map, "misbound", *cognitive_map.moves.shape) > 0
        self.state = np.full(1, -1)
        self.moves = np.array([cognitive_map.transitions])
        self.last = stored(cognitive_map, "last_miss", 1, 1)  # the moves that had been made by then

    def add(self, actions: Array, teacher: Array, priors: Array) -> None:
        states = np.concatenate([self.state, teacher])
        (rows,) = np.nonzero(actions >= 0)
        self.missed[states[rows], actions[rows]] = missed = priors[rows, teacher[rows]] <= 0.5
        if missed.any():
            self.last[:] = self.moves + np.flatnonzero(missed)[-1] + 1
        self.moves += len(rows)
        self.state[:] = states[-1]

    def with_links(self, table: Array, start: Map) -> dict[str, Array]:
        """The links carry the predictions unless binding has settled: one that drifts is right only at times."""
        if not start.names_states:
            return listed(table)
        made = table.sum(axis=2).T
        needed = made[self.missed].sum() > 0.002 * made.sum() or self.last.item() > 0.75 * self.moves.item()
        return listed(table) | {
            "misbound": self.missed.copy(),
            "last_miss": self.last.copy(),
            "links_carry": np.array([needed or start.parameters.carrier == "links"]),
        }

    def snapshot(self) -> dict[str, Array]:
        return {f"misses.{name}": values.copy() for name, values in vars(self).items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        for name, values in vars(self).items():
            values[...] = snapshot[f"misses.{name}"]
