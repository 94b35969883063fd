"""The examples on the pages about inputs and analysis run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

from pocml_experiments.cli import main
from pocml_snn.analysis import Session
from pocml_snn.readers import read_walk, read_world

DOCS = Path(__file__).resolve().parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    def run(page):
        names = {}
        for block in blocks(page, "python"):
            exec(block, names)
        return names

    monkeypatch.chdir(tmp_path)
    yield run
    pyplot.close("all")


@pytest.mark.parametrize("commands", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_tutorial_goes_from_a_track_to_place_fields_and_nwb(run_page, commands):
    pytest.importorskip("pynapple")
    names = run_page("tutorial-tracks.md")
    assert names["track"].report["low_likelihood"] == names["lost"].sum()
    assert names["accuracy"] >= 0.95
    maps = names["maps"]
    assert [maps.place_labels[place] for place in maps.rates.argmax(axis=1)] == list(maps.cell_labels)
    # pynapple, from the NWB file alone, puts each field in the same bin: x across, and y upwards.
    peaks = [np.unravel_index(np.nanargmax(curve), (5, 5)) for curve in names["curves"].values]
    assert [str((4 - y) * 5 + x) for x, y in peaks] == list(maps.cell_labels)
    names["data"].close()
    assert Path("fields.png").is_file() and Path("walk.gif").is_file()
    if commands:
        for command in blocks("tutorial-tracks.md", "sh")[0].splitlines():
            assert main(shlex.split(command)[1:]) == 0
        held_out = Session.load("rat-run/session-spiking.npz")
        np.testing.assert_array_equal(held_out.positions, names["test"].positions)
        assert Path("rat-test.nwb").is_file()


def test_the_analysis_page(run_page):
    names = run_page("analysis.md")
    summary = names["result"].summary
    assert summary["rate"]["accuracy"] > summary["ceiling"] - 0.03 > summary["lookup_accuracy"]
    assert set(names["splitters"].step[names["splitters"].cells]) == {2, 3}


def test_the_inputs_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in zip(("maze.txt", "edges.csv", "walk.csv"), blocks("inputs.md", "text"), strict=True):
        Path(name).write_text(text)
    assert read_world("maze.txt").state_labels == tuple("0123568")
    assert read_world("edges.csv").state_labels == ("home", "fork", "food")
    assert read_walk("walk.csv").transitions == 1
