"""A POCML that builds its map from actions and observations alone, in one pass.

While the place is in doubt, the belief is an equal superposition of the cells not yet ruled out, and
the map is left alone. Once sure, the learner follows binding: it counts what it sees at the cell that
binding leads to, and recruits a cell where binding leads to none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rate_reference import memory
from rate_reference.features import Array, bind, phasors, similarity, superpose
from rate_reference.unaided_loops import Loops


class Settings(NamedTuple):
    """Evidence is in nats, and time in rows of the walk."""

    sure_evidence: float = 3.0  # needed to be sure of a place, beyond log(cells in use)
    most_evidence: float = 30.0
    mismatch_cost: float = 2.0
    habituation: float = 6.0  # the time in which a symbol just seen regains its worth as evidence
    match_level: float = 0.3  # a cell matches an observation to which it gives this probability
    relearning_rate: float = 0.2  # the least weight of a visit in a cell's memory
    noise_rate: float = 0.01  # of the running share of observations that mismatch
    patience: float = 50.0  # the time, per cell in use, that a map is kept while lost
    closing_upset: float = 200.0  # the patience lost for each action that finds a partner
    pseudo_count: float = 0.01


class Outcome(NamedTuple):
    """What happened on one row."""

    cell: int  # the place, or -1 while it is in doubt
    remapped: bool  # the map was dropped, and a new one begun here
    exhausted: bool  # a new place was met, and no cell was free


@dataclass
class UnaidedLearner:
    """Cells are recruited in order, so the first `used` rows of `theta` and `counts` are the map."""

    cells: int
    symbols: int
    loops: Loops
    settings: Settings = Settings()  # noqa: RUF009 (immutable)

    def __post_init__(self) -> None:
        self.theta = np.zeros((self.cells, self.loops.psi.shape[1]))
        self.counts = np.zeros((self.cells, self.symbols))
        self.visits = np.zeros(self.cells)
        self.used = 0
        self.candidates = np.zeros(0, dtype=int)  # the cells in the superposition
        self.sure, self.evidence, self.patience, self.noise = False, 0.0, 0.0, 0.0
        self.sightings, self.habit = np.zeros(self.symbols), np.zeros(self.symbols)
        self.last_action, self.last_seen = -1, (-1, -1)
        self.states, self.actions = phasors(self.theta), phasors(self.loops.psi)

    def step(self, action: int, seen: int) -> Outcome:
        """Move, observe and learn. An action of -1 starts an episode."""
        s, used = self.settings, self.used
        moving_on = self.sure and action >= 0 and self.loops.trusted(action)
        arrival, predicted = self._bind(action)
        matching = memory.likelihood(
            self.counts[:used], self.visits[:used], seen, self.symbols, s.pseudo_count
        )
        matching = np.flatnonzero(matching > s.match_level)
        hits = np.intersect1d(predicted, matching, assume_unique=True)
        rarity, freshness = self._habituate(seen)

        if len(hits):
            self.evidence += rarity * freshness
        elif len(predicted):
            self.evidence -= s.mismatch_cost
        confident = self.evidence > s.sure_evidence + np.log(max(used, 1))
        onward = moving_on and confident and not len(hits)  # believe binding over the senses
        novel = onward and not len(predicted)
        exhausted = novel and used == self.cells
        lost = exhausted or not (len(hits) or onward)
        self.sure = bool(confident and not lost and len(hits) < 2)
        self.candidates = matching if lost else predicted if onward else hits
        self.evidence = rarity if lost else min(self.evidence, s.most_evidence)
        self.patience = s.patience * used if self.sure else self.patience - 1
        if self.sure:
            self.noise += s.noise_rate * ((onward and not novel) - self.noise)

        self._close_loops(action, seen)
        remapped = self.patience < -0.5
        if remapped:
            self.used, self.sure, self.evidence, self.patience = 0, True, s.most_evidence, 0.0
        if remapped or (novel and not exhausted):
            self._recruit(arrival)
        if self.sure:
            self._count(self.candidates, seen)
        return Outcome(int(self.candidates[0]) if self.sure else -1, bool(remapped), bool(exhausted))

    def _bind(self, action: int) -> tuple[Array, Array]:
        """Return the phases that the move leads to, and the cells that are there (Eq 21, 18 and 19)."""
        held = self.candidates
        if action < 0 or not len(held):
            return np.zeros(self.theta.shape[1]) + (action >= 0) * self.loops.psi[action], held[:0]
        belief = np.bincount(held, minlength=self.used) / len(held)
        bound = bind(superpose(self.states, belief), self.actions[action])
        # A cell that is there has the similarity 1/len(held), and any other has about 0.
        there = similarity(self.states[: self.used], bound) > 0.5 / len(held)
        return self.theta[held].mean(axis=0) + self.loops.psi[action], np.flatnonzero(there)

    def _habituate(self, seen: int) -> tuple[float, float]:
        """Return what a match of this symbol is worth, and how much of that is left if it was just seen."""
        self.sightings[seen] += 1
        self.habit *= np.exp(-1 / self.settings.habituation)
        freshness, self.habit[seen] = 1 - self.habit[seen], 1
        return float(np.log(self.sightings.sum() / self.sightings[seen])), float(freshness)

    def _close_loops(self, action: int, seen: int) -> None:
        if action >= 0:
            self.loops.uses[action] += 1
        if min(self.last_action, action) >= 0 and (
            pair := self.loops.compare(self.last_action, action, seen == self.last_seen[0])
        ):
            # A map that was built on the old Ψ is wrong now. A small one is not worth finding again.
            built_on = any(self.loops.trusted(partner) for partner in pair)
            self.patience -= np.inf if built_on else self.settings.closing_upset * len(pair)
            self.loops.close(pair)
            self.actions[pair] = phasors(self.loops.psi[pair])
        self.last_action, self.last_seen = action, (self.last_seen[1], seen)

    def _recruit(self, arrival: Array) -> None:
        """The next free cell takes the phases in one shot: Eq 33 with η = 1."""
        cell = self.used
        self.theta[cell], self.states[cell] = arrival, phasors(arrival)
        self.counts[cell], self.visits[cell] = 0, 0
        self.candidates, self.used = np.array([cell]), cell + 1

    def _count(self, cells: Array, seen: int) -> None:
        """Eq 22, but old counts give way to new, and each symbol keeps a share as large as the noise."""
        observed = (1 - self.noise) * (np.arange(self.symbols) == seen) + self.noise / self.symbols
        before = self.visits[cells, None]
        gained = np.maximum(1, self.settings.relearning_rate * (before + 1))
        self.counts[cells] = (
            self.counts[cells] * (before + 1 - gained) / np.maximum(before, 1) + gained * observed
        )
        self.visits[cells] += 1
