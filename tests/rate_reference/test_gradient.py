import numpy as np
import pytest

from rate_reference import features, gradient, metrics
from rate_reference.learner import Learner, Rates

ALPHA = 1.5


def case(seed):
    rng = np.random.default_rng(seed)
    q, v = rng.normal(scale=0.4, size=(5, 3)), rng.normal(scale=0.4, size=3)
    belief, evidence = rng.dirichlet(np.ones(5)), rng.uniform(0.05, 1, 5)
    kernel = gradient.gaussian_kernel(q, q + v, ALPHA)
    prior = features.normalise(kernel @ belief)
    gain = features.normalise(prior * evidence) - prior
    return q, v, belief, evidence, gradient.paper_update(q, v, belief, gain, kernel)


def finite_differences(function, point, step=1e-6):
    slopes = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return slopes


@pytest.mark.parametrize("seed", range(5))
def test_the_rules_descend_the_loss(seed):
    q, v, belief, evidence, (delta_q, delta_v) = case(seed)
    # Eq 33 is a semi-gradient: the moved states are held fixed.
    slope_q = finite_differences(lambda x: gradient.loss(x, q + v, belief, evidence, ALPHA), q)
    slope_v = finite_differences(lambda x: gradient.loss(q, q + x, belief, evidence, ALPHA), v)
    assert 2 * ALPHA * delta_q == pytest.approx(-slope_q, abs=1e-7)
    assert 2 * ALPHA * delta_v == pytest.approx(-slope_v, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_learner_applies_the_double_sum_to_its_phases(seed):
    q, v, belief, evidence, (delta_q, delta_v) = case(seed)
    projection = features.random_projection(200_000, 3, ALPHA, np.random.default_rng(seed))
    counts = 1e6 * np.column_stack([evidence, 1 - evidence])
    learner = Learner(q @ projection.T, v[None] @ projection.T, counts, floor=0, leak=1e-9)
    learner.belief = belief
    learner.step(0, 0, rates=Rates(theta=1, psi=1))
    back = np.linalg.pinv(projection).T
    sampling_error = min(0.003, np.abs(delta_q).max() / 7)  # far below the change itself
    assert learner.theta @ back - q == pytest.approx(delta_q, abs=sampling_error)
    assert (learner.psi @ back)[0] - v == pytest.approx(delta_v, abs=sampling_error)


def test_the_metrics_on_numbers_worked_out():
    predictions = np.array([[0.8, 0.2], [0.4, 0.6], [0.5, 0.5]])
    assert metrics.next_observation_confidence(predictions, np.array([0, 0, -1])) == pytest.approx(0.4)
    moves = np.array([[0, 0, 1], [1, 0, 0], [1, 0, 1]])
    assert metrics.state_action_confidence(predictions, moves) == pytest.approx((0.2 + 0.4 + 0.5) / 3)
    q, v = np.array([[0.0, 0], [4, 0]]), np.array([[4.0, 3]])
    assert metrics.distance_ratio(q, v, moves) == pytest.approx((3 / 4 + np.sqrt(73) / 4) / 2)
