import json
import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn.readers import InputWarning, Spikes
from pocml_snn.recordings import clock

pytest.importorskip("pynapple")
RELEASED = Path(__file__).parents[2] / "released" / "edaf513"
TIMES = 1000 + np.arange(4800) / 20
CENTRES, WIDTH, PEAK = np.linspace(0.15, 0.85, 10), 0.06, 25


def laps():
    """A track that lies aslant, with laps of uneven speed and a rest at each end."""
    random = np.random.default_rng(0)
    turns = 1000 + np.append(0, random.uniform((3, 1), (7, 4), (60, 2)).cumsum())
    along = np.interp(TIMES, turns, (np.arange(len(turns)) + 1) // 2 % 2)
    return along, np.outer(along, (0.8, 0.6)) + random.normal(0, 5e-4, (len(TIMES), 2))


ALONG, POINTS = laps()


def units(rates):
    counts = np.random.default_rng(1).poisson(np.array(rates) / 20)
    return Spikes.from_trains({f"={unit}": TIMES.repeat(own) + 0.001 for unit, own in enumerate(counts)})


FIELDS = PEAK * np.exp(-0.5 * ((ALONG - CENTRES[:, None]) / WIDTH) ** 2)
SPIKES = units([*FIELDS, FIELDS[5] * (np.gradient(ALONG) > 0), 5 + 0 * ALONG])


def saved(spikes, path):
    pandas.DataFrame({"unit": np.array(spikes.labels)[spikes.units], "time": spikes.times}).to_csv(
        path, index=False
    )
    return str(path)


@pytest.fixture(scope="module")
def session():
    return pocml.run(track=pocml.path_trajectory(TIMES, POINTS), continuous=True, engine="rate").sessions[
        "rate"
    ]


@pytest.fixture(scope="module")
def found(session):
    with warnings.catch_warnings(action="error", category=InputWarning):
        return pocml.compare(session, SPIKES)


def test_the_measures_of_known_fields(found):
    animal, course = found.populations["animal"], found.course
    assert course.linear and course.edges[0][-1] == pytest.approx(1, abs=0.03)
    assert course.centres[animal.maps[:10].argmax(axis=1), 0] == pytest.approx(CENTRES, abs=0.05)
    width = np.hypot(WIDTH, course.bin_width)  # as it is smoothed
    assert np.median(animal.field_size[:10]) == pytest.approx(2 * width * np.sqrt(2 * np.log(5)), abs=0.04)
    assert np.median(animal.information[:10]) == pytest.approx(
        -np.log2(width * np.sqrt(2 * np.pi * np.e)), abs=0.2
    )
    assert animal.information[11] < 0.02 and animal.rate[11] == pytest.approx(5, rel=0.1)
    assert animal.directionality[10] > 0.95 and np.delete(animal.directionality, 10).max() < 0.15
    assert np.median(animal.errors) < 0.03 and found.summary["rate"]["decoding_error"] < 0.03


def test_place_cells_are_like_the_model_and_are_predicted_from_it(found):
    rate, bits = found.summary["rate"], found.encodings
    assert rate["null"] < 0.7 < rate["similarity"] < rate["noise_ceiling"] <= 1
    assert min(bits["rate"][:10].min(), bits["position"][:10].min()) > 1.3
    assert max(own[11] for own in bits.values()) < 0.01
    assert bits["position_and_heading"][10] > bits["position"][10] + 0.7
    assert abs(found.summary["best_offset"]) <= 0.5


def test_units_with_no_fields_are_not(session):
    with pytest.warns(InputWarning, match="another clock"):
        rate = pocml.compare(session, units(np.full((8, len(TIMES)), 3))).summary["rate"]
    assert rate["similarity"] < rate["null"] and rate["noise_ceiling"] < 0.5 and rate["encoding_bits"] < 0.01


def test_rest_and_gaps_are_left_out_of_both(session, found):
    resting = TIMES[np.convolve(np.gradient(ALONG) != 0, np.ones(15), "same") == 0]
    own, times = np.r_[SPIKES.units, np.zeros(len(resting), int)], np.r_[SPIKES.times, resting]
    kept = abs(times - 1100) > 15
    with pytest.warns(InputWarning, match="cover 8.% of the running"):
        again = pocml.compare(
            session, Spikes(own[kept], times[kept], SPIKES.labels, (np.array([[0, 1235]]),))
        )
    shared = np.isin(found.course.ends, again.course.ends)
    assert not (abs(again.course.ends - 1100) < 14.8).any() and again.course.ends.max() < 1235.1
    assert abs(again.populations["animal"].counts - found.populations["animal"].counts[shared]).sum() < 5
    assert len(again.populations["rate"].counts) == shared.sum()


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (SPIKES.times - 1000, "another clock"),
        (SPIKES.times * 1000, "another unit than seconds"),
        ((SPIKES.times - 1000) * 30000, "another unit than seconds"),
        (SPIKES.times / 60, "another clock or in another unit"),
    ],
)
def test_spikes_on_another_clock_are_refused(session, times, message):
    with pytest.raises(pocml.InputError, match=message):
        pocml.compare(session, replace(SPIKES, times=times))


