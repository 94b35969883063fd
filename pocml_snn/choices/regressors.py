"""Leads the agent and its rivals along an animal's visits, and gathers what they say before each move."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from pocml_snn._support.arrays import NONE, Array
from pocml_snn.choices.habits import Habits, QLearning
from pocml_snn.choices.rule import Choices
from pocml_snn.choices.visits import Visit
from pocml_snn.planning import ActorMap
from pocml_snn.planning.following import Follower
from pocml_snn.worlds.walk import Walk

Arrive = Callable[[Visit], dict[str, Array]]


def without_map(actions: int) -> Arrive:
    habits, learner = Habits(), QLearning(actions)
    return lambda visit: habits.arrive(visit) | learner.arrive(visit)


@contextmanager
def with_map(
    start: ActorMap, engine: str, backend: str = "auto", *, rewarded: bool, senses_of: Walk | None = None
) -> Iterator[Arrive]:
    """An actor sums reward and bonus in one wave. To weigh them apart, a twin that gets no reward plans the bonus."""
    with ExitStack() as stack:
        twins = [
            stack.enter_context(Follower(start, engine, backend, exploring=exploring, senses_of=senses_of))
            for exploring in (True, False)[: 1 + rewarded]
        ]
        curious, own = twins[0], twins[-1]

        def arrive(visit: Visit) -> dict[str, Array]:
            for twin, reward in zip(twins, (0.0, visit.reward), strict=False):
                twin.arrive(visit.action, visit.observation, reward, visit.ends, visit.offered)
            each = np.ones(len(visit.offered))
            found = {
                "value": own.lead if rewarded else 0 * each,
                "bonus": curious.lead,
                "worth": own.worth if rewarded else 0 * each,
                "own_bonus": curious.bonus,
                "surprise": own.surprise * each,
                "entropy": own.entropy * each,
            }
            return {name: values[visit.offered] for name, values in found.items()}

        yield arrive


def gathered(
    visits: Sequence[Visit], arrive: Arrive, progress: Callable[[int, int], object] | None = None
) -> dict[str, Array]:
    """Each regressor, with an entry for each move on offer before each move made."""
    said = []
    for row, visit in enumerate(visits):
        found = arrive(visit)
        if row + 1 < len(visits) and visits[row + 1].action != NONE:
            names = list(found)
            said.append(np.array(list(found.values())))
        if progress:
            progress(row + 1, len(visits))
    return dict(zip(names, np.hstack(said), strict=True))


def choices_of(visits: Sequence[Visit], first_tested: int) -> Choices:
    """The moves made, with no regressors yet."""
    rows = np.flatnonzero([visit.action != NONE for visit in visits])
    offers = [np.flatnonzero(visits[row - 1].offered) for row in rows]
    taken = np.concatenate([own == visits[row].action for row, own in zip(rows, offers, strict=True)])
    return Choices(
        rows, rows >= first_tested, np.array(list(map(len, offers))), np.concatenate(offers), taken
    )
