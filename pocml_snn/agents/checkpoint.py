"""Checkpoints, from which an interrupted run resumes."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pocml_snn import migrations
from pocml_snn._support.archive import read_archive, write_archive
from pocml_snn._support.arrays import Array, part_of
from pocml_snn._support.errors import FolderTaken
from pocml_snn._support.files import PathLike, plain
from pocml_snn._support.provenance import made_by

FORMAT = migrations.CHECKPOINT_FORMAT
SECONDS_BETWEEN = 5.0
MOST_OVERHEAD = 0.02  # the share of a run that saving may take


def digest_of(described: Any, *arrays: Array) -> str:
    digest = hashlib.sha256(json.dumps(plain(described)).encode())
    for values in arrays:
        digest.update(np.ascontiguousarray(values).tobytes())
    return digest.hexdigest()


class Identity(NamedTuple):
    """A run's inputs. Parameters are kept by name, so that one added later does not make it another run."""

    digest: str
    parameters: Any


class Checkpoint:
    """The file of one engine's run, with what it held when it was opened."""

    def __init__(self, path: PathLike) -> None:
        self.path, self._due = Path(path), time.monotonic() + SECONDS_BETWEEN
        found = self.path.exists()
        self.header, self._arrays = read_archive(path, "checkpoint", FORMAT) if found else ({}, {})
        self.format: int = self.header.get("format", FORMAT)
        self.begun: int = self.header.get(
            "begun", self.format
        )  # the format under whose defaults its run began

    def is_of(self, run: Identity) -> bool:
        """Whether this run may go on from it."""
        named = plain(type(run.parameters)().as_dict()) | migrations.checkpoint_parameters(self.header)
        return not self.header or (self.header.get("run"), named) == (
            run.digest,
            plain(run.parameters.as_dict()),
        )

    def refusal(self) -> FolderTaken:
        return FolderTaken(
            f"{self.path} is the checkpoint of a run with other inputs; repeat that run, or remove it"
        )

    def resume(self, run: Identity, tally: dict[str, Any], record: Any = None) -> dict[str, Array]:
        """Put what is stored into the tally, and return the engine's state. From now on the file is this run's."""
        if self.header and self.header.get("record") != (record := json.loads(json.dumps(plain(record)))):
            raise self.refusal()
        before, now = self.header.get("made_by", {"code": None} if self.header else {}), made_by()
        if changed := [name for name in before if before[name] != now.get(name)]:
            warnings.warn(
                f"resuming from {self.path}, though the model's {' and '.join(changed)} "
                f"{'have' if changed[1:] else 'has'} changed since it was written; remove it for a run of one version",
                stacklevel=5,
            )
        going_on = not migrations.begins_again(self.header)
        arrays, self._arrays = self._arrays if going_on else {}, {}
        tally |= self.header.get("tally", {}) if going_on else {}
        for name, values in part_of(arrays, "tally.").items():
            tally[name] = [values] if isinstance(tally.get(name), list) else values
        self.header = {"run": run.digest, "parameters": plain(run.parameters.as_dict()), "made_by": now}
        self.header |= {"begun": self.begun} | ({"record": record} if record else {})
        self._due = time.monotonic() + SECONDS_BETWEEN
        return part_of(arrays, "state.")

    def save_if_due(
        self, snapshot: Callable[[], Mapping[str, Array]], tally: dict[str, Any], *, finished: bool
    ) -> None:
        began = time.monotonic()
        if began < self._due and not (finished and self.path.exists()):
            return
        arrays = {f"state.{name}": values for name, values in snapshot().items()}
        numbers = {name: value for name, value in tally.items() if not isinstance(value, np.ndarray | list)}
        for name in tally.keys() - numbers:
            arrays[f"tally.{name}"] = (
                np.concatenate(tally[name]) if isinstance(tally[name], list) else tally[name]
            )
        write_archive(
            self.path, "checkpoint", FORMAT, self.header | {"tally": numbers}, arrays, overwrite=True
        )
        self._due = time.monotonic() + max(SECONDS_BETWEEN, (time.monotonic() - began) / MOST_OVERHEAD)
