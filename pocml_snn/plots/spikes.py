"""Rasters, and the phase shift by which an action is bound."""

import numpy as np
from matplotlib.axes import Axes

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.analysis.gathering import cell_labels
from pocml_snn.model.outcomes import Recording, Replay
from pocml_snn.plots.style import COLOURS, literal, new_axes

BANDS = {  # height, colour and name, from the bottom up
    "observation_cells": (1, "#009E73", "observation"),
    "action_cells": (0.6, "#CC79A7", "action"),
    "oscillators": (4, "0.15", "oscillators"),
    "state_cells": (1.2, COLOURS["spiking"], "state"),
    "prediction_cells": (1, COLOURS["rate"], "prediction"),
}


def _phase_slot_times(recording: Recording, features: int, row: int) -> Array:
    """When each oscillator fired in a row's phase slot, as a share of the slot; NaN if it did not.

    A pair of spikes lies to either side of the phase, so their circular mean is taken.
    """
    if "oscillators" not in recording.spikes:
        raise InputError('this recording lacks the spikes of "oscillators"')
    cells, times = recording.spikes["oscillators"]
    slots = times / timing.SLOT_SECONDS - (row * timing.SLOTS + timing.PHASE_SLOT)
    inside = (slots >= 0) & (slots < 1)
    turns = np.zeros(features, dtype=complex)
    np.add.at(turns, cells[inside], np.exp(2j * np.pi * slots[inside]))
    return np.where(turns != 0, np.angle(turns) / (2 * np.pi) % 1, np.nan)


def raster(
    recording: Recording, cognitive_map: CognitiveMap, rows: range = range(1, 5), ax: Axes | None = None
) -> Axes:
    """Plot every recorded population over consecutive rows, a theta cycle each.

    Oscillators are sorted by their spike in the first row, so that place shows as a line whenever it returns.
    """
    ax = new_axes(ax)
    labels, base, ticks = cell_labels(cognitive_map), 0.0, {}
    begin, end = rows.start * timing.CYCLE_SECONDS, rows.stop * timing.CYCLE_SECONDS
    for population in (name for name in BANDS if name in recording.spikes):
        (height, colour, name), (cells, times) = BANDS[population], recording.spikes[population]
        inside = (times >= begin) & (times < end)
        places = np.arange(max(len(labels[population]), cells.max(initial=0) + 1))  # counting adds cells
        if population == "oscillators":
            places = np.argsort(np.argsort(_phase_slot_times(recording, len(places), rows.start)))
        heights = base + height * (places[cells[inside]] + 0.5) / len(places)
        marker, size = (".", 1.5) if population == "oscillators" else ("|", 6)
        ax.plot(
            1000 * times[inside], heights, marker, color=colour, markersize=size, markeredgewidth=size / 4
        )
        ticks[base + height / 2] = name
        base += height + 0.3
        ax.axhline(base - 0.15, color="0.85", linewidth=0.5)
    for row in rows:
        ax.axvline(1000 * row * timing.CYCLE_SECONDS, color="0.6", linewidth=0.6)
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set(xlim=(1000 * begin, 1000 * end), ylim=(-0.2, base), xlabel="time (ms)")
    return ax


def binding(
    recording: Recording, cognitive_map: CognitiveMap, row: int, action: str, ax: Axes | None = None
) -> Axes:
    """Plot how much earlier each oscillator fired in `row` than in the row before, against its Ψ of `action`.

    Binding is phase addition, so the points lie on the diagonal if `action` is the move that led to `row`.
    """
    if action not in cognitive_map.action_labels:
        raise unknown_name("action", action, cognitive_map.action_labels)
    ax = new_axes(ax)
    psi = cognitive_map.psi[cognitive_map.action_labels.index(action)]
    before, after = (_phase_slot_times(recording, len(psi), number) for number in (row - 1, row))
    advance = 2 * np.pi * (before - after)
    wrapped = [(phase + np.pi) % (2 * np.pi) - np.pi for phase in (psi, advance)]
    ax.plot([-np.pi, np.pi], [-np.pi, np.pi], color="0.7", linewidth=0.8)
    ax.plot(*wrapped, ".", color="0.15", markersize=2)
    for set_ticks in (ax.set_xticks, ax.set_yticks):
        set_ticks([-np.pi, 0, np.pi], ["−π", "0", "π"])
    ax.set(xlabel=f"synaptic phase Ψ of “{literal(action)}”", ylabel="advance of the spike's phase")
    return ax


def replay_raster(replay: Replay, ax: Axes | None = None, *, steps: int = 30) -> Axes:
    """Plot the link cells' spikes over a replay's last `steps` rows, and over the same rows in reverse.

    Cells are sorted by when they first lead a row. An earlier spike in its row stands for more, and is darker.
    """
    if "link_cells" not in replay.spikes:
        raise InputError('this replay lacks the spikes of "link_cells"')
    ax, span = new_axes(ax), min(steps, len(replay.rows)) * timing.SLOT_SECONDS
    cells, times = replay.spikes["link_cells"]
    inside = (times >= replay.turn - span) & (times < replay.turn + span)
    cells, times = cells[inside], times[inside]
    slots, latency = np.divmod(times / timing.SLOT_SECONDS, 1)
    leaders = cells[np.unique(slots, return_index=True)[1]]
    order = {cell: rank for rank, cell in enumerate(dict.fromkeys([*leaders.tolist(), *cells.tolist()]))}
    heights = [order[cell] for cell in cells.tolist()]
    ax.scatter(
        1000 * (times - replay.turn), heights, c=latency, cmap="gray", vmin=0, vmax=1.15, marker="|", s=30
    )
    ax.axvline(0, color="0.6", linewidth=0.6)
    for place, direction in ((0.25, "forward"), (0.75, "in reverse")):
        ax.text(place, 1.01, direction, ha="center", va="bottom", fontsize=9, transform=ax.transAxes)
    ax.set(
        xlim=(-1020 * span, 1000 * span),
        xlabel="time from the turn (ms)",
        ylabel="link cell, in order of firing",
    )
    return ax
