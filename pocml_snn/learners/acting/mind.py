"""Runs an actor's engine along its steps: makes room for new cells, and sleeps when it is due."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array, power_of_two
from pocml_snn._support.errors import SimulationError
from pocml_snn.learners.acting import sleep
from pocml_snn.learners.acting.engine import Mode, Waking
from pocml_snn.learners.acting.map import ActorMap, Steps, Symbol, no_counts, resized
from pocml_snn.learners.acting.parameters import LEAST_ROOM, RULES, Counts
from pocml_snn.learners.acting.rate import WakingRate
from pocml_snn.learners.acting.spiking import WakingSpiking
from pocml_snn.learners.links.rate import ReplayRate
from pocml_snn.learners.links.spiking import ReplaySpiking


class _Judged(NamedTuple):
    cost: float
    counts: Counts
    belief: Array  # after the last row


def _room_for(count: int) -> int:
    return power_of_two(count, LEAST_ROOM)


class Mind:
    """Rows wait until something is asked that depends on them, so that a whole walk runs in blocks."""

    def __init__(self, learned: ActorMap, engine: str, backend: str, mode: Mode) -> None:
        self._map, self.mode = learned, mode
        spiking = engine == "spiking"
        self._waking: Any = partial(WakingSpiking, backend=backend) if spiking else WakingRate
        self._replayer: Any = partial(ReplaySpiking, backend=backend) if spiking else ReplayRate
        self.symbols = {symbol: number for number, symbol in enumerate(learned.symbols)}
        self._stored, self._waiting = list(zip(*learned.steps, strict=True)), list[tuple[Any, ...]]()
        self.rows, self.slept = learned.rows, learned.slept
        self._adopt(learned.counts, np.zeros(learned.cells))

    def _open(self, counts: Counts, belief: Array, mode: Mode, spare: int = 0) -> Waking:
        room = _room_for(max(counts.memory.shape) + spare)
        belief = np.pad(belief, (0, room - len(belief)))
        return self._waking(
            resized(counts, room, room), belief, self._map.parameters, mode, seed=self._map.seed
        )

    def _adopt(self, counts: Counts, belief: Array, spare: int = 0) -> None:
        self.engine, self._belief = self._open(counts, belief, self.mode, spare), belief
        self.cells, self._room = len(counts.memory), _room_for(max(counts.memory.shape) + spare)
        self._with_cells = set(np.flatnonzero(counts.memory.any(axis=0)).tolist())

    def _counts(self) -> Counts:
        self._flush()
        counts = resized(self.engine.counts(), self.cells, len(self.symbols))
        if not all(np.isfinite(getattr(counts, name)).all() for name in RULES):
            raise SimulationError("the actor's weights have diverged; check its rules")
        return counts

    def _flush(self) -> None:
        if self._waiting:
            *columns, teachers, endings = map(np.array, zip(*self._waiting, strict=True))
            self._belief, self._waiting = self.engine.observe(Steps(*columns), teachers, endings)[0], []

    @property
    def belief(self) -> Array:
        self._flush()
        return np.pad(self._belief, (0, self.cells))[: self.cells]

    @property
    def map(self) -> ActorMap:
        steps = Steps(*map(np.array, zip(*self._stored, strict=True))) if self._stored else self._map.steps
        steps = steps.part(slice(-self._map.parameters.stored_rows, None))
        return replace(
            self._map,
            counts=self._counts(),
            symbols=tuple(self.symbols),
            steps=steps,
            rows=self.rows,
            slept=self.slept,
        )

    def add(self, action: int, symbol: Symbol, reward: float, offered: Array) -> None:
        """Take one row. A symbol that no cell responds to gets the next free cell."""
        number, learning = self.symbols.get(symbol, NONE), self.mode == "learning"
        teacher = 0 if action == NONE else NONE
        if number not in self._with_cells and not learning:
            number = NONE
        elif number not in self._with_cells:
            if max(self.cells, len(self.symbols)) == self._room:
                self._replace(self._counts(), self.belief, spare=1)
            number, teacher = self.symbols.setdefault(symbol, len(self.symbols)), self.cells
            self.cells += 1
            self._with_cells.add(number)
        self._waiting.append((action, number, reward, offered, teacher, symbol.ends))
        if learning:
            self._stored.append((action, number, reward, offered))
            self.rows += 1
            if len(self._stored) > 2 * (most := self._map.parameters.stored_rows):
                del self._stored[:-most]
            if sleep.is_due(self.rows):
                self.sleep()

    def choose(self, offered: Array, whims: Array) -> int:
        self._flush()
        return self.engine.choose(offered, whims)

    def _replace(self, counts: Counts, belief: Array, spare: int = 0) -> None:
        old = self.engine
        self._adopt(counts, belief, spare)
        old.close()

    def _rewalk(self, counts: Counts, steps: Steps) -> _Judged:
        """Learn the rewards anew along the stored steps."""
        cells, symbols = counts.memory.shape
        unpaid = replace(
            no_counts(len(counts.links), cells, symbols), links=counts.links, memory=counts.memory
        )
        unpaid.tallies[:] = counts.tallies
        endings = np.array([symbol.ends for symbol in self.symbols])[steps.symbols]
        known, moved = counts.memory.sum(axis=0)[steps.symbols] > 0, steps.actions != NONE
        steps = steps._replace(symbols=np.where(known, steps.symbols, NONE))
        with closing(self._open(unpaid, np.full(cells, 1 / cells), "paying")) as engine:
            belief, chances = engine.observe(steps, np.where(moved, NONE, 0), endings)
            counts = resized(engine.counts(), cells, symbols)
        return _Judged(sleep.cost(counts, (chances * known)[moved]), counts, belief[:cells])

    def sleep(self) -> None:
        if sleep.is_pointless(learned := self.map):
            return
        self.slept = self.rows
        if not sleep.is_puzzled(learned):
            return
        night = sleep.Sleep(learned, self._replayer)
        judged = partial(self._rewalk, steps=learned.steps)
        known, split = judged(learned.counts), judged(night.split(learned.counts))
        tried = [known, split, judged(night.merged(split.counts))]
        tried += map(judged, night.in_lanes(min(tried, key=attrgetter("cost")).counts))
        if (best := min(tried, key=attrgetter("cost"))) is not known:
            self._replace(best.counts, best.belief)

    def close(self) -> None:
        self.engine.close()
