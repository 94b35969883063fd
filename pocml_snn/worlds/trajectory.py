"""A trajectory: how an animal moved and what it sensed, a row per sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name

THETA_PERIOD = 0.125  # seconds
MOST_CYCLES = 10**7
SIGNALS = {"reward": np.add, "plateau": np.maximum}  # and how a cycle gathers its samples of each
_ROUNDING = 1e-5  # of a cycle: a row this soon after a cycle's end is at its end


def _floats(name: str, values: Any, rows: int | None, columns: int | None = None) -> Array:
    try:
        array = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"a trajectory's {name} must be numbers") from None
    if rows is None and array.ndim != 1:
        raise InputError(f"a trajectory's {name} must have one dimension, not the shape {array.shape}")
    if rows is not None and (array.ndim != 2 or array.shape != (rows, columns or array.shape[1])):
        raise InputError(
            f"a trajectory's {name} must have the shape ({rows}, {columns or 'any'}), not {array.shape}"
        )
    if np.isinf(array).any():
        raise InputError(f"a trajectory's {name} are infinite at index {np.argwhere(np.isinf(array))[0, 0]}")
    return array


def _signals(given: Any, rows: int) -> dict[str, Array]:
    if not isinstance(given, Mapping):
        raise InputError('a trajectory\'s signals must be a dict, such as {"reward": rewards}')
    for name in given.keys() - SIGNALS.keys():
        raise unknown_name("signal of a trajectory", name, SIGNALS)
    signals = {name: _floats(f"{name}s", values, None) for name, values in given.items()}
    for name, values in signals.items():
        if len(values) != rows or np.isnan(values).any():
            raise InputError(f"the signal {name!r} needs a number for each of the {rows:,} rows")
    if (signals.get("plateau", np.zeros(0)) < 0).any():
        raise InputError("a plateau cannot be negative")
    return signals


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    """A row per sample, at any steady or uneven rate.

    `times` are in seconds. `velocities[t]` is the mean (vx, vy) since the row before, in any unit of length per
    second; on an episode's first row it is ignored. `senses` has a column per sense, and NaN where one was not
    sensed. `starts` is true on the first row of each episode, which begins at an unknown place. `positions` holds
    the true (x, y), NaN where it was lost, or is `None`. It serves scores and plots, and no learner is given it.
    `unit` names the unit of length, if that is known. `signals` may give a "reward", received since the row before,
    and a "plateau", for each row. Learning rules read them.
    """

    times: Array
    velocities: Array
    senses: Array
    starts: Array = None  # type: ignore[assignment]
    positions: Array | None = None
    sense_labels: tuple[str, ...] = ()
    unit: str | None = None
    signals: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        times = _floats("times", self.times, None)
        rows = len(times)
        starts = np.zeros(rows, bool) if self.starts is None else np.array(self.starts, dtype=bool)
        if starts.shape != (rows,):
            raise InputError(f"a trajectory's starts must have the shape ({rows},), not {starts.shape}")
        starts[:1] = True
        velocities = np.where(starts[:, None], 0.0, _floats("velocities", self.velocities, rows, 2))
        senses = _floats("senses", self.senses, rows)
        labels = tuple(map(str, self.sense_labels)) or tuple(f"sense{n}" for n in range(senses.shape[1]))
        if len(set(labels)) != len(labels) or len(labels) != senses.shape[1]:
            raise InputError(f"a trajectory needs a distinct label for each of its {senses.shape[1]} senses")
        for wrong, fault in (
            (np.isnan(times), "time is missing"),
            (np.isnan(velocities).any(axis=1), "velocity is missing"),
            (~starts & (np.diff(times, prepend=-np.inf) <= 0), "time is not after the one before"),
        ):
            if wrong.any():
                raise InputError(f"at index {wrong.argmax()}, the trajectory's {fault}")
        positions = None if self.positions is None else _floats("positions", self.positions, rows, 2)
        checked = (
            times,
            velocities,
            senses,
            starts,
            positions,
            labels,
            self.unit,
            _signals(self.signals, rows),
        )
        for name, value in zip(self.__dataclass_fields__, checked, strict=True):
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"<Trajectory: {len(self):,} rows, {self.seconds:,.1f} s, {len(self.sense_labels)} senses>"

    def __getitem__(self, rows: slice) -> "Trajectory":
        """Return consecutive rows as a trajectory whose first row starts an episode."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise InputError(
                "a trajectory is cut by a slice of consecutive rows, such as trajectory[100:200]"
            )
        positions = None if self.positions is None else self.positions[rows]
        parts = self.times[rows], self.velocities[rows], self.senses[rows], self.starts[rows]
        signals = {name: values[rows] for name, values in self.signals.items()}
        return Trajectory(*parts, positions, self.sense_labels, self.unit, signals)

    @property
    def intervals(self) -> Array:
        """The seconds since the row before; 0 on an episode's first row."""
        return np.where(self.starts, 0.0, np.diff(self.times, prepend=self.times[:1]))

    @property
    def displacements(self) -> Array:
        """The move since the row before; 0 on an episode's first row."""
        return self.velocities * self.intervals[:, None]

    @property
    def seconds(self) -> float:
        """The duration of all episodes."""
        return float(self.intervals.sum())

    @property
    def episodes(self) -> list[slice]:
        """The rows of each episode."""
        firsts = np.flatnonzero(self.starts).tolist()
        return [slice(*ends) for ends in zip(firsts, [*firsts[1:], len(self)], strict=False)]

    def split(self) -> tuple["Trajectory", "Trajectory"]:
        """Return the first four fifths of the rows, and the last fifth as a new episode."""
        cut = len(self) * 4 // 5
        return self[:cut], self[cut:]

    def without_positions(self) -> "Trajectory":
        """Return the trajectory as the animal has it: velocities and senses only."""
        return replace(self, positions=None)

    def in_darkness(self, start: float, end: float) -> "Trajectory":
        """Return it with nothing sensed from the time `start` until `end`."""
        dark = (self.times >= start) & (self.times < end)
        return replace(self, senses=np.where(dark[:, None], np.nan, self.senses))

    def cycles(self, period: float = THETA_PERIOD) -> "Trajectory":
        """Return a row per theta cycle, timed at the cycle's end, and made of no later sample.

        An episode's first sample is a row of its own. Each later row has the displacement of the samples in its
        cycle, the mean of their senses, the sum of their rewards and their highest plateau. A cycle with no sample
        has no move and NaN senses.
        """
        if self.seconds / period > MOST_CYCLES:
            raise InputError(
                f"the trajectory lasts {self.seconds:,.0f} s, over the limit of {MOST_CYCLES * period:,.0f} s. "
                "Are its times in seconds?"
            )
        if not len(self):
            return self
        columns = zip(*(self[rows]._episode_cycles(period) for rows in self.episodes), strict=True)
        times, velocities, senses, starts, positions, *gathered = map(np.concatenate, columns)
        known = None if self.positions is None else positions
        signals = dict(zip(self.signals, gathered, strict=True))
        return Trajectory(times, velocities, senses, starts, known, self.sense_labels, self.unit, signals)

    def _episode_cycles(self, period: float) -> tuple[Array, ...]:
        elapsed = (self.times - self.times[0]) / period
        count = int(elapsed[-1] + _ROUNDING) + 1  # an unfinished cycle is left out
        cycle = np.ceil(elapsed - _ROUNDING).astype(int)

        def summed(values: Array, gather: np.ufunc = np.add) -> Array:
            totals = np.zeros((count + 1, *values.shape[1:]))
            gather.at(totals, cycle, values)
            return totals[:count]

        sensed = summed(~np.isnan(self.senses))
        senses = summed(np.nan_to_num(self.senses)) / np.where(sensed, sensed, np.nan)
        times = self.times[0] + period * np.arange(count)
        positions = np.full((count, 2), np.nan)
        if self.positions is not None:
            positions = np.column_stack([np.interp(times, self.times, axis) for axis in self.positions.T])
        signals = (summed(values, SIGNALS[name]) for name, values in self.signals.items())
        return times, summed(self.displacements) / period, senses, np.arange(count) == 0, positions, *signals
