"""Fig 2C and 2D: the paper's three metrics against α, D and n, with the noise floor and without."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, panels, plot_spread
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    select,
    spread,
)
from pocml_experiments.studies._novel_worlds import WORLDS
from pocml_experiments.studies._paper import (
    EPISODE_STEPS,
    RULE_LINES,
    RULE_NAMES,
    RULES,
    other_seed,
    outcomes,
    right_moves,
    seeds,
    settings,
    trained,
)

TITLE = "Fig 2C and 2D: the metrics against α, D and n"
NOTE = (
    "The other parameters are those of the study zero_shot. With the floor, confidence stays near 1, so trends are "
    "judged without it. Eq 33 and 34 are linear in the embeddings, so doubling α only starts them √2 times larger, "
    "which leaves a more crooked map. The read-out's noise falls as D grows, in any world."
)
ORDER = 20

SYMBOLS = {"alpha": "α", "features": "D", "dimensions": "n"}
VALUES: dict[str, dict[str, tuple[float, ...]]] = {
    "paper": {
        "alpha": (0.5, 1, 2, 4, 8),
        "features": (64, 128, 256, 512, 1024),
        "dimensions": (8, 16, 50, 100),
    },
    "quick": {"alpha": (0.5, 2), "features": (128, 512), "dimensions": (16, 50)},
}
BASES = {(rule, world): settings(rule, WORLDS[world]) for rule, world in product(RULES, WORLDS)}
CONFIDENCES = ("next_observation_confidence", "state_action_confidence")
PANELS = (*product(CONFIDENCES, (True, False)), ("distance_ratio", True))
TREND = 0.1


def trials(preset: str) -> list[Row]:
    """Vary one setting at a time about each rule's own. One more trial has no floor in training either."""
    changes: list[Row] = [{name: value} for name, values in VALUES[preset].items() for value in values]
    found: list[Row] = []
    for seed, world, rule, engine in product(seeds(preset), WORLDS, RULES, ENGINES):
        fixed = {"world": world, "rule": rule, "engine": engine, "steps": 2200, "seed": seed}
        for change in ({}, *changes, {"trained_with_floor": False}):
            if (trial := {**fixed, "trained_with_floor": True, **BASES[rule, world], **change}) not in found:
                found.append(trial)
    return found


def measure(
    world: str, rule: str, engine: str, steps: int, seed: int, trained_with_floor: bool, **parameters: Any
) -> list[Row]:
    """Learn a map, then score the same weights with the floor and without."""
    place = WORLDS[world]
    try:
        agent = trained(place, engine, steps, seed, parameters | ({} if trained_with_floor else {"floor": 0}))
    except pocml.InputError as error:
        if trained_with_floor or "diverged" not in str(error):
            raise
        return [{"floor": False, "diverged": True, "right_moves": 0.0}]
    test = place.walk(20 * EPISODE_STEPS, other_seed(seed, "test"), episode_steps=EPISODE_STEPS)
    readers = {True: agent} if trained_with_floor else {}
    readers[False] = pocml.Agent(agent.map.with_parameters(floor=0), engine)
    return [
        {"floor": floor, "diverged": False, "right_moves": right_moves(reader, place)}
        | pocml.evaluate(reader, test, place)
        for floor, reader in readers.items()
    ]


def _varying(rows: list[Row], name: str) -> list[Row]:
    """Return the rows in which every other setting is the rule's own."""
    others = [other for other in SYMBOLS if other != name]
    return [
        row for row in rows if all(row[other] == BASES[row["rule"], row["world"]][other] for other in others)
    ]


