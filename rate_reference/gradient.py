"""The paper's loss and its full double-sum rules (Eq 25 to 35).

The rules are linear in the embeddings, so they hold for Q and V and, multiplied by W, for Θ and Ψ.
"""

import numpy as np

from rate_reference.features import Array


def gaussian_kernel(q: Array, moved: Array, alpha: float) -> Array:
    """exp ψ_ij, between each state s_i and each moved state s'_j."""
    return np.exp(-alpha * ((q[:, None] - moved[None]) ** 2).sum(axis=-1))


def loss(q: Array, moved: Array, belief: Array, evidence: Array, alpha: float) -> float:
    """The cross entropy of the next observation (Eq 29)."""
    reached = gaussian_kernel(q, moved, alpha) @ belief
    return float(np.log(reached.sum()) - np.log(evidence @ reached))


def expected_arrival(kernel: Array, belief: Array, moved: Array) -> Array:
    """For each state i, the mean of s'_j over the states j that may have led to it.

    With g_i = posterior_i − prior_i, the weight γ_ij û_j of Eq 35 is g_i times û_j δ_ij / Σ_j û_j δ_ij.
    So the sums over j in Eq 33 and 34 are this mean. A state that nothing reaches takes the belief's mean.
    """
    weights = np.maximum(kernel, 0) * belief
    weights[weights.sum(axis=1) == 0] = belief
    return weights @ moved / weights.sum(axis=1, keepdims=True)


def paper_update(q: Array, action: Array, belief: Array, gain: Array, kernel: Array) -> tuple[Array, Array]:
    """ΔQ and Δv for unit rates (Eq 33 and 34). `kernel[i, j]` is δ(φ(s_i), φ(s'_j))."""
    pull = gain[:, None] * (expected_arrival(kernel, belief, q + action) - q)
    return pull, -pull.sum(axis=0)
