"""The spiking engine: feeds the Brian2 network a trajectory, and decodes the phases from its spikes."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, stream
from pocml_snn.circuit.driver import Driver, Tape
from pocml_snn.circuit.values import noise_offsets, offsets_of, rule_values
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.model import INPUTS, SYNAPSES, Start
from pocml_snn.learners.continuous.parameters import PlaceParameters
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.plasticity.rule import compiled_form, stored_variables

# Populations are rounded up with silent cells, so that most maps share one build.
FEWEST_CELLS, SENSE_BATCH = 1024, 16
CODE_RANGE = 6.0
V_PEAK = 0.01  # volts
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
    """A dead state cell is still recruited in its turn, and wasted. Weights are never damaged.

    Nothing makes up for jitter, which multiplies similarity by exp(−(jitter / 5 ms)² / 2). Positions are decoded from
    the damaged spikes, so their error includes the decoder's.
    """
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
        "state_cells.maturity": recruited,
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
    derived: ClassVar = {"theta": wiring.REFRESH}

    def finish_cycle(self, offsets: Array) -> None:
        """A cycle is learned in the first slot of the next, so run that slot of an empty one."""
        rows = Rows(INPUTS, round(self.now / timing.CYCLE_SECONDS), 1)
        tape = self.tape.columns(rows, timing.AWAKE, noise_offset=offsets_of(rows, offsets))
        self.simulator.set({"tape.values": tape, "row.tape_start": self.now}, prefix=True)
        self.simulator.run(self.now, timing.SLOT_SECONDS, [])
        self.now += timing.SLOT_SECONDS


def network_cells(in_use: int, parameters: PlaceParameters) -> int:
    """The state cells of the network that holds so many, with one to spare."""
    return min(FEWEST_CELLS << (in_use // FEWEST_CELLS).bit_length(), parameters.cells)


class PlaceSpiking(Engine):
    """If a map outgrows its network, the block is played again to one twice the size, with the same result."""

    def __init__(self, start: Start, backend: str) -> None:
        self._start, self._used = start, len(start.weights.theta)
        self._offsets = noise_offsets(start)
        self._asked = backend  # a name, or a function that hosts the network
        self._open(network_cells(self._used, start.parameters))

    def _open(self, cells: int) -> None:
        precision, parameters = self._start.precision, self._start.parameters
        senses = len(precision) + -len(precision) % SENSE_BATCH
        shape = {
            "cells": cells,
            "features": parameters.features,
            "sense_count": senses,
            "rules": {pathway: compiled_form(rule) for pathway, rule in parameters.rules.items()},
        }
        self.network = PlaceNetwork(shape, Tape(TAPED, sense=senses, sensed=senses), self._asked)
        self.network.simulator.set(_values(self._start, shape))
        self.backend = self.network.backend
        self.build_seconds += self.network.build_seconds

    def _play(self, rows: Rows, voltages: Collection[str] = ()) -> None:
        self.network.play(rows, voltages=voltages, noise_offset=offsets_of(rows, self._offsets))
        self._used = int(self.network.simulator.get("state_cells.recruited").sum())

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        chosen, cells = self._start.parameters, self.network.shape["cells"]
        # A cycle recruits one cell at most. A hosted network refuses to grow, and has no state before it has run.
        may_fill = cells < chosen.cells and self._used + len(rows) >= cells and not callable(self._asked)
        before = self.snapshot() if may_fill else {}
        self._play(rows, voltages)
        while self._used == self.network.shape["cells"] < chosen.cells:
            self.close()
            self._open(network_cells(self._used, chosen))
            self.restore(before)
            self._play(rows, voltages)

        fired = {name: self.network.spikes(name) for name in (*wiring.POPULATIONS, "mismatch")}
        cells, times = fired["oscillators"]
        slots, latency = np.divmod(times / timing.SLOT_SECONDS + 0.5 / wiring.STEPS_PER_SLOT, 1)
        phases = np.full((len(rows), self.network.shape["features"]), np.nan)
        phases[slots.astype(int) // timing.SLOTS - rows.first, cells] = -2 * np.pi * latency
        phases[(fired["search_cell"][1] // timing.CYCLE_SECONDS).astype(int) - rows.first] = np.nan
        steps = len(rows) * timing.SLOTS * wiring.STEPS_PER_SLOT
        return Activity(
            readouts={"phases": phases},
            spikes={name: fired[name] for name in spikes},
            voltages={
                name: self.network.simulator.get(f"{name}_voltage.v").reshape(steps, -1) for name in voltages
            },
            spike_count=sum(len(cells) for cells, _ in fired.values()),
        )

    def weights(self) -> dict[str, Array]:
        network, before = self.network, self.snapshot()
        network.finish_cycle(self._offsets)  # which is taken back
        read = network.simulator.get
        used = int(read("state_cells.recruited").sum())
        flat = {"theta": read("theta.theta"), "memory": read("memory.weight"), "counts": read("memory.count")}
        for pathway, rule in self._start.parameters.rules.items():
            own = network.rule_variables(SYNAPSES[pathway], rule)
            flat |= {f"{SYNAPSES[pathway]}.{name}": values for name, values in own.items()}
        found = {}
        for name, values in flat.items():
            columns = self._start.weights.shape_of("place" if name.startswith("theta") else "sense")[1]
            found[name] = values.reshape(-1, network.shape["cells"]).T[:used, :columns].astype(float)
        self.restore(before)
        return found

    def snapshot(self) -> dict[str, Array]:
        return self.network.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """The snapshot may be of a network of another size."""
        recruited, state = snapshot["state_cells.recruited"], dict(snapshot)
        if (then := len(recruited)) > self.network.shape["cells"]:
            self.close()
            self._open(then)
        if then < (cells := self.network.shape["cells"]):
            for name, fresh in self.snapshot().items():
                if fresh.size > state[name].size:  # the state cells are its last axis
                    fresh.reshape(-1, cells)[:, :then] = state[name].reshape(-1, then)
                    state[name] = fresh
        self.network.restore(state)
        self._used = int(recruited.sum())

    def close(self) -> None:
        self.network.close()
