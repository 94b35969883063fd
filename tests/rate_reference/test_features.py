import numpy as np
import pytest

from rate_reference import features as f


@pytest.mark.parametrize("alpha", [0.5, 2.0])
def test_similarity_is_the_gaussian_kernel(alpha):
    rng = np.random.default_rng(0)
    count = 40_000
    projection = f.random_projection(count, 4, alpha, rng)
    points = rng.normal(scale=0.4, size=(12, 4))
    rows = f.phasors(points @ projection.T)
    gaussian = np.exp(-alpha * ((points - points[0]) ** 2).sum(axis=1))
    assert np.ptp(gaussian) > 0.5
    assert f.similarity(rows, rows[0]) == pytest.approx(gaussian, abs=4 / np.sqrt(2 * count))


@pytest.mark.parametrize("seed", range(5))
def test_binding_moves_every_state_of_a_superposition(seed):
    rng = np.random.default_rng(seed)
    projection = f.random_projection(64, 5, 2.0, rng)
    q, v, belief = rng.normal(size=(3, 5)), rng.normal(size=5), rng.dirichlet(np.ones(3))
    bound = f.bind(f.superpose(f.phasors(q @ projection.T), belief), f.phasors(projection @ v))
    assert bound == pytest.approx(belief @ np.exp(1j * (q + v) @ projection.T), abs=1e-5)


def test_the_floor_is_the_noise_of_unrelated_states():
    rng = np.random.default_rng(1)
    belief = np.array([0.5, 0.3, 0.2])
    mixture = f.superpose(f.phasors(rng.uniform(0, 2 * np.pi, (3, 512))), belief)
    noise = f.similarity(f.phasors(rng.uniform(0, 2 * np.pi, (4000, 512))), mixture)
    assert noise.std() == pytest.approx(f.noise_floor(belief, 512, level=1), rel=0.08)


def test_the_read_out_subtracts_the_floor_and_may_be_empty():
    states = f.phasors(
        np.array([[0.0, 0.0], [np.pi / 3, np.pi / 3], [np.pi, np.pi]])
    )  # similarities 1, ½, -1
    assert f.above_floor(f.similarity(states, states[0]), 0.25) == pytest.approx([0.75, 0.25, 0], abs=1e-6)
    assert not f.above_floor(f.similarity(states, states[0]), 1.5).any()
