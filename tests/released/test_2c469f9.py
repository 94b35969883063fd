"""What the first release stored opens whole, and its models give the same numbers from the same seeds.

The files are that release's own. Never write them again.
"""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn.analysis import Session
from pocml_snn.planning import CML, Navigator, random_graph
from pocml_snn.sweeps import Sweep, SweepResults

FILES = Path(__file__).with_name("2c469f9")
SMALL = {"features": 64, "test_steps": 12}
RUNS = {
    "grounded": {"steps": 1300, "symbols": 5, **SMALL},
    "unsupervised": {"protocol": "unsupervised", "steps": 1300, "symbols": 4, "cells": 16, **SMALL},
}
MORE_RUNS = {
    "maze": {"task": "maze", "engine": "rate", "steps": 1500},
    "rules": {"task": "tree", "engine": "rate", "theta_rule": "untied", "memory_rule": "bounded"},
    "unsupervised-paper": {
        "protocol": "unsupervised",
        "learner": "paper",
        "engine": "rate",
        "steps": 300,
    },
    "damage": {"engine": "spiking", "steps": 400, "spike_jitter": 2, "synaptic_noise": 0.01, **SMALL},
}
SWEEP = ({"engine": "rate", "steps": 300}, {"theta_rule": ["paper", "hebbian"], "seed": [0, 1]})

pytestmark = pytest.mark.filterwarnings("ignore:the map may be incomplete")
protocols = pytest.mark.parametrize("name", ["grounded", "unsupervised"])
engines = pytest.mark.parametrize("engine", ["spiking", "rate"])


