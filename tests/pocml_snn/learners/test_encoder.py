"""The encoder: what it finds, the circuit against its twin, and its place between a walk and a learner."""

from collections import namedtuple
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis, plots
from pocml_snn.agents import senses
from pocml_snn.learners import LEARNERS
from pocml_snn.model.engine import Rows
from pocml_snn.plots import panels

WORLD = pocml.grid(3).relabelled(4, 1)
LOOKS = np.random.default_rng(0).normal(size=(4, 4, 4))


def seen(steps, seed=0, noise=0.3, world=WORLD, looks=LOOKS):
    walk = world.walk(steps, seed)
    clean = looks[walk.observations]
    return walk.with_senses(clean + noise * np.random.default_rng(seed).normal(size=clean.shape))


Encoded = namedtuple("Encoded", "map walk")


def encoded(start, walk, engine, backend):
    return Encoded(start, senses.encoded(start, walk, engine, backend))


def encoded_while_learning(start, walk, engine, backend):
    return Encoded(*senses.learned_alone(*senses.fitted(start, walk, learning=True), engine, backend))


def taught(walk, engine="rate", backend="auto", **parameters):
    return encoded_while_learning(pocml.CognitiveMap.blank(walk, parameters), walk, engine, backend)


@pytest.fixture(scope="module")
def agent():
    agent = pocml.Agent(pocml.CognitiveMap.blank(seen(1500)), "rate")
    agent.learn(seen(1500))
    return agent


@pytest.mark.parametrize("seed", range(8))
def test_it_finds_a_symbol_for_each_thing_whatever_the_unit_the_width_and_the_noise(seed):
    random = np.random.default_rng(seed)
    world = pocml.grid(5).relabelled(int(random.integers(3, 20)), seed)
    looks = random.normal(size=(20, random.choice([12, 40, 200])))
    walk = seen(2500, seed, random.choice([0, 0.02, 0.2]), world, looks)
    walk = walk.with_senses(walk.senses * 10 ** random.uniform(-6, 6) + random.normal())
    symbols = encoded(taught(walk[:2000]).map, walk[2000:], "rate", "auto").walk.observations
    met = np.zeros((20, symbols.max() + 1))
    np.add.at(met, (walk.observations[2000:], symbols), 1)
    assert met.max(axis=0).sum() == len(symbols), "two things share a symbol"
    assert met.max(axis=1).sum() > 0.98 * len(symbols), "a thing has several"


def test_without_pruning_a_thing_keeps_several_symbols():
    counts = [len(set(taught(seen(1500), encoder_pruning=p).walk.observations[1000:])) for p in (8, 0)]
    assert counts[0] == len(set(WORLD.observations)) < counts[1] / 2


def assert_same(one, other):
    assert np.array_equal(one.walk.observations, other.walk.observations)
    assert one.map.extras.keys() == other.map.extras.keys()
    for name, values in one.map.extras.items():
        np.testing.assert_allclose(values, other.map.extras[name], rtol=1e-7, atol=1e-9, err_msg=name)


def test_the_circuit_picks_the_cells_and_learns_the_weights_of_its_twin():
    walk = seen(1200, noise=0.8)  # longer than the tape
    spiking, rate = (taught(walk, engine) for engine in ("spiking", "rate"))
    assert_same(spiking, rate)
    for use in (encoded, encoded_while_learning):
        assert_same(*(use(rate.map, seen(200, 1, 1.5), engine, "auto") for engine in ("spiking", "rate")))


@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_the_circuit_follows_its_twin_where_senses_repeat_exactly(share):
    clean, noisy = seen(400, noise=0), seen(400)
    blurred = np.random.default_rng(1).random((len(clean), 1, 1)) < share
    walk = clean.with_senses(np.where(blurred, noisy.senses, clean.senses))
    spiking, rate = (taught(walk, engine) for engine in ("spiking", "rate"))
    assert_same(spiking, rate)
    assert share or np.count_nonzero(spiking.map.extras["encoder_wins"]) == len(LOOKS)


@pytest.mark.slow
def test_the_numpy_target_gives_the_same():
    assert_same(taught(seen(30), "spiking", "numpy"), taught(seen(30)))


def test_a_symbol_is_the_cell_that_fires_first_and_senses_are_latencies(agent):
    walk = seen(20, 5)
    recording = analysis.record_encoder(pocml.Agent(agent.map, "spiking"), walk)
    cells, times = recording.spikes["encoder_cells"]
    assert np.array_equal(cells[times % 0.125 >= 1.5 / 32], agent.encode(walk).observations)
    assert len(recording.spikes["interneuron"][0]) == 3 * len(walk)
    voltages = recording.voltages["encoder_cells"]
    assert voltages.shape == (len(recording.voltage_times), 128)
    just_before = voltages[np.searchsorted(recording.voltage_times, times, "right") - 1, cells]
    assert np.median(just_before) >= -0.01 / 32 and (just_before <= 0).all()
    cells, times = recording.spikes["sense_cells"]
    assert np.corrcoef(times[cells == 3] % 0.125, walk.senses[:, 0, 3])[0, 1] < -0.999


