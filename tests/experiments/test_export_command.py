from pathlib import Path

import pytest

from pocml_experiments.cli import main
from pocml_snn.analysis import Session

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
