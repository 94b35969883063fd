"""A wrong twin must show. Twins are not compiled, so every run here shares the main job's build."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.commands.table import table
from pocml_snn.analysis.agreement import agreement_of
from pocml_snn.analysis.fidelity import AGAINST_EXACT, belief_distances

pytestmark = pytest.mark.filterwarnings("ignore:the .* map predicts no better")
SMALL = {"learner": "paper", "steps": 300, "test_steps": 60}


def mirrored(s):
    s.count += s.rate * s.posterior * s.observed[::-1]


def doubled(s):
    s.count += 2 * s.rate * s.posterior * s.observed


def idle(s):
    pass


def with_twin(pathway, twin):
    usual = getattr(pocml.Parameters(), f"{pathway}_rule")
    return {f"{pathway}_rule": replace(usual, name="mine", twin=twin)}


def parted(said, **options):
    with pytest.warns(UserWarning, match=f"the engines have parted: {said}"):
        return pocml.run(**SMALL | options).summary


def test_right_twins_agree_in_every_pathway_and_nothing_is_said():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "the engines have parted")
        found = pocml.run(**SMALL).summary["agreement"]
    assert found["theta_correlation"] == pytest.approx(found["weight_correlation"])
    assert not found["parted"] and found["prediction_tv"] < 0.05
    for pathway in ("theta", "psi", "memory"):
        assert found[f"{pathway}_correlation"] > 0.99 and found[f"{pathway}_error"] < 0.05


def test_a_wrong_memory_twin_shows_though_theta_agrees():
    summary = parted("memory_error .* accuracy is .* memory_rule 'mine'", **with_twin("memory", mirrored))
    found = summary["agreement"]
    assert found["weight_correlation"] > 0.99 and found["parted"]
    assert found["memory_correlation"] < 0.3  # the centre is its own mirror image
    assert "The engines have parted" in table(summary)


def test_a_twin_that_is_wrong_in_scale_alone_shows():
    found = parted("memory_error is 0.50. ", **with_twin("memory", doubled))["agreement"]
    assert found["memory_correlation"] == pytest.approx(1) and found["memory_error"] == pytest.approx(0.5)


def test_a_twin_that_does_nothing_shows():
    found = parted(".*psi_error is 1.00.* psi_rule 'mine'", **with_twin("psi", idle))["agreement"]
    assert found["psi_correlation"] is None


def test_damage_is_named_even_where_the_figures_are_not_wanted():
    summary = parted(r".* the damage \(spike_loss\)", spike_loss=1, compare=False)
    assert summary["agreement"] is None


def learned(start, walk, test):
    agent = pocml.Agent(start, "rate")
    agent.learn(walk)
    return agent.map, agent.predict(test)


def test_links_are_a_pathway():
    world = pocml.grid(3)
    start = pocml.CognitiveMap.blank(world)
    one, test = learned(start, world.walk(100), world.walk(20, seed=1))
    other = replace(one, extras={**one.extras, "link_counts": one.extras["link_counts"] / 4})
    with pytest.warns(UserWarning, match="parted: link_error is 0.75$"):
        agreement_of(start, (one, other), (test, test))


@pytest.mark.parametrize("seed", range(3))
def test_an_unsupervised_map_agrees_with_itself_however_its_cells_are_numbered(seed):
    world = pocml.grid(3)
    walk = world.walk(300, seed=seed).without_states()
    start = pocml.CognitiveMap.unsupervised(walk, {"learner": "recruitment"}, seed)
    one, test = learned(start, walk, world.walk(200, seed=9).without_states())
    order = np.random.default_rng(seed).permutation(len(one.theta))
    other = replace(one, memory=one.memory[order], theta=start.theta + (one.theta - start.theta)[order])
    found = agreement_of(start, (one, other), (test, replace(test, posteriors=test.posteriors[:, order])))
    assert found["memory_error"] == 0 and found["theta_error"] < 1e-9 and not found["parted"]


def test_each_engine_is_held_against_an_exact_filter(learned_grid):
    world = pocml.grid(3)
    task, walk = pocml.Task(world), world.walk(550, 1)
    near = belief_distances(learned_grid, walk, 0, "auto", task)
    assert all(0 < near[name] < 0.1 for name in AGAINST_EXACT)
    deaf = belief_distances(learned_grid.with_parameters(action_lesion=1), walk, 0, "auto", task)
    assert all(deaf[name] > 0.3 for name in AGAINST_EXACT)
    assert all(belief_distances(learned_grid, walk, 0, "auto")[name] is None for name in AGAINST_EXACT)


def test_the_exact_filter_is_matched_to_a_map_s_states_by_name(learned_grid):
    world, learned_grid = pocml.grid(3), learned_grid.with_parameters(learner="paper")
    flipped = {
        name: getattr(learned_grid, name)[::-1] for name in ("theta", "memory", "moves", "state_labels")
    }
    one, other = (
        belief_distances(each, world.walk(110), 0, "auto", pocml.Task(world))["rate_exact_posterior_tv"]
        for each in (learned_grid, replace(learned_grid, **flipped))
    )
    assert one == pytest.approx(other, abs=1e-5)
