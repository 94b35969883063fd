"""The actor in six environments, with one set of defaults, beside Q-learning."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Row,
    Table,
    column,
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._learners import learner_of, require, tuned
from pocml_snn.planning import action_count, play

TITLE = "Learning from rewards"
ORDER = 72
RIVAL, WALLED = "Q-learning", "walled 7 × 7, 8 symbols"


class Setting(NamedTuple):
    id: str
    options: Row
    steps: int
    tests: int  # episodes; in the walled grid, from each start
    least: float  # mean reward; for the walled grid, the most steps over the shortest path's


SETTINGS = {
    "FrozenLake 8 × 8": Setting("FrozenLake8x8-v1", {"is_slippery": False}, 2000, 10, 1.0),
    "CliffWalking": Setting("CliffWalking-v1", {"max_episode_steps": 500}, 2000, 10, -13.0),
    "FrozenLake 4 × 4, slippery": Setting("FrozenLake-v1", {}, 15_000, 500, 0.68),
    "MiniGrid-Empty-6x6": Setting("minigrid:MiniGrid-Empty-6x6-v0", {}, 3000, 10, 0.93),
    "T-maze": Setting("pocml/TMaze-v0", {}, 5000, 100, 0.95),
    WALLED: Setting("pocml/WalledGrid-v0", {}, 5000, 3, 1.25),
}


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"environment": "CliffWalking", "learner": name, "seed": 0} for name in (*ENGINES, RIVAL)]
    return [
        {"environment": environment, "learner": name, "seed": seed}
        for seed in range(10)
        for name in (*ENGINES, RIVAL)
        for environment in SETTINGS
        if name != "spiking" or seed < 3
    ]


def frozen_test(environment: str, name: str, seed: int, settings: Row) -> float:
    gymnasium, setting = require("gymnasium"), SETTINGS[environment]
    for module in ("pocml_snn.environments", *setting.id.split(":")[:-1]):
        require(module)
    env = gymnasium.make(
        setting.id, **setting.options, **({"world_seed": seed} if environment == WALLED else {})
    )
    with closing(env), closing(learner_of(name, action_count(env), seed, settings)) as learner:
        play(learner, env, steps=setting.steps, seed=2 * seed)
        learner.freeze()
        if environment != WALLED:
            return float(
                np.mean(
                    [each.reward for each in play(learner, env, episodes=setting.tests, seed=2 * seed + 1)]
                )
            )
        maze, steps = env.unwrapped, []
        for start in (starts := maze.starts):
            maze.starts = np.array([start])
            steps += [each.steps for each in play(learner, env, episodes=setting.tests)]
        return float(np.mean(steps) / maze.world.distances_to(int(maze.goals[0]))[starts].mean())


_TUNED: dict[str, Row] = {}


def measure(environment: str, learner: str, seed: int) -> list[Row]:
    if learner == RIVAL and environment not in _TUNED:
        sign = -1 if environment == WALLED else 1
        _TUNED[environment] = tuned(lambda seed, tried: sign * frozen_test(environment, RIVAL, seed, tried))
    return [
        {"score": frozen_test(environment, learner, seed, _TUNED[environment] if learner == RIVAL else {})}
    ]


def _outcome(rows: list[Row], environment: str, learner: str) -> Outcome | None:
    if not len(scores := column(rows, "score", environment=environment, learner=learner)):
        return None
    bound = SETTINGS[environment].least
    passed = int((scores <= bound if environment == WALLED else scores >= bound).sum())
    text = f"{spread(scores)}; {passed} of {len(scores)} seeds"
    return Outcome(text, None if learner == RIVAL else passed >= 0.9 * len(scores))


def present(rows: list[Row]) -> Findings:
    claims = [
        Claim(
            f"In {name}, the actor plays well after {SETTINGS[name].steps:,} steps.",
            f"steps at most {bound} times the shortest path's"
            if name == WALLED
            else f"a mean reward of at least {bound:g}",
            {learner: _outcome(rows, name, learner) for learner in (*ENGINES, RIVAL)},
        )
        for name in distinct(rows, "environment")
        for bound in [SETTINGS[name].least]
    ]
    kept = [
        {key: row[key] for key in ("environment", "learner", "seed", "score")}
        | {"learning steps": SETTINGS[name].steps}
        for name in distinct(rows, "environment")
        for row in select(rows, environment=name)
    ]
    notes = [
        "The score is the frozen test's mean reward. In the walled grid, which each seed draws anew, it is the steps "
        "taken from every start, which the agent is not told, over the shortest paths'.",
        "Q-learning's rate, ε and optimism are the best of 12 on seeds 100 to 102, for each environment. "
        "The actor has its defaults.",
    ]
    return Findings(claims, tables=[Table("scores", "Each seed's score.", kept)], notes=notes)
