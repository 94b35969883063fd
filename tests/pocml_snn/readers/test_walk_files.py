import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from pocml_snn._support.errors import InputError
from pocml_snn._support.files import write_csv
from pocml_snn.readers import InputWarning, limits, read_walk, world_from_table
from pocml_snn.worlds.builtin import grid, tree
from pocml_snn.worlds.walk import Walk

HEADER = "episode,action,observation,state\n"
CLEAN = HEADER + "0,,café,007\n0,right,NA,7\n0,left,dark red,1.0\n1,up,007,1\n1,up,null,7\n"
VISITS = [
    (None, "café", "007"),
    ("right", "NA", "7"),
    ("left", "dark red", "1.0"),
    (None, "007", "1"),
    ("up", "null", "7"),
]


def visits(walk):
    return [
        (None if a < 0 else walk.action_labels[a], walk.observation_labels[o], walk.state_labels[s])
        for a, o, s in zip(walk.actions, walk.observations, walk.states, strict=True)
    ]


SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "header's case": CLEAN.replace(HEADER, " Episode ,ACTION,Observation\xa0,State\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "title": ('"Mouse 5; state, of day 2\n\n' + CLEAN).encode(),
    "extra columns": "".join(f'"a,\nb",{line},x\n' for line in CLEAN.splitlines())
    .replace('"a,\nb"', "n", 1)
    .encode(),
    "repeated header": CLEAN.replace("1,up,007", HEADER + "1,up,007").encode(),
    "merged episode cells": CLEAN.replace("0,r", ",r")
    .replace("0,l", ",l")
    .replace("1,up,n", ",up,n")
    .encode(),
}


@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, form):
    assert visits(read_walk(saved(SAVED[form]))) == VISITS


def test_a_workbook_gives_the_text_that_it_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("walk")
    for row in (["Mouse 5"], [], ["Action", "Observation", "State"], [None, 7, 1], ["go", "=red", 2.0]):
        sheet.append(row)
    sheet["B4"].number_format, sheet["C4"].number_format = "000", "0.0"
    book.save(tmp_path / "walk.xlsx")
    assert visits(read_walk(tmp_path / "walk.xlsx")) == [(None, "007", "1.0"), ("go", "=red", "2")]


def test_columns_can_be_named_and_may_swap_roles(saved):
    path = saved("Move,state,observation\n,a,1\ngo,b,2\n")
    walk = read_walk(path, columns={"action": "move", "observation": "state", "state": "observation"})
    assert visits(walk) == [(None, "a", "1"), ("go", "b", "2")]
    with pytest.raises(InputError, match="no column 'turn'"):
        read_walk(path, columns={"action": "turn"})
    with pytest.raises(InputError, match="did you mean 'action'"):
        read_walk(path, columns={"acton": "move"})


def test_without_episodes_an_empty_action_starts_one(saved):
    walk = read_walk(saved("action,observation\n,a\ngo,b\n,a\ngo,b\n"))
    assert walk.starts.tolist() == [True, False, True, False]
    assert walk.states is None


def test_labels_guarded_against_spreadsheets_read_back(tmp_path):
    labels = ["=1+1", "'=x", "@a", "-1", "'quoted", "<b>$x$/.."]
    write_csv(tmp_path / "walk.csv", ["action", "observation"], [("go", label) for label in labels])
    assert list(read_walk(tmp_path / "walk.csv").observation_labels) == labels


