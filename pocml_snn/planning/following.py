"""An actor that is led along an animal's walk, and says at each step what it makes of the moves on offer."""

import math
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components.value import CODE_RANGE
from pocml_snn.learners.acting.appraisal import appraise
from pocml_snn.learners.acting.map import ActorMap
from pocml_snn.learners.acting.mind import Mind
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.planning.actor import Actor
from pocml_snn.worlds.walk import Walk

LEAST_CHANCE = math.exp(-CODE_RANGE)  # that a latency can code, and so that of something never seen
KNEE = 2.0  # steps. A move with no known way on trails by 1/(1 − γ), and a few such would decide a whole fit
FAINT = 0.1  # of the largest reward: smaller worths are told apart by their difference, and not their ratio


class Follower(Actor):
    """It learns as any actor does. It plans for its exploration bonus too if `exploring`, and else for rewards alone.

    After `arrive`, `surprise` and `entropy` are in bits. By action, `worth` and `bonus` are means over the belief,
    and `lead` is the worth less that of the best move on offer, in steps of discount, compressed beyond two.
    """

    def __init__(
        self, start: ActorMap, engine: str, backend: str, *, exploring: bool, senses_of: Walk | None = None
    ) -> None:
        super().__init__(start, engine, backend=backend)
        if senses_of is not None:
            self._prepare_for(senses_of)
        self._exploring, self._largest = exploring, float(abs(start.counts.tallies[2:]).max())
        self._mind.watch(self._play)
        self.surprise = self.entropy = math.nan
        self.worth = self.lead = self.bonus = np.zeros(len(start.action_labels))

    def _play(self, mind: Mind, rows: Rows) -> Activity:
        activity = mind.engine.run(rows, predicting=True)
        self.surprise = max(0.0, -math.log2(max(activity.readouts["chance"][-1], LEAST_CHANCE)))
        return activity

    def arrive(self, action: int, observation: Any, reward: float, ends: bool, offered: Array) -> None:
        """Take a row of the walk. The action is -1 on the first row of an episode."""
        reward *= action != NONE
        self._observe(action, observation, reward, ends, offered)
        belief, self._largest = self.belief, max(self._largest, abs(reward))
        (held,) = belief.nonzero()
        self.entropy = max(0.0, float(-belief[held] @ np.log2(belief[held])))
        if ends or not offered.any():
            return
        worth, bonus = appraise(self._mind.engine, offered, exploring=self._exploring)
        here, rest = self._mind.engine.values()[held], 1 - self._start.parameters.discount
        # As in the actor's own choice, a move that it knows nothing of counts as a wasted step.
        self.worth = (
            np.where(np.isnan(worth[:, held]), here - rest * abs(here), worth[:, held]) @ belief[held]
        )
        self.bonus = bonus[:, held] @ belief[held]
        step = rest * (abs(self.worth[offered]).max() + FAINT * (self._largest or 1))
        self.lead = KNEE * np.arcsinh((self.worth - self.worth[offered].max()) / step / KNEE)
