"""Unsupervised learning in whatever worlds come. This times the nights, and opens the engine for each day.

A map of one world is awake as a `Sleeper`, and sleeps as that does unless the world changes. A map of several is awake
with its context cells, and leaves all but a passing memory to the night.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn.components import contexts, encoder
from pocml_snn.components.links import store
from pocml_snn.learners.links import changes, fitting, stages, verdicts, visits
from pocml_snn.learners.links.night import MOST_TRIED, Night
from pocml_snn.learners.links.sleeper import TRIAL, Sleeper
from pocml_snn.learners.links.stored_walk import Steps, rows_of
from pocml_snn.model import counts
from pocml_snn.model.damage import LESIONS, damage_in
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map

GRAIN = 128  # rows between decisions
RUN_IN = 32  # stored rows in which a new day's network finds its place
UNTROUBLED, TROUBLED = 0.05, 0.25  # shares of the latest rows
TALLIES = ("rows", "dawn", "filled", "next_look", "wait", "_decided", "_dozing")


class Life(Engine):
    grain = GRAIN

    def __init__(self, start: Map, engine_of: stages.EngineOf) -> None:
        self._start = self.map = start
        self._engine_of, self._built = engine_of, 0.0
        self._pending, self._trouble = Steps.none(), np.zeros(0, dtype=bool)
        self.rows = self.dawn = 0  # the rows fed, and those of them before this day
        self.filled = 0  # how many times `stored_rows` it has spent in its one world
        self.next_look = self.wait = 0  # after a look for a new world in vain, the next waits twice as long
        self._night: Night | None = None
        self._decided = 0  # the row of the last decision
        self._dozing = False  # whether the day is ending in its own sleep
        self._wake()
        self.backend = self._day.backend

    @property
    def build_seconds(self) -> float:  # type: ignore[override]
        return self._built + sum(each.build_seconds for each in (self._day, self._night) if each)

    def _wake(self) -> None:
        emptied = store.has_links(self.map) and not self.map.memory.any()
        if len(self._pending) or emptied or self.map.transferring:
            if store.PLACED in self.map.extras:
                raise InputError("this map has too many cells to lend its structure to another world")
            self.map = contexts.with_contexts(self.map)
        if (several := contexts.has_contexts(self.map)) and (
            lesions := damage_in(self.map.parameters, LESIONS)
        ):
            raise InputError(
                f"a map with contexts cannot learn under {lesions[0]}, since a lesion would take other cells "
                "as it grows; learn first, and then lesion it"
            )
        self._day: Engine = (
            self._engine_of(stages.waking(self.map, False)) if several else Sleeper(self.map, self._engine_of)
        )
        self.dawn = self.rows

    def _run_in(self) -> None:
        steps = (Steps.stored_in(self.map) + self._pending)[-min(RUN_IN, self.rows) :].begun()
        rows = rows_of(self.map, steps.log, 0, stages.known_observations(self.map), steps.signals)
        rows.first = self.rows - len(rows)
        if len(rows) and contexts.has_contexts(self.map):
            self._day.run(rows)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        given, alone = {name: getattr(rows, name) for name in stages.INPUTS}, isinstance(self._day, Sleeper)
        fed = Rows(stages.INPUTS, rows.first, len(rows), **given)
        if alone and self.dawn:  # as if a new call had begun
            fed.row = rows.first - self.dawn + np.arange(len(rows))
            fed.starting = rows.starting | (fed.row == 0)
            fed.action = np.where(fed.starting, NONE, rows.action)
        elif not alone:
            fed.theta_rate = fed.psi_rate = np.zeros(len(rows))
            fed.memory_rate = rows.memory_rate * counts.counts_plainly(self.map.parameters.memory_rule)
        activity = self._day.run(fed, *stages.present(stages.absent_populations(self.map), spikes, voltages))
        rows.observation, log = fed.observation, verdicts.logged(fed, activity)
        trouble = verdicts.troubled(log) if alone else activity.readouts["novel"]
        log[:, 0], room = rows.action, self.map.parameters.stored_rows + 2 * GRAIN
        if self.map.parameters.replays:
            self._pending = (self._pending + Steps(log, np.column_stack([rows.reward, rows.plateau])))[-room:]
        self._trouble, self.rows = np.append(self._trouble, trouble)[-room:], rows.first + len(rows)
        return replace(activity, posteriors=activity.posteriors[:, : len(self._start.theta)])

    def _doubts_its_world(self) -> bool:
        """Whether a map of one world may have left it."""
        trouble = (
            self._trouble[-visits.LEAST_NOVEL :].mean() if len(self._trouble) >= visits.LEAST_VISIT else 0
        )
        assert isinstance(self._day, Sleeper)
        if (trouble < UNTROUBLED and not self._day.exhausted) or not stages.may_gain_contexts(self.map):
            return False
        if not store.has_links(self.map) and self._day.outgrows_search():
            return False  # a new part of a large world is as strange as another world
        if not store.has_links(self.map):
            return changes.latest_change(self._pending.log) is not None
        if trouble > TROUBLED and fitting.is_settled(self.map):
            return True
        return changes.latest_change((Steps.stored_in(self.map) + self._pending).log) is not None

    def _is_contradicted(self) -> bool:
        """Whether a map that was complete has gone wrong. Replaying its old steps would only blur the change."""
        late = verdicts.judged(self._pending.log) if len(self._pending) else self._trouble
        if not (store.found_by_replay(self.map) and stages.may_gain_contexts(self.map) and late.any()):
            return False
        return self._trouble[late].mean() > verdicts.SELDOM and fitting.is_complete(self.map)

    def _meets_novelty(self) -> bool:
        """Whether no context has predicted for long enough to try the structures, again, or the steps have changed."""
        calm = [
            stop
            for firing, first, stop in visits.runs_of(self._trouble)
            if not firing and stop - first >= visits.LULL
        ]
        lasted = len(self._trouble) - max(calm, default=0)
        if lasted >= visits.LEAST_NOVEL and self.rows >= self.next_look and lasted <= 2 * MOST_TRIED:
            self.next_look = self.rows + lasted
            return True
        return lasted > 0 and changes.latest_change(self._pending.log[-lasted:]) is not None

    def _is_full(self) -> bool:
        """A long stay in one world sleeps whenever it has doubled, and forgets the steps in between."""
        filled = (self.rows - self.dawn) >= self.map.parameters.stored_rows * max(self.filled, 1) + GRAIN
        if len(self._pending) < self.map.parameters.stored_rows + GRAIN:
            return False
        return not isinstance(self._day, Sleeper) or (filled and not self._day.outgrows_search())

    def _decide(self, *, final: bool) -> None:
        if not self.map.parameters.replays:
            return None
        closing, alone = final or self._is_full(), isinstance(self._day, Sleeper)
        if (
            isinstance(self._day, Sleeper)
            and not final
            and self.rows % TRIAL == 0
            and self._day.needs_cells()
        ):
            return self._rise(2 * len(self.map.theta))
        if alone and (final or closing or self.rows >= self.next_look) and self._doubts_its_world():
            night = self._dusk(closing, final)
            if night.finds_other_world():
                self._night, self.filled = night, 0
                return self._end_day()
            self._built += night.build_seconds
            self.wait = 2 * self.wait or GRAIN
            self.next_look = self.rows + self.wait
        if alone and not (closing and self._is_contradicted()):
            self._dozing = closing
        elif closing or self._meets_novelty():
            self._night = self._dusk(closing, final)
            self._end_day()

    def _dusk(self, closing: bool, final: bool) -> Night:
        """The night begins from the last one's map, with the encoder as the day has left it."""
        room = self.map.parameters.stored_rows - len(self._pending)
        start = Steps.trimmed(store.changed(self.map, self._encoder()), max(room, 0))
        return Night(start, self._pending, self._engine_of, closing=closing, final=final)

    def _encoder(self) -> dict[str, Array]:
        return encoder.among(self._day.weights()) if encoder.has_encoder(self.map) else {}

    def _end_day(self) -> None:
        self._built, self._day.build_seconds = self._built + self._day.build_seconds, 0.0
        if isinstance(self._day, Sleeper):
            self._day.abandon()
        else:
            self._day.close()

    def _due(self) -> int:
        return self._night.due() if self._night else self._day.replays_due() if self._dozing else 0

    def naps_due(self) -> int:
        if self.rows % GRAIN == 0 and self.rows > self._decided:
            self._decided = self.rows
            self._decide(final=False)
        if not (due := self._due()) and (self._night or self._dozing):
            self._rise()
        return due

    def _rise(self, cells: int = 0) -> None:
        """Begin a new day, after a sleep or with more `cells`."""
        if night := self._night:
            self.next_look *= night.map.transitions == self.map.transitions or len(night.pending) > 0
            self.map, self._pending, self._built = night.map, night.pending, self._built + night.build_seconds
        else:
            learned = store.changed(self.map, self._day.weights())
            self.map = replace(learned, transitions=learned.transitions + self.rows - self.dawn)
            self._pending, self.filled = Steps.none(), self.filled + max(self.filled, 1) * (not cells)
            self._end_day()
        if cells:
            large = store.is_large(self.map, cells)
            self.map = contexts.with_more_cells(store.as_placed(self.map) if large else self.map, cells)
        self._trouble = self._trouble[len(self._trouble) - len(self._pending) :]
        self._night, self._dozing, self.wait = None, False, 0
        self._wake()
        self._run_in()

    def replays_due(self) -> int:
        if not (self._night or self._dozing):
            self._decide(final=True)
        return self._due()

    def replay(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        return (self._night.advance if self._night else self._day.replay)(most, spikes, voltages)

    def weights(self) -> dict[str, Array]:
        if self._night:
            return store.arrays_of(self._night.map)
        if isinstance(self._day, Sleeper):
            return (store.arrays_of(self.map) if self.dawn else {}) | self._day.weights()
        return store.arrays_of(self.map) | self._day.weights()

    def snapshot(self) -> dict[str, Array]:
        night = self._night
        learned, pending = (night.map, night.pending) if night else (self.map, self._pending)
        own = {"log": pending.log, "signals": pending.signals, "trouble": self._trouble}
        own |= {
            "tallies": np.array(
                [learned.transitions, self.map.transitions, *(getattr(self, name) for name in TALLIES)]
            )
        }
        if night or self.dawn:
            own |= {f"map.{name}": held for name, held in store.arrays_of(learned).items()}
        own |= {f"night.{name}": held for name, held in (night.snapshot() if night else {}).items()}
        return ({} if night else self._day.snapshot()) | {f"life.{name}": held for name, held in own.items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        own = part_of(snapshot, "life.")
        transitions, before, *tallies = own["tallies"].tolist()
        if arrays := part_of(own, "map."):
            self._end_day()
            self.map = replace(contexts.with_arrays(self._start, arrays), transitions=transitions)
            if not part_of(own, "night."):
                self._wake()
        self._pending, self._trouble = Steps(own["log"].copy(), own["signals"].copy()), own["trouble"].copy()
        vars(self).update(zip(TALLIES, tallies, strict=True))
        if asleep := part_of(own, "night."):
            self._night = Night(self.map, self._pending, self._engine_of, closing=False, final=False)
            self._night.restore(asleep)
            self.map = replace(self.map, transitions=before)
        else:
            self._day.restore({name: held for name, held in snapshot.items() if not name.startswith("life.")})

    def close(self) -> None:
        (self._night or self._day).close()
