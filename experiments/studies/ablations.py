"""What each special mechanism is worth: every task and environment, with one mechanism off at a time."""

from pocml_experiments.studies import (
    Claim,
    Findings,
    Outcome,
    Row,
    Table,
    _tasks,
    column,
    distinct,
    rewards,
    select,
    spread,
)

TITLE = "Ablations"
ORDER = 95
WHOLE = "nothing"
# Each by the parameters that turn it off.
OF_REPLAY: dict[str, Row] = {"blocked moves": {"blocked_moves": False}, "resting": {"resting": 0}}
OF_ACTING: dict[str, Row] = {
    "context-specific cells": {"context_cells": False},
    "adaptation": {"adaptation": 0},
    "exploration noise": {"whim": 0},
    "exploration bonus of tried moves": {"curiosity": 0},
}
LOSS = 0.02  # of a score, or of its size where that is over 1


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"task": "CliffWalking", "without": name, "seed": 0} for name in (WHOLE, "adaptation")]
    return [
        {"task": task, "without": name, "seed": seed}
        for seed in range(100, 103)  # of those on which defaults are chosen
        for tasks, mechanisms in ((rewards.SETTINGS, OF_ACTING), (_tasks.TASKS, OF_REPLAY))
        for task in tasks
        for name in (WHOLE, *mechanisms)
    ]


def measure(task: str, without: str, seed: int) -> list[Row]:
    off = (OF_REPLAY | OF_ACTING).get(without, {})
    if task in rewards.SETTINGS:
        return [{"score": rewards.frozen_test(task, "rate", seed, off)}]
    (found,) = _tasks.measure(**_tasks.settings(task, "rate", seed), **off)
    return [{"score": found["accuracy"], "cells per state": found["cells"] / found["states"]}]


def _loss(rows: list[Row], task: str, mechanism: str) -> float:
    whole, ablated = (column(rows, "score", task=task, without=name).mean() for name in (WHOLE, mechanism))
    return float((ablated - whole if task == rewards.WALLED else whole - ablated) / max(abs(whole), 1))


def _claim(rows: list[Row], mechanism: str) -> Claim:
    tasks = distinct(select(rows, without=mechanism), "task")
    losses = {task: _loss(rows, task, mechanism) for task in tasks}

    def listed(chosen: list[str]) -> str:
        def scores(task: str, without: str) -> str:
            return spread(column(rows, "score", task=task, without=without))

        return (
            "; ".join(f"{task}: {scores(task, mechanism)} for {scores(task, WHOLE)}" for task in chosen)
            or "none"
        )

    worse, better = ([task for task in tasks if sign * losses[task] > LOSS] for sign in (1, -1))
    text = f"worse without it in {len(worse)} of {len(tasks)} ({listed(worse)}). Better: {listed(better)}"
    return Claim(
        f"The model needs its {mechanism}.",
        f"some mean score falls by {LOSS:g} without",
        {"rate": Outcome(text, bool(worse))},
    )


def present(rows: list[Row]) -> Findings:
    mechanisms = [name for name in distinct(rows, "without") if name != WHOLE]
    kept = [
        {key: row.get(key) for key in ("task", "without", "seed", "score", "cells per state")} for row in rows
    ]
    notes = ["The scores are those of the studies `tasks`, unsupervised, and `rewards`, on the rate engine."]
    return Findings(
        [_claim(rows, name) for name in mechanisms],
        tables=[Table("scores", "Each seed's score.", kept)],
        notes=notes,
    )
