import json

import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_experiments.studies import _worlds


def studies(folder, *names):
    assert main(["reproduce", *names, "--out", str(folder)]) == 0
    return json.loads((folder / "results.json").read_text())["studies"]


def test_the_stream_and_the_untold_table_run(tmp_path):
    found = studies(tmp_path, "many_worlds", "zero_shot_untold")
    assert all(claim["outcomes"]["rate"]["met"] for claim in found["many_worlds"]["claims"])
    assert [float(row["after 3 moves"]) for row in found["zero_shot_untold"]["tables"][0]["rows"]] == [1, 1]


@pytest.mark.slow
def test_the_second_worlds_run(tmp_path):
    found = studies(tmp_path, "new_worlds", "new_goals")
    assert found["new_worlds"]["claims"][0]["outcomes"]["rate"]["met"]
    assert found["new_goals"]["claims"][1]["outcomes"]["rate"]["met"]


def test_the_baselines_learn_what_their_steps_show():
    world = pocml.builtin_task("room", size=4).world
    short, long, test = world.walk(10), world.walk(600), world.walk(200, 1)
    assert _worlds.told_accuracy(world, short, test) < 0.7 < 0.97 < _worlds.told_accuracy(world, long, test)
    assert _worlds.frozen_hmm_accuracy(world, long, test, 0) > 0.97
