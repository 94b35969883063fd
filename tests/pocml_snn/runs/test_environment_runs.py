"""`run(env=...)`: its options, and what a stop costs."""

import csv
import json

import gymnasium
import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn import plots
from pocml_snn.agents import checkpoint
from pocml_snn.sweeps import Sweep, SweepResults


class Stoppable(gymnasium.Env):
    """A corridor that logs its episodes, and is interrupted at one step of all that its copies take."""

    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(5)
    stop_at, log = None, ()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        self.log.append({"seed": seed, "steps": 0, "reward": 0.0})
        return 0, {}

    def step(self, action):
        if sum(episode["steps"] for episode in self.log) == Stoppable.stop_at:
            Stoppable.stop_at = None
            raise KeyboardInterrupt
        self.place = max(self.place + 2 * action - 1, 0)
        reward = 1.0 if self.place == 4 else -0.125
        self.log[-1]["steps"] += 1
        self.log[-1]["reward"] += reward
        return self.place, reward, self.place == 4, False, {}


class Blurred(gymnasium.ObservationWrapper):
    def observation(self, place):
        return np.eye(5)[place] + self.np_random.normal(0, 0.05, 5)


gymnasium.register("tests/Stoppable-v0", Stoppable)
gymnasium.register("tests/Blurred-v0", lambda: Blurred(Stoppable()), disable_env_checker=True)
RUN = {"env": "tests/Stoppable-v0", "steps": 60, "test_episodes": 2, "engine": "rate"}


@pytest.fixture(autouse=True)
def log(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint, "MOST_OVERHEAD", 1e9)
    monkeypatch.setattr(Stoppable, "log", [])
    return Stoppable.log


def stopped(step, **options):
    Stoppable.stop_at = step
    with pytest.raises(KeyboardInterrupt):
        pocml.run(out="out", **RUN | options)


def episodes_in(folder):
    with open(f"{folder}/episodes.csv", newline="") as file:
        return [(int(row["steps"]), float(row["reward"])) for row in csv.DictReader(file)]


def played(log):
    return [(episode["steps"], episode["reward"]) for episode in log if episode["steps"]]


@pytest.mark.parametrize(
    ("engine", "step"), [("rate", 25), pytest.param("both", 68 + 25, marks=pytest.mark.slow)]
)
def test_a_stop_in_learning_loses_no_step_and_repeats_none(log, engine, step):
    stopped(step, engine=engine)
    before = len(log)
    result = pocml.run(out="out", **RUN | {"engine": engine})
    assert episodes_in("out") == played(log)
    assert log[before]["seed"] not in [episode["seed"] for episode in log[:before]]
    for name, parts in result.episodes.items():
        assert result.summary[name]["train_steps"] == 60 and result.summary[name]["mean_test_reward"] == 0.625
        assert result.maps[name].rows == 60 + 2 * len(parts["train"])


@pytest.mark.parametrize("step", [25, 200])
def test_vectors_earn_reward_after_a_stop_before_or_after_the_encoder_was_made(step):
    blurred = {"env": "tests/Blurred-v0", "steps": 300}
    stopped(step, **blurred)
    found = pocml.run(out="out", **RUN | blurred).summary["rate"]
    assert (found["train_steps"], found["mean_test_reward"]) == (300, 0.625) and 5 <= found[
        "symbols_in_use"
    ] < 20


