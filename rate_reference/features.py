"""Random Fourier features: the kernel, superposition, binding and the read-out (Eq 5 to 7, 18, 19, 21).

Embeddings and phases have a row per state or action, so `q` is the transpose of the paper's Q.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def random_projection(features: int, dimensions: int, alpha: float, rng: np.random.Generator) -> Array:
    """W, with the variance 2α that gives the kernel exp(−α‖x − y‖²)."""
    return rng.normal(scale=np.sqrt(2 * alpha), size=(features, dimensions))


def phasors(phases: Array) -> Array:
    """φ(x) = exp(i·phases) for the phases Wx (Eq 5).

    Single precision is ten times as fast, and its error is far below the features' own noise.
    """
    angles = phases.astype(np.float32)
    features = np.empty(angles.shape, dtype=np.complex64)
    features.real, features.imag = np.cos(angles), np.sin(angles)
    return features


def similarity(rows: Array, vector: Array) -> Array:
    """δ between each row of features and one vector of them (Eq 6)."""
    # Re(a†b) is the dot product of the real and imaginary parts, side by side.
    parts = rows.real.dtype
    products = rows.view(parts).dot(vector.astype(rows.dtype, copy=False).view(parts))
    return np.divide(products, len(vector), dtype=float)


def superpose(states: Array, belief: Array) -> Array:
    """φ(Q)û (Eq 21)."""
    (held,) = belief.nonzero()
    # Copying every row would cost several times as much as the sum.
    rows = states if len(held) == len(belief) else states.take(held, axis=0)
    return belief[held].astype(states.dtype).dot(rows)


def bind(state: Array, action: Array) -> Array:
    """Move every state of a superposition at once (Eq 7 and 18)."""
    return state * action


def noise_floor(belief: Array, features: int, level: float) -> float:
    """`level` standard deviations of the similarity between a superposition and an unrelated state."""
    return level * math.sqrt(belief.dot(belief) / (2 * features))


def normalise(weights: Array) -> Array:
    """Scale to sum 1. Where nothing is left, nothing is returned: all zeros."""
    total = weights.sum()
    return weights / total if total > 0 else weights


def above_floor(similarities: Array, floor: float) -> Array:
    """The prior over states (Eq 19), from what the similarities have above the floor."""
    return normalise(np.maximum(similarities - floor, 0))
