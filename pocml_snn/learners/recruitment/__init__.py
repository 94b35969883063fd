"""Recruitment: builds a map from actions and observations alone, a cell for each place that binding leads to."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn.learners.paper import POPULATIONS, Paper
from pocml_snn.learners.paper.blank import random_map
from pocml_snn.learners.recruitment import growth
from pocml_snn.learners.recruitment.gate_names import GATE_NAMES
from pocml_snn.learners.recruitment.parameters import RecruitmentParameters
from pocml_snn.learners.recruitment.rate import RecruitmentRate
from pocml_snn.learners.recruitment.rules import own_rules
from pocml_snn.learners.recruitment.spiking import RecruitmentSpiking
from pocml_snn.learners.recruitment.state import blank_extras
from pocml_snn.model.engine import Engine, Input
from pocml_snn.model.learner import Population
from pocml_snn.model.map import AnyMap, Map, labels_met, numbered
from pocml_snn.worlds.walk import Walk

# The pseudo-count is below the leak, so that a wrong place is dropped at once; real noise is in the counts.
FILTERING = {"pseudo_count": 1e-4, "floor": 3.5}


def _innate_actions(count: int, parameters: RecruitmentParameters, seed: int) -> Array:
    """Return random embeddings, at right angles while there is room, and far longer than the kernel is wide."""
    drawn = stream(seed, "innate actions").normal(size=(count, parameters.dimensions))
    room = min(drawn.shape)
    drawn[:room] = np.linalg.qr(drawn[:room].T).Q.T
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True) * np.sqrt(18 / parameters.alpha)


class Recruitment(Paper):
    """A map that it has learned is used as the paper's is, so its own engines run in learning only."""

    name = "recruitment"
    protocols: ClassVar[tuple[str, ...]] = ("unsupervised",)
    parameters = RecruitmentParameters
    inputs = Paper.inputs | {
        "transitions": Input("those that the map has learned from, for schedules", whole=True)
    }
    populations = POPULATIONS | {
        "gate_cells": Population(lambda _: GATE_NAMES, only_in_learning=True),
        "confidence_cell": Population(lambda _: ["confidence"], only_in_learning=True),
        "remap_cell": Population(lambda _: ["remap"], only_in_learning=True),
    }

    def blank(self, source: Any, parameters: Any, seed: int, protocol: str) -> Map:
        """No cell is in use. The map's size depends on the walk's length and number of symbols only."""
        own_rules(parameters)
        actions, observations = labels_met(source, "action"), labels_met(source, "observation")
        growing = tuple(name for name in ("cells", "features") if getattr(parameters, name) is None)
        cells = parameters.cells or growth.suited_cells(len(source), len(observations))
        features = growth.suited_features(cells, parameters.dimensions)
        parameters = parameters.with_defaults(
            FILTERING | {"cells": cells, "features": features, "steps_per_slot": 128}
        )
        blank = random_map(numbered(cells, "cell"), actions, observations, parameters, seed, protocol)
        innate = _innate_actions(len(actions), parameters, seed) @ blank.projection.T
        return replace(blank, psi=innate, extras=blank_extras(innate, cells), growing=growing)

    def suited_to(self, start: AnyMap, walk: Walk) -> AnyMap:
        """Gain the cells that all its walks together, and those in use, call for."""
        if "cells" not in start.growing or not growth.may_grow(start):
            return super().suited_to(start, walk)
        seen = {*start.observation_labels, *(labels_met(walk, "observation") if walk.senses is None else ())}
        cells = growth.suited_cells(start.transitions + len(walk), len(seen), start.in_use.sum())
        return self.grown(start, cells) if cells > len(start.theta) else start

    def obstacle(self, learned: Map) -> str | None:
        return f"all {len(learned.theta):,} cells are in use" if learned.in_use.all() else None

    def grown(self, start: AnyMap, cells: int) -> AnyMap:
        return growth.grown(start, cells)

    def without_observations(self, start: AnyMap) -> AnyMap:
        return replace(start, extras={n: 0 * v if n == "noise" else v for n, v in start.extras.items()})

    def rate(self, weights: Map, learning: bool) -> Engine:
        if not learning:
            return super().rate(weights, learning)
        return RecruitmentRate(weights)

    def spiking(self, weights: Map, learning: bool, backend: str) -> Engine:
        if not learning:
            return super().spiking(weights, learning, backend)
        return RecruitmentSpiking(weights, backend)
