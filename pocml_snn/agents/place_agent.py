"""The continuous learner along a trajectory."""

import time
import warnings
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.agents.place_inputs import check_range, taking_late_senses
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.learners.continuous import wiring
from pocml_snn.learners.continuous.calibration import barely_seen, calibrate
from pocml_snn.learners.continuous.model import INPUTS, PlaceEngine, Start, Weights, inputs_of, precision
from pocml_snn.learners.continuous.parameters import PlaceParameters
from pocml_snn.learners.continuous.rate import PlaceRate
from pocml_snn.learners.continuous.spiking import PlaceSpiking
from pocml_snn.model.engine import ENGINES, Rows
from pocml_snn.worlds.trajectory import Trajectory

MOST_VOLTAGES = 2**27  # samples: a gigabyte
BLOCK = 256  # cycles
Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False, repr=False)
class Localisation:
    """Where the agent thought it was, at the end of each theta cycle: a row per row of `trajectory.cycles()`.

    `positions` are in the trajectory's unit and axes, from the map's own origin, and NaN while the agent is lost.
    The spiking engine has `spikes[population]`, as (cells, times), and the rate engine `activity[population]`, as
    (cells, times, levels), on the animal's clock. `voltages[population]` has 128 rows per cycle, in volts.
    `seconds` is the wall time without compiling, and `spike_count` is of all populations.
    """

    times: Array
    positions: Array
    spikes: dict[str, tuple[Array, Array]]
    activity: dict[str, tuple[Array, Array, Array]]
    voltages: dict[str, Array]
    cell_counts: dict[str, int]
    seconds: float
    build_seconds: float
    spike_count: int
    backend: str | None

    def __repr__(self) -> str:
        return f"<Localisation: {len(self.times):,} cycles, {np.isnan(self.positions[:, 0]).sum():,} lost>"


