"""Loop closing: finds which action undoes which, from how often an observation comes back."""

from dataclasses import dataclass

import numpy as np

from rate_reference.features import Array


@dataclass
class Loops:
    """Pairs the actions, and sets their phases Ψ so that a pair's two steps cancel.

    `innate` holds a row of fixed random phases per action, which is its Ψ until it has a partner.
    """

    innate: Array
    settling: int = 60  # the uses after which an action with no partner is trusted

    def __post_init__(self) -> None:
        count = len(self.innate)
        self.psi = self.innate.copy()
        self.returns = np.zeros((count, count))  # [a, b]: returns less failures to return, after a then b
        self.bond = np.ones(count)  # the score of each action's present partner, which a rival must beat
        self.partner = np.full(count, -1)
        self.uses = np.zeros(count)

    def trusted(self, action: int) -> bool:
        """Whether this action's Ψ is likely to stay as it is, so that a map may be built on it."""
        return bool(self.uses[action] >= self.settling)

    def compare(self, first: int, second: int, returned: bool) -> list[int]:
        """Weigh two moves in a row. Return the actions that should now become partners, if any."""
        self.returns[first, second] += (1 if returned else -1) * (0.5 if first == second else 1)
        orders = self.returns[first, second], self.returns[second, first]
        pair, score = sorted({first, second}), sum(orders)
        if self.partner[first] == second and self.partner[second] == first:
            self.bond[pair] = max(score, 1)
        # Two places that look alike can fake a return in one order, but seldom in both.
        elif min(orders) > 0 and score > self.bond[pair].max() + 1:
            self.bond[pair] = score
            return pair
        return []

    def close(self, pair: list[int]) -> None:
        """Take out of each action's phases what the pair has in common. Its own partner stays in place."""
        self.psi[pair] = self.innate[pair] - self.innate[pair].mean(axis=0)
        self.partner[pair] = pair[::-1]
        self.uses[pair] = self.settling
