"""The trajectories that a continuous run's options name, checked before any learning."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from pocml_snn import readers
from pocml_snn._support.arrays import Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.readers.binning import checked_extent
from pocml_snn.readers.notes import shown, warn
from pocml_snn.runs.options import Options
from pocml_snn.worlds.arenas import FRAME, MOST_SECONDS, PATHS
from pocml_snn.worlds.senses import DRIFT, Extent, Senses, extent_of, longer_side
from pocml_snn.worlds.trajectory import THETA_PERIOD, Trajectory

TRAINING_CYCLES, FEWEST_TEST_CYCLES = 3840, 160  # with its test, the default lasts 600 s
LAG = 8  # cycles: long enough for a tracker's jitter to matter little
HANDLING = 0.02  # of a recording, at each end
MOST_TURN = 15  # degrees


@dataclass(frozen=True, eq=False)
class Course:
    """`senses` and `drift` are known only where they were simulated."""

    train: Trajectory
    test: Trajectory
    senses: Senses | None = None
    drift: float | None = None

    @property
    def simulated(self) -> dict[str, Any]:
        return asdict(self.senses) | {"drift": self.drift} if self.senses else {}

    def describe(self) -> str:
        lines = [
            f"{name}: {part.seconds:,.1f} s, {len(part):,} rows, {(count := len(part.episodes))} episode"
            f"{'s' * (count != 1)}, {len(part.sense_labels)} senses"
            for name, part in (("Training", self.train), ("Test", self.test))
        ]
        if senses := self.senses:
            lines.append(
                f"Simulated: {senses.kind} senses with noise {senses.noise:g}, and drift {self.drift:.3g}"
            )
        return "\n".join(lines)


def _seed_of(options: Options, start: PlaceMap) -> int:
    """Of the path and the noise. A map that goes on learning is given a path that it has not had."""
    visits = round(start.weights.counts.sum()) if start.weights else 0
    return int(stream(options.seed, f"path after {visits}").integers(2**62)) if visits else options.seed


def _sensing(
    options: Options, start: PlaceMap, path: Trajectory, extent: Any
) -> tuple[Trajectory, Senses, float]:
    """The senses are the world's, so a map goes on among those that it was learned with."""
    known = dict(start.origin) if options.senses in (None, start.origin.get("kind")) else {}
    given: dict[str, Any] = {
        "kind": options.senses,
        "count": options.sense_count,
        "noise": options.sense_noise,
    }
    given |= {"tiles": options.tiles, "drift": options.drift, "extent": tuple(extent), "seed": start.seed}
    chosen: Any = known | {name: value for name, value in given.items() if value is not None}
    drift = chosen.pop("drift", DRIFT * longer_side(extent))
    senses = Senses(**chosen)
    for name in ("kind", "count", "tiles"):
        if (before := start.origin.get(name)) not in (None, now := getattr(senses, name)):
            warn(
                f"the map's senses had the {name} {before}, and this run asks for {now}, so places look different"
            )
    return senses.along(path, drift, _seed_of(options, start)), senses, drift


