"""World files: an edge table, a graph, or a maze drawn as text."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike
from pocml_snn.readers.drawings import read_maze, refuse_lists, refuse_numbers
from pocml_snn.readers.graph_files import (
    BOTH_WAYS,
    EDGE_LIST_SUFFIXES,
    edge_list,
    lists_both_ways,
    markup_graph,
    world_of_graph_file,
)
from pocml_snn.readers.graphs import Move, world_of_moves
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.numbers import NOT_AVAILABLE, numbers
from pocml_snn.readers.table import (
    Layout,
    MissingHeaderError,
    Table,
    checked_columns,
    find_header,
    header_key,
    read_table,
)
from pocml_snn.readers.text import format_of, open_text
from pocml_snn.worlds.world import World

EDGES = Layout(
    "an edge table",
    {
        "state": ("state", "node|from|source", "src|node_?1|u|from_?node"),
        "action": ("action",),
        "next_state": ("next_?state", "next_?node|next|to|target", "dst|node_?2|v|to_?node"),
        "observation": ("observation", "obs|state_observation"),
        "next_observation": ("next_?observation", "next_?obs|next_state_observation"),
        "x": ("x",),
        "y": ("y",),
        "type": ("type",),
    },
    needs=(("state", "next_state"),),
)
TABLE_SUFFIXES = (".csv", ".tsv")
OTHER_GRAPHS = (".dot", ".gexf", ".gv", ".json", ".mtx", ".net", ".xml", ".yaml", ".yml")


def _observations(table: Table, states: list[str], targets: list[str]) -> dict[str, str]:
    first_rows: dict[str, int] = {}
    for column in (states, targets):
        for index, state in enumerate(column):
            if state:
                first_rows.setdefault(state, index)
    seen: dict[str, tuple[str, int]] = {}
    for role, owners in (("observation", states), ("next_observation", targets)):
        for index, label in enumerate(table.labels(role, allow_empty=True) if role in table.cells else []):
            if not label or not owners[index]:
                continue
            earlier, row = seen.setdefault(owners[index], (label, table.rows[index]))
            if earlier != label:
                hint = "; if this column is seen after the move, name it next_observation"
                raise table.error(
                    index,
                    f"state {shown(owners[index])} shows {shown(label)}, but {shown(earlier)} on row {row}"
                    + (hint if role == "observation" else ""),
                )
    for state, index in first_rows.items():
        if seen and state not in seen:
            raise table.error(
                index,
                f"state {shown(state)} has no observation; give it a row, with no action if it has none",
            )
    return {state: seen[state][0] if seen else state for state in first_rows}


def _positions(table: Table, states: list[str], order: list[str]) -> Array | None:
    if not {"x", "y"} <= table.cells.keys():
        return None
    places: dict[str, tuple[float, float]] = {}
    for index, place in enumerate(zip(numbers(table, "x"), numbers(table, "y"), strict=True)):
        if all(map(math.isfinite, place)) and places.setdefault(states[index], place) != place:
            raise table.error(index, f"state {shown(states[index])} has another x and y on an earlier row")
    return np.array([places[state] for state in order]) if len(places) == len(order) else None


def _unnamed_moves(table: Table, states: list[str], targets: list[str]) -> list[tuple[int, Move]]:
    """Give each edge an action of its own, and say which ways the edges were taken to lead."""
    edges = {index: pair for index, pair in enumerate(zip(states, targets, strict=True)) if pair[1]}
    directed = header_key(table.names["next_state"]).startswith("next")
    typed = all(header_key(cell) in ("directed", "undirected") for cell in table.cells.get("type", [""]))
    directed = directed or typed or lists_both_ways(table.path, edges.values())
    kinds = [header_key(cell) for cell in table.cells.get("type", [""] * len(states))]  # as Gephi writes it
    one_way = {index: {"directed": True, "undirected": False}.get(kinds[index], directed) for index in edges}
    ways = {"each leads one way" if one else BOTH_WAYS for one in one_way.values()}
    if ways:
        warn(
            f"{table.path} has no action column (--column action=NAME), so each edge has an action of its own, "
            f"and {ways.pop() if len(ways) == 1 else 'leads as its type says'}"
        )
    return [
        (index, (a, f"{a}-to-{b}", b))
        for index, pair in edges.items()
        for a, b in ([pair] if one_way[index] else [pair, pair[::-1]])
    ]


def _named_moves(
    table: Table, states: list[str], targets: list[str], gaps: frozenset[str]
) -> list[tuple[int, Move]]:
    moves = []
    for index, (action, target) in enumerate(
        zip(table.labels("action", allow_empty=True), targets, strict=True)
    ):
        if bool(target) != bool(action) and (target or action not in gaps):
            raise table.error(index, f"the {'next_state' if action else 'action'} is empty")
        if target:
            moves.append((index, (states[index], action, target)))
    return moves


def _world_of_edges(table: Table) -> World:
    states, targets = table.labels("state"), table.labels("next_state", allow_empty=True)
    named = "action" in table.cells
    # R writes a dead end's empty cells as NA. That is a state's name only if it has a row, or a real move to it.
    actions = table.labels("action", allow_empty=True) if named else targets
    reached = {target for action, target in zip(actions, targets, strict=True) if action != target}
    gaps = NOT_AVAILABLE.intersection(targets).difference(states, reached)
    targets = ["" if target in gaps else target for target in targets]
    moves = _named_moves(table, states, targets, gaps) if named else _unnamed_moves(table, states, targets)
    observations = _observations(table, states, targets)
    loose = {move[0] for _, move in moves} ^ {move[2] for _, move in moves}
    table.check_twins("state", observations, loose)
    if not named and (marks := NOT_AVAILABLE.intersection(states)):
        warn(f"{table.path}: {min(marks)!r} was read as the name of a state")
    return world_of_moves(
        table.path,
        [move for _, move in moves],
        observations,
        _positions(table, states, list(observations)),
        lambda move: f"row {table.rows[moves[move][0]]}",
    )


def _world_in(path: Path, names: Mapping[str, str], encoding: str | None) -> World:
    locate = partial(find_header, path, layout=EDGES, columns=names)
    if format_of(path) != "text":
        return _world_of_edges(read_table(path, locate))
    with open_text(path, encoding) as file:
        text = file.read()
    lines, suffix = text.split("\n"), path.suffix.lower()
    if (graph := markup_graph(path, text)) is not None:
        return world_of_graph_file(path, graph, names)
    if suffix in OTHER_GRAPHS:
        raise InputError(f"{path}: {suffix} is not read; save the graph as GraphML, GML or a table of edges")
    # Before the search for a header, which the words of a comment could satisfy.
    if "state" in names or (graph := edge_list(path, lines, certain=False)) is None:
        try:
            return _world_of_edges(read_table(path, locate, encoding, quiet=True))
        except MissingHeaderError:
            if suffix not in EDGE_LIST_SUFFIXES:
                refuse_numbers(path, lines)
                if suffix in TABLE_SUFFIXES:
                    raise
                refuse_lists(path, lines)
                return read_maze(path, lines)
        graph = edge_list(path, lines, certain=True)
    return world_of_graph_file(path, graph, names, is_list=True)


def in_pieces(world: World, *, lone: bool = True) -> str | None:
    """Say so if no moves join some states to the rest. With `lone`, a state with no moves counts as a piece."""
    from scipy.sparse import csgraph, csr_matrix  # late, since it is slow to import

    (states, _, targets), count = world.moves.T, len(world.state_labels)
    joined = csr_matrix((np.ones(len(states)), (states, targets)), shape=(count, count))
    counted = np.arange(count) if lone else states
    _, firsts = np.unique(csgraph.connected_components(joined, directed=False)[1][counted], return_index=True)
    apart = " and ".join(shown(world.state_labels[state]) for state in counted[firsts[:2]])
    return f"the world falls into {len(firsts):,} pieces; no moves join {apart}" if len(firsts) > 1 else None


def read_world(
    path: PathLike, *, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> World:
    """Read a world from an edge table, an edge list, GraphML, GML, or a maze drawn as text.

    An edge table has the columns `state`, `action` and `next_state`. It may add `observation` (seen
    in `state`) or `next_observation`, and the state's `x` and `y`. `columns` maps these roles to
    other names. A drawing has `#` for a wall, and a letter for what is seen in each open cell.
    `encoding` names that of a text file, if it is not UTF-8, UTF-16, UTF-32 or Windows-1252.

    In a table, `source` and `target`, or `from` and `to`, also name the states. A row with no move gives a dead
    end's observation.

    In a drawing, `+`, `-`, `|` and box-drawing characters are walls too. A space is an open cell that shows `.`,
    unless every second column is one. The open cells must be connected, and are numbered row by row over the
    smallest rectangle that holds them. Text with no walls is refused if it could be something else, and a border of
    `#` settles that. Rooms drawn as `+--+--+` are refused.

    In a graph, edges may have an `action`, which needs a directed graph, and nodes an `observation`, an `x` and a
    `y`. An edge list has two nodes to a row, and perhaps NetworkX's `{'action': 'on'}` or a weight, which is
    ignored. Its edges lead both ways, unless it has actions, a column `next_state` or a `type` of `Directed`, or
    lists some pair in both orders. Name the file `.edgelist` if it has two nodes only, falls into pieces or has
    whole weights other than 1, and `.adjlist` if a row is a node and its neighbours.
    """
    world = _world_in(Path(path), checked_columns(columns), encoding)
    if fault := in_pieces(world):
        warn(f"{path}: {fault}")
    return world
