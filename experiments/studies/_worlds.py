"""What the studies of many worlds share: agents that are told nothing, and two that are told more."""

import warnings
from typing import Any

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import ENGINES, Claim, Outcome, Row, select
from pocml_experiments.studies._unsupervised import TEST_SEEDS
from pocml_snn.toolkit import stream

SEEDS = {"rate": 10, "spiking": 3}
OTHER_WORLD = 500  # added to a seed, for other observations
EM_STARTS, EM_PASSES, RARE = 4, 25, 1e-4


def learned(
    start: pocml.CognitiveMap | None, walk: pocml.Walk, engine: str, seed: int, **parameters: Any
) -> Any:
    """Return the map after a walk without states, and the training. With no `start`, the agent is naive."""
    blank = (
        start.with_parameters(parameters)
        if start
        else pocml.CognitiveMap.unsupervised(walk, parameters, seed)
    )
    agent = pocml.Agent(blank, engine)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a short walk leaves cells short
        training = agent.learn(walk.without_states())
    return agent.map, training


def test_walk(world: pocml.World, seed: int, steps: int = 1000) -> pocml.Walk:
    return world.walk(steps, seed + TEST_SEEDS)


def accuracy(known: pocml.CognitiveMap, walk: pocml.Walk, engine: str, skip: int = 0) -> float:
    return float(pocml.Agent(known, engine).predict(walk.without_states()).correct[skip:].mean())


def _moves(world: pocml.World) -> np.ndarray:
    table, (state, action, onward) = (
        np.zeros((len(world.action_labels), *[len(world.state_labels)] * 2)),
        world.moves.T,
    )
    table[action, state, onward] = 1
    return table


def _forward(moves: np.ndarray, counts: np.ndarray, walk: pocml.Walk) -> tuple[np.ndarray, np.ndarray, float]:
    """The beliefs, the predictions and the log-likelihood along one episode from an unknown start."""
    emits, prior = counts / counts.sum(axis=1, keepdims=True), np.ones(len(counts))
    beliefs, predictions, likelihood = list[np.ndarray](), [], 0.0
    for action, seen in zip(walk.actions, walk.observations, strict=True):
        prior = prior if action < 0 else beliefs[-1] @ moves[action] + 1e-12
        joint = prior * emits[:, seen]
        beliefs.append(joint / joint.sum())
        predictions.append(prior @ emits)
        likelihood += np.log(joint.sum())
    return np.array(beliefs), np.array(predictions), likelihood


def _accuracy_of(world: pocml.World, counts: np.ndarray, test: pocml.Walk) -> float:
    return float(
        (_forward(_moves(world), counts + RARE, test)[1].argmax(axis=1) == test.observations)[1:].mean()
    )


def told_accuracy(world: pocml.World, train: pocml.Walk, test: pocml.Walk) -> float:
    """That of an agent which knows the moves, and is told its state on each step of training."""
    counts = np.zeros((len(world.state_labels), len(world.observation_labels)))
    np.add.at(counts, (train.states, train.observations), 1)  # type: ignore[arg-type]
    return _accuracy_of(world, counts, test)


def frozen_hmm_accuracy(world: pocml.World, train: pocml.Walk, test: pocml.Walk, seed: int) -> float:
    """That of a cloned HMM whose transitions are perfect and frozen, and whose emissions are fitted again by EM."""
    moves, seen, fits = _moves(world), np.eye(len(world.observation_labels))[train.observations], []
    for counts in 1 + 0.05 * stream(seed, "emissions").random((EM_STARTS, len(moves[0]), seen.shape[1])):
        for _ in range(EM_PASSES):
            beliefs, _, likelihood = _forward(moves, counts + 0.01, train)
            for row in range(len(train) - 1, 0, -1):
                leads = moves[train.actions[row]]
                beliefs[row - 1] *= leads @ (beliefs[row] / (beliefs[row - 1] @ leads + 1e-12))
            counts = beliefs.T @ seen
        fits.append((likelihood, counts))
    return _accuracy_of(world, max(fits, key=lambda fit: fit[0])[1], test)


def on_most_seeds(statement: str, criterion: str, rows: list[Row], judge: Any) -> Claim:
    """`judge` takes an engine's rows, and returns the text and whether each passes. One in ten may fail."""

    def outcome(engine: str) -> Outcome | None:
        if not (own := select(rows, engine=engine)):
            return None
        text, passed = judge(own)
        return Outcome(f"{text} ({np.sum(passed)} of {len(passed)})", bool(np.mean(passed) >= 0.9))

    return Claim(statement, criterion, {engine: outcome(engine) for engine in ENGINES})
