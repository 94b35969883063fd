import numpy as np
import pytest

from pocml_snn import InputError
from pocml_snn.readers import InputWarning, from_ratinabox, read_path, read_trajectory, write_trajectory
from pocml_snn.worlds.arenas import arena_path
from pocml_snn.worlds.senses import Senses

CLEAN = "time,vx,vy,sense_a,sense_b,x,y\n0.5,,,1,0,5,5\n0.75,2,0,0.5,,5.5,5\n1.25,1,-1,0,1,6,4.5\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "rat.csv").write_text(text, encoding="utf-8")
        return tmp_path / "rat.csv"

    return save


def rows(times, velocity="1"):
    velocities = [velocity] * len(times) if isinstance(velocity, str) else velocity
    return "time,vx,vy,sense\n" + "".join(
        f"{t:.2f},{v},0,1\n" for t, v in zip(times, velocities, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "Rat 7, day 2\n\n" + CLEAN.upper().replace(",", "\t").replace("\n", "\r\n\r\n"),
        CLEAN.replace(",,5.5", ",NA,5.5"),
        CLEAN.replace("y\n", "y\ns,cm/s,cm/s,,,cm,cm\n"),
        "Time (ms),Vel X (cm/s),Vel Y (cm/s),Sense A,Sense B,x,y,note\n500,9,9,1,0,5,5\n750,2,0,.5,,5.5,5,hm\n"
        "1250,1,-1,0,1,6,4.5\n",
    ],
)
def test_a_file_as_people_save_it(saved, text):
    read = read_trajectory(saved(text))
    assert read.times.tolist() == [0.5, 0.75, 1.25] and read.sense_labels == ("sense_a", "sense_b")
    assert np.array_equal(read.senses, [[1, 0], [0.5, np.nan], [0, 1]], equal_nan=True)
    assert np.array_equal(read.positions, 5 + read.displacements.cumsum(axis=0))
    assert read.unit == ("cm" if "cm" in text else None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("vx", "speed"), "no vx column"),
        (CLEAN.replace("sense_b", "Sense A"), "columns 4 and 5 are both named"),
        (CLEAN.replace(",y", ",z"), "has the column x, but not the other"),
        (CLEAN.replace("1.25", "0.25"), "row 4: time goes backwards"),
        (CLEAN.replace("1.25", ""), "row 4: the time is missing"),
        (CLEAN.replace("0,0.5", "0,wall"), "row 3: the sense_a 'wall' is not a number"),
        (CLEAN.replace("0,0.5", "0,inf"), "row 3: the sense_a is 'inf'"),
        (CLEAN.replace("time", "frame"), "--frame-rate"),
        (CLEAN.replace("vx", "vx_cm_s").replace(",x,y", ",x_m,y_m"), "lengths in cm and m"),
        (rows([0, 20, 40, 60]), "time_ms"),
        (rows([0, 1, 2, 3], ""), "row 3: the velocity is missing, here and on most"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_trajectory(saved(text))


def test_a_gap_starts_an_episode_and_adds_no_move(saved):
    with pytest.warns(InputWarning, match="1 gap in time, the first from 0.9 to 30 s"):
        read = read_trajectory(saved(rows([*np.arange(10) / 10, 30, 30.1, 30.6])))
    assert np.flatnonzero(read.starts).tolist() == [0, 10]
    assert read.displacements.sum() == pytest.approx(1.5)


def test_a_missing_velocity_is_held_only_briefly(saved):
    velocities = ["1", "2", "", *["3"] * 9, *[""] * 4, "5", "6"]
    with pytest.warns(InputWarning, match="missing on 5 of the rows, first on row 4"):
        read = read_trajectory(saved(rows(0.4 * np.arange(18), velocities)))
    assert read.velocities[:, 0].tolist() == [0, 2, 2, *[3] * 11, 0, 6]
    assert read.times[read.starts].tolist() == [0, 6.4]


def test_episodes_may_restart_the_clock_and_a_repeated_row_is_left_out(saved):
    text = "episode,time,vx,vy\na,0,0,0\n,1,1,0\n,1,1,0\nb,0,7,7\nb,1,2,0\n"
    with pytest.warns(InputWarning, match="repeat the time before, first row 4"):
        read = read_trajectory(saved(text))
    assert read.starts.tolist() == [True, False, True, False]
    assert read.displacements[:, 0].tolist() == [0, 1, 0, 2] and read.senses.shape == (4, 0)


def test_a_written_trajectory_reads_back(tmp_path):
    made = Senses(count=3).along(arena_path(4)).in_darkness(1, 2)
    write_trajectory(made, tmp_path / "made.csv")
    read = read_trajectory(tmp_path / "made.csv")
    for name in ("times", "velocities", "senses", "starts", "positions"):
        assert np.array_equal(getattr(read, name), getattr(made, name), equal_nan=True)
    assert (read.sense_labels, read.unit) == (made.sense_labels, "m")


def test_a_path_takes_its_clock_from_the_file_or_the_frame_rate(saved):
    path = arena_path(10)
    lines = [f"{frame},{x},{y}" for frame, (x, y) in enumerate(path.positions)]
    lines[100] = "100,,"
    counted = saved("\n".join(["frame,x,y", *lines]))
    with pytest.raises(InputError, match="counts frames"):
        read_path(counted)
    with pytest.warns(InputWarning, match="left out 1 of 401 frames"):
        read = read_path(counted, frame_rate=40)
    assert np.allclose(read.times, np.delete(path.times, 100))
    assert np.allclose(read.displacements.sum(axis=0), path.displacements.sum(axis=0))
    assert read_path(saved("t,x,y\nms,cm,cm\n0,1,1\n20,2,1\n40,3,1\n")).velocities[-1].tolist() == [50, 0]
    with pytest.raises(InputError, match="takes no frame rate"):
        read_path(saved("t_s,x,y\n0,1,1\n1,2,1\n"), frame_rate=30)


def test_the_rat_keeps_its_600_seconds(shared_data):
    rat = read_path(shared_data("rat-open-field-track.csv"))
    assert (len(rat), len(rat.episodes), rat.unit) == (29_800, 1, "m") and 599 < rat.seconds < 600


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*solid 1D boundary")
def test_a_ratinabox_agent_gives_its_path_and_its_boundary_cells():
    ratinabox = pytest.importorskip("ratinabox", reason="needs the extra ratinabox")
    agent = ratinabox.Agent(ratinabox.Environment())
    with pytest.raises(InputError, match="no history"):
        from_ratinabox(agent)
    cells = ratinabox.BoundaryVectorCells(agent, {"n": 4})
    for step in range(20):
        agent.update()
        if step >= 5:
            cells.update()
    read = from_ratinabox(agent)
    assert np.allclose(read.positions[0] + read.displacements.cumsum(axis=0), agent.history["pos"])
    assert np.isnan(read.senses[:5]).all() and np.array_equal(read.senses[5:], cells.history["firingrate"])
    assert from_ratinabox(agent, senses=[]).senses.shape == (20, 0)
    noise = from_ratinabox(agent, drift=0.01).displacements - read.displacements
    assert noise.std() == pytest.approx(0.01 * np.sqrt(agent.dt), rel=0.4)

    line = ratinabox.Agent(ratinabox.Environment({"dimensionality": "1D"}))
    for _ in range(5):
        line.update()
    assert not from_ratinabox(line).positions[:, 1].any()


@pytest.mark.parametrize("shape", [(40, 16), (16, 40), (4, 4, 40), (40, 3)])
@pytest.mark.parametrize("kind", ["npz", "mat 7.3"])
def test_an_array_of_senses_is_read_whichever_way_it_lies(tmp_path, kind, shape):
    senses = np.random.default_rng(0).random(shape)
    arrays = {
        "time": np.arange(40) / 10,
        "vx": np.ones(40),
        "vy": np.ones(40),
        "sense_a": np.ones(40),
        "senses": senses,
    }
    if kind == "npz":
        np.savez(path := tmp_path / "rat.npz", **arrays)
    else:
        with pytest.importorskip("h5py").File(path := tmp_path / "rat.mat", "w", userblock_size=512) as file:
            for name, values in arrays.items():
                file.create_dataset(name, data=np.atleast_2d(values).T).attrs["MATLAB_class"] = np.bytes_(
                    "double"
                )
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file")
    expected = np.moveaxis(senses, shape.index(40), 0).reshape(40, -1)
    assert np.array_equal(read_trajectory(path).senses, np.column_stack([np.ones(40), expected]))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((39, 16), "no row for each"), ((39,), "not as long"), ((40, 2000), "limit is 1,024")],
)
def test_an_array_of_senses_is_never_passed_over(tmp_path, shape, cause):
    np.savez(
        tmp_path / "rat.npz", time=np.arange(40) / 10, vx=np.ones(40), vy=np.ones(40), senses=np.ones(shape)
    )
    with pytest.raises(InputError, match=cause):
        read_trajectory(tmp_path / "rat.npz")


def test_rewards_are_read_and_written_and_a_row_left_out_hands_its_own_on(saved, tmp_path):
    text = "time,vx,vy,sense,Reward\n0,0,0,1,\n0.1,1,0,2,2\n0.2,1,0,3,\n0.2,1,0,3,1\n0.3,1,0,4,0.5\n"
    with pytest.warns(InputWarning, match="repeat the time"):
        read = read_trajectory(saved(text))
    write_trajectory(read, tmp_path / "again.csv")
    for trajectory in (read, read_trajectory(tmp_path / "again.csv")):
        assert trajectory.signals["reward"].tolist() == [0, 2, 0, 1.5]
