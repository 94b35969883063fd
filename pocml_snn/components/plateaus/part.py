"""Plateaus in the spiking engine: the values of their cells and synapses, and what their spikes say."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to
from pocml_snn.circuit.decoding import efficacies, fired_by_cycle
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.links.store import links_of
from pocml_snn.components.plateaus import store
from pocml_snn.components.plateaus.parameters import CONSTANTS, Traces
from pocml_snn.components.plateaus.rate import PlateauRate
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.model.learner import Population
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import compiled_form

POPULATIONS = {
    "dendrites": Population(lambda weights: weights.state_labels, only_in_learning=True),
    "instructive_cells": Population(
        lambda weights: weights.observation_labels, lambda _: 1, only_in_learning=True
    ),
}
# Each trace's variable.
HOLDERS = {name: f"state_cells.{name}" for name in store.OF_CELLS} | {
    "plateaus": "dendrites.plateaus",
    "fields": "fields.weight",
    "entry": "links.entry",
    "uses": "links.uses",
    "charge": "instructive_cells.v",
    "habit": "instructive_cells.habit",
}
VOLTS = {"charge": 0.01}  # v_peak


class Plateaus(Part):
    """It follows the memory and links that predict alone. A cell with an empty memory is free.

    An actor gives its `links`. Its rewards are part of what it sees, and so act only as surprises. Its cells are
    split from steady ones alone, since it would seek out the moves that chance decides and split them without end.
    """

    wiring = "pocml_snn.components.plateaus.wiring"
    inputs: ClassVar = {"aimed": Input("1 for each cell that is given a plateau", vector=True)}

    def __init__(self, start: Map, links: Array | None = None) -> None:
        super().__init__(start)
        self._links = links

    def twin(self) -> Engine:
        return PlateauRate(self.map)

    def shape(self) -> Shape:
        rule = compiled_form(self.map.parameters.plateau_rule)
        return {"aimed": len(self.map.theta), "plateau_rule": rule, "plateau_constants": CONSTANTS._asdict()}

    def values(self, shape: Shape) -> dict[str, Any]:
        start, chosen, linked, cells = self.map, self.map.parameters, shape["linked"], shape["states"]
        traces = store.traces_of(start.extras, shape["linked_actions"], linked, shape["observations"])
        values = {holder: getattr(traces, name) * VOLTS.get(name, 1) for name, holder in HOLDERS.items()}
        values |= {HOLDERS[name]: padded_to(values[HOLDERS[name]], cells) for name in store.OF_CELLS}
        values["fields.weight"] = padded_to(traces.fields, cells, linked)
        return (
            values
            | rule_values("fields", chosen.plateau_rule, {})
            | {
                "state_cells.alive": living_cells(start)["states"] & (np.arange(cells) < linked),
                "state_cells.leak": chosen.leak / linked,
                "state_cells.taken": start.memory.any(axis=1),
                "state_cells.reserved": store.reserved(start.extras, cells),
                "state_cells.passive": self._links is None,
                "terminals.heeding": np.tile(
                    np.arange(linked) >= (self._links is not None), shape["linked_actions"]
                ),
                "terminals.sated": np.tile(store.copies(start.memory[:linked]), shape["linked_actions"]),
                "terminals.still": store.still_moves(links_of(start) if self._links is None else self._links),
                "instructive_cells.passive": self._links is None,
                "instructive_cells.spontaneous": chosen.plateaus,
                "instructive_cells.habituation": chosen.plateau_habituation,
            }
        )

    def steer(self, rows: Rows) -> None:
        rows.aimed = store.aimed_at(self.map.extras, rows.first, len(rows), len(self.map.theta))

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        steps, code_range = (rows.first, activity.posteriors.shape), self.map.parameters.code_range
        fields = efficacies(network.spikes("state_cells"), timing.PHASE_SLOT, *steps, code_range)
        begun = fired_by_cycle(network.spikes("dendrites"), *steps)
        own = sum(len(network.spikes(name)[0]) for name in POPULATIONS)
        return replace(
            activity,
            readouts=activity.readouts | {"fields": fields, "plateaus": begun},
            spike_count=activity.spike_count + own,
            synaptic_events=activity.synaptic_events + network.beliefs_fired() * network.shape["linked"],
        )

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        size, read = network.shape["linked"], network.simulator.get
        own = {name: read(holder) / VOLTS.get(name, 1) for name, holder in HOLDERS.items()}
        own |= {name: own[name][:size] for name in store.OF_CELLS}
        own |= {name: own[name][: self.map.memory.shape[1]] for name in store.OF_OBSERVATIONS}
        own |= {name: own[name].reshape(-1, size, size)[: len(self.map.psi)] for name in ("entry", "uses")}
        own["fields"] = own["fields"].reshape(-1, size)[:size]
        return store.as_arrays(Traces(**own), read("state_cells.taken")[:size] > 0)
