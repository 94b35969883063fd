"""REM replay gives phases to the cells that replay finds, and the prior weighs them against the links."""

from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.studies import _novel_worlds, pathways
from pocml_snn.circuit.engine import Spiking, rate_engine
from pocml_snn.components.links import store
from pocml_snn.learners.links import stages
from pocml_snn.learners.links.stored_walk import rows_of

engines = pytest.mark.parametrize("engine", ["rate", "spiking"])
SMALL = {"cells": 64, "replays": 20}
ALTERNATION = pocml.trial_task({"left": "SSL", "right": "SSR"}, "cycle")
ROOM = pocml.with_bumping(pocml.grid(4)).relabelled(6, seed=1)


def lattice(shape, wraps):
    """Two opposite moves along each axis, which wrap or are blocked at its ends."""
    cells = np.indices(shape).reshape(len(shape), -1).T
    steps = np.repeat(np.eye(len(shape), dtype=int), 2, axis=0) * np.resize([1, -1], (2 * len(shape), 1))
    reached = np.where(
        wraps, (cells[:, None] + steps) % shape, (cells[:, None] + steps).clip(0, np.subtract(shape, 1))
    )
    return world_of(np.ravel_multi_index(np.moveaxis(reached, 2, 0), shape))


def world_of(table):
    states, actions = (tuple(map(str, range(count))) for count in table.shape)
    return pocml.World(table, np.arange(len(table)), states, actions, states).relabelled(6, seed=2)


def learned(walk, engine="rate", seed=0, **parameters):
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, SMALL | parameters, seed), engine)
    agent.learn(walk.without_states())
    return agent.map


def accuracy(found, world, engine="rate", **changes):
    return (
        pocml.Agent(found.with_parameters(changes), engine)
        .predict(world.walk(300, seed=9))
        .correct[40:]
        .mean()
    )


@pytest.fixture(scope="module")
def room():
    world, hidden = pathways.withheld(ROOM, 0)
    return learned(world.walk(1500), replays=40), world, pathways.first_tries(world, hidden, 1)


@pytest.fixture(scope="module")
def alternation():
    return learned(ALTERNATION.walk(600))


@pytest.mark.parametrize(
    "world",
    [
        lattice((4, 4), (True, True)),
        lattice((3, 5), (False, True)),
        lattice((2, 3, 3), (False, False, False)),
        *(world_of(np.roll(np.arange(size), -1)[:, None]) for size in (7, 23)),
    ],
    ids=["torus", "cylinder", "cube", "ring of 7", "ring of 23"],
)
def test_where_moves_add_up_binding_needs_no_link(world):
    assert accuracy(learned(world.walk(1200)), world, link_lesion=1) >= 0.97


def test_on_a_ring_of_n_each_oscillator_turns_by_a_multiple_of_one_nth(alternation):
    turns = alternation.psi[0] * 6 / (2 * np.pi)
    assert np.quantile(abs(turns - turns.round()), 0.95) < 0.02
    assert np.bincount(turns.round().astype(int) % 6).min() > 0.5 * len(turns) / 6


@engines
def test_moves_never_made_need_the_oscillators_and_moves_made_do_not(room, engine):
    found, world, tries = room
    whole, silenced = (
        pocml.Agent(found.with_parameters(oscillator_lesion=share), engine).predict(tries[:810])
        for share in (0, 1)
    )
    last = slice(pathways.APPROACH, None, pathways.APPROACH + 1)
    assert whole.correct[last].mean() == 1 and silenced.correct[last].mean() < 0.5
    assert 0.3 < whole.binding_share < 0.6 and silenced.binding_share == 0
    assert (
        accuracy(found, world, engine, oscillator_lesion=1)
        == accuracy(found, world, engine, link_lesion=1)
        == 1
    )


