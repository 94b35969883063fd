"""The manual against the product: its generated pages, its links and its examples."""

import importlib
import json
import re
import runpy
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn.learners import LEARNERS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *DOCS.glob("*.md")]}


def blocks(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[DOCS / page], re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a page's Python, and return its names."""
    monkeypatch.chdir(tmp_path)
    listed = dict(LEARNERS)

    def run(page):
        exec("\n".join(blocks(page)), names := {})
        return names

    yield run
    for name in LEARNERS.keys() - listed:
        del LEARNERS[name]
    pyplot.close("all")


def test_the_results_the_headlines_and_the_parameters_are_those_of_the_data():
    for path, text in runpy.run_path(str(DOCS / "source" / "generate.py"))["pages"]().items():
        assert PAGES[path] == text, f"{path.name} is stale; run python docs/source/generate.py"


def test_links_lead_to_what_exists_and_every_figure_is_shown():
    linked = set()
    for path, text in PAGES.items():
        linked |= {(path.parent / target).resolve() for target in re.findall(r"\]\((?!http|#)([^)#]+)", text)}
    assert [path for path in linked if not path.exists()] == []
    assert {path.resolve() for path in DOCS.glob("figures/*")} <= linked


def test_the_api_page_has_every_public_module():
    files = [*ROOT.glob("pocml_snn/*.py"), *ROOT.glob("pocml_snn/*/__init__.py")]
    names = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in files
    }
    public = {name for name in names if hasattr(importlib.import_module(name), "__all__")}
    assert set(re.findall(r"^::: (\S+)", PAGES[DOCS / "api.md"], re.MULTILINE)) == public


def test_the_readme_example_runs_and_ci_calls_its_test_command(tmp_path):
    readme = PAGES[ROOT / "README.md"]
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    assert (tmp_path / "comparison.png").exists()
    assert re.search(r".*pytest.*", readme)[0].strip() in (ROOT / ".ci" / "run").read_text()


def test_the_architecture_page_has_the_layers_that_are_checked():
    layers = re.findall(
        r'^    "([a-z_ |]+)",$', (ROOT / "pyproject.toml").read_text().split("exhaustive")[1], re.M
    )
    rows = re.findall(r"^\| (`.*?`) \|", PAGES[DOCS / "architecture.md"].split("\n## ")[0], re.M)
    assert [sorted(re.findall(r"\w+", row)) for row in rows] == [sorted(line.split(" | ")) for line in layers]


def test_the_learner_of_the_architecture_page_learns_only_when_rewarded(follow):
    names = follow("architecture.md")
    blank, walk, spiking = names["blank"], names["walk"], names["agent"].map
    rewarded, unrewarded = pocml.Agent(blank, "rate"), pocml.Agent(blank, "spiking")
    rewarded.learn(walk)
    unrewarded.learn(replace(walk, signals={"reward": np.zeros(len(walk))}))
    assert pocml.weight_correlation(blank, spiking, rewarded.map) > 0.99
    assert np.array_equal(unrewarded.map.theta, blank.theta)


def test_the_page_on_running(tmp_path):
    check = """
assert scores["accuracy"] > 0.99 and zero_shot > 0.9
"""
    subprocess.run(
        [sys.executable, "-c", "\n".join([*blocks("running.md"), check])], cwd=tmp_path, check=True
    )


@pytest.mark.slow
def test_the_commands_that_go_to_a_goal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in blocks("rewards.md", "sh")[1].splitlines():
        assert main(shlex.split(command)[1:]) == 0
    assert json.loads(Path("trip/summary.json").read_text())["spiking"]["path"][-1] == 6
