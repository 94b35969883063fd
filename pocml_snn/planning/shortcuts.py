"""Moves never made: binding learns the geometry of an actor's links, and says where the others would lead."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.components.binding import may_fit_exactly
from pocml_snn.components.value import LEAST_EVIDENCE, SURE
from pocml_snn.learners.acting.map import ActorMap
from pocml_snn.model.map import numbered
from pocml_snn.worlds.world import World

STEPS_PER_CELL, LEAST_STEPS = 100, 2000
TRUSTED = 0.98  # the share of the moves made that binding must reproduce


def _steady_moves(links: Array) -> Array:
    """Where each move leads, by [cell, action], if that is nearly always one other cell."""
    onward = links.argmax(axis=2)
    steady = (links.max(axis=2) > np.maximum(SURE * links.sum(axis=2), LEAST_EVIDENCE)) & (
        onward != np.arange(links.shape[1])
    )
    steady[:, 0] = False
    return np.where(steady, onward, NONE).T


def _is_steady(links: Array) -> bool:
    """Whether moves that were repeated had one outcome. If not, a move made once says little of the next time."""
    totals = links[:, 1:].sum(axis=2)
    steady = (links[:, 1:].max(axis=2) > SURE * totals)[totals > 1.5]
    return bool(steady.sum() >= SURE * len(steady))


def with_shortcuts(
    learned: ActorMap, engine: str, backend: str, progress: Callable[[int, int], object] | None = None
) -> ActorMap:
    """Return the map with a link for each untried move that binding takes to a known cell."""
    if not learned.parameters.shortcuts or not learned.cells or not _is_steady(learned.counts.links):
        return learned
    counts, cells = learned.counts, numbered(learned.cells)
    totals, table = counts.links.sum(axis=2), _steady_moves(counts.links)
    untried = (
        (totals <= LEAST_EVIDENCE)
        & (counts.ended <= counts.memory.sum(axis=1) / 2)
        & (table != NONE).any(axis=0)[:, None]
    )
    untried[:, :1] = False
    if not untried.any():
        return learned
    world = World(table, np.zeros(len(cells), int), cells, learned.action_labels, ("anything",))
    if not may_fit_exactly(made := world.moves):
        return learned
    agent = Agent(CognitiveMap.blank(world, {"learner": "paper"}, learned.seed), engine, backend=backend)
    agent.learn(world.walk(max(STEPS_PER_CELL * len(cells), LEAST_STEPS), learned.seed), progress=progress)
    if (agent.next_states(made[:, 0], made[:, 1])[np.arange(len(made)), made[:, 2]] > 0.5).mean() < TRUSTED:
        return learned
    actions, origins = np.nonzero(untried)
    predicted = agent.next_states(origins, actions)
    targets = predicted.argmax(axis=1)
    sure = (predicted.max(axis=1) > SURE) & (targets != origins) & np.isin(targets, made[:, 2])
    # A new way to a cell is taken to pay as the known ways do.
    arriving = counts.links.sum(axis=(0, 1))
    paying = np.einsum("aij,ai->j", counts.links, counts.rewards) / np.maximum(arriving, 1e-30)
    links, rewards = counts.links.copy(), counts.rewards.copy()
    links[actions[sure], origins[sure], targets[sure]] = 1
    rewards[actions[sure], origins[sure]] = paying[targets[sure]]
    return replace(learned, counts=replace(counts, links=links, rewards=rewards))
