"""What binding and the links each do: each is lesioned in turn, on moves that were made and that never were."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import pocml_snn as pocml
from pocml_experiments.report.style import OTHER_COLOURS, panels
from pocml_experiments.studies import (
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    deviation,
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._unsupervised import TEST_SEEDS
from pocml_snn.toolkit import stream

TITLE = "Binding and the links: a double dissociation"
ORDER = 92
ADDITIVE, OTHERS = ("room", "torus", "hexagonal"), ("random-graph", "aliased-tree", "egocentric")
LESIONS: dict[str, Row] = {
    "intact": {},
    "links cut": {"link_lesion": 1},
    "oscillators silenced": {"oscillator_lesion": 1},
}
ALONE = "links alone"
HIDDEN, TRIES, APPROACH, TEST_STEPS = 0.2, 100, 25, 1500
NOTE = (
    "A fifth of the moves are withheld from training, at random, but so that every place can be reached. A tree has "
    "none to spare, so its leaves get further moves to random places. Each of "
    f"{TRIES} test episodes makes {APPROACH} known moves from an unknown start, and then one that was withheld. "
    f"Lesions come after learning, but the map of the {ALONE} is learned with binding=false."
)


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"task": "torus", "engine": "rate", "seed": 0, "binding": True, "steps": 600}]
    runs = [("rate", seed, True) for seed in range(10)]
    runs += [(engine, seed, engine == "spiking") for engine in ("rate", "spiking") for seed in range(3)]
    return [
        {
            "task": task,
            "engine": engine,
            "seed": seed,
            "binding": binding,
            "steps": pocml.builtin_task(task).steps,
        }
        for engine, seed, binding in runs
        for task in ADDITIVE + OTHERS
    ]


def _is_connected(table: np.ndarray) -> bool:
    states, actions = np.nonzero(table >= 0)
    graph = coo_array((np.ones(len(states)), (states, table[states, actions])), shape=(len(table),) * 2)
    return bool(connected_components(graph, connection="strong")[0] == 1)


def withheld(world: pocml.World, seed: int) -> tuple[pocml.World, np.ndarray]:
    """Return the world of the training walk, and rows of state, action and next state for the moves that it lacks."""
    table, hidden, draws = world.transitions.copy(), list[list[int]](), stream(seed, "withheld moves")
    for state, action, target in draws.permutation(world.moves).tolist():
        table[state, action] = -1
        if len(hidden) < HIDDEN * len(world.moves) and _is_connected(table):
            hidden.append([state, action, target])
        else:
            table[state, action] = target
    if not hidden:
        hidden = [[*move, int(draws.integers(len(table)))] for move in np.argwhere(table < 0)]
    return replace(world, transitions=table), np.array(hidden)


def first_tries(world: pocml.World, hidden: np.ndarray, seed: int) -> pocml.Walk:
    """Episodes that each end with a withheld move."""
    walk, draws, actions, states = world.walk(100 * TRIES, seed), stream(seed, "first tries"), [], []
    assert walk.states is not None
    moves = hidden[np.isin(hidden[:, 0], walk.states[APPROACH:])]
    for state, action, target in draws.choice(moves, TRIES):
        end = APPROACH + 1 + draws.choice(np.flatnonzero(walk.states[APPROACH:] == state))
        actions += [-1, *walk.actions[end - APPROACH : end], action]
        states += [*walk.states[end - APPROACH - 1 : end], target]
    return pocml.Walk(
        np.array(actions), world.observations[states], world.action_labels, world.observation_labels
    )


def kept_cells(before: pocml.Agent, after: pocml.Agent, test: pocml.Walk) -> float:
    """The share of the places at which the same cell is the most active in both."""
    assert test.states is not None
    visits = test.states[APPROACH:, None] == np.unique(test.states[APPROACH:])
    first, second = (
        (visits.T @ each.predict(test).posteriors[APPROACH:]).argmax(axis=1) for each in (before, after)
    )
    return float((first == second).mean())


def _scores(agent: pocml.Agent, test: pocml.Walk, tries: pocml.Walk) -> Row:
    tried, last = agent.predict(tries), slice(APPROACH, None, APPROACH + 1)
    right, sure = tried.correct[last], tried.priors[~tried.starts][last].max(axis=1) > 0.5
    return {
        "made": agent.predict(test).accuracy,
        "never made": right.mean(),
        "sure and wrong": (sure & ~right).mean(),
    }


def measure(task: str, engine: str, seed: int, binding: bool, steps: int) -> list[Row]:
    world, hidden = withheld(pocml.builtin_task(task, seed=seed).world, seed)
    walk, test = world.walk(steps, seed).without_states(), world.walk(TEST_STEPS, seed + TEST_SEEDS)
    agent, tries = (
        pocml.Agent(pocml.CognitiveMap.unsupervised(walk, {"binding": binding}, seed), engine),
        first_tries(world, hidden, seed + TEST_SEEDS),
    )
    with warnings.catch_warnings(action="ignore"):  # the scores say more than a note on cells would
        agent.learn(walk)
        if not binding:
            return [{"condition": ALONE} | _scores(agent, test, tries)]
        further = pocml.Agent(agent.map.with_parameters(cells=len(agent.map.theta)), engine)
        further.learn(world.walk(steps // 2, seed + 2 * TEST_SEEDS).without_states())
    kept = {"kept cells": kept_cells(agent, further, test)}
    return [
        {"condition": name}
        | _scores(pocml.Agent(agent.map.with_parameters(lesion), engine), test, tries)
        | kept
        for name, lesion in LESIONS.items()
    ]


def _claim(rows: list[Row], statement: str, name: str, least: float, most: float = 1, **wanted: str) -> Claim:
    def outcome(engine: str) -> Outcome | None:
        if not (tasks := distinct(here := select(rows, engine=engine, **wanted), "task")):
            return None
        values = [column(here, name, task=task) for task in tasks]
        passed = [int(((least <= each) & (each <= most)).sum()) for each in values]
        text = "; ".join(
            f"{task} {spread(each)} ({n} of {len(each)})"
            for task, each, n in zip(tasks, values, passed, strict=True)
        )
        return Outcome(text, all(n >= 0.9 * len(each) for each, n in zip(values, passed, strict=True)))

    bound = f"at least {least:g}" if least else f"at most {most:g}"
    return Claim(
        statement,
        f"{name}: {bound} on 9 seeds in 10",
        {engine: outcome(engine) for engine in ("rate", "spiking")},
    )


def _bars(rows: list[Row]) -> Plot:
    engines, tasks = distinct(rows, "engine"), distinct(rows, "task")
    figure, axes = panels(len(engines), 2, size=(5.2, 2.7), sharex=True, sharey=True)
    for engine, pair in zip(engines, axes, strict=True):
        for moves, axis in zip(("made", "never made"), pair, strict=True):
            for number, name in enumerate(LESIONS):
                each = [column(rows, moves, engine=engine, task=task, condition=name) for task in tasks]
                places, means = np.arange(len(tasks)) + 0.27 * (number - 1), list(map(np.mean, each))
                axis.bar(
                    places,
                    means,
                    0.27,
                    yerr=list(map(deviation, each)),
                    color=OTHER_COLOURS[number],
                    label=name,
                )
            axis.set(title=f"moves {moves}, {engine}", ylim=(0, 1.05))
            axis.set_xticks(range(len(tasks)), tasks, rotation=25, ha="right")
        pair[0].set_ylabel("accuracy")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    caption = (
        "Unsupervised: the mean and standard deviation over seeds. In the first three worlds, moves add up."
    )
    return Plot("lesions", caption, figure, rows)


def present(rows: list[Row]) -> Findings:
    additive, others = ([row for row in rows if row["task"] in tasks] for tasks in (ADDITIVE, OTHERS))
    claims = [
        _claim(additive, "Binding predicts moves never made.", "never made", 0.95, condition="intact"),
        _claim(
            additive,
            "It needs the oscillators for that.",
            "never made",
            0,
            0.6,
            condition="oscillators silenced",
        ),
        _claim(additive, "Where moves add up, binding needs no link.", "made", 0.97, condition="links cut"),
        _claim(others, "Elsewhere, the links are needed.", "made", 0, 0.9, condition="links cut"),
        _claim(
            others, "There, binding is seldom sure and wrong.", "sure and wrong", 0, 0.1, condition="intact"
        ),
        _claim(
            rows, "Places keep their cells through further learning.", "kept cells", 0.95, condition="intact"
        ),
    ]
    table = [
        {"task": task, "engine": engine, "condition": condition, "seeds": len(here)}
        | {name: spread(column(here, name)) for name in ("made", "never made", "sure and wrong")}
        for task in distinct(rows, "task")
        for engine in distinct(rows, "engine")
        for condition in (*LESIONS, ALONE)
        if (here := select(rows, task=task, engine=engine, condition=condition))
    ]
    caption = "Accuracy, and the share of first tries that failed though one cell had over half of the prior."
    return Findings(claims, [_bars(rows)], [Table("scores", caption, table)])
