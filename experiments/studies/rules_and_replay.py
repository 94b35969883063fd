"""Which rules, on the links, learn tasks whose next observation hangs on the past: awake, and with replay."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import OTHER_COLOURS, panels
from pocml_experiments.studies import Findings, Plot, Row, Table, column, distinct, select, spread
from pocml_experiments.studies._sequences import SCORE, STEPS, scored, task_of
from pocml_experiments.studies._unsupervised import learn

TITLE = "Plasticity: which rules learn splitter cells, laps and a delayed choice"
NOTE = (
    "Under every rule, a cell's links are divided by their sum. Each link_rate is the best on seeds 100 and 101 "
    "of a ladder over two decades or more when awake, and of up to three with replay. The rules' own parameters are "
    "the defaults. In a sleep, rules that act at spikes learn on the way forward, without hindsight."
)
ORDER = 96
REPLAYED_STEPS, SHARED = 1000, {"cells": 96, "binding": False}
REWARDED = {"t-maze": "NQ", "laps": "R", "cue-delay-choice": "F", "Kappel": "abcd"}
AWAKE, REPLAYED = CONDITIONS = ("awake", "with replay")
# The rule, and its rate in each condition.
RULES = {
    "counts": ("counts", 1, 1),
    "wta_stdp": ("wta_stdp", 1, 1),
    "stdp": ("stdp", 0.3, 0.2),
    "triplet": ("triplet", 10, 1),
    "btsp": ("btsp", 0.01, 0.01),
    "reward_stdp": ("reward_stdp", 3, 0.2),
    "scaling": ("scaling", 0.1, 0.2),
    "no rule": ("counts", 0, 0),
}
NEAR = 0.01


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        grid: Any = product([0], ["counts", "no rule"], ["t-maze"], CONDITIONS, ["rate"])
    else:
        grid = product(range(3), RULES, REWARDED, CONDITIONS, ["spiking"])
    return [
        dict(zip(("seed", "rule", "task", "condition", "engine"), values, strict=True)) for values in grid
    ]


def measure(seed: int, rule: str, task: str, condition: str, engine: str) -> list[Row]:
    """Learn from observations and rewards alone, then run frozen along a new walk from an unknown start."""
    built, (name, *rates), replayed = task_of(task, seed), RULES[rule], condition == REPLAYED
    walk = built.walk(REPLAYED_STEPS if replayed else STEPS[task], seed)
    seen = np.array(walk.observation_labels)[walk.observations]
    walk = replace(walk, signals={"reward": np.isin(seen, list(REWARDED[task]))})
    chosen = SHARED | {"link_rule": name, "link_rate": rates[replayed], "replays": 30 * replayed}
    learn(agent := pocml.Agent(pocml.CognitiveMap.unsupervised(walk, chosen, seed), engine), walk)
    return [scored(agent, built, seed)]


def _line(rows: list[Row]) -> Row:
    shortfall = column(rows, "shortfall")
    return {name: rows[0][name] for name in ("task", "rule", "condition")} | {
        "learned": f"{(shortfall <= NEAR).sum()} of {len(rows)}",
        "shortfall": spread(shortfall),
        "cells per state": spread(column(rows, "cells"), 1),
    }


def _figure(rows: list[Row]) -> Any:
    tasks, rules = distinct(rows, "task"), distinct(rows, "rule")
    figure, (axes,) = panels(1, len(tasks), size=(9 / len(tasks), 3.2), sharey=True)
    for task, axis in zip(tasks, axes, strict=True):
        for condition, shift, colour in zip(CONDITIONS, (-0.17, 0.17), OTHER_COLOURS, strict=False):
            here = select(rows, task=task, condition=condition)
            places = [rules.index(row["rule"]) + shift + 0.06 * (row["seed"] % 3 - 1) for row in here]
            axis.plot(column(here, "shortfall"), places, "o", ms=4, alpha=0.7, color=colour, label=condition)
        axis.set_xscale("symlog", linthresh=NEAR)
        axis.set_xticks([0, 0.01, 0.1, 1], ["0", "0.01", "0.1", "1"])
        axis.set(title=task, xlabel="shortfall", xlim=(-0.002, 1.1), ylim=(len(rules) - 0.5, -0.5))
    axes[0].set_yticks(range(len(rules)), rules)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def present(rows: list[Row]) -> Findings:
    groups = product(*(distinct(rows, name) for name in ("task", "rule", "condition")))
    lines = [
        _line(select(rows, task=task, rule=rule, condition=condition)) for task, rule, condition in groups
    ]
    caption = (
        f"Unsupervised, on the {rows[0]['engine']} engine. Awake, the walk has 5,000 steps, or 15,000 in "
        f"cue-delay-choice. With replay it has {REPLAYED_STEPS:,}. "
        f"A seed has learned if its shortfall is at most {NEAR}."
    )
    return Findings(
        plots=[Plot("shortfall", "How far each seed is from the ceiling.", _figure(rows), rows)],
        tables=[Table("rules", caption, lines)],
        notes=[SCORE],
    )
