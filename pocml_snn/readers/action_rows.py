"""Whether a row's action is the move that led to it, or the one taken from it."""

from collections.abc import Set
from dataclasses import replace
from typing import Literal

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.readers.numbers import MISSING, NOT_AVAILABLE
from pocml_snn.readers.table import Table, tidy
from pocml_snn.worlds.walk import encode, translate
from pocml_snn.worlds.world import World

Actions = Literal["led-to", "taken-from"]
READINGS: tuple[Actions, Actions] = ("led-to", "taken-from")
# What people write where there is no move, on an episode's first row and on its last.
NO_MOVE = {*MISSING, *map(str.lower, NOT_AVAILABLE)}
OPENERS, CLOSERS = NO_MOVE | {"start", "reset", "begin", "init"}, NO_MOVE | {"end", "done", "terminal"}
FEWEST_REPEATS, MOST_STEPS_BACK = 10, 4


def first_rows(table: Table) -> Array:
    """Mark the first row of each episode that the episode column names."""
    firsts = np.arange(len(table.rows)) == 0
    names = list(map(tidy, table.cells.get("episode", ())))
    named = [row for row, name in enumerate(names) if name]
    firsts[named[1:]] = np.diff(encode(names[row] for row in named)[0]) != 0
    return firsts


def _by_ends(actions: list[str], firsts: Array, marks: tuple[Set[str], Set[str]]) -> Actions | None:
    """An episode has one row more than it has moves, so one of its ends has one of the `marks` for no move."""
    lasts = np.roll(firsts, -1)
    opened, closed = (
        np.mean([actions[row].lower() in known for row in np.flatnonzero(ends)])
        for ends, known in zip((firsts & ~lasts, lasts & ~firsts), marks, strict=True)
    )
    return None if opened == closed else READINGS[int(closed > opened)]


def _surprises(contexts: Array, outcomes: Array) -> tuple[float, int]:
    """Return how often a context has another outcome than the time before, and of how many repeats."""
    order = np.argsort(contexts, kind="stable")
    again = np.diff(contexts[order]) == 0
    return float((np.diff(outcomes[order]) != 0)[again].mean()) if again.any() else 1.0, int(again.sum())


def _paired(left: Array, right: Array) -> Array:
    return np.unique(left.astype(np.int64) * (right.max() + 1) + right, return_inverse=True)[1]


def _by_outcomes(seen: Array, actions: Array, moved: Array) -> Actions | None:
    """Under the right reading, the same move from the same place has the same outcome, far more often."""
    # An action that follows from its own row's place says nothing about when it was made.
    if _surprises(seen, actions)[0] < 0.1:
        return None
    before, usable, contexts = np.roll(seen, 1), moved, [np.zeros_like(seen)] * 2
    moves = [_paired(before, actions), _paired(before, np.roll(actions, 1))]
    for back in range(MOST_STEPS_BACK):  # places that look alike are told apart by the steps before
        usable = usable & np.roll(moved, back)
        contexts = [
            _paired(context, np.roll(move, back)) for context, move in zip(contexts, moves, strict=True)
        ]
        rates, repeats = zip(
            *(_surprises(context[usable], seen[usable]) for context in contexts), strict=True
        )
        if min(repeats) >= FEWEST_REPEATS and max(rates) > 1.5 * min(rates) + 1.5 / np.sqrt(min(repeats)):
            return READINGS[int(np.argmin(rates))]
    return None


def _by_world(world: World, nodes: list[str], named: list[str], moved: Array) -> Actions:
    """The reading that the world contradicts less. What it still contradicts is refused later, with the row."""
    states = translate(*encode(nodes), world.state_labels)
    actions = translate(*encode(named), world.action_labels)
    legal = [
        (moved & (made != NONE) & (world.transitions[np.roll(states, 1), made] == states)).sum()
        for made in (actions, np.roll(actions, 1))
    ]
    return READINGS[int(np.argmax(legal))]


def _reading_of(table: Table, actions: list[str], firsts: Array, world: World | None) -> Actions:
    if firsts.all() or len(set(actions)) == 1:
        return "led-to"  # both readings give one walk
    for marks in ({""}, {mark.lower() for mark in NOT_AVAILABLE}):
        if reading := _by_ends(actions, firsts, (marks, marks)):
            return reading
    roles = [role for role in ("state", "observation", "label") if role in table.cells]
    if world is not None and "state" in roles:
        return _by_world(world, table.labels("state"), actions, ~firsts)
    for role in roles:
        if reading := _by_outcomes(encode(map(tidy, table.cells[role]))[0], encode(actions)[0], ~firsts):
            return reading
    # Last, since any word could be a move. A filler such as -1 is one of few actions, and is made nowhere else.
    made = {action.lower() for action, first in zip(actions, firsts, strict=True) if not first}
    fillers = {actions[0].lower()} - made if 10 * len(made) ** 2 < len(actions) else set()
    if reading := _by_ends(actions, firsts, (OPENERS | fillers, CLOSERS)):
        return reading
    raise InputError(
        f"{table.path} does not show whether a row's action led to it, or was taken from it. Give --actions "
        "led-to or --actions taken-from, or leave the action empty on each episode's first or last row"
    )


def as_led_to(table: Table, reading: str | None, world: World | None) -> Table:
    """Return the table with each action on the row that it led to. With no `reading`, the file must tell."""
    if reading is not None and (not isinstance(reading, str) or reading not in READINGS):
        raise unknown_name("reading of actions", reading, READINGS)
    if "action" not in table.cells:
        return table
    cells, firsts = table.cells["action"], first_rows(table)
    actions = list(map(tidy, cells))
    if (reading or _reading_of(table, actions, firsts, world)) == "led-to":
        return table
    if "episode" in table.cells:
        for row in np.flatnonzero(~np.roll(firsts, -1) & [not action for action in actions])[:1]:
            raise table.error(row, "the action is empty, but this is not the last row of an episode")
    # The last row's mark for "no move" goes to the first, where it shows which mark the file uses.
    opener = cells[-1] if actions[-1].lower() in CLOSERS else ""
    moved = ["" if first else cell for first, cell in zip(firsts.tolist()[1:], cells, strict=False)]
    paid = {"reward": ["", *table.cells["reward"][:-1]]} if "reward" in table.cells else {}  # with its move
    return replace(table, cells=table.cells | {"action": [opener, *moved]} | paid)
