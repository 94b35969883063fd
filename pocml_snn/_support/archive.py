"""Stored files: .npz archives of plain arrays, with a JSON header that gives their kind and format."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike, atomic_file, plain

MOST_BYTES = 8 * 2**30


def write_archive(
    path: PathLike,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    overwrite: bool = False,
) -> None:
    text = json.dumps(plain({"kind": kind, "format": version, **header}))
    content: dict[str, Any] = {"header": np.frombuffer(text.encode(), dtype=np.uint8), **arrays}
    with atomic_file(path, overwrite=overwrite) as draft, draft.open("wb") as file:
        np.savez(file, **content)


class _Unfit(Exception):
    """The file may be sound, but is not one that we could have written."""


def _arrays(file: BinaryIO) -> dict[str, Array]:
    if not b"PK".startswith(file.read(2)):
        raise _Unfit("it is not an .npz archive")
    with zipfile.ZipFile(file) as archive:
        if "header.npy" not in archive.namelist():
            raise _Unfit("it is an archive without this program's header")
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise _Unfit(f"it would unpack to more than {MOST_BYTES // 2**30} GB")
        arrays = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end
    return arrays


def read_archive(
    path: PathLike, kind: str, newest: int, others: Mapping[str, int] = {}
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the arrays, or say plainly why the file is not of this kind.

    `others` has the newest format of each further kind that will do.
    """
    try:
        file = open(path, "rb")  # noqa: SIM115 (its errors are worded apart from those of the content)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with file:
            arrays = _arrays(file)
        header = dict(json.loads(arrays.pop("header").tobytes()))
    except _Unfit as error:
        raise InputError(f"{path} is not a {kind} file: {error}") from None
    except MemoryError:
        raise
    except Exception:  # zipfile and NumPy raise a dozen kinds of error on damaged input
        raise InputError(f"{path} is not a whole {kind} file: it is cut short or damaged") from None
    if header.get("kind") not in (kind, *others):
        raise InputError(f"{path} holds a {header.get('kind')}, not a {kind}")
    if header.get("format") not in range(1, (newest := others.get(header["kind"], newest)) + 1):
        raise InputError(
            f"{path} has format {header.get('format')!r}; this release reads up to format {newest}"
        )
    return header, arrays
