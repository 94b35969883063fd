"""Runs an actor's engine along its steps: makes room for new cells, and sleeps when it is due."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import SimulationError
from pocml_snn.components.value import RULES, Counts, Stage
from pocml_snn.learners.acting import shortcuts, sleep
from pocml_snn.learners.acting.engine import INPUTS, Acting
from pocml_snn.learners.acting.map import NO_SHORTCUTS, ActorMap, Steps, Symbol, no_counts, resized
from pocml_snn.learners.acting.rate import ActingRate
from pocml_snn.learners.acting.spiking import ActingSpiking
from pocml_snn.model.engine import Activity, Rows


class _Judged(NamedTuple):
    cost: float
    counts: Counts
    belief: Array  # after the last step


class Mind:
    """Steps wait until something is asked that depends on them, so that a whole walk runs in blocks."""

    def __init__(self, learned: ActorMap, engine: str, backend: Any, stage: Stage) -> None:
        self._map, self.stage, chosen = learned, stage, learned.parameters
        spiking = engine == "spiking"
        self.engine: Acting = (
            ActingSpiking(chosen, learned.seed, backend) if spiking else ActingRate(chosen, learned.seed)
        )
        self.symbols = {symbol: number for number, symbol in enumerate(learned.symbols)}
        self._stored, self._waiting = list(zip(*learned.steps, strict=True)), list[tuple[Any, ...]]()
        self.rows, self.slept, self._played = learned.rows, learned.slept, 0
        self._watcher: Callable[[Mind, Rows], Activity] | None = None
        self._shortcuts = learned.shortcuts
        self._adopt(learned.counts, np.zeros(learned.cells))

    def watch(self, watcher: Callable[["Mind", Rows], Activity] | None) -> None:
        """Hand each step from now on to the watcher, to be played at once."""
        self._flush()
        self._watcher = watcher

    def _adopt(self, counts: Counts, belief: Array, spare: int = 0) -> None:
        self.engine.load(counts, belief, self.stage, spare)
        self.cells, self._belief = len(counts.memory), belief
        self._with_cells = set(np.flatnonzero(counts.memory.any(axis=0)).tolist())

    def _rows(self, first: int, steps: Steps, stage: Stage, **given: Any) -> Rows:
        starting, learning = steps.actions == NONE, float(stage == "learning")
        given |= {
            "action": steps.actions,
            "observation": steps.symbols,
            "reward": steps.rewards,
            "offered": steps.offered,
        }
        return Rows(INPUTS, first, len(starting), starting=starting, memory_rate=learning, **given)

    def counts(self) -> Counts:
        self._flush()
        counts = resized(self.engine.counts(), self.cells, len(self.symbols))
        if not all(np.isfinite(getattr(counts, name)).all() for name in RULES):
            raise SimulationError("the actor's weights have diverged; check its rules")
        return counts

    def _flush(self) -> None:
        if self._waiting:
            *columns, teacher, ending, symbols, pulses = map(np.array, zip(*self._waiting, strict=True))
            given = {"teacher": teacher, "ending": ending, "symbols": symbols, "third_factor": pulses}
            rows, self._waiting = self._rows(self._played, Steps(*columns), self.stage, **given), []
            self._belief = (self._watcher(self, rows) if self._watcher else self.engine.run(rows)).posteriors[
                -1
            ]
            self._played += len(rows)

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
            counts=self.counts(),
            symbols=tuple(self.symbols),
            steps=steps,
            rows=self.rows,
            slept=self.slept,
            shortcuts=self._shortcuts,
        )

    def add(self, action: int, symbol: Symbol, reward: float, offered: Array) -> None:
        """Take one row. A symbol that no cell responds to gets the next free cell."""
        number, learning = self.symbols.get(symbol, NONE), self.stage == "learning"
        teacher = 0 if action == NONE else NONE
        if number not in self._with_cells and not learning:
            number = NONE
        elif number not in self._with_cells:
            if max(self.cells, len(self.symbols)) == self.engine.room:
                self._adopt(self.counts(), self.belief, spare=1)
            number, teacher = self.symbols.setdefault(symbol, len(self.symbols)), self.cells
            self.cells += 1
            self._with_cells.add(number)
        pulse = action != NONE and (self.rows + 1) % self._map.parameters.third_factor_period == 0
        self._waiting.append(
            (action, number, reward, offered, teacher, symbol.ends, len(self.symbols), pulse)
        )
        if self._watcher:
            self._flush()
        if learning:
            self._stored.append((action, number, reward, offered))
            self.rows += 1
            if len(self._stored) > 2 * (most := self._map.parameters.stored_rows):
                del self._stored[:-most]
            if sleep.is_due(self.rows):
                self.sleep()

    def choose(self, offered: Array, noise: Array) -> int:
        self._flush()
        return self.engine.choose(offered, noise)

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
        self.engine.load(unpaid, np.full(cells, 1 / cells), "paying")
        given = {"teacher": np.where(moved, NONE, 0), "ending": endings, "symbols": symbols}
        activity = self.engine.run(self._rows(0, steps, "paying", **given))
        counts, chances = resized(self.engine.counts(), cells, symbols), activity.readouts["chance"]
        return _Judged(sleep.cost(counts, (chances * known)[moved]), counts, activity.posteriors[-1, :cells])

    def sleep(self, *, searching: bool = True, progress: shortcuts.Progress | None = None) -> None:
        """Look for hidden states, if `searching`, and then for shortcuts anew."""
        if len(self._shortcuts):
            self._adopt(shortcuts.without_shortcuts(self.counts(), self._shortcuts), self.belief)
            self._shortcuts = NO_SHORTCUTS
        if searching:
            self._search()
        if len(untried := shortcuts.open_moves(learned := self.map)):
            belief, wake = self.belief, self.engine.suspend()
            self._shortcuts = found = shortcuts.found_shortcuts(learned, untried, self.engine, progress)
            self._adopt(shortcuts.with_shortcuts(learned.counts, found), belief) if len(found) else wake()

    def _search(self) -> None:
        if sleep.is_pointless(learned := self.map):
            return
        self.slept = self.rows
        if not (sleep.is_puzzled(learned.counts) and sleep.has_room(learned.counts, learned.parameters)):
            return
        night, wake = sleep.Sleep(learned, self.engine.replayer), self.engine.suspend()
        judged = partial(self._rewalk, steps=learned.steps)
        known, split = judged(learned.counts), judged(night.split(learned.counts))
        tried = [known, split, judged(night.merged(split.counts))]
        tried += map(judged, night.in_contexts(min(tried, key=attrgetter("cost")).counts))
        if (best := min(tried, key=attrgetter("cost"))) is known:
            wake()
        else:
            self._adopt(best.counts, best.belief)

    def close(self) -> None:
        self.engine.close()
