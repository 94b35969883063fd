"""The unsupervised protocol against fixed criteria, with one set of defaults, and in worlds that it does not suit."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import panels
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    animal_file,
    column,
    distinct,
    spread,
)
from pocml_experiments.studies._unsupervised import (
    LATER_SEEDS,
    TEST_SEEDS,
    TEST_STEPS,
    learn,
    new_agent,
    states_of_cells,
    steps_to_localise,
)
from pocml_snn.analysis import exact_filter
from pocml_snn.plots import learned_graph, world_graph
from pocml_snn.readers import read_walk

TITLE = "Unsupervised learning: criteria and limits"
ORDER = 81
SHARE_OF_SEEDS = 0.9
MOST_CELLS, MOST_DELAY, MOST_SHORTFALL = 1.2, 2.0, 0.05
DROPS, DROP_STEPS = 50, 20  # the episodes in which localising is timed
RELEARNING_STEPS = 1000


class Case(NamedTuple):
    world: Callable[[int], pocml.World]  # for a seed
    symbols: int
    steps: int
    least: float | None  # the accuracy wanted; `None` where there is no such target
    episode_steps: int | None = None
    noise: float = 0.0


CASES = {
    "3 × 3": Case(lambda _: pocml.grid(3), 4, 300, 0.98),
    "5 × 5": Case(lambda _: pocml.grid(5), 8, 1000, 0.98),
    "10 × 10": Case(lambda _: pocml.grid(10), 10, 5000, 0.95),
    "walled 7 × 7 maze": Case(lambda seed: pocml.walled_grid(7, seed), 8, 5000, 0.95),
    "corridor round a block": Case(lambda _: pocml.corridor(6), 8, 5000, 0.95),
    "two-tunnel maze": Case(lambda _: pocml.two_tunnel_maze(), 8, 5000, 0.95),
    "15-node tree": Case(lambda _: pocml.tree(4, actions="level"), 4, 3000, 0.95),
    "5 × 5 with noise": Case(lambda _: pocml.grid(5), 8, 5000, None, noise=0.1),
    "5 × 5 in episodes of 20": Case(lambda _: pocml.grid(5), 8, 1500, 0.98, episode_steps=20),
    "one-way doors": Case(lambda seed: pocml.with_one_way_doors(pocml.grid(5), 0.25, seed), 8, 1500, 0.95),
}
LIMITS = {
    "hexagonal grid": Case(lambda _: pocml.hexagonal_grid(3), 8, 5000, None),
    "torus": Case(lambda _: pocml.torus(5), 8, 5000, None),
    "bumping into walls": Case(lambda _: pocml.with_bumping(pocml.grid(5)), 8, 5000, None),
    "7-node tree, shared actions": Case(lambda _: pocml.tree(3), 8, 3000, None),
}
# The file, the passes over its first four fifths, and the accuracy wanted on the last fifth.
ANIMALS = {"rat": ("rat-open-field-walk.csv", 5, 0.9), "mouse": ("mouse-labyrinth-walk.csv", 1, None)}
CHANGES = ("two symbols swapped", "a wall opened")
DRAWN = ("10 × 10", "walled 7 × 7 maze", "15-node tree")


def trials(preset: str) -> list[Row]:
    quick = preset == "quick"
    cases = ("3 × 3", "5 × 5", "a wall opened") if quick else (*CASES, *CHANGES, *ANIMALS, *LIMITS)
    return [
        {"case": case, "engine": engine, "seed": seed}
        for case in cases
        for engine in ENGINES
        # A map full of copies is slow in spikes, and has no target to meet.
        for seed in range(2 if quick else 3 if case in LIMITS and engine == "spiking" else 10)
    ]


def _scores(agent: pocml.Agent, prediction: pocml.Prediction, places: int, ran_out: bool) -> Row:
    cells = int(agent.map.in_use.sum())
    return {"accuracy": prediction.accuracy, "cells_per_place": cells / places, "ran_out": ran_out}


def _learned(name: str, engine: str, seed: int) -> tuple[pocml.World, pocml.Agent, bool]:
    case = (CASES | LIMITS)[name]
    world = case.world(seed).relabelled(case.symbols, seed)
    walk = pocml.with_noise(world.walk(case.steps, seed, episode_steps=case.episode_steps), case.noise, seed)
    agent = new_agent(walk, engine, seed)
    return world, agent, learn(agent, walk)


def _in_world(name: str, engine: str, seed: int) -> Row:
    world, agent, ran_out = _learned(name, engine, seed)
    noise = (CASES | LIMITS)[name].noise
    test = pocml.with_noise(world.walk(TEST_STEPS, seed + TEST_SEEDS), noise, seed + TEST_SEEDS)
    prediction = agent.predict(test.without_states())
    row = _scores(agent, prediction, len(world.state_labels), ran_out)
    exact = exact_filter(world, test, noise)[0].argmax(axis=1) == test.observations
    row["exact_accuracy"] = float(exact[~test.starts].mean())
    row["shortfall"] = row["exact_accuracy"] - row["accuracy"]
    if name in CASES:
        drops = world.walk(DROPS * DROP_STEPS, seed + LATER_SEEDS, episode_steps=DROP_STEPS)
        drops = pocml.with_noise(drops, noise, seed + LATER_SEEDS)
        # A test walk can miss a corner of a large world, so the drops help to say which cell is which place.
        dropped = agent.predict(drops.without_states())
        stands_for = states_of_cells((prediction, test), (dropped, drops))
        own = steps_to_localise(dropped.posteriors, stands_for, drops)
        best = steps_to_localise(
            exact_filter(world, drops, noise)[1], np.arange(len(world.state_labels)), drops
        )
        row |= {"steps_to_localise": own, "delay": own - best}
    return row


def _on_animal(name: str, engine: str, seed: int) -> Row:
    file, passes, _ = ANIMALS[name]
    walk, test = read_walk(animal_file(file)).relabelled(8, seed).split()
    assert walk.states is not None
    agent = new_agent(walk, engine, seed)
    ran_out = learn(agent, walk, passes)
    return _scores(agent, agent.predict(test.without_states()), len(np.unique(walk.states)), ran_out)


def _after_change(name: str, engine: str, seed: int) -> Row:
    """Learn a 5 × 5 world, and then the changed one, as a new episode."""
    before = after = pocml.grid(5).relabelled(8, seed)
    if name == "a wall opened":
        wall = [2, 7, 12, 17]  # all but the last cell of the middle column
        table = np.where(np.isin(after.transitions, wall), -1, after.transitions)
        table[wall] = -1
        before = replace(after, transitions=table)
    else:
        first, second = list(dict.fromkeys(before.observations.tolist()))[:2]
        exchange = np.arange(8)
        exchange[[first, second]] = second, first
        after = replace(before, observations=exchange[before.observations])
    walk, test = before.walk(1500, seed), after.walk(TEST_STEPS, seed + TEST_SEEDS).without_states()
    agent = new_agent(walk, engine, seed)
    learn(agent, walk)
    old, stale = agent.map, agent.predict(test).accuracy
    ran_out = learn(agent, after.walk(RELEARNING_STEPS, seed + LATER_SEEDS))
    unmoved = np.isclose(agent.map.theta, old.theta).all(axis=1) & agent.map.in_use
    kept = float(unmoved[old.in_use].mean())
    return _scores(agent, agent.predict(test), 25, ran_out) | {"stale_accuracy": stale, "cells_kept": kept}


def measure(case: str, engine: str, seed: int) -> list[Row]:
    trial = _on_animal if case in ANIMALS else _after_change if case in CHANGES else _in_world
    return [trial(case, engine, seed)]


def _targets(case: str) -> list[tuple[str, str, float]]:
    """Return each figure that has a target in this case, with "≥" or "≤" and the bound."""
    compact = ("cells_per_place", "≤", MOST_CELLS)
    if case in CASES:
        least = CASES[case].least
        accurate = ("accuracy", "≥", least) if least else ("shortfall", "≤", MOST_SHORTFALL)
        return [accurate, compact, ("delay", "≤", MOST_DELAY)]
    if case in CHANGES:
        return [("accuracy", "≥", 0.98), compact, ("cells_kept", "≥", 1.0)]
    least = ANIMALS[case][2] if case in ANIMALS else None
    return [("accuracy", "≥", least), compact] if least else []


def _claim(rows: list[Row], case: str, name: str, sign: str, bound: float) -> Claim:
    def outcome(engine: str) -> Outcome | None:
        values = column(rows, name, case=case, engine=engine)
        if not len(values):
            return None
        good = int(np.count_nonzero(values >= bound if sign == "≥" else values <= bound))
        return Outcome(
            f"{spread(values)}; {good} of {len(values)} seeds", good >= SHARE_OF_SEEDS * len(values)
        )

    wording = {
        "shortfall": "accuracy below an exact filter's",
        "delay": "steps to localise, beyond an exact filter's",
        "cells_per_place": "cells in use per place",
        "cells_kept": "share of the old cells kept",
    }
    criterion = f"{sign} {bound:g} on {SHARE_OF_SEEDS:.0%} of the seeds"
    return Claim(
        f"{case}: {wording.get(name, name)}", criterion, {engine: outcome(engine) for engine in ENGINES}
    )


def _graphs(cases: list[str]) -> Plot:
    """Cheap enough to learn again from the seed, so that no map need be stored."""
    figure, axes = panels(2, len(cases), size=(3.2, 3.0))
    counts = []
    for case, (above, below) in zip(cases, axes.T, strict=True):
        world, agent, _ = _learned(case, "rate", 0)
        world_graph(world, above)
        learned_graph(agent.map, below, world=world)
        counts.append({"case": case, "places": len(world.state_labels), "cells": int(agent.map.in_use.sum())})
    caption = "True worlds above the maps learned (unsupervised, rate engine, seed 0). Colours are symbols."
    return Plot("graphs", caption, figure, counts)


def present(rows: list[Row]) -> Findings:
    cases = distinct(rows, "case")
    claims = [_claim(rows, case, *target) for case in cases for target in _targets(case)]
    table = [
        {
            "case": case,
            "engine": engine,
            "seeds": len(accuracy),
            "accuracy": spread(accuracy),
            "worst": f"{accuracy.min():.3f}",
            "cells per place": spread(column(rows, "cells_per_place", case=case, engine=engine), 2),
            "seeds that ran out of cells": int(column(rows, "ran_out", case=case, engine=engine).sum()),
        }
        for case in cases
        for engine in ENGINES
        if len(accuracy := column(rows, "accuracy", case=case, engine=engine))
    ]
    caption = (
        f"Unsupervised protocol. Accuracy of the next observation on a new episode of {TEST_STEPS:,} steps from an "
        "unknown start (for the animals, on the last fifth of the walk), with every transition scored."
    )
    drawn = [case for case in DRAWN if case in cases] or ["5 × 5"]
    return Findings(claims, [_graphs(drawn)], [Table("accuracy", caption, table)])