def test_actions_that_differ_only_in_case_are_pointed_out(saved):
    with pytest.warns(InputWarning, match="'g' and 'G'"):
        assert read_walk(saved("action,observation\n,a\ng,A\nG,a\n")).action_labels == ("g", "G")
    for rows, cause in ((",a\ngo,b\nGo,a", "'go' and 'Go'"), (",red\ngo,b\ngo,RED", "'red' and 'RED'")):
        with pytest.raises(InputError, match=f"{cause} may be one .* or two"):
            read_walk(saved(f"action,observation\n{rows}\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("episode,action,colour\n0,,a\n", "no observation column.*'colour'"),
        (HEADER + "0,,a,0\n1,,a,0\n", "no moves"),
        (HEADER + "0,,a,0\n\n0,,b,1\n", "row 4: the action is empty"),
        (HEADER + "0,,a,0\n0,go,b,1\nNaN,go,a,0\n", "row 4: the episode 'NaN' is not a number"),
        (HEADER + "0,,a,0\n0,go,,1\n", "row 3: the observation is empty"),
        (HEADER + "0,,a,0\n0,go,b\n", "row 3: the state is empty"),
        (HEADER + "0,,a,0\n0,go,b,1,5\n", "row 3: has 5 cells"),
        (HEADER + "0,,a,0\n1,,b,1\n0,go,b,1\n", "row 4: episode '0' already ended on row 2"),
        (HEADER + '0,,a,0\n0,go,"b,1\n0,go,c,2\n', "row 3: a quote"),
        (HEADER + '0,,a,0\n0,go,"b,1\n0,go,c",2\n', "row 3: a quote"),
        ("action,observation,Action\n,a,\ngo,b,up\n", "row 1: columns 1 .* and 3"),
        (b"\xd0\xcf\x11\xe0old", "save it as CSV"),
        ("action,observation\n,a\ngo,\0\n", "row 3: holds a zero byte"),
        (b"PK\x03\x04cut short", "damaged"),
        ("node\n0\n1\n", "give the world"),
    ],
)
def test_a_faulty_file_gets_its_row_and_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_walk(saved(content))


def test_what_is_not_a_file_is_named(tmp_path):
    for path, message in ((tmp_path, "is a folder"), (tmp_path / "absent.csv", "does not exist")):
        with pytest.raises(InputError, match=message):
            read_walk(path)


@pytest.mark.parametrize("content", ["node\n0\n2\n2\n5\n2\n", "0\n2\n5\n2\n", "0, 2, 5, 2", "0 2 5 2\n"])
def test_actions_follow_from_a_sequence_of_nodes(saved, content):
    walk = read_walk(saved(content), world=tree(3))
    assert visits(walk) == [(None, "0", "0"), ("right", "2", "2"), ("left", "5", "5"), ("up", "2", "2")]


def test_a_node_outside_the_world_may_end_an_episode(saved):
    with pytest.warns(InputWarning, match="left out 3 of 7 rows.*'exit'"):
        walk = read_walk(saved("bout,node\n0,0\n0,1\n0,exit\n1,exit\n2,exit\n2,0\n2,2\n"), world=tree(3))
    assert visits(walk) == [(None, "0", "0"), ("left", "1", "1"), (None, "0", "0"), ("right", "2", "2")]


@pytest.mark.parametrize(
    ("content", "world", "message"),
    [
        ("node\n0\n9\n0\n", tree(3), "row 3: the world has no state '9'"),
        ("node\n0.0\n1.0\n", tree(3), "row 2: .*1.0 is not 1"),
        ("node\n0\n1\n2\n", tree(3), "row 4: no action leads from '1' to '2'"),
        ("node\n0\n1\n", world_from_table([[1, 1], [0, -1]]), "row 3: both '0' and '1' lead"),
        ("action,state\n,0\ndown,1\n", grid(3), "row 3: .*'down' does not lead from '0' to '1'"),
        ("action,state\n,0\nfly,1\n", grid(3), "row 3: .*'fly' does not lead"),
        ("bout,node\n0,0\n0,127\n1,127\n", tree(3), "no moves"),
    ],
)
def test_a_sequence_that_contradicts_its_world_is_refused(saved, content, world, message):
    with pytest.raises(InputError, match=message):
        read_walk(saved(content), world=world)


def test_limits_name_the_memory(saved):
    with pytest.raises(InputError, match=r"10,000,001 rows.*5\.0 GB"):
        read_walk(saved("action,observation\n" + "\n" * (limits.MOST_ROWS + 1)))
    with pytest.raises(InputError, match=r"20,001 different observations.*3\.2 GB"):
        read_walk(saved("action,observation\n" + "".join(f"go,{n}\n" for n in range(20_001))))


