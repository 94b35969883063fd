"""The appendix's claim: actions learned on 3 × 3 carry over, frozen, to 10 × 10."""

from itertools import pairwise, product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import OTHER_COLOURS, panels
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._paper import (
    BINDING_ALONE,
    RULE_NAMES,
    RULES,
    other_seed,
    outcomes,
    right_moves,
    seeds,
    settings,
    trained,
)

TITLE = "Appendix: carrying actions over to a larger grid"
NOTE = (
    "On 10 × 10, D is 1,024 and the paper's rule has η_q = 0.8. The steps in the small grid are not counted."
)
ORDER = 60

CARRIED, AFRESH, RANDOM = "carried over, frozen", "learned afresh", "random, frozen"
SMALL, LARGE = pocml.grid(3), pocml.grid(10)
# At its small-world rate the paper's rule does not learn the large grid in time. Chosen on seeds 100 and up.
LARGE_CHANGES = {"paper": {"eta_q": 0.8}, "default": {}}
CHECKS = (500, 750, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 6000, 8000, 10_000, 12_000)
LEARNED = 0.95
PLOTTED = ("rule", "engine", "actions", "seed", "steps", "right_moves")


def trials(preset: str) -> list[Row]:
    """One run per rule, engine, condition and seed. The control with random actions runs in the rate engine."""
    conditions = [*product(ENGINES, (CARRIED, AFRESH)), *[("rate", RANDOM)] * (preset == "paper")]
    return [
        {"rule": rule, "engine": engine, "actions": actions, "seed": seed, "small_steps": 4400}
        | {"small": settings(rule, SMALL), **settings(rule, LARGE), **LARGE_CHANGES[rule]}
        for seed, rule, (engine, actions) in product(seeds(preset), RULES, conditions)
    ]


def measure(
    rule: str,
    engine: str,
    actions: str,
    seed: int,
    small_steps: int,
    small: Row,
    **parameters: Any,
) -> list[Row]:
    """Walk the large grid under the grounded protocol, until the map is right or the walk ends."""
    start = pocml.CognitiveMap.blank(
        LARGE, {**parameters, **BINDING_ALONE, "learn_psi": actions == AFRESH}, seed
    )
    if actions == CARRIED:
        start = start.with_actions_of(trained(SMALL, engine, small_steps, seed, small).map)
    agent = pocml.Agent(start, engine)
    walk = LARGE.walk(CHECKS[-1], other_seed(seed, "large grid"))
    rows = []
    for first, last in pairwise((0, *CHECKS)):
        agent.learn(walk[first : last + 1])
        rows.append({"steps": last, "right_moves": right_moves(agent, LARGE)})
        if rows[-1]["right_moves"] >= LEARNED:
            break
    return rows


def steps_needed(rows: list[Row], actions: str) -> np.ndarray:
    """Return each seed's steps to the criterion, interpolated between checks; NaN if it was never reached."""
    needed = []
    for seed in distinct(rows, "seed"):
        steps, scores = (
            np.r_[0, column(rows, name, seed=seed, actions=actions)] for name in ("steps", "right_moves")
        )
        needed.append(np.interp(LEARNED, scores[-2:], steps[-2:]) if scores[-1] >= LEARNED else np.nan)
    return np.array(needed)


def _worded(steps: np.ndarray) -> str:
    missed = int(np.isnan(steps).sum())
    return (
        f"{missed} of {len(steps)} seeds fell short in {CHECKS[-1]:,} steps"
        if missed
        else f"{spread(steps, 0)} steps"
    )


def _carries_over(rows: list[Row]) -> Outcome:
    needed = steps_needed(rows, CARRIED)
    return Outcome(_worded(needed), bool(np.isfinite(needed).all()))


def _saves(rows: list[Row]) -> Outcome:
    return Outcome(_worded(steps_needed(rows, AFRESH) - steps_needed(rows, CARRIED)))


def _curves(rows: list[Row]) -> Plot:
    figure, axes = panels(len(RULES), len(ENGINES), (4.4, 2.6), sharex=True, sharey=True)
    colours = dict(zip((CARRIED, AFRESH, RANDOM), (*OTHER_COLOURS[:2], "0.6"), strict=True))
    lines = {}
    for axis, (rule, engine) in zip(axes.flat, product(RULES, ENGINES), strict=True):
        for actions, seed in product(colours, distinct(rows, "seed")):
            if run := select(rows, rule=rule, engine=engine, actions=actions, seed=seed):
                curve = column(run, "steps"), column(run, "right_moves")
                (lines[actions],) = axis.plot(*curve, ".-", color=colours[actions], linewidth=1, markersize=4)
        axis.axhline(LEARNED, color="0.15", linestyle=":", linewidth=1)
        axis.set(title=f"{RULE_NAMES[rule]}, {engine}", xscale="log", ylim=(0, 1.03))
        axis.set(xlabel="steps in the 10 × 10 grid", ylabel="share of moves right")
        axis.set_xticks([500, 1000, 2000, 5000, 10_000], ["500", "1,000", "2,000", "5,000", "10,000"])
        axis.minorticks_off()
        axis.label_outer()
    figure.legend(
        lines.values(),
        [f"actions {name}" for name in lines],
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    caption = (
        "Grounded protocol, a line per seed, ending at the criterion (dotted). A move is right if its likeliest "
        "next state is the true one; all 360 legal moves count, walked or not."
    )
    return Plot("carry_over", caption, figure, [{name: row[name] for name in PLOTTED} for row in rows])


def present(rows: list[Row]) -> Findings:
    """Judge whether frozen actions suffice, and measure what they save."""
    claims = [
        Claim(
            "With the actions of the 3 × 3 grid held fixed, the model learns the 10 × 10 grid.",
            f"{LEARNED:.0%} of moves are right within {CHECKS[-1]:,} steps, on every seed",
            outcomes(rows, _carries_over),
            "stated, not measured",
        ),
        Claim(
            "Steps saved against learning the actions afresh (negative: lost).",
            f"none; the {rows[0]['small_steps']:,} steps in the small grid are not counted",
            outcomes(rows, _saves),
        ),
    ]
    table = [
        {"rule": RULE_NAMES[rule], "engine": engine}
        | {actions: _worded(steps_needed(runs, actions)) for actions in distinct(runs, "actions")}
        for rule, engine in product(RULES, ENGINES)
        for runs in [select(rows, rule=rule, engine=engine)]
    ]
    caption = f"Steps until {LEARNED:.0%} of moves are right, by where the actions come from."
    return Findings(claims, [_curves(rows)], [Table("steps_needed", caption, table)])
