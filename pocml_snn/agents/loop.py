"""The one loop behind every agent: blocks of steps, recording, checkpoints, progress, divergence and cost."""

import time
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from pocml_snn import migrations
from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, part_of
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike
from pocml_snn.agents.checkpoint import Checkpoint, Identity
from pocml_snn.agents.recording import Record, Recorder
from pocml_snn.model.engine import ENGINES, Activity, Engine, Rows
from pocml_snn.model.map import is_bounded
from pocml_snn.model.outcomes import Recording
from pocml_snn.model.recordable import Recordable
from pocml_snn.plasticity.rule import Rule
from pocml_snn.simulator.process import BACKENDS

Progress = Callable[[int, int], object]


def require_engine(engine: str, backend: str) -> None:
    for kind, name, known in (("engine", engine, ENGINES), ("backend", backend, BACKENDS)):
        if name not in known:
            raise unknown_name(kind, name, known)


def require_bounded(
    weights: Mapping[str, Array], parameters: Any, rule_of: Callable[[str], Rule | None], counts: str = ""
) -> None:
    """Name the weights that have diverged, and their rule. `counts` names those that cannot be negative either."""
    faulty = [
        name
        for name, values in weights.items()
        if not is_bounded(values) or (name == counts and (values < 0).sum())
    ]
    # One pathway soon ruins the others, so a rule that was chosen is suspected before a default.
    for name in sorted(faulty, key=lambda name: rule_of(name) in vars(type(parameters)()).values()):
        under = f" under rule {rule.name!r}" if (rule := rule_of(name)) else ""
        fault = "went negative or diverged" if name == counts else "diverged"
        raise InputError(
            f"the weights of {name} {fault}{under}; lower the rates or depression, or bound the rule"
        )


class Loop:
    """One call of an agent, timed from when it is made.

    A checkpoint holds the `tally`, so keep there whatever is gathered from the blocks: numbers, arrays, or lists
    of arrays that stand for their concatenation. After a call that learns, `weights` has the engine's last.
    """

    def __init__(self, checkpoint: PathLike | None = None, progress: Progress | None = None) -> None:
        self._began, self._progress = time.perf_counter(), progress
        self.saved = Checkpoint(checkpoint) if checkpoint else None
        self.tally: dict[str, Any] = dict.fromkeys(("rows", "replays", "spikes", "events", "seconds"), 0)
        self.weights: dict[str, Array] = {}
        self._recorder: Recorder | None = None

    def record(self, record: Record, call: Recordable) -> None:
        """Call it before the engine is opened, so that a record which cannot be made is refused at once."""
        self._recorder = Recorder(record, call)

    def resume(self, engine: Engine, run: Identity) -> None:
        """Go on from the checkpoint, if there is one. It must be this run's."""
        assert self.saved
        state = self.saved.resume(run, self.tally, self._recorder and asdict(self._recorder.record))
        if recorded := part_of(state, "record."):
            assert self._recorder
            self._recorder.restore(recorded)
        if state := {name: values for name, values in state.items() if not name.startswith("record.")}:
            engine.restore(migrations.engine_state(state, self.saved.format, engine.snapshot))
        self._began -= self.tally["seconds"]

    def blocks(
        self,
        engine: Engine,
        rows_of: Callable[[int, int], Rows],
        steps: int,
        size: int,
        *,
        spikes: Collection[str] = (),
        check: Callable[[dict[str, Array]], None] | None = None,
    ) -> Iterator[tuple[Rows, Activity]]:
        """Run the steps, and then any sleep. A block never crosses a multiple of `size`.

        `spikes` are fetched in every block, whatever is recorded. A call that learns gives a `check` of its weights.
        """
        tally, recorder, block = self.tally, self._recorder, 0
        if recorder and not tally["rows"]:
            recorder.sample(0, engine)
        while (first := tally["rows"]) < steps:
            while due := engine.naps_due():
                self._note(engine, engine.replay(due), steps)
            stop, block = min((first // size + 1) * size, steps), block + 1
            stop, watched, voltages = recorder.plan(first, stop) if recorder else (stop, (), ())
            rows = rows_of(first, stop)
            activity = engine.run(rows, tuple(dict.fromkeys((*spikes, *watched))), voltages)
            if recorder:
                recorder.add(activity)
                recorder.sample(stop, engine)
            if check and stop < steps and (block % 16 == 0 or block.bit_count() == 1):  # reading is not free
                with warnings.catch_warnings(action="ignore"):  # notes are for the finished map
                    self._checked(engine, check)
            yield rows, activity
            tally["rows"] = stop
            self._note(engine, activity, steps)
        while due := engine.replays_due():
            activity = engine.replay(*recorder.plan_replays(due)) if recorder else engine.replay(due)
            if recorder:
                recorder.add(activity)
                recorder.sample_replay(due, engine)
            tally["replays"] += max(due - engine.replays_due(), 0)
            self._note(engine, activity, steps)
        if check:
            self.weights = self._checked(engine, check)

    def _checked(self, engine: Engine, check: Callable[[dict[str, Array]], None]) -> dict[str, Array]:
        weights = engine.weights()
        try:
            check(weights)
        except InputError:
            self.abandon()
            raise
        return weights

    def abandon(self) -> None:
        """Remove the checkpoint of a run that can never be finished. It would keep other runs out of its folder."""
        if self.saved:
            self.saved.path.unlink(missing_ok=True)

    def _note(self, engine: Engine, activity: Activity, steps: int) -> None:
        tally, recorder = self.tally, self._recorder
        tally["spikes"] += activity.spike_count
        tally["events"] += activity.synaptic_events
        tally["seconds"] = self.seconds(engine)
        due = engine.replays_due() if tally["rows"] == steps else 0

        def snapshot() -> dict[str, Array]:
            recorded = recorder.snapshot() if recorder else {}
            return engine.snapshot() | {f"record.{name}": values for name, values in recorded.items()}

        if self.saved:
            self.saved.save_if_due(snapshot, tally, finished=tally["rows"] == steps and not due)
        if self._progress:
            replayed = tally["replays"] * timing.REPLAY_ROWS
            self._progress(tally["rows"] + replayed, steps + replayed + due * timing.REPLAY_ROWS)

    def seconds(self, engine: Engine) -> float:
        """The wall time so far, without compiling, and with that of the runs which this one resumes."""
        return time.perf_counter() - self._began - engine.build_seconds

    def recording(self, in_use: Mapping[str, int] | None = None) -> Recording | None:
        return self._recorder.result(in_use) if self._recorder else None
