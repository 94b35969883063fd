"""Reads probabilities from the latencies of recorded spikes."""

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array


def efficacies(
    spikes: tuple[Array, Array], slot: int, first: int, shape: tuple[int, int], code_range: float
) -> Array:
    """Return what each cell's spike weighed in one slot of each cycle, from row `first` on, or 0 if it had none."""
    cells, times = spikes
    slots, latency = np.divmod(times / timing.SLOT_SECONDS, 1)
    cycles, within = np.divmod(slots.astype(np.int64), timing.SLOTS)
    kept = (within == slot) & (cells < shape[1])
    weights = np.zeros(shape)
    weights[cycles[kept] - first, cells[kept]] = np.exp(-code_range * latency[kept])
    return weights


def decode(
    spikes: tuple[Array, Array], slot: int, first: int, shape: tuple[int, int], code_range: float
) -> Array:
    """Return those as a distribution. A row in which no cell fired is all zeros."""
    weights = efficacies(spikes, slot, first, shape, code_range)
    totals = weights.sum(axis=1, keepdims=True)
    return np.divide(weights, totals, out=weights, where=totals > 0)


def fired_by_cycle(spikes: tuple[Array, Array], first: int, shape: tuple[int, int]) -> Array:
    """Return whether each cell fired in each cycle, from row `first` on."""
    (cells, times), fired = spikes, np.zeros(shape, dtype=bool)
    fired[(times // timing.CYCLE_SECONDS).astype(int) - first, cells] = True
    return fired


def fill_silence(predictions: Array, symbols: Array) -> Array:
    """Where no prediction cell fired, all the observations known are equally likely."""
    silent = ~predictions.any(axis=1)
    known = symbols[silent, None]
    predictions[silent] = (np.arange(predictions.shape[1]) < known) / known
    return predictions
