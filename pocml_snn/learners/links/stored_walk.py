"""The walk as it is stored for replay: a row of `verdicts.logged` for each step, and its reward and plateau."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, padded_to
from pocml_snn._support.errors import InputError
from pocml_snn.components.contexts import context_count
from pocml_snn.components.links import store
from pocml_snn.components.recruitment import of_former_places
from pocml_snn.learners.links import verdicts
from pocml_snn.learners.links.stages import INPUTS, known_observations
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import AnyMap, Map


@dataclass(frozen=True)
class Steps:
    log: Array
    signals: Array

    @classmethod
    def none(cls) -> "Steps":
        return cls(np.zeros((0, 4), dtype=np.int32), np.zeros((0, 2)))

    @classmethod
    def stored_in(cls, learned: Map, context: int | None = None) -> "Steps":
        """All a map's stored steps, or those of one context."""
        log = store.stored(learned, "stored_walk", None, 4).astype(np.int32)
        steps = cls(log, store.stored(learned, "stored_signals", len(log), 2))
        tags = learned.extras.get("stored_contexts", np.zeros(len(log)))
        if (
            tags.shape != (len(log),)
            or ((log[:, :2] < NONE) | (log[:, :2] >= (len(learned.psi), learned.memory.shape[1]))).any()
        ):
            raise InputError("this map is damaged: its stored walk does not fit its actions and observations")
        return steps if context is None else steps[tags == context]

    @classmethod
    def trimmed(cls, learned: AnyMap, room: int) -> AnyMap:
        """The map with only its latest stored steps."""
        return cls.keeping(learned, slice(max(len(cls.stored_in(learned)) - room, 0), None))

    @classmethod
    def forgotten(cls, learned: AnyMap, context: int) -> AnyMap:
        """The map without a context's stored steps, which tell of a world that has since changed."""
        return cls.keeping(learned, learned.extras["stored_contexts"] != context)

    @classmethod
    def keeping(cls, learned: AnyMap, rows: slice | Array) -> AnyMap:
        tags = learned.extras.get("stored_contexts")
        kept = cls.stored_in(learned)[rows].begun().arrays("stored_signals" in learned.extras)
        return store.changed(learned, kept | ({} if tags is None else {"stored_contexts": tags[rows]}))

    def __len__(self) -> int:
        return len(self.log)

    def __getitem__(self, rows: slice | Array) -> "Steps":
        return Steps(self.log[rows], self.signals[rows])

    def __add__(self, later: "Steps") -> "Steps":
        return Steps(
            np.vstack([self.log, later.log]).astype(np.int32), np.vstack([self.signals, later.signals])
        )

    def begun(self) -> "Steps":
        """The same steps, of which the first starts an episode."""
        log = self.log.copy()
        log[:1, 0] = NONE
        return Steps(log, self.signals)

    def arrays(self, signalled: bool = False) -> dict[str, Array]:
        """A map holds signals only once a walk has had some."""
        signalled |= bool(self.signals.any())
        return {"stored_walk": self.log} | ({"stored_signals": self.signals} if signalled else {})

    def added_to(self, learned: AnyMap, context: int) -> AnyMap:
        steps = Steps.stored_in(learned) + self.begun()
        steps.log[:, 3] = NONE
        tags = np.append(learned.extras["stored_contexts"], np.full(len(self), context, dtype=np.int32))
        arrays = steps.arrays("stored_signals" in learned.extras) | {"stored_contexts": tags}
        arrays["stored_totals"] = totals = ever_stored(learned)
        totals[context] += len(self)
        return Steps.trimmed(store.changed(learned, arrays), learned.parameters.stored_rows)


def ever_stored(learned: Map) -> Array:
    """For each context, how many steps it has had, with those that are no longer kept."""
    totals = learned.extras.get("stored_totals", np.zeros(0)).astype(int).ravel()
    return padded_to(totals, max(len(totals), context_count(learned))).astype(int)


