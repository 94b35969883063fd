"""Thin layers over the reference: the rate CML, and the exact filter."""

import numpy as np

from pocml_snn.arrays import Array
from pocml_snn.worlds.world import World
from rate_reference import cml, planning

random_embeddings = cml.random_embeddings


class RateCML:
    def __init__(self, q: Array, v: Array) -> None:
        self._q, self._v = q.copy(), v.copy()

    def learn(self, moves: Array, eta_q: float, eta_v: float) -> Array:
        """Learn from rows of (state, action, state reached). Return the length of each error."""
        return np.array([cml.learn(self._q, self._v, s, a, to, eta_q, eta_v) for s, a, to in moves.tolist()])

    def choose(self, state: int, goal: int, offered: Array) -> int:
        return cml.choose(self._q, self._v, state, goal, offered)

    def weights(self) -> tuple[Array, Array]:
        return self._q, self._v

    def close(self) -> None:
        """Nothing runs between calls."""


class ExactFilter:
    """Tracks the belief as an `Episode` does, but knows the world itself."""

    def __init__(self, world: World) -> None:
        self._world = world

    def start(self, observation: str) -> Array:
        seen = self._world.observation_labels.index(observation)
        self._belief = planning.first_belief(self._world.observations, seen)
        return self._belief

    def step(self, action: str, observation: str) -> Array:
        world = self._world
        made, seen = world.action_labels.index(action), world.observation_labels.index(observation)
        self._belief = planning.next_belief(world.transitions, world.observations, self._belief, made, seen)
        return self._belief
