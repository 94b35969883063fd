"""Links: counts N[a, i, j] of the moves from cell i, under action a, to cell j.

Binding says where a move should lead, even one never made. A link says where it did lead.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rate_reference import rules
from rate_reference.counting import learn_links
from rate_reference.features import Array, normalise
from rate_reference.learner import Learner, Rates, awake, surprise_at
from rate_reference.plasticity import SLOT, Plasticity

UNTRIED = 0.01  # the count that stands for all that a move has not yet done


@dataclass
class LinkedLearner(Learner):
    """The POCML with links between its first `links.shape[1]` cells. They are changed in place."""

    links: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))
    link_rule: Plasticity = field(default_factory=lambda: Plasticity(rules.link_counts))
    link_rate: float = 0.0
    linking: bool = False  # whether the links take part in the prior
    binding_share: float = 1.0  # 0 where the cells have no phases, so that binding can say nothing

    def corrected(self, bound_prior: Array, action: int) -> Array:
        """Follow the links of the moves made before, and leave the rest of the belief to binding."""
        if not self.linking:
            return bound_prior
        if action < 0:
            return self.binding_share * bound_prior
        size = self.links.shape[1]
        (held,) = self.belief[:size].nonzero()
        counts = self.links[action, held]
        linked = np.zeros(len(bound_prior))
        linked[:size] = (self.belief[held] / (counts.sum(axis=1) + UNTRIED)) @ counts
        unlinked = max(1 - linked.sum(), 0)
        return normalise(self.mask * linked + self.binding_share * unlinked * bound_prior)

    def step(self, action: int, seen: int, **given: Any) -> tuple[Array, Array, Array]:
        """As the paper's model steps. Then the links' rule joins the belief before the move to that after it."""
        before, size, rule = self.belief, self.links.shape[1], self.link_rule
        prior, prediction, posterior = super().step(action, seen, **given)
        action, seen = self.spared.action(action), self.spared.observation(seen)
        if self.link_rate and action >= 0:
            signals = given.get("rates", Rates()).broadcast(surprise_at(seen, prior, prediction))
            signals["rate"] = self.link_rate
            timing = awake(self.code, SLOT, posterior[:size]) if rule.timed else None
            learn_links(rule, self.links, action, before[:size], posterior[:size], signals, timing)
            self.spared.cut(self.links)
        rule.now += 4 * SLOT
        return prior, prediction, posterior
