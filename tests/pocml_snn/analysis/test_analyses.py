from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn.readers import bin_track

CYCLE, STEP = 1 / 8, 1 / 1024


def made_up(states, **spikes):
    """A session on places a, b, c and d, with three cells in each population and spikes as (cell, time)."""
    actions, nothing = [-1] + [0] * (len(states) - 1), np.zeros((len(states), 3))
    walk = pocml.Walk(actions, [0] * len(states), ("go",), ("seen",), states, tuple("abcd"))
    spikes = {name: tuple(map(np.array, zip(*pairs, strict=True))) for name, pairs in spikes.items()}
    labels = dict.fromkeys(("state_cells", "prediction_cells", "oscillators"), ("x", "y", "z"))
    return analysis.Session(
        walk, spikes, labels, nothing, nothing, nothing, "spiking", "grounded", 0, {"steps_per_slot": 32}
    )


def maps_of(rates, cells="xyz", places="abc"):
    return analysis.RateMaps(np.array(rates, dtype=float), np.ones(len(places)), tuple(cells), tuple(places))


def test_rates_and_information_worked_out_on_paper():
    everywhere = [(1, row * CYCLE + 0.1) for row in range(4)]
    session = made_up([0, 1, 0, 2], state_cells=[(0, CYCLE), (0, 2 * CYCLE - STEP), *everywhere])
    maps = analysis.rate_maps(session)
    assert maps.occupancy.tolist() == [0.25, 0.125, 0.125, 0]
    np.testing.assert_array_equal(maps.rates, [[0, 16, 0, np.nan], [8, 8, 8, np.nan], [0, 0, 0, np.nan]])
    np.testing.assert_allclose(analysis.spatial_information(maps), [2, 0, np.nan])
    assert analysis.rate_maps(session, slot="belief").rates[:2, 1].tolist() == [8, 0]
    assert analysis.rate_maps(session, slot="posterior").rates[:2, 1].tolist() == [8, 8]


def test_phases_are_averaged_round_the_circle():
    session = made_up(
        [0, 0, 1], oscillators=[(0, 32 * STEP), (0, CYCLE + 63 * STEP), (0, 2 * CYCLE + 40 * STEP)]
    )
    maps = analysis.phase_maps(session)
    assert np.cos(maps.phases[0, 0]) == pytest.approx(1)
    assert maps.strengths[0, 0] == pytest.approx(np.cos(np.pi / 32))
    assert maps.phases[0, 1] == pytest.approx(2 * np.pi * 8.5 / 32)
    assert np.isnan(maps.phases[1:]).all()


def test_theta_locking_of_a_locked_an_unlocked_and_a_silent_cell():
    locked, spread = [(0, row * CYCLE + 96 * STEP) for row in range(3)], [(1, n * STEP) for n in range(128)]
    locking = analysis.theta_locking(made_up([0, 1, 2], state_cells=locked + spread))
    np.testing.assert_allclose(locking.strengths, [1, 0, np.nan], atol=1e-12)
    assert locking.phases[0] == pytest.approx(2 * np.pi * 96.5 / 128)
    assert locking.counts[0, 24] == 3
    assert (locking.counts[1] == 4).all()


def test_remapping_matches_cells_and_places_by_label():
    first = maps_of([[6, 0, 0], [0, 3, 0], [0, 0, 0]])
    second = maps_of([[3, 0, 0], [0, 0, 3], [1, 1, 1], [9, 9, 0]], cells="yxzw", places="cba")
    result = analysis.remapping(first, second)
    np.testing.assert_allclose(result.spatial_correlation, [1, -0.5, np.nan])
    np.testing.assert_allclose(result.rate_overlap, [0.5, 1, 0])
    assert result.population_correlation[0] == pytest.approx(np.corrcoef([6, 0, 0], [3, 0, 1])[0, 1])
    with pytest.raises(pocml.InputError, match="share 0 cells"):
        analysis.remapping(first, replace(first, cell_labels=tuple("pqr")))


