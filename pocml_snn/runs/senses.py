"""What changes in a run whose walks have senses: each engine is scored on its own encoder's symbols."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.agents.agent import Agent
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.senses import is_users
from pocml_snn.analysis.agreement import agreement_of, compared
from pocml_snn.analysis.senses import scores_of_labels
from pocml_snn.components import encoder
from pocml_snn.model.counts import dense
from pocml_snn.model.outcomes import Prediction
from pocml_snn.runs.plan import Plan
from pocml_snn.worlds.walk import Walk

LEAST_SAME = 0.9  # the share of the test's rows on which two encoders must agree


def as_symbols(plan: Plan, agent: Agent) -> Plan:
    """The plan as a trained agent has it."""
    if plan.train.senses is None:
        return plan
    return replace(plan, train=agent.encode(plan.train), test=agent.encode(plan.test))


def encoder_figures(plan: Plan, coded: Plan, prediction: Prediction) -> dict[str, Any]:
    if plan.train.senses is None:
        return {}
    figures: dict[str, Any] = {"symbols_in_use": len(np.unique(coded.train.observations))}
    if min(len(walk.observation_labels) for walk in (plan.train, plan.test)) < 2:
        return figures | {"label_accuracy": None, "label_recognition": None}
    return figures | scores_of_labels(plan.train, coded.train, plan.test, prediction)


def _widened(values: Array, labels: Sequence[str], every: list[str]) -> Array:
    wide = np.zeros((len(values), len(every)))
    wide[:, [every.index(label) for label in labels]] = values
    return wide


def _symbols(walk: Walk | None) -> Array:
    assert walk is not None
    return walk.observations


def agreement_with_encoders(
    start: CognitiveMap, maps: Sequence[CognitiveMap], tests: Sequence[Prediction]
) -> dict[str, Any]:
    """As `agreement_of`, where two encoders may have found different symbols."""
    same = float(np.mean(_symbols(tests[0].walk) == _symbols(tests[1].walk)))
    if same < LEAST_SAME:
        rule = start.parameters.encoder_rule
        advice = f". Compare the text and the twin of encoder_rule {rule.name!r}"
        warnings.warn(
            f"the engines have parted: their encoders give {same:.0%} of the test's rows the same symbol"
            + advice * is_users(rule),
            stacklevel=4,
        )
    every = list(dict.fromkeys(label for each in tests for label in each.observation_labels))
    wide_maps = [
        replace(
            each,
            memory=_widened(dense(each.memory), each.observation_labels, every),
            observation_labels=tuple(every),
        )
        for each in maps
    ]
    wide_tests = [
        replace(
            each,
            predictions=_widened(each.predictions, each.observation_labels, every),
            observed=np.array([*map(every.index, each.observation_labels), -1])[each.observed],
        )
        for each in tests
    ]
    figures = agreement_of(start, wide_maps, wide_tests)
    before = encoder.grown(start).extras["encoder"] if encoder.has_encoder(start) else 0.5
    correlation, error = compared(*(encoder.grown(each).extras["encoder"] - before for each in maps))
    own = {"encoder_correlation": correlation, "encoder_error": error, "same_symbols": same}
    return figures | own | {"parted": figures["parted"] or same < LEAST_SAME}
