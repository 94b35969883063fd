"""From positions over time to a walk on a grid of bins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn.readers import limits
from pocml_snn.readers.arena import LARGEST_COORDINATE, check_arena, find_arena, size_of
from pocml_snn.readers.glitches import FROZEN_FRAMES, teleports
from pocml_snn.readers.notes import warn
from pocml_snn.readers.screening import usable_frames, without_glitches
from pocml_snn.worlds.lattice import GRID_MOVES, lattice
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

Extent = tuple[float, float, float, float]
MARGIN = 0.1  # of a bin's width: how far past its edge the animal must go to have left it
LEFT_OUT = ("lost_frames", "low_likelihood", "frozen_frames", "leaps", "outside_arena")
ACTION_OF_STEP = {(right, -down): action for action, (down, right) in enumerate(GRID_MOVES.values())}


@dataclass(frozen=True, eq=False)
class Track:
    """A tracked animal as a walk between bins.

    `world` holds the bins that it visited, with their centres as positions. `times` and `positions`
    say when and where it entered the bin of each row of `walk`. `extent` is the arena's
    (x_min, x_max, y_min, y_max). All are in the file's own units; `unit` names that of length if the
    file does. `report` counts the frames, and what was done about the faulty ones.
    `origin` says which part of the file was read.

    The report counts these frames, which are skipped:

    - `lost_frames`: an empty, NaN or masked value, or a leap to a stored (0, 0) or (−1, −1).
    - `missing_frames`: gaps in the clock, in frames of the median length.
    - `low_likelihood`: under the cut. A point with no score is a person's, and replaces a prediction.
    - `frozen_frames`: one exact point for over 150 frames, or until a leap. A real pause jitters.
    - `leaps`: a brief stay elsewhere, reached by a step of over 5% of the arena at over 6 times the speed about it.
    - `outside_arena`: strays beyond a gap (at most 2% on each side), or more than half a bin outside a given
      extent.

    And these crossings:

    - `jitter`: over an edge by at most a tenth of a bin, and back, which is no move.
    - `corners`: two edges close to their corner between two frames, which is two moves, the deeper first.
    - `jumps`: any other step past a neighbour, or a lasting leap of over 10% of the arena, which starts an episode.
    """

    walk: Walk
    world: World
    times: Array
    positions: Array
    extent: Extent
    bins: tuple[int, int]
    report: dict[str, int]
    unit: str | None = None
    origin: str = ""

    def split(self) -> tuple["Track", "Track"]:
        """Cut the track where `Walk.split` cuts its walk. Both parts keep the whole track's report."""
        first, last = self.walk.split()
        cut = len(first)
        return (
            replace(self, walk=first, times=self.times[:cut], positions=self.positions[:cut]),
            replace(self, walk=last, times=self.times[cut:], positions=self.positions[cut:]),
        )

    def describe(self) -> str:
        """Return the arena's size, the frames kept and the report, as one line."""
        dropped = sum(self.report.get(name, 0) for name in LEFT_OUT)
        counts = (f"{name.replace('_', ' ')} {count:,}" for name, count in self.report.items())
        arena = size_of(np.reshape(self.extent, (2, 2)), self.unit)
        return f"arena {arena}; frames kept {self.report.get('frames', 0) - dropped:,}; {', '.join(counts)}"


def _checked_bins(bins: Any) -> tuple[int, int]:
    pair = tuple(bins) if isinstance(bins, tuple | list) else (bins, bins)
    whole = all(isinstance(count, int | np.integer) and not isinstance(count, bool) for count in pair)
    if len(pair) != 2 or not whole or min(pair) < 1 or max(pair) < 2:
        raise InputError(f"bins must be a whole number, 2 or more, or a pair such as (10, 1), not {bins!r}")
    across, up = map(int, pair)
    limits.check_labels(f"a grid of {across} × {up} bins", "state", across * up)
    return across, up


def checked_extent(extent: Any) -> Array:
    try:
        box = np.array(extent, dtype=float).reshape(2, 2)
    except (TypeError, ValueError):
        box = np.zeros((2, 2))
    if not ((np.abs(box) < LARGEST_COORDINATE).all() and (box[:, 0] < box[:, 1]).all()):
        raise InputError(f"extent must be x_min, x_max, y_min, y_max, each pair rising, not {extent!r}")
    return box


def check_grid(bins: Any, extent: Any) -> None:
    """Refuse impossible bins before a long file is read."""
    _checked_bins(bins)
    if extent is not None:
        checked_extent(extent)


def _missing_frames(times: Array) -> int:
    """Count the frames that have no row at all, from gaps in the clock."""
    steps = np.diff(np.clip(times, -LARGEST_COORDINATE, LARGEST_COORDINATE))
    if not len(steps) or (usual := np.median(steps)) <= 0:
        return 0
    with np.errstate(over="ignore"):
        missing = np.round(np.minimum(steps / usual, 1e12)) - 1
    return int(missing[missing > 0].sum())


