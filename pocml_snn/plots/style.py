"""The look that all figures share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from pocml_snn._support.errors import unknown_name
from pocml_snn._support.files import EDITABLE_TEXT
from pocml_snn._support.schema import as_number

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = {"rate": "#0072B2", "spiking": "#D55E00"}
OTHER_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9")


class EditableFigure(Figure):
    """Its text stays text in a PDF or an SVG, whoever saves it."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with rc_context(EDITABLE_TEXT):
            super().savefig(*args, **options)


def literal(text: object, longest: int = 24) -> str:
    """Return a user's label in the form that Matplotlib draws as it is, and not as mathematics."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    shown = shown if len(shown) <= longest else shown[: longest - 1] + "…"
    return shown.replace("$", r"\$")


def cell_number(cell: int | str, labels: Sequence[Any]) -> int:
    """Of a cell that is given by number or by label."""
    if not isinstance(cell, str):
        return as_number("cell", cell, 0, len(labels) - 1, whole=True)
    if cell not in labels:
        raise unknown_name("cell", cell, labels)
    return labels.index(cell)


def cell_title(label: object) -> str:
    """ "cell 3", for the label 3 or cell3."""
    return f"cell {literal(re.sub(r'^cell[ _]?(?=[0-9])', '', str(label)))}"


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def scale_bar(ax: Axes, unit: str | None) -> None:
    """Put a bar of a round length below a map, in place of its axes."""
    ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
    ax.spines[:].set_visible(False)
    most = np.ptp(ax.get_xlim()) / 2
    length = max(x for x in np.array([1, 2, 5]) * 10 ** np.floor(np.log10(most)) if x <= most * 1.001)
    label = f"{length:g} {literal(unit) if unit else 'unit' + 's' * bool(length != 1)}"
    style = {"frameon": False, "pad": 0, "borderpad": 0.3, "fontproperties": {"size": 8}}
    bar = AnchoredSizeBar(
        ax.transData, length, label, "upper left", bbox_to_anchor=(0, 0), bbox_transform=ax.transAxes, **style
    )
    bar.size_bar.get_children()[0].set_linewidth(2)
    ax.add_artist(bar).set_clip_on(False)


def new_axes(ax: Axes | None = None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=EditableFigure, layout="constrained").add_subplot()
    return tidy(ax)


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (3.6, 2.8), **options: Any) -> Any:
    """Return a figure and its 2-D array of axes, each of `size` inches. No pyplot state is touched."""
    figure = EditableFigure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for ax in axes.flat:
        tidy(ax)
    return figure, axes
