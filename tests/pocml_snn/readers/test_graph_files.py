import io
import warnings
from contextlib import suppress

import networkx
import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn import InputError
from pocml_snn.readers import InputWarning, read_world, world_from_graph, world_from_table

pytestmark = pytest.mark.filterwarnings("error:(?!the test walk):pocml_snn.readers.InputWarning")
ONE_WAY = {(str(a), f"{a}-to-{(a + 1) % 4}", str((a + 1) % 4)) for a in range(4)}
RING = ONE_WAY | {(b, f"{b}-to-{a}", a) for a, _, b in ONE_WAY}
DEFAULTS = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="n" for="node" attr.name="observation" attr.type="string"><default>grey</default></key>
<key id="e" for="edge" attr.name="action" attr.type="string"><default>next</default></key>
<graph edgedefault="directed"><node id="p"/><node id="q"><data key="n">red</data></node>
<edge source="p" target="q"/><edge source="q" target="p"><data key="e">back</data></edge></graph></graphml>"""


def moves(world):
    return {(world.state_labels[s], world.action_labels[a], world.state_labels[t]) for s, a, t in world.moves}


def rows(form):
    return "".join(form.format(a, (a + 1) % 4) + "\n" for a in range(4))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *(
            (rows(form), "w.txt")
            for form in ("{} {}", "{}\t{}", " {}  {} ", "{} {} {{}}", "{} {} 0.5", "{} {} 1")
        ),
        ("# edges from one node to the next\n\n" + rows("{} {}"), "w.txt"),
        ("# source target weight\n" + rows("{} {} 2.5"), "w.txt"),
        (rows("{} {} 7"), "w.edgelist"),
        (rows("{} {} {{'weight': 2}}"), "w.edgelist"),
        (rows("{},{}"), "w.csv"),
        (rows('"{}";"{}"'), "w.csv"),
        ("source,target\n" + rows("{},{}"), "w.csv"),
        ("From To\n" + rows("{} {}"), "w.edgelist"),
        ("Source,Target,Type\n" + rows("{},{},Undirected"), "w.csv"),
    ],
)
def test_edges_with_no_actions_are_a_ring_and_the_note_says_how(saved, text, name):
    with pytest.warns(InputWarning, match="both ways"):
        assert moves(read_world(saved(text, name))) == RING


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("Source,Target,Type\n" + rows("{},{},Directed"), set()),
        ("state,next_state\n" + rows("{},{}"), set()),
        (rows("{} {}") + "1 0\n", {("1", "1-to-0", "0")}),
    ],
)
def test_edges_that_show_a_direction_keep_it(saved, text, more):
    with pytest.warns(InputWarning, match="one way"):
        assert moves(read_world(saved(text, "w.txt"))) == ONE_WAY | more


def test_nodes_may_be_words_and_a_graph_in_pieces_is_pointed_out(saved):
    with pytest.warns(InputWarning, match="2 edges between 3 states"):
        assert read_world(saved("home fork\nfork food\n", "w.txt")).state_labels == ("home", "fork", "food")
    with pytest.warns(InputWarning) as notes:
        read_world(saved("a b\nc d\n", "w.edgelist"))
    assert "2 pieces" in str(notes[-1].message)


@pytest.mark.parametrize("kind", ["graphml", "gml", "edgelist"])
@pytest.mark.parametrize("suffix", [True, False])
def test_what_networkx_writes_is_read(tmp_path, kind, suffix):
    path, write = tmp_path / f"w.{kind if suffix else 'txt'}", getattr(networkx, f"write_{kind}")
    graph = networkx.MultiDiGraph([("é", "b", {"Action": "walk on"}), ("é", "b", {"Action": "run"})])
    graph.add_nodes_from(
        [("é", {"observation": "red", "x": 0, "y": 1}), ("b", {"observation": 7, "x": 2, "y": 3})]
    )
    write(graph, path)
    world = read_world(path)
    assert moves(world) == {("é", "walk on", "b"), ("é", "run", "b")}
    if kind != "edgelist":
        assert (world.observation_labels, world.positions.tolist()) == (("red", "7"), [[0, 1], [2, 3]])
        write(networkx.cycle_graph(4), path)
        assert moves(read_world(path)) == RING


def test_an_attribute_of_another_name_is_offered(tmp_path):
    networkx.write_gml(networkx.DiGraph([(0, 1, {"turn": "left"})]), path := tmp_path / "w.gml")
    with pytest.warns(InputWarning, match="in turn, give --column action="):
        read_world(path)
    assert read_world(path, columns={"action": "turn"}).action_labels == ("left",)
    with pytest.raises(InputError, match="no edge attribute 'move'; it has turn"):
        read_world(path, columns={"action": "move"})


def test_graphml_s_defaults_count(saved):
    path = saved(DEFAULTS, "w.graphml")
    for world in (read_world(path), world_from_graph(networkx.read_graphml(path))):
        assert moves(world) == {("p", "next", "q"), ("q", "back", "p")}
        assert world.observation_labels == ("grey", "red")


def test_nan_is_never_a_label():
    graph = networkx.DiGraph([(0, 1, {"action": "on"}), (1, 0, {"action": np.nan})])
    with pytest.warns(InputWarning, match="missing on 1 of the graph's 2 edges"):
        assert world_from_graph(graph).action_labels == ("on", "1-to-0")
    graph.add_nodes_from([(0, {"observation": "a"}), (1, {"observation": np.nan})])
    with pytest.raises(InputError, match="'1' has no observation"):
        world_from_graph(graph)
    with pytest.raises(InputError, match="name is missing"):
        world_from_graph(networkx.Graph([(0, np.nan)]))
    with pytest.raises(InputError, match="'1' has no observation"):
        world_from_table([[1], [0]], ["a", np.nan])
    from_a_frame = {0: {"on": 1.0, "back": np.nan}, 1: {"on": np.nan, "back": 0.0}}
    masked = np.ma.array([[1, 1], [0, 0]], mask=[[0, 1], [1, 0]])
    for world in (world_from_table(from_a_frame), world_from_table(masked, actions=["on", "back"])):
        assert moves(world) == {("0", "on", "1"), ("1", "back", "0")}


def test_r_s_na_at_a_dead_end_is_no_move(saved):
    assert moves(read_world(saved("state,action,next_state\na,go,b\nb,NA,NA\n"))) == {("a", "go", "b")}


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("0 0 0\n-1 -1 0\n0 0 0\n", "w.txt", "which number is a wall"),
        ("0 1 0 0\n0 1 0 1\n0 0 0 1\n", "w.txt", "which number is a wall"),
        ("0100\n0101\n0001\n", "w.txt", "which number is a wall"),
        ("0,1,0,0\n0,1,0,1\n", "w.csv", "which number is a wall"),
        ("[[0 1 0]\n [0 0 0]]\n", "w.txt", "which number is a wall"),
        ("# maze\n1.0e+00 0.0e+00 nan\n1.0e+00 1.0e+00 1.0e+00\n", "w.txt", "which number is a wall"),
        ("10 11 12\n13 14 15\n", "w.txt", "which number is a wall"),
        ("10 0 11\n11 1 12\n12 0 10\n", "w.txt", "header state, action"),
        ("0 1 3\n1 2\n2 3\n3\n", "w.txt", "list of edges"),
        ("a right b\nb left a\n", "w.txt", "header state, action"),
        ("see the notes.\nnot a maze!\n", "w.txt", "holds words"),
        ("p q 2\nq r 1\nr p 5\n", "w.txt", "drawing with no walls, or a list of edges"),
        ("p q -2\nq r 1\nr p 5\n", "w.txt", "drawing with no walls, or a list of edges"),
        ("# with weights\np q 2\nq r 1\n", "w.txt", "drawing with no walls, or a list of edges"),
        ("1 2 3\n2 3 4\n3 1 1\n", "w.txt", "drawing with no walls, or a list of edges"),
        ("p q r\nq p r\nr p q\n", "w.txt", "or of neighbours"),
        ("..X\nX..\n", "w.txt", "'X' could be one"),
        ("S.*.\n..*G\n....\n", "w.txt", r"'\*' could be one"),
        ("oowo\noowo\noooo\n", "w.txt", "'w' could be one"),
        ("+--+--+\n|     |\n+--+--+\n", "w.txt", "each character is a cell"),
        ("state,action,next_state\n0,go,1.0\n1,go,0\n", "w.csv", "'1' and '1.0' may be one state"),
        ("state,action,next_state\nhall,go,Den\nden,go,hall\n", "w.csv", "'den' and 'Den' may be one state"),
        ("a b\nb a\nb c\n", "w.edgelist", "'a' and 'b' in both orders, and other pairs in one"),
        ("XXXXX\nXabcX\nXXXXX\n", "w.txt", "border of 'X'"),
        ("o---o---o\n|       |\no---o---o\n", "w.txt", r"posts between walls must be \+, not 'o'"),
        ("*-*-*\n|   |\n*-*-*\n", "w.txt", r"posts between walls must be \+"),
        ("0 1\n1 2 3 4\n", "w.edgelist", "row 2: expected two nodes"),
        ("digraph { a -> b }", "w.dot", "save the graph as GraphML"),
        (DEFAULTS[:200], "w.graphml", "is not GraphML"),
        (DEFAULTS.replace('"directed"', '"undirected"'), "w.graphml", "w.graphml: .*no direction"),
        ("graph [ edge [ source 0 target 1 ] ]", "w.gml", "is not GML"),
    ],
)
def test_what_might_be_several_things_is_not_taken_for_a_drawing(saved, text, name, message):
    with pytest.raises(InputError, match=message):
        read_world(saved(text, name))


@pytest.mark.parametrize(
    ("text", "states"),
    [("1 2 3\n4 5 6\n", 6), ("a b\nc d\n", 4), ("...\n...\n", 6), ("#####\n#..X#\n#X..#\n#####\n", 6)],
)
def test_a_drawing_that_can_be_nothing_else_needs_no_walls(saved, text, states):
    assert len(read_world(saved(text, "w.txt")).state_labels) == states


@pytest.mark.parametrize("seed", range(20))
def test_a_list_of_any_graph_is_that_graph_or_is_refused(saved, seed):
    warnings.filterwarnings("ignore", ".*read as a list")
    random = np.random.default_rng(seed)
    graph = networkx.connected_watts_strogatz_graph(int(random.integers(4, 10)), 2, 0.5, seed=seed)
    graph = networkx.relabel_nodes(graph, dict(enumerate(random.choice(["abcdefghi", "012345678"]))))
    lists = {
        "edgelist": [[*edge, str(random.integers(1, 5))] for edge in graph.edges],
        "adjlist": [[node, *graph[node]] for node in graph],
    }
    for suffix, lines in lists.items():
        text = "".join(" ".join(line) + "\n" for line in lines)
        assert moves(read_world(saved(text, f"w.{suffix}"))) == moves(world_from_graph(graph))
        with suppress(InputError):
            assert moves(read_world(saved(text, "w.txt"))) == moves(world_from_graph(graph))


def test_a_world_in_pieces_is_walked_only_in_episodes(saved):
    warnings.filterwarnings("ignore", ".*pieces")
    path = saved("state,action,next_state\na,go,b\nb,go,a\nc,go,d\nd,go,c\n")
    with pytest.raises(InputError, match=r"2 pieces.*--episode-steps"):
        pocml.run(world=path, engine="rate")
    assert pocml.run(world=path, engine="rate", episode_steps=5, steps=200).summary["rate"]["accuracy"] == 1


def test_a_run_prints_what_it_read_before_it_trains(saved, tmp_path, capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("pocml_snn.Agent.learn", interrupt)
    track = "t,x (cm),y (cm)\n0,,\n" + "".join(f"{t},{abs(t % 40 - 20)},{t / 10}\n" for t in range(1, 102))
    for flags, printed in [
        (["--world", saved("abc\nd#d\n", "w.txt")], "World: 5 states, 8 moves, 4 actions, 4 observations"),
        (
            ["--walk", saved("action,obs\n" + "go,a\nup,b\n" * 5, "walk.csv"), "--actions", "led-to"],
            "Training walk: 7 moves, 1 episode,",
        ),
        (
            ["--track", saved(track), "--bins", 3],
            "arena 20 × 10 cm (x 0 to 20, y 0.1 to 10.1); frames kept 101",
        ),
    ]:
        assert main(["run", "--engine", "rate", "--out", str(tmp_path / "out"), *map(str, flags)]) == 1
        assert printed in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("a,go,A\nA,go,a\n", "'a' and 'A' are read as two different states"),
        ("a,go,b\nc,go,d\n", "2 pieces; no moves join 'a' and 'c'"),
    ],
)
def test_a_likely_slip_in_an_edge_table_is_named(saved, rows, note):
    with pytest.warns(InputWarning, match=note):
        read_world(saved("state,action,next_state\n" + rows))


def test_what_was_read_prints_on_any_terminal(saved, monkeypatch):
    monkeypatch.setattr("sys.stdout", screen := io.TextIOWrapper(io.BytesIO(), "ascii"))
    track = saved("t,нос_x,нос_y\n" + "".join(f"{t},{abs(t % 40 - 20)},0\n" for t in range(200)))
    pocml.run(track=track, body_part="нос", bins=3, engine="rate", epochs=1, progress=True)
    assert b"\\u043d" in screen.buffer.getvalue()
