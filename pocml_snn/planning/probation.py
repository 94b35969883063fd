"""Floats may be a code or a measurement, and only how they recur tells which."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from pocml_snn._support.errors import InputError

LEAST_SINGLES = 128
MOST_UNSEEN = 4000  # more than an actor can have cells for


class ContinuousObservations(InputError):
    """No map of them is worth keeping."""


def _has_fractions(observation: object) -> bool:
    if isinstance(observation, np.ndarray | np.floating | float):
        values = np.asarray(observation)
        return values.dtype.kind == "f" and bool(np.any(values % 1))
    parts = list(observation.values()) if isinstance(observation, Mapping) else observation
    return isinstance(parts, list | tuple) and any(map(_has_fractions, parts))


class Probation:
    """Counts the observations with fractions that are not among the `known` labels.

    If f₁ came once and f₂ twice, about f₁²/2(f₂ + 1) are still to come. Clean values among noisy ones soon count
    towards neither, so they cannot hide the noise.
    """

    def __init__(self, known: Iterable[str]) -> None:
        self._known, self._times, self._came = set(known), Counter[str](), Counter[int]()

    def note(self, observation: object, label: str) -> None:
        if label in self._known or not _has_fractions(observation):
            return
        self._came[self._times[label]] -= 1
        self._times[label] += 1
        self._came[self._times[label]] += 1
        once, twice = self._came[1], self._came[2]
        if once >= LEAST_SINGLES and once**2 / (2 * twice + 2) > MOST_UNSEEN:
            raise ContinuousObservations(
                f"what the actor observes looks continuous: of {len(self._times):,} different observations with "
                f"fractions, {once:,} came only once. Only an actor that begins with them gets an encoder, so "
                "begin a new one, or round them"
            )
