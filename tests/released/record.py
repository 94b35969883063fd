"""`python tests/released/record.py FOLDER`, with a release installed, stores what its users would have.

Add a folder for each release, named by its commit, and never write one again.
"""

import json
import shutil
import sys
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
from scipy.sparse import csr_array

import pocml_snn as pocml
from pocml_snn.agents import checkpoint
from pocml_snn.agents.checkpoint import Checkpoint
from pocml_snn.planning import Actor, play

SMALL = {"features": 64, "test_steps": 12}
UNSUPERVISED = {"protocol": "unsupervised", **SMALL}
BOTH = ("spiking", "rate")
# The options, the engines, and the save after which the run is stopped.
RUNS = {
    "main": ({"steps": 1300, **SMALL}, BOTH, 1),
    "ring": ({"task": "ring", "steps": 1300, **SMALL}, BOTH, 1),
    "asleep": ({"task": "t-maze", "steps": 1300, "cells": 32, "replays": 20, **UNSUPERVISED}, BOTH, 6),
    "large": ({"size": 8, "symbols": 8, "learner": "recruitment", **UNSUPERVISED}, ("rate",), 1),
    "sensed": ({"features": 64, "encoder_cells": 32}, BOTH, 1),
    "further": ({"task": "ring", "steps": 1300, "map": "ring/map-rate.npz", **SMALL}, ("rate",), 1),
}
ARENA = {"task": "arena", "steps": 400, "test_steps": 100, "features": 128, "sense_count": 8}


def options_of(name, folder):
    options = RUNS[name][0] | ({"walk": sensed_walk(1500, 0)} if name == "sensed" else {})
    return options | ({"map": folder / options["map"]} if "map" in options else {})


def sensed_walk(steps, seed):
    walk = pocml.grid(3).walk(steps, seed)
    senses = np.eye(9)[walk.states] + np.random.default_rng(seed).normal(0, 0.05, (len(walk), 9))
    return replace(walk, signals={"senses": senses})


def lake():
    return gymnasium.make("FrozenLake-v1", is_slippery=False)


def record_runs(folder):
    saving = Checkpoint.save_if_due
    for name, (_, engines, last) in RUNS.items():
        (folder / name).mkdir(parents=True)
        for engine in engines:
            options, saves = options_of(name, folder) | {"engine": engine}, iter(range(last - 1))
            out = pocml.run(**options).save(Path(tempfile.mkdtemp()))
            for kind in ("map", "session"):
                shutil.copy(out / f"{kind}-{engine}.npz", folder / name)

            def save_and_stop(self, *arguments, saves=saves, **keywords):
                self._due = 0
                saving(self, *arguments, **keywords)
                if next(saves, None) is None:
                    raise KeyboardInterrupt

            Checkpoint.save_if_due = save_and_stop
            with suppress(KeyboardInterrupt):
                pocml.run(out=(out := Path(tempfile.mkdtemp())), **options)
            Checkpoint.save_if_due = saving
            shutil.copy(out / ".checkpoints" / f"{engine}.npz", folder / name / f"checkpoint-{engine}.npz")


def learn_rewarded(engine, **options):
    walk = pocml.grid(3).walk(1300, 0)
    walk = replace(walk, signals={"reward": 1.0 * (walk.states == 4)})
    rules = {"link_rule": "reward_stdp", "memory_rule": "reward_stdp", "memory_rule.tau_dopamine": 500}
    agent = pocml.Agent(pocml.CognitiveMap.blank(walk, {"features": 64, **rules}), engine)
    agent.learn(walk, **options)
    return agent.map


def interrupt(done, total):
    raise KeyboardInterrupt


def record_rewarded(folder):
    folder.mkdir()
    checkpoint.SECONDS_BETWEEN = 0
    for engine in BOTH:
        learn_rewarded(engine).save(folder / f"map-{engine}.npz")
        with suppress(KeyboardInterrupt):
            learn_rewarded(engine, checkpoint=folder / f"checkpoint-{engine}.npz", progress=interrupt)


def learn_awake(chosen, **options):
    walk = pocml.trial_task({"only": "ABCDE"}).walk(1300, 0)
    agent = pocml.Agent(
        pocml.CognitiveMap.unsupervised(walk, {"features": 64, "cells": 16, **chosen}), "rate"
    )
    agent.learn(walk, **options)
    return agent.map


def record_awake(folder):
    folder.mkdir()
    checkpoint.SECONDS_BETWEEN, chosen = 0, {"links_learn": "awake"}
    learn_awake(chosen).save(folder / "map.npz")
    with suppress(KeyboardInterrupt):
        learn_awake(chosen, checkpoint=folder / "checkpoint.npz", progress=interrupt)


def record(folder):
    record_runs(folder)
    record_awake(folder / "awake")
    record_rewarded(folder / "rewarded")
    out = pocml.run(**ARENA).save(Path(tempfile.mkdtemp()))
    (folder / "arena").mkdir()
    for path in [*out.glob("*.npz"), out / "summary.json"]:
        shutil.copy(path, folder / "arena")
    agent = pocml.Agent(pocml.CognitiveMap.blank(walk := sensed_walk(1000, 0), {"features": 64}), "rate")
    agent.learn(walk)
    agent.map.save(folder / "senses.npz")
    symbols = agent.encode(sensed_walk(200, 1)).observations.tolist()
    (folder / "symbols.json").write_text(json.dumps(symbols))
    for engine in BOTH:
        with Actor(4, engine) as actor:
            play(actor, lake(), steps=700, seed=0)
        actor.map.save(folder / f"actor-{engine}.npz")
    wide = pocml.CognitiveMap.blank(pocml.grid(51), {"features": 8, "dimensions": 1, "learner": "paper"})
    cells, labels = np.arange(51**2), tuple(map(str, range(20_000)))
    memory = csr_array((1.0 + cells % 3, (cells, 7 * cells)), shape=(len(cells), len(labels)))
    replace(wide, theta=0 * wide.theta, memory=memory, observation_labels=labels).save(folder / "sparse.npz")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    record(Path(sys.argv[1]))
