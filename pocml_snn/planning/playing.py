"""An actor in a Gymnasium environment. It reads the spaces, the time limit, and what `reset` and `step` return."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.errors import InputError, import_extra
from pocml_snn._support.schema import as_number
from pocml_snn.planning.actor import Actor

MOST_STEPS = 10**9
LONGEST_EPISODE = 2000


class Played(NamedTuple):
    """One episode. `ended` is "terminated" or "truncated", as the environment said, or "stopped" by a limit of ours."""

    steps: int
    reward: float
    ended: str


def _leaves(space: Any) -> Iterator[Any]:
    spaces = import_extra("gymnasium", "gymnasium").spaces
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from _leaves(part)
    else:
        yield space


def action_count(env: Any) -> int:
    """Return the number of an environment's actions, or say why an actor cannot play in it."""
    spaces = import_extra("gymnasium", "gymnasium").spaces
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(f"an actor needs a Discrete action space, not {env.action_space}")
    if graphs := [space for space in _leaves(env.observation_space) if isinstance(space, spaces.Graph)]:
        raise InputError(f"an actor cannot tell observations of the space {graphs[0]} equal to one another")
    return int(env.action_space.n)


def longest_episode(env: Any, earlier: Iterable[Played] = ()) -> int:
    """Return the steps after which to give up on an episode: never before the environment's own limit.

    A limit that it does not declare shows in the `earlier` episodes that it ended.
    """
    gymnasium = import_extra("gymnasium", "gymnasium")
    while isinstance(env, gymnasium.Wrapper) and not isinstance(env, gymnasium.wrappers.TimeLimit):
        env = env.env
    if isinstance(env, gymnasium.wrappers.TimeLimit):
        return MOST_STEPS
    # MiniGrid, and others that count their own steps
    declared = [getattr(env, name, None) for name in ("max_steps", "max_episode_steps")]
    declared += [getattr(env.spec, "max_episode_steps", None)]
    declared += [episode.steps for episode in earlier if episode.ended != "stopped"]
    return max(
        [
            LONGEST_EPISODE,
            *(int(n) for n in declared if isinstance(n, int | float | np.integer) and n <= MOST_STEPS),
        ]
    )


def play(
    actor: Actor,
    env: Any,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    longest: int | None = None,
    progress: Callable[[], object] | None = None,
) -> list[Played]:
    """Play for so many `steps` in all, or so many `episodes`, whichever ends first. It learns unless it is frozen.

    `seed` goes to the first `reset`. An episode is stopped after `longest` steps: if only `episodes` are given,
    by default at the environment's own limit, or else after 2,000. `progress` is called after each step.
    """
    if (count := action_count(env)) != len(actor.action_labels):
        raise InputError(
            f"the environment has {count} actions, and the actor's map has {len(actor.action_labels)}"
        )
    if steps is None and episodes is None:
        raise InputError("say how long to play: give steps, or episodes")
    if longest is None and steps is None:
        longest = longest_episode(env)
    seed = None if seed is None else as_number("seed", seed, 0, math.inf, whole=True)
    left, most, limit = (
        math.inf if value is None else as_number(name, value, int(name == "longest"), MOST_STEPS, whole=True)
        for name, value in (("steps", steps), ("episodes", episodes), ("longest", longest))
    )
    played: list[Played] = []
    while left and len(played) < most:
        observation, info = env.reset(seed=None if played else seed)
        move, length, total, ended = actor.start(observation, info.get("action_mask")), 0, 0.0, "stopped"
        while move is not None:
            observation, reward, terminated, truncated, info = env.step(int(env.action_space.start) + move)
            left, length = left - 1, length + 1
            over = truncated or not left or length == limit
            move = actor.step(observation, reward, terminated, over, info.get("action_mask"))  # type: ignore[assignment]
            total += float(np.sum(reward))
            ended = "terminated" if terminated else "truncated" if truncated else ended
            if progress:
                progress()
        played.append(Played(length, total, ended))
    return played
