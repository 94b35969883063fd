"""A day in which plateaus find the states. Binding rests, so the phases stay as they were."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.components.links import store
from pocml_snn.learners.links import stages
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map


class PlateauDay(Engine):
    """Cells that recruitment has left without links are freed, since only links can lead to them here."""

    def __init__(self, start: Map, engine_of: stages.EngineOf) -> None:
        kept = store.found_by_replay(start) or store.has_links(start)
        self.map = start if kept else replace(start, memory=0 * start.memory, moves=0 * start.moves)
        self.engine = engine_of(stages.with_plateaus(self.map))
        self.is_full = False  # as of the last reading of its weights
        self.backend, self.build_seconds = self.engine.backend, self.engine.build_seconds

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        return self.engine.run(rows, spikes, voltages)

    def weights(self) -> dict[str, Array]:
        start, found = self.map, self.engine.weights()
        in_use = found["memory"].sum(axis=1) > 0
        self.is_full = bool((in_use | ~living_cells(start)["states"])[: store.linked_cells(start)].all())
        moves = np.zeros(start.moves.shape)
        np.add.at(moves, tuple(found["links"].T[:2]), found["link_counts"])
        found |= {"theta": start.theta, "psi": start.psi, "in_use": in_use, "moves": moves}
        found["found_by_replay"] = np.ones(1, dtype=bool)
        if np.array_equal(in_use, start.in_use) and store.found_by_replay(start):
            return found
        # New cells have no phases, so binding would lead past them.
        return found | store.weighed(0 * store.trust_of(start), 0 * store.reliability_of(start))

    def snapshot(self) -> dict[str, Array]:
        return self.engine.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.engine.restore(snapshot)

    def close(self) -> None:
        self.engine.close()
