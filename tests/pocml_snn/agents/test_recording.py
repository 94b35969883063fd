"""What is recorded, when, and in how much memory."""

import tracemalloc
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import pocml_snn as pocml
from pocml_snn import InputError, Record
from pocml_snn.agents.lesson import lesson_of, recordable
from pocml_snn.agents.recording import Recorder
from pocml_snn.model.engine import Activity
from pocml_snn.model.recordable import Cells, Recordable

WORLD = pocml.grid(3)
WALK = WORLD.walk(40, seed=0)
ENGINES = ("spiking", "rate")


def recorded(record, engine="spiking", walk=WALK, parameters=None, **options):
    agent = pocml.Agent(pocml.CognitiveMap.blank(WORLD, parameters), engine)
    return agent.learn(walk, record=record, **options).recording, agent.map


@pytest.mark.parametrize("engine", ENGINES)
def test_a_sample_holds_the_weights_that_stopping_there_gives(engine):
    recording, _ = recorded(Record(weights=["theta", "psi", "memory"], every=15), engine)
    assert recording.weight_rows.tolist() == [0, 15, 30]
    _, stopped = recorded(None, engine, WALK[:15])
    for name, samples in recording.weights.items():
        np.testing.assert_array_equal(samples[0], getattr(pocml.CognitiveMap.blank(WORLD), name))
        np.testing.assert_array_equal(samples[1], getattr(stopped, name))


def test_recording_changes_nothing_that_is_learned():
    noisy = {"spike_jitter": 1, "synaptic_noise": 0.01}
    record = Record(spikes=["oscillators"], weights=["theta"], every=3, intervals=[(5, 9), (20, 31)])
    watched, alone = (recorded(choice, parameters=noisy)[1] for choice in (record, None))
    np.testing.assert_array_equal(watched.theta, alone.theta)


def test_chosen_cells_and_intervals_are_a_part_of_the_whole():
    names = {"spikes": ["state_cells", "oscillators"], "weights": ["theta"]}
    whole, _ = recorded(Record(**names, every=1), epochs=2)
    cells = {"state_cells": [4, 1], "oscillators": range(10, 20)}
    part, _ = recorded(Record(**names, every=4, cells=cells, intervals=[(3, 11), (75, 500)]), epochs=2)
    for name, (who, when) in whole.spikes.items():
        kept = np.isin(who, cells[name]) & np.isin(np.floor(when * 8), [*range(3, 11), *range(75, 82)])
        assert 0 < kept.sum() < len(who)
        np.testing.assert_array_equal(part.spikes[name], (who[kept], when[kept]))
    assert part.weight_rows.tolist() == [3, 7, 11, 75, 79]
    np.testing.assert_array_equal(part.weights["theta"], whole.weights["theta"][part.weight_rows][:, [4, 1]])


def test_input_spikes_spell_the_walk():
    recording, _ = recorded(Record(spikes=["action_cells", "observation_cells"]))
    for name, expected, rows in (
        ("action_cells", WALK.actions[1:], range(1, 41)),
        ("observation_cells", WALK.observations, range(41)),
    ):
        cells, times = recording.spikes[name]
        assert cells.tolist() == expected.tolist()
        assert np.floor(times * 8).tolist() == list(rows)


def test_an_oscillator_fires_as_its_recorded_voltage_crosses_zero():
    chosen = list(range(0, 60, 3))
    record = Record(
        spikes="oscillators", voltages="oscillators", cells={"oscillators": chosen}, intervals=[(4, 24)]
    )
    recording, _ = recorded(record, parameters={"solver": "integrated"})
    voltages, (cells, times) = recording.voltages["oscillators"], recording.spikes["oscillators"]
    assert voltages.shape == (len(recording.voltage_times), len(chosen)) and recording.voltage_times[0] == 0.5
    steps, columns = np.searchsorted(recording.voltage_times, times), np.searchsorted(chosen, cells)
    assert len(steps) > 300
    assert (voltages[steps, columns] < 0).all() and (voltages[steps + 1, columns] >= 0).all()


def test_untied_read_out_weights_can_be_recorded():
    recording, learned = recorded(
        Record(weights="theta_back", every=41), "rate", parameters={"theta_rule": "untied"}
    )
    np.testing.assert_array_equal(recording.weights["theta_back"][-1], learned.extras["theta_back"])


