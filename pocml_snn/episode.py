"""Closed-loop filtering, a step at a time."""

import numpy as np

from pocml_snn.arrays import NONE, Array
from pocml_snn.cognitive_map import CognitiveMap
from pocml_snn.engines.interface import Engine, Rows
from pocml_snn.errors import InputError, unknown_name


class Episode:
    """Tracks the belief while the caller chooses the moves. Nothing is learned. `Agent.episode` makes one."""

    def __init__(self, engine: Engine, cognitive_map: CognitiveMap) -> None:
        self._engine, self._map, self._row = engine, cognitive_map, 0

    def start(self, observation: str, state: str | None = None) -> Array:
        """Begin anew, at a place that is told or else inferred from the memory (Eq 24). Return the belief."""
        return self._advance(NONE, observation, NONE if state is None else self._index("state", state))

    def step(self, action: str, observation: str) -> Array:
        """Take in a move and what is seen after it. Return the posterior over the map's states."""
        if not self._row:
            raise InputError("call start before the first step of an episode")
        return self._advance(self._index("action", action), observation, NONE)

    def _index(self, kind: str, label: str) -> int:
        labels = getattr(self._map, f"{kind}_labels")
        if str(label) not in labels:
            raise unknown_name(kind, str(label), labels)
        return int(labels.index(str(label)))

    def _advance(self, action: int, observation: str, teacher: int) -> Array:
        known = self._map.observation_labels
        seen = known.index(str(observation)) if str(observation) in known else NONE
        inputs = (action, seen, teacher, action == NONE, len(known), 0.0, 0.0, 0.0, 0.0)
        activity = self._engine.run(Rows(self._row, *(np.array([value]) for value in inputs)))
        self._row += 1
        return activity.posteriors[0]
