"""Contexts in the spiking engine: the values of their cells and synapses, and what the novelty cell says."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, padded_to, power_of_two
from pocml_snn.circuit.decoding import fired_by_cycle
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.components.contexts.parameters import GATING
from pocml_snn.components.contexts.rate import ContextRate
from pocml_snn.components.contexts.store import cell_shares, context_labels, table_of
from pocml_snn.components.links import store
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.learner import Population

POPULATIONS = {
    "context_cells": Population(context_labels, needs=store.CONTEXT_OF),
    "novelty_cell": Population(lambda _: ["novelty"], needs=store.CONTEXT_OF),
}


class Contexts(Part):
    """It follows binding, the memory and the links, in a map that has the arrays of its contexts."""

    wiring = "pocml_snn.components.contexts.wiring"

    def twin(self) -> Engine:
        return ContextRate(self.map)

    def shape(self) -> Shape:
        return {
            "contexts": power_of_two(len(table_of(self.map).structure), 4),
            "observations": -(-len(self.map.observation_labels) // 16) * 16,
            "gating": GATING._asdict(),
        }

    def values(self, shape: Shape) -> dict[str, Any]:
        table, size = table_of(self.map), (shape["contexts"], shape["actions"])
        cells, owners = np.arange(len(table.of)), table.of.clip(0)
        shifts: Array = padded_to(table.psi - self.map.psi, *size, shape["features"])
        reliability, persistence = np.moveaxis(padded_to(table.reliability, *size, 2), -1, 0)
        alive = padded_to(living_cells(self.map)["actions"], shape["actions"])
        return {
            "belonging.i": cells,
            "belonging.j": owners,
            "admitting.i": owners,
            "admitting.j": cells,
            "state_cells.fair_share": cell_shares(self.map, GATING.stray),
            "context_action_cells.alive": np.tile(alive, shape["contexts"]),
            "context_psi.cos_shift": np.cos(shifts),
            "context_psi.sin_shift": np.sin(shifts),
            "context_vouching.reliability": reliability,
            "context_vouching.persistence": persistence,
            "vouching.reliability": 0,
            "vouching.persistence": 0,
        }

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        novel = fired_by_cycle(network.spikes("novelty_cell"), rows.first, (len(rows), 1))[:, 0]
        fired = sum(len(network.spikes(name)[0]) for name in POPULATIONS)
        return replace(
            activity, readouts=activity.readouts | {"novel": novel}, spike_count=activity.spike_count + fired
        )
