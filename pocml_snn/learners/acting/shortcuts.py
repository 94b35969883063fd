"""Moves never made. In REM replay an actor's cells learn phases, and binding then says where those moves would lead.

Each such move gets a weak link, which one real try outweighs. The map lists them, so that they can be taken out again.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components.binding import may_fit_exactly
from pocml_snn.components.rem import rem_length
from pocml_snn.components.value import LEAST_EVIDENCE, SURE, Counts
from pocml_snn.learners.acting.engine import INPUTS, Acting
from pocml_snn.learners.acting.map import NO_SHORTCUTS, ActorMap
from pocml_snn.learners.acting.sleep import last_due
from pocml_snn.model.engine import Rows

Progress = Callable[[int, int], object]
WEIGHT = 0.4  # enough to plan with, and little enough to leave a learner some bonus for trying the move
TRUSTED = 0.98  # the share of the moves made that binding must reproduce
LEAST_STEPS, MOST_PASSES = 3000, 4


def _steady_moves(links: Array) -> Array:
    """Rows of action, cell and next cell, for each move that nearly always leads to one other cell."""
    onward = links.argmax(axis=2)
    steady = links.max(axis=2) > np.maximum(SURE * links.sum(axis=2), LEAST_EVIDENCE)
    steady &= onward != np.arange(links.shape[1])
    steady[:, 0] = False
    return np.column_stack([*np.nonzero(steady), onward[steady]])


def _is_steady(links: Array) -> bool:
    """Whether moves that were repeated had one outcome. If not, a move made once says little of the next time."""
    totals = links[:, 1:].sum(axis=2)
    steady = (links[:, 1:].max(axis=2) > SURE * totals)[totals > 1.5]
    return bool(steady.sum() >= SURE * len(steady))


def without_shortcuts(counts: Counts, shortcuts: Array) -> Counts:
    links, where = counts.links.copy(), tuple(shortcuts.T)
    links[where] = np.maximum(links[where] - WEIGHT, 0)
    return replace(counts, links=links, rewards=np.where(counts.paid > 0, counts.rewards, 0))


def with_shortcuts(counts: Counts, shortcuts: Array) -> Counts:
    """A new way to a cell is taken to pay as the known ways do."""
    arriving = counts.links.sum(axis=(0, 1))
    paying = np.einsum("aij,ai->j", counts.links, counts.rewards) / np.maximum(arriving, 1e-30)
    (actions, origins, targets), links, rewards = shortcuts.T, counts.links.copy(), counts.rewards.copy()
    links[actions, origins, targets] += WEIGHT
    rewards[actions, origins] = paying[targets]
    return replace(counts, links=links, rewards=rewards)


def open_moves(learned: ActorMap) -> Array:
    """Rows of action and cell, for each move never made that binding might know. There are none if moves are
    unsteady, or plainly do not add up."""
    counts = learned.counts
    if not (learned.parameters.shortcuts and learned.cells and _is_steady(counts.links)):
        return np.zeros((0, 2), dtype=int)
    made = _steady_moves(counts.links)
    untried = (counts.links.sum(axis=2) <= LEAST_EVIDENCE) & (counts.ended <= counts.memory.sum(axis=1) / 2)
    untried &= np.isin(np.arange(len(untried)), made[:, 0])[:, None] & may_fit_exactly(made[:, [1, 0, 2]])
    untried[:, 0] = False
    return np.argwhere(untried)


def _in_blocks(symbols: int, **columns: Array) -> list[Rows]:
    starting, size = columns["action"] == NONE, timing.TAPE_ROWS
    whole = columns | {"starting": starting}
    parts = {
        first: {n: whole[n][first : first + size] for n in whole} for first in range(0, len(starting), size)
    }
    return [
        Rows(INPUTS, first, len(part["action"]), symbols=symbols, **part) for first, part in parts.items()
    ]


def _until_last_news(learned: ActorMap) -> int:
    """How many stored rows it takes to meet every move that they hold. Among look-alikes, any row may be new."""
    actions, seen = learned.steps[:2]
    if learned.cells != len(learned.symbols) or len(seen) < 2:
        return len(seen)
    moves, firsts = np.unique(np.column_stack([seen[:-1], actions[1:], seen[1:]]), axis=0, return_index=True)
    return int(firsts[(moves[:, 0] > 0) & (moves[:, 1] != NONE)].max(initial=0)) + 2  # a start is no move


def still_standing(learned: ActorMap, found: Array, untried: Array) -> Array:
    """Those of the last sleep's shortcuts that need no new replay: none, if any move has been new since."""
    if learned.rows - len(learned.steps.actions) + _until_last_news(learned) > last_due(learned.rows):
        return NO_SHORTCUTS
    return found[(found[:, None, :2] == untried).all(axis=2).any(axis=1)]


def _dream(learned: ActorMap) -> list[Rows]:
    """The stored episodes, each from its first place on, since no move leads there."""
    steps = learned.steps.part(slice(_until_last_news(learned)))
    actions = np.where(np.append(True, steps.actions[:-1] == NONE), NONE, steps.actions)
    (kept,) = np.nonzero(steps.actions != NONE)
    length = rem_length(learned.parameters, learned.cells, len(kept))
    order = kept[np.arange(-min(length, max(LEAST_STEPS, MOST_PASSES * len(kept))), 0) % len(kept)]
    given = {"action": np.append(NONE, actions[order[1:]]), "observation": steps.symbols[order]}
    return _in_blocks(len(learned.symbols), reward=steps.rewards[order], **given) if length else []


def found_shortcuts(
    learned: ActorMap, untried: Array, engine: Acting, progress: Progress | None = None
) -> Array:
    """Rows of action, cell and next cell, from these `open_moves`. The engine is left to be loaded again."""
    made = _steady_moves(learned.counts.links)
    if not (dream := _dream(learned)):
        return NO_SHORTCUTS
    length = sum(map(len, dream))
    dreamer = engine.dreamer(learned.counts, length)
    for rows in dream:
        dreamer.run(rows)
        if progress:
            progress(rows.first + len(rows), length)
    binder = engine.binder(learned.counts, dreamer.weights())
    actions, origins = np.vstack([made[:, :2], untried]).T
    nothing = np.full(len(actions), NONE)
    cues = {"teacher": np.column_stack([origins, nothing]), "action": np.column_stack([nothing, actions])}
    probes = _in_blocks(len(learned.symbols), **{name: cue.ravel() for name, cue in cues.items()})
    priors = np.vstack([binder.run(rows).priors[~rows.starting] for rows in probes])
    targets = np.where(priors.max(axis=1) > SURE, priors.argmax(axis=1), NONE)
    if (targets[: len(made)] == made[:, 2]).mean() < TRUSTED:
        return NO_SHORTCUTS
    found = np.column_stack([actions, origins, targets])[len(made) :]
    return found[(found[:, 2] != found[:, 1]) & np.isin(found[:, 2], made[:, 2])]
