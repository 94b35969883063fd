"""What a run shows as it goes: what it has read, and a bar on standard error for each engine's work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


def announce(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # which may lack a letter of a column's name
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


class _Log:
    """In a file a bar cannot be wiped, so each state of it gets a whole line."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(
    title: str, unit: str, shown: bool, late: bool = False
) -> Iterator[Callable[[int, int], None] | None]:
    """Yield what an agent takes as `progress`. A `late` bar waits before its first line, as between any two."""
    file, pause = (sys.stderr, 0.1) if sys.stderr.isatty() else (_Log(), 30)
    bar = None

    def advance(done: int, rows: int) -> None:
        nonlocal bar
        if bar is None:  # made late, so that a refusal is all that standard error shows
            bar = tqdm(
                total=rows,
                initial=done,
                desc=f"{title:8}",
                unit=f" {unit}",
                mininterval=pause,
                delay=pause * late,
                file=file,
            )
        bar.total = rows
        bar.update(done - bar.n)

    try:
        yield advance if shown else None
    finally:
        if bar is not None:
            bar.close()
