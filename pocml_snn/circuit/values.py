"""What parts share in turning a map into the values of the network's variables."""

from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, padded_to, stream
from pocml_snn.model.damage import living_members
from pocml_snn.model.engine import Rows
from pocml_snn.plasticity.rule import Rule

OFFSET_PERIOD = 65_521  # steps before the noise repeats


def rule_values(synapses: str, rule: Rule, variables: dict[str, Array]) -> dict[str, Any]:
    return {f"{synapses}.rule_{name}": value for name, value in {**rule.parameters, **variables}.items()}


def state_damage(start: Any, shape: dict[str, Any]) -> dict[str, Any]:
    """The jitter and loss of state cells' spikes. In an assembly they strike each member alone, as lesions do."""
    chosen, size = start.parameters, shape["assembly"]
    damage = {"jitter": chosen.state_spike_jitter / 1000, "loss": chosen.state_spike_loss}
    if size == 1:
        return {f"state_cells.{name}": value for name, value in damage.items()}
    damage["alive"] = padded_to(living_members(start, size), shape["states"], size)
    return {f"assembly_cells.{name}": damage[name] for name in damage} | {
        "state_pool.scattered": damage["jitter"] > 0
    }


def noise_offsets(start: Any) -> Array:
    """Where each step starts in the tables of random draws. Further learning, or a test, gets fresh noise."""
    return stream(start.seed, "noise offsets", start.transitions).integers(
        timing.NOISE_DRAWS, size=OFFSET_PERIOD
    )


def offsets_of(rows: Rows, offsets: Array) -> Array:
    return offsets[(rows.first + np.arange(len(rows))) % len(offsets)]
