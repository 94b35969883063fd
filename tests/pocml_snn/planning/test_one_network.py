"""What an actor gains from waking, sleeping and planning in the network that walks use."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import environments
from pocml_snn.planning import Actor, ActorMap, play

ENGINES = ("rate", "spiking")
GRID = pocml.grid(3)
AWAKE = {"replays": 0, "plateaus": False}


def env_of():
    return gymnasium.wrappers.TimeLimit(environments.WorldEnv(GRID, 8, 0), 30)


class Blurred(gymnasium.ObservationWrapper):
    """Each place is seen as a noisy vector, which never comes twice."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (9,))

    def observation(self, place):
        return np.eye(9)[place] + self.np_random.normal(0, 0.05, 9)


def test_one_process_wakes_sleeps_and_plans_and_a_sleep_in_vain_changes_nothing():
    walk = pocml.with_bumping(pocml.grid(4)).walk(520, slip=0.2)
    maps = []
    for replays in (25, 0):
        with Actor(walk.action_labels, "spiking", {"replays": replays, "plateaus": False}) as actor:
            actor.start(walk.observation_labels[0])
            simulator = actor._mind.engine.network.simulator
            actor.learn(walk)
            actor.start(walk.observation_labels[0])
            assert actor._mind.engine.network.simulator is simulator
            assert ("time_cells.v" in simulator) == bool(replays)
            maps.append(actor.map)
    assert maps[0].slept == 500
    np.testing.assert_allclose(maps[0].counts.links, maps[1].counts.links, atol=1e-9)


@pytest.mark.slow
def test_the_dopamine_rule_learns_while_acting_and_alike_in_both_engines():
    walk = GRID.walk(150, episode_steps=50)
    walk, maps = replace(walk, signals={"reward": 1.0 * (walk.states == 4) * ~walk.starts}), {}
    rules = AWAKE | {"link_rule": pocml.rules.REWARD_STDP}
    for engine in ENGINES:
        for way in ("whole", "by steps", "unrewarded"):
            with Actor(GRID.action_labels, engine, rules) as actor:
                if way == "by steps":
                    for action, seen, reward in zip(
                        walk.actions, walk.observations, walk.signals["reward"], strict=True
                    ):
                        label = walk.observation_labels[seen]
                        actor.start(label) if action < 0 else actor.step(label, reward, taken=action)
                else:
                    actor.learn(walk if way == "whole" else replace(walk, signals={}))
                maps[engine, way] = actor.map.counts.links
        assert maps[engine, "whole"].any() and not maps[engine, "unrewarded"].any()
        np.testing.assert_allclose(maps[engine, "by steps"], maps[engine, "whole"], atol=1e-12)
    rate, spiking = (maps[engine, "whole"] for engine in ENGINES)
    assert np.linalg.norm(spiking - rate) < 0.05 * np.linalg.norm(rate)


def test_a_reward_rule_cannot_wait_for_spikes():
    with pytest.raises(pocml.InputError, match="ends on a broadcast"):
        Actor(
            4, "rate", {"reward_rule": pocml.Rule("timed", "reward", "value += x", "x : 1", on_pre="x += 1")}
        )


@pytest.mark.parametrize("engine", ENGINES)
def test_watching_changes_nothing_and_keeps_a_row_for_each_step(engine):
    spikes = ["state_cells", "action_cells"] if engine == "spiking" else []
    with Actor(4, engine, AWAKE) as plain, Actor(4, engine, AWAKE) as actor:
        wanted = play(plain, env_of(), steps=100, seed=0)
        with actor.watched(
            pocml.Record(spikes=spikes, weights=["links", "memory", "rewards"], every=50)
        ) as watched:
            assert play(actor, env_of(), steps=100, seed=0) == wanted
        np.testing.assert_array_equal(actor.map.counts.links, plain.map.counts.links)
        found, cells = watched.prediction, actor.map.cells
    assert len(found.walk) == 100 + len(wanted) and found.posteriors.shape == (len(found.walk), cells)
    assert found.walk.signals["reward"].sum() == sum(episode.reward for episode in wanted) > 0
    assert found.correct[-20:].mean() > 0.8 > found.correct[:20].mean()
    links = found.recording.weights["links"]
    assert links.shape == (3, 4, cells, cells) and links.sum(axis=(1, 2, 3)) == pytest.approx([0, 50, 100])
    assert found.recording.weights["memory"].shape == (3, *actor.map.counts.memory.shape)
    if spikes:
        fired, times = found.recording.spikes["state_cells"]
        last = times % 0.125 >= 0.75 * 0.125
        assert fired[last].tolist() == found.posteriors.argmax(axis=1).tolist()
        assert (times[last] // 0.125).tolist() == list(range(len(found.walk)))


def test_vectors_go_through_the_encoder_which_a_map_keeps(tmp_path):
    with Actor(4, "rate") as actor:
        play(actor, Blurred(env_of()), steps=600, seed=0)
    actor.map.save(tmp_path / "map.npz")
    with Actor(ActorMap.load(tmp_path / "map.npz"), "rate") as again:
        again.freeze()
        assert [episode.steps for episode in play(again, Blurred(env_of()), episodes=5, seed=1)] == [4] * 5
        assert (
            again.map.cells < 30
            and again.map.encoder["encoder_wins"].sum() == actor.map.encoder["encoder_wins"].sum()
        )


def test_a_walks_senses_reach_an_actor_and_its_labels_do_not():
    walk = GRID.walk(300)
    senses = np.eye(2)[walk.states % 2] + np.random.default_rng(0).normal(0, 0.01, (len(walk), 2))
    actor = Actor(GRID.action_labels, "rate", AWAKE)
    actor.learn(replace(walk, signals={"senses": senses}))
    assert all(symbol.observation.startswith("code") for symbol in actor.map.symbols[1:])
