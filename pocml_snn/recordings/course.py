"""When the animal ran, and where: the ticks and the places on which both populations are measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn.recordings.clock import TICK, Ticks

SMOOTHING = 2.0  # ticks, before the speed is taken
SLOWEST = 0.25  # of the speed below which half the way is covered
NARROW = 0.2  # a linear track's width over its length, at most
OFF_TRACK = 0.15  # of its length, from its axis
TRACK_BINS, FLOOR_BINS, FLOOR_HEADINGS = 30, 12, 4
BLOCK, FOLDS = 40, 5  # ticks that stay together when the data are split
FEWEST_SECONDS = 30.0


def velocities_of(ticks: Ticks) -> Array:
    """Smoothed within each unbroken stretch. NaN where the animal was lost."""
    lost: Array = np.isnan(ticks.positions.sum(axis=1))
    breaks = np.flatnonzero((np.diff(ticks.ends) > 1.01 * TICK) | lost[1:] | lost[:-1]) + 1
    return np.vstack(
        [
            np.gradient(
                scipy.ndimage.gaussian_filter1d(part, SMOOTHING, axis=0, mode="nearest"), TICK, axis=0
            )
            if len(part) > 1
            else np.full(part.shape, np.nan)
            for part in np.split(ticks.positions, breaks)
        ]
    )


def usual_min_speed(speeds: Array) -> float:
    """Speeds are weighed by the way covered, so that a long rest changes nothing."""
    speeds = np.sort(np.nan_to_num(speeds))
    return SLOWEST * float(speeds[np.searchsorted(speeds.cumsum(), speeds.sum() / 2)]) if len(speeds) else 0.0


def require_running(ticks: int) -> None:
    if ticks * TICK < FEWEST_SECONDS:
        raise InputError(
            f"the animal runs for {ticks * TICK:.0f} s of the time that both the model and the spikes cover, "
            f"and a comparison needs {FEWEST_SECONDS:.0f} s"
        )


@dataclass(frozen=True, eq=False)
class Course:
    """For each tick of running: when it `ends`, the animal's `positions`, and the sector of its `headings`.

    On a linear track, a position is the distance along it, and there are two headings. Otherwise it is (x, y), and
    there are four. `edges` are those of the square bins along each axis. `points` are (x, y) on a track too.
    """

    ends: Array
    positions: Array
    points: Array
    headings: Array
    edges: tuple[Array, ...]
    unit: str | None
    seed: int

    @property
    def linear(self) -> bool:
        """Whether the animal ran on a linear track."""
        return len(self.edges) == 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The bins along each axis."""
        return tuple(len(edges) - 1 for edges in self.edges)

    @property
    def bin_width(self) -> float:
        """The side of a bin."""
        return float(self.edges[0][1] - self.edges[0][0])

    @cached_property
    def centres(self) -> Array:
        """The position of each bin, counted flat."""
        axes = np.meshgrid(*(edges[1:] - self.bin_width / 2 for edges in self.edges), indexing="ij")
        return np.column_stack([axis.ravel() for axis in axes])

    @cached_property
    def places(self) -> Array:
        """The bin of each tick."""
        indices = [
            np.searchsorted(edges, x) - 1 for edges, x in zip(self.edges, self.positions.T, strict=True)
        ]
        return np.ravel_multi_index(indices, self.shape, mode="clip")

    @property
    def conditions(self) -> Array:
        """The bin of each tick, with those of a track's second heading after those of its first."""
        return self.places + self.linear * self.headings * len(self.centres)

    def parts(self, count: int = FOLDS, draw: int = 0) -> Array:
        """Deal blocks of five seconds at random into so many parts, and return each tick's."""
        blocks = np.arange(len(self.ends)) // BLOCK
        return stream(self.seed, "parts", draw).permutation(blocks[-1] + 1)[blocks] % count


def course_of(
    ends: Array, positions: Array, velocities: Array, bins: int | None, unit: str | None, seed: int
) -> tuple[Course, Array]:
    """Return the course, and which of these ticks of running are on it."""
    require_running(len(ends))
    points, centred = positions, positions - np.median(positions, axis=0)
    axes = np.linalg.eigh(np.cov(centred.T))[1][:, ::-1]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), (0, 1)])
    along, across = (centred @ axes).T
    length, width = (np.ptp(np.quantile(values, (0.05, 0.95))) for values in (along, across))
    if linear := width < NARROW * length:
        kept = abs(across - np.median(across)) < OFF_TRACK * length
        positions, headings = (along - along[kept].min())[:, None], velocities @ axes[:, 0] < 0
    else:
        kept, turns = np.ones(len(ends), bool), np.arctan2(*velocities.T[::-1]) / (2 * np.pi)
        headings = np.round(turns * FLOOR_HEADINGS) % FLOOR_HEADINGS
    lows, sides = positions[kept].min(axis=0), np.ptp(positions[kept], axis=0)
    side = sides.max() / (bins or (TRACK_BINS if linear else FLOOR_BINS))
    edges = tuple(
        low + side * np.arange(np.ceil(own / side - 1e-6) + 1) for low, own in zip(lows, sides, strict=True)
    )
    return Course(
        ends[kept], positions[kept], points[kept], headings[kept].astype(int), edges, unit, seed
    ), kept
