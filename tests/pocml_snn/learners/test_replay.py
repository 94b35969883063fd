"""The replay circuit against its rate twin, and its spikes as a user records them."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import plots
from pocml_snn.components.replay.schedule import ROWS, Schedule
from rate_reference.replay import Constants, Replayer, Stretch

CELLS = 64
# Alternation: the stem looks the same on both kinds of trial, so only the past tells the turn.
TASK = pocml.trial_task({"left": "SSL", "right": "SSR"}, "cycle")
WALK = TASK.walk(600)


def blank(**parameters):
    return pocml.CognitiveMap.unsupervised(WALK, {"cells": CELLS, "replays": 20, **parameters})


def planned(number=0, **changes):
    rows = np.column_stack([WALK.actions, WALK.observations])
    rows[40, 0] = -1  # an episode starts in mid-replay
    plan = Schedule(rows, 50, 10_000, CELLS, blank().parameters, 0, 0).planned(number)
    return replace(plan, stretch=replace(plan.stretch, **{"urges": np.zeros(ROWS), **changes}))


def random_weights(free=0):
    rng = np.random.default_rng(0)
    used = np.arange(CELLS) < CELLS - free
    links = 20 * rng.random((1, CELLS, CELLS)) ** 20 * np.outer(used, used)
    return links, (np.eye(3)[np.arange(CELLS) % 3] + 0.001) * rng.uniform(5, 20, (CELLS, 1)) * used[:, None]


def both_engines(asleep, replays, weights, **parameters):
    start, learned = blank(**parameters), []
    for name in ("rate", "spiking"):
        with asleep(start, *weights, name) as engine:
            bumps, _ = engine.replay_all(replays, (), ())
            learned.append((*engine.learned(), bumps))
    return learned


def test_the_counts_of_a_replay_are_the_expected_ones_over_all_paths():
    rng, actions, seen = np.random.default_rng(1), np.array([0, 1, 0, 1, 1]), np.array([0, 1, 1, 0, 1])
    links, memory, first = rng.random((2, 3, 3)), rng.random((3, 2)), np.array([0.2, 0.3, 0.5])
    exact = Constants(link_floor=0, pseudo_count=0, fallback=1e-20)
    replayer = Replayer(links.copy(), memory.copy(), 100, exact)
    replayer.belief = first
    none = np.zeros(5)
    replayer.replay(
        Stretch(actions, seen, np.full(5, -1), np.arange(5) > 0, none, 1, 1.0, 0.2, 0, 0, np.ones(3))
    )

    moves = links / (links.sum(axis=2, keepdims=True) + 0.2)
    views, expected = memory / memory.sum(axis=1, keepdims=True), np.zeros_like(links)
    for path in map(np.array, product(range(3), repeat=5)):
        chance = first[path[0]] * np.prod(moves[actions[1:], path[:-1], path[1:]] * views[path[1:], seen[1:]])
        np.add.at(expected, (actions[1:], path[:-1], path[1:]), chance)
    assert replayer.links - links == pytest.approx(4 * expected / expected.sum(), rel=1e-5)


@pytest.mark.parametrize("signals", [{}, {"rest": 0.2, "bias": 0.3, "keep": 0.5, "untried": 5}])
def test_the_circuit_counts_as_the_reference_does(asleep, signals):
    weights, keep = random_weights(), signals.get("keep", 1)
    replays = [planned(number, **{"keep": 1.0, **signals}) for number in range(2)]
    rate, spiking = both_engines(asleep, replays, weights, replay_steps=512)
    for before, one, other in zip(weights, rate, spiking, strict=False):
        gained = one - keep**2 * before
        assert gained.sum() == pytest.approx((1 + keep) * replays[0].stretch.counted.sum(), abs=3)
        assert np.abs(one - other).sum() < 0.03 * gained.sum()


def test_the_engines_lend_links_and_spare_established_cells_alike(asleep):
    walk, rng = pocml.grid(3).relabelled(3).walk(600), np.random.default_rng(2)
    start = pocml.CognitiveMap.unsupervised(walk, {"cells": CELLS, "replay_steps": 512})
    weights = 20 * rng.random((4, CELLS, CELLS)) ** 40, random_weights()[1]
    plan = Schedule(
        np.column_stack([walk.actions, walk.observations]), 0, 10_000, CELLS, start.parameters, 0, 0
    ).planned(0)
    plan = replace(plan, stretch=replace(plan.stretch, urges=np.zeros(ROWS), keep=1.0, rest=0.25))

    def gained(engine, **known):
        with asleep(start, *weights, engine, **known) as replayer:
            replayer.replay_all([plan], (), ())
            return replayer.learned()[0] - weights[0]

    known = {"opposites": np.array([1, 0, -1, -1]), "established": np.arange(CELLS) % 2 == 0}
    rate = gained("rate", **known)
    assert abs(gained("spiking", **known) - rate).sum() < 0.03 * rate.sum()
    for name in known:
        assert abs(gained("rate", **{name: known[name]}) - rate).sum() > 0.2 * rate.sum()


def test_a_surprise_chains_the_same_fresh_cells_in_both_engines(
    asleep,
):
    urges = np.zeros(ROWS)
    urges[[60, 90]] = 1  # the later one is met first in reverse, and is the only one to count
    weights = random_weights(free=10)
    rate, spiking = both_engines(asleep, [planned(urges=urges, reach=5)], weights, replay_steps=512)
    rows, use = planned().rows, weights[1].sum(axis=1)
    first_count = Constants().chain_weight * (use @ use) / use.sum()
    for links, memory, _ in (rate, spiking):
        assert memory[54:].argmax(axis=1)[:5].tolist() == WALK.observations[rows[89:84:-1]].tolist()
        assert links[0, 55:59, 54:58] == pytest.approx(first_count * np.eye(4), abs=0.01)
        assert links[0, :54, 58].sum() == pytest.approx(first_count, abs=0.01)  # into the chain
        assert links[0, 54, :54].sum() == pytest.approx(first_count, abs=0.01)  # and out of it
        assert memory[59:].sum() < 0.1
    assert np.abs(rate[0] - spiking[0])[0, [54]].sum() < 0.1


@pytest.mark.slow
def test_the_numpy_target_replays_as_the_compiled_network_does(
    asleep,
):
    urges = np.zeros(ROWS)
    urges[90], learned = 1, []
    for backend in ("auto", "numpy"):
        with asleep(blank(), *random_weights(free=10), "spiking", backend) as engine:
            engine.replay_all([planned(urges=urges, reach=5)], (), ())
            learned.append(engine.learned())
    for compiled, interpreted in zip(*learned, strict=True):
        assert interpreted == pytest.approx(compiled, abs=1e-6)


def test_a_move_is_a_bump_while_it_has_never_changed_the_view(
    asleep,
):
    seen = np.zeros(ROWS, dtype=int)
    seen[20:] = 1
    seen[70:] = 0
    actions = np.where(np.arange(ROWS) == 1, -1, 0)
    for *_, (bumps,) in both_engines(asleep, [planned(observations=seen, actions=actions)], random_weights()):
        assert np.flatnonzero(bumps).tolist() == [*range(6, 20), *range(25, 70)]


@pytest.fixture(scope="module")
def slept():
    agent = pocml.Agent(blank(solver="integrated"), "spiking")
    names = ["link_cells", "time_cells", "state_cells"]
    return agent, agent.learn(WALK, record=pocml.Record(spikes=names, replays=2))


def test_a_recorded_replay_fires_the_walk_forward_and_then_in_reverse(slept):
    agent, training = slept
    assert agent.map.carried_by == "both" and len(training.recording.replays) == 2
    assert set(training.recording.spikes) == {"state_cells"}
    replay = training.recording.replays[-1]
    cells, times = replay.spikes["link_cells"]
    slots, first = np.unique(times // (1 / 32), return_index=True)
    assert len(slots) == 2 * ROWS and replay.turn == ROWS / 32
    forward, reverse = cells[first][:ROWS], cells[first][ROWS:]
    assert (agent.map.memory[forward].argmax(axis=1) == WALK.observations[replay.rows]).all()
    assert (forward == reverse[::-1])[replay.rows > 10].all()  # by then the place is known
    assert replay.spikes["time_cells"][0].tolist() == [*range(ROWS), *range(ROWS - 2, -1, -1), ROWS - 1]
    assert len(plots.replay_raster(replay, steps=10).collections[0].get_offsets()) >= 20


def test_a_link_cell_fires_as_its_recorded_voltage_crosses_threshold():
    record = pocml.Record(spikes="link_cells", voltages="link_cells")
    # After one pass the belief is still spread, so that many cells fire late in their slot.
    (replay,) = (
        pocml.Agent(blank(solver="integrated", replays=1)).learn(WALK, record=record).recording.replays
    )
    (cells, times), voltage = replay.spikes["link_cells"], replay.voltages["link_cells"]
    steps = np.round(times * 1024).astype(int)
    later = (steps % 32 > 0) & (steps % 32 < 31)
    assert voltage.shape == (2 * ROWS * 32, CELLS) and later.any()
    assert (voltage[steps[later], cells[later]] <= 0).all()
    assert (voltage[steps[later] + 1, cells[later]] > 0).all()


def test_both_solvers_replay_alike(slept):
    agent = pocml.Agent(blank(), "spiking")
    agent.learn(WALK)
    assert np.array_equal(agent.map.extras["link_counts"], slept[0].map.extras["link_counts"])
    assert agent.predict(TASK.walk(100, seed=1)).correct[6:].all()


def test_too_many_replays_to_record_are_refused_at_once():
    with pytest.raises(pocml.InputError, match="past its bound"):
        pocml.Agent(blank()).learn(WALK, record=pocml.Record(spikes="link_cells", replays=10**6))