def test_the_engines_weigh_alike(room):
    found, _, tries = room
    spiking, rate = (pocml.Agent(found, engine).predict(tries[:540]) for engine in ("spiking", "rate"))
    assert abs(spiking.priors - rate.priors).sum(axis=1).mean() / 2 < 0.02
    assert spiking.binding_share == pytest.approx(rate.binding_share, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_where_moves_do_not_add_up_binding_costs_no_accuracy_and_guesses_nothing(seed):
    rng = np.random.default_rng(seed)
    table = np.column_stack([np.roll(np.arange(16), -1), rng.integers(16, size=(16, 2))])
    table[rng.choice(16, 5, replace=False), 2] = -1
    world = replace(world_of(table), observations=np.arange(16), observation_labels=tuple("abcdefghijklmnop"))
    found, test = learned(world.walk(1000, seed), seed=seed), world.walk(200, seed=9)
    whole, alone = (
        pocml.Agent(found.with_parameters(binding=on), "rate").predict(test) for on in (True, False)
    )
    assert whole.accuracy == alone.accuracy > 0.97
    # A binding that is right at times takes at most one count of each move from the links.
    assert whole.confidence > alone.confidence - len(world.moves) / found.transitions
    cells, actions = np.nonzero(found.in_use[:, None] & (store.links_of(found).sum(axis=2).T == 0))
    assert len(cells) >= 5 and pocml.Agent(found, "rate").next_states(cells, actions).max() < 0.5


def test_the_engines_teach_the_same_phases_and_the_same_trust(alternation):
    start, steps = (
        store.changed(
            alternation,
            {"psi": alternation.extras["innate"]} | store.weighed(np.zeros((1, 64)), np.full((1, 2), 0.5)),
        ),
        alternation.extras["stored_walk"],
    )
    found = []
    for engine in (Spiking(stages.sleeping(start, weighing=True, rem=3000)), None):
        engine = engine or rate_engine(stages.sleeping(start, weighing=True, rem=3000))
        engine.run(rows_of(start, steps[:60], 0, len(start.observation_labels)))
        found.append(engine.weights())
        engine.close()
    for name in ("theta", "psi"):
        spiking, rate = (weights[name] - getattr(start, name) for weights in found)
        assert np.median(abs(rate[rate != 0])) > 0.1 and np.cos(spiking - rate)[rate != 0].mean() > 0.97
    for name in ("trust", "reliability"):
        assert abs(found[1][name] - start.extras[name]).max() > 0.05
        np.testing.assert_allclose(found[0][name], found[1][name], atol=0.05)


def test_in_spikes_a_sleep_leaves_a_map_that_binding_can_run_alone():
    assert accuracy(learned(ALTERNATION.walk(600), "spiking"), ALTERNATION, "spiking", link_lesion=1) == 1


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
def test_a_users_rule_teaches_the_phases(engine):
    def twin(s):
        s.taught += s.active
        s.phase += s.strength * s.rate * s.active * np.sin(s.lag)

    update = "taught += active\nphase += strength*rate*active*sin(lag)"
    rule = pocml.Rule("own", "phase", update, "taught : 1", {"strength": 1}, twin=twin)
    taught, untaught = (
        learned(ALTERNATION.walk(600), engine, phase_rule=rule.with_parameters(strength=strength))
        for strength in (1, 0)
    )
    assert accuracy(taught, ALTERNATION, link_lesion=1) == 1 == accuracy(untaught, ALTERNATION)
    assert accuracy(untaught, ALTERNATION, link_lesion=1) < 0.7


@pytest.mark.parametrize("frozen", [{"rem_steps": 0}, {"learn_theta": False}, {"binding": False}])
def test_without_rem_the_links_still_hold_the_map(frozen):
    found = learned(ALTERNATION.walk(600), **frozen)
    assert accuracy(found, ALTERNATION) == 1 and accuracy(found, ALTERNATION, link_lesion=1) < 0.7


def test_a_phase_rule_is_refused_or_noted_where_it_cannot_act():
    with pytest.raises(pocml.InputError, match="no on_pre or on_post"):
        pocml.Rule("timed", "phase", "phase += rate*lag", on_pre="phase += 1")
    with pytest.raises(pocml.InputError, match="has no links, so binding cannot be left out"):
        pocml.Parameters(learner="paper", binding=False)
    with pytest.warns(UserWarning, match="phase_rule has no effect"):
        pocml.Agent(pocml.CognitiveMap.blank(ROOM, {"phase_rule": "sine"}), "rate").learn(ROOM.walk(10))


def test_places_keep_their_cells_and_their_phases_as_the_map_learns_on_and_grows(room):
    found, _, _ = room
    before, after = pocml.Agent(found, "rate"), pocml.Agent(found.with_parameters(cells=256), "rate")
    assert after.map.theta.shape[1] > found.theta.shape[1] and accuracy(after.map, ROOM, link_lesion=1) == 1
    after = pocml.Agent(found, "rate")
    after.learn(ROOM.walk(600, seed=3).without_states())
    assert pathways.kept_cells(before, after, ROOM.walk(500, seed=4)) == 1
    assert np.cos(after.map.psi - found.psi).mean() > 0.99
    assert accuracy(after.map, ROOM, oscillator_lesion=1) == 1  # the new moves have links now


def test_a_map_that_replay_found_goes_on_counting_without_replay(room):
    agent = pocml.Agent(room[0].with_parameters(replays=0), "rate")
    agent.learn(ROOM.walk(600, seed=3).without_states())
    assert accuracy(room[0], ROOM, binding=False) < 0.9 and accuracy(agent.map, ROOM, binding=False) == 1


def test_lending_between_opposite_actions_saves_steps():
    world = pocml.builtin_task("hexagonal").world
    lent, unlent = (
        accuracy(learned(world.walk(600), cells=128, replays=50, lending=x), world) for x in (1, 0)
    )
    assert lent > 0.9 and unlent < 0.75


@pytest.mark.parametrize("seeds", [2, pytest.param(30, marks=pytest.mark.slow)])
def test_zero_shot_transfer_in_the_tree_is_at_the_ceiling(seeds):
    tree = pocml.tree(3)
    for seed in range(seeds):
        structure, gaps = (
            pocml.run(task="tree", engine="rate", seed=seed).maps["rate"].with_empty_memory(),
            [],
        )
        for exploration, test in _novel_worlds.novel_walks(tree, 40, 20, seed):
            agent = pocml.Agent(structure, "rate")
            agent.learn(exploration, "transfer")
            gaps.append(
                _novel_worlds.ceiling(exploration, test) - agent.predict(test, counting=True).accuracy
            )
        assert np.mean(gaps) <= 0.005, seed
