"""GraphML, GML and edge lists with no header, through NetworkX."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.readers.graphs import world_from_graph
from pocml_snn.readers.notes import listed, reading, shown, warn
from pocml_snn.readers.table import header_key, tidy
from pocml_snn.worlds.world import World

EDGE_LIST_SUFFIXES = (".edgelist", ".edges", ".el")
NODE, GAP = r"([^\s,;#|{}]+)", r"(?:\s*[,;]\s*|\s+)"
EDGE = re.compile(
    rf"{NODE}{GAP}{NODE}(?:{GAP}(?:(\{{.*\}})|([+-]?\d*\.?\d+(?:[eE][+-]?\d+)?)))?[,;]*(?:\s+#.*\w.*)?"
)
BOTH_WAYS = "each leads both ways (for one-way moves, give a table with state, action and next_state)"


def lists_both_ways(path: Path, edges: Collection[tuple[str, str]]) -> bool:
    """A list that gives some pair in both orders means the order of each, unless that makes a trap of it."""
    import networkx  # late, since it is slow to import

    pairs = set(edges)
    twice = sorted(pair for pair in pairs if pair[0] != pair[1] and pair[::-1] in pairs)
    graph = networkx.DiGraph(list(pairs))
    if twice and networkx.number_strongly_connected_components(
        graph
    ) > networkx.number_weakly_connected_components(graph):
        raise InputError(
            f"{path} lists {' and '.join(map(shown, twice[0]))} in both orders, and other pairs in one. If every edge "
            "leads both ways, list each once; if each leads one way, add the header state, next_state"
        )
    return bool(twice)


def markup_graph(path: Path, text: str) -> Any:
    """Return the graph of a GraphML, GML or .adjlist file, or `None` if it is none of them."""
    import networkx  # late, since it is slow to import

    suffix, start = path.suffix.lower(), text[:4096]
    if suffix == ".graphml" or "<graphml" in start:
        with reading(path, "GraphML"):
            return networkx.parse_graphml(text.lstrip())
    if suffix == ".adjlist":
        with reading(path, "an adjacency list"):
            return networkx.parse_adjlist(filter(str.strip, text.split("\n")))
    if suffix != ".gml" and not re.search(r"^graph\s*\[", start, re.MULTILINE):
        return None
    with reading(path, "GML"):
        graph = networkx.parse_gml(text, label=None)
        labels = dict(graph.nodes(data="label"))
        named = None not in labels.values() and len(set(map(str, labels.values()))) == len(graph)
        return networkx.relabel_nodes(graph, labels) if named else graph


def edge_list(path: Path, lines: list[str], *, certain: bool) -> Any:
    """Return the graph of two nodes to a row, with perhaps a weight or NetworkX's {attributes}.

    Unless `certain`, the rows might be a header and a table, or a narrow drawing. They count as edges only if
    they join up into one graph, and otherwise give `None`.
    """
    import networkx

    edges = []
    for number, line in enumerate(map(tidy, lines), 1):
        if line.strip(",;") and not line.startswith(("#", "%")):
            edge = EDGE.fullmatch(line.replace('"', "") if "{" not in line else line)
            if edge and all(any(map(str.isalnum, node)) for node in edge.groups()[:2]):
                edges.append(edge)
            elif certain:
                raise InputError(
                    f"{path}, row {number}: expected two nodes, and perhaps a weight or {{attributes}}"
                )
            else:
                return None
    pairs, attributes = [(edge[1], edge[2]) for edge in edges], any(edge[3] for edge in edges)
    if not (certain or attributes):
        joined, weighted = networkx.Graph(pairs), {bool(edge[4]) for edge in edges}
        if len(joined) < 3 or len(weighted) > 1 or not networkx.is_connected(joined):
            return None
        # Three columns of whole numbers could as well be a grid, or a state, an action and a next state.
        weights = {edge[4] for edge in edges}
        if weighted == {True} and not any("." in weight for weight in weights):
            plain = not networkx.number_of_selfloops(joined) and len(set(pairs)) == len(pairs)
            if weights != {"1"} or not plain:
                return None
    with reading(path, "an edge list"):
        rows = [f"{edge[1]} {edge[2]} {edge[3] or ''}" for edge in edges]
        return networkx.parse_edgelist(rows, comments=None, create_using=networkx.MultiDiGraph)


def _attribute_names(path: Path, graph: Any, columns: Mapping[str, str]) -> dict[str, str]:
    """Find the attributes for the action and the observation, in any letter case."""
    for role in columns.keys() - {"action", "observation"}:
        raise unknown_name("role for an attribute of a graph", role, ("action", "observation"))
    found = {}
    for role, kind, items in (("action", "edge", graph.edges), ("observation", "node", graph.nodes)):
        tables = [graph.graph.get(f"{kind}_default", {}), *(item[-1] for item in items(data=True))]
        known = list(dict.fromkeys(str(name) for table in tables for name in table))
        wanted = columns.get(role, role)
        same = [name for name in known if header_key(name) == header_key(wanted)]
        found[role] = wanted if wanted in same or not same else same[0]
        if not same and role in columns:
            raise InputError(f"{path} has no {kind} attribute {wanted!r}; it has {listed(known) or 'none'}")
        others = [name for name in known if name not in ("id", "key", "weight", "x", "y", "pos")]
        if not same and (others := [name for name in others if (kind, name) != ("node", "label")]):
            warn(f"{path} has no {role}s; if they are in {listed(others)}, give --column {role}=NAME")
    return found


def world_of_graph_file(
    path: Path, graph: Any, columns: Mapping[str, str], *, is_list: bool = False
) -> World:
    with reading(path, "a graph with one value to an attribute", hush=False):
        names = _attribute_names(path, graph, columns)
        named = any(names["action"] in data for *_, data in graph.edges(data=True))
        directed = not is_list or named or lists_both_ways(path, list(graph.edges()))
        for _, data in graph.nodes(data=True):
            if isinstance(data.get("pos"), str):  # GraphML cannot hold a pair, so writers spell it out
                del data["pos"]
        try:
            world = world_from_graph(graph if directed else graph.to_undirected(), **names)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if is_list and not named:
        ways = "each leads one way, since some are listed in both" if directed else BOTH_WAYS
        warn(
            f"{path} was read as a list of {graph.number_of_edges():,} edges between {len(graph):,} states; {ways}"
        )
    return world
