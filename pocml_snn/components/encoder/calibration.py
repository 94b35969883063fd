"""The units and the noise of the senses, measured on an encoder's first rows. No label is read."""

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array
from pocml_snn.components.encoder.parameters import LEVELS

FIRST_ROWS = 2000
CLEANEST = 2 / LEVELS  # the least noise, as a share of a sense's range
ALIKE = 2.0  # senses whose noise is within this factor of the median share a unit
FEW_THINGS = (
    12  # so few come again while the first rows still recruit, and the encoder finds the noise itself
)
CLEAR_GAP = 25.0  # squared distance between things, over their variance, at which few repeats are evidence


def first_rows(senses: Array) -> Array:
    """A frame that is held is one sample of the noise, however long it lasts."""
    flat = senses.reshape(len(senses), -1)
    return flat[np.r_[True, (flat[1:] != flat[:-1]).any(axis=1)]][:FIRST_ROWS]


def _squared_distances(points: Array) -> Array:
    """Between all rows, and infinite from a row to itself."""
    centred = points - points.mean(axis=0)
    lengths = np.square(centred).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * centred @ centred.T
    np.fill_diagonal(distances, np.inf)
    return distances


def _mere_noise(shares: Array) -> Array:
    """True for each sense that has no separate values, and goes neither with the others nor with its own past."""
    rows, count = shares.shape
    deviations = shares.std(axis=0).clip(1e-9)
    standard = (shares - shares.mean(axis=0)) / deviations
    shared = np.square(standard.T @ standard).sum(axis=0) / rows - rows
    lasting = np.abs((standard[1:] * standard[:-1]).sum(axis=0)) / np.sqrt(rows)
    filled = [np.exp(scipy.stats.entropy(np.histogram(sense, 32, (0, 1))[0])) / 32 for sense in shares.T]
    # A plain uniform spread fills √12 deviations, and a bell more.
    idle = (shared < scipy.stats.chi2.isf(1e-3 / count, count)) & (lasting < 4) & (filled > 3 * deviations)
    if idle.all():
        return ~idle  # too few rows to tell
    twins = standard[_squared_distances(standard[:, ~idle]).argmin(axis=1)]
    return idle & ((standard * twins).sum(axis=0) < 6 * np.sqrt(rows))


def _noise(shares: Array, telling: Array) -> Array:
    """How much each sense differs between a row and the row most like it."""
    noise = shares.std(axis=0)
    told, scales = shares[:, telling], np.ones(telling.sum())
    for _ in range(3):  # the noise found sharpens the search for neighbours
        nearest = _squared_distances(told / scales.clip(CLEANEST)).argmin(axis=1)
        scales = np.sqrt(np.square(told - told[nearest]).mean(axis=0) / 2)
    noise[telling] = scales
    return noise


def units(rows: Array, low: Array, ranges: Array) -> tuple[Array, int]:
    """Return what to divide each sense by, so that none drowns the others with its noise, or is lost in theirs.

    Senses that are about as noisy as the rest keep their ratios, as the pixels of an image should. Also return
    how many senses carry the noise, since dead or exact channels add none.
    """
    found, varied = np.ones(len(ranges)), ranges > 0
    ranges = ranges[varied]
    shares = ((rows[:, varied] - low[varied]) / ranges).clip(0, 1)
    idle = _mere_noise(shares)
    measured = _noise(shares, ~idle)
    noise, noisy = ranges * measured.clip(CLEANEST), (measured > 0) | (not measured.any())
    louder, wider = (each / np.quantile(each[~idle], 0.5, method="lower") for each in (noise, ranges))
    # A sense is not small for being clean, or for being seldom on: its range must be small too.
    unit = np.where(louder > 1, louder, np.maximum(louder, wider).clip(max=1))
    unit[idle] = unit[idle].clip(1)  # a dead channel is never turned up
    found[varied] = np.where(np.abs(np.log(unit)) > np.log(ALIKE), unit, 1)
    return found, int((noisy & (louder / found[varied] > 1 / ALIKE**2)).sum())


def noise_of_many_things(levels: Array) -> tuple[float, float] | None:
    """Return the mean and the deviation of a row's mismatch with its own thing, if the rows show many clear things.

    Left to itself, the encoder would take a long run of new things for the noise of one.
    """
    rows, count = levels.shape
    if rows <= 2 * FEW_THINGS:
        return None
    nearest = np.argsort(_squared_distances(levels), axis=1)[:, :8]
    # Along few senses, or with few neighbours, the cloud of one thing also falls into pieces.
    for neighbours in (1, 3, 8) if count > 3 else (8,):
        links = np.repeat(np.arange(rows), neighbours), nearest[:, :neighbours].ravel()
        graph = scipy.sparse.coo_matrix((np.ones(rows * neighbours), links), (rows, rows))
        things, thing = scipy.sparse.csgraph.connected_components(graph, directed=False)
        if things <= FEW_THINGS:
            continue
        centres, sizes = np.zeros((things, count)), np.bincount(thing)[thing]
        np.add.at(centres, thing, levels / sizes[:, None])
        mismatch = np.square(levels - centres[thing]).mean(axis=1) * sizes / (sizes - 1)
        mismatch += 0.25 / LEVELS**2  # a sense on the edge of a level flickers between two
        gap = np.median(_squared_distances(centres).min(axis=1)) / count
        needed = 2 if neighbours == 8 and count > 3 else CLEAR_GAP * max(4 / count, 1)
        if gap > needed * mismatch.mean():
            # Things that came too seldom to stand apart must not count as noise.
            mismatch = mismatch.clip(max=4 * np.median(mismatch))
            return float(mismatch.mean()), float(np.abs(mismatch - mismatch.mean()).mean())
    return None
