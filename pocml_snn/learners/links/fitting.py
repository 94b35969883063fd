"""Short replays from a map's own links: to try a new world on its structure, or to take in a small change.

Each pass counts the steps once. The next starts from those counts and from the map's, which are made few.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn.components.links import store
from pocml_snn.components.replay import Replayer, Schedule, replayer_on, replays_over
from pocml_snn.model.engine import Activity, Engine
from pocml_snn.model.map import Map

PASSES = 3
RIGID = 1e4  # the factor on the links in a trial's first passes, so that no stretch can lie elsewhere on the structure
FEW = 2.0  # the counts left to a move or a cell of a clean map, so that a change can outweigh them
NOISE_COUNTS = 300  # more, times the share of its counts that a map itself gets wrong
VAGUE = 0.3  # the counts that each cell spreads over all observations while it is fitted
UNEVEN = 0.03  # how far that differs between them at first, to break the tie between starts
BLOCKING = 0.02  # the count for a move to have become blocked, which is likelier than any other new link
UNLIKELY = 0.03  # a link with less of its move than this is no part of a structure
MISFIT = 0.05  # the share of the returns to a cell that a structure may get wrong, beyond its noise
MASTERED = 0.01  # the same for a map in its own world, past which replay searches for more states
LEAST_PREDICTED, MOST_UNIQUE = 0.8, 0.03  # of a settled map's counts


class Fit(NamedTuple):
    map: Map
    misfit: float  # what it got wrong, over what it may
    activities: list[Activity]
    revised: bool = False  # whether the steps overruled the map anywhere


def impurity(counts: Array) -> float:
    """The share of the counts that are not the largest of their row."""
    return float(1 - counts.max(axis=-1, initial=0).sum() / counts.sum()) if counts.any() else 0.0


def noise_of(learned: Map) -> float:
    """The share of its own steps that a map would get wrong."""
    return impurity(store.links_of(learned)) + impurity(learned.memory)


def _unique_share(learned: Map) -> float:
    """The share of its steps that took a link met only once: about the chance that the next is new."""
    counts = store.listed_links(learned)[-1]
    return float(counts[counts < 1.5].sum() / counts.sum()) if counts.any() else 1.0


def is_settled(learned: Map) -> bool:
    """Whether a map knows its world well enough to be surprised."""
    return _unique_share(learned) < MOST_UNIQUE and 1 - noise_of(learned) >= LEAST_PREDICTED


def is_complete(learned: Map) -> bool:
    """Whether it is unlikely to have missed any place."""
    return _unique_share(learned) < MOST_UNIQUE / 10 and noise_of(learned) < MASTERED


def _at_most(counts: Array, most: float) -> Array:
    return counts * np.minimum(most / (counts.sum(axis=-1, keepdims=True) + 1e-30), 1)


class Counted(NamedTuple):
    """The links and the memory of some steps alone, and the `links` that were given."""

    links: Array
    moved: Array
    seen: Array
    steps: int
    activities: list[Activity]

    def misfit(self, noise: float) -> float:
        """What the given links and the best memory get wrong, over what they may."""
        strays = self.moved[self.links <= UNLIKELY * self.links.sum(axis=2, keepdims=True)].sum()
        returns = self.steps - np.minimum(self.seen.sum(axis=1), 1).sum()
        return (strays + self.steps - self.seen.max(axis=1).sum()) / max(
            (MISFIT + 1.5 * noise) * returns, 1e-3
        )


def trial(
    open_replayer: Callable[[Map, Array, Array], Replayer],
    start: Map,
    links: Array,
    blank: Array,
    steps: Array,
    signals: Array,
    rigid: int = PASSES + 1,
) -> Counted:
    """Replay from these links and the map's memory. `blank` marks what each cell may come to expect."""
    used, activities = start.in_use, []
    schedule = Schedule(steps, 0, 0, len(used), start.parameters, start.seed, start.transitions, signals)
    replays = list(map(schedule.once, range(replays_over(len(steps)))))
    vague = VAGUE / blank.shape[1] * blank
    uneven = UNEVEN * stream(start.seed, "first memory", start.transitions).normal(size=blank.shape)
    moved, seen = 0 * links, vague * np.expm1(uneven)
    for number in range(rigid + PASSES):
        before = RIGID * links if number < rigid else links + moved, start.memory + vague + seen
        replayer = open_replayer(start, before[0].copy(), before[1].copy())
        activities.append(replayer.replay_all(replays, (), ())[1])
        moved, seen = (
            np.maximum(now - then, 0) for now, then in zip(replayer.learned(), before, strict=True)
        )
        moved, seen = moved * np.outer(used, used), seen * used[:, None]
    return Counted(links, moved, seen * (seen > store.LEAST_COUNT), len(steps), activities)


def _counted(engine: Engine, start: Map, links: Array, steps: Array, signals: Array, **how: int) -> Counted:
    blank = np.broadcast_to(start.in_use[:, None], start.memory.shape)
    return trial(partial(replayer_on, engine), start, links, blank, steps, signals, **how)


def _with_counts(start: Map, links: Array, memory: Array) -> Map:
    """Where a move now leads elsewhere, binding is no longer trusted on it."""
    moves, same = links.sum(axis=2).T, links.argmax(axis=2) == store.links_of(start).argmax(axis=2)
    arrays = store.listed(links) | store.weighed(store.trust_of(start) * same, store.reliability_of(start))
    return store.changed(start, arrays | {"memory": memory, "moves": moves * (moves > store.LEAST_USE)})


def tried(engine: Engine, structure: Map, noise: float, steps: Array, signals: Array, *, frozen: bool) -> Fit:
    """Fill an empty memory. The links gain the steps' own counts, unless they are `frozen`."""
    own = store.links_of(structure)
    links = _at_most(own, 2 * FEW + NOISE_COUNTS * noise)
    counted = _counted(engine, structure, links, steps, signals)
    fitted = _with_counts(structure, own if frozen else links + counted.moved, counted.seen)
    return Fit(fitted, counted.misfit(noise), counted.activities)


def _revised(old: Array, few: Array, new: Array) -> Array:
    agreeing = np.take_along_axis(new, old.argmax(axis=-1)[..., None], -1)
    return new + np.where(2 * agreeing < new.sum(axis=-1, keepdims=True), few, old)


def updated(engine: Engine, known: Map, steps: Array, signals: Array) -> Fit:
    """Add the steps' counts. Where they contradict the map's, those stay few."""
    old, most = (store.links_of(known), known.memory), FEW + NOISE_COUNTS * noise_of(known)
    few = [_at_most(counts, most) for counts in old]
    counted = _counted(
        engine,
        replace(known, memory=few[1]),
        few[0] + BLOCKING * np.diag(known.in_use),
        steps,
        signals,
        rigid=0,
    )
    new = counted.moved, counted.seen
    links, memory = map(_revised, old, few, new)
    wrong = sum(map(impurity, new)) + 1 - new[1].sum() / len(steps)
    revised = any(
        ((before.argmax(axis=-1) != after.argmax(axis=-1)) & (before.max(axis=-1) > FEW)).any()
        for before, after in zip(old, (links, memory), strict=True)
    )
    return Fit(_with_counts(known, links, memory), wrong / MASTERED, counted.activities, revised)
