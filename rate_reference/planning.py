"""Value iteration over links, and the choice of a move under a belief (the QMDP rule).

A state-action cell stands for a move from one cell. Its links count where it has led.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rate_reference.features import Array

LEAST_EVIDENCE = 0.3  # a state-action cell with a smaller count than this knows nothing, and is silent
BAR = 0.9  # a barred move keeps a little worth, since the bar may have been misplaced
SURE = 0.9  # a belief above this is acted on as knowledge
MOST_SWEEPS, TOLERANCE = 20_000, 1e-4


class Graph(NamedTuple):
    ends: Array  # of each cell: whether an episode ends there
    cell: Array  # of each state-action cell
    action: Array
    reward: Array
    source: Array  # of each link: its state-action cell
    target: Array
    weight: Array  # a count, or a probability

    @property
    def totals(self) -> Array:
        return np.bincount(self.source, self.weight, len(self.cell))

    @property
    def variety(self) -> Array:
        """The chance that a move, made twice, has two outcomes."""
        squares = self.totals**2
        return (squares - np.bincount(self.source, self.weight**2, len(self.cell))) / (squares + 1e-30)


class Outlook(NamedTuple):
    """What every state-action cell is told."""

    discount: float
    worst: float  # the value of a cell that knows no move
    hope: float = 0.0  # what a bonus is worth
    unit: float = 1.0  # the size of a reward
    patience: float = (
        0.0  # the repeats that do not tire a move from a sure place, over the square of its variety
    )
    restart: bool = False  # whether an episode's end is worth as much as cell 0, where the next begins
    repeat_cost: float = 1.0  # in steps


@dataclass
class Planner:
    """Holds what lasts from one choice to the next."""

    values: Array  # of each cell
    barred: Array  # of each state-action cell: 1 where it was last seen not to be on offer
    adaptation: Array  # the times that it was chosen in this episode

    def iterate(self, graph: Graph, bonus: Array | float, barred: Array, outlook: Outlook) -> Array:
        """Settle the values, and return each state-action cell's worth: NaN where it is silent.

        Its `bonus` is a count that leads to the reward that is hoped for.
        """
        size, bonus = len(graph.cell), bonus * (1 - barred)
        totals = graph.totals
        (live,) = np.nonzero((totals + bonus > LEAST_EVIDENCE) & ~graph.ends[graph.cell])
        scale = (1 - BAR * barred) / np.maximum(totals + bonus, LEAST_EVIDENCE)
        given = ((totals * graph.reward + bonus * outlook.hope) * scale + BAR * barred * outlook.worst)[live]
        weights, cells = outlook.discount * graph.weight * scale[graph.source], graph.cell[live]
        for _ in range(MOST_SWEEPS):
            before = self.values
            worth = given + np.bincount(graph.source, weights * before[graph.target], size)[live]
            self.values = np.where(graph.ends, outlook.restart * max(before[0], 0.0), outlook.worst)
            np.maximum.at(self.values, cells, worth)
            if (abs(self.values - before) <= TOLERANCE * (abs(before) + 1e-3 * outlook.unit)).all():
                break
        worths = np.full(size, np.nan)
        worths[live] = worth
        return worths

    def note_offers(
        self, belief: Array, offered: Array, usual: Array | float = 0.0, least: float = SURE
    ) -> None:
        """All are by state-action cell. Once lost, the agent was more likely wrong about where a move was masked."""
        barred = self.barred if belief.max() > SURE else usual
        self.barred = np.where(belief > least, ~offered, barred).astype(float)

    def choose(
        self, graph: Graph, belief: Array, worths: Array, outlook: Outlook, offered: Array, noise: Array
    ) -> int:
        """Return the action on offer that gains most over a wasted step. `noise` are in steps, one for each action.

        Each repeat of a move costs a step, so that a wrong map cannot hold the agent in a loop.
        """
        here, held = self.values[graph.cell], belief[graph.cell] * ~graph.ends[graph.cell]
        step = (1 - outlook.discount) * (abs(here) + 1e-6 * outlook.unit)
        tired = np.maximum(self.adaptation - outlook.patience * graph.variety**2 * (held > SURE), 0)
        # If a barred move is on offer, the agent is elsewhere, so that cell has no say.
        gains = np.nan_to_num(worths - here + step) * (1 - self.barred) + step * (noise[graph.action] - tired)
        votes = np.bincount(graph.action, held * gains, len(offered)) + 1e-12 * outlook.unit * noise
        action = int(np.where(offered, votes, -np.inf).argmax())
        self.adaptation += outlook.repeat_cost * held * (graph.action == action)
        return action
