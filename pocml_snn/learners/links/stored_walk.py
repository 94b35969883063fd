"""The walk as it is stored for replay: a row of `verdicts.logged` for each step, and its reward and plateau."""

from collections.abc import Mapping

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn.components.links import store
from pocml_snn.learners.links import verdicts
from pocml_snn.learners.links.stages import INPUTS
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map


class StoredWalk:
    KEPT = ("log", "signals", "rows", "remapped")

    def __init__(self, start: Map) -> None:
        self.map, self._room = start, start.parameters.stored_rows
        self._earlier = store.stored(start, "stored_walk", None, 4).astype(np.int32)
        given = self._earlier[:, :2]
        if ((given < (NONE, 0)) | (given >= (len(start.psi), start.memory.shape[1]))).any():
            raise InputError("this map is damaged: its stored walk does not fit its actions and observations")
        self.log = np.zeros((0, 4), dtype=np.int32)  # the latest rows, by their number modulo `stored_rows`
        self.signals, self.rows, self.remapped = np.zeros((0, 2)), 0, False

    def add(self, rows: Rows, activity: Activity) -> None:
        self.rows = max(self.rows, int(rows.row.max()) + 1)
        more = (0, min(self.rows, self._room) - len(self.log)), (0, 0)
        self.log, self.signals = np.pad(self.log, more), np.pad(self.signals, more)
        logged = verdicts.logged(rows, activity)
        for remapping in np.flatnonzero(activity.readouts.get("remapped", False))[-1:]:
            self.log[:, 3], logged[:remapping, 3], self.remapped = NONE, NONE, True
        self.log[rows.row % self._room] = logged
        self.signals[rows.row % self._room] = np.column_stack([rows.reward, rows.plateau])

    def _latest(self, earlier: Array, own: Array) -> Array:
        return np.vstack([earlier, np.roll(own, -self.rows, axis=0)])[-self._room :]

    def whole(self) -> tuple[Array, Array]:
        """The steps that are kept, of this walk and those before it, and their signals."""
        steps = self._latest(self._earlier, self.log)
        steps[:1, 0], steps[: (len(steps) - len(self.log)) * self.remapped, 3] = NONE, NONE
        return steps, self._latest(
            store.stored(self.map, "stored_signals", len(self._earlier), 2), self.signals
        )

    def arrays(self) -> dict[str, Array]:
        """A map holds signals only once a walk has had some."""
        steps, signals = self.whole()
        signalled = signals.any() or "stored_signals" in self.map.extras
        return {"stored_walk": steps} | ({"stored_signals": signals} if signalled else {})

    def snapshot(self) -> dict[str, Array]:
        return {name: np.array(getattr(self, name)) for name in self.KEPT}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        self.log, self.signals = snapshot["log"].copy(), snapshot["signals"].copy()
        self.rows, self.remapped = int(snapshot["rows"]), bool(snapshot["remapped"])


def rows_of(start: Map, steps: Array, first: int, symbols: int, signals: Array | None = None) -> Rows:
    """Stored steps, to be run again at waking speed from the `first` of that run on. It begins as an episode does."""
    numbers = first + np.arange(len(steps))
    actions = np.where(numbers > 0, steps[:, 0], NONE)
    pulses = (numbers % start.parameters.third_factor_period == 0) & (actions != NONE)
    heard = {} if signals is None else {"reward": signals[:, 0], "plateau": signals[:, 1]}
    given = {"action": actions, "observation": steps[:, 1], "starting": actions == NONE, "symbols": symbols}
    return Rows(INPUTS, first, len(steps), third_factor=pulses * 1.0, **given | heard)
