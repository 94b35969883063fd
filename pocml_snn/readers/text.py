"""Telling a file's format, and opening one that is text."""

import codecs
import re
import zipfile
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from pocml_snn._support.errors import InputError
from pocml_snn.readers import limits
from pocml_snn.readers.notes import reading, shown, warn

# Labels and drawings are not prose, and judged as such, valid UTF-8 can lose to garbled text. So only one
# character is judged, and the library takes the first of these in which the whole file decodes.
DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "preemptive_behaviour": False,
    "steps": 1,
    "chunk_size": 1,
    "threshold": 99.0,
}
NOT_TEXT = (
    "is not text in UTF-8, UTF-16, UTF-32 or Windows-1252, nor a format that is read. "
    "If it is text, name its encoding with --encoding; if not, save it as CSV"
)
OLD_EXCEL, GZIP = b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


def _first_bytes(path: Path) -> bytes:
    """Return the start of a file, which tells its format, or say why it cannot be read."""
    try:
        if not path.is_file():
            cause = "is a folder" if path.is_dir() else "is not a plain file" if path.exists() else None
            raise InputError(f"{path} {cause or 'does not exist'}")
        with path.open("rb") as file:
            return file.read(4096)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def format_of(path: Path) -> str:
    """Return xlsx, npz, npy, mat, hdf5 or text. What a file holds counts for more than its suffix."""
    start, suffix = _first_bytes(path), path.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        with reading(path, "an .xlsx workbook or an .npz archive"), zipfile.ZipFile(path) as archive:
            limits.check_bytes(path, sum(entry.file_size for entry in archive.infolist()))
            return "npz" if any(name.endswith(".npy") for name in archive.namelist()) else "xlsx"
    if start.startswith((b"\x89HDF", b"MATLAB 7.3 MAT")) or suffix in (".nwb", ".h5", ".hdf5", ".slp"):
        return "hdf5"
    if suffix in (".pkl", ".pickle"):
        raise InputError(
            f"{path} is a pickle, which could run code and is never loaded; save it as CSV or .npz"
        )
    limits.check_bytes(path, path.stat().st_size)
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    return "mat" if start.startswith(b"MATLAB 5.0 MAT") or (suffix == ".mat" and b"\0" in start) else "text"


def _encoding_of(path: Path, content: bytes) -> str:
    if (match := charset_normalizer.from_bytes(content, **DECODING).best()) is None:
        raise InputError(f"{path} {NOT_TEXT}")
    return match.encoding


def _checked_encoding(path: Path, named: str | None, quiet: bool) -> str:
    content = path.read_bytes()
    encoding = named or _encoding_of(path, content)
    try:
        text, encoding = content.decode(encoding), codecs.lookup(encoding).name
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in {encoding} ({error}); name another with --encoding"
        ) from None
    except (LookupError, TypeError, ValueError):
        raise InputError(f"unknown encoding {named!r}; give a name such as windows-1251") from None
    limits.check_rows(path, max(text.count("\n"), text.count("\r")) - 1)
    if (zero := text.find("\0")) >= 0:
        row = text.count("\n", 0, zero) + 1
        raise InputError(
            f"{path}, row {row}: holds a zero byte, which text in {encoding} does not. If it is text, "
            "name its encoding, as in --encoding utf-16-le; if it is some other format, save it as CSV"
        )
    if encoding == "cp1252" and not (named or quiet):
        words = ", ".join(map(shown, list(dict.fromkeys(re.findall(r"[^\x00-\x7f]+[a-z]{0,20}", text)))[:3]))
        warn(f"{path} was read as cp1252, not UTF-8, which gives {words}; if that is wrong, give --encoding")
    return "utf-8-sig" if encoding == "utf-8" else encoding


def open_text(path: Path, encoding: str | None = None, *, quiet: bool = False) -> TextIO:
    """Open a file of checked size, with every kind of line ending read as a newline.

    `quiet` is for a file that is opened again, and has had its note.
    """
    if _first_bytes(path).startswith((OLD_EXCEL, GZIP)):
        raise InputError(f"{path} is compressed, or an old Excel file; unpack it, or save it as CSV or .xlsx")
    limits.check_bytes(path, path.stat().st_size)
    return path.open(encoding=_checked_encoding(path, encoding, quiet))
