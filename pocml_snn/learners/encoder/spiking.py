"""The encoder's spiking engine: feeds the Brian2 network the senses, and reads the winner from its spikes."""

from collections.abc import Collection

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn.circuit.driver import Driver, Tape
from pocml_snn.circuit.values import noise_offsets, offsets_of, rule_values
from pocml_snn.learners.encoder.parameters import INPUTS, LEVELS
from pocml_snn.learners.encoder.state import NOVELTY, pruning
from pocml_snn.model.engine import Activity, Input, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import compiled_form, stored_variables

TAPE_INPUTS = INPUTS | {"noise_offset": Input("where the cycle starts in the table of draws", whole=True)}
FINEST = 1 / LEVELS**3  # the difference in lag that three races resolve


class EncoderSpiking(Driver):
    builder = "pocml_snn.learners.encoder.network:build"

    def __init__(self, cognitive_map: Map, backend: str) -> None:
        chosen, extras = cognitive_map.parameters, cognitive_map.extras
        self._rule, (cells, senses) = chosen.encoder_rule, extras["encoder"].shape
        shape = {"senses": senses, "cells": cells, "rule": compiled_form(self._rule)}
        super().__init__(shape, Tape(TAPE_INPUTS, senses=senses), backend)
        self._offsets = noise_offsets(cognitive_map)
        own = stored_variables(self._rule, "encoder", (cells, senses), extras)
        values = {
            "step_clock.dt": timing.SLOT_SECONDS / LEVELS,
            "encoder.weight": extras["encoder"].T,
            "encoder_cells.wins": extras["encoder_wins"],
            "encoder_cells.sluggish": 1.5 * FINEST * np.arange(cells),
            "interneuron.margin": chosen.encoder_margin,
            "interneuron.pruning": pruning(cognitive_map),
            **{
                f"interneuron.{name}": at for name, at in zip(NOVELTY, extras["encoder_novelty"], strict=True)
            },
            **rule_values("encoder", self._rule, {name: held.T for name, held in own.items()}),
        }
        if (table := "uniform_draws.values") in self.simulator:
            values[table] = stream(cognitive_map.seed, "encoder noise").random(timing.NOISE_DRAWS)
        self.simulator.set(values)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        self.play(rows, spikes, voltages, noise_offset=offsets_of(rows, self._offsets))
        fired = {name: self.spikes(name) for name in {"encoder_cells", *spikes}}
        cells, times = fired["encoder_cells"]
        cycles, slots = np.divmod((times // timing.SLOT_SECONDS).astype(np.int64), timing.SLOTS)
        last = slots == timing.SLOTS - 1
        raced, first = np.unique(cycles[last], return_index=True)  # of two that never parted, the first
        winners = np.full(len(rows), NONE, dtype=np.int32)
        winners[raced - rows.first] = cells[last][first]
        # Each sense cell fires once in a row, and the interneuron once in each race. Both reach every cell.
        broadcasts = rows.senses.size + len(np.unique(times))
        return Activity(
            readouts={"winner": winners},
            spike_count=broadcasts + len(cells),
            synaptic_events=broadcasts * self.shape["cells"] + len(cells),
            spikes={name: fired[name] for name in spikes},
            voltages={
                name: self.simulator.get(f"{name}_voltage.v").reshape(-1, self.shape["cells"])
                for name in voltages
            },
        )

    def weights(self) -> dict[str, Array]:
        flat = {f"encoder.{name}": held for name, held in self.rule_variables("encoder", self._rule).items()}
        flat["encoder"] = self.simulator.get("encoder.weight")
        return {name: held.reshape(-1, self.shape["cells"]).T for name, held in flat.items()} | {
            "encoder_wins": self.simulator.get("encoder_cells.wins"),
            "encoder_novelty": np.concatenate([self.simulator.get(f"interneuron.{n}") for n in NOVELTY]),
        }
