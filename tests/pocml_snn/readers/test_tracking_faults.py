"""A tracker freezes, leaps, or has a poor clock. What is read is the animal's own path."""

import numpy as np
import pytest

from pocml_snn import InputError
from pocml_snn.readers import bin_track, from_ratinabox, read_path, read_trajectory

pytestmark = pytest.mark.filterwarnings("ignore::pocml_snn.readers.InputWarning", "error::RuntimeWarning")
TIMES = np.arange(3000) / 25
SEEDS = range(5)


def foraging(seed, speeds=0.6):
    """In a box of 100, which it bounces off."""
    heading = np.random.default_rng(seed).normal(0, 0.12, len(TIMES)).cumsum()
    free = np.cumsum((speeds * np.array([np.cos(heading), np.sin(heading)])).T, axis=0)
    return 20 + np.abs((free + 50) % 200 - 100)


@pytest.fixture
def table(tmp_path):
    def save(header, *columns):
        np.savetxt(tmp_path / "rat.csv", np.column_stack(columns), delimiter=",", header=header, comments="")
        return tmp_path / "rat.csv"

    return save


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tracker_that_is_frozen_before_and_after_the_run(table, seed):
    points = foraging(seed)
    whole = np.vstack([np.full((400, 2), 300), points, np.tile(points[-1], (2000, 1))])
    times = (np.arange(len(whole)) - 400) / 25
    path = read_path(table("time,x,y", times, whole))
    assert np.array_equal(path.positions, points) and len(path.split()[1]) == 600
    track, clean = bin_track(times, whole, bins=4), bin_track(TIMES, points, bins=4)
    assert track.report["frozen_frames"] == 2399 and track.extent == clean.extent
    assert np.array_equal(track.walk.states, clean.walk.states)


@pytest.mark.parametrize(("frames", "episodes"), [(20, 1), (300, 2)])
def test_a_point_that_is_held_until_the_animal_is_found_again(table, frames, episodes):
    points = foraging(0)
    points[1001 : 1001 + frames] = points[1000]
    path = read_path(table("time,x,y", TIMES, points))
    assert (len(path), len(path.episodes)) == (3000 - frames, episodes)
    assert np.linalg.norm(path.velocities, axis=1).max() < 15.1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("decimals", [0, 3])
def test_rests_that_jitter_and_sudden_runs_are_all_kept(table, seed, decimals):
    points = foraging(seed, speeds=6.0 * (np.arange(3000) % 500 > 470))
    points = (points + np.random.default_rng(seed).normal(0, 0.25, points.shape)).round(decimals)
    path = read_path(table("time,x,y", TIMES, points))
    assert (len(path), len(path.episodes)) == (3000, 1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("share", "length"), [(0.03, 1), (0.1, 1), (0.003, 20)])
@pytest.mark.parametrize("spots", [1, 1000])
def test_leaps_to_reflections_are_left_out(table, seed, share, length, spots):
    random, points = np.random.default_rng(seed), foraging(seed)
    leapt = np.convolve(random.random(3000) < share, np.ones(length), "same") > 0
    places = random.uniform(20, 120, (spots, 2))[(np.diff(leapt, prepend=0) > 0).cumsum() % spots]
    seen = np.where(leapt[:, None], places + random.normal(0, 0.1, points.shape), points)
    path = read_path(table("time,x,y", TIMES, seen))
    misses = np.linalg.norm(path.positions - points[np.searchsorted(TIMES, path.times)], axis=1)
    assert np.mean(misses > 10) < 0.01 and np.sum(misses == 0) > 0.98 * np.sum(~leapt)
    assert np.sum(path.starts[1:] & (np.diff(path.times) <= 1)) <= 1  # a longer loss is a gap


