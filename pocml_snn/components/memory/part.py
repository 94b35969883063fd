"""The memory in the spiking engine: its counts as synapses, and its predictions from spikes."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to
from pocml_snn.circuit.decoding import fill_silence
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.memory.placing import MEMORY, Placed, placed_for
from pocml_snn.model import counts
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.learner import Population
from pocml_snn.plasticity.rule import compiled_form, stored_variables

POPULATIONS = {"prediction_cells": Population(lambda weights: weights.observation_labels)}


class Memory(Part):
    wiring = "pocml_snn.components.memory.wiring"
    sums: ClassVar = {"memory_in": ("visits_post", "count")}

    @cached_property
    def placed(self) -> Placed | None:
        return placed_for(self.map)

    def shape(self) -> Shape:
        placed = len(self.placed.pairs) if self.placed else 0
        return {"memory_rule": compiled_form(self.map.parameters.memory_rule), "placed": placed}

    def values(self, shape: Shape) -> dict[str, Any]:
        memory, rule, size = (
            self.map.memory,
            self.map.parameters.memory_rule,
            (shape["states"], shape["observations"]),
        )
        own = stored_variables(rule, "memory", memory.shape, self.map.extras)
        values = {"state_cells.visits": memory.sum(axis=1)}
        for name in MEMORY:
            values |= rule_values(name, rule, {key: padded_to(held, *size) for key, held in own.items()})
            values[f"{name}.spare"] = shape["observations"] - memory.shape[1]
        if self.placed:
            return values | self.placed.values(memory)
        return values | dict.fromkeys((f"{name}.count" for name in MEMORY), padded_to(memory, *size))

    def steer(self, rows: Rows) -> None:
        if self.placed:
            self.placed.require_synapses_for(rows)

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        (states, observations), fired = self.map.memory.shape, network.spikes("prediction_cells")
        seen = network.spikes("observation_cells")[0]
        if self.placed:
            events = self.placed.events(activity.priors, seen)
        else:
            events = len(seen) * states + np.count_nonzero(activity.priors) * observations
        predictions = network.distribution(fired, timing.POSTERIOR_SLOT, rows, observations)
        return replace(
            activity,
            predictions=fill_silence(predictions, rows.symbols),
            spike_count=activity.spike_count + len(fired[0]),
            synaptic_events=activity.synaptic_events + int(events),
        )

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        (states, observations), counted = self.map.memory.shape, network.simulator.get("memory_in.count")
        if self.placed:
            return {"memory": counts.table(self.placed.shape, self.placed.pairs, counted)}
        own = network.rule_variables("memory_in", self.map.parameters.memory_rule)
        flat = {"memory": counted} | {f"memory.{name}": held for name, held in own.items()}
        return {name: held.reshape(states, -1)[:, :observations] for name, held in flat.items()}

    def snapshot(self) -> dict[str, Array]:
        return {"placed": np.array(np.divmod(self.placed.pairs, self.placed.shape[1]))} if self.placed else {}
