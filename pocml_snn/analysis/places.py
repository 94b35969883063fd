"""Firing over space: rate maps, spatial information and remapping."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.analysis.session import Session
from pocml_snn.components.value import CODE_RANGE

SLOTS = {
    "belief": timing.BELIEF_SLOT,
    "phase": timing.PHASE_SLOT,
    "prior": timing.PRIOR_SLOT,
    "posterior": timing.POSTERIOR_SLOT,
}


class Binned(Protocol):
    """Rates by cell and place, and the seconds at each place: `RateMaps`, or the `FieldMaps` of continuous space."""

    @property
    def rates(self) -> Array: ...

    @property
    def occupancy(self) -> Array: ...


@dataclass(frozen=True, eq=False)
class RateMaps:
    """`rates[cell, place]` is in hertz, and NaN at a place never visited.

    `occupancy` is the seconds of model time at each place. `positions` has each place's (x, y), if known, in
    the `unit` of a track. `neighbours` has the pairs of places between which the walk moved.
    """

    rates: Array
    occupancy: Array
    cell_labels: tuple[str, ...]
    place_labels: tuple[str, ...]
    positions: Array | None = None
    unit: str | None = None
    neighbours: Array | None = None


@dataclass(frozen=True, eq=False)
class Remapping:
    """Two environments compared, over the cells in both and the places visited in both.

    Per cell, `spatial_correlation` is Pearson's r between its two maps, and `rate_overlap` its lower
    mean rate over its higher. Per place, `population_correlation` is r between the two vectors of
    rates. Each is NaN where it is undefined, as for a silent cell.
    """

    spatial_correlation: Array
    rate_overlap: Array
    population_correlation: Array
    cell_labels: tuple[str, ...]
    place_labels: tuple[str, ...]


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, with NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def places_of(session: Session) -> Array:
    """Return the true state on each row."""
    session.require("walk")
    if session.walk.states is None:
        raise InputError("this session's walk has no states, so where the spikes fell is not known")
    return session.walk.states


def summed_at(cells: Array, places: Array, shape: tuple[int, ...], weights: Array | None = None) -> Array:
    """Sum `weights` over events, by cell and place. `shape` is the cells and then the places, which count flat."""
    flat = np.ravel_multi_index((cells.astype(int), places), (shape[0], math.prod(shape[1:])))
    return np.bincount(flat, weights, math.prod(shape)).reshape(shape)


def sum_by_place(
    session: Session, population: str, weights: Array | None = None, spikes: tuple[Array, Array] | None = None
) -> Array:
    """Return the sum of `weights` over the spikes of each cell at each place: by default, those recorded."""
    cells, times = spikes or session.spikes_of(population)
    shape = len(session.cell_labels[population]), len(session.walk.state_labels)
    return summed_at(cells, places_of(session)[(times // timing.CYCLE_SECONDS).astype(int)], shape, weights)


def spikes_in_slot(times: Array, slot: str | None) -> Array:
    """True for the spikes in one quarter of the theta cycle; for all, if `slot` is `None`."""
    if slot is None:
        return np.ones(len(times), dtype=bool)
    if slot not in SLOTS:
        raise unknown_name("slot", slot, SLOTS)
    return times // timing.SLOT_SECONDS % timing.SLOTS == SLOTS[slot]


def _coded_shares(session: Session) -> dict[str, dict[str, Array]]:
    """What each population codes in each slot."""

    def a_row_late(shares: Array) -> Array:
        return np.vstack([0 * shares[:1], shares[:-1]])

    return {
        "state_cells": {
            "belief": a_row_late(session.posteriors) * ~session.walk.starts[:, None],
            "prior": session.priors,
            "posterior": session.posteriors,
        },
        "prediction_cells": {"posterior": session.predictions * session.priors.any(axis=1, keepdims=True)},
    } | ({} if session.contexts is None else {"context_cells": {"belief": a_row_late(session.contexts)}})


def _spikes_implied(session: Session, population: str) -> tuple[Array, Array]:
    """The rate engine's stand-in: a spike, in the middle of its slot, for each share that a latency could code."""
    if session.named(population) not in (coded := _coded_shares(session)):
        return session.spikes_of(population)
    least, cells, times = math.exp(-session.parameters.get("code_range", CODE_RANGE)), [], []
    for slot, shares in coded[population].items():
        rows, fired = np.nonzero(shares > least * np.linalg.norm(shares, 4, axis=1, keepdims=True))
        cells.append(fired)
        times.append((rows * timing.SLOTS + SLOTS[slot] + 0.5) * timing.SLOT_SECONDS)
    return np.concatenate(cells), np.concatenate(times)


