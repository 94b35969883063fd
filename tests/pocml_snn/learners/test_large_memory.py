"""The sparse forms of the memory, held to the dense ones on a small world by lowering the sizes at which they begin."""

import numpy as np
import pytest
from scipy import sparse

import pocml_snn as pocml
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn.agents import checkpoint
from pocml_snn.analysis.agreement import compared
from pocml_snn.migrations import MAP_FORMATS, engine_state
from pocml_snn.model import capacity, counts
from pocml_snn.model.engine import Rows
from pocml_snn.parts import Circuit
from pocml_snn.worlds.irregular import with_noise

WORLD = pocml.grid(3).relabelled(10, seed=1)
WALK = with_noise(WORLD.walk(600), 0.02, 0)
CELLS = ["state_cells", "prediction_cells", "oscillators"]
# A large pseudo-count makes the share of the absent synapses matter.
PARAMETERS = {"learner": "paper", "pseudo_count": 20.0}


def make_sparse(monkeypatch):
    monkeypatch.setattr(counts, "MOST_DENSE", 40)


def trained(engine, backend="auto", **options):
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD, PARAMETERS), engine, backend=backend)
    return agent, agent.learn(WALK, **options)


def interrupt(engine, path):
    def stop(done, _):
        if done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(engine, checkpoint=path, progress=stop)


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint, "MOST_OVERHEAD", np.inf)
    monkeypatch.setattr("pocml_snn.agents.agent.EVENTS_PER_BLOCK", 5e5)


@pytest.mark.parametrize("backend", ["auto", pytest.param("cpp_stock", marks=pytest.mark.slow)])
def test_placed_synapses_give_the_spikes_of_a_full_memory(backend, monkeypatch):
    def spikes(backend="auto"):
        agent, training = trained("spiking", backend, record=pocml.Record(spikes=CELLS))
        walk = WORLD.walk(60, seed=1)
        seen = walk.observations.copy()
        seen[5::9] = len(WORLD.observation_labels)  # unknown, so that no observation cell fires
        walk = pocml.Walk(walk.actions, seen, walk.action_labels, (*WORLD.observation_labels, "new"))
        test = agent.predict(walk, record=pocml.Record(spikes=CELLS))
        return agent.map, training, [each.recording.spikes for each in (training, test)]

    full, full_training, full_spikes = spikes()
    monkeypatch.setattr(capacity, "MOST_WIRED", 20)
    placed, placed_training, placed_spikes = spikes(backend)
    assert np.array_equal(full.memory, placed.memory) and np.array_equal(full.theta, placed.theta)
    assert placed.expected_pairs is None and placed_training.synaptic_events < full_training.synaptic_events
    for one, other in zip(full_spikes, placed_spikes, strict=True):
        for name in CELLS:
            np.testing.assert_array_equal(one[name], other[name])


def test_a_count_with_no_synapse_is_an_error_and_never_lost(monkeypatch):
    make_sparse(monkeypatch)
    learned = trained("rate")[0].map
    state, seen = np.argwhere(learned.memory.toarray() == 0)[0]
    engine = pocml.learners.LEARNERS["paper"].open("spiking", learned)
    given = {"teacher": state, "observation": seen, "memory_rate": 1, "symbols": 10}
    with pytest.raises(pocml.SimulationError, match="no synapse"):
        engine.run(Rows(pocml.learners.LEARNERS["paper"].inputs, 0, 1, **given))
    engine.close()


@pytest.mark.parametrize("engine", ["rate", "spiking"])
def test_a_sparse_map_learns_and_records_as_a_dense_one(engine, monkeypatch):
    record = pocml.Record(weights=["memory"], every=200, cells={"state_cells": [4, 1]})
    full, full_training = trained(engine, record=record)
    make_sparse(monkeypatch)
    thin, thin_training = trained(engine, record=record)
    assert isinstance(thin.map.memory, sparse.csr_array)
    assert np.array_equal(thin.map.memory.toarray(), full.map.memory)
    assert np.array_equal(*(each.recording.weights["memory"] for each in (full_training, thin_training)))
    with thin.episode() as episode:
        assert episode.start(WORLD.observation_labels[WORLD.observations[4]])[4] > 0.2


