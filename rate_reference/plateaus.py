"""Learning awake: plateaus give free cells fields, and a cell with a field takes over a link into a shared cell.

One cell wins each step, and only winners learn. A surprise sets off a plateau in a free cell, whose synapses from the
cells of the last seconds then strengthen. Where its field lies on a link into a cell that is also entered from
elsewhere, it becomes that cell's copy for this way in. So a stretch that trials share is split, a step at a time.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rate_reference import memory
from rate_reference.counting import learn_links
from rate_reference.features import Array, normalise
from rate_reference.learner import Learner, Rates, awake, surprise_at
from rate_reference.links import WEIGHING
from rate_reference.plasticity import SLOT, LatencyCode, Plasticity, Synapses, Volley


class Constants(NamedTuple):
    """Times are in steps."""

    plateau_steps: float = 300 / (4 * SLOT)
    rule_steps: float = 32.0  # for which the rule runs after a plateau
    least_surprise: float = 0.1
    instructing: float = 0.3  # the summed surprise at which a fresh instructive cell fires
    dishabituation: float = 1e-4
    least_memory: float = 0.01  # the share of a cell's visits in which it must have seen an observation
    placed: float = 0.75  # the share of the belief that one cell needs, for learning to begin in an episode
    least_field: float = 0.25
    most_entry: float = 0.8  # a link with a larger share of a cell's entries has the cell to itself
    entry_rate: float = 0.25
    doubt_rate: float = 0.1
    steady_tries: float = 7.0  # a cell is steady after so many moves with so little surprise
    steady_doubt: float = 0.05
    steady_uses: float = 2.0  # of a link from such a cell, before it can be taken over
    troubled_doubt: float = 0.25  # the surprise after a cell at which any link into it can be,
    troubled_uses: float = 12.0  # once it has had so many uses
    shadow: float = 0.05  # the share of the link that stays, through which the old cell predicts for the new
    outlasting_split: float = 2.0  # the count that the old cell keeps on each move


CONSTANTS = Constants()


@dataclass
class Traces:
    """What plateaus leave, and what decides on the next ones."""

    fields: Array  # [cell, free cell]: the weights onto the dendrites
    entry: Array  # [action, cell, next cell]: the link's running share of the next cell's entries
    uses: Array  # and its uses since that cell was split
    tried: Array  # of each cell: the known moves made from it,
    doubt: Array  # their running surprise,
    entered: Array  # its wins since it was split,
    plateaus: Array  # and the plateaus that it has had
    charge: Array  # of each observation's instructive cell: its potential,
    habit: Array  # and its fading count of spikes


@dataclass
class Plateaus:
    """The arrays and the links are changed in place. Each step calls `compete`, and then `instruct`."""

    traces: Traces
    taken: Array  # of each cell: whether it stands for a state,
    split: Array  # and whether it has a copy
    still: Array  # [action, cell]: whether the move has never left the cell
    alive: Array
    rule: Plasticity
    code: LatencyCode
    habituation: float
    spontaneous: bool = True
    passive: bool = True  # false in an actor, whose cell 0 stands between episodes
    reserved: Array | float = 0.0  # 1 for each cell that is kept for an aimed plateau
    constants: Constants = CONSTANTS

    def __post_init__(self) -> None:
        self.won, self.since = np.zeros(len(self.taken)), np.full(len(self.taken), np.inf)
        self.outlasting: Array | None = None  # after a split, the share that each move's links have kept
        self.adrift = np.zeros(1, dtype=bool)  # whether the episode has yet to find its place
        self._order = 1 - 1e-9 * np.arange(len(self.taken))  # breaks ties

    def compete(
        self, action: int, belief: Array, evidence: Array, links: Array, signals: dict[str, Any]
    ) -> Array:
        """Return the cells' excitation for the posterior, given the `evidence` for each that matches what is seen."""
        t, c, free = self.traces, self.constants, self.alive & ~self.taken
        self.led = self.won * (action >= 0)
        (held,) = (belief * (action >= 0)).nonzero()
        self.field = free * (belief[held] @ t.fields[held])
        if self.rule.timed and len(held):
            early = {"surprise": 0.0, "plateau": np.clip(c.plateau_steps - self.since - 1, 0, 1)}
            self._at_spikes("pre", self.code.spikes(belief, 0), 0, signals | early)
        readiness = np.where(free, self._order - t.plateaus - 1e6 * self.reserved, -np.inf)
        idle, strongest = int(readiness.argmax()), int((self.field * self._order).argmax())
        called, excitation = self.field[strongest] > c.least_field, evidence.copy()
        self._target, self._known = strongest if called else idle, bool(links[action, self.led > 0].any())
        self._known &= self.passive or not self.led[0]  # nothing foretells where an episode begins
        if self.led.any() and not self._known and self._stays(action, held, belief[held], links):
            evidence = excitation = belief * (evidence > 0) + 1e-6 * evidence
        self.won, self.recruited, self.outlasting = np.zeros(len(free)), -1, None
        self.adrift[:] = (self.adrift[0] or action < 0) and evidence.max() < c.placed * evidence.sum()
        if self.adrift[0]:
            return excitation
        if evidence.any():
            winner = int((evidence * self._order).argmax())
        elif free.any():
            winner, excitation[idle] = idle, 1
        else:
            return excitation
        self.recruited = -1 if self.taken[winner] else winner
        idling = self.led[winner] and self.still[action, winner]
        for last in np.flatnonzero(self.led * (not idling)):
            t.entered[winner] += 1
            self.still[action, last] = False
            if called and self.recruited < 0 and self._is_ripe(action, last, winner):
                self._split(links, action, last, winner, strongest)
                excitation[[winner, strongest]] = evidence[winner] * np.array([c.shadow, 1 - c.shadow])
                winner, self.recruited, self._target = strongest, strongest, idle
            t.entry[..., winner] *= 1 - (rate := max(c.entry_rate, 1 / t.entered[winner]))
            t.entry[action, last, winner] += rate
            t.uses[action, last, winner] += 1
        if self.recruited >= 0:
            self.taken[winner], t.fields[:, winner], self.since[winner] = True, 0, np.inf
        self.won[winner] = 1
        return excitation

    def _stays(self, action: int, held: Array, shares: Array, links: Array) -> bool:
        """Whether the move has mostly left the believed cells in place, or is new to all.

        A copy then stays too, and is not led back.
        """
        made = shares * links[action, held].any(axis=1)
        return bool(made @ self.still[action, held] >= made.sum() / 2)

    def _is_ripe(self, action: int, last: int, winner: int) -> bool:
        t, c = self.traces, self.constants
        uses, steady = t.uses[action, last, winner], t.tried[last] >= c.steady_tries
        from_steady = steady and t.doubt[last] < c.steady_doubt and uses >= c.steady_uses
        into_trouble = self.passive and t.doubt[winner] > c.troubled_doubt and uses >= c.troubled_uses
        return bool(
            last != winner and t.entry[action, last, winner] < c.most_entry and (from_steady or into_trouble)
        )

    def _split(self, links: Array, action: int, last: int, parent: int, child: int) -> None:
        t, c = self.traces, self.constants
        links[action, last, child] += (1 - c.shadow) * links[action, last, parent]
        links[action, last, parent] *= c.shadow
        self.split[[parent, child]] = True
        self.outlasting = np.ones(links.shape[:2])
        self.outlasting[:, parent] = np.minimum(
            c.outlasting_split / (links[:, parent].sum(axis=1) + 1e-30), 1
        )
        links[:, parent] *= self.outlasting[:, parent, None]
        t.uses[..., parent] = t.doubt[parent] = t.entered[parent] = 0
        t.tried[parent], t.entered[child] = min(t.tried[parent], 1), 1

    def instruct(self, seen: int, signals: dict[str, Any], aimed: Array) -> Array:
        """Set off plateaus, and run the rule. Return the cells in which one began."""
        t, c, surprise, begun = self.traces, self.constants, signals["surprise"], aimed & self.alive
        for last in np.flatnonzero(self.led * self._known):
            t.tried[last] += 1
            t.doubt[last] += max(c.doubt_rate, 1 / t.tried[last]) * (surprise - t.doubt[last])
        t.habit *= 1 - c.dishabituation
        if self.spontaneous and seen >= 0:
            t.charge[seen] += self._known * surprise * (surprise > c.least_surprise) + (signals["reward"] > 0)
            if t.charge[seen] > c.instructing * (1 + self.habituation * t.habit[seen]):
                t.charge[seen], t.habit[seen] = 0, t.habit[seen] + 1
                begun[self._target] |= self.alive[self._target] and not self.taken[self._target]
        t.plateaus += begun
        self.since = np.where(begun, 0, self.since + 1)
        plateau = np.clip(c.plateau_steps - self.since, 0, 1)
        if self.rule.timed and begun.any():
            self._at_spikes("post", Volley(np.flatnonzero(begun), 3 * SLOT), 1, signals | {"plateau": 1.0})
        if self.rule.updating and len(
            cells := np.flatnonzero(self.rule.every_cycle | (self.since < c.rule_steps))
        ):
            s = Synapses(**signals | {"rate": 1.0, "plateau": plateau[cells, None]})
            self.rule.apply("weight", t.fields, cells, s, 4 * SLOT - self.code.step, axis=1)
        self.rule.now += 4 * SLOT
        return begun

    def _at_spikes(self, event: str, volley: Volley, axis: int, signals: dict[str, Any]) -> None:
        s = Synapses(**signals | {"rate": 1.0}, event=event, efficacy=volley.efficacy)
        self.rule.apply("weight", self.traces.fields, volley.cells, s, volley.times, axis)


