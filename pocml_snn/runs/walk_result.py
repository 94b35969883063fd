"""The result of a run along a walk."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.analysis.session import Session
from pocml_snn.runs.outcome import Outcome
from pocml_snn.runs.result import RunResult


class Result(Outcome, RunResult):
    """`summary` is the content of summary.json, and `engines` holds an `EngineResult` by engine's name.

    `world` is `None` for a walk that came without one, and `track` is `None` unless the input was one.
    """

    _TABLE = "predictions.csv"

    def __repr__(self) -> str:
        return f"<Result: {self.summary['protocol']}, accuracy {self._scores('accuracy', '.3f')}>"

    @cached_property
    def maps(self) -> dict[str, CognitiveMap]:  # type: ignore[override]
        """Each engine's map."""
        return {name: outcome.map for name, outcome in self.engines.items()}

    @cached_property
    def sessions(self) -> dict[str, Session]:  # type: ignore[override]
        """Each engine's test."""
        return {name: outcome.session for name, outcome in self.engines.items()}

    def _rows(self) -> Iterator[Sequence[Any]]:
        yield "engine", "observed", "predicted", "probability"
        moved = ~self.test_walk.starts
        for engine, outcome in self.engines.items():
            prediction = outcome.prediction
            walk = prediction.walk or self.test_walk  # each engine's encoder has symbols of its own
            observed = [walk.observation_labels[index] for index in walk.observations[moved]]
            guesses = prediction.predictions.argmax(axis=1)[moved]
            for seen, guess, probability in zip(observed, guesses, prediction.probability, strict=True):
                yield engine, seen, prediction.observation_labels[guess], float(probability)

    def _drawers(self) -> dict[str, Callable[[], Any]]:
        from pocml_snn.runs.walk_figures import drawers_of

        return drawers_of(self)
