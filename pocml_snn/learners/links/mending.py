"""The sleep of a map that is too large for a search. Recruitment has found its cells, and replay only mends it.

Synapses are placed for the moves that recruitment was sure of, for their ways back, and for those that may be
blocked. One pass over the stored steps teaches them. In further passes the links lead, and copies of a place fade.
Between passes, a synapse is grown wherever one cell followed another with none between them. Binding is then weighed.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn.components.links import store
from pocml_snn.components.recruitment import barriers_of
from pocml_snn.components.replay import Known, Schedule, replayer_on, replays_over
from pocml_snn.learners.links import stages, verdicts
from pocml_snn.learners.links.stored_walk import StoredWalk, rows_of
from pocml_snn.model.engine import Activity
from pocml_snn.model.map import Map

PASSES, REPLAYS_AT_A_TIME = 4, 32
MOST_WEIGHED = 3072  # rows
NEW_SYNAPSE = 1e-3  # its count. Nothing flows through one that has none
LEAST_REPEATS = 2  # for a synapse to grow in replay, since a belief that is lost jumps at random
WELL_KNOWN = 5  # visits. Such a cell is kept even if the stored steps never came to it
FADED = 0.5  # any other is freed if replay leaves it less use than this


def _wanted(day: Map, actions: Array, places: Array, least: int) -> Array:
    """Rows of cell, action and next cell: the moves between these places, and their ways back.

    Each was made `least` times, one way or the other.
    """
    made = np.column_stack([places[:-1], actions[1:], places[1:]])
    made = made[(made != NONE).all(axis=1)]
    back = np.column_stack([made[:, 2], verdicts.opposites(day.extras["partner"])[made[:, 1]], made[:, 0]])
    moves, times = np.unique(np.vstack([made, back[back[:, 1] != NONE]]), axis=0, return_counts=True)
    return moves[times >= least]


def _maybe_blocked(day: Map, steps: Array, places: Array) -> Array:
    """The same for the moves that may stay: the barriers, and any that changed nothing seen, since recruitment can
    take a wall for the way to a look-alike."""
    unchanged = (places[:-1] != NONE) & (steps[1:, 0] != NONE) & (steps[1:, 1] == steps[:-1, 1])
    tried = np.column_stack([places[:-1], steps[1:, 0]])[unchanged]
    return np.vstack([np.argwhere(barriers_of(day)[0] > 0), tried])[:, [0, 1, 0]]


class Mending:
    """`day` is the map as the walk left it. `draft` has the links and the memory with which the present pass began."""

    searched = False

    def __init__(
        self, start: Map, awake: dict[str, Array], walk: StoredWalk, engine_of: stages.EngineOf
    ) -> None:
        self.awake, self._engine_of = awake, engine_of
        self.day = day = store.as_placed(store.changed(start, awake))
        self._steps, self._signals = steps, signals = walk.whole()
        self._taught = np.where(day.in_use[steps[:, 3]], steps[:, 3], NONE)
        self._schedule = Schedule(
            steps, 0, 0, len(day.theta), day.parameters, day.seed, day.transitions, signals
        )
        self._pass, self._weighed = replays_over(len(steps)), np.arange(len(steps))[-MOST_WEIGHED:]
        staying = store.with_synapses(day, _maybe_blocked(day, steps, self._taught))
        # Each cell expects what it did awake, but has no use yet.
        self.draft = {"memory": day.memory / np.maximum(day.memory.sum(axis=1, keepdims=True), 1e-30)}
        self._grow(store.changed(staying, {"link_counts": 0 * staying.extras["link_counts"]}), self._taught)
        self.places = np.full(len(steps), NONE)  # of each step, in the present pass
        self._engine: Any = None
        self._replayer: Any = None
        self.done, self.build_seconds = 0, 0.0

    def _grow(self, linked: Map, places: Array, least: int = 1) -> None:
        grown = store.with_synapses(linked, _wanted(self.day, self._steps[:, 0], places, least)).extras
        self.draft |= {"links": grown["links"], "link_counts": np.maximum(grown["link_counts"], NEW_SYNAPSE)}

    @property
    def _weighing(self) -> bool:
        return self.done >= PASSES * self._pass

    def due(self) -> int:
        return PASSES * self._pass + -(-len(self._weighed) // timing.REPLAY_ROWS) - self.done

    def _open(self) -> None:
        """New synapses need a new network."""
        drafted = store.changed(self.day, self.draft)
        self._engine = self._engine_of(stages.mending(drafted))
        self.build_seconds += self._engine.build_seconds
        if not self._weighing:
            weights = drafted.extras["link_counts"].copy(), drafted.memory.copy()
            known = Known(verdicts.opposites(drafted.extras["partner"]))
            self._replayer = replayer_on(self._engine, drafted, *weights, known)

    def _mended(self, replayed: Map) -> dict[str, Array]:
        """Moves that the stored steps lack keep their links, and one that was found blocked gains a link for that."""
        day, (cell, action, onward, counts) = self.day, store.listed_links(replayed)
        in_use = day.in_use & ((day.moves.sum(axis=1) >= WELL_KNOWN) | (replayed.memory.sum(axis=1) >= FADED))
        made, kept = np.zeros(day.moves.shape), in_use[cell] & in_use[onward]
        np.add.at(made, (cell, action), counts * kept)
        before = store.with_synapses(day, replayed.extras["links"]).extras["link_counts"]
        blocked = (cell == onward) & (barriers_of(day)[0][cell, action] > 0)
        counts = kept * np.where(made[cell, action] > store.LEAST_USE, counts, np.maximum(before, blocked))
        tables = {name: getattr(day, name) * in_use[:, None] for name in ("memory", "moves")}
        return store.recounted(replayed, counts) | tables | {"in_use": in_use}

    def _end_pass(self) -> None:
        counts, memory = self._replayer.learned()
        replayed = store.changed(self.day, self.draft | {"link_counts": counts, "memory": memory})
        self.close()
        self.draft["memory"] = memory
        if self._weighing:
            self.draft = self._mended(replayed)
        else:
            self._grow(replayed, self.places, LEAST_REPEATS)

    def _replay(self, most: int, spikes: Collection[str], voltages: Collection[str]) -> Activity:
        first, schedule = self.done, self._schedule
        self.done = min(first + min(most, REPLAYS_AT_A_TIME), (first // self._pass + 1) * self._pass)
        replays = [
            schedule.taught(number, self._taught) if number < self._pass else schedule.mending(number)
            for number in range(first, self.done)
        ]
        activity = self._replayer.replay_all(replays, spikes, voltages)[1]
        for planned, places in zip(replays, activity.readouts["places"], strict=True):
            self.places[planned.rows] = np.where(planned.stretch.counted, places, NONE)
        if self.done % self._pass == 0:
            self._end_pass()
        return activity

    def _weigh(self, most: int) -> Activity:
        first = (self.done - PASSES * self._pass) * timing.REPLAY_ROWS
        self.done += (count := min(most, self.due(), timing.TAPE_ROWS // timing.REPLAY_ROWS))
        some, symbols = (
            self._weighed[first : first + count * timing.REPLAY_ROWS],
            stages.known_observations(self.day),
        )
        activity = self._engine.run(rows_of(self.day, self._steps[some], first, symbols, self._signals[some]))
        if not self.due():
            found = self._engine.weights()
            self.draft |= {name: found[name] for name in ("trust", "reliability")}
        return Activity(spike_count=activity.spike_count, synaptic_events=activity.synaptic_events)

    def play(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        if not self._engine:
            self._open()
        return (
            self._weigh(most)
            if self._weighing
            else replace(self._replay(most, spikes, voltages), readouts={})
        )

    def weights(self) -> dict[str, Array]:
        marked = {name: self.day.extras[name] for name in (store.PLACED, "trust") if store.is_large(self.day)}
        return self.awake | (marked | self.draft if self._weighing else {})

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = self._replayer = None

    def snapshot(self) -> dict[str, Array]:
        running = (self._replayer or self._engine).snapshot() if self._engine else {}
        state = {f"running.{name}": held for name, held in running.items()}
        state |= {f"draft.{name}": held for name, held in self.draft.items()}
        return state | {"done": np.array(self.done), "places": self.places.copy()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.done, self.places = int(snapshot["done"]), snapshot["places"].copy()
        self.draft = dict(part_of(snapshot, "draft."))
        if running := part_of(snapshot, "running."):
            self._open()
            (self._replayer or self._engine).restore(running)
