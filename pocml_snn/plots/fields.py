"""Plots of the analyses of place and phase. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator

from pocml_snn._support.arrays import Array
from pocml_snn._support.schema import as_number
from pocml_snn.analysis import PhaseMaps, RateMaps, Remapping, ThetaLocking, spatial_information
from pocml_snn.plots.style import COLOURS, cell_number, cell_title, literal, new_axes, scale_bar

NO_DATA = "0.88"
PHASE_TICKS = (0, np.pi, 2 * np.pi), ("0", "π", "2π")
MOST_NAMED_PLACES, MOST_LAID_OUT = 24, 500


def place_centres(positions: Array | None, count: int) -> Array:
    """Return where to draw each place: at its position, or in a row if none is known."""
    return np.column_stack([np.arange(count), np.zeros(count)]) if positions is None else positions


def draw_places(ax: Axes, positions: Array | None, labels: tuple[str, ...], **style: Any) -> Any:
    """Draw a tile per place, and return the collection, whose `set_array` colours them."""
    centres = place_centres(positions, len(labels))
    known = centres[np.isfinite(centres).all(axis=1)]
    gaps = [np.diff(np.unique(values)) for values in known.T]
    # Tiles meet on a lattice, and stay large enough to see where places are scattered.
    smallest = np.ptp(known, axis=0).max() / max(len(known), 50) if len(known) > 1 else 1.0
    sides = [max(gap.min(), smallest) if len(gap) else np.nan for gap in gaps]
    size = np.nan_to_num(sides, nan=np.nanmin([*sides, max(smallest * 50, 1e-30)]))
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size / 2
    tiles = PolyCollection(list(centres[:, None] + corners), edgecolors="face", linewidths=0.2, **style)
    tiles.set_cmap(tiles.get_cmap().with_extremes(bad=NO_DATA))
    ax.add_collection(tiles)
    ax.margins(0)
    ax.autoscale_view()
    if positions is None:
        ax.set(xlabel="place", yticks=[])
        if len(labels) <= MOST_NAMED_PLACES:
            ax.set_xticks(range(len(labels)), [literal(label) for label in labels], rotation=90)
    else:
        ax.set(xlabel="x", ylabel="y", aspect="equal" if np.ptp(size) < size.min() else "auto")
    return tiles


def _draw_graph(ax: Axes, maps: RateMaps, **style: Any) -> Any:
    """Lay the places visited out by the moves between them."""
    import networkx  # late, since it is slow to import

    graph = networkx.Graph(np.asarray(maps.neighbours).tolist())
    graph.add_nodes_from(np.flatnonzero(maps.occupancy).tolist())
    whole = networkx.is_connected(graph) and len(graph) <= MOST_LAID_OUT
    layout = networkx.kamada_kawai_layout(graph) if whole else networkx.spring_layout(graph, seed=0)
    centres = np.array([layout.get(place, (np.nan, np.nan)) for place in range(len(maps.occupancy))])
    dots = ax.scatter(centres[:, 0], centres[:, 1], np.clip(3000 / len(graph), 8, 200))
    dots.set(**style)
    ax.add_collection(LineCollection(list(centres[maps.neighbours]), colors="0.7", linewidths=1, zorder=0))
    for place in graph if len(graph) <= MOST_NAMED_PLACES else ():
        label = literal(maps.place_labels[place], 10)
        ax.annotate(label, centres[place], (0, 8), textcoords="offset points", ha="center", fontsize=6)
    ax.margins(0.1)
    ax.set_axis_off()
    return dots


def rate_map(maps: RateMaps, cell: int | str, ax: Axes | None = None) -> Axes:
    """Draw the rate map of a cell, given by number or by label. Grey places were never visited.

    Each place is a tile. Where their positions are not known, they are the nodes of a graph of the moves made.
    """
    number, ax = cell_number(cell, maps.cell_labels), new_axes(ax)
    rates = maps.rates[number]
    style = {"array": rates, "clim": (0, np.nanmax(rates) or 1)}
    if maps.positions is None and maps.neighbours is not None:
        tiles = _draw_graph(ax, maps, **style)
    else:
        tiles = draw_places(ax, maps.positions, maps.place_labels, **style)
        tiles.set(edgecolor="white", linewidth=min(10 / len(rates) ** 0.5, 1.5))
    if maps.positions is not None:
        scale_bar(ax, maps.unit)
    ax.figure.colorbar(tiles, ax=ax, label="rate (Hz)", shrink=0.8)
    bits = spatial_information(maps)[number]
    verdict = "silent" if np.isnan(bits) else f"{bits:.1f} bits/spike"
    ax.set_title(f"{cell_title(maps.cell_labels[number])}: {verdict}")
    return ax


def phase_map(maps: PhaseMaps, oscillator: int, ax: Axes | None = None) -> Axes:
    """Draw an oscillator's firing phase over space. It fired no spike at the grey places."""
    number, ax = as_number("oscillator", oscillator, 0, len(maps.phases) - 1, whole=True), new_axes(ax)
    tiles = draw_places(
        ax, maps.positions, maps.place_labels, array=maps.phases[number], clim=(0, 2 * np.pi), cmap="hsv"
    )
    bar = ax.figure.colorbar(tiles, ax=ax, label="firing phase in gamma", shrink=0.8)
    bar.set_ticks(PHASE_TICKS[0], labels=PHASE_TICKS[1])
    ax.set_title(f"oscillator {number}")
    return ax


def _histogram(ax: Axes, values: Array, span: tuple[float, float] | None, name: str) -> Axes:
    defined = values[np.isfinite(values)]
    ax.hist(defined, bins=20, range=span, color=COLOURS["spiking"])
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=name, ylabel="cells")
    if undefined := len(values) - len(defined):
        ax.set_title(f"undefined for {undefined} of {len(values)} cells")
    return ax


def information_histogram(maps: RateMaps, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the cells' spatial information."""
    bits = spatial_information(maps)
    span = (0, 1.05 * np.nan_to_num(bits).max(initial=1))
    return _histogram(new_axes(ax), np.maximum(bits, 0), span, "spatial information (bits/spike)")


def remapping_histogram(comparison: Remapping, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the correlation between each cell's maps in two environments."""
    return _histogram(new_axes(ax), comparison.spatial_correlation, (-1, 1), "correlation between maps")


def theta_histogram(locking: ThetaLocking, cell: int | str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the spikes of one cell, or of the whole population, over the theta cycle."""
    number = None if cell is None else cell_number(cell, locking.cell_labels)
    ax = new_axes(ax)
    counts = locking.counts.sum(axis=0) if number is None else locking.counts[number]
    ax.stairs(counts, locking.edges, fill=True, color=COLOURS["spiking"])
    ax.set_xticks(*PHASE_TICKS)
    ax.set(xlabel="theta phase", ylabel="spikes", xlim=(0, 2 * np.pi))
    ax.set_title("all cells" if number is None else cell_title(locking.cell_labels[number]))
    return ax
