"""An animation of a walk, with the belief and the spikes that go with it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.analysis import Session
from pocml_snn.model.protocols import terms_of
from pocml_snn.plots.fields import draw_places, place_centres
from pocml_snn.plots.style import COLOURS, literal
from pocml_snn.worlds.walk import translate

Update = Callable[[int], None]
WINDOW = 8  # the rows in view, in the trail and in the raster
OSCILLATORS_SHOWN = 64


def _walk_panel(ax: Axes, session: Session) -> Update:
    walk = session.walk
    kind = "observation" if walk.states is None else "state"
    places, labels = getattr(walk, f"{kind}s"), getattr(walk, f"{kind}_labels")
    tiles = draw_places(ax, session.place_positions, labels, cmap="Blues", clim=(0, 1))
    if session.place_positions is None:
        ax.set_xlabel(kind)
    # An unsupervised map's cells stand for no named place, so their belief cannot be put on the map.
    named = (
        session.cell_labels["state_cells"]
        if terms_of(session.protocol).names_states and kind == "state"
        else ()
    )
    cells = translate(np.arange(len(labels)), labels, named)
    path = place_centres(session.place_positions, len(labels))[places]
    (trail,) = ax.plot([], [], color=COLOURS["spiking"], linewidth=1.2, marker="o", markevery=[-1])
    episode_starts = np.maximum.accumulate(np.where(walk.starts, np.arange(len(walk)), 0))

    def update(row: int) -> None:
        tiles.set_array(np.append(session.posteriors[row], np.nan)[cells])
        trail.set_data(*path[max(row + 1 - WINDOW, episode_starts[row]) : row + 1].T)
        move = "start" if walk.starts[row] else literal(walk.action_labels[walk.actions[row]])
        ax.set_title(f"row {row}: {move}, sees {literal(walk.observation_labels[walk.observations[row]])}")

    return update


def _belief_panel(ax: Axes, session: Session) -> Update:
    edges = np.arange(session.priors.shape[1] + 1) - 0.5
    posterior = ax.stairs(session.posteriors[0], edges, fill=True, color=COLOURS["rate"], label="posterior")
    prior = ax.stairs(session.priors[0], edges, color="black", label="prior")
    ax.set(xlabel="state cell", ylabel="belief", ylim=(0, 1.25), yticks=(0, 0.5, 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="upper right", ncols=2, frameon=False, borderaxespad=0)

    def update(row: int) -> None:
        posterior.set_data(session.posteriors[row])
        prior.set_data(session.priors[row])

    return update


def _raster_panel(ax: Axes, session: Session) -> Update:
    bands: list[tuple[str, Any, Array, Array]] = []
    for population, colour in (("state_cells", COLOURS["spiking"]), ("oscillators", "0.25")):
        if population in session.spikes:
            cells, times = session.spikes[population]
            count = len(session.cell_labels[population])
            count = min(count, OSCILLATORS_SHOWN) if population == "oscillators" else count
            heights = len(bands) + 0.05 + 0.9 * (cells[cells < count] + 0.5) / count
            (marks,) = ax.plot([], [], "|", color=colour, markersize=2 if bands else 4)
            bands.append((f"{count}\n{population.replace('_', ' ')}", marks, times[cells < count], heights))
    ax.set_yticks(
        np.arange(len(bands)) + 0.5, [name for name, *_ in bands], rotation=90, va="center", ma="center"
    )
    ax.set(xlabel="model time (s)", ylim=(0, max(len(bands), 1)))
    if not bands:
        ax.text(0.5, 0.5, "no spikes in this session", ha="center", transform=ax.transAxes)

    def update(row: int) -> None:
        first = max(row + 1 - WINDOW, 0) * timing.CYCLE_SECONDS
        ax.set_xlim(first, first + WINDOW * timing.CYCLE_SECONDS)
        for _, marks, times, heights in bands:
            seen = (times >= first) & (times < (row + 1) * timing.CYCLE_SECONDS)
            marks.set_data(times[seen], heights[seen])

    return update


def animate_walk(
    session: Session, rows: slice = slice(40), *, fps: float = 4, axes: Sequence[Axes] | None = None
) -> FuncAnimation:
    """Animate `rows` of a session, a frame each: the walk over its posterior, the belief, and the raster.

    `axes` are three axes of one figure, in that order. Keep the result, and call `.save("walk.gif")`
    on it, or `.to_jshtml()` in a notebook.
    """
    session.require("walk")
    frames = range(len(session.walk))[rows] if isinstance(rows, slice) else None
    if not frames:
        raise InputError(f"rows must be a slice that keeps some of the session's {len(session.walk)} rows")
    interval = 1000 / as_number("fps", fps, 0, 1000, above=True)
    if axes is None:
        from matplotlib import pyplot

        _, panels = pyplot.subplot_mosaic(
            "WB;WR", figsize=(9, 4.2), height_ratios=(1, 2), layout="constrained"
        )
        axes = [panels[name] for name in "WBR"]
    if len(axes) != 3:
        raise InputError("axes must be three: for the walk, the belief and the raster")
    updates = [
        draw(ax, session) for draw, ax in zip((_walk_panel, _belief_panel, _raster_panel), axes, strict=True)
    ]

    def show(row: int) -> list:
        for update in updates:
            update(row)
        return []

    show(frames[0])
    return FuncAnimation(axes[0].figure, show, frames, interval=interval)  # type: ignore[arg-type]
