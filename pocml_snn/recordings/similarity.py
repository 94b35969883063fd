"""How alike two population codes are. No cell is paired with a unit: each code says which places are alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn.analysis.places import ratio
from pocml_snn.readers.notes import warn
from pocml_snn.readers.spikes import Spikes
from pocml_snn.recordings.clock import TICK, counted
from pocml_snn.recordings.course import FOLDS, Course

FEWEST_TICKS, FEWEST_PLACES = 4, 5
SHIFTS, SPLITS = 500, 20
SHORTEST_SHIFT = 0.05  # of the running time
LAG, LONGEST_LAG = 4, 1000  # in ticks: the step and the reach of the search for another clock
CLEARLY = 1.25


@dataclass(frozen=True, eq=False)
class Similarity:
    """`model` and `animal` hold the likeness of each two `conditions`: the mean product of the cells' standardised
    counts there. Its two factors come from different folds, since spikes close in time are alike in any code.
    `value` is Pearson's r between the two, over all pairs.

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


def _summing(groups: Array, count: int) -> Array:
    """A sparse matrix that sums the ticks of each group. Those of group -1 are left out."""
    (ticks,) = np.nonzero(groups >= 0)
    return scipy.sparse.csr_array((np.ones(len(ticks)), (groups[ticks], ticks)), shape=(count, len(groups)))


def _likeness(course: Course, visited: Array, ticks: Array | bool = True) -> Callable[[Array], Array]:
    """Return what takes standardised counts to their likeness. It is NaN for two places met in one fold alone."""
    groups = np.searchsorted(visited, course.conditions) * FOLDS + course.parts()
    summing = _summing(
        np.where(np.isin(course.conditions, visited) & ticks, groups, -1), len(visited) * FOLDS
    )

    def products(values: Array) -> Array:
        sums = (summing @ values).reshape(len(visited), FOLDS, -1)
        whole, apart = sums.sum(axis=1), sums.reshape(len(visited), -1)
        return whole @ whole.T - apart @ apart.T

    pairs = products(np.ones((len(groups), 1)))
    return lambda values: ratio(products(values), pairs * values.shape[1])


def _agreement(first: Array, second: Array) -> float:
    pairs = np.triu(np.isfinite(first + second))
    own, other = (each[pairs] - each[pairs].sum() / max(pairs.sum(), 1) for each in (first, second))
    return float(own @ other / (np.linalg.norm(own) * np.linalg.norm(other) + 1e-30))


def _ceiling(course: Course, values: Array, visited: Array) -> float:
    splits = (course.parts(2, draw + 1) == 0 for draw in range(SPLITS))
    found = [
        _agreement(*(_likeness(course, visited, own)(values) for own in (half, ~half))) for half in splits
    ]
    reliability = max(float(np.mean(found)), 0.0)
    return float(np.sqrt(2 * reliability / (1 + reliability)))


def _visited(course: Course) -> Array:
    ticks = np.bincount(course.conditions)
    visited = np.flatnonzero(ticks >= FEWEST_TICKS)
    if len(visited) < FEWEST_PLACES or len(visited) < np.count_nonzero(ticks) / 2:
        raise InputError(
            f"the animal ran for half a second in only {len(visited):,} of {np.count_nonzero(ticks):,} bins; "
            f"give {'more' if np.count_nonzero(ticks) < FEWEST_PLACES else 'fewer'} --bins"
        )
    return visited


def _standardised(counts: Array) -> Array:
    varied = counts[:, counts.std(axis=0) > 0]
    return (varied - varied.mean(axis=0)) / varied.std(axis=0)


def similarity_of(course: Course, model: Array, animal: Array) -> Similarity:
    """Both are counts by tick and cell."""
    likeness, units = _likeness(course, visited := _visited(course)), _standardised(animal)
    ours, theirs = likeness(_standardised(model)), likeness(units)
    shifts = len(units) * stream(course.seed, "shifts").uniform(SHORTEST_SHIFT, 1 - SHORTEST_SHIFT, SHIFTS)
    shifted = np.array([_agreement(ours, likeness(np.roll(units, int(shift), axis=0))) for shift in shifts])
    return Similarity(
        _agreement(ours, theirs), _ceiling(course, units, visited), shifted, ours, theirs, visited
    )


def warn_of_other_clock(course: Course, spikes: Spikes) -> float:
    """Clocks that overlap may still differ. Return the offset at which the units tell most about place."""
    visited = _visited(course)
    summing = _summing(course.conditions, course.conditions.max() + 1)[visited]
    ticks = np.round((course.ends - course.ends[0]) / TICK).astype(int) + LONGEST_LAG
    ends = course.ends[0] + TICK * (np.arange(ticks[-1] + LONGEST_LAG + 1) - LONGEST_LAG)
    counts = counted(spikes.units, spikes.times, ends, len(spikes.labels)).astype(np.float32)
    seconds, lags = np.bincount(course.conditions)[visited], np.arange(-LONGEST_LAG, LONGEST_LAG + 1, LAG)
    told = np.zeros(len(lags))
    for at, lag in enumerate(lags):
        rates = summing @ counts[ticks - lag] / seconds[:, None]
        told[at] = seconds @ scipy.special.rel_entr(rates, seconds @ rates / seconds.sum()).sum(axis=1)
    best, now = float(TICK * lags[told.argmax()]), told[lags == 0][0]
    if told.max() > CLEARLY * now or now < np.quantile(told, 0.75):
        warn(
            f"the spikes may be on another clock: the units tell {told.max() / (now or np.nan):.1f} times as much "
            f"about place if {best:+g} s is added to their times. If they are, give the true --offset"
        )
    return best
