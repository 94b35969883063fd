"""The continuous learner under other rules."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import analysis, rules
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.errors import FolderTaken
from pocml_snn.agents import checkpoint, place_agent
from pocml_snn.analysis.decoding import map_origin
from pocml_snn.learners import continuous


def rewarded(path):
    return replace(path, signals={"reward": path.positions[:, 0] > 0.8, "plateau": path.times % 3 < 0.5})


SENSES = pocml.Senses()
TRAIN = SENSES.along(pocml.linear_track_path(60))
TEST = rewarded(SENSES.along(pocml.linear_track_path(25, seed=1), drift=0.02, seed=1))
STRETCHED = replace(TEST, velocities=1.3 * TEST.velocities)
ENGINES = ["rate", "spiking"]

# Each rule also sums what it reads, so that the engines can be compared word by word.
PLACE_SUMS = {
    "cycles": "fired",
    "given": "give",
    "pliancy": "map_pull*posterior*stiffening/(stiffening + visits)",
    "shifts": "posterior*shift",
    "luck": "rand()",
    "paid": "posterior*reward",
    "pulsed": "posterior*third_factor",
}
SENSE_SUMS = {
    "near": "closeness*sensed",
    "seen": "posterior*sense",
    "behind": "closeness*(visits + count + sense_memory)",
    "taught": "closeness*plateau",
    "startled": "posterior*surprise",
}
# Each keeps a brief trace of one cell's spikes, which the other's spikes sum, and a slow one of reward.
TIMED = {
    "equations": """
    dsent/dt = -sent/(40*ms) : 1 (event-driven)
    dreceived/dt = -received/(40*ms) : 1 (event-driven)
    ddose/dt = -dose/(5*second) : 1 (event-driven)
    causal : 1
    acausal : 1
    """,
    "on_pre": "acausal += efficacy*received; sent += efficacy",
    "on_post": "causal += efficacy*sent; received += efficacy; dose += efficacy*reward",
}
TRACES = ("causal", "acausal", "dose")


def timed(update):
    def twin(s):
        if hasattr(s, "theta") and s.event == "post":
            s.theta += s.nudge
        if hasattr(s, "weight") and s.event == "pre":
            s.weight += s.nudge
        if s.event == "pre":
            s.acausal, s.sent = s.acausal + s.efficacy * s.received, s.sent + s.efficacy
        elif s.event == "post":
            s.causal, s.received = s.causal + s.efficacy * s.sent, s.received + s.efficacy
            s.dose += s.efficacy * s.reward
        else:
            update(s)

    return twin


@timed
def place_twin(s):
    s.paid += s.posterior * s.reward
    s.pulsed += s.posterior * s.third_factor
    s.cycles += s.fired
    s.given += s.give
    s.pliancy += s.map_pull * s.posterior * s.stiffening / (s.stiffening + s.visits)
    s.shifts += s.posterior * s.shift
    s.luck += s.rand()
    s.theta += s.recruited * (s.spike_phase - s.theta) - s.softness * s.give * s.shift


@timed
def sense_twin(s):
    s.taught += s.closeness * s.plateau
    s.startled += s.posterior * s.surprise
    s.near += s.closeness * s.sensed
    s.seen += s.posterior * s.sense
    s.behind += s.closeness * (s.visits + s.count + s.sense_memory)
    s.weight += s.recruited * s.sensed * (s.scale * s.sense - s.weight)


def summing(pathway, update, sums, **more):
    lines = [*(f"{name} += {term}" for name, term in sums.items()), update]
    equations = "\n".join([TIMED["equations"], *(f"{name} : 1" for name in sums)])
    early, weight = ("on_post", "theta") if pathway == "place" else ("on_pre", "weight")
    texts = TIMED | {"equations": equations, early: f"{TIMED[early]}; {weight} += nudge"}
    return pocml.Rule("mine", pathway, "\n".join(lines), **texts, **more)


OWN = {
    "place_rule": summing(
        "place",
        "theta += recruited*(spike_phase - theta) - softness*give*shift",
        PLACE_SUMS,
        parameters={"softness": 1, "nudge": 0},
        every_cycle=True,
        twin=place_twin,
    ),
    "sense_rule": summing(
        "sense",
        "weight += recruited*sensed*(scale*sense - weight)",
        SENSE_SUMS,
        parameters={"scale": 1, "nudge": 0},
        twin=sense_twin,
    ),
}
BLANK = pocml.PlaceMap.blank({"cells": 128})


def learned(start, engine, trajectory, values=None, backend="auto"):
    agent = pocml.PlaceAgent(start.with_parameters(values), engine, backend)
    agent.learn(trajectory)
    return agent.map


@pytest.fixture(scope="module")
def mapped():
    agent = pocml.PlaceAgent(BLANK, "rate")
    origin = map_origin(agent.learn(TRAIN).positions, TRAIN.cycles().positions)
    return agent.map, origin


@pytest.fixture(scope="module")
def relearned(mapped):
    return {engine: learned(mapped[0], engine, STRETCHED, OWN) for engine in ENGINES}


@pytest.mark.parametrize(
    "name", [*(f"place.{n}" for n in (*PLACE_SUMS, *TRACES)), *(f"sense.{n}" for n in (*SENSE_SUMS, *TRACES))]
)
def test_a_rule_reads_the_same_in_both_engines(mapped, relearned, name):
    rate, spikes = (relearned[engine].extras[name][: mapped[0].cells_in_use] for engine in ENGINES)
    assert np.linalg.norm(spikes - rate) < 0.3 * np.linalg.norm(rate)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_rule_runs_in_every_cycle_and_draws_afresh(relearned, engine):
    cycles, luck = (relearned[engine].extras[f"place.{name}"][:20] for name in ("cycles", "luck"))
    assert 180 < cycles.min() <= cycles.max() <= len(TEST.cycles())
    assert luck.mean() == pytest.approx(cycles.mean() / 2, rel=0.02)
    assert luck.std() == pytest.approx(np.sqrt(cycles.mean() / 12), rel=0.15)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_rules_decide_the_weights(mapped, relearned, engine):
    start, used = mapped[0], mapped[0].cells_in_use
    assert np.abs(relearned[engine].centres[:used] - start.centres).max() > 0.01
    np.testing.assert_array_equal(relearned[engine].weights.senses[:used], start.weights.senses)
    fixed = learned(start, engine, STRETCHED, OWN | {"place_rule.softness": 0})
    np.testing.assert_allclose(fixed.weights.theta[:used], start.weights.theta, atol=1e-6)
    whole, halved = (learned(BLANK, engine, TEST, OWN | {"sense_rule.scale": x}) for x in (1, 0.5))
    assert whole.weights.senses[0].any()
    np.testing.assert_allclose(halved.weights.senses[0], whole.weights.senses[0] / 2)


@pytest.mark.parametrize("engine", ENGINES)
def test_spikes_change_weights_while_the_agent_learns_and_knows_its_place(mapped, engine):
    start, used = mapped[0], mapped[0].cells_in_use
    chosen = OWN | {"place_rule.softness": 0, "place_rule.nudge": 1e-4, "sense_rule.nudge": 1e-4}
    agent = pocml.PlaceAgent(start.with_parameters(chosen), engine)
    frozen = agent.locate(TEST, record=pocml.Record(weights=["theta", "memory.causal"], every=100))
    np.testing.assert_allclose(frozen.recording.weights["theta"][-1], start.weights.theta, atol=1e-6)
    assert not frozen.recording.weights["memory.causal"].any()
    placed = np.isfinite(agent.learn(TEST).positions[:, 0]).sum()
    assert 180 < placed < len(TEST.cycles())
    theta, senses = (
        getattr(agent.map.weights, name)[:used] - getattr(start.weights, name) for name in ("theta", "senses")
    )
    learning = round(1e4 * theta.mean())
    assert 6 <= placed - learning <= 12  # the senses must first bear out the place that the search found
    for moved in (theta, senses):
        np.testing.assert_allclose(moved, 1e-4 * learning, atol=5e-5)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_trace_decays_from_the_cycle_of_the_reward(mapped, engine):
    cycles = TEST.cycles()
    once = replace(cycles, signals={"reward": 3.0 * (np.arange(len(cycles)) == 150)})
    found = learned(mapped[0], engine, once, OWN).extras
    # From an oscillator's spike, on average in the middle of the second slot, to the last cycle's update.
    seconds = (len(cycles) - 150) / 8 - 1 / 64
    assert found["place.dose"][:20].mean() == pytest.approx(3 * np.exp(-seconds / 5), rel=0.003)
    assert found["place.paid"][:, 0].sum() == pytest.approx(3, rel=0.01)


def test_a_twin_that_has_no_spikes_finds_its_trace_decayed():
    def twin(s):
        s.x += s.recruited
        rules.AVERAGING.twin(s)

    fading = "dx/dt = -x/(10*second) : 1 (event-driven)"
    rule = replace(
        rules.AVERAGING, update=f"x += recruited\n{rules.AVERAGING.update}", equations=fading, twin=twin
    )
    first = learned(BLANK, "rate", TEST, {"sense_rule": rule}).extras["sense.x"][0]
    np.testing.assert_allclose(first, np.exp(-(len(TEST.cycles()) - 1) / 80))


@pytest.mark.parametrize("engine", ENGINES)
def test_traces_resume_from_a_checkpoint(mapped, relearned, engine, monkeypatch, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(place_agent, "BLOCK", 64)
    agent, path = pocml.PlaceAgent(mapped[0].with_parameters(OWN), engine), tmp_path / "run.npz"
    with pytest.raises(KeyboardInterrupt):
        agent.learn(STRETCHED, checkpoint=path, progress=interrupt)
    with pytest.raises(FolderTaken):
        agent.learn(replace(STRETCHED, signals={"reward": 0 * TEST.times}), checkpoint=path)
    agent.learn(STRETCHED, checkpoint=path)
    np.testing.assert_equal(agent.map.arrays(), relearned[engine].arrays())


def test_a_rule_that_reads_reward_needs_one_and_says_when_it_misses_one(mapped):
    agent = pocml.PlaceAgent(mapped[0].with_parameters(OWN), "rate")
    agent.locate(TRAIN)
    with pytest.raises(pocml.InputError, match="'mine' reads reward, and this trajectory has none"):
        agent.learn(TRAIN)
    with pytest.warns(UserWarning, match="rewards come in cycles in which nothing is sensed"):
        agent.learn(TEST.in_darkness(5, 20))


def test_a_run_gives_its_rules_the_reward_and_its_session_keeps_it(tmp_path):
    chosen = OWN | {"cells": 128, "engine": "rate", "out": tmp_path}
    result = pocml.run(trajectory=rewarded(TRAIN), test_trajectory=replace(TEST, signals={}), **chosen)
    assert result.maps["rate"].extras["place.paid"].max() > 1
    result.sessions["rate"].save(tmp_path / "kept.npz")
    kept = analysis.Session.load(tmp_path / "kept.npz").trajectory.signals["reward"]
    np.testing.assert_equal(kept[: len(TRAIN)], rewarded(TRAIN).signals["reward"])


def test_a_cycle_sums_its_rewards_and_takes_its_highest_plateau():
    signals = {"reward": [1, 2, -3, 4, 0, 7], "plateau": [0, 0.5, 1, 0, 0.2, 1]}
    still = pocml.Trajectory(np.arange(6) / 16, np.zeros((6, 2)), np.zeros((6, 1)), signals=signals)
    np.testing.assert_equal(still.cycles().signals, {"reward": [1, -1, 4], "plateau": [0, 1, 0.2]})
    assert still[2:4].signals["reward"].tolist() == [-3, 4]
    for wrong, message in (
        ({"rewards": np.zeros(6)}, "did you mean 'reward'"),
        ({"reward": np.zeros(5)}, "each of the 6 rows"),
        ({"reward": np.full(6, np.nan)}, "each of the 6 rows"),
        ({"plateau": -np.ones(6)}, "negative"),
        (np.zeros(6), "must be a dict"),
    ):
        with pytest.raises(pocml.InputError, match=message):
            replace(still, signals=wrong)


def test_variables_are_saved_and_either_engine_goes_on_from_them(relearned, tmp_path):
    first = relearned["spiking"]
    first.save(tmp_path / "map.npz")
    loaded = pocml.PlaceMap.load(tmp_path / "map.npz")
    assert loaded.parameters == first.parameters
    np.testing.assert_equal(loaded.extras, first.extras)
    with pytest.raises(pocml.InputError, match="no rate twin"):
        learned(loaded, "rate", TEST)
    for engine in ENGINES:
        after, used = learned(loaded, engine, TEST, OWN), first.cells_in_use
        gained = (after.weights.counts[:used] - first.weights.counts, after.extras["sense.near"][:used])
        np.testing.assert_allclose(gained[0] + first.extras["sense.near"], gained[1], atol=1e-9)
        assert after.extras["place.cycles"][0].min() > first.extras["place.cycles"][0].max() + 150
    assert set(loaded.with_parameters(place_rule="anchoring").extras) == {
        n for n in first.extras if n.startswith("sense.")
    }
    assert len(loaded.with_parameters({"place_rule.softness": 2}).extras) == len(first.extras)


def test_a_map_never_runs_a_file_that_it_names(mapped, tmp_path):
    mapped[0].save(tmp_path / "map.npz")
    header, arrays = read_archive(tmp_path / "map.npz", "place map", 2)
    write_archive(tmp_path / "odd.npz", "place map", 2, header, arrays | {"place.trace": np.zeros(3)})
    with pytest.raises(pocml.InputError, match=r"place\.trace must be finite, with the shape"):
        pocml.PlaceMap.load(tmp_path / "odd.npz")
    header["parameters"]["sense_rule"] = "mine.py"
    write_archive(tmp_path / "text.npz", "place map", 2, header, arrays)
    with pytest.raises(pocml.InputError, match="not stored in full"):
        pocml.PlaceMap.load(tmp_path / "text.npz")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"place_rule": rules.PAPER_THETA}, "modifies theta"),
        ({"place_rule": "stdp"}, "anchoring"),
        ({"place_rule.window": 1}, "has no parameters"),
        ({"place_rule": replace(rules.ANCHORING, twin=None)}, "no rate twin"),
        ({"theta_rule": "paper"}, "a parameter for walks"),
        ({"synaptic_noise": 1}, "a parameter for walks"),
    ],
)
def test_what_it_cannot_run_is_refused(values, message):
    with pytest.raises(pocml.InputError, match=message):
        pocml.check(task="arena", **values)


def test_its_rules_are_refused_elsewhere():
    with pytest.raises(pocml.InputError, match="a parameter for continuous space"):
        pocml.check(task="grid", sense_rule="averaging")
    with pytest.raises(pocml.InputError, match="no pairing"):
        analysis.pairing(rules.AVERAGING)


def test_a_run_takes_a_rule_from_a_file():
    file = Path(__file__).parents[2] / "released" / "edaf513" / "sense_rule.py"
    chosen = {"sense_rule": str(file), "sense_rule.step": 0.3}
    result = pocml.run(trajectory=TRAIN, test_trajectory=TEST, engine="rate", **chosen)
    assert json.loads(json.dumps(result.summary))["parameters"]["sense_rule"]["parameters"] == {"step": 0.3}
    assert result.maps["rate"].extras["sense.miss"].max() > 0
    assert result.summary["rate"]["median_error"] < 0.05


@pytest.mark.slow
def test_draws_and_lesions_do_not_change_as_the_network_grows(monkeypatch):
    noisy = replace(rules.AVERAGING, update=f"{rules.AVERAGING.update}\nweight += 0.01*closeness*randn()")
    values = OWN | {"sense_rule": noisy, "state_lesion": 0.2, "state_spike_jitter": 1, "spike_loss": 0.02}
    maps = []
    for fewest in (32, 64):
        monkeypatch.setattr(continuous, "FEWEST_CELLS", fewest)
        with pytest.warns(UserWarning, match="all 48 cells"):
            maps.append(learned(BLANK, "spiking", rewarded(TRAIN), values | {"cells": 48, "match": 0.97}))
    np.testing.assert_equal(*((each.weights, each.extras) for each in maps))


@pytest.mark.slow
def test_the_numpy_target_runs_rules_and_damage_alike():
    values = OWN | {"spike_jitter": 0.5, "oscillator_lesion": 0.3, "state_spike_loss": 0.1}
    short = rewarded(SENSES.along(pocml.linear_track_path(25, seed=1), drift=0)[:200])
    compiled, plain = (learned(BLANK, "spiking", short, values, backend) for backend in ("auto", "numpy"))
    np.testing.assert_allclose(plain.centres, compiled.centres, atol=0.003)
    for name in ("place.luck", "sense.near"):
        np.testing.assert_allclose(plain.extras[name], compiled.extras[name], atol=0.1)
