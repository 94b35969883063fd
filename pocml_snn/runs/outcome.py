"""What a run along a walk found."""

from dataclasses import dataclass
from typing import Any

from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.analysis.session import Session
from pocml_snn.model.outcomes import Prediction, Training
from pocml_snn.planning.two_tunnels import MazeRun
from pocml_snn.worlds.walk import Walk
from pocml_snn.worlds.world import World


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
class Outcome:
    """What a run found: all that its figures and files are made from."""

    summary: dict[str, Any]
    engines: dict[str, EngineResult]
    train_walk: Walk
    test_walk: Walk
    world: World | None
    track: Any

    @property
    def trainings(self) -> dict[str, Training]:
        """Each engine's training, as `plots.learning_curves` takes them."""
        return {name: outcome.training for name, outcome in self.engines.items()}
