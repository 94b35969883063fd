import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import pocml_snn as pocml
from pocml_experiments.bench import engines, measure, peer, rounds
from pocml_experiments.bench.process import in_fresh_process
from pocml_experiments.cli import main

ROOT = Path(__file__).parents[2]
BRIEF = ["bench", "--sizes", "3", "--repeats", "1", "--effort", "0.02", "--warm", "--no-cython"]
GRIDS_ONLY = ["--no-replay", "--no-arena", "--no-acting"]
SETTINGS = {"features": 512, "solver": "event"}


def bench(out, *words):
    assert main([*BRIEF, *words, "--out", str(out)]) == 0
    return json.loads((out / "bench.json").read_text())


def by_name(rows):
    return {row["contender"]: row for row in rows}


@pytest.fixture
def learned_file(tmp_path, learned_grid):
    learned_grid.save(tmp_path / "learned.npz")
    return str(tmp_path / "learned.npz")


@pytest.fixture
def checkout(tmp_path):
    """A copy of the library, which tells itself apart by claiming 1,000 s for any learning."""
    for name in ("pocml_snn", "rate_reference"):
        shutil.copytree(ROOT / name, tmp_path / "other" / name)
    with (tmp_path / "other/pocml_snn/__init__.py").open("a") as file:
        file.write("Training.seconds = property(lambda self: 1000.0, lambda self, value: None)\n")
    return tmp_path / "other"


@pytest.mark.slow
def test_bench_times_the_engines_another_checkout_and_the_memory(tmp_path, checkout, monkeypatch, capsys):
    monkeypatch.setattr(rounds, "find_spec", lambda _: None)
    monkeypatch.setitem(rounds.CONTENDERS, rounds.STOCK, rounds.Contender(backend="absent"))
    found = bench(tmp_path / "out", *GRIDS_ONLY, "--no-integrated", "--no-links", "--against", str(checkout))
    rows = by_name(found["medians"])
    assert rows.keys() == {rounds.DENSE, "rate", "spiking", rounds.OTHER}
    spiking, other, (limit,) = rows["spiking"], rows[rounds.OTHER], found["yardsticks"]
    assert other["learning"] == spiking["transitions"] / 1000 != spiking["learning"]
    for task in ("learning", "filtering"):
        assert spiking[f"{task}_over_dense"] == spiking[task] / rows[rounds.DENSE][task]
        assert spiking[f"{task}_over_other"] == spiking[task] / other[task] > 0
    assert spiking["early_filtering_over_other"] == spiking["early_filtering"] / other["early_filtering"]
    assert spiking["accuracy"] > 0.95 > spiking["early_accuracy"]
    assert spiking["model_time_over_wall_time"] == spiking["learning"] / 8
    assert limit["bytes"] == 8 * 9 * 512
    assert spiking["filtering_over_limit"] == spiking["filtering"] / limit["filtering"]
    with (tmp_path / "out/bench.csv").open() as file:
        assert [row["contender"] for row in csv.DictReader(file)] == list(rows)
    assert (tmp_path / "out/scaling.png").stat().st_size
    printed = capsys.readouterr()
    assert "× other" in printed.out and rounds.LIMIT in printed.out
    assert 'pip install ".[peer]"' in printed.err and "unknown backend 'absent'" in printed.err
    assert list(found["skipped"]) == [rounds.PEER, f"{rounds.STOCK} on 3 × 3"]


def test_the_rate_of_filtering_leaves_out_the_engines_start(monkeypatch, learned_file):
    clock, real = SimpleNamespace(now=0, perf_counter=lambda: clock.now), pocml.Agent.predict

    def predict(agent, walk):
        clock.now += 2 + walk.transitions / 50
        return real(agent, walk)

    monkeypatch.setattr(pocml.Agent, "predict", predict)
    monkeypatch.setattr(engines, "time", clock)
    found = engines.time_engine(3, "rate", "auto", SETTINGS, 0.01, learned_file, [])
    assert (found["filtering"], found["start_seconds"]) == pytest.approx((50, 2.02))


