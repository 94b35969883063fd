"""Which of a tracker's frames show the animal."""

from dataclasses import dataclass, replace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.readers import glitches
from pocml_snn.readers.arena import LARGEST_COORDINATE, check_one_animal, placeholders
from pocml_snn.readers.clocks import frames_in, spread_ticks
from pocml_snn.readers.notes import warn
from pocml_snn.worlds.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Screened:
    """The `rows` that are kept, and the number `left_out` for each cause. `times` has one for every row."""

    times: Array
    rows: Array
    left_out: dict[str, int]


def usable_frames(times: Array, points: Array, doubtful: Array | None, source: object) -> Screened:
    """Leave out the frames that have no position or are `doubtful`, and give each frame a time of its own."""
    usable = (np.abs(times) < LARGEST_COORDINATE) & (np.abs(points) < LARGEST_COORDINATE).all(axis=1)
    doubtful = usable & (False if doubtful is None else doubtful)
    usable &= ~doubtful
    usable[usable] = ~placeholders(points[usable])
    if not usable.any():
        hint = "; lower the cut with --likelihood" if doubtful.any() else ""
        raise InputError(f"{source} has no frame with a usable position{hint}")
    check_one_animal(source, times[usable], points[usable])
    left_out = {"lost_frames": int((~usable & ~doubtful).sum()), "low_likelihood": int(doubtful.sum())}
    timed, times = np.abs(times) < LARGEST_COORDINATE, times.copy()
    times[timed] = spread_ticks(times[timed], points[timed])
    return Screened(times, np.flatnonzero(usable), left_out)


def without_glitches(frames: Screened, points: Array, longest_still: float) -> Screened:
    """Also leave out brief leaps, and a point that is repeated for over `longest_still` frames."""
    rows, counts = frames.rows, {"frozen_frames": 0, "leaps": 0}
    # Twice, since leaps may cut a frozen stretch into short ones.
    for _ in range(2):
        held = glitches.frozen(frames.times[rows], points[rows], longest_still)
        rows = rows[~held]
        leapt = glitches.strays(frames.times[rows], points[rows])
        rows = rows[~leapt]
        counts["frozen_frames"] += int(held.sum())
        counts["leaps"] += int(leapt.sum())
        if not leapt.any():
            break
    return Screened(frames.times, rows, frames.left_out | counts)


def after_teleports(source: object, times: Array, points: Array, starts: Array) -> Array:
    """Return `starts`, with each row at which the animal is suddenly somewhere else."""
    if (leapt := glitches.teleports(times, points) & ~starts).any():
        warn(
            f"{source}: the animal is suddenly elsewhere {leapt.sum():,} time{'s' * int(leapt.sum() > 1)}, first at "
            f"{times[leapt.argmax()]:.10g} s. Each time, a new episode starts at an unknown place"
        )
    return starts | leapt


def _without_frozen_end(source: object, read: Trajectory, longest_still: float) -> Trajectory:
    """Cut off a long end with no velocity and unchanging senses, where the recorder outlasted the animal."""
    senses = np.nan_to_num(read.senses)
    live = np.flatnonzero(read.velocities.any(axis=1) | (senses != senses[-1]).any(axis=1))
    end = live[-1] + 1 if len(live) else len(read)
    if len(read) - end <= longest_still:
        return read
    warn(
        f"{source}: left out the last {len(read) - end:,} rows, which are frozen from {read.times[end]:.10g} s"
    )
    return read[:end]


def _without_leaps(source: object, read: Trajectory) -> Trajectory:
    """Find leaps by the velocity alone, since the true positions must not decide what the learner is given."""
    reckoned = read.displacements.cumsum(axis=0)
    kept = ~glitches.strays(read.times, reckoned) | read.starts
    if not kept.all():
        warn(f"{source}: left out {(~kept).sum():,} of the rows, in which the velocity leaps away and back")
        positions = None if read.positions is None else read.positions[kept]
        times, starts, bridged = read.times[kept], read.starts[kept], np.roll(~kept, 1)[kept]
        seconds = np.where(starts, 1, np.diff(times, prepend=0))[:, None]
        across = np.diff(reckoned[kept], axis=0, prepend=0) / seconds
        velocities = np.where(bridged[:, None], across, read.velocities[kept])
        read = Trajectory(
            times, velocities, read.senses[kept], starts, positions, read.sense_labels, read.unit
        )
    return replace(read, starts=after_teleports(source, read.times, reckoned[kept], read.starts))


def _true_positions(source: object, read: Trajectory, longest_still: float) -> Array | None:
    """Return the positions, with NaN where they leap, or are frozen while the velocity goes on."""
    if read.positions is None or not len(rows := np.flatnonzero(~np.isnan(read.positions[:, 0]))):
        return None
    times, points, reckoned = read.times[rows], read.positions[rows], read.displacements.cumsum(axis=0)[rows]
    lost, held = glitches.strays(times, points), glitches.frozen(times, points, longest_still)
    far = glitches.TELEPORT * np.ptp(points[~lost], axis=0).max()
    for first, end in np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2):
        lost[first:end] |= np.ptp(reckoned[first:end], axis=0).max() > far
    if lost.any():
        warn(f"{source}: x and y leap or are frozen on {lost.sum():,} of the rows, which are not scored")
    positions = read.positions.copy()
    positions[rows[lost]] = np.nan
    return positions


def screened_trajectory(source: object, read: Trajectory) -> Trajectory:
    """Remove a tracker's faults from a trajectory that was computed from its points."""
    longest_still = frames_in(glitches.FROZEN_SECONDS, read.times)
    read = _without_leaps(source, _without_frozen_end(source, read, longest_still))
    return replace(read, positions=_true_positions(source, read, longest_still))