def _follow(
    scaled: Array, shape: tuple[int, int], unbroken: Array, leapt: Array
) -> tuple[Array, dict[str, int]]:
    """Return a (frame, x bin, y bin, action) per visit, each decided from that frame and earlier ones."""
    raw = np.minimum(scaled.astype(int), np.array(shape) - 1)
    here = before = raw[0].tolist()
    visits = [(0, *here, NONE)]
    counts = {"jitter": 0, "corners": 0, "jumps": 0}
    (xs, ys), (columns, rows) = scaled.T.tolist(), raw.T.tolist()
    for frame, (x, y, column, row) in enumerate(zip(xs, ys, columns, rows, strict=True)):
        now = [column, row]
        if now == here:
            counts["jitter"] += before != here
            before = now
            continue
        before, beyond = now, (abs(x - here[0] - 0.5) - 0.5, abs(y - here[1] - 0.5) - 0.5)
        target = [now[axis] if beyond[axis] > MARGIN else here[axis] for axis in (0, 1)]
        step = (target[0] - here[0], target[1] - here[1])
        if step in ACTION_OF_STEP and not leapt[frame]:
            visits.append((frame, *target, ACTION_OF_STEP[step]))
        elif abs(step[0]) == abs(step[1]) == 1 and unbroken[frame] and not leapt[frame] and max(beyond) < 0.5:
            # Two edges in one frame, close to their corner: the one left further behind came first.
            first = (step[0], 0) if beyond[0] >= beyond[1] else (0, step[1])
            visits.append((frame, here[0] + first[0], here[1] + first[1], ACTION_OF_STEP[first]))
            visits.append((frame, *target, ACTION_OF_STEP[step[0] - first[0], step[1] - first[1]]))
            counts["corners"] += 1
        elif step != (0, 0):
            target = now
            visits.append((frame, *target, NONE))
            counts["jumps"] += 1
        here = target
    return np.array(visits), counts


def bin_positions(
    times: Array,
    points: Array,
    bins: int | tuple[int, int],
    extent: Extent | None,
    source: object,
    doubtful: Array | None = None,
    unit: str | None = None,
    in_pixels: bool = False,
) -> Track:
    """Bin checked times and points. Frames marked `doubtful` are left out, and counted apart."""
    shape = _checked_bins(bins)
    screened = without_glitches(usable_frames(times, points, doubtful, source), points, FROZEN_FRAMES)
    times, usable = screened.times, screened.rows
    missing = max(_missing_frames(times[np.isfinite(times)]) - int(np.isnan(times).sum()), 0)
    report = {"frames": len(times), "missing_frames": missing, **screened.left_out}
    box = find_arena(points[usable]) if extent is None else checked_extent(extent)
    width = np.diff(box).ravel() / shape
    slack = 0 if extent is None else width / 2  # a head may lean over the wall
    inside = (points[usable] >= box[:, 0] - slack) & (points[usable] <= box[:, 1] + slack)
    frames = usable[inside.all(axis=1)]
    report["outside_arena"] = len(usable) - len(frames)
    if not len(frames):
        raise InputError(f"{source} has no position inside the extent {box.ravel().tolist()}")
    scaled = np.clip((points[frames] - box[:, 0]) / np.where(width > 0, width, 1), 0, shape)
    unbroken, leapt = np.diff(frames, prepend=-1) == 1, teleports(times[frames], points[frames])
    # Rounded, so that a point on an edge falls in the same bin in any unit.
    visits, counts = _follow(scaled.round(9), shape, unbroken, leapt)
    entered, columns, rows, actions = frames[visits[:, 0]], visits[:, 1], visits[:, 2], visits[:, 3]
    numbers, states = np.unique((shape[1] - 1 - rows) * shape[0] + columns, return_inverse=True)
    cells = [divmod(number, shape[0]) for number in numbers.tolist()]
    centres = box[:, 0] + width * [(column + 0.5, shape[1] - row - 0.5) for row, column in cells]
    world = lattice(cells, shape[0], centres)
    walk = Walk(actions, states, world.action_labels, world.observation_labels, states, world.state_labels)
    report |= counts | {"moves": walk.transitions, "bins_visited": len(cells)}
    if not walk.transitions:
        raise InputError(
            f"{source} holds no moves between neighbouring bins, so there is nothing to learn. The arena is "
            f"{size_of(box, unit)}; if that is wrong, give --extent XMIN XMAX YMIN YMAX"
        )
    if extent is None:
        check_arena(source, points[frames], box, unit, in_pixels)
    if report["low_likelihood"] > len(frames):
        warn(f"{source}: most frames are left out as unlikely; to keep more, lower the cut with --likelihood")
    if counts["jumps"] > walk.transitions / 4:
        warn(
            f"{source}: {counts['jumps']:,} jumps past a neighbour each start an episode, against "
            f"{walk.transitions:,} moves; fewer bins give longer episodes"
        )
    (x_min, x_max), (y_min, y_max) = box.tolist()
    return Track(
        walk, world, times[entered], points[entered], (x_min, x_max, y_min, y_max), shape, report, unit
    )


def first_step_back(times: Array) -> int | None:
    """Return the index of the first time that is earlier than one before it."""
    known = np.flatnonzero(np.isfinite(times))
    backwards = known[1:][times[known[1:]] < times[known[:-1]]]
    return int(backwards[0]) if len(backwards) else None


def bin_track(
    times: Any, positions: Any, *, bins: int | tuple[int, int], extent: Extent | None = None
) -> Track:
    """Turn arrays of times and (x, y) positions into a walk, as `read_track` does. NaN or a mask marks a lost frame."""
    try:
        times, positions = (np.ma.array(values, dtype=float).filled(np.nan) for values in (times, positions))
    except (TypeError, ValueError):
        raise InputError("times and positions must be arrays of numbers") from None
    if times.ndim != 1 or positions.shape != (len(times), 2):
        raise InputError(f"expected an (x, y) for each time, not shapes {times.shape} and {positions.shape}")
    limits.check_rows("the track", len(times))
    if (index := first_step_back(times)) is not None:
        raise InputError(f"time goes backwards at sample {index}")
    return bin_positions(times, positions, bins, extent, "the track")
