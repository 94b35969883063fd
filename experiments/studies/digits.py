"""A 5 × 5 world seen as noisy handwritten digits, learned with no labels and no states."""

from collections import Counter
from dataclasses import replace

import numpy as np

import pocml_snn as pocml
from pocml_experiments.report.style import panels
from pocml_experiments.studies import (
    ENGINES,
    Claim,
    Findings,
    NotRun,
    Outcome,
    Plot,
    Row,
    Table,
    column,
    select,
    spread,
)
from pocml_experiments.studies._unsupervised import TEST_SEEDS, TEST_STEPS
from pocml_snn import analysis

TITLE = "A world seen as noisy digits"
NOTE = (
    "The encoder keeps about three symbols for a digit, and the links must learn which a place can show; with too "
    "short a walk they learn parts of it by heart. The longer walk's length was chosen on seeds from 100 up."
)
ORDER = 96
SIDE, CLASSES, NOISE = 5, 8, 0.2
RUNS = (("rate", 7000, 10), ("spiking", 7000, 3), ("rate", 3000, 5))  # with the steps, and the count of seeds
MOST_SHORTFALL, SHARE_OF_SEEDS = 0.05, 0.9
SHOWN = 12  # images in a row of the figure
SHOWN_KINDS = {"seen": "seen in the test", "prototypes": "the most used prototypes"}
COLUMNS = {
    "label_accuracy": "next class",
    "centroid_filter": "exact filter on nearest centroid",
    "centroid_lookup": "lookup table on nearest centroid",
    "label_recognition": "this class, by the encoder",
    "centroid_recognition": "this class, by nearest centroid",
}


def trials(preset: str) -> list[Row]:
    if preset == "quick":
        return [{"engine": "rate", "side": 3, "steps": 1800, "seed": 0}]
    return [
        {"engine": engine, "side": SIDE, "steps": steps, "seed": seed}
        for engine, steps, seeds in RUNS
        for seed in range(seeds)
    ]


def _nearest_centroid(train: pocml.Walk, *walks: pocml.Walk) -> list[pocml.Walk]:
    """Each walk as a classifier reports it, which is told the classes of the training images."""
    classes = np.unique(train.observations)
    centroids = np.array(
        [train.signals["senses"][train.observations == digit].mean(axis=0) for digit in classes]
    )
    distances = (np.square(walk.signals["senses"][:, None] - centroids).sum(axis=(2, 3)) for walk in walks)
    pairs = zip(walks, distances, strict=True)
    return [replace(walk, observations=classes[each.argmin(axis=1)], signals={}) for walk, each in pairs]


def _baselines(world: pocml.World, train: pocml.Walk, test: pocml.Walk) -> Row:
    taught, told = _nearest_centroid(train, train, test)
    errors = float(np.mean(taught.observations != train.observations))
    filtered = analysis.exact_filter(world, told, max(errors * CLASSES / (CLASSES - 1), 1e-3))[0]
    table = np.zeros((CLASSES, len(world.action_labels), CLASSES))
    np.add.at(table, (taught.observations[:-1], train.actions[1:], train.observations[1:]), 1)
    looked_up = table[told.observations[:-1], test.actions[1:]].argmax(axis=1)
    return {
        "centroid_recognition": np.mean(told.observations == test.observations),
        "centroid_filter": np.mean(filtered.argmax(axis=1)[1:] == test.observations[1:]),
        "centroid_lookup": np.mean(looked_up == test.observations[1:]),
    }


