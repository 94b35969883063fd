"""Fig 2A and 2B: the learned states and actions, on their first two principal components."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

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
    select,
    spread,
)
from pocml_experiments.studies._novel_worlds import WORLDS
from pocml_experiments.studies._paper import RULE_NAMES, RULES, other_seed, outcomes, seeds, settings, trained
from pocml_snn.analysis import principal_plane

TITLE = "Fig 2A and 2B: the learned map"
NOTE = "The parameters are those of the study zero_shot."
ORDER = 10

RESEMBLES = 0.9
SCORES = (
    "resemblance",
    "distance_correlation",
    "explained",
    "next_observation_confidence",
    "state_action_confidence",
    "distance_ratio",
)


def trials(preset: str) -> list[Row]:
    """One map per world, rule, engine and seed."""
    steps = 4400 if preset == "paper" else 2200
    return [
        {
            "world": world,
            "rule": rule,
            "engine": engine,
            "steps": steps,
            "seed": seed,
            **settings(rule, WORLDS[world]),
        }
        for seed, world, rule, engine in product(seeds(preset), WORLDS, RULES, ENGINES)
    ]


def resemblance(points: np.ndarray, world: pocml.World) -> float:
    """Return R² of an affine map from `points` to the world's usual drawing, on the axis that fits worse.

    The drawing has rows and columns for a grid, and levels and left-to-right order for a tree.
    """
    assert world.positions is not None
    drawing, centred = world.positions - world.positions.mean(axis=0), points - points.mean(axis=0)
    misfit = drawing - centred @ np.linalg.lstsq(centred, drawing, rcond=None)[0]
    return float((1 - (misfit**2).sum(axis=0) / (drawing**2).sum(axis=0)).min())


def distance_correlation(points: np.ndarray, world: pocml.World) -> float:
    """Return the correlation, over pairs of states, of distance between `points` with moves in the world."""
    pairs = np.triu_indices(len(points), 1)
    moves = np.array([world.distances_to(goal) for goal in range(len(points))])
    return float(np.corrcoef(np.linalg.norm(points[:, None] - points, axis=2)[pairs], moves[pairs])[0, 1])


def measure(world: str, rule: str, engine: str, steps: int, seed: int, **parameters: Any) -> list[Row]:
    """Learn a map, and project the embeddings that its synapses hold."""
    place = WORLDS[world]
    agent = trained(place, engine, steps, seed, parameters)
    centred = agent.map.q - agent.map.q.mean(axis=0)
    plane, shares = principal_plane(centred)
    return [
        {
            "states": centred @ plane,
            "actions": agent.map.v @ plane,
            "explained": shares.sum(),
            "resemblance": resemblance(centred @ plane, place),
            "distance_correlation": distance_correlation(centred @ plane, place),
            **pocml.evaluate(agent, place.walk(220, other_seed(seed, "test")), place),
        }
    ]


def _draw(axis: Axes, row: Row) -> list[Row]:
    world, points, steps = WORLDS[row["world"]], np.array(row["states"]), np.array(row["actions"])
    numbers = []
    for state, action, _ in world.moves:
        start, end = points[state], points[state] + steps[action]
        axis.plot(*np.column_stack([start, end]), color=COLOURS[row["engine"]], linewidth=1, alpha=0.8)
        move = {"state": world.state_labels[state], "action": world.action_labels[action]}
        places = dict(zip(("x", "y", "predicted_x", "predicted_y"), (*start, *end), strict=True))
        numbers.append({name: row[name] for name in ("world", "rule", "engine", "seed")} | move | places)
    axis.scatter(points[:, 0], points[:, 1], s=110, color="white", edgecolor="0.15", zorder=3, clip_on=False)
    for label, point in zip(world.state_labels, points, strict=True):
        axis.annotate(label, point, ha="center", va="center_baseline", fontsize=8)
    axis.margins(0.15)
    axis.set_aspect("equal", adjustable="datalim")
    return numbers


def _maps(rows: list[Row]) -> Plot:
    figure, axes = panels(len(WORLDS), len(RULES) * len(ENGINES), (2.5, 2.3))
    numbers = []
    for axis, (world, rule, engine) in zip(axes.flat, product(WORLDS, RULES, ENGINES), strict=True):
        numbers += _draw(axis, select(rows, world=world, rule=rule, engine=engine)[0])
        axis.set_title(f"{RULE_NAMES[rule]}, {engine}", fontsize=10)
    for axis, world in zip(axes[:, 0], WORLDS, strict=True):
        axis.set_ylabel(f"{world}\nPC 2")
    for axis in axes[-1]:
        axis.set_xlabel("PC 1")
    caption = (
        f"Grounded protocol, {rows[0]['steps']:,} steps, seed {rows[0]['seed']}. Circles are states; a line runs "
        "from s to s + v for each legal move. In the spiking engine both are read from the synapses."
    )
    return Plot("maps", caption, figure, numbers)


def _judge(rows: list[Row]) -> Outcome:
    scores = column(rows, "resemblance")
    return Outcome(f"R² = {spread(scores, 2)}", bool(scores.mean() >= RESEMBLES))


def present(rows: list[Row]) -> Findings:
    """Show the first seed's maps, and judge all by how well they match the world's usual drawing."""
    criterion = (
        f"an affine map of the plane gives both axes of the world's drawing with mean R² ≥ {RESEMBLES}"
    )
    claims = [
        Claim(
            f"On two principal components, the states resemble the {world}.",
            criterion,
            outcomes(select(rows, world=world), _judge),
            f"shown by eye (Fig {panel})",
        )
        for world, panel in (("grid", "2A"), ("tree", "2B"))
    ]
    table = [
        {"world": world, "rule": RULE_NAMES[rule], "engine": engine}
        | {
            score.replace("_", " "): spread(column(rows, score, world=world, rule=rule, engine=engine), 2)
            for score in SCORES
        }
        for world, rule, engine in product(WORLDS, RULES, ENGINES)
    ]
    note = (
        "The tree has three shared actions, and one vector for up cannot undo both left and right. Its states can "
        "be laid out like a tree, but the lines miss them, and distances in the map are not distances in the world."
    )
    caption = (
        "Grounded protocol. Resemblance is R². Distance correlation compares distances in the plane with moves in "
        "the world. Explained is the share of variance in the two components. Confidences are read with the floor."
    )
    return Findings(claims, [_maps(rows)], [Table("map_scores", caption, table)], [note])
