"""Rules on the links, and in unsupervised learning. Each new text is a long build, so most spiking cases are slow."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import Rule, rules
from pocml_snn.components.replay.schedule import ROWS, Schedule

TASK = pocml.trial_task({"left": "SSL", "right": "SSR"}, "cycle")
GRID = pocml.grid(4).relabelled(6)
SMALL = {"cells": 64, "replays": 20}
ENGINES = ("rate", pytest.param("spiking", marks=pytest.mark.slow))
PUBLISHED = ("stdp", "triplet", "btsp", "reward_stdp", "scaling")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def signalled(walk):
    rng = np.random.default_rng(0)
    return replace(
        walk, signals={"reward": rng.random(len(walk)) < 0.2, "plateau": rng.random(len(walk)) < 0.1}
    )


def learned(walk, parameters, engine="rate", maker=pocml.CognitiveMap.unsupervised, **options):
    agent = pocml.Agent(maker(walk, parameters), engine)
    return agent, agent.learn(walk, **options)


def mismatch(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(other)


def copied(rule):
    """The same rule, which the library cannot take for its own."""
    return replace(rule, name="mine", twin=lambda s: rule.twin(s))


def probing_twin(s):
    weight = s.belief * s.flow if hasattr(s, "flow") else s.prior * s.observed + s.even * s.visits / 100
    s.heard += s.reward + 2 * s.plateau + 4 * s.third_factor + 8 * s.surprise
    s.count += s.rate * (weight + s.posterior * (1 - s.count) / 50)


def probe(pathway):
    """It reads every word of its pathway."""
    weight = "belief*flow" if pathway == "link" else "prior*observed + even*visits/100"
    text = "heard += reward + 2*plateau + 4*third_factor + 8*surprise\n"
    text += f"count += rate*({weight} + posterior*(1 - count)/50)"
    return Rule("probe", pathway, text, "heard : 1", every_cycle=True, twin=probing_twin)


def both(name):
    return {f"{pathway}_rule": probe(pathway) if name == "probe" else name for pathway in ("link", "memory")}


def replayed(asleep, parameters, name="rate"):
    """Two replays from random weights. Return the changes, and the rules' variables."""
    walk, rng = signalled(TASK.walk(600)), np.random.default_rng(0)
    start = pocml.CognitiveMap.unsupervised(
        walk, SMALL | {"steps_per_slot": 256, "replay_steps": 256} | parameters
    )
    links = 20 * rng.random((1, 64, 64)) ** 20
    memory = (np.eye(3)[np.arange(64) % 3] + 0.001) * rng.uniform(5, 20, (64, 1))
    rows, signals = (
        np.column_stack([walk.actions, walk.observations]),
        np.column_stack([*walk.signals.values()]),
    )
    rows[40, 0] = -1
    plans = map(Schedule(rows, 50, 10_000, 64, start.parameters, 0, 0, signals).planned, range(2))
    plans = [replace(plan, stretch=replace(plan.stretch, urges=np.zeros(ROWS), keep=1.0)) for plan in plans]
    with asleep(start, links, memory, name) as engine:
        engine.replay_all(plans, (), ())
        return {
            "links": engine.learned()[0] - links,
            "memory": engine.learned()[1] - memory,
        } | engine.variables()


def test_a_copy_of_the_default_rule_replays_as_the_fast_count_does(
    asleep,
):
    fast, general = (
        replayed(asleep, {}),
        replayed(asleep, {"link_rule": copied(rules.LINK_COUNTS), "memory_rule": copied(rules.COUNTS)}),
    )
    assert all(mismatch(general[name], fast[name]) < 1e-3 for name in fast)
    assert mismatch(replayed(asleep, {"link_rate": 0.5})["links"], fast["links"] / 2) < 0.2
    assert (
        not replayed(asleep, {"link_rate": 0})["links"].any()
        and not replayed(asleep, {"learn_memory": False})["memory"].any()
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PUBLISHED, "probe"])
def test_a_rule_follows_its_twin_in_replay(asleep, name):
    rate, spiking = replayed(asleep, both(name)), replayed(asleep, both(name), "spiking")
    assert rate.keys() == spiking.keys()
    for key in rate:
        assert mismatch(spiking[key], rate[key]) < 0.1, key


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PUBLISHED, "probe"])
def test_a_rule_follows_its_twin_awake(name):
    walk = signalled(pocml.grid(3).walk(80, episode_steps=30))
    parameters = both(name) | {"eta_q": 0, "eta_v": 0, "initial_scale": 3, "steps_per_slot": 128}
    parameters |= {"memory_rule.a2_plus": 0.005, "link_rule.a2_plus": 0.005} if name == "triplet" else {}
    rate, spiking = (
        learned(
            walk,
            parameters,
            engine,
            pocml.CognitiveMap.blank,
            record=pocml.Record(weights="links", every=len(walk)),
        )
        for engine in ("rate", "spiking")
    )
    assert mismatch(*(training.recording.weights["links"][-1] for _, training in (spiking, rate))) < 0.1
    assert mismatch(spiking[0].map.memory, rate[0].map.memory) < 0.1
    for key, values in rate[0].map.extras.items():
        assert "." not in key or mismatch(spiking[0].map.extras[key], values) < 0.1, key


