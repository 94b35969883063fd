"""Table 1: predicting in a world with the same structure and new observations."""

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
    distinct,
    select,
    spread,
)
from pocml_experiments.studies._novel_worlds import (
    TABLE_EXPLORATION,
    TEST_STEPS,
    WORLDS,
    ceiling,
    novel_walks,
)
from pocml_experiments.studies._paper import RULE_NAMES, RULES, outcomes, seeds, settings, trained

TITLE = "Table 1: zero-shot accuracy with novel observations"
NOTE = (
    "The paper's rule has λ = 1, and the n = 50, α = 2 and 11-step episodes of the authors' code. The paper gives "
    "no other values, so D = 512, η_q = 0.1, η_v = 0.03, the initial scale of 0.3 and the length of exploration are "
    "ours."
)
ORDER = 30

PUBLISHED = {"grid": 0.980, "tree": 0.935}
LENGTHS = {"paper": (5, 10, 15, 20, 30, TABLE_EXPLORATION, 60, 100), "quick": (10, TABLE_EXPLORATION, 100)}
NEAR_CEILING = 0.01
NO_FLOOR = "paper's rule, read with no floor"
MARKS: dict[str, Row] = {"rate": {"markersize": 6}, "spiking": {"linestyle": "--"}}


def trials(preset: str) -> list[Row]:
    """One map per world, rule, engine and seed, each tested after every length of exploration."""
    sizes = {"steps": 4400, "environments": 20 if preset == "paper" else 10, "lengths": LENGTHS[preset]}
    found: list[Row] = [
        {
            "world": world,
            "rule": rule,
            "engine": engine,
            "seed": seed,
            **sizes,
            **settings(rule, WORLDS[world]),
        }
        for seed, world, rule, engine in product(seeds(preset), WORLDS, RULES, ENGINES)
    ]
    unfloored = {"rule": NO_FLOOR, "lengths": [TABLE_EXPLORATION]}
    return found + [trial | unfloored for trial in select(found, rule="paper")]


def measure(
    world: str,
    rule: str,
    engine: str,
    seed: int,
    steps: int,
    environments: int,
    lengths: list[int],
    **parameters: Any,
) -> list[Row]:
    """Learn a map. In each new environment, fill an empty memory by exploring, and then predict."""
    structure = trained(WORLDS[world], engine, steps, seed, parameters).map.with_empty_memory()
    if rule == NO_FLOOR:
        structure = structure.with_parameters(floor=0)
    rows = []
    for length in lengths:
        scores = []
        for exploration, test in novel_walks(WORLDS[world], length, environments, seed):
            agent = pocml.Agent(structure, engine)
            agent.learn(exploration, "transfer")
            accuracy = agent.predict(test, counting=True).accuracy
            scores.append((accuracy, ceiling(exploration, test), pocml.lookup_accuracy(exploration, test)))
        means = dict(zip(("accuracy", "ceiling", "lookup"), np.mean(scores, axis=0), strict=True))
        rows.append({"exploration": length, **means, "chance": 1 / len(structure.state_labels)})
    return rows


def _passes(rows: list[Row]) -> Outcome:
    """Find the shortest exploration from which the mean accuracy stays at the paper's or above."""
    lengths, target = distinct(rows, "exploration"), PUBLISHED[rows[0]["world"]]
    below = [length for length in lengths if column(rows, "accuracy", exploration=length).mean() < target]
    passing = [length for length in lengths if length > max(below, default=0)]
    length = passing[0] if passing else lengths[-1]
    reached = f"{spread(column(rows, 'accuracy', exploration=length))} after {length} steps"
    return Outcome(reached if passing else f"not passed: {reached}", bool(passing))


def _near_ceiling(rows: list[Row]) -> Outcome:
    accuracy, best = (column(rows, name, exploration=TABLE_EXPLORATION) for name in ("accuracy", "ceiling"))
    return Outcome(
        f"{spread(accuracy)} (ceiling {best.mean():.3f})", bool(best.mean() - accuracy.mean() <= NEAR_CEILING)
    )


def _curves(rows: list[Row]) -> Plot:
    figure, axes = panels(len(RULES), len(WORLDS), (4.4, 2.7), sharex=True, sharey=True)
    for axis, (rule, world) in zip(axes.flat, product(RULES, WORLDS), strict=True):
        here = select(rows, world=world, rule=rule)
        lengths = distinct(here, "exploration")
        best = [column(here, "ceiling", exploration=length).mean() for length in lengths]
        axis.plot(lengths, best, color="0.8", linewidth=6, solid_capstyle="round", label="ceiling")
        for engine, marks in MARKS.items():
            chosen = select(here, engine=engine)
            plot_spread(axis, chosen, "exploration", "accuracy", color=COLOURS[engine], label=engine, **marks)
        axis.axhline(PUBLISHED[world], color="0.15", linestyle=":", linewidth=1, label="published")
        axis.set(
            title=f"{world}, {RULE_NAMES[rule]}",
            xscale="log",
            xlabel="steps of exploration",
            ylabel="zero-shot accuracy",
        )
        axis.set_xticks(lengths, map(str, lengths))
        axis.minorticks_off()
        axis.label_outer()
    axes[0, 0].legend(frameon=False, loc="lower right")
    caption = (
        f"Transfer protocol: {rows[0]['environments']} new worlds a seed, {TEST_STEPS} scored steps in each. "
        "The ceiling is the expected accuracy of an agent that knows its state, counts, and guesses in a new state."
    )
    return Plot("zero_shot", caption, figure, rows)


def present(rows: list[Row]) -> Findings:
    """Compare with the published accuracy and with the ceiling."""
    claims, table = [], []
    for world, published in PUBLISHED.items():
        here = select(rows, world=world)
        claims += [
            Claim(
                f"A map of the {world} predicts in a relabelled {world}, with no further learning of the map.",
                f"mean accuracy reaches {published:.3f} and stays there; shown at the shortest such exploration",
                outcomes(here, _passes),
                f"{published:.3f}",
            ),
            Claim(
                f"In the {world}, accuracy is at the ceiling.",
                f"within {NEAR_CEILING} of it after {TABLE_EXPLORATION} steps of exploration",
                outcomes(here, _near_ceiling),
            ),
        ]
        for rule in (*RULES, NO_FLOOR):
            chosen = select(here, rule=rule, exploration=TABLE_EXPLORATION)
            once = select(chosen, engine=ENGINES[0])
            table.append(
                {"world": world, "rule": RULE_NAMES.get(rule, rule), "published": f"{published:.3f}"}
                | {engine: spread(column(chosen, "accuracy", engine=engine)) for engine in ENGINES}
                | {name: spread(column(once, name)) for name in ("ceiling", "lookup")}
                | {"chance": f"{once[0]['chance']:.3f}"}
            )
    caption = (
        f"Transfer protocol, after {TABLE_EXPLORATION} steps of exploration. Lookup is a table of what followed "
        "each (observation, action) in the exploration."
    )
    note = (
        "The verdicts are for maps read with this project's noise floor, which the paper does not have. "
        "The table also reads the same maps without it."
    )
    return Findings(
        claims,
        [_curves([row for row in rows if row["rule"] in RULES])],
        [Table("table_1", caption, table)],
        [note],
    )
