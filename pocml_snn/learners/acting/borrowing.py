"""An actor in a new context tries its steps on the links of the others, as a walk's night does."""

from collections.abc import Callable
from dataclasses import replace
from operator import itemgetter

import numpy as np

from pocml_snn._support.arrays import NONE, Array, padded_to
from pocml_snn.components.links import store
from pocml_snn.components.replay import Replayer
from pocml_snn.components.value import LEAST_EVIDENCE, Counts
from pocml_snn.learners.acting import doubt
from pocml_snn.learners.acting.map import ActorMap, no_counts
from pocml_snn.learners.acting.shortcuts import WEIGHT
from pocml_snn.learners.bare import bare_map
from pocml_snn.learners.links import fitting
from pocml_snn.model.map import Map

FIRST_NAP, LAST_NAP = 32, 2048  # rows in the context
LENIENCE = 2.0  # on the misfit, since a map that was learned for a goal is rough far from the way there
FAMILIAR = 2.0  # the count of a borrowed link to a place that was seen; others keep an exploration bonus
UNSEEN = 0.6  # a cell with no count this large has not been seen
BLANK = 0.15  # and spreads this much over the symbols


def is_due(rows: int) -> bool:
    return FIRST_NAP <= rows <= LAST_NAP and rows // (rows & -rows) in (1, 3)


def with_blanks(counts: Counts) -> Counts:
    """Let each place that has not been seen expect any symbol a little, so that the belief can move there."""
    memory = counts.memory.copy()
    unseen = memory.max(axis=1) < UNSEEN
    memory[unseen, 1:] = BLANK / max(memory.shape[1] - 1, 4)
    return replace(counts, memory=memory)


def _structure(source: ActorMap) -> Array:
    """p(next cell | cell, action). An episode may begin anywhere, and a move goes on from where one used to end."""
    links = source.counts.links.copy()
    starts, links[:, 0] = (source.counts.memory[:, 1:].sum(axis=1) > store.LEAST_USE) * 1.0, 0
    links /= np.maximum(links.sum(axis=2, keepdims=True), LEAST_EVIDENCE)
    leaving = links * (1 - np.eye(source.cells))
    back = leaving[np.einsum("aij,bji->ab", leaving, leaving).argmax(axis=1)].transpose(0, 2, 1)
    ended = source.counts.ended > source.counts.memory.sum(axis=1) / 2
    stays = np.eye(source.cells) * np.maximum(1 - back.sum(axis=2, keepdims=True), 0)
    links[:, ended] = (back + stays)[:, ended]
    links[0, 0] = starts / starts.sum()
    return links


def borrowed(learned: ActorMap, open_replayer: Callable[[Map, Array, Array], Replayer]) -> Counts | None:
    """The links and memory of the structure that fits best, if any does. Its rewards are still to be learned."""
    room, actions, symbols = learned.parameters.replay_cells, len(learned.action_labels), len(learned.symbols)
    steps, fits = np.column_stack(learned.steps[:2]), []
    steps[0, 0] = NONE
    for source in learned.others:
        if source.borrowed or source.cells > room or not doubt.is_settled(source):
            continue
        structure, used = _structure(source), np.arange(room) < source.cells
        used[0] = False
        start = bare_map(room, actions, symbols, learned.seed)
        links, memory = 2 * fitting.FEW * padded_to(structure, actions, room, room), np.zeros((room, symbols))
        memory[0, 0] = len(steps)
        start = replace(start, memory=memory, extras={"in_use": np.arange(room) < source.cells})
        blank = np.outer(used, np.arange(symbols) > 0)
        tried = fitting.trial(
            open_replayer, start, links, blank, steps, np.outer(learned.steps.rewards, (1, 0))
        )
        fits.append((tried.misfit(doubt.noise_of(source)), source, structure, tried))
    if not fits or (best := min(fits, key=itemgetter(0)))[0] > LENIENCE:
        return None
    _, source, structure, tried = best
    cells = source.cells
    memory = tried.seen[:cells]
    links = (
        structure * np.where(memory.max(axis=1) < UNSEEN, WEIGHT, FAMILIAR) + tried.moved[:, :cells, :cells]
    )
    links[links < store.LEAST_COUNT] = 0
    tallies = np.append(source.counts.tallies[:2], learned.counts.tallies[2:])
    return with_blanks(
        replace(no_counts(actions, cells, symbols), links=links, memory=memory, tallies=tallies)
    )


def with_known_pay(counts: Counts) -> Counts:
    """A way to a cell that was never taken is taken to pay as the others do."""
    chances = counts.links / np.maximum(counts.links.sum(axis=2, keepdims=True), 1e-30)
    paid = chances * counts.paid[..., None]
    paying = np.einsum("aij,ai->j", paid, counts.rewards) / np.maximum(paid.sum(axis=(0, 1)), LEAST_EVIDENCE)
    rewards = np.where(counts.paid > LEAST_EVIDENCE, counts.rewards, chances @ paying)
    rewards[:, 0] = 0
    return replace(counts, rewards=rewards)
