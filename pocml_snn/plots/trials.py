"""Activity along trials: one cell's, the selective cells', and the population's."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pocml_snn.analysis import PopulationCorrelation, Selectivity, TrialActivity
from pocml_snn.plots.style import OTHER_COLOURS, cell_number, literal, new_axes

MOST_TICKS = 40


def trial_tuning(activity: TrialActivity, cell: int | str, ax: Axes | None = None) -> Axes:
    """Draw one cell's mean activity along each kind of trial, with its standard error. `cell` is an index or label."""
    index = cell_number(cell, labels := activity.cell_labels)
    ax, lines = new_axes(ax), []
    for kind, colour in zip(activity.seen, itertools.cycle(OTHER_COLOURS)):
        trials = activity.of_kind(kind)[:, :, index]
        steps, mean = np.arange(trials.shape[1]), trials.mean(axis=0)
        lines += ax.plot(steps, mean, "o-", color=colour, markersize=3)
        if len(trials) > 1:
            error = trials.std(axis=0, ddof=1) / np.sqrt(len(trials))
            ax.fill_between(steps, mean - error, mean + error, color=colour, alpha=0.25, linewidth=0)
    ax.legend(lines, map(literal, activity.seen), frameon=False, fontsize=8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="step of the trial", ylabel="mean activity", title=literal(labels[index]))
    return ax


def field_by_lap(activity: TrialActivity, cell: int | str, ax: Axes | None = None) -> Axes:
    """Draw one cell's activity with a line for each trial, from the top down, and mark its plateaus."""
    index, ax = cell_number(cell, activity.cell_labels), new_axes(ax)
    laps, steps = (values := activity.values[:, :, index]).shape
    extent = -0.5, steps - 0.5, laps + 0.5, 0.5
    image = ax.imshow(values, aspect="auto", cmap="Greys", vmin=0, interpolation="nearest", extent=extent)
    image.set_clim(0, np.nanmax(values) or 1)
    ax.figure.colorbar(image, ax=ax, label="activity")
    if activity.plateaus is not None and (begun := activity.plateaus[:, :, index]).any():
        lap, step = begun.nonzero()
        ax.plot(step, lap + 1, "v", color=OTHER_COLOURS[1], markersize=6, label="plateau")
        ax.legend(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="step of the lap", ylabel="lap")
    ax.set_title(literal(activity.cell_labels[index]), loc="left")
    return ax


def selective_cells(found: Selectivity, ax: Axes | None = None) -> Axes:
    """Draw the mean activity of the splitter or lap cells at the tested steps, with a block for each kind."""
    ax, width = new_axes(ax), len(found.steps)
    if len(found.cells):
        rows = found.means[:, :, found.cells].reshape(-1, len(found.cells)).T
        image = ax.imshow(rows, aspect="auto", cmap="Greys", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, label="mean activity")
    for block in range(1, len(found.kinds)):
        ax.axvline(block * width - 0.5, color=OTHER_COLOURS[0], linewidth=1)
    ax.set_xlim(-0.5, len(found.kinds) * width - 0.5)
    ax.set_xticks((np.arange(len(found.kinds)) + 0.5) * width - 0.5, map(literal, found.kinds))
    shown = range(0, len(found.cells), len(found.cells) // MOST_TICKS + 1)
    ax.set_yticks(shown, [literal(found.cell_labels[found.cells[row]]) for row in shown], fontsize=6)
    ax.set(xlabel="tested steps, by kind", title=f"{len(found.cells)} of {len(found.p)} cells")
    return ax


def correlation_matrix(correlation: PopulationCorrelation, ax: Axes | None = None) -> Axes:
    """Draw the correlation between each step of one kind of trial and each of another. Grey is undefined."""
    ax = new_axes(ax)
    ax.set_facecolor("0.7")
    image = ax.imshow(correlation.matrix, vmin=-1, vmax=1, cmap="RdBu_r", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="correlation of population vectors")
    for axis, kind, seen in zip((ax.yaxis, ax.xaxis), correlation.kinds, correlation.seen, strict=True):
        axis.set_label_text(f"steps of {literal(kind)} trials")
        if len(seen) <= MOST_TICKS:
            axis.set_ticks(range(len(seen)), [literal(symbol, 8) for symbol in seen], fontsize=6)
    if max(map(len, correlation.seen[1])) > 1:
        ax.tick_params(axis="x", labelrotation=90)
    return ax
