"""Turns sense vectors into symbols, by online competitive learning with as many cells as the senses call for."""

import math
from dataclasses import dataclass
from types import SimpleNamespace as Synapses
from typing import NamedTuple

import numpy as np

from rate_reference.features import Array


class Constants(NamedTuple):
    """A mismatch is a mean squared difference between senses that run from 0 to 1."""

    first_typical: float = 3e-5  # so low that the first rows all recruit, and so raise it to the noise
    least_bar: float = 1e-6  # under the bar, so that an exact repeat is never novel
    memory: float = 50.0  # the rows over which the typical mismatch is averaged
    novel_weight: float = 0.15  # of a row that recruits, in that average: many new things are not noise


def competitive(s: Synapses) -> None:
    """Move the winner's weights towards the senses: all the way at first, and less with each win."""
    s.weight += s.rate * s.won * np.clip(2 / (s.wins + 1), s.least_rate, 1) * (s.sense - s.weight)


@dataclass
class Competition:
    """Picks a cell for each vector. A cell that has never won is free. The weights are a rule's to change."""

    weights: Array  # a row per cell
    wins: Array
    typical: float  # the winner's mismatch: its running mean,
    spread: float  # its running mean absolute deviation,
    familiar: float  # and the rows so far that recruited no cell
    pruning: float  # the head start for each e-fold of a cell's wins, over `typical`
    margin: float = 3.0
    repeat_weight: float = (
        1.0  # in those averages, of an exact repeat, which says nothing of the noise in other rows
    )
    constants: Constants = Constants()  # noqa: RUF009 (immutable)

    def step(self, senses: Array, learning: bool) -> tuple[int, bool]:
        """Return the winner, and whether it was recruited."""
        c, used = self.constants, self.wins > 0
        bar = self.typical + self.margin * self.spread + c.least_bar
        # The mean of few samples is itself noisy, so a young cell is forgiven that share of its mismatch.
        wins, mismatch = self.wins[used], np.full(len(used), bar if learning else math.inf)
        mismatch[used] = np.square(senses - self.weights[used]).mean(axis=1) * wins / (wins + 1)
        # A head start for use, as large as noise could explain, starves all but one of a cluster's cells.
        favour = self.pruning * self.typical
        winner = int(np.argmin(mismatch - favour * np.log1p(self.wins)))
        recruited = not used[winner]
        if learning:
            self.wins[winner] += 1
            weight = (
                c.novel_weight if recruited else self.repeat_weight if mismatch[winner] < c.least_bar else 1
            )
            self.familiar += weight * (not recruited)
            rate = max(1 / (self.familiar + 1), 1 / c.memory) * weight
            error = min(mismatch[winner], bar) - self.typical
            self.typical += rate * error
            self.spread += rate * (abs(error) - self.spread)
        return winner, recruited
