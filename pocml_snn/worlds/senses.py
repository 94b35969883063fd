"""Simulated senses and self-motion, along a path whose positions are known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.worlds.trajectory import THETA_PERIOD, Trajectory

Extent = tuple[float, float, float, float]  # left, right, bottom, top

MOST_SENSES = 1024
SMOOTHNESS = 0.12  # of the arena's longer side: a smooth sense turns by about a radian over this distance
DRIFT = 0.01  # of the longer side, per √s
SMOOTH_NOISE = 0.3


def longer_side(extent: Extent) -> float:
    return max(extent[1] - extent[0], extent[3] - extent[2])


def extent_of(positions: Array) -> Extent:
    """Return the smallest box around the positions."""
    (left, bottom), (right, top) = np.nanmin(positions, axis=0), np.nanmax(positions, axis=0)
    return float(left), float(right), float(bottom), float(top)


def smooth_senses(positions: Array, extent: Extent, count: int, seed: int) -> Array:
    """Each sense is a plane wave over the floor, from -1 to 1, with a random direction, length and phase."""
    random = stream(seed, "smooth senses")
    waves = random.normal(0, 1 / (SMOOTHNESS * longer_side(extent)), (2, count))
    return np.cos((positions - extent[::2]) @ waves + random.uniform(0, 2 * np.pi, count))


def tile_senses(positions: Array, extent: Extent, symbols: int, tiles: int, seed: int) -> Array:
    """Each square tile shows one symbol, as a one-hot vector. The symbols are dealt as evenly as they go."""
    shown = stream(seed, "tile senses").permutation(np.arange(tiles**2) % symbols).reshape(tiles, tiles)
    column, row = np.clip((positions - extent[::2]) / longer_side(extent) * tiles, 0, tiles - 1).astype(int).T
    return np.eye(symbols)[shown[row, column]]


def path_trajectory(times: Any, positions: Any, starts: Any = None, unit: str | None = None) -> Trajectory:
    """Return a path with its exact velocities, and no senses."""
    rows = np.size(times)
    still = Trajectory(times, np.zeros((rows, 2)), np.zeros((rows, 0)), starts, positions, unit=unit)
    assert still.positions is not None
    if (lost := np.isnan(still.positions).any(axis=1)).any():
        raise InputError(f"the position at index {lost.argmax()} is missing; drop that row")
    moves = np.diff(still.positions, axis=0, prepend=still.positions[:1])
    return replace(still, velocities=moves / np.where(still.starts, 1, still.intervals)[:, None])


def with_drift(trajectory: Trajectory, drift: float, seed: int) -> Trajectory:
    """Add white noise to the velocity, so that dead reckoning strays by `drift` × √seconds along each axis."""
    spread = as_number("drift", drift, 0, np.inf) / np.sqrt(
        np.where(trajectory.starts, 1, trajectory.intervals)
    )
    noise = stream(seed, "drift").normal(size=(len(trajectory), 2))
    return replace(trajectory, velocities=trajectory.velocities + spread[:, None] * noise)


def with_sense_noise(trajectory: Trajectory, noise: float, seed: int) -> Trajectory:
    """Add white noise whose mean over a theta cycle has the deviation `noise`, so a faster camera tells no more."""
    intervals = np.where(trajectory.starts, THETA_PERIOD, np.minimum(trajectory.intervals, THETA_PERIOD))
    spread = as_number("sense_noise", noise, 0, np.inf) * np.sqrt(THETA_PERIOD / intervals)
    drawn = stream(seed, "sense noise").normal(size=trajectory.senses.shape)
    return replace(trajectory, senses=trajectory.senses + spread[:, None] * drawn)


@dataclass(frozen=True)
class Senses:
    """What an animal senses at each place in a box. Calling it with positions gives that, without noise.

    `kind` is `smooth`, with `count` plane waves (16), or `tiles`, with `count` symbols (8) on a floor of `tiles` ×
    `tiles`. `noise` is the deviation of a sense's mean over a theta cycle: by default 0.3, and 0 for tiles.

    A plane wave runs from −1 to 1, and turns by about a radian over 12% of the longer side. A tile's symbol is a
    one-hot vector. Noise is given per theta cycle so that a faster camera tells no more.
    """

    kind: str = "smooth"
    extent: Extent = (0.0, 1.0, 0.0, 1.0)
    count: int = None  # type: ignore[assignment]
    noise: float = None  # type: ignore[assignment]
    tiles: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        defaults = {"smooth": (16, SMOOTH_NOISE), "tiles": (8, 0.0)}
        if self.kind not in defaults:
            raise unknown_name("kind of senses", self.kind, defaults)
        if not longer_side(self.extent) > 0:
            raise InputError("the animal never moves, so there is no arena to lay senses over")
        count, noise = defaults[self.kind]
        count, noise = (
            count if self.count is None else self.count,
            noise if self.noise is None else self.noise,
        )
        object.__setattr__(self, "count", as_number("sense_count", count, 1, MOST_SENSES, whole=True))
        object.__setattr__(self, "noise", as_number("sense_noise", noise, 0, np.inf))
        object.__setattr__(self, "tiles", as_number("tiles", self.tiles, 1, 1000, whole=True))

    def __call__(self, positions: Array) -> Array:
        if self.kind == "tiles":
            return tile_senses(positions, self.extent, self.count, self.tiles, self.seed)
        return smooth_senses(positions, self.extent, self.count, self.seed)

    def along(self, path: Trajectory, drift: float | None = None, seed: int = 0) -> Trajectory:
        """Return a path with these senses, and with noise in them and in its velocity.

        `drift` is in the path's unit per √s, and by default a hundredth of the longer side. `seed` fixes the noise.
        """
        if path.positions is None:
            raise InputError("senses are simulated from positions, and this trajectory has none")
        sensed = replace(path, senses=self(path.positions), sense_labels=())
        drift = DRIFT * longer_side(self.extent) if drift is None else drift
        return with_drift(with_sense_noise(sensed, self.noise, seed), drift, seed)
