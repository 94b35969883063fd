"""What the result of any run has, and the files that hold it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pocml_snn._support.files import PathLike, atomic_folder, save_figure, write_csv, write_json
from pocml_snn.runs.folder import CHECKPOINTS


def map_file(engine: str) -> str:
    return f"map-{engine}.npz"


class RunResult(ABC):
    """`summary` is the content of summary.json, and `maps` and `sessions` are by engine's name."""

    summary: dict[str, Any]
    maps: dict[str, Any]
    sessions: dict[str, Any]
    _TABLE: ClassVar[str]

    @abstractmethod
    def _rows(self) -> Iterator[Sequence[Any]]:
        """The table's header, and then its rows."""

    @abstractmethod
    def _drawers(self) -> dict[str, Callable[[], Any]]:
        """What draws each figure, by name. Matplotlib is slow to import, so it is imported here."""

    def _scores(self, figure: str, form: str = ".3g") -> str:
        scores = {engine: self.summary[engine][figure] for engine in self.maps}
        return ", ".join(f"{name} {'none' if x is None else format(x, form)}" for name, x in scores.items())

    def save(self, folder: PathLike) -> Path:
        """Write the maps, sessions, table and summary to a new or empty folder, and return its path.

        The figures follow once those are safe, and one that fails is a warning.
        """
        with atomic_folder(folder, allowed=[CHECKPOINTS]) as draft:
            for engine, learned in self.maps.items():
                learned.save(draft / map_file(engine))
            for session in self.sessions.values():
                session.save(draft / session.file_name)
            rows = self._rows()
            write_csv(draft / self._TABLE, next(rows), rows)
            write_json(draft / "summary.json", self.summary)
        for name, draw in self._drawers().items():
            save_figure(draw, Path(folder, f"{name}.png"), Path(folder, f"{name}.pdf"), dpi=200)
        return Path(folder)
