"""A tracker's export, in whichever format, as a walk."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn._support.files import PathLike
from pocml_snn.readers.binning import Extent, Track, bin_positions, check_grid, first_step_back
from pocml_snn.readers.frames import USUAL_CUT, Frames
from pocml_snn.readers.notes import listed, reading
from pocml_snn.readers.nwb import read_nwb
from pocml_snn.readers.poses import read_deeplabcut, read_sleap
from pocml_snn.readers.table import checked_columns
from pocml_snn.readers.text import format_of
from pocml_snn.readers.track_tables import read_table_frames


def _hdf5_reader(path: Path) -> Callable[[str | None], Frames] | None:
    """Return the reader for the program that wrote an HDF5 file, or `None` if it holds plain arrays."""
    nwb = path.suffix.lower() == ".nwb"
    with (
        reading(path, "an HDF5 file"),
        import_extra("h5py", "nwb" if nwb else "hdf5").File(path, "r") as file,
    ):
        if nwb or "nwb_version" in file.attrs:
            return partial(read_nwb, path)
        if "track_occupancy" in file or "pred_points" in file:
            return partial(read_sleap, path, analysis="track_occupancy" in file)
        keys = [key for key in file if "pandas_type" in file[key].attrs]
    if len(keys) > 1 and "df_with_missing" not in keys:
        raise InputError(f"{path} holds the tables {listed(keys)}; save the one to read as a file of its own")
    return partial(read_deeplabcut, path, keys[0] if len(keys) == 1 else "df_with_missing") if keys else None


def _frames(
    path: Path, columns: Mapping[str, str], body_part: str | None, encoding: str | None, cut: float | None
) -> Frames:
    reader = _hdf5_reader(path) if format_of(path) == "hdf5" else None
    if reader is None:
        return read_table_frames(path, columns, body_part, encoding, cut)
    if columns:
        raise InputError(f"{path} has no columns to name; choose what to follow with --body-part")
    frames = reader(body_part)
    if (index := first_step_back(frames.times)) is not None:
        raise InputError(f"{path}: time goes backwards at sample {index}")
    return frames


def _doubtful(path: Path, likelihoods: Array | None, cut: float | None) -> Array | None:
    if likelihoods is None or np.isnan(likelihoods).all():
        if cut:
            raise InputError(f"{path} has no likelihood column to cut; in a table, name it with --column")
        return None
    # Real scores pass 1, but not by this much.
    if cut is None and (highest := np.nanmax(likelihoods)) > 10:
        raise InputError(
            f"{path}: likelihoods reach {highest:g}, so the usual cut of {USUAL_CUT} does not fit; "
            "give one with --likelihood, or 0 to keep every frame"
        )
    return likelihoods < (USUAL_CUT if cut is None else cut)  # a point that a person placed has no score


def _corrected(frames: Frames) -> Frames:
    """Where a frame has a predicted point and one with no score, keep the latter, which a person placed."""
    if frames.likelihoods is None:
        return frames
    scored = ~np.isnan(frames.likelihoods)
    placed = ~scored & np.isfinite(frames.points).all(axis=1)
    _, frame, counts = np.unique(frames.times, return_inverse=True, return_counts=True, equal_nan=False)
    kept = placed | ~((counts == 2) & (np.bincount(frame, placed) == 1))[frame]
    return replace(
        frames, times=frames.times[kept], points=frames.points[kept], likelihoods=frames.likelihoods[kept]
    )


def read_frames(
    path: Path, columns: object, body_part: object, likelihood: float | None, encoding: str | None
) -> tuple[Frames, Array | None]:
    """Return a file's frames, and which of them are less likely than the cut."""
    if likelihood is not None and not (isinstance(likelihood, Real) and 0 <= likelihood < math.inf):
        raise InputError(f"likelihood must be a number, 0 or more, not {likelihood!r}")
    wanted = None if body_part is None else str(body_part)
    frames = _corrected(_frames(path, checked_columns(columns), wanted, encoding, likelihood))
    return frames, _doubtful(path, frames.likelihoods, likelihood)


def read_track(
    path: PathLike,
    *,
    bins: int | tuple[int, int],
    columns: Mapping[str, str] | None = None,
    body_part: str | None = None,
    likelihood: float | None = None,
    extent: Extent | None = None,
    encoding: str | None = None,
) -> Track:
    """Read a tracker's export, and turn it into a walk on `bins` × `bins` bins.

    The file is a table or named arrays (roles `time`, `x`, `y`, `likelihood`, `animal` and `body_part`,
    which `columns` maps to other names), DeepLabCut's, SLEAP's or NWB. `body_part` chooses among several
    parts, animals (`mouse1/nose`) or series. Frames below `likelihood` (0.6 by default) are left out.
    `extent` is the arena's (x_min, x_max, y_min, y_max); by default it is the range of the whole track.
    `encoding` names that of a text file, if it is not UTF-8, UTF-16, UTF-32 or Windows-1252.

    DeepLabCut's HDF5 needs the extra `hdf5`, SLEAP's `.slp` and HDF5 `sleap`, and an NWB `SpatialSeries` `nwb`. The
    `body_part` `*/nose` joins the tracks of an animal that was renamed, unless two overlap. Any unit of length or
    time gives the same walk, and times may be `h:mm:ss` or ISO dates. Rows that share a tick of a coarse clock are
    spread evenly within it.

    `bins=(10, 1)` suits a linear track. Bins are numbered row by row from the smallest x and the largest y. Each
    step is decided from its own frame and earlier ones, but faulty frames and the arena are judged from the whole
    track.
    """
    path = Path(path)
    check_grid(bins, extent)
    frames, doubtful = read_frames(path, columns, body_part, likelihood, encoding)
    track = bin_positions(
        frames.times, frames.points, bins, extent, path, doubtful, frames.unit, frames.in_pixels
    )
    return replace(track, origin=frames.origin)
