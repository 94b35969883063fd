from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.plots import learned_graph, world_graph
from pocml_snn.plots.style import panels
from pocml_snn.readers import read_walk
from pocml_snn.worlds.irregular import corridor, torus, with_noise, with_one_way_doors

ENGINES = ("rate", "spiking")
SMALL = {"learner": "recruitment", "cells": 64, "features": 512}  # one shape for every spiking test
WORLD = pocml.grid(5).relabelled(8, seed=1)


def learned(walk, engine="rate", epochs=1, **parameters):
    agent = pocml.Agent(
        pocml.CognitiveMap.unsupervised(walk, {"learner": "recruitment"} | parameters), engine
    )
    agent.learn(walk, epochs=epochs)
    return agent


def cells_in_use(agent):
    return agent.map.extras["in_use"].sum()


def assert_same_map(one, other):
    for name in ("theta", "psi", "memory", "moves"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-8, err_msg=name)
    assert one.extras.keys() == other.extras.keys()
    for name, values in one.extras.items():
        np.testing.assert_allclose(values, other.extras[name], atol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("world", "symbols", "steps", "episode_steps"),
    [
        (pocml.grid(3), 4, 300, None),
        (pocml.grid(5), 8, 1000, None),
        (pocml.grid(5), 8, 1500, 20),
        (pocml.grid(10), 10, 5000, None),
        (corridor(6), 8, 2000, None),
        (pocml.two_tunnel_maze(), 8, 1000, None),
        (pocml.tree(4, actions="level"), 4, 2000, None),
        (with_one_way_doors(pocml.grid(4)), 8, 1500, None),
    ],
)
def test_one_pass_gives_a_cell_per_place_and_predicts_a_new_episode(world, symbols, steps, episode_steps):
    world = world.relabelled(symbols)
    agent = learned(world.walk(steps, episode_steps=episode_steps))
    assert cells_in_use(agent) == len(world.state_labels)
    assert agent.predict(world.walk(400, seed=1)).accuracy >= 0.98


@pytest.mark.filterwarnings("ignore:state cells ran out", "ignore:the map may be incomplete")
@pytest.mark.parametrize(
    "walk",
    [
        WORLD.walk(700),
        with_noise(WORLD.walk(1200, episode_steps=30)),
        pocml.grid(3).relabelled(2, seed=2).walk(500),
        pocml.tree(2, actions="level").relabelled(3).walk(300, episode_steps=7),
        pocml.grid(12).relabelled(16).walk(800),
    ],
    ids=["plain", "noisy episodes", "two symbols", "often remapped", "too few cells"],
)
def test_the_engines_learn_the_same_map(walk):
    rate, spiking = (learned(walk, engine, **SMALL).map for engine in ENGINES)
    assert_same_map(rate, spiking)
    assert rate.extras["in_use"].sum() > 1


def test_the_spiking_engine_learns_and_predicts():
    agent = learned(WORLD.walk(700), "spiking", **SMALL)
    prediction = agent.predict(WORLD.walk(300, seed=1))
    assert prediction.accuracy >= 0.98
    look_alikes = np.count_nonzero(agent.map.memory[:, prediction.observed[0]])
    assert np.count_nonzero(prediction.posteriors[0] > 0.01) == look_alikes > 1


def test_states_and_the_names_and_order_of_actions_give_no_hint():
    walk = WORLD.walk(600)
    order = np.array([2, 0, 3, 1, -1])
    disguised = replace(walk.without_states(), actions=order[walk.actions], action_labels=tuple("dbca"))
    plain, other = learned(walk).map, learned(disguised).map
    assert np.array_equal(plain.memory, other.memory)
    assert np.array_equal(plain.moves, other.moves[:, order[:4]])


def test_only_legal_moves_are_noted_as_on_offer():
    agent = learned(WORLD.walk(1500))
    cells, actions = np.nonzero(agent.map.moves)
    assert len(cells) == len(WORLD.moves)
    assert (agent.next_states(cells, actions).max(axis=1) > 0.9).all()


def test_noise_costs_little_beyond_the_observations_replaced():
    agent = learned(with_noise(WORLD.walk(3000)))
    clean = WORLD.walk(600, seed=1)
    noisy = with_noise(clean, seed=1)
    assert cells_in_use(agent) == 25
    assert agent.predict(noisy).accuracy > (noisy.observations == clean.observations).mean() - 0.02


