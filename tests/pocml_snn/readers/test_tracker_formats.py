"""Three laps of a circle, as each tracker saves them: 48 moves, once the six frames of a glitch are left out."""

import pickle
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.io import savemat

from pocml_snn import InputError
from pocml_snn.readers import InputWarning, bin_track, read_path, read_track

pytestmark = pytest.mark.filterwarnings("error::pocml_snn.readers.InputWarning")
FRAMES = np.arange(180)
LAPS = np.round(60 + 45 * np.column_stack([np.cos(FRAMES * np.pi / 30), np.sin(FRAMES * np.pi / 30)]), 2)
GLITCH = FRAMES % 30 == 4
GLITCHED, SCORES = np.where(GLITCH[:, None], 120 - LAPS, LAPS), np.where(GLITCH, 0.1, 1.04)
CLEAN = bin_track(FRAMES, LAPS, bins=5)


def assert_laps(track, **counts):
    assert (track.report["moves"], track.report["jumps"]) == (48, 0)
    assert track.walk.states.tolist() == CLEAN.walk.states.tolist()
    assert {name: track.report[name] for name in counts} == counts


def table(header, *forms, points=GLITCHED):
    rows = zip(FRAMES, *points.T, SCORES, *(120 - points).T, strict=True)
    cells = [dict(zip("txypuv", row, strict=True)) for row in rows]
    return "\n".join([header, *(form.format(**row) for row in cells for form in forms)])


@pytest.mark.parametrize(
    ("header", "form", "part"),
    [
        ("track,frame_idx,instance.score,nose.x,nose.y,nose.score", "a,{t},0.2,{x},{y},{p}", "nose"),
        (
            "frame,tail_x,tail_y,tail_conf,Left Ear X,Left Ear Y,Left Ear conf",
            "{t},1,1,1,{x},{y},{p}",
            "left ear",
        ),
        ("t,x1,y1,x2,y2,2_likelihood", "{t},{u},{v},{x},{y},{p}", "2"),
        ("time,x,y,confidence", "{t},{x},{y},{p}", None),
        ("id,time,x,y,likelihood", "{t},{t},{x},{y},{p}", None),
        ("scorer,n,n,n\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood", "{t},{x},{y},{p}", None),
    ],
)
def test_scores_by_any_name_cut_frames_and_may_pass_1(saved, header, form, part):
    path = saved(table(header, form))
    assert_laps(read_track(path, bins=5, body_part=part), low_likelihood=6)
    assert_laps(read_track(path, bins=5, body_part=part, likelihood=1.02), low_likelihood=6)


def test_a_guess_at_a_column_is_said(saved):
    track = read_track(saved(table("t,x,y,score", "{t},{x},{y},{p}")), bins=5)
    assert_laps(track, low_likelihood=6)
    assert "'score'" in track.origin
    with pytest.raises(InputError, match="'score' may be the likelihood of each point, or something else"):
        read_track(saved(table("t,x,y,score", "{t},{x},{y},{p:.0f}")), bins=5)
    assert_laps(
        read_track(saved(table("t,x,y,score", "{t},{x},{y},good", points=LAPS)), bins=5, likelihood=0)
    )
    with pytest.warns(InputWarning, match="took 'led_x' and 'led_y'"):
        assert_laps(read_track(saved(table("t,led_x,led_y", "{t},{x},{y}", points=LAPS)), bins=5))
    with pytest.raises(InputError, match=r"likelihoods reach 95.*--likelihood"):
        read_track(saved(table("t,x,y,likelihood", "{t},{x},{y},95", points=LAPS)), bins=5)


@pytest.mark.parametrize(
    ("header", "form", "part"),
    [
        (
            "Trial time,Recording time,X center,Y center,X nose,Y nose\ns,s,cm,cm,cm,cm",
            "{t},{t},{x},{y},-,-",
            None,
        ),
        (
            "Trial time;Recording time;X center;Y center;X nose;Y nose\ns;s;cm;cm;cm;cm",
            "{t};{t};1;1;{x};{y}",
            "nose",
        ),
        ("Time,Centre position X,Centre position Y", "0:00:00.{t:03},{x},{y}", None),
        ("Time (s),Centre posn X,Centre posn Y,Head posn X,Head posn Y", "{t},{x},{y},1,1", None),
        (
            "Time,Center position X,Center position Y,Head position X,Head position Y",
            "{t},1,1,{x},{y}",
            "head",
        ),
        ("Time,x,y\n[s],a.u.,a.u.", "{t},{x},{y}", None),
        ("# t x y", "{t} {x} {y}", None),
    ],
)
def test_the_headers_of_ethovision_any_maze_and_savetxt(saved, header, form, part):
    assert_laps(read_track(saved(table(header, form, points=LAPS)), bins=5, body_part=part))


