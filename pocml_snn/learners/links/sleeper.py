"""Unsupervised learning: a walk, and then a sleep in which it is replayed.

Recruitment builds along the walk, unless replay has found the map's cells. Such a map predicts the walk as it stands.
Where no action undoes another, recruitment has no loop to close, and plateaus find the states instead.
"""

import warnings
from collections.abc import Collection, Mapping

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn.components import encoder, plateaus
from pocml_snn.components.links import store
from pocml_snn.components.recruitment import MOST_CELLS, Recruiting, may_grow, way_to_more_cells
from pocml_snn.learners.links import stages, verdicts
from pocml_snn.learners.links.day import PlateauDay
from pocml_snn.learners.links.mending import WELL_KNOWN, Mending
from pocml_snn.learners.links.sleep import Sleep
from pocml_snn.learners.links.stored_walk import StoredWalk
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map

TRIAL = timing.TAPE_ROWS  # the rows that recruitment has to pair two actions
MOST_SEARCHED = 80  # the most well-known cells for which a search is tried
CROWDED = 0.9  # the share of the cells in use at which a map grows


class Sleeper(Engine):
    grain = TRIAL

    def __init__(self, start: Map, engine_of: stages.EngineOf) -> None:
        self.map, self.walk, self._engine_of = start, StoredWalk(start), engine_of
        self._recruits = start.parameters.binding and not store.found_by_replay(start)
        self._sleep: Sleep | Mending | None = None
        self._fed = 0  # rows
        self.build_seconds = 0.0
        if store.is_placed(start):
            store.require_plain_counts(start)
            if not self._recruits:
                raise InputError(
                    f"a map of {len(start.theta):,} cells finds its states by binding alone; set binding=true"
                )
        self._open(start, stages.by_plateaus(start))
        self.backend = self.engine.backend

    def _open(self, start: Map, by_plateaus: bool) -> None:
        recruits, self._by_plateaus, self._log = self._recruits, by_plateaus, None
        if by_plateaus:
            self.engine: Engine = PlateauDay(start, self._engine_of)
        else:
            if start.parameters.replays and not store.is_placed(start):
                parts = stages.sleeping(start, recruiting=recruits)
            else:
                parts = Recruitment().parts(start, True) if recruits else stages.waking(start, True)
            self._log = next((part.log for part in parts if isinstance(part, Recruiting) and recruits), None)
            if self._log:
                self._log.silent = True  # until it is known whose cells are kept
            self.engine = self._engine_of(parts)
        self.build_seconds += self.engine.build_seconds

    def _switch(self, by_plateaus: bool) -> None:
        if by_plateaus != self._by_plateaus:
            # The stored steps are in the encoder's symbols, so it goes on as it is.
            start = store.changed(self.map, encoder.among(self.engine.weights()))
            self.engine.close()
            self._open(start, by_plateaus)

    def _review(self) -> None:
        """Until a map has links, see whether recruitment has no loop to close, or meets blocked moves."""
        if not self._log or self._log.wary or store.has_links(self.map):
            return
        if (
            self._fed // TRIAL
        ).bit_count() > 1:  # only as the rows double, since reading the weights is not free
            return
        opposites = verdicts.opposites(self.engine.weights()["partner"])
        if self._fed == TRIAL and (opposites < 0).all():
            self._switch(True)
            self.walk.forget_places()
        elif self.map.parameters.blocked_moves and verdicts.shows_blocking(self.walk.whole()[0], opposites):
            self._log.turn_wary()

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        if self._fed and self._fed % TRIAL == 0:
            self._review()
        rows.theta_rate = rows.psi_rate = np.zeros(len(rows))  # recruitment sets its own
        rows.memory_rate = rows.memory_rate * (self._by_plateaus or not self.map.parameters.replays)
        absent = stages.OF_BINDING if self._by_plateaus else plateaus.POPULATIONS
        activity = self.engine.run(rows, *stages.present(absent, spikes, voltages))
        self.walk.add(rows, activity)
        self._fed += len(rows)
        return activity

    def _awake(self) -> dict[str, Array]:
        """The weights as the walk has left them. A remapping leaves no link."""
        weights = self.engine.weights() | self.walk.arrays()
        if self._by_plateaus:
            return weights
        if not self.map.parameters.replays or self._recruits:
            return weights | (store.unlinked(self.map) if self.walk.remapped else {})
        return weights | {name: getattr(self.map, name) for name in ("theta", "psi", "memory", "moves")}

    @property
    def exhausted(self) -> bool:
        """Whether recruitment has run out of cells."""
        return bool(self._log and self._log.exhausted)

    def outgrows_search(self) -> bool:
        """Whether wary recruitment knows more places than a search would find. It cannot know many on a wrong map."""
        if store.is_placed(self.map):
            return True
        if not (self._log and self._log.wary and store.counts_plainly(self.map)):
            return False
        return bool((self._log.moves.sum(axis=1) >= WELL_KNOWN).sum() > MOST_SEARCHED)

    def needs_cells(self) -> bool:
        """Whether recruitment is about to run out of them, and not because it makes copies."""
        log, cells = self._log, len(self.map.theta)
        if not (log and "cells" in self.map.growing and may_grow(self.map) and 2 * cells <= MOST_CELLS):
            return False
        if log.moves.any(axis=1).sum() < CROWDED * cells:
            return False
        if log.wary:
            return self.outgrows_search()
        steps, roomy = self.walk.whole()[0], not store.is_large(self.map, 2 * cells)
        sound = len(steps) >= 4 * WELL_KNOWN * cells and verdicts.contends(steps)
        return roomy and sound and verdicts.has_no_copies(steps)

    def _asleep(self) -> Sleep | Mending:
        if not self._sleep:
            self._waking, engine = self.engine.snapshot(), None if self._by_plateaus else self.engine
            given = self.map, self._awake(), self.walk
            if self.outgrows_search():
                self._sleep = Mending(*given, self._engine_of)
            else:
                self._sleep = Sleep(*given, engine, self._engine_of, self.exhausted)
        return self._sleep

    def replays_due(self) -> int:
        return self._asleep().due() if self.map.parameters.replays else 0

    def replay(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        sleep = self._asleep()
        activity = sleep.play(most, spikes, voltages)
        self.build_seconds, sleep.build_seconds = self.build_seconds + sleep.build_seconds, 0.0
        return activity

    def weights(self) -> dict[str, Array]:
        return self._sleep.weights() if self._sleep else self._awake()

    def snapshot(self) -> dict[str, Array]:
        state = {
            f"awake.{name}": held
            for name, held in (self._waking if self._sleep else self.engine.snapshot()).items()
        }
        state |= {
            f"sleep.{name}": held for name, held in (self._sleep.snapshot() if self._sleep else {}).items()
        }
        state |= {name: np.array(getattr(self, f"_{name}")) for name in ("recruits", "by_plateaus", "fed")}
        return state | self.walk.snapshot()

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._switch(bool(snapshot["by_plateaus"]))
        self._fed = int(snapshot["fed"])
        self.engine.restore(self.engine.snapshot() | part_of(snapshot, "awake."))
        self.walk.restore(snapshot)
        if asleep := part_of(snapshot, "sleep."):
            self._asleep().restore(asleep)

    def abandon(self) -> None:
        """Close with no word on the map, which is not the last."""
        self.engine.close()
        if self._sleep:
            self._sleep.close()

    def close(self) -> None:
        sleep, chosen = self._sleep, self.map.parameters
        self.abandon()
        if sleep.due() if sleep else chosen.replays:
            return  # it was interrupted
        if sleep and sleep.searched:
            _warn_if_full(sleep.weights()["in_use"], self.map)
        elif isinstance(self.engine, PlateauDay) and self.engine.is_full:
            warnings.warn(f"no state cell is left free for plateaus; {_remedy(self.map)}", stacklevel=2)
        elif self._log:
            self._log.silent = False
            self._log.warn()


def _remedy(start: Map) -> str:
    every = store.linked_cells(start) == len(start.theta)
    return way_to_more_cells(start) if every else "no more cells can have links"


def _warn_if_full(in_use: Array, start: Map) -> None:
    if 2 * (used := int(in_use.sum())) > (cells := store.linked_cells(start)):
        warnings.warn(
            f"state cells ran short: {used} of the {cells} with links are in use, and replay needs half of "
            f"them free to tell states apart; {_remedy(start)}",
            stacklevel=2,
        )
