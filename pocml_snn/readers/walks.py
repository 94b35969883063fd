"""Walk files, and bare sequences of nodes in a known world."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike
from pocml_snn.readers import limits
from pocml_snn.readers.action_rows import CLOSERS, OPENERS, Actions, as_led_to
from pocml_snn.readers.move_logs import ENDINGS, OUTCOMES, TRUTH, as_visits
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.numbers import NOT_AVAILABLE, numbers
from pocml_snn.readers.sense_columns import sense_names, senses_of, walk_header
from pocml_snn.readers.sheets import open_sheets
from pocml_snn.readers.table import (
    Layout,
    MissingHeaderError,
    Table,
    checked_columns,
    read_table,
    tidy,
)
from pocml_snn.worlds.walk import UNLABELLED, Walk, encode, translate
from pocml_snn.worlds.world import World

WALK = Layout(
    "a walk",
    {
        "episode": ("episode", "episodes|episode_id|bout"),
        "action": ("action", "actions"),
        "observation": ("observation", "observations|obs"),
        "state": ("state", "states|nodes?"),
        "label": (),  # of the senses
        **ENDINGS,
        **OUTCOMES,
    },
    needs=(("action", "observation"), ("state",)),
)
REWARDED_WALK = replace(WALK, roles={**WALK.roles, "reward": ("reward", "rewards|rewarded|reward_.+")})


def _rewards(table: Table) -> Array:
    """An empty cell is no reward, and yes or true is one of 1."""
    cells = [tidy(cell).casefold() for cell in table.cells["reward"]]
    if set(cells) <= TRUTH.keys():
        return np.array([TRUTH[cell] for cell in cells], dtype=float)
    rewards = numbers(table, "reward")
    for index in np.flatnonzero(np.isinf(rewards))[:1]:
        raise table.error(index, "the reward is infinite")
    return np.nan_to_num(rewards)


def _headless_nodes(path: Path, world: World, encoding: str | None) -> Table | None:
    """Read a file of nothing but the world's nodes: one to a row, or one episode to a row."""
    known = set(world.state_labels)
    with open_sheets(path, encoding, quiet=True) as sheets:
        for sheet in sheets:
            first = next(filter(None, ([*filter(None, map(tidy, cells))] for _, cells in sheet.top)), [])
            if first and first[0] in known:
                visits = [(row, cell) for row, cells in sheet.rows_after(0) for cell in cells if tidy(cell)]
                limits.check_rows(path, len(visits))
                rows = [row for row, _ in visits]
                columns = {"state": [cell for _, cell in visits]}
                if len(set(rows)) < len(rows):
                    columns["episode"] = list(map(str, rows))
                return Table(path, rows, columns, {})
    return None


def _without_marks(table: Table) -> Table:
    """Empty the cells that a program filled with its mark for "missing", such as R's NA.

    Any mark could be a label. The first row has no move, so a mark in its action shows which one this file uses.
    """
    if "action" not in table.cells:
        return table
    cells, mark = dict(table.cells), tidy(table.cells["action"][0])
    if mark in NOT_AVAILABLE:
        for role in cells.keys() & {"action", "state", "observation"}:
            cells[role] = ["" if tidy(cell) == mark else cell for cell in cells[role]]
        if "observation" in cells and not any(cells.get("state", "none")):
            del cells["state"]
        for role in sorted(cells.keys() & {"state", "observation"}):
            if mark in (labels := list(map(tidy, table.cells[role]))):
                raise table.error(
                    labels.index(mark),
                    f"the {role} is {mark!r}, which is this file's mark for a missing action. Fill it in; "
                    "or, if it is a label, leave the cells with no action empty",
                )
    elif mark and mark.lower() in OPENERS | CLOSERS and "episode" not in cells:
        later = list(map(tidy, cells["action"][1:]))
        if mark in later:
            raise table.error(
                later.index(mark) + 1,
                f"{mark!r} may be a move, or may part two episodes. Add an episode column, "
                "or leave the cells with no action empty",
            )
    return replace(table, cells=cells)


def _warn_of_marks(table: Table, actions: list[str], starts: Array) -> None:
    moves = [action for action, start in zip(actions, starts.tolist(), strict=True) if not start]
    for mark in sorted(NOT_AVAILABLE.intersection(moves)):
        warn(
            f"{table.path}: {mark!r}, on {moves.count(mark):,} rows, was read as an action; no move is an empty cell"
        )


