"""Whether a map fits a world, and which of its states stand for a goal."""

import warnings

import numpy as np

from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn.agents.agent import Agent
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

PROBE_STEPS, PROBE_EPISODE = 400, 100
LEAST_FIT, GOOD_FIT = 0.5, 0.8  # shares of the observations on a random walk that the map predicts
APPROACHES, APPROACH_STEPS = 16, 40


def require_fit(agent: Agent, world: World, seed: int) -> None:
    """Refuse a map that cannot predict a random walk in the world, and warn of one that does it poorly."""
    prediction = agent.predict(world.walk(PROBE_STEPS, seed, episode_steps=PROBE_EPISODE))
    score = f"it predicts {prediction.accuracy:.0%} of what a random walk there sees"
    score += "".join(f", and has no {kind} {labels[0]!r}" for kind, labels in prediction.unknown.items())
    if prediction.accuracy < LEAST_FIT or not agent.map.moves.any():
        cause = score if agent.map.moves.any() else "it has seen no move on offer"
        raise InputError(
            f"the map does not fit the world: {cause}. Check that it is the world that was learned"
        )
    if prediction.accuracy < GOOD_FIT:
        warnings.warn(f"the map fits the world poorly: {score}", stacklevel=3)


def _approaches(world: World, goal: int, seed: int) -> Walk:
    """Random episodes that end at the goal, drawn backwards from it."""
    rng, moves = stream(seed, "approaches"), world.moves
    rows: list[tuple[int, int]] = []
    for _ in range(APPROACHES):
        state = goal
        for _ in range(APPROACH_STEPS):
            if not len(ways_in := moves[moves[:, 2] == state]):
                break
            before, action, _ = rng.choice(ways_in)
            rows.append((action, state))
            state = before
        rows.append((NONE, state))
    actions, states = np.array(rows[::-1]).T
    return Walk(actions, world.observations[states], world.action_labels, world.observation_labels)


def goal_states(agent: Agent, world: World, goal: int, seed: int) -> Array:
    """Mark the map's states that stand for the world's state numbered `goal`.

    An unsupervised map's cells have no names. There the agent is led to the goal several times, seeing only
    its moves and observations, and the goal is the cells that are active on arrival.
    """
    known = agent.map.state_labels
    if agent.map.names_states:
        if (label := world.state_labels[goal]) not in known:
            raise InputError(f"the map does not fit the world: it has no state {label!r}, which is the goal")
        return np.arange(len(known)) == known.index(label)
    walk = _approaches(world, goal, seed)
    if not walk.transitions:  # nothing leads to this goal, so a trial can only start there
        return np.zeros(len(known), dtype=bool)
    on_arrival = agent.predict(walk).posteriors[np.append(walk.starts[1:], True)].mean(axis=0)
    return on_arrival > on_arrival.max() / 4
