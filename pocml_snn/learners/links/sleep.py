"""Unsupervised learning: binding along the walk, then, unless it has mastered the world, a sleep of replays.

This file decides what runs when, from decoded predictions. The engines that it is given do all the learning.
"""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn.circuit.part import Part
from pocml_snn.components import encoder
from pocml_snn.components.links import Links, store
from pocml_snn.components.recruitment import way_to_more_cells
from pocml_snn.components.replay import (
    LEAST_PASSES,
    Planned,
    Replaying,
    Schedule,
    replayer_on,
    replays_over,
    with_innate_links,
)
from pocml_snn.learners.links import verdicts
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.engine import Activity, Engine, Input, Rows
from pocml_snn.model.map import Map, numbered
from pocml_snn.model.outcomes import score
from pocml_snn.worlds.walk import Walk

RUN_IN = 50  # rows in which the links find their place before they are validated
AMPLE_ROWS = 8000  # a longer walk gives each replay fresher rows, and needs no more replays
REPLAYS_AT_A_TIME = 32


class Sleeper(Engine):
    """One engine recruits along the walk, and then sleeps. `frozen` opens another, on a map that is to be validated."""

    def __init__(
        self,
        cognitive_map: Map,
        engine_of: Callable[[Sequence[Part]], Engine],
        frozen: Callable[[Map], Engine],
        inputs: Mapping[str, Input],
    ) -> None:
        self.map, self._engine_of, self._frozen, self._inputs = cognitive_map, engine_of, frozen, inputs
        self._earlier = _stored_walk(cognitive_map)
        self.replayer: Any = None  # once the sleep has begun
        awake: list[Any] = Recruitment().parts(store.without_links(cognitive_map), True)
        asleep = (
            [Links(cognitive_map, awake=False), Replaying(cognitive_map)]
            if cognitive_map.parameters.replays
            else []
        )
        self.binding, self._recruited = engine_of([*awake, *asleep]), awake[-1].log
        self.backend, self.build_seconds = self.binding.backend, self.binding.build_seconds
        self._cost, self._finished = np.zeros(2, dtype=int), False  # spikes and synaptic events
        # With `binding` and the replayer, these are all that changes.
        self.log = np.zeros((0, 4), dtype=np.int32)  # the latest rows, by their number modulo `stored_rows`
        self.signals = np.zeros((0, 2))  # the reward and plateau of those rows
        self.rows, self.done, self.carry = (
            0,
            0,
            store.carry(cognitive_map) and bool(cognitive_map.memory.sum()),
        )
        self.bumps = np.zeros(0, dtype=bool)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        activity: Activity = self.binding.run(rows, spikes, voltages)
        room, self.rows = self.map.parameters.stored_rows, max(self.rows, int(rows.row.max()) + 1)
        self.log = np.pad(self.log, ((0, min(self.rows, room) - len(self.log)), (0, 0)))
        self.log[rows.row % room] = verdicts.logged(rows, activity)
        self.signals = np.pad(self.signals, ((0, len(self.log) - len(self.signals)), (0, 0)))
        self.signals[rows.row % room] = np.column_stack([rows.reward, rows.plateau])
        return activity

    def _stored_signals(self) -> dict[str, Array]:
        """A map holds them only once a walk has had some."""
        earlier = store.stored(self.map, "stored_signals", len(self._earlier), 2)
        signals = np.vstack([earlier, np.roll(self.signals, -self.rows, axis=0)])[
            -self.map.parameters.stored_rows :
        ]
        return {"stored_signals": signals} if signals.any() or "stored_signals" in self.map.extras else {}

    def _stored(self) -> Array:
        latest = np.roll(self.log, -self.rows, axis=0)
        walk = np.vstack([self._earlier, latest])[-self.map.parameters.stored_rows :]
        walk[:1, 0] = NONE
        return walk

    @cached_property
    def _schedule(self) -> Schedule | None:
        """The sleep that the walk calls for, if any."""
        walk, chosen = self._stored(), self.map.parameters
        if not chosen.replays or verdicts.held_out(walk) < verdicts.LEAST_HELD_OUT:
            return None
        if chosen.carrier != "links" and not self._recruited.exhausted and verdicts.mastered(walk):
            self.carry = False
            return None
        fresh = len(self.log) if len(self.map.extras.get("links", ())) else len(walk)
        rows = max(chosen.replays * min(fresh, AMPLE_ROWS), min(chosen.replays, LEAST_PASSES) * len(walk))
        cells = store.linked_cells(self.map)
        return Schedule(
            walk,
            verdicts.held_out(walk),
            rows,
            cells,
            chosen,
            self.map.seed,
            self.map.transitions,
            self._stored_signals().get("stored_signals"),
        )

    @cached_property
    def _asleep(self) -> Map:
        """The map without the observations that the encoder turned out not to need."""
        return encoder.without_free_codes(self.map, self._bound())[0]

    def replays_due(self) -> int:
        due = self._schedule.total - self.done if self._schedule else 0
        self._finished = not due
        return due

    def replay(self, most: int, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        schedule: Any = self._schedule
        self._cost[:] = 0
        if not self.done:
            self.bumps = np.zeros(len(schedule.walk), dtype=bool)
            self._open(*self._first_weights(schedule))
        stages = [
            stage for stage in (schedule.survey, schedule.practice, schedule.total) if stage > self.done
        ]
        stop = min(self.done + min(most, REPLAYS_AT_A_TIME), *stages)
        activity = self._play(
            [schedule.planned(number) for number in range(self.done, stop)], spikes, voltages
        )
        self.done = stop
        surveyed = stop == schedule.survey < schedule.practice and self.map.parameters.blocked_moves
        if surveyed and self.bumps.any() and self._taught(schedule):
            self.done = schedule.practice
        if self.done == schedule.practice:
            self.carry = self._links_validate(schedule)
        return replace(activity, spike_count=int(self._cost[0]), synaptic_events=int(self._cost[1]))

    def _spent(self, activity: Activity) -> Activity:
        self._cost += activity.spike_count, activity.synaptic_events
        return activity

    def _play(
        self, replays: list[Planned], spikes: Collection[str] = (), voltages: Collection[str] = ()
    ) -> Activity:
        bumps, activity = self.replayer.replay_all(replays, spikes, voltages)
        for planned, failed in zip(replays, bumps, strict=True):
            self.bumps[planned.rows[1:]] = failed[1:]
        return self._spent(activity)

    def _open(self, links: Array, memory: Array) -> None:
        if (
            not self.replayer
        ):  # replay gives the cells other meanings, so what binding made of them is set aside
            self._awake = self.binding.weights(), self.binding.snapshot()
        self.replayer = replayer_on(self.binding, self._asleep, links, memory)

    def _bound(self) -> dict[str, Array]:
        return self._awake[0] if self.replayer else self.binding.weights()

    def _first_weights(self, schedule: Schedule) -> tuple[Array, Array]:
        symbols, links = self._asleep.memory.shape[1], store.links_of(self.map)
        memory = store.stored(self.map, "link_memory", schedule.cells, symbols)
        if memory.any() and schedule.replayed_rows < 20 * schedule.horizon:  # too short for new ones to fade
            return links, memory
        return with_innate_links(links, memory, self.map.seed, self.map.transitions)

    def _along(self, engine: Engine, walk: Array, actions: Array) -> list[tuple[Rows, Activity]]:
        """Run another engine along stored rows, and close it."""
        self.build_seconds += engine.build_seconds
        results = []
        with closing(engine):
            for first in range(0, len(walk), timing.TAPE_ROWS):
                taken, seen = (column[first : first + timing.TAPE_ROWS] for column in (actions, walk[:, 1]))
                given = {"starting": taken == NONE, "symbols": self._asleep.memory.shape[1]}
                rows = Rows(self._inputs, first, len(taken), action=taken, observation=seen, **given)
                activity = self._spent(engine.run(rows))
                results.append((rows, activity))
        return results

    def _taught(self, schedule: Schedule) -> bool:
        """Let binding try again, with the moves that fail as an action of their own. If it can, it teaches."""
        walk, stay = schedule.walk[: schedule.practised], len(self.map.psi)
        actions = np.where(self.bumps[: len(walk)], stay, walk[:, 0])
        every = Walk(np.arange(NONE, stay + 1), np.zeros(stay + 2, dtype=int), numbered(stay + 1), ("any",))
        blank = Recruitment().blank(every, self.map.parameters, self.map.seed, self.map.protocol)
        views = {
            "memory": np.zeros(self._asleep.memory.shape),
            "observation_labels": self._asleep.observation_labels,
        }
        parts: list[Any] = Recruitment().parts(replace(blank, **views), True)  # type: ignore[arg-type]
        parts[-1].log.silent = True
        results = self._along(self._engine_of(parts), walk, actions)
        log = np.vstack([verdicts.logged(*result) for result in results])
        remapped = np.concatenate([activity.readouts["remapped"] for _, activity in results])
        places = np.where(np.arange(len(log)) >= np.flatnonzero(remapped).max(initial=0), log[:, 3], NONE)
        if parts[-1].log.exhausted or places.max() >= schedule.cells or not verdicts.predicts_all(log):
            return False
        self._open(*map(np.zeros_like, self.replayer.learned()))
        self._play([schedule.taught(number, places) for number in range(replays_over(len(walk)))])
        return True

    def _link_map(self) -> dict[str, Array]:
        links, memory = self.replayer.learned()
        return store.as_map(links, memory, len(self.map.theta))

    def _links_validate(self, schedule: Schedule) -> bool:
        """Compare links and binding on the rows held out, which binding predicted before it learned them."""
        arrays = self._link_map()
        if not arrays["in_use"].any():
            return False
        if self.map.parameters.carrier == "links":
            return True
        walk = schedule.walk[max(schedule.practised - RUN_IN, 0) :]
        linked = store.changed(self._asleep, arrays | {"links_carry": np.ones(1, dtype=bool)})
        engine = self._frozen(linked)
        results = self._along(engine, walk, np.append(NONE, walk[1:, 0]))
        right = score(np.vstack([activity.predictions for _, activity in results]), walk[:, 1])[1]
        cells = int(arrays["in_use"].sum()), int(self._bound()["in_use"].sum())
        return verdicts.links_win(schedule.walk, right[-schedule.held_out :], *cells)

    def weights(self) -> dict[str, Array]:
        own = self._bound()
        arrays = own | {f"binding_{name}": own[name] for name in store.SET_ASIDE}
        arrays |= {
            "stored_walk": self._stored(),
            "links_carry": np.array([self.carry]),
        } | self._stored_signals()
        if self.replayer:
            linked = self._link_map() | self.replayer.variables()
            arrays |= {name: linked[name] for name in linked if self.carry or name not in store.SET_ASIDE}
        elif self.carry:
            arrays |= {"memory": self.map.memory, "moves": self.map.moves, "in_use": self.map.in_use}
        return arrays

    def snapshot(self) -> dict[str, Array]:
        awake = self._awake[1] if self.replayer else self.binding.snapshot()
        state = {f"binding.{name}": values for name, values in awake.items()}
        if self.replayer:
            state |= {f"replayer.{name}": values for name, values in self.replayer.snapshot().items()}
        return state | {
            name: np.array(getattr(self, name))
            for name in ("log", "signals", "rows", "done", "carry", "bumps")
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.binding.restore(part_of(snapshot, "binding."))
        self.log, self.bumps = snapshot["log"].copy(), snapshot["bumps"].copy()
        self.signals = np.array(snapshot.get("signals", np.zeros((len(self.log), 2))))
        self.rows, self.done, self.carry = (snapshot[name].item() for name in ("rows", "done", "carry"))
        if self.done:
            self._open(*self._first_weights(self._schedule))  # type: ignore[arg-type]
            self.replayer.restore(part_of(snapshot, "replayer."))

    def close(self) -> None:
        self._recruited.silent = self.carry or not self._finished
        try:
            if self._finished and self.carry and self.replayer:
                _warn_if_full(self.replayer.learned()[1], self.map)
        finally:
            self.binding.close()


def _stored_walk(cognitive_map: Map) -> Array:
    walk = store.stored(cognitive_map, "stored_walk", None, 4).astype(np.int32)
    if (
        (walk[:, :2] < (NONE, 0)) | (walk[:, :2] >= (len(cognitive_map.psi), cognitive_map.memory.shape[1]))
    ).any():
        raise InputError("this map is damaged: its stored walk does not fit its actions and observations")
    return walk


def _warn_if_full(memory: Array, start: Map) -> None:
    if 2 * (used := int((memory.sum(axis=1) > store.LEAST_USE).sum())) > len(memory):
        remedy = (
            way_to_more_cells(start) if len(memory) == len(start.theta) else "no more cells can have links"
        )
        warnings.warn(
            f"state cells ran short: {used} of the {len(memory)} with links are in use, and replay needs half of "
            f"them free to tell states apart; {remedy}",
            stacklevel=2,
        )
