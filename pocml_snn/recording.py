"""Recording spikes, voltages and weights, within a bound on memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pocml_snn import timing
from pocml_snn.arrays import Array
from pocml_snn.cognitive_map import CognitiveMap
from pocml_snn.engines.interface import Activity, Engine
from pocml_snn.errors import InputError, unknown_name
from pocml_snn.fields import as_number

POPULATIONS = ("state_cells", "oscillators", "prediction_cells", "action_cells", "observation_cells")
WITH_VOLTAGE = POPULATIONS[:3]
PRESYNAPTIC = {"theta": "state_cells", "psi": "action_cells", "memory": "state_cells"}
BYTES_PER_SPIKE = 12


@dataclass(frozen=True, kw_only=True)
class Record:
    """What to record. Rows count from the start of the call, through all epochs.

    `spikes` and `voltages` name populations: "state_cells", "oscillators", "prediction_cells",
    "action_cells" or "observation_cells". `weights` names pathways: "theta", "psi" or "memory", which are
    sampled `every` so many rows. `cells` picks cells of a population, and so the rows of its weights.
    `intervals` holds (first row, row after the last). A record that could pass `megabytes` is refused.
    """

    spikes: Sequence[str] = ()
    voltages: Sequence[str] = ()
    weights: Sequence[str] = ()
    cells: Mapping[str, Sequence[int]] = field(default_factory=dict)
    intervals: Sequence[tuple[int, int]] | None = None
    every: int = 100
    megabytes: float = 256

    def __post_init__(self) -> None:
        known = {
            "spikes": POPULATIONS,
            "voltages": WITH_VOLTAGE,
            "weights": PRESYNAPTIC,
            "cells": POPULATIONS,
        }
        for part, names in known.items():
            if isinstance(getattr(self, part), str):
                object.__setattr__(self, part, (getattr(self, part),))
            for name in getattr(self, part):
                if name not in names:
                    raise unknown_name(f"name in {part}:", name, names)
        as_number("every", self.every, 1, np.inf, whole=True)
        as_number("megabytes", self.megabytes, 0, np.inf, above=True)
        for first, stop in self.intervals or ():
            as_number("an interval's first row", first, 0, np.inf, whole=True)
            as_number("an interval's end", stop, first + 1, np.inf, whole=True)


@dataclass(frozen=True)
class Recording:
    """Times are in seconds from the start of the call; row r is the theta cycle from r/8 s to (r + 1)/8 s.

    `spikes[population]` is (cells, times). `voltages[population]` is in volts, a row per `voltage_times`.
    `weights[pathway][k]` holds the weights after `weight_rows[k]` rows.
    """

    spikes: dict[str, tuple[Array, Array]]
    voltages: dict[str, Array]
    voltage_times: Array
    weights: dict[str, Array]
    weight_rows: Array


def population_sizes(cognitive_map: CognitiveMap) -> dict[str, int]:
    (states, features), observations = cognitive_map.theta.shape, len(cognitive_map.observation_labels)
    return dict(
        zip(POPULATIONS, (states, features, observations, len(cognitive_map.psi), observations), strict=True)
    )


class Recorder:
    """Gathers a `Recording`, block by block."""

    def __init__(self, record: Record, cognitive_map: CognitiveMap, length: int, engine: str) -> None:
        if engine == "rate" and (record.spikes or record.voltages):
            raise InputError("the rate engine has no spikes or voltages to record")
        if record.voltages and cognitive_map.parameters.solver != "integrated":
            raise InputError('voltages are recorded with the parameter solver="integrated"')
        self.record, self._steps = record, timing.SLOTS * cognitive_map.parameters.steps_per_slot
        sizes = population_sizes(cognitive_map)
        self._cells = {name: np.asarray(record.cells.get(name, range(size))) for name, size in sizes.items()}
        for name, cells in self._cells.items():
            if cells.dtype.kind not in "iu" or ((cells < 0) | (cells >= sizes[name])).any():
                raise InputError(f"cells of {name} must be whole numbers from 0 to {sizes[name] - 1}")
        self._watched = np.zeros(length, dtype=bool)
        intervals = [(0, length)] if record.intervals is None else record.intervals
        for first, stop in intervals:
            self._watched[first:stop] = True
        samples = [np.arange(first, min(stop, length) + 1, record.every) for first, stop in intervals]
        self._sample_rows = np.unique(np.concatenate([[], *(samples if record.weights else [])])).astype(int)
        self._breaks = np.union1d(self._sample_rows, np.flatnonzero(np.diff(self._watched)) + 1)
        self._require_room(cognitive_map)
        self._spikes: dict[str, list[tuple[Array, Array]]] = {name: [] for name in record.spikes}
        self._voltages: dict[str, list[Array]] = {name: [] for name in record.voltages}
        self._weights: dict[str, list[Array]] = {name: [] for name in record.weights}

    def _require_room(self, cognitive_map: CognitiveMap) -> None:
        count = {name: len(cells) for name, cells in self._cells.items()}
        most_spikes = count | {
            "state_cells": 3 * count["state_cells"],
            "action_cells": 1,
            "observation_cells": 1,
        }
        per_row = sum(most_spikes[name] * BYTES_PER_SPIKE for name in self.record.spikes)
        per_row += sum((count[name] + 1) * self._steps * 8 for name in self.record.voltages)
        per_sample = sum(
            count[PRESYNAPTIC[name]] * getattr(cognitive_map, name).shape[1] * 8
            for name in self.record.weights
        )
        needed = (per_row * int(self._watched.sum()) + per_sample * len(self._sample_rows)) / 2**20
        if needed > self.record.megabytes:
            raise InputError(
                f"this record could take {needed:,.0f} MB, past its bound of {self.record.megabytes:g} MB; "
                "choose fewer cells or shorter intervals, or raise every or megabytes"
            )

    def plan(self, first: int, stop: int) -> tuple[int, Sequence[str], Sequence[str]]:
        """Return where the block from `first` must end, and the spikes and voltages to record in it."""
        following = self._breaks[np.searchsorted(self._breaks, first, side="right") :][:1]
        stop = int(min([stop, *following]))
        if not self._watched[first]:
            return stop, (), ()
        # The simulator holds every cell's voltage until the block ends.
        return (
            min(stop, first + 16) if self.record.voltages else stop,
            self.record.spikes,
            self.record.voltages,
        )

    def sample(self, row: int, engine: Engine) -> None:
        if row in self._sample_rows:
            weights = engine.weights()
            for name, samples in self._weights.items():
                samples.append(weights[name][self._cells[PRESYNAPTIC[name]]])

    def add(self, activity: Activity) -> None:
        for name, (cells, times) in activity.spikes.items():
            kept = np.isin(cells, self._cells[name])
            self._spikes[name].append((cells[kept], times[kept]))
        for name, voltages in activity.voltages.items():
            self._voltages[name].append(voltages[:, self._cells[name]])

    def result(self) -> Recording:
        rows = np.flatnonzero(self._watched) if self.record.voltages else np.zeros(0)
        times = (rows[:, None] + np.arange(self._steps) / self._steps).ravel() * timing.CYCLE_SECONDS
        none = (np.zeros(0, dtype=np.int32), np.zeros(0))
        spikes = {}
        for name, blocks in self._spikes.items():
            cells, moments = zip(none, *blocks, strict=True)
            spikes[name] = np.concatenate(cells), np.concatenate(moments)
        voltages = {
            name: np.concatenate([np.zeros((0, len(self._cells[name]))), *blocks])
            for name, blocks in self._voltages.items()
        }
        weights = {name: np.array(samples) for name, samples in self._weights.items()}
        return Recording(spikes, voltages, times, weights, self._sample_rows)
