"""The choice rule, a softmax with a lapse rate, and its fit by maximum likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array

LARGEST_WEIGHT = 50.0  # where a regressor decides every choice, the likelihood has no peak
LEAST_LAPSE, FIRST_LAPSES = 1e-4, (0.02, 0.3)


@dataclass(frozen=True, eq=False)
class Choices:
    """For each move made: the `rows` that it led to, whether it is `held_out`, and how many were `offered`.

    For each move on offer, in that order: its `actions`, whether it was `taken`, and the `regressors` by name.
    """

    rows: Array
    held_out: Array
    offered: Array
    actions: Array
    taken: Array
    regressors: Mapping[str, Array] = field(default_factory=dict)

    @property
    def fitted(self) -> Array:
        """The moves of the training that were a choice."""
        return ~self.held_out & (self.offered > 1)

    @property
    def scored(self) -> Array:
        """The held-out moves that were a choice."""
        return self.held_out & (self.offered > 1)


def _summed(values: Array, offered: Array, gather: np.ufunc = np.add) -> Array:
    return gather.reduceat(values, np.cumsum(offered) - offered)


def _softmax(scores: Array, offered: Array) -> Array:
    odds = np.exp(scores - _summed(scores, offered, np.maximum).repeat(offered))
    return odds / _summed(odds, offered).repeat(offered)


@dataclass(frozen=True)
class ChoiceRule:
    """A move has the chance (1 − lapse) · softmax(Σ weight × regressor) + lapse / (moves on offer).

    A fitted rule has the standard `errors` of its weights and lapse. It has no weight for a regressor that never
    told two moves apart.
    """

    weights: Mapping[str, float]
    lapse: float = 0.0
    errors: Mapping[str, float] = field(default_factory=dict)

    def chances(self, regressors: Mapping[str, Array], offered: Array) -> Array:
        """Return the chance of each move on offer. `offered` counts them, for each choice."""
        scores = sum((x * regressors[name] for name, x in self.weights.items()), np.zeros(offered.sum()))
        return (1 - self.lapse) * _softmax(scores, offered) + self.lapse / offered.repeat(offered)

    def bits(self, choices: Choices) -> Array:
        """Return −log₂ of the chance of each move made."""
        return -np.log2(self.chances(choices.regressors, choices.offered)[choices.taken])


def fitted_rule(choices: Choices, names: Sequence[str]) -> ChoiceRule:
    """Fit to the training. Without a lapse the problem is convex, and that answer is the start."""
    own, offered = choices.fitted.repeat(choices.offered), choices.offered[choices.fitted]
    taken, table = choices.taken[own], np.column_stack([choices.regressors[name][own] for name in names])
    table = table - (_summed(table, offered) / offered[:, None]).repeat(offered, axis=0)
    varied = abs(table).max(axis=0) > 1e-9
    names, scales = (
        [name for name, kept in zip(names, varied, strict=True) if kept],
        table[:, varied].std(axis=0),
    )
    table = table[:, varied] / scales

    def scores(point: Array) -> tuple[Array, Array]:
        soft, lapse = _softmax(table @ point[:-1], offered), point[-1]
        chance = (1 - lapse) * soft[taken] + lapse / offered
        slopes = ((1 - lapse) * soft[taken])[:, None] * (
            table[taken] - _summed(soft[:, None] * table, offered)
        )
        return np.log(chance), np.column_stack([slopes, 1 / offered - soft[taken]]) / chance[:, None]

    def best(weights: Array, lapse: float, most_lapse: float) -> Any:
        return scipy.optimize.minimize(
            lambda point: tuple(-each.sum(axis=0) for each in scores(point)),
            np.append(weights, lapse),
            jac=True,
            method="L-BFGS-B",
            bounds=[*((-LARGEST_WEIGHT, LARGEST_WEIGHT) for _ in names), (LEAST_LAPSE, most_lapse)],
        )

    first = best(np.zeros(len(names)), LEAST_LAPSE, LEAST_LAPSE)
    tries = [first, *(best(first.x[:-1] / (1 - lapse), lapse, 1.0) for lapse in FIRST_LAPSES)]
    point = min(tries, key=lambda found: found.fun).x
    slopes, units = scores(point)[1], np.append(scales, 1)
    information = slopes.T @ slopes + 1e-9 * np.eye(len(point))
    errors = np.sqrt(np.diag(np.linalg.inv(information))) / units
    *weights, lapse = (point / units).tolist()
    return ChoiceRule(
        dict(zip(names, weights, strict=True)),
        lapse,
        dict(zip([*names, "lapse"], errors.tolist(), strict=True)),
    )