def timed(s):
    if s.event == "pre":
        s.trace = s.trace + s.efficacy
    elif s.event == "post":
        s.weight += 0.1 * s.rate * (1 + s.reward) * (s.trace - s.weight)
    else:
        s.weight += s.recruited * (s.sense - s.weight) - 0.001 * s.third_factor * (1 - s.won) * s.weight


TIMED = pocml.Rule(
    "timed",
    "encoder",
    "weight += recruited*(sense - weight) - 0.001*third_factor*(1 - won)*weight",
    equations="dtrace/dt = -trace/(150*ms) : 1 (event-driven)",
    on_pre="trace += efficacy",
    on_post="weight += 0.1*rate*(1 + reward)*(trace - weight)",
    every_cycle=True,
    twin=timed,
)


def test_a_rule_of_ones_own_acts_at_spikes_in_both_engines():
    walk = seen(150)
    walk = replace(walk, signals={**walk.signals, "reward": walk.states % 2})
    spiking, rate = (taught(walk, engine, encoder_rule=TIMED) for engine in ("spiking", "rate"))
    assert_same(spiking, rate)
    assert rate.map.extras["encoder.trace"].any()
    assert np.abs(rate.map.extras["encoder"] - taught(walk).map.extras["encoder"]).max() > 0.1


@pytest.mark.slow
def test_a_rule_draws_numbers_that_the_seed_fixes():
    rule = pocml.Rule(
        "noisy", "encoder", "weight += won*(sense - weight)*(recruited + (1 - recruited)*rand()/4)"
    )
    one, again = (taught(seen(100), "spiking", encoder_rule=rule).map.extras["encoder"] for _ in range(2))
    other = pocml.CognitiveMap.blank(seen(100), {"encoder_rule": rule}, seed=1)
    assert np.array_equal(one, again)
    assert not np.array_equal(
        one, encoded_while_learning(other, seen(100), "spiking", "auto").map.extras["encoder"]
    )


def test_a_symbol_depends_on_no_later_row_and_learning_in_pieces_is_learning_at_once(agent):
    walk = seen(400, 2, noise=1.0)
    whole, first = (encoded_while_learning(agent.map, part, "rate", "auto") for part in (walk, walk[:150]))
    rest = encoded_while_learning(first.map, walk[150:], "rate", "auto")
    assert [*first.walk.observations, *rest.walk.observations] == list(whole.walk.observations)
    assert np.array_equal(rest.map.extras["encoder"], whole.map.extras["encoder"])


@pytest.mark.parametrize("make", [pocml.CognitiveMap.blank, pocml.CognitiveMap.unsupervised])
def test_labels_never_reach_the_learner(make):
    walk, maps = seen(300), []
    states = [walk.state_labels[state] for state in walk.states]
    actions = [None, *(walk.action_labels[action] for action in walk.actions[1:])]
    for labels in (map(str, range(len(walk))), ["same"] * len(walk)):
        given = pocml.Walk.from_labels(actions, list(labels), states).with_senses(walk.senses)
        agent = pocml.Agent(make(given, {"replays": 2}), "rate")
        agent.learn(given)
        maps.append(agent.map)
    assert maps[0].observation_labels == maps[1].observation_labels
    assert np.array_equal(maps[0].memory, maps[1].memory) and np.array_equal(maps[0].theta, maps[1].theta)


def test_it_predicts_the_next_label_and_shuffled_senses_do_not(agent):
    test = seen(300, 7)
    assert analysis.label_scores(agent, seen(1500), test) == {"label_accuracy": 1.0, "label_recognition": 1.0}
    shuffled = test.with_senses(np.random.default_rng(0).permutation(test.senses)).without_states()
    assert max(analysis.label_scores(agent, seen(1500), shuffled).values()) < 0.7


def test_binding_learns_a_world_from_noisy_vectors_alone():
    walk = seen(1000).without_states()
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk), "rate")
    agent.learn(walk)
    assert agent.predict(seen(500, 1)).accuracy > 0.97 and agent.map.in_use.sum() == 9


