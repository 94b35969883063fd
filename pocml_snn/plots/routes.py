"""Plots of planning."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.planning.playing import Played
from pocml_snn.planning.route import Route
from pocml_snn.plots.graph import positions_of
from pocml_snn.plots.style import COLOURS, literal, new_axes
from pocml_snn.worlds.world import World

MOST_NAMED_PLACES = 64


def route_map(
    route: Route, world: World, ax: Axes | None = None, *, colour: str = COLOURS["spiking"]
) -> Axes:
    """Draw a route's moves as arrows over the world's places. A world without positions is laid on a ring."""
    ax = new_axes(ax)
    count = len(world.state_labels)
    places = positions_of(world)
    ax.add_collection(LineCollection(list(places[world.moves[:, ::2]]), colors="0.85", zorder=0))
    named = count <= MOST_NAMED_PLACES
    ax.scatter(
        places[:, 0], places[:, 1], s=130 if named else 6, color="0.93" if named else "0.7", linewidths=0
    )
    for label, place in zip(world.state_labels, places, strict=True) if named else ():
        ax.annotate(literal(label, 10), place, ha="center", va="center", fontsize=6)
    visited = places[[world.index(label) for label in route.path]]
    ax.scatter(visited[0, 0], visited[0, 1], s=170 if named else 40, facecolors="none", edgecolors=colour)
    # Arrows bend, so that a move and its return stay apart.
    gap = 6 if named else 0
    arrow = {"arrowstyle": "->", "connectionstyle": "arc3,rad=0.25", "shrinkA": gap, "shrinkB": gap}
    for move in np.unique(np.hstack([visited[:-1], visited[1:]]), axis=0):
        ax.annotate("", move[2:], move[:2], arrowprops=arrow | {"color": colour})
    ax.margins(0.12)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def episode_rewards(
    episodes: Sequence[Played], ax: Axes | None = None, *, colour: str = COLOURS["spiking"], label: str = ""
) -> Axes:
    """Draw each episode's reward at the step on which it ended, and the mean of the last ten."""
    ax = new_axes(ax)
    ends, rewards = (
        np.cumsum([episode.steps for episode in episodes]),
        [episode.reward for episode in episodes],
    )
    ax.plot(ends, rewards, ".", color=colour, alpha=0.25, markersize=4)
    ax.plot(
        ends, [np.mean(rewards[max(n - 9, 0) : n + 1]) for n in range(len(ends))], color=colour, label=label
    )
    ax.set(xlabel="steps", ylabel="reward of an episode")
    return ax


def value_wave(seconds: Array, world: World, ax: Axes | None = None) -> Axes:
    """Colour each of a world's places by when its value spike came, as `Actor.wave` gives it. NaN is left empty."""
    if np.shape(seconds) != (len(world.state_labels),):
        raise InputError(f"give a time for each of the world's {len(world.state_labels)} states")
    ax, places = new_axes(ax), positions_of(world)
    ax.add_collection(LineCollection(list(places[world.moves[:, ::2]]), colors="0.8", zorder=0))
    size = min(220, 9000 / len(places))
    ax.scatter(places[:, 0], places[:, 1], s=size, color="white", edgecolors="0.4", linewidths=0.5)
    ax.figure.colorbar(
        ax.scatter(places[:, 0], places[:, 1], c=1000 * np.asarray(seconds), s=size, cmap="viridis_r"),
        label="ms into the wave",
    )
    ax.margins(0.08)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
