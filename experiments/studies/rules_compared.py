"""The rules for Θ compared: how soon each predicts, the geometry that it ends with, and whether it stays there.

To add a rule of your own, add a line to RULES, such as `"mine": {"theta_rule": "my_rule.py"}`.
"""

from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels
from pocml_experiments.studies import (
    ENGINES,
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
from pocml_experiments.studies._paper import BINDING_ALONE

TITLE = "Plasticity: the rules compared"
NOTE = (
    "No rule was tuned. With no depression nothing spreads a Hebbian map from a small start, and STDP sees phases "
    "only modulo 2π."
)
ORDER = 90

# All else, the rates too, is the default for the world: no rule is tuned.
RULES: dict[str, dict[str, Any]] = {
    "paper, λ = 1": {"depression": 1.0},
    "paper, default λ": {},
    "Hebbian": {"theta_rule": "hebbian"},
    "untied": {"theta_rule": "untied"},
    "eligibility": {"theta_rule": "eligibility", "psi_rule": "eligibility"},
    "STDP, window 3": {"theta_rule": "phase_stdp", "theta_rule.window": 3.0},
    "STDP, window 0.5": {"theta_rule": "phase_stdp", "theta_rule.window": 0.5},
}
WINDOW, CRITERION = 50, 0.9  # the criterion is this accuracy over so many transitions in a row
DRIFT_STEPS = 500
MEASURES = {
    "steps_to_criterion": ("steps to criterion", 0),
    "accuracy": ("held-out accuracy", 2),
    "confidence": ("next-observation confidence", 2),
    "distance_ratio": ("distance ratio", 2),
    "worst_accuracy": ("worst accuracy in the second half", 2),
    "drift": (f"drift in the last {DRIFT_STEPS} steps", 3),
}


def trials(preset: str) -> list[Row]:
    """One trial per grid, rule, engine and seed."""
    sizes, seeds, steps = ((3, 5), range(5), 3000) if preset == "paper" else ((3,), range(2), 1500)
    return [
        {"size": size, "rule": rule, "engine": engine, "seed": seed, "steps": steps}
        for size, rule, engine, seed in product(sizes, RULES, ENGINES, seeds)
    ]


def _distances(theta: np.ndarray) -> np.ndarray:
    """Between the states' phases. Unlike the weights, they ignore a shift of the whole map."""
    return np.linalg.norm(theta[:, None] - theta, axis=2)


def measure(size: int, rule: str, engine: str, seed: int, steps: int) -> list[Row]:
    """Learn a grid, grounded, and test it on a new walk."""
    world = pocml.grid(size)
    agent = pocml.Agent(pocml.CognitiveMap.blank(world, RULES[rule] | BINDING_ALONE, seed), engine)
    record = pocml.Record(
        weights=["theta"], intervals=[(steps + 1 - DRIFT_STEPS, steps + 1)], every=DRIFT_STEPS
    )
    training = agent.learn(world.walk(steps, seed), record=record)
    scores = pocml.evaluate(agent, world.walk(300, seed + 1000), world)

    running = np.convolve(training.correct, np.ones(WINDOW, dtype=int), "valid") / WINDOW
    reached = np.flatnonzero(running >= CRITERION) + WINDOW
    assert training.recording is not None
    earlier, final = map(_distances, training.recording.weights["theta"])
    return [
        {
            "depression": agent.map.parameters.depression,
            "steps_to_criterion": reached[0] if len(reached) else None,
            "accuracy": scores["accuracy"],
            "confidence": scores["next_observation_confidence"],
            "distance_ratio": scores["distance_ratio"],
            "worst_accuracy": running[steps // 2 :].min(),
            "drift": np.linalg.norm(final - earlier) / np.linalg.norm(earlier),
        }
    ]


def _lacking(name: str) -> str:
    return "collapsed" if name == "distance_ratio" else "never"


def _summary(values: np.ndarray, digits: int, name: str) -> str:
    """A run that never reached the criterion, or whose map collapsed, has no value, and is counted apart."""
    known = values[~np.isnan(values)]
    if len(known) == len(values):
        return spread(values, digits)
    return f"{spread(known, digits)} ({len(known)} of {len(values)} seeds)" if len(known) else _lacking(name)


def _figure(rows: list[Row]) -> Any:
    sizes, rules = distinct(rows, "size"), distinct(rows, "rule")
    shown = ("steps_to_criterion", "distance_ratio", "confidence", "drift")
    figure, axes = panels(len(sizes), len(shown), size=(2.9, 2.7), sharey=True)
    for (size, name), axis in zip(product(sizes, shown), axes.flat, strict=True):
        for (place, rule), (engine, shift) in product(
            enumerate(rules), zip(ENGINES, (-0.17, 0.17), strict=True)
        ):
            values = column(rows, name, size=size, rule=rule, engine=engine)
            known, style = values[~np.isnan(values)], {"color": COLOURS[engine]}
            axis.plot(known, np.full(len(known), place + shift), ".", markersize=3, alpha=0.35, **style)
            if len(known):
                label = engine if place == 0 else None
                axis.errorbar(
                    known.mean(), place + shift, xerr=deviation(known), fmt="o", ms=4, label=label, **style
                )
            if missing := len(values) - len(known):
                where = axis.get_yaxis_transform()
                axis.text(
                    1,
                    place + shift,
                    f"{missing} {_lacking(name)}",
                    transform=where,
                    va="center",
                    fontsize=7,
                    **style,
                )
        axis.set_xlabel(MEASURES[name][0], fontsize=9)
        axis.set_yticks(range(len(rules)), rules)
        axis.set_ylim(len(rules) - 0.5, -0.5)
    for size, axis in zip(sizes, axes[:, 0], strict=True):
        axis.set_ylabel(f"{size} × {size} grid")
    figure.legend(*axes[0, 1].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def present(rows: list[Row]) -> Findings:
    """A claim for each rule and grid, and the table of all the measures."""
    claims, table = [], []
    for size, rule in product(distinct(rows, "size"), distinct(rows, "rule")):
        outcomes = {}
        for engine in distinct(rows, "engine"):
            runs = select(rows, size=size, rule=rule, engine=engine)
            accuracy = column(runs, "accuracy")
            outcomes[engine] = Outcome(spread(accuracy), met=bool(accuracy.mean() >= CRITERION))
            summaries = {
                title: _summary(column(runs, name), digits, name)
                for name, (title, digits) in MEASURES.items()
            }
            table.append({"grid": f"{size} × {size}", "rule": rule, "engine": engine, **summaries})
        statement = f"The rule “{rule}” learns the {size} × {size} grid at the default rates"
        claims.append(Claim(statement, f"mean held-out accuracy ≥ {CRITERION}", outcomes))
    caption = (
        f"Grounded protocol, {rows[0]['steps']:,} steps; mean and standard deviation over "
        f"{len(distinct(rows, 'seed'))} seeds. The criterion is an accuracy of {CRITERION} over {WINDOW} transitions, "
        "each predicted before it is learned. Drift is the change in the distances between states, "
        "relative to their size."
    )
    defaults = ", ".join(
        f"{row['depression']} on the {row['size']} × {row['size']} grid"
        for row in select(rows, rule="paper, default λ", engine=rows[0]["engine"], seed=rows[0]["seed"])
    )
    return Findings(
        claims,
        [Plot("rules-compared", caption, _figure(rows), rows)],
        [Table("rules-summary", caption, table)],
        [f"The default λ is {defaults}. The untied, eligibility and STDP rules use it too."],
    )
