"""An actor's sleep: replay looks for hidden states afresh, and its map is kept if it accounts better for the walk."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array, power_of_two, stream
from pocml_snn.components.links import store
from pocml_snn.components.replay import LEAST_PASSES, Replayer, Schedule, with_innate_links
from pocml_snn.components.value import Counts
from pocml_snn.learners.acting.map import ActorMap, Steps, no_counts
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.learners.bare import bare_map
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.map import Map

FIRST_SLEEP, AMPLE_ROWS = 500, 4000
LEAST_PUZZLE = 8.0  # rows that the map got wrong, below which there is nothing to look for
REWARD_NATS = 3.0  # the cost of an error the size of the largest reward
FORKS = 2


def is_due(rows: int) -> bool:
    """A sleep comes whenever the rows learned have doubled."""
    return rows % FIRST_SLEEP == 0 and (rows // FIRST_SLEEP).bit_count() == 1


def last_due(rows: int) -> int:
    """The rows at the last such sleep before this many, or 0."""
    return FIRST_SLEEP * (1 << (max(rows - 1, 0) // FIRST_SLEEP).bit_length() >> 1)


def is_pointless(learned: ActorMap) -> bool:
    """After an ample walk has shown no hidden state, only a far longer one could."""
    return learned.cells == len(learned.symbols) and learned.rows / 4 < learned.slept >= AMPLE_ROWS


def _unexplained(table: Array) -> float:
    """The counts that are not the largest of their row."""
    return float((table.sum(axis=-1) - table.max(axis=-1, initial=0)).sum())


def _reward_errors(counts: Counts) -> float:
    return float((counts.spread * counts.paid).sum() / (abs(counts.tallies[2:]).max() or 1))


def cells_needed(counts: Counts) -> int:
    """The fewest among which a sleep can look for hidden states."""
    return math.ceil(1.5 * counts.memory.shape[1])


def has_room(counts: Counts, parameters: ActorParameters) -> bool:
    """Whether a sleep could look for hidden states."""
    cells = parameters.replay_cells
    return (
        parameters.replays > 0
        and cells_needed(counts) <= cells
        and len(counts.links) * power_of_two(cells) ** 2 <= MOST_LINKS
    )


def is_puzzled(counts: Counts) -> bool:
    """Whether moves have had several outcomes, which hidden states might explain."""
    return _unexplained(counts.links[:, 1:]) + _unexplained(counts.memory) >= LEAST_PUZZLE


def cost(counts: Counts, chances: Array) -> float:
    """The nats that it takes to state the map, and then the walk by its help. Errors in rewards add to it."""
    entries = np.minimum(counts.links[:, 1:], 1).sum() + np.minimum(counts.memory, 1).sum()
    return float(
        entries * math.log(len(counts.memory))
        - np.log(chances + 1e-6).sum()
        + REWARD_NATS * _reward_errors(counts)
    )


def _shuffled(learned: ActorMap) -> Steps:
    """The stored episodes in a random order, since counts fade in replay, and the policy has changed along the walk."""
    steps = learned.steps._replace(actions=np.append(NONE, learned.steps.actions[1:]))
    episodes = np.split(np.arange(len(steps.actions)), np.flatnonzero(steps.actions == NONE)[1:])
    order = stream(learned.seed, "episodes", learned.rows).permutation(len(episodes))
    return steps.part(np.concatenate([episodes[number] for number in order]))


def _tidied(links: Array, memory: Array, before: Counts) -> Counts:
    """Keep the cells in use, with those that stand between episodes made one, and first."""
    used, between = memory.sum(axis=1) > store.LEAST_USE, memory.argmax(axis=1) == 0
    into = np.column_stack([used & between, np.eye(len(used))[:, used & ~between]])
    links, memory = into.T @ links @ into, into.T @ memory[:, : before.memory.shape[1]]
    links[links < store.LEAST_COUNT], memory[memory < store.LEAST_COUNT] = 0, 0
    links[:, :, 0], links[1:, 0], memory[0, 1:], memory[1:, 0] = 0, 0, 0, 0
    totals = links[:, 1:].sum(axis=2)
    further = np.maximum(np.minimum(links[:, 1:], 1).sum(axis=2) - 1, 0).sum()
    tallies = np.array([further, np.log(np.maximum(totals, 1)).sum(), *before.tallies[2:]])
    return replace(no_counts(len(links), *memory.shape), links=links, memory=memory, tallies=tallies)


def _in_contexts(counts: Counts, fork: tuple[int, ...]) -> tuple[Array, Array]:
    """Give each cell a twin. The fork's commonest outcome leads into one copy, and the others into the second."""
    (action, cell), cells = fork, len(counts.memory)
    links, outcomes = np.kron(np.eye(2), counts.links) / 2, counts.links[fork] / 2
    commonest = np.arange(cells) == outcomes.argmax()
    links[action, [cell, cell + cells]] = np.append(outcomes * commonest, outcomes * ~commonest)
    return links, np.tile(counts.memory, (2, 1)) / 2


