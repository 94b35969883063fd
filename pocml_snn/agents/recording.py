"""Recording spikes, voltages and weights, within a bound on memory."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.learners import map_learners
from pocml_snn.learners.links import store
from pocml_snn.model.counts import is_sparse
from pocml_snn.model.engine import Activity, Engine
from pocml_snn.model.feed import Feed
from pocml_snn.model.outcomes import Recording, Replay
from pocml_snn.plasticity.rule import pathway_of_variable, variables_of

PRESYNAPTIC = {
    "theta": "state_cells",
    "theta_back": "state_cells",
    "psi": "action_cells",
    "memory": "state_cells",
    "links": "state_cells",
    "link_memory": "state_cells",
}
BYTES_PER_SPIKE = 12


@dataclass(frozen=True, kw_only=True)
class Record:
    """What to record. Rows count from the start of the call, through all epochs.

    `spikes` and `voltages` name populations: "state_cells", "oscillators", "prediction_cells",
    "action_cells" or "observation_cells", or a learner's own. `weights` names pathways, which are sampled
    `every` so many rows: "theta", "psi", "memory", "links" or, with untied weights, "theta_back".
    "theta.trace" names a variable of that pathway's rule.
    `cells` picks cells of a population, and so the rows of its weights. `intervals` holds
    (first row, row after the last). A record that could pass `megabytes` is refused.

    The cells of a sleep are "link_cells", "time_cells", "surprise_cell" and "bump_cell". They are recorded in its
    last so many `replays`, after each of which its "links" and "link_memory" are sampled.
    """

    spikes: Sequence[str] = ()
    voltages: Sequence[str] = ()
    weights: Sequence[str] = ()
    cells: Mapping[str, Sequence[int]] = field(default_factory=dict)
    intervals: Sequence[tuple[int, int]] | None = None
    every: int = 100
    replays: int = 1
    megabytes: float = 256

    def __post_init__(self) -> None:
        populations = [name for learner in map_learners().values() for name in learner.populations]
        with_voltage = [
            n for each in map_learners().values() for n, p in each.populations.items() if p.has_voltage
        ]
        known: dict[str, Any] = {
            "spikes": populations,
            "voltages": with_voltage,
            "weights": PRESYNAPTIC,
            "cells": populations,
        }
        for part, names in known.items():
            if isinstance(getattr(self, part), str):
                object.__setattr__(self, part, (getattr(self, part),))
            for name in getattr(self, part):
                if (str(name).partition(".")[0] if part == "weights" else name) not in names:
                    raise unknown_name(f"name in {part}:", name, dict.fromkeys(names))
        object.__setattr__(self, "every", as_number("every", self.every, 1, 2**62, whole=True))
        object.__setattr__(self, "replays", as_number("replays", self.replays, 1, 2**62, whole=True))
        object.__setattr__(self, "megabytes", as_number("megabytes", self.megabytes, 0, np.inf, above=True))
        if self.intervals is not None:
            object.__setattr__(self, "intervals", tuple(map(_interval, self.intervals)))


def _interval(given: Any) -> tuple[int, int]:
    if np.shape(given) != (2,):
        raise InputError(f"intervals must be a list of pairs of rows, as in [(0, 100)]; {given!r} is no pair")
    first = as_number("an interval's first row", given[0], 0, np.inf, whole=True)
    return first, as_number("an interval's end", given[1], first + 1, np.inf, whole=True)


def _recordable(feed: Feed, names: Sequence[str]) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """Return the shape of each of these weights or variables, and the names of those that learn in a sleep."""
    start = feed.map
    shapes = {name: getattr(start, name).shape for name in ("theta", "psi", "memory")}
    shapes |= {"theta_back": start.theta.shape} if start.untied else {}
    sleeps = "link_cells" in feed.learner.cell_labels(start, learning=feed.terms.learns_map)
    if (
        feed.terms.learns_map
        and "link" in feed.learner.plastic(start)
        and (size := store.linked_cells(start))
    ):
        shapes["links"] = (len(start.psi), size, size)
        shapes |= {"link_memory": (size, start.memory.shape[1])} if sleeps else {}
    for pathway, shape in list(shapes.items()):
        rule = getattr(start.parameters, f"{pathway_of_variable(pathway + '.')}_rule")
        shapes |= {f"{pathway}.{variable}": shape for variable in variables_of(rule)}
    if "theta_back" in names and not start.untied:
        raise InputError("theta_back is recorded under an untied rule, and these weights are tied")
    for name in (name for name in names if name not in shapes):
        raise InputError(f"this call has no weights or variable {name!r} to record, only {', '.join(shapes)}")
    return {name: shapes[name] for name in names}, [
        name for name in names if sleeps and name.startswith("link")
    ]


class _Buffer:
    """Takes its room once, since joining blocks at the end would need twice the bound."""

    def __init__(self, most: int, *shape: int, dtype: type = float) -> None:
        self._values: Array = np.empty((most, *shape), dtype)
        self.count = 0

    def add(self, block: Array) -> None:
        if self.count + len(block) > len(self._values):
            self._values.resize((self.count + len(block), *block.shape[1:]), refcheck=False)
        self._values[self.count : self.count + len(block)] = block
        self.count += len(block)

    def filled(self) -> Array:
        self._values.resize((self.count, *self._values.shape[1:]), refcheck=False)
        return self._values


class Recorder:
    """Gathers a `Recording`, block by block."""

    def __init__(self, record: Record, feed: Feed, engine: str) -> None:
        cognitive_map, length, self._populations = feed.map, feed.length, feed.learner.populations
        if engine == "rate" and (record.spikes or record.voltages):
            raise InputError("the rate engine has no spikes or voltages to record")
        if record.voltages and cognitive_map.parameters.solver != "integrated":
            raise InputError('voltages are recorded with the parameter solver="integrated"')
        self._map = cognitive_map
        self._shapes, late = _recordable(feed, record.weights)
        self._late: dict[str, list[Array]] = {name: [] for name in late}
        self._asleep = [
            [n for n in names if n in self._populations and self._populations[n].only_in_replay]
            for names in (record.spikes, record.voltages)
        ]
        self._replays: list[Replay] = []
        self._steps = timing.SLOTS * cognitive_map.parameters.steps_per_slot
        labels = feed.learner.cell_labels(cognitive_map, learning=feed.terms.learns_map)
        sizes = {name: len(cells) for name, cells in labels.items()}
        for name in {*record.spikes, *record.voltages, *record.cells} - sizes.keys():
            raise InputError(
                f"the learner {feed.learner.name} has no {name} in this call, only {', '.join(sizes)}"
            )
        spikes, voltages = (
            [n for n in names if not self._populations[n].only_in_replay]
            for names in (record.spikes, record.voltages)
        )
        self.record = replace(
            record, spikes=spikes, voltages=voltages, weights=[n for n in record.weights if n not in late]
        )
        self._cells = {name: np.asarray(record.cells.get(name, range(size))) for name, size in sizes.items()}
        for name in record.cells:
            cells = self._cells[name]
            if (
                cells.ndim != 1
                or cells.dtype.kind not in "iu"
                or ((cells < 0) | (cells >= sizes[name])).any()
            ):
                raise InputError(
                    f"cells of {name} must be a list of whole numbers from 0 to {sizes[name] - 1}"
                )
        self._watched = np.zeros(length, dtype=bool)
        sampled = np.zeros(length + 1, dtype=bool)
        for first, stop in [(0, length)] if record.intervals is None else record.intervals:
            if first >= length:
                raise InputError(f"an interval starts at row {first:,}, but there are only {length:,} rows")
            self._watched[first:stop] = True
            sampled[first : stop + 1 : record.every] = bool(record.weights)
        self._make_room(cognitive_map, int(self._watched.sum()), int(sampled.sum()))
        self._sampled, self._sample_rows = sampled, np.flatnonzero(sampled)
        self._breaks = np.union1d(self._sample_rows, np.flatnonzero(np.diff(self._watched)) + 1)

    def _make_room(self, cognitive_map: CognitiveMap, rows: int, samples: int) -> None:
        record, count = self.record, {name: len(cells) for name, cells in self._cells.items()}
        spikes = {name: rows * self._populations[name].most_spikes(count[name]) for name in record.spikes}
        voltages = {name: (rows * self._steps, count[name]) for name in record.voltages}
        self._picked = {}
        for name, shape in self._shapes.items():
            cells = self._cells[PRESYNAPTIC[name.partition(".")[0]]]
            self._picked[name] = cells[cells < shape[-2]]  # in a large map, only the first cells have links
        weights = {
            name: (
                record.replays if name in self._late else samples,
                *shape[:-2],
                len(self._picked[name]),
                shape[-1],
            )
            for name, shape in self._shapes.items()
        }
        numbers = sum(map(math.prod, [*voltages.values(), *weights.values()]))
        times = rows * self._steps * bool(voltages)
        numbers += samples + times
        slots = record.replays * 2 * timing.REPLAY_ROWS
        replayed = sum(slots * self._populations[name].most_spikes(count[name]) for name in self._asleep[0])
        numbers += sum(
            slots * cognitive_map.parameters.replay_steps * count[name] for name in self._asleep[1]
        )
        needed = (BYTES_PER_SPIKE * (sum(spikes.values()) + replayed) + 8 * numbers) / 2**20
        if needed > record.megabytes:
            raise InputError(
                f"this record could take {math.ceil(needed * 10) / 10:,} MB, past its bound of "
                f"{record.megabytes:g} MB; choose fewer cells or shorter intervals, or raise every or megabytes"
            )
        self._spikes = {name: (_Buffer(most, dtype=np.int32), _Buffer(most)) for name, most in spikes.items()}
        self._voltages = {name: _Buffer(*shape) for name, shape in voltages.items()}
        self._weights = {name: _Buffer(*shape) for name, shape in weights.items() if name not in self._late}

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

    def plan_replays(self, due: int) -> tuple[int, Sequence[str], Sequence[str]]:
        """Return how many of the replays that are due to run next, and the spikes and voltages to record in them."""
        unwatched = due - self.record.replays
        return (unwatched, (), ()) if unwatched > 0 else (1, self._asleep[0], self._asleep[1])

    def _read(self, engine: Engine, names: Collection[str]) -> dict[str, Array]:
        weights = engine.weights() if names else {}
        if "links" in names:
            weights["links"] = store.links_of(
                replace(self._map, extras={n: weights[n] for n in ("links", "link_counts")})
            )
        return {
            name: weights[name][self._picked[name]].toarray()
            if is_sparse(weights[name])
            else weights[name][..., self._picked[name], :]
            for name in names
        }

    def sample(self, row: int, engine: Engine) -> None:
        if self._sampled[row]:
            for name, values in self._read(engine, self._weights).items():
                self._weights[name].add(values[None])

    def sample_replay(self, due: int, engine: Engine) -> None:
        """Call it after the replays that `plan_replays(due)` asked for."""
        if due <= self.record.replays:
            for name, values in self._read(engine, self._late).items():
                self._late[name].append(values)

    def add(self, activity: Activity) -> None:
        spikes, voltages = self._chosen(activity)
        for name, fired in spikes.items():
            for buffer, values in zip(self._spikes[name], fired, strict=True):
                buffer.add(values)
        for name, values in voltages.items():
            self._voltages[name].add(values)
        self._replays += [Replay(replay.rows, *self._chosen(replay)) for replay in activity.replays]

    def _chosen(self, found: Activity | Replay) -> tuple[dict[str, tuple[Array, Array]], dict[str, Array]]:
        kept = {name: np.isin(cells, self._cells[name]) for name, (cells, _) in found.spikes.items()}
        spikes = {
            name: (cells[kept[name]], times[kept[name]]) for name, (cells, times) in found.spikes.items()
        }
        return spikes, {name: values[:, self._cells[name]] for name, values in found.voltages.items()}

    def result(self) -> Recording:
        rows = np.flatnonzero(self._watched) if self.record.voltages else np.zeros(0)
        return Recording(
            {name: (cells.filled(), times.filled()) for name, (cells, times) in self._spikes.items()},
            {name: buffer.filled() for name, buffer in self._voltages.items()},
            (rows[:, None] + np.arange(self._steps) / self._steps).ravel() * timing.CYCLE_SECONDS,
            {name: buffer.filled() for name, buffer in self._weights.items()},
            self._sample_rows,
            tuple(self._replays),
            {name: np.array(samples) for name, samples in self._late.items()},
        )
