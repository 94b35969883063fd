from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.agents import checkpoint

GRID = pocml.grid(3)
engines = pytest.mark.parametrize("engine", ["spiking", "rate"])


@engines
@pytest.mark.parametrize("counting", [False, True])
def test_a_prediction_depends_on_no_later_row_and_not_on_its_own_observation(learned_grid, engine, counting):
    walk, agent = GRID.walk(30, 2), pocml.Agent(learned_grid, engine)
    seen = np.concatenate([walk.observations[:15], np.full(16, 9)])
    altered = replace(walk, observations=seen, observation_labels=(*walk.observation_labels, "new"))
    altered = replace(altered, states=np.where(walk.starts, walk.states, 0))
    plain, other = (agent.predict(each, counting=counting).predictions for each in (walk, altered))
    assert (plain[:16] == other[:16, :9]).all()
    assert not other[:16, 9:].any()


@engines
def test_transfer_is_told_only_the_first_state(learned_grid, engine):
    walk, memories = GRID.relabelled(4).walk(100), []
    for states in (walk.states, np.where(walk.starts, walk.states, 0)):
        agent = pocml.Agent(learned_grid.with_empty_memory(), engine)
        agent.learn(replace(walk, states=states), "transfer")
        memories.append(agent.map.memory)
    assert (memories[0] == memories[1]).all()


@engines
def test_unknown_labels_are_listed_and_score_nothing(learned_grid, engine):
    walk = pocml.Walk.from_labels(
        [None, "right", "jump", "left"], ["0", "moon", "5", "4"], ["0", "1", "5", "4"]
    )
    prediction = pocml.Agent(learned_grid, engine).predict(walk)
    assert prediction.unknown == {"action": ["jump"], "observation": ["moon"]}
    assert prediction.probability == pytest.approx([0, 1 / 9, 1], abs=0.01)


@engines
def test_an_interrupted_run_resumes_to_the_same_result(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    noise = {"spike_jitter": 1, "synaptic_noise": 0.01} if engine == "spiking" else {}
    blank, walk = pocml.CognitiveMap.blank(GRID, noise), GRID.walk(800)
    unbroken, resumed = pocml.Agent(blank, engine), pocml.Agent(blank, engine)
    whole = unbroken.learn(walk, epochs=2)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        resumed.learn(walk, epochs=2, checkpoint=tmp_path / "run.npz", progress=interrupt)
    with pytest.raises(pocml.InputError, match="other inputs"):
        resumed.learn(walk, epochs=3, checkpoint=tmp_path / "run.npz")
    blocks = []
    rest = resumed.learn(
        walk, epochs=2, checkpoint=tmp_path / "run.npz", progress=lambda done, _: blocks.append(done)
    )
    assert blocks == [1602]
    assert (rest.probability == whole.probability).all()
    assert rest.spikes == whole.spikes
    for name in ("theta", "psi", "memory", "moves"):
        assert (getattr(resumed.map, name) == getattr(unbroken.map, name)).all()


def test_the_moves_seen_on_offer_are_the_worlds(learned_grid):
    assert ((learned_grid.moves > 0) == (GRID.transitions >= 0)).all()
    assert learned_grid.moves.sum() == learned_grid.transitions == 3000


def test_weights_that_diverge_are_refused():
    agent = pocml.Agent(pocml.CognitiveMap.blank(GRID, {"eta_q": 2, "eta_v": 2}), "rate")
    with pytest.raises(pocml.InputError, match="diverged"):
        agent.learn(GRID.walk(3000))


def test_a_map_that_does_not_fit_is_refused(learned_grid):
    with pytest.raises(pocml.InputError, match="does not fit the walk: it has no state '9'"):
        pocml.Agent(learned_grid).learn(pocml.grid(4).walk(300))
