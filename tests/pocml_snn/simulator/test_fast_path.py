"""The fast path gives stock Brian2's spikes and weights, to the last bit."""

from contextlib import closing

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn._support.timing import CYCLE_SECONDS
from pocml_snn.learners import LEARNERS
from pocml_snn.model.feed import Feed
from pocml_snn.model.protocols import PROTOCOLS
from pocml_snn.planning import Actor

BACKENDS = ("cpp_standalone", "cpp_stock")
WORLD = pocml.grid(7).relabelled(5, 1)  # wide enough for every kernel, and no multiple of a vector's width
DAMAGE = {"spike_jitter": 1, "spike_loss": 0.1, "state_spike_jitter": 1, "frequency_spread": 0.02}
DAMAGE |= {"synaptic_noise": 0.01, "observation_lesion": 0.2, "state_lesion": 0.1}
POPULATIONS = ["oscillators", "state_cells", "prediction_cells", "action_cells", "observation_cells"]


def assert_same(fast, stock):
    assert fast.keys() == stock.keys()
    for name in fast:
        assert np.size(fast[name]), name
        np.testing.assert_array_equal(fast[name], stock[name], err_msg=name)


def learned_and_fired(start, backend, walk):
    agent = pocml.Agent(start, backend=backend)
    assert agent.learn(walk).backend == backend
    test = agent.predict(walk[:40], known_start=False, record=pocml.Record(spikes=POPULATIONS))
    weights = {name: getattr(agent.map, name) for name in ("theta", "psi", "memory")}
    return (
        weights | {name: held for name, held in agent.map.extras.items() if held.size} | test.recording.spikes
    )


@pytest.fixture(scope="module")
def half_learned():
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD, {"steps_per_slot": 32}), "rate")
    agent.learn(WORLD.walk(1500))
    return agent.map


@pytest.mark.filterwarnings("ignore:links carry")
@pytest.mark.parametrize(
    "changes",
    [
        {},
        DAMAGE,
        pytest.param({"amplitude_code": "thresholds"}, marks=pytest.mark.slow),
        pytest.param({"solver": "integrated"}, marks=pytest.mark.slow),
        pytest.param({"memory_rule": "stdp", "theta_rule": "phase_stdp"}, marks=pytest.mark.slow),
    ],
)
def test_a_grounded_map(half_learned, changes):
    walk = WORLD.walk(150, 1, episode_steps=8)
    assert_same(*(learned_and_fired(half_learned.with_parameters(changes), name, walk) for name in BACKENDS))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_run_that_starts_late_has_the_right_time_in_its_first_step(half_learned, backend):
    feed = Feed(LEARNERS["links"], half_learned, WORLD.walk(20), PROTOCOLS["grounded"])

    def opened():
        return closing(feed.learner.open("spiking", feed.map, backend, learning=True))

    with opened() as unbroken, opened() as resumed:
        unbroken.run(feed.rows(0, 10))
        resumed.restore(unbroken.snapshot())
        wanted, found = (each.run(feed.rows(10, 20), POPULATIONS).spikes for each in (unbroken, resumed))
    assert wanted["state_cells"][1][0] == 10 * CYCLE_SECONDS
    assert_same(found, wanted)


@pytest.mark.filterwarnings("ignore:state cells ran short")
def test_recruitment_and_replay():
    walk = pocml.builtin_task("room").walk(1500).without_states()
    start = pocml.CognitiveMap.unsupervised(walk, {"replays": 5, "rem_steps": 10})
    assert_same(*(learned_and_fired(start, name, walk) for name in BACKENDS))


@pytest.mark.slow
def test_contexts():
    first, second = (pocml.builtin_task("torus", size=4, seed=seed) for seed in (0, 1))
    stream = pocml.Walk.chained([first.walk(1000), second.walk(200)])
    learner = pocml.Agent(pocml.CognitiveMap.unsupervised(stream), "rate")
    learner.learn(stream)
    assert learner.map.contexts == 2
    record = pocml.Record(spikes=[*POPULATIONS, "context_cells"])
    tests = (
        pocml.Agent(learner.map, backend=name).predict(stream[950:1050], record=record) for name in BACKENDS
    )
    assert_same(*(each.recording.spikes for each in tests))


@pytest.mark.slow
def test_the_encoder():
    walk = pocml.grid(3).walk(150)
    walk = walk.with_senses(np.eye(9)[walk.states] + np.random.default_rng(0).normal(0, 0.1, (len(walk), 9)))
    assert_same(*(learned_and_fired(pocml.CognitiveMap.blank(walk), name, walk) for name in BACKENDS))


@pytest.mark.slow
def test_continuous_space():
    path = pocml.Senses().along(pocml.arena_path(30))
    agents = [pocml.PlaceAgent(pocml.PlaceMap.blank(), backend=name) for name in BACKENDS]
    assert_same(*({"positions": agent.learn(path).positions} for agent in agents))


@pytest.mark.slow
def test_an_actor():
    world, moves = pocml.with_bumping(pocml.grid(4)), []
    for name in BACKENDS:
        with Actor(world.action_labels, backend=name) as actor:
            state, made = 0, [actor.start(0)]
            for _ in range(150):
                state = int(world.transitions[state, made[-1]])
                made.append(actor.step(state, float(state == 15)))
            moves.append({"moves": made, "links": actor.map.counts.links, "values": actor.values})
    assert_same(*moves)