def _check_numbered(table: Table, episodes: list[str]) -> None:
    """Among numbered episodes, a lone cell such as NaN or #REF! would cut one in two."""
    counts = Counter(filter(None, episodes))
    odd = [name for name in counts if not re.fullmatch(r"-?[0-9.]+", name)]
    if (
        len(odd) == 1 < len(counts)
        and (counts[odd[0]] == 1 or odd[0] in NOT_AVAILABLE)
        and counts.total() > len(counts)
    ):
        raise table.error(
            episodes.index(odd[0]), f"the episode {shown(odd[0])} is not a number, as the others are"
        )


def _episode_starts(table: Table, actions: list[str] | None) -> Array:
    starts = np.arange(len(table.rows)) == 0
    if "episode" not in table.cells:
        return starts if actions is None else starts | np.array([not action for action in actions])
    episodes = table.labels("episode", allow_empty=True)
    _check_numbered(table, episodes)
    named = [episode for episode in episodes if episode]
    named_once = len(named) == len(set(named))  # as merged cells are: on each episode's first row only
    current = ""
    ended: dict[str, int] = {}
    for index, episode in enumerate(episodes):
        if not episode and not named_once:
            raise table.error(index, "the episode is empty")
        if episode and episode != current:
            if episode in ended and (actions is None or actions[index]):
                raise table.error(
                    index,
                    f"episode {shown(episode)} already ended on row {ended[episode]}; "
                    "keep each episode's rows together, under a name of its own",
                )
            ended[current] = table.rows[index - 1]
            current, starts[index] = episode, True
        elif actions is not None and not actions[index] and index:
            raise table.error(index, "the action is empty, but this is not the first row of an episode")
    return starts


def _rows_inside(table: Table, nodes: list[str], states: Array, starts: Array) -> Array:
    """Return the rows in the world. An episode may begin or end outside it, as at a maze's exit."""
    inside = np.flatnonzero(states != NONE)
    episodes = np.cumsum(starts)[inside]
    holes = inside[:-1][(np.diff(inside) > 1) & (np.diff(episodes) == 0)] + 1
    if len(holes) or not len(inside):
        index = int(holes[0]) if len(holes) else 0
        hint = "; labels are text, so 1.0 is not 1" if nodes[index].endswith(".0") else ""
        raise table.error(index, f"the world has no state {shown(nodes[index])}{hint}")
    return inside


def _actions_between(table: Table, world: World, rows: Array, states: Array, moved: Array) -> Array:
    """Return the action behind each move, which must be the only one between its two states."""
    ways: dict[tuple[int, int], list[int]] = {}
    for state, action, target in world.moves.tolist():
        ways.setdefault((state, target), []).append(action)
    actions, visited = np.full(len(rows), NONE), states.tolist()
    for at in np.flatnonzero(moved).tolist():
        move = (visited[at - 1], visited[at])
        options = ways.get(move, [])
        if len(options) == 1:
            actions[at] = options[0]
        elif options or move[0] != move[1]:
            between = "from {} to {}".format(*(shown(world.state_labels[state]) for state in move))
            if not options:
                raise table.error(rows[at], f"no action leads {between}; start a new episode after a gap")
            both = " and ".join(shown(world.action_labels[action]) for action in options[:2])
            raise table.error(rows[at], f"both {both} lead {between}; add an action column")
    return actions


def _walk_in_world(table: Table, world: World, named_actions: list[str] | None, starts: Array) -> Walk:
    nodes = table.labels("state")
    states = translate(*encode(nodes), world.state_labels)
    outside = list(dict.fromkeys(nodes[index] for index in np.flatnonzero(states == NONE)))
    rows = _rows_inside(table, nodes, states, starts)
    states, moved = states[rows], np.diff(np.cumsum(starts)[rows], prepend=0) == 0
    if named_actions is None:
        actions = _actions_between(table, world, rows, states, moved)
    else:
        actions = np.where(moved, translate(*encode(named_actions), world.action_labels)[rows], NONE)
        reached = world.transitions[np.roll(states, 1), actions]
        for at in np.flatnonzero(moved & ((actions == NONE) | (reached != states)))[:1]:
            action, index = shown(named_actions[rows[at]]), rows[at]
            between = f"from {shown(nodes[index - 1])} to {shown(nodes[index])}"
            raise table.error(index, f"in this world, {action} does not lead {between}")
    observations, labels = world.observations[states], world.observation_labels
    for role in table.cells.keys() & {"observation", "label"}:
        seen = table.labels(role)
        observations, labels = encode(seen[index] for index in rows)
    kept = ~moved | (actions != NONE)  # a node repeated frame after frame is one visit
    walk = Walk(
        actions[kept], observations[kept], world.action_labels, labels, states[kept], world.state_labels
    )
    if (senses := senses_of(table)) is not None:
        walk = walk.with_senses(senses[rows[kept]], sense_names(table))
    if "reward" in table.cells:
        paid = np.bincount(np.cumsum(kept) - 1, _rewards(table)[rows])
        walk = replace(walk, signals={**walk.signals, "reward": paid})
    if outside and walk.transitions:
        warn(
            f"{table.path}: left out {len(nodes) - len(rows):,} of {len(nodes):,} rows, at the start or end "
            f"of an episode, in a state that the world does not have: {', '.join(map(shown, outside[:5]))}"
        )
    return walk


