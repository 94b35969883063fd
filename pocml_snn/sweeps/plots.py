"""Plots of a sweep. Only seeds are ever pooled, so a bar is the spread over seeds and nothing else."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pocml_snn.plots.style import COLOURS, OTHER_COLOURS, literal, new_axes

Rows = Sequence[dict[str, Any]]
SHOWN = ("accuracy", "next_observation_confidence", "distance_ratio", "train_seconds")
PALETTE = (*OTHER_COLOURS, "#000000", "#999999", *COLOURS.values())
MOST_PANEL_ROWS = 12


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def numeric_columns(rows: Rows, varied: Sequence[str]) -> list[str]:
    names = (name for name in rows[0] if name not in varied)
    return [name for name in names if any(isinstance(row[name], int | float) for row in rows)]


def _condition(row: dict[str, Any], varied: Sequence[str], against: str) -> str:
    others = (name for name in varied if name not in ("seed", "engine", against) and row[name] is not None)
    return ", ".join(f"{name} = {row[name]}" for name in others)


def _place_axis(ax: Axes, values: list[Any]) -> dict[str, float]:
    """Return where each value lies: numbers at their value, and anything else in the order given."""
    if all(map(_is_number, values)):
        above = sorted(value for value in values if value > 0)
        gaps = np.diff(above)
        geometric = len(gaps) > 1 and gaps[-1] > 3 * gaps[0]
        if geometric and min(values) > 0:
            ax.set_xscale("log")
        elif geometric and min(values) == 0:
            ax.set_xscale("symlog", linthresh=above[0], linscale=0.4)
        if len(values) <= 8:
            ax.set_xticks(values, [f"{value:g}" for value in values])
            ax.minorticks_off()
        return {str(value): value for value in values}
    labels = [literal("default" if value is None else str(value)) for value in values]
    slanted = len(values) > 2
    ax.set_xticks(range(len(values)), labels, rotation=25 * slanted, ha="right" if slanted else "center")
    ax.set_xlim(-0.5, len(values) - 0.5)
    return {str(value): place for place, value in enumerate(values)}


def _draw(ax: Axes, rows: Rows, varied: Sequence[str], figure: str, against: str) -> None:
    values = list({str(row[against]): row[against] for row in rows}.values())
    if all(value is None or _is_number(value) for value in values):
        values = [value for value in values if value is not None]  # a rule that lacks this parameter
    places, joined = _place_axis(ax, values) if values else {}, all(map(_is_number, values))
    colours = dict(zip(dict.fromkeys(_condition(r, varied, against) for r in rows), cycle(PALETTE)))
    lines: defaultdict[tuple[str, str], defaultdict[float, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for row in rows:
        if row[figure] is not None and str(row[against]) in places:
            line = lines[_condition(row, varied, against), row["engine"]]
            line[places[str(row[against])]].append(float(row[figure]))
    for number, ((condition, engine), samples) in enumerate(lines.items()):
        shift = 0 if joined or against == "engine" else 0.5 * ((number + 0.5) / len(lines) - 0.5)
        xs = sorted(samples)
        colour = colours[condition] if len(colours) > 1 else COLOURS[engine]
        ax.errorbar(
            np.add(xs, shift),
            [np.mean(samples[x]) for x in xs],
            np.array([np.std(samples[x], ddof=1) if samples[x][1:] else 0 for x in xs]),
            color=colour,
            linestyle=("-" if engine == "spiking" else "--") if joined else "",
            marker="o" if engine == "spiking" else "s",
            markerfacecolor=colour if engine == "spiking" else "none",
            markersize=5,
            capsize=3,
            label=literal(", ".join(filter(None, (engine, condition))), 70),
        )
        seeds = np.array([(x + shift, value) for x in xs for value in samples[x]])
        ax.scatter(seeds[:, 0], seeds[:, 1], s=6, color=colour, alpha=0.35, linewidths=0)
    ax.set(xlabel=against, ylabel=figure.replace("_", " "))
    ax.ticklabel_format(axis="y", useOffset=False)


def plot_figure(rows: Rows, varied: Sequence[str], figure: str, against: str, ax: Axes | None) -> Axes:
    ax = new_axes(ax)
    _draw(ax, rows, varied, figure, against)
    ax.legend(frameon=False, fontsize="small")
    return ax


def overview(rows: Rows, varied: Sequence[str], against: str) -> Figure | None:
    """The main figures side by side, with a row of panels for each few conditions. `None` if all cells failed."""
    figures = [name for name in SHOWN if name in numeric_columns(rows, varied)]
    if not figures:
        return None
    conditions = list(dict.fromkeys(_condition(row, varied, against) for row in rows))
    groups = [conditions[first : first + 6] for first in range(0, len(conditions), 6)]
    shown = groups[:MOST_PANEL_ROWS]
    canvas = Figure(figsize=(3.3 * len(figures) + 2.5, 3 * len(shown) + 0.3), layout="constrained")
    for group, axes in zip(shown, canvas.subplots(len(shown), len(figures), squeeze=False), strict=True):
        chosen = [row for row in rows if _condition(row, varied, against) in group]
        for figure, ax in zip(figures, axes, strict=True):
            _draw(new_axes(ax), chosen, varied, figure, against)
        if (entries := axes[0].get_legend_handles_labels())[0]:
            axes[-1].legend(
                *entries, frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1)
            )
    seeds = len({row.get("seed") for row in rows})
    title = f"Mean and standard deviation over {seeds} seeds; a dot per seed" if seeds > 1 else "One seed"
    protocols = sorted({row["protocol"] for row in rows if row["protocol"]})
    title += f". Protocol: {', '.join(protocols)}"
    if failed := sum(row["status"] == "failed" for row in rows):
        title += f". {failed} of {len(rows)} rows failed, and are left out"
    if len(groups) > len(shown):
        title += f". The first {sum(map(len, shown))} of {len(conditions)} conditions"
    canvas.suptitle(title, fontsize="medium")
    return canvas
