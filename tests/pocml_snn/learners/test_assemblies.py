"""Several cells for each state."""

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.model.damage import living_cells, living_members

WORLD = pocml.grid(4).relabelled(5, seed=1)
TEST = WORLD.walk(300, seed=1)
HEAVY = {"state_lesion": 0.2, "state_spike_loss": 0.2}


def trained(engine="spiking", **parameters):
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD, parameters), engine)
    agent.learn(WORLD.walk(1000))
    return agent


def volleys(learned, **damage):
    agent = pocml.Agent(learned.with_parameters(damage), "spiking")
    return agent.predict(TEST, record=pocml.Record(spikes=["state_cells", "assembly_cells"])).recording.spikes


@pytest.fixture(scope="module")
def eight():
    return trained(assembly=8).map


def test_intact_assemblies_learn_what_single_cells_do_and_fire_together(eight):
    single = trained().map
    assert np.array_equal(eight.theta, single.theta) and np.array_equal(eight.memory, single.memory)
    (states, times), (members, moments) = volleys(eight).values()
    assert np.array_equal(members // 8, np.repeat(states, 8)) and np.array_equal(moments, np.repeat(times, 8))


def test_damage_strikes_each_member_alone(eight):
    fired, alive = volleys(eight, **HEAVY), living_members(eight.with_parameters(HEAVY), 8)
    assert set(fired["assembly_cells"][0]) == set(np.flatnonzero(alive))
    assert len(fired["assembly_cells"][0]) / len(fired["state_cells"][0]) == pytest.approx(
        8 * 0.8 * 0.8, rel=0.05
    )
    scattered = volleys(eight, state_spike_jitter=2)
    assert len(np.unique(scattered["assembly_cells"][1])) > 2 * len(np.unique(scattered["state_cells"][1]))


def test_eight_cells_bear_what_one_cannot():
    single, several = (trained(assembly=size, **HEAVY).predict(TEST).accuracy for size in (1, 8))
    assert single < 0.7 and several >= 0.98


@pytest.mark.parametrize("size", [1, 2, 8])
def test_in_rates_a_state_is_lost_only_with_all_its_cells(size):
    blank = pocml.CognitiveMap.blank(pocml.grid(20), {"assembly": size, "state_lesion": 0.5, "features": 16})
    assert 1 - living_cells(blank)["states"].mean() == pytest.approx(0.5**size, abs=0.04)


def test_single_cells_have_no_assembly_to_record():
    with pytest.raises(pocml.InputError, match="no assembly_cells"):
        volleys(trained("rate").map)


@pytest.mark.slow
def test_the_fast_path_gives_stock_brian2s_spikes(eight):
    damaged, record = eight.with_parameters(HEAVY), pocml.Record(spikes="assembly_cells")
    for each in (damaged, damaged.with_parameters(state_spike_jitter=2)):
        fast, stock = (
            pocml.Agent(each, backend=name).predict(TEST, record=record) for name in ("auto", "cpp_stock")
        )
        np.testing.assert_equal(fast.recording.spikes, stock.recording.spikes)


@pytest.mark.slow
def test_damaged_assemblies_learn_unsupervised():
    task = pocml.trial_task({"left": "SSL", "right": "SSR"}, "cycle")
    agent = pocml.Agent(
        pocml.CognitiveMap.unsupervised(task.walk(600), {"assembly": 8, "replays": 20} | HEAVY)
    )
    agent.learn(task.walk(600))
    assert agent.predict(task.walk(300, seed=1)).accuracy >= 0.98
