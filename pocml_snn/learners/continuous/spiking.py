"""The spiking engine: feeds the Brian2 network a trajectory, and decodes the phases from its spikes."""

from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, stream
from pocml_snn.circuit.driver import Driver, Tape
from pocml_snn.circuit.values import OFFSET_PERIOD, offsets_of, rule_values
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.model import INPUTS, Cycles, Start, Weights
from pocml_snn.model.engine import Input, Rows
from pocml_snn.plasticity.rule import compiled_form, stored_variables, variables_of

# Populations are rounded up with silent cells, so that most maps share one build.
FEWEST_CELLS, SENSE_BATCH = 1024, 16
CODE_RANGE = 6.0
V_PEAK = 0.01  # volts
SYNAPSES = {"place": "theta", "sense": "memory"}  # of each pathway
TAPED = INPUTS | {"noise_offset": Input("where the cycle starts in the tables of random draws", whole=True)}


def _padded(values: Array, *shape: int) -> Array:
    return np.pad(values, [(0, size - had) for size, had in zip(shape, values.shape, strict=True)])


def _frequency() -> float:
    """The frequency at which Runge-Kutta steps make exactly one turn per slot. Any error would add up for ever."""
    wanted = given = 2 * np.pi / wiring.STEPS_PER_SLOT
    for _ in range(5):
        given += wanted - np.arctan2(given - given**3 / 6, 1 - given**2 / 2 + given**4 / 24)
    return given * wiring.STEPS_PER_SLOT / timing.SLOT_SECONDS


