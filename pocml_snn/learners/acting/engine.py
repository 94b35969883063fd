"""What the two engines of an actor have in common."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from pocml_snn._support.arrays import Array, power_of_two
from pocml_snn.components.plateaus import PlateauParameters
from pocml_snn.components.replay import Replayer
from pocml_snn.components.value import Counts, LearnedValue, Stage
from pocml_snn.learners.acting.parameters import ActorParameters
from pocml_snn.learners.bare import bare_map
from pocml_snn.model.damage import OF_CIRCUIT
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.inputs import INPUTS as WAKING
from pocml_snn.model.map import Map

LEAST_ROOM = 32  # cells
FEATURES, NOISE_FLOOR, CLOSE_MATCH = 512, 3.5, 0.7
INPUTS = WAKING | LearnedValue.inputs


def room_for(counts: Counts, spare: int = 0) -> int:
    return power_of_two(max(counts.memory.shape) + spare, LEAST_ROOM)


def has_plateaus(parameters: ActorParameters) -> bool:
    """Whether they find its hidden states. A sleep would describe the whole walk anew, and undo their work."""
    return parameters.plateaus and not parameters.replays


def as_map(counts: Counts, parameters: ActorParameters, seed: int, alive: Array, **more: Any) -> Map:
    """An actor's memory, rules and damage, as the parts that it shares with other models read them.

    `alive` marks the cells of each state. Awake, its oscillators are silent.
    """
    names = (
        "link_rule",
        "memory_rule",
        "phase_rule",
        "solver",
        "assembly",
        *OF_CIRCUIT,
        *PlateauParameters.names(),
    )
    given = {name: getattr(parameters, name) for name in names if name in parameters.names()}
    given |= {"features": FEATURES if parameters.shortcuts else 8, "binding": False} | more
    cells, symbols = counts.memory.shape
    bare = bare_map(cells, len(counts.links), symbols, seed, **given)
    lesion: dict[str, Any] = {"in_use": alive.any(axis=1), "living_members": alive}
    return replace(bare, memory=counts.memory, extras=counts.variables | lesion)


def as_dreaming(
    counts: Counts, parameters: ActorParameters, seed: int, alive: Array, phases: Any = None
) -> Map:
    """The same with its oscillators on. Given the `phases` that it has learned, only a close match is read out."""
    floor = CLOSE_MATCH * (2 * FEATURES) ** 0.5 if phases else NOISE_FLOOR
    start = as_map(
        counts,
        parameters,
        seed,
        alive & (counts.memory.sum(axis=1, keepdims=True) > 0),
        binding=True,
        floor=floor,
    )
    return replace(start, theta=phases["theta"], psi=phases["psi"]) if phases else start


def joined(blocks: Sequence[Activity], delay: float) -> Activity:
    """One block after another, with their spikes `delay` seconds later."""
    spikes = {
        name: [np.concatenate(column) for column in zip(*(each.spikes[name] for each in blocks), strict=True)]
        for name in blocks[0].spikes
    }
    return Activity(
        np.concatenate([each.priors for each in blocks]),
        np.concatenate([each.predictions for each in blocks]),
        np.concatenate([each.posteriors for each in blocks]),
        spike_count=sum(each.spike_count for each in blocks),
        synaptic_events=sum(each.synaptic_events for each in blocks),
        spikes={name: (cells, times + delay) for name, (cells, times) in spikes.items()},
        voltages={
            name: np.concatenate([each.voltages[name] for each in blocks]) for name in blocks[0].voltages
        },
    )


class Guided(Protocol):
    """Plans on a graph that it is given, under the belief of another engine."""

    def aim(self, ends: Array, rewards: Array) -> None:
        """Begin a trial, with these cells as its ends and these rewards on the moves."""

    def choose(self, belief: Array, offered: Array, noise: Array) -> int:
        """Spread value through the links, and return the action on offer that wins."""

    def values(self) -> Array:
        """Return each cell's value at the last choice."""

    def close(self) -> None: ...


class Acting(Protocol):
    """`room` is the cells, and the symbols, that it can hold before it is loaded again."""

    room: int
    build_seconds: float

    def load(self, counts: Counts, belief: Array, stage: Stage, spare: int = 0) -> None:
        """Begin from these counts and this belief, with room to spare."""

    def suspend(self) -> Callable[[], None]:
        """Return what brings it back to this moment, after a sleep that found nothing better."""

    def replayer(self, start: Map, links: Array, memory: Array) -> Replayer: ...

    def dreamer(self, counts: Counts, length: int) -> Engine:
        """Return the network as it learns phases over so many steps, led by these links."""

    def binder(self, counts: Counts, phases: dict[str, Array]) -> Engine:
        """Return the network with those phases, and with binding alone making the prior."""

    def run(
        self,
        rows: Rows,
        spikes: Collection[str] = (),
        voltages: Collection[str] = (),
        *,
        predicting: bool = False,
    ) -> Activity:
        """Its read-out "chance" is what was given to each step's observation.

        The rate engine has predictions only if it is `predicting`, which is for one step at a time.
        """

    def counts(self) -> Counts: ...

    def choose(self, offered: Array, noise: Array) -> int: ...

    def values(self) -> Array: ...

    def close(self) -> None: ...
