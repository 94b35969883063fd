"""Writing files and folders whole or not at all."""

import csv
import json
import math
import os
import re
import shutil
import tomllib
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.errors import FolderTaken, InputError

PathLike = str | os.PathLike[str]
EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}  # journals refuse Type 3


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")


@contextmanager
def atomic_file(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a draft path that becomes `path` once the block has succeeded."""
    target = Path(path)
    if target.is_dir() or (target.exists() and not overwrite):
        raise InputError(f"{target} already exists; choose another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(target)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk names no file
            raise OSError(
                error.errno, error.strerror, re.sub(r"\.draft-\w{8}[/\\]", "", str(target))
            ) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def require_free_folder(path: PathLike, allowed: Sequence[str] = ()) -> Path:
    """Refuse a folder that holds anything but `allowed`, or that cannot be written."""
    folder = Path(path)
    if folder.is_dir() and any(
        entry.name not in allowed and not entry.name.startswith(".draft-") for entry in folder.iterdir()
    ):
        raise FolderTaken(f"{folder} already holds files; choose a new or empty folder")
    nearest = next(place for place in (folder.absolute(), *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write in {folder}: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write in {folder}: {nearest} is read-only")
    return folder


@contextmanager
def atomic_folder(path: PathLike, allowed: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a draft folder whose files move into `path` once all have been written."""
    folder = require_free_folder(path, allowed)
    folder.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(folder / "results")
    draft.mkdir()
    try:
        yield draft
        for entry in sorted(draft.iterdir()):
            entry.replace(folder / entry.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def figure_or_warning(name: str) -> Iterator[None]:
    """Results come first, so a failure to draw is only a warning."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in a script that the font lacks
            yield
    except Exception as error:
        warnings.warn(f"{name} was not drawn: {type(error).__name__}: {error}", stacklevel=4)


def save_figure(draw: Callable[[], Any], *paths: Path, dpi: int = 150, overwrite: bool = False) -> None:
    """Write the figure that `draw` returns, if any. A failure is only a warning."""
    from matplotlib import rc_context  # late, since it is slow to import

    with figure_or_warning(paths[0].name), rc_context(EDITABLE_TEXT):
        figure = draw()
        for path in paths if figure else ():
            with atomic_file(path, overwrite=overwrite) as draft:
                figure.savefig(draft, dpi=dpi)


def plain(value: Any) -> Any:
    """Convert to what strict JSON holds: no arrays, and null for NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def read_toml(path: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}") from None


def write_json(path: PathLike, content: Any, *, overwrite: bool = False) -> None:
    """Write strict JSON, whole or not at all."""
    with atomic_file(path, overwrite=overwrite) as draft:
        draft.write_text(json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def spreadsheet_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and re.match(r"'*\s*[=+\-@]", cell) and not re.fullmatch(r"[+-][\d.]+", cell):
        return "'" + cell
    return cell


def write_csv(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]], *, overwrite: bool = False
) -> None:
    """Write a table, whole or not at all, in which text stays text in a spreadsheet."""
    with (
        atomic_file(path, overwrite=overwrite) as draft,
        draft.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(spreadsheet_text, header))
        writer.writerows(map(spreadsheet_text, row) for row in rows)