def _generated(options: Options, start: PlaceMap) -> Course:
    cycles = options.steps or TRAINING_CYCLES
    seconds = THETA_PERIOD * (cycles + (options.test_steps or max(cycles // 4, FEWEST_TEST_CYCLES)))
    if seconds > MOST_SECONDS:
        raise InputError(
            f"steps and test_steps may be {MOST_SECONDS / THETA_PERIOD:,.0f} theta cycles in all"
        )
    make, extent = PATHS[options.task]
    whole, senses, drift = _sensing(options, start, make(seconds + FRAME, _seed_of(options, start)), extent)
    cut = round(cycles * THETA_PERIOD / FRAME) + 1
    return Course(whole[:cut], whole[cut:], senses, drift)


def _floor(positions: Array) -> Extent:
    """The track's range, unless carrying the animal in and out stretches it, and so the senses and the drift."""
    cut = int(HANDLING * len(positions))
    whole, run = extent_of(positions), extent_of(positions[cut : len(positions) - cut])
    return run if longer_side(whole) > 1.1 * longer_side(run) > 0 else whole


def _tracked(options: Options, start: PlaceMap) -> Course:
    path = options.track
    if not isinstance(path, Trajectory):
        names = ("frame_rate", "columns", "body_part", "likelihood", "extent", "encoding")
        path = readers.read_path(path, **{name: getattr(options, name) for name in names})
    if path.positions is None or not len(path) or np.isnan(path.positions).any():
        raise InputError("senses are simulated from positions, so a track needs one on every row")
    given = None if options.extent is None else tuple(checked_extent(options.extent).ravel().tolist())
    whole, senses, drift = _sensing(
        options, start, path, given or start.origin.get("extent") or _floor(path.positions)
    )
    return Course(*whole.split(), senses, drift)


def _read(source: Any, options: Options) -> Trajectory:
    if isinstance(source, Trajectory):
        return source
    return readers.read_trajectory(
        source, columns=options.columns, frame_rate=options.frame_rate, encoding=options.encoding
    )


def _recorded(options: Options) -> Course:
    train = _read(options.trajectory, options)
    if options.test_trajectory is None:
        return Course(*train.split())
    test, labels = _read(options.test_trajectory, options), train.sense_labels
    if odd := set(labels) ^ set(test.sense_labels):
        raise InputError(
            f"the training and the test need the same senses, and only one has {shown(min(odd))}"
        )
    if len({train.unit, test.unit} - {None}) > 1:
        raise InputError(
            f"the training is in {train.unit} and the test in {test.unit}; give both in one unit"
        )
    order = [test.sense_labels.index(label) for label in labels]
    return Course(train, replace(test, senses=test.senses[:, order], sense_labels=labels))


def _mismatch(cycles: Trajectory) -> str | None:
    """Say how the velocities and the true positions differ in unit or in axes, if they do."""
    if cycles.positions is None:
        return None
    episode, reckoned = np.cumsum(cycles.starts), cycles.displacements.cumsum(axis=0)
    true, felt = (values[LAG:] - values[:-LAG] for values in (cycles.positions, reckoned))
    kept = (episode[LAG:] == episode[:-LAG]) & np.isfinite(true).all(axis=1)
    true, felt = true[kept], felt[kept]
    if len(true) < 20 * LAG:
        return None
    # Medians over the longer moves, which neither jitter nor a few leaps can shift.
    sizes = np.quantile(np.abs(true), 0.75, axis=0)
    for axis in np.flatnonzero(sizes > sizes.max() / 3):
        longer = np.abs(true[:, axis]) >= sizes[axis]
        if not 0.7 < (gain := np.median(felt[longer, axis] / true[longer, axis])) < 1.4:
            return "v{0} is {1:.3g} times the change in {0} per second".format("xy"[axis], gain)
    true, felt = true @ [1, 1j], felt @ [1, 1j]
    turn = np.median(np.angle(felt * true.conj(), deg=True)[np.abs(true) >= np.quantile(np.abs(true), 0.75)])
    return f"the velocity is turned by {turn:.0f}° from x and y" if abs(turn) > MOST_TURN else None


def course_of(options: Options, start: PlaceMap) -> Course:
    simulated = _generated if options.task else _tracked
    course = simulated(options, start) if options.trajectory is None else _recorded(options)
    scored = True
    for name, part in (("training", course.train), ("test", course.test)):
        if (cycles := part.cycles()).starts.all():
            cause = (
                "the trajectory is" if len(part.episodes) < 2 else f"its {len(part.episodes):,} episodes are"
            )
            raise InputError(f"the {name} has no whole theta cycle of {THETA_PERIOD} s; {cause} too short")
        if scored and course.senses is None and (fault := _mismatch(cycles)):
            warn(
                f"in the {name}, {fault}. x and y are left out, since errors need the velocity's unit and axes"
            )
            scored = False
    return course if scored else Course(course.train.without_positions(), course.test.without_positions())
