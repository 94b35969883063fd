"""Opens an actor's network on a host, for a user's own network."""

from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn.agents.hosting import Opened, is_learning
from pocml_snn.agents.lesson import require_moves
from pocml_snn.circuit.driver import Driver
from pocml_snn.components.value import RULES, Counts
from pocml_snn.learners.acting.map import ActorMap, resized
from pocml_snn.learners.acting.mind import Mind
from pocml_snn.learners.acting.spiking import ActingSpiking
from pocml_snn.planning.actor import Actor
from pocml_snn.worlds.walk import Walk


class _Awake(Mind):
    """It only gathers steps, so that the network can be built with every cell that the walk will need."""

    def _adopt(self, counts: Counts, belief: Array, spare: int = 0) -> None:
        self._count_cells(counts)

    def sleep(self, **_: Any) -> None:
        """Python times a sleep, so there is none in a user's network."""


class _Guest(Actor):
    learning = True

    @property
    def _mind(self) -> Mind:
        self._open = self._open or _Awake(
            self._start, "spiking", None, "learning" if self.learning else "frozen"
        )
        return self._open


def of_actor_map(start: ActorMap, walk: Walk, protocol: str | None, host: Any) -> Opened:
    require_moves(walk)
    if not (learning := is_learning(protocol, "unsupervised", "an ActorMap")) and not start.cells:
        raise InputError('this actor has learned nothing, so its circuit needs the protocol "unsupervised"')

    def hosted(network: Driver) -> Any:
        network.derived = {**network.derived, "rewards": "payoff_pre = value"}  # type: ignore[misc]
        return host(network)

    given = start.with_parameters(plateaus=False)  # Python gives out the cells before the network runs
    actor = _Guest(given if learning else given.with_parameters(learn_encoder=False))
    actor.learning = learning
    try:
        actor.learn(walk)  # any encoder runs now, in a network of its own
        mind, encoder = actor._mind, actor._perception.arrays if actor._start.encoder else {}
    finally:
        actor._stop()
    steps, engine = (
        mind._waiting,
        ActingSpiking(given.parameters.updated(replays=0), start.seed, hosted),
    )
    engine.load(resized(start.counts, mind.cells, len(mind.symbols)), np.zeros(mind.cells), mind.stage)
    mind.engine, mind._watcher = engine, lambda _, rows: engine.network.run(rows)

    def play() -> ActorMap:
        mind._waiting = steps
        return replace(mind.map, parameters=start.parameters, encoder=encoder)

    def weights() -> dict[str, Array]:
        counts = resized(engine.counts(), mind.cells, len(mind.symbols))
        return {name: getattr(counts, name) for name in RULES}

    of_walk = np.flatnonzero(
        [step[0] != NONE for step in steps]
    )  # each episode begins with a cycle of its own
    return Opened(
        len(steps), play, weights, "map", engine.network.map, np.ix_(of_walk, np.arange(mind.cells))
    )
