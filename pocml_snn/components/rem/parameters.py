"""The parameters of REM replay, and the course of its rates."""

from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.schema import schema, setting
from pocml_snn.model.engine import Rows
from pocml_snn.model.inputs import scheduled
from pocml_snn.model.map import Map
from pocml_snn.model.parameters import FoundRule, SharedParameters
from pocml_snn.plasticity import shipped
from rate_reference.rem import LEAST_ARRIVAL

__all__ = ["LEAST_ARRIVAL", "RemParameters", "paces", "rem_length"]

LEAST_CELLS, AMPLE_CELLS = 30, 100
STATE_RATES = (0, 0.5, 0.85, 1), (1, 1, 0.2, 0.05)  # at these shares of the replay
ACTION_RATES = 0.05, 0.001  # the first and the last, with a steady ratio between


@schema
class RemParameters(SharedParameters):
    phase_rule: FoundRule = setting(shipped.WRAPPED, "the rule by which REM replay teaches Θ and Ψ")
    rem_steps: int = setting(100, "steps of REM replay for each cell in use; 0 for none", ge=0, le=10_000)


def rem_length(parameters: Any, cells: int, stored: int) -> int:
    """Its second half should pass every cell, so a short walk is replayed twice at least."""
    return int(
        max(
            parameters.rem_steps * max(cells, LEAST_CELLS),
            min(2 * stored, parameters.rem_steps * AMPLE_CELLS),
        )
    )


def paces(start: Map, rows: Rows, length: int) -> tuple[Array, Array]:
    """The rates of Θ and Ψ on these steps of a replay of this length, which is 0 if the phases are frozen."""
    done, moving = (rows.first + np.arange(len(rows))) / max(length, 1), (rows.action != NONE) * bool(length)
    first, last = ACTION_RATES
    theta, psi = (scheduled(start.parameters, pathway, start.transitions) for pathway in ("theta", "psi"))
    return moving * theta * np.interp(done, *STATE_RATES), moving * psi * first * (last / first) ** done.clip(
        0, 1
    )
