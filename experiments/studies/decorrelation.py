"""The order in which the two kinds of trial of the cue-delay-choice task come apart, beside that in mice."""

import itertools

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import COLOURS, OTHER_COLOURS, panels
from pocml_experiments.studies import Findings, Plot, Row, Table, column, distinct, select, spread
from pocml_experiments.studies._unsupervised import TEST_SEEDS, learn
from pocml_snn import analysis, plots
from pocml_snn.toolkit import translate

TITLE = "Cue, delay, choice: the order of decorrelation"
NOTE = "The published rows are from the figure data of Sun et al. (Nature, 2025)."
ORDER = 95
TRIAL_STEPS, PROBE_TRIALS, APART = 26, 20, 0.3
# The parameters, and the trials of training and of each lesson.
LEARNERS: dict[str, tuple[Row, int, int]] = {
    "plateaus, awake": ({"replays": 0, "cells": 128}, 600, 12),
    "plateaus and replay": ({}, 100, 2),
}
FIRST_DELAY, SECOND_DELAY = range(10, 13), range(15, 18)
GREY_WALLS = (range(6), FIRST_DELAY, SECOND_DELAY, range(20, 22))
UNLIKE, SECOND, FIRST = REGIONS = ("unlike places", "before the second zone", "before the first zone")
# From the figure data of Sun et al., Nature (2025), in sprustonlab/OSM_Paper_Figures.
PUBLISHED = {
    "mice (Sun et al.)": (0.01, 0.41, 0.59, 0.06),
    "cloned HMM (Sun et al.)": (0.06, 0.35, 0.96, 0.01),
}


def trials(preset: str) -> list[Row]:
    return [
        {"learner": name, "training_trials": length if preset == "paper" else 6 * lesson, "seed": seed}
        for name, (_, length, lesson) in LEARNERS.items()
        for seed in range(10 if preset == "paper" else 1)
    ]


def regions(matrix: np.ndarray) -> dict[str, float]:
    """The mean correlation between different stretches of grey wall, and between like steps of each delay."""
    unlike = [matrix[np.ix_(near, far)].mean() for near, far in itertools.permutations(GREY_WALLS, 2)]
    like = matrix.diagonal()
    return {UNLIKE: np.mean(unlike), SECOND: like[SECOND_DELAY].mean(), FIRST: like[FIRST_DELAY].mean()}


