"""Chooses the synapses of a large memory. One whose count stays 0 does nothing, so it is left out."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import SimulationError
from pocml_snn.model import capacity, counts
from pocml_snn.model.engine import Rows
from pocml_snn.model.map import Map

MEMORY = ("memory_in", "memory_out")


class Placed:
    """`used` lists the pairs that have a count or may gain one. `pairs` rounds them up, so that runs share builds."""

    def __init__(self, used: Array, shape: tuple[int, int]) -> None:
        self.used, self.shape = used, shape
        count = min(1 << (max(len(used), shape[0]) - 1).bit_length(), shape[0] * shape[1])
        silent = np.setdiff1d(np.arange(count), used)[: count - len(used)]
        self.pairs = np.union1d(used, silent)
        self._per_state, self._per_observation = (
            np.bincount(cells, minlength=size)
            for cells, size in zip(np.divmod(used, shape[1]), shape, strict=True)
        )

    def values(self, memory: Any) -> dict[str, Array]:
        """The cells and the count of each synapse, as the circuit names them."""
        states, seen = np.divmod(self.pairs, self.shape[1])
        pairs, counted = counts.entries(memory)
        weights = np.zeros(len(self.pairs))
        weights[np.searchsorted(self.pairs, pairs)] = counted
        ends = {"memory_in.i": seen, "memory_in.j": states, "memory_out.i": states, "memory_out.j": seen}
        return ends | {f"{name}.count": weights for name in MEMORY}

    def require_synapses_for(self, rows: Rows) -> None:
        """A count that found no synapse would be lost unseen."""
        counted = (rows.memory_rate > 0) & (rows.observation >= 0)
        pairs = rows.teacher[counted].astype(np.int64) * self.shape[1] + rows.observation[counted]
        if not np.isin(pairs, self.used).all():
            raise SimulationError("the memory was to count a state and an observation that have no synapse")

    def events(self, priors: Array, seen: Array) -> int:
        """The synapses reached by the priors' spikes, and by those of the observation cells `seen`."""
        return int(self._per_state[priors.nonzero()[1]].sum() + self._per_observation[seen].sum())


def placed_for(cognitive_map: Map) -> Placed | None:
    """Return `None` where the memory has a synapse for every pair."""
    memory, expected = cognitive_map.memory, cognitive_map.expected_pairs
    rule, (states, observations) = cognitive_map.parameters.memory_rule, memory.shape
    if counts.is_sparse(memory) and expected is None:
        expected = counts.NO_PAIRS
    if expected is None or not capacity.is_placed(states, observations, rule):
        return None
    return Placed(np.union1d(counts.entries(memory)[0], expected), (states, observations))
