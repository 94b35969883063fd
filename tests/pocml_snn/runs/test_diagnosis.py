import warnings

import pytest

import pocml_snn as pocml
from pocml_snn.planning import Played
from pocml_snn.runs.diagnosis import warn_of_poor_play


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "ring"}, "The run does not show why"),
        ({"steps": 30}, "made only once or twice"),
        ({"size": 6, "steps": 60}, r"missed \d+ of the 36 states"),
        ({"oscillator_lesion": 1, "steps": 500}, r"damaged \(oscillator_lesion\)"),
        ({"protocol": "unsupervised", "learner": "recruitment", "cells": 2}, "all 2 cells are in use"),
    ],
)
def test_a_poor_map_says_so_and_names_only_what_the_run_shows(options, cause):
    with pytest.warns(UserWarning, match=f"the rate map predicts (no better|far worse) than.*{cause}"):
        pocml.run(**{"engine": "rate", "learner": "paper"} | options)


def test_a_map_that_beats_the_table_but_not_by_enough_says_so():
    with pytest.warns(UserWarning, match="far worse than an exact filter"):
        pocml.run(engine="rate", task="room", protocol="unsupervised", steps=1200, replays=10, cells=64)


@pytest.mark.parametrize("symbols", [None, 4])
def test_a_good_map_says_nothing_even_where_the_table_is_perfect(symbols):
    with warnings.catch_warnings(action="error", category=UserWarning):
        summary = pocml.run(engine="rate", symbols=symbols).summary
    assert (summary["lookup_accuracy"] == 1) == (symbols is None)


def test_a_frozen_actor_that_earns_less_than_it_did_exploring_is_named():
    def episodes(*rewards):
        return [Played(1, reward, "terminated") for reward in rewards]

    with pytest.warns(UserWarning, match="earns 9.5 an episode, which is less than the 22.5"):
        warn_of_poor_play("rate", episodes(*[15, 30] * 100), episodes(*[9, 10] * 10))
    with warnings.catch_warnings(action="error"):  # a rare reward may well be missed
        warn_of_poor_play("rate", episodes(*[0] * 190, *[1] * 10), episodes(*[0] * 20))


def test_an_actor_with_no_room_to_look_for_hidden_states_says_so():
    pytest.importorskip("gymnasium")
    options = {"env": "FrozenLake-v1", "engine": "rate", "steps": 300, "test_episodes": 0, "replay_cells": 8}
    with pytest.warns(UserWarning, match=r"among (\d+) observations, it needs replay_cells of \d\d or more"):
        pocml.run(**options)
    with warnings.catch_warnings(action="error", category=UserWarning):
        pocml.run(**options, env_args={"is_slippery": False})
