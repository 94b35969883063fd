"""A room that is uniform inside: recruitment tries the walk again, with the blocked moves as an action of their own."""

from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array
from pocml_snn.learners.links import verdicts
from pocml_snn.learners.links.stages import EngineOf
from pocml_snn.learners.links.stored_walk import rows_of
from pocml_snn.learners.recruitment import Recruitment
from pocml_snn.model.engine import Activity
from pocml_snn.model.map import Map, numbered
from pocml_snn.worlds.walk import Walk


class Retried(NamedTuple):
    places: Array | None  # the cell of each step, or -1, if the walk was mastered
    activities: list[Activity]
    build_seconds: float


def retried(start: Map, steps: Array, blocked: Array, engine_of: EngineOf) -> Retried:
    stay, symbols = len(start.psi), start.memory.shape[1]
    steps = np.column_stack([np.where(blocked, stay, steps[:, 0]), steps[:, 1]])
    every = Walk(np.arange(NONE, stay + 1), np.zeros(stay + 2, dtype=int), numbered(stay + 1), ("any",))
    blank = Recruitment().blank(every, start.parameters, start.seed, start.protocol)
    blank = replace(blank, memory=np.zeros(start.memory.shape), observation_labels=start.observation_labels)
    parts: list[Any] = Recruitment().parts(blank, True)
    parts[-1].log.silent, size = True, timing.TAPE_ROWS
    blocks = [
        rows_of(start, steps[first : first + size], first, symbols) for first in range(0, len(steps), size)
    ]
    with closing(engine_of(parts)) as engine:
        activities = [engine.run(rows) for rows in blocks]
    log = np.vstack(list(map(verdicts.logged, blocks, activities)))
    remapped = np.concatenate([activity.readouts["remapped"] for activity in activities])
    places = np.where(np.arange(len(log)) >= np.flatnonzero(remapped).max(initial=0), log[:, 3], NONE)
    mastered = not parts[-1].log.exhausted and verdicts.predicts_all(log)
    return Retried(places if mastered else None, activities, engine.build_seconds)
