"""The map of a model that has no binding."""

from typing import Any

import numpy as np

from pocml_snn.components.value import CODE_RANGE
from pocml_snn.learners import Parameters
from pocml_snn.model.map import Map, numbered

WAKING_STEPS = 128  # in a slot
# The floor under the links does the work of the leak and the pseudo-count. The leak only ends a silence.
FILTERING = {
    "leak": 1e-20,
    "pseudo_count": 1e-60,
    "floor": 0,
    "depression": 0,
    "steps_per_slot": WAKING_STEPS,
    "code_range": CODE_RANGE,
}


def bare_map(cells: int, actions: int, symbols: int, seed: int = 0, **parameters: Any) -> Map:
    chosen = Parameters(features=8, dimensions=1).updated(FILTERING, **parameters)
    phases = np.zeros((8, 1)), np.zeros((cells, 8)), np.zeros((actions, 8))
    counted = np.zeros((cells, symbols)), np.zeros((cells, actions))
    return Map(
        *phases, *counted, numbered(cells), numbered(actions), numbered(symbols), chosen, seed, "unsupervised"
    )
