"""An animal's own clock: its unit, its resolution, and its gaps."""

import re

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.readers.notes import warn

SECONDS = {"s|secs?|seconds?": 1.0, "ms|msec": 1e-3, "us|μs": 1e-6, "ns": 1e-9, "min|minutes?": 60.0}
GAP_SECONDS, GAP_INTERVALS = 1.0, 5  # a gap is longer than both
SLOWEST_SECONDS = 4.0  # between rows; past it, times with no unit are unlikely to be seconds
SLOW_SECONDS = 0.5  # from here on, they are seconds only if the animal gets far in a few rows
FEW_ROWS, FAR = 10, 0.25  # of the path's longer side
COARSE_SHARE = 0.05  # of rows that share the time before; fewer are slips of a fine clock
NWB_CLOCK = "timestamps of NWB"  # seconds by the standard, which not every writer keeps


def spread_ticks(times: Array, values: Array) -> Array:
    """Spread rows evenly within each tick of a clock that is coarser than they are. `times` never go back."""
    shared = np.diff(times) == 0
    differs = (np.nan_to_num(values[1:]) != np.nan_to_num(values[:-1])).any(axis=1)
    if shared.all() or (shared & differs).sum() <= COARSE_SHARE * differs.sum():
        return times
    ticks, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    tick = np.quantile(np.diff(ticks), 0.5, method="lower")
    lasting = np.diff(ticks, append=np.inf)
    # A recording begins and ends part of the way through a tick.
    closes = lasting > 1.5 * tick
    opens = np.roll(closes, 1)
    whole = counts[~(opens | closes)]
    slots = np.where(
        opens | closes, np.maximum(counts, np.median(whole) if len(whole) else counts.max()), counts
    )
    skipped = np.where(opens & ~closes, slots - counts, 0)
    slot = np.arange(len(times)) + np.repeat(skipped - firsts, counts)
    return times + slot * np.repeat(np.minimum(lasting, tick) / slots, counts)


def _creeps(path: Array) -> bool:
    """Whether the rows lie as close together as those of a fast camera."""
    if len(path) < 10 * FEW_ROWS:
        return False
    gone = np.linalg.norm(path[FEW_ROWS:] - path[:-FEW_ROWS], axis=1)
    return bool(np.quantile(gone, 0.9) < FAR * np.ptp(np.quantile(path, [0.05, 0.95], axis=0), axis=0).max())


def in_seconds(source: object, times: Array, clock: str, frame_rate: float | None, path: Array) -> Array:
    """Convert times by the unit that ends their name, or from ticks by `frame_rate`. `path` has a point a row."""
    if len(times) > 1 and not np.ptp(times):
        raise InputError(f"{source} has the time {times[0]:g} on every row, so its clock does not run")
    if frame_rate is not None:
        frame_rate = as_number("frame_rate", frame_rate, 0, 1e9, above=True)
    for unit, seconds in SECONDS.items():
        if re.search(f"(?:^|_)(?:{unit})$", clock):
            if frame_rate is not None:
                raise InputError(f"{source} has times with a unit ({clock}), so it takes no frame rate")
            return times * seconds
    if frame_rate is not None:
        return times / frame_rate
    if clock.startswith("frame"):
        raise InputError(f"{source} counts frames, and not seconds; give the camera's --frame-rate")
    steps = np.diff(times)
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    if usual > SLOWEST_SECONDS or (usual >= SLOW_SECONDS and _creeps(path)):
        naming = "Put the unit in the column's name, as in time_ms or time_s, or give"
        raise InputError(
            f"{source} has rows {usual:g} apart in time, which is slow for seconds. "
            f"{'Give' if clock == NWB_CLOCK else naming} the ticks per second as --frame-rate: "
            "1000 for milliseconds, or 1 if they are seconds"
        )
    return times


def frames_in(seconds: float, times: Array) -> float:
    """Return how many rows usually pass in so many seconds."""
    steps = np.diff(times[np.isfinite(times)])
    return float(seconds / np.median(steps[steps > 0])) if (steps > 0).any() else np.inf


def after_gaps(source: object, times: Array, starts: Array) -> Array:
    """Return `starts`, with the row after each gap in time. What the animal did in a gap is not known."""
    steps = np.where(starts, np.nan, np.diff(times, prepend=times[:1]))
    if starts.all():
        return starts
    gaps = steps > max(GAP_SECONDS, GAP_INTERVALS * np.nanmedian(steps))
    if gaps.any():
        first = gaps.argmax()
        warn(
            f"{source} has {gaps.sum():,} gap{'s' * int(gaps.sum() > 1)} in time, the first from "
            f"{times[first - 1]:.10g} to {times[first]:.10g} s. After a gap, a new episode starts at an unknown place"
        )
    return starts | gaps
