"""What a kind of input supplies to the runner."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Generic, TypeVar

from pocml_snn.agents.checkpoint import Checkpoint, Identity
from pocml_snn.model.damage import OF_CIRCUIT, damage_in
from pocml_snn.model.engine import ENGINES
from pocml_snn.runs.folder import checkpoint_file
from pocml_snn.runs.options import Options
from pocml_snn.runs.result import RunResult

Found = TypeVar("Found")
Bar = Callable[..., AbstractContextManager[Callable[[int, int], None] | None]]  # `progress_bar`, shown or not


class Job(ABC, Generic[Found]):
    """A run's inputs, read and checked. `start` is the map that it starts from. `Found` is one engine's outcome."""

    start: Any
    protocol = "unsupervised"

    def __init__(self, options: Options, folder: Path | None) -> None:
        self.options, self.folder = options, folder

    def damage_spared(self, engine: str) -> list[str]:
        """Beside spikes, the rate engine is the baseline without the damage that only a circuit can suffer."""
        return damage_in(self.start.parameters, OF_CIRCUIT) if engine == "rate" else []

    def start_for(self, engine: str) -> Any:
        return self.start.with_parameters(dict.fromkeys(self.damage_spared(engine), 0))

    def require_own_checkpoints(self, identity: Callable[[str], Identity]) -> None:
        """Refuse another run's now, though its engine may train last, or not at all."""
        for engine in ENGINES:
            kept = self.folder and Checkpoint(checkpoint_file(self.folder, engine))
            if kept and kept.header and not kept.is_of(identity(engine)):
                raise kept.refusal()

    @abstractmethod
    def inputs_digest(self) -> str:
        """Tells this run's inputs from any other's."""

    @abstractmethod
    def describe(self) -> str:
        """What was read, so that a misread file shows before the training."""

    @abstractmethod
    def run_engine(self, engine: str, checkpoint: Path | None, bar: Bar) -> Found:
        """Train, or go on from the checkpoint, and test."""

    @abstractmethod
    def figures(self, engine: str, found: Found) -> dict[str, Any]:
        """The engine's entry in the summary. It warns if they show a failure."""

    def agreement(self, spiking: Found, rate: Found) -> dict[str, Any] | None:
        return None

    @abstractmethod
    def facts(self, outcomes: dict[str, Found]) -> dict[str, Any]:
        """The summary's entries that are of no one engine."""

    @abstractmethod
    def result(self, summary: dict[str, Any], outcomes: dict[str, Found]) -> RunResult: ...
