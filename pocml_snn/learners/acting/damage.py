"""The cells and links that an actor's lesions spare, which are the same in both engines."""

import math

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.learners.acting.engine import LEAST_ROOM
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.model.damage import survivors


def spared(actions: int, cells: int, parameters: ActorParameters, seed: int) -> tuple[Array, Array]:
    """Mark the living cells of each state, and the intact links.

    A network that doubles keeps the lesion that it had.
    """
    shape, size = (actions, cells, cells), parameters.assembly
    alive = np.append([True] * size, survivors((cells - 1) * size, parameters.state_lesion, seed, "states"))
    alive = alive.reshape(cells, size)
    intact = survivors(math.prod(shape), parameters.link_lesion, seed, "links").reshape(shape)
    if (half := cells // 2) >= LEAST_ROOM:
        alive[:half], intact[:, :half, :half] = spared(actions, half, parameters, seed)
    return alive, intact
