"""Recorded units beside the model's cells."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import unknown_name
from pocml_snn.plots.space import in_unit, rate_image
from pocml_snn.plots.style import COLOURS, cell_number, cell_title, new_axes
from pocml_snn.recordings import Course, Population, Similarity

MEASURES = {
    "information": "spatial information (bits/spike)",
    "field_size": "field size",
    "directionality": "directionality",
    "errors": "decoding error",
}


def _colour(source: str) -> str:
    return COLOURS.get(source, "0.15")


def cell_map(course: Course, population: Population, cell: int | str, ax: Axes | None = None) -> Axes:
    """Draw one cell's rate over the floor, or along a track with a line for each heading."""
    ax, number = new_axes(ax), cell_number(cell, population.labels)
    if course.linear:
        ways = population.maps[None] if population.maps_by_heading is None else population.maps_by_heading
        for rates, style, label in zip(
            ways[:, number], ("-", "--"), "→←" if len(ways) > 1 else " ", strict=False
        ):
            ax.plot(course.centres, rates, style, color="0.2", linewidth=1, label=label)
        ax.set(xlabel=in_unit("position", course.unit), ylabel="Hz", ylim=(0, None))
    else:
        (left, *_, right), (bottom, *_, top) = course.edges
        rate_image(ax, population.maps[number].T, (left, right, bottom, top), course.unit)
    ax.set_title(cell_title(population.labels[number]), fontsize=9)
    return ax


def sorted_maps(course: Course, population: Population, ax: Axes | None = None) -> Axes:
    """Draw each cell's rate along a track over its peak, in the order of the peaks, with the two headings apart."""
    ax, ways = (
        new_axes(ax),
        population.maps[None] if population.maps_by_heading is None else population.maps_by_heading,
    )
    rates = np.hstack(list(ways))
    rates = (rates / np.nanmax(rates, axis=1, keepdims=True))[
        np.argsort(np.nanargmax(population.maps, axis=1))
    ]
    image = ax.imshow(
        rates, aspect="auto", extent=(0, len(ways), len(rates), 0), vmin=0, interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="rate / peak")
    ax.axvline(1, color="white", linewidth=1.5)
    ax.set_xticks(np.arange(len(ways)) + 0.5, ["running →", "running ←"] if len(ways) > 1 else [""])
    length = in_unit(f"{course.edges[0][-1]:.3g}", course.unit)
    ax.set(xlabel=f"position, from 0 to {length} in each", ylabel="cells")
    return ax


def measure_distributions(
    course: Course, populations: Mapping[str, Population], measure: str, ax: Axes | None = None
) -> Axes:
    """Draw the cumulative distribution of `information`, `field_size`, `directionality` or `errors` in each."""
    if measure not in MEASURES:
        raise unknown_name("measure", measure, MEASURES)
    ax, area = new_axes(ax), "²" * (measure == "field_size" and not course.linear)
    for source, own in populations.items():
        if len(values := (values := getattr(own, measure))[np.isfinite(values)]):
            ax.ecdf(values, color=_colour(source), label=f"{source} ({len(own.labels)} cells)")
    unit = course.unit and course.unit + area if measure in ("field_size", "errors") else None
    ax.set(
        xlabel=in_unit(MEASURES[measure], unit),
        ylabel=f"share of {'windows' if measure == 'errors' else 'cells'}",
    )
    ax.set_xlim(left=0)
    return ax


def code_likeness(similarity: Similarity, side: str = "animal", ax: Axes | None = None) -> Axes:
    """Draw how alike each two places are in the code of the "animal" or the "model"."""
    if side not in ("animal", "model"):
        raise unknown_name("side", side, ("animal", "model"))
    ax, likeness = new_axes(ax), getattr(similarity, side)
    reach = np.nanquantile(abs(likeness), 0.99)
    image = ax.imshow(likeness, cmap="RdBu_r", vmin=-reach, vmax=reach, origin="lower")
    ax.figure.colorbar(image, ax=ax, label="likeness")
    ax.set(xlabel="bin (on a track: →, then ←)", ylabel="bin")
    return ax


def similarity_bars(similarities: Mapping[str, Similarity], ax: Axes | None = None) -> Axes:
    """Draw each engine's similarity to the animal, between the null and the noise ceiling."""
    ax, own = new_axes(ax), list(similarities.values())
    places = np.arange(len(own))
    ax.bar(list(similarities), [each.value for each in own], 0.5, color=list(map(_colour, similarities)))
    for name, label, style in (("ceiling", "ceiling", "-"), ("null", "null (95%)", ":")):
        levels = [getattr(each, name) for each in own]
        ax.hlines(levels, places - 0.4, places + 0.4, color="0.1", ls=style, label=label)
    ax.set(ylabel="similarity of the codes", ylim=(min(0, *(each.value for each in own)), 1.15))
    ax.set_yticks([tick for tick in np.linspace(-1, 1, 9) if tick >= ax.get_ylim()[0]])
    ax.legend(
        frameon=False,
        fontsize=8,
        ncols=2,
        loc="upper center",
        borderaxespad=0,
        columnspacing=0.8,
        handlelength=1,
    )
    return ax


def encoding_scatter(encodings: Mapping[str, Array], ax: Axes | None = None) -> Axes:
    """Draw each unit's held-out bits per spike from each engine's cells, against those from position."""
    ax = new_axes(ax)
    ax.axline((0, 0), slope=1, color="0.7", linewidth=0.8)
    for source in (name for name in encodings if name in COLOURS):
        ax.plot(encodings["position"], encodings[source], ".", color=_colour(source), label=source)
    ax.set(xlabel="bits/spike from position", ylabel="bits/spike from the model")
    return ax