def measure(engine: str, side: int, steps: int, seed: int) -> list[Row]:
    world = pocml.grid(side).relabelled(CLASSES, seed)
    walks = (
        world.walk(steps, seed).without_states(),
        world.walk(TEST_STEPS, seed + TEST_SEEDS).without_states(),
    )
    try:
        train = pocml.with_digits(walks[0], NOISE, seed)
    except pocml.InputError as missing:
        raise NotRun(f"{missing}.") from None
    test = pocml.with_digits(walks[1], NOISE, seed, held_out=True)
    unlabelled = replace(train, observations=np.zeros(len(train), dtype=int), observation_labels=("image",))
    agent = pocml.Agent(pocml.CognitiveMap.unsupervised(unlabelled, seed=seed), engine)
    agent.learn(unlabelled)
    prototypes = list(analysis.prototypes(agent.map).values())
    row: Row = analysis.label_scores(agent, train, test) | _baselines(world, train, test)
    return [
        row
        | {
            "shortfall": row["centroid_filter"] - row["label_accuracy"],
            "symbols": len(np.unique(agent.encode(test).observations)),
            "carried_by": agent.map.carried_by,
            "cells": int(agent.map.in_use.sum()),
            "seen": test.signals["senses"][:SHOWN].round(3),
            "prototypes": np.round(prototypes[: 2 * SHOWN], 3),
        }
    ]


def _outcome(rows: list[Row], engine: str) -> Outcome | None:
    if not len(shortfalls := column(rows, "shortfall", engine=engine, steps=rows[0]["steps"])):
        return None
    good = int((shortfalls <= MOST_SHORTFALL).sum())
    text = f"{spread(shortfalls)}; {good} of {len(shortfalls)} seeds"
    return Outcome(text, good >= SHARE_OF_SEEDS * len(shortfalls))


def _line(rows: list[Row]) -> Row:
    carriers = Counter(row["carried_by"] for row in rows)
    return {
        "engine": rows[0]["engine"],
        "steps": rows[0]["steps"],
        "seeds": len(rows),
        "carried by": ", ".join(f"{name} ({count})" for name, count in carriers.most_common()),
        **{title: spread(column(rows, name)) for name, title in COLUMNS.items()},
        "largest shortfall": f"{column(rows, 'shortfall').max():.3f}",
        "symbols": spread(column(rows, "symbols"), 1),
        "state cells": spread(column(rows, "cells"), 1),
    }


def _images(row: Row) -> Plot:
    figure, axes = panels(2, size=(7.5, 1.25), height_ratios=[1, 2])
    for (ax,), (kind, title) in zip(axes, SHOWN_KINDS.items(), strict=True):
        spare = -len(row[kind]) % SHOWN
        tiles = np.pad(row[kind], ((0, spare), (0, 1), (0, 1)), constant_values=np.nan)
        ax.imshow(
            np.vstack([np.hstack(line) for line in tiles.reshape(-1, SHOWN, 9, 9)]),
            cmap="Greys",
            vmin=-0.3,
            vmax=1.2,
        )
        ax.set_title(title, loc="left", fontsize=9)
        ax.set_axis_off()
    pixels = [
        {"kind": kind, "number": number} | {f"pixel{at}": value for at, value in enumerate(np.ravel(image))}
        for kind in SHOWN_KINDS
        for number, image in enumerate(row[kind])
    ]
    caption = f"The first images of the test, and the encoder's weights ({row['engine']} engine, seed {row['seed']})."
    return Plot("images", caption, figure, pixels)


def present(rows: list[Row]) -> Findings:
    kinds = dict.fromkeys((row["engine"], row["steps"]) for row in rows)
    groups = [select(rows, engine=engine, steps=steps) for engine, steps in kinds]
    claim = Claim(
        f"After {rows[0]['steps']:,} images, the next class is predicted nearly as well as nearest centroid allows.",
        f"at most {MOST_SHORTFALL} below an exact filter on its classes, on {SHARE_OF_SEEDS:.0%} of the seeds",
        {engine: _outcome(rows, engine) for engine in ENGINES},
    )
    caption = (
        f"Unsupervised, in a {rows[0]['side']} × {rows[0]['side']} world, and pixel "
        f"noise of {NOISE}. The test is {TEST_STEPS:,} steps from an unknown start, on images that training never "
        "showed. The classifier is told the training images' classes, and the exact filter is also told the world."
    )
    every_seed = [{name: value for name, value in row.items() if not isinstance(value, list)} for row in rows]
    return Findings(
        [claim],
        [_images((select(rows, engine="spiking") or rows)[0])],
        [Table("accuracy", caption, list(map(_line, groups))), Table("seeds", "Every seed.", every_seed)],
        ["The images are by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository), from scikit-learn."],
    )