def _walk_as_written(table: Table, actions: list[str] | None, starts: Array) -> Walk:
    states = None
    if "state" in table.cells and any(table.labels("state", allow_empty=True)):
        states = table.labels("state")
    if actions is None:
        if starts.all():
            raise InputError(f"{table.path} holds no moves, so there is nothing to learn from it")
        raise InputError(
            f"{table.path} has no action column, so it holds no moves to learn from. Name that column with "
            "--column action=NAME, or give the world that its states belong to (--world or --task)"
        )
    moves = [None if start else action for start, action in zip(starts.tolist(), actions, strict=True)]
    if (senses := senses_of(table)) is not None:
        labels = table.labels("label") if "label" in table.cells else [UNLABELLED] * len(moves)
        return Walk.from_labels(moves, labels, states).with_senses(senses, sense_names(table))
    return Walk.from_labels(
        moves, table.labels("observation" if "observation" in table.cells else "state"), states
    )


def read_walk(
    path: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    world: World | None = None,
    encoding: str | None = None,
    actions: Actions | None = None,
    rewards: bool = False,
) -> Walk:
    """Read a walk from a table, or a file of named arrays, with a row per visit.

    The roles are `episode`, `action`, `observation` and `state`; `columns` maps a role to the name
    of its column where the two differ. With a `world`, a sequence of states is enough: the actions
    and observations follow from it, and the walk takes the world's labels.
    `actions` says whether a row's action `led-to` it or was `taken-from` it, where the file does not show that.
    With no observation, the columns whose names begin with `sense` are the walk's senses, and `label` scores them.
    `encoding` names that of a text file, if it is not UTF-8, UTF-16, UTF-32 or Windows-1252.
    With `rewards`, any `reward` column becomes that signal. A reward is for the action on its row.

    The file shows whose an action is by the end of an episode that has none, or else by which reading makes moves
    repeat their outcomes. `bout` and `node` also name the episode and the state. With no `episode`, an empty action
    parts two episodes, and `NA` or the like is empty if it stands for the first missing action. With no
    `observation` and no senses, the state is what is seen.

    In a log from reinforcement learning, `terminated`, `truncated` or `done` marks an episode's last row, if there
    is no `episode`. `next_state` or `next_observation` gives its last visit, and shows where the next one begins.

    With a `world`, a file with no header holds one node or one episode per row. A repeated node is one visit,
    unless an action stays there. A node that the world lacks is left out at either end of an episode, and refused
    inside one.
    """
    path, layout = Path(path), REWARDED_WALK if rewards else WALK
    try:
        table = read_table(path, partial(walk_header, path, layout, checked_columns(columns)), encoding)
    except MissingHeaderError:
        if world is None or (headless := _headless_nodes(path, world, encoding)) is None:
            raise
        table = headless
    table = _without_marks(as_led_to(as_visits(table), actions, world))
    moves = table.labels("action", allow_empty=True) if "action" in table.cells else None
    starts = _episode_starts(table, moves)
    if moves:
        _warn_of_marks(table, moves, starts)
    if world is not None and "state" in table.cells:
        walk = _walk_in_world(table, world, moves, starts)
    else:
        walk = _walk_as_written(table, moves, starts)
        if "reward" in table.cells:
            walk = replace(walk, signals={**walk.signals, "reward": _rewards(table)})
    if not walk.transitions:
        raise InputError(
            f"{path} holds no moves, so there is nothing to learn from it: "
            f"no episode goes on to a second {'visit' if world is None else 'state of the world'}"
        )
    for kind in ("state", "observation", "action"):
        limits.check_labels(path, kind, len(getattr(walk, f"{kind}_labels")))
    return walk
