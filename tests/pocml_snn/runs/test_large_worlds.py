"""Worlds of thousands of states."""

import json
import subprocess
import sys

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.analysis import Session, comparison
from pocml_snn.circuit.engine import shape_of
from pocml_snn.model import counts
from pocml_snn.model.feed import Feed
from pocml_snn.model.protocols import terms_of
from pocml_snn.runs.options import Options
from pocml_snn.runs.plan import make_plan

STEPS = 2 * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
# The command, and then the peak kilobytes of Python and of its largest child.
MEASURED = """
import resource, sys
from pocml_experiments.cli import main
assert not main(sys.argv[1:])
print(sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
"""


def lattice_map(size, steps=STEPS, **parameters):
    places = 2 * np.indices((size, size)).reshape(2, -1).T
    return pocml.CognitiveMap.from_embeddings(pocml.grid(size), places, steps, np.eye(size**2), parameters)


def plan_of(size, **options):
    return make_plan(Options.from_names({"size": size, "features": 16, "dimensions": 2, **options}))


def test_only_a_huge_world_with_frozen_actions_is_covered():
    small = lattice_map(3)
    plan = plan_of(46, actions_from=small)
    assert len(set(plan.train.states)) == 46**2 and len(plan.train) < 1.5 * 46**2
    assert plan.test.transitions > 600 and len(set(plan.test.states)) < len(plan.test) / 2
    for size, options in (
        (45, {"actions_from": small}),
        (46, {}),
        (46, {"actions_from": small, "slip": 0.1}),
    ):
        assert len(set(plan_of(size, steps=2000, **options).train.states)) < 1000
    with pytest.warns(UserWarning, match="211,600 steps by default, and so hours"):
        plan_of(46)


def test_a_large_memory_has_synapses_in_proportion_to_the_states():
    plan = plan_of(100, actions_from=lattice_map(3), symbols=8000)
    start = Feed(pocml.learners.LEARNERS["paper"], plan.start, plan.train, terms_of("grounded")).map
    shape = shape_of(pocml.learners.LEARNERS["paper"].parts(start, True))
    assert counts.is_sparse(start.memory) and (shape["placed"], shape["observations"]) == (16_384, 8000)


def test_a_cover_teaches_moves_that_it_never_made(tmp_path):
    options = {"size": 46, "features": 256, "dimensions": 2, "engine": "rate", "initial_scale": 1000}
    summary = pocml.run(actions_from=lattice_map(3), out=tmp_path / "out", **options).summary
    assert summary["rate"]["accuracy"] > 0.95 and summary["lookup_accuracy"] < 0.5
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} >= {"map", "beliefs"}


def test_frozen_actions_and_missed_states_are_named():
    crooked = lattice_map(3, STEPS + np.array([[0.3, 0], [0, 0], [0, 0.3], [0, 0]]))
    for steps, cause in ((6000, "the actions' phases were frozen"), (100, r"missed \d+ of the 144 states")):
        with pytest.warns(UserWarning, match=cause):
            pocml.run(
                size=12, steps=steps, dimensions=2, learner="paper", engine="rate", actions_from=crooked
            )


def test_the_largest_maps_are_scored_on_a_sample_of_moves(monkeypatch):
    world = pocml.grid(6)
    whole = lattice_map(6, learner="paper")
    whole.theta[:18] = np.random.default_rng(0).uniform(
        0, 100, whole.theta[:18].shape
    )  # the top half is lost
    agent = pocml.Agent(whole, "rate")
    every = pocml.evaluate(agent, world.walk(5), world)["state_action_confidence"]
    monkeypatch.setattr(comparison, "SAMPLED_MOVES", 60)
    assert pocml.evaluate(agent, world.walk(5), world)["state_action_confidence"] == every
    monkeypatch.setattr(comparison, "LARGE_MAP", 36 * 512)
    sampled = [pocml.evaluate(agent, world.walk(5), world)["state_action_confidence"] for _ in range(2)]
    assert sampled[0] == sampled[1] != every and sampled[0] == pytest.approx(every, abs=0.15)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units elsewhere")
def test_ten_thousand_states_are_learned_in_spikes(tmp_path):
    def kilobytes(command):
        call = [sys.executable, "-c", MEASURED, *command.split()]
        return int(subprocess.run(call, cwd=tmp_path, capture_output=True, check=True).stdout.split()[-1])

    kilobytes("run --size 5 --steps 10000 --engine spiking --out small")
    assert (
        kilobytes("run --size 100 --actions-from small/map-spiking.npz --engine spiking --out large") < 3.9e6
    )
    large = tmp_path / "large"
    figures = json.loads((large / "summary.json").read_text())["spiking"]
    assert figures["accuracy"] >= 0.95 and figures["state_action_confidence"] > 0.5
    assert {path.stem for path in large.glob("*.png")} == {"learning-curves", "map", "beliefs", "raster"}
    session = Session.load(large / "session-spiking.npz")
    assert len(session.spike_trains("state_cells")) == 10_000 and not session.rows_left_out
    assert kilobytes("export large --nwb large.nwb") < 3.9e6
    agent = pocml.Agent(pocml.CognitiveMap.load(large / "map-spiking.npz"))
    assert agent.map.memory.nnz == 10_000
    assert agent.predict(pocml.grid(100).walk(500, seed=1, episode_steps=5)).accuracy >= 0.95
