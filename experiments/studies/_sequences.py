"""Tasks in which the next observation hangs on the past, and a score on them that holds no luck."""

import numpy as np

import pocml_snn as pocml
from pocml_experiments.studies import Row
from pocml_experiments.studies._unsupervised import TEST_SEEDS
from pocml_snn import analysis
from pocml_snn.toolkit import translate

TEST_STEPS, FINDING = 1500, 30
# Kappel, Nessler and Maass (2014), with h for their hold; Bouhadjar et al. (2022), sets I and II.
PUBLISHED = {
    "Kappel": "ABhab BAhba CDhcd DChdc",
    "Bouhadjar I": "ADBE FDBC",
    "Bouhadjar II": "ENDIJ LNDIK GJMCN FJMCI BCKHI ACKHF",
}
RANDOM = "random trials"
STEPS = {"t-maze": 5000, "laps": 5000, "cue-delay-choice": 15_000, "Kappel": 5000, "Bouhadjar I": 5000}
STEPS |= {"Bouhadjar II": 10_000, RANDOM: 10_000}
SCORE = (
    f"The shortfall is measured frozen, from an unknown start, on steps {FINDING} to {TEST_STEPS:,} of a new walk. "
    "It is the probability that an exact filter gives to its own best guess, less that which it gives to the model's."
)


def task_of(name: str, seed: int) -> pocml.Task:
    """A random set has 2 to 4 kinds of trial, with a shared stretch of 1 to 6 steps between cue and outcome."""
    if name in PUBLISHED:
        return pocml.trial_task({trial: trial for trial in PUBLISHED[name].split()})
    if name != RANDOM:
        return pocml.builtin_task(name)
    draws = np.random.default_rng(seed)
    shared, kinds = list(draws.choice(list("ABC"), 1 + seed % 6)), range(draws.integers(2, 5))
    return pocml.trial_task({f"{k}": ["start", f"cue{k}", *shared, f"outcome{k}", "end"] for k in kinds})


def scored(agent: pocml.Agent, task: pocml.Task, seed: int) -> Row:
    test = task.walk(TEST_STEPS, seed + TEST_SEEDS)
    exact, guesses = analysis.exact_filter(task, test)[0], agent.predict(test).predictions.argmax(axis=1)
    guesses = translate(guesses, agent.map.observation_labels, task.world.observation_labels)
    lost = exact.max(axis=1) - exact[np.arange(len(test)), guesses]
    return {
        "shortfall": lost[FINDING:].mean(),
        "cells": agent.map.in_use.sum() / len(task.world.state_labels),
    }
