"""Learning awake: plateaus, their rule, and the cells that they give states."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pocml_snn as pocml
from pocml_snn import analysis, plots, rules
from pocml_snn.components.links.store import links_of
from pocml_snn.components.plateaus.store import fields_of
from pocml_snn.planning import Actor, play

ENGINES = ("rate", "spiking")
MAZE = pocml.builtin_task("t-maze")
AWAKE = {"replays": 0, "cells": 64}  # one build serves all the tests
TRACK = pocml.trial_task({"lap": [f"at{place}" for place in range(48)]}, "cycle")
WATCH = pocml.Record(activity=True)


def learned(walk, engine="rate", chosen=None, **options):
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, AWAKE | (chosen or {})), engine)
    return agent, agent.learn(walk, **options)


def accuracy(agent, task):
    return pocml.Agent(agent.map, "rate").predict(task.walk(400, seed=9)).correct[30:].mean()


def laps_of(count):
    walk = TRACK.walk(48 * (count + 1))
    return walk[(first := int(np.flatnonzero(walk.states == 0)[0])) : first + 48 * count]


@cache
def induced(engine):
    walk = laps_of(4)
    agent, training = learned(walk, engine, plateaus=[(48 + 30, 63)], record=WATCH)
    return agent, analysis.learning_activity(walk, training.recording)


@pytest.mark.parametrize("engine", ENGINES)
def test_alternation_is_learned_with_a_cell_for_each_state_and_no_stored_step(engine):
    agent, training = learned(MAZE.walk(1500), engine)
    assert training.correct[-200:].all() and accuracy(agent, MAZE) == 1
    assert agent.map.in_use.sum() == 16 and not len(agent.map.extras["stored_walk"])


@pytest.mark.parametrize(
    "chosen",
    [
        {"plateaus": False},
        {"plateau_rule.tau_eligibility": 30, "plateau_rule.tau_instruction": 30},
        {"plateau_rule.k_plus": 0},
    ],
)
def test_it_is_not_learned_without_plateaus_their_window_or_their_rule(chosen):
    assert accuracy(learned(MAZE.walk(3000), chosen=chosen)[0], MAZE) < 0.95


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", ["counts", "wta_stdp"])
def test_any_outcome_is_foretold_across_a_shared_stretch(seed, rule):
    shared = list(np.random.default_rng(seed).choice(list("ABC"), 1 + seed))
    task = pocml.trial_task({kind: ["start", f"cue {kind}", *shared, f"end {kind}"] for kind in "xyz"})
    agent, test = learned(task.walk(4000, seed), chosen={"link_rule": rule})[0], task.walk(300, seed + 9)
    certain = analysis.exact_filter(task, test)[0].max(axis=1)[1:] > 0.99
    assert agent.predict(test).correct[certain][10:].all()
    assert agent.map.in_use.sum() <= len(task.world.state_labels)


def test_a_surprise_that_nothing_foretells_habituates_and_takes_no_more_cells():
    task = pocml.trial_task({"one": "ABC", "two": "ABD"})
    agent, training = learned(task.walk(6000), record=WATCH)
    early, late = (part.sum() for part in np.split(training.recording.plateaus[1:], 4)[::3])
    assert 0 < late < early / 2 and agent.map.in_use.sum() <= 8


def test_a_reward_sets_off_plateaus_where_nothing_surprises():
    walk = laps_of(4)
    assert not learned(walk, record=WATCH)[1].recording.plateaus.any()
    paid = replace(walk, signals={"reward": walk.states == 20})
    for engine in ENGINES:
        rows = learned(paid, engine, record=WATCH)[1].recording.plateaus.any(axis=1)
        assert rows[48:].any() and set(walk.states[rows]) == {20}


@pytest.mark.parametrize("engine", ENGINES)
def test_episodes_that_begin_among_look_alikes_make_no_copies(engine):
    agent, _ = learned(replace(MAZE, episode_steps=40).walk(3000), engine)
    assert agent.map.in_use.sum() == 16 and accuracy(agent, MAZE) == 1


def test_short_walks_add_up_through_a_saved_map(tmp_path):
    walk = MAZE.walk(2400)
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, AWAKE), "rate")
    for first in range(0, 2400, 80):
        agent.learn(walk[first : first + 81])
        agent.map.save(tmp_path / "map.npz", overwrite=True)
        agent.map = pocml.CognitiveMap.load(tmp_path / "map.npz")
    assert accuracy(agent, MAZE) == 1


def test_replay_keeps_the_cells_that_were_found_awake_and_gives_them_phases():
    walk = MAZE.walk(1500)
    awake, slept = (learned(walk, chosen={"replays": replays})[0] for replays in (0, 10))
    np.testing.assert_array_equal(slept.map.in_use, awake.map.in_use)
    for agent, least, most in ((slept, 0.99, 1), (awake, 0, 0.5)):
        agent.map = agent.map.with_parameters(link_lesion=1)
        assert least <= accuracy(agent, MAZE) <= most


def test_plateaus_take_over_where_no_action_undoes_another():
    maze = MAZE.walk(3000)
    turns = replace(
        maze, actions=np.where(maze.starts, -1, maze.states % 8 > 3), action_labels=("run", "turn")
    )
    assert learned(turns)[1].correct[-200:].all()
    with pytest.warns(UserWarning, match="plateau_rule had no effect"):
        learned(pocml.grid(3).walk(1500), chosen={"plateau_rule.k_plus": 2})


@pytest.mark.parametrize("engine", ENGINES)
def test_an_aimed_plateau_gives_a_silent_cell_a_field_that_leads_up_to_its_place(engine):
    agent, activity = induced(engine)
    laps = activity.values[:, :, 63]
    assert np.argwhere(activity.plateaus).tolist() == [[1, 30, 63]]
    assert not laps[0].any() and not agent.map.in_use[63]
    assert abs(laps[2].argmax() - 30) <= 1 and laps[2, 22] > 0.1 > laps[2, 38]
    np.testing.assert_allclose(
        laps[3], np.roll(fields_of(agent.map.extras, 64)[:48, 63], 1), rtol=0.06, atol=0.003
    )
    assert len(plots.field_by_lap(activity, 63).lines[0].get_xdata()) == 1


@pytest.mark.parametrize("steps", [4, 8, 512])
def test_a_plateau_comes_at_any_time_step(steps):
    training = learned(
        MAZE.walk(40), "spiking", {"steps_per_slot": steps}, plateaus=[(12, 63)], record=WATCH
    )[1]
    assert training.recording.plateaus[12, 63] and training.recording.plateaus[:, :63].any()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["cpp_stock", "numpy"])
def test_brians_own_back_ends_learn_the_same(backend):
    walk, maps = MAZE.walk(150), []
    for each in ("auto", backend):
        start = pocml.CognitiveMap.unsupervised(walk, {"replays": 0, "cells": 16, "steps_per_slot": 8})
        (agent := pocml.Agent(start, backend=each)).learn(walk, plateaus=[(12, 15)])
        maps.append(agent.map.arrays())
    assert maps[0]["extra.in_use"].sum() > 9
    for name, values in maps[0].items():
        np.testing.assert_allclose(maps[1][name], values, rtol=1e-9 * (backend == "numpy"), err_msg=name)


def test_the_dopamine_rule_learns_sequences_only_if_they_are_rewarded():
    task = pocml.trial_task({"one": "ADBE", "two": "FDBC"})
    walk, test = task.walk(2500), task.walk(200, seed=9)
    ends = np.isin(np.array(walk.observation_labels)[walk.observations], ["E", "C"])
    for reward, least, most in ((ends, 1, 1), (0 * ends, 0, 0.5)):
        agent, _ = learned(replace(walk, signals={"reward": reward}), chosen={"link_rule": "reward_stdp"})
        assert least <= agent.predict(test).correct[test.states[1:] % 4 == 3][2:].mean() <= most


def test_the_plateaus_window_reaches_back_over_seconds_and_turns_with_the_weight():
    weak, strong = (
        analysis.pairing("btsp", [-2000, 0, 2000], pathway="plateau", start=w).change for w in (0, 0.6)
    )
    assert weak[1] > weak[2] > 0.05 > 0.01 > weak[0] and strong[2] < -0.05


def test_the_engines_make_the_same_field():
    rate, spiking = (fields_of(induced(engine)[0].map.extras, 64) for engine in ENGINES)
    np.testing.assert_allclose(spiking, rate, atol=0.002)


@pytest.mark.parametrize(("steps_before", "weight"), [(0, 0), (8, 0), (24, 0), (12, 0.6), (-4, 0.6)])
def test_the_rule_follows_the_published_equations(steps_before, weight):
    """They are integrated here in continuous time, for one presynaptic spike and a plateau of 300 ms from time 0."""

    def gain(x, middle, width):
        low, high, found = (1 / (1 + np.exp(-2 * (each - middle) / width)) for each in (0, 1, x))
        return (found - low) / (high - low)

    def slope(t, w):
        eligibility = np.exp(-(t + steps_before / 8) / 1.664) * (t >= -steps_before / 8)
        instruction = (
            np.expm1(-min(t, 0.3) / 0.437) / np.expm1(-0.3 / 0.437) * np.exp(-max(t - 0.3, 0) / 0.437)
        )
        x = eligibility * instruction
        return 1.11 * gain(x, 0.415, 0.454) * (1 - w) - 0.425 * gain(x, 0.026, 0.1) * w

    exact = solve_ivp(slope, (0, 4), [weight], max_step=0.005).y[0, -1] - weight
    start, source = (
        induced("rate")[0].map,
        29 - steps_before,
    )  # a cell fires its belief on the step after its own
    start = replace(start, extras=start.extras | {"plateau_fields": np.array([[source, 62, weight]])})
    agent = pocml.Agent(start, "rate")
    agent.learn(laps_of(2)[: 48 + min(source, 20)], plateaus=[(30, 62)])
    assert fields_of(agent.map.extras, 64)[source, 62] - weight == pytest.approx(exact, rel=0.1, abs=0.01)


@pytest.mark.parametrize(
    ("chosen", "aims", "words"),
    [
        ({}, [(5, 64)], "a plateau's cell"),
        ({}, [(500, 63)], "a plateau's row"),
        ({}, [(1.5, 63)], "a plateau's row"),
        ({}, (5, 63), "pairs of a row and a cell"),
        ({"learner": "recruitment"}, [(5, 63)], "only where the learner links"),
    ],
)
def test_a_plateau_that_cannot_be_aimed_is_refused(chosen, aims, words):
    with pytest.raises(pocml.InputError, match=words):
        learned(laps_of(1), chosen=chosen, plateaus=aims)


def test_a_plateau_needs_a_free_cell_and_a_map_that_binding_does_not_build():
    with pytest.raises(pocml.InputError, match="cell 0 already stands for a state"):
        pocml.Agent(induced("rate")[0].map, "rate").learn(laps_of(1), plateaus=[(5, 0)])
    with pytest.raises(pocml.InputError, match="set binding=false"):
        learned(pocml.grid(3).walk(20), plateaus=[(5, 63)])


def test_a_cell_that_is_to_be_aimed_at_is_not_given_a_state_first():
    agent, _ = learned(laps_of(2), plateaus=[(90, 0)])
    assert not agent.map.in_use[0] and fields_of(agent.map.extras, 64)[:, 0].max() > 0.25


@pytest.mark.parametrize("engine", ENGINES)
def test_a_checkpoint_resumes_to_the_same_map(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("pocml_snn.agents.checkpoint.SECONDS_BETWEEN", 0)
    monkeypatch.setattr("pocml_snn.agents.agent.EVENTS_PER_BLOCK", 256 * 64 * 512)
    walk, options = MAZE.walk(700), {"plateaus": [(600, 63)], "record": WATCH}

    def interrupt(done, _):
        if done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learned(walk, engine, checkpoint=tmp_path / "state.npz", progress=interrupt, **options)
    (whole, first), (resumed, second) = (
        learned(walk, engine, checkpoint=path, **options) for path in (None, tmp_path / "state.npz")
    )
    np.testing.assert_array_equal(first.recording.activity, second.recording.activity)
    for name, values in whole.map.arrays().items():
        np.testing.assert_array_equal(resumed.map.arrays()[name], values, name)


def test_running_out_of_cells_is_said():
    with pytest.warns(UserWarning, match="no state cell is left free"):
        learned(MAZE.walk(1000), chosen={"cells": 12})


def test_kappels_rule_settles_at_the_share_of_each_way_in():
    task = pocml.trial_task({"one": "AC", "two": "AC", "three": "BC"})
    agent, _ = learned(task.walk(6000), chosen={"link_rule": rules.WTA_STDP, "plateaus": False})
    cell = dict(zip(agent.map.observation_labels, agent.map.memory.argmax(axis=0), strict=True))
    ways_in = links_of(agent.map)[0, [cell["A"], cell["B"]], cell["C"]]
    np.testing.assert_allclose(0.005 * ways_in, [2 / 3, 1 / 3], atol=0.06)


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
def test_an_actor_carries_a_cue_down_a_corridor_with_no_replay(engine):
    gymnasium, _ = pytest.importorskip("gymnasium"), pytest.importorskip("pocml_snn.environments")
    env, wins = gymnasium.make("pocml/TMaze-v0", corridor=2), {}
    for plateaus in (True, False):
        with Actor(4, engine, {"replays": 0, "replay_cells": 64, "plateaus": plateaus}) as actor:
            play(actor, env, steps=1500, seed=0)
            actor.freeze()
            wins[plateaus] = np.mean([each.reward for each in play(actor, env, episodes=30, seed=1)])
            assert not len(actor.map.steps.actions)
    assert wins[True] == 1 > 0.8 > wins[False]


def test_an_actor_splits_no_cell_where_only_the_start_is_uncertain():
    gymnasium, _ = pytest.importorskip("gymnasium"), pytest.importorskip("pocml_snn.environments")
    with Actor(4, "rate", {"replays": 0, "replay_cells": 32}) as actor:
        play(actor, gymnasium.make("pocml/Task-v0"), steps=600, seed=0)
        assert actor.map.cells == len(actor.map.symbols) == 10
