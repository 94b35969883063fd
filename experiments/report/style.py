"""The look that the studies' figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pocml_experiments.studies import Row, column, deviation, distinct

# The Okabe-Ito colours, which readers with any common colour blindness can tell apart.
COLOURS = {"rate": "#0072B2", "spiking": "#D55E00", "ceiling": "#000000", "chance": "#999999"}
OTHER_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9")


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (3.6, 2.8), **options: Any) -> Any:
    """Return a figure and its 2-D array of axes, each of `size` inches. No pyplot state is touched."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for axis in axes.flat:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_spread(axis: Axes, rows: Sequence[Row], x: str, y: str, **style: Any) -> None:
    """Plot the mean of `y` at each `x`, with bars of one standard deviation over the rows."""
    places = sorted(distinct(rows, x))
    samples = [column(rows, y, **{x: place}) for place in places]
    style = {"marker": "o", "markersize": 3.5, "capsize": 2, "elinewidth": 0.8, **style}
    axis.errorbar(places, [sample.mean() for sample in samples], list(map(deviation, samples)), **style)
