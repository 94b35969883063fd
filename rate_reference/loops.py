"""Loop closing: finds which action undoes which, from how often an observation comes back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rate_reference import rules
from rate_reference.features import Array
from rate_reference.learner import AtOscillators
from rate_reference.plasticity import Plasticity


@dataclass
class Loops:
    """Pairs the actions, and sets their phases Ψ so that a pair's two steps cancel.

    `innate` holds a row of fixed random phases per action, which is its Ψ until it has a partner.
    """

    innate: Array
    settling: int = 60  # the uses after which an action with no partner is trusted
    rule: Plasticity = field(default_factory=lambda: Plasticity(rules.closing, needs=("closing",)))

    def __post_init__(self) -> None:
        count = len(self.innate)
        self.psi = self.innate.copy()
        self.returns = np.zeros((count, count))  # [a, b]: returns less failures to return, after a then b
        self.bond = np.ones(count)  # the score of each action's present partner, which a rival must beat
        self.partner = np.full(count, -1)
        self.uses = np.zeros(count)
        self.ends = np.full((count, 2), -1)  # what was seen before and after each action's last use
        self.last_seen, self.last_action, self.last_single = -1, -1, -1

    def trusted(self, action: int) -> bool:
        """Whether this action's Ψ is likely to stay as it is, so that a map may be built on it."""
        return bool(self.uses[action] >= self.settling)

    def observe(self, action: int, seen: int) -> list[int]:
        """Weigh a move against those that it may have undone. Return the pair to close, if any.

        These are the last move and, if this action has no partner, the last move that had none: paired
        moves in between may well have cancelled. Either must have ended on the symbol that this one left.
        """
        pair: list[int] = []
        if action >= 0:
            single = self.partner[action] < 0
            nested = self.last_single if single and self.partner[self.last_single] < 0 else -1
            for earlier in sorted({self.last_action, nested} - {-1}):
                left, reached = self.ends[earlier]
                joined = reached == self.last_seen and (reached >= 0 or earlier == self.last_action)
                if joined and self._vote(earlier, action, 0 <= seen == left) and not pair:
                    pair = [action, earlier]
                    self.bond[pair] = self._score(earlier, action)
            self.uses[action] += 1
            self.ends[action] = self.last_seen, seen
            self.last_single = action if single else self.last_single
        self.last_seen, self.last_action = seen, action
        return pair

    def _score(self, first: int, second: int) -> float:
        return float(self.returns[first, second] + self.returns[second, first])

    def _vote(self, first: int, second: int, returned: bool) -> bool:
        """Count a return or a failure. Return whether the two actions now deserve to become partners."""
        self.returns[first, second] += (1 if returned else -1) * (0.5 if first == second else 1)
        pair, score = [first, second], self._score(first, second)
        if self.partner[first] == second and self.partner[second] == first:
            self.bond[pair] = max(score, 1)
            return False
        # Two places that look alike can fake a return in one order, but seldom in both.
        return bool(self.returns[pair, pair[::-1]].min() > 0 and score > self.bond[pair].max() + 1)

    def close(self, pair: list[int], others: bool = False, **given: Any) -> None:
        """Make the pair partners, and run the rule of Ψ at them, or with `others` at every action.

        The contrast is what the two do not have in common. Its own partner, an action moves nowhere.
        """
        self.partner[pair] = pair[::-1]
        self.uses[pair] = self.settling
        contrast = (self.innate[pair[0]] - self.innate[pair[1]]) / 2
        moves = np.arange(len(self.psi)) if others else np.unique(pair)
        self.learn(moves, pair[0], **given, closing=np.isin(moves, pair)[:, None] * 1.0, contrast=contrast)

    def learn(self, moves: Array, action: int, rate: float = 1.0, **given: Any) -> None:
        s = AtOscillators(**given, rate=rate, active=(moves == action)[:, None] * 1.0)
        self.rule.apply("psi", self.psi, moves, s)
