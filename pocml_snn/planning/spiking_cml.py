"""The spiking CML's engine: feeds the Brian2 network, and decodes its spikes."""

import numpy as np

from pocml_snn import timing
from pocml_snn.arrays import NONE, Array
from pocml_snn.errors import SimulationError
from pocml_snn.running.blueprint import Blueprint
from pocml_snn.running.simulator import Simulator

STEPS_PER_SLOT = 64
# Populations are rounded up with silent cells, so that all graphs of 32 nodes share one build.
STATE_BATCH, ACTION_BATCH = 32, 128


def _rounded_up(weights: Array, batch: int) -> Array:
    return np.pad(weights, ((0, -len(weights) % batch), (0, 0)))


def _coded_span(q: Array, v: Array) -> float:
    """The difference that fills half a slot: three times the r.m.s. of the longest that can occur."""
    radius, stride = (np.sqrt((rows**2).mean(axis=1).max()) for rows in (q - q.mean(axis=0), v))
    return 3 * float(max(2 * radius, stride)) or 1.0


class SpikingCML:
    def __init__(self, q: Array, v: Array, backend: str) -> None:
        self._counts, self._span, self._cycle = (len(q), len(v)), _coded_span(q, v), 0
        q, v = _rounded_up(q, STATE_BATCH) / self._span, _rounded_up(v, ACTION_BATCH) / self._span
        self._shape = {"states": len(q), "actions": len(v), "dimensions": q.shape[1]}
        self.simulator = Simulator(Blueprint("pocml_snn.circuit.cml.network:build", self._shape), backend)
        self.simulator.set(
            {
                "step_clock.dt": timing.SLOT_SECONDS / STEPS_PER_SLOT,
                "state_weights.w": q.T,
                "action_weights.w": v.T,
                "action_cells.weight_power": (v**2).sum(axis=1),
            }
        )

    def _play(self, cycles: int, **columns: Array | float) -> None:
        tape = np.zeros((timing.TAPE_ROWS, len(timing.TAPE_COLUMNS)))
        for name, values in columns.items():
            tape[:cycles, timing.TAPE_COLUMNS.index(name)] = values
        start = self._cycle * timing.CYCLE_SECONDS
        self.simulator.set({"tape.values": tape, "row.tape_start": start})
        self.simulator.run(start, cycles * timing.CYCLE_SECONDS)
        self._cycle += cycles

    def differences(self) -> Array:
        """Decode the vector that the difference cells fired in each cycle of the last run."""
        cells, times = (self.simulator.get(f"difference_cells_spikes.{name}") for name in "it")
        slots, latency = np.divmod(times / timing.SLOT_SECONDS + 0.5 / STEPS_PER_SLOT, 1)
        cycles = slots.astype(int) // timing.SLOTS
        coded = np.zeros((self._cycle - cycles[0], self._shape["dimensions"]))
        coded[cycles - cycles[0], cells] = self._span * (1 - 2 * latency)
        return coded

    def learn(self, moves: Array, eta_q: float, eta_v: float) -> Array:
        """Learn from rows of (state, action, state reached). Return the length of each error."""
        errors = []
        self.simulator.set({"action_cells.offered": 0})
        for first in range(0, len(moves), timing.TAPE_ROWS):
            left, made, reached = moves[first : first + timing.TAPE_ROWS].T
            self._play(
                len(made), observation=left, action=made, teacher=reached, theta_rate=eta_q, psi_rate=eta_v
            )
            errors.append(np.linalg.norm(self.differences(), axis=1))
        return np.concatenate(errors)

    def choose(self, state: int, goal: int, offered: Array) -> int:
        """Let the cells in `offered` race. Of those that fire in the same time step, the first is taken."""
        self.simulator.set({"action_cells.offered": np.bincount(offered, minlength=self._shape["actions"])})
        self._play(1, observation=state, action=NONE, teacher=goal)
        winners = self.simulator.get("action_cells_spikes.i")
        if not len(winners):
            raise SimulationError("no action cell won the race")
        return int(winners[0])

    def weights(self) -> tuple[Array, Array]:
        q, v = (
            self.simulator.get(f"{kind}_weights.w").reshape(self._shape["dimensions"], -1).T[:count]
            for kind, count in zip(("state", "action"), self._counts, strict=True)
        )
        return q * self._span, v * self._span

    def close(self) -> None:
        self.simulator.close()
