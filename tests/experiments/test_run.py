import csv
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn.runs import result as result_module

FIGURES = {"accuracy", "next_observation_confidence", "state_action_confidence", "distance_ratio"}
FIGURES |= {
    "train_transitions",
    "train_seconds",
    "cells_in_use",
    "binding_accuracy",
    "carried_by",
    "contexts",
    "binding_share",
    "silent_share",
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_walk(path, walk, states=True, names=None):
    names = names or walk.observation_labels
    with open(path, "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["action", "observation", "state"][: 2 + states])
        for action, seen, state in zip(walk.actions, walk.observations, walk.states, strict=True):
            rows.writerow(
                [walk.action_labels[action] if action >= 0 else "", names[seen], state][: 2 + states]
            )


def summary_of(folder):
    with open(f"{folder}/summary.json") as file:
        return json.load(file)


def predictions_of(folder):
    with open(f"{folder}/predictions.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_the_main_job_and_transfer_from_its_map(tmp_path, capsys):
    assert main(["run"]) == 0
    assert "next-observation confidence" in capsys.readouterr().out
    summary, rows = summary_of("pocml-results"), predictions_of("pocml-results")
    assert (summary["format"], summary["protocol"], summary["seed"]) == (1, "grounded", 0)
    assert summary["spiking"].keys() >= FIGURES | {"build_seconds", "spikes", "backend"}
    assert summary["rate"].keys() == FIGURES
    for engine in ("spiking", "rate"):
        own = [row for row in rows if row["engine"] == engine]
        assert np.mean([row["observed"] == row["predicted"] for row in own]) == summary[engine]["accuracy"]
        confidence = np.mean([float(row["probability"]) for row in own])
        assert confidence == pytest.approx(summary[engine]["next_observation_confidence"])
    written = {path.name for path in (tmp_path / "pocml-results").iterdir()}
    assert written >= {"learning-curves.png", "map.pdf", "beliefs.png", "raster.png", "map-rate.npz"}

    assert (
        main(["run", "--protocol", "transfer", "--map", "pocml-results/map-spiking.npz", "--steps", "200"])
        == 0
    )
    summary = summary_of("pocml-results-2")
    assert min(summary["rate"]["accuracy"], summary["spiking"]["accuracy"]) == 1 > summary["lookup_accuracy"]
    assert summary["agreement"]["weight_correlation"] is None


def test_later_rows_of_a_file_change_no_prediction():
    walk = pocml.grid(3).walk(499)
    write_walk("one.csv", walk)
    with open("one.csv") as file:
        lines = file.readlines()
    with open("other.csv", "w") as file:
        file.writelines([*lines[:-10], *["fly,cloud,sky\n"] * 10])
    for name in ("one", "other"):
        assert main(["run", "--walk", f"{name}.csv", "--engine", "rate", "--epochs", "2", "--out", name]) == 0
    assert len(predictions_of("one")) == 99
    assert predictions_of("one")[:89] == predictions_of("other")[:89]


def test_a_walk_without_states_runs_grounded_on_its_observations_and_labels_stay_text():
    names = ["=1+1", "$\\frac$", "<b>", "../x", "NA", "007", "1.0", "a,b", "@x"]
    write_walk("walk.csv", pocml.grid(3).walk(600), states=False, names=names)
    assert main(["run", "--walk", "walk.csv", "--protocol", "grounded", "--out", "out"]) == 0
    assert summary_of("out")["spiking"]["accuracy"] == 1
    assert {row["observed"] for row in predictions_of("out")} == {"'=1+1", "'@x", *names[1:-1]}
    assert set(pocml.CognitiveMap.load("out/map-rate.npz").state_labels) == set(names)


def test_a_test_walk_without_states_starts_from_an_unknown_place():
    write_walk("train.csv", pocml.grid(3).walk(500))
    write_walk("test.csv", pocml.grid(3).walk(40, seed=1), states=False)
    assert (
        main(["run", "--walk", "train.csv", "--test-walk", "test.csv", "--engine", "rate", "--out", "out"])
        == 0
    )
    assert (summary_of("out")["rate"]["accuracy"], len(predictions_of("out"))) == (1, 40)


def test_the_command_line_overrides_a_config(tmp_path):
    (tmp_path / "a.toml").write_text(
        'engine = "rate"\nsteps = 50\nseed = 3\n[parameters]\nalpha = 1.0\neta_q = 0.2\n'
    )
    assert main(["run", "--config", "a.toml", "--seed", "4", "--set", "eta_q=0.5", "--out", "out"]) == 0
    summary = summary_of("out")
    assert (summary["seed"], summary["rate"]["train_transitions"], summary["spiking"]) == (4, 50, None)
    assert (summary["parameters"]["alpha"], summary["parameters"]["eta_q"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--set alfa=1", "did you mean 'alpha'"),
        ("--set alpha=-1", "alpha"),
        ("--set alpha", "NAME=VALUE"),
        ("--size 1", "size"),
        ("--size 100 --features 16384", "GB"),
        ("--steps 0", "steps"),
        ("--seed x", "seed"),
        ("--task gird", "did you mean 'grid'"),
        ("--task maze --size 4", "size"),
        ("--protocol transfer", "needs a map"),
        ("--map none.npz", "cannot read none.npz"),
        ("--walk none.csv", "none.csv"),
        ("--walk walk.csv --steps 5", "epochs"),
        ("--test-walk strange.csv", "share no action"),
        ("--config walk.csv", "not TOML"),
        ("--bins 3", "track"),
        ("--out walk.csv", "is a file"),
        ("--out .", "already holds files"),
        ("--frobnicate", "unrecognized"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(words, message, tmp_path, capsys):
    write_walk("walk.csv", pocml.grid(3).walk(50))
    (tmp_path / "strange.csv").write_text("action,observation\n,0\nfly,1\n")
    assert main(["run", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name for path in tmp_path.iterdir()} == {"walk.csv", "strange.csv"}


def test_a_full_disk_leaves_no_partial_results(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(result_module, "write_json", full)
    assert main(["run", "--engine", "rate", "--steps", "50", "--out", "out"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_resumes(blow, tmp_path):
    words = ["run", "--engine", "spiking", "--steps", "8000", "--out", "out"]
    code = f"""
import signal, sys, pocml_snn.agents.checkpoint as c, pocml_experiments.cli as cli
signal.signal(signal.SIGINT, signal.default_int_handler)
c.SECONDS_BETWEEN = 0
sys.exit(cli.main({words}))
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as first:
        while first.poll() is None and not (tmp_path / "out/.checkpoints/spiking.npz").exists():
            time.sleep(0.01)
        first.send_signal(blow)
        assert "Traceback" not in first.stderr.read()
    assert first.returncode == (1 if blow == signal.SIGINT else -blow)
    assert main(words) == 0
    assert not (tmp_path / "out/.checkpoints").exists()
    unbroken = pocml.run(engine="spiking", steps=8000).engines["spiking"].map
    assert (pocml.CognitiveMap.load("out/map-spiking.npz").theta == unbroken.theta).all()


def test_the_table_says_what_carried_the_predictions(capsys):
    assert main(["run", "--task", "ring", "--engine", "rate", "--steps", "300"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "accuracy 1.000 binding's share of the priors 0.0" in said and "measures, of binding alone" in said