@pytest.mark.parametrize("seed", SEEDS)
def test_a_teleport_starts_an_episode(table, seed):
    run = np.random.default_rng(seed).uniform(0.5, 2, 3000).cumsum()
    points = np.column_stack([run % 180, np.zeros(3000)])
    path = read_path(table("time,x,y", TIMES, points))
    kept = np.searchsorted(TIMES, path.times)
    assert len(path) > 2990 and np.array_equal(path.starts, np.diff(run[kept] // 180, prepend=-1) > 0)
    walk = bin_track(TIMES, points, bins=(2, 1)).walk
    assert {walk.action_labels[action] for action in walk.actions[~walk.starts]} == {"right"}


@pytest.mark.parametrize("tick", [0.1, 1])
def test_rows_are_spread_within_each_tick_of_a_coarse_clock(table, tick):
    times, points = TIMES + 7.4, foraging(0)
    coarse = np.floor(times / tick + 1e-9) * tick
    trajectory = read_trajectory(table("time,vx,vy", coarse, np.gradient(points, axis=0) * 25))
    points[500:510] = np.nan
    path = read_path(table("time,x,y", coarse, points))
    assert trajectory.times == pytest.approx(times, abs=0.04)
    assert path.times == pytest.approx(np.delete(times, range(500, 510)), abs=0.04)
    with pytest.raises(InputError, match="clock does not run"):
        read_path(table("time,x,y", 0 * times, points))


@pytest.mark.parametrize("step", [0.5, 1, 2, 4, 40])
def test_milliseconds_are_not_taken_for_seconds_at_any_rate(table, step):
    ticks, points = step * np.arange(3000), foraging(0, speeds=0.015 * step)
    for read, header, values in (
        (read_path, "time,x,y", points),
        (read_trajectory, "time,vx,vy", np.gradient(points, ticks / 1000, axis=0)),
    ):
        with pytest.raises(InputError, match=r"slow for seconds.*time_ms"):
            read(table(header, ticks, values))
        assert read(table(header, ticks, values), frame_rate=1000).times == pytest.approx(ticks / 1000)


def test_a_slow_camera_s_seconds_are_seconds(table):
    times, points = np.arange(120), foraging(0)[::25]
    assert read_path(table("time,x,y", times, points)).seconds == 119
    assert read_trajectory(table("time,vx,vy", times, np.gradient(points, axis=0))).seconds == 119


def test_a_trajectory_s_frozen_end_and_leaping_positions_are_left_out(table):
    points = foraging(0)
    rows = np.column_stack([np.gradient(points, axis=0) * 25, np.cos(points[:, 0]), points])
    rows[100:2000:100, 3:] = 500
    rows[2500:] = [0, 0, *rows[2499, 2:]]
    read = read_trajectory(table("time,vx,vy,sense,x,y", TIMES, rows))
    assert len(read) == 2500
    assert np.flatnonzero(np.isnan(read.positions[:, 0])).tolist() == list(range(100, 2000, 100))


def test_positions_that_freeze_while_the_velocity_goes_on_are_not_scored(table):
    points = foraging(0)
    velocities = np.gradient(points, axis=0) * 25
    points[1000:1400] = points[999]
    read = read_trajectory(table("time,vx,vy,x,y", TIMES, velocities, points))
    assert np.flatnonzero(np.isnan(read.positions[:, 0])).tolist() == list(range(1000, 1400))
    assert (len(read), len(read.episodes)) == (3000, 1)


def test_velocities_that_were_computed_across_leaps_and_teleports(table):
    points = np.column_stack([np.arange(3000) % 300, np.zeros(3000)])
    points[50::100] = [150, 90]
    read = read_trajectory(table("time,vx,vy", TIMES, np.diff(points, axis=0, prepend=0) * 25))
    assert (len(read), len(read.episodes)) == (2970, 10)
    assert np.allclose(read.velocities[~read.starts], [25, 0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("restart", [False, True])
def test_a_ratinabox_agent_that_is_moved_between_trials(restart):
    ratinabox = pytest.importorskip("ratinabox", reason="needs the extra ratinabox")
    np.random.seed(0)  # noqa: NPY002 (RatInABox draws from it)
    agent = ratinabox.Agent(ratinabox.Environment())
    cells = ratinabox.PlaceCells(agent, {"n": 3})
    for _ in range(3):
        agent.pos, agent.t = np.array([0.5, 0.5]), 0 if restart else agent.t
        for _ in range(30):
            agent.update()
            cells.update()
    read = from_ratinabox(agent)
    assert np.flatnonzero(read.starts).tolist() == [0, 30, 60] and np.isfinite(read.senses).all()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_ratinabox_agent_that_loops_an_imported_path():
    ratinabox = pytest.importorskip("ratinabox", reason="needs the extra ratinabox")
    agent = ratinabox.Agent(ratinabox.Environment())
    agent.import_trajectory(times=np.linspace(0, 2.02, 9), positions=np.linspace([0.1, 0.5], [0.9, 0.5], 9))
    for _ in range(100):
        agent.update()
    read = from_ratinabox(agent)
    assert len(read.episodes) == 3 and np.abs(read.velocities).max() < 0.4
