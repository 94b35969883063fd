"""How much of each kind of damage the spiking circuit bears before its accuracy falls below 0.9."""

from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels, plot_spread
from pocml_experiments.studies import (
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
from pocml_experiments.studies._paper import BINDING_ALONE

TITLE = "Plasticity: robustness to damage"
NOTE = (
    "This is an easy case: every place looks different, so one observation restores a lost belief. Breaking points "
    "are interpolated, except for bits and state lesions."
)
ORDER = 91

# By parameter: its name on the plot, and its levels from mild to severe.
DAMAGE: dict[str, tuple[str, list[float]]] = {
    "spike_jitter": ("oscillator jitter (ms)", [0, 6, 8, 9, 10, 11, 12]),
    "spike_loss": ("oscillator spikes lost", [0.8, 0.94, 0.96, 0.97, 0.98, 0.99]),
    "frequency_spread": ("spread of frequencies (s.d. / 32 Hz)", [0, 0.15, 0.2, 0.22, 0.24, 0.26, 0.3]),
    "oscillator_lesion": ("oscillators lesioned", [0.8, 0.9, 0.94, 0.96, 0.98, 0.99]),
    "weight_bits": ("bits per weight", [8, 7, 6, 5, 4, 3]),
    "synaptic_noise": ("synaptic noise (radians per update)", [0, 0.1, 0.15, 0.2, 0.3, 0.4]),
    "state_spike_loss": ("state spikes lost", [0, 0.02, 0.04, 0.07, 0.1]),
    "state_lesion": ("state cells lesioned", [0, 1 / 9, 2 / 9]),
}
STEPWISE = ("weight_bits", "state_lesion")  # nothing lies between their levels
TIMINGS = {"throughout": COLOURS["spiking"], "after learning": OTHER_COLOURS[0]}
CRITERION = 0.9


def trials(preset: str) -> list[Row]:
    """One trial per kind of damage and seed. All share one build."""
    paper = preset == "paper"
    return [
        {"damage": name, "levels": levels if paper else [*levels[:-1:3], levels[-1]], "seed": seed, "size": 3}
        | {"steps": 1000 if paper else 600, "test_steps": 300 if paper else 150}
        for seed, (name, (_, levels)) in product(range(5 if paper else 2), DAMAGE.items())
    ]


def measure(damage: str, levels: list[float], seed: int, size: int, steps: int, test_steps: int) -> list[Row]:
    """Score a circuit that learned with the damage, and one that was damaged only afterwards."""
    world = pocml.grid(size)
    train, test = world.walk(steps, seed), world.walk(test_steps, seed + 1000)
    blank = pocml.CognitiveMap.blank(world, BINDING_ALONE, seed)
    healthy = pocml.Agent(blank, "spiking")
    healthy.learn(train)
    rows = []
    for level in levels:
        agents = {"throughout": pocml.Agent(blank.with_parameters({damage: level}), "spiking")}
        agents["throughout"].learn(train)
        if damage != "synaptic_noise":  # which comes with updates, and a test has none
            agents["after learning"] = pocml.Agent(healthy.map.with_parameters({damage: level}), "spiking")
        for timing, agent in agents.items():
            rows.append({"level": level, "timing": timing, "accuracy": agent.predict(test).accuracy})
    return rows


def breaking_point(levels: np.ndarray, accuracies: np.ndarray, *, stepwise: bool) -> float:
    """Return where accuracy first falls below the criterion, between levels by a straight line; NaN if never."""
    below = np.flatnonzero(accuracies < CRITERION)
    if not len(below):
        return np.nan
    if stepwise or below[0] == 0:
        return float(levels[below[0]])
    pair = [below[0], below[0] - 1]
    return float(np.interp(CRITERION, accuracies[pair], levels[pair]))


def _limit(rows: list[Row], damage: str) -> str:
    runs = [select(rows, seed=seed) for seed in distinct(rows, "seed")]
    points = np.array(
        [
            breaking_point(column(run, "level"), column(run, "accuracy"), stepwise=damage in STEPWISE)
            for run in runs
        ]
    )
    found = points[~np.isnan(points)]
    if not len(found):
        return f"not by {rows[-1]['level']:g}"
    text = spread(found, 1 if found.max() > 1 else 3)
    return (
        text if len(found) == len(points) else f"{text} ({len(found)} of {len(points)} seeds; the rest hold)"
    )


def _bracket(rows: list[Row]) -> str:
    """The levels tried on either side of the fall. On a cliff, they say more than a line between them."""
    levels = distinct(rows, "level")
    failing = [level for level in levels if column(rows, "accuracy", level=level).mean() < CRITERION]
    if not failing or failing[0] == levels[0]:
        return ""
    return f"{levels[levels.index(failing[0]) - 1]:.3g} and {failing[0]:.3g}"


def _figure(rows: list[Row]) -> Any:
    kinds = distinct(rows, "damage")
    figure, axes = panels(-(-len(kinds) // 4), 4, size=(2.9, 2.4), sharey=True)
    for damage, axis in zip(kinds, axes.flat, strict=False):
        axis.axhline(CRITERION, color=COLOURS["chance"], linestyle=":")
        for timing, colour in TIMINGS.items():
            if chosen := select(rows, damage=damage, timing=timing):
                plot_spread(axis, chosen, "level", "accuracy", color=colour, label=f"damaged {timing}")
        axis.set(xlabel=DAMAGE[damage][0], ylim=(-0.03, 1.05))
        if damage == "weight_bits":
            axis.invert_xaxis()
    for axis in axes[:, 0]:
        axis.set_ylabel("held-out accuracy")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    return figure


def present(rows: list[Row]) -> Findings:
    """The level at which each kind of damage breaks the map."""
    claims, table = [], []
    for damage in distinct(rows, "damage"):
        timings = distinct(select(rows, damage=damage), "timing")
        limits = {timing: _limit(select(rows, damage=damage, timing=timing), damage) for timing in timings}
        between = {"throughout, between": _bracket(select(rows, damage=damage, timing="throughout"))}
        table.append({"parameter": damage, **dict.fromkeys(TIMINGS, "not run"), **limits, **between})
        statement = f"The breaking point, with damage throughout: {DAMAGE[damage][0]}"
        criterion = f"the level at which accuracy falls below {CRITERION}"
        claims.append(Claim(statement, criterion, {"spiking": Outcome(limits["throughout"])}))
    first = rows[0]
    caption = (
        f"Grounded protocol, spiking engine, {first['size']} × {first['size']} grid, {first['steps']:,} steps of "
        f"learning; mean and standard deviation over {len(distinct(rows, 'seed'))} seeds."
    )
    curves = [{name: value for name, value in row.items() if name != "levels"} for row in rows]
    return Findings(
        claims,
        [Plot("robustness", caption, _figure(rows), curves)],
        [
            Table(
                "breaking-points",
                f"The level at which accuracy first falls below {CRITERION}. {caption}",
                table,
            )
        ],
        [
            "Every cell of this grid looks different, so one observation restores a belief that damage has lost.",
            "Synaptic noise comes with updates, and a test has none, so it was not run after learning.",
        ],
    )