def test_the_peer_is_asked_for_the_events_that_the_engine_counts():
    agent = pocml.Agent(pocml.CognitiveMap.blank(pocml.grid(3), {"learner": "paper"}))
    walk = pocml.grid(3).walk(100)
    training = agent.learn(walk, record=pocml.Record(spikes=engines.POPULATIONS))
    activity = engines.spike_counts(training.recording, agent.map, len(walk))
    assert peer.events_of(activity["counts"]) == training.synaptic_events > 100 * 512 * 9


def test_a_coarse_time_step_costs_accuracy_in_belief(tmp_path):
    engines.learn_fully(3, {"learner": "paper"}, file := str(tmp_path / "paper.npz"))
    fine, coarse = (engines.belief_error(3, file, steps)["belief_error"] for steps in (None, 16))
    assert 0 < fine < 0.02 < coarse


def test_medians_are_of_the_ratios_within_rounds():
    rows = [
        {"size": 3, "contender": "spiking", "learning_over_other": ratio, "build_seconds": build}
        for ratio, build in ((4.0, 9.0), (1.0, 0.0), (2.0, 0.0))
    ]
    spread = {"learning_over_other_min": 1, "learning_over_other_max": 4}
    assert rounds.medians(rows) == [rows[0] | {"learning_over_other": 2} | spread]


def test_a_case_is_timed_beside_another_checkout(tmp_path, checkout):
    ours, other = bench(tmp_path / "out", "--cases", "room", "--engine", "rate", "--against", str(checkout))[
        "cases"
    ]
    assert (ours["checkout"], other["checkout"]) == (None, "other")
    assert ours["accuracy"] == other["accuracy"] and ours["seconds"] < other["seconds"] == 1000


def test_replay_and_the_arena_are_timed():
    assert measure.measure_replay("rate", 0.02)["steps"] == 200
    arena = measure.measure_arena("rate", 0.02)
    assert arena["animal_seconds"] == 60 and arena["seconds"] > 0 and arena["cells_in_use"] > 20


@pytest.mark.parametrize(
    ("source", "flags", "said"),
    [
        (None, [], "has no pocml_snn"),
        ("import absent", [], "No module named 'absent'"),
        ("", ["--no-grids"], "which --no-grids skips"),
    ],
)
def test_a_checkout_that_cannot_be_timed_is_refused_at_once(tmp_path, capsys, source, flags, said):
    if source is not None:
        (tmp_path / "pocml_snn").mkdir()
        (tmp_path / "pocml_snn/__init__.py").write_text(source)
    assert main([*BRIEF, *flags, "--against", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line and not (tmp_path / "out").exists()


@pytest.mark.slow
def test_bench_reports_every_figure(tmp_path):
    found = bench(tmp_path, "--no-peer")
    assert not found["skipped"]
    expected = {rounds.DENSE, *rounds.CONTENDERS} - {rounds.OTHER, "spiking, Cython"}
    assert by_name(found["medians"]).keys() == expected
    for part, length, value in (
        ("replay", "steps", 200),
        ("arena", "animal_seconds", 60),
        ("acting", "steps", 20),
    ):
        assert [(row["engine"], row[length]) for row in found[part]] == [("spiking", value), ("rate", value)]


@pytest.mark.slow
def test_the_peer_delivers_every_event_or_gives_no_figure(tmp_path, learned_file):
    pytest.importorskip("ANNarchy")
    activity = engines.time_engine(3, "spiking", "auto", SETTINGS, 0.02, learned_file, ["activity"])[
        "activity"
    ]
    found = in_fresh_process(peer.time_peer, activity, str(tmp_path), 0.5)
    events = peer.events_of(activity["counts"]) / activity["rows"]
    assert found["synaptic_events_per_second"] / found["filtering"] == pytest.approx(events)
    with pytest.raises(pocml.SimulationError, match="did not send and receive"):
        in_fresh_process(peer.time_peer, activity | {"steps": 10}, str(tmp_path), 0.5)  # too few to fire in
