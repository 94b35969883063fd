"""The continuous learner under damage."""

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.analysis.decoding import map_origin, median_error
from pocml_snn.components.space import decoding, layout

SENSES = pocml.Senses()
TRAIN = SENSES.along(pocml.linear_track_path(60))
TEST = SENSES.along(pocml.linear_track_path(25, seed=1), drift=0.02, seed=1)
BLANK = pocml.PlaceMap.blank({"cells": 128})


@pytest.fixture(scope="module")
def mapped():
    agent = pocml.PlaceAgent(BLANK, "rate")
    origin = map_origin(agent.learn(TRAIN).positions, TRAIN.cycles().positions)
    return agent.map, origin


def damaged(mapped, population, **damage):
    """Return a population's cells and spike times in a test, and the median error."""
    found = pocml.PlaceAgent(mapped[0].with_parameters(damage)).locate(TEST, spikes=[population])
    cells, times = found.spikes[population]
    return cells[times > 5], times[times > 5], median_error(found.positions + mapped[1], TEST.cycles())


@pytest.mark.parametrize("name", ["oscillator_lesion", "spike_loss"])
def test_half_of_the_oscillators_spikes_are_enough(mapped, name):
    cells, _, error = damaged(mapped, "oscillators", **{name: 0.5})
    assert len(cells) == pytest.approx(256 * 160, rel=0.03)
    assert len(set(cells)) == (256 if name == "oscillator_lesion" else 512)
    assert error < 0.05


def test_jitter_moves_the_spikes_but_does_not_add_up():
    def latencies(jitter):
        # A first episode has no search, so without the pull both runs hold the same phases.
        agent = pocml.PlaceAgent(BLANK.with_parameters(spike_jitter=jitter, pull=0))
        cells, times = agent.learn(TEST, spikes=["oscillators"]).spikes["oscillators"]
        table = np.full((202, 512), np.nan, complex)
        table[(times // 0.125).astype(int), cells] = np.exp(2j * np.pi * times / 0.03125)
        return table

    moved = np.angle(latencies(1) / latencies(0)) / (2 * np.pi) * 31.25
    for rows in (moved[41:60], moved[180:199]):
        assert np.nanstd(rows) == pytest.approx(np.hypot(1, 0.4), rel=0.15)  # each time is rounded to 1 ms


@pytest.mark.parametrize(
    ("name", "population"),
    [
        ("state_lesion", "state_cells"),
        ("action_lesion", "heading_cells"),
        ("observation_lesion", "sense_cells"),
    ],
)
def test_a_lesion_silences_its_cells(mapped, name, population):
    # A lost agent tries all its state cells, so those that are silent then are the dead.
    whole, part = (set(damaged(mapped, population, found=0.97, carry=0, **{name: x})[0]) for x in (0, 0.5))
    assert 0.3 < len(part) / len(whole) < 0.7


def test_an_agent_without_state_cells_is_lost(mapped):
    for name in ("state_lesion", "state_spike_loss"):
        found = pocml.PlaceAgent(mapped[0].with_parameters({name: 1})).locate(TEST, spikes=["state_cells"])
        assert np.isnan(found.positions).all() and not len(found.spikes["state_cells"][0])


def test_state_cells_lose_and_shift_spikes(mapped):
    def first_slot(**damage):
        cells, times, _ = damaged(mapped, "state_cells", **damage)
        cycles, within = np.divmod(times, 0.125)
        return {
            (cell, cycle): time
            for cell, cycle, time in zip(cells, cycles, within, strict=True)
            if time < 0.031
        }

    intact, jittered = first_slot(), first_slot(state_spike_jitter=2)
    assert len(first_slot(state_spike_loss=0.3)) == pytest.approx(0.7 * len(intact), rel=0.1)
    shifts = [jittered[key] - time for key, time in intact.items() if key in jittered and 0.006 < time < 0.02]
    assert np.std(shifts) == pytest.approx(0.002, rel=0.2)


def test_a_damaged_circuit_learns_a_map_and_the_seed_fixes_it():
    damage = {"oscillator_lesion": 0.5, "state_lesion": 0.2, "spike_jitter": 0.5, "state_spike_loss": 0.1}
    agent = pocml.PlaceAgent(BLANK.with_parameters(damage))
    origin = map_origin(agent.learn(TRAIN).positions, TRAIN.cycles().positions)
    assert median_error(agent.locate(TEST).positions + origin, TEST.cycles()) < 0.05
    assert np.abs(np.percentile((agent.map.centres + origin)[:, 0], [0, 100]) - [0, 1]).max() < 0.1
    (again := pocml.PlaceAgent(BLANK.with_parameters(damage))).learn(TRAIN)
    np.testing.assert_equal(again.map.weights, agent.map.weights)


@pytest.mark.parametrize("seed", range(3))
def test_the_decoder_needs_only_a_tenth_of_the_oscillators(seed):
    random, waves = np.random.default_rng(seed), layout.waves(512, seed)
    places = random.normal([0.3, 0.2], 0.2, (100, 2)).cumsum(axis=0)
    phases = (places @ waves.T + random.normal(0, 0.4, (100, 512))) % (2 * np.pi)
    found = decoding.positions_of(np.where(random.random(phases.shape) < 0.1, phases, np.nan), waves, True)
    assert np.hypot(*(found - places).T).max() < 0.4
