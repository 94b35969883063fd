"""What the studies of the unsupervised protocol share: learning, and an observer who knows the world."""

import warnings
from typing import Any

import numpy as np

import pocml_snn as pocml

TEST_STEPS = 1000  # one new episode from an unknown start, with every transition scored
TEST_SEEDS, LATER_SEEDS = 10_000, 20_000  # added to a trial's seed, for walks other than its first
FOUND = 0.9  # the belief in the true place at which an agent has localised


def learn(agent: pocml.Agent, walk: pocml.Walk, epochs: int = 1) -> bool:
    """Learn from actions and observations alone. Return whether the learner said that cells ran out."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        agent.learn(walk.without_states(), epochs=epochs)
    return any("ran out" in str(note.message) for note in notes)


def new_agent(walk: pocml.Walk, engine: str, seed: int, **parameters: Any) -> pocml.Agent:
    """Return an agent with a blank map that suits the walk."""
    return pocml.Agent(pocml.CognitiveMap.unaided(walk, parameters, seed), engine)


def exact_filter(world: pocml.World, walk: pocml.Walk, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's prediction and posterior, by Bayes' rule in the true world.

    It knows the share of observations replaced at random, and that the walk picks evenly among the moves on offer.
    """
    states, symbols = len(world.state_labels), len(world.observation_labels)
    emission = (1 - noise) * np.eye(symbols)[world.observations] + noise / symbols
    offered = world.transitions >= 0
    chosen = offered / np.maximum(offered.sum(axis=1, keepdims=True), 1)
    predictions, posteriors = np.empty((len(walk), symbols)), np.empty((len(walk), states))
    for row, (action, seen) in enumerate(zip(walk.actions, walk.observations, strict=True)):
        if action < 0:
            prior = offered.any(axis=1).astype(float)
        else:
            moved = posteriors[row - 1] * chosen[:, action]
            prior = np.bincount(world.transitions[:, action] % states, moved, minlength=states)
        predictions[row] = prior @ emission / prior.sum()
        posteriors[row] = prior * emission[:, seen] / (prior @ emission[:, seen])
    return predictions, posteriors


def steps_to_localise(posteriors: np.ndarray, stands_for: np.ndarray, walk: pocml.Walk) -> float:
    """Return the mean number of moves before the belief is on the true place; all of an episode's, if it never is.

    `stands_for` holds the true state of each column of `posteriors`.
    """
    assert walk.states is not None
    found = (posteriors * (stands_for == walk.states[:, None])).sum(axis=1) > FOUND
    episodes = np.split(found, np.flatnonzero(walk.starts)[1:])
    return float(
        np.mean([int(episode.argmax()) if episode.any() else len(episode) - 1 for episode in episodes])
    )


def states_of_cells(*runs: tuple[pocml.Prediction, pocml.Walk]) -> np.ndarray:
    """Return the true state in which each cell is most active, over these walks."""
    activity = [
        prediction.posteriors.T @ np.eye(len(walk.state_labels))[walk.states] for prediction, walk in runs
    ]
    return np.sum(activity, axis=0).argmax(axis=1)