@pytest.mark.parametrize(
    ("header", "forms", "vague", "exact"),
    [
        ("track,frame_idx,nose.x,nose.y", ("a,{t},{x},{y}", "b,{t},{u},{v}"), "nose", "a/nose"),
        ("Animal ID,t,x,y", ("7,{t},{x},{y}", "8,{t}.5,{u},{v}"), None, "7"),
        ("id,x,y", ("1,{u},{v}", "2,{x},{y}"), None, "2"),
        ("time,individuals,keypoints,x,y", ("{t},m,nose,{x},{y}", "{t},m,tail,{u},{v}"), "m", "nose"),
        ("t,a_x,a_y,b_x,b_y", ("{t},{x},{y},{u},{v}",), None, "a"),
    ],
)
@pytest.mark.parametrize("grouped", [False, True])
def test_several_animals_are_never_merged(saved, header, forms, vague, exact, grouped):
    blocks = [table("", form, points=LAPS) for form in forms] if grouped else [table("", *forms, points=LAPS)]
    path = saved(header + "".join(blocks))
    with pytest.raises(InputError, match="choose one with --body-part"):
        read_track(path, bins=5, body_part=vague)
    with pytest.raises(InputError, match=r"unknown body part|no body part"):
        read_track(path, bins=5, body_part="zebra")
    assert_laps(read_track(path, bins=5, body_part=exact), frames=180)


def test_animals_in_a_column_of_an_unknown_name(saved):
    path = saved(table("who,t,x,y", "a,{t},{x},{y}", "b,{t},{u},{v}", points=LAPS))
    with pytest.raises(InputError, match=r"several positions at each time.*--column animal="):
        read_track(path, bins=5)
    assert_laps(read_track(path, bins=5, columns={"animal": "who"}, body_part="a"))
    with pytest.raises(InputError, match="both seen at time 0"):
        read_track(path, bins=5, columns={"animal": "who"}, body_part="*")
    with pytest.raises(InputError, match="take turns"):
        bin_track(range(360), np.hstack([LAPS, np.add(LAPS, [20, 0])]).reshape(-1, 2), bins=3)


def test_the_tracks_of_one_animal_can_be_joined(saved):
    rows = [f"track_{t // 50},{t},{x},{y}" for t, (x, y) in enumerate(LAPS)]
    path = saved("\n".join(["track,frame_idx,nose.x,nose.y", *rows]))
    assert_laps(read_track(path, bins=5, body_part="*/nose"), frames=180)


def test_masked_points_and_times_are_lost_frames():
    mask = np.column_stack([GLITCH, np.zeros(180)])
    assert_laps(bin_track(FRAMES, np.ma.array(GLITCHED, mask=mask), bins=5), lost_frames=6)
    assert_laps(bin_track(np.ma.array(FRAMES, mask=GLITCH), GLITCHED, bins=5), lost_frames=6)


def test_a_still_animal_is_refused(saved):
    noise = 300 + np.random.default_rng(0).normal(0, 0.5, (180, 2))
    with pytest.raises(InputError, match="still animal"):
        bin_track(FRAMES, noise / 1000, bins=3)
    path = saved(table("t,x_px,y_px", "{t},{x},{y}", points=LAPS / 20))  # smoothed, so only the unit tells
    with pytest.raises(InputError, match=r"4\.5 × 4\.5 px.*still animal.*--extent 0.75 5.25 0.75 5.25"):
        read_track(path, bins=5)
    assert_laps(read_track(path, bins=5, extent=(0.75, 5.25, 0.75, 5.25)))


@pytest.mark.parametrize("wild", [200, 1e8])
def test_wild_points_are_dropped_however_far_they_lie(wild):
    assert_laps(bin_track(FRAMES, np.where(GLITCH[:, None], wild, LAPS), bins=5), leaps=6)


