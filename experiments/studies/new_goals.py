"""An actor that knows a room meets it with new observations and a new goal, and then goes back."""

from dataclasses import replace
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import Findings, NotRun, Row, column, select, spread
from pocml_experiments.studies._unsupervised import TEST_SEEDS
from pocml_experiments.studies._worlds import OTHER_WORLD, SEEDS, on_most_seeds
from pocml_snn.planning import Actor, ActorMap, play
from pocml_snn.toolkit import stream

TITLE = "An actor in a second room"
ORDER = 98
NEAR, EPISODES, LONGEST = 1.2, 15, 40
# By the count of symbols, with 0 for one at each place: the steps after which each actor is tested.
NAIVE = {0: (50, 75, 100, 150, 200, 300, 600), 12: (500, 1000, 2000, 4000)}
EXPERIENCED = {0: NAIVE[0], 12: (50, 100, 150, 300, 600)}


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"symbols": 0, "size": 4, "engine": "rate", "seed": 0}]
    runs = [(symbols, "rate") for symbols in NAIVE] + [(12, "spiking")]
    return [
        {"symbols": symbols, "size": 6, "engine": engine, "seed": seed}
        for symbols, engine in runs
        for seed in range(SEEDS[engine])
    ]


def _room(symbols: int, size: int, seed: int) -> Any:
    try:
        from pocml_snn.environments import WorldEnv
    except pocml.InputError as error:
        raise NotRun(str(error)) from None
    world, rng = (
        pocml.builtin_task("room", size=size, symbols=symbols or None, seed=seed).world,
        stream(seed, "room"),
    )
    if not symbols:
        world = replace(
            world,
            observations=rng.permutation(len(world.state_labels)),
            observation_labels=world.state_labels,
        )
    return WorldEnv(world, str(rng.choice(world.state_labels)))


def _detour(known: ActorMap, env: Any, engine: str) -> float:
    """A frozen actor's steps over the fewest."""
    distances, steps, fewest = env.world.distances_to(env.goals[0]), 0, 0
    with Actor(known, engine) as actor:
        actor.freeze()
        for seed in range(TEST_SEEDS, TEST_SEEDS + EPISODES):
            env.reset(seed=seed)
            fewest += distances[env.state]
            steps += play(actor, env, episodes=1, seed=seed, longest=LONGEST)[0].steps
    return steps / fewest


def _steps_needed(actor: Actor, env: Any, lengths: tuple[int, ...]) -> int | None:
    """The actor goes on to the last length."""
    needed = None
    for before, steps in zip((0, *lengths), lengths, strict=False):
        play(actor, env, steps=steps - before, seed=steps, longest=200)
        if needed is None and _detour(actor.map, env, actor.engine) <= NEAR:
            needed = steps
    return needed


def measure(symbols: int, size: int, engine: str, seed: int) -> list[Row]:
    first, second = (_room(symbols, size, each) for each in (seed, seed + OTHER_WORLD))
    with Actor(4, engine, seed=seed) as actor:
        naive = _steps_needed(actor, first, NAIVE[symbols])
        row = {"naive": naive, "experienced": _steps_needed(actor, second, EXPERIENCED[symbols])}
        return [row | {"back": _detour(actor.map, first, engine), "contexts": actor.map.contexts}]


def present(rows: list[Row]) -> Findings:
    def faster(own: list[Row]) -> tuple[str, np.ndarray]:
        ours, naive = (np.nan_to_num(column(own, name), nan=np.inf) for name in ("experienced", "naive"))
        return f"{np.median(ours):,.0f} steps; naive {np.median(naive):,.0f}", (3 * ours <= naive) & (
            ours < np.inf
        )

    def back(own: list[Row]) -> tuple[str, np.ndarray]:
        return spread(column(own, "back"), 2), column(own, "back") <= NEAR

    claims = [
        on_most_seeds(f"{rooms}: {statement}", criterion, own, judge)
        for symbols, rooms in ((12, "12 symbols"), (0, "A symbol for each place"))
        if (own := select(rows, symbols=symbols))
        for statement, criterion, judge in (
            (f"steps until paths are {NEAR} times the shortest.", "a third of a naive actor's", faster),
            ("paths back in the first room.", f"{NEAR} times the shortest", back),
        )
    ]
    method = (
        f"The naive actor is the same one in its first room. A test is {EPISODES} episodes by a frozen copy, from "
        "random starts; back in the first room, these include the steps that it takes to notice. Steps are medians."
    )
    return Findings(claims, notes=[method])
