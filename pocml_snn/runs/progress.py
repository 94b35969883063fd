"""A bar on standard error, for one engine's work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


class _Log:
    """In a file a bar cannot be wiped, so each state of it gets a whole line."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(title: str, unit: str, shown: bool) -> Iterator[Callable[[int, int], None] | None]:
    """Yield what an agent takes as `progress`."""
    file, pause = (sys.stderr, 0.1) if sys.stderr.isatty() else (_Log(), 30)
    bar = None

    def advance(done: int, rows: int) -> None:
        nonlocal bar
        if bar is None:  # made late, so that a refusal is all that standard error shows
            bar = tqdm(
                total=rows, initial=done, desc=f"{title:8}", unit=f" {unit}", mininterval=pause, file=file
            )
        bar.total = rows
        bar.update(done - bar.n)

    try:
        yield advance if shown else None
    finally:
        if bar is not None:
            bar.close()
