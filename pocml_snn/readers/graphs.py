"""Worlds from lists of moves, transition tables and NetworkX graphs."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn.readers import limits
from pocml_snn.readers.notes import shown, warn
from pocml_snn.worlds.walk import checked_labels, encode, is_missing
from pocml_snn.worlds.world import World

Move = tuple[str, str, str]  # state, action, next state


def world_of_moves(
    source: object,
    moves: Sequence[Move],
    observations: Mapping[str, str],
    positions: Array | None = None,
    place: Callable[[int], str] | None = None,
) -> World:
    """Make a world whose states are the keys of `observations`. `place` names a move in a message."""
    if not moves:
        raise InputError(f"{source} holds no moves")
    numbers = {state: number for number, state in enumerate(observations)}
    actions, action_labels = encode(action for _, action, _ in moves)
    limits.check_world(source, len(numbers), len(action_labels))
    table = np.full((len(numbers), len(action_labels)), NONE, dtype=np.int32)
    for index, (state, action, target) in enumerate(moves):
        entry = numbers[state], actions[index]
        if table[entry] not in (NONE, numbers[target]):
            earlier = next(at for at, move in enumerate(moves) if move[:2] == (state, action))
            here, there = (f", {place(index)}", f" on {place(earlier)}") if place else ("", "")
            raise InputError(
                f"{source}{here}: {shown(action)} leads from {shown(state)} to {shown(target)}, "
                f"but also to {shown(moves[earlier][2])}{there}"
            )
        table[entry] = numbers[target]
    seen, observation_labels = encode(observations.values())
    return World(table, seen, tuple(numbers), action_labels, observation_labels, positions)


def _observations_of(states: Sequence[Any], observations: Any) -> dict[str, str]:
    if any(map(is_missing, states)):
        raise InputError("a state's name is missing (None or NaN)")
    labels = checked_labels("the states' names", states)
    if observations is None:
        observations = labels
    elif isinstance(observations, Mapping):
        observations = [observations.get(state) for state in states]
    if len(observations) != len(states):
        raise InputError(f"there are {len(states)} states, but {len(observations)} observations")
    for label, seen in zip(labels, observations, strict=True):
        if is_missing(seen):
            raise InputError(f"state {shown(label)} has no observation")
    return dict(zip(labels, map(str, observations), strict=True))


def world_from_table(
    transitions: Any,
    observations: Sequence[Any] | Mapping[Any, Any] | None = None,
    *,
    actions: Sequence[str] | None = None,
) -> World:
    """Make a world from a transition table.

    `transitions` is `{state: {action: next_state}}`, or an array of states × actions that holds the
    next state's number, and -1 where the action is not on offer; `actions` names its columns.
    `observations` gives one for each state; without them, every state looks different.
    """
    if isinstance(transitions, Mapping):
        if actions is not None or not all(isinstance(row, Mapping) for row in transitions.values()):
            raise InputError("give {state: {action: next_state}}, or an array with the names of its actions")
        # A data frame's `to_dict` has NaN where an action is not on offer.
        transitions = {
            state: {action: to for action, to in row.items() if not is_missing(to)}
            for state, row in transitions.items()
        }
        if any(is_missing(action) for row in transitions.values() for action in row):
            raise InputError("an action's name is missing (None or NaN)")
        targets = [target for row in transitions.values() for target in row.values()]
        if not all(isinstance(target, Hashable) for target in targets):
            raise InputError("each action must lead to one state")
        names_of = {state: str(state) for state in dict.fromkeys([*transitions, *targets])}  # 1.0 finds 1
        seen = _observations_of(list(names_of), observations)
        moves = [(str(s), str(a), names_of[to]) for s, row in transitions.items() for a, to in row.items()]
        return world_of_moves("the transition table", moves, seen)
    rows = transitions if isinstance(transitions, Sequence) else ()
    widths = [len(row) for row in rows if isinstance(row, Sized)]
    if len(set(widths)) > 1:
        raise InputError(
            f"the transition table's rows have from {min(widths)} to {max(widths)} entries, but each needs one for "
            "every action. Put -1 where an action is not on offer, or give lists of neighbours to "
            "world_from_graph, as a NetworkX graph"
        )
    try:
        table = np.array(np.ma.filled(transitions, NONE))
        states, width = table.shape
    except ValueError:
        raise InputError("a transition table has a row per state, and a column per action") from None
    limits.check_world("the transition table", states, width)
    seen = _observations_of(range(states), observations)
    indices, labels = encode(seen.values())
    names = tuple(map(str, range(width) if actions is None else actions))
    world = World(table, indices, tuple(seen), names, labels)
    if not len(world.moves):
        raise InputError("the transition table holds no moves")
    return world


def _attribute(graph: Any, kind: str, data: Mapping[str, Any], name: str) -> Any:
    """Return an edge's or node's value, or else GraphML's default, which NetworkX keeps apart."""
    for values in (data, graph.graph.get(f"{kind}_default", {})):
        value = values.get(name)
        if not is_missing(value) and not (isinstance(value, str) and not value):
            return value
    return None


def _positions(graph: Any, position: str) -> Array | None:
    nodes = [data for _, data in graph.nodes(data=True)]
    places = [_attribute(graph, "node", data, position) for data in nodes]
    if all(place is not None for place in places):
        try:
            return np.array(places, dtype=float).reshape(len(places), 2)
        except (TypeError, ValueError):
            raise InputError(f"each node's {position!r} must be a pair of numbers") from None
    pairs = [[_attribute(graph, "node", data, axis) for axis in "xy"] for data in nodes]
    numeric = all(isinstance(value, Real) for pair in pairs for value in pair)
    return np.array(pairs, dtype=float) if numeric else None


def world_from_graph(
    graph: Any, *, action: str = "action", observation: str = "observation", position: str = "pos"
) -> World:
    """Make a world from a NetworkX graph. The keywords name its edge and node attributes.

    An edge with no action gets one of its own, such as "a-to-b". An undirected edge leads both ways.
    If no node has an observation, every node looks different. GraphML's defaults count, and NaN is no value.
    """
    if not hasattr(graph, "is_directed"):
        raise InputError(f"expected a NetworkX graph, not {type(graph).__name__}")
    limits.check_labels("the graph", "state", len(graph))
    names = {node: str(node) for node in graph}  # an edge may spell node 1 as 1.0
    moves, unnamed = [], 0
    for state, target, data in graph.edges(data=True):
        name, ends = _attribute(graph, "edge", data, action), (names[state], names[target])
        if name is not None and not graph.is_directed():
            raise InputError(
                f"the edge between {state!r} and {target!r} has an action but no direction; "
                "use a DiGraph, or a file's directed edges"
            )
        ways = [ends] if graph.is_directed() else [ends, ends[::-1]]
        moves += [(a, f"{a}-to-{b}" if name is None else str(name), b) for a, b in ways]
        unnamed += name is None
    seen = {node: _attribute(graph, "node", data, observation) for node, data in graph.nodes(data=True)}
    given = seen if any(value is not None for value in seen.values()) else None
    world = world_of_moves(
        "the graph", moves, _observations_of(list(graph), given), _positions(graph, position)
    )
    if 0 < unnamed < (edges := graph.number_of_edges()):
        warn(
            f"the {action} is missing on {unnamed:,} of the graph's {edges:,} edges, so each got one of its own"
        )
    return world
