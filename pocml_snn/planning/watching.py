"""Keeps what an actor believes, predicts and fires, step by step."""

from collections.abc import Collection
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array, padded_to
from pocml_snn._support.errors import InputError
from pocml_snn.agents.recording import Record, Recorder
from pocml_snn.learners.acting.map import ActorMap, Symbol, pathways_of
from pocml_snn.learners.acting.mind import Mind
from pocml_snn.learners.bare import WAKING_STEPS
from pocml_snn.model.capacity import MOST_LINKS
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import member_labels, numbered
from pocml_snn.model.outcomes import Prediction
from pocml_snn.model.recordable import Cells, Pathway, Recordable
from pocml_snn.plasticity.rule import variables_of
from pocml_snn.worlds.walk import Walk, encode, translate

TARGETS = {"links": "state_cells", "memory": "observation_cells", "rewards": ""}


def name_of(symbol: Symbol) -> str:
    notes = [symbol.outcome] * bool(symbol.outcome) + [f"without {symbol.barred}"] * bool(symbol.barred)
    return symbol.observation + f" [{'; '.join(notes)}]" * bool(notes)


def _recordable(start: ActorMap, mind: Mind, engine: str) -> Recordable:
    actions, most = len(start.action_labels), int(MOST_LINKS**0.5)
    seen = Cells(len(start.symbols), most=most)
    cells = {
        "state_cells": Cells(start.cells, lambda count: 3 * count, most=most),
        "action_cells": Cells(actions),
    }
    if (size := start.parameters.assembly) > 1:
        cells["assembly_cells"] = Cells(size * start.cells, lambda count: 3 * count, most=size * most)
    shapes = {
        "links": start.counts.links.shape,
        "memory": start.counts.memory.shape,
        "rewards": (actions, start.cells, 1),
    }
    rules = pathways_of(start.counts, start.parameters)
    shapes |= {
        f"{name}.{variable}": shapes[name] for name in rules for variable in variables_of(rules[name][0])
    }

    def read(_: object, names: Collection[str]) -> dict[str, Array]:
        counts = mind.counts()
        return {
            "links": counts.links,
            "memory": counts.memory,
            "rewards": counts.rewards[..., None],
            **counts.variables,
        }

    return Recordable(
        name="an actor",
        engine=engine,
        steps=None,
        cells=cells | {"observation_cells": seen, "prediction_cells": seen},
        weights={
            name: Pathway(shape, "state_cells", targets=TARGETS[name.partition(".")[0]])
            for name, shape in shapes.items()
        },
        time_steps=timing.SLOTS * WAKING_STEPS,
        integrated=start.parameters.solver == "integrated",
        read=read,
    )


class Watched:
    """What came of an actor's steps, once its `with actor.watched()` block has ended.

    `prediction` has a row for each start and step, with its `walk` and any `recording`. A row lasts a theta cycle:
    planning and sleep take none of its time. `cell_labels` names the cells of each population. Each context's state
    cells follow the last one's, but in recorded weights and voltages, which are those of the context at that time.
    """

    prediction: Prediction
    cell_labels: dict[str, tuple[str, ...]]

    def __init__(self, start: ActorMap, mind: Mind, engine: str, record: Record | None) -> None:
        self._recorder: Any = record and Recorder(record, _recordable(start, mind, engine))
        self._steps, self._activities = list[tuple[Any, ...]](), list[Activity]()
        self._contexts = list[int]()
        if self._recorder:
            self._recorder.sample(0, mind.engine)  # type: ignore[arg-type]

    def _note(self, action: int, symbol: Symbol, reward: float, offered: Array) -> None:
        self._steps.append((action, name_of(symbol), reward, symbol.ends, offered))

    def _play(self, mind: Mind, rows: Rows) -> Activity:
        if rows.starting[0]:  # between episodes
            return mind.engine.run(rows)
        rows.first, recorder = len(self._activities), self._recorder
        watched = recorder.plan(rows.first, rows.first + 1)[1:] if recorder else ((), ())
        activity = mind.engine.run(rows, *watched, predicting=True)
        self._activities.append(Activity(activity.priors, activity.predictions, activity.posteriors))
        self._contexts.append(mind.context)
        if recorder:
            recorder.add(activity)
            recorder.sample(rows.first + 1, mind.engine)
        return activity

    def _finish(self, learned: ActorMap) -> None:
        if not self._steps:
            raise InputError("the actor took no step while it was watched")
        actions, names, *signals = zip(*self._steps, strict=True)
        each, contexts = learned.each_context(), np.array(self._contexts)
        own_names = [tuple(map(name_of, own.symbols)) for own in each]
        (seen, labels), known = encode(names), tuple(dict.fromkeys(sum(own_names, ())))
        named = dict(zip(("reward", "terminated", "offered"), map(np.array, signals), strict=True))
        walk = Walk(np.array(actions), seen, learned.action_labels, labels, signals=named)
        counts = np.array([own.cells for own in each])  # a sleep may have left fewer cells than there were
        fired = [np.flatnonzero(step.posteriors).max(initial=0) + 1 for step in self._activities]
        np.maximum.at(counts, contexts, fired)
        cells, size = int(counts.sum()), learned.parameters.assembly
        states = np.split(np.arange(cells), counts.cumsum()[:-1])
        symbols = [translate(np.arange(len(own)), own, known) for own in own_names]
        members = [(size * own[:, None] + np.arange(size)).ravel() for own in states]
        numbers = {
            "state_cells": states,
            "assembly_cells": members,
            "observation_cells": symbols,
            "prediction_cells": symbols,
        }

        def table(name: str, columns: list[Array], width: int) -> Array:
            whole = np.zeros((len(contexts), width))
            for row, step, context in zip(whole, self._activities, contexts, strict=True):
                own = columns[context]
                row[own] = padded_to(getattr(step, name)[0, : len(own)], len(own))
            return whole

        sizes = {"state_cells": cells, "observation_cells": len(known), "prediction_cells": len(known)}
        self.cell_labels = dict.fromkeys(sizes, known) | {
            "state_cells": numbered(cells, "cell"),
            "action_cells": learned.action_labels,
        }
        if size > 1:
            sizes["assembly_cells"] = size * cells
            self.cell_labels["assembly_cells"] = tuple(member_labels(self.cell_labels["state_cells"], size))
        recording = self._recorder and self._recorder.result(sizes)
        for name in recording.spikes.keys() & numbers if recording and len(each) > 1 else ():
            (which, times), firsts = recording.spikes[name], np.cumsum([0, *map(len, numbers[name])])
            own = firsts[contexts[(times // timing.CYCLE_SECONDS).astype(int)]] + which
            recording.spikes[name] = np.concatenate(numbers[name])[own], times
        self.prediction = Prediction(
            table("priors", states, cells),
            table("predictions", symbols, len(known)),
            table("posteriors", states, cells),
            translate(seen, labels, known),
            walk.actions == NONE,
            known,
            {"observation": unknown} if (unknown := [name for name in labels if name not in known]) else {},
            recording,
            walk=walk,
            contexts=np.eye(len(each))[contexts],
        )
