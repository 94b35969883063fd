"""A map or a session as the bytes of its file, so that one checkpoint holds it together with what goes with it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pocml_snn._support.arrays import Array

Stored = TypeVar("Stored")


def packed(stored: Any) -> Array:
    with tempfile.TemporaryDirectory(prefix="pocml-") as scratch:
        stored.save(path := Path(scratch, "packed.npz"))
        return np.fromfile(path, np.uint8)


def unpacked(content: Array, load: Callable[[Path], Stored]) -> Stored:
    with tempfile.TemporaryDirectory(prefix="pocml-") as scratch:
        content.tofile(path := Path(scratch, "packed.npz"))
        return load(path)
