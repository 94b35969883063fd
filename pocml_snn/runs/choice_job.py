"""A run along an animal's walk, which predicts each of its moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import write_csv
from pocml_snn.agents.checkpoint import digest_of
from pocml_snn.choices import BIASES, ChoiceFit
from pocml_snn.choices.comparison import fitted_rules
from pocml_snn.choices.regressors import choices_of, gathered, with_map, without_map
from pocml_snn.choices.visits import Visit, visits_of
from pocml_snn.planning import Actor
from pocml_snn.runs.inputs import task_of, walk_of
from pocml_snn.runs.job import Bar, Job
from pocml_snn.runs.options import Options
from pocml_snn.runs.result import RunResult

FEWEST_FITTED, FEWEST_SCORED = 20, 5
OF_MOVES = ("value", "bonus", "worth", "own_bonus")


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceResult(RunResult):
    """`summary` is the content of summary.json, and `fits` holds a `choices.ChoiceFit` by engine's name."""

    summary: dict[str, Any]
    fits: dict[str, ChoiceFit]
    action_labels: tuple[str, ...]
    _visits: list[Visit]

    _TABLE = "choices.csv"

    def __repr__(self) -> str:
        bits = (f"{engine} {self.summary[engine]['bits_per_choice']:.3f}" for engine in self.fits)
        return f"<ChoiceResult: bits per choice {', '.join(bits)}>"

    def _rows(self) -> Iterator[Sequence[Any]]:
        names = ("surprise", "entropy", *OF_MOVES)
        yield (
            "engine",
            "part",
            "taken",
            "offered",
            "probability",
            "step",
            "episode",
            "state",
            "reward",
            *names,
        )
        episodes = np.cumsum([visit.action == NONE for visit in self._visits]) - 1
        for engine, fit in self.fits.items():
            own = fit.choices
            numbers = np.column_stack([fit.chances, *(own.regressors[name] for name in names)])[own.taken]
            for row, tested, offered, (chance, *said) in zip(
                own.rows, own.held_out, own.offered, numbers.tolist(), strict=True
            ):
                origin, visit = self._visits[row - 1 : row + 1]
                move = "test" if tested else "train", self.action_labels[visit.action], offered, chance
                yield engine, *move, row, episodes[row], origin.place, visit.reward, *said

    def _offers(self) -> Iterator[Sequence[Any]]:
        yield "engine", "step", "action", "taken", "probability", *(names := (*OF_MOVES, *BIASES))
        for engine, fit in self.fits.items():
            own = fit.choices
            numbers = np.column_stack([fit.chances, *(own.regressors[name] for name in names)]).tolist()
            for row, action, taken, said in zip(
                own.rows.repeat(own.offered), own.actions, own.taken, numbers, strict=True
            ):
                yield engine, row, self.action_labels[action], int(taken), *said

    def _write_own(self, folder: Path) -> None:
        write_csv(folder / "offers.csv", next(rows := self._offers()), rows)


class ChoiceJob(Job[ChoiceFit]):
    def __init__(self, options: Options, folder: Path | None) -> None:
        super().__init__(options, folder)
        task = task_of(options, options.seed)
        self._world = task.world if task else None
        sources = [each for each in (options.walk, options.test_walk) if each is not None]
        walks = [walk_of(source, options, self._world) for source in sources]
        self._train = walks[0] if len(walks) > 1 else walks[0].split()[0]
        self._visits, labels = visits_of(walks, self._world)
        if not any(walk.transitions for walk in walks):
            raise InputError("the walk has no moves, so there is no choice to fit")
        self._choices = choices = choices_of(self._visits, len(self._train))
        if choices.fitted.sum() < FEWEST_FITTED or choices.scored.sum() < FEWEST_SCORED:
            raise InputError(
                f"the walk has {choices.fitted.sum()} moves to fit and {choices.scored.sum()} to test with more than "
                f"one on offer, and a fit needs {FEWEST_FITTED} and {FEWEST_SCORED}"
                + ". Without a world, only the moves made from a state are on offer there"
                * (task is None)
            )
        self.start = Actor(labels, "rate", options.parameters, seed=options.seed).map
        self._rewards = sum(visit.reward != 0 for visit in self._visits)
        self._in_rates: ChoiceFit | None = None

    def inputs_digest(self) -> str:
        visits = [[str(visit.observation), visit.place, visit.reward] for visit in self._visits]
        own = self._choices
        return digest_of([visits, self.options.seed], own.actions, own.taken, own.held_out)

    def describe(self) -> str:
        own, source = self._choices, "the world's" if self._world else "those made from each state"
        return (
            f"Walk: {len(own.rows):,} moves, {self._rewards:,} with a reward. The moves on offer are {source}\n"
            f"Choices: {own.fitted.sum():,} to fit, and {own.scored.sum():,} held out"
        )

    def _followed(self, engine: str, bar: Bar) -> dict[str, Any]:
        how: Any = {"rewarded": self._rewards > 0, "senses_of": self._train}
        with (
            with_map(self.start_for(engine), engine, self.options.backend, **how) as arrive,
            bar(engine, "steps") as progress,
        ):
            return gathered(self._visits, arrive, progress)

    def run_engine(self, engine: str, checkpoint: Path | None, bar: Bar) -> ChoiceFit:
        if self._in_rates is None:
            rivals = gathered(self._visits, without_map(len(self.start.action_labels)))
            choices = replace(self._choices, regressors=rivals | self._followed("rate", bar))
            self._in_rates = ChoiceFit(choices, fitted_rules(choices))
        if engine == "rate":
            return self._in_rates
        regressors = {**self._in_rates.choices.regressors, **self._followed(engine, bar)}
        return ChoiceFit(replace(self._choices, regressors=regressors), self._in_rates.rules)

    def figures(self, engine: str, found: ChoiceFit) -> dict[str, Any]:
        figures = found.figures()
        if engine == "spiking" and self._in_rates:
            apart = abs(found.chances - self._in_rates.chances)
            figures["bits_in_rates"] = self._in_rates.bits("map")[0]
            figures["choice_tv"] = apart.sum() / 2 / (self._choices.offered > 1).sum()
        return figures

    def facts(self, outcomes: dict[str, ChoiceFit]) -> dict[str, Any]:
        own = self._choices
        return {
            "train_choices": own.fitted.sum(),
            "test_choices": own.scored.sum(),
            "chains": next(iter(outcomes.values())).chains(),
        }

    def result(self, summary: dict[str, Any], outcomes: dict[str, ChoiceFit]) -> ChoiceResult:
        return ChoiceResult(summary, outcomes, self.start.action_labels, self._visits)
