"""What each move is worth to an actor, read from its state-action cells after a wave of value."""

from typing import Any, NamedTuple

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.learners.acting.engine import Acting
from pocml_snn.learners.acting.rate import ActingRate
from pocml_snn.learners.acting.spiking import ActingSpiking
from rate_reference.planning import Planner


class Appraisal(NamedTuple):
    """By action and cell. A `worth` is NaN where the move's cell is silent."""

    worth: Array
    bonus: Array


class _NotingPlanner(Planner):
    def iterate(self, graph: Any, bonus: Any, *more: Any) -> Array:
        self.noted = super().iterate(graph, bonus, *more), bonus
        return self.noted[0]


def _in_rates(engine: ActingRate, offered: Array, exploring: bool) -> tuple[Array, Array]:
    acting = engine.acting
    if not isinstance(planner := acting.planner, _NotingPlanner):
        acting.planner = planner = _NotingPlanner(**vars(planner))
    linking, acting.linking = acting.linking, exploring
    engine.choose(offered, np.zeros(len(offered)))
    acting.linking = linking
    return planner.noted


def _in_spikes(engine: ActingSpiking, offered: Array, exploring: bool) -> tuple[Array, Array]:
    simulator = engine.network.simulator
    learning = simulator.get("value_pool.learning").copy()
    simulator.set({"value_pool.learning": exploring})
    engine.choose(offered, np.zeros(len(offered)))
    simulator.set({"value_pool.learning": learning})
    worth, live, bonus = (simulator.get(f"state_action_cells.{name}") for name in ("worth", "live", "bonus"))
    return np.where(live > 0, worth, np.nan), bonus


def appraise(engine: Acting, offered: Array, *, exploring: bool) -> Appraisal:
    """Plan as a learning actor does, or, if not `exploring`, for rewards alone, as a frozen one does.

    Each wave starts from the one before, so an engine must keep to one of the two.
    """
    plan: Any = _in_spikes if isinstance(engine, ActingSpiking) else _in_rates
    return Appraisal(*(np.reshape(each, (len(offered), -1)) for each in plan(engine, offered, exploring)))