class Sleep:
    """Each method is a series of replays, and returns links and a memory whose rewards are still to be learned."""

    def __init__(self, learned: ActorMap, open_replayer: Callable[[Map, Array, Array], Replayer]) -> None:
        self.learned, self._open, self._steps = learned, open_replayer, _shuffled(learned)
        self._cells, self._actions = learned.parameters.replay_cells, len(learned.action_labels)

    def _replayed(self, links: Array, memory: Array, replays: int, *, innate: bool, **signals: Any) -> Counts:
        learned, steps, cells, actions = self.learned, self._steps, self._cells, self._actions
        walk, heard = np.column_stack(steps[:2]), np.outer(steps.rewards, (1, 0))
        shared = {
            name: getattr(learned.parameters, name)
            for name in ("link_rule", "memory_rule", "third_factor_period")
        }
        start, spare = (
            bare_map(cells, actions, 1, learned.seed, offers=0, **shared, **signals),  # it chose its moves
            (0, cells - len(memory)),
        )
        rows = max(replays * min(len(walk), AMPLE_ROWS), min(replays, LEAST_PASSES) * len(walk))
        schedule = Schedule(walk, 0, rows, cells, start.parameters, learned.seed, learned.rows, heard)
        kept = schedule.horizon / len(walk)
        links, memory = kept * np.pad(links, ((0, 0), spare, spare)), kept * np.pad(memory, (spare, (0, 0)))
        if innate:
            links, memory = with_innate_links(links, memory, learned.seed, learned.rows)
        replayer = self._open(start, links, memory)
        for number in range(schedule.total):
            replayer.replay_all([schedule.planned(number)], (), ())
        return _tidied(*replayer.learned(), learned.counts)

    def _from(self, counts: Counts, **signals: Any) -> Counts:
        """A cell for each symbol is a poor start, since no new cell can compete with it. So is a full house."""
        cells, symbols = counts.memory.shape
        start = counts if symbols < cells <= 0.75 * self._cells else no_counts(self._actions, 0, symbols)
        return self._replayed(
            start.links, start.memory, self.learned.parameters.replays, innate=True, **signals
        )

    def split(self, counts: Counts) -> Counts:
        """No cell rests here, since that also merges states whose difference shows only several steps later."""
        return self._from(counts, resting=0)

    def merged(self, counts: Counts) -> Counts:
        return self._from(counts)

    def in_contexts(self, counts: Counts) -> Iterator[Counts]:
        """If rewards are mispredicted, ask for each of the busiest forks whether its outcome is worth remembering."""
        if not self.learned.parameters.context_cells:
            return
        if _reward_errors(counts) < LEAST_PUZZLE or 2 * len(counts.memory) > self._cells:
            return
        onward = counts.links * (counts.ended <= counts.memory.sum(axis=1) / 2)
        traffic = onward.sum(axis=2) - onward.max(axis=2)
        for fork in np.argsort(-traffic, axis=None, kind="stable")[:FORKS]:
            if traffic.flat[fork] >= LEAST_PUZZLE:
                start = _in_contexts(counts, divmod(int(fork), len(counts.memory)))
                yield self._replayed(*start, LEAST_PASSES, innate=False, resting=0, recruiting=0)