def test_stdp_joins_each_state_to_the_next_by_the_window_at_two_slots():
    walk = pocml.builtin_task("ring").walk(5)
    agent, _ = learned(walk, {"link_rule": "stdp", "link_rule.a_minus": 0}, maker=pocml.CognitiveMap.blank)
    names = np.array(agent.map.state_labels)[agent.map.extras["links"][:, [0, 2]]]
    visited = np.array(walk.state_labels)[walk.states]
    assert set(map(tuple, names)) == set(pairwise(visited))
    np.testing.assert_allclose(agent.map.extras["link_counts"], np.exp(-62.5 / 20), rtol=1e-6)


@pytest.mark.parametrize("engine", ENGINES)
def test_what_is_seen_cannot_change_its_own_prediction(engine):
    walk = pocml.grid(3).walk(40)
    other = replace(walk, observations=np.append(walk.observations[:-1], walk.observations[-2]))
    start = learned(walk, both("btsp"), maker=pocml.CognitiveMap.blank)[0].map
    first, second = (pocml.Agent(start, engine).predict(each, counting=True) for each in (walk, other))
    np.testing.assert_array_equal(first.predictions, second.predictions)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rule", ["counts", "stdp"])
def test_links_learn_a_ring_awake_with_no_states_and_no_replay(engine, rule):
    task = pocml.trial_task({"only": "ABCDE"})
    agent, _ = learned(task.walk(1000), {"cells": 16, "replays": 0, "link_rule": rule}, engine)
    assert not len(agent.map.extras["stored_walk"])
    assert agent.predict(task.walk(100, seed=1)).accuracy > 0.95


def test_recruitment_runs_copies_of_its_shipped_rules_to_the_same_map():
    walk, own = (
        GRID.walk(800),
        {"theta_rule": rules.RECRUIT, "psi_rule": rules.CLOSING, "memory_rule": rules.RELEARNING},
    )
    usual = learned(walk, {"learner": "recruitment"})[0].map
    mine = learned(walk, {"learner": "recruitment"} | {name: copied(rule) for name, rule in own.items()})[
        0
    ].map
    assert usual.in_use.sum() >= 16
    for name in ("theta", "psi", "memory"):
        np.testing.assert_array_equal(getattr(mine, name), getattr(usual, name))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("frozen", ["theta", "psi", "memory"])
def test_each_pathway_of_recruitment_freezes_alone(engine, frozen):
    walk, parameters = GRID.walk(300), {"learner": "recruitment", f"learn_{frozen}": False}
    blank, result = (
        pocml.CognitiveMap.unsupervised(walk, parameters),
        learned(walk, parameters, engine)[0].map,
    )
    for name in ("theta", "psi", "memory"):
        assert np.array_equal(getattr(result, name), getattr(blank, name)) == (name == frozen)


def nudging_twin(s):
    rules.CLOSING.twin(s)
    s.uses += s.active


@pytest.mark.slow
@pytest.mark.parametrize("memory_rule", ["forgetting", "stdp"])
def test_other_rules_form_the_same_map_by_recruitment_in_both_engines(memory_rule):
    counting = replace(
        rules.CLOSING, update=rules.CLOSING.update + "uses += active", equations="uses : 1", twin=nudging_twin
    )
    parameters = {
        "learner": "recruitment",
        "theta_rule": "hebbian",
        "psi_rule": counting,
        "memory_rule": memory_rule,
    }
    rate, spiking = (learned(GRID.walk(800), parameters, engine)[0] for engine in ("rate", "spiking"))
    assert spiking.predict(GRID.walk(200, seed=1)).accuracy > 0.9
    for name in ("theta", "psi", "memory"):
        assert mismatch(getattr(spiking.map, name), getattr(rate.map, name)) < 0.05, name
    np.testing.assert_array_equal(spiking.map.extras["psi.uses"], rate.map.extras["psi.uses"])


