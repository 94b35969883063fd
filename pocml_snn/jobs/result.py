"""The result of a run, and the files that hold it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn.analysis.session import Session, session_file
from pocml_snn.cognitive_map import CognitiveMap
from pocml_snn.files import PathLike, atomic_folder, write_csv, write_json
from pocml_snn.maze import MazeRun
from pocml_snn.outcomes import Prediction, Training
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World

CHECKPOINTS = ".checkpoints"


@dataclass(frozen=True, eq=False)
class EngineResult:
    """What one engine learned, and how it predicted the test walk.

    `session` is that test as the analyses and exports take it. `maze` is for the maze task only.
    """

    map: CognitiveMap
    training: Training
    prediction: Prediction
    session: Session
    maze: MazeRun | None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`summary` is the content of summary.json, and `engines` holds an `EngineResult` by engine's name.

    `world` is `None` for a walk that came without one, and `track` is `None` unless the input was one.
    """

    summary: dict[str, Any]
    engines: dict[str, EngineResult]
    train_walk: Walk
    test_walk: Walk
    world: World | None
    track: Any

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {self.summary[name]['accuracy']:.3f}" for name in self.engines)
        return f"<Result: {self.summary['protocol']}, accuracy {scores}>"

    @property
    def trainings(self) -> dict[str, Training]:
        """Each engine's training, as `plots.learning_curves` takes them."""
        return {name: outcome.training for name, outcome in self.engines.items()}

    def _prediction_rows(self) -> Iterator[tuple[str, str, str, float]]:
        moved = ~self.test_walk.starts
        observed = [self.test_walk.observation_labels[index] for index in self.test_walk.observations[moved]]
        for engine, outcome in self.engines.items():
            prediction = outcome.prediction
            guesses = np.argmax(prediction.predictions[moved], axis=1)
            for seen, guess, probability in zip(observed, guesses, prediction.probability, strict=True):
                yield engine, seen, prediction.observation_labels[guess], float(probability)

    def save(self, folder: PathLike) -> Path:
        """Write the maps, predictions, figures and summary to a new or empty folder, and return its path."""
        from pocml_snn.jobs.figures import save_figures

        with atomic_folder(folder, allowed=[CHECKPOINTS]) as draft:
            for engine, outcome in self.engines.items():
                outcome.map.save(draft / f"map-{engine}.npz")
                outcome.session.save(draft / session_file(engine))
            header = ("engine", "observed", "predicted", "probability")
            write_csv(draft / "predictions.csv", header, self._prediction_rows())
            save_figures(self, draft)
            write_json(draft / "summary.json", self.summary)
        return Path(folder)
