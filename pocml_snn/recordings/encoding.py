"""Poisson models of each unit's spikes, from the model's cells or from position, scored on held-out blocks."""

from typing import Any

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array
from pocml_snn.recordings.course import FOLDS, Course

PENALTIES = (
    30.0,
    3.0,
    1.0,
    0.3,
    0.1,
    0.03,
    0.01,
)  # on the squared weights, where a tick's inputs have a mean square sum of 1
REACH = 3.0  # of a bump, in bins


def position_inputs(course: Course) -> dict[str, Array]:
    """Gaussian bumps a bin apart and a bin wide. They cover a track's width too, since the model's cells see that."""
    points = course.points / course.bin_width
    apart = scipy.spatial.distance.cdist(points, np.unique(points.round(), axis=0))
    bumps = np.exp(-0.5 * apart**2) * (apart < REACH)
    headed = [bumps * (course.headings == heading)[:, None] for heading in np.unique(course.headings)]
    return {"position": bumps, "position_and_heading": np.hstack([bumps, *headed])}


def _fitted(inputs: Any, counts: Array, penalty: float, start: Array) -> Array:
    """All units at once. The last input is 1, and has no penalty. The search is scaled by its curvature at rest."""
    penalties = np.append(np.full(inputs.shape[1] - 1, penalty), 1e-6)[:, None]
    rest, across = (counts.sum(axis=0) + 0.5) / len(counts), inputs.T.tocsr()
    scales = np.sqrt((across**2).sum(axis=1)[:, None] * rest + penalties)

    def loss(point: Array) -> tuple[float, Array]:
        weights = point.reshape(scales.shape) / scales
        logs = np.minimum(inputs @ weights + np.log(rest), 20)
        rates = np.exp(logs)
        slope = across @ (rates - counts) + penalties * weights
        return (rates - counts * logs).sum() + (penalties * weights**2).sum() / 2, (slope / scales).ravel()

    options = {"maxiter": 200, "ftol": 1e-6}
    found = scipy.optimize.minimize(
        loss, (start * scales).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(scales.shape) / scales


def _gains(inputs: Array, counts: Array, weights: Array, fitted: Array, tested: Array) -> Array:
    """Each unit's nats over a steady rate."""
    rest = (counts[fitted].sum(axis=0) + 0.5) / fitted.sum()
    logs = np.minimum(inputs[tested] @ weights, 20)
    return (counts[tested] * logs - rest * np.expm1(logs)).sum(axis=0)


def encoding_bits(course: Course, inputs: Array, counts: Array) -> Array:
    """Return each unit's held-out bits per spike over a steady rate.

    In each fold, one of the other folds chooses the penalty, which all units share.
    """
    scaled = inputs / np.sqrt((inputs**2).sum(axis=1).mean())
    table, folds = scipy.sparse.csr_array(np.column_stack([scaled, np.ones(len(inputs))])), course.parts()
    nats = np.zeros(counts.shape[1])
    for fold in range(FOLDS):
        tested, choosing = folds == fold, folds == (fold + 1) % FOLDS
        inner, weights, tried = ~(tested | choosing), np.zeros((table.shape[1], len(nats))), []
        for penalty in PENALTIES:
            weights = _fitted(table[inner], counts[inner], penalty, weights)
            tried.append((_gains(table, counts, weights, inner, choosing).sum(), penalty, weights))
            if tried[-1][0] < tried[max(len(tried) - 2, 0)][0]:
                break
        _, penalty, weights = max(tried, key=lambda each: each[0])
        weights = _fitted(table[~tested], counts[~tested], penalty, weights)
        nats += _gains(table, counts, weights, ~tested, tested)
    return nats / np.log(2) / counts.sum(axis=0)
