"""A map with no cell in use."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn.components.binding import random_map
from pocml_snn.components.recruitment.growth import suited_cells, suited_features
from pocml_snn.components.recruitment.parameters import RecruitmentParameters
from pocml_snn.components.recruitment.rules import own_rules
from pocml_snn.components.recruitment.state import blank_extras
from pocml_snn.model.map import Map, labels_met, numbered

# The pseudo-count is below the leak, so that a wrong place is dropped at once; real noise is in the counts.
FILTERING = {"pseudo_count": 1e-4, "floor": 3.5}


def _innate_actions(count: int, parameters: RecruitmentParameters, seed: int) -> Array:
    """Return random embeddings, at right angles while there is room, and far longer than the kernel is wide."""
    drawn = stream(seed, "innate actions").normal(size=(count, parameters.dimensions))
    room = min(drawn.shape)
    drawn[:room] = np.linalg.qr(drawn[:room].T).Q.T
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True) * np.sqrt(18 / parameters.alpha)


def blank_map(source: Any, parameters: Any, seed: int, protocol: str) -> Map:
    """No cell is in use. The map's size depends on the walk's length and number of symbols only."""
    own_rules(parameters)
    actions, observations = labels_met(source, "action"), labels_met(source, "observation")
    growing = tuple(name for name in ("cells", "features") if getattr(parameters, name) is None)
    cells = parameters.cells or suited_cells(len(source), len(observations))
    features = suited_features(cells, parameters.dimensions)
    parameters = parameters.with_defaults(
        FILTERING | {"cells": cells, "features": features, "steps_per_slot": 128}
    )
    blank = random_map(numbered(cells, "cell"), actions, observations, parameters, seed, protocol)
    innate = _innate_actions(len(actions), parameters, seed) @ blank.projection.T
    return replace(blank, psi=innate, extras=blank_extras(innate, cells), growing=growing)
