"""Whole pieces of work, with the defaults. They also run on other checkouts, so they use public names only."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import pocml_snn as pocml
from pocml_experiments.bench.process import Row, peak_megabytes
from pocml_snn import analysis
from pocml_snn.planning import Actor, play

TEST_STEPS, TEST_SEEDS, SYMBOLS = 3000, 1000, 4
FOUND = 0.9  # the belief in the true place


def _walks(rows: int, steps: int, seed: int, effort: float) -> tuple[pocml.Walk, pocml.Walk]:
    task = pocml.builtin_task("room", size=rows, seed=seed)
    return task.walk(max(200, round(effort * steps)), seed).without_states(), task.walk(
        TEST_STEPS, seed + TEST_SEEDS
    )


def room(rows: int, steps: int, engine: str, seed: int, effort: float) -> Row:
    (walk, test), peaks = _walks(rows, steps, seed, effort), []
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, seed=seed), engine)
    training = agent.learn(walk, progress=lambda *_: peaks.append(peak_megabytes()))
    return {
        "seconds": training.seconds,
        "peak_megabytes": max(filter(None, peaks), default=None),
        "cells_in_use": int(agent.map.in_use.sum()),
        "accuracy": agent.predict(test).accuracy,
    }


def cloned_hmm(_: str, seed: int, effort: float) -> Row:
    from pocml_snn.baselines import ClonedHMM  # late, since other checkouts may lack it

    (walk, test), began = _walks(6, 5000, seed, effort), time.perf_counter()
    fitted = ClonedHMM.fit(walk, seed)
    return {"seconds": time.perf_counter() - began, "accuracy": fitted.accuracy(test)}


def taxi(engine: str, seed: int, effort: float) -> Row:
    """Learning and the test, with any compiling that the cache does not spare."""
    import gymnasium

    env = gymnasium.make(max(each for each in gymnasium.registry if each.startswith("Taxi")))
    began = time.perf_counter()
    with Actor(int(env.action_space.n), engine, seed=seed) as actor:
        play(actor, env, steps=max(20, round(effort * 5000)), seed=seed)
        actor.freeze()
        test = play(actor, env, episodes=20)
    return {
        "seconds": time.perf_counter() - began,
        "mean_test_reward": float(np.mean([each.reward for each in test])),
    }


def among_look_alikes(
    learned: pocml.CognitiveMap, world: pocml.World, seed: int
) -> tuple[pocml.CognitiveMap, pocml.World]:
    """The map and its world, with a few observations shared among the places."""
    aliased = world.relabelled(SYMBOLS, seed)
    seen = np.eye(len(aliased.observation_labels))[aliased.observations]
    memory = learned.moves.sum(axis=1, keepdims=True) * seen
    return replace(learned, memory=memory, observation_labels=aliased.observation_labels), aliased


def _beliefs(
    learned: pocml.CognitiveMap, world: pocml.World, engine: str, seed: int, moves: int, episodes: int
) -> Row:
    """Filter among look-alikes from unknown starts, beside an exact filter."""
    learned, aliased = among_look_alikes(learned, world, seed)
    agent, walk = (
        pocml.Agent(learned, engine),
        aliased.walk(episodes * moves, seed + TEST_SEEDS, episode_steps=moves),
    )
    ours, exact = agent.predict(walk, known_start=False).posteriors, analysis.exact_filter(aliased, walk)[1]

    def steps_to_find(posteriors: np.ndarray) -> float:
        found = np.split(
            posteriors[np.arange(len(walk)), walk.states] > FOUND, np.flatnonzero(walk.starts)[1:]
        )
        return float(np.mean([np.append(episode, True).argmax() for episode in found]))

    return {
        "posterior_tv": float(abs(ours - exact)[~walk.starts].sum(axis=1).mean() / 2),
        "steps_to_find": steps_to_find(ours),
        "exact_steps_to_find": steps_to_find(exact),
    }


def belief_in_learned_grid(engine: str, seed: int, effort: float) -> Row:
    """The rate engine learns the map, grounded, for 100 steps a state."""
    world = pocml.grid(20)
    learner = pocml.Agent(pocml.CognitiveMap.blank(world, seed=seed), "rate")
    learner.learn(world.walk(max(200, round(effort * 40_000)), seed))
    return _beliefs(learner.map, world, engine, seed, 10, 50)


def belief_in_given_grid(engine: str, seed: int, effort: float) -> Row:
    """The map is given its true phases, and the counts of 25 tries of each move."""
    world = pocml.grid(100)
    assert world.positions is not None
    cell, action, onward = world.moves.T
    places = 2 * (world.positions - world.positions[0])
    steps = [(places[onward] - places[cell])[action == each][0] for each in range(len(world.action_labels))]
    given, moves = (
        pocml.CognitiveMap.from_embeddings(world, places, steps, seed=seed),
        25.0 * (world.transitions >= 0),
    )
    links = {"links": world.moves, "link_counts": moves[cell, action], "trust": moves / 25}
    return _beliefs(
        replace(given, moves=moves, extras=links), world, engine, seed, 30, max(1, round(effort * 10))
    )


def first_run(_: str, seed: int, effort: float) -> Row:
    """The README's command, with nothing compiled yet."""
    code = f"import pocml_snn; pocml_snn.run(out='results', seed={seed})"
    with tempfile.TemporaryDirectory() as folder:
        began, environment = time.perf_counter(), os.environ | {"POCML_CACHE_DIR": folder}
        subprocess.run([sys.executable, "-P", "-c", code], cwd=folder, env=environment, check=True)
        return {"seconds": time.perf_counter() - began}


CASES: dict[str, Callable[[str, int, float], Row]] = {
    "room": partial(room, 6, 5000),
    "cloned-hmm": cloned_hmm,
    "long-walk": partial(room, 6, 50_000),
    "room-475": partial(room, 19, 47_500),
    "room-2028": partial(room, 39, 202_800),
    "taxi": taxi,
    "belief-20": belief_in_learned_grid,
    "belief-100": belief_in_given_grid,
    "first-run": first_run,
}
WITHOUT_ENGINE = ("cloned-hmm", "first-run")


def measure_case(name: str, engine: str, seed: int, effort: float) -> Row:
    with warnings.catch_warnings(action="ignore"):
        return CASES[name](engine, seed, effort)