def test_a_test_is_frozen_and_a_saved_map_keeps_its_encoder(agent, tmp_path):
    agent.map.save(tmp_path / "map.npz")
    loaded, walk = pocml.Agent(pocml.CognitiveMap.load(tmp_path / "map.npz"), "rate"), seen(200, 3, noise=1.0)
    forward = agent.encode(walk).observations
    assert np.array_equal(loaded.encode(walk.with_senses(walk.senses[::-1])).observations, forward[::-1])
    assert np.array_equal(loaded.predict(walk).predictions, agent.predict(walk).predictions)
    loaded.map = loaded.map.with_parameters(learn_encoder=False)
    loaded.learn(walk)
    assert np.array_equal(loaded.map.extras["encoder"], agent.map.extras["encoder"])
    assert loaded.map.memory.sum() == agent.map.memory.sum() + len(walk)


def test_transfer_gives_new_things_new_symbols(agent):
    novel, looks = pocml.Agent(agent.map.with_empty_memory(), "rate"), -LOOKS
    novel.learn(seen(200, 4, looks=looks), "transfer")
    assert novel.predict(seen(100, 5, looks=looks)).accuracy > 0.95
    met = np.array(novel.map.observation_labels)[novel.map.memory.any(axis=0)]
    assert not set(met) & set(list(analysis.prototypes(agent.map))[:4])


def test_an_episode_takes_images(agent):
    walk = seen(12, 9)
    with agent.episode() as episode:
        beliefs = [episode.start(walk.senses[0])]
        beliefs += [
            episode.step(walk.action_labels[a], s)
            for a, s in zip(walk.actions[1:], walk.senses[1:], strict=True)
        ]
    np.testing.assert_allclose(beliefs, agent.predict(walk, known_start=False).posteriors)


def test_prototypes_are_the_looks_in_their_own_unit(agent):
    found = analysis.prototypes(agent.map)
    for look in LOOKS[np.unique(WORLD.observations)]:
        assert min(np.abs(prototype - look).max() for prototype in list(found.values())[:4]) < 0.15
    _, ((tiles, rows),) = panels(1, 2)
    assert len(plots.prototype_map(agent.map, tiles).images) == len(found)
    flat = taught(seen(50).with_senses(seen(50).senses.reshape(51, -1))).map
    assert plots.prototype_map(flat, rows).images[0].get_array().shape[1] == 16


def learning(walk, **parameters):
    pocml.Agent(pocml.CognitiveMap.blank(walk, parameters), "rate").learn(walk)


def runaway(s):
    s.weight *= 1e3


