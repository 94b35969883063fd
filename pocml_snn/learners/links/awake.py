"""Unsupervised learning with no replay: the links and the memory learn once, along the walk, as they predict it.

This is the control for replay. The phases learn nothing, and the cells start as a sleep's do, with no fading and no
recruiting.
"""

from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn._support.arrays import Array, padded_to
from pocml_snn.components.links import store
from pocml_snn.components.replay import with_innate_links
from pocml_snn.learners.links import stages
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map


class Awake(Engine):
    def __init__(self, start: Map, engine_of: stages.EngineOf) -> None:
        links, memory = with_innate_links(*store.linked_weights(start), start.seed, start.transitions)
        self._kept = {
            "found_by_replay": np.ones(1, dtype=bool),
            "in_use": np.arange(len(start.theta)) < len(memory),
        }
        first = store.listed(links) | {"memory": padded_to(memory, *start.memory.shape)}
        first |= {"reliability": store.reliability_of(start) * store.has_links(start)}
        self.engine = engine_of(stages.waking(store.changed(start, first | self._kept), True))
        self.backend, self.build_seconds = self.engine.backend, self.engine.build_seconds

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        rows.theta_rate = rows.psi_rate = np.zeros(len(rows))
        return self.engine.run(rows, spikes, voltages)

    def weights(self) -> dict[str, Array]:
        return self.engine.weights() | self._kept

    def snapshot(self) -> dict[str, Array]:
        return self.engine.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.engine.restore(snapshot)

    def close(self) -> None:
        self.engine.close()
