"""The published rules, measured on spiking synapses, against their sources. The manual says what was read."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pocml_snn as pocml
from pocml_experiments.studies.rule_windows import by_frequency
from pocml_snn import Rule, plots, rules
from pocml_snn.analysis import pairing


def test_pair_stdp_has_the_window_of_song_miller_and_abbott():
    found = pairing("stdp", np.arange(-79.5, 80, 3))
    np.testing.assert_array_equal(found.lags, np.arange(-79.5, 80, 3))
    window = np.where(found.lags > 0, 0.01, -0.0105) * np.exp(-np.abs(found.lags) / 20)
    np.testing.assert_allclose(found.change / 100, window, rtol=1e-9)
    assert pairing("stdp", [-1, 1], pairs=60).change.tolist() == [-50, 50]  # the hard bounds


def test_a_spike_counts_as_its_efficacy_unless_the_rule_is_told_otherwise():
    whole, weak = (pairing("stdp", [-5, 5], efficacy=given).change for given in ((1, 1), (0.5, 0.2)))
    np.testing.assert_allclose(weak, whole / 10)
    binary = pairing(rules.STDP.with_parameters(graded=0), [-5, 5], efficacy=(0.5, 0.2))
    np.testing.assert_allclose(binary.change, whole)


def test_the_triplet_rule_follows_sjostroms_data_and_the_pair_rule_does_not():
    def errors(rule):
        """In standard errors."""
        return np.array([abs(row["y"] - row["measured"]) / row["error"] for row in by_frequency(rule)])

    triplet = errors("triplet")
    assert triplet.max() < 2 and np.mean(triplet**2) < 1
    assert np.mean(errors("stdp") ** 2) > 4


@pytest.mark.slow
def test_btsp_potentiates_for_seconds_on_both_sides_of_a_plateau_as_bittner_found():
    found = pairing("btsp")
    assert (found.change > 0).all()
    for side, seconds in ((found.lags > 0, 1.31), (found.lags < 0, 0.69)):
        slope, _ = np.polyfit(np.abs(found.lags[side]) / 1000, np.log(found.change[side]), 1)
        assert -1 / slope == pytest.approx(seconds, rel=1e-6)


def izhikevich(lag, delay, tau_dopamine=200, tau_eligible=1000):
    """The source's equations, integrated: ds/dt = c·d, for a tag c and dopamine d. In units of one tag and dose."""
    tagged, dosed = (0, delay) if delay > 0 else (-delay, 0)
    state, now = np.zeros(3), 0.0
    for time, jump in (*sorted([(tagged, (0, 1, 0)), (dosed, (0, 0, 1))]), (20_000, 0)):
        if time > now:
            span = solve_ivp(
                lambda _, y: (y[1] * y[2], -y[1] / tau_eligible, -y[2] / tau_dopamine),
                (now, time),
                state,
                rtol=1e-8,
            )
            state = span.y[:, -1]
        state, now = state + jump, time
    return state[0] * (0.01 if lag > 0 else -0.0105) * np.exp(-abs(lag) / 20)


@pytest.mark.slow
def test_reward_modulated_stdp_follows_izhikevichs_equations():
    # A reward is heard as its cycle ends, so these delays put it there: the second spike is at most 0.5 ms late.
    delays, lags = 62 + 125 * np.array([-4, -1, 0, 3, 8, 20]), (-10, -30)
    found = np.array([pairing("reward_stdp", lags, reward_delay=delay).change for delay in delays])
    expected = np.array([[izhikevich(lag, delay) for lag in lags] for delay in delays])
    np.testing.assert_allclose(found / 100, expected / (1000 * 200 / 1200), rtol=1e-3)
    assert pairing("reward_stdp", [10]).change > 0 > pairing("reward_stdp", [10], reward=-1).change
    assert not pairing("reward_stdp", reward=0).change.any()


