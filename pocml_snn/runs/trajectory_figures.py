"""The figures that a continuous run writes. Cells are chosen by their order, never by how well they look."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from pocml_snn import analysis, plots
from pocml_snn._support.arrays import Array
from pocml_snn.analysis.session import Session
from pocml_snn.plots.style import COLOURS, panels

SHOWN = 6
Sessions = Mapping[str, Session]


def _spaced(cells: Array, count: int = SHOWN) -> list[int]:
    return [int(part[len(part) // 2]) for part in np.array_split(cells, count) if len(part)]


def _shown_cells(session: Session, population: str) -> list[int]:
    """Place cells at even steps in the order of recruitment, and the first grid cell of each scale."""
    fired = np.unique(session.firing(population)[0])
    if population == "grid_cells":
        fired = fired[np.unique(session.grid_spacings[fired], return_index=True)[1]]
    return _spaced(fired)


def _path(sessions: Sessions, estimates: Mapping[str, Array]) -> Figure:
    figure, (axes,) = panels(1, len(sessions) + bool(estimates), size=(4.0, 4.0))
    for (engine, session), ax in zip(sessions.items(), axes, strict=False):
        plots.decoded_path(session, ax).set_title(f"{engine}: the test")
    if estimates:
        plots.decoding_errors(session, estimates, axes[-1])
    return figure


def _cells(sessions: Sessions, populations: tuple[str, ...], draw: Callable[..., object]) -> Figure | None:
    rows = [
        (session, population, cells)
        for population in populations
        for session in sessions.values()
        if (cells := _shown_cells(session, population))
    ]
    if not rows:
        return None
    figure, axes = panels(len(rows), max(len(cells) for *_, cells in rows), size=(2.0, 2.1))
    for (session, population, cells), row in zip(rows, axes, strict=True):
        maps = analysis.field_maps(session, population)
        for cell, ax in zip(cells, row, strict=False):
            draw(maps, cell, ax)
        for ax in row[len(cells) :]:
            ax.set_axis_off()
        row[0].set_ylabel(f"{session.engine}: {population.replace('_', ' ')}\n{row[0].get_ylabel()}".strip())
    return figure


def _precession(sessions: Sessions) -> Figure | None:
    if "spiking" not in sessions:
        return None
    found = analysis.precession(sessions["spiking"])
    if not len(fitted := np.flatnonzero(np.isfinite(found.correlation))):
        return None
    cells = _spaced(fitted, 4)
    figure, (axes,) = panels(1, len(cells) + 1, size=(2.6, 2.6))
    for cell, ax in zip(cells, axes, strict=False):
        plots.phase_against_position(found, cell, ax)
    axes[-1].hist(found.correlation[fitted], np.linspace(-1, 1, 21), color=COLOURS["spiking"])
    axes[-1].set(xlabel="circular-linear correlation, ρ", ylabel="place cells")
    axes[-1].set_title(f"{len(fitted)} of {len(found.correlation)} have enough spikes", fontsize=9)
    return figure


def drawers_of(sessions: Sessions, estimates: Mapping[str, Array]) -> dict[str, Callable[[], Figure | None]]:
    return {
        "path": partial(_path, sessions, estimates),
        "rate-maps": partial(_cells, sessions, ("place_cells", "grid_cells"), plots.field_map),
        "autocorrelograms": partial(_cells, sessions, ("grid_cells",), plots.autocorrelogram_map),
        "precession": partial(_precession, sessions),
    }