def populations_firing(session: Session) -> list[str]:
    """Those that `firing_of` knows."""
    implied = _coded_shares(session) if session.engine == "rate" and not session.continuous else ()
    return [name for name in session.cell_labels if name in (*session.spikes, *session.activity, *implied)]


def firing_of(session: Session, population: str) -> tuple[Array, Array, Array]:
    """Return (cells, times, levels) from either engine, on either clock."""
    if session.continuous or session.engine != "rate":
        return session.firing(population)
    cells, times = _spikes_implied(session, population)
    return cells, times, np.ones(len(cells))


def rate_maps(session: Session, population: str = "state_cells", *, slot: str | None = None) -> RateMaps:
    """Return each cell's spikes at each place, over the time spent there. Nothing is smoothed.

    A place is a true state of the walk. `slot` keeps the spikes of one quarter of the theta cycle:
    "belief" (which replays the place just left), "phase", "prior" or "posterior". On the rate engine, a state,
    prediction or context cell counts as firing wherever its share is large enough for a latency to code.
    """
    places, labels = places_of(session), session.walk.state_labels
    spikes = (_spikes_implied if session.engine == "rate" else Session.spikes_of)(session, population)
    occupancy = np.bincount(places, minlength=len(labels)) * timing.CYCLE_SECONDS
    rates = ratio(sum_by_place(session, population, spikes_in_slot(spikes[1], slot), spikes), occupancy)
    layout = session.place_positions, session.unit, session.walk.moves[:, ::2]
    return RateMaps(rates, occupancy, session.cell_labels[population], labels, *layout)


def _mean_rates(rates: Array, occupancy: Array) -> Array:
    return np.nan_to_num(rates) @ occupancy / occupancy.sum()


def spatial_information(maps: Binned) -> Array:
    """Return each cell's Skaggs information in bits per spike, and NaN for a silent cell.

    It is Σ p (r / r̄) log₂(r / r̄) over places, with no correction for the upward bias of few spikes.
    """
    occupancy = maps.occupancy.ravel()
    rates = np.nan_to_num(maps.rates).reshape(-1, len(occupancy))
    relative = ratio(rates, _mean_rates(rates, occupancy)[:, None])
    return (relative * np.log2(np.where(relative > 0, relative, 1))) @ occupancy / occupancy.sum()


def _correlations(first: Array, second: Array) -> Array:
    """Pearson's r between matching rows."""
    varied = (np.ptp(first, axis=1) > 0) & (np.ptp(second, axis=1) > 0)
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    scale = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.clip(ratio((first * second).sum(axis=1), scale * varied), -1, 1)


def _visited(maps: RateMaps) -> dict[str, int]:
    return {label: place for place, label in enumerate(maps.place_labels) if maps.occupancy[place] > 0}


def remapping(first: RateMaps, second: RateMaps) -> Remapping:
    """Compare one population's rate maps in two environments. Cells and places are matched by label."""
    cell_numbers = [{label: cell for cell, label in enumerate(maps.cell_labels)} for maps in (first, second)]
    place_numbers = [_visited(first), _visited(second)]
    cells = tuple(label for label in cell_numbers[0] if label in cell_numbers[1])
    places = tuple(label for label in place_numbers[0] if label in place_numbers[1])
    if not cells or len(places) < 2:
        raise InputError(
            f"the two sets of maps share {len(cells)} cells and {len(places)} visited places, by label; "
            "remapping needs a cell and two places"
        )
    rates, means = [], []
    for maps, rows, columns in zip((first, second), cell_numbers, place_numbers, strict=True):
        shared = [columns[label] for label in places]
        rates.append(maps.rates[np.ix_([rows[label] for label in cells], shared)])
        means.append(_mean_rates(rates[-1], maps.occupancy[shared]))
    return Remapping(
        _correlations(rates[0], rates[1]),
        ratio(np.min(means, axis=0), np.max(means, axis=0)),
        _correlations(rates[0].T, rates[1].T),
        cells,
        places,
    )