@pytest.mark.parametrize(
    ("dopamine", "eligible", "delay"), [(50, 1000, 62), (1000, 1000, 62), (1000, 300, -63)]
)
def test_traces_that_last_longer_change_the_weight_more(dopamine, eligible, delay):
    rule = rules.REWARD_STDP.with_parameters(tau_dopamine=dopamine, tau_eligible=eligible)
    expected = izhikevich(-10, delay, dopamine, eligible) / rule.parameters["tau_weight"]
    assert pairing(rule, [-10], reward_delay=delay).change / 100 == pytest.approx(expected, rel=1e-3)
    pair = {"event": "update", "reward": 1, "rate": 1, "count": 50, "eligible": 0.01, "dopamine": 0}
    rule.twin(synapse := SimpleNamespace(**rule.parameters, **pair))
    assert synapse.count - 50 == pytest.approx(
        100 * izhikevich(1e-9, 0, dopamine, eligible) * 0.006, rel=1e-3
    )


def test_a_stored_reward_stdp_with_no_tau_weight_keeps_its_twin_and_its_changes():
    stored = pocml.Parameters(memory_rule="reward_stdp").as_dict()["memory_rule"]
    for part in ("on_pre", "on_post", "update"):
        stored[part] = re.sub(r"\(tau_eligible.*tau_weight\)\*", "", stored[part])
    for part in ("parameters", "ranges"):
        stored[part] = {name: value for name, value in stored[part].items() if name != "tau_weight"}
    stored["parameters"]["tau_dopamine"] = 1000
    rule = pocml.Parameters(memory_rule=stored).memory_rule
    assert rule.twin is rules.REWARD_STDP.twin and rule.parameters["tau_weight"] == 500


@pytest.mark.slow
@pytest.mark.parametrize(("pre", "post"), [(1, 1), (0.3, 1), (1, 0.05), (0.5, 0.5)])
def test_scaling_settles_at_tetzlaffs_fixed_point_from_either_side(pre, post):
    hertz = 100 * np.array([pre, post])  # the source's cells reach 100 Hz, and its weights are ten times ours
    fixed = np.sqrt(60 * hertz.prod() / (hertz[1] - 1)) / 10
    for start in (0, 20):
        found = pairing("scaling", [10], pairs=1500, frequency=8, start=start, efficacy=(pre, post))
        assert start + found.change == pytest.approx(fixed, rel=1e-3)


def test_the_window_of_any_rule_can_be_drawn():
    ax = plots.pairing_window("phase_stdp", lags=[-4, 0, 4], backend="numpy")
    lags, change = ax.lines[-1].get_data()
    turn = -2 * np.pi * lags / 31.25
    np.testing.assert_allclose(change, np.sin(turn) * np.exp((np.cos(turn) - 1) / 9), atol=1e-12)
    assert "ms" in ax.get_xlabel() and "rad" in ax.get_ylabel()


@pytest.mark.slow
def test_rules_without_traces_have_the_window_of_a_cycle():
    lags = [-100, -50, 50, 100]
    assert pairing("counts", lags).change.tolist() == [0, 1, 1, 0]
    forgetting = pairing("forgetting", lags, start=10).change
    np.testing.assert_allclose(forgetting, [-0.5, 0.5, 0.5, -0.5])
    assert pairing("paper", [5], pathway="psi").change == pytest.approx(2 * np.pi * 5 / 31.25)
    drawing = Rule("drawing", "link", on_post="count += rand()")
    first, again, other = (pairing(drawing, seed=seed).change for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other) and 0.4 < first.mean() < 0.6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"rule": "sdtp"}, "stdp"),
        ({"pathway": "lnk"}, "pathway"),
        ({"pathway": "psi"}, "psi_rule"),
        ({"lags": []}, "lags must be"),
        ({"lags": [np.nan]}, "lags must be"),
        ({"lags": "soon"}, "lags must be"),
        ({"pairs": 0}, "pairs"),
        ({"frequency": 0}, "frequency"),
        ({"efficacy": 1}, "two numbers"),
        ({"pairs": 10**6}, "lasts over"),
    ],
)
def test_a_protocol_that_cannot_run_is_refused(arguments, words):
    with pytest.raises(pocml.InputError, match=words):
        pairing(**{"rule": "stdp"} | arguments)
