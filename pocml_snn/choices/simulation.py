"""Simulated animals, which choose by a known rule."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, stream
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.choices.comparison import OF_MAP
from pocml_snn.choices.habits import CHAINS, Q_NAMES
from pocml_snn.choices.regressors import with_map, without_map
from pocml_snn.choices.rule import ChoiceRule
from pocml_snn.choices.visits import Visit, offers_in
from pocml_snn.planning import Actor
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import MOST_STEPS, World


def simulate(
    world: World,
    rule: ChoiceRule,
    steps: int,
    seed: int = 0,
    *,
    rewards: Mapping[Any, float] | None = None,
    episode_steps: int | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Walk:
    """Return the walk of an animal that learns on the rate engine, and draws each move by the rule.

    The rule may weigh `value`, `bonus`, the `BIASES`, a chain such as `turns_2`, or a Q-learner's tables, such as
    `q_value_0.3_0.9` and `q_bonus_0.3_0.9` for that rate and discount. An episode starts at a random state. It is
    over at a dead end, after `episode_steps`, or on reaching one of the states in `rewards`, which gives their sizes.
    """
    for name in rule.weights.keys() - (known := (*OF_MAP, *CHAINS, *sum(Q_NAMES, ()))):
        raise unknown_name("regressor", name, known)
    as_number("lapse", rule.lapse, 0, 1)
    steps = as_number("steps", steps, 1, MOST_STEPS, whole=True)
    longest = steps if episode_steps is None else as_number("episode_steps", episode_steps, 1, MOST_STEPS)
    labels, random = tuple(sorted(world.action_labels)), stream(seed, "simulated choices")
    offers, pays = (
        list(offers_in(world, labels).values()),
        {world.index(s): x for s, x in (rewards or {}).items()},
    )
    if not (origins := [state for state, own in enumerate(offers) if own.any() and state not in pays]):
        raise InputError("the world has no state with a move, and no reward, to start from")
    rows, left = list[tuple[int, int, float]](), 0
    with ExitStack() as stack:
        sources = [without_map(len(labels))]
        if rule.weights.keys() & {"value", "bonus"}:
            start = Actor(labels, "rate", parameters, seed=seed).map
            sources.append(stack.enter_context(with_map(start, "rate", rewarded=bool(pays))))
        while steps or left:
            if not left:
                action, state, left = NONE, int(random.choice(origins)), min(longest, steps) + 1
            seen, reward = world.observation_labels[world.observations[state]], pays.get(state, 0.0)
            visit = Visit(action, seen, world.state_labels[state], reward, False, offers[state])
            said = {name: values for arrive in sources for name, values in arrive(visit).items()}
            rows.append((action, state, reward))
            if left := (left - 1) * (state not in pays and bool(visit.offered.any())):
                (moves,) = visit.offered.nonzero()
                action, steps = (
                    int(random.choice(moves, p=rule.chances(said, np.array([len(moves)])))),
                    steps - 1,
                )
                state = int(world.transitions[state, world.action_labels.index(labels[action])])
    actions, states, paid = map(np.array, zip(*rows, strict=True))
    seen_and_true = world.observations[states], labels, world.observation_labels, states, world.state_labels
    return Walk(actions, *seen_and_true, signals={"reward": paid} if pays else {})
