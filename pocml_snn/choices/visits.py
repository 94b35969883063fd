"""An animal's walks as one series of visits, each with the moves that were on offer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn.learners.acting.map import LARGEST_REWARD
from pocml_snn.worlds.walk import Walk, translate
from pocml_snn.worlds.world import World


class Visit(NamedTuple):
    """`action` led here, and is -1 as an episode starts. `place` is the state, or the observation if none is known."""

    action: int
    observation: Any
    place: str
    reward: float
    ends: bool
    offered: Array


def _places(walk: Walk, world: World | None) -> list[str]:
    if walk.states is not None:
        return [walk.state_labels[state] for state in walk.states]
    if walk.senses is not None:
        raise InputError("a walk with senses needs a state column, to tell which moves were on offer")
    seen = [walk.observation_labels[each] for each in walk.observations]
    if world is None:
        return seen
    shown_at = dict(
        zip(np.array(world.observation_labels)[world.observations], world.state_labels, strict=True)
    )
    if len(shown_at) < len(world.state_labels) or not shown_at.keys() >= set(seen):
        raise InputError(
            "the walk's observations do not tell the world's states, and so the moves on offer; "
            "add a state column, or leave the world out"
        )
    return [shown_at[each] for each in seen]


def _signal(walk: Walk, name: str) -> Array:
    values = walk.signals.get(name, np.zeros(len(walk))).astype(float)
    if values.ndim != 1 or (abs(values) > LARGEST_REWARD).any():
        raise InputError(f"the signal {name!r} needs one number for each row, within ±{LARGEST_REWARD:g}")
    return values


def offers_in(world: World, actions: Sequence[str]) -> dict[str, Array]:
    columns = [world.action_labels.index(label) for label in actions]
    return dict(zip(world.state_labels, world.transitions[:, columns] != NONE, strict=True))


def visits_of(walks: Sequence[Walk], world: World | None) -> tuple[list[Visit], tuple[str, ...]]:
    """Return the visits, and the actions in alphabetical order, so that the order of the walk does not number them.

    On offer are the world's moves, or else all that were ever made from the place.
    """
    if len({(walk.states is None, getattr(walk.senses, "shape", ())[1:]) for walk in walks}) > 1:
        raise InputError("the walk and the test walk must both have states or neither, and the same senses")
    made = {walk.action_labels[action] for walk in walks for action in np.unique(walk.actions[~walk.starts])}
    labels = tuple(sorted(world.action_labels if world else made))
    if unknown := sorted(made.difference(labels)):
        raise InputError(f"the walk has the action {unknown[0]!r}, which the world lacks")
    offers, visits = offers_in(world, labels) if world else {}, list[Visit]()
    for walk in walks:
        actions, places = translate(walk.actions, walk.action_labels, labels).tolist(), _places(walk, world)
        rewards, ends = _signal(walk, "reward") * ~walk.starts, _signal(walk, "terminated") > 0
        for row, (action, place) in enumerate(zip(actions, places, strict=True)):
            if world and place not in offers:
                raise InputError(f"the walk has the state {place!r}, which the world lacks")
            if action != NONE:
                if visits[-1].ends:
                    raise InputError(
                        f"the row at index {row - 1} is terminated, but the next starts no episode"
                    )
                if world and not visits[-1].offered[action]:
                    raise InputError(
                        f"at index {row} the walk takes {labels[action]!r} from {visits[-1].place!r}, "
                        "where the world does not offer it"
                    )
                visits[-1].offered[action] = True  # all visits to a place share this array
            seen = (
                walk.observation_labels[walk.observations[row]] if walk.senses is None else walk.senses[row]
            )
            offered = offers.setdefault(place, np.zeros(len(labels), bool))
            visits.append(Visit(action, seen, place, float(rewards[row]), bool(ends[row]), offered))
    return visits, labels
