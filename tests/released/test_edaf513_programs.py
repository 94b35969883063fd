"""Programs that follow the second release's manual, where no other test uses their names in that way."""

from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.studies import ENGINES, Claim, Findings, Outcome, column, spread
from pocml_snn import analysis
from pocml_snn.readers import from_ratinabox


def test_a_study_of_ones_own_gets_its_verdict():
    rows = [{"engine": engine, "accuracy": accuracy} for engine in ENGINES for accuracy in (0.995, 1)]
    scores = {engine: column(rows, "accuracy", engine=engine) for engine in ENGINES}
    outcomes = {engine: Outcome(spread(found), found.min() >= 0.99) for engine, found in scores.items()}
    (claim,) = Findings([Claim("It learns the grid.", "accuracy ≥ 0.99 on every seed", outcomes)]).claims
    assert claim.verdict == "met"


def test_state_cells_keep_their_fields_under_other_observations(learned_grid):
    world = pocml.grid(3)
    other = replace(world, observations=np.roll(world.observations, 4))
    first = analysis.record_session(pocml.Agent(learned_grid, "spiking"), world.walk(400, seed=1), world)
    moved = pocml.Agent(learned_grid.with_empty_memory(), "spiking")
    moved.learn(other.walk(200, seed=2), "transfer")
    second = analysis.record_session(moved, other.walk(400, seed=3), other)

    def correlation(population):
        maps = [analysis.rate_maps(each, population) for each in (first, second)]
        return np.nanmean(analysis.remapping(*maps).spatial_correlation)

    assert correlation("state_cells") > 0.9 > 0.2 > correlation("prediction_cells")


@pytest.mark.slow
def test_digits_are_learned_and_the_encoder_takes_a_rule():
    pytest.importorskip("sklearn")
    world = pocml.grid(5).relabelled(8)
    train = pocml.with_digits(world.walk(7000).without_states())
    test = pocml.with_digits(world.walk(1000, seed=1).without_states(), held_out=True)
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(train), "rate")
    agent.learn(train)
    scores = analysis.label_scores(agent, train, test)
    assert scores["label_accuracy"] > 0.9

    def twin(s):
        s.weight += (s.recruited + (1 - s.recruited) * s.won * s.eta) * (s.sense - s.weight)

    update = "weight += (recruited + (1 - recruited)*won*eta)*(sense - weight)"
    rule = pocml.Rule("steady", "encoder", update, parameters={"eta": 0.05}, twin=twin)
    steady = pocml.run(walk=pocml.with_digits(world.walk(3000)), encoder_rule=rule, engine="rate")
    assert steady.summary["rate"]["label_recognition"] > 0.8


@pytest.mark.slow
def test_a_ratinabox_agent_is_followed():
    ratinabox = pytest.importorskip("ratinabox")
    np.random.seed(0)  # noqa: NPY002  # RatInABox draws from NumPy's global generator
    room = ratinabox.Environment({"boundary": [[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]]})
    rat = ratinabox.Agent(room, {"dt": 0.125, "speed_mean": 0.12})
    walls = ratinabox.BoundaryVectorCells(rat, {"n": 32})
    for _ in range(4800):
        rat.update()
        walls.update()
    result = pocml.run(trajectory=from_ratinabox(rat, drift=0.01), engine="rate")
    found = result.summary["rate"]
    assert found["median_error"] < min(0.05, found["dead_reckoning_error"])
