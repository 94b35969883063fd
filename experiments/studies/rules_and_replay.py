"""Which rules, on the links, learn tasks whose next observation hangs on the past: with replay, and without."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels
from pocml_experiments.studies import Findings, Plot, Row, Table, column, distinct, select, spread
from pocml_experiments.studies._unsupervised import TEST_SEEDS, learn
from pocml_snn import analysis
from pocml_snn.toolkit import translate

TITLE = "Plasticity: which rules learn splitter cells, laps and a delayed choice"
NOTE = (
    "Each link_rate is the best of up to three on seed 100, and the rules' own parameters are the defaults. A "
    "choice is a step that only an earlier event foretells, and guessing gets 0.5 of them, or 0.75 in laps. Rules "
    "that act at spikes learn on the way forward, without hindsight. The time constant of btsp spans 40 replayed "
    "steps, so it hardly favours the next cell. Selective cells are no proof of learning."
)
ORDER = 96
STEPS, TEST_STEPS, SHARED = 1000, 780, {"cells": 96, "replays": 30, "binding": False}
# The symbols that are rewards, and the last two before each step that only an earlier event foretells.
TASKS = {"t-maze": ("NQ", ["AJ"]), "laps": ("R", ["CD"]), "cue-delay-choice": ("F", ["AD", "AE"])}
CONDITIONS = {"with replay": "asleep", "without": "awake"}
# The rule, and its rate with replay and without: the best of up to three, on seed 100.
RULES = {
    "counts": ("counts", 1, 1),
    "stdp": ("stdp", 0.2, 20),
    "triplet": ("triplet", 1, 1),
    "btsp": ("btsp", 0.01, 0.01),
    "reward_stdp": ("reward_stdp", 0.2, 200),
    "scaling": ("scaling", 0.2, 0.2),
    "no rule": ("counts", 0, 0),
}
AT_CHOICES, SHORTFALL = (
    0.95,
    0.02,
)  # a task is learned with this accuracy at its choices, and so near its ceiling


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        grid: Any = product([0], ["counts", "no rule"], ["t-maze"], CONDITIONS, ["rate"])
    else:
        grid = product(range(3), RULES, TASKS, CONDITIONS, ["spiking"])
    return [
        dict(zip(("seed", "rule", "task", "condition", "engine"), values, strict=True)) for values in grid
    ]


def _seen(walk: pocml.Walk) -> np.ndarray:
    return np.array(walk.observation_labels)[walk.observations]


def measure(seed: int, rule: str, task: str, condition: str, engine: str) -> list[Row]:
    """Learn from observations and rewards alone, then run frozen along a new walk from an unknown start."""
    built, (rewarded, before_choice), (name, *rates) = pocml.builtin_task(task), TASKS[task], RULES[rule]
    walk, test = built.walk(STEPS, seed), built.walk(TEST_STEPS, seed + TEST_SEEDS)
    walk = replace(walk, signals={"reward": np.isin(_seen(walk), list(rewarded))})
    when = CONDITIONS[condition]
    chosen = SHARED | {"link_rule": name, "link_rate": rates[when == "awake"], "links_learn": when}
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, chosen, seed), engine)
    learn(agent, walk)

    session = analysis.record_session(agent, test)
    known = translate(test.observations, test.observation_labels, agent.map.observation_labels)
    right, seen = session.predictions.argmax(axis=1) == known, _seen(test)
    choices = np.isin(np.char.add(seen[:-2], seen[1:-1]), before_choice)
    selective = analysis.lap_cells if task == "laps" else analysis.splitter_cells
    return [
        {
            "accuracy": right[1:].mean(),
            "at_choices": right[2:][choices].mean(),
            "selective_cells": len(selective(analysis.trial_activity(session)).cells),
            "ceiling": pocml.ceiling(built, test),
            "lookup": pocml.lookup_accuracy(walk, test),
        }
    ]


def _line(rows: list[Row]) -> Row:
    accuracy, at_choices = column(rows, "accuracy"), column(rows, "at_choices")
    learned = (at_choices >= AT_CHOICES) & (accuracy >= column(rows, "ceiling") - SHORTFALL)
    return {name: rows[0][name] for name in ("task", "rule", "condition")} | {
        "learned": f"{learned.sum()} of {len(rows)}",
        "accuracy": spread(accuracy),
        "at choices": spread(at_choices, 2),
        "selective cells": spread(column(rows, "selective_cells"), 0),
    }


def _figure(rows: list[Row]) -> Any:
    tasks, rules = distinct(rows, "task"), distinct(rows, "rule")
    figure, (axes,) = panels(1, len(tasks), size=(9 / len(tasks), 3.2), sharey=True)
    for task, axis in zip(tasks, axes, strict=True):
        for condition, shift, colour in zip(CONDITIONS, (-0.17, 0.17), OTHER_COLOURS, strict=False):
            here = select(rows, task=task, condition=condition)
            places = [rules.index(row["rule"]) + shift + 0.06 * (row["seed"] % 3 - 1) for row in here]
            axis.plot(column(here, "accuracy"), places, "o", ms=4, alpha=0.7, color=colour, label=condition)
        for name, label, colour in (("ceiling", "ceiling", "ceiling"), ("lookup", "lookup table", "chance")):
            axis.axvline(
                column(rows, name, task=task).mean(), ls=":", lw=1, color=COLOURS[colour], label=label
            )
        axis.set(title=task, xlabel="held-out accuracy", xlim=(0, 1.03), ylim=(len(rules) - 0.5, -0.5))
    axes[0].set_yticks(range(len(rules)), rules)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def present(rows: list[Row]) -> Findings:
    groups = product(*(distinct(rows, name) for name in ("task", "rule", "condition")))
    lines = [
        _line(select(rows, task=task, rule=rule, condition=condition)) for task, rule, condition in groups
    ]
    bounds = [
        {"task": task}
        | {name: f"{column(rows, name, task=task).mean():.3f}" for name in ("ceiling", "lookup")}
        for task in distinct(rows, "task")
    ]
    caption = (
        f"Unsupervised, {STEPS:,} steps, {rows[0]['engine']} engine. "
        f"A seed has learned if it is right at {AT_CHOICES:.0%} "
        f"of the choices, and within {SHORTFALL} of the ceiling. Selective cells are splitter cells, or lap cells."
    )
    return Findings(
        plots=[Plot("accuracy", "Each seed's accuracy.", _figure(rows), rows)],
        tables=[
            Table("rules", caption, lines),
            Table("bounds", "An exact filter, and a lookup table.", bounds),
        ],
    )
