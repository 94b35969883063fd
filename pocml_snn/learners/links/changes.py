"""When to sleep, before there is a map that could be surprised: once short runs of steps are no longer familiar.

A run is the last 1, 2 or 3 moves, with what was seen around them. The latest rows have changed if far more of their
runs are new than in any like stretch of the rows before, judged against the rest of those.
"""

import numpy as np

from pocml_snn._support.arrays import NONE, Array

ORDERS, WINDOWS = (1, 2, 3), (128, 256, 512, 1024)
LEAST_HISTORY, MOST_HISTORY = 256, 4096
MARGIN = 2.4  # over the root of the window's length
VAGUENESS = 24  # rows by which a change may be misplaced


def _runs(steps: Array, order: int) -> tuple[Array, Array]:
    """Number each row's run, and mark those that lie within one episode."""
    actions, seen = (steps[:, :2].T + 1).astype(np.uint64)
    keys, whole = seen, np.arange(len(steps)) >= order
    for back in range(order):
        keys = (keys * np.uint64(1_000_003) + np.roll(actions, back)) * np.uint64(1_000_003) + np.roll(
            seen, back + 1
        )
        whole &= np.roll(actions, back) > 0
    return np.unique(keys, return_inverse=True)[1], whole


def _share(marked: Array, among: Array) -> float:
    return float((marked & among).sum() / max(among.sum(), 1))


def _excess(runs: Array, whole: Array, window: int) -> tuple[float, float]:
    """How far the window's share of new runs passes what is usual, and the share midway between the two."""
    before, span = len(runs) - window, min(window, (len(runs) - window) // 4)
    met = np.bincount(runs[:before], whole[:before], runs.max() + 1)
    usual = [
        _share(met[own] == np.bincount(own, counted, len(met))[own], counted)
        for first in range(before - span, -1, -(span // 2))
        for own, counted in [(runs[first : first + span], whole[first : first + span])]
    ]
    new, mean = _share(met[runs[before:]] == 0, whole[before:]), float(np.mean(usual))
    return new - max(usual) - (max(usual) - mean) / 2 - MARGIN / window**0.5, (new + mean) / 2


def latest_change(steps: Array) -> int | None:
    """The rows that are surely from before a change, if the last ones show one."""
    skipped = max(len(steps) - MOST_HISTORY - WINDOWS[0], 0)
    steps, windows = steps[skipped:], [each for each in WINDOWS if len(steps) - each >= LEAST_HISTORY]
    numbered = [_runs(steps, order) for order in ORDERS if windows]
    tests = [(*_excess(*each, window), window, each) for each in numbered for window in windows]
    if not tests or (best := max(tests, key=lambda test: test[0]))[0] <= 0:
        return None
    _, midway, window, (runs, whole) = best
    first = max(len(steps) - 2 * window, (len(steps) - window) // 2)
    new = ~np.isin(runs[first:], runs[:first][whole[:first]])
    change = len(steps) - 1 - int(((new - midway) * whole[first:])[::-1].cumsum().argmax())
    starts = np.flatnonzero(steps[:, 0] == NONE)
    near = starts[abs(starts - change) <= VAGUENESS]
    return skipped + (int(near[0]) if len(near) else change - VAGUENESS)


def first_change(steps: Array, since: int = 0) -> int | None:
    """The same for the first change that shows after the row `since`."""
    ends = [*range(since + WINDOWS[0], len(steps), WINDOWS[0]), len(steps)]
    return next((change for end in ends if (change := latest_change(steps[:end])) is not None), None)
