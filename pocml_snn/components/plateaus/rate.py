"""Plateaus on the rate engine: a thin layer over the reference."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, padded_to
from pocml_snn.components.binding import BindingRate, rates_of, spared_in
from pocml_snn.components.links import store as link_store
from pocml_snn.components.plateaus import store
from pocml_snn.model.damage import living_cells
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.twins import plasticity, restore_rules, snapshot_of, variables_for_map
from rate_reference.plasticity import LatencyCode
from rate_reference.plateaus import AwakeLearner, Plateaus


def reference_of(start: Map, links: Array, *, acting: bool = False) -> Plateaus:
    """The plateaus of the cells that these links join. `acting` is as the part has it."""
    actions, cells = links.shape[:2]
    chosen, fresh = (
        start.parameters,
        SimpleNamespace(extras={}, seed=start.seed, transitions=start.transitions),
    )
    return Plateaus(
        store.traces_of(start.extras, actions, cells, start.memory.shape[1]),
        start.memory[:cells].sum(axis=1) > 0,
        store.copies(start.memory[:cells]),
        store.still_moves(links),
        living_cells(start)["states"][:cells],
        plasticity(chosen.plateau_rule, "fields", (cells, cells), fresh),
        LatencyCode(chosen.code_range, chosen.steps_per_slot),
        chosen.plateau_habituation,
        chosen.plateaus,
        not acting,
        store.reserved(start.extras, cells),
    )


class PlateauRate(BindingRate):
    def __init__(self, start: Map) -> None:
        super().__init__(start)
        self.map, links = start, link_store.links_of(start)
        self.plateaus = reference_of(start, links)
        self.learner.spared = spared_in(start, links=link_store.intact_links(start, links.shape))
        self.learner.spared.cut(links)
        self.learner = self.awake = AwakeLearner(
            **{field.name: getattr(self.learner, field.name) for field in fields(self.learner)},
            links=links,
            link_rule=plasticity(start.parameters.link_rule, "links", links.shape, start, lowest=0),
            link_rate=start.parameters.link_rate,
        )

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        (states, observations), size = self.awake.counts.shape, len(self.plateaus.taken)
        (priors, posteriors), predictions = (
            np.empty((2, len(rows), states)),
            np.empty((len(rows), observations)),
        )
        begun, found = (
            store.aimed_at(self.map.extras, rows.first, len(rows), size),
            np.empty((len(rows), size)),
        )
        columns = [
            *(column.tolist() for column in (rows.action, rows.observation, rows.symbols)),
            rates_of(rows),
        ]
        with np.errstate(over="ignore", invalid="ignore"):  # the agent reports weights that diverge
            for row, given in enumerate(zip(*columns, begun, strict=True)):
                priors[row], predictions[row], posteriors[row], begun[row] = self.awake.learn(
                    self.plateaus, *given
                )
                found[row] = self.plateaus.field
        found = np.where(found > np.exp(-self.plateaus.code.code_range), np.minimum(found, 1), 0)
        readouts = {
            name: padded_to(held, len(rows), states)
            for name, held in (("fields", found), ("plateaus", begun))
        }
        return Activity(priors, predictions, posteriors, readouts)

    def weights(self) -> dict[str, Array]:
        links, taken = self.awake.links, self.plateaus.taken
        own = link_store.listed(links) | variables_for_map(self.awake.link_rule, "links", links.shape)
        return super().weights() | own | store.as_arrays(self.plateaus.traces, taken)

    def state(self) -> dict[str, Array]:
        own = vars(self.plateaus.traces) | {
            name: getattr(self.plateaus, name) for name in ("taken", "still", "won", "since", "adrift")
        }
        return super().state() | {"links": self.awake.links} | {f"plateaus.{name}": own[name] for name in own}

    def _rules(self) -> dict[str, Any]:
        return {"link_rule": self.awake.link_rule, "plateau_rule": self.plateaus.rule}

    def snapshot(self) -> dict[str, Array]:
        return super().snapshot() | snapshot_of(self._rules())

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        restore_rules(self._rules(), snapshot)
