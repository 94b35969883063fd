import json

import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_experiments.studies import cml_planning, navigation

ONE_WAY = "state,action,next_state,observation\n$a,on,b,x\nb,on,c,y\nc,back,b,z\n"


@pytest.fixture
def navigate(tmp_path):
    def command(learning, *words):
        pocml.run(engine="rate", test_steps=20, **learning).engines["rate"].map.save(tmp_path / "map.npz")
        status = main(
            ["navigate", "--map", str(tmp_path / "map.npz"), "--out", str(tmp_path / "out"), *words]
        )
        written = tmp_path / "out" / "summary.json"
        return status, json.loads(written.read_text()) if written.exists() else None

    return command


def test_both_engines_solve_the_maze(navigate, tmp_path):
    status, summary = navigate({"task": "maze"}, "--task", "maze", "--start", "5", "--goal", "6")
    assert status == 0 and summary["shortest"] == 5 and (tmp_path / "out" / "route.png").exists()
    for engine in ("spiking", "rate"):
        assert summary[engine]["reached_goal"] and summary[engine]["path"] == [5, 8, 5, 2, 1, 0, 3, 6]


@pytest.mark.parametrize(
    ("learning", "start", "goal", "shortest"),
    [
        ({"task": "grid", "size": 4}, 0, 15, 6),
        ({"task": "grid", "size": 4, "symbols": 5, "seed": 3}, 0, 15, 6),
        ({"task": "grid", "size": 4, "protocol": "unsupervised"}, 0, 15, 6),
        ({"task": "grid", "protocol": "transfer", "seed": 2}, 2, 6, 4),
        ({"task": "tree"}, 3, 6, 4),
        ({"task": "tree", "size": 4, "tree_actions": "level"}, 7, 14, 6),
        ({"task": "tree", "tree_actions": "edge"}, 3, 6, 4),
    ],
)
def test_the_task_is_rebuilt_as_the_map_met_it(navigate, learning, start, goal, shortest):
    if learning.get("protocol") == "transfer":
        learning = learning | {"map": pocml.run(engine="rate").engines["rate"].map}
    words = ["--task", learning["task"], "--start", str(start), "--goal", str(goal), "--engine", "rate"]
    status, summary = navigate(learning, *words)
    path = summary["rate"]["path"]
    assert (status, summary["shortest"], summary["spiking"]) == (0, shortest, None)
    assert (path[0], path[-1]) == (start, goal) and len(path) <= shortest + 3


def test_a_world_file_keeps_its_labels(navigate, tmp_path):
    (world := tmp_path / "world.csv").write_text(ONE_WAY + "c,home,$a,z\n")
    words = ["--world", str(world), "--start", "b", "--goal", "$a", "--engine", "rate"]
    status, summary = navigate({"world": world}, *words)
    assert status == 0 and summary["rate"]["path"] == ["b", "c", "$a"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--world WORLD --start b --goal $a", "'$a' is unreachable"),
        ("--task maze --start 5 --goal 4", "unknown state '4'"),
        ("--task tree --size 3 --start 0 --goal 4", "does not fit the world"),
        ("--task grid --size 5 --start 0 --goal 4", "does not fit the world"),
        ("--task maze --size 5 --start 0 --goal 1", "--size is for"),
        ("--task grid --start 0 --goal 4 --max-steps 0", "max_steps must be"),
        ("--start 0 --goal 4", "--task --world is required"),
    ],
)
def test_bad_input_ends_with_one_message_and_no_files(navigate, tmp_path, capsys, words, message):
    (tmp_path / "world.csv").write_text(ONE_WAY)
    given = [str(tmp_path / "world.csv") if word == "WORLD" else word for word in words.split()]
    assert navigate({"steps": 1500}, *given, "--engine", "rate") == (2, None)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_failed_trial_is_written_and_reported(navigate, capsys):
    status, summary = navigate({}, "--task=grid", "--start=0", "--goal=8", "--max-steps=2", "--engine=rate")
    assert status == 1 and not summary["rate"]["reached_goal"] and len(summary["rate"]["path"]) == 3
    assert "did not reach '8'" in capsys.readouterr().err


def row(planner, reached, moves):
    counts = {"goals": 100, "reached": reached, "moves": moves, "shortest": 400}
    return {"planner": planner, "seed": 0, "detours": [[0, reached]], "errors": [1.0, 0.1], **counts}


@pytest.mark.parametrize(
    ("reached", "moves", "verdicts"),
    [(99, 424, [True] * 3), (98, 424, [False, True, True]), (99, 430, [True, False, False])],
)
def test_the_verdicts_on_the_cml_can_fail(reached, moves, verdicts):
    claims = cml_planning.present([row("rate", 100, 420), row("spiking", reached, moves)]).claims
    assert [claim.verdict == "met" for claim in claims] == verdicts


@pytest.mark.parametrize(
    ("reached", "moves", "exact", "verdicts"),
    [(99, 499, 410, [True, True]), (98, 510, 410, [False, False]), (100, 510, 500, [True, True])],
)
def test_the_verdicts_on_navigation_can_fail(reached, moves, exact, verdicts):
    rows = [row("rate", 100, 420), row("spiking", reached, moves), row(navigation.EXACT, 100, exact)]
    assert [claim.verdict == "met" for claim in navigation._claims("maze", rows)] == verdicts


def test_the_size_of_a_relabelled_grid_is_read_from_an_unsupervised_map(tmp_path, capsys):
    learn = (
        "run --engine rate --protocol unsupervised --size 4 --symbols 8 --steps 1500 --set replays=0 --out"
    )
    assert main([*learn.split(), str(tmp_path / "map")]) == 0
    trip = "navigate --engine rate --task grid --start 0 --goal 15 --out"
    assert main([*trip.split(), str(tmp_path / "trip"), "--map", str(tmp_path / "map" / "map-rate.npz")]) == 0
    assert "a world of 16 states" in capsys.readouterr().out
