from pathlib import Path

import numpy as np
import pandas
import pytest

from pocml_experiments.cli import main
from pocml_snn.analysis import Session, rate_maps, sessions_in

pynwb = pytest.importorskip("pynwb")


@pytest.fixture
def folder():
    return Path(__file__).parents[1] / "released" / "edaf513" / "main"


@pytest.mark.parametrize(("options", "engine"), [([], "spiking"), (["--engine", "rate"], "rate")])
def test_a_run_exports_the_engine_asked_for(folder, tmp_path, options, engine):
    assert main(["export", str(folder), "--nwb", str(tmp_path / "run.nwb"), *options]) == 0
    session = Session.load(folder / f"session-{engine}.npz")
    with pynwb.NWBHDF5IO(tmp_path / "run.nwb") as reader:
        file = reader.read()
        assert (file.processing["beliefs"]["posterior"].data[:] == session.posteriors).all()
        assert file.processing["behavior"]["Position"]["position"].data.shape == (len(session.walk), 2)
        assert (file.units is None) == (engine == "rate")


def test_what_cannot_be_exported_gets_one_message(folder, tmp_path, capsys):
    cut = tmp_path / "cut"
    cut.mkdir()
    (cut / "session-spiking.npz").write_bytes((folder / "session-spiking.npz").read_bytes()[:999])
    new = tmp_path / "new.nwb"
    for source, target, message in [
        (tmp_path / "absent", new, "is not a folder"),
        (tmp_path, new, "holds no session-spiking.npz"),
        (cut, new, "cut short"),
        (folder, cut / "session-spiking.npz", "already exists"),
    ]:
        assert main(["export", str(source), "--nwb", str(target)]) == 2
        assert message in capsys.readouterr().err
    assert not new.exists()


@pytest.mark.parametrize("engine", ["spiking", "rate"])
@pytest.mark.parametrize("run", ["main", "arena"])
def test_activity_has_the_tests_spikes_by_step_and_cell(folder, tmp_path, run, engine):
    words = ["export", str(folder.with_name(run)), "--activity", str(tmp_path / "a.csv"), "--engine", engine]
    assert (main(words), main(words), main(words[:2])) == (0, 2, 2)
    session, table = (
        sessions_in(folder.with_name(run))[engine],
        pandas.read_csv(tmp_path / "a.csv", dtype={"cell": str}),
    )
    assert list(table) == ["step", "time", "population", "cell", "activity"] and table.activity.min() > 0
    assert table.step.is_monotonic_increasing and not table.duplicated(["step", "population", "cell"]).any()
    own = table.query("population == 'state_cells'")
    if session.continuous:
        assert np.allclose(table.time, session.times[session.testing][table.step])
        times = session.firing("place_cells")[1]
        assert own.activity.sum() == (times >= session.trajectory.times[session.test_row]).sum()
    else:
        maps, places = rate_maps(session), session.walk.states[own.step]
        cells = [maps.cell_labels.index(cell) for cell in own.cell]
        np.add.at(counts := np.zeros(maps.rates.shape), (cells, places), own.activity)
        assert np.allclose(counts, np.nan_to_num(maps.rates) * maps.occupancy)