class PlaceAgent:
    """Learns a `PlaceMap` from velocities and senses, and finds its place in it. It never reads true positions."""

    def __init__(
        self, place_map: PlaceMap | None = None, engine: str = "spiking", backend: str = "auto"
    ) -> None:
        if not isinstance(place_map, PlaceMap | None):
            raise InputError(f"a PlaceAgent takes a PlaceMap, not {type(place_map).__name__}")
        if engine not in ENGINES:
            raise unknown_name("engine", engine, ENGINES)
        self.map, self.engine, self.backend = place_map or PlaceMap.blank(), engine, backend

    def learn(
        self,
        trajectory: Trajectory,
        *,
        spikes: Collection[str] = wiring.READOUTS,
        voltages: Collection[str] = (),
        progress: Progress | None = None,
    ) -> Localisation:
        """Learn along a trajectory, and replace `map`. `progress` is called with the cycles done and their total.

        A blank map measures its scales on the first 30 s or so. These are learned too, but get no position, since
        it would depend on later rows.
        """
        start, cycles, unplaced = prepared(self.map, trajectory, learning=True)
        found, self.map = self._run(start, cycles, True, spikes, voltages, progress)
        found.positions[: max(unplaced - 1, 0)] = np.nan
        if self.map.cells_in_use == (cells := start.parameters.cells):
            full = (
                f"all {cells:,} cells are in use, so new places were not learned; raise cells or place_width"
            )
            if cells >= PlaceParameters().cells:
                raise InputError(full)
            warnings.warn(full, stacklevel=2)  # a bound that was lowered is meant to be reached
        return found

    def locate(
        self,
        trajectory: Trajectory,
        *,
        spikes: Collection[str] = wiring.READOUTS,
        voltages: Collection[str] = (),
        progress: Progress | None = None,
    ) -> Localisation:
        """Follow a trajectory with plasticity frozen. Each episode starts at an unknown place."""
        start, cycles, _ = prepared(self.map, trajectory, learning=False)
        return self._run(start, cycles, False, spikes, voltages, progress)[0]

    def _open(self, start: PlaceMap) -> PlaceEngine:
        weights, scales = start.learned()
        given = Start(
            weights, precision(scales, start.parameters), start.parameters, start.extras, start.seed
        )
        return PlaceRate(given) if self.engine == "rate" else PlaceSpiking(given, self.backend)

    def _run(
        self,
        start: PlaceMap,
        cycles: Trajectory,
        learning: bool,
        spikes: Collection[str],
        voltages: Collection[str],
        progress: Progress | None,
    ) -> tuple[Localisation, PlaceMap]:
        began, (weights, scales) = time.perf_counter(), start.learned()
        record, traced = (self._populations(names) for names in (spikes, voltages))
        if traced and self.engine == "rate":
            raise InputError("the rate engine has no voltages")
        sizes = _cell_counts(weights) | dict.fromkeys(
            ("place_cells", "state_cells"), 1024 + len(weights.theta)
        )
        samples = timing.SLOTS * wiring.STEPS_PER_SLOT * sum(sizes[name] for name in traced)
        if samples * len(cycles) > MOST_VOLTAGES:
            seconds = MOST_VOLTAGES // samples * timing.CYCLE_SECONDS
            raise InputError(
                f"these voltages would take over 1 GB; record them over at most {seconds:,.0f} s"
            )
        inputs, behind = inputs_of(cycles, scales)
        positions, blocks = np.zeros((len(cycles), 2)), []
        with closing(self._open(start)) as engine:
            for first in range(0, len(cycles), BLOCK):
                end = min(first + BLOCK, len(cycles))
                given = {name: values[first:end] for name, values in inputs.items()}
                block = engine.run(
                    Rows(INPUTS, first, end - first, learning=learning, **given), record, traced
                )
                positions[first:end] = scales.width * wiring.positions_of(
                    block.phases, weights.waves, start.parameters.blurred
                )
                blocks.append(replace(block, phases=np.zeros(0)))
                if progress:
                    progress(end, len(cycles))
            end_map = (
                replace(start, weights=engine.weights(), extras=engine.variables()) if learning else start
            )
        positions[behind] = np.nan
        events: dict = {name: _on_clock([block.events[name] for block in blocks], cycles) for name in record}
        counts = _cell_counts(end_map.learned()[0])
        return Localisation(
            cycles.times,
            positions,
            spikes=events if self.engine == "spiking" else {},
            activity=events if self.engine == "rate" else {},
            voltages={name: _joined([b.voltages[name] for b in blocks], counts[name]) for name in traced},
            cell_counts={name: counts[name] for name in (*record, *traced)},
            seconds=time.perf_counter() - began - engine.build_seconds,
            build_seconds=engine.build_seconds,
            spike_count=sum(block.spike_count for block in blocks),
            backend=engine.backend,
        ), end_map

    def _populations(self, names: Collection[str]) -> tuple[str, ...]:
        names = (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
        known = wiring.READOUTS if self.engine == "rate" else wiring.POPULATIONS
        for name in names:
            if name not in known:
                raise unknown_name(f"population of the {self.engine} engine", name, known)
        return names


def _cycles_of(trajectory: Trajectory) -> Trajectory:
    if not isinstance(trajectory, Trajectory):
        raise InputError(f"a PlaceAgent follows a Trajectory, not {type(trajectory).__name__}")
    if not len(trajectory):
        raise InputError("the trajectory has no rows")
    return trajectory.without_positions().cycles()


def _calibrated(blank: PlaceMap, cycles: Trajectory) -> tuple[PlaceMap, int]:
    """Return the map with its scales and no cell, and the number of cycles that were measured."""
    scales, measured = calibrate(cycles)
    scales = scales._replace(width=blank.parameters.place_width or scales.width)
    features, senses = blank.parameters.features, len(cycles.sense_labels)
    empty = (np.zeros((0, columns)) for columns in (features, senses, senses))
    weights = Weights(wiring.waves(features, blank.seed), *empty)
    parameters = replace(blank.parameters, place_width=scales.width)
    return PlaceMap(parameters, blank.seed, weights, scales, cycles.sense_labels, cycles.unit), measured


def _matched(cycles: Trajectory, place_map: PlaceMap) -> Trajectory:
    """Return the trajectory with its senses in the map's order, or say why it does not suit the map."""
    if odd := sorted(set(cycles.sense_labels) ^ set(place_map.sense_labels)):
        raise InputError(
            f"the map has {len(place_map.sense_labels)} senses and the trajectory {len(cycles.sense_labels)}, "
            f"and only one of them has {odd[0]}"
        )
    if cycles.unit and place_map.unit and cycles.unit != place_map.unit:
        raise InputError(f"the map is in {place_map.unit}, and the trajectory in {cycles.unit}")
    columns = [cycles.sense_labels.index(label) for label in place_map.sense_labels]
    return replace(cycles, senses=cycles.senses[:, columns], sense_labels=place_map.sense_labels)


def prepared(start: PlaceMap, trajectory: Trajectory, *, learning: bool) -> tuple[PlaceMap, Trajectory, int]:
    """Return the map and the cycles as an engine gets them, and the cycles on which a blank map was measured."""
    cycles, measured = _cycles_of(trajectory), 0
    if learning and start.weights is None:
        start, measured = _calibrated(start, cycles)
    unseen = barely_seen(cycles, measured) if measured else start.learned()[0].counts.sum(axis=0) == 0
    cycles = _matched(cycles, start)
    if learning:
        start, cycles = taking_late_senses(start, cycles, unseen)
    check_range(cycles, start)
    return start, cycles, measured


def _on_clock(blocks: list[tuple[Array, ...]], cycles: Trajectory) -> tuple[Array, ...]:
    """Put events on the animal's clock. An episode's first row lasts no time there, so its events are left out."""
    cells, seconds, *levels = map(np.concatenate, zip(*blocks, strict=True))
    rows, within = np.divmod(seconds, timing.CYCLE_SECONDS)
    rows = rows.astype(int)
    times = cycles.times[rows] - timing.CYCLE_SECONDS + within
    return tuple(column[~cycles.starts[rows]] for column in (cells, times, *levels))


def _cell_counts(weights: Weights) -> dict[str, int]:
    cells, senses = weights.senses.shape
    grids = len(wiring.GRID_SPACINGS) * wiring.GRID_SIDE**2
    counts = cells, grids, cells, len(weights.waves), wiring.HEADINGS, senses, 1
    return dict(zip(wiring.POPULATIONS, counts, strict=True))


def _joined(blocks: list[Array], cells: int) -> Array:
    """Join blocks of voltages, for the cells in use. Those that a smaller network lacked were at rest."""
    return np.concatenate([np.pad(b[:, :cells], ((0, 0), (0, max(cells - b.shape[1], 0)))) for b in blocks])
