"""What plateaus learn with no replay, beside the controls that should fail."""

from contextlib import closing
from itertools import product

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import Findings, Row, Table, column, distinct, select, spread
from pocml_experiments.studies._learners import require
from pocml_experiments.studies._sequences import SCORE, STEPS, scored, task_of
from pocml_experiments.studies._unsupervised import learn
from pocml_snn.planning import Actor, play

TITLE = "Learning awake, by plateaus"
ORDER = 94
ACTOR, LONG, USUAL = "rewarded T-maze", "ten times as long", "defaults"
CONDITIONS: dict[str, Row] = {
    USUAL: {},
    "wta_stdp": {"link_rule": "wta_stdp"},
    "no plateaus": {"plateaus": False},
    "30 ms window": {"plateau_rule.tau_eligibility": 30, "plateau_rule.tau_instruction": 30},
    LONG: {},
}
ACTORS_SEEDS = 10  # its first ten showed a fault, and are no blind test
NEAR, WON = 0.005, 0.95


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        grid = list(product(["t-maze"], [USUAL, "no plateaus"], ["rate"], [0]))
    else:
        grid = [
            *product([*STEPS, ACTOR], [USUAL], ["rate"], range(10)),
            *product([*STEPS, ACTOR], [USUAL], ["spiking"], range(3)),
            *product(STEPS, ["wta_stdp"], ["rate"], range(10)),
            *product(STEPS, ["wta_stdp"], ["spiking"], range(3)),
            *product([*STEPS, ACTOR], ["no plateaus", "30 ms window"], ["rate"], range(3)),
            *product(STEPS, [LONG], ["rate"], range(3)),
        ]
    return [
        {
            "task": task,
            "condition": condition,
            "engine": engine,
            "seed": seed + ACTORS_SEEDS * (task == ACTOR),
        }
        for task, condition, engine, seed in grid
    ]


def _acted(chosen: Row, engine: str, seed: int) -> Row:
    require("pocml_snn.environments")
    env = require("gymnasium").make("pocml/TMaze-v0")
    with closing(env), Actor(env.action_space.n, engine, chosen, seed=seed) as actor:
        play(actor, env, steps=5000, seed=2 * seed)
        actor.freeze()
        return {"wins": np.mean([each.reward for each in play(actor, env, episodes=100, seed=2 * seed + 1)])}


def measure(task: str, condition: str, engine: str, seed: int) -> list[Row]:
    chosen = {"replays": 0} | CONDITIONS[condition]
    if task == ACTOR:
        return [_acted(chosen, engine, seed)]
    built = task_of(task, seed)
    walk = built.walk(STEPS[task] * (10 if condition == LONG else 1), seed)
    learn(agent := pocml.Agent(pocml.CognitiveMap.unsupervised(walk, chosen, seed), engine), walk)
    return [scored(agent, built, seed)]


def _line(rows: list[Row]) -> Row:
    line = {name: rows[0][name] for name in ("task", "condition", "engine")} | {"seeds": len(rows)}
    if line["task"] == ACTOR:
        wins = column(rows, "wins")
        return line | {"wins": spread(wins, 2), "learned": f"{(wins >= WON).sum()} of {len(rows)}"}
    shortfall, cells = column(rows, "shortfall"), column(rows, "cells")
    return line | {
        "learned": f"{(shortfall <= NEAR).sum()} of {len(rows)}",
        "shortfall": spread(shortfall),
        "largest shortfall": f"{shortfall.max():.3f}",
        "cells per state": spread(cells, 2),
        "most cells per state": f"{cells.max():.2f}",
    }


def present(rows: list[Row]) -> Findings:
    groups = product(*(distinct(rows, name) for name in ("task", "condition", "engine")))
    found = (
        select(rows, task=task, condition=condition, engine=engine) for task, condition, engine in groups
    )
    lines = [_line(here) for here in found if here]
    walks = [line | {"steps": STEPS[line["task"]]} for line in lines if line["task"] != ACTOR]
    tables = [
        Table("walks", f"With replays=0. A seed has learned if its shortfall is at most {NEAR}.", walks)
    ]
    if acted := select(lines, task=ACTOR):
        caption = (
            f"An actor with replays=0, frozen after 5,000 steps. A seed has learned if it wins {WON:.0%}."
        )
        tables.append(Table("actor", caption, acted))
    return Findings(tables=tables, notes=[SCORE])
