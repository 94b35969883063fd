"""Unsupervised learning with no replay: the links and the memory learn once, along the walk, as they predict it.

This is the control for replay. Binding learns nothing, and the cells start as a sleep's do, with no fading and no
recruiting.
"""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.components.links import store
from pocml_snn.components.replay import with_innate_links
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map


class Awake(Engine):
    """The cells start as those of a sleep do. Binding is set aside, and learns nothing."""

    def __init__(self, cognitive_map: Map, linked: Callable[[Map], Engine]) -> None:
        self._linked, cells = store.linked_cells(cognitive_map), len(cognitive_map.theta)
        memory = store.stored(cognitive_map, "link_memory", self._linked, cognitive_map.memory.shape[1])
        links = store.links_of(cognitive_map)
        links, memory = with_innate_links(links, memory, cognitive_map.seed, cognitive_map.transitions)
        alone = store.without_links(cognitive_map)
        self._kept = {f"binding_{name}": getattr(alone, name) for name in store.SET_ASIDE}
        self._kept |= {"links_carry": np.ones(1, dtype=bool), "in_use": np.arange(cells) < self._linked}
        first = store.listed(links) | {"memory": np.pad(memory, ((0, cells - self._linked), (0, 0)))}
        self.engine = linked(store.changed(cognitive_map, first | self._kept))
        self.backend, self.build_seconds = self.engine.backend, self.engine.build_seconds

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        rows.theta_rate = rows.psi_rate = np.zeros(len(rows))
        return self.engine.run(rows, spikes, voltages)

    def weights(self) -> dict[str, Array]:
        weights = self.engine.weights()
        return weights | self._kept | {"link_memory": weights["memory"][: self._linked]}

    def snapshot(self) -> dict[str, Array]:
        return self.engine.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.engine.restore(snapshot)

    def close(self) -> None:
        self.engine.close()
