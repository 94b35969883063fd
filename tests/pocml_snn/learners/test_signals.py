"""A part from outside the library, in one file, which is fed a reward and a vector."""

import importlib
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.learners import LEARNERS

SOURCE = """
from pocml_snn.circuit.part import Part
from pocml_snn.learners.paper import Paper
from pocml_snn.model.engine import Input

INPUTS = {"velocity": Input("a vector", vector=True)}


def wire(net):
    from pocml_snn.circuit.rhythm import link

    model = "dx/dt = reward*velocity/(4*gamma) : 1" + chr(10) + "velocity : 1 (linked)"
    cells = net.cells(net.shape.actions, model, "odometer", "reward", method="euler")
    link(cells, net.vectors["velocity"], "velocity")


class Odometer(Part):
    wiring, inputs = "odometer", INPUTS

    def weights(self, network, found):
        return {"travelled": network.simulator.get("odometer.x")[:2]}


class Learner(Paper):
    name, inputs = "odometer", Paper.inputs | INPUTS

    def parts(self, start, learning):
        return [*super().parts(start, learning), Odometer(start)]
"""
GRID = pocml.grid(2)


@pytest.mark.parametrize(("backend", "steps"), [("auto", 1100), ("numpy", 3)])
def test_declared_signals_reach_the_circuit_row_by_row(backend, steps, tmp_path, monkeypatch):
    (tmp_path / "odometer.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(LEARNERS, "odometer", importlib.import_module("odometer").Learner())
    rng, walk = np.random.default_rng(0), GRID.walk(steps)
    signals = {"reward": rng.random(len(walk)), "velocity": rng.normal(size=(len(walk), 2))}
    agent = pocml.Agent(pocml.CognitiveMap.blank(GRID, {"learner": "odometer"}), backend=backend)
    with pytest.raises(pocml.InputError, match="needs the walk's signal 'velocity'"):
        agent.learn(replace(walk, signals={"reward": signals["reward"]}))
    agent.learn(replace(walk, signals=signals))
    assert agent.map.extras["travelled"] == pytest.approx(signals["reward"] @ signals["velocity"])


def test_signals_follow_their_rows():
    walk = replace(GRID.walk(9), signals={"reward": range(10)})
    assert walk.split()[1].signals["reward"].tolist() == [8, 9]
    for wrong in (range(9), [np.nan] * 10, list("abcdefghij")):
        with pytest.raises(pocml.InputError, match="the signal 'reward' needs"):
            replace(walk, signals={"reward": wrong})
