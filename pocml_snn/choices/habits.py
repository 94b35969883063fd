"""What can be said of the next move with no map: biases of recent moves, Markov chains, and Q-learning.

Each learns as the walk goes, from earlier steps only, and gives a number for each move on offer.
"""

from collections import Counter, defaultdict
from itertools import product

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.choices.visits import Visit

BIASES = ("back", "habit", "turns", "actions")
DEEPEST = 6
CHAINS = tuple(f"{kind}_{depth}" for kind in ("turns", "actions") for depth in range(DEEPEST + 1))
POOLED = {"turns": 6, "actions": 2}  # the depth of each chain that serves as a bias
BORROWED = 8.0  # the counts that a history takes from the next shorter one
HABIT_RATE = 0.5
LEARNINGS = tuple(product((0.03, 0.1, 0.3, 0.6, 0.9), (0.0, 0.5, 0.9, 0.97)))  # rate and discount
Q_NAMES = tuple((f"q_value_{rate:g}_{far:g}", f"q_bonus_{rate:g}_{far:g}") for rate, far in LEARNINGS)


class _Chain:
    """Counts what followed each of the episode's last 0 to `DEEPEST` moves."""

    def __init__(self, kind: str) -> None:
        self.kind, self.history = kind, tuple[int, ...]()
        self._counts = [defaultdict[tuple[int, ...], Counter[int]](Counter) for _ in range(DEEPEST + 1)]

    def _tables(self) -> list[Counter[int]]:
        return [own[self.history[:depth]] for depth, own in enumerate(self._counts)]

    def logs(self, codes: list[int]) -> dict[str, Array]:
        counts = np.array([[table[code] for code in codes] for table in self._tables()])
        plain = np.log((counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True))
        pooled = np.full(len(codes), 1 / len(codes))
        for own in counts[: POOLED[self.kind] + 1]:
            pooled = (own + BORROWED * pooled) / (own.sum() + BORROWED)
        return {self.kind: np.log(pooled)} | {f"{self.kind}_{depth}": own for depth, own in enumerate(plain)}

    def add(self, code: int, chosen: bool) -> None:
        for table in self._tables() if chosen else ():
            table[code] += 1
        self.history = (code, *self.history)[:DEEPEST]


class Habits:
    """A turn is a move named from where the animal came: back, or the first, second, ... of the other moves."""

    def __init__(self) -> None:
        self._chains = _Chain("turns"), _Chain("actions")
        self._returns: dict[tuple[int, int], bool] = {}  # whether the second move has always undone the first
        self._outcomes: dict[tuple[str, int], str] = {}
        self._traces: dict[str, Array] = {}
        self._left: str | None = None

    def _learn(self, visit: Visit) -> None:
        here, which = self._here, self._moves.index(visit.action)
        for chain, codes in zip(self._chains, (self._turns, self._moves), strict=True):
            chain.add(codes[which], len(codes) > 1)
        if self._left not in (None, here.place):
            pair = here.action, visit.action
            self._returns[pair] = self._returns.get(pair, True) and visit.place == self._left
        self._outcomes[here.place, visit.action], self._left = visit.place, here.place
        self._traces[here.place] += HABIT_RATE * (
            (np.array(self._moves) == visit.action) - self._traces[here.place]
        )

    def _way_back(self, visit: Visit) -> int:
        undoing = [move for move in self._moves if self._returns.get((visit.action, move))]
        known = [move for move in self._moves if self._outcomes.get((visit.place, move), "") == self._left]
        return [*(move for move in undoing if move in known), *undoing, *known, NONE][0]

    def arrive(self, visit: Visit) -> dict[str, Array]:
        if visit.action == NONE:
            self._left = None
            for chain in self._chains:
                chain.history = ()
        else:
            self._learn(visit)
        self._here: Visit = visit
        self._moves: list[int] = np.flatnonzero(visit.offered).tolist()
        if not self._moves:
            return {}
        back = np.array(self._moves) == self._way_back(visit)
        self._turns: list[int] = (np.cumsum(~back) * ~back).tolist()
        found = {
            "back": 1.0 * back,
            "habit": self._traces.setdefault(visit.place, np.zeros(len(back))).copy(),
        }
        return found | self._chains[0].logs(self._turns) | self._chains[1].logs(self._moves)


class QLearning:
    """Two tables for each of `LEARNINGS`: one of rewards, and one of optimism, which starts at 1 and wears off."""

    def __init__(self, actions: int) -> None:
        self._rates, self._discounts = np.array(LEARNINGS).T[:, :, None]
        blank = np.tile([0.0, 1.0], (actions, len(LEARNINGS), 1))
        self._tables = defaultdict[str, Array](blank.copy)
        self._here, self._largest = blank, 0.0

    def arrive(self, visit: Visit) -> dict[str, Array]:
        table = self._tables[visit.observation if isinstance(visit.observation, str) else visit.place]
        if visit.action != NONE:
            onward = 0 if visit.ends or not visit.offered.any() else table[visit.offered].max(axis=0)
            error = np.array([visit.reward, 0]) + self._discounts * onward - self._here[visit.action]
            self._here[visit.action] += self._rates * error
        self._here, self._largest = table, max(self._largest, abs(visit.reward))
        columns = (table[visit.offered] / (self._largest or 1, 1)).reshape(-1, 2 * len(LEARNINGS)).T
        return dict(zip(sum(Q_NAMES, ()), columns, strict=True))
