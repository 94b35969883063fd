"""An outside simulator, ANNarchy, on a feed-forward network with our cells, synapses and spike counts.

It needs CMake. On the read-out alone, it is several times faster than BrainPy and Nengo.
Each cell fires at even intervals, as often as ours did in filtering, whatever its input. A spike adds a fixed weight
to every cell of the next population. Nothing else is computed: no phases, inhibition, learning or decoding.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from pocml_experiments.bench.process import Row
from pocml_snn import SimulationError
from pocml_snn.toolkit import import_extra

# All to all. The state cells appear twice, since their spikes go one way in the belief slot and another in the prior's.
PATHWAYS = (
    ("beliefs", "oscillators"),
    ("action_cells", "oscillators"),
    ("oscillators", "priors"),
    ("observation_cells", "priors"),
    ("priors", "prediction_cells"),
)
CELL = {
    "parameters": "period = 1.0\nphase = 0.0",
    "equations": "dg_exc/dt = 0\ndue = due\nsent = sent",
    "spike": "t >= due",
    "reset": "sent += 1\ndue = (sent + phase)*period",
}


def events_of(counts: dict[str, Any]) -> int:
    return sum(int(np.sum(counts[source])) * len(counts[target]) for source, target in PATHWAYS)


def _network(sizes: dict[str, int], weights: list[np.ndarray], folder: str) -> tuple[Any, dict[str, Any]]:
    peer = import_extra("ANNarchy", "peer")
    network = peer.Network(dt=1.0)
    network.config(dtype=peer.float32, num_threads=1, suppress_warnings=True)
    cell = peer.Neuron(**CELL)
    populations = {name: network.create(size, cell) for name, size in sizes.items()}
    projections = [network.connect(populations[pre], populations[post], "exc") for pre, post in PATHWAYS]
    for projection in projections:
        # The fastest of its layouts. Unequal weights keep it from storing one for all.
        projection.all_to_all(peer.Uniform(0, 1), storage_format="dense", storage_order="pre_to_post")
    # Its build looks for Python on the path.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    network.compile(directory=folder, silent=True)
    for projection, values in zip(projections, weights, strict=True):
        projection.w = values.astype(float).tolist()
    return network, populations


def time_peer(activity: Row, folder: str, seconds: float) -> Row:
    """Repeat `activity`, from `engines.spike_counts`, for about `seconds`. Its build is kept in `folder`."""
    counts, steps = {name: np.array(each) for name, each in activity["counts"].items()}, activity["steps"]
    random = np.random.default_rng(0)
    # Small whole numbers, so that their sums are exact in single precision.
    weights = [random.integers(1, 4, (len(counts[post]), len(counts[pre]))) for pre, post in PATHWAYS]
    received = {name: np.zeros(len(each)) for name, each in counts.items()}
    for (pre, post), values in zip(PATHWAYS, weights, strict=True):
        received[post] += values @ counts[pre]
    network, populations = _network({name: len(each) for name, each in counts.items()}, weights, folder)
    times: list[float] = []
    while sum(times) < seconds:
        network.reset()
        for name, cells in populations.items():
            cells.period = steps / np.maximum(counts[name], 0.1)  # a silent cell is never due
            cells.phase = random.uniform(0.25, 0.5, cells.size)
            cells.due = cells.phase * cells.period
        began = time.perf_counter()
        network.simulate(float(steps))
        times.append(time.perf_counter() - began)
        for name, cells in populations.items():
            if not (np.array_equal(cells.sent, counts[name]) and np.array_equal(cells.g_exc, received[name])):
                raise SimulationError(f"ANNarchy's {name} did not send and receive the spikes asked for")
    mean = float(np.mean(times))
    return {"filtering": activity["rows"] / mean, "synaptic_events_per_second": events_of(counts) / mean}
