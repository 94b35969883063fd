"""Phases for any map: while the links lead the belief along a stored walk, Θ and Ψ learn to add up, modulo 2π.

Each oscillator settles alone. A cell that is entered moves its phase towards the oscillator's spike, and the action
moves its own the other way.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rate_reference import rules
from rate_reference.features import Array, phasors
from rate_reference.learner import AtOscillators, Rates, surprise_at
from rate_reference.links import LinkedLearner
from rate_reference.plasticity import Plasticity, Synapses

# A move teaches only as far as it led from one cell to another. A widely split belief would draw the phases of unlike
# cells together, but one that is split between two copies of a place must teach both.
LEAST_ARRIVAL = 0.2


@dataclass
class RemLearner(LinkedLearner):
    """`paces` gives the rates of Θ and of Ψ for each step."""

    state_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.wrapped))
    action_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.wrapped))
    paces: Iterator[tuple[float, float]] = field(default_factory=lambda: iter(()))

    def step(self, action: int, seen: int, **given: Any) -> tuple[Array, Array, Array]:
        before, (state_rate, action_rate) = self.belief, next(self.paces, (0.0, 0.0))
        prior, prediction, posterior = super().step(action, seen, **given)
        if self.bound is None or not (state_rate or action_rate):
            return prior, prediction, posterior
        spikes = AtOscillators(bound=self.bound, belief=before)
        surprise = surprise_at(self.spared.observation(seen), prior, prediction)
        heard = given.get("rates", Rates()).broadcast(surprise) | {"fired": spikes.fired}

        arrivals = np.maximum(posterior - before, 0) * (before @ before)
        (cells,) = np.nonzero((arrivals > LEAST_ARRIVAL) | self.state_rule.every_cycle)
        arrivals *= arrivals > LEAST_ARRIVAL
        lags = spikes.spike_phase - self.theta[cells]
        lags -= 2 * np.pi * np.floor(lags / (2 * np.pi) + 0.5)
        lead = arrivals[cells] @ np.sin(lags.astype(np.float32))
        s = Synapses(**heard, rate=state_rate, active=arrivals[cells, None], lag=lags)
        self.state_rule.apply("phase", self.theta, cells, s)
        self.states[cells] = phasors(self.theta[cells])

        taken = np.arange(len(self.psi)) == self.spared.action(action)
        (moves,) = np.nonzero(taken | self.action_rule.every_cycle)
        s = Synapses(**heard, rate=action_rate, active=taken[moves, None] * 1.0, lag=-lead)
        self.action_rule.apply("phase", self.psi, moves, s)
        self.actions[moves] = phasors(self.spared.shifts(self.psi)[moves])
        return prior, prediction, posterior
