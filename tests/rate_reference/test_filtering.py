import numpy as np
import pytest

import pocml_snn as pocml
from rate_reference import features, memory
from rate_reference.learner import Learner, Rates


def test_the_memory_both_ways_on_counts_worked_out():
    learner = Learner(np.zeros((3, 8)), np.zeros((1, 8)), np.zeros((3, 2)))
    for state, seen in [(0, 0), (0, 0), (0, 0), (0, 1), (1, 0), (1, 1)]:
        learner.step(-1, seen, teacher=state, starting=True, rates=Rates(memory=1))
    counts, visits = learner.counts, learner.visits
    assert counts.tolist() == [[3, 1], [1, 1], [0, 0]]
    forward = memory.predict_observation(counts, visits, np.array([0.5, 0.5, 0]), 2, 1e-9)
    assert forward == pytest.approx([5 / 8, 3 / 8])
    assert memory.infer_state(counts, 0, 2, 1e-9) == pytest.approx([3 / 4, 1 / 4, 0], abs=1e-8)
    assert memory.likelihood(counts, visits, 1, 2, 1e-9) == pytest.approx([1 / 4, 1 / 2, 1 / 2])
    assert memory.predict_observation(counts, visits, np.zeros(3), 2, 0.01) == pytest.approx([0.5, 0.5])


def test_a_surprise_leaves_a_belief():
    assert memory.bayes(np.array([1.0, 0, 0]), np.array([0, 0.6, 0.2]), 1e-3) == pytest.approx(
        [0, 0.75, 0.25]
    )


@pytest.mark.parametrize("seed", range(4))
def test_filtering_matches_an_exact_hidden_markov_filter(seed):
    world, rng = pocml.grid(4).relabelled(3, seed), np.random.default_rng(seed)
    projection = features.random_projection(60_000, 2, 2.0, rng)
    steps = np.array([[0, 1], [0, -1], [-1, 0], [1, 0]])  # up, down, left, right
    emits = np.eye(3)[world.observations]
    learner = Learner(2 * world.positions @ projection.T, 2 * steps @ projection.T, 1000 * emits)
    walk, doubt = world.walk(12, seed), 0
    exact = np.ones(16)
    for action, seen in zip(walk.actions, walk.observations, strict=True):
        if action >= 0:
            leads = world.transitions[:, action]
            exact = np.bincount(leads[leads >= 0], exact[leads >= 0], minlength=16)
        exact = exact * emits[:, seen] / (exact @ emits[:, seen])
        *_, posterior = learner.step(action, seen, starting=action < 0)
        doubt += exact.max() < 0.9
        assert posterior == pytest.approx(exact, abs=0.015)
    assert doubt
