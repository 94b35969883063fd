import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml

STORED = Path(__file__).parents[2] / "released" / "2c469f9"


def rewritten(source, target, change):
    arrays = dict(np.load(source))
    header = json.loads(arrays["header"].tobytes())
    change(header)
    np.savez(target, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return target


def test_a_map_comes_back_whole(learned_grid, tmp_path):
    labels = ("=1+1", "007", "NA", "a/b", "<b>", "$x$", "é\n", "", "1.0")
    saved = replace(learned_grid, state_labels=labels).with_parameters(
        memory_rule="bounded", psi_schedule="0:1,9:0"
    )
    saved.save(tmp_path / "map.npz")
    loaded = pocml.CognitiveMap.load(tmp_path / "map.npz")
    for name, value in vars(saved).items():
        np.testing.assert_equal(getattr(loaded, name), value)
    assert loaded.parameters.memory_rule.twin is not None
    with pytest.raises(pocml.InputError, match="already exists"):
        saved.save(tmp_path / "map.npz")


def test_damaged_files_get_a_message(tmp_path):
    whole, rng = (STORED / "map-format-1.npz").read_bytes(), np.random.default_rng(0)
    for length in [0, *rng.integers(len(whole), size=40)]:
        (tmp_path / "cut.npz").write_bytes(whole[:length])
        with pytest.raises(pocml.InputError, match="cut short"):
            pocml.CognitiveMap.load(tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.update(format=99), "format 99"),
        (lambda h: h.update(kind="checkpoint"), "holds a checkpoint"),
        (lambda h: h.update(transitions=1e308), "transitions"),
        (lambda h: h.update(state_labels="abcd"), "labels"),
        (lambda h: h.update(state_labels=["a"]), "shape"),
        (lambda h: h.pop("seed"), "lacks 'seed'"),
        (lambda h: h["parameters"].update(theta_rule="rule.py"), "not stored in full"),
    ],
)
def test_wrong_headers_get_a_message(change, message, tmp_path):
    with pytest.raises(pocml.InputError, match=message):
        pocml.CognitiveMap.load(rewritten(STORED / "map-format-1.npz", tmp_path / "map.npz", change))


def test_embeddings_are_read_back_from_the_phases(learned_grid):
    assert learned_grid.q @ learned_grid.projection.T == pytest.approx(learned_grid.theta, abs=1e-8)
    assert learned_grid.projection.var() == pytest.approx(2 * learned_grid.parameters.alpha, rel=0.05)
    larger = pocml.CognitiveMap.blank(pocml.grid(9), seed=1).with_actions_of(learned_grid)
    assert larger.v == pytest.approx(learned_grid.v)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"alfa": 1}, "did you mean 'alpha'"),
        ({"alpha": 0}, "alpha must be a number above 0"),
        ({"alpha": "nan"}, "alpha"),
        ({"eta_q": True}, "eta_q"),
        ({"features": 100.5}, "features must be a whole number"),
        ({"features": 8}, "at least dimensions"),
        ({"steps_per_slot": 50}, "steps_per_slot must be one of"),
        ({"learn_psi": "maybe"}, "true or false"),
        ({"theta_schedule": "5:1,2:0"}, "must rise"),
    ],
)
def test_impossible_parameters_are_named(values, message):
    with pytest.raises(pocml.InputError, match=message):
        pocml.Parameters(**values)


def test_a_network_past_the_limit_is_refused_with_its_memory():
    with pytest.raises(pocml.InputError, match=r"would need about \d+ GB"):
        pocml.CognitiveMap.blank(pocml.grid(100), {"features": 16_384})
    with pytest.raises(pocml.InputError, match="300,000,000 pairs"):
        pocml.CognitiveMap.blank(pocml.grid(100).relabelled(30_000))


def test_what_made_the_weights_cannot_change(learned_grid):
    with pytest.raises(pocml.InputError, match="alpha is 2"):
        learned_grid.with_parameters(alpha=1)
