import sys

import numpy as np
import pytest

from pocml_experiments.studies import NotRun
from pocml_experiments.studies import sequence_baselines as study
from pocml_experiments.studies._novel_worlds import WORLDS

TABLE_1 = {
    ("LSTM", "grid"): 493,
    ("Transformer", "grid"): 451,
    ("LSTM", "tree"): 403,
    ("Transformer", "tree"): 407,
}


@pytest.fixture
def networks():
    pytest.importorskip("torch", reason="needs the baselines extra")
    from pocml_experiments.baselines import sequence_models

    return sequence_models


def build(networks, model, world, scale):
    states, moves = WORLDS[world].transitions.shape
    return getattr(networks, model)(2 * states + moves, states, **study.SHAPES[model, scale][world])


@pytest.mark.parametrize(("model", "world"), TABLE_1)
def test_sizes_are_the_papers_and_a_hundred_times_those(networks, model, world):
    small, large = (networks.parameter_count(build(networks, model, world, scale)) for scale in (1, 100))
    assert small == TABLE_1[model, world]
    assert large == pytest.approx(100 * small, rel=0.02)


@pytest.mark.parametrize("model", study.MODELS)
def test_a_prediction_ignores_its_own_row_and_later_ones(networks, model):
    rows = study._episodes(WORLDS["grid"].walk(12), 12)
    changed = rows.copy()
    changed[1, :, 6:] = (rows[1, :, 6:] + 1) % 9
    network = build(networks, model, "grid", 100)
    first, second = (
        network(networks.encode(*each, (9, 4))[0]).detach().numpy()[0] for each in (rows, changed)
    )
    np.testing.assert_allclose(first[:7], second[:7], atol=1e-6)
    assert not np.allclose(first[7], second[7], atol=1e-6)


def test_a_model_learns_its_own_world_and_no_other(networks):
    final = study.measure("grid", "LSTM", 1, "one world", 1000, 20, 0)[-1]
    assert final["final"] and final["training_accuracy"] >= 0.99
    assert final["accuracy"] < 0.3


def test_without_torch_the_rows_are_not_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(NotRun, match=r"not run.*\[baselines\]"):
        study.measure(**study.trials("quick")[0])
