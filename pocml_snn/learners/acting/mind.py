"""Runs an actor's engine along its steps: makes room for new cells, and sleeps when it is due."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import SimulationError
from pocml_snn.components.contexts import GATING
from pocml_snn.components.value import RULES, Counts, Stage
from pocml_snn.learners.acting import borrowing, doubt, shortcuts, sleep
from pocml_snn.learners.acting.engine import INPUTS, Acting, has_plateaus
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
        self._waiting, self._played = list[tuple[Any, ...]](), 0
        self._watcher: Callable[[Mind, Rows], Activity] | None = None
        self._enter(learned)

    def _enter(self, learned: ActorMap) -> None:
        """Load a context's cells. Those of the others are silent."""
        self._map, self.context, self._borrowed = learned, learned.context, learned.borrowed
        self.symbols = {symbol: number for number, symbol in enumerate(learned.symbols)}
        self._stored, self._shortcuts = list(zip(*learned.steps, strict=True)), learned.shortcuts
        self.rows, self.slept = learned.rows, learned.slept
        self._adopt(learned.counts, np.zeros(learned.cells))
        self._doubt = doubt.Doubt()
        self._note_calm(learned)

    def _note_calm(self, learned: ActorMap) -> None:
        """Keep the map to go back to, should the world prove to have changed."""
        self._calm = learned
        self._settled = learned.parameters.most_contexts > 1 and doubt.is_settled(learned)

    def watch(self, watcher: Callable[["Mind", Rows], Activity] | None) -> None:
        """Hand each step from now on to the watcher, to be played at once."""
        self._flush()
        self._watcher = watcher

    def _adopt(self, counts: Counts, belief: Array, spare: int = 0) -> None:
        self.engine.load(counts, belief, self.stage, spare)
        self._belief = belief
        self._count_cells(counts)

    def _count_cells(self, counts: Counts) -> None:
        self.cells = len(counts.memory)
        self._used = set(np.flatnonzero(counts.memory.any(axis=1)).tolist())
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

    def _flush(self, *, predicting: bool = False) -> None:
        if self._waiting:
            *columns, teacher, ending, symbols, pulses = map(np.array, zip(*self._waiting, strict=True))
            given = {"teacher": teacher, "ending": ending, "symbols": symbols, "third_factor": pulses}
            rows, self._waiting = self._rows(self._played, Steps(*columns), self.stage, **given), []
            self._last = (
                self._watcher(self, rows) if self._watcher else self.engine.run(rows, predicting=predicting)
            )
            self._belief, self._played = self._last.posteriors[-1], self._played + len(rows)
            if has_plateaus(self._map.parameters):  # which take cells by themselves
                self._used.update(np.flatnonzero(self._last.posteriors.any(axis=0)).tolist())
                self.cells = max(self.cells, max(self._used, default=-1) + 1)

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
            borrowed=self._borrowed,
        )

    def add(self, action: int, symbol: Symbol, reward: float, offered: Array) -> None:
        """Take one row, in whatever context it proves to belong to."""
        known, learning = len(self.symbols), self.stage == "learning"
        if heeding := bool(self._map.others) or (learning and self._settled):
            self._flush()
        number = self._take(action, symbol, reward, offered)
        if heeding:
            self._flush(predicting=True)
            self._doubt.note((action, symbol, reward, offered), number, known, self._last.predictions[-1])
            if self._doubt.unease > GATING.bar and self._changed_context():
                return
        if learning and sleep.is_due(self.rows):
            self.sleep()
        elif learning and self._map.others and borrowing.is_due(self.rows):
            self._borrow()
        if learning and self.rows % doubt.REVIEW == 0 and self._doubt.level < GATING.bar:
            self._note_calm(self.map)

    def _foresees(self, other: ActorMap, latest: list[doubt.Step]) -> bool:
        steps = doubt.as_steps(latest, other)
        self.engine.load(other.counts, np.zeros(other.cells), "frozen")
        given = {"teacher": np.where(steps.actions == NONE, 0, NONE), "symbols": len(other.symbols)}
        return doubt.foresaw(
            steps, self.engine.run(self._rows(0, steps, "frozen", **given)).readouts["chance"]
        )

    def _changed_context(self) -> bool:
        """Go to a context that predicted the latest steps or, if none did for long, to a new one."""
        sure, learning, met = self._settled or self.stage == "frozen", self.stage == "learning", self._doubt
        context, latest = None, met.while_uneasy()
        ample = (
            len(latest) >= doubt.LEAST_JUDGED
            if sure
            else len(latest) >= doubt.JUDGED and met.level > GATING.bar
        )
        if self._map.others and ample:
            wake = self.engine.suspend()
            others = enumerate(self._map.each_context())
            context = next(
                (n for n, own in others if n != self.context and own.cells and self._foresees(own, latest)),
                None,
            )
            wake()
        roomy = self._map.contexts < self._map.parameters.most_contexts
        if context is None and learning and self._settled and met.convinced and roomy:
            context, latest = self._map.contexts, met.since_calm()
        if context is None:
            return False
        # What it has learned since its last calm may be of the other world.
        self._enter((self._calm if self._settled or not learning else self.map).in_context(context))
        watcher, played, self._watcher = self._watcher, self._played, None
        for step in latest:
            self._take(*step)
        self._flush()
        self._watcher, self._played = watcher, played
        return True

    def _take(self, action: int, symbol: Symbol, reward: float, offered: Array) -> int:
        """A symbol that no cell responds to gets the next free cell, or a borrowed one that has seen none."""
        number, learning = self.symbols.get(symbol, NONE), self.stage == "learning"
        teacher = 0 if action == NONE else NONE
        if number not in self._with_cells and not learning:
            number = NONE
        elif number not in self._with_cells and self._borrowed and self._expects_unseen(action):
            number = self.symbols.setdefault(symbol, len(self.symbols))
            self._adopt(borrowing.with_blanks(self.counts()), self.belief)
        elif number not in self._with_cells:
            teacher, number = self._free_cell(), self.symbols.setdefault(symbol, len(self.symbols))
            self._with_cells.add(number)
        pulse = action != NONE and (self.rows + 1) % self._map.parameters.third_factor_period == 0
        self._waiting.append(
            (action, number, reward, offered, teacher, symbol.ends, len(self.symbols), pulse)
        )
        if self._watcher:
            self._flush()
        if learning:
            self._stored += [(action, number, reward, offered)] * (self._map.parameters.replays > 0)
            self.rows += 1
            if len(self._stored) > 2 * (most := self._map.parameters.stored_rows):
                del self._stored[:-most]
        return number

    def _free_cell(self) -> int:
        """Take the first, and make room for it and its symbol."""
        cell = self.cells
        if has_plateaus(self._map.parameters):
            self._flush()
            cell = min(set(range(self.cells + 1)) - self._used)
        if max(cell, len(self.symbols)) == self.engine.room:
            self._adopt(self.counts(), self.belief, spare=1)
        self._used.add(cell)
        self.cells = max(self.cells, cell + 1)
        return cell

    def _expects_unseen(self, action: int) -> bool:
        counts = self.counts()
        unseen = counts.memory.max(axis=1) < borrowing.UNSEEN
        return bool((self.belief @ counts.links[action])[unseen].any()) or bool(
            self.belief[0] and unseen.any()
        )

    def _borrow(self) -> bool:
        """Try the context's steps on the structures of the others, while it is young."""
        if not (self._map.others and 1 < self.rows <= borrowing.LAST_NAP):
            return False
        if not sleep.has_room((learned := self.map).counts, learned.parameters):
            return False
        wake = self.engine.suspend()
        if not (counts := borrowing.borrowed(learned, self.engine.replayer)):
            wake()
            return False
        judged, self._shortcuts = self._rewalk(counts, learned.steps), NO_SHORTCUTS
        self._adopt(borrowing.with_known_pay(judged.counts), judged.belief)
        self._borrowed = self._settled = True
        self._doubt, self._calm, self.slept = doubt.Doubt(), self.map, self.rows
        return True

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
        if not self._map.parameters.replays:
            return
        if len(found := self._shortcuts):
            self._adopt(shortcuts.without_shortcuts(self.counts(), self._shortcuts), self.belief)
            self._shortcuts = NO_SHORTCUTS
        if self._borrow() or (searching and self._search()):
            found = NO_SHORTCUTS  # they were of other cells
        if len(untried := shortcuts.open_moves(learned := self.map)):
            belief, wake = self.belief, self.engine.suspend()
            if not len(found := shortcuts.still_standing(learned, found, untried)):
                found = shortcuts.found_shortcuts(learned, untried, self.engine, progress)
            self._shortcuts = found
            self._adopt(shortcuts.with_shortcuts(learned.counts, found), belief) if len(found) else wake()

    def _search(self) -> bool:
        """Return whether it found a better map."""
        if sleep.is_pointless(learned := self.map):
            return False
        self.slept = self.rows
        if not (sleep.is_puzzled(learned.counts) and sleep.has_room(learned.counts, learned.parameters)):
            return False
        night, wake = sleep.Sleep(learned, self.engine.replayer), self.engine.suspend()
        judged = partial(self._rewalk, steps=learned.steps)
        known, split = judged(learned.counts), judged(night.split(learned.counts))
        tried = [known, split, judged(night.merged(split.counts))]
        tried += map(judged, night.in_contexts(min(tried, key=attrgetter("cost")).counts))
        if (best := min(tried, key=attrgetter("cost"))) is known:
            wake()
        else:
            self._adopt(best.counts, best.belief)
        return best is not known

    def close(self) -> None:
        self.engine.close()
