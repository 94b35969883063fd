"""What both engines are given.

Their read-out `phases` has a row per cycle, NaN while lost. Their weights are "theta", "memory" and its "counts", with
a row per recruited cell, and the rules' variables, as "theta.NAME" and "memory.NAME".
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.learners.continuous.calibration import Scales
from pocml_snn.learners.continuous.parameters import PlaceParameters
from pocml_snn.learners.continuous.wiring import HEADINGS, LONGEST_MOVE, SENSE_RANGE
from pocml_snn.model.damage import survivors
from pocml_snn.model.engine import Input
from pocml_snn.worlds.trajectory import Trajectory

SYNAPSES = {"place": "theta", "sense": "memory"}  # of each pathway
HEARD = ("reward", "plateau", "third_factor")
INPUTS = {
    "move_x": Input("the displacement in this cycle, in widths"),
    "move_y": Input("the same along y"),
    "sense": Input("each sense, coded", vector=True),
    "sensed": Input("1 for each sense that has a value", vector=True),
    "starting": Input("1 on an episode's first row"),
    "learning": Input("0 freezes all plasticity"),
    **{name: Input("which rules may read") for name in HEARD},
}


class Weights(NamedTuple):
    """`waves` has a row per oscillator, and the others a row per recruited cell."""

    waves: Array
    theta: Array
    senses: Array
    counts: Array

    def shape_of(self, pathway: str) -> tuple[int, ...]:
        """The shape of a plastic pathway's weights, and so of its rule's variables."""
        return (self.theta if pathway == "place" else self.senses).shape


class Start(NamedTuple):
    """What an engine opens with. `extras` holds the rules' variables, as PATHWAY.NAME."""

    weights: Weights
    precision: Array
    parameters: PlaceParameters
    extras: Mapping[str, Array]
    seed: int

    @property
    def transitions(self) -> int:
        """A number that grows with learning, so that further learning, or a test, gets fresh random draws."""
        return int(self.weights.counts.sum())

    def living_cells(self) -> dict[str, Array]:
        """True for each cell that the lesions spare, by population, in either engine."""
        chosen = self.parameters
        lesions = {
            "oscillators": (chosen.features, chosen.oscillator_lesion),
            # Drawn among all the cells that may ever be recruited, so that a network that grows keeps its lesion.
            "states": (chosen.cells, chosen.state_lesion),
            "action": (HEADINGS, chosen.action_lesion),
            "observation": (len(self.precision), chosen.observation_lesion),
        }
        return {name: survivors(*lesion, self.seed, name) for name, lesion in lesions.items()}


def precision(scales: Scales, parameters: PlaceParameters) -> Array:
    """The weight of each sense's squared miss. Places in one field differ too, so many senses are no sharper."""
    spread = parameters.signal_tolerance * max(scales.signal.sum(), 0.1)
    return 1 / (parameters.noise_tolerance * scales.noise + spread)


def inputs_of(cycles: Trajectory, scales: Scales) -> tuple[dict[str, Array], Array]:
    """Return the inputs of each cycle, and whether the phases are still behind a jump, as after a gap.

    What a cycle cannot take of a jump is owed to the next ones. The senses are withheld until it is paid.
    """
    moves, behind = cycles.displacements / scales.width, np.zeros(len(cycles), bool)
    for row in np.flatnonzero(np.hypot(*moves.T) > LONGEST_MOVE):
        while (length := np.hypot(*moves[row])) > LONGEST_MOVE * (1 + 1e-9):
            owed = moves[row] * (1 - LONGEST_MOVE / length)
            moves[row] -= owed
            behind[row] = True
            row += 1
            if row == len(moves) or cycles.starts[row]:
                break
            moves[row] += owed
    coded = ((cycles.senses - scales.centres) / scales.spreads).clip(-SENSE_RANGE, SENSE_RANGE)
    sensed = np.isfinite(coded) & ~behind[:, None]
    inputs = {"move_x": moves[:, 0], "move_y": moves[:, 1], "starting": cycles.starts, **cycles.signals}
    return inputs | {"sense": np.where(sensed, coded, 0), "sensed": sensed}, behind
