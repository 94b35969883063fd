"""The analyses and the export of continuous space, on made-up cells whose tuning is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis
from pocml_snn.analysis.gathering import on_one_clock
from pocml_snn.export import write_nwb

CENTRES = np.array([[0.25, 0.7], [0.6, 0.3]])


def session_along(path, spikes, counts):
    joined, shifts = on_one_clock(*path.split())
    labels = {name: tuple(map(str, range(count))) for name, count in counts.items()}
    return analysis.Session(
        *(None, spikes, labels, None, None, None, "spiking", "unsupervised", 0, {"steps_per_slot": 32}),
        trajectory=joined,
        test_row=len(path.split()[0]),
        clock_shifts=shifts,
        decoded=joined.cycles().positions - 5,
        origin=np.full(2, 5.0),
        grid_spacings=np.full(counts.get("grid_cells", 0), 0.4),
    )


def lattice(places, angles):
    waves = 4 * np.pi / (np.sqrt(3) * 0.4) * np.array([np.cos(angles), np.sin(angles)])
    return 20 * np.maximum(np.cos(places @ waves).mean(axis=1), 0)


@pytest.fixture(scope="module")
def session():
    path = pocml.arena_path(900)
    path = replace(path, times=path.times + 1000)
    places, random = path.positions, np.random.default_rng(0)
    rates = {
        "place_cells": 20 * np.exp(-((places[:, None] - CENTRES) ** 2).sum(axis=2) / (2 * 0.08**2)),
        "grid_cells": np.column_stack([lattice(places, np.radians(a)) for a in ([0, 60, 120], [0, 90])]),
    }
    fired = {name: np.nonzero(random.random(hertz.shape) < hertz * 0.025) for name, hertz in rates.items()}
    spikes = {name: (cells, path.times[rows]) for name, (rows, cells) in fired.items()}
    return session_along(path, spikes, {"place_cells": 3, "grid_cells": 2})


def centres_of(rates, centres):
    mass = np.nan_to_num(rates).reshape(len(rates), -1)
    return mass @ centres.reshape(-1, 2) / mass.sum(axis=1, keepdims=True)


def test_a_map_has_the_place_and_the_rate_of_its_field(session):
    maps = analysis.field_maps(session)
    assert np.allclose(centres_of(maps.rates[:2], maps.centres), CENTRES, atol=0.015)
    assert np.nanmax(maps.rates, axis=(1, 2)) == pytest.approx([19, 19, 0], rel=0.2)
    assert maps.occupancy.sum() == pytest.approx(900, abs=1)
    unlocated = replace(session, trajectory=session.trajectory.without_positions())
    decoded = analysis.field_maps(unlocated)
    assert np.allclose(centres_of(decoded.rates[:2], decoded.centres), CENTRES - 5, atol=0.015)


def test_an_autocorrelogram_is_pearsons_r_over_the_known_bins():
    rates = np.random.default_rng(0).random((9, 12))
    rates[2, 3:6] = np.nan
    first, second = rates[2:, :-3].ravel(), rates[:-2, 3:].ravel()
    both = np.isfinite(first + second)
    found = analysis.autocorrelogram(rates)
    assert found[8 + 2, 11 - 3] == pytest.approx(np.corrcoef(first[both], second[both])[0, 1])
    assert found[8, 11] == pytest.approx(1) and np.isnan(found[0, 0])


def test_gridness_tells_a_hexagonal_lattice_from_a_square_one(session):
    pytest.importorskip("opexebo", reason="needs the extra gridness")
    found = analysis.gridness(analysis.field_maps(session, "grid_cells"))
    assert found.score[0] > 1 and found.score[1] < 0
    assert found.spacing[0] == pytest.approx(0.4, rel=0.05)
    maps = analysis.field_maps(session)
    fine = lattice(2.5 * maps.centres.reshape(-1, 2), np.radians([10, 70, 130])).reshape(1, 40, 40)
    assert analysis.gridness(replace(maps, rates=fine)).spacing[0] == pytest.approx(0.16, rel=0.05)


@pytest.mark.parametrize("slope", [-7.0, -0.8, 3.0])
def test_the_circular_linear_fit_finds_a_line_that_wraps(slope):
    random = np.random.default_rng(1)
    values = random.uniform(0, 1, 400)
    phases = (0.3 + slope * values + random.normal(0, 0.05, 400)) % (2 * np.pi)
    assert analysis.circular_linear(values, phases) == pytest.approx((np.sign(slope), slope, 0.3), abs=0.1)
    assert abs(analysis.circular_linear(values, random.permutation(phases))[0]) < 0.2


def test_precession_pools_both_directions_and_is_not_found_where_phase_follows_the_rate():
    path = pocml.linear_track_path(200)
    cycles = path.split()[0].cycles()
    past = (cycles.positions[:, 0] - 0.5) * np.sign(cycles.velocities[:, 0])
    rows = np.flatnonzero(np.abs(past) < 0.1)
    shares = [0.5 - 3 * past[rows], 0.5 + 3 * past[rows], 0.2 + 3 * np.abs(past[rows])]
    times = np.concatenate([cycles.times[rows] + 0.125 * (share - 1) for share in shares])
    spikes = {"place_cells": (np.repeat([0, 1, 2], len(rows)), times)}
    found = analysis.precession(session_along(path, spikes, {"place_cells": 4}))
    assert found.correlation[:3] == pytest.approx([-1, 1, 0], abs=0.2) and np.isnan(found.correlation[3])
    assert found.slope[0] == pytest.approx(-6 * np.pi, rel=0.1)


def test_the_correlation_has_the_sign_of_the_slope_though_the_phases_fill_the_circle():
    random = np.random.default_rng(0)
    for cycles in random.uniform(-1.4, 1.4, 100):
        values = random.random(60)
        phases = 2 * np.pi * cycles * values + 1
        correlation, slope, _ = analysis.circular_linear(values, phases + random.vonmises(0, 1, 60))
        assert correlation * slope > 0
        assert analysis.circular_linear(values, phases)[0] == pytest.approx(np.sign(cycles), abs=0.01)


def test_theta_is_timed_from_each_episodes_start_and_an_analysis_of_walks_is_refused():
    path = pocml.arena_path(20)
    path = replace(path, times=path.times + 0.04)
    times = np.concatenate([part.cycles().times[:-1] for part in path.split()]) + 0.125 / 4
    session = session_along(path, {"place_cells": (np.zeros(len(times), int), times)}, {"place_cells": 1})
    locking = analysis.theta_locking(session, "place_cells")
    assert (locking.phases[0], locking.strengths[0]) == pytest.approx((np.pi / 2 + np.pi / 128, 1))
    with pytest.raises(pocml.InputError, match="needs a session along a walk"):
        analysis.rate_maps(session, "place_cells")


def test_only_a_clock_that_goes_back_is_moved():
    path = pocml.arena_path(10)
    assert np.array_equal(on_one_clock(*path.split())[0].times, path.times)
    joined, shifts = on_one_clock(path, path)
    assert shifts.tolist() == [0, 11] and joined.times[len(path)] == 11


def test_a_session_is_saved_whole(session, tmp_path):
    session.save(tmp_path / "session.npz")
    loaded = analysis.TrajectorySession.load(tmp_path / "session.npz")
    assert np.array_equal(
        analysis.field_maps(loaded).rates, analysis.field_maps(session).rates, equal_nan=True
    )
    assert np.array_equal(loaded.decoded, session.decoded) and loaded.trajectory.unit == "m"


def test_the_export_is_on_the_animals_clock_and_pynapple_finds_its_fields(session, tmp_path):
    nap = pytest.importorskip("pynapple")
    write_nwb(session, tmp_path / "rat.nwb")
    data = nap.load_file(str(tmp_path / "rat.nwb"))
    assert np.allclose(data["position"].t, session.trajectory.times) and data["position"].t[0] == 1000
    assert np.allclose(data["decoded_position"].values, session.cycles.positions)
    assert list(data["episodes"].part) == ["train", "test"]
    maps = analysis.field_maps(session, bins=10, smoothing=0)
    edges = [np.linspace(*maps.extent[:2], 11), np.linspace(*maps.extent[2:], 11)]
    theirs = nap.compute_tuning_curves(data["units"][[0, 1]], data["position"], bins=edges)
    assert np.allclose(theirs.values.transpose(0, 2, 1), maps.rates[:2], atol=1.0)
    data.close()
    inspector = pytest.importorskip("nwbinspector")
    threshold = inspector.Importance.BEST_PRACTICE_VIOLATION
    faults = inspector.inspect_nwbfile(tmp_path / "rat.nwb", importance_threshold=threshold)
    assert [fault.message for fault in faults] == ["Subject species is missing."]  # a model has none


@pytest.mark.parametrize("shape", ["ring", "L"])
def test_gridness_leaves_out_where_the_animal_never_was(session, shape):
    pytest.importorskip("opexebo", reason="needs the extra gridness")
    maps = analysis.field_maps(session)
    places = maps.centres.reshape(-1, 2)
    radii = np.hypot(*(places - 0.5).T)
    visited = (radii > 0.3) & (radii < 0.5) if shape == "ring" else (places < 0.4).any(axis=1)
    rates = [5 + lattice(1.3 * places, np.radians(angles)) for angles in ([10, 70, 130], [10, 100])]
    found = analysis.gridness(replace(maps, rates=np.where(visited, rates, np.nan).reshape(2, 40, 40)))
    assert found.score[0] > 1 and found.score[1] < 0


@pytest.mark.slow
def test_the_tutorials_pynapple_call_counts_no_gap_as_time(tmp_path, monkeypatch):
    pytest.importorskip("pynapple")
    monkeypatch.chdir(tmp_path)
    path = pocml.arena_path(200)
    later = path.times > 100
    path = replace(path, times=path.times + 300 * later, starts=np.diff(later, prepend=False))
    times = path.times[::4][1:] - 0.001  # 10 Hz, wherever it is
    session = session_along(path, {"place_cells": (np.zeros(len(times), int), times)}, {"place_cells": 1})
    page = (Path(__file__).parents[3] / "docs" / "tutorial-space.md").read_text(encoding="utf-8")
    (block,) = (code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "pynapple" in code)
    exec(block, names := {"session": session})
    curves = names["curves"]
    assert np.nansum(curves.values[0] * curves.occupancy) / curves.occupancy.sum() == pytest.approx(
        10, rel=0.01
    )
    assert np.diff(names["data"].nwb.units["obs_intervals"][0]).sum() == pytest.approx(200, abs=0.2)
    names["data"].close()


def test_a_field_over_a_quarter_of_the_floor_carries_two_bits(session):
    maps = analysis.field_maps(session)
    quarter = 1.0 * (np.indices((40, 40)) < 20).all(axis=0)
    even = replace(maps, rates=np.array([quarter, 1 + 0 * quarter]), occupancy=np.ones((40, 40)))
    assert analysis.spatial_information(even) == pytest.approx([2, 0])
