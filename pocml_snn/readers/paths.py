"""A path in the animal's own time, from a tracker's export."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike
from pocml_snn.readers.arena import check_arena, find_arena
from pocml_snn.readers.binning import Extent, checked_extent
from pocml_snn.readers.clocks import after_gaps, frames_in, in_seconds
from pocml_snn.readers.glitches import FROZEN_SECONDS
from pocml_snn.readers.notes import warn
from pocml_snn.readers.screening import after_teleports, usable_frames, without_glitches
from pocml_snn.readers.tracks import read_frames
from pocml_snn.worlds.senses import path_trajectory
from pocml_snn.worlds.trajectory import Trajectory

LEANING = 0.05  # of the arena's longer side: a head may lean this far over the wall


def read_path(
    path: PathLike,
    *,
    frame_rate: float | None = None,
    columns: Mapping[str, str] | None = None,
    body_part: str | None = None,
    likelihood: float | None = None,
    extent: Extent | None = None,
    encoding: str | None = None,
) -> Trajectory:
    """Read any file that `read_track` does, as a trajectory with exact velocities and no senses.

    A file that counts frames, as DeepLabCut's and SLEAP's do, needs its `frame_rate`. Frames that are lost,
    frozen, leaps or outside the arena are left out. A gap in time, or a teleport, starts a new episode.
    """
    path, given = Path(path), None if extent is None else checked_extent(extent)
    frames, doubtful = read_frames(path, columns, body_part, likelihood, encoding)
    usable = usable_frames(frames.times, frames.points, doubtful, path)
    seconds = np.full(len(frames.times), np.nan)
    seconds[usable.rows] = in_seconds(
        path, usable.times[usable.rows], frames.clock, frame_rate, frames.points[usable.rows]
    )
    usable = without_glitches(
        replace(usable, times=seconds), frames.points, frames_in(FROZEN_SECONDS, seconds)
    )
    times, points = seconds[usable.rows], frames.points[usable.rows]
    box = find_arena(points) if given is None else given
    slack = 0 if given is None else LEANING * np.diff(box).max()
    rows = np.flatnonzero(((points >= box[:, 0] - slack) & (points <= box[:, 1] + slack)).all(axis=1))
    if not len(rows):
        raise InputError(f"{path} has no position inside the extent {box.ravel().tolist()}")
    outside = len(times) - len(rows)
    rows = rows[np.diff(times[rows], prepend=-np.inf) > 0]
    counts = usable.left_out | {"outside_arena": outside, "repeated_times": len(times) - outside - len(rows)}
    times, points = times[rows], points[rows]
    if given is None:
        check_arena(path, points, box, frames.unit, frames.in_pixels)
    if causes := [f"{cause.replace('_', ' ')} {count:,}" for cause, count in counts.items() if count]:
        warn(f"{path}: left out {sum(counts.values()):,} of {len(seconds):,} frames ({', '.join(causes)})")
    starts = after_gaps(path, times, np.arange(len(times)) == 0)
    return path_trajectory(times, points, after_teleports(path, times, points, starts), frames.unit)
