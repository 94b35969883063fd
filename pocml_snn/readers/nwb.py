"""The position series of an NWB file."""

from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.errors import InputError, import_extra
from pocml_snn.readers import limits
from pocml_snn.readers.arena import placeholders
from pocml_snn.readers.clocks import NWB_CLOCK
from pocml_snn.readers.frames import Frames, choose
from pocml_snn.readers.notes import reading


def _series_of(path: Path, file: Any) -> dict[str, Any]:
    behavior = import_extra("pynwb.behavior", "nwb")
    spatial = [
        item
        for item in file.objects.values()
        if isinstance(item, behavior.SpatialSeries)
        and not isinstance(item.parent, behavior.CompassDirection | behavior.EyeTracking)
    ]
    names = [item.name for item in spatial]
    series = {
        item.name if names.count(item.name) == 1 else f"{item.parent.name}/{item.name}": item
        for item in spatial
    }
    if not series:
        raise InputError(f"{path} has no position series (a SpatialSeries)")
    return (
        series if len(series) == len(spatial) else {f"{item.name}/{item.object_id}": item for item in spatial}
    )


def read_nwb(path: Path, wanted: str | None) -> Frames:
    """Read one series, in its unit. A series with one coordinate has y = 0."""
    with reading(path, "an NWB file"), import_extra("pynwb", "nwb").NWBHDF5IO(path, "r") as reader:
        known = _series_of(path, reader.read())
        name = choose(path, sorted(known), wanted)
        series = known[name]
        limits.check_rows(path, len(series.data))
        stored = np.array(
            series.data[:, :2] if series.data.ndim == 2 else series.data[:][:, None], dtype=float
        )
        stored[placeholders(stored)] = np.nan  # the tracker's marks for "lost" do not survive the conversion
        points = np.zeros((len(stored), 2))
        points[:, : stored.shape[1]] = stored * series.conversion + series.offset
        times, unit = np.array(series.get_timestamps()[:], dtype=float), str(series.unit)
        # As ndx-pose keeps it. PyNWB shows it only if the file or the session has that extension.
        confidence = getattr(series, "confidence", series.data.parent.get("confidence"))
        likelihoods = None if confidence is None else np.array(confidence[:], dtype=float).ravel()
    for kind, values in (("times", times), ("confidences", likelihoods)):
        if values is not None and values.shape != (len(points),):
            raise InputError(f"{path} has {len(points):,} positions, but {values.size:,} {kind}")
    in_pixels = unit.startswith(("px", "pix"))
    return Frames(times, points, likelihoods, unit, f"the series {name}", in_pixels, clock=NWB_CLOCK)
