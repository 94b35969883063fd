"""Many worlds in one life."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis
from pocml_snn.agents import checkpoint
from pocml_snn.export import write_nwb
from pocml_snn.learners.links import changes, standing, visits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def torus(seed, size=4):
    return pocml.builtin_task("torus", size=size, seed=seed).world


A, B, RING = torus(0), torus(1), pocml.builtin_task("ring").world
GRID = pocml.grid(4).relabelled(8, 2)


def stream(*visits):
    return pocml.Walk.chained([world.walk(steps, seed) for seed, (world, steps) in enumerate(visits)])


def learned(walk, start=None, engine="rate", **parameters):
    start = start.with_parameters(parameters) if start else pocml.CognitiveMap.unsupervised(walk, parameters)
    agent = pocml.Agent(start, engine)
    agent.learn(walk)
    return agent.map


def accuracy(learned, world, engine="rate"):
    return pocml.Agent(learned, engine).predict(world.walk(220, 99)).correct[20:].mean()


def assert_same(one, other):
    assert one.arrays().keys() == other.arrays().keys()
    for name, values in one.arrays().items():
        np.testing.assert_array_equal(values, other.arrays()[name], name)


@pytest.fixture(scope="module")
def first():
    return learned(A.walk(800))


@pytest.fixture(scope="module")
def three(first):
    """A second torus, and a grid, which has another structure."""
    return learned(stream((B, 200), (GRID, 500)), first)


def test_a_new_world_borrows_a_known_structure_and_the_first_is_untouched(first):
    both = learned(B.walk(100), first)
    assert both.contexts == 2 and accuracy(both, B) == accuracy(both, A) == 1
    own, new = (both.cell_contexts == context for context in range(2))
    np.testing.assert_array_equal(np.flatnonzero(own), np.flatnonzero(first.in_use))
    np.testing.assert_array_equal(both.theta[new], both.theta[own])
    np.testing.assert_array_equal(both.memory[own][:, : first.memory.shape[1]], first.memory[first.in_use])
    assert accuracy(learned(B.walk(100)), B) < 0.9


def test_without_contexts_the_first_world_is_lost_with_its_walk(first):
    walk = stream((B, 600))
    assert accuracy(learned(walk, first, stored_rows=256), A) == 1
    with warnings.catch_warnings(action="ignore"):
        assert accuracy(learned(walk, first, stored_rows=256, most_contexts=1), A) < 0.8


def test_labels_and_actions_never_met_are_taken_in(first):
    renamed = replace(B, observation_labels=tuple(f"new {label}" for label in B.observation_labels))
    more = learned(stream((renamed, 150), (RING, 800)), first)
    assert more.contexts == 3 and set(more.action_labels) == {*A.action_labels, *RING.action_labels}
    assert [accuracy(more, world) for world in (A, renamed, RING)] == [1, 1, 1]


@pytest.mark.parametrize("stored_rows", [20_000, 400])
def test_one_unmarked_stream_from_a_blank_map(stored_rows):
    worlds = A, GRID, B, GRID.relabelled(8, 3)
    walk = stream(*zip(worlds, (900, 600, 500, 500), strict=True), (A, 100))
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, {"stored_rows": stored_rows}), "rate")
    training = agent.learn(walk)
    assert walk.starts.sum() == 1 and training.correct[-80:].all()
    assert agent.map.contexts == 4 and len(agent.map.extras["stored_walk"]) <= stored_rows
    assert [accuracy(agent.map, world) for world in worlds] == [1] * 4


def test_an_upset_just_before_a_change_does_not_spoil_the_trial(first):
    walk = stream((A, 200), (B, 180))
    seen = walk.observations.copy()
    seen[[172, 174, 176, 178]] = (seen[[172, 174, 176, 178]] + 1) % 8
    both = learned(replace(walk, observations=seen), first)
    assert both.extras["context_structure"].tolist() == [0, 0] and accuracy(both, B) == 1


def test_a_map_that_recruitment_built_is_not_dropped_when_the_world_changes():
    other = GRID.relabelled(8, 3)
    before = learned(GRID.walk(500))
    after = learned(other.walk(300), before)
    assert after.contexts == 2 and accuracy(after, other) == accuracy(after, GRID) == 1


@pytest.mark.parametrize("change", ["cue", "wall"])
@pytest.mark.parametrize("known", ["first", "three"])
def test_a_small_change_updates_its_context(known, change, request):
    before, seen, leads = request.getfixturevalue(known), A.observations.copy(), A.transitions.copy()
    if change == "cue":
        seen[5] = (seen[5] + 1) % 8
    else:
        leads[5, leads[5] == 6], leads[6, leads[6] == 5] = 5, 6
    changed = replace(A, observations=seen, transitions=leads)
    after = learned(changed.walk(600), before)
    assert accuracy(before, changed) < 1
    assert after.contexts == before.contexts and accuracy(after, changed) == 1
    np.testing.assert_array_equal(after.cell_contexts, before.cell_contexts)


@pytest.mark.parametrize("stored_rows", [600, 20_000])
def test_a_world_that_the_novelty_cell_misses_does_not_overwrite_a_known_one(first, stored_rows, monkeypatch):
    both = learned(B.walk(1100), first, stored_rows=stored_rows)
    assert not standing.is_young(both, 1) and standing.is_young(learned(B.walk(200), first), 1)
    monkeypatch.setattr(visits, "labelled", lambda leaders, *_, **__: np.ones_like(leaders))
    after = learned(torus(2).walk(150), both)
    assert after.contexts == 3 and accuracy(after, B) == accuracy(after, torus(2)) == 1


def test_places_not_yet_explored_are_no_new_world():
    world = pocml.builtin_task("room", size=4).world
    with warnings.catch_warnings(action="ignore"):  # of cells, in so short a walk
        assert learned(world.walk(1000, 1), learned(world.walk(150))).contexts == 1


def test_the_engines_infer_the_same_contexts_and_bind_by_each_ones_phases(three):
    walk = stream((A, 40), (GRID, 40), (B, 40), (torus(7), 60))
    record = pocml.Record(spikes=["context_cells", "novelty_cell"])
    rate, spiking = pocml.Agent(three, "rate").predict(walk), pocml.Agent(three).predict(walk, record=record)
    assert abs(rate.posteriors - spiking.posteriors)[:120].sum(axis=1).mean() / 2 < 0.02
    for found in (rate, spiking):
        assert (found.contexts[[39, 79, 119], [0, 2, 1]] > 0.99).all()
    cells, times = spiking.recording.spikes["context_cells"]
    assert [cells[times >= row / 8][0] for row in (40, 80, 120)] == [0, 2, 1]
    novel = (spiking.recording.spikes["novelty_cell"][1] * 8).astype(int)
    assert set(range(150, 180)) <= set(novel) and not set(novel) & {*range(40), 119}
    counting = pocml.Agent(three).predict(walk, counting=True)
    assert abs(counting.priors - spiking.priors)[:120].sum(axis=1).mean() / 2 < 0.02
    cut = three.with_parameters(link_lesion=1)
    assert [accuracy(cut, world, "spiking") for world in (B, GRID)] == [1, 1]


@pytest.mark.slow
def test_the_circuit_learns_a_stream():
    found = learned(stream((A, 900), (GRID, 600), (B, 300)), engine="spiking")
    assert found.contexts == 3 and [accuracy(found, world, "spiking") for world in (A, GRID, B)] == [1] * 3


def test_place_cells_remap_and_return_in_the_rate_engines_session(three, tmp_path):
    agent = pocml.Agent(three, "rate")
    sessions = [analysis.record_session(agent, world.walk(400, seed)) for seed, world in enumerate((A, B, A))]
    there, away, back = (analysis.rate_maps(session, slot="posterior") for session in sessions)
    assert analysis.remapping(there, away).population_correlation.mean() < 0.1
    assert analysis.remapping(there, back).population_correlation.mean() > 0.9
    sessions[1].save(tmp_path / "session.npz")
    assert (analysis.Session.load(tmp_path / "session.npz").contexts[20:, 1] > 0.99).all()


def test_rate_maps_in_rates_are_those_of_the_spikes(three):
    rate, spiking = (
        analysis.rate_maps(analysis.record_session(pocml.Agent(three, engine), B.walk(150))).rates
        for engine in ("rate", "spiking")
    )
    assert np.corrcoef(np.nan_to_num(rate).ravel(), np.nan_to_num(spiking).ravel())[0, 1] > 0.98


def test_a_run_goes_on_from_a_map_and_exports_the_contexts(first, tmp_path):
    pynwb = pytest.importorskip("pynwb")
    result = pocml.run(walk=B.walk(300).without_states(), map=first, engine="rate")
    assert result.summary["rate"]["contexts"] == 2 and result.summary["rate"]["binding_accuracy"] > 0.8
    write_nwb(result.engines["rate"].session, tmp_path / "a.nwb")
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb") as file:
        assert file.read().processing["beliefs"]["context"].data[-1, 1] > 0.99


def test_transfer_takes_an_unsupervised_map_and_is_told_nothing(first, three):
    result = pocml.run(
        walk=torus(5).walk(250).without_states(), map=three, protocol="transfer", engine="rate"
    )
    found = result.engines["rate"]
    assert found.prediction.correct[10:].all() and not found.prediction.known_start
    assert found.map.contexts == 3 and found.map.extras["link_counts"].sum() == pytest.approx(
        three.extras["link_counts"].sum()
    )
    with pytest.raises(pocml.InputError, match="needs links"):
        pocml.Agent(first.with_parameters(learner="recruitment"), "rate").learn(B.walk(50), "transfer")


def test_a_stream_resumes_from_any_moment_to_the_same_map(first, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint, "MOST_OVERHEAD", np.inf)
    walk, start = stream((A, 100), (B, 300), (GRID, 400)), first.with_parameters(stored_rows=300, replays=10)
    agent, stops = pocml.Agent(start, "rate"), 0

    def interrupt(*_):
        raise KeyboardInterrupt

    while agent.map is start:
        try:
            agent.learn(walk, checkpoint=tmp_path / "run", progress=interrupt)
        except KeyboardInterrupt:
            stops += 1
    assert stops > 12 and agent.map.contexts == 3
    assert_same(agent.map, learned(walk, start))


def test_a_record_changes_nothing(first):
    agent, walk = pocml.Agent(first, "rate"), stream((B, 200), (GRID, 300))
    training = agent.learn(walk, record=pocml.Record(weights=["memory", "theta", "links"], every=70))
    assert_same(agent.map, learned(walk, first))
    assert len(training.recording.weights["memory"]) == 8


def test_senses_go_through_the_encoder_in_every_context():
    walk = stream((A, 900), (B, 300))
    looks = np.random.default_rng(0).random((8, 12))

    def sensed(walk):
        names = [int(label.removeprefix("symbol")) for label in walk.observation_labels]
        noise = np.random.default_rng(1).normal(0, 0.01, (len(walk), 12))
        return walk.with_senses(looks[names][walk.observations] + noise)

    agent = pocml.Agent(learned(sensed(walk)), "rate")
    assert agent.map.contexts == 2
    assert [agent.predict(sensed(world.walk(200))).correct[20:].mean() for world in (A, B)] == [1, 1]


@pytest.mark.parametrize(
    ("bound", "cause"), [({"most_contexts": 3}, "most_contexts is 3"), ({"cells": None}, "cells are free")]
)
def test_past_a_limit_it_says_so_and_forgets_nothing(three, bound, cause):
    bound = {name: value or len(three.theta) for name, value in bound.items()}
    with pytest.warns(UserWarning, match=cause):
        full = learned(stream(*((torus(seed), 130) for seed in range(5, 12))), three, **bound)
    assert [accuracy(full, world) for world in (A, B, GRID)] == [1, 1, 1]


def test_a_lesioned_map_of_several_worlds_predicts_but_does_not_learn(three):
    assert accuracy(three.with_parameters(state_lesion=0.5), B) < 0.8
    with pytest.raises(pocml.InputError, match="cannot learn under state_lesion"):
        learned(B.walk(50), three, state_lesion=0.5)


def test_the_last_few_steps_in_another_world_are_left_out():
    before = learned(GRID.walk(500))
    after = learned(stream((GRID, 200), (GRID.relabelled(8, 3), 70)), before, patience=1)
    assert after.contexts == 1 and after.in_use.sum() == 16 and accuracy(after, GRID) == 1


def test_a_map_keeps_its_contexts_in_its_file_and_as_it_grows(three, tmp_path):
    three.save(tmp_path / "map.npz")
    assert_same(pocml.CognitiveMap.load(tmp_path / "map.npz"), three)
    larger = three.with_parameters(cells=300)
    assert larger.parameters.features == three.parameters.features and accuracy(larger, GRID) == 1
    with pytest.raises(pocml.InputError, match="3 contexts"):
        three.with_parameters(learner="recruitment")
    with pytest.raises(pocml.InputError, match="damaged: its contexts"):
        accuracy(replace(three, extras={**three.extras, "context_of": three.cell_contexts + 1}), A)


@pytest.mark.parametrize("seed", range(4))
def test_a_change_is_found_near_where_it_is_and_none_in_one_world(seed):
    def steps(walk):
        return np.column_stack([walk.actions, walk.observations])

    found = changes.first_change(steps(stream((torus(seed, 5), 1000), (torus(seed + 50, 5), 400))))
    assert 950 <= found <= 1001
    for task in ("room", "noisy-room", "uniform-room", "cue-delay-choice"):
        assert changes.first_change(steps(pocml.builtin_task(task, seed=seed).walk(1500, seed))) is None


def test_a_brief_upset_stays_in_its_visit_and_a_long_one_is_a_new_world():
    def labels(upset):
        excess = np.r_[np.zeros(100), np.ones(upset), np.zeros(100)]
        fired = np.convolve(excess, np.r_[np.zeros(3), np.ones(20)])[: len(excess)] > 0
        starts = np.arange(len(excess)) == 0
        found = visits.labelled(np.zeros(len(excess), int), fired, excess, starts, final=True)
        return [label for label, *_ in visits.runs_of(found) if label != -1]

    assert labels(5) == [0] and labels(60) == [0, 0] and labels(150) == [0, -2, 0]


def test_walks_are_chained_by_label():
    one, other = A.walk(5), RING.walk(4)
    unmarked, marked = (pocml.Walk.chained([one, other], marked=marked) for marked in (False, True))
    assert (unmarked.transitions, unmarked.starts.sum(), marked.transitions, marked.starts.sum()) == (
        9,
        1,
        9,
        2,
    )
    assert unmarked.action_labels[unmarked.actions[-1]] == other.action_labels[other.actions[-1]]
    assert unmarked.state_labels[unmarked.states[-1]] == f"1:{other.state_labels[other.states[-1]]}"
    with pytest.raises(pocml.InputError, match="same signals"):
        pocml.Walk.chained([one, other.with_senses(np.zeros((5, 2)))])