def test_a_long_stay_far_from_the_rest_needs_the_extent():
    points = np.vstack([LAPS, 200 + LAPS[:50] / 2])
    with pytest.raises(
        InputError, match=r"was there, give --extent 15 252.5 .*out, give --extent 15 105 15 105"
    ):
        bin_track(range(230), points, bins=5)
    assert_laps(bin_track(range(230), points, bins=5, extent=(15, 105, 15, 105)), outside_arena=50)


ARRAYS = {
    "a pair of columns": {"t": FRAMES, "pos": LAPS, "fps": 30},
    "a pair of rows": {"timestamps": FRAMES, "xy": LAPS.T, "spikes": np.zeros((180, 40))},
    "vectors": {"post": FRAMES, "posx": LAPS[:, 0], "posy": LAPS[:, 1], "cell": np.arange(500.0)},
}


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("kind", ["npz", "mat", "struct", "mat 7.3"])
def test_named_arrays(tmp_path, form, kind):
    path, arrays = tmp_path / ("track.npz" if kind == "npz" else "track.mat"), ARRAYS[form]
    if kind == "npz":
        np.savez_compressed(path, **arrays)
    elif kind == "mat 7.3":
        with pytest.importorskip("h5py").File(path, "w", userblock_size=512) as file:
            file.update({name: np.atleast_2d(values).T for name, values in arrays.items()})
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")
    else:
        savemat(path, {"session": arrays} if kind == "struct" else arrays)
    track = read_track(path, bins=5)
    assert_laps(track)
    assert track.times.tolist() == CLEAN.times.tolist()


def test_three_unnamed_columns_must_be_named(tmp_path):
    np.save(path := tmp_path / "track.npy", np.column_stack([FRAMES, LAPS]))
    with pytest.raises(InputError, match="'array_1', 'array_2', 'array_3'"):
        read_track(path, bins=5)
    assert_laps(read_track(path, bins=5, columns={"x": "array_2", "y": "array_3"}))


class Trap:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_pickle_is_loaded_from_arrays(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")] * 2)
    np.savez(tmp_path / "mixed.npz", notes=trap, pos=LAPS)
    assert_laps(read_track(tmp_path / "mixed.npz", bins=5))
    np.savez(tmp_path / "only.npz", pos=trap)
    np.save(tmp_path / "only.npy", trap)
    (tmp_path / "track.pkl").write_bytes(pickle.dumps(trap))
    for name in ("only.npz", "only.npy", "track.pkl"):
        with pytest.raises(InputError, match="pickle"):
            read_track(tmp_path / name, bins=5)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("layout", [0, 2, 5, "fixed"])
def test_deeplabcut_s_hdf5_as_pandas_lays_it_out(tmp_path, layout):
    names = [("net", animal, "nosé", role) for animal in "ab" for role in ("x", "y", "likelihood")]
    values = np.column_stack([120 - LAPS, SCORES, GLITCHED, SCORES])
    with pytest.importorskip("h5py").File(path := tmp_path / "dlc.h5", "w") as file:
        group = file.create_group("df_with_missing")
        group.attrs.update(pandas_type=b"frame", info=np.void(pickle.dumps(Trap(tmp_path / "sprung"))))
        if layout == "fixed":
            group.attrs.update(nblocks=1, block0_items_nlevels=4)
            group.update(axis1=FRAMES, block0_values=values)
            for level, words in enumerate(zip(*names, strict=True)):
                known, labels = np.unique([word.encode() for word in words], return_inverse=True)
                group.update({f"block0_items_level{level}": known, f"block0_items_label{level}": labels})
        else:
            kinds = [("index", int), ("values_block_0", float, 6)]
            group["table"] = np.array(list(zip(FRAMES, values, strict=True)), dtype=kinds)
            group["table"].attrs["values_block_0_kind"] = np.void(pickle.dumps(names, protocol=layout))
    assert_laps(read_track(path, bins=5, body_part="b/nosé"), low_likelihood=6)
    with pytest.raises(InputError, match="a/nosé, b/nosé; choose one"):
        read_track(path, bins=5)
    if layout != "fixed":
        with pytest.importorskip("h5py").File(path, "r+") as file:
            trap = np.void(pickle.dumps([*names, Trap(tmp_path / "sprung")], protocol=layout))
            file["df_with_missing/table"].attrs["values_block_0_kind"] = trap
        with pytest.raises(InputError, match="damaged"):
            read_track(path, bins=5, body_part="b")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("name", ["poses.slp", "poses.h5", "poses.csv"])
def test_what_sleap_writes(tmp_path, name):
    sleap = pytest.importorskip("sleap_io", reason="needs the extra sleap")
    skeleton, video = sleap.Skeleton(["tail", "nose"]), sleap.Video("day.mp4", open_backend=False)
    animals = [(sleap.Track("a"), GLITCHED), (sleap.Track("b"), 120 - LAPS)]

    def instance(t, track, points):
        scores = np.array([1, SCORES[t]])
        return sleap.PredictedInstance.from_numpy(
            np.array([(1, 1), points[t]]), skeleton, scores, 0.9, track=track
        )

    labels = sleap.Labels(
        [sleap.LabeledFrame(video, t, [instance(t, *one) for one in animals]) for t in range(180)]
    )
    save = {".slp": sleap.save_slp, ".h5": sleap.save_analysis_h5, ".csv": sleap.save_csv}
    save[(path := tmp_path / name).suffix](labels, str(path))
    assert_laps(read_track(path, bins=5, body_part="a/nose"), low_likelihood=6)
    for vague, choices in (("nose", "a/nose, b/nose"), (None, "(tail, nose|nose, tail)")):
        with pytest.raises(InputError, match=f"{choices}; choose one"):
            read_track(path, bins=5, body_part=vague)


def write_nwb(path, data, **scale):
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("laps", "laps", datetime(2024, 1, 1, tzinfo=UTC))
    file.add_acquisition(
        pynwb.behavior.SpatialSeries(
            name="nose",
            data=data,
            reference_frame="corner",
            **({} if "timestamps" in scale else {"rate": 25.0}),
            **scale,
        )
    )
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)
    return path


