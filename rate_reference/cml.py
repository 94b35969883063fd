"""The Cognitive Map Learner of a fully observed world (Eq 1 to 4). `q` and `v` have a row per state or action."""

import numpy as np

from rate_reference.features import Array


def random_embeddings(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    return rng.normal(size=(count, dimensions)) / np.sqrt(dimensions)


def predict(q: Array, v: Array, state: int, action: int) -> Array:
    """The next state's embedding (Eq 1 and 2)."""
    return q[state] + v[action]


def learn(q: Array, v: Array, state: int, action: int, reached: int, eta_q: float, eta_v: float) -> float:
    """Apply Eq 3 and 4 in place, and return the length of the prediction error."""
    error = predict(q, v, state, action) - q[reached]
    q[reached] += eta_q * error
    v[action] -= eta_v * error
    return float(np.linalg.norm(error))


def similarities(q: Array, v: Array, state: int, goal: int) -> Array:
    """The cosine between each action and goal − current."""
    wanted = q[goal] - q[state]
    lengths = np.linalg.norm(v, axis=1) * np.linalg.norm(wanted)
    return np.divide(v @ wanted, lengths, out=np.zeros(len(v)), where=lengths > 0)


def choose(q: Array, v: Array, state: int, goal: int, offered: Array) -> int:
    """The action most similar to goal − current, among the indices in `offered`."""
    return int(offered[similarities(q, v[offered], state, goal).argmax()])
