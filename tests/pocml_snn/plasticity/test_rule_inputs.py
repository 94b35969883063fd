"""What a rule may read and when it may act, against values worked out from the walk and the spikes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pocml_snn as pocml
from pocml_snn import Rule

WORLD = pocml.grid(3)
ENGINES = ("spiking", "rate")
TALLIES = "rewards : 1\nsurprises : 1\nplateaus : 1\ndrawn : 1\nnormal : 1"
TALLIES += "\ndage/dt = (1 - age)/(5*second) : 1 (event-driven)"
TALLY = "rewards += reward; surprises += surprise; plateaus += plateau; drawn = rand(); normal += randn()"


def tally_twin(s):
    if s.event != "update":  # the memory's twin is called at spikes too
        return
    s.rewards += s.reward
    s.surprises += s.surprise
    s.plateaus += s.plateau
    s.drawn = s.rand()
    s.normal += s.randn()


def probe(pathway, **parts):
    return Rule("probe", pathway, TALLY, TALLIES, every_cycle=True, twin=tally_twin, **parts)


# One network tries all three. Each weight changes at spikes only.
PROBES = {
    "theta_rule": probe("theta", on_pre="theta += rate/1024", on_post="theta -= rate/4096"),
    "psi_rule": probe("psi", on_pre="psi += rate/1024", on_post="psi -= rate/4096"),
    "memory_rule": probe("memory", on_pre="count += 1", on_post="count += drawn/16"),
    "learner": "paper",
    "eta_q": 1,
    "eta_v": 1,
    "initial_scale": 1.5,
}


def signalled(steps, seed=0):
    walk, rng = WORLD.walk(steps, seed), np.random.default_rng(seed)
    return replace(
        walk, signals={"reward": rng.normal(size=len(walk)), "plateau": rng.random(len(walk)) < 0.3}
    )


def learned(walk, engine, start=None, seed=0, **options):
    agent = pocml.Agent(start or pocml.CognitiveMap.blank(WORLD, PROBES, seed), engine)
    rewarded = replace(walk, signals={"reward": np.zeros(len(walk)), **walk.signals})
    return agent.learn(rewarded, **options), agent.map


@pytest.mark.parametrize("engine", ENGINES)
def test_rules_read_the_walks_signals_and_zero_without_them(engine):
    walk = signalled(30)
    extras, plain = (learned(each, engine)[1].extras for each in (walk, replace(walk, signals={})))
    for pathway, first in (("theta", 1), ("psi", 1), ("memory", 0)):  # Θ and Ψ are off on the first row
        for name in ("reward", "plateau"):
            np.testing.assert_allclose(extras[f"{pathway}.{name}s"], walk.signals[name][first:].sum())
            assert not plain[f"{pathway}.{name}s"].any()


@pytest.mark.parametrize("engine", ENGINES)
def test_surprise_is_one_less_the_probability_given_to_what_is_seen(engine, learned_grid):
    start = learned_grid.with_parameters(PROBES | {"eta_q": 1e-6, "eta_v": 1e-6, "initial_scale": None})
    training, result = learned(pocml.Task(WORLD, observation_noise=0.3).walk(30), engine, start)
    expected = (1 - training.probability).sum()
    assert 4 < expected < 15
    for pathway, first_row in (("theta", 0), ("psi", 0), ("memory", 1)):
        np.testing.assert_allclose(result.extras[f"{pathway}.surprises"], expected + first_row, atol=0.3)


def test_a_signal_that_is_no_single_number_is_refused():
    walk = WORLD.walk(3)
    with pytest.raises(pocml.InputError, match="'reward' needs one number for each row"):
        learned(replace(walk, signals={"reward": np.ones((4, 2))}), "rate")


def test_a_rule_may_still_use_a_signals_name_for_its_own():
    def twin(s):
        s.count += s.reward * s.posterior * s.observed

    own = Rule(
        "own",
        "memory",
        "surprise = posterior*observed; count += reward*surprise",
        parameters={"reward": 2},
        twin=twin,
    )
    start = pocml.CognitiveMap.blank(WORLD, {"memory_rule": own})
    assert learned(signalled(9), "rate", start)[1].memory.sum() == 20


def test_weights_change_at_each_spike():
    walk, record = WORLD.walk(20), pocml.Record(spikes=["state_cells", "oscillators"])
    start = pocml.CognitiveMap.blank(WORLD, PROBES)
    training, result = learned(walk, "spiking", start, record=record)
    (states, times), (oscillators, _) = map(training.recording.spikes.get, record.spikes)
    received = np.bincount(oscillators, minlength=512) / 4096
    sent = np.bincount(states[times >= 0.125], minlength=9)[:, None] / 1024
    moves = np.bincount(walk.actions[1:], minlength=4)[:, None] / 1024
    np.testing.assert_allclose(result.theta - start.theta, sent - received, atol=1e-12)
    np.testing.assert_allclose(result.psi - start.psi, moves - received, atol=1e-12)
    # The memory gains 1 at each observation's spike, and less than 1/16 at each of the posterior's.
    beyond = result.memory - np.bincount(walk.observations, minlength=9)
    visits = np.bincount(walk.states, minlength=9)[:, None]
    assert (beyond >= 0).all() and (beyond <= visits / 16).all() and beyond.mean() > visits.mean() / 64


def test_both_sets_of_the_memory_and_the_cells_sums_stay_alike():
    from pocml_snn.learners.paper import Paper
    from pocml_snn.model.feed import Feed
    from pocml_snn.model.protocols import terms_of

    feed = Feed(Paper(), pocml.CognitiveMap.blank(WORLD, PROBES), WORLD.walk(20), terms_of("grounded"))
    engine = Paper().spiking(feed.map, True, "auto")
    engine.run(feed.rows(0, 21))
    state, memory = engine.snapshot(), engine.weights()["memory"]
    engine.close()
    np.testing.assert_array_equal(state["memory_in.count"], state["memory_out.count"])
    np.testing.assert_allclose(state["state_cells.visits"], memory.sum(axis=1))


@pytest.mark.parametrize("engine", ENGINES)
def test_draws_follow_the_seed_and_their_distributions(engine):
    walk = WORLD.walk(400)
    first, again, other = (learned(walk, engine, seed=seed)[1].extras for seed in (0, 0, 1))
    assert np.array_equal(first["theta.drawn"], again["theta.drawn"])
    assert abs(np.corrcoef(first["theta.drawn"].ravel(), other["theta.drawn"].ravel())[0, 1]) < 0.06
    assert abs(np.corrcoef(first["theta.drawn"][:4].ravel(), first["psi.drawn"].ravel())[0, 1]) < 0.08
    assert stats.kstest(first["theta.drawn"].ravel(), "uniform").pvalue > 1e-3
    # A sum of 400 draws has this spread only if they are independent from row to row.
    assert stats.kstest(first["theta.normal"].ravel() / 20, "norm").pvalue > 1e-3


@pytest.mark.parametrize("engine", ENGINES)
def test_variables_go_on_from_a_saved_map(engine, tmp_path):
    walks = signalled(19), signalled(19, seed=1)
    learned(walks[0], engine)[1].save(tmp_path / "map.npz")
    loaded = pocml.CognitiveMap.load(tmp_path / "map.npz").with_parameters(PROBES)  # for the twins
    extras = learned(walks[1], engine, loaded)[1].extras
    np.testing.assert_allclose(extras["memory.rewards"], sum(walk.signals["reward"].sum() for walk in walks))
    if engine == "spiking":  # 40 rows are one time constant
        np.testing.assert_allclose(extras["psi.age"], 1 - np.exp(-1))


def test_variables_are_dropped_with_their_rule_or_their_memory():
    result = learned(signalled(5), "rate")[1]

    def pathways(changed):
        return {name.partition(".")[0] for name in changed.extras if "." in name}

    assert pathways(result.with_parameters(eta_q=0.5)) == {"theta", "psi", "memory"}
    assert pathways(result.with_parameters(psi_rule="eligibility")) == {"theta", "memory"}
    assert pathways(result.with_empty_memory()) == {"theta", "psi"}
