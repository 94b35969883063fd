"""The paper's three measures of a map. `moves` has a row (state, action, next state) per legal move."""

import numpy as np

from rate_reference.features import Array


def next_observation_confidence(predictions: Array, observed: Array) -> float:
    """The mean probability given to what was then observed. An observation of -1 was given none."""
    return float(np.mean(predictions[np.arange(len(observed)), observed] * (observed >= 0)))


def state_action_confidence(priors: Array, moves: Array) -> float:
    """The mean prior (Eq 19) of the true next state. `priors` has a row per move, from certainty of its start."""
    return float(np.mean(priors[np.arange(len(moves)), moves[:, 2]]))


def distance_ratio(q: Array, v: Array, moves: Array) -> float:
    """The mean of ‖s′ − (s + v)‖ / ‖s′ − s‖. Moves that stay in place have no length, and are left out."""
    start, action, end = moves[moves[:, 0] != moves[:, 2]].T
    if len(start) == 0:
        return float("nan")
    step = q[end] - q[start]
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.mean(np.linalg.norm(step - v[action], axis=1) / np.linalg.norm(step, axis=1)))
