"""Turns a map and its parameters into the circuit's shape, and the values of its variables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, stream
from pocml_snn.circuit.driver import Tape
from pocml_snn.learners.paper.inputs import INPUTS
from pocml_snn.learners.paper.placing import MEMORY, Placed
from pocml_snn.model import capacity, counts
from pocml_snn.model.damage import living_cells, survivors  # noqa: F401
from pocml_snn.model.engine import Input, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import Rule, compiled_form, stored_variables

OFFSET_PERIOD = 65_521  # rows before the noise repeats
TAPE = Tape(
    INPUTS | {"noise_offset": Input("where the cycle starts in the tables of random draws", whole=True)}
)


def shape_of(cognitive_map: Map, placed: Placed | None = None) -> dict[str, Any]:
    """Populations are rounded up with silent cells, so that a small world shares its build when relabelled."""
    chosen = cognitive_map.parameters
    states, observations = cognitive_map.memory.shape
    least = states if states**2 <= capacity.MOST_WIRED else 1
    return ({"placed": len(placed.pairs)} if placed else {}) | {
        "states": states,
        "actions": -(-len(cognitive_map.psi) // 4) * 4,
        "observations": -(-max(observations, least) // 4) * 4,
        "features": chosen.features,
        "solver": chosen.solver,
        "tied": not cognitive_map.untied,
        "rules": {
            name: compiled_form(getattr(chosen, f"{name}_rule")) for name in ("theta", "psi", "memory")
        },
    }


def padded(values: Array, rows: int, columns: int) -> Array:
    return np.pad(values, ((0, rows - values.shape[0]), (0, columns - values.shape[1])))


def rule_values(synapses: str, rule: Rule, variables: dict[str, Array]) -> dict[str, Any]:
    return {f"{synapses}.rule_{name}": value for name, value in {**rule.parameters, **variables}.items()}


def pathways_of(cognitive_map: Map) -> dict[str, tuple[Rule, tuple[int, ...]]]:
    """The rule of each plastic pathway, and the shape of its weights in the map."""
    names = {"theta": "theta", "psi": "psi", "memory": "memory"} | (
        {"theta_back": "theta"} if cognitive_map.untied else {}
    )
    return {
        pathway: (getattr(cognitive_map.parameters, f"{name}_rule"), getattr(cognitive_map, name).shape)
        for pathway, name in names.items()
    }


def _rules_values(cognitive_map: Map, shape: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for pathway, (rule, size) in pathways_of(cognitive_map).items():
        own = stored_variables(rule, pathway, size, cognitive_map.extras)
        laid = {name: _as_in_circuit(pathway, held, shape) for name, held in own.items()}
        for synapses in MEMORY if pathway == "memory" else (pathway,):
            values |= rule_values(synapses, rule, laid)
    return values


def _as_in_circuit(pathway: str, values: Array, shape: dict[str, Any]) -> Array:
    if pathway == "memory":
        return padded(values, shape["states"], shape["observations"])
    return padded(values, shape["actions"], shape["features"]) if pathway == "psi" else values.T


def as_in_map(pathway: str, flat: Array, cognitive_map: Map) -> Array:
    """A number for each synapse of a pathway, shaped as the map has its weights."""
    states, observations = cognitive_map.memory.shape
    if pathway == "memory":
        return flat.reshape(states, -1)[:, :observations]
    if pathway == "psi":
        return flat.reshape(-1, cognitive_map.psi.shape[1])[: len(cognitive_map.psi)]
    return flat.reshape(-1, states).T


def _cell_values(cognitive_map: Map, shape: dict[str, Any]) -> dict[str, Any]:
    chosen, seed, features = cognitive_map.parameters, cognitive_map.seed, shape["features"]
    in_use, living = cognitive_map.in_use, living_cells(cognitive_map)
    spread = np.clip(chosen.frequency_spread * stream(seed, "frequencies").normal(size=features), -0.9, 0.9)
    values = {
        "step_clock.dt": timing.SLOT_SECONDS / chosen.steps_per_slot,
        "pacemaker.code_range": chosen.code_range,
        "normal_draws.values": stream(seed, "normal noise").normal(size=timing.NOISE_DRAWS),
        "uniform_draws.values": stream(seed, "uniform noise").random(timing.NOISE_DRAWS),
        "state_cells.alive": in_use & living["states"],
        "state_cells.visits": cognitive_map.memory.sum(axis=1),
        "state_cells.floor_level": chosen.floor,
        "state_cells.leak": chosen.leak / max(in_use.sum(), 1),
        "state_cells.pseudo_count": chosen.pseudo_count,
        "state_cells.depression": chosen.depression,
        "state_cells.jitter": chosen.state_spike_jitter / 1000,
        "state_cells.loss": chosen.state_spike_loss,
        "state_pool.pairing": chosen.amplitude_code == "pair",
        "oscillators.alive": living["oscillators"],
        "oscillators.rank": (np.arange(features) + 0.5) / features,
        "oscillators.detuning": spread * 2 * np.pi / timing.SLOT_SECONDS,
        "oscillators.jitter": chosen.spike_jitter / 1000,
        "oscillators.loss": chosen.spike_loss,
    }
    for kind in ("action", "observation"):
        alive = living[f"{kind}s"]
        values[f"{kind}_cells.alive"] = np.pad(alive, (0, shape[f"{kind}s"] - len(alive)))
    return values


def values_of(cognitive_map: Map, shape: dict[str, Any], placed: Placed | None = None) -> dict[str, Any]:
    """Return the circuit's variables by name, in SI units."""
    chosen = cognitive_map.parameters
    step = 2 * chosen.weight_limit / 2**chosen.weight_bits if chosen.weight_bits else 0.0
    phases = {
        "theta": cognitive_map.theta.T,
        "psi": padded(cognitive_map.psi, shape["actions"], shape["features"]),
    }
    if not shape["tied"]:
        phases["theta_back"] = cognitive_map.extras.get("theta_back", cognitive_map.theta).T
    values = _cell_values(cognitive_map, shape) | _rules_values(cognitive_map, shape)
    for pathway, weights in phases.items():
        weight = pathway.removesuffix("_back")
        if step:
            weights = np.clip(
                np.round(weights / step) * step, -chosen.weight_limit, chosen.weight_limit - step
            )
        values[f"{pathway}.{weight}"] = weights
        values[f"{pathway}.weight_noise"] = chosen.synaptic_noise
        values[f"{pathway}.weight_step"] = step
        values[f"{pathway}.weight_limit"] = chosen.weight_limit
        values[f"{pathway}.cos_{weight}"] = np.cos(weights, dtype=np.float32)
        values[f"{pathway}.sin_{weight}"] = np.sin(weights, dtype=np.float32)
    values |= {f"{name}.spare": shape["observations"] - cognitive_map.memory.shape[1] for name in MEMORY}
    if placed:
        return values | placed.values(cognitive_map.memory)
    memory = padded(cognitive_map.memory, shape["states"], shape["observations"])
    return values | {f"{name}.count": memory for name in MEMORY}


def noise_offsets(cognitive_map: Map) -> Array:
    """Where each row starts in the tables of random draws. Further learning, or a test, gets fresh noise."""
    draws = stream(cognitive_map.seed, "noise offsets", cognitive_map.transitions)
    return draws.integers(timing.NOISE_DRAWS, size=OFFSET_PERIOD)


def offsets_of(rows: Rows, offsets: Array) -> Array:
    return offsets[(rows.first + np.arange(len(rows))) % len(offsets)]


def weights_from(
    read: Callable[[str], Array], cognitive_map: Map, shape: dict[str, Any], placed: Placed | None = None
) -> dict[str, Array]:
    """The reverse of `values_of`: the circuit's weights, shaped as the map has them."""
    held = {"theta": "theta.theta", "psi": "psi.psi", "memory": "memory_in.count"}
    held |= {} if shape.get("tied", True) else {"theta_back": "theta_back.theta"}
    listed = {"memory": counts.table(placed.shape, placed.pairs, read(held.pop("memory")))} if placed else {}
    return {pathway: as_in_map(pathway, read(name), cognitive_map) for pathway, name in held.items()} | listed
