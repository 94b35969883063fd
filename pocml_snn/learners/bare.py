"""The map of a model that has no phases yet."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import stream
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
    drawn = stream(seed, "first phases").uniform(-np.pi, np.pi, (actions + cells, chosen.features))
    phases = np.zeros((chosen.features, 1)), drawn[actions:], drawn[:actions]
    counted = np.zeros((cells, symbols)), np.zeros((cells, actions))
    return Map(
        *phases, *counted, numbered(cells), numbered(actions), numbered(symbols), chosen, seed, "unsupervised"
    )