@pytest.mark.parametrize("engine", ["rate", pytest.param("spiking", marks=pytest.mark.slow)])
def test_a_stop_in_the_test_costs_only_its_episode(log, engine):
    whole = pocml.run(**RUN | {"engine": engine})
    log.clear()
    stopped(60 + 6, engine=engine)
    log.clear()
    resumed = pocml.run(out="out", **RUN | {"engine": engine})
    assert resumed.episodes == whole.episodes and played(log) == [(4, 0.625)]
    session = resumed.sessions[engine]
    np.testing.assert_equal(session.spikes, whole.sessions[engine].spikes)
    assert [session.walk.observation_labels[seen][0] for seen in session.walk.observations] == [*"01234" * 2]
    if engine == "spiking":
        cells, times = session.spikes["observation_cells"]
        assert [session.cell_labels["observation_cells"][cell][0] for cell in cells] == [*"01234" * 2]
        assert (times // 0.125).tolist() == list(range(10))


def test_a_long_test_is_recorded_as_far_as_the_bound_allows(monkeypatch):
    monkeypatch.setattr(pocml.Record, "megabytes", 7.5 * 68 * 14 / 2**20)
    session = pocml.run(**RUN | {"test_episodes": 3}).sessions["rate"]
    assert (len(session.walk), session.rows_left_out) == (7, 8)


def test_a_stop_while_drawing_plays_nothing_again(log, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(plots, "episode_rewards", interrupt)
        stopped(None)
    pocml.run(out="out", **RUN)
    assert episodes_in("out") == played(log)
    assert (tmp_path / "out/rewards.png").exists() and not list(tmp_path.glob("out/.*"))


@pytest.mark.parametrize(
    "other",
    [
        {"seed": 1},
        {"steps": 61},
        {"discount": 0.9},
        {"env_args": {"max_episode_steps": 9}},
        {"env": "FrozenLake-v1"},
    ],
)
def test_another_run_may_not_take_the_checkpoint(log, tmp_path, other):
    stopped(25)
    for engine in ("rate", "spiking"):
        with pytest.raises(pocml.InputError, match="checkpoint of a run with other inputs"):
            pocml.run(out="out", **RUN | other | {"engine": engine})
    assert (tmp_path / "out/.checkpoints/rate.npz").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (RUN | {"task": "grid"}, "task: not for a run in an environment"),
        (RUN | {"continuous": True}, "continuous: not for"),
        (RUN | {"protocol": "grounded"}, "unsupervised"),
        (RUN | {"env_args": [1]}, "env_args must be a table"),
        (RUN | {"env_args.../up": 1}, "env_args must be a table"),
        (RUN | {"pull": 0.1}, "pull is a parameter for continuous space, not for an environment"),
        (RUN | {"spike_jitter": 1}, "spike_jitter"),
        (RUN | {"map": pocml.PlaceMap.blank()}, "class ActorMap, not PlaceMap"),
        ({"discount": 0.9}, "discount is a parameter for an environment, not for walks"),
        ({"test_episodes": 3}, "test_episodes: only with env"),
        ({"steps": 0}, "steps must be 1 or more"),
    ],
)
def test_check_names_what_does_not_suit_the_input(options, cause):
    with pytest.raises(pocml.InputError, match=cause):
        pocml.check(**options)


def test_a_flag_overrides_one_argument_of_a_config_file(tmp_path):
    text = 'env = "pocml/TMaze-v0"\nengine = "rate"\nsteps = 9\n[env_args]\ncorridor = 1\nmax_episode_steps = 50\n'
    (tmp_path / "act.toml").write_text(text)
    assert main(["act", "--config", "act.toml", "--env-arg", "max_episode_steps=3", "--out", "out"]) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["env_args"] == {"corridor": 1, "max_episode_steps": 3} and summary["spiking"] is None
    assert max(episodes_in("out"))[0] == 3


def test_a_sweep_varies_an_environments_argument(tmp_path):
    text = (
        'env = "CliffWalking-v1"\nengine = "rate"\nsteps = 5\n[vary]\nenv_args.max_episode_steps = [2, 3]\n'
    )
    (tmp_path / "sweep.toml").write_text(text)
    Sweep.load("sweep.toml").run("out", workers=1)
    results = SweepResults.load("out")
    assert [(row["env_args.max_episode_steps"], row["mean_test_steps"]) for row in results.rows] == [
        (2, 2),
        (3, 3),
    ]
    assert (tmp_path / "out/by-env_args.max_episode_steps.png").exists()
    assert "test reward" in results.plot().get_ylabel()


def test_a_sweep_ships_an_environments_file_and_runs_again_when_it_changes(tmp_path):
    text = """import gymnasium
def make():
    return gymnasium.wrappers.TransformReward(gymnasium.make("FrozenLake-v1", max_episode_steps=1), lambda _: {})
gymnasium.register("Own-v0", make)
"""
    sweep = Sweep({"env": "own_lake:Own-v0", "engine": "rate", "steps": 3})
    for reward in (2, 30):
        (tmp_path / "own_lake.py").write_text(text.format(reward))
        assert [row["mean_test_reward"] for row in sweep.run("out", workers=1).rows] == [reward]


def test_runs_in_different_environments_are_not_pooled():
    lake = {"env": "FrozenLake-v1", "engine": "rate", "steps": 5, "test_episodes": 1}
    runs = [pocml.run(**lake, env_args={"is_slippery": n == 0}, seed=n) for n in range(2)]
    assert [(row["env_args.is_slippery"], row["seeds"]) for row in plots.compare(runs).rows] == [
        (True, 1),
        (False, 1),
    ]
