import json
from dataclasses import replace

import numpy as np
import pandas
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn.choices import ChoiceRule, Choices, simulate
from pocml_snn.choices.comparison import with_interval
from pocml_snn.choices.habits import Habits, QLearning
from pocml_snn.choices.rule import fitted_rule
from pocml_snn.choices.visits import visits_of
from pocml_snn.readers import read_walk
from pocml_snn.sweeps import Sweep

WORLD = pocml.grid(4)
SEEKER = ChoiceRule({"value": 1.0, "back": -1.0}, 0.05)


@pytest.fixture(scope="module")
def walk():
    return simulate(WORLD, SEEKER, 400, rewards={"15": 1.0}, episode_steps=30)


@pytest.fixture(scope="module")
def found(walk):
    return pocml.fit(walk=walk, world=WORLD)


def saved(walk, path):
    actions = np.array([*walk.action_labels, ""])[walk.actions]
    columns = {"action": actions, "state": np.array(walk.state_labels)[walk.states]}
    pandas.DataFrame(columns | dict(walk.signals)).to_csv(path, index=False)
    return str(path)


def test_the_rule_is_recovered_within_its_errors():
    random, offered = np.random.default_rng(0), np.tile([2, 3, 4, 1], 2000)
    regressors = {name: random.normal(size=offered.sum()) for name in "ab"} | {"flat": np.ones(offered.sum())}
    chances = np.split(ChoiceRule({"a": 3, "b": -1}, 0.2).chances(regressors, offered), offered.cumsum()[:-1])
    taken = np.concatenate([random.multinomial(1, own) for own in chances]) > 0
    choices = Choices(offered, offered < 0, offered, taken, taken, regressors)
    rule = fitted_rule(choices, ["a", "flat", "b"])
    assert list(rule.weights) == ["a", "b"] and max(rule.errors.values()) < 0.2
    misses = np.array([*rule.weights.values(), rule.lapse]) - (3, -1, 0.2)
    assert (abs(misses) < 3 * np.array(list(rule.errors.values()))).all()


def test_intervals_cover_the_mean_of_choices_that_come_in_runs():
    runs = np.random.default_rng(0).normal(size=(400, 60)).repeat(10, axis=1)
    assert 0.91 < np.mean([low < 0 < high for _, low, high in map(with_interval, runs)]) < 0.99


def test_biases_chains_and_q_values_by_hand():
    walk = pocml.Walk.from_labels([None, "right", "left", "right", "left", "right"], "010101")
    visits, labels = visits_of([replace(walk, signals={"reward": walk.observations * 2.0})], WORLD)
    habits, learner = Habits(), QLearning(4)
    said = [habits.arrive(visit) | learner.arrive(visit) for visit in visits]
    assert labels == ("down", "left", "right", "up")  # 0 offers down and right, and 1 left too
    assert said[1]["back"].tolist() == [0, 0, 0] and said[3]["back"].tolist() == [0, 1, 0]
    assert said[4]["habit"].tolist() == [0, 0.75]
    assert np.exp(said[5]["actions_1"]) == pytest.approx(np.array([0.5, 2.5, 0.5]) / 3.5)
    assert said[4]["q_value_0.3_0"] == pytest.approx([0, 0.51])
    assert said[4]["q_bonus_0.3_0"] == pytest.approx([1, 0.49])


def test_an_animal_that_seeks_reward_needs_the_map():
    world = pocml.grid(6)
    walk = simulate(world, SEEKER, 1200, rewards={"14": 1.0}, episode_steps=30)
    rate = pocml.fit(walk=walk, world=world).summary["rate"]
    assert rate["best_model"] == "map" and rate["gain_over_biases_low"] > 0
    assert abs(rate["value_weight"] - 1) < 3 * rate["value_weight_se"] < 1


def test_a_random_walker_is_no_better_than_chance():
    rate = pocml.fit(walk=WORLD.walk(450), world=WORLD).summary["rate"]
    assert (
        rate["best_model"] == "chance" and rate["gain_over_chance_low"] < 0 and rate["value_weight"] is None
    )


def test_no_chance_depends_on_its_own_move_or_a_later_one(walk, found):
    cut, labels = len(walk) - 30, walk.action_labels
    cut += int(walk.starts[cut + 1 :].argmin())  # a move follows this row
    other = WORLD.walk(len(walk) - cut - 1, 5, start=walk.state_labels[walk.states[cut]])
    actions = [labels.index(other.action_labels[action]) for action in other.actions[1:]]
    states = np.r_[walk.states[: cut + 1], other.states[1:]]
    rewards = {"reward": np.r_[walk.signals["reward"][: cut + 1], np.full(len(actions), 50.0)]}
    changed = replace(
        walk,
        actions=np.r_[walk.actions[: cut + 1], actions],
        states=states,
        observations=states,
        signals=rewards,
    )
    first, second = found.fits["rate"], pocml.fit(walk=changed, world=WORLD).fits["rate"]
    before = first.choices.offered[first.choices.rows <= cut + 1].sum()
    assert np.array_equal(first.chances[:before], second.chances[:before])
    assert not np.array_equal(first.chances[before:][:20], second.chances[before:][:20])


