"""A test's activity as a long table, for a regression or a spreadsheet."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pocml_snn._support.files import PathLike, write_csv
from pocml_snn.analysis.places import firing_of, populations_firing
from pocml_snn.analysis.session import Session


def _times(session: Session) -> Any:
    if session.continuous:  # as in the animal's file, where a session moves a clock that went back
        return session.times - session.clock_shifts[np.cumsum(session.cycles.starts) - 1]
    return session.times - session.times[0] if session.tracker_times is None else session.tracker_times


def _rows(session: Session) -> Iterator[tuple[Any, ...]]:
    first, names, found = int(session.testing.argmax()), populations_firing(session), []
    for number, name in enumerate(names):
        cells, times, levels = firing_of(session, name)
        steps, count = np.searchsorted(session.times, times + 1e-6), max(session.cell_counts[name], 1)
        tested = (steps >= first) & (steps < len(session.times))
        pairs, which = np.unique(steps[tested] * count + cells[tested], return_inverse=True)
        sums = np.bincount(which, levels[tested], len(pairs))
        found.append(
            np.column_stack([pairs // count, np.full(len(pairs), number), pairs % count, sums]).astype(int)
        )
    table, clock = np.vstack(found), np.round(_times(session), 9).tolist()
    shown = ["state_cells" if name == session.hippocampal else name for name in names]
    for row in table[np.argsort(table[:, 0], kind="stable")]:
        step, number, cell, activity = row.tolist()
        yield step - first, clock[step], shown[number], session.cell_labels[names[number]][cell], activity


def write_activity(session: Session, path: PathLike, *, overwrite: bool = False) -> None:
    """Write the test, with a row per step and active cell: `step`, `time`, `population`, `cell` and `activity`.

    A step is a row of the walk, or a theta cycle of a trajectory, from 0. Its time is the animal's where there is one:
    when it entered the bin, or when the cycle ended. `activity` counts spikes, or the rate engine's stand-in for them.
    In continuous space, `state_cells` are the place cells, each of which reports one state cell.
    """
    write_csv(path, ("step", "time", "population", "cell", "activity"), _rows(session), overwrite=overwrite)
