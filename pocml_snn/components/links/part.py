"""Links in the spiking engine: the values of their synapses, and the reverse."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support.arrays import Array, padded_to
from pocml_snn.circuit.part import Part, Shape
from pocml_snn.circuit.values import rule_values
from pocml_snn.components.links import store
from pocml_snn.components.links.parameters import UNTRIED
from pocml_snn.components.links.rate import LinkedRate
from pocml_snn.model.engine import Activity, Engine, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import compiled_form, stored_variables


def link_values(start: Map, links: Array, shape: Shape, intact: Array | None = None) -> dict[str, Any]:
    """The values of these links, their rule's variables and their terminals, as damage leaves them."""
    chosen, size = start.parameters, (shape["linked_actions"], shape["linked"], shape["linked"])
    intact = store.intact_links(start, links.shape) if intact is None else intact
    own = stored_variables(chosen.link_rule, "links", links.shape, start.extras)
    if chosen.weight_bits:
        fractions, powers = np.frexp(links)
        links = np.ldexp(np.round(np.ldexp(fractions, chosen.weight_bits)), powers - chosen.weight_bits)
    links = padded_to(links * intact, *size)
    return rule_values(
        "links", chosen.link_rule, {name: padded_to(held, *size) for name, held in own.items()}
    ) | {
        "links.count": links,
        "links.intact": padded_to(intact, *size),
        "links.weight_noise": chosen.synaptic_noise,
        "links.weight_bits": chosen.weight_bits,
        "terminals.total": links.sum(axis=2),
    }


class Links(Part):
    """While named states are learned, the prior is binding's own, since that is what Θ and Ψ learn from.

    Links that are not `awake` are only there for another part to use. A `table` of counts, and of those that are
    `intact`, takes the place of the map's list.
    """

    wiring = "pocml_snn.components.links.wiring"
    sums: ClassVar = {"links": ("total_pre", "count")}

    def __init__(
        self,
        start: Map,
        learning: bool = False,
        *,
        awake: bool = True,
        table: Array | None = None,
        intact: Array | None = None,
    ) -> None:
        super().__init__(start)
        self.learning, self.awake, self.misses = learning and awake, awake, store.Misses(start)
        self._table, self._intact = table, intact

    def twin(self) -> Engine | None:
        return LinkedRate(self.map, self.learning) if self.awake else None

    def shape(self) -> Shape:
        rule = compiled_form(self.map.parameters.link_rule)
        linked = store.linked_cells(self.map) if self._table is None else self._table.shape[1]
        # Spare terminals would let like worlds share a build, but cost most in replay and in planning.
        actions = -(-len(self.map.psi) // 4) * 4 if self.awake and self._table is None else len(self.map.psi)
        return {"linked": linked, "linked_actions": actions, "link_rule": rule, "links_awake": self.awake}

    def values(self, shape: Shape) -> dict[str, Any]:
        if not self.awake:
            return {}
        silent = {} if self.map.names_states or "features" not in shape else {"oscillators.alive": False}
        table = store.links_of(self.map) if self._table is None else self._table
        return (
            link_values(self.map, table, shape, self._intact)
            | silent
            | {
                "terminals.untried": UNTRIED,
                "state_cells.link_rate": self.learning * self.map.parameters.link_rate,
                "state_cells.linking": store.predict(self.map, self.learning),
                "state_cells.binding_share": self.map.names_states,
            }
        )

    def decoded(self, network: Any, rows: Rows, activity: Activity) -> Activity:
        if self.learning and self.map.names_states:
            self.misses.add(rows.action, rows.teacher, activity.priors)
        events = self.awake * network.beliefs_fired() * network.shape["linked"]
        return replace(activity, synaptic_events=activity.synaptic_events + events)

    def weights(self, network: Any, found: dict[str, Array]) -> dict[str, Array]:
        if not self.learning and self._table is None:
            return {}
        tables = link_tables(
            network, len(self.map.psi), network.shape["linked"], self.map.parameters.link_rule
        )
        return (
            tables
            if self._table is not None
            else self.misses.with_links(tables.pop("links"), self.map) | tables
        )

    def snapshot(self) -> dict[str, Array]:
        return self.misses.snapshot() if self.awake else {}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        if self.awake:
            self.misses.restore(snapshot)


def link_tables(network: Any, actions: int, cells: int, rule: Any) -> dict[str, Array]:
    """The network's links and their rule's variables, indexed [action, cell, next cell]."""
    own, size = network.rule_variables("links", rule), network.shape["linked"]
    flat = {"links": network.simulator.get("links.count")} | {f"links.{name}": own[name] for name in own}
    return {name: held.reshape(-1, size, size)[:actions, :cells, :cells] for name, held in flat.items()}