@pytest.mark.parametrize(("mark", "scale"), [(-1, {"conversion": 0.01}), (0, {"offset": 2.5}), (0, {})])
def test_nwb_s_lost_frames_are_found_before_the_conversion(tmp_path, mark, scale):
    data = np.where(GLITCH[:, None], mark, LAPS)
    assert_laps(read_track(write_nwb(tmp_path / "xy.nwb", data, **scale), bins=5), lost_frames=6)
    line = read_track(write_nwb(tmp_path / "x.nwb", data[:, 0], **scale), bins=(5, 1))
    assert (line.report["lost_frames"], line.report["moves"]) == (6, 24)


def test_nwb_s_confidence_as_ndx_pose_keeps_it(tmp_path):
    path = write_nwb(tmp_path / "pose.nwb", GLITCHED)
    with pytest.importorskip("h5py").File(path, "r+") as file:
        file["acquisition/nose/confidence"] = SCORES
    assert_laps(read_track(path, bins=5), low_likelihood=6)
    assert_laps(read_track(path, bins=5, likelihood=0.05), low_likelihood=0, leaps=6)


def test_nwb_in_milliseconds_names_its_clock(tmp_path):
    path = write_nwb(tmp_path / "ms.nwb", LAPS, timestamps=FRAMES * 40.0)
    with pytest.raises(InputError, match=r"rows 40 apart in time.*--frame-rate: 1000 for milliseconds"):
        read_path(path)
    assert read_path(path, frame_rate=1000).times == pytest.approx(FRAMES / 25)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("part", ["nose", "*/nose"])
def test_a_point_that_a_person_corrected_is_trusted_and_wins(saved, order, part):
    lines = ["track,frame_idx,nose.x,nose.y,nose.score"]
    for frame, (x, y) in enumerate(LAPS):
        placed, predicted = f"a,{frame},{x},{y},", f"a,{frame},{x / 2},{y},0.9"
        lines += [placed, predicted][::order] if 40 <= frame < 90 else [placed + "0.9" * (frame > 20)]
    assert_laps(read_track(saved("\n".join(lines)), bins=5, body_part=part), frames=180, low_likelihood=0)


def test_one_animal_with_rests_and_a_coarse_clock_is_read():
    resting = LAPS[-1] + np.random.default_rng(0).normal(0, 0.1, (1000, 2))
    track = bin_track(np.arange(1180) // 25, np.vstack([LAPS, resting]), bins=5)
    assert_laps(track)
    assert track.times == pytest.approx(CLEAN.times / 25)
