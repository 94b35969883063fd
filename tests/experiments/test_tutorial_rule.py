"""Runs the code of the pages on rules and sweeps, as a reader would."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from pocml_experiments.cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Save each block that names a file, and run the others. Return the Python names. Sweeps get one seed."""
    monkeypatch.chdir(tmp_path)

    def run(page, until=None):
        names, text = {}, (DOCS / page).read_text(encoding="utf-8")
        text = text.replace("seed = [0, 1, 2]", "seed = [0]").replace('"seed": range(3)', '"seed": range(1)')
        for language, block in re.findall(
            r"```(\w+)\n(.*?)```", text.split(until)[0] if until else text, re.DOTALL
        ):
            if file := re.match(r"# (\S+\.(?:py|toml))\n", block):
                Path(file[1]).write_text(block, encoding="utf-8")
            elif language == "sh":
                assert main(shlex.split(block)[1:]) == 0
            else:
                exec(block, names)
        return names

    yield run
    pyplot.close("all")


def test_the_tutorial_gives_what_it_describes(follow, capsys):
    published, own = follow("tutorial-rule.md")["trainings"].values()
    summary = json.loads(Path("first/summary.json").read_text())
    assert [summary[engine]["accuracy"] for engine in ("rate", "spiking")] == pytest.approx(
        [0.94] * 2, abs=0.01
    )
    assert published.correct[-320:].all() and own.correct[-320:].mean() < 0.95
    assert Path("rules.png").is_file()
    with open("windows/results.csv") as file:
        rows = list(csv.DictReader(file))
    assert [(float(row["build_seconds"]), float(row["accuracy"]) > 0.99) for row in rows] == [
        (0, False),
        (0, False),
        (0, True),
    ]

    rule = Path("snapshot.py")
    rule.write_text(rule.read_text().replace('"weight = trace', '"weight = trase'))
    capsys.readouterr()
    assert main(["run", "--set", "plateau_rule=snapshot.py", "--out", "second"]) == 2
    assert capsys.readouterr().err.removeprefix("pocml: ") in (DOCS / "tutorial-rule.md").read_text(
        encoding="utf-8"
    )


def test_the_plasticity_page_runs(follow):
    names = follow("plasticity.md")
    assert names["adapting"].parameters == {"strength": 0.2, "tau": 500}
    assert names["accuracy"] > 0.9 and 0 < names["seconds"].max() < 100 / 8
    assert names["laps"].values[-1, :, 63].argmax() == 25


def test_the_sweep_pages_file_and_python_are_the_same_sweep(follow, capsys):
    follow("sweeps.md", until="## On a cluster")
    assert Path("alpha.pdf").is_file()
    assert main(["sweep", "sweep.toml", "--out", "results"]) == 0
    assert "0 computed, 2 reused" in capsys.readouterr().out
