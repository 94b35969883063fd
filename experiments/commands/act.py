"""`pocml act`: learn from rewards in a Gymnasium environment, and then play it frozen."""

import argparse
import ast
import time
import warnings
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

import pocml_snn as pocml
from pocml_snn.planning import (
    Actor,
    ActorMap,
    ContinuousObservations,
    Played,
    action_count,
    longest_episode,
    play,
)
from pocml_snn.plots import COLOURS, episode_rewards, panels
from pocml_snn.toolkit import (
    atomic_folder,
    import_extra,
    require_free_folder,
    save_figure,
    stream,
    versions,
    write_csv,
    write_json,
)

SUMMARY_FORMAT = 1
ENGINES = ("spiking", "rate")
WORDS = {"true": True, "false": False, "none": None, "null": None}


class _Outcome(NamedTuple):
    map: ActorMap
    parts: dict[str, list[Played]]
    seconds: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `pocml act`."""
    add = parser.add_argument
    add("--env", required=True, metavar="ID", help="whatever gymnasium.make takes, such as pocml/TMaze-v0")
    add("--env-arg", action="append", default=[], metavar="NAME=VALUE", help="passed to the environment")
    add("--steps", type=int, default=5000, metavar="N", help="of learning, in all (default: 5000)")
    add("--test-episodes", type=int, default=20, metavar="N", help="played frozen (default: 20)")
    add("--map", type=Path, metavar="FILE", help="go on from a map that pocml act wrote")
    add("--engine", choices=(*ENGINES, "both"), default="spiking", help="(default: spiking)")
    add("--backend", default="auto", metavar="NAME", help="Brian2's back end (default: auto)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a parameter of the actor")
    add("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def _pairs(option: str, texts: list[str]) -> dict[str, str]:
    for text in texts:
        if not text.partition("=")[0].strip() or "=" not in text:
            raise pocml.InputError(f"{option} takes NAME=VALUE, not {text!r}")
    return {name.strip(): value.strip() for name, value in (text.split("=", 1) for text in texts)}


def _value(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return WORDS.get(text.lower(), text)


def _environment(name: str, options: dict[str, Any]) -> Any:
    gymnasium = import_extra("gymnasium", "gymnasium")
    import pocml_snn.environments  # noqa: F401 (registers ours)

    try:
        return gymnasium.make(name, **options)
    except Exception as error:  # an environment may refuse its arguments with any kind
        cause = " ".join(str(error).split(" was raised from the environment creator")[0].split())
        hint = " One from another package is named as MODULE:ID." * isinstance(
            error, gymnasium.error.UnregisteredEnv
        )
        raise pocml.InputError(
            f"cannot make the environment {name!r}: {type(error).__name__}: {cause}{hint}"
        ) from None


def _freeze(actor: Actor) -> None:
    with tqdm(desc=f"{actor.engine}: sleep and shortcuts", unit="row", disable=None, leave=False) as bar:

        def advance(done: int, rows: int) -> None:
            bar.total = rows
            bar.update(done - bar.n)

        actor.freeze(advance)


def _act(
    arguments: argparse.Namespace, options: dict[str, Any], engine: str, actors: list[Actor]
) -> _Outcome:
    """The actor joins `actors` before it plays, so that a refusal does not cost its map."""
    train_seed, test_seed = map(int, stream(arguments.seed, "environment").integers(2**31, size=2))
    with closing(_environment(arguments.env, options)) as env:
        start = ActorMap.load(arguments.map) if arguments.map else action_count(env)
        train_seed += start.rows if isinstance(start, ActorMap) else 0  # a map goes on with new episodes
        chosen, began = _pairs("--set", arguments.set), time.perf_counter()
        with Actor(start, engine, chosen, seed=arguments.seed, backend=arguments.backend) as actor:
            actors.append(actor)
            with tqdm(total=arguments.steps, desc=engine, unit="step", disable=None, leave=False) as bar:
                train = play(actor, env, steps=arguments.steps, seed=train_seed, progress=bar.update)
            _freeze(actor)
            seconds, longest = time.perf_counter() - began, longest_episode(env, train)
            with tqdm(desc=f"{engine}: test", unit="step", disable=None, leave=False) as bar:
                test = play(
                    actor,
                    env,
                    episodes=arguments.test_episodes,
                    seed=test_seed,
                    longest=longest,
                    progress=bar.update,
                )
    if stopped := [episode for episode in test if episode.ended == "stopped"]:
        warnings.warn(
            f"{len(stopped)} of the {engine} engine's test episodes had not ended after {stopped[0].steps:,} steps, "
            "and were stopped there; --env-arg max_episode_steps=N sets another limit",
            stacklevel=2,
        )
    return _Outcome(actor.map, {"train": train, "test": test}, seconds)


def _outcomes(arguments: argparse.Namespace, engines: tuple[str, ...]) -> dict[str, _Outcome]:
    options = {name: _value(text) for name, text in _pairs("--env-arg", arguments.env_arg).items()}
    actors: list[Actor] = []
    try:
        return {engine: _act(arguments, options, engine, actors) for engine in engines}
    except pocml.InputError as error:
        before = ActorMap.load(arguments.map).rows if actors and arguments.map else 0
        learned = {f"map-{actor.engine}.npz": actor.map for actor in actors if actor.map.rows > before}
        if not learned or isinstance(error, ContinuousObservations):
            raise
        with atomic_folder(arguments.out) as draft:
            for name, actor_map in learned.items():
                actor_map.save(draft / name)
        saved = " and ".join(str(arguments.out / name) for name in learned)
        raise pocml.InputError(f"{error}. What was learned is saved as {saved}") from None


def _entry(outcome: _Outcome) -> dict[str, Any]:
    train, test = outcome.parts.values()
    return {
        "mean_test_reward": np.mean([episode.reward for episode in test]) if test else None,
        "mean_test_steps": np.mean([episode.steps for episode in test]) if test else None,
        "test_episodes": len(test),
        "stopped_test_episodes": sum(episode.ended == "stopped" for episode in test),
        "train_steps": sum(episode.steps for episode in train),
        "train_episodes": len(train),
        "cells_in_use": outcome.map.cells,
        "seconds": outcome.seconds,
    }


def _figure(outcomes: dict[str, _Outcome]) -> Any:
    figure, (axes,) = panels(1, 2, size=(4.6, 3.2), sharey=True, width_ratios=(3, 1))
    for ax, part, title in zip(axes, ("train", "test"), ("learning and exploring", "frozen"), strict=True):
        for engine, outcome in outcomes.items():
            episode_rewards(outcome.parts[part], ax, colour=COLOURS[engine], label=engine)
        ax.set_title(title)
        ax.label_outer()
    axes[0].legend(frameon=False)
    return figure


def main(arguments: argparse.Namespace) -> None:
    """Learn, freeze and test each engine, in an environment of its own."""
    require_free_folder(arguments.out)
    for option in ("steps", "test_episodes"):
        if not 0 <= (count := getattr(arguments, option)) <= 10**9:
            raise pocml.InputError(
                f"--{option.replace('_', '-')} must be from 0 to 1,000,000,000, not {count}"
            )
    engines = ENGINES if arguments.engine == "both" else (arguments.engine,)
    outcomes = _outcomes(arguments, engines)
    summary = {
        "format": SUMMARY_FORMAT,
        "env": arguments.env,
        "env_args": _pairs("--env-arg", arguments.env_arg),
        "seed": arguments.seed,
        "parameters": outcomes[engines[0]].map.parameters.as_dict(),
        "versions": versions(),
        **{engine: _entry(outcomes[engine]) if engine in outcomes else None for engine in ENGINES},
    }
    rows = [
        (engine, part, number, *episode)
        for engine, outcome in outcomes.items()
        for part, episodes in outcome.parts.items()
        for number, episode in enumerate(episodes)
    ]
    with atomic_folder(arguments.out) as draft:
        write_json(draft / "summary.json", summary)
        write_csv(draft / "episodes.csv", ("engine", "part", "episode", *Played._fields), rows)
        for engine, outcome in outcomes.items():
            outcome.map.save(draft / f"map-{engine}.npz")
    save_figure(lambda: _figure(outcomes), arguments.out / "rewards.png")
    for engine in engines:
        entry = summary[engine]
        tested = f"; mean test reward {entry['mean_test_reward']:.4g}" if entry["test_episodes"] else ""
        tested += f" ({cut} episodes unfinished)" if (cut := entry["stopped_test_episodes"]) else ""
        print(f"{engine:8}{entry['train_steps']:,} steps of learning, {entry['cells_in_use']} cells{tested}")
    print(f"Results are in {arguments.out}")
