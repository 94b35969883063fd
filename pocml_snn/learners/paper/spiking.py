"""The spiking engine: feeds the Brian2 circuit a walk, and decodes its spikes."""

import warnings
from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.circuit.decoding import decode, fill_silence
from pocml_snn.circuit.driver import SpikingEngine, Tape
from pocml_snn.learners.paper import values
from pocml_snn.learners.paper.placing import placed_for
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map

ALWAYS_RECORDED = ("state_cells", "prediction_cells", "action_cells", "observation_cells")


class PaperSpiking(SpikingEngine):
    builder = "pocml_snn.learners.paper.network:build"
    derived: ClassVar = {
        synapses: f"cos_{weight} = cos({weight}); sin_{weight} = sin({weight})"
        for synapses, weight in {"theta": "theta", "theta_back": "theta", "psi": "psi"}.items()
    }
    sums: ClassVar = {"memory_in": ("visits_post", "count")}

    def __init__(self, cognitive_map: Map, backend: str = "auto", tape: Tape = values.TAPE) -> None:
        self.map, self._warned = cognitive_map, False
        self._warned = self._warn_of_clipping(cognitive_map.theta)
        self.placed = placed_for(cognitive_map)
        super().__init__(self.network_shape(), tape, backend)
        self.simulator.set(self.initial_values())
        self._offsets = values.noise_offsets(cognitive_map)

    def network_shape(self) -> dict[str, Any]:
        return values.shape_of(self.map, self.placed)

    def initial_values(self) -> dict[str, Any]:
        return values.values_of(self.map, self.shape, self.placed)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        if self.placed:
            self.placed.require_synapses_for(rows)
        self.simulator.set({"state_pool.all_oscillator_spikes": 0})
        self.play(rows, spikes, voltages, noise_offset=values.offsets_of(rows, self._offsets))
        fired = {name: self.spikes(name) for name in {*ALWAYS_RECORDED, *spikes}}
        counts = {name: len(fired[name][0]) for name in ALWAYS_RECORDED}
        counts["oscillators"] = int(self.simulator.get("state_pool.all_oscillator_spikes")[0])
        states, observations = self.map.memory.shape
        chosen = self.map.parameters

        def decoded(population: str, slot: int, cells: int) -> Array:
            return decode(fired[population], slot, rows.first, (len(rows), cells), chosen.code_range)

        priors = decoded("state_cells", timing.PRIOR_SLOT, states)
        posteriors = decoded("state_cells", timing.POSTERIOR_SLOT, states)
        predictions = decoded("prediction_cells", timing.POSTERIOR_SLOT, observations)
        _, times = fired["state_cells"]
        replays = int((times % timing.CYCLE_SECONDS < timing.SLOT_SECONDS).sum())
        events = (replays + counts["action_cells"]) * self.shape["features"]
        events += counts["oscillators"] * states
        if self.placed:
            events += self.placed.events(priors, fired["observation_cells"][0])
        else:
            events += counts["observation_cells"] * states + int((priors > 0).sum()) * observations
        steps = len(rows) * timing.SLOTS * chosen.steps_per_slot
        return Activity(
            priors,
            fill_silence(predictions, rows.symbols),
            posteriors,
            spike_count=sum(counts.values()),
            synaptic_events=events,
            spikes={name: fired[name] for name in spikes},
            voltages={name: self.simulator.get(f"{name}_voltage.v").reshape(steps, -1) for name in voltages},
        )

    def weights(self) -> dict[str, Array]:
        weights = values.weights_from(self.simulator.get, self.map, self.shape, self.placed)
        self._warn_of_clipping(weights["theta"])
        for pathway, (rule, _) in values.pathways_of(self.map).items():
            for name, flat in self.rule_variables(pathway.replace("memory", "memory_in"), rule).items():
                weights[f"{pathway}.{name}"] = values.as_in_map(pathway, flat, self.map)
        return weights

    def snapshot(self) -> dict[str, Array]:
        pairs = (
            {"placed": np.array(np.divmod(self.placed.pairs, self.placed.shape[1]))} if self.placed else {}
        )
        return super().snapshot() | pairs

    def _warn_of_clipping(self, theta: Array) -> bool:
        """Weights of few bits also have a range, and its harm should not be put down to the bits."""
        bits, limit = self.map.parameters.weight_bits, self.map.parameters.weight_limit
        if clipped := bool(bits and not self._warned and (abs(theta) >= limit).mean() > 0.005):
            warnings.warn(
                f"weight_limit ({limit:g}) clips part of Θ; raise it to see the effect of the bits alone",
                stacklevel=2,
            )
        return clipped
