"""A run's output folder, which is its own from the start."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from pocml_snn._support.errors import FolderTaken
from pocml_snn._support.files import PathLike, atomic_file, require_free_folder

CHECKPOINTS = ".checkpoints"
SAVING = f"{CHECKPOINTS}/saving"  # names the run whose files and figures are being written


def checkpoint_file(folder: Path, engine: str) -> Path:
    return folder / CHECKPOINTS / f"{engine}.npz"


def _require_free_or_unfinished(out: PathLike) -> Path:
    return Path(out) if Path(out, SAVING).is_file() else require_free_folder(out, allowed=[CHECKPOINTS])


@contextmanager
def claimed(out: PathLike) -> Iterator[Path]:
    """Keep other runs out of a free folder. A run that fails leaves only its checkpoints, if it has any."""
    folder = _require_free_or_unfinished(out)
    inner = folder / CHECKPOINTS
    made = [inner, *(place for place in inner.parents if not place.exists())]
    inner.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(inner / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise FolderTaken(f"another run is writing in {folder}; choose another folder") from None
    try:
        with lock:
            _require_free_or_unfinished(folder)  # its owner may have just finished
            yield folder
        for leftover in (inner, *folder.glob(".draft-*")):  # drafts of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
    finally:
        with suppress(OSError):
            if list(folder.iterdir()) == [inner]:  # nothing was saved, so there is nothing to finish
                (folder / SAVING).unlink(missing_ok=True)
            (inner / "lock").unlink(missing_ok=True)
            for place in made:
                place.rmdir()


def require_own(folder: Path, run: str) -> None:
    """Refuse a folder in which another run was stopped while it wrote."""
    if (mark := folder / SAVING).is_file() and mark.read_text() != run:
        require_free_folder(folder, allowed=[CHECKPOINTS])


def finish(folder: Path, run: str, save: Callable[[Path], object]) -> None:
    """Save a run's results. After a stop in mid-save, what is missing is added, and nothing is overwritten."""
    stopped = (folder / SAVING).is_file()
    with atomic_file(folder / SAVING, overwrite=True) as draft:
        draft.write_text(run)
    if not stopped:
        save(folder)
        return
    shutil.rmtree(again := folder / CHECKPOINTS / "again", ignore_errors=True)
    save(again)
    for path in again.iterdir():
        if not (folder / path.name).exists():
            path.replace(folder / path.name)
