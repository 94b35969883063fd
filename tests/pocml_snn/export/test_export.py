import sys
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis, export

LABELS = ("=1+1", "<b>x</b>", "$a^$", "../up", "a\\b:c", "NA", "007", "1.0", "é")
WORLD = replace(pocml.grid(3), state_labels=LABELS, observation_labels=LABELS[::-1])


@pytest.fixture(scope="module")
def learned():
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD), "rate")
    agent.learn(WORLD.walk(2000))
    return agent.map


@pytest.fixture(scope="module")
def session(learned):
    return analysis.record_session(pocml.Agent(learned), WORLD.walk(60, seed=1, episode_steps=20), WORLD)


@pytest.mark.parametrize("case", ["spiking", "rate", "two rows", "no states"])
def test_nwb_is_valid_with_nothing_critical(learned, session, tmp_path, case):
    pynwb, inspector = pytest.importorskip("pynwb"), pytest.importorskip("nwbinspector")
    if case != "spiking":
        walk = {"two rows": WORLD.walk(1), "no states": session.walk.without_states()}.get(case, session.walk)
        session = analysis.record_session(
            pocml.Agent(learned, "rate" if case == "rate" else "spiking"), walk, WORLD
        )
    export.write_nwb(session, tmp_path / "out.nwb")
    assert pynwb.validate(path=tmp_path / "out.nwb") == []
    messages = list(inspector.inspect_nwbfile(tmp_path / "out.nwb"))
    assert [message for message in messages if not message.importance.name.startswith("BEST_PRACTICE")] == []
    with pynwb.NWBHDF5IO(tmp_path / "out.nwb") as reader:
        beliefs = reader.read().processing["beliefs"].data_interfaces
        parts = [beliefs[name].data[:] for name in sorted(beliefs) if name.startswith("posterior")]
    np.testing.assert_array_equal(np.hstack(parts), session.posteriors)


def test_pynapple_finds_each_spike_at_its_own_place(session, tmp_path):
    pynapple = pytest.importorskip("pynapple")
    export.write_nwb(session, tmp_path / "out.nwb")
    data = pynapple.load_file(str(tmp_path / "out.nwb"))
    units, walk = data["units"], session.walk
    state_cells = np.flatnonzero(units.metadata["population"] == "state_cells")
    assert tuple(units.metadata["label"][state_cells]) == LABELS
    for unit, train in zip(state_cells, session.spike_trains("state_cells"), strict=True):
        np.testing.assert_allclose(units[unit].t, train, atol=1e-9, rtol=0)
    np.testing.assert_array_equal(data["position"].values[:], WORLD.positions[walk.states])
    np.testing.assert_array_equal(data["observations"].values[:], walk.observations)
    assert list(data["visits"].metadata["observation"]) == [LABELS[::-1][seen] for seen in walk.observations]
    assert len(data["episodes"]) == 3
    # pynapple gives a spike the nearest sample, which must be its own row's.
    placed = units[state_cells[4]].value_from(data["states"])
    np.testing.assert_array_equal(placed.values, walk.states[(placed.t * 8).astype(int)])
    data.close()


def test_nwb_positions_convert_to_metres_and_files_are_not_overwritten(session, tmp_path):
    pynwb = pytest.importorskip("pynwb")
    export.write_nwb(replace(session, unit="cm"), tmp_path / "out.nwb")
    with pynwb.NWBHDF5IO(tmp_path / "out.nwb") as reader:
        series = reader.read().processing["behavior"]["Position"]["position"]
        assert series.unit == "meters"
        np.testing.assert_allclose(series.get_data_in_units(), session.positions / 100)
    with pytest.raises(pocml.InputError, match="already exists"):
        export.write_nwb(session, tmp_path / "out.nwb")


def test_neo_holds_every_spike_and_label(session):
    pytest.importorskip("neo")
    block = export.to_neo(session)
    groups = {group.name: group.spiketrains for group in block.groups}
    assert tuple(train.annotations["label"] for train in groups["state_cells"]) == LABELS
    for population, (cells, times) in session.spikes.items():
        for cell, train in enumerate(groups[population]):
            np.testing.assert_array_equal(train.rescale("s").magnitude, times[cells == cell])
    assert float(block.segments[0].t_stop) == 63 / 8


@pytest.mark.parametrize(("module", "extra"), [("pynwb", "nwb"), ("neo", "neo")])
def test_a_missing_extra_names_its_install_command(session, tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(pocml.InputError, match=rf"pip install .*\[{extra}\]"):
        export.to_neo(session) if extra == "neo" else export.write_nwb(session, tmp_path / "out.nwb")
