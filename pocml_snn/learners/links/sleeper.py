"""Unsupervised learning: a walk, which is stored, and then a sleep.

Recruitment builds along the walk, unless replay has found the map's cells. Such a map predicts the walk as it stands.
"""

import warnings
from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn._support.arrays import Array, part_of
from pocml_snn.components.links import store
from pocml_snn.components.recruitment import Recruiting, way_to_more_cells
from pocml_snn.learners.links import stages
from pocml_snn.learners.links.sleep import Sleep
from pocml_snn.learners.links.stored_walk import StoredWalk
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map


class Sleeper(Engine):
    def __init__(self, start: Map, engine_of: stages.EngineOf) -> None:
        self.map, self.walk, self._engine_of = start, StoredWalk(start), engine_of
        self._recruits = recruits = start.parameters.binding and not store.found_by_replay(start)
        if start.parameters.replays:
            parts = stages.sleeping(start, recruiting=recruits)
        else:
            parts = Recruitment().parts(start, True) if recruits else stages.waking(start, True)
        self._log = next((part.log for part in parts if isinstance(part, Recruiting) and recruits), None)
        if self._log:
            self._log.silent = True  # until it is known whose cells are kept
        self.engine = engine_of(parts)
        self._sleep: Sleep | None = None
        self.backend, self.build_seconds = self.engine.backend, self.engine.build_seconds

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        rows.theta_rate = rows.psi_rate = np.zeros(len(rows))  # recruitment sets its own
        rows.memory_rate = rows.memory_rate * (not self.map.parameters.replays)
        activity = self.engine.run(rows, spikes, voltages)
        self.walk.add(rows, activity)
        return activity

    def _awake(self) -> dict[str, Array]:
        """The weights as the walk has left them. A remapping leaves no link."""
        weights = self.engine.weights() | self.walk.arrays()
        if not self.map.parameters.replays or self._recruits:
            return weights | (store.unlinked(self.map) if self.walk.remapped else {})
        return weights | {name: getattr(self.map, name) for name in ("theta", "psi", "memory", "moves")}

    @property
    def exhausted(self) -> bool:
        """Whether recruitment has run out of cells."""
        return bool(self._log and self._log.exhausted)

    def _asleep(self) -> Sleep:
        if not self._sleep:
            self._waking = self.engine.snapshot()
            self._sleep = Sleep(
                self.map, self._awake(), self.walk, self.engine, self._engine_of, self.exhausted
            )
        return self._sleep

    def replays_due(self) -> int:
        return self._asleep().due() if self.map.parameters.replays else 0

    def replay(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        sleep = self._asleep()
        activity = sleep.play(most, spikes, voltages)
        self.build_seconds = self.engine.build_seconds + sleep.build_seconds
        return activity

    def weights(self) -> dict[str, Array]:
        return self._sleep.weights() if self._sleep else self._awake()

    def snapshot(self) -> dict[str, Array]:
        state = {
            f"awake.{name}": held
            for name, held in (self._waking if self._sleep else self.engine.snapshot()).items()
        }
        state |= {
            f"sleep.{name}": held for name, held in (self._sleep.snapshot() if self._sleep else {}).items()
        }
        return state | self.walk.snapshot() | {"recruits": np.array(self._recruits)}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.engine.restore(part_of(snapshot, "awake."))
        self.walk.restore(snapshot)
        if asleep := part_of(snapshot, "sleep."):
            self._asleep().restore(asleep)

    def abandon(self) -> None:
        """Close with no word on the map, which is not the last."""
        self.engine.close()

    def close(self) -> None:
        self.engine.close()
        sleep = self._sleep
        if sleep.due() if sleep else self.map.parameters.replays:
            return  # it was interrupted
        if sleep and sleep.searched:
            _warn_if_full(sleep.weights()["in_use"], self.map)
        elif self._log:
            self._log.silent = False
            self._log.warn()


def _warn_if_full(in_use: Array, start: Map) -> None:
    if 2 * (used := int(in_use.sum())) > (cells := store.linked_cells(start)):
        remedy = way_to_more_cells(start) if cells == len(start.theta) else "no more cells can have links"
        warnings.warn(
            f"state cells ran short: {used} of the {cells} with links are in use, and replay needs half of "
            f"them free to tell states apart; {remedy}",
            stacklevel=2,
        )
