"""A place keeps its symbol for as long as its map is used."""

from dataclasses import replace

import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main

GRID = pocml.grid(3)


def day(seed, steps=1500):
    """As a file gives it: labels are numbered in the order met, which differs from day to day."""
    walk = GRID.walk(steps, seed)
    places = [GRID.state_labels[state] for state in walk.states]
    return pocml.Walk.from_labels(
        [walk.action_labels[a] if a >= 0 else None for a in walk.actions], places, places
    )


def run(tmp_path, **options):
    result = pocml.run(engine="rate", **options)
    result.engines["rate"].map.save(path := tmp_path / "map.npz", overwrite=True)
    return result, path


def looks(result):
    walk = result.train_walk
    pairs = zip(walk.states, walk.observations, strict=True)
    return {walk.state_labels[state]: walk.observation_labels[seen] for state, seen in pairs}


@pytest.mark.parametrize("protocol", ["grounded", "unsupervised"])
def test_walks_of_later_days_get_the_first_days_symbols(tmp_path, protocol):
    same = {"symbols": 4, "epochs": 1, "protocol": protocol}
    first, path = run(tmp_path, walk=day(1), seed=1, **same)
    for seed in (2, 3):
        later, path = run(tmp_path, walk=day(seed), seed=seed, map=path, **same)
        assert looks(later) == looks(first)
    assert later.summary["rate"]["accuracy"] > 0.98


@pytest.mark.parametrize(
    "source", [{"symbols": 4}, {"world": GRID, "symbols": 4}, {"task": "random-graph", "size": 5}]
)
def test_another_seed_gives_new_walks_in_the_same_world(tmp_path, source):
    first, path = run(tmp_path, seed=1, steps=600, **source)
    for seed in (2, 3):
        later, path = run(tmp_path, seed=seed, steps=300, map=path, **source)
        assert looks(later) == looks(first) and (later.world.transitions == first.world.transitions).all()
        assert (later.train_walk.states != first.train_walk.states[:301]).any()


def test_a_map_goes_between_a_world_and_its_recorded_walks(tmp_path):
    first, path = run(tmp_path, walk=day(1), symbols=4, seed=1)
    later, path = run(tmp_path, symbols=4, seed=2, steps=300, map=path)
    assert looks(later) == looks(first)
    words = ["--task", "grid", "--start", "0", "--goal", "8", "--engine", "rate"]
    assert main(["navigate", "--map", str(path), *words, "--out", str(tmp_path / "route")]) == 0


def test_a_map_that_records_no_symbols_has_them_read_from_its_memory_or_says_so(tmp_path):
    first, _ = run(tmp_path, walk=day(1), symbols=4, seed=1, epochs=1)
    later, _ = run(
        tmp_path, walk=day(2), symbols=4, epochs=1, map=replace(first.engines["rate"].map, origin={})
    )
    assert looks(later) == looks(first)
    unnamed = {"symbols": 4, "protocol": "unsupervised"}
    first, _ = run(tmp_path, walk=day(1, 300), **unnamed)
    with pytest.warns(UserWarning, match="does not record which place has which symbol"):
        run(tmp_path, walk=day(2, 300), map=replace(first.engines["rate"].map, origin={}), **unnamed)


def test_a_map_brings_its_symbols_and_others_are_noted(tmp_path):
    first, path = run(tmp_path, symbols=4, steps=600)
    assert looks(run(tmp_path, steps=600, map=path)[0]) == looks(first)
    with pytest.raises(pocml.InputError, match="give symbols=4"):
        run(tmp_path, walk=replace(day(1), observation_labels=tuple("abcdefghi")), map=path)
    with pytest.warns(UserWarning, match="the map was learned with 4 symbols"):
        run(tmp_path, symbols=5, steps=300, map=path)


@pytest.mark.parametrize("with_world", [True, False])
def test_symbols_go_to_the_states_of_a_walk_whose_places_all_look_alike(tmp_path, with_world):
    plain = GRID.relabelled(1)
    result, _ = run(tmp_path, walk=plain.walk(600), world=plain if with_world else None, symbols=4)
    assert looks(result) == looks(run(tmp_path, world=plain, symbols=4, steps=600)[0])
    assert result.summary["lookup_accuracy"] < 0.9
    assert result.summary["ceiling"] == (1 if with_world else None)


@pytest.mark.parametrize("protocol", ["grounded", "unsupervised"])
def test_a_map_goes_on_under_its_own_protocol_along_a_new_walk(tmp_path, protocol):
    first, path = run(tmp_path, protocol=protocol, symbols=4, steps=300)
    second, path = run(tmp_path, steps=300, map=path)
    third, _ = run(tmp_path, steps=300, map=path)
    assert third.summary["protocol"] == protocol
    assert len({each.train_walk.actions.tobytes() for each in (first, second, third)}) == 3


def test_transfer_draws_new_symbols(tmp_path):
    first, path = run(tmp_path, symbols=4, steps=600)
    later, _ = run(tmp_path, symbols=4, steps=300, seed=1, map=path, protocol="transfer")
    assert looks(later) != looks(first) and looks(later) == later.engines["rate"].map.origin["symbol_of"]
