"""The result of a run in an environment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pocml_snn.analysis.session import Session
from pocml_snn.planning import ActorMap, Played
from pocml_snn.runs.result import RunResult


@dataclass(frozen=True, eq=False, repr=False)
class EnvironmentResult(RunResult):
    """`summary` is the content of summary.json, and the rest are by engine's name.

    `episodes[engine][part]` lists what was `Played` in "train" and in "test". A session is of the test.
    """

    summary: dict[str, Any]
    maps: dict[str, ActorMap]
    sessions: dict[str, Session]
    episodes: dict[str, dict[str, list[Played]]]

    _TABLE = "episodes.csv"

    def __repr__(self) -> str:
        return f"<EnvironmentResult: mean test reward {self._scores('mean_test_reward')}>"

    def _rows(self) -> Iterator[Sequence[Any]]:
        yield "engine", "part", "episode", *Played._fields
        for engine, parts in self.episodes.items():
            for part, episodes in parts.items():
                yield from ((engine, part, number, *episode) for number, episode in enumerate(episodes))

    def _drawers(self) -> dict[str, Callable[[], Any]]:
        return {"rewards": self._rewards}

    def _rewards(self) -> Any:
        from pocml_snn.plots import COLOURS, episode_rewards, panels

        figure, (axes,) = panels(1, 2, size=(4.6, 3.2), sharey=True, width_ratios=(3, 1))
        for ax, part, title in zip(
            axes, ("train", "test"), ("learning and exploring", "frozen"), strict=True
        ):
            for engine, parts in self.episodes.items():
                episode_rewards(parts[part], ax, colour=COLOURS[engine], label=engine)
            ax.set_title(title)
            ax.label_outer()
        axes[0].legend(frameon=False)
        return figure
