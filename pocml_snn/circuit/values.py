"""What parts share in turning a map into the values of the network's variables."""

from typing import Any

import numpy as np

from pocml_snn._support import timing
from pocml_snn._support.arrays import Array, stream
from pocml_snn.model.engine import Rows
from pocml_snn.plasticity.rule import Rule

OFFSET_PERIOD = 65_521  # steps before the noise repeats


def rule_values(synapses: str, rule: Rule, variables: dict[str, Array]) -> dict[str, Any]:
    return {f"{synapses}.rule_{name}": value for name, value in {**rule.parameters, **variables}.items()}


def noise_offsets(start: Any) -> Array:
    """Where each step starts in the tables of random draws. Further learning, or a test, gets fresh noise."""
    return stream(start.seed, "noise offsets", start.transitions).integers(
        timing.NOISE_DRAWS, size=OFFSET_PERIOD
    )


def offsets_of(rows: Rows, offsets: Array) -> Array:
    return offsets[(rows.first + np.arange(len(rows))) % len(offsets)]
