import numpy as np
import pytest

from pocml_snn._support.errors import InputError
from pocml_snn.readers import read_world, world_from_graph, world_from_table
from pocml_snn.worlds.builtin import two_tunnel_maze

EDGES = "state,action,next_state,observation\n"


def moves(world):
    return {(world.state_labels[s], world.action_labels[a], world.state_labels[t]) for s, a, t in world.moves}


def seen(world):
    return dict(
        zip(world.state_labels, (world.observation_labels[o] for o in world.observations), strict=True)
    )


@pytest.mark.parametrize(
    "drawing",
    [
        "abc\nt#t\ne#f",
        "\n  #####\r\n  #abc#  \r\n  #t#t#\r\n  #e#f#\r\n  #####\r\n\r\n",
        "# # # # #\n# a b c #\n# t # t #\n# e # f #\n# # # # #\n",
        "┌───┐\n│abc│\n│t█t│\n│e█f│\n└───┘\n",
    ],
)
def test_a_drawing_of_the_two_tunnel_maze_is_that_maze(saved, drawing):
    world, built_in = read_world(saved(drawing, "maze.txt")), two_tunnel_maze()
    assert moves(world) == moves(built_in)
    assert "".join(seen(world).values()) == "abcttef"
    assert (world.positions == built_in.positions).all()


def test_spaces_are_corridors_unless_walled_in(saved):
    world = read_world(saved("#######\n#a b# #\n#######\n", "maze.txt"))
    assert seen(world) == {"0": "a", "1": ".", "2": "b"}


def test_an_edge_table_with_a_dead_end_and_positions(saved):
    world = read_world(saved("State;Action;Next state;Observation;x;y\n007;go;NA;red;0,5;1\nNA;;;red;2;3\n"))
    assert moves(world) == {("007", "go", "NA")}
    assert seen(world) == {"007": "red", "NA": "red"}
    assert world.positions.tolist() == [[0.5, 1], [2, 3]]


def test_observations_may_belong_to_the_next_state_or_be_absent(saved):
    table = "state,action,next_state,{}\na,go,b,blue\nb,go,a,red\n"
    assert seen(read_world(saved(table.format("next_observation")))) == {"a": "red", "b": "blue"}
    assert seen(read_world(saved(table.format("notes"), "edges.txt"))) == {"a": "a", "b": "b"}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (EDGES + "a,go,b,x\nb,go,a,y\na,go,a,x\n", "w.csv", "row 4: 'go' leads from 'a' to 'a'.*on row 2"),
        (EDGES + "a,go,b,x\nb,go,a,y\na,stay,a,z\n", "w.csv", "row 4: state 'a' shows 'z', but 'x' on row 2"),
        (EDGES + "a,go,b,x\n", "w.csv", "row 2: state 'b' has no observation"),
        (EDGES + "a,go,,x\n", "w.csv", "row 2: the next_state is empty"),
        (EDGES + "a,,,x\n", "w.csv", "no moves"),
        ("state,action\na,go\n", "w.csv", "no next_state column"),
        ("state,action\na,go\n", "w.txt", "row 1: .*edge table"),
        ("abc\n###\n#d#\n", "w.txt", "row 3: 'd' in column 2 is cut off"),
        ("###\n#a#\n###\n", "w.txt", "no moves"),
        ("\n \n", "w.txt", "is empty"),
        pytest.param(("a" * 200 + "\n") * 200, "w.txt", "40,000 different states.*GB", id="too large"),
    ],
)
def test_a_faulty_world_gets_its_row_and_cause(saved, content, name, message):
    with pytest.raises(InputError, match=message):
        read_world(saved(content, name))


def test_a_transition_table_as_an_array_or_a_dictionary():
    array = world_from_table(np.array([[1, -1], [-1, 0]]), ["red", "red"], actions=["on", "back"])
    nested = world_from_table({0: {"on": 1}, 1: {"back": 0}}, {1: "red", 0: "red"})
    assert moves(array) == moves(nested) == {("0", "on", "1"), ("1", "back", "0")}
    assert seen(array) == seen(nested) == {"0": "red", "1": "red"}


@pytest.mark.parametrize(
    "arguments",
    [([1, 0],), ([[1], [0, 1]],), ([[2], [0]],), ([[0.5]],), ([[-1]],), ([[1], [0]], ["a"]), ({"a": "b"},)],
)
def test_a_faulty_transition_table_is_refused(arguments):
    with pytest.raises(InputError):
        world_from_table(*arguments)


def test_lists_of_neighbours_are_not_a_transition_table():
    with pytest.raises(InputError, match=r"rows have from 0 to 2 entries.*Put -1"):
        world_from_table([[1, 2], [], []])


def test_networkx_graphs():
    networkx = pytest.importorskip("networkx")
    assert moves(world_from_graph(networkx.path_graph(2))) == {("0", "0-to-1", "1"), ("1", "1-to-0", "0")}
    graph = networkx.MultiDiGraph([("a", "b", {"action": "walk"}), ("a", "b", {"action": "run"})])
    graph.add_node("a", observation="red", pos=(0, 1))
    with pytest.raises(InputError, match="'b' has no observation"):
        world_from_graph(graph)
    graph.add_node("b", observation="blue", pos=(2, 3))
    world = world_from_graph(graph)
    assert moves(world) == {("a", "walk", "b"), ("a", "run", "b")}
    assert seen(world) == {"a": "red", "b": "blue"}
    assert world.positions.tolist() == [[0, 1], [2, 3]]
    with pytest.raises(InputError, match="use a DiGraph"):
        world_from_graph(graph.to_undirected())
