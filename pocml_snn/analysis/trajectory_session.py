"""A session in continuous space: the model's firing and decoded places, on the animal's own clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike
from pocml_snn.worlds.trajectory import THETA_PERIOD, Trajectory
from pocml_snn.worlds.walk import checked_indices

FORMAT, KIND = 1, "trajectory session"
_FACTS = ("cell_counts", "test_row", "engine", "seed", "parameters")
_ARRAYS = ("decoded", "origin", "grid_spacings", "clock_shifts")
_SAMPLES = ("times", "velocities", "senses", "starts", "positions")


@dataclass(frozen=True, eq=False, repr=False)
class TrajectorySession:
    """What an experimenter would have recorded, through training and then the test, which begins at `test_row`.

    Times are the animal's. Only an episode whose clock went back is moved, by its entry in `clock_shifts`, to follow
    the one before. `decoded` has an (x, y) for each of `times`, NaN while lost, and `decoded + origin` is in the
    frame of the true positions. The spiking engine has `spikes[population]`, as (cells, times). The rate engine has
    `activity[population]`, as (cells, times, levels). `grid_spacings` has the spacing wired into each grid cell.
    """

    trajectory: Trajectory
    test_row: int
    clock_shifts: Array
    decoded: Array
    origin: Array
    spikes: dict[str, tuple[Array, Array]]
    activity: dict[str, tuple[Array, Array, Array]]
    cell_counts: dict[str, int]
    grid_spacings: Array
    engine: str
    seed: int
    parameters: dict[str, Any]

    def __post_init__(self) -> None:
        if (np.diff(self.trajectory.times) <= 0).any():
            raise InputError("a session's clock must run forwards, from each episode to the next")
        shapes = {
            "decoded": (len(self.times), 2),
            "origin": (2,),
            "grid_spacings": (self.cell_counts.get("grid_cells", 0),),
            "clock_shifts": (len(self.trajectory.episodes),),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise InputError(f"a session's {name} must have the shape {shape}")
        for name, (cells, *others) in [*self.spikes.items(), *self.activity.items()]:
            checked_indices(f"the firing of {name}", cells, self.cell_counts[name])
            if any(values.shape != cells.shape for values in others):
                raise InputError(f"each spike of {name} needs a cell and a time")

    def __repr__(self) -> str:
        spikes = sum(len(cells) for cells, _ in self.spikes.values())
        return (
            f"<TrajectorySession: {self.engine} engine, {self.trajectory.seconds:,.1f} s, {spikes:,} spikes>"
        )

    @cached_property
    def cycles(self) -> Trajectory:
        """The trajectory with a row per theta cycle."""
        return self.trajectory.cycles()

    @property
    def times(self) -> Array:
        """When each theta cycle ends."""
        return self.cycles.times

    @property
    def testing(self) -> Array:
        """True on the cycles of the test."""
        return self.times >= self.trajectory.times[self.test_row]

    def _episodes_at(self, times: Array) -> Array:
        return np.searchsorted(self.trajectory.times[self.trajectory.starts], times, side="right") - 1

    def places_at(self, times: Array) -> Array:
        """Return the true (x, y) at any times, or the decoded one if there is no true one. NaN between episodes."""
        source = self.cycles if self.trajectory.positions is None else self.trajectory
        known = self.decoded if source.positions is None else source.positions
        places = np.column_stack([np.interp(times, source.times, axis) for axis in known.T])
        ends, episodes = source.times[np.roll(source.starts, -1)], self._episodes_at(times)
        places[(episodes < 0) | (times > ends[episodes])] = np.nan
        return places

    def phases_at(self, times: Array) -> Array:
        """Return the phase of theta, from 0 to 2π, at any times. It is 0 at the start of each episode."""
        elapsed = times - self.trajectory.times[self.trajectory.starts][self._episodes_at(times)]
        return 2 * np.pi * ((elapsed / THETA_PERIOD + 1e-5) % 1)  # rounding must not turn 0 into 2π

    def named(self, population: str) -> str:
        """Return the name of a population that the session has, or refuse it."""
        if population not in self.cell_counts:
            raise unknown_name("population", population, self.cell_counts)
        return population

    def spikes_of(self, population: str) -> tuple[Array, Array]:
        """Return a population's (cells, times), or say why the session has none."""
        if self.named(population) not in self.spikes:
            raise InputError(f"this session has no spikes of {population}: the rate engine has none")
        return self.spikes[population]

    def firing(self, population: str) -> tuple[Array, Array, Array]:
        """Return (cells, times, levels) from either engine. A spike's level is 1."""
        if self.named(population) in self.activity:
            return self.activity[population]
        cells, times = self.spikes[population]
        return cells, times, np.ones(len(cells))

    @staticmethod
    def file_name(engine: str) -> str:
        return f"trajectory-{engine}.npz"

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the session as an .npz file."""
        header = {name: getattr(self, name) for name in _FACTS}
        header |= {name: getattr(self.trajectory, name) for name in ("sense_labels", "unit")}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {
            name: values for name in _SAMPLES if (values := getattr(self.trajectory, name)) is not None
        }
        for name, columns in [*self.spikes.items(), *self.activity.items()]:
            arrays |= dict(zip((f"{name}.cells", f"{name}.times", f"{name}.levels"), columns, strict=False))
        write_archive(path, KIND, FORMAT, header, arrays, overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike) -> "TrajectorySession":
        """Read a session that `save` wrote, or the `trajectory-ENGINE.npz` of `pocml run`."""
        header, arrays = read_archive(path, KIND, FORMAT)
        try:
            samples: Any = [arrays.get(name) for name in _SAMPLES] + [header["sense_labels"], header["unit"]]
            parts: dict[str, Any] = {"spikes": {}, "activity": {}}
            for name in header["cell_counts"]:
                events = arrays[f"{name}.cells"], arrays[f"{name}.times"]
                if f"{name}.levels" in arrays:
                    parts["activity"][name] = (*events, arrays[f"{name}.levels"])
                else:
                    parts["spikes"][name] = events
            parts |= {name: header[name] for name in _FACTS} | {name: arrays[name] for name in _ARRAYS}
            return cls(Trajectory(*samples), **parts)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is a damaged session: {error}") from None


def on_one_clock(train: Trajectory, test: Trajectory) -> tuple[Trajectory, Array]:
    """Join two trajectories. Return them, and the seconds added to each episode so that time never goes back."""
    episodes = [part[rows] for part in (train, test) for rows in part.episodes]
    shifts, end = [], -np.inf
    for episode in episodes:
        shifts.append(0.0 if episode.times[0] > end else float(np.ceil(end - episode.times[0]) + 1))
        end = episode.times[-1] + shifts[-1]
    times = np.concatenate([episode.times + shift for episode, shift in zip(episodes, shifts, strict=True)])
    velocities, senses, starts = (
        np.concatenate([getattr(train, name), getattr(test, name)])
        for name in ("velocities", "senses", "starts")
    )
    positions = None
    if train.positions is not None or test.positions is not None:
        positions = np.concatenate(
            [
                np.full((len(part), 2), np.nan) if part.positions is None else part.positions
                for part in (train, test)
            ]
        )
    joined = Trajectory(
        times, velocities, senses, starts, positions, train.sense_labels, train.unit or test.unit
    )
    return joined, np.array(shifts)