def test_the_bound_holds_at_the_peak_and_is_not_loose():
    walk, megabytes = WORLD.walk(499), 501 * 9 * 512 * 8 / 2**20
    with pytest.raises(InputError, match=r"could take 17.7 MB, past its bound"):
        recorded(Record(weights="theta", every=1, megabytes=0.99 * megabytes), "rate", walk)
    tracemalloc.start()
    try:
        recording, _ = recorded(Record(weights="theta", every=1, megabytes=1.01 * megabytes), "rate", walk)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    assert recording.weights["theta"].nbytes / 2**20 == megabytes
    assert peak < megabytes + 3  # the engine's own arrays


def test_spikes_stay_within_a_bound_that_is_accepted():
    megabytes = 41 * 512 * 12 / 2**20
    recording, _ = recorded(Record(spikes="oscillators", megabytes=megabytes))
    assert 0.9 * megabytes < sum(part.nbytes for part in recording.spikes["oscillators"]) / 2**20 <= megabytes
    with pytest.raises(InputError, match="past its bound"):
        recorded(Record(spikes="oscillators", megabytes=0.99 * megabytes))


@pytest.mark.parametrize(
    ("options", "engine", "said"),
    [
        ({"spikes": ["oscilators"]}, "spiking", "did you mean 'oscillators'"),
        ({"spikes": ["oscillators"]}, "rate", "rate engine has no spikes"),
        ({"voltages": ["oscillators"]}, "spiking", "integrated"),
        ({"weights": ["theta_back"]}, "rate", "these weights are tied"),
        ({"cells": {"state_cells": [9]}}, "rate", "from 0 to 8"),
        ({"cells": {"state_cells": 3}}, "rate", "must be a list"),
        ({"intervals": (0, 10)}, "rate", "list of pairs"),
        ({"intervals": [(5, 5)]}, "rate", "an interval's end"),
        ({"intervals": [(41, 50)]}, "rate", "only 41 rows"),
        ({"every": 0}, "rate", "every must be"),
    ],
)
def test_a_record_that_cannot_be_made_is_refused(options, engine, said):
    with pytest.raises(InputError, match=said):
        recorded(Record(**options), engine)


def test_every_pair_of_a_split_belief_is_kept(learned_grid):
    alike = replace(learned_grid, memory=np.ones((9, 1)), observation_labels=("same",))
    walk = pocml.Walk.from_labels([None, "up"] * 10, ["same"] * 20)
    record = Record(spikes="oscillators", intervals=[(1, 2)], megabytes=512 * 12 / 2**20)
    assert len(pocml.Agent(alike).predict(walk, record=record).recording.spikes["oscillators"][0]) == 1024


@pytest.mark.parametrize(("rows", "admitted"), [(500, True), (520, False)])
def test_the_default_bound_is_checked_before_anything_runs(rows, admitted):
    start = pocml.CognitiveMap.blank(WORLD, {"solver": "integrated", "steps_per_slot": 32})
    feed = lesson_of(start, WORLD.walk(rows), "grounded", 1, "spiking", "auto").feed
    with nullcontext() if admitted else pytest.raises(InputError, match="past its bound"):
        Recorder(Record(voltages="oscillators"), recordable(feed, "spiking"))


def test_a_call_of_unknown_length_is_stopped_when_its_record_passes_the_bound():
    call = Recordable(
        name="an actor",
        engine="spiking",
        steps=None,
        cells={"state_cells": Cells(4)},
        weights={},
        time_steps=96,
    )
    recorder = Recorder(Record(voltages="state_cells", intervals=[(2, 10**6)], megabytes=0.01), call)

    def step(number):
        _, _, voltages = recorder.plan(number, number + 1)
        recorder.add(Activity(voltages={name: np.ones((96, 4)) for name in voltages}))
        recorder.sample(number + 1, None)

    for number in range(5):
        step(number)
    found = recorder.result()
    assert found.voltages["state_cells"].shape == (3 * 96, 4)
    assert found.voltage_times[0] == 0.25
    with pytest.raises(InputError, match="past its bound"):
        step(5)
    with pytest.raises(InputError, match="no weights or variable 'rewards'"):
        Recorder(Record(weights="rewards"), call)