@pytest.fixture(scope="module")
def trained():
    world = pocml.grid(3)
    agent = pocml.Agent(pocml.CognitiveMap.blank(world), "rate")
    agent.learn(world.walk(4000))
    return world, agent.map


@pytest.fixture(scope="module")
def session(trained):
    world, learned = trained
    return analysis.record_session(pocml.Agent(learned), world.walk(200, seed=1), world)


def test_state_cells_have_a_field_at_their_own_place(session):
    maps = analysis.rate_maps(session)
    assert maps.rates.argmax(axis=1).tolist() == list(range(9))
    shuffled = replace(session.walk, states=np.random.default_rng(0).permutation(session.walk.states))
    chance = analysis.spatial_information(analysis.rate_maps(replace(session, walk=shuffled)))
    assert analysis.spatial_information(maps).min() > 2 * chance.max()


def test_oscillators_fire_at_the_learned_phase_of_each_place(trained, session):
    maps = analysis.phase_maps(session)
    assert np.nanmean(np.cos(maps.phases + trained[1].theta.T)) > 0.95
    phases = analysis.theta_locking(session, "oscillators").phases
    assert np.nanmin(phases) > np.pi / 2 and np.nanmax(phases) < np.pi


def test_in_a_new_environment_state_cells_stay_and_prediction_cells_remap(trained, session):
    world, learned = trained
    other = replace(world, observations=np.roll(world.observations, 4))
    agent = pocml.Agent(learned.with_empty_memory())
    agent.learn(other.walk(200, seed=2), "transfer")
    moved = analysis.record_session(agent, other.walk(200, seed=3), other)

    def correlation(population):
        maps = [analysis.rate_maps(each, population) for each in (session, moved)]
        return analysis.remapping(*maps).spatial_correlation.mean()

    assert correlation("state_cells") > 0.9
    assert correlation("prediction_cells") < 0.2


def test_a_session_saves_and_loads(session, tmp_path):
    session.save(tmp_path / "session.npz")
    loaded = analysis.Session.load(tmp_path / "session.npz")
    assert (loaded.cell_labels, loaded.parameters) == (session.cell_labels, session.parameters)
    for name in ("positions", "posteriors", "place_positions"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(session, name))
    np.testing.assert_array_equal(loaded.spikes["oscillators"], session.spikes["oscillators"])
    header, arrays = read_archive(tmp_path / "session.npz", "session", 2)
    for name in arrays.keys() - {"actions"}:
        write_archive(
            tmp_path / "cut.npz", "session", 2, header, arrays | {name: arrays[name][:2]}, overwrite=True
        )
        with pytest.raises(pocml.InputError, match="damaged session"):
            analysis.Session.load(tmp_path / "cut.npz")


def test_a_track_s_session_keeps_the_tracker_s_positions_and_times():
    times = np.arange(400) * 0.05
    train, test = bin_track(times, np.column_stack([np.cos(times), np.sin(times)]), bins=3).split()
    session = analysis.record_session(pocml.Agent(pocml.CognitiveMap.blank(train.walk), "rate"), test)
    assert session.tracker_times[0] > train.times[-1]
    np.testing.assert_allclose(session.positions[:, 0], np.cos(session.tracker_times))
    assert np.abs(session.place_positions[session.walk.states] - session.positions).max() < 0.5
    with pytest.raises(pocml.InputError, match="the rate engine has none"):
        analysis.rate_maps(session, "oscillators")


def test_what_cannot_be_analysed_is_named(session):
    blind = replace(session, walk=session.walk.without_states(), place_positions=None)
    with pytest.raises(pocml.InputError, match="has no states"):
        analysis.rate_maps(blind)
    with pytest.raises(pocml.InputError, match="did you mean 'state_cells'"):
        analysis.theta_locking(session, "state_cell")
