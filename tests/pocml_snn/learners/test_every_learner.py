"""What holds for every learner, in every engine and solver. A learner is tested here once it is listed."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn.agents import checkpoint
from pocml_snn.learners import LEARNERS, map_learners
from pocml_snn.learners.cml.model import Embeddings
from pocml_snn.model.engine import Rows
from pocml_snn.model.feed import Feed
from pocml_snn.model.protocols import PROTOCOLS
from pocml_snn.planning import CML

pytestmark = pytest.mark.filterwarnings("ignore:the map may be incomplete")
WORLD = pocml.grid(3).relabelled(6, seed=1)
WALK, TEST = WORLD.walk(1100), WORLD.walk(100, seed=1)
RUNNERS = [("rate", "event"), ("spiking", "event"), ("spiking", "integrated")]
# Each learner under the first protocol that it serves, and the default one without states too.
CASES = [(name, *runner) for name in (*map_learners(), "unsupervised") for runner in RUNNERS]


def blank(name, solver="event"):
    if name == "unsupervised":
        name = None
    elif PROTOCOLS[LEARNERS[name].protocols[0]].names_states:
        return pocml.CognitiveMap.blank(WORLD, {"learner": name, "solver": solver})
    sizes = {"cells": 64, "features": 512}
    return pocml.CognitiveMap.unsupervised(WALK, {"learner": name, "solver": solver, **sizes})


def lesson(name, solver):
    """A learner's first weights, and a function that gives rows to learn from."""
    if name in map_learners():
        start = blank(name, solver)
        feed = Feed(LEARNERS[name], start, WALK, PROTOCOLS[start.protocol])
        return feed.map, feed.rows

    def rows(first, stop):
        moves = {"current": WALK.states[:-1], "action": WALK.actions[1:], "target": WALK.states[1:]}
        given = {key: values[first:stop] for key, values in moves.items()}
        return Rows(LEARNERS[name].inputs, first, stop - first, theta_rate=0.2, psi_rate=0.03, **given)

    return Embeddings(CML(WORLD).q, CML(WORLD).v), rows


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert np.array_equal(one[name], other[name]), name


def arrays_of(learned):
    return {name: getattr(learned, name) for name in ("theta", "psi", "memory", "moves")} | dict(
        learned.extras
    )


@pytest.mark.parametrize(("engine", "solver"), RUNNERS)
@pytest.mark.parametrize("name", LEARNERS)
def test_an_engine_learns_the_same_in_pieces_and_from_a_snapshot(name, engine, solver):
    start, rows = lesson(name, solver)

    def opened():
        return closing(LEARNERS[name].open(engine, start, learning=True))

    with opened() as whole, opened() as first, opened() as second:
        before = whole.weights()
        whole.run(rows(0, 120))
        first.run(rows(0, 1))
        first.run(rows(1, 70))
        second.restore(first.snapshot())
        second.run(rows(70, 120))
        assert_same(second.weights(), whole.weights())
        assert any(not np.array_equal(values, before[key]) for key, values in whole.weights().items())


@pytest.mark.parametrize("name", LEARNERS)
def test_every_declared_population_fires_within_its_bound(name):
    learner, (start, rows) = LEARNERS[name], lesson(name, "event")
    present = learner.cell_labels(start, learning=True)
    with closing(learner.open("spiking", start, learning=True)) as engine:
        spikes = engine.run(rows(0, 200), list(present)).spikes
    for population, labels in present.items():
        cells, _ = spikes[population]
        assert 0 < len(cells) <= 200 * learner.populations[population].most_spikes(len(labels)), population
        assert cells.max() < len(labels), population


@pytest.mark.parametrize("name", map_learners())
def test_every_population_has_a_voltage_to_record(name):
    learner, (start, rows) = LEARNERS[name], lesson(name, "integrated")
    present = learner.cell_labels(start, learning=True)
    with closing(learner.open("spiking", start, learning=True)) as engine:
        voltages = engine.run(rows(0, 8), voltages=list(present)).voltages
    for population, labels in present.items():
        assert np.ptp(voltages[population][:, : len(labels)]) > 1e-4, population


@pytest.mark.parametrize("name", map_learners())
def test_its_parameters_are_the_models(name):
    assert issubclass(pocml.Parameters, LEARNERS[name].parameters)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(case, marks=[pytest.mark.slow] * (case[::2] == ("unsupervised", "integrated")))
        for case in CASES
    ],
    ids=["-".join(case) for case in CASES],
)
def taught(request):
    name, engine, solver = request.param
    agent = pocml.Agent(start := blank(name, solver), engine)
    return start, agent, agent.learn(WALK)


def test_it_learns_a_grid_whose_places_look_alike(taught):
    _, agent, _ = taught
    prediction = agent.predict(TEST)
    assert prediction.correct[10:].mean() >= 0.98 > pocml.lookup_accuracy(WALK, TEST)
    assert prediction.predictions.sum(axis=1) == pytest.approx(1)
    assert prediction.posteriors.sum(axis=1) == pytest.approx(1)


def test_a_prediction_depends_on_no_later_row_and_not_on_its_own_observation(taught):
    _, agent, _ = taught
    altered = replace(TEST, observations=np.concatenate([TEST.observations[:40], TEST.observations[:39:-1]]))
    plain, other = (agent.predict(walk).predictions for walk in (TEST, altered))
    assert np.array_equal(plain[:41], other[:41]) and not np.array_equal(plain, other)


def test_in_training_too_a_prediction_ignores_its_own_observation(taught):
    start, agent, _ = taught
    walk, given = WALK[:120], []
    for symbol in np.unique(walk.observations):
        changed = replace(walk, observations=np.append(walk.observations[:-1], symbol))
        given.append(pocml.Agent(start, agent.engine).learn(changed).probability[-1])
    assert sum(given) == pytest.approx(1, abs=1e-3)


def test_an_episode_is_the_prediction_step_by_step(taught):
    _, agent, _ = taught
    walk = TEST[:9]
    seen = [walk.observation_labels[index] for index in walk.observations]
    with agent.episode() as episode:
        beliefs = [episode.start(seen[0])]
        beliefs += [
            episode.step(walk.action_labels[a], o) for a, o in zip(walk.actions[1:], seen[1:], strict=True)
        ]
    assert np.array(beliefs) == pytest.approx(agent.predict(walk, known_start=False).posteriors)


def test_a_saved_map_runs_in_the_other_engine(taught, tmp_path):
    _, agent, _ = taught
    agent.map.save(tmp_path / "map.npz")
    loaded = pocml.CognitiveMap.load(tmp_path / "map.npz")
    assert_same(arrays_of(loaded), arrays_of(agent.map))
    assert loaded.parameters == agent.map.parameters
    other = pocml.Agent(loaded, "rate" if agent.engine == "spiking" else "spiking")
    assert other.predict(TEST).correct[10:].mean() >= 0.98


def test_an_interrupted_run_resumes_to_the_same_map(taught, tmp_path, monkeypatch):
    start, unbroken, whole = taught
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    agent, done = pocml.Agent(start, unbroken.engine), []

    def interrupt_once(rows, _):
        done.append(rows)
        if len(done) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agent.learn(WALK, checkpoint=tmp_path / "run", progress=interrupt_once)
    rest = agent.learn(WALK, checkpoint=tmp_path / "run", progress=interrupt_once)
    assert done[0] < done[1]
    assert np.array_equal(rest.probability, whole.probability)
    assert_same(arrays_of(agent.map), arrays_of(unbroken.map))
