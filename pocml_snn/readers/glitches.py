"""A tracker's faults that only the run of its points shows: frozen stretches, and leaps."""

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.readers.arena import FEWEST_FRAMES

FROZEN_SECONDS = 5.0  # a resting rat's point, in whole pixels, stays the same for up to half of this
FROZEN_FRAMES = 150  # the same, where the clock's unit is not known
LEAP_SPEED = 6  # times the speed just before and after
LEAP, TELEPORT = 0.05, 0.1  # of the arena's longer side
NEIGHBOURS = 5  # steps on each side, which give the speed about a step
BREAK_COST = 5  # frames that are rather dropped than given an episode's start
STILL_WORTH = 0.1  # of a frame in a stretch that goes nowhere, as a reflection does
MOST_SKIPPED = 12  # stretches in a row
MOST_PASSES = 4


def _steps(points: Array) -> Array:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def _span(points: Array) -> float:
    return float(np.ptp(np.quantile(points, [0.005, 0.995], axis=0), axis=0).max())


def _in_frames(times: Array) -> Array:
    """Count time in usual intervals, with at least one between rows, so that its unit does not matter."""
    intervals = np.diff(times, prepend=times[0])
    usual = np.median(intervals[intervals > 0]) if (intervals > 0).any() else 1.0
    with np.errstate(over="ignore"):
        return np.cumsum(np.clip(intervals / usual, 1, 1e6))


def _sizes(points: Array, firsts: Array) -> Array:
    """How far the points of each stretch spread."""
    return np.max(np.maximum.reduceat(points, firsts) - np.minimum.reduceat(points, firsts), axis=1)


def _leaps(clock: Array, points: Array, share: float) -> Array:
    """Mark the rows that are reached by a step that is both long, and far faster than those about it."""
    from scipy.ndimage import median_filter  # late, since it is slow to import

    found = np.zeros(len(points), dtype=bool)
    if len(points) < FEWEST_FRAMES or not (steps := _steps(points)).any():
        return found
    moves = np.flatnonzero(steps)  # a repeated point says nothing about speed
    lengths, intervals, far = steps[moves], np.diff(clock)[moves], share * _span(points)
    smoothed = median_filter(points[np.r_[0, moves + 1]], (NEIGHBOURS, 1), mode="nearest")
    centred = median_filter(np.pad(_steps(smoothed) / intervals, NEIGHBOURS), NEIGHBOURS)
    before, after = (centred[first:][: len(moves)] for first in (NEIGHBOURS // 2, 3 * NEIGHBOURS // 2 + 1))
    usual = np.maximum(np.maximum(before, after), np.median(lengths / intervals))
    found[moves + 1] = (lengths > far) & (lengths / intervals > LEAP_SPEED * usual)
    # A path that gets nowhere between leaps is made of them, as one from node to node is.
    return found & (_sizes(points, np.r_[0, np.flatnonzero(found)]).max() > min(far, 10 * np.median(lengths)))


def teleports(times: Array, points: Array) -> Array:
    """Mark each row at which the animal is suddenly somewhere else."""
    return _leaps(_in_frames(times), points, TELEPORT)


def frozen(times: Array, points: Array, longest: float) -> Array:
    """Mark the repeats of a point that is held for over `longest` frames, or until the tracker leaps on.

    A resting animal's point jitters. A coarse tracker repeats every point, so a stretch must also be unusual.
    """
    moved = np.r_[True, _steps(points) > 0]
    firsts = np.flatnonzero(moved)
    lengths = np.diff(firsts, append=len(points))
    usual = np.quantile(lengths, 0.95, method="lower")
    caught_up = np.r_[_leaps(_in_frames(times), points, LEAP)[firsts[1:]], False]
    return np.repeat((lengths > max(longest, 10 * usual)) | (caught_up & (lengths > usual)), lengths) & ~moved


def _off_the_path(clock: Array, points: Array) -> Array:
    """Cut the track at its leaps, and keep the chain of stretches with the most frames and the fewest breaks."""
    leaps = _leaps(clock, points, LEAP)
    if not leaps.any():
        return leaps
    firsts, far = np.r_[0, np.flatnonzero(leaps)], LEAP * _span(points)
    lengths = np.diff(firsts, append=len(points))
    lasts = firsts + lengths - 1
    worth = lengths * np.where(_sizes(points, firsts) > far, 1, STILL_WORTH)
    speed = np.quantile((_steps(points) / np.diff(clock))[~leaps[1:]], 0.9)
    totals, before, best = worth.copy(), np.full(len(firsts), -1), 0
    for at in range(1, len(firsts)):
        earlier = np.arange(max(at - MOST_SKIPPED, 0), at - 1)
        apart = np.linalg.norm(points[lasts[earlier]] - points[firsts[at]], axis=1)
        joined = earlier[apart <= far + speed * (clock[firsts[at]] - clock[lasts[earlier]])]
        ways = [(0.0, -1), (totals[best] - BREAK_COST, best), *zip(totals[joined], joined, strict=True)]
        total, before[at] = max(ways)
        totals[at] += total
        best = at if totals[at] > totals[best] else best
    dropped = np.ones(len(firsts), dtype=bool)
    while best >= 0:
        dropped[best], best = False, before[best]
    return np.repeat(dropped, lengths)


def strays(times: Array, points: Array) -> Array:
    """Mark the frames in which the point has briefly leapt off the animal, as to a reflection."""
    clock, found = _in_frames(times), np.zeros(len(points), dtype=bool)
    for _ in range(MOST_PASSES):  # the wildest points hide the rest
        rows = np.flatnonzero(~found)
        found[rows] = _off_the_path(clock[rows], points[rows])
        if not found[rows].any():
            break
    return found
