import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pocml_snn as pocml

PRELUDE = "import brian2, numpy as np, pocml_snn as pocml\nbrian2.prefs.codegen.target = 'numpy'\n"

PAGE = Path(__file__).parents[2] / "docs" / "circuit.md"
RELEASED = Path(__file__).parents[1] / "released" / "edaf513" / "circuit-variables.json"
OWN = """
from brian2 import Network, NeuronGroup, SpikeMonitor, StateMonitor, Synapses, pA
from pocml_snn.parts import Circuit
import pytest
world = pocml.grid(3)
places, moves = 2*np.array([divmod(s, 3) for s in range(9)]), 2*np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
SMALL = {"steps_per_slot": 8, "features": 128}
own = pocml.CognitiveMap.from_embeddings(world, places, moves, 100*np.eye(9), SMALL)
walk = world.walk(3)
def run(*circuits, more=()):
    Network(*(circuit.objects for circuit in circuits), *more).run(circuits[0].duration, namespace={})
def predicted(circuit):
    spikes = circuit["prediction_cells_spikes"]
    return spikes.i[:].tolist()
"""


def python(code, quiet=True):
    done = subprocess.run([sys.executable, "-c", PRELUDE + code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not quiet or "WARNING" not in done.stderr, done.stderr


def test_the_example_neuron_fires_in_the_corners_and_nowhere_else():
    python(
        """
from pocml_experiments.examples.own_network import corner_rows
fired, corners = corner_rows()
assert fired == corners and 0 < len(corners) < 13
"""
    )


def test_a_circuit_in_ones_own_network_learns_as_an_agent_does():
    python(
        """
from pocml_snn.parts import Circuit
world = pocml.grid(3)
blank, walk = pocml.CognitiveMap.blank(world, {"steps_per_slot": 16}), world.walk(8)
circuit, agent = Circuit(blank, walk, "grounded"), pocml.Agent(blank)
monitor = brian2.SpikeMonitor(circuit["state_cells"])
brian2.Network(circuit.objects, monitor).run(circuit.duration)
agent.learn(walk)
assert (circuit.posteriors(monitor).argmax(axis=1) == walk.states).all()
for name, weights in circuit.weights().items():
    np.testing.assert_allclose(weights, getattr(agent.map, name), atol=1e-6)
"""
    )


def test_the_pages_example_has_two_circuits_in_one_network():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    python(
        example
        + """
assert places.tolist() == walk.states.tolist() and (monitor.i[:] == 8).sum() == 4*len(walk)
assert intact["prediction_cells_spikes"].i[:].tolist() == walk.states[1:].tolist()
assert next(cell for cell in monitor.i[:] if cell != 8) == walk.states[0]
assert (intact["row"].name, changed["row"].name) == ("row", "circuit2_row")
"""
    )


@pytest.mark.slow
def test_a_weight_that_is_set_acts_as_in_a_map_that_has_it():
    python(
        OWN
        + """
from dataclasses import replace
draw = np.random.default_rng(0)
memory = 100*np.eye(9)[draw.permutation(9)] + draw.random((9, 9))
other = replace(own, theta=own.theta[::-1], psi=-own.psi, memory=memory)
given, edited = Circuit(other, walk), Circuit(own, walk)
for name, weight in (("theta", "theta"), ("psi", "psi"), ("memory_in", "count"), ("memory_out", "count")):
    getattr(edited[name], weight)[:] = getattr(given[name], weight)[:]
run(given, edited)
assert predicted(edited) == predicted(given) == pocml.Agent(other, backend="numpy").predict(
    walk, known_start=False, record=pocml.Record(spikes=["prediction_cells"])
).recording.spikes["prediction_cells"][0].tolist() != []
assert (edited.weights()["theta"] == other.theta).all()
"""
    )


def test_a_current_is_summed_into_the_belief_and_a_sum_into_drive_is_refused():
    python(
        OWN
        + """
def driven(model):
    circuit = Circuit(own, walk)
    source = NeuronGroup(1, "", clock=circuit.clock)
    synapses = Synapses(source, circuit["state_cells"], model, clock=circuit.clock)
    synapses.connect(i=0, j=8)
    run(circuit, more=(source, synapses))
    return circuit
circuit = driven("I_ext_post = 192*pA*int(slot_post == 3 and t < 125*ms) : amp (summed)")
assert circuit.posteriors()[0, [walk.states[0], 8]] == pytest.approx([0.5, 0.5], abs=0.2)
spikes = circuit["state_cells_spikes"]
assert 8 in spikes.i[:][(spikes.t_[:] >= 0.125) & (spikes.t_[:] < 0.125 + 1/32)]
assert circuit.posteriors().argmax(axis=1)[1:].tolist() == walk.states[1:].tolist()
with pytest.raises(Exception) as refused:
    driven("drive_post = 0*mV : volt (summed)")
assert "I_ext" in str(refused.value.__cause__)
"""
    )


EVERY_LEARNER = """
from pocml_snn.planning import CML, Actor
long = world.walk(12).without_states()
fine = {"solver": "integrated", "features": 64, "cells": 8, "settling": 0}
starts = {name: pocml.CognitiveMap.unsupervised(long, fine | {"learner": name}) for name in ("recruitment", "links")}
circuits = {name: Circuit(start, long, "unsupervised") for name, start in starts.items()}
circuits["grounded"] = Circuit(own.with_parameters(solver="integrated"), walk, "grounded")
starts["plateaus"] = starts["links"].with_parameters(binding=False)
circuits["plateaus"] = Circuit(starts["plateaus"], long, "unsupervised")
circuits["cml"] = Circuit(CML(world, dimensions=16), walk, "grounded")
from dataclasses import replace
sensed = replace(long, signals={"senses": np.random.default_rng(0).random((9, 6))[long.observations]})
circuits["encoder"] = Circuit(starts["links"], sensed, "unsupervised", encoder=True)
track = pocml.Senses().along(pocml.linear_track_path(40))
mapper = pocml.PlaceAgent(pocml.PlaceMap.blank({"cells": 64, "features": 128}), "rate")
mapper.learn(track)
circuits["continuous"] = Circuit(mapper.map, track[:40])
circuits["actor"] = Circuit(Actor(world.action_labels).map, walk, "unsupervised")
circuits["assemblies"] = Circuit(own.with_parameters(assembly=2, solver="integrated"), walk)
from pocml_snn.components.contexts import with_contexts
walker = pocml.Agent(pocml.CognitiveMap.unsupervised(world.walk(200)), "rate")
walker.learn(world.walk(200))
circuits["contexts"] = Circuit(with_contexts(walker.map.with_parameters(solver="integrated")), long)
"""


def test_every_membrane_has_a_current_and_the_page_has_every_population():
    python(
        OWN
        + EVERY_LEARNER
        + f"""
import json, re
page = open({str(PAGE)!r}, encoding="utf-8").read().split("## Setting weights")[1]
lines = [line.split("|")[1:3] for line in page.splitlines() if line.startswith("| `")]
listed = [[re.findall(r"`(\\w+)`", cell) for cell in line] for line in lines]
parts = [(name, part) for circuit in circuits.values() for name, part in circuit.parts.items()]
for names, variables in listed + json.load(open({str(RELEASED)!r})):
    for name in set(names) - {{"theta_back"}}:
        assert any(set(variables) <= set(part.variables) for found, part in parts if found == name), (name, variables)
for name, part in parts:
    if isinstance(part, NeuronGroup):
        assert any(name in names for names, _ in listed), name
        assert "v" not in part.variables or name == "search_cell" or "I_ext" in part.equations["v"].identifiers, name
""",
        quiet=False,  # of the parts that were never run
    )


@pytest.mark.slow
def test_every_learners_circuit_learns_as_its_engine_does():
    python(
        OWN
        + EVERY_LEARNER
        + """
for circuit in circuits.values():
    run(circuit)
agents = {name: pocml.Agent(start.with_parameters(replays=0), backend="numpy") for name, start in starts.items()}
agents["grounded"] = pocml.Agent(own.with_parameters(solver="integrated"), backend="numpy")
for name, agent in agents.items():
    agent.learn(walk if name == "grounded" else long)
    learned = circuits[name].learned()
    assert learned.memory.any() and learned.transitions == agent.map.transitions
    for key in ("theta", "psi", "memory", "moves"):
        np.testing.assert_allclose(getattr(learned, key), getattr(agent.map, key), atol=1e-6)
    for key, values in agent.map.extras.items():
        np.testing.assert_allclose(learned.extras[key], values, atol=1e-6)
planner = CML(world, dimensions=16, backend="numpy")
planner.learn(walk)
np.testing.assert_allclose(circuits["cml"].weights()["q"], planner.q)
encoding = pocml.Agent(starts["links"], "rate")
encoding.learn(sensed)
np.testing.assert_allclose(circuits["encoder"].weights()["encoder"], encoding.map.extras["encoder"], atol=1e-6)
located = pocml.PlaceAgent(mapper.map, backend="numpy").locate(track[:40]).positions
np.testing.assert_allclose(circuits["continuous"].positions(), located, atol=1e-3)
assert np.isfinite(located).any()
assert (circuits["continuous"].weights()["theta"] == mapper.map.weights.theta.astype("f4")).all()

linked = pocml.Agent(pocml.CognitiveMap.blank(world, SMALL | {"binding": False}), "rate")
linked.learn(world.walk(300))
whole, cut = Circuit(linked.map, walk), Circuit(linked.map, walk)
cut["links"].count[:] = 0
run(whole, cut)
assert predicted(whole) == walk.states[1:].tolist() != predicted(cut) and not cut["terminals"].total[:].any()
""",
        quiet=False,  # Brian2's NumPy target cannot vectorise the competitions
    )


@pytest.mark.slow
def test_an_actors_circuit_learns_as_the_actor_does():
    python(
        OWN
        + """
from dataclasses import replace
from pocml_snn.planning import Actor
walk = world.walk(6, seed=1)
walk = replace(walk, actions=np.where(np.arange(7) == 4, -1, walk.actions), signals={"reward": np.arange(7.0)})
start = Actor(world.action_labels, parameters={"memory_rule": "forgetting"}).map
with pytest.raises(pocml.InputError, match="learned nothing"):
    Circuit(start, walk)
circuit = Circuit(start, walk, "unsupervised")
run(circuit)
with Actor(start, "rate") as actor:
    actor.learn(walk)
    belief = actor.belief
learned = circuit.learned()
assert (learned.symbols, learned.rows, learned.parameters) == (actor.map.symbols, 9, start.parameters)
assert learned.counts.rewards.max() > 1 and (circuit.weights()["links"] == learned.counts.links).all()
for name, values in actor.map.arrays().items():
    np.testing.assert_allclose(learned.arrays()[name], values, atol=1e-3, err_msg=name)
np.testing.assert_allclose(circuit.posteriors()[-1], belief, atol=1e-3)
assert [learned.cell_symbols[cell].observation for cell in circuit.posteriors().argmax(axis=1)] == [
    walk.observation_labels[seen] for seen in walk.observations
]
frozen = Circuit(learned, walk[:2])
frozen["rewards"].value[:] = 7
run(frozen)
assert (frozen.learned().counts.links == learned.counts.links).all() and frozen.learned().rows == 9
assert (frozen.weights()["rewards"] == 7).all()
""",
        quiet=False,
    )


@pytest.mark.slow
def test_a_place_circuit_learns_as_its_agent_does_whatever_the_order_of_the_senses():
    python(
        OWN
        + """
from dataclasses import replace
track = pocml.Senses().along(pocml.linear_track_path(40)).cycles()
fading = replace(pocml.rules.AVERAGING, on_pre="x += 1", equations="dx/dt = -x/second : 1 (event-driven)")
mapper = pocml.PlaceAgent(pocml.PlaceMap.blank({"cells": 64, "features": 128}), "rate")
mapper.learn(track)
start, part = mapper.map.with_parameters(sense_rule=fading, spike_jitter=0.2), track[:30]
shuffled = replace(part, senses=part.senses[:, ::-1], sense_labels=part.sense_labels[::-1])
circuit = Circuit(start, shuffled, "unsupervised")
run(circuit)
agent = pocml.PlaceAgent(start, backend="numpy")
np.testing.assert_allclose(circuit.positions(), agent.learn(part).positions, atol=1e-6)
assert agent.map.extras["sense.x"].any() and agent.map.weights.counts.sum() > start.weights.counts.sum()
for name, values in agent.map.arrays().items():
    np.testing.assert_allclose(circuit.learned().arrays()[name], values, atol=1e-5, err_msg=name)
""",
        quiet=False,
    )


@pytest.mark.slow
def test_two_circuits_compile_into_one_program(tmp_path):
    python(
        f"brian2.set_device('cpp_standalone', directory={str(tmp_path)!r})"
        + OWN
        + """
brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j1"]
brian2.prefs.codegen.cpp.extra_compile_args = ["-O0", "-w", "-std=c++17"]
other = world.walk(3, seed=3)
left = Circuit(own, walk, name="left")
right = Circuit(own.with_parameters(learner="paper"), other, "grounded", name="right")
left["psi"].psi = 0
run(left, right)
assert predicted(left)[0] == walk.states[0] and predicted(right) == other.states[1:].tolist()
assert right.learned().memory.sum() == pytest.approx(904)
"""
    )


def test_a_map_from_ones_own_embeddings():
    world, draw = pocml.grid(3), np.random.default_rng(0)
    v = np.array([[-2, 0], [2, 0], [0, -2], [0, 2]]) @ (turn := np.linalg.qr(draw.normal(size=(5, 2))).Q.T)
    q = 2 * np.array([divmod(state, 3) for state in range(9)]) @ turn
    agent = pocml.Agent(pocml.CognitiveMap.from_embeddings(world, q, v), "rate")
    agent.learn(world.relabelled(4).walk(200), "transfer")
    assert agent.map.q == pytest.approx(q) and agent.map.v == pytest.approx(v)
    assert agent.predict(world.relabelled(4).walk(50, seed=1)).accuracy == 1
    for arguments, said in [
        ((q.T, v), r"q must have the shape \(9, 9\)"),
        ((q, v[:3]), r"v must have the shape \(4, 5\)"),
        ((q * 1j, v), "real, finite"),
        ((q, v, np.eye(3)), "memory must be"),
    ]:
        with pytest.raises(pocml.InputError, match=said):
            pocml.CognitiveMap.from_embeddings(world, *arguments)


def test_runs_leave_the_callers_brian2_alone():
    python(
        """
brian2.set_device("cpp_standalone", build_on_run=False)
brian2.defaultclock.dt = 0.3 * brian2.ms
def state():
    device = brian2.get_device()
    return device, len(device.main_queue), dict(brian2.prefs), float(brian2.defaultclock.dt), np.random.get_state()[2]
before = state()
results = [pocml.run(steps=600, engine="spiking", seed=seed).engines["spiking"].map.theta for seed in (0, 1, 0)]
assert state() == before
assert (results[0] == results[2]).all() and (results[0] != results[1]).any()
"""
    )
