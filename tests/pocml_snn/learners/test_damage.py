"""Each kind of damage does what it says, by the amount that it says, and compiles nothing."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.components.links import store

WORLD = pocml.grid(3)
WALK = WORLD.walk(120, seed=0)
SLOT, FEATURES = 1 / 32, 512
POPULATIONS = ["state_cells", "oscillators", "prediction_cells", "action_cells", "observation_cells"]
DAMAGE = {
    "spike_jitter": 2,
    "spike_loss": 0.3,
    "state_spike_jitter": 2,
    "state_spike_loss": 0.3,
    "frequency_spread": 0.05,
    "oscillator_lesion": 0.3,
    "state_lesion": 0.3,
    "action_lesion": 0.3,
    "observation_lesion": 0.3,
    "synaptic_noise": 0.05,
    "weight_bits": 6,
}


@cache
def blank():
    return pocml.CognitiveMap.blank(WORLD, {"features": FEATURES, "initial_scale": 1.0})


@cache
def fired(**damage):
    """The spikes of a taught walk with the phases frozen, so that each row can be set against an intact one."""
    frozen = blank().with_parameters(learn_theta=False, learn_psi=False, **damage)
    return pocml.Agent(frozen).learn(WALK, record=pocml.Record(spikes=POPULATIONS)).recording.spikes


def oscillator_times(**damage):
    """A row per transition and a column per oscillator, with NaN where it was silent."""
    cells, times = fired(**damage)["oscillators"]
    table = np.full((len(WALK), FEATURES), np.nan)
    table[(times * 8).astype(int), cells] = times
    return table[1:]


def shifts(**damage):
    return (oscillator_times(**damage) - oscillator_times() + SLOT / 2) % SLOT - SLOT / 2


def learned(start, walk=WALK, **damage):
    agent = pocml.Agent(start.with_parameters(damage))
    return agent.learn(walk), agent.map


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_reproducible_by_seed_and_compiles_nothing(name):
    _, intact = learned(blank())
    (training, first), (_, again) = (learned(blank(), **{name: DAMAGE[name]}) for _ in range(2))
    _, reseeded = learned(replace(blank(), seed=3), **{name: DAMAGE[name]})

    def same(one, other):
        return np.array_equal(one.theta, other.theta) and np.array_equal(one.memory, other.memory)

    assert training.build_seconds == 0
    assert same(first, again) and not same(first, intact) and not same(first, reseeded)


def test_jitter_moves_spikes_by_its_standard_deviation_afresh_in_each_cycle():
    moved = shifts(spike_jitter=3) * 1000
    assert np.nanstd(moved) == pytest.approx(3, rel=0.03)
    assert abs(np.nanmean(moved)) < 0.1
    assert np.nanmean(moved, axis=0).std() < 0.5 and np.nanmean(moved, axis=1).std() < 0.3
    assert np.isnan(moved).mean() < 0.01


def test_loss_drops_its_share_of_spikes_afresh_in_each_cycle():
    lost = np.isnan(shifts(spike_loss=0.3))
    assert lost.mean() == pytest.approx(0.3, abs=0.015)
    assert lost.mean(axis=0).max() < 0.5
    assert np.nanmax(np.abs(shifts(spike_loss=0.3))) == 0


def test_a_spread_of_frequencies_shifts_each_oscillator_by_its_own_share_of_the_time_that_it_rings():
    ringing = oscillator_times() % 0.125
    share = -shifts(frequency_spread=0.05) / ringing
    assert np.nanstd(np.nanmedian(share, axis=0)) == pytest.approx(0.05, rel=0.15)
    assert np.nanmedian(np.nanstd(share, axis=0)) < 0.025


def posterior_latencies(**damage):
    times = fired(**damage)["state_cells"][1] % 0.125
    return times[times >= 3 * SLOT] - 3 * SLOT


def test_state_cells_lose_their_share_of_spikes():
    assert len(posterior_latencies()) == len(WALK)
    assert len(posterior_latencies(state_spike_loss=0.5)) / len(WALK) == pytest.approx(0.5, abs=0.13)


def test_only_a_spike_carries_the_belief_into_the_next_cycle():
    slots = (fired(state_spike_loss=0.5)["state_cells"][1] // SLOT).astype(int)
    beliefs = slots[slots % 4 == 0]
    assert len(beliefs) > len(WALK) / 8 and np.isin(beliefs - 1, slots).all()


def test_state_cells_are_jittered_but_not_out_of_their_slot():
    # The taught cell fires at the very start of its slot, so only the later half of the jitter shows.
    assert not posterior_latencies().any()
    late = posterior_latencies(state_spike_jitter=6) * 1000
    assert len(late) == len(WALK)
    assert late.mean() == pytest.approx(6 / np.sqrt(2 * np.pi), abs=0.9)


@pytest.mark.parametrize(
    ("name", "population", "size"),
    [
        ("oscillator_lesion", "oscillators", FEATURES),
        ("state_lesion", "state_cells", 9),
        ("action_lesion", "action_cells", 4),
        ("observation_lesion", "observation_cells", 9),
    ],
)
def test_a_lesion_silences_its_share_of_cells_and_a_larger_one_holds_a_smaller(name, population, size):
    alive = {share: set(fired(**{name: share})[population][0].tolist()) for share in (0, 0.25, 0.75, 1)}
    assert [size - len(cells) for cells in alive.values()] == [round(share * size) for share in alive]
    assert alive[0.75] < alive[0.25]


def test_synaptic_noise_is_added_to_each_weight_that_learning_moves():
    step = WALK[:2]
    (_, noisy), (_, exact) = learned(blank(), step, synaptic_noise=0.2), learned(blank(), step)
    for name in ("theta", "psi"):
        moved = getattr(exact, name) != getattr(blank(), name)
        noise = getattr(noisy, name) - getattr(exact, name)
        assert noise[moved].std() == pytest.approx(0.2, rel=0.1)
        assert not noise[~moved].any()


def test_weights_of_few_bits_take_that_many_levels():
    _, coarse = learned(blank(), weight_bits=3, weight_limit=4)
    assert np.unique(coarse.theta).tolist() == list(range(-4, 4))
    assert set(np.unique(coarse.psi)) <= set(range(-4, 4))


def test_rounding_is_stochastic_so_that_changes_below_a_level_survive_on_average():
    step, coarse = WALK[:2], {"weight_bits": 6, "weight_limit": 16}
    _, start = learned(blank(), step, learn_theta=False, learn_psi=False, **coarse)
    start = start.with_parameters(learn_theta=True, eta_q=0.02, weight_bits=0)
    exact = learned(start, step)[1].theta - start.theta
    assert np.abs(exact).max() < 0.25  # under half a level
    rounded = [
        learned(replace(start, seed=seed), step, **coarse)[1].theta - start.theta for seed in range(10)
    ]
    assert (np.mean(rounded, axis=0) * exact).sum() / (exact**2).sum() == pytest.approx(1, abs=0.15)


def test_a_trained_map_survives_mild_damage_and_fails_under_severe_damage():
    _, trained = learned(blank(), WORLD.walk(1500))
    trained = trained.with_parameters(learner="paper")
    accuracies = [
        pocml.Agent(trained.with_parameters(spike_jitter=jitter)).predict(WORLD.walk(100, seed=1)).accuracy
        for jitter in (2, 20)
    ]
    assert accuracies[0] > 0.95 and accuracies[1] < 0.4


ALTERNATION = pocml.trial_task({"left": "SSL", "right": "SSR"}, "cycle").walk(300)
# Recruitment only asks whether a cell is there, so milder damage to the oscillators leaves its map as it is.
OF_OSCILLATORS = {
    "spike_jitter": 10,
    "spike_loss": 0.995,
    "frequency_spread": 0.3,
    "oscillator_lesion": 0.995,
}


@cache
def unsupervised(learner, **damage):
    walk = WORLD.walk(300) if learner == "recruitment" else ALTERNATION
    parameters = {"learner": learner, "cells": 64, "replays": 2}
    return learned(pocml.CognitiveMap.unsupervised(walk, parameters), walk, **damage)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("learner", "name"),
    [("recruitment", name) for name in DAMAGE]
    + [("links", name) for name in [*DAMAGE, "link_lesion"] if name not in OF_OSCILLATORS],
)
def test_damage_acts_in_recruitment_and_in_sleep(learner, name):
    level = (DAMAGE | OF_OSCILLATORS | {"link_lesion": 0.3, "action_lesion": 0.6})[
        name
    ]  # trials have one action
    intact, (training, damaged) = unsupervised(learner)[1], unsupervised(learner, **{name: level})
    assert training.build_seconds == 0
    if learner == "links":
        assert not np.array_equal(damaged.extras["link_counts"], intact.extras["link_counts"])
    elif name == "state_lesion":  # other cells are recruited in their place
        assert damaged.in_use.sum() == intact.in_use.sum() and (damaged.in_use != intact.in_use).any()
    else:
        assert not (
            np.array_equal(damaged.theta, intact.theta) and np.array_equal(damaged.memory, intact.memory)
        )


def test_links_are_cut_scaled_and_rounded_by_the_amount_given():
    def links(start, walk, **damage):
        return store.links_of(learned(start, walk, **damage)[1])

    exact, cut = links(blank(), WALK), links(blank(), WALK, link_lesion=0.5)
    assert 0.25 < np.count_nonzero(cut) / np.count_nonzero(exact) < 0.75
    np.testing.assert_allclose(cut[cut > 0], exact[cut > 0])
    assert set(np.unique(links(blank(), WALK, weight_bits=2, weight_limit=4))) <= {
        0,
        1,
        2,
        3,
        4,
        6,
        8,
        12,
        16,
        24,
    }
    noisy = [links(replace(blank(), seed=seed), WALK[:2], synaptic_noise=0.2).sum() for seed in range(40)]
    assert np.log(noisy).std() == pytest.approx(0.2, rel=0.3)
