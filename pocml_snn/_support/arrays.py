"""Array aliases and sizes, and the random streams that a seed gives."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pocml_snn._support.errors import InputError

Array = NDArray[Any]
NONE = -1  # in an index array: no action, no state, or a label that is not known


def power_of_two(least: float, smallest: int = 1) -> int:
    """Sizes are rounded up, so that like worlds and walks share a compiled network."""
    return max(smallest, 1 << (max(math.ceil(least), 1) - 1).bit_length())


def stream(seed: int, purpose: str, *indices: int) -> np.random.Generator:
    """Return a generator of its own for each purpose, so that a new draw changes no other."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    key = (zlib.crc32(purpose.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))


def part_of(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    """The arrays whose names begin so, without that."""
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def padded_to(values: Array, *shape: int) -> Array:
    return np.pad(values, [(0, size - now) for size, now in zip(shape, values.shape, strict=True)])
