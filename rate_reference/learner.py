"""The whole POCML, a transition at a time. It holds Q and V as their phases, Θ = WQ and Ψ = WV."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rate_reference import memory, rules
from rate_reference.counting import Timing, learn_memory
from rate_reference.features import (
    Array,
    above_floor,
    bind,
    noise_floor,
    normalise,
    phasors,
    similarity,
    superpose,
)
from rate_reference.gradient import expected_arrival
from rate_reference.lesions import Spared
from rate_reference.plasticity import SLOT, LatencyCode, Plasticity, Synapses


class AtOscillators(Synapses):
    """Adds what the oscillators' spikes would carry. Few rules ask, so it is worked out on demand."""

    @property
    def spike_phase(self) -> Array:
        return np.angle(self.bound)

    @property
    def fired(self) -> Array:
        """A rate has no spikes, so this is the chance that the oscillator would fire."""
        return np.minimum(np.abs(self.bound) / min(1, 1.8 * np.linalg.norm(self.belief) or 1), 1)


def awake(code: LatencyCode, pre: float, posterior: Array) -> Timing:
    """The times of a theta cycle, whose last slot fires the posterior."""
    return Timing(pre, code.spikes(posterior, 3 * SLOT), 4 * SLOT - code.step)


def surprise_at(seen: int, prior: Array, prediction: Array) -> float:
    """1 - p(what is seen). With an empty prior nothing was expected, so it is 1."""
    return 1.0 if not np.count_nonzero(prior) else 1 - prediction[seen] if seen >= 0 else 0.0


def _one_hot(index: int, length: int, value: float = 1.0) -> Array:
    vector = np.zeros(length)
    vector[index] = value
    return vector


class Rates(NamedTuple):
    theta: float = 0.0
    psi: float = 0.0
    memory: float = 0.0
    third_factor: float = 1.0
    reward: float = 0.0
    plateau: float = 0.0

    def broadcast(self, surprise: float) -> dict[str, Any]:
        return {
            "third_factor": self.third_factor,
            "reward": self.reward,
            "plateau": self.plateau,
            "surprise": surprise,
        }


