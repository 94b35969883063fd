"""How far the engines' beliefs are from each other, and from an exact filter's, where places look alike."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.analysis.exact import exact_filter
from pocml_snn.model.damage import without_circuit_damage
from pocml_snn.model.engine import ENGINES
from pocml_snn.worlds.task import Task
from pocml_snn.worlds.walk import Walk, draw_symbols, translate

EPISODE_STEPS, EPISODES, SYMBOLS = 10, 50, 4
AGAINST_EXACT = [f"{engine}_exact_{kind}_tv" for kind in ("posterior", "prediction") for engine in ENGINES]


def _filled(beliefs: Array) -> Array:
    """An empty belief counts as uniform, as it does in Bayes' rule."""
    return np.where(beliefs.any(axis=1, keepdims=True), beliefs, 1 / beliefs.shape[1])


def belief_distances(
    cognitive_map: CognitiveMap, walk: Walk, seed: int, backend: str, task: Task | None = None
) -> dict[str, float | None]:
    """Return "belief_tv" and, given the task that made the walk, the distances named in `AGAINST_EXACT`."""
    distances: dict[str, float | None] = dict.fromkeys(["belief_tv", *AGAINST_EXACT])
    walk, known = walk[: EPISODES * (EPISODE_STEPS + 1)], cognitive_map.observation_labels
    drawn, symbols = draw_symbols(len(known) + 1, SYMBOLS, seed)

    def relabelled(source: Any) -> Any:
        seen = drawn[translate(source.observations, source.observation_labels, known)]
        return replace(source, observations=seen, observation_labels=symbols)

    actions = np.where(np.arange(len(walk)) % (EPISODE_STEPS + 1) == 0, NONE, walk.actions)
    episodes = replace(relabelled(walk), actions=actions)
    if not episodes.transitions:
        return distances

    def apart(one: Array, other: Array) -> float:
        """Half the sum of the differences, even where `other` has mass at places that have no column."""
        return float(np.maximum(one - other, 0)[~episodes.starts].sum(axis=1).mean())

    memory = cognitive_map.memory @ np.eye(SYMBOLS)[drawn[:-1]]
    aliased = replace(cognitive_map, memory=memory, observation_labels=symbols)
    maps = aliased, aliased.with_parameters(without_circuit_damage(aliased.parameters))
    found = {
        engine: Agent(start, engine, backend=backend).predict(episodes, known_start=False)
        for engine, start in zip(ENGINES, maps, strict=True)
    }
    distances["belief_tv"] = apart(*(_filled(each.priors) for each in found.values()))
    if task is None or task.observation_noise:  # noise that was even over the old symbols is not over the new
        return distances
    predictions, posteriors = exact_filter(replace(task, world=relabelled(task.world)), episodes)
    places = translate(np.arange(len(aliased.theta)), aliased.state_labels, task.world.state_labels)
    for engine, own in found.items():
        distances[f"{engine}_exact_prediction_tv"] = apart(own.predictions, predictions)
        if aliased.names_states:
            held = _filled(own.posteriors)
            distances[f"{engine}_exact_posterior_tv"] = apart(held, posteriors[:, places] * (places != NONE))
    return distances


def belief_tv(
    cognitive_map: CognitiveMap, walk: Walk, seed: int = 0, *, backend: str = "auto"
) -> float | None:
    """Return the mean total variation between the two engines' priors on one map.

    The walk is cut into at most 50 episodes of 10 steps from an unknown start, and it and the memory are
    relabelled with 4 symbols. An empty prior counts as uniform, as it does in Bayes' rule.
    """
    return belief_distances(cognitive_map, walk, seed, backend)["belief_tv"]
