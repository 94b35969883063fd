from datetime import UTC, datetime

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn._support.errors import InputError
from pocml_snn.readers import InputWarning, bin_track, read_track

BOX = (0, 3, 0, 3)
TIMES = np.arange(200) * 0.04
CIRCLE = np.round(1500 + 1400 * np.column_stack([np.cos(TIMES), np.sin(TIMES)]), 2)
LAP = ["5", "2", "1", "0", "3", "6", "7", "8", "5", "2", "1"]  # anticlockwise from the right


def states(track):
    return [track.walk.state_labels[state] for state in track.walk.states]


def steps(points, **options):
    track = bin_track(np.arange(len(points)), points, bins=3, extent=BOX, **options)
    return [None if a < 0 else track.walk.action_labels[a] for a in track.walk.actions], track


def table(header, row):
    return (
        header
        + "\n"
        + "".join(row.format(t=t, x=x, y=y) + "\n" for t, (x, y) in zip(TIMES, CIRCLE, strict=True))
    )


FORMS = {
    "clean": table("time,x,y", "{t},{x},{y}"),
    "decimal commas": table("t_s;X (mm);Y (mm)", "{t};{x};{y}").replace(".", ","),
    "quoted decimal commas": table("t,x,y", '"{t}","{x}","{y}"').replace(".", ","),
    "thousands": table("t\tx\ty", "{t}\t{x:,}\t{y:,}"),
    "german thousands": table("t;x;y", "{t};{x:_};{y:_}").replace(".", ",").replace("_", "."),
    "clock": table("Time,x,y", "12:30:{t:05.2f},{x},{y}"),
    "dates": table("timestamp,x,y", "2024-01-31 12:30:{t:05.2f},{x},{y}"),
    "aligned with spaces": table("  t   x   y", "{t:8.2f} {x:10} {y:10} "),
    "units row": table("Trial 1\nTrial time,X center,Y center\ns,mm,mm", "{t},{x},{y}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_track_as_people_save_it_reads_as_the_clean_one(saved, form):
    track, clean = read_track(saved(FORMS[form]), bins=3), bin_track(TIMES, CIRCLE, bins=3)
    assert states(track) == LAP
    assert track.times == pytest.approx(clean.times)
    assert track.positions == pytest.approx(clean.positions)


@pytest.mark.parametrize("scale", [1e-6, 1e-3, 37.5])
def test_the_unit_does_not_matter(scale):
    assert states(bin_track(TIMES * scale, CIRCLE * scale - 4, bins=3)) == LAP


def test_jitter_on_an_edge_is_no_move():
    actions, track = steps([(x, 0.5) for x in (0.5, 0.98, 1.02, 0.97, 1.05, 0.99, 1.3, 0.95, 1.2)])
    assert actions == [None, "right"]
    assert track.report["jitter"] == 3
    assert track.times.tolist() == [0, 6]


def test_a_jump_starts_an_episode_and_a_corner_is_two_moves():
    points = [(0.9, 0.9), (1.15, 1.3), (1.5, 0.5), (0.5, 0.5), (1.5, 0.5), (0.5, 0.5), (2.5, 0.5)]
    actions, track = steps(points)
    assert actions == [None, "up", "right", "down", "left", "right", "left", None]
    assert (track.report["corners"], track.report["jumps"]) == (1, 1)


def test_no_path_is_invented_across_lost_frames():
    with pytest.warns(InputWarning, match="1 jumps"):
        actions, track = steps([(0.9, 0.9), (np.nan, 1), (1.15, 1.3), (np.inf, 1), (2.5, 1.5)])
    assert actions == [None, None, "right"]
    assert track.report["lost_frames"] == 2


def test_glitches_do_not_stretch_the_arena():
    points = CIRCLE.copy()
    points[20], points[100:130:2] = (9e4, 500), 0
    track = bin_track(np.delete(TIMES, [60, 61]), np.delete(points, [60, 61], axis=0), bins=3)
    assert states(track) == LAP
    assert [track.report[name] for name in ("leaps", "lost_frames", "missing_frames")] == [1, 15, 2]


@pytest.mark.parametrize("seed", range(5))
def test_in_a_fixed_arena_no_row_depends_on_later_frames(seed):
    points = np.abs((np.random.default_rng(seed).normal(0, 0.1, (2000, 2)).cumsum(0) + 1) % 6 - 3)
    (whole_actions, whole), (part_actions, _) = steps(points), steps(points[:1200])
    assert part_actions == [a for a, time in zip(whole_actions, whole.times, strict=True) if time < 1200]
    walk, moved = whole.walk, np.flatnonzero(~whole.walk.starts)
    assert (whole.world.transitions[walk.states[moved - 1], walk.actions[moved]] == walk.states[moved]).all()
    assert np.abs(whole.world.positions[walk.states] - whole.positions).max() < 1


def test_a_linear_track_takes_a_pair_of_bins():
    track = bin_track(range(4), [(0, 0.1), (1.5, 0), (2.5, 0.2), (4, 0)], bins=(4, 1))
    assert states(track) == ["0", "1", "2", "3"]


def deeplabcut(*header):
    rows = [f"{i},5,5,1,{x},{y},{0.3 if i % 10 == 4 else 0.99}" for i, (x, y) in enumerate(CIRCLE)]
    return "\n".join(["scorer" + ",DLC" * 6, *header, "coords" + ",x,y,likelihood" * 2, *rows])


def test_deeplabcut_with_a_body_part_and_a_cut(saved):
    path = saved(deeplabcut("bodyparts,tail,tail,tail,nose,nose,nose"))
    track = read_track(path, bins=3, body_part="Nose")
    assert (states(track), track.report["low_likelihood"]) == (LAP, 20)
    assert read_track(path, bins=3, body_part="nose", likelihood=0.2).report["low_likelihood"] == 0
    for options, message in [
        ({}, "tracks tail, nose; choose one"),
        ({"body_part": "nos"}, "did you mean 'nose'"),
        ({"body_part": "tail"}, "no moves"),
        ({"body_part": "nose", "likelihood": 1}, "lower the cut"),
    ]:
        with pytest.raises(InputError, match=message):
            read_track(path, bins=3, **options)


def test_deeplabcut_with_several_animals(saved):
    path = saved(deeplabcut("individuals,a,a,a,b,b,b", "bodyparts" + ",nose" * 6))
    assert states(read_track(path, bins=3, body_part="b/nose")) == LAP
    with pytest.raises(InputError, match="a/nose, b/nose"):
        read_track(path, bins=3, body_part="nose")


def test_a_flat_header_with_body_parts(saved):
    assert (
        states(read_track(saved(table("tail_x,nose.x,nose.y", "0,{x},{y}")), bins=3, body_part="nose")) == LAP
    )


def test_the_position_series_of_an_nwb_file(tmp_path, saved):
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("a lap", "lap", datetime(2024, 1, 1, tzinfo=UTC))
    position = pynwb.behavior.Position()
    position.create_spatial_series("head", CIRCLE, "corner", conversion=0.001, rate=25.0)
    position.create_spatial_series("line", CIRCLE[:, 0], "corner", timestamps=TIMES)
    file.create_processing_module("behavior", "tracking").add(position)
    with pynwb.NWBHDF5IO(tmp_path / "lap.nwb", "w") as writer:
        writer.write(file)
    track = read_track(tmp_path / "lap.nwb", bins=3, body_part="head")
    assert (states(track), track.unit) == (LAP, "meters")
    assert track.positions[0] == pytest.approx([2.9, 1.5])
    assert track.times == pytest.approx(bin_track(TIMES, CIRCLE, bins=3).times)
    assert states(read_track(tmp_path / "lap.nwb", bins=(3, 1), body_part="line")) == list("210121")
    with pytest.raises(InputError, match="head, line; choose one"):
        read_track(tmp_path / "lap.nwb", bins=3)
    with pytest.raises(InputError, match="damaged"):
        read_track(saved((tmp_path / "lap.nwb").read_bytes()[:5000], "cut.nwb"), bins=3)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("t,x,y\n0,0,0\n2,1,0\n1,2,0\n", {}, "row 4: time goes backwards"),
        ("t,x,y\n0,0,0\n1,left,0\n", {}, "row 3: the x 'left' is not a number"),
        ("t\tx\ty\n0\t999\t0\n1\t1,234\t0\n", {}, "row 3: the x '1,234' could be 1.234 or 1234"),
        ("t;x;y\n0;0,5;0\n1;1.5;0\n", {}, "row 3: .*decimal mark"),
        ("t,x,y\n0,0,5,0,5\n", {}, "row 2: has 5 cells"),
        ("t,x,y\n0,,\n1,NA,NA\n", {}, "no frame with a usable position"),
        ("t,x,y\n0,1,1\n1,1,1\n", {}, "no moves"),
        ("t,x,y,likelihood\n0,0,0,1\n", {"likelihood": "high"}, "likelihood must be a number"),
        ("t,x,y\n0,0,0\n", {"likelihood": 0.9}, "no likelihood column"),
        ("t,x,y\n0,0,0\n", {"bins": 1}, "bins must be"),
        ("t,x,y\n0,0,0\n", {"bins": 1000}, "1,000,000 different states.*GB"),
        ("t,x,y\n0,0,0\n", {"extent": (1, 0, 0, 1)}, "extent must be"),
    ],
)
def test_a_faulty_track_gets_its_row_and_cause(saved, content, options, message):
    with pytest.raises(InputError, match=message):
        read_track(saved(content), **{"bins": 3, **options})


@pytest.mark.parametrize("engine", ["rate", "spiking"])
def test_the_rat_s_track_is_learned(shared_data, engine):
    result = pocml.run(track=shared_data("rat-open-field-track.csv"), bins=5, engine=engine)
    assert result.summary[engine]["accuracy"] >= 0.95
