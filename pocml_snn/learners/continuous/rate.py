"""The rate engine: the reference, with the levels that the grid and place cells would fire at."""

from dataclasses import fields

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.model import Cycles, Start, Weights
from pocml_snn.model.damage import require_meaning_in_rates
from pocml_snn.model.engine import Rows
from pocml_snn.plasticity.twins import plasticity
from rate_reference.continuous import Constants, PlaceLearner


def _grid_levels(phasors: Array) -> Array:
    """The spikes of a leaky integrator that is driven for half a cycle, with a threshold of 1."""
    sources, offsets = wiring.grid_inputs(phasors.shape[1])
    drive = (phasors[:, sources] * np.exp(-1j * offsets)).real.sum(axis=2).clip(1 + 1e-9)
    return np.floor(timing.CYCLE_SECONDS / 2 / (wiring.GRID_SECONDS * np.log(drive / (drive - 1))))


class PlaceRate:
    backend: str | None = None
    build_seconds = 0.0

    def __init__(self, start: Start) -> None:
        require_meaning_in_rates(start.parameters)
        weights, chosen = start.weights, start.parameters
        constants = Constants(**{entry.name: getattr(chosen, entry.name) for entry in fields(Constants)})
        rules = {
            name: plasticity(rule, name, weights.shape_of(name), start) for name, rule in chosen.rules.items()
        }
        self._alive = alive = start.living_cells()
        self.learner = PlaceLearner(
            *weights, start.precision, constants, rules, alive["oscillators"], alive["states"]
        )

    def run(self, rows: Rows, record: tuple[str, ...], voltages: tuple[str, ...]) -> Cycles:
        learner, moves = self.learner, np.column_stack([rows.move_x, rows.move_y])
        if not (headings := self._alive["action"]).all():
            left = wiring.heading_vectors()[headings]
            moves = (moves @ left.T).clip(0) @ left * 4 / wiring.HEADINGS
        senses = np.where(rows.sensed * self._alive["observation"], rows.sense, np.nan)
        phasors, lost = np.zeros((len(rows), len(learner.waves)), complex), np.zeros(len(rows), bool)
        in_field = np.zeros((len(rows), learner.c.cells), bool)
        for row in range(len(rows)):
            if rows.starting[row]:
                learner.start()
            lost[row] = learner.searching
            phasors[row], similarity = learner.step(moves[row], senses[row], rows.learning[row])
            in_field[row, : len(similarity)] = similarity > wiring.FIELD
        events: dict[str, tuple[Array, ...]] = {}
        for name in record:
            levels = in_field if name == "place_cells" else _grid_levels(phasors * learner.firing)
            cycles, cells = np.nonzero(levels)
            times = (rows.first + cycles + 0.5) * timing.CYCLE_SECONDS
            events[name] = (cells, times, levels[cycles, cells].astype(float))
        return Cycles(np.where(lost[:, None] | ~learner.firing, np.nan, np.angle(phasors)), events)

    def weights(self) -> Weights:
        learner = self.learner
        return Weights(
            learner.waves, *(x[: learner.used] for x in (learner.theta, learner.senses, learner.counts))
        )

    def variables(self) -> dict[str, Array]:
        return {
            f"{pathway}.{name}": values[: self.learner.used]
            for pathway, rule in self.learner.rules.items()
            for name, values in rule.variables.items()
        }

    def close(self) -> None:
        return
