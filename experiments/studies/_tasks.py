"""What the studies of the built-in tasks share: one run of a model on a task, and the table of such runs."""

import warnings
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels
from pocml_experiments.studies import Findings, Plot, Row, Table, column, distinct, select, spread
from pocml_experiments.studies._unsupervised import TEST_SEEDS
from pocml_snn.baselines import ClonedHMM

TASKS = (
    "room", "egocentric", "torus", "hexagonal", "aliased-tree", "t-maze", "laps", "cue-delay-choice", "ring",
    "random-graph", "uniform-room", "noisy-room", "slippery-room", "episodic-room",
)  # fmt: skip
PROTOCOLS = ("unsupervised", "grounded")
BASELINE = "cloned HMM"
MODEL_COLOURS = COLOURS | {BASELINE: OTHER_COLOURS[0]}
TEST_STEPS, SETTLING = 3000, 10
METHOD = (
    f"Accuracy of the next observation on a new walk of {TEST_STEPS:,} steps, with plasticity frozen. Unsupervised, it "
    "starts at an unknown place; grounded, the start is told. Every move is scored, but for the first "
    f"{SETTLING} of each episode in the episodic room. The ceiling is an exact filter that knows the world, "
    "on the same moves; it scores half for a toss-up, so a model can pass it by luck. The seed also draws the symbols."
)


def settings(
    task: str, model: str, seed: int, protocol: str = "unsupervised", steps: int | None = None
) -> Row:
    """A trial, at the task's own length unless `steps` is given."""
    steps = steps or pocml.builtin_task(task).steps
    return {"task": task, "model": model, "protocol": protocol, "steps": steps, "seed": seed}


def walks(task: pocml.Task, steps: int, seed: int) -> tuple[pocml.Walk, pocml.Walk]:
    return task.walk(steps, seed), task.walk(TEST_STEPS, seed + TEST_SEEDS)


def _learned(test: pocml.Walk, skip: int, **options: Any) -> Row:
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        result = pocml.run(test_walk=test, **options)
    figures, outcome = result.summary[options["engine"]], result.engines[options["engine"]]
    cut = pocml.Agent(outcome.map.with_parameters(link_lesion=1), options["engine"])

    def accuracy(prediction: pocml.Prediction) -> float:
        episodes = np.split(prediction.correct, np.cumsum(~test.starts)[test.starts][1:])
        return float(np.concatenate([episode[skip:] for episode in episodes]).mean())

    return {
        "accuracy": accuracy(outcome.prediction),
        "links cut": accuracy(cut.predict(test)),
        "cells": figures.get("cells_in_use"),
        "binding_share": figures["binding_share"],
        "train_seconds": figures["train_seconds"],
        "notes": "; ".join(str(note.message) for note in notes if issubclass(note.category, UserWarning)),
    }


def measure(task: str, model: str, protocol: str, steps: int, seed: int, **parameters: Any) -> list[Row]:
    """An engine is run as `pocml run` runs it, with the defaults."""
    built = pocml.builtin_task(task, seed=seed)
    (train, test), skip = walks(built, steps, seed), SETTLING if built.episode_steps else 0
    if model == BASELINE:
        fitted = ClonedHMM.fit(train.without_states(), seed)
        row = {"accuracy": fitted.accuracy(test, skip), "cells": len(fitted.emits)}
    else:
        row = _learned(
            test, skip, task=task, engine=model, protocol=protocol, steps=steps, seed=seed, **parameters
        )
    return [
        row
        | {
            "states": len(built.world.state_labels),
            "ceiling": pocml.ceiling(built, test, known_start=protocol == "grounded", skip=skip),
            "lookup": pocml.lookup_accuracy(train, test),
        }
    ]


def _shortfall(rows: list[Row]) -> np.ndarray:
    return column(rows, "ceiling") - column(rows, "accuracy")


def _line(rows: list[Row]) -> Row:
    line = {
        "task": rows[0]["task"],
        "steps": rows[0]["steps"],
        "seeds": len(rows),
        "accuracy": spread(column(rows, "accuracy")),
        "lowest": f"{column(rows, 'accuracy').min():.3f}",
        "ceiling": f"{column(rows, 'ceiling').mean():.3f}",
        "largest shortfall": f"{round(_shortfall(rows).max(), 3) + 0:.3f}",
        "lookup table": f"{column(rows, 'lookup').mean():.3f}",
    }
    if rows[0]["protocol"] == "unsupervised":
        line["cells per state"] = spread(column(rows, "cells") / column(rows, "states"), 2)
    if "binding_share" in rows[0]:
        line["binding's share"] = spread(column(rows, "binding_share"), 2)
        line["links cut"] = spread(column(rows, "links cut"))
        line["links cut, lowest"] = f"{column(rows, 'links cut').min():.3f}"
    return line


def _every_seed(rows: list[Row]) -> Plot:
    names, protocols = distinct(rows, "task"), distinct(rows, "protocol")
    figure, (axes,) = panels(1, len(protocols), size=(4.2, 1 + 0.24 * len(names)), sharey=True)
    for protocol, axis in zip(protocols, axes, strict=True):
        here = select(rows, protocol=protocol)
        places = [names.index(row["task"]) for row in here]
        axis.scatter(
            _shortfall(here), places, s=18, alpha=0.5, color=MODEL_COLOURS[here[0]["model"]], linewidths=0
        )
        axis.axvline(0, color=COLOURS["ceiling"], linestyle=":", linewidth=1)
        axis.set_xscale("symlog", linthresh=0.01)
        axis.set_xticks([-0.01, 0, 0.01, 0.1, 1], ["−0.01", "0", "0.01", "0.1", "1"])
        axis.set(xlabel="ceiling − accuracy", title=f"{here[0]['model']}, {protocol}", xlim=(-0.012, 1))
    axes[0].set_yticks(range(len(names)), names)
    axes[0].invert_yaxis()
    return Plot(
        "shortfall", "How far each seed is from its ceiling. The scale is linear up to 0.01.", figure, rows
    )


def present(rows: list[Row]) -> Findings:
    tables = [
        Table(
            protocol,
            f"{protocol.capitalize()}: the mean and standard deviation over seeds, and the worst seed.",
            [_line(here) for task in TASKS if (here := select(rows, task=task, protocol=protocol))],
        )
        for protocol in distinct(rows, "protocol")
    ]
    states = "Each step of each kind of trial counts as a state, even where nothing tells two apart."
    return Findings(plots=[_every_seed(rows)], tables=tables, notes=[METHOD, states])