@dataclass
class AwakeLearner(Learner):
    """The memory, the links and plateaus, with no binding. `links` is changed in place."""

    links: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))
    link_rule: Plasticity = field(default_factory=lambda: Plasticity(lambda _: None))
    link_rate: float = 1.0

    def learn(
        self, plateaus: Plateaus, action: int, seen: int, symbols: int, rates: Rates, aimed: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Return the prior, the prediction, the posterior and the plateaus begun. An action of -1 starts an episode."""
        starting, before, size = action < 0, self.belief, self.links.shape[1]
        action, seen = self.spared.action(action), self.spared.observation(seen)
        prior, posterior, won = np.zeros((3, len(before)))
        (held,) = before[: size * (action >= 0)].nonzero()
        sent = self.links[action, held]
        passed = before[held] / (sent.sum(axis=1) + WEIGHING.untried) @ sent
        prior[:size] = normalise(passed * plateaus.taken * plateaus.alive)
        prediction = memory.predict_observation(self.counts, self.visits, prior, symbols, self.pseudo_count)
        signals = rates.broadcast(surprise_at(seen, prior, prediction))

        evidence = self.visits + self.pseudo_count if starting else prior + self.leak / size
        if seen >= 0:
            evidence = evidence * memory.likelihood(
                self.counts, self.visits, seen, symbols, self.pseudo_count
            )
            evidence *= self.counts[:, seen] > plateaus.constants.least_memory * self.visits
        evidence = evidence[:size] * plateaus.taken * plateaus.alive
        excitation = plateaus.compete(action, before[:size], evidence, self.links, signals)
        posterior[:size] = normalise(
            excitation * (excitation > np.exp(-self.code.code_range) * excitation.max())
        )
        won[:size] = plateaus.won

        if rates.memory:
            cells = np.flatnonzero(self.memory_rule.every_cycle | (prior + posterior > 0))
            given = {
                "prior": prior,
                "posterior": won,
                "seen": seen,
                "symbols": symbols,
                "visits": self.visits,
            }
            given |= {"rate": rates.memory, "recruited": 1.0 * (cells[:, None] == plateaus.recruited)}
            self._count(cells, signals | given, posterior)
        if self.link_rate and action >= 0:
            timing = awake(self.code, SLOT, posterior[:size]) if self.link_rule.timed else None
            ends = before[:size], plateaus.won, signals | {"rate": self.link_rate}
            learn_links(self.link_rule, self.links, action, *ends, timing, leading=plateaus.led)
        self.spared.cut(self.links)
        self.memory_rule.now += 4 * SLOT
        self.link_rule.now += 4 * SLOT
        self.belief = posterior
        return prior, prediction, posterior, plateaus.instruct(seen, signals, aimed)