@pytest.mark.parametrize("engine", ENGINES)
def test_a_saved_map_relearns_what_changed_and_keeps_the_rest(engine, tmp_path):
    learned(WORLD.walk(800), **SMALL).map.save(tmp_path / "map.npz")
    old = pocml.CognitiveMap.load(tmp_path / "map.npz")
    seen = WORLD.observations.copy()
    seen[[6, 12, 18]] = (seen[[6, 12, 18]] + 1) % 8
    changed = replace(WORLD, observations=seen)
    agent, test = pocml.Agent(old, engine), changed.walk(300, seed=2)
    assert pocml.Agent(old, "rate").predict(test).accuracy < 0.9
    agent.learn(changed.walk(600, seed=1))
    assert pocml.Agent(agent.map, "rate").predict(test).accuracy >= 0.98
    assert np.array_equal(agent.map.theta, old.theta)
    assert np.count_nonzero(agent.map.memory.argmax(axis=1) != old.memory.argmax(axis=1)) == 3


@pytest.mark.parametrize("engine", ENGINES)
def test_running_out_of_cells_names_the_parameter(engine):
    with pytest.warns(UserWarning, match="ran out.*the parameter cells bounds them"):
        agent = learned(torus(5).relabelled(8).walk(500), engine, **SMALL)
    assert cells_in_use(agent) == 64


@pytest.mark.filterwarnings("error")
def test_exactly_enough_cells_is_no_cause_for_a_warning():
    assert cells_in_use(learned(WORLD.walk(1000), cells=25)) == 25


def test_a_walk_too_short_to_learn_from_says_so():
    with pytest.warns(UserWarning, match="may be incomplete"):
        learned(WORLD.walk(4))


def test_lesioned_state_cells_are_passed_over():
    agent = learned(WORLD.walk(700), "spiking", state_lesion=0.3, **SMALL)
    in_use = agent.map.extras["in_use"]
    assert in_use.sum() == 25 > in_use[:25].sum()
    assert agent.predict(WORLD.walk(200, seed=1)).accuracy >= 0.98


def test_the_papers_rule_is_selectable_and_stays_far_from_a_map():
    agent = learned(WORLD.walk(1000), learner="paper", depression=1.0)
    assert "in_use" not in agent.map.extras
    assert agent.predict(WORLD.walk(300, seed=1)).accuracy < 0.5
    with pytest.raises(pocml.InputError, match="cannot learn by recruitment"):
        pocml.Agent(agent.map.with_parameters(learner="recruitment"), "rate").learn(WORLD.walk(10))


def test_an_untied_rule_is_refused():
    with pytest.raises(pocml.InputError, match="needs learner=paper"):
        pocml.CognitiveMap.unsupervised(WORLD.walk(10), SMALL | {"theta_rule": "untied"})


@pytest.mark.parametrize(
    ("file", "passes"), [("rat-open-field-walk.csv", 5), ("mouse-labyrinth-walk.csv", 1)]
)
def test_animals_walks_with_look_alike_places(shared_data, file, passes):
    walk, test = read_walk(shared_data(file)).relabelled(8).split()
    assert learned(walk, epochs=passes).predict(test).accuracy >= 0.9


def test_the_learned_graph_is_drawn_as_the_true_one_is():
    def edges(ax):
        segments = np.array(ax.collections[0].get_segments())
        return sorted((segments - segments.min(axis=(0, 1))).round(3).reshape(-1, 4).tolist())

    def colours(ax):
        return [
            (len(dots.get_offsets()), sorted(dots.get_facecolor().tolist())) for dots in ax.collections[1:]
        ]

    _, ((left, right, alone),) = panels(1, 3)
    cognitive_map = learned(WORLD.walk(1500)).map
    true, drawn = world_graph(WORLD, left), learned_graph(cognitive_map, right, world=WORLD)
    assert edges(drawn) == edges(true)
    assert colours(drawn) == colours(true)
    assert len(edges(learned_graph(cognitive_map, alone))) == len(WORLD.moves)
    with pytest.raises(pocml.InputError, match="no cell in use"):
        learned_graph(pocml.CognitiveMap.unsupervised(WORLD.walk(10)), alone)
