"""Every capability, for every kind of run, in both engines.

A kind is one model with all that it can have: a user's rule on each pathway, rewards, and vectors through the encoder.
So the capabilities are tested together, and a kind's cells share its builds. A new part joins its kinds' `options`
and `pathways`; a new capability is a function in `CAPABILITIES`.
"""

import importlib
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_experiments.cli import main
from pocml_snn import export
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn.agents import checkpoint
from pocml_snn.analysis import Session
from pocml_snn.components.links.store import links_of
from pocml_snn.planning import Actor, perception
from pocml_snn.runs import result as results
from pocml_snn.sweeps import Sweep

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # damaged models are told to be poor
MODELS = Path(__file__).with_name("matrix")
sys.path.append(str(MODELS))  # which a sweep's workers inherit
world = importlib.import_module("matrix_world")
GRID, REWARD, ENGINES = world.GRID, world.REWARD, ("rate", "spiking")


def sensed_walk(steps, seed):
    walk = GRID.walk(steps, seed=seed)
    senses = world.sensed(walk.states, np.random.default_rng(seed))
    return replace(walk, signals={"senses": senses, "reward": REWARD * (walk.states == 4)})


class Kind:
    """`good` is the least `headline` figure of a working model, or minus the most, for an error."""

    def rules(self):
        return {f"{name}_rule": f"{MODELS / 'matrix_rules.py'}:{name}" for name in self.pathways}

    def run(self, engine, **options):
        return pocml.run(engine=engine, **self.options() | self.rules() | options)


class Walks(Kind):
    name, headline, good = "walk", "label_accuracy", 0.9
    pathways = ("theta", "psi", "memory", "link", "encoder")
    train, test = sensed_walk(600, 0), sensed_walk(60, 1)

    def options(self):
        return {"walk": self.train, "test_walk": self.test, "epochs": 2, "features": 128, "assembly": 2}

    def arrays(self, learned):
        own = {name: getattr(learned, name) for name in ("theta", "psi", "memory")}
        return {**learned.extras, **own, "links": links_of(learned)}

    def learn(self, learned, engine, record):
        agent = pocml.Agent(learned, engine)
        return agent.learn(self.train[:40], record=record).recording, agent.map

    def follow(self, learned, record):
        walk = self.test[:3]
        return walk, pocml.Agent(learned).predict(walk, known_start=False, record=record).recording


class Trajectories(Kind):
    name, headline, good = "trajectory", "median_error", -0.05
    pathways = ("place", "sense")
    path = pocml.Senses().along(pocml.linear_track_path(75))
    train, test = replace(path, signals={"reward": REWARD * (np.arange(len(path)) % 100 == 0)}).split()

    def options(self):
        return {"trajectory": self.train, "test_trajectory": self.test, "cells": 128, "features": 128}

    def arrays(self, learned):
        return (
            {"place": learned.weights.theta}
            | dict.fromkeys(("sense", "memory"), learned.weights.senses)
            | dict(learned.extras)
        )

    def learn(self, learned, engine, record):
        agent = pocml.PlaceAgent(learned, engine)
        return agent.learn(self.train.cycles()[:40], record=record).recording, agent.map

    def follow(self, learned, record):
        cycles = self.test.cycles()[:4]
        return cycles, pocml.PlaceAgent(learned).locate(cycles, record=record).recording


class Environments(Kind):
    name, headline, good = "environment", "mean_test_reward", 0.99 * REWARD
    pathways = ("link", "memory", "reward", "encoder")
    env = "matrix_world:Blurred-v0"

    def options(self):
        return {
            "env": self.env,
            "steps": 150,
            "test_episodes": 2,
            "map": self.blank,
            "shortcuts": False,
            "replays": 0,
            "assembly": 2,
        }

    def arrays(self, learned):
        counts = learned.counts
        return (
            {name: getattr(counts, name) for name in ("links", "memory", "rewards")}
            | counts.variables
            | learned.encoder
        )

    def learn(self, learned, engine, record):
        with Actor(learned, engine) as actor, actor.watched(record) as watched:
            actor.learn(replace(Walks.train[:40], action_labels=actor.action_labels))
        return watched.prediction.recording, actor.map

    def follow(self, learned, record):
        """Its circuit spends a cycle between episodes, which a recording leaves out."""
        walk = replace(Walks.test[:3], action_labels=learned.action_labels)
        with Actor(learned) as actor:
            actor.freeze()
            with actor.watched(record) as watched:
                actor.start(walk.senses[0])
                for action, senses, reward in list(
                    zip(walk.actions, walk.senses, walk.signals["reward"], strict=True)
                )[1:]:
                    actor.step(senses, reward, taken=action)
        return walk, watched.prediction.recording


KINDS = [Walks(), Trajectories(), Environments()]


