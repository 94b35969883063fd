"""The count memory, read both ways, and Bayes' rule (Eq 20, 22 to 24).

`counts` has a row per state and a column per observation. A state's pseudo-count is spread evenly over
the first `symbols` observations, so a state never met predicts them all equally.
"""

import numpy as np

from rate_reference.features import Array, normalise


def likelihood(counts: Array, visits: Array, seen: int, symbols: int, pseudo_count: float) -> Array:
    """p(seen | state), for each state. `visits` holds the row sums of `counts`."""
    return (counts[:, seen] + pseudo_count / symbols) / (visits + pseudo_count)


def predict_observation(
    counts: Array, visits: Array, prior: Array, symbols: int, pseudo_count: float
) -> Array:
    """p(observation) under a prior (Eq 23). An empty prior predicts all equally."""
    (held,) = prior.nonzero()
    if not len(held):
        return (np.arange(counts.shape[1]) < symbols) / symbols
    weights = prior[held] / (visits[held] + pseudo_count)
    prediction = weights.dot(counts.take(held, axis=0))
    prediction[:symbols] += weights.sum() * pseudo_count / symbols
    return prediction


def infer_state(counts: Array, seen: int, symbols: int, pseudo_count: float) -> Array:
    """p(state | seen) from experience alone (Eq 24)."""
    return normalise(counts[:, seen] + pseudo_count / symbols)


def bayes(prior: Array, evidence: Array, leak: float) -> Array:
    """The posterior (Eq 20). Each state keeps the prior `leak`, so that a surprise is not 0/0."""
    return normalise((prior + leak) * evidence)