def _curves(rows: list[Row], world: str) -> Plot:
    figure, axes = panels(len(SYMBOLS), len(PANELS), (2.3, 2.1), sharex="row")
    for line, name in zip(axes, SYMBOLS, strict=True):
        varied = _varying(rows, name)
        for (
            axis,
            (metric, floor),
        ) in zip(line, PANELS, strict=True):
            for rule, engine in product(RULES, ENGINES):
                style = {"color": COLOURS[engine], "linestyle": RULE_LINES[rule], "linewidth": 1.2}
                style["markersize"] = 6 if engine == "rate" else 3  # else the spiking points hide them
                chosen = select(varied, rule=rule, engine=engine, floor=floor)
                plot_spread(axis, chosen, name, metric, label=f"{RULE_NAMES[rule]}, {engine}", **style)
            ticks = sorted({row[name] for row in varied})
            axis.set(
                xscale="log",
                xlabel=SYMBOLS[name],
                ylim=(0, max(1.05, axis.get_ylim()[1] * (metric not in CONFIDENCES))),
            )
            axis.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axis.minorticks_off()
    for axis, (metric, floor) in zip(axes[0], PANELS, strict=True):
        reading = ("no floor", "with the floor")[floor] if metric in CONFIDENCES else "lower is better"
        axis.set_title(f"{metric.replace('_', ' ')}\n({reading})", fontsize=9)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    caption = (
        f"The {world}, grounded protocol, {rows[0]['steps']:,} steps: mean and standard deviation over seeds. "
        "Every map is learned with the floor; the no-floor panels read the same weights as the paper does."
    )
    return Plot(f"metrics_{world}", caption, figure, rows)


def _trend(rows: list[Row], name: str, rises: bool) -> Outcome:
    values = column(rows, name)
    low, high = (column(rows, "state_action_confidence", **{name: end}) for end in (min(values), max(values)))
    change = high.mean() - low.mean()
    return Outcome(
        f"{spread(low, 2)} → {spread(high, 2)}", bool(change >= TREND if rises else abs(change) < TREND)
    )


def _claim(rows: list[Row], world: str, name: str) -> Claim:
    rises = world == "grid" and name != "dimensions"
    varied = _varying(select(rows, world=world, floor=False), name)
    values = column(varied, name)
    return Claim(
        f"In the {world}, {SYMBOLS[name]} {'improves the map' if rises else 'has no clear effect'}.",
        f"from {SYMBOLS[name]} = {values.min():g} to {values.max():g}, mean state-action confidence without the "
        f"floor {'rises by at least' if rises else 'changes by less than'} {TREND}",
        outcomes(varied, partial(_trend, name=name, rises=rises)),
        "generally better" if rises else "no clear trend",
    )


def _floor_table(rows: list[Row]) -> Table:
    table = []
    for world, rule, engine in product(WORLDS, RULES, ENGINES):
        base = select(rows, world=world, rule=rule, engine=engine, **BASES[rule, world])
        floored, bare = (select(base, trained_with_floor=flag, floor=flag) for flag in (True, False))
        table.append(
            {
                "world": world,
                "rule": RULE_NAMES[rule],
                "engine": engine,
                "right moves, with the floor": spread(column(floored, "right_moves"), 2),
                "right moves, learned without it": spread(column(bare, "right_moves"), 2),
                "runs that diverged": f"{np.count_nonzero(column(bare, 'diverged'))} of {len(bare)}",
            }
        )
    caption = (
        "Learning with no floor at all, grounded protocol. A move is right if its likeliest next state is the "
        "true one. A run diverges if a phase passes 10¹² radians, and then counts as 0."
    )
    return Table("learning_without_floor", caption, table)


def present(rows: list[Row]) -> Findings:
    """Judge the trends that the paper reports on its own measure, which has no floor."""
    floored = select(rows, trained_with_floor=True)
    return Findings(
        [_claim(floored, world, name) for world, name in product(WORLDS, SYMBOLS)],
        [_curves(select(floored, world=world), world) for world in WORLDS],
        [_floor_table(rows)],
        [
            "Eq 33 and 34 are linear in the embeddings, so α only sets the size of the starting embeddings in kernel "
            "widths: doubling α is the same as starting √2 times larger. Without the floor, confidence is bounded by "
            "the read-out's noise, which falls as D grows."
        ],
    )