@pytest.mark.parametrize("engine", ["rate", "spiking"])
def test_a_sparse_map_resumes_to_the_same_weights(engine, monkeypatch, tmp_path, short_blocks):
    make_sparse(monkeypatch)
    whole = trained(engine)[0].map
    interrupt(engine, tmp_path / "state.npz")
    resumed = trained(engine, checkpoint=tmp_path / "state.npz")[0].map
    assert not (resumed.memory != whole.memory).nnz and np.array_equal(resumed.theta, whole.theta)


def test_an_older_checkpoint_loses_only_its_spare_observation_cells():
    memory, cells = np.arange(64).reshape(8, 8), np.arange(8)
    older = {"observation_cells.v": cells, "state_cells.v": cells, "memory_out.rule_trace": memory.ravel()}
    fitted = engine_state(older, 1, lambda: {"observation_cells.v": np.zeros(4)})
    assert np.array_equal(fitted["memory_out.rule_trace"], memory[:, :4])
    placed = {"observation_cells.v": np.zeros(4), "placed": np.array([[1, 2], [3, 0]])}
    assert engine_state(older, 1, lambda: placed)["memory_out.rule_trace"].tolist() == [11, 16]
    assert (len(fitted["observation_cells.v"]), len(fitted["state_cells.v"])) == (4, 8)


def test_a_run_gives_the_same_figures_with_a_sparse_memory(monkeypatch, tmp_path):
    options = {"world": WORLD, "steps": 600, "observation_noise": 0.02, **PARAMETERS}
    full = pocml.run(**options)
    make_sparse(monkeypatch)
    thin = pocml.run(out=tmp_path / "out", **options)
    assert thin.summary["agreement"] == pytest.approx(full.summary["agreement"])
    for name in ("accuracy", "next_observation_confidence", "state_action_confidence"):
        assert thin.summary["spiking"][name] == full.summary["spiking"][name]
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} >= {"map", "beliefs", "raster"}


def test_sparse_changes_compare_as_dense_ones():
    one, other = (np.random.default_rng(seed).normal(1, 1, (9, 7)) * np.tri(9, 7, -seed) for seed in (2, 3))
    assert compared(sparse.csr_array(one), sparse.csr_array(other)) == pytest.approx(compared(one, other))
    assert compared(sparse.csr_array(one), sparse.csr_array(0 * one)) == (None, 1)


def test_a_sparse_memory_is_stored_whole_and_damage_to_it_is_refused(monkeypatch, tmp_path):
    full = trained("rate")[0].map
    full.save(tmp_path / "full.npz")
    make_sparse(monkeypatch)
    pocml.CognitiveMap.load(tmp_path / "full.npz").save(tmp_path / "thin.npz")
    header, arrays = read_archive(tmp_path / "thin.npz", "map", MAP_FORMATS["map"])
    assert np.array_equal(pocml.CognitiveMap.load(tmp_path / "thin.npz").memory.toarray(), full.memory)
    pairs, counted = arrays["memory_pairs"], arrays["memory_counts"]
    for damage in (
        {"memory_pairs": pairs + 90},
        {"memory_pairs": 0 * pairs},
        {"memory_pairs": pairs[1:]},
        {"memory_counts": -counted},
        {"memory_counts": counted * np.nan},
    ):
        write_archive(
            tmp_path / "bad.npz", "map", MAP_FORMATS["map"], header, arrays | damage, overwrite=True
        )
        with pytest.raises(pocml.InputError, match="damaged map"):
            pocml.CognitiveMap.load(tmp_path / "bad.npz")


def test_what_needs_every_synapse_is_refused_with_the_cause(monkeypatch):
    make_sparse(monkeypatch)
    agent = trained("rate")[0]
    with pytest.raises(pocml.InputError, match="cannot count on states that are inferred"):
        pocml.run(map=agent.map, protocol="transfer", engine="rate")
    with pytest.raises(pocml.InputError, match="cannot count on states that are inferred"):
        agent.predict(WALK, counting=True)
    with pytest.raises(pocml.InputError, match="memory_rule 'forgetting' may need the others"):
        agent.map.with_parameters(memory_rule="forgetting")
    with pytest.raises(pocml.InputError, match="a Circuit has a memory synapse for every"):
        Circuit(agent.map, WALK[:5])