def test_the_mouse_s_visits_give_its_walk(shared_data):
    with pytest.warns(InputWarning, match="47 of 3,516 rows.*'127'"):
        walk = read_walk(shared_data("mouse-labyrinth-visits.csv"), world=tree(7))
    written = read_walk(shared_data("mouse-labyrinth-walk.csv"))
    assert [f"n{state}" for *_, state in visits(walk)] == [state for *_, state in visits(written)]
    assert (walk.starts == written.starts).all()
    for world in (None, tree(7)):
        with pytest.raises(InputError, match="no moves"):
            read_walk(shared_data("mouse-labyrinth-no-moves.csv"), world=world)


@pytest.mark.parametrize("mark", ["NA", "NaN", "<NA>", "#N/A", "NULL"])
def test_a_program_s_mark_for_no_action_starts_an_episode(saved, mark):
    text = "action,observation,state\n{0},a,0\ngo,b,1\n{0},c,2\ngo,a,0\n"
    assert visits(read_walk(saved(text.format(mark)))) == visits(read_walk(saved(text.format(""))))


def test_a_mark_is_a_label_in_a_file_that_leaves_missing_cells_empty(saved):
    with pytest.warns(InputWarning, match="'NA', on 1 rows, was read as an action"):
        assert read_walk(saved("action,observation\n,a\ngo,b\nNA,c\n")).transitions == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("episode,action,observation\n1,NA,a\n1,NA,b\n1,go,c\n", "row 3: the action is empty"),
        ("action,observation\nstart,a\ngo,b\nstart,c\ngo,a\n", "row 4: 'start' may be a move, or may part"),
        ("action,observation\nNone,a\ngo,b\nNone,c\ngo,a\n", "row 4: 'None' may be a move, or may part"),
        (
            "action,observation\nNA,a\ngo,NA\ngo,c\n",
            "row 3: the observation is 'NA', which is this file's mark",
        ),
    ],
)
def test_a_mark_that_may_be_a_label_or_a_gap_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_walk(saved(text))


def test_a_workbook_with_two_walks_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("day 2")):
        for line in CLEAN.splitlines():
            sheet.append(line.split(","))
    book.save(tmp_path / "walk.xlsx")
    with pytest.raises(InputError, match="both 'Sheet' and 'day 2'"):
        read_walk(tmp_path / "walk.xlsx")
    book["day 2"].sheet_state = "hidden"
    book.save(tmp_path / "walk.xlsx")
    assert visits(read_walk(tmp_path / "walk.xlsx")) == VISITS


def test_a_state_column_of_nothing_but_na_is_no_column(saved):
    assert read_walk(saved("action,observation,state\nNA,a,NA\ngo,b,NA\n")).states is None


def test_a_walk_in_numpy_s_and_matlab_s_arrays(tmp_path):
    numbers = {"action": [np.nan, 1, 2], "observation": [7.0, 8, 7], "state": [0, 1, 0]}
    np.savez(tmp_path / "walk.npz", **numbers)
    savemat(tmp_path / "walk.mat", {"walk": numbers})
    for name in ("walk.npz", "walk.mat"):
        assert visits(read_walk(tmp_path / name)) == [(None, "7", "0"), ("1", "8", "1"), ("2", "7", "0")]
    savemat(tmp_path / "cells.mat", numbers | {"action": np.array(["", "on", "back"], dtype=object)})
    assert [action for action, *_ in visits(read_walk(tmp_path / "cells.mat"))] == [None, "on", "back"]


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), np.ma.masked, "pandas"])
def test_missing_labels_from_python(gap):
    gap = pytest.importorskip("pandas").NA if isinstance(gap, str) else gap
    walk = Walk.from_labels([gap, "go", gap, "go"], "abab")
    assert (walk.starts.tolist(), walk.action_labels) == ([True, False, True, False], ("go",))
    with pytest.raises(InputError, match="observation at index 1 is missing"):
        Walk.from_labels([None, "go"], ["a", gap])
    with pytest.raises(InputError, match="state at index 0 is missing"):
        Walk.from_labels([None, "go"], "ab", [gap, "s"])


def test_labels_in_an_array_of_floats():
    walk = Walk.from_labels(np.array([np.nan, 1, np.nan, 2]), np.array([5.0, 6, 5, 7]))
    assert (walk.actions.tolist(), walk.observations.tolist()) == ([-1, 0, -1, 1], [0, 1, 0, 2])