@pytest.mark.filterwarnings("ignore:the spikes cover")
def test_an_offset_is_named_and_loses_the_similarity(session, found):
    with pytest.warns(InputWarning, match=r"if -40 s is added"):
        rate = pocml.compare(session, SPIKES.shifted(40)).summary["rate"]
    assert rate["similarity"] < found.summary["rate"]["similarity"] / 2


def test_the_command(session, found, tmp_path, capsys):
    session.save(tmp_path / "run" / session.file_name)
    spikes, out = saved(SPIKES.shifted(-1000), tmp_path / "spikes.csv"), tmp_path / "out"
    for folder, message in ((tmp_path / "run", "--offset"), (RELEASED / "main", "no animal's times")):
        assert main(["compare", str(folder), "--spikes", spikes, "--out", str(out)]) == 2
        assert message in capsys.readouterr().err and not out.exists()
    assert (
        main(["compare", str(tmp_path / "run"), "--spikes", spikes, "--offset", "1000", "--out", str(out)])
        == 0
    )
    assert json.loads((out / "summary.json").read_text())["rate"] == pytest.approx(
        found.summary["rate"], rel=1e-3
    )
    assert pandas.read_csv(out / "cells.csv").cell[0] == "'=0"
    assert np.load(out / "rate-maps.npz")["animal"].shape == (12, 30)
    assert (out / "comparison.png").is_file() and (out / "rate-maps.png").is_file()


def test_a_binned_runs_step_lasts_while_the_animal_stays():
    track = pocml.readers.bin_track(TIMES, np.column_stack([ALONG, 0 * ALONG]), bins=(8, 1))
    binned = pocml.run(track=track, engine="rate", epochs=1).sessions["rate"]
    ticks = clock.ticks_of(binned)
    bins = binned.place_positions[binned.walk.states[ticks.steps], 0]
    assert abs(bins - np.interp(ticks.ends - clock.TICK / 2, TIMES, ALONG)).max() < 0.1
    counts, labels = clock.model_counts(binned, ticks.steps)
    own = [labels.index(binned.walk.state_labels[state]) for state in binned.walk.states[ticks.steps]]
    assert (counts[np.arange(len(own)), own] > 0).all()


def test_an_open_floor():
    path = pocml.arena_path(120)
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (20, 1, 2))
    fields = np.exp(-0.5 * (((path.positions - centres) / 0.1) ** 2).sum(axis=2))
    counts = np.random.default_rng(0).poisson(30 * fields * path.intervals)
    run = pocml.run(track=path, continuous=True, engine="rate")
    summary = pocml.compare(
        run, {unit: path.times.repeat(own) for unit, own in enumerate(counts)}, bins=8
    ).summary
    assert not summary["linear"] and summary["rate"]["similarity"] > summary["rate"]["null"]
    assert summary["animal"]["decoding_error"] < 0.12


@pytest.mark.slow
def test_the_tutorial_on_the_rat(shared_data, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "tutorial-animals.md").read_text(encoding="utf-8")
    for name in ("track", "spikes"):
        (tmp_path / f"{name}.csv").symlink_to(shared_data(f"rat-linear-{name}.csv"))
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names := {})
    assert names["found"].summary["animal"]["units"] == 31 and Path("rat-cells/comparison.png").is_file()
    assert names["found"].summary["animal"]["directionality"] > 0.5
