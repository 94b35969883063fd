"""Puts a session's cells and an animal's spikes into the same ticks of the animal's clock, a theta cycle each."""

from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.analysis.places import firing_of, summed_at
from pocml_snn.analysis.session import Session
from pocml_snn.readers.notes import warn
from pocml_snn.readers.spikes import Spikes
from pocml_snn.worlds.trajectory import MOST_CYCLES, THETA_PERIOD

TICK = THETA_PERIOD
LEAST_COVER, AMPLE_COVER = 0.5, 0.9  # of the running time
LONGER, SLOWEST = 30, 0.05  # spikes that last so many tracks, at so few hertz, are not timed in seconds
SILENT_SECONDS, SILENT_SPIKES = 10.0, 100  # a gap in a recording is longer, and would have held more


class Ticks(NamedTuple):
    """When each tick `ends`, the animal's `positions` in its middle, and the session's `steps` that they fall in."""

    ends: Array
    positions: Array
    steps: Array


def ticks_of(session: Session) -> Ticks:
    """Along a binned track, the model's step lasts as long as the animal stayed in the bin."""
    if session.positions is None or not (session.continuous or session.tracker_times is not None):
        raise InputError(
            "this run has no animal's times and positions; compare takes a run with --track, "
            "or with a --trajectory that has x and y"
        )
    if session.continuous:
        if session.clock_shifts.any():
            raise InputError(
                "the run's clock goes back between episodes, so a spike's time does not tell its place"
            )
        steps = np.flatnonzero(~session.cycles.starts)
        return Ticks(session.times[steps], session.places_at(session.times[steps] - TICK / 2), steps)
    entered = np.asarray(session.tracker_times)
    if np.ptp(entered) > TICK * MOST_CYCLES / 10:
        raise InputError(f"the track's test lasts {np.ptp(entered):,.0f}, so its times are not in seconds")
    ends = np.arange(entered[0] + TICK, entered[-1], TICK)
    steps = np.searchsorted(entered, ends - TICK / 2) - 1
    ends, steps = (each[~session.walk.starts[steps + 1]] for each in (ends, steps))
    return Ticks(
        ends, np.column_stack([np.interp(ends - TICK / 2, entered, x) for x in session.positions.T]), steps
    )


def counted(cells: Array, times: Array, ends: Array, count: int, levels: Array | None = None) -> Array:
    """Return the spikes by tick and cell."""
    ticks = np.searchsorted(ends, times, side="right").clip(max=len(ends) - 1)
    inside = (times >= ends[ticks] - TICK) & (times < ends[ticks])
    weights = None if levels is None else levels[inside]
    return summed_at(ticks[inside], cells[inside], (len(ends), count), weights).astype(float)


def model_counts(session: Session, steps: Array) -> tuple[Array, tuple[str, ...]]:
    """Return the spikes of the model's hippocampal cells in these steps, and their labels."""
    (cells, times, levels), labels = (
        firing_of(session, session.hippocampal),
        session.cell_labels[session.hippocampal],
    )
    own, repeats = np.unique(steps, return_inverse=True)
    return counted(cells, times + 1e-6, session.times[own], len(labels), levels)[repeats], labels


def _refuse_other_clock(spikes: Spikes, ends: Array, cover: float) -> None:
    first, last, lasting = spikes.times.min(), spikes.times.max(), ends[-1] - ends[0]
    both = f"the spikes run from {first:,.1f} to {last:,.1f}, and the track from {ends[0]:,.1f} to {ends[-1]:,.1f} s"
    if last - first > LONGER * lasting and np.median(np.bincount(spikes.units)) / (last - first) < SLOWEST:
        raise InputError(
            f"{both}, so the spikes seem to be in another unit than seconds. Give their ticks per second as "
            "--sample-rate: 1000 for milliseconds, or the rate of the samples"
        )
    if cover < LEAST_COVER:
        raise InputError(
            f"{both}, so they cover {cover:.0%} of the running, and seem to be on another clock or in another unit. "
            "Both must be in seconds; give those to add to the spikes as --offset"
        )


def recorded(spikes: Spikes, ends: Array) -> Array:
    """True on those of these ticks in which all units were being recorded. Spikes on another clock are refused."""
    times = np.sort(spikes.times)
    after = np.searchsorted(times, ends - TICK / 2)
    within = (after > 0) & (after < len(times))
    _refuse_other_clock(spikes, ends, within.mean())
    longest = max(SILENT_SECONDS, SILENT_SPIKES * np.ptp(ends) / max(np.ptp(after), 1))
    within &= np.diff(times, prepend=times[0], append=times[-1])[after] < longest
    for spans in spikes.observed:
        begun, stopped = (np.searchsorted(np.sort(edges), ends - TICK / 2) for edges in spans.T)
        within &= begun > stopped
    if within.mean() < AMPLE_COVER:
        warn(
            f"the spikes cover {within.mean():.0%} of the running, and the rest is left out. "
            "If the recording had no such gap, it is on another clock"
        )
    return within
