"""Times an engine in a grid. It also runs on other checkouts, so it uses public names only.

Learning is grounded, from a blank map, and counts all but compiling. Filtering uses a map that the rate engine
learned. Early filtering uses the barely learned one, whose wide beliefs cost more.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.bench.cases import among_look_alikes
from pocml_experiments.bench.process import Row, peak_megabytes

CYCLE_SECONDS, SLOTS = 0.125, 4
POPULATIONS = ("state_cells", "oscillators", "action_cells", "observation_cells", "prediction_cells")
STARTS_PER_TIMING = 4  # a walk is filtered for at least so many times the engine's start
MOST_RECORDED = 10**6  # rows × D


def library_in_use() -> Row:
    return {"folder": str(Path(pocml.__file__).resolve().parents[1])}


def _blank(world: pocml.World, parameters: dict[str, Any]) -> pocml.CognitiveMap:
    return pocml.CognitiveMap.blank(world, parameters)


def learn_fully(size: int, parameters: dict[str, Any], file: str) -> Row:
    """Save the map that is filtered with. The rate engine learns it, for as long as `pocml run` would."""
    world = pocml.grid(size)
    agent = pocml.Agent(_blank(world, parameters), "rate")
    agent.learn(world.walk(max(4000, 100 * size**2)))
    agent.map.save(file)
    return {}


def _filtering(agent: pocml.Agent, world: pocml.World, steps: int) -> Row:
    """A walk of one step costs only the engine's start, which is taken off the time of a long one."""

    def timed(length: int) -> tuple[float, pocml.Prediction]:
        walk, began = world.walk(length, seed=1), time.perf_counter()
        prediction = agent.predict(walk)
        return time.perf_counter() - began, prediction

    building = timed(1)[1].build_seconds
    start = min(timed(1)[0] for _ in range(2))
    while (long := timed(steps))[0] < STARTS_PER_TIMING * start:
        steps *= 2
    seconds, prediction = long
    return {
        "filtering": (steps - 1) / (seconds - start),
        "start_seconds": start,
        "accuracy": prediction.accuracy,
        "build_seconds": building,
    }


def spike_counts(recording: pocml.Recording, cognitive_map: pocml.CognitiveMap, rows: int) -> Row:
    """Each cell's spikes in so many `rows`, with the state cells' counted apart in two of their slots."""
    (states, features), observations = cognitive_map.theta.shape, cognitive_map.memory.shape[1]
    sizes = (features, len(cognitive_map.psi), observations, observations)
    counts = {
        name: np.bincount(recording.spikes[name][0], minlength=size).tolist()
        for name, size in zip(POPULATIONS[1:], sizes, strict=True)
    }
    cells, times = recording.spikes["state_cells"]
    slots = times // (CYCLE_SECONDS / SLOTS) % SLOTS
    for name, slot in (("beliefs", 0), ("priors", 2)):
        counts[name] = np.bincount(cells[slots == slot], minlength=states).tolist()
    return {"rows": rows, "steps": rows * SLOTS * cognitive_map.parameters.steps_per_slot, "counts": counts}


def _activity(agent: pocml.Agent, world: pocml.World) -> Row:
    walk = world.walk(max(20, MOST_RECORDED // agent.map.theta.shape[1]), seed=1)
    recording = agent.predict(walk, record=pocml.Record(spikes=POPULATIONS)).recording
    assert recording is not None
    return spike_counts(recording, agent.map, len(walk))


def belief_error(size: int, file: str, steps: int | None) -> Row:
    """The total variation of our priors from the rate engine's, from unknown starts among look-alikes.

    `steps` are the time steps in a transition, if not the map's own.
    """
    learned, world = among_look_alikes(pocml.CognitiveMap.load(file), pocml.grid(size), 0)
    learned = learned.with_parameters(steps_per_slot=steps // SLOTS) if steps else learned
    walk = world.walk(300, seed=1, episode_steps=10)
    spiking, rate = (
        pocml.Agent(learned, each).predict(walk, known_start=False).priors for each in ("spiking", "rate")
    )
    return {"belief_error": float(abs(spiking - rate)[~walk.starts].sum(axis=1).mean() / 2)}


def time_engine(
    size: int,
    engine: str,
    backend: str,
    parameters: dict[str, Any],
    effort: float,
    file: str,
    extras: list[str],
) -> Row:
    """Return transitions per second and the costs: learning from blank, and filtering with the map in `file`.

    `effort` scales the walks. The extra "early" also filters with the barely learned map, whose wide beliefs fire
    more cells. The extra "activity" gives the spike counts at the start of the filtered walk.
    """
    world, synapses = pocml.grid(size), size**2 * parameters["features"]
    steps = max(20, round(effort * min(8000, max(1e9 / synapses, 2000 * min(1, 400 / size**2)))))
    agent, peaks = pocml.Agent(_blank(world, parameters), engine, backend=backend), []
    training = agent.learn(world.walk(steps), progress=lambda *_: peaks.append(peak_megabytes()))
    speed = training.transitions / training.seconds
    learned = pocml.CognitiveMap.load(file).with_parameters(solver=parameters["solver"])
    expert = pocml.Agent(learned, engine, backend=backend)
    filtering = _filtering(expert, world, max(20, steps // 2))
    building = training.build_seconds + filtering.pop("build_seconds")
    figures = {"learning": speed, **filtering, "transitions": steps, "peak_megabytes": peaks[-1]}
    if training.synaptic_events is not None:
        figures["model_time_over_wall_time"] = speed * CYCLE_SECONDS
        figures["synaptic_events_per_second"] = training.synaptic_events / training.seconds
        figures["build_seconds"] = building
        figures["steps_per_slot"] = learned.parameters.steps_per_slot
    if "early" in extras:
        early = _filtering(agent, world, max(20, steps // 2))
        figures |= {f"early_{name}": early[name] for name in ("filtering", "accuracy")}
    return figures | ({"activity": _activity(expert, world)} if "activity" in extras else {})
