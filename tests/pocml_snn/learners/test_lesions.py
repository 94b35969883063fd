"""The spikes do the work: without a part, its ability falls to the baseline."""

import numpy as np
import pytest

import pocml_snn as pocml

GRID = pocml.grid(3)
TEST = GRID.walk(300, seed=7)


def learned(**parameters):
    blank = pocml.CognitiveMap.blank(GRID, {"learner": "paper"} | parameters)
    agent = pocml.Agent(blank)
    agent.learn(GRID.walk(2000))
    return blank, agent


def test_the_whole_circuit_predicts():
    _, agent = learned()
    assert agent.predict(TEST).confidence > 0.98


def test_silent_oscillators_leave_chance(learned_grid):
    prediction = pocml.Agent(learned_grid.with_parameters(learner="paper", oscillator_lesion=1)).predict(TEST)
    assert not prediction.priors.any()
    assert prediction.confidence == pytest.approx(1 / 9)


def test_without_the_action_pathway_the_belief_stays_where_it_was(learned_grid):
    prediction = pocml.Agent(learned_grid.with_parameters(learner="paper", action_lesion=1)).predict(TEST)
    assert prediction.accuracy <= 1 / 9
    assert (prediction.priors[1:].argmax(axis=1) == prediction.posteriors[:-1].argmax(axis=1)).all()


def test_with_theta_frozen_no_map_forms():
    blank, agent = learned(learn_theta=False)
    assert (agent.map.theta == blank.theta).all()
    assert agent.predict(TEST).confidence < 0.2  # chance is 0.11


def test_with_psi_frozen_opposite_moves_never_cancel():
    blank, agent = learned(learn_psi=False)
    assert (agent.map.psi == blank.psi).all()
    assert pocml.evaluate(agent, TEST, GRID)["distance_ratio"] > 0.5
    assert np.linalg.norm(agent.map.v[0] + agent.map.v[1]) > np.linalg.norm(agent.map.v[0])


def test_with_the_memory_frozen_the_map_forms_and_predicts_nothing():
    _, agent = learned(learn_memory=False)
    scores = pocml.evaluate(agent, TEST, GRID)
    assert scores["state_action_confidence"] > 0.98
    assert scores["next_observation_confidence"] == pytest.approx(1 / 9)
