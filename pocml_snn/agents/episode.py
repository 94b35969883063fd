"""Closed-loop filtering, a step at a time."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.timing import MOST_ROWS
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.senses import require_encoder
from pocml_snn.learners import learner_of
from pocml_snn.model.engine import Engine, Rows
from pocml_snn.worlds.walk import checked_senses


class Episode:
    """Tracks the belief while the caller chooses the moves. Nothing is learned. `Agent.episode` makes one.

    An observation is a label or, where the map has an encoder, a vector or an image.
    """

    def __init__(self, engine: Engine, cognitive_map: CognitiveMap) -> None:
        self._engine: Engine | None = engine
        self._map, self._row = cognitive_map, 0
        self._inputs = learner_of(cognitive_map.parameters).inputs

    def start(self, observation: str | Array, state: str | None = None) -> Array:
        """Begin anew, at a place that is told or else inferred from the memory (Eq 24). Return the belief."""
        return self._advance(NONE, observation, NONE if state is None else self._index("state", state))

    def step(self, action: str, observation: str | Array) -> Array:
        """Take in a move and what is seen after it. Return the posterior over the map's states."""
        if not self._row:
            raise InputError("call start before the first step of an episode")
        return self._advance(self._index("action", action), observation, NONE)

    def _index(self, kind: str, label: str) -> int:
        labels = getattr(self._map, f"{kind}_labels")
        if str(label) not in labels:
            raise unknown_name(kind, str(label), labels)
        return int(labels.index(str(label)))

    def _advance(self, action: int, observation: str | Array, teacher: int) -> Array:
        if self._engine is None:
            raise InputError("this episode has ended; use it inside its `with agent.episode()` block")
        if self._row >= MOST_ROWS:
            raise InputError(f"an episode takes at most {MOST_ROWS:,} rows; open another")
        known = self._map.observation_labels
        given: dict[str, Any] = {"action": action, "teacher": teacher, "starting": action == NONE}
        if isinstance(observation, list | np.ndarray) and np.shape(observation):
            require_encoder(self._map)
            given["senses"] = checked_senses([observation])
        elif str(observation) in known:
            given["observation"] = known.index(str(observation))
        activity = self._engine.run(Rows(self._inputs, self._row, 1, symbols=len(known), **given))
        self._row += 1
        return activity.posteriors[0]
