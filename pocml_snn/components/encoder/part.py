"""The encoder as a part of the network: its values, and the winners that its spikes name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.encoder import state
from pocml_snn.components.encoder.parameters import INPUTS, LAST_RACE, LEVELS, RACES_PER_SLOT
from pocml_snn.components.encoder.rate import EncoderRate
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.model.learner import Population
from pocml_snn.model.map import Map, numbered
from pocml_snn.plasticity.rule import compiled_form, stored_variables
from pocml_snn.worlds.walk import translate

FINEST = 1 / LEVELS**LAST_RACE  # the difference in lag that the races resolve
POPULATIONS = {
    "sense_cells": Population(
        lambda m: state.sense_names(m) or numbered(m.extras["encoder_low"].size, "sense"), needs="encoder"
    ),
    "encoder_cells": Population(
        lambda m: state.codes(m.parameters.encoder_cells), lambda _: LAST_RACE, needs="encoder"
    ),
    "interneuron": Population(lambda _: ["interneuron"], lambda _: LAST_RACE, needs="encoder"),
}


class Encoding(Part):
    """It goes first among the parts. On steps with senses, it fills in the rows' `observation` and `symbols`."""

    wiring = "pocml_snn.components.encoder.wiring"
    inputs: ClassVar = INPUTS | {"sensing": Input("1 on a step with senses")}

    def __init__(self, start: Map) -> None:
        state.require_whole(start)
        super().__init__(state.grown(start))
        labels, wins = start.observation_labels, self.map.extras["encoder_wins"]
        self._targets = translate(np.arange(len(wins)), state.codes(len(wins)), labels)
        self._known = state.known_observations(labels, wins)

    def shape(self) -> Shape:
        cells, senses = self.map.extras["encoder"].shape
        rule = compiled_form(self.map.parameters.encoder_rule)
        return {"senses": senses, "encoder_cells": cells, "encoder_rule": rule}

    def values(self, shape: Shape) -> dict[str, Any]:
        chosen, extras = self.map.parameters, self.map.extras
        own = stored_variables(chosen.encoder_rule, "encoder", extras["encoder"].shape, extras)
        return {
            "encoder.weight": extras["encoder"].T,
            "encoder_cells.wins": extras["encoder_wins"],
            "encoder_cells.target": self._targets,
            "encoder_cells.sluggish": 1.5 * FINEST * np.arange(len(self._targets)),
            "interneuron.unused": len(self.map.observation_labels) - self._known,
            **{f"interneuron.{name}": value for name, value in state.settings(self.map).items()},
            **rule_values("encoder", chosen.encoder_rule, {name: held.T for name, held in own.items()}),
        }

    def steer(self, rows: Rows) -> None:
        sensing = not np.isnan(rows.senses).all()
        rows.sensing = np.full(len(rows), float(sensing))
        rows.senses = (
            state.levelled(state.scaled(self.map, rows.senses)) if sensing else np.zeros((len(rows), 1))
        )

    def name_winners(self, rows: Rows, winners: Array) -> None:
        if rows.sensing.any():
            rows.observation = np.where(winners == NONE, NONE, self._targets[winners])
            known = np.maximum.accumulate(np.append([self._known], rows.observation + 1))
            rows.symbols, self._known = np.maximum(known[:-1], 1), int(known[-1])

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        cells, times = network.spikes("encoder_cells")
        beats = (times * RACES_PER_SLOT // timing.SLOT_SECONDS).astype(np.int64)
        cycles, within = np.divmod(beats, timing.SLOTS * RACES_PER_SLOT)
        last = within == RACES_PER_SLOT + LAST_RACE - 1
        raced, first = np.unique(cycles[last], return_index=True)  # of two that never parted, the first
        winners = np.full(len(rows), NONE, dtype=np.int32)
        winners[raced - rows.first] = cells[last][first]
        self.name_winners(rows, winners)
        # Each sense cell fires once in a step, and the interneuron once in each race. Both reach every cell.
        broadcasts = int(rows.sensing.sum()) * network.shape["senses"] + len(np.unique(times))
        return replace(
            activity,
            readouts=activity.readouts | {"winner": winners},
            spike_count=activity.spike_count + broadcasts + len(cells),
            synaptic_events=activity.synaptic_events + broadcasts * len(self._targets) + 2 * len(cells),
        )

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        read, own = network.simulator.get, network.rule_variables("encoder", self.map.parameters.encoder_rule)
        flat = {"encoder": read("encoder.weight")} | {f"encoder.{name}": held for name, held in own.items()}
        return {name: held.reshape(-1, len(self._targets)).T for name, held in flat.items()} | {
            "encoder_wins": read("encoder_cells.wins"),
            "encoder_novelty": np.concatenate([read(f"interneuron.{name}") for name in state.NOVELTY]),
        }

    def snapshot(self) -> dict[str, Array]:
        return {"known_observations": np.array(self._known)}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._known = int(snapshot.get("known_observations", self._known))

    def in_front_of(self, twin: Engine | None) -> Engine:
        return EncoderRate(self, twin)