WALK = seen(60)
MISUSES = {
    "a sense at index 3 is nan": lambda _: WALK.with_senses(np.where(np.arange(61) == 3, np.nan, 1)),
    "a sense at index 0 is nan": lambda _: WALK.with_senses(np.ma.masked_all((61, 2))),
    "must be numbers": lambda _: WALK.with_senses([[1, 2], [3]]),
    "for each row": lambda _: WALK.with_senses(np.ones((5, 2))),
    "from 1 to 1,024": lambda _: WALK.with_senses(np.ones((61, 40, 40))),
    "nothing to tell apart": lambda _: learning(WALK.with_senses(np.ones((61, 2)))),
    "far outside the range": lambda agent: agent.encode(WALK.with_senses(255 * WALK.senses)),
    "like nothing that it has learned": lambda agent: agent.encode(WALK.with_senses(WALK.senses / 255)),
    "every row one symbol": lambda _: learning(seen(2000, looks=0 * LOOKS)),
    "takes 16 senses, not 4": lambda agent: agent.predict(WALK.with_senses(WALK.senses[:, 0])),
    "cannot change": lambda agent: pocml.Agent(agent.map.with_parameters(encoder_cells=8), "rate").encode(
        WALK
    ),
    "damaged": lambda agent: analysis.prototypes(replace(agent.map, extras={"encoder": np.ones((128, 2))})),
    "has no encoder": lambda _: learning(WALK, learn_encoder=False),
    "diverged under rule 'runaway'": lambda _: learning(
        seen(600),
        encoder_rule=pocml.Rule("runaway", "encoder", "weight *= 1000", every_cycle=True, twin=runaway),
    ),
    "no labels": lambda agent: analysis.label_scores(
        agent, WALK, pocml.Walk.from_senses([None, "up"], LOOKS[:2])
    ),
    "at most 512 rows": lambda agent: analysis.record_encoder(pocml.Agent(agent.map), seen(600)),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_refused_with_its_cause(agent, message):
    with pytest.raises(pocml.InputError, match=message):
        MISUSES[message](agent)


def test_a_map_of_named_observations_takes_no_senses(learned_grid):
    with pytest.raises(pocml.InputError, match="named observations"):
        pocml.Agent(learned_grid, "rate").learn(WALK)


def test_what_would_mislead_is_a_warning():
    with pytest.warns(UserWarning, match="all 3 encoder cells are in use"):
        learning(WALK, encoder_cells=3)
    with pytest.warns(UserWarning, match="no senses, so encoder_margin has no effect"):
        learning(WORLD.walk(20), encoder_margin=5)
    with pytest.warns(UserWarning, match="one symbol"):
        learning(WALK.with_senses(np.arange(61) >= 59))


def test_digits_are_drawn_afresh_and_those_held_out_are_new():
    pytest.importorskip("sklearn")
    walk = WORLD.walk(3000)
    shown = [
        {image.tobytes() for image in pocml.with_digits(walk, 0, held_out=h).senses} for h in (False, True)
    ]
    assert not shown[0] & shown[1] and min(map(len, shown)) > 150
    with pytest.raises(pocml.InputError, match="10 digits"):
        pocml.with_digits(pocml.grid(4).walk(5))


def test_exact_repeats_do_not_hide_the_noise_of_other_steps():
    random, steps = np.random.default_rng(7), np.arange(4000)
    noisy = np.eye(2)[random.integers(2, size=4000)] + 0.1 * random.normal(size=(4000, 2))
    vectors = np.column_stack([steps % 6 < 5, noisy * np.isin(steps % 6, (2, 3, 4))[:, None]])
    symbols = taught(WORLD.walk(3999).with_senses(vectors)).walk.observations[3000:]
    assert np.sort(np.bincount(symbols))[-4:].sum() > 0.9 * len(symbols), "four things need four symbols"


def test_the_encoder_drives_the_observation_cells_of_the_one_network_and_learns_with_the_rest():
    walk, test = seen(599), seen(100, 1)
    agents = [pocml.Agent(pocml.CognitiveMap.blank(walk), engine) for engine in ("spiking", "rate")]
    record = pocml.Record(
        spikes=["encoder_cells", "observation_cells"], weights=["encoder", "memory"], every=300
    )
    recording, _ = agents[0].learn(walk, record=record).recording, agents[1].learn(walk)
    spiking, rate = (each.map for each in agents)
    cells, times = recording.spikes["encoder_cells"]
    assert np.array_equal(cells[times % 0.125 >= 1.5 / 32], recording.spikes["observation_cells"][0])
    assert np.array_equal(recording.spikes["observation_cells"][0], taught(walk).walk.observations)
    for name in ("encoder", "memory"):
        first, middle, *_, last = recording.weights[name]
        assert not np.allclose(first, middle) and not np.allclose(middle, last)
    assert np.array_equal(last, spiking.memory) and spiking.observation_labels == rate.observation_labels
    np.testing.assert_allclose(spiking.memory, rate.memory, atol=1e-6)
    direct, coded = (agents[0].predict(each) for each in (test, agents[1].encode(test)))
    np.testing.assert_array_equal(direct.predictions, coded.predictions)
    np.testing.assert_array_equal(direct.observed, coded.observed)


def test_observations_that_are_given_count_whatever_the_encoder_has_found(agent):
    """A sleep is validated so, by a map whose encoder is as it was before the walk."""
    walk, learner = agent.encode(seen(40, 1)), LEARNERS["links"]
    rows = {"action": walk.actions, "observation": walk.observations, "starting": walk.starts}
    rows["symbols"] = len(agent.map.observation_labels)
    found = []
    for wins in (agent.map.extras["encoder_wins"], 0 * agent.map.extras["encoder_wins"]):
        start = replace(agent.map, extras=agent.map.extras | {"encoder_wins": wins})
        with closing(learner.open("spiking", start, learning=False)) as engine:
            found.append(engine.run(Rows(learner.inputs, 0, len(walk), **rows)).predictions)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
def test_a_sleep_learns_a_ring_that_is_seen_through_the_encoder(engine):
    ring = pocml.builtin_task("ring").world
    looks = np.eye(len(ring.observation_labels))
    walk, test = (seen(800, seed, 0.03, ring, looks).without_states() for seed in (0, 1))
    learner = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, {"cells": 64, "features": 512}), engine)
    learner.learn(walk)
    assert learner.map.carried_by == "both" and learner.predict(test).correct[50:].mean() > 0.97


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
def test_it_keeps_its_symbols_when_plateaus_take_over_from_recruitment(engine):
    random = np.random.default_rng(0)
    actions = np.append(-1, random.integers(2, size=1199))
    places = (actions + 1).cumsum() % 7  # one step round a ring or two, so that no move undoes another
    walk = pocml.Walk.from_senses([None, *actions[1:]], np.eye(7)[places] + random.normal(0, 0.01, (1200, 7)))
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, {"cells": 32, "replays": 5}), engine)
    agent.learn(walk)
    extras = agent.map.extras
    assert "found_by_replay" in extras and extras["encoder_wins"].sum() == len(walk)
    stored = extras["stored_walk"][:, 1]
    assert len(set(zip(places, stored, strict=True))) == len(set(stored))
