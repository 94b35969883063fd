"""What the two studies of planning share."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pocml_experiments.studies import Row, column, distinct, select, spread
from pocml_snn import World
from pocml_snn.planning import Route

LEAST_REACHED = 0.99


def pairs_of(world: World, most: int | None, seed: int) -> list[tuple[str, str]]:
    """Return every (start, goal), goal by goal in a random order, up to `most` pairs."""
    goals = np.random.default_rng(seed).permutation(world.state_labels).tolist()
    return [(start, goal) for goal in goals for start in world.state_labels if start != goal][:most]


def tally(routes: Sequence[Route]) -> Row:
    """Sum some trials. One that fails adds its steps and no shortest path, so failing never flatters."""
    reached = [route for route in routes if route.reached_goal]
    return {
        "goals": len(routes),
        "reached": len(reached),
        "moves": sum(route.steps for route in routes),
        "shortest": sum(route.shortest for route in reached),
        "detours": sorted(Counter(route.steps - route.shortest for route in reached).items()),
    }


def pooled(rows: Sequence[Row], above: str, below: str, **wanted: Any) -> float:
    """The ratio of two columns' sums."""
    return float(column(rows, above, **wanted).sum() / max(column(rows, below, **wanted).sum(), 1))


def length_ratios(rows: Sequence[Row], **wanted: Any) -> np.ndarray:
    """The steps taken over the shortest paths', a value per row."""
    return column(rows, "moves", **wanted) / np.maximum(column(rows, "shortest", **wanted), 1)


def arrivals(rows: Sequence[Row], **wanted: Any) -> str:
    reached, goals = (int(column(rows, name, **wanted).sum()) for name in ("reached", "goals"))
    return f"{reached:,} of {goals:,} ({reached / goals:.2%})"


def lengths(rows: Sequence[Row], **wanted: Any) -> str:
    return (
        f"{pooled(rows, 'moves', 'shortest', **wanted):.3f} (by seed {spread(length_ratios(rows, **wanted))})"
    )


def detour_shares(rows: Sequence[Row], most: int) -> list[Row]:
    """For each planner, the share of all trials that arrived within each number of extra steps."""
    shares = []
    for planner in distinct(rows, "planner"):
        own = select(rows, planner=planner)
        counts = [pair for row in own for pair in row["detours"]]
        for extra in range(most + 1):
            within = sum(count for detour, count in counts if detour <= extra)
            shares.append(
                {"planner": planner, "extra_steps": extra, "share": within / column(own, "goals").sum()}
            )
    return shares
