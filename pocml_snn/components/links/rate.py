"""Links on the rate engine: a thin layer over the reference."""

from collections.abc import Collection, Mapping
from dataclasses import fields

from pocml_snn._support.arrays import Array
from pocml_snn.components.binding import BindingRate, spared_in
from pocml_snn.components.links import store
from pocml_snn.model.engine import Activity, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.twins import plasticity, restore_rules, snapshot_of, variables_for_map
from rate_reference.links import LinkedLearner


class LinkedRate(BindingRate):
    """While it learns named states, the prior is binding's own, since that is what Θ and Ψ learn from."""

    def __init__(self, cognitive_map: Map, learning: bool = False) -> None:
        super().__init__(cognitive_map)
        self.map, self.learning, links = cognitive_map, learning, store.links_of(cognitive_map)
        self.rule = plasticity(
            cognitive_map.parameters.link_rule, "links", links.shape, cognitive_map, lowest=0
        )
        self.learner.spared = spared_in(cognitive_map, links=store.intact_links(cognitive_map, links.shape))
        self.learner.spared.cut(links)
        self.learner = self.linked = LinkedLearner(
            **{field.name: getattr(self.learner, field.name) for field in fields(self.learner)},
            links=links,
            linking=store.predict(cognitive_map, learning),
            binding_share=float(cognitive_map.names_states),
            link_rule=self.rule,
            link_rate=learning * cognitive_map.parameters.link_rate,
        )
        self.misses = store.Misses(cognitive_map)

    def run(self, rows: Rows, spikes: Collection[str] = (), voltages: Collection[str] = ()) -> Activity:
        activity = super().run(rows)
        if self.learning and self.map.names_states:
            self.misses.add(rows.action, rows.teacher, activity.priors)
        return activity

    def weights(self) -> dict[str, Array]:
        if not self.learning:
            return super().weights()
        variables = variables_for_map(self.rule, "links", self.linked.links.shape)
        return super().weights() | self.misses.with_links(self.linked.links, self.map) | variables

    def snapshot(self) -> dict[str, Array]:
        own = snapshot_of({"link_rule": self.rule}) | {"links": self.linked.links.copy()}
        return super().snapshot() | self.misses.snapshot() | own

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        super().restore(snapshot)
        self.misses.restore(snapshot)
        restore_rules({"link_rule": self.rule}, snapshot)
        self.linked.links[...] = snapshot["links"]
