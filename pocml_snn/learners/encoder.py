"""The network with the encoder alone, for those who want its symbols and no map."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.circuit.engine import Spiking, rate_engine
from pocml_snn.components import encoder
from pocml_snn.learners.bare import bare_map
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.inputs import INPUTS


class Encoder:
    """`source` has the encoder's parameters, and a seed. `arrays` are the encoder's, as a map holds them."""

    def __init__(
        self, source: Any, arrays: Any, engine: str, backend: Any, age: int = 0, **more: Any
    ) -> None:
        chosen = {name: getattr(source.parameters, name) for name in encoder.EncoderParameters.names()}
        own = encoder.among(arrays)
        bare = bare_map(1, 1, 1, source.seed, **chosen, **more)
        parts = [encoder.Encoding(replace(bare, extras=own, transitions=age))]
        self.engine, self._row = rate_engine(parts) if engine == "rate" else Spiking(parts, backend), 0

    def play(self, senses: Array, *watched: Any, **inputs: Any) -> Activity:
        """Run up to `timing.TAPE_ROWS` steps. With no other inputs, it is frozen."""
        rows = Rows(INPUTS | encoder.INPUTS, self._row, len(senses), senses=senses, **inputs)
        activity = self.engine.run(rows, *watched)
        self._row += len(senses)
        return activity

    def winners(self, senses: Array, **inputs: Array) -> Array:
        """Return the cell that each step is given to."""
        found = []
        for first in range(0, len(senses), timing.TAPE_ROWS):
            rows = slice(first, first + timing.TAPE_ROWS)
            found.append(self.play(senses[rows], **{name: held[rows] for name, held in inputs.items()}))
        return np.concatenate([activity.readouts["winner"] for activity in found])

    def close(self) -> None:
        self.engine.close()
