"""What both engines are given.

Their read-out `phases` has a row per cycle, NaN while lost, and `contexts` counts those that are open. Without routes,
`nearest` is the cell that matches best, or -1. Their weights are `OF_SEARCH`; "theta", "memory" and its "counts", with
a row per recruited cell; and the rules' variables, as "theta.NAME" and "memory.NAME".
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components.space.calibration import Scales
from pocml_snn.components.space.layout import HEADINGS, LONGEST_MOVE, SENSE_RANGE, STRIDE, waves
from pocml_snn.components.space.parameters import NOVELTY, PlaceParameters
from pocml_snn.model.damage import survivors
from pocml_snn.model.engine import Input
from pocml_snn.model.inputs import INPUTS as CORE_INPUTS
from pocml_snn.worlds.trajectory import Trajectory

SYNAPSES = {"place": "theta", "sense": "memory"}  # of each pathway
OF_SEARCH = (
    "contexts",
    "strange",
)  # those that are open, and the strides made in a room that is none of them
HEARD = ("reward", "plateau", "third_factor")
OWN_INPUTS = {
    "move_x": Input("the displacement in this cycle, in widths"),
    "move_y": Input("the same along y"),
    "sense": Input("each sense, coded", vector=True),
    "sensed": Input("1 for each sense that has a value", vector=True),
    "learning": Input("0 freezes all plasticity"),
}
INPUTS = CORE_INPUTS | OWN_INPUTS


class Weights(NamedTuple):
    """`waves` has a row per oscillator, and the others a row per recruited cell."""

    waves: Array
    theta: Array
    senses: Array
    counts: Array

    def shape_of(self, pathway: str) -> tuple[int, ...]:
        """The shape of a plastic pathway's weights, and so of its rule's variables."""
        return (self.theta if pathway == "place" else self.senses).shape


def blank_weights(features: int, senses: int, seed: int) -> Weights:
    return Weights(waves(features, seed), *(np.zeros((0, columns)) for columns in (features, senses, senses)))


def from_arrays(arrays: Mapping[str, Array]) -> tuple[Weights, Scales]:
    weights = Weights(*(arrays[name] for name in Weights._fields))
    return weights, Scales(float(arrays["width"]), *(arrays[name] for name in Scales._fields[1:]))


class Start(NamedTuple):
    """What an engine opens with. `extras` holds the rules' variables, as PATHWAY.NAME."""

    weights: Weights
    scales: Scales
    parameters: PlaceParameters
    extras: Mapping[str, Array]
    seed: int
    contexts: int = 1

    @property
    def precision(self) -> Array:
        """The weight of each sense's squared miss. Places in one field differ too, so many senses are no sharper."""
        spread = self.parameters.signal_tolerance * max(self.scales.signal.sum(), 0.1)
        return 1 / (self.parameters.noise_tolerance * self.scales.noise + spread)

    @property
    def allowance(self) -> Array:
        """Each sense's weighted miss that still fits a place."""
        return self.precision * (self.scales.noise + NOVELTY.tolerance * self.scales.signal) + 1e-6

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


def _strides(moves: Array) -> Array:
    """The one action, in each cycle that ends a stride. Shuffling on the spot makes none."""
    actions, way = np.full(len(moves), NONE), 0j
    for row, move in enumerate((moves @ [1, 1j]).tolist()):
        if abs(way := way + move) >= STRIDE:
            actions[row], way = 0, 0j
    return actions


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
    inputs["action"] = _strides(moves)
    return inputs | {"sense": np.where(sensed, coded, 0), "sensed": sensed}, behind