@pytest.fixture(scope="module", autouse=True)
def _prepared(tmp_path_factory):
    # An actor that finds its observations to be vectors has grown by then, through a build for each size.
    blank = perception.calibrated(Actor(4, "rate").map, Walks.train.senses)
    blank.save(path := tmp_path_factory.mktemp("matrix") / "blank.npz")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Environments, "blank", path, raising=False)
        patch.setattr(results, "save_figure", lambda *_, **__: None)
        yield


@cache
def whole(kind, engine):
    return kind.run(engine)


def is_good(kind, figures):
    score = figures[kind.headline]
    return score is not None and (score if kind.good > 0 else -score) >= kind.good


def learning(kind, engine, tmp_path, monkeypatch):
    assert is_good(kind, whole(kind, engine).summary[engine])


def resuming(kind, engine, tmp_path, monkeypatch):
    saves, save = [], checkpoint.Checkpoint.save_if_due

    def save_and_stop(*arguments, finished):
        saves.append(finished)
        if len(saves) == stop:
            save(*arguments, finished=finished)
            raise KeyboardInterrupt

    stop = (
        100 if kind.name == "environment" else 1
    )  # an actor may save at each step, and the others at each block
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        kind.run(engine, out=tmp_path)
    kept = checkpoint.Checkpoint(path := tmp_path / ".checkpoints" / f"{engine}.npz")
    header, arrays = read_archive(path, "checkpoint", kept.format)
    header["tally"]["seconds"] = 1000  # which only a run that resumes can report
    write_archive(path, "checkpoint", kept.format, header, arrays, overwrite=True)
    resumed, unbroken = kind.run(engine, out=tmp_path), whole(kind, engine)
    found = resumed.summary[engine]
    assert (
        not saves[stop - 1]
        and found.get("train_seconds", found.get("seconds")) > 1000
        and is_good(kind, found)
    )
    if kind.name == "environment":  # which cannot be restored, so the actor goes on with a new episode
        played = resumed.episodes[engine]["train"]
        assert sum(each.steps for each in played) == 150 == resumed.maps[engine].rows - 2 * len(played)
    else:
        np.testing.assert_equal(*(kind.arrays(each.maps[engine]) for each in (resumed, unbroken)))
        np.testing.assert_equal(*(each.sessions[engine].spikes for each in (resumed, unbroken)))


