"""Whatever is done to a file, a reader returns its result or raises `InputError`."""

import os
import random

import networkx
import numpy as np
import openpyxl
import pytest

from pocml_snn._support.errors import InputError
from pocml_snn.readers import bin_track, read_track, read_walk, read_world
from pocml_snn.worlds.builtin import tree

ROUNDS = int(os.environ.get("POCML_FUZZ_ROUNDS", 200))
PIECES = [
    *(char.encode() for char in ",;\t\n\r\"' .-#:|0é٣²\0\ufeff\u2028"),
    *(
        b"\xff\xfe",
        b"\x81",
        b"nan",
        b"inf",
        b"1e308",
        b"-1e308",
        b"1e-320",
        b"9" * 400,
        b"state",
        b"x",
        b"1:00",
        b"NA",
        b"{}",
        b"[",
    ),
]
WALK = "episode,action,observation,state\n0,,a,0\n0,left,b,1\n0,up,a,0\n1,,c,2\n1,left,d,5\n"
POINTS = [(n, n % 7, n // 4) for n in range(14)]
LONG = [(n, abs(n % 12 - 6), n // 8) for n in range(30)]
GRAPH = networkx.DiGraph([(0, 1, {"action": "on"}), (1, 0, {"action": "back"})])
GRAPH.add_nodes_from((n, {"observation": "ab"[n], "x": n, "y": 0.5}) for n in range(2))
SAMPLES = {
    "walk.csv": (WALK, read_walk),
    "walk-in-world.csv": (WALK, lambda path: read_walk(path, world=tree(3))),
    "nodes.txt": ("0\n1\n3\n1\n0\n2\n", lambda path: read_walk(path, world=tree(3))),
    "edges.txt": ("state,action,next_state,observation,x,y\na,r,b,p,0,0\nb,l,a,q,1,0\n", read_world),
    "maze.txt": ("#####\n#abc#\n#d#d#\n#####\n", read_world),
    "ring.txt": ("# ring\n0 1\n1 2\n2 3\n3 0\n", read_world),
    "ring.edgelist": ("a b {'action': 'on'}\nb c {'action': 'on'}\nc a {'action': 'up'}\n", read_world),
    "pairs.csv": ("source,target,type\na,b,Directed\nb,NA,\nb,c,Undirected\n", read_world),
    "digits.txt": ("1 2 3 4\n5 6 7 8\n", read_world),
    "graph.gml": ("\n".join(networkx.generate_gml(GRAPH)), read_world),
    "graph.graphml": ("\n".join(networkx.generate_graphml(GRAPH)), read_world),
    "walk-from-r.csv": ("action,observation,state\nNA,a,NA\ngo,b,NA\nNA,c,NA\ngo,a,NA\n", read_walk),
    "sleap.csv": (
        "track,frame_idx,n.x,n.y,n.score\n"
        + "".join(f"{a},{t},{x},{y},1.1\n" for t, x, y in LONG for a in "ab"),
        lambda path: read_track(path, bins=3, body_part="a/n"),
    ),
    "ethovision.csv": (
        "Trial time,X nose,Y nose\ns,cm,cm\n" + "".join(f"{t},{x},{y}\n" for t, x, y in LONG),
        lambda path: read_track(path, bins=3),
    ),
    "track.csv": (
        "t;x;y\n" + "".join(f"{t},5;{x},25;{y}\n" for t, x, y in POINTS),
        lambda path: read_track(path, bins=3),
    ),
    "clock.csv": (
        "t,x,y\n" + "".join(f"0:{t:02},{x},{y}\n" for t, x, y in POINTS),
        lambda path: read_track(path, bins=3, extent=(0, 6, 0, 3)),
    ),
    "deeplabcut.csv": (
        "scorer,a,a,a\nbodyparts,n,n,n\ncoords,x,y,likelihood\n"
        + "".join(f"{t},{x},{y},0.9\n" for t, x, y in POINTS),
        lambda path: read_track(path, bins=3),
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore::pocml_snn.readers.InputWarning", "error::RuntimeWarning")


def damaged(content, chance):
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        piece = chance.choice([*PIECES, b"", content[other : other + 20], chance.randbytes(1)])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 1, 1, 2, 8, len(content)]) :]
    return content


def count_refusals(content, read, path, rounds):
    path.write_bytes(content)
    read(path)
    refused = 0
    for seed in range(rounds):
        path.write_bytes(damaged(content, random.Random(seed)))
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    return refused


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text(tmp_path, name):
    content, read = SAMPLES[name]
    assert 0 < count_refusals(content.encode(), read, tmp_path / name, ROUNDS) < ROUNDS


def test_damaged_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "walk.xlsx"
    for line in WALK.splitlines():
        book.active.append(line.split(","))
    book.save(path)
    assert count_refusals(path.read_bytes(), read_walk, path, ROUNDS // 4) > 0


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_damaged_arrays(tmp_path, save):
    save(tmp_path / "track", np.array(LONG)[:, 1:] / 2)
    (path,) = tmp_path.iterdir()
    assert count_refusals(path.read_bytes(), lambda path: read_track(path, bins=3), path, ROUNDS // 2) > 0


def test_any_points_give_a_walk_of_legal_moves_or_a_refusal():
    odd, read = [np.nan, np.inf, 0, -1, 1e29, -1e29, 1e308, 1e-320, 1e8], 0
    for seed in range(ROUNDS):
        chance = np.random.default_rng(seed)
        count = chance.choice([0, 1, 2, 5, 25, 60])
        rows = chance.normal(size=(count, 3)).cumsum(axis=0).round(chance.integers(3))
        rows[:, 0] = np.arange(count) // chance.integers(1, 3)
        rows[chance.random(count) < chance.choice([0, 0.1, 0.9]), chance.integers(3) :] = chance.choice(odd)
        try:
            track = bin_track(rows[:, 0], rows[:, 1:], bins=3)
        except InputError:
            continue
        assert set(map(tuple, track.walk.moves)) <= set(map(tuple, track.world.moves))
        read += 1
    assert 0 < read < ROUNDS
