from datetime import UTC, datetime

import numpy as np
import pytest

from pocml_snn import InputError
from pocml_snn.readers import InputWarning, Spikes, read_spikes

TRAINS = {"2": [0.5, 1.25], "10": [0.25]}


def trains(spikes):
    return {label: spikes.times[spikes.units == unit].tolist() for unit, label in enumerate(spikes.labels)}


def table(tmp_path, text, **options):
    (tmp_path / "spikes.csv").write_text(text)
    return read_spikes(tmp_path / "spikes.csv", **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("unit,time\n10,0.25\n2,0.5\n2,1.25", {}),
        ("Rat 7\n\nSpike Time (s);Cluster ID\n0,25;10\n\n0,5;2\n1,25;2", {}),
        ("neuron\ttime_ms\n2\t500\n2\t1250\n10\t250", {}),
        ("cell,sample\n2,500\n2,1250\n10,250", {"sample_rate": 1000}),
        ("who,when\n10,0.25\n2,0.5\n2,1.25", {"columns": {"unit": "who", "time": "when"}}),
    ],
)
def test_tables_as_labs_save_them(tmp_path, text, options):
    assert list(trains(table(tmp_path, text, **options)).items()) == list(TRAINS.items())


def test_units_numbered_within_tetrodes_stay_apart(tmp_path):
    assert trains(table(tmp_path, "tetrode,cluster,time\n1,1,0.5\n2,1,0.7")) == {"1/1": [0.5], "2/1": [0.7]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("unit,time\n1,0.5\n1,", {}, "row 3: the time is missing"),
        ("unit,time\n1,0.5\nNA,0.7", {}, "row 3: the unit is 'NA'"),
        ("unit,time\n1,0.5\n1.0,0.7", {}, "may be one unit"),
        ("unit,sample\n1,500", {}, "counts samples"),
        ("unit,time_ms\n1,500", {"sample_rate": 1000}, "takes no sample rate"),
        ("time,x,y\n1,2,3", {}, "no unit column"),
    ],
)
def test_bad_tables(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path, text, **options)


@pytest.fixture
def phy(tmp_path):
    np.save(tmp_path / "spike_times.npy", np.array([[7500], [9000], [15000], [20000], [37500]], np.uint64))
    np.save(tmp_path / "spike_clusters.npy", np.array([10, 3, 2, 4, 2], np.int32))
    (tmp_path / "params.py").write_text("raise SystemExit('it was run')\nsample_rate = 30000.  # Hz\n")
    (tmp_path / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n2\tmua\n3\tgood\n4\tmua\n10\tgood\n")
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n2\tgood\n3.0\tnoise\n")
    return tmp_path


def test_a_phy_folder_is_curated_and_never_run(phy):
    with pytest.warns(InputWarning, match="1 labelled 'noise' and 1 labelled 'mua'"):
        assert trains(read_spikes(phy)) == trains(read_spikes(phy / "params.py")) == TRAINS


@pytest.mark.filterwarnings("ignore:.*no single units")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("params.py", None, "give --sample-rate"),
        ("spike_clusters.npy", None, "no folder of Kilosort"),
        ("spike_clusters.npy", np.arange(3), "5 spike times, but 3"),
        ("spike_times.npy", np.array([{}] * 5), "damaged"),
        ("spike_times.npy", np.arange(5) / 2, "a whole number for each spike"),
    ],
)
def test_bad_phy_folders(phy, name, content, message):
    (phy / name).unlink() if content is None else np.save(phy / name, content)
    with pytest.raises(InputError, match=message):
        read_spikes(phy)


def test_the_units_of_nwb(tmp_path):
    pynwb = pytest.importorskip("pynwb")
    for name, own in {"full": TRAINS, "empty": {}}.items():
        file = pynwb.NWBFile("a rat", "1", datetime.now(UTC))
        for unit, times in own.items():
            file.add_unit(id=int(unit), spike_times=times, obs_intervals=[[0.0, 2.0]])
        with pynwb.NWBHDF5IO(tmp_path / f"{name}.nwb", "w") as writer:
            writer.write(file)
    spikes = read_spikes(tmp_path / "full.nwb")
    assert trains(spikes) == TRAINS and spikes.shifted(1).observed[0].tolist() == [[1, 3]]
    with pytest.raises(InputError, match="has no units"):
        read_spikes(tmp_path / "empty.nwb")
    with pytest.raises(InputError, match="no spikes"):
        Spikes.from_trains({})