def _rule_values(start: Start, shape: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for pathway, rule in start.parameters.rules.items():
        own = stored_variables(rule, pathway, start.weights.shape_of(pathway), start.extras)
        size = shape["cells"], shape["features" if pathway == "place" else "sense_count"]
        values |= rule_values(SYNAPSES[pathway], rule, {name: _padded(x, *size).T for name, x in own.items()})
    return values


def _damage_values(start: Start, shape: dict[str, Any]) -> dict[str, Any]:
    chosen, seed, alive = start.parameters, start.seed, start.living_cells()
    oscillators, states, senses = (
        alive["oscillators"],
        alive["states"][: shape["cells"]],
        alive["observation"],
    )
    return {
        "normal_draws.values": stream(seed, "normal noise").normal(size=timing.NOISE_DRAWS),
        "uniform_draws.values": stream(seed, "uniform noise").random(timing.NOISE_DRAWS),
        "oscillators.alive": oscillators,
        "oscillators.jitter": chosen.spike_jitter / 1000,
        "oscillators.loss": chosen.spike_loss,
        "state_cells.alive": states,
        "state_cells.jitter": chosen.state_spike_jitter / 1000,
        "state_cells.loss": chosen.state_spike_loss,
        # The thresholds on similarity are absolute, so over all oscillators any lesion would pass for a new place.
        "state_cells.expected_spikes": max(oscillators.sum() * (1 - chosen.spike_loss), 1),
        "state_pool.recruited_cells": states[: len(start.weights.theta)].sum(),
        "sense_cells.alive": _padded(senses, shape["sense_count"]),
    }


def _values(start: Start, shape: dict[str, Any]) -> dict[str, Any]:
    weights, precision, chosen = start.weights, start.precision, start.parameters
    cells, features, senses = shape["cells"], shape["features"], shape["sense_count"]
    used = len(weights.theta)
    headings = wiring.heading_vectors()
    # The rectified cosines of evenly spread headings add up to a quarter of their number times the move.
    tuning = headings * 4 / (wiring.HEADINGS * wiring.HEADING_STEP)
    tuning *= start.living_cells()["action"][:, None]
    psi, theta = wiring.HEADING_STEP * headings @ weights.waves.T, _padded(weights.theta, cells, features).T
    recruited = np.arange(cells) < used
    return {
        "pacemaker.code_range": CODE_RANGE,
        "heading_cells.tuning_x": tuning[:, 0],
        "heading_cells.tuning_y": tuning[:, 1],
        "heading_cells.v": V_PEAK / 2,
        "psi.cos_psi": np.cos(psi),
        "psi.sin_psi": np.sin(psi),
        "oscillators.v_threshold": V_PEAK * (0.001 + 0.998 * (np.arange(features) * np.sqrt(2) % 1)),
        "oscillators.frequency": _frequency(),
        "oscillators.carry": chosen.carry,
        "coupling.weight": chosen.pull * weights.waves @ np.linalg.pinv(weights.waves),
        "theta.theta": theta,
        "theta.cos_theta": np.cos(theta) * recruited,
        "theta.sin_theta": np.sin(theta) * recruited,
        **{f"state_cells.{name}": getattr(chosen, name) for name in wiring.STATE_CONSTANTS},
        "state_cells.recruited": recruited,
        "state_cells.ripeness": recruited,
        "state_cells.primed": np.arange(cells) == used,
        "state_cells.allowed": np.arange(cells) < chosen.cells,
        "state_cells.visits": _padded(weights.counts.mean(axis=1), cells),
        "state_pool.spent_cells": used,
        "search_cell.support": chosen.support,
        "search_cell.patience": chosen.patience,
        "search_cell.least_evidence": chosen.least_evidence,
        "sense_cells.precision": _padded(precision, senses),
        "memory.weight": _padded(weights.senses, cells, senses).T,
        "memory.count": _padded(weights.counts, cells, senses).T,
        "memory.sense_memory": chosen.sense_memory,
        "memory.sense_share": 1 / len(precision),
        "grid_inputs.offset": wiring.grid_inputs(features)[1],
        **_rule_values(start, shape),
        **_damage_values(start, shape),
    }


class PlaceNetwork(Driver):
    builder = "pocml_snn.learners.continuous.network:build"
    derived: ClassVar = {
        "theta": "cos_theta = cos(theta)*recruited_pre; sin_theta = sin(theta)*recruited_pre"
    }


class PlaceSpiking:
    """If a map outgrows its network, the rows so far are played again to one twice the size, with the same result."""

    def __init__(self, start: Start, backend: str) -> None:
        self._start, self._played = start, list[Rows]()
        draws = stream(start.seed, "noise offsets", start.transitions)
        self._offsets = draws.integers(timing.NOISE_DRAWS, size=OFFSET_PERIOD)
        self._asked = backend  # a name, or a function that hosts the network
        self.build_seconds = 0.0
        self._open(FEWEST_CELLS << (len(start.weights.theta) // FEWEST_CELLS).bit_length())

    def _open(self, cells: int) -> None:
        precision, parameters = self._start.precision, self._start.parameters
        senses = len(precision) + -len(precision) % SENSE_BATCH
        shape = {
            "cells": min(cells, parameters.cells),
            "features": parameters.features,
            "sense_count": senses,
            "rules": {pathway: compiled_form(rule) for pathway, rule in parameters.rules.items()},
        }
        self.network = PlaceNetwork(shape, Tape(TAPED, sense=senses, sensed=senses), self._asked)
        self.network.simulator.set(_values(self._start, shape))
        self.backend: str | None = self.network.backend
        self.build_seconds += self.network.build_seconds

    def _play(self, rows: Rows, voltages: tuple[str, ...] = ()) -> None:
        self.network.play(rows, voltages=voltages, noise_offset=offsets_of(rows, self._offsets))

    def _used(self) -> int:
        return int(self.network.simulator.get("state_cells.recruited").sum())

    def run(self, rows: Rows, record: tuple[str, ...], voltages: tuple[str, ...]) -> Cycles:
        self._play(rows, voltages)
        while self._used() == self.network.shape["cells"] < self._start.parameters.cells:
            self.close()
            self._open(2 * self.network.shape["cells"])
            for earlier in self._played:
                self._play(earlier)
            self._play(rows, voltages)
        self._played.append(rows)

        fired = {name: self.network.spikes(name) for name in (*wiring.POPULATIONS, "mismatch")}
        cells, times = fired["oscillators"]
        slots, latency = np.divmod(times / timing.SLOT_SECONDS + 0.5 / wiring.STEPS_PER_SLOT, 1)
        phases = np.full((len(rows), self.network.shape["features"]), np.nan)
        phases[slots.astype(int) // timing.SLOTS - rows.first, cells] = -2 * np.pi * latency
        phases[(fired["search_cell"][1] // timing.CYCLE_SECONDS).astype(int) - rows.first] = np.nan
        steps = len(rows) * timing.SLOTS * wiring.STEPS_PER_SLOT
        return Cycles(
            phases,
            {name: fired[name] for name in record},
            {name: self.network.simulator.get(f"{name}_voltage.v").reshape(steps, -1) for name in voltages},
            sum(len(cells) for cells, _ in fired.values()),
        )

    def weights(self) -> Weights:
        # The last row is learned in the first slot of the next, so an empty one follows it.
        self._play(Rows(INPUTS, sum(map(len, self._played)), 1))
        held = (("place", "theta"), ("sense", "weight"), ("sense", "count"))
        return Weights(self._start.weights.waves, *(self._read(*each) for each in held))

    def variables(self) -> dict[str, Array]:
        return {
            f"{pathway}.{name}": self._read(pathway, f"rule_{name}")
            for pathway, rule in self._start.parameters.rules.items()
            for name in variables_of(rule)
        }

    def _read(self, pathway: str, name: str) -> Array:
        """A number for each synapse of the cells in use, shaped as the map has them."""
        table = self.network.simulator.get(f"{SYNAPSES[pathway]}.{name}").reshape(
            -1, self.network.shape["cells"]
        )
        return table.T[: self._used(), : self._start.weights.shape_of(pathway)[1]].astype(float)

    def close(self) -> None:
        self.network.close()
