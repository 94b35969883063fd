"""When an actor doubts that it is still in its context's world, and whether another context accounts for its steps."""

from collections import deque

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.components.contexts import GATING
from pocml_snn.learners.acting.map import BETWEEN, ActorMap, Steps, Symbol
from pocml_snn.learners.links.fitting import LEAST_PREDICTED, impurity
from pocml_snn.worlds.walk import moves_made

Step = tuple[int, Symbol, float, Array]  # as `Mind.add` takes it
REVIEW = 128  # rows between copies of the map, to go back to once the world proves to have changed
FEW_EPISODES = 3  # with nothing new in them, for a map to be settled
LEAST_JUDGED, JUDGED = 6, 16  # the fewest and the most steps on which a context is judged
FINDING = 3  # the steps that it has to find its place
FORESEEN = 0.2  # the chance that it must give to most of the others
CONVINCED, LEAST_FOREIGN = 8.0, 24  # the surprise, and the steps without calm, that make a world new


def is_settled(learned: ActorMap) -> bool:
    """Whether a map predicts its world, and has met nothing new in the last third of its steps."""
    steps, counts, recent = learned.steps, learned.counts, 2 * len(learned.steps.actions) // 3
    closed = np.isin(steps.symbols[recent:], steps.symbols[:recent]).all()
    closed &= (steps.actions[recent:] == NONE).sum() >= FEW_EPISODES
    return learned.borrowed or bool(
        closed and 1 - noise_of(learned) >= LEAST_PREDICTED and counts.links.any()
    )


def noise_of(learned: ActorMap) -> float:
    return impurity(learned.counts.links[:, 1:]) + impurity(
        learned.counts.memory * (learned.counts.memory > 0.5)
    )


class Doubt:
    """Sums surprise as the novelty cell does. Its `unease` also rises where the map expects nothing in particular."""

    def __init__(self) -> None:
        self.level = self.unease = 0.0
        self._steps, self._since_calm, self._uneasy = deque[Step](maxlen=4 * REVIEW), 0, 0
        self._first_new: int | None = None  # the symbols from here on came in an episode that began with one

    def note(self, step: Step, number: int, known: int, prediction: Array) -> None:
        """`number` is the symbol's, or -1, and `known` counts the symbols before this step."""
        opening = bool(self._steps) and self._steps[-1][0] == NONE
        self._steps.append(step)
        self._since_calm = (self._since_calm if self.level else opening) + 1
        self._uneasy = (self._uneasy if self.unease else opening) + 1
        if step[0] == NONE:
            return
        number = known if number == NONE else number
        if opening and self._first_new is None and number >= known:
            self._first_new = known
        elif self._first_new is not None and number < self._first_new:
            self._first_new = None
        chance = prediction[number] if number < known else 0.0
        expected = 1.0 if self._first_new is not None else float(prediction @ prediction)
        charge = expected - chance * (self._first_new is None) - GATING.tolerance
        self.level = min(max(self.level + charge, 0), 2 * CONVINCED)
        self.unease = min(
            max(self.unease + charge + max(GATING.unpredicted - expected, 0), 0), GATING.saturation
        )

    @property
    def convinced(self) -> bool:
        return self.level > CONVINCED and self._since_calm >= LEAST_FOREIGN

    def since_calm(self) -> list[Step]:
        return self._last(self._since_calm)

    def while_uneasy(self) -> list[Step]:
        return self._last(min(self._uneasy, JUDGED))

    def _last(self, count: int) -> list[Step]:
        """The first of them is made to begin an episode."""
        steps = list(self._steps)[-count:]
        action, symbol, _, offered = steps[0]
        opening = [(NONE, BETWEEN, 0.0, np.ones_like(offered)), (0, symbol, 0.0, offered)]
        return steps if action == NONE else opening * (not symbol.ends) + steps[1:]


def as_steps(steps: list[Step], learned: ActorMap) -> Steps:
    """In a context's own numbers, with -1 for a symbol that it lacks."""
    numbers = {symbol: number for number, symbol in enumerate(learned.symbols)}
    actions, symbols, rewards, offered = zip(*steps, strict=True)
    return Steps(*map(np.array, (actions, [numbers.get(each, NONE) for each in symbols], rewards, offered)))


def foresaw(steps: Steps, chances: Array) -> bool:
    """Whether a context predicted these steps, but for the first few of each episode."""
    late = moves_made(steps.actions == NONE) > FINDING
    return late.sum() >= FINDING and bool(
        ((chances > FORESEEN) & (steps.symbols != NONE))[late].mean() > LEAST_PREDICTED
    )
