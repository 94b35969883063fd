"""Each clear thing gets one symbol, whatever the senses' names, order and units, and however many things there are."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pocml_snn as pocml
from pocml_snn import analysis

WALK = pocml.grid(3).walk(900)
NAMES = [f"sense{at}" for at in range(9)]


def one_hot(random):
    return np.eye(9)[WALK.states] + random.normal(0, 0.05, (len(WALK), 9))


def taught(walk, engine="rate", **parameters):
    agent = pocml.Agent(pocml.CognitiveMap.blank(walk, parameters), engine)
    agent.learn(walk)
    return agent


def assert_a_symbol_each(walk, engine="rate", **parameters):
    met = pd.crosstab(walk.states, taught(walk, engine, **parameters).encode(walk).observations).to_numpy()
    assert met.max(axis=0).sum() == len(walk), "two things share a symbol"
    assert met.max(axis=1).sum() > 0.97 * len(walk), "a thing has several"


UNITS = {
    "one in lux": lambda senses, r: np.c_[senses, 300 + 100 * (WALK.states % 2) + r.normal(0, 5, len(WALK))],
    "a clean switch": lambda senses, _: np.c_[senses, 1000 * (WALK.states % 2)],
    "loud noise": lambda senses, r: np.c_[senses, r.normal(0, 50, len(WALK))],
    "quiet dead channels": lambda senses, r: np.c_[senses, r.normal(0, 0.001, (len(WALK), 40))],
    "each its own": lambda senses, r: senses * 10 ** r.uniform(-4, 4, 9),
    "only two": lambda senses, _: (
        (np.c_[divmod(WALK.states, 3)] + senses[:, :2] - senses[:, :2].round()) * [1, 1e3]
    ),
    "only one": lambda _, r: WALK.states + r.normal(0, 0.05, len(WALK)),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", UNITS)
def test_no_sense_drowns_the_rest(kind, seed):
    random = np.random.default_rng(seed)
    assert_a_symbol_each(WALK.with_senses(UNITS[kind](one_hot(random), random)))


def test_prototypes_keep_the_unit_of_each_sense():
    units = np.logspace(-3, 3, 9)
    agent = taught(WALK.with_senses(one_hot(np.random.default_rng(0)) * units))
    found = np.array(list(analysis.prototypes(agent.map).values())[:9]) / units
    np.testing.assert_allclose(found[np.argsort(found.argmax(axis=1))], np.eye(9), atol=0.06)


def loop(views, laps, senses, noise, seed=0):
    random, seen = np.random.default_rng(seed), np.arange(views * laps) % views
    walk = pocml.Walk.from_labels([None] + ["on"] * (len(seen) - 1), *[list(map(str, seen))] * 2)
    return walk.with_senses(
        random.random((views, senses))[seen] + random.normal(0, noise, (len(seen), senses))
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_long_loop_has_a_symbol_for_each_view(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(30, 110), random.integers(3, 15), random.choice([12, 50])
    assert_a_symbol_each(loop(*shape, random.choice([0, 0.01, 0.03]), seed))


@pytest.mark.slow
def test_the_circuit_tells_many_views_in_mixed_units_apart():
    walk = loop(60, 10, 16, 0.02)
    assert_a_symbol_each(walk.with_senses(walk.senses * np.logspace(0, 3, 16)), "spiking")


def test_more_things_than_cells_are_refused_and_the_cells_can_be_raised():
    walk = loop(150, 4, 16, 0.01)
    with pytest.raises(pocml.InputError, match=r"all 128 encoder cells are in use.*raise encoder_cells"):
        taught(walk)
    assert_a_symbol_each(walk, encoder_cells=200)
    rows = np.flatnonzero(walk.states < 100)
    first = walk[: len(rows)].with_senses(walk.senses[rows])
    agent = pocml.Agent(taught(first).map.with_parameters(encoder_cells=200), "rate")
    agent.learn(walk)
    met = pd.crosstab(walk.states, agent.encode(walk).observations)
    assert met.max().sum() == len(walk)


def test_a_saved_map_matches_senses_by_name(tmp_path):
    table = pd.DataFrame(one_hot(np.random.default_rng(0)), columns=NAMES)
    taught(WALK.with_senses(table)).map.save(tmp_path / "map.npz")
    agent = pocml.Agent(pocml.CognitiveMap.load(tmp_path / "map.npz"), "rate")
    symbols, turned = agent.encode(WALK.with_senses(table)).observations, WALK.with_senses(table[NAMES[::-1]])
    for same in (turned, WALK.with_senses(table.to_numpy())):
        assert np.array_equal(agent.encode(same).observations, symbols)
    agent.learn(turned)
    assert np.array_equal(agent.encode(turned).observations, symbols)
    for use in (agent.predict, agent.learn):
        with pytest.raises(pocml.InputError, match=r"lacks 'sense8'.*it has 'smell'"):
            use(replace(turned, sense_labels=["smell", *NAMES[:8]]))


def test_a_test_file_with_a_renamed_sense_is_refused(tmp_path):
    table = pd.DataFrame(one_hot(np.random.default_rng(0)), columns=NAMES)
    table["action"] = ["", *(WALK.action_labels[action] for action in WALK.actions[1:])]
    table.to_csv(tmp_path / "train.csv", index=False)
    table.rename(columns={"sense0": "sense_z"}).to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(pocml.InputError, match=r"'sense0'.*'sense_z'"):
        pocml.run(walk=tmp_path / "train.csv", test_walk=tmp_path / "test.csv", engine="rate")
