"""Activity cut into trials, and the correlation of population vectors between two kinds of trial."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.analysis.places import places_of, ratio, spikes_in_slot
from pocml_snn.analysis.session import Session
from pocml_snn.model.map import numbered
from pocml_snn.model.outcomes import Recording
from pocml_snn.worlds.walk import Walk


@dataclass(frozen=True, eq=False)
class TrialActivity:
    """`values[trial, step, cell]`, with NaN past the end of a shorter trial. `kinds` names each trial's kind.

    `seen[kind]` has what that kind shows at each of its steps. Make one with `trial_activity`, or from a
    recording of your own. `plateaus` is indexed as `values`, and true where one began.
    """

    values: Array
    kinds: tuple[str, ...]
    seen: dict[str, tuple[str, ...]]
    cell_labels: tuple[str, ...]
    plateaus: Array | None = None

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=float)
        object.__setattr__(self, "values", values)
        if values.ndim != 3 or values.shape[::2] != (len(self.kinds), len(self.cell_labels)):
            raise InputError(
                "values must be indexed [trial, step, cell], with a kind per trial and a label per cell"
            )
        if self.plateaus is not None and np.shape(self.plateaus) != values.shape:
            raise InputError("plateaus must be indexed as values is")
        if set(self.kinds) != set(self.seen):
            raise InputError("seen must list the steps of each kind of trial, and of no other")
        for kind, seen in self.seen.items():
            if not 0 < len(seen) <= values.shape[1] or not np.isfinite(self.of_kind(kind)).all():
                raise InputError(
                    f"each {kind!r} trial needs a finite value for each cell at its {len(seen)} steps"
                )

    def of_kind(self, kind: str) -> Array:
        """Return the trials of one kind, indexed [trial, step, cell]."""
        if kind not in self.seen:
            raise unknown_name("kind of trial", kind, self.seen)
        return self.values[[own == kind for own in self.kinds], : len(self.seen[kind])]


@dataclass(frozen=True, eq=False)
class PopulationCorrelation:
    """`matrix[i, j]` is Pearson's r, over cells, between step i of `kinds[0]` and step j of `kinds[1]`.

    It is NaN where all cells are equally active. `seen` has what each kind shows at each step.
    """

    matrix: Array
    kinds: tuple[str, str]
    seen: tuple[tuple[str, ...], tuple[str, ...]]


def _whole_trials(walk: Walk, states: Array) -> list[tuple[str, range]]:
    """The kind and the rows of each trial that runs from its first step to its last within one episode."""
    kinds: dict[str, dict[int, int]] = {}
    for state, label in enumerate(walk.state_labels):
        if named := re.fullmatch(r"(.*):([0-9]{1,9})", label, re.DOTALL):
            kinds.setdefault(named[1], {})[int(named[2])] = state
    if not kinds:
        raise InputError(
            "trials are read from states named KIND:STEP, such as near:0, and this walk has none"
        )
    trials, starts = [], walk.starts
    for kind, by_step in kinds.items():
        course = [by_step[step] for step in sorted(by_step)]
        for first in np.flatnonzero(states == course[0]):
            rows = range(first, first + len(course))
            if states[first : rows.stop].tolist() == course and not starts[first + 1 : rows.stop].any():
                trials.append((kind, rows))
    if not trials:
        raise InputError("this walk holds no whole trial, with each of its steps once and in order")
    return trials


def _by_row(session: Session, population: str | None, slot: str | None) -> tuple[Array, tuple[str, ...]]:
    if population is None:
        if slot is not None:
            raise InputError("slot chooses among spikes, so it needs a population")
        return session.posteriors, session.cell_labels["state_cells"]
    cells, times = session.spikes_of(population)
    counts = np.zeros((len(session.walk), len(session.cell_labels[population])))
    np.add.at(counts, ((times // timing.CYCLE_SECONDS).astype(int), cells), spikes_in_slot(times, slot))
    return counts, session.cell_labels[population]


def trial_activity(
    session: Session, population: str | None = None, *, slot: str | None = None
) -> TrialActivity:
    """Cut a session into its whole trials, by true states named KIND:STEP, as `trial_task` names them.

    The activity is each state cell's share of the posterior, on either engine. With `population`, it is
    that population's spikes in each theta cycle, or in one `slot` of it, as in `rate_maps`.
    """
    return _by_trial(session.walk, places_of(session), *_by_row(session, population, slot))


def learning_activity(walk: Walk, recording: Recording | None) -> TrialActivity:
    """Cut what `Record(activity=True)` recorded along a walk into its whole trials, as `trial_activity` does.

    The cells are numbered as the record's columns are.
    """
    if recording is None or recording.activity is None:
        raise InputError("this needs the recording of a call with record=Record(activity=True)")
    if walk.states is None or not np.array_equal(recording.activity_rows, np.arange(len(walk))):
        raise InputError("this needs a walk with its true states, and a recording of each of its rows, once")
    labels = numbered(recording.activity.shape[1], "cell")
    cut, plateaus = (
        _by_trial(walk, walk.states, x, labels) for x in (recording.activity, recording.plateaus)
    )
    return replace(cut, plateaus=plateaus.values > 0)


def _by_trial(walk: Walk, states: Array, activity: Any, labels: tuple[str, ...]) -> TrialActivity:
    trials, seen = _whole_trials(walk, states), {}
    for kind in dict.fromkeys(kind for kind, _ in trials):
        shown = walk.observations[[rows for own, rows in trials if own == kind]]
        seen[kind] = tuple(walk.observation_labels[Counter(step).most_common(1)[0][0]] for step in shown.T)
    trials.sort(key=lambda trial: trial[1].start)
    values = np.full((len(trials), max(map(len, seen.values())), len(labels)), np.nan)
    for trial, (_, rows) in zip(values, trials, strict=True):
        trial[: len(rows)] = activity[rows]
    return TrialActivity(values, tuple(kind for kind, _ in trials), seen, labels)


def population_correlation(activity: TrialActivity, first: str, second: str) -> PopulationCorrelation:
    """Correlate the mean population vector at each step of one kind of trial with each step of another."""
    units = []
    for kind in (first, second):
        vectors = activity.of_kind(kind).mean(axis=0)
        centred = vectors - vectors.mean(axis=1, keepdims=True)
        units.append(
            ratio(centred, (np.linalg.norm(centred, axis=1) * (np.ptp(vectors, axis=1) > 0))[:, None])
        )
    matrix = np.clip(units[0] @ units[1].T, -1, 1)
    return PopulationCorrelation(matrix, (first, second), (activity.seen[first], activity.seen[second]))
