"""Plots of learning, of the map learned, and of beliefs."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pocml_snn._support.arrays import Array
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.analysis import principal_plane
from pocml_snn.components.links import store
from pocml_snn.model.outcomes import Training
from pocml_snn.plots.graph import learned_graph
from pocml_snn.plots.style import COLOURS, OTHER_COLOURS, literal, new_axes

MOST_LABELS, MOST_ARROWS = 32, 5000
MOST_DOTS, ENLARGED = 1024, 21  # states: past the first, the moves of only so many are drawn, in an inset


def learning_curves(trainings: Mapping[str, Training], ax: Axes | None = None) -> Axes:
    """Plot the probability given to each observation before it was learned, a curve per named `Training`.

    Each point is a mean over a bin of transitions. Bins widen along the logarithmic axis.
    """
    ax = new_axes(ax)
    lines = []
    for name, training in trainings.items():
        ends = np.geomspace(min(20, training.transitions), training.transitions, 30)
        edges = np.unique([0, *np.ceil(ends[:-1] / 20).astype(int) * 20, training.transitions])
        edges = edges[edges <= training.transitions]
        means = [training.probability[first:stop].mean() for first, stop in pairwise(edges)]
        dashes = "--" if name == "rate" else "-"
        lines += ax.plot(edges[1:], means, dashes, color=COLOURS.get(name), linewidth=1.8)
    ax.set(xscale="log", ylim=(0, 1.03), xlabel="transitions", ylabel="p(next observation)")
    ax.legend(lines, [literal(name) for name in trainings], frameon=False, loc="best")
    return ax


def cells_to_show(cognitive_map: CognitiveMap) -> Array:
    """The state cells that are in use and have been visited, or all where there are none."""
    visited = np.flatnonzero(cognitive_map.memory.sum(axis=1) * cognitive_map.in_use > 0.5)
    return visited if len(visited) else np.arange(len(cognitive_map.theta))


def _draw_moves(
    ax: Axes, points: Array, steps: Array, moves: Array, size: float, width: float = 0.006
) -> None:
    origins, actions = np.nonzero(moves)
    every = len(origins) // MOST_ARROWS + 1
    origins, actions = origins[::every], actions[::every]
    arrows, named = steps[actions], len(steps) <= len(OTHER_COLOURS)
    # To one side, so that a move and its return both show.
    tails = points[origins] + 0.04 * arrows[:, ::-1] * (1, -1)
    colours = [OTHER_COLOURS[action] for action in actions] if named and len(actions) else "0.6"
    ax.quiver(*tails.T, *arrows.T, color=colours, angles="xy", scale_units="xy", scale=1, width=width)
    ax.update_datalim(tails + arrows)
    if every > 1:
        ax.text(
            1, 0, f"one move in {every} is drawn", transform=ax.transAxes, ha="right", va="bottom", fontsize=7
        )
    ax.scatter(points[:, 0], points[:, 1], s=size, color="0.15", zorder=3)


def learned_map(cognitive_map: CognitiveMap, ax: Axes | None = None) -> Axes:
    """Plot the states on their first two principal components, with an arrow s → s + v for each move seen.

    Past 1,024 states, the arrows are those of a few in the middle, in an inset.
    Cells that replay found have phases that wrap, and no embeddings, so they are drawn as `learned_graph` draws them.
    """
    if store.found_by_replay(cognitive_map):
        return learned_graph(cognitive_map, ax)
    ax = new_axes(ax)
    shown = cells_to_show(cognitive_map)
    states = cognitive_map.q[shown] - cognitive_map.q[shown].mean(axis=0)
    plane, shares = principal_plane(states)
    points, steps = states @ plane, cognitive_map.v @ plane
    few, named = len(shown) <= MOST_LABELS, len(steps) <= len(OTHER_COLOURS)
    if len(shown) <= MOST_DOTS:
        _draw_moves(ax, points, steps, cognitive_map.moves[shown], 30 if few else 6)
    else:
        ax.scatter(
            points[:, 0],
            points[:, 1],
            s=4 * MOST_DOTS / len(shown),
            color="0.15",
            linewidths=0,
            rasterized=True,
        )
        middle = points[np.linalg.norm(points, axis=1).argmin()]
        near = np.linalg.norm(points - middle, axis=1).argsort()[:ENLARGED]
        inset = ax.inset_axes((0.68, 0.68, 0.31, 0.31), xticks=[], yticks=[])
        _draw_moves(inset, points[near], steps, cognitive_map.moves[shown[near]], 6, width=0.012)
        inset.set_aspect("equal")
        ax.indicate_inset_zoom(inset, edgecolor="black", alpha=1)
    for state, point in zip(shown, points, strict=True) if few else ():
        label = literal(cognitive_map.state_labels[state])
        ax.annotate(label, point, xytext=(5, 5), textcoords="offset points", fontsize=8)
    if named:
        names = [literal(label, 10) for label in cognitive_map.action_labels]
        ax.legend(
            [Line2D([], [], color=colour) for colour in OTHER_COLOURS[: len(steps)]],
            names,
            frameon=False,
            fontsize=7,
            ncols=4,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.17),
            handlelength=1,
        )
    ax.set(xlabel=f"PC 1 ({shares[0]:.0%})", ylabel=f"PC 2 ({shares[1]:.0%})")
    ax.margins(0.15)
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def belief_heatmap(
    beliefs: Array, labels: Sequence[str], true_states: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """Plot beliefs, a row per step, as a heatmap. A dot marks each of `true_states`, which index `labels`."""
    ax = new_axes(ax)
    image = ax.imshow(
        np.transpose(beliefs), vmin=0, vmax=1, cmap="Blues", aspect="auto", interpolation="none"
    )
    if true_states is not None:
        steps = np.flatnonzero(np.asarray(true_states) >= 0)
        ax.plot(steps, np.asarray(true_states)[steps], ".", color="#E69F00", markersize=4)
    if len(labels) <= MOST_LABELS:
        ax.set_yticks(range(len(labels)), [literal(label) for label in labels], fontsize=7)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="step", ylabel="state")
    ax.figure.colorbar(image, ax=ax, label="belief")
    return ax
