"""When to sleep, before there is a map that could be surprised: once the steps contradict the earlier ones.

A cue is the last 1, 2 or 3 moves, with what was seen before each. A row contradicts others if they had its cue, and
never its observation after it. The world may have changed if far more of the latest rows contradict those before than
any like stretch of those does the rest, or if hardly any of their cues were ever met.
"""

from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array

ORDERS, WINDOWS = (1, 2, 3), (128, 256, 512, 1024)
MOST_HISTORY = 4096
MARGIN = 1.8  # over the root of the rows that could contradict
UNEXPLORED = 1000  # more, over the rows before: after few, a place never met is as strange as another world
UNMET = 0.9  # the share of a window's shortest cues
VAGUENESS = 24  # rows by which a change may be misplaced


class _Runs(NamedTuple):
    """A number for each row's cue, one for that with its observation, and whether they lie within one episode."""

    cues: Array
    outcomes: Array
    whole: Array

    def against(self, rows: slice, before: int) -> tuple[Array, Array]:
        """Mark those of these rows whose cue, and whose outcome, the other rows up to `before` lack."""
        own, unmet = slice(rows.start, min(rows.stop, before)), []
        for keys in (self.cues, self.outcomes):
            met = np.bincount(keys[:before], self.whole[:before], len(keys))
            met = met - np.bincount(keys[own], self.whole[own], len(keys))
            unmet.append((met[keys[rows]] == 0) & self.whole[rows])
        return unmet[0], unmet[1]

    def shares(self, rows: slice, before: int) -> tuple[float, float, float]:
        """The share of unmet cues, that of contradictions among the others, and how many those are."""
        (strange, new), count = self.against(rows, before), self.whole[rows].sum()
        known = max(count - strange.sum(), 1)
        return strange.sum() / max(count, 1), (new.sum() - strange.sum()) / known, known


def _runs(steps: Array, order: int) -> _Runs:
    (actions, seen), base = (steps[:, :2].T + 1).astype(np.uint64), np.uint64(1_000_003)
    cues, whole = 0 * seen, np.arange(len(steps)) >= order
    for back in range(order):
        cues = (cues * base + np.roll(actions, back)) * base + np.roll(seen, back + 1)
        whole &= np.roll(actions, back) > 0
    cue_numbers, outcomes = (np.unique(keys, return_inverse=True)[1] for keys in (cues, cues * base + seen))
    return _Runs(cue_numbers, outcomes, whole)


def _excess(runs: _Runs, window: int, shortest: bool) -> float:
    """How far the window is past what is usual."""
    before = len(runs.cues) - window
    span = min(window, before // 4)
    firsts = range(before - span, -1, -(span // 2))
    usual = np.array([runs.shares(slice(first, first + span), before) for first in firsts])
    strange, contrary, known = runs.shares(slice(before, before + window), before)
    if shortest and strange > UNMET and usual[:, 0].max() < 1 - UNMET:
        return 1.0
    highest, mean = usual[:, 1].max(), usual[:, 1].mean()
    return float(contrary - highest - (highest - mean) / 2 - (MARGIN + UNEXPLORED / before) / known**0.5)


def latest_change(steps: Array) -> int | None:
    """The rows that are surely from before a change, if the last ones show one."""
    skipped = max(len(steps) - MOST_HISTORY - WINDOWS[0], 0)
    steps, windows = steps[skipped:], [each for each in WINDOWS if len(steps) >= 3 * each]
    numbered = [_runs(steps, order) for order in ORDERS if windows]
    tests = [
        (_excess(runs, window, runs is numbered[0]), window, runs) for runs in numbered for window in windows
    ]
    if not tests or (best := max(tests, key=lambda test: test[0]))[0] <= 0:
        return None
    _, window, runs = best
    first = max(len(steps) - 2 * window, (len(steps) - window) // 2)
    new = runs.against(slice(first, len(steps)), first)[1]
    midway = (new[-window:].mean() + runs.against(slice(first * 3 // 4, first), first)[1].mean()) / 2
    change = len(steps) - 1 - int(((new - midway) * runs.whole[first:])[::-1].cumsum().argmax())
    starts = np.flatnonzero(steps[:, 0] == NONE)
    near = starts[abs(starts - change) <= VAGUENESS]
    return skipped + (int(near[0]) if len(near) else change - VAGUENESS)


def first_change(steps: Array, since: int = 0) -> int | None:
    """The same for the first change that shows after the row `since`."""
    ends = [*range(since + WINDOWS[0], len(steps), WINDOWS[0]), len(steps)]
    return next((change for end in ends if (change := latest_change(steps[:end])) is not None), None)