def measure(learner: str, training_trials: int, seed: int) -> list[Row]:
    """One map learns a few trials at a time. After each lesson it is probed, frozen, on the same other trials."""
    task, (chosen, _, lesson_trials) = pocml.builtin_task("cue-delay-choice"), LEARNERS[learner]
    lesson = lesson_trials * TRIAL_STEPS
    walk = task.walk(training_trials * TRIAL_STEPS, seed)
    probe = task.walk(PROBE_TRIALS * TRIAL_STEPS, seed + TEST_SEEDS)
    agent, rows = pocml.Agent(pocml.CognitiveMap.unsupervised(walk, chosen, seed), "rate"), list[Row]()
    for first in range(0, walk.transitions, lesson):
        learn(agent, walk[first : first + lesson + 1])
        session = analysis.record_session(agent, probe)
        correlation = analysis.population_correlation(analysis.trial_activity(session), "near", "far")
        accuracy = (session.predictions.argmax(axis=1) == _as_known(probe, agent))[1:].mean()
        rows.append(
            {"trial": (first + lesson) // TRIAL_STEPS, "accuracy": accuracy} | regions(correlation.matrix)
        )
    rows[-1] |= {"matrix": correlation.matrix, "seen": correlation.seen}
    return rows


def _as_known(walk: pocml.Walk, agent: pocml.Agent) -> np.ndarray:
    return translate(walk.observations, walk.observation_labels, agent.map.observation_labels)


def trials_to_part(rows: list[Row], region: str) -> float:
    """The trials from which on one seed's correlation stays low; infinity if it ends high, or undefined."""
    high = np.flatnonzero(~(column(rows, region) < APART))
    return [*column(rows, "trial"), np.inf][high[-1] + 1 if len(high) else 0]


def _worded(when: float, digits: int) -> str:
    return f"{when:.{digits}f}" if np.isfinite(when) else "never"


def _figure(rows: list[Row]) -> Plot:
    learners = distinct(rows, "learner")
    figure, axes = panels(len(learners), 2, size=(4.6, 3.6))
    for learner, (course, final) in zip(learners, axes, strict=True):
        here = select(rows, learner=learner)
        probed, seeds = distinct(here, "trial"), distinct(here, "seed")
        for region, colour in zip(REGIONS, OTHER_COLOURS, strict=False):
            curves = np.array([column(here, region, seed=seed) for seed in seeds])
            course.plot(probed, curves.T, color=colour, linewidth=0.4, alpha=0.35)
            course.plot(
                probed, np.ma.masked_invalid(curves).mean(axis=0), color=colour, linewidth=2, label=region
            )
        course.axhline(APART, color=COLOURS["chance"], linestyle=":")
        course.set(xlabel="trials walked", ylabel="correlation, near with far", title=learner)
        lasts = [row for row in here if "matrix" in row]
        matrix = np.array([row["matrix"] for row in lasts], dtype=float).mean(axis=0)
        plots.correlation_matrix(
            analysis.PopulationCorrelation(matrix, ("near", "far"), lasts[0]["seen"]), final
        )
    figure.legend(*course.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    caption = (
        "Rate engine, unsupervised. Left: the correlation between the state cells' population vectors on near and far "
        "trials, for each seed and their mean. Right: all steps against all, after training, as a mean over seeds."
    )
    kept = [{key: row[key] for key in ("learner", "seed", "trial", "accuracy", *REGIONS)} for row in rows]
    return Plot("correlation", caption, figure, kept)


def _summary(rows: list[Row]) -> tuple[Row, list[Row]]:
    """One learner's line, and a line for each of its seeds."""
    learner, length = rows[0]["learner"], rows[0]["training_trials"]
    lasts = [row for row in rows if "matrix" in row]
    parted = [
        {region: trials_to_part(select(rows, seed=last["seed"]), region) for region in REGIONS}
        for last in lasts
    ]

    def share(region: str) -> str:
        shares = [summary(column(parted, region) / length) for summary in (np.median, np.min, np.max)]
        return "{} ({} to {})".format(*(_worded(each, 2) for each in shares))

    line = {"learner": learner} | {region: share(region) for region in REGIONS}
    line["final correlation"] = spread((column(lasts, FIRST) + column(lasts, SECOND)) / 2)
    line["seeds in the mice's order"] = (
        f"{sum(each[SECOND] < each[FIRST] for each in parted)} of {len(lasts)}"
    )
    line["final accuracy"] = spread(column(lasts, "accuracy"))
    return line, [
        {"learner": learner, "seed": last["seed"]} | {region: _worded(found[region], 0) for region in REGIONS}
        for last, found in zip(lasts, parted, strict=True)
    ]


def present(rows: list[Row]) -> Findings:
    lines, seeds = zip(
        *(_summary(select(rows, learner=name)) for name in distinct(rows, "learner")), strict=True
    )
    published = [
        dict.fromkeys(lines[0], "")
        | dict(zip(lines[0], (name, *(f"{figure:.2f}" for figure in figures)), strict=False))
        for name, figures in PUBLISHED.items()
    ]
    caption = (
        f"The share of training after which the correlation stays under {APART}: the median and range over "
        "seeds. The model's final correlation is the mean over the two delays."
    )
    lessons = "; ".join(
        f"{name}: {length} trials, {lesson} at a time" for name, (_, length, lesson) in LEARNERS.items()
    )
    method = (
        f"Training comes in lessons, each followed by any replay ({lessons}). A population "
        f"vector is the mean posterior at one step, over the whole trials of a probe {PROBE_TRIALS} trials long. "
        "The delays are steps 10 to 12 and 15 to 17. Unlike places are pairs of different stretches of grey wall. "
        "A share depends on the length of training, so only the order compares with the mice's."
    )
    each_seed = [line for some in seeds for line in some]
    tables = [
        Table("order", caption, [*lines, *published]),
        Table("trials", "For each seed, the trials walked until each correlation stayed low.", each_seed),
    ]
    return Findings(plots=[_figure(rows)], tables=tables, notes=[method])
