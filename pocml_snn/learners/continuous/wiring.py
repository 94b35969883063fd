"""What is fixed before any learning, in both engines. Lengths are in widths of the kernel."""

import numpy as np

from pocml_snn._support.arrays import Array, stream

READOUTS = ("place_cells", "grid_cells")
POPULATIONS = (*READOUTS, "state_cells", "oscillators", "heading_cells", "sense_cells", "search_cell")
STEPS_PER_SLOT = 32
HEADINGS, HEADING_STEP = 12, 1 / 30  # the heading cells, and the move that one spike binds
LONG_WAVES = 8  # each 1/0.6 times as long as the last, so that no two places of any arena share their phases
GRID_SPACINGS = (3.2, 4.5, 6.3, 8.8)
GRID_SIDE = 3  # a module has a cell at each of 3 × 3 offsets
GRID_SECONDS = 0.04  # a grid cell's time constant
FIELD = 0.6  # the similarity at the edge of a place field
FIELD_LENGTH = 2 * float(np.sqrt(-2 * np.log(FIELD)))
LONGEST_MOVE = 3.0  # in one cycle: the heading cells can fire no faster
SENSE_RANGE = 2.0  # a coded sense lies within ± this
# What Θ's synapses derive from their phase. Those of a free cell carry nothing.
REFRESH = "cos_theta = cos(theta)*recruited_pre; sin_theta = sin(theta)*recruited_pre"
# The parameters that the state cells hold.
STATE_CONSTANTS = (
    *("match", "track_floor", "search_floor", "search_leak", "found"),
    *("ripening", "map_pull", "stiffening", "least_likelihood"),
)


def cell_counts(cells: int, features: int, senses: int) -> dict[str, int]:
    """The size of each population, in a map with so many cells in use."""
    counts = cells, len(GRID_SPACINGS) * GRID_SIDE**2, cells, features, HEADINGS, senses, 1
    return dict(zip(POPULATIONS, counts, strict=True))


def waves(features: int, seed: int) -> Array:
    """Return W: each oscillator's phase per unit of x and of y. The last ones, in threes, serve the grid cells.

    The rest sample a Gaussian along a sunflower's spiral, which gives a cleaner kernel than random draws do.
    """
    random, count = stream(seed, "waves"), features - 3 * len(GRID_SPACINGS)
    lengths = np.sqrt(-2 * np.log1p(-(np.arange(count - LONG_WAVES) + 0.5) / (count - LONG_WAVES)))
    lengths = np.r_[lengths[0] * 0.6 ** np.arange(LONG_WAVES, 0, -1), lengths]
    angles = random.uniform(0, 2 * np.pi) + np.pi * (3 - np.sqrt(5)) / 2 * np.arange(count)
    angles += np.pi * random.integers(2, size=count)  # w and −w are alike, so the spiral spans half a turn
    axes = random.uniform(0, 2 * np.pi, (len(GRID_SPACINGS), 1)) + 2 * np.pi / 3 * np.arange(3)
    lengths = np.r_[lengths, np.repeat(4 * np.pi / np.sqrt(3) / np.array(GRID_SPACINGS), 3)]
    angles = np.r_[angles, axes.ravel()]
    return lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def heading_vectors() -> Array:
    """Return the (x, y) that each heading cell prefers."""
    angles = 2 * np.pi * np.arange(HEADINGS) / HEADINGS
    return np.column_stack([np.cos(angles), np.sin(angles)])


def grid_inputs(features: int) -> tuple[Array, Array]:
    """Return each grid cell's three oscillators, and the phase at which it prefers each."""
    module, first, second = np.indices((len(GRID_SPACINGS), GRID_SIDE, GRID_SIDE)).reshape(3, -1)
    sources = features - 3 * (len(GRID_SPACINGS) - module[:, None]) + np.arange(3)
    return sources, 2 * np.pi / GRID_SIDE * np.column_stack([first, second, -first - second])


def _wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def _refined(places: Array, phases: Array, waves: Array, reach: float) -> tuple[Array, Array]:
    """Fit places to the oscillators that fired, from the waves within `reach` on. Return them, and their fits."""
    lengths, fired, phases = np.hypot(*waves.T), np.isfinite(phases), np.nan_to_num(phases)
    while reach < 4 * lengths.max():
        used = lengths <= reach
        normal = (fired[:, used, None] * waves[used]).transpose(0, 2, 1) @ waves[used]
        normal += (0.1 * reach) ** 2 * np.eye(2)  # a direction that no wave measures is left as it is
        misses = _wrapped(phases[:, used] - places @ waves[used].T) * fired[:, used]
        places = places + np.linalg.solve(normal, (misses @ waves[used])[..., None])[..., 0]
        reach *= 2
    return places, (np.cos(phases - places @ waves.T) * fired).sum(axis=1) / fired.sum(axis=1).clip(1)


def _best_fit(phases: Array, waves: Array) -> Array:
    """Long waves may be missing or blurred, so the best of several starts is kept: some of them, and the row before."""
    places, fits = np.zeros((len(phases), 2)), np.full(len(phases), -np.inf)

    def improved(rows: Array, starts: Array, reach: float) -> Array:
        found, fit = _refined(starts, phases[rows], waves, reach)
        better = fit > fits[rows] + 0.01
        places[rows[better]], fits[rows[better]] = found[better], fit[better]
        return rows[better]

    rows = np.arange(len(phases))
    for reach in 0.5 ** np.arange(1, 10):
        improved(rows, np.zeros_like(places), reach)
    while len(rows := rows[rows + 1 < len(phases)]):
        rows = improved(rows + 1, places[rows], 1.0)
    return places


def positions_of(phases: Array, waves: Array, blurred: bool = False) -> Array:
    """Return the place that each row of phases stands for, unwrapping from the longest wave to the shortest.

    This is the experimenter's decoder: no engine uses it. An oscillator that did not fire has the phase NaN.
    `blurred` takes the slower way that damaged oscillators need.
    """
    silent = np.isnan(phases).all(axis=1, keepdims=True)
    if blurred:
        return np.where(silent, np.nan, _best_fit(phases, waves))
    lengths = np.hypot(*waves.T)
    places, reach = np.zeros((len(phases), 2)), np.sort(lengths)[2]
    while reach < 4 * lengths.max():
        used = lengths <= reach
        misses = _wrapped(phases[:, used] - places @ waves[used].T)
        places += np.nan_to_num(misses) @ np.linalg.pinv(waves[used]).T
        reach *= 2
    return np.where(silent, np.nan, places)
