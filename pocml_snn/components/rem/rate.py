"""REM replay on the rate engine: a thin layer over the reference."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any

from pocml_snn._support.arrays import Array
from pocml_snn.components.links import LinkedRate
from pocml_snn.components.rem.parameters import paces
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.twins import plasticity, restore_rules, snapshot_of
from rate_reference.rem import RemLearner


class RemRate(LinkedRate):
    def __init__(self, start: Map, length: int, weighing: bool) -> None:
        super().__init__(start, weighing=weighing)
        self.length, rule = length, start.parameters.phase_rule
        self.phase_rules = {
            "state_rule": plasticity(rule, "phase", start.theta.shape, start),
            "action_rule": plasticity(rule, "phase", start.psi.shape, start),
        }
        given: dict[str, Any] = {
            field.name: getattr(self.linked, field.name) for field in fields(self.linked)
        }
        given.update(self.phase_rules)
        self.learner = self.linked = self.dreamer = RemLearner(**given)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        self.dreamer.paces = zip(*(each.tolist() for each in paces(self.map, rows, self.length)), strict=True)
        return super().run(rows)

    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | snapshot_of(self.phase_rules)

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        restore_rules(self.phase_rules, snapshot)
