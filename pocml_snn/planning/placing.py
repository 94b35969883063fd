"""An actor that senses its own motion: the circuit's space finds its place, and the nearest cell is what it sees."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array, part_of
from pocml_snn._support.errors import InputError
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.components import space
from pocml_snn.learners.acting.map import ActorMap
from pocml_snn.learners.continuous import place_engine
from pocml_snn.model.engine import Rows
from pocml_snn.planning.perception import senses_of
from pocml_snn.worlds.trajectory import THETA_PERIOD, Trajectory

MOTION, STORED, LOST = "self_motion", "encoder_space_", "lost"
PLACE = "place "
PARAMETERS = space.PlaceParameters()
LONGEST_LOOK = 12  # the times that it looks around as an episode begins, until it has found its place


def has_motion(observation: Any) -> bool:
    return isinstance(observation, Mapping) and MOTION in observation


def has_space(learned: ActorMap) -> bool:
    return f"{STORED}theta" in learned.encoder


def _cycles(observations: Sequence[Any], starts: Sequence[bool]) -> Trajectory:
    """A step is a theta cycle."""
    if not all(
        has_motion(each) and np.shape(each[MOTION]) == (2,) and len(each) > 1 for each in observations
    ):
        raise InputError(
            f"an actor in space needs {MOTION!r}, its move along x and y, and senses, in each observation"
        )
    moves = np.array([senses_of(each[MOTION]) for each in observations])
    senses = [senses_of({name: each[name] for name in each if name != MOTION}) for each in observations]
    if len(set(map(len, senses))) > 1:
        raise InputError("an actor in space needs the same number of senses in each observation")
    return Trajectory(
        THETA_PERIOD * np.arange(len(moves)), moves / THETA_PERIOD, np.array(senses), np.array(starts)
    )


def _stored(weights: space.Weights, scales: space.Scales, contexts: Any) -> dict[str, Array]:
    arrays = weights._asdict() | scales._asdict() | {"contexts": contexts}
    return {STORED + name: np.asarray(values) for name, values in arrays.items()}


def blank_space(observations: Sequence[Any], starts: Sequence[bool], seed: int) -> dict[str, Array]:
    """The arrays of a space with no cell, whose scales suit these first observations."""
    cycles = _cycles(observations, starts)
    weights = space.blank_weights(PARAMETERS.features, cycles.senses.shape[1], seed)
    return _stored(weights, space.calibrate(cycles, stepping=True)[0], [1])


def space_of(learned: ActorMap) -> PlaceMap:
    arrays = part_of(learned.encoder, STORED)
    try:
        weights, scales = space.from_arrays(arrays)
        labels, contexts = tuple(map(str, range(len(scales.noise)))), int(arrays["contexts"][0])
    except KeyError as error:
        raise InputError(f"this actor's map is damaged: its space lacks {error}") from None
    return PlaceMap(PARAMETERS, learned.seed, weights, scales, labels, contexts=contexts)


class Placing:
    """It learns step by step, as the rest does."""

    def __init__(self, learned: ActorMap, engine: str, backend: str, learning: bool) -> None:
        self._map, self._row = space_of(learned), 0
        self._learning = learning and learned.parameters.learn_encoder
        start = space.Start(*self._map.learned(), self._map.parameters, {}, learned.seed, self._map.contexts)
        self._start, self._engine = start, place_engine(start, None, engine, backend)

    def _place(self, inputs: dict[str, Array]) -> int:
        """A cycle with no move and no senses follows, in which the nearest cell fires."""
        given = {name: np.insert(x, 1, space.INPUTS[name].absent, axis=0) for name, x in inputs.items()}
        found = self._engine.run(Rows(space.INPUTS, self._row, 2, learning=self._learning, **given)).readouts
        self._row += 2
        return NONE if np.isnan(found["phases"][0]).all() else int(found["nearest"][0])

    def label(self, observation: Any, reward: float, starting: bool) -> str:
        cycles, scales = _cycles([observation] * 2, [True, starting]), self._start.scales
        if (count := cycles.senses.shape[1]) != len(scales.noise):
            raise InputError(
                f"this actor's space has {len(scales.noise)} senses, and the observation {count}"
            )
        inputs = {name: values[1:] for name, values in space.inputs_of(cycles, scales)[0].items()}
        place = self._place(inputs)
        for _ in range(LONGEST_LOOK * starting):
            place = self._place(inputs | {"starting": np.zeros(1)}) if place == NONE else place
        return LOST if place == NONE else f"{PLACE}{place}"

    @property
    def arrays(self) -> dict[str, Array]:
        found, (before, scales) = self._engine.weights(), self._map.learned()
        weights = space.Weights(before.waves, found["theta"], found["memory"], found["counts"])
        return _stored(weights, scales, found["contexts"])

    def close(self) -> None:
        self._engine.close()
