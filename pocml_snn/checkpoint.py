"""Checkpoints, from which an interrupted run resumes to the same result."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn.archive import read_archive, write_archive
from pocml_snn.arrays import Array
from pocml_snn.engines.feed import Feed
from pocml_snn.engines.interface import Engine
from pocml_snn.errors import InputError
from pocml_snn.files import PathLike, plain

FORMAT = 1
SECONDS_BETWEEN = 5.0
MOST_OVERHEAD = 0.02  # the share of a run that saving may take


def _identity(feed: Feed, engine: str) -> str:
    start = feed.map
    described = [
        engine,
        feed.length,
        vars(feed.terms),
        start.parameters.as_dict(),
        start.seed,
        start.transitions,
    ]
    digest = hashlib.sha256(json.dumps(plain(described)).encode())
    # Rounded, since the first phases come from a matrix product whose last bits depend on the threads used.
    weights = [values.astype(np.float32) for values in (start.theta, start.psi, start.memory)]
    for values in (*weights, feed.actions, feed.observations, feed.teacher):
        digest.update(np.ascontiguousarray(values).tobytes())
    return digest.hexdigest()


class Checkpoint:
    def __init__(self, path: PathLike, feed: Feed, engine: str) -> None:
        self.path, self._identity = Path(path), _identity(feed, engine)
        self._due = time.monotonic() + SECONDS_BETWEEN
        self._stored: tuple[dict[str, Any], dict[str, Array]] | None = None
        if self.path.exists():
            self._stored = read_archive(self.path, "checkpoint", FORMAT)
            if self._stored[0].get("run") != self._identity:
                raise InputError(
                    f"{self.path} is the checkpoint of a run with other inputs; repeat that run, or remove it"
                )

    def resume(self, engine: Engine, tally: dict[str, Any]) -> None:
        """Put the stored state, if there is one, into the engine and the tally."""
        self._due = time.monotonic() + SECONDS_BETWEEN
        if self._stored:
            (header, arrays), self._stored = self._stored, None
            tally.update(
                header["tally"], **{name[6:]: a for name, a in arrays.items() if name.startswith("tally.")}
            )
            engine.restore({name[6:]: values for name, values in arrays.items() if name.startswith("state.")})

    def save_if_due(self, engine: Engine, tally: dict[str, Any], *, finished: bool) -> None:
        began = time.monotonic()
        if began < self._due and not (finished and self.path.exists()):
            return
        arrays = {f"state.{name}": values for name, values in engine.snapshot().items()}
        arrays |= {f"tally.{name}": value for name, value in tally.items() if isinstance(value, np.ndarray)}
        numbers = {name: value for name, value in tally.items() if not isinstance(value, np.ndarray)}
        header = {"run": self._identity, "tally": numbers}
        write_archive(self.path, "checkpoint", FORMAT, header, arrays, overwrite=True)
        self._due = time.monotonic() + max(SECONDS_BETWEEN, (time.monotonic() - began) / MOST_OVERHEAD)
