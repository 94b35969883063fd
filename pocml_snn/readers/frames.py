"""What every format of track gives, and the choice of one point on one animal."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.readers.notes import listed
from pocml_snn.readers.table import header_key, tidy

USUAL_CUT = 0.6  # of the likelihood


@dataclass(frozen=True, eq=False)
class Frames:
    """A time, an (x, y) and perhaps a likelihood for each frame. `origin` says where in the file they were.

    `clock` is the name of the times, with their unit if the file gives one.
    """

    times: Array
    points: Array
    likelihoods: Array | None
    unit: str | None
    origin: str
    in_pixels: bool = False
    clock: str = "frame"


def _matches(names: Sequence[str], wanted: str | None) -> list[str]:
    """Return the names, each `part` or `animal/part`, that `wanted` spells out, or names one half of."""
    if wanted is None:
        return list(names)
    for key in (tidy, header_key):
        for halves in (lambda name: [name], lambda name: name.split("/")):
            if found := [name for name in names if key(wanted) in map(key, halves(name))]:
                return found
    raise unknown_name("body part or animal", wanted, names)


def choose(path: Path, names: Sequence[str], wanted: str | None, hint: str = "") -> str:
    found = _matches(names, wanted)
    if len(found) > 1:
        raise InputError(f"{path} tracks {listed(found)}; choose one with --body-part{hint}")
    return found[0]


def chosen_rows(path: Path, names: Sequence[str], times: Array, wanted: str | None) -> tuple[Array, str]:
    """Return the rows of one animal's part, and its name. `*` joins the tracks of an animal that was renamed."""
    known = list(dict.fromkeys(names))
    if wanted is None or wanted.partition("/")[0] != "*":
        name = choose(path, known, wanted, ", or join one animal's tracks with '*' or '*/PART'")
        return np.flatnonzero([owner == name for owner in names]), name
    chosen = set(_matches(known, wanted.partition("/")[2] or None))
    rows = np.flatnonzero([owner in chosen for owner in names])
    rows = rows[np.argsort(times[rows], kind="stable")]
    shared = np.flatnonzero(np.diff(times[rows]) == 0)
    for at in (at for at in shared if names[rows[at]] != names[rows[at + 1]]):
        raise InputError(
            f"{path}: {names[rows[at]]} and {names[rows[at + 1]]} are both seen at time {times[rows[at]]:g}, "
            "so they are not one animal; choose one with --body-part"
        )
    return rows, wanted