def assert_holds(now, released, where="summary"):
    """Every released key is there, with its value. Processors round differently, so numbers get some room."""
    if isinstance(released, dict):
        for key, value in released.items():
            if key == "unaided_rule":  # it is `learner` now
                continue
            timed = key.endswith("seconds") or key == "versions"
            assert key in now, f"{where}.{key}"
            assert_holds(value if timed else now[key], value, f"{where}.{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), where
        for one, other in zip(now, released, strict=True):
            assert_holds(one, other, where)
    elif isinstance(released, float):
        assert now == pytest.approx(released, rel=1e-3, abs=1e-4), where
    else:
        assert now == released, where


def planned_by_cml(engine):
    cml = CML(world := random_graph(8), engine, dimensions=64)
    errors = cml.learn(world.walk(600, episode_steps=100))
    return {"errors": errors[::60].tolist(), "path": list(cml.route(0, 4).path), "q": cml.q[:, 0].tolist()}


def read(name):
    return json.loads((FILES / name).read_text())


def raw(path):
    arrays = dict(np.load(path))
    return json.loads(arrays.pop("header").tobytes()), arrays


def released_options(name):
    """A later default may be another model; the released ones stay selectable."""
    resolution = {"features": 4096, "steps_per_slot": 256} if name == "maze" else {"steps_per_slot": 32}
    options = {"amplitude_code": "thresholds"} | resolution | (RUNS | MORE_RUNS)[name]
    if "learner" not in options:
        return options | {"learner": "recruitment" if name == "unsupervised" else "paper"}
    return options


@pytest.mark.parametrize(
    "name", ["grounded", "unsupervised", "maze", "rules", "unsupervised-paper", "damage"]
)
def test_a_run_writes_the_same_files_keys_and_numbers(name, tmp_path):
    pocml.run(out=tmp_path, **released_options(name))
    assert set(read("outputs.json")[name]) <= {path.name for path in tmp_path.iterdir()}
    assert_holds(json.loads((tmp_path / "summary.json").read_text()), read(f"{name}/summary.json"))
    assert (tmp_path / "predictions.csv").read_text().startswith("engine,observed,predicted,probability")


@engines
def test_the_cml_gives_the_same_numbers(engine):
    assert_holds(planned_by_cml(engine), read("cml.json")[engine])


@protocols
@engines
def test_a_map_opens_whole_is_saved_again_and_works(name, engine, tmp_path):
    path = FILES / name / f"map-{engine}.npz"
    (header, arrays), stored = raw(path), pocml.CognitiveMap.load(path)
    stored.save(tmp_path / "again.npz")
    for opened in (stored, pocml.CognitiveMap.load(tmp_path / "again.npz")):
        for key, values in arrays.items():
            found = opened.extras[key[6:]] if key.startswith("extra.") else getattr(opened, key)
            assert np.array_equal(found, values), key
        facts = {key: getattr(opened, key) for key in header.keys() - {"kind", "format", "parameters"}}
        assert_holds(header, json.loads(json.dumps(facts)))
        assert_holds(opened.parameters.as_dict(), header["parameters"])
    world, agent = pocml.grid(3).relabelled(RUNS[name]["symbols"]), pocml.Agent(stored, "rate")
    agent.learn(world.walk(100, seed=1))
    assert agent.predict(world.walk(200, seed=2)).accuracy > 0.9
    assert Navigator(agent, world).route(0, 8).reached_goal
    assert name == "grounded" or agent.map.extras["in_use"].sum() == 9


@protocols
@engines
def test_a_session_opens_whole(name, engine):
    path = FILES / name / f"session-{engine}.npz"
    (header, arrays), session = raw(path), Session.load(path)
    for key, values in arrays.items():
        population, _, part = key.partition(".")
        holder = session.walk if hasattr(session.walk, key) else session
        found = session.spikes[population][part == "times"] if part else getattr(holder, key)
        assert np.array_equal(found, values), key
    assert {key: list(labels) for key, labels in session.cell_labels.items()} == header["cell_labels"]
    assert (session.parameters, session.engine, session.protocol) == (header["parameters"], engine, name)


@protocols
@engines
@pytest.mark.filterwarnings("error::RuntimeWarning")  # an old value that its variable's type cannot hold
def test_the_same_command_resumes_a_checkpoint_to_the_released_map(name, engine, tmp_path):
    (tmp_path / ".checkpoints").mkdir()
    shutil.copy(FILES / name / f"checkpoint-{engine}.npz", tmp_path / ".checkpoints" / f"{engine}.npz")
    seconds_before = raw(tmp_path / ".checkpoints" / f"{engine}.npz")[0]["tally"]["seconds"]
    with pytest.warns(UserWarning, match="code has changed"):
        outcome = pocml.run(out=tmp_path, engine=engine, **RUNS[name]).engines[engine]
    assert outcome.training.seconds > seconds_before
    unbroken = pocml.CognitiveMap.load(FILES / name / f"map-{engine}.npz")
    for weights in ("theta", "psi", "memory", "moves"):
        assert getattr(outcome.map, weights) == pytest.approx(getattr(unbroken, weights), abs=1e-3)


def test_a_sweep_folder_opens_whole_and_takes_a_new_sweep(tmp_path):
    folder = shutil.copytree(FILES / "sweep", tmp_path / "sweep")
    table = list(csv.DictReader((folder / "results.csv").read_text().splitlines()))
    opened = SweepResults.load(folder)
    assert opened.varied == ("theta_rule", "seed")
    assert [{key: str(value) for key, value in row.items()} for row in opened.rows] == table
    kept = {path: path.read_bytes() for path in folder.glob("cells/*")}
    settings, vary = SWEEP
    again = Sweep(settings | {"learner": "paper"}, vary).run(folder)
    assert [row["accuracy"] for row in again.rows] == [row["accuracy"] for row in opened.rows]
    assert kept == {path: path.read_bytes() for path in kept}


def test_a_report_folder_keeps_its_studies(tmp_path, monkeypatch):
    monkeypatch.setattr("pocml_experiments.studies.geometry.trials", lambda _: [])
    folder = shutil.copytree(FILES / "report", tmp_path / "report")
    assert main(["reproduce", "geometry", "--resume", "--out", str(folder)]) == 0
    now = json.loads((folder / "results.json").read_text(encoding="utf-8"))["studies"]
    assert now["maze"] == read("report/results.json")["studies"]["maze"]


def test_a_map_of_format_1_opens_and_predicts():
    stored = pocml.CognitiveMap.load(FILES / "map-format-1.npz")
    assert stored.state_labels == ("0", "1", "2", "3")
    assert pocml.Agent(stored, "rate").predict(pocml.grid(2).walk(50)).accuracy == 1


def test_an_unsupervised_map_of_format_1_opens_and_goes_on_learning():
    agent = pocml.Agent(pocml.CognitiveMap.load(FILES / "unaided-map-format-1.npz"), "rate")
    theta, walk = agent.map.theta.copy(), pocml.grid(3).relabelled(4).walk(200, 1).without_states()
    assert agent.predict(walk).accuracy > 0.9
    agent.learn(walk)
    assert agent.map.extras["in_use"].sum() == 9
    assert (agent.map.theta == theta).all()


def test_a_session_of_format_1_opens():
    stored = Session.load(FILES / "session-format-1.npz")
    assert stored.walk.states.tolist() == stored.posteriors.argmax(axis=1).tolist() == [1, 0, 1, 0, 1, 3]
    assert len(stored.spikes["oscillators"][1]) == 640
