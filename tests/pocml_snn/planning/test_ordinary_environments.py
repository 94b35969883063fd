"""What environments in the wild do: masks, limits, noise, and the types of NumPy."""

from contextlib import nullcontext

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import pocml_snn as pocml
from pocml_snn import environments
from pocml_snn.planning import Actor, Played, longest_episode, play

AWAKE = {"replays": 0, "plateaus": False}


class Clock(gymnasium.Env):
    """Shows `view(time, rng)` and pays `reward` whatever is done, and truncates at an undeclared `limit`."""

    action_space, observation_space = spaces.Discrete(4), spaces.Space()

    def __init__(self, view=lambda *_: 0, reward=0.0, limit=None):
        self.view, self.reward, self.limit, self.taken = view, reward, limit, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.view(0, self.np_random), {}

    def step(self, action):
        self.time += 1
        self.taken.append(action)
        return self.view(self.time, self.np_random), self.reward, False, self.time == self.limit, {}


def frozen():
    actor = Actor(4, "rate", AWAKE)
    actor.freeze()
    return actor


@pytest.mark.parametrize(
    "view",
    [
        lambda t, rng: rng.normal(size=2) if t % 2 else np.zeros(2),
        lambda t, rng: rng.normal(size=2) if t % 7 == 6 else np.full(2, 0.1 * (t % 7)),
        lambda t, rng: {"cue": t % 3, "smell": [max(rng.normal(), 0.25)]},
        lambda t, rng: rng.normal() if t > 200 else 0.5,
    ],
)
@pytest.mark.parametrize("learning", [True, False])
def test_noise_goes_through_the_encoder_though_some_values_repeat(view, learning):
    actor = Actor(4, "rate", AWAKE | {"discount": 0.5}) if learning else frozen()
    with nullcontext() if learning else pytest.raises(pocml.InputError, match="looks continuous"):
        play(actor, Clock(view), steps=1000, seed=0)
    assert actor.map.cells <= actor.map.parameters.encoder_cells + 1 and bool(actor.map.encoder) == learning


@pytest.mark.parametrize(
    "view", [lambda t, _: np.array([t % 100 / 100]), lambda _, rng: np.sin(rng.integers(220) + np.arange(3))]
)
def test_a_code_of_floats_is_not(view):
    assert play(Actor(4, "rate", AWAKE | {"discount": 0.5}), Clock(view), steps=400, seed=0)[0].steps == 400


def test_an_episode_lasts_to_the_environments_own_limit():
    counting = Clock(limit=2100)
    counting.max_steps = 2100
    wrapped = gymnasium.Wrapper(gymnasium.wrappers.TimeLimit(Clock(), 2100))
    for env in (wrapped, gymnasium.Wrapper(counting)):
        assert play(frozen(), env, episodes=1) == [(2100, 0, "truncated")]
    assert longest_episode(Clock(), [Played(2100, 0, "truncated"), Played(3000, 0, "stopped")]) == 2100


@pytest.mark.parametrize("engine", ["rate", "spiking"])
def test_a_mask_in_the_observation_is_obeyed(engine):
    env = Clock(lambda t, _: {"observation": 0, "action_mask": np.int8(np.arange(4) % 2 == t % 2)})
    with Actor(4, engine, AWAKE) as actor:
        play(actor, env, steps=30)
    assert [action % 2 for action in env.taken] == [0, 1] * 15


@pytest.mark.parametrize("reward", [True, np.True_, np.array([True])])
def test_a_true_reward_is_one_and_a_seed_may_be_numpys(reward):
    actor = Actor(4, "rate")
    assert play(actor, Clock(reward=reward), steps=5, seed=np.int64(0))[0].reward == 5
    assert actor.map.counts.rewards.max() == pytest.approx(1)


@pytest.mark.parametrize("name", ["TMaze", "Task", "WalledGrid"])
def test_our_worlds_take_the_render_mode_none(name):
    assert gymnasium.make(f"pocml/{name}-v0", render_mode=None).render_mode is None
    with pytest.raises(pocml.InputError, match="not rendered"):
        environments.WorldEnv(pocml.grid(3), render_mode="human")


def test_shortcuts_are_sought_once_with_progress_and_only_where_moves_are_steady():
    searched = {}
    for name, env, steps in (
        ("chance", gymnasium.make("Blackjack-v1"), 300),
        ("steady", environments.WorldEnv(pocml.grid(4), masked=True), 25),
    ):
        actor, calls = Actor(env.action_space.n, "rate"), searched.setdefault(name, [])
        play(actor, env, steps=steps, seed=0)
        for _ in range(2):
            actor.freeze(lambda *call, calls=calls: calls.append(call))
    assert not searched["chance"]
    assert sum(done == rows for done, rows in searched["steady"]) == 1
