"""The result of a run in continuous space."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.analysis.session import Session
from pocml_snn.runs.result import RunResult
from pocml_snn.worlds.trajectory import Trajectory


@dataclass(frozen=True, eq=False, repr=False)
class TrajectoryResult(RunResult):
    """`summary` is the content of summary.json, and `maps` and `sessions` are by engine's name.

    `estimates` has an (x, y) per theta cycle of the test, in the frame of the true positions, for each engine,
    `dead_reckoning` and `particle_filter`. It is empty unless both training and test have true positions.
    """

    summary: dict[str, Any]
    maps: dict[str, PlaceMap]
    sessions: dict[str, Session]
    estimates: dict[str, Array]
    train: Trajectory
    test: Trajectory

    _TABLE = "positions.csv"

    def __repr__(self) -> str:
        return f"<TrajectoryResult: median error {self._scores('median_error')}>"

    def _rows(self) -> Iterator[Sequence[Any]]:
        yield "engine", "part", "time", "x", "y"
        # Each part's own times, since a session moves a clock that went back.
        times = np.concatenate([part.cycles().times for part in (self.train, self.test)]).round(9).tolist()
        for engine, session in self.sessions.items():
            for testing, time, place in zip(session.testing, times, session.decoded.tolist(), strict=True):
                shown = [None if np.isnan(value) else float(f"{value:.7g}") for value in place]
                yield engine, "test" if testing else "train", time, *shown

    def _drawers(self) -> dict[str, Callable[[], Any]]:
        from pocml_snn.runs.trajectory_figures import drawers_of

        return drawers_of(self.sessions, self.estimates)
