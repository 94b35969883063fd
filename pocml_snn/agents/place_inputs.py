"""Keeps a place map's code of the senses true to a trajectory's."""

from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.calibration import FEWEST_CYCLES, with_late_senses
from pocml_snn.worlds.trajectory import Trajectory


def check_range(cycles: Trajectory, place_map: PlaceMap) -> None:
    """A sense in another unit would fit no place, or one place everywhere."""
    weights, scales = place_map.learned()
    coded = (cycles.senses - scales.centres) / scales.spreads
    values = np.isfinite(coded).sum(axis=0)
    for side in (1, -1):
        # Cells that remember values past the usual range show that the map has met such values before.
        new = weights.counts.any(axis=0) & ((side * weights.senses).max(axis=0, initial=0) < 1.5)
        beyond = (side * coded > 2 * wiring.SENSE_RANGE).sum(axis=0)
        for sense in np.flatnonzero(new & (beyond > values / 4) & (values >= FEWEST_CYCLES))[:1]:
            low, high = scales.centres[sense] + np.array([-1, 1]) * scales.spreads[sense]
            raise InputError(
                f"{place_map.sense_labels[sense]} is far outside the map's range for it, {low:.3g} to {high:.3g}, in "
                f"{beyond[sense] / values[sense]:.0%} of the cycles; give it in the unit that the map has learned"
            )


def taking_late_senses(start: PlaceMap, cycles: Trajectory, unseen: Array) -> tuple[PlaceMap, Trajectory]:
    """A sense that is measured late is withheld until then, and what was learned in its old code is forgotten."""
    weights, scales = start.learned()
    scales, ready = with_late_senses(cycles, scales, unseen)
    weights = weights._replace(senses=weights.senses * (ready == 0), counts=weights.counts * (ready == 0))
    senses = np.where(np.arange(len(cycles))[:, None] < ready, np.nan, cycles.senses)
    return replace(start, weights=weights, scales=scales), replace(cycles, senses=senses)
