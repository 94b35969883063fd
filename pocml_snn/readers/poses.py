"""The HDF5 files of SLEAP and DeepLabCut."""

import pickletools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn.readers import limits
from pocml_snn.readers.frames import Frames, choose, chosen_rows
from pocml_snn.readers.notes import reading


def read_sleap(path: Path, wanted: str | None, *, analysis: bool) -> Frames:
    """Read a project (.slp) or an analysis file. A point that a person corrected replaces the predicted one."""
    sleap = import_extra("sleap_io", "sleap")
    with reading(path, "a SLEAP file"):
        # The video is never opened: its path may be an address on a network.
        if analysis:
            labels = sleap.load_analysis_h5(str(path), video=sleap.Video("unread", open_backend=False))
        else:
            labels = sleap.load_slp(str(path), open_videos=False)
        if len({id(frame.video) for frame in labels}) > 1:
            raise InputError(f"{path} holds several videos; export an analysis file for one of them")
        seen = [
            (frame.frame_idx, instance)
            for frame in sorted(labels, key=lambda frame: frame.frame_idx)
            for instance in (*frame.user_instances, *frame.unused_predictions)
        ]
        if not seen:
            raise InputError(f"{path} has no frame with a usable position")
        limits.check_rows(path, len(seen))
        nodes = labels.skeleton.node_names
        part = choose(path, nodes, wanted.rpartition("/")[2] if wanted and len(nodes) > 1 else None)
        owners = [f"{one.track.name if one.track else 'unnamed'}/{part}" for _, one in seen]
        times = np.array([frame for frame, _ in seen], dtype=float)
        rows, name = chosen_rows(path, owners, times, wanted)
        values = np.array([_point(seen[row][1], nodes.index(part)) for row in rows], dtype=float)
    return Frames(times[rows], values[:, :2], values[:, 2], "px", f"{name} in SLEAP's file", in_pixels=True)


def _point(instance: Any, node: int) -> Any:
    return (
        instance.numpy(scores=True)[node] if hasattr(instance, "score") else (*instance.numpy()[node], np.nan)
    )


def _column_names(pickled: bytes) -> Iterator[tuple[str, ...]]:
    """Pick the tuples of text out of a pickle's listing.

    pandas keeps a table's column names as a pickle, and every library that reads DeepLabCut's HDF5 loads it,
    which runs any code in it. Listing its opcodes builds nothing.
    """
    memo: dict[int, str | None] = {}
    words: list[str] = []
    last: str | None = None
    for opcode, value, _ in pickletools.genops(pickled):
        if opcode.name.endswith(("PUT", "MEMOIZE")):
            memo[len(memo) if value is None else value] = last
            continue
        if opcode.name.endswith("GET"):
            last = memo[value]  # type: ignore[index]
        else:
            last = value if opcode.name.endswith(("UNICODE", "STRING")) else None
        if last is not None:
            words.append(last)
        elif opcode.name.startswith("TUPLE"):
            yield tuple(words)
            words = []


def _frame_columns(path: Path, group: Any) -> tuple[Array, dict[tuple[str, ...], Array]]:
    """Return the index and the columns of a data frame, in either of the layouts that pandas writes."""
    columns: dict[tuple[str, ...], Array] = {}
    index = group.get("table", group.get("axis1"))
    if index is None:
        raise InputError(f"{path} is not indexed by frame, so it holds labelled images and no track")
    limits.check_rows(path, len(index))
    limits.check_bytes(path, index.nbytes)
    if "table" in group:
        table = index[:]
        for block in table.dtype.names[1:]:
            names = _column_names(bytes(index.attrs[f"{block}_kind"]))
            columns |= zip(names, table[block].T, strict=True)
        return table["index"], columns
    for block in (f"block{number}" for number in range(group.attrs["nblocks"])):
        levels = [
            group[f"{block}_items_level{level}"][:][group[f"{block}_items_label{level}"][:]]
            for level in range(group.attrs[f"{block}_items_nlevels"])
        ]
        names = (tuple(word.decode() for word in name) for name in zip(*levels, strict=True))
        columns |= zip(names, group[f"{block}_values"][:].T, strict=True)
    return index[:], columns


def read_deeplabcut(path: Path, key: str, wanted: str | None) -> Frames:
    """Read the data frame under `key`, whose columns are (scorer, perhaps individual, body part, coordinate)."""
    with reading(path, "DeepLabCut's HDF5"), import_extra("h5py", "hdf5").File(path, "r") as file:
        index, columns = _frame_columns(path, file[key])
        parts: dict[str, dict[str, Array]] = {}
        for (_, *owner, role), column in columns.items():
            parts.setdefault("/".join(owner), {})[role] = column.astype(float)
        name = choose(path, list(parts), wanted)
        times, points = index.astype(float), np.column_stack([parts[name]["x"], parts[name]["y"]])
    origin = f"{name} in DeepLabCut's table"
    return Frames(times, points, parts[name].get("likelihood"), None, origin, in_pixels=True)
