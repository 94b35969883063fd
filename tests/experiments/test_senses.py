"""Walk files with senses: the reader, `pocml run` and the study."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_experiments.studies import digits
from pocml_snn.readers import InputWarning, read_walk
from pocml_snn.toolkit import plain

WORLD = pocml.grid(3)
WALK = WORLD.walk(800)
SENSES = (np.eye(9, 12)[WALK.states] + 0.05 * np.random.default_rng(0).normal(size=(801, 12))).round(4)
COLUMNS = {
    "action": ["", *(WALK.action_labels[action] for action in WALK.actions[1:])],
    "state": [WALK.state_labels[state] for state in WALK.states],
    "label": [f"thing{state}" for state in WALK.states],
    **{f"sense{at}": column for at, column in enumerate(SENSES.T)},
}


def written(path, without=(), names=list, delimiter=",", **changed):
    columns = {name: cells for name, cells in (COLUMNS | changed).items() if name not in without}
    with path.open("w", newline="") as file:
        rows = zip(*(columns[name] for name in names(columns)), strict=True)
        csv.writer(file, delimiter=delimiter).writerows([names(columns), *rows])
    return path


def test_columns_in_any_order_decimal_commas_and_arrays_give_the_same_senses(tmp_path):
    commas = {name: [str(cell).replace(".", ",") for cell in cells] for name, cells in COLUMNS.items()}
    np.savez(tmp_path / "images.npz", action=COLUMNS["action"], senses=SENSES.reshape(-1, 3, 4))
    savemat(tmp_path / "vectors.mat", {"action": np.array(COLUMNS["action"], dtype=object), "senses": SENSES})
    written(tmp_path / "sorted.csv", names=sorted)
    written(tmp_path / "commas.csv", delimiter=";", **commas)
    for path in tmp_path.iterdir():
        walk = read_walk(path)
        assert np.array_equal(walk.senses, SENSES) and walk.transitions == 800, path.name
        assert len(walk.observation_labels) == (9 if path.suffix == ".csv" else 1)


def test_in_a_world_the_senses_stay_with_their_visits(tmp_path):
    (tmp_path / "frames.csv").write_text("node,sense\nexit,9\n0,1\n0,2\n1,3\n4,4\n")
    with pytest.warns(InputWarning, match="left out 1"):
        assert read_walk(tmp_path / "frames.csv", world=WORLD).senses.tolist() == [[1], [3], [4]]


def test_an_observation_column_is_what_is_seen_until_it_is_named_the_label(tmp_path):
    path = written(tmp_path / "both.csv", ["label"], observation=COLUMNS["label"])
    with pytest.warns(InputWarning, match="--column label=observation"):
        assert read_walk(path).senses is None
    walk = read_walk(path, columns={"label": "observation"})
    assert np.array_equal(walk.senses, SENSES) and "thing3" in walk.observation_labels


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"sense3": ["1", "", *["0"] * 799]}, [], "row 3: sense3 is empty"),
        ({"sense3": ["1", "red", *["0"] * 799]}, [], "row 3: the sense3 'red' is not a number"),
        ({"Sense3": SENSES[:, 0]}, [], "both named 'sense3'"),
        ({"without": ["state"]}, ["--protocol", "grounded"], "needs a state column"),
        ({}, ["--symbols", "3"], "has senses"),
        ({"without": ["sense11"]}, ["--test-walk", "whole.csv"], "11 senses, and the test walk 12"),
        ({"observation": COLUMNS["state"]}, ["--column", "label=label"], "and no observation"),
    ],
)
def test_bad_input_exits_with_its_cause(tmp_path, monkeypatch, capsys, changes, flags, message):
    monkeypatch.chdir(tmp_path)
    written(Path("whole.csv"))
    assert main(["run", "--walk", str(written(Path("walk.csv"), **changes)), "--engine", "rate", *flags]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("engine", ["rate", pytest.param("both", marks=pytest.mark.slow)])
def test_a_run_learns_from_a_file_of_senses(tmp_path, capsys, engine):
    out, path = tmp_path / "out", written(tmp_path / "walk.csv")
    assert main(["run", "--walk", str(path), "--engine", engine, "--epochs", "2", "--out", str(out)]) == 0
    assert "12 senses, 9 labels" in capsys.readouterr().out
    summary = json.loads((out / "summary.json").read_text())
    figures = summary["rate" if engine == "rate" else "spiking"]
    assert figures["symbols_in_use"] >= 9 and figures["label_accuracy"] == 1 and figures["accuracy"] > 0.95
    with (out / "predictions.csv").open() as file:
        right = [row["observed"] == row["predicted"] for row in csv.DictReader(file)]
    assert np.mean(right) == pytest.approx(figures["accuracy"])
    assert (out / "prototypes.png").exists()
    if engine == "both":
        assert summary["agreement"]["same_symbols"] == 1 and not summary["agreement"]["parted"]
    again = pocml.run(walk=path, map=out / "map-rate.npz", engine="rate", epochs=1, learn_encoder=False)
    assert again.summary["rate"]["label_accuracy"] == 1


@pytest.mark.slow
def test_a_wrong_twin_of_the_encoders_rule_shows(tmp_path):
    def only_at_first(s):
        s.weight += s.recruited * (s.sense - s.weight)

    walk = written(tmp_path / "walk.csv")
    idle, rule = (replace(pocml.rules.COMPETITIVE, twin=twin) for twin in (lambda s: None, only_at_first))
    with pytest.raises(pocml.InputError, match=r"one symbol.*twin of encoder_rule"):
        pocml.run(walk=walk, encoder_rule=idle, epochs=2, engine="rate")
    with pytest.warns(UserWarning) as notes:
        result = pocml.run(walk=walk, encoder_rule=rule, epochs=2)
    assert any("twin of encoder_rule" in str(note.message) for note in notes)
    assert (
        result.summary["agreement"]["parted"] and result.summary["agreement"]["encoder_error"] > 0.05
    )  # one sample's noise


@pytest.mark.slow
def test_the_study_beats_a_lookup_table_and_fails_a_poor_map():
    pytest.importorskip("sklearn")
    rows = [trial | row for trial in digits.trials("quick") for row in digits.measure(**trial)]
    rows = json.loads(json.dumps(plain(rows)))
    assert rows[0]["centroid_filter"] >= rows[0]["label_accuracy"] > rows[0]["centroid_lookup"]
    assert digits.present([rows[0] | {"shortfall": 0.06}]).claims[0].verdict == "not met"


def test_senses_of_other_names_are_refused_before_any_training(monkeypatch):
    walk = pocml.grid(2).walk(200)
    walk = replace(walk, signals={"senses": np.eye(2)[walk.states % 2]}, sense_labels=("sense_a", "sense_b"))
    other = replace(walk, sense_labels=("sense_a", "sense_c"))
    learned = pocml.run(walk=walk, engine="rate", epochs=1).maps["rate"]
    monkeypatch.delattr(pocml.Agent, "learn")
    for options in ({"walk": walk}, {"walk": replace(walk, sense_labels=()), "map": learned}):
        with pytest.raises(pocml.InputError, match="the test walk lacks 'sense_b'"):
            pocml.run(test_walk=other, engine="rate", **options)
