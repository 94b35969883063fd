"""The zero-shot test of Table 1, with no state told in learning the map, in exploring or in the test."""

from dataclasses import replace

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import ENGINES, Findings, Row, Table, column, select, spread
from pocml_experiments.studies._novel_worlds import TABLE_EXPLORATION, WORLDS, ceiling, novel_walks
from pocml_experiments.studies._worlds import SEEDS, learned
from pocml_experiments.studies.zero_shot import PUBLISHED

TITLE = "Table 1 with no state told"
ORDER = 31
STEPS, FINDING = 2000, 3


def trials(preset: str) -> list[Row]:
    runs = [(engine, seed) for engine in ENGINES for seed in range(SEEDS[engine])][
        : 1 if preset == "quick" else None
    ]
    count = 10 if preset == "paper" else 2
    return [
        {"world": world, "engine": engine, "seed": seed, "environments": count}
        for engine, seed in runs
        for world in WORLDS
    ]


def measure(world: str, engine: str, seed: int, environments: int) -> list[Row]:
    empty = learned(None, WORLDS[world].walk(STEPS, seed), engine, seed)[0].with_empty_memory()
    correct, ceilings = [], []
    for exploration, test in novel_walks(WORLDS[world], TABLE_EXPLORATION, environments, seed):
        agent = pocml.Agent(empty, engine)
        agent.learn(exploration.without_states(), "transfer")
        correct.append(agent.predict(test.without_states(), counting=True).correct)
        ceilings.append(
            (
                ceiling(exploration, test),
                pocml.ceiling(
                    pocml.Task(_seen_in(WORLDS[world], exploration, test)), test, known_start=False
                ),
            )
        )
    told, untold = np.array(ceilings).mean(axis=0)
    return [
        {
            "accuracy": np.mean(correct),
            "later": np.mean(correct, axis=0)[FINDING:].mean(),
            "told": told,
            "untold": untold,
        }
    ]


def _seen_in(world: pocml.World, *walks: pocml.Walk) -> pocml.World:
    """The world with the observations that these walks met."""
    seen = np.zeros_like(world.observations)
    for walk in walks:
        seen[walk.states] = walk.observations
    return replace(world, observations=seen, observation_labels=walks[0].observation_labels)


def present(rows: list[Row]) -> Findings:
    names = {
        "accuracy": "accuracy",
        "later": f"after {FINDING} moves",
        "untold": "ceiling, start unknown",
        "told": "ceiling, states told",
    }
    table = [
        {"world": world, "engine": engine, "seeds": len(own), "paper": PUBLISHED[world]}
        | {heading: spread(column(own, name)) for name, heading in names.items()}
        for world in WORLDS
        for engine in ENGINES
        if (own := select(rows, world=world, engine=engine))
    ]
    method = (
        f"A map is learned unsupervised from {STEPS:,} steps. Each new world is explored for {TABLE_EXPLORATION} steps "
        "by the transfer protocol, and the test starts at an unknown place. The first ceiling is an exact filter that "
        "knows the world. The second, like the paper's agent, is told its states and must learn the observations."
    )
    return Findings(tables=[Table("untold", method, table)])
