"""Rules in spikes, against their twins and against values worked out by hand.

Each new rule text is a build, so a network tries a rule for each pathway at once.
"""

from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import Rule, rules

WORLD = pocml.grid(3)
ENGINES = ("spiking", "rate")


def learned(parameters, walk, engine, **options):
    blank = pocml.CognitiveMap.blank(WORLD, parameters, seed=0)
    agent = pocml.Agent(blank, engine)
    training = agent.learn(walk, **options)
    return blank, agent.map, training


def mismatch(one, other):
    """Unlike a correlation, this sees a wrong scale."""
    return np.linalg.norm(one - other) / np.linalg.norm(other)


def saturating_twin(s):
    s.psi += s.rate * np.tanh(s.feedback / s.scale) * s.scale


# `step` starts as a whole number, and `level` and `before` are names that the circuit uses too.
OWN_PSI = Rule(
    "saturating",
    "psi",
    """
    step = 0
    level = feedback/scale   # a comment
    before = level > 100 or not level < 100
    step += tanh(level)*scale*(1 - int(before))
    psi += rate*step
    """,
    parameters={"scale": 0.5},
    twin=saturating_twin,
)


def tally_twin(s):
    s.seen += s.observed * s.posterior
    s.count = np.sqrt(s.seen)


OWN_MEMORY = Rule(
    "root", "memory", "seen += observed*posterior; count = sqrt(seen)", equations="seen : 1", twin=tally_twin
)
STDP = {"theta_rule": "phase_stdp", "memory_rule": "forgetting"}
DELAYED = {"theta_rule": "eligibility", "psi_rule": "eligibility", "memory_rule": "bounded"}
NETWORKS = {
    "paper": {"depression": 1.0},
    "paper, less depression": {"depression": 0.7},
    "phase STDP, forgetting": STDP,
    "narrow STDP, fast forgetting": STDP | {"theta_rule.window": 1.0, "memory_rule.forgetting": 0.3},
    "eligibility, bounded": DELAYED | {"memory_rule.ceiling": 3},
    "Hebbian, and a user's rules": {"theta_rule": "hebbian", "psi_rule": OWN_PSI, "memory_rule": OWN_MEMORY},
    "untied": {"theta_rule": "untied"},
}


@pytest.mark.parametrize("parameters", NETWORKS.values(), ids=NETWORKS)
def test_a_rule_follows_its_twin(parameters):
    # In episodes, since a first row has no move, and must leave no mark on a trace.
    walk = WORLD.walk(60, seed=0, episode_steps=7)
    parameters = {"eta_q": 0.3, "eta_v": 0.03, "initial_scale": 0.3} | parameters
    (blank, spiking, _), (_, rate, _) = (learned(parameters, walk, engine) for engine in ENGINES)
    assert mismatch(spiking.theta - blank.theta, rate.theta - blank.theta) < 0.1
    assert mismatch(spiking.psi - blank.psi, rate.psi - blank.psi) < 0.1
    np.testing.assert_allclose(spiking.memory, rate.memory, atol=1e-9)
    if start := blank.extras:
        changes = (learned.extras["theta_back"] - start["theta_back"] for learned in (spiking, rate))
        assert mismatch(*changes) < 0.1


def test_every_shipped_rule_is_among_those_compared():
    compared = {
        (rule.modifies, rule.name)
        for values in NETWORKS.values()
        for rule in vars(pocml.Parameters().updated(values)).values()
        if isinstance(rule, Rule)
    }
    shipped = {getattr(rules, name) for name in rules.__all__} - {
        rules.RECRUIT,
        rules.CLOSING,
        rules.RELEARNING,
    }
    # Those three, and the rules of these pathways, are compared in the tests of their own learners.
    elsewhere = ("link", "phase", "reward", "place", "sense")
    assert {(rule.modifies, rule.name) for rule in shipped if rule.modifies not in elsewhere} <= compared


@pytest.mark.parametrize("parameters", NETWORKS.values(), ids=NETWORKS)
def test_each_network_learns_the_grid_in_spikes(parameters):
    wide_start = (
        {"initial_scale": 1.5} if parameters.get("theta_rule") == "hebbian" else {}
    )  # as the manual advises
    _, result, _ = learned(parameters | wide_start, WORLD.walk(1500, seed=0), "spiking")
    assert pocml.Agent(result).predict(WORLD.walk(100, seed=1, episode_steps=1)).accuracy > 0.95