@dataclass
class Learner:
    """`theta`, `psi` and `counts` have a row per state or action, and are changed in place.

    With `theta_back`, the read-out has weights of its own, which learn by `back_rule`.
    """

    theta: Array
    psi: Array
    counts: Array
    depression: float = 1.0  # λ
    floor: float = 3.5
    leak: float = 0.001
    pseudo_count: float = 0.01
    theta_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.paper_theta))
    psi_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.paper_psi))
    memory_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.counts))
    theta_back: Array | None = None
    back_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.paper_theta))
    in_use: Array | None = None  # states outside this mask take no part
    code: LatencyCode = LatencyCode()  # noqa: RUF009 (immutable)
    spared: Spared = Spared()  # noqa: RUF009 (immutable)

    def __post_init__(self) -> None:
        self.belief = np.zeros(len(self.theta))
        self.visits = self.counts.sum(axis=1)
        self.mask = np.ones(len(self.theta)) if self.in_use is None else self.in_use.astype(float)
        self.bound: Array | None = None  # the oscillators after the last move
        self.cells_in_use: Any = max(self.mask.sum(), 1)
        self.leak_per_state = self.leak / self.cells_in_use
        if self.spared.states is not None:
            self.mask = self.mask * self.spared.states
        self.masked = not self.mask.all()
        self.read_floor = self.floor * self.spared.oscillator_share**0.5
        self.refresh()

    def refresh(self) -> None:
        """Recompute the features, after the phases were changed from outside."""
        self.states, self.actions = phasors(self.theta), phasors(self.spared.shifts(self.psi))
        self.readers = self.states if self.theta_back is None else phasors(self.theta_back)

    def step(
        self,
        action: int,
        seen: int,
        *,
        teacher: int = -1,
        starting: bool = False,
        symbols: int | None = None,
        rates: Rates = Rates(),  # noqa: B008 (immutable)
    ) -> tuple[Array, Array, Array]:
        """Move, predict, observe and learn. Return the prior, the prediction and the posterior.

        An action, observation or teacher of -1 is absent. A teacher clamps the posterior.
        """
        symbols, seen = symbols or self.counts.shape[1], self.spared.observation(seen)
        prior, bound = np.zeros(len(self.theta)), None
        if action >= 0:
            bound, matches = self._moved(action)
            floor = noise_floor(self.belief, len(bound), self.read_floor)
            prior = self.prior_from(matches, floor, self.spared.action(action))
        prediction = memory.predict_observation(self.counts, self.visits, prior, symbols, self.pseudo_count)
        posterior = self._posterior(prior, seen, teacher, starting, symbols)
        if rates.theta or rates.psi or rates.memory:
            every_cycle = self.theta_rule.every_cycle or self.memory_rule.every_cycle
            cells = np.arange(len(prior)) if every_cycle else (prior + posterior).nonzero()[0]
            signals = rates.broadcast(surprise_at(seen, prior, prediction))
            if bound is not None and (rates.theta or rates.psi):
                activity = {"prior": prior[cells][:, None], "posterior": posterior[cells][:, None]}
                self._learn_map(cells, activity, signals, action, bound, rates)
            if rates.memory:
                given = {"prior": prior, "posterior": posterior, "seen": seen, "symbols": symbols}
                self._count(cells, signals | given | {"visits": self.visits, "rate": rates.memory}, posterior)
        self.memory_rule.now += 4 * SLOT
        self.belief, self.bound = posterior, bound
        return prior, prediction, posterior

    def _moved(self, action: int) -> tuple[Array, Array]:
        """The oscillators after a move, and each state's similarity to them."""
        bound = self.spared.sounding(bind(superpose(self.states, self.belief), self.actions[action]))
        return bound, similarity(self.readers, bound)

    def _count(self, cells: Array, given: dict[str, Any], fired: Array) -> None:
        """What is seen reaches the rule only once the prediction has been made, at the end of the prior's slot."""
        timed = self.memory_rule.timed
        timing = awake(self.code, 3 * SLOT - self.code.step, fired) if timed else None
        learn_memory(self.memory_rule, self.counts, cells, given, timing)
        changed = slice(None) if timed else cells
        self.visits[changed] = self.counts[changed].sum(axis=1)

    def prior_from(self, matches: Array, floor: float, action: int) -> Array:
        """The prior, given each state's similarity to the bound belief (Eq 19)."""
        prior = above_floor(matches, floor)
        return normalise(prior * self.mask) if self.masked else prior

    def _posterior(self, prior: Array, seen: int, teacher: int, starting: bool, symbols: int) -> Array:
        if teacher >= 0:
            return _one_hot(teacher, len(prior), self.mask[teacher])
        if seen < 0:
            return normalise(
                self.mask * (self.visits + self.pseudo_count if starting else prior + self.leak_per_state)
            )
        if starting:
            return normalise(self.mask * memory.infer_state(self.counts, seen, symbols, self.pseudo_count))
        evidence = memory.likelihood(self.counts, self.visits, seen, symbols, self.pseudo_count)
        return memory.bayes(prior, self.mask * evidence, self.leak_per_state)

    def _learn_map(
        self,
        cells: Array,
        activity: dict[str, Array],
        signals: dict[str, Any],
        action: int,
        bound: Array,
        rates: Rates,
    ) -> None:
        (held,) = self.belief.nonzero()
        fired = self.spared.action(action) >= 0
        shift = self.psi[action] if fired else np.zeros(len(bound))
        moved = self.theta.take(held, axis=0) + shift
        belief = self.belief[held]
        oscillators = {
            "bound": bound,
            "belief": belief,
            "expected_phase": moved[0] if len(held) == 1 else belief @ moved if len(held) else shift,
            **signals,
        }
        shared = activity | oscillators | {"rate": rates.theta, "depression": self.depression}
        shared["gain"] = activity["posterior"] - self.depression * activity["prior"]
        if len(held) > 1:
            kernel = (self.readers[cells].conj() @ bind(self.states[held], self.actions[action]).T).real
            shared["expected_phase"] = expected_arrival(kernel, belief, moved)

        pathways = [(self.theta, self.states, self.theta_rule)]
        if self.theta_back is not None:
            pathways.append((self.theta_back, self.readers, self.back_rule))
        for phases, features, rule in pathways:
            errors = phases.take(cells, axis=0) - shared["expected_phase"]
            s = AtOscillators(**shared, feedback=shared["gain"] * errors)
            rule.apply("theta", phases, cells, s)
            features[cells] = phasors(phases.take(cells, axis=0))

        if rates.psi and (fired or self.psi_rule.every_cycle):
            moves = np.arange(len(self.psi)) if self.psi_rule.every_cycle else np.array([action])
            active = _one_hot(action, len(self.psi), fired)[moves][:, None]
            s = AtOscillators(**oscillators, rate=rates.psi, active=active, feedback=s.feedback.sum(axis=0))
            self.psi_rule.apply("psi", self.psi, moves, s)
            self.actions[moves] = phasors(self.spared.shifts(self.psi).take(moves, axis=0))