class StoredWalk:
    KEPT = ("log", "signals", "rows", "remapped", "earlier")

    def __init__(self, start: Map) -> None:
        self.map, self._room = start, start.parameters.stored_rows
        self.earlier = Steps.stored_in(start).log
        self.log = np.zeros((0, 4), dtype=np.int32)  # the latest rows, by their number modulo `stored_rows`
        self.signals, self.rows, self.remapped = np.zeros((0, 2)), 0, False

    def add(self, rows: Rows, activity: Activity) -> None:
        if not self.map.parameters.replays:
            self.remapped |= bool(np.any(activity.readouts.get("remapped", False)))
            return
        self.rows = max(self.rows, int(rows.row.max()) + 1)
        more = (0, min(self.rows, self._room) - len(self.log)), (0, 0)
        self.log, self.signals = np.pad(self.log, more), np.pad(self.signals, more)
        logged = verdicts.logged(rows, activity)
        for remapping in np.flatnonzero(activity.readouts.get("remapped", False))[-1:]:
            self.forget_places()
            logged[:remapping, 3] = NONE
        if (recruited := activity.readouts.get("recruited", np.zeros(0))).any():
            self.log[np.isin(self.log[:, 3], logged[recruited, 3]), 3] = NONE
            self.earlier[np.isin(self.earlier[:, 3], logged[recruited, 3]), 3] = NONE
            logged[of_former_places(logged[:, 3], recruited), 3] = NONE
        self.log[rows.row % self._room] = logged
        self.signals[rows.row % self._room] = np.column_stack([rows.reward, rows.plateau])

    def forget_places(self) -> None:
        """The cells noted so far were those of a map that has been dropped."""
        self.log[:, 3], self.remapped = NONE, True

    def _latest(self, earlier: Array, own: Array) -> Array:
        return np.vstack([earlier, np.roll(own, -self.rows, axis=0)])[-self._room :]

    def whole(self) -> tuple[Array, Array]:
        """The steps that are kept, of this walk and those before it, and their signals."""
        steps = self._latest(self.earlier, self.log)
        steps[:1, 0], steps[: (len(steps) - len(self.log)) * self.remapped, 3] = NONE, NONE
        return steps, self._latest(
            store.stored(self.map, "stored_signals", len(self.earlier), 2), self.signals
        )

    def arrays(self) -> dict[str, Array]:
        return Steps(*self.whole()).arrays("stored_signals" in self.map.extras)

    def snapshot(self) -> dict[str, Array]:
        return {name: np.array(getattr(self, name)) for name in self.KEPT}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.log, self.signals = snapshot["log"].copy(), snapshot["signals"].copy()
        self.earlier = snapshot["earlier"].copy()
        self.rows, self.remapped = int(snapshot["rows"]), bool(snapshot["remapped"])


def rows_of(start: Map, steps: Array, first: int, symbols: int, signals: Array | None = None) -> Rows:
    """Stored steps, to be run again at waking speed from the `first` of that run on. It begins as an episode does."""
    numbers = first + np.arange(len(steps))
    actions = np.where(numbers > 0, steps[:, 0], NONE)
    pulses = (numbers % start.parameters.third_factor_period == 0) & (actions != NONE)
    heard = {} if signals is None else {"reward": signals[:, 0], "plateau": signals[:, 1]}
    given = {"action": actions, "observation": steps[:, 1], "starting": actions == NONE, "symbols": symbols}
    given |= {"row": numbers, "transitions": start.transitions + numbers}
    return Rows(INPUTS, first, len(steps), third_factor=pulses * 1.0, **given | heard)


def played(engine: Engine, start: Map, steps: Steps) -> Iterator[tuple[Rows, Activity]]:
    """Run all these steps, a block at a time."""
    for first in range(0, len(steps), timing.TAPE_ROWS):
        some = steps[first : first + timing.TAPE_ROWS]
        rows = rows_of(start, some.log, first, known_observations(start), some.signals)
        yield rows, engine.run(rows)
