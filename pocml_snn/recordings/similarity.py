"""How alike two population codes are. No cell is paired with a unit: each code says which places are alike."""

from dataclasses import dataclass

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn.readers.notes import warn
from pocml_snn.readers.spikes import Spikes
from pocml_snn.recordings.clock import TICK, counted
from pocml_snn.recordings.course import Course

FEWEST_TICKS, FEWEST_PLACES = 4, 5
SHIFTS, SPLITS = 500, 20
SHORTEST_SHIFT = 0.05  # of the running time
LAG, LONGEST_LAG = 4, 1000  # in ticks: the step and the reach of the search for another clock
CLEARLY = 1.25


@dataclass(frozen=True, eq=False)
class Similarity:
    """`model` and `animal` hold the likeness of each two `conditions`: the cosine between the cells' root rates there,
    each less its mean. `value` is Pearson's r between the two, over all pairs.

    `ceiling` is what the animal's true code would score: the root of the Spearman-Brown reliability of split halves.
    `shifted` has the values with the animal's spikes shifted round the running time, all units together.
    """

    value: float
    ceiling: float
    shifted: Array
    model: Array
    animal: Array
    conditions: Array

    @property
    def null(self) -> float:
        """The 95th percentile under those shifts."""
        return float(np.quantile(self.shifted, 0.95))

    @property
    def p(self) -> float:
        """The share of the shifts, and the data themselves, that score at least as high."""
        return (1 + int((self.shifted >= self.value).sum())) / (1 + len(self.shifted))


def _averaging(conditions: Array, wanted: Array) -> Array:
    """A sparse matrix that takes ticks to the mean of each condition."""
    (ticks,) = np.isin(conditions, wanted).nonzero()
    rows = np.searchsorted(wanted, conditions[ticks])
    return scipy.sparse.csr_array(
        (1 / np.bincount(rows)[rows], (rows, ticks)), shape=(len(wanted), len(conditions))
    )


def _likeness(means: Array) -> Array:
    codes = np.sqrt(means) - np.sqrt(means).mean(axis=0)
    codes /= np.linalg.norm(codes, axis=1, keepdims=True) + 1e-12
    return codes @ codes.T


def _agreement(first: Array, second: Array) -> float:
    pairs = np.triu_indices(len(first), 1)
    own, other = (each[pairs] - each[pairs].mean() for each in (first, second))
    return float(own @ other / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-12))


def _ceiling(course: Course, counts: Array, visited: Array) -> float:
    found = []
    for draw in range(SPLITS):
        halves = [np.where(course.parts(2, draw) == half, course.conditions, -1) for half in (0, 1)]
        if len(shared := np.intersect1d(np.intersect1d(halves[0], halves[1]), visited)) >= FEWEST_PLACES:
            found.append(_agreement(*(_likeness(_averaging(half, shared) @ counts) for half in halves)))
    reliability = max(float(np.mean(found)), 0.0) if found else np.nan
    return float(np.sqrt(2 * reliability / (1 + reliability)))


def _visited(course: Course) -> Array:
    if len(visited := np.flatnonzero(np.bincount(course.conditions) >= FEWEST_TICKS)) < FEWEST_PLACES:
        raise InputError(f"the animal ran for half a second in only {len(visited)} bins; give fewer --bins")
    return visited


def similarity_of(course: Course, model: Array, animal: Array) -> Similarity:
    """Both are counts by tick and cell."""
    mean = _averaging(course.conditions, visited := _visited(course))
    ours, theirs = _likeness(mean @ model), _likeness(mean @ animal)
    shifts = len(animal) * stream(course.seed, "shifts").uniform(SHORTEST_SHIFT, 1 - SHORTEST_SHIFT, SHIFTS)
    shifted = [_agreement(ours, _likeness(mean @ np.roll(animal, int(shift), axis=0))) for shift in shifts]
    ceiling = _ceiling(course, animal, visited)
    return Similarity(_agreement(ours, theirs), ceiling, np.array(shifted), ours, theirs, visited)


def warn_of_other_clock(course: Course, spikes: Spikes) -> float:
    """Clocks that overlap may still differ. Return the offset at which the units tell most about place."""
    mean = _averaging(course.conditions, visited := _visited(course))
    ticks = np.round((course.ends - course.ends[0]) / TICK).astype(int) + LONGEST_LAG
    ends = course.ends[0] + TICK * (np.arange(ticks[-1] + LONGEST_LAG + 1) - LONGEST_LAG)
    counts = counted(spikes.units, spikes.times, ends, len(spikes.labels)).astype(np.float32)
    seconds, lags = np.bincount(course.conditions)[visited], np.arange(-LONGEST_LAG, LONGEST_LAG + 1, LAG)
    told = np.zeros(len(lags))
    for at, lag in enumerate(lags):
        rates = mean @ counts[ticks - lag]
        told[at] = seconds @ scipy.special.rel_entr(rates, seconds @ rates / seconds.sum()).sum(axis=1)
    best, now = float(TICK * lags[told.argmax()]), told[lags == 0][0]
    if told.max() > CLEARLY * now or now < np.quantile(told, 0.75):
        warn(
            f"the spikes may be on another clock: the units tell {told.max() / (now or np.nan):.1f} times as much "
            f"about place if {best:+g} s is added to their times. If they are, give the true --offset"
        )
    return best