def recording(kind, engine, tmp_path, monkeypatch):
    before, spikes = whole(kind, engine).maps[engine], ["state_cells"] * (engine == "spiking")
    found, after = kind.learn(before, engine, pocml.Record(weights="memory", spikes=spikes, every=20))
    first, middle, last = found.weights["memory"]
    for sample, learned in ((first, before), (last, after)):
        rows, columns = (memory := kind.arrays(learned)["memory"]).shape
        np.testing.assert_allclose(sample[:rows, :columns], memory, atol=1e-6)
    assert not np.allclose(first, middle) and not np.allclose(middle, last)
    for name in spikes:
        assert set(found.spikes[name][1] // 0.125) >= set(range(1, 40))


@cache
def lesioned(kind, engine):
    return kind.run(engine, state_lesion=1).summary[engine]


def damage(kind, engine, tmp_path, monkeypatch):
    assert not is_good(kind, lesioned(kind, engine))


def damage_to_spikes(kind, engine, tmp_path, monkeypatch):
    if engine == "rate":
        with pytest.raises(pocml.InputError, match="spiking circuit only"):
            kind.run(engine, state_spike_jitter=2)
        return
    learned, record = whole(kind, engine).maps[engine], pocml.Record(spikes="state_cells")
    intact, lossy = (
        len(
            kind.learn(learned.with_parameters(state_spike_loss=loss), engine, record)[0].spikes[
                "state_cells"
            ][0]
        )
        for loss in (0, 1)
    )
    assert lossy < intact / 2


@cache
def swept(kind, folder):
    return Sweep(kind.options() | kind.rules(), {"state_lesion": [1]}).run(folder / kind.name, workers=1)


def sweeping(kind, engine, tmp_path, monkeypatch):
    (row,) = (row for row in swept(kind, tmp_path.parent).rows if row["engine"] == engine)
    assert row["status"] == "ok", row["error"]
    wanted = {
        name: x for name, x in lesioned(kind, engine).items() if not name.endswith(("seconds", "origin"))
    }
    assert {name: row[name] for name in wanted} == pytest.approx(wanted) and not is_good(kind, row)


def nwb(kind, engine, tmp_path, monkeypatch):
    pynwb = pytest.importorskip("pynwb")
    session = whole(kind, engine).sessions[engine]
    assert (
        main(["export", str(whole(kind, engine).save(tmp_path / "run")), "--nwb", str(tmp_path / "run.nwb")])
        == 0
    )
    with pynwb.NWBHDF5IO(tmp_path / "run.nwb") as reader:
        file = reader.read()
        name, belief = (
            ("decoded_position", session.decoded + session.origin)
            if session.continuous
            else ("posterior", session.posteriors)
        )
        beliefs = file.processing["beliefs"].data_interfaces
        np.testing.assert_array_equal(
            np.hstack([beliefs[n].data[:] for n in sorted(beliefs) if n.startswith(name)]), belief
        )
        assert set(file.processing["behavior"]["reward"].data[:]) == {0, REWARD}
        assert (file.units is None) == (engine == "rate")
        if engine == "spiking":
            trains = [train for name in session.spikes for train in session.spike_trains(name)]
            assert sum(map(len, trains)) > 20
            np.testing.assert_equal(list(file.units["spike_times"][:]), trains)


def neo(kind, engine, tmp_path, monkeypatch):
    pytest.importorskip("neo")
    whole(kind, engine).sessions[engine].save(tmp_path / "session.npz")
    session = Session.load(tmp_path / "session.npz")
    if engine == "rate":
        with pytest.raises(pocml.InputError, match="the rate engine has none"):
            export.to_neo(session)
        return
    groups = {group.name: group.spiketrains for group in export.to_neo(session).groups}
    for name, (cells, times) in whole(kind, engine).sessions[engine].spikes.items():
        assert len(times)
        for cell, train in enumerate(groups[name]):
            np.testing.assert_allclose(train.rescale("s").magnitude, np.sort(times[cells == cell]), atol=1e-9)


def circuit(kind, engine, tmp_path, monkeypatch):
    import brian2

    from pocml_snn.parts import Circuit

    monkeypatch.setitem(brian2.prefs, "codegen.target", "numpy")
    learned = whole(kind, engine).maps[engine]
    source, recorded = kind.follow(learned, pocml.Record(spikes="state_cells"))
    own = Circuit(learned, source)
    monitor = brian2.SpikeMonitor(own["state_cells"])
    brian2.Network(own.objects, monitor).run(own.duration, namespace={})
    cells, times = recorded.spikes["state_cells"]
    walked = (moments := monitor.t_[:] - 0.125 * (kind.name == "environment")) > -1e-9
    assert monitor.i[:][walked].tolist() == cells.tolist() != []
    np.testing.assert_allclose(moments[walked], times, atol=1e-9)


def encoder(kind, engine, tmp_path, monkeypatch):
    found = whole(kind, engine)
    assert 9 <= found.summary[engine]["symbols_in_use"] < 18
    arrays = kind.arrays(found.maps[engine])
    assert set(arrays["encoder"][arrays["encoder_wins"] > 0].argmax(axis=1)) == set(range(9))


def rule(pathway, kind, engine, tmp_path, monkeypatch):
    learned, synapses = (
        whole(kind, engine).maps[engine],
        {"link": "links", "reward": "rewards"}.get(pathway, pathway),
    )
    own = {
        name.partition(".")[2]: x
        for name, x in kind.arrays(learned).items()
        if name.startswith(f"{synapses}.")
    }
    assert own["paid"].sum() == pytest.approx(REWARD * own["payments"].sum()) and own["payments"].any()
    if pathway != "reward":
        assert own["paired"].any() and 0 < own["trace"].sum() < own["sent"].sum() / 2
    usual, still = (
        kind.arrays(kind.learn(learned.with_parameters({f"{pathway}_rule.scale": scale}), engine, None)[1])[
            synapses
        ]
        for scale in (1, 0)
    )
    known = tuple(map(slice, (before := kind.arrays(learned)[synapses]).shape))
    # Only gains are the rule's alone, since an actor also forgets a link that fails.
    assert (still[known] - before).max() < 1e-6 < 1e-4 < (usual[known] - before).max()


CAPABILITIES = [learning, resuming, recording, damage, damage_to_spikes, sweeping, nwb, neo, circuit, encoder]
LACKING = {
    ("trajectory", "encoder"): "its senses are graded, and reach the memory as they are",
    ("rate", "circuit"): "a Circuit is made of spiking cells",
}
CELLS = [
    pytest.param(kind, engine, capability, id=f"{kind.name}-{engine}-{name}")
    for kind in KINDS
    for engine in ENGINES
    for name, capability in (
        {each.__name__: each for each in CAPABILITIES}
        | {f"{name}_rule": partial(rule, name) for name in kind.pathways}
    ).items()
    if not {(kind.name, name), (engine, name)} & LACKING.keys()
]


@pytest.mark.parametrize(("kind", "engine", "capability"), CELLS)
def test_it_works(kind, engine, capability, tmp_path, monkeypatch):
    capability(kind, engine, tmp_path, monkeypatch)
