"""Where a track's arena is, and the signs that its points are not one animal moving about in it."""

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError

LARGEST_COORDINATE = 1e30  # beyond it lie trackers' marks for "lost", and overflow
FEWEST_FRAMES = 20  # that say anything about how points are spread
FEWEST_PIXELS = 20  # across an arena
MOST_ANIMALS = 12  # that are looked for in alternating rows


def _steps(points: Array, lag: int = 1) -> Array:
    return np.linalg.norm(points[lag:] - points[:-lag], axis=1)


def _usual_step(points: Array) -> float:
    steps = _steps(points)
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def placeholders(points: Array) -> Array:
    """Find (0, 0) or (-1, -1) standing for "lost": the animal leaps to it, and does not walk there."""
    rows = np.flatnonzero((np.abs(points) < LARGEST_COORDINATE).all(axis=1))
    found, points = np.zeros(len(points), dtype=bool), points[rows]
    marks = [(points == mark).all(axis=1) for mark in (0, -1)]
    steps, real = _steps(points), ~(marks[0] | marks[1])
    longest = 10 * _usual_step(points[real])
    if len(walked := steps[real[1:] & real[:-1] & (steps > 0)]) >= FEWEST_FRAMES:
        longest = min(longest, 2 * np.quantile(walked, 0.99))  # a fast animal crosses the arena in ten steps
    for marked in marks:
        leaps = steps[marked[1:] != marked[:-1]]
        if len(leaps) and np.median(leaps) > longest > 0:
            found[rows[marked]] = True
    return found


def find_arena(points: Array, strays: float = 0.02, least_gap: float = 0.0) -> Array:
    """Return the range of each axis, without the share of points at each end that a gap cuts off from the rest."""
    ordered = np.sort(points, axis=0)
    low = int(len(points) * strays)
    high = len(points) - 1 - low
    widest_gap = max(0.1 * (ordered[high] - ordered[low]).max(), 3 * _usual_step(points), least_gap)
    box = []
    for values in ordered.T:
        gaps = np.flatnonzero(np.diff(values) > widest_gap)
        first, last = gaps[gaps < low].max(initial=-1) + 1, gaps[gaps >= high].min(initial=len(values) - 1)
        box.append((values[first], values[last]))
    return np.array(box)


def size_of(box: Array, unit: str | None) -> str:
    (left, right), (bottom, top) = box.tolist()
    size = f"{right - left:.4g} × {top - bottom:.4g}" + (f" {unit}" if unit else "")
    return f"{size} (x {left:.6g} to {right:.6g}, y {bottom:.6g} to {top:.6g})"


def _as_option(box: Array) -> str:
    return "--extent " + " ".join(
        np.format_float_positional(edge, 6, fractional=False, trim="-") for edge in box.ravel()
    )


def check_arena(source: object, points: Array, box: Array, unit: str | None, in_pixels: bool) -> None:
    """Refuse an arena that was taken from the points, if wild ones may stretch it or it may be only their noise."""
    if len(points) < FEWEST_FRAMES:
        return
    core = find_arena(points, strays=0.4, least_gap=0.1 * np.diff(box).max())
    arena = f"{source}: the arena is {size_of(box, unit)}"
    if (core != box).any():
        raise InputError(
            f"{arena}, but a gap cuts some points off from the rest. If the animal was there, give "
            f"{_as_option(box)}; to leave them out, give {_as_option(core)}"
        )
    # Noise about one spot moves as far in a frame as it ever does.
    noisy = np.mean(_steps(points) ** 2) > points.var(axis=0).sum()
    if noisy or (in_pixels and np.diff(box).max() < FEWEST_PIXELS):
        raise InputError(
            f"{arena}, and its moves may be the tracker's noise round a still animal. "
            f"If they are real, give {_as_option(box)}"
        )


def check_one_animal(source: object, times: Array, points: Array) -> None:
    """Catch rows that take turns between animals or body parts, where no known column names them."""
    if len(points) < FEWEST_FRAMES:
        return
    steps = _steps(points)
    within = (times[1:] == times[:-1]) & (steps > 0)
    sample = points[:10_000]
    apart = [np.median(_steps(sample, lag)) for lag in range(1, MOST_ANIMALS + 1)]
    advice = "If a column tells animals apart, name it with --column animal=NAME"
    # Under a coarse clock, one animal's rows share a time too, but they follow on from each other.
    if within.mean() > 1 / 4 and (
        2 * min(apart[1:]) < apart[0] or np.quantile(steps[within], 0.75) > 0.1 * np.ptp(points, axis=0).max()
    ):
        raise InputError(f"{source} has several positions at each time, as of several animals. {advice}")
    if 3 * min(apart[1:]) < apart[0]:
        raise InputError(f"{source} has rows that take turns between places, as of several animals. {advice}")