def test_the_command_and_its_tables(walk, found, tmp_path, capsys):
    words = ["fit", "--walk", saved(walk, tmp_path / "mouse.csv"), "--task", "grid", "--size", "4"]
    assert main([*words, "--out", str(tmp_path / "out")]) == 0
    assert "the best model is: map" in capsys.readouterr().out
    rate = json.loads((tmp_path / "out/summary.json").read_text())["rate"]
    moves, offers = (pandas.read_csv(tmp_path / f"out/{name}.csv") for name in ("choices", "offers"))
    assert rate == found.summary["rate"] and len(moves) == walk.transitions
    assert -np.log2(moves.query("part == 'test' and offered > 1").probability).mean() == pytest.approx(
        rate["bits_per_choice"]
    )
    assert np.allclose(offers.groupby("step").probability.sum(), 1)
    assert offers.query("taken == 1").action.tolist() == moves.taken.tolist()
    assert moves.surprise[0] > 14 and moves.surprise[-100:].median() < 0.1 and moves.entropy.max() < 1e-6
    assert (tmp_path / "out/choices.png").is_file()


def test_many_animals_give_one_table(walk, found, tmp_path):
    walks = [saved(walk, tmp_path / "a.csv"), saved(WORLD.walk(100), tmp_path / "b.csv")]
    settings = {"fit": True, "engine": "rate", "world": WORLD}
    first, second = Sweep(settings, {"walk": walks}).run(tmp_path / "out", workers=1).rows
    assert first["bits_per_choice"] == pytest.approx(found.summary["rate"]["bits_per_choice"])
    assert (second["walk"], second["best_model"]) == (walks[1], "chance")


@pytest.mark.parametrize(
    ("text", "world"),
    [
        ("action,state,reward\n,0,\nright,1,2\nright,2,0", None),
        ("state;action;Reward (µl)\n0;right;2,0\n1;right;0\n2;;", None),
        ("state,action,reward,next_state\n0,right,2,1\n1,right,0,2", None),
        ("node,rewarded\n0,no\n1,yes\n1,yes\n2,no", WORLD),
    ],
)
def test_a_reward_stays_with_its_move(tmp_path, text, world):
    (path := tmp_path / "walk.csv").write_text(text, encoding="utf-8")
    assert read_walk(path, world=world, rewards=True).signals["reward"].tolist() == [0, 2, 0]
    assert not read_walk(path, world=world).signals


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs the animal's walk"),
        ({"walk": WORLD.walk(15)}, "a fit needs 20 and 5"),
        ({"walk": WORLD.walk(99), "epochs": 2}, "epochs: not for a fit"),
        ({"walk": WORLD.walk(99), "alpha": 2}, "not for a fit"),
        ({"walk": WORLD.walk(99), "world": pocml.tree(4)}, "the action 'down', which the world lacks"),
        ({"walk": pocml.torus(4).walk(99), "world": WORLD}, "where the world does not offer it"),
        (
            {"walk": WORLD.walk(99), "test_walk": WORLD.walk(9).without_states()},
            "both have states or neither",
        ),
        ({"walk": WORLD.relabelled(3).walk(99).without_states(), "world": WORLD}, "add a state column"),
    ],
)
def test_what_cannot_be_fitted(options, message, tmp_path):
    with pytest.raises(pocml.InputError, match=message):
        pocml.fit(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_fit_holds_in_spikes(walk):
    result = pocml.fit(walk=walk[:150], world=WORLD, engine="both")
    spiking, rate = (result.fits[engine].choices.regressors for engine in ("spiking", "rate"))
    for name in ("value", "bonus", "worth", "own_bonus"):
        assert np.corrcoef(spiking[name], rate[name])[0, 1] > 0.95, name
    assert 0 < result.summary["spiking"]["choice_tv"] < 0.03


@pytest.mark.slow
def test_the_mouse_is_predicted_better_than_by_a_chain(shared_data):
    rate = pocml.fit(walk=shared_data("mouse-labyrinth-walk.csv")).summary["rate"]
    assert rate["bits_per_choice"] < rate["chain_bits"] < 1.18


@pytest.mark.slow
def test_the_studies_run(tmp_path):
    assert main(["reproduce", "choices", "recordings", "--out", str(tmp_path)]) == 0
    study = json.loads((tmp_path / "results.json").read_text())["studies"]["choices"]
    assert study["status"] == "done" and len(study["tables"][0]["rows"]) == 5
