"""A night: the steps since the last one, sorted by the context cells into visits, and a sleep for each.

| the visit is to | its sleep |
|---|---|
| a known world | counts its steps; if they stay unexplained, searches for states |
| a new world that fits a known structure | copies the links and phases to free cells, and fills their memory |
| any other | is that of a blank map, on free cells |
"""

import warnings
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn.components import contexts
from pocml_snn.components.contexts import NEW, View
from pocml_snn.components.links import store
from pocml_snn.learners.links import changes, fitting, stages, standing, visits
from pocml_snn.learners.links.sleeper import Sleeper
from pocml_snn.learners.links.sorting import cost_of, sorted_by
from pocml_snn.learners.links.stored_walk import Steps, played
from pocml_snn.model.engine import Activity, Engine
from pocml_snn.model.map import Map

WHOLE = -3  # in place of a context: the map itself, while it has only one
MOST_TRIED, MOST_UPDATING = 512, 2048  # rows
COVERING = 20  # the rows for each cell that a search needs, since it forgets what they lack
LEAST_FREE = 32  # cells, for a new context


class Night:
    """`pending` shrinks as `map` learns. Unless the night is `closing`, a visit that may go on is left."""

    def __init__(
        self, start: Map, pending: Steps, engine_of: stages.EngineOf, *, closing: bool, final: bool
    ) -> None:
        self.map, self.pending, self._engine_of = start, pending, engine_of
        self.closing, self.final, self.over = closing, final, not len(pending)
        self._labels: Array = np.zeros(0, dtype=int)
        self._missed: Array = np.zeros(0, dtype=bool)
        # The context of the present search, its rows, and whether it starts from nothing.
        self._search: tuple[int, int, bool] | None = None
        self._searched: View | None = None
        self._sleeper: Sleeper | None = None
        self._activities: list[Activity] = []
        self.build_seconds = 0.0

    def _opened(self, engine: Engine) -> "closing[Engine]":
        self.build_seconds += engine.build_seconds
        return closing(engine)

    def _sort(self) -> None:
        whole = contexts.with_contexts(self.map)
        with self._opened(self._engine_of(stages.waking(whole, False))) as engine:
            self._labels, self._missed, costs = sorted_by(engine, whole, self.pending, final=self.final)
        self._activities += costs

    def finds_other_world(self) -> bool:
        if not store.has_links(self.map):
            return True
        self._sort()
        return bool((self._labels < 0).any())

    def due(self) -> int:
        """The replays of the present search, or 1 while there are other things to do."""
        return max(self._sleeper.replays_due(), 1) if self._sleeper else int(not self.over)

    def advance(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        activity = Activity()
        if not self._sleeper:
            self._take_visit()
        elif self._sleeper.replays_due():
            activity = self._sleeper.replay(most, spikes, voltages)
            activity = contexts.in_whole(self._searched, activity) if self._searched else activity
        if self._sleeper and not self._sleeper.replays_due():
            self._end_search()
        spent, self._activities = [activity, *self._activities], []
        self.over |= not len(self.pending)
        return replace(
            activity,
            spike_count=sum(each.spike_count for each in spent),
            synaptic_events=sum(each.synaptic_events for each in spent),
        )

    def _take_visit(self) -> None:
        if not store.has_links(self.map):
            change = changes.latest_change(self.pending.log)
            return self._begin_search(WHOLE, change or len(self.pending))
        if not len(self._labels):
            self._sort()
        label, _, rows = next(visits.runs_of(self._labels))
        ended = self.closing or rows < len(self.pending)
        if label == NEW:
            self._explore(rows, ended)
        elif not ended:
            self.over = True
        elif label == NONE:
            self._pass(rows, NONE)
        elif contexts.has_contexts(self.map) or store.found_by_replay(self.map):
            self._revisit(label, rows)
        else:
            self._begin_search(WHOLE, rows)

    def _pass(self, rows: int, context: int) -> None:
        """The first rows are done with. They are stored as this context's, if it is one."""
        if context >= 0:
            self.map = self.pending[:rows].added_to(self.map, context)
        self.map = replace(self.map, transitions=self.map.transitions + rows)
        self.pending, self._labels, self._missed = (
            self.pending[rows:],
            self._labels[rows:],
            self._missed[rows:],
        )

    def _revisit(self, context: int, rows: int) -> None:
        self.map, stored = contexts.with_contexts(self.map), Steps.stored_in(self.map, context)
        if not self._missed[:rows].any():
            return self._pass(rows, context)
        both, young = stored + self.pending[:rows].begun(), standing.is_young(self.map, context)
        if not (self.map.transferring or standing.is_settled(self.map, context)):
            worthwhile = rows >= visits.LEAST_NOVEL or context not in self._labels[rows:]
            return self._begin_search(context, rows) if worthwhile else self._pass(rows, context)
        steps = (both if young else both[len(stored) :])[-MOST_UPDATING:].begun()
        view, structure = (
            contexts.view_of(self.map, context, both.log),
            standing.structure_of(self.map, context),
        )
        with self._opened(self._engine_of(stages.sleeping(view.map))) as engine:
            fit = fitting.updated(engine, view.map, view.steps(steps.log), steps.signals)
        self._activities += fit.activities
        if fit.misfit > 1 and self._tried_again(context, rows):
            return None
        if fit.misfit > 1 and young and len(both) > MOST_TRIED and not self.map.transferring:
            return self._begin_search(context, rows, anew=True)  # the structure was only like its own
        if fit.revised and not young:
            self.map, both = Steps.forgotten(self.map, context), self.pending[:rows]
        self.map = contexts.merged(self.map, view._replace(map=fit.map), structure)
        covered = min(len(both), 4 * rows) >= COVERING * view.map.in_use.sum()
        if fit.misfit > 1 and covered and not self.map.transferring:
            self._begin_search(context, rows)
        else:
            self._pass(rows, context)

    def _tried(self, structure: int, steps: Steps) -> tuple[fitting.Fit, View] | None:
        """Try steps on a structure, as the context that has walked it most has it."""
        source, forced = standing.most_walked(self.map, structure), self.map.transferring
        known = standing.alone(self.map, source)
        view = contexts.view_of(self.map, source, steps.log, remembering=False)
        if not forced and (
            view.map.action_labels != known.action_labels or not standing.is_settled(self.map, source)
        ):
            return None
        with self._opened(self._engine_of(stages.sleeping(view.map))) as engine:
            given = view.map, fitting.noise_of(known), view.steps(steps.log), steps.signals
            fit = fitting.tried(engine, *given, frozen=forced)
        self._activities += fit.activities
        return (fit, view._replace(map=fit.map)) if fit.misfit <= 1 or forced else None

    def _tried_again(self, context: int, rows: int) -> bool:
        """A young context may lie askew on its structure. If all its steps and these fit, it is laid out anew."""
        if not standing.is_young(self.map, context):
            return False
        structure, rows = standing.structure_of(self.map, context), min(rows, MOST_TRIED)
        found = self._tried(structure, Steps.stored_in(self.map, context) + self.pending[:rows].begun())
        if not found or found[0].misfit > 1 or not (own := contexts.borrowed(self.map, found[1], context)):
            return False
        self.map = contexts.merged(self.map, own, structure)
        self._pass(rows, context)
        self._labels = self._labels[:0]
        return True

    def _fitting_stretch(self, rows: int) -> tuple[View, int, int] | None:
        """The first few rows may be of the last world, and the later ones of the next."""
        stop, firsts = (
            min(rows, MOST_TRIED),
            (0, visits.LULL)[: 1 + (self.pending.log[0, 0] != NONE and rows >= visits.LEAST_NOVEL)],
        )
        while True:
            for first in firsts:
                if view := self._best_fit(self.pending[first:stop].begun()):
                    return view, first, stop
            if (stop := stop // 2) < visits.LEAST_NOVEL:
                return None

    def _best_fit(self, steps: Steps) -> View | None:
        structures = np.unique(contexts.table_of(self.map).structure)
        fits = [found for each in structures if (found := self._tried(each, steps))]
        return min(fits, key=lambda each: each[0].misfit)[1] if fits else None

    def _explore(self, rows: int, ended: bool) -> None:
        self.map = contexts.with_contexts(self.map)
        if rows < visits.LEAST_NOVEL and not self.final:
            self.over = not ended or rows == len(self.pending)
            return None if self.over else self._pass(rows, NONE)
        if change := changes.first_change(self.pending.log[:rows]):
            rows, ended = change, True
        if self._tried_again(standing.latest_context(self.map), rows):
            return None
        if found := self._fitting_stretch(rows):
            view, first, stop = found
            self._pass(first, NONE)
            self._adopt(view, stop - first)
        elif not ended:
            self.over = True
        elif self._has_room(len(standing.alone(self.map, NEW).theta) >= LEAST_FREE):
            self._begin_search(NEW, rows)
        else:
            self._pass(rows, NONE)

    def _has_room(self, cells_left: bool) -> bool:
        most = self.map.parameters.most_contexts
        if full := contexts.context_count(self.map) >= most:
            warnings.warn(f"a new world was not learned, since most_contexts is {most}", stacklevel=2)
        elif not cells_left:
            bound = contexts.MOST_CELLS if "cells" in self.map.growing else len(self.map.theta)
            warnings.warn(
                f"a new world was not learned, since too few of {bound:,} cells are free", stacklevel=2
            )
        return cells_left and not full

    def _adopt(self, view: View, rows: int) -> None:
        """A context whose memory was emptied takes the world itself."""
        table, context = contexts.table_of(self.map), view.context
        structure, taken = table.structure[context], self.map.memory[table.of == context].any()
        own = contexts.borrowed(self.map, view) if taken else view
        if taken and not self._has_room(own is not None):
            return self._pass(rows, NONE)
        assert own
        self.map = contexts.merged(self.map, own, structure)
        self._pass(rows, len(table.structure) if taken else context)
        self._labels = self._labels[:0]

    def _open_search(self, context: int, rows: int, anew: bool) -> Map:
        self._search, self._searched, start = (context, rows, anew), None, self.map
        if context != WHOLE:
            stored = Steps.stored_in(self.map, context)
            view = contexts.view_of(self.map, NEW if anew else context, (stored + self.pending[:rows]).log)
            self._searched = view._replace(context=context)
            start = store.changed(view.map, Steps(view.steps(stored.log), stored.signals).arrays())
        self._sleeper = Sleeper(start, self._engine_of)
        return start

    def _begin_search(self, context: int, rows: int, *, anew: bool = False) -> None:
        start, steps = self._open_search(context, rows, anew), self.pending[:rows].begun()
        steps = Steps(self._searched.steps(steps.log), steps.signals) if self._searched else steps
        assert self._sleeper
        self._activities += [cost_of(each) for _, each in played(self._sleeper, start, steps)]

    def _end_search(self) -> None:
        assert self._sleeper
        assert self._search
        (context, rows, _), view, weights = self._search, self._searched, self._sleeper.weights()
        self.close()
        if view:
            self.map = contexts.merged(self.map, view._replace(map=store.changed(view.map, weights)))
            self._pass(rows, contexts.context_count(self.map) - 1 if context == NEW else context)
        else:
            self.map = store.changed(self.map, weights)
            self._pass(rows, NONE)
        self._labels = self._labels[: len(self._labels) * (context >= 0)]

    def snapshot(self) -> dict[str, Array]:
        state = {
            "labels": self._labels,
            "missed": self._missed,
            "search": np.array(self._search or (0, 0, 0)),
        }
        state |= {name: np.array(getattr(self, name)) for name in ("closing", "final", "over")}
        searching = self._sleeper.snapshot() if self._sleeper else {}
        return state | {f"sleeper.{name}": held for name, held in searching.items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self._labels, self._missed = snapshot["labels"].copy(), snapshot["missed"].copy()
        self.closing, self.final, self.over = (bool(snapshot[name]) for name in ("closing", "final", "over"))
        if searching := part_of(snapshot, "sleeper."):
            self._open_search(*snapshot["search"].tolist())
            assert self._sleeper
            self._sleeper.restore(searching)

    def close(self) -> None:
        if self._sleeper:
            self.build_seconds += self._sleeper.build_seconds
            self._sleeper.close()
        self._sleeper = self._search = None