def test_hebbian_learning_is_the_papers_rule_without_depression():
    walk = WORLD.walk(100, seed=0)
    _, hebbian, _ = learned({"theta_rule": "hebbian"}, walk, "rate")
    _, paper, _ = learned({"depression": 0}, walk, "rate")
    np.testing.assert_allclose(hebbian.theta, paper.theta, atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_narrow_window_moves_only_the_synapses_near_the_spike(engine):
    walk = WORLD.walk(1, seed=0)
    start, end = walk.states
    blank, result, _ = learned(STDP | {"theta_rule.window": 0.3, "eta_q": 0.5}, walk, engine)
    lag = np.angle(np.exp(1j * (blank.theta[start] + blank.psi[walk.actions[1]] - blank.theta[end])))
    change = result.theta[end] - blank.theta[end]
    near, far = (np.abs(lag) > 0.2) & (np.abs(lag) < 0.4), np.abs(lag) > 1.6
    assert near.sum() > 10 and far.sum() > 10
    assert np.median(change[near] * np.sign(lag[near])) > 0.03
    assert np.abs(change[far]).max() < 1e-4


@pytest.mark.parametrize("engine", ENGINES)
def test_a_trace_changes_the_weights_only_when_the_third_factor_comes(engine):
    record = pocml.Record(weights=["theta", "psi"], every=1)
    _, _, training = learned(DELAYED | {"third_factor_period": 5}, WORLD.walk(16), engine, record=record)
    for samples in training.recording.weights.values():
        assert np.flatnonzero(np.diff(samples, axis=0).any(axis=(1, 2))).tolist() == [5, 10, 15]


@pytest.mark.parametrize("engine", ENGINES)
def test_untied_weights_start_apart_and_converge(engine):
    # Without depression, each visit moves both sets the same share of the way to one target.
    walk = WORLD.walk(60, seed=0)
    blank, result, _ = learned({"theta_rule": "untied", "depression": 0, "eta_q": 0.3}, walk, engine)
    before, after = (stage.theta - stage.extras["theta_back"] for stage in (blank, result))
    assert np.abs(before).mean() > 0.1
    np.testing.assert_allclose(
        after, before * 0.7 ** np.bincount(walk.states[1:], minlength=9)[:, None], atol=1e-9
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("parameters", "old", "new"),
    [
        ({}, 5, 2),
        (STDP | {"memory_rule.forgetting": 0.5}, (1 + 0.5 + 0.25 + 0.125 + 0.0625) / 4, 1.5),
        (DELAYED | {"memory_rule.ceiling": 3, "memory_rule.decrement": 0.5}, 2, 2),
    ],
)
def test_memories_after_five_visits_that_saw_one_thing_and_two_that_saw_another(engine, parameters, old, new):
    walk = pocml.Walk.from_labels([None, *["up"] * 6], ["0"] * 5 + ["1"] * 2, ["4"] * 7)
    _, result, _ = learned(parameters, walk, engine)
    expected = np.zeros((9, 9))
    expected[4, :2] = old, new
    np.testing.assert_allclose(result.memory, expected, atol=1e-9)


def test_hooks_run_at_each_spike_and_a_trace_decays_between_them():
    pairing = Rule(
        "pairing",
        "theta",
        "theta += rate*change; change = 0",
        equations="dtrace/dt = -trace/(tau*ms) : 1 (event-driven)\nchange : 1",
        parameters={"tau": 20},
        on_pre="trace += 1",
        on_post="change += trace",
        every_cycle=True,
    )
    counting = Rule(
        "counting",
        "psi",
        "psi += rate*(sent + got/64); sent = 0; got = 0",
        equations="sent : 1\ngot : 1",
        on_pre="sent += 1",
        on_post="got += 1",
        every_cycle=True,
    )
    walk = WORLD.walk(6, seed=0, episode_steps=3)
    record = pocml.Record(spikes=["state_cells", "oscillators"])
    parameters = {
        "theta_rule": pairing,
        "theta_rule.tau": 40,
        "psi_rule": counting,
        "eta_q": 0.01,
        "eta_v": 0.01,
    }
    blank, result, training = learned(parameters, walk, "spiking", record=record)

    (states, state_times), (oscillators, times) = map(training.recording.spikes.get, record.spikes)
    counted = ~walk.starts[(state_times * 8).astype(int)]  # a rule is off on an episode's first row
    lags = times - state_times[counted, None]
    expected = np.zeros_like(blank.theta)
    np.add.at(expected, (states[counted, None], oscillators), np.exp(-np.abs(lags) / 0.04) * (lags >= 0))
    assert expected.max() > 0.5
    np.testing.assert_allclose(result.theta - blank.theta, 0.01 * expected, atol=1e-9)

    moves, spikes = (
        np.bincount(walk.actions[~walk.starts], minlength=4),
        np.bincount(oscillators, minlength=512),
    )
    np.testing.assert_allclose(result.psi - blank.psi, 0.01 * (moves[:, None] + spikes / 64), atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rules_used", [{}, DELAYED])
@pytest.mark.parametrize("frozen", ["theta", "psi", "memory"])
def test_each_pathway_freezes_alone(engine, rules_used, frozen):
    blank, result, _ = learned(rules_used | {f"learn_{frozen}": False}, WORLD.walk(20), engine)
    for name in ("theta", "psi", "memory"):
        assert np.array_equal(getattr(result, name), getattr(blank, name)) == (name == frozen)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_schedule_scales_the_rate(engine):
    walk = WORLD.walk(20)
    _, scheduled, _ = learned(
        {"eta_q": 0.4, "eta_v": 0.02, "theta_schedule": "0:0.5", "psi_schedule": "0:2"}, walk, engine
    )
    _, plain, _ = learned({"eta_q": 0.2, "eta_v": 0.04}, walk, engine)
    np.testing.assert_array_equal(scheduled.theta, plain.theta)
    np.testing.assert_array_equal(scheduled.psi, plain.psi)
    # The first row counts at the factor of transition 0, and the rest fall in a straight line.
    _, fading, _ = learned({"memory_schedule": [(0, 1), (10, 0)]}, walk, engine)
    assert fading.memory.sum() == pytest.approx(1 + np.linspace(1, 0, 11).sum())


@pytest.mark.parametrize("engine", ENGINES)
def test_a_schedule_goes_on_from_one_walk_to_the_next(engine):
    _, first, _ = learned({"theta_schedule": "9:1,10:0"}, WORLD.walk(10), engine)
    agent = pocml.Agent(first, engine)
    agent.learn(WORLD.walk(10, seed=1))
    assert np.array_equal(agent.map.theta, first.theta) and not np.array_equal(agent.map.psi, first.psi)


def test_a_rules_name_and_values_compile_nothing():
    learned(STDP, WORLD.walk(2), "spiking")
    renamed = replace(rules.PHASE_STDP, name="other").with_parameters(window=0.123)
    assert learned(STDP | {"theta_rule": renamed}, WORLD.walk(2), "spiking")[2].build_seconds == 0
