"""The encoder, which sorts sense vectors into the symbols that the other learners take."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.learners.encoder import state
from pocml_snn.learners.encoder.parameters import INPUTS
from pocml_snn.learners.encoder.rate import EncoderRate
from pocml_snn.learners.encoder.spiking import EncoderSpiking
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map

POPULATIONS = ("sense_cells", "encoder_cells", "interneuron")


class Encoder:
    """A map's encoder, running in one engine. It counts its spikes and synaptic events."""

    def __init__(self, cognitive_map: Map, engine: str, backend: str) -> None:
        state.require_whole(cognitive_map)
        cognitive_map = state.grown(cognitive_map)
        self._map, self._row = cognitive_map, 0
        self.engine = (
            EncoderRate(cognitive_map) if engine == "rate" else EncoderSpiking(cognitive_map, backend)
        )
        self.spikes = self.events = 0

    def play(
        self, senses: Array, spikes: Collection[str] = (), voltages: Collection[str] = (), **inputs: Any
    ) -> Activity:
        """Run up to `timing.TAPE_ROWS` rows. With no other inputs, it is frozen."""
        levels = state.levelled(state.scaled(self._map, senses))
        rows = Rows(INPUTS, self._row, len(senses), senses=levels, **inputs)
        activity = self.engine.run(rows, spikes, voltages)
        self._row += len(senses)
        self.spikes += activity.spike_count
        self.events += activity.synaptic_events
        return activity

    def winners(self, senses: Array, **inputs: Array) -> Array:
        """Return the cell that each row is given to."""
        found = []
        for first in range(0, len(senses), timing.TAPE_ROWS):
            rows = slice(first, first + timing.TAPE_ROWS)
            activity = self.play(senses[rows], (), (), **{name: held[rows] for name, held in inputs.items()})
            found.append(activity.readouts["winner"])
        return np.concatenate(found)

    def close(self) -> None:
        self.engine.close()
