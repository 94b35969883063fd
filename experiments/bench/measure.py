"""Times one contender on one grid, in a fresh process with one thread."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import pocml_snn as pocml
from pocml_experiments.bench import dense_loop

DENSE = "dense NumPy loop"
# The engine, back end and solver, and the share of the transitions that it is timed on.
CONTENDERS = {
    "spiking": ("spiking", "cpp_standalone", "event", 1.0),
    "spiking, integrated": ("spiking", "cpp_standalone", "integrated", 0.25),
    "spiking, Cython": ("spiking", "cython", "event", 0.05),
    "rate": ("rate", "auto", "event", 1.0),
}
CYCLE_SECONDS = 0.125


def features_for(size: int) -> int:
    return int(pocml.CognitiveMap.blank(pocml.grid(size)).theta.shape[1])


def _peak_megabytes() -> float | None:
    """The high-water marks of this process and its simulator, where the system tells them (Linux)."""
    with suppress(OSError):
        children = [
            pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()
        ]
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in ("self", *children))
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024
    return None


def _measure(contender: str, size: int, features: int, effort: float) -> dict[str, Any]:
    if contender == DENSE:
        rates = {
            task: dense_loop.transitions_per_second(
                size**2, features, learning=task == "learning", seconds=effort
            )
            for task in ("learning", "filtering")
        }
        return rates | {"peak_megabytes": _peak_megabytes()}
    engine, backend, solver, share = CONTENDERS[contender]
    world = pocml.grid(size)
    steps = max(
        20, round(effort * share * min(8000, max(1e9 / (size**2 * features), 2000 * min(1, 400 / size**2))))
    )
    blank = pocml.CognitiveMap.blank(world, {"features": features, "solver": solver})
    agent, peaks = pocml.Agent(blank, engine, backend=backend), []
    training = agent.learn(world.walk(steps), progress=lambda *_: peaks.append(_peak_megabytes()))

    test, began = world.walk(max(20, steps // 2), seed=1), time.perf_counter()
    prediction = agent.predict(test)
    filtering_seconds = time.perf_counter() - began - prediction.build_seconds
    speed = training.transitions / training.seconds
    figures = {
        "learning": speed,
        "filtering": test.transitions / filtering_seconds,
        "transitions": steps,
        "peak_megabytes": peaks[-1],
    }
    if training.synaptic_events is not None:
        figures["model_time_over_wall_time"] = speed * CYCLE_SECONDS
        figures["synaptic_events_per_second"] = training.synaptic_events / training.seconds
        figures["build_seconds"] = training.build_seconds
    return figures


def measure(contender: str, size: int, features: int, effort: float) -> dict[str, Any]:
    """Return transitions per second, learning and filtering, with the costs. `effort` scales the time taken."""
    before = dict(os.environ)
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    try:
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_measure, contender, size, features, effort).result()
    finally:
        os.environ.clear()
        os.environ.update(before)
