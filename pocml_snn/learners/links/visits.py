"""Cuts stored steps into visits, by which context led on each and whether the novelty cell fired."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components.contexts import GATING, NEW

LEAST_VISIT = 16  # rows for which a context must lead
LEAST_NOVEL = 96  # rows that a new world must last, unless the walk ends in it
LULL = 32  # a shorter silence of the novelty cell is luck
UPSET = 24  # the longest novelty that is put down to a small change
HANDOVER = 12  # rows around a change of context, which may belong to either


def runs_of(labels: Array) -> Iterator[tuple[int, int, int]]:
    """Yield each run of one label: the label, its first row, and the row after its last."""
    edges = np.flatnonzero(np.diff(labels, prepend=np.inf, append=np.inf)).tolist()
    for first, stop in pairwise(edges):
        yield int(labels[first]), first, stop


def _rising_since(values: Array) -> int:
    """Where the last stretch begins that has the largest sum."""
    return len(values) - int(np.append(0, values[::-1].cumsum()).argmax())


def _novel_rows(fired: Array, excess: Array, starts: Array) -> Array:
    """The novelty cell starts and stops late, so its edges are moved back to where the surprises did."""
    novel, charge = np.zeros(len(fired), dtype=bool), excess - GATING.tolerance
    for firing, first, stop in runs_of(fired):
        if firing:
            begin = max(first - 4 * LULL, 0) + _rising_since(charge[max(first - 4 * LULL, 0) : first])
            end = stop if stop == len(fired) else first + _rising_since(-charge[first:stop])
            episodes = np.flatnonzero(starts[max(begin - LEAST_VISIT, 0) : begin + 1])
            novel[max(begin - LEAST_VISIT, 0) + episodes[-1] if len(episodes) else begin : end] = True
    for firing, first, stop in list(runs_of(novel)):
        novel[first:stop] |= not firing and stop - first < LULL and (first > 0 or stop < len(novel))
    return novel


def labelled(leaders: Array, fired: Array, excess: Array, starts: Array, *, final: bool) -> Array:
    """Return each row's context, `NEW` if none accounts for it, or -1 if it is not to be learned."""
    labels = np.where(_novel_rows(fired, excess, starts), NEW, leaders)
    foreign = np.zeros(len(labels), dtype=bool)
    for label, first, stop in list(runs_of(labels)):
        whole = stop == len(labels) and (not final or starts[first])
        if stop - first < (LEAST_VISIT if label != NEW else 0 if whole else LEAST_NOVEL):
            labels[first:stop], foreign[first:stop] = NONE, label == NEW and stop - first > UPSET
    for label, first, stop in list(runs_of(labels)):
        flanks = {*labels[max(first - 1, 0) : first], *labels[stop : stop + 1]}
        if label == NONE and len(flanks) == 1 and not foreign[first:stop].any():
            labels[first:stop] = flanks.pop()
    for _, first, stop in list(runs_of(labels))[:-1]:
        labels[max(stop - HANDOVER * (not starts[stop]), first) : stop] = NONE
    return labels
