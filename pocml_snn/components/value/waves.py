"""Cues the waves of value and the race, and decodes their spikes."""

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to
from pocml_snn._support.errors import SimulationError
from pocml_snn.circuit.engine import Spiking
from pocml_snn.components.value.part import CODE_RANGE, CUES
from pocml_snn.model.engine import Rows

STEPS = 64  # in a slot
GOLDEN = 0.6180339887  # successive multiples fill the unit interval evenly


class Waves:
    """A network starts with no values, so its first choice waits for so many `settling` waves."""

    def __init__(self, network: Spiking, wave_steps: int, settling: int) -> None:
        self.network, self._slots, self._due = network, wave_steps // STEPS, settling
        self._dither = 0.0
        self.latencies = np.full(network.shape["states"], np.nan)  # of each cell in the last wave, in seconds

    def choose(self, offered: Array, noise: Array) -> int:
        """Run a wave, and then the race. The first spike is the move."""
        network = self.network
        network.enter(timing.PLANNING, STEPS, CODE_RANGE)
        network.simulator.set({"choice_cells.noise": padded_to(noise, network.shape["actions"])})
        for left in reversed(range(self._due)):
            slot, self._dither = np.arange(self._slots + (not left)), (self._dither + GOLDEN) % 1
            racing = slot == self._slots
            cues = {"launching": slot == 0, "waving": ~racing, "racing": racing, "dither": self._dither}
            network.play(Rows(CUES, 0, len(slot), offered=offered[None], **cues), mode=timing.PLANNING)
        if not len(winners := network.spikes("choice_cells")[0]):
            raise SimulationError("no choice cell fired")
        cells, times = network.spikes("state_cells")
        self._due, self.latencies = 1, np.full(len(self.latencies), np.nan)
        self.latencies[cells] = times
        return int(winners[0])

    def values(self) -> Array:
        """Decode the last wave. A cell that did not fire has the lowest value."""
        read = self.network.simulator.get
        fine, high, pace, worst = (
            read(f"value_pool.{name}")[0] for name in ("fine", "high", "pace", "worst")
        )
        steps = self.latencies / timing.SLOT_SECONDS * STEPS + 0.5 - self._dither
        return np.where(np.isnan(steps), worst, fine * np.sinh(high - pace * steps))