class Interruption(Exception):
    pass


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("replays", [2, 0])
def test_variables_survive_a_checkpoint_and_a_saved_map(engine, replays, tmp_path, monkeypatch):
    monkeypatch.setattr("pocml_snn.agents.checkpoint.SECONDS_BETWEEN", 0)
    monkeypatch.setattr("pocml_snn.agents.checkpoint.MOST_OVERHEAD", 1e9)
    monkeypatch.setattr("pocml_snn.agents.agent.EVENTS_PER_BLOCK", 100 * 64 * 512)
    walk = signalled(TASK.walk(300))
    parameters = both("reward_stdp") | {"cells": 64, "replays": replays}
    whole = learned(walk, parameters, engine)[0].map

    def interrupt(done, _):
        if done > (400 if replays else 100):
            raise Interruption

    with pytest.raises(Interruption):
        learned(walk, parameters, engine, checkpoint=tmp_path / "state.npz", progress=interrupt)
    learned(walk, parameters, engine, checkpoint=tmp_path / "state.npz")[0].map.save(tmp_path / "map.npz")
    resumed = pocml.CognitiveMap.load(tmp_path / "map.npz")
    assert whole.extras["links.eligible"].any() and resumed.extras.keys() == whole.extras.keys()
    for name, values in whole.extras.items():
        np.testing.assert_array_equal(resumed.extras[name], values, name)
    assert not any(name.startswith("links.") for name in resumed.with_parameters(link_rule="counts").extras)


@pytest.mark.parametrize("engine", ENGINES)
def test_variables_are_recorded_along_the_walk_and_after_replays(asleep, engine):
    walk, names = signalled(TASK.walk(300)), ["links", "links.heard", "link_memory.heard", "memory.heard"]
    record = pocml.Record(weights=names, cells={"state_cells": [3, 5]}, every=len(walk), replays=3)
    agent, training = learned(
        walk,
        both("probe") | {"cells": 64, "replays": 4, "steps_per_slot": 256, "replay_steps": 256},
        engine,
        record=record,
    )
    along, asleep, extras = training.recording.weights, training.recording.replay_weights, agent.map.extras
    np.testing.assert_array_equal(along["memory.heard"][-1], extras["memory.heard"][[3, 5]])
    np.testing.assert_array_equal(asleep["links.heard"][-1], extras["links.heard"][:, [3, 5]])
    assert (
        asleep["links"].shape == (3, 1, 2, 64)
        and (np.diff(asleep["link_memory.heard"], axis=0)[-1] > 50).all()
    )
    with pytest.raises(pocml.InputError, match=r"no weights or variable 'links.herd'.*links.heard"):
        learned(walk, both("probe"), record=pocml.Record(weights="links.herd"))


@pytest.mark.filterwarnings("default::UserWarning")
def test_a_rule_that_can_have_no_effect_says_so():
    walk = pocml.grid(3).walk(3000)
    with pytest.raises(pocml.InputError, match="reads reward, and this walk has none"):
        learned(walk, {"link_rule": "reward_stdp"}, maker=pocml.CognitiveMap.blank)
    with pytest.warns(UserWarning, match="no effect on the learner paper"):
        learned(walk[:5], {"link_rule": "stdp", "learner": "paper"}, maker=pocml.CognitiveMap.blank)


def test_the_links_rule_shows_even_where_binding_suffices():
    walk = pocml.grid(3).walk(1000)
    stdp, btsp = (
        learned(walk, {"link_rule": name})[0].predict(walk[:100]).predictions for name in ("stdp", "btsp")
    )
    assert abs(stdp - btsp).max() > 0.01


@pytest.mark.parametrize("replays", [2, 0])
def test_a_link_rule_that_diverges_is_named(replays):
    def twin(s):
        s.count += 1e6 * (s.count + 1)

    wild = Rule("wild", "link", "count += 1e6*(count + 1)", twin=twin)
    with pytest.raises(pocml.InputError, match="diverged under rule 'wild'"):
        learned(TASK.walk(300), {"cells": 16, "replays": replays, "link_rule": wild})


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"on_pre": "count += flow"}, "only at the end of a row"),
        ({"update": "count += efficacy"}, "belongs to a spike"),
    ],
)
def test_a_word_is_refused_where_it_has_no_value(parts, words):
    with pytest.raises(pocml.InputError, match=words):
        Rule("early", "link", **parts)


@pytest.mark.slow
def test_the_numpy_target_runs_a_timed_rule_as_the_compiled_network_does():
    walk, learned_by = signalled(pocml.grid(3).walk(12)), {}
    for backend in ("auto", "numpy"):
        agent = pocml.Agent(pocml.CognitiveMap.blank(pocml.grid(3), both("reward_stdp")), backend=backend)
        agent.learn(walk)
        learned_by[backend] = {"memory": agent.map.memory, **agent.map.extras}
    assert learned_by["auto"]["links.eligible"].any()
    for name, values in learned_by["auto"].items():
        np.testing.assert_allclose(learned_by["numpy"][name], values, atol=1e-9, err_msg=name)
