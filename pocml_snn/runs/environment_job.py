"""A run in a Gymnasium environment: learn from its rewards, and then play it frozen."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.errors import InputError, import_extra
from pocml_snn._support.files import atomic_folder, plain
from pocml_snn.agents.checkpoint import Identity, digest_of
from pocml_snn.planning import Actor, ActorMap, ContinuousObservations, action_count
from pocml_snn.plasticity.twin_source import twin_digest
from pocml_snn.runs.diagnosis import warn_of_poor_play, warn_of_unsought_states
from pocml_snn.runs.folder import CHECKPOINTS, checkpoint_file
from pocml_snn.runs.job import Bar, Job
from pocml_snn.runs.options import Options, rules_of
from pocml_snn.runs.packing import packed
from pocml_snn.runs.practice import Practice
from pocml_snn.runs.result import EnvironmentResult, map_file

STEPS, TEST_EPISODES = 5000, 20


def _environment(name: str, arguments: Mapping[str, Any]) -> Any:
    gymnasium = import_extra("gymnasium", "gymnasium")
    import_extra("pocml_snn.environments", "gymnasium")  # registers ours
    try:
        return gymnasium.make(name, **arguments)
    except Exception as error:  # an environment may refuse its arguments with any kind
        cause = " ".join(str(error).split(" was raised from the environment creator")[0].split())
        hint = " One from another package is named as MODULE:ID." * isinstance(
            error, gymnasium.error.UnregisteredEnv
        )
        raise InputError(
            f"cannot make the environment {name!r}: {type(error).__name__}: {cause}{hint}"
        ) from None


class EnvironmentJob(Job[Practice]):
    def __init__(self, options: Options, folder: Path | None) -> None:
        super().__init__(options, folder)
        self._steps = STEPS if options.steps is None else options.steps
        self._test_episodes = TEST_EPISODES if options.test_episodes is None else options.test_episodes
        self._named = {
            "env": options.env,
            "env_args": json.loads(json.dumps(plain(dict(options.env_args or {})), default=repr)),
        }
        self._practices: list[Practice] = []
        saved = options.map if isinstance(options.map, ActorMap | None) else ActorMap.load(options.map)
        # Each engine has an environment of its own, and the first also tells the actions.
        self._unplayed = [self._make()]
        start = saved or Actor(action_count(self._unplayed[0]), "rate").map
        self.start = replace(start.with_parameters(options.parameters), seed=options.seed)
        self.require_own_checkpoints(self._identity)

    def _make(self) -> Any:
        return _environment(self.options.env, self.options.env_args or {})

    def _identity(self, engine: str) -> Identity:
        chosen = self.start_for(engine).parameters
        twins = [twin_digest(rule) for rule in rules_of(chosen).values() if engine == "rate"]
        return Identity(digest_of([engine, twins, self.inputs_digest()]), chosen)

    def inputs_digest(self) -> str:
        learned = [packed(self.start)] if self.start.rows else []
        return digest_of([self._named, self._steps, self._test_episodes, self.options.seed], *learned)

    def describe(self) -> str:
        return f"Environment: {self.options.env}, {len(self.start.action_labels):,} actions"

    @contextmanager
    def _keeping_maps(self) -> Iterator[None]:
        """A refusal part of the way does not cost what was learned, unless no map of that input is of use."""
        try:
            yield
        except InputError as error:
            useless = isinstance(error, ContinuousObservations)
            if useless and not self.start.rows and self._practices[-1].actor.frozen:
                error = InputError(
                    f"the observations are continuous, which {self._steps:,} steps of learning were too few to show; "
                    "give more steps, so that the actor gets an encoder"
                )
            actors = [] if useless else [each.actor for each in self._practices]
            if self.folder is None:
                raise error from None
            learned = {
                map_file(each.engine): each.map for each in actors if each.map.all_rows > self.start.all_rows
            }
            if learned:
                with atomic_folder(self.folder, allowed=[CHECKPOINTS]) as draft:
                    for name, actor_map in learned.items():
                        actor_map.save(draft / name)
            for practice in self._practices:  # the same call would only be refused again
                checkpoint_file(self.folder, practice.actor.engine).unlink(missing_ok=True)
            if not learned:
                raise error from None
            files = " and ".join(str(self.folder / name) for name in learned)
            raise InputError(f"{error}. What was learned is saved as {files}") from None

    def run_engine(self, engine: str, checkpoint: Path | None, bar: Bar) -> Practice:
        start, backend = self.start_for(engine), self.options.backend
        with closing(self._unplayed.pop() if self._unplayed else self._make()) as env:
            practice = Practice(start, engine, backend, checkpoint, self._identity(engine))
            self._practices.append(practice)
            with self._keeping_maps(), closing(practice):
                if len(practice.episodes["test"]) < max(self._test_episodes, 1):
                    with bar(engine, "steps", late=True) as progress:
                        practice.learn(env, self._steps, progress)
                with bar("test", "episodes", late=True) as progress:
                    practice.test(env, self._test_episodes, progress)
        return practice

    def figures(self, engine: str, found: Practice) -> dict[str, Any]:
        train, test, learned = found.episodes["train"], found.episodes["test"], found.actor.map
        warn_of_poor_play(engine, train, test)
        warn_of_unsought_states(engine, learned)
        return {
            "mean_test_reward": np.mean([episode.reward for episode in test]) if test else None,
            "mean_test_steps": np.mean([episode.steps for episode in test]) if test else None,
            "test_episodes": len(test),
            "stopped_test_episodes": sum(episode.ended == "stopped" for episode in test),
            "train_steps": sum(episode.steps for episode in train),
            "train_episodes": len(train),
            "cells_in_use": sum(own.cells for own in learned.each_context()),
            "contexts": learned.contexts,
            "seconds": found.seconds,
        } | (
            {"symbols_in_use": len({each.observation for each in learned.symbols[1:]})}
            if learned.encoder
            else {}
        )

    def facts(self, outcomes: dict[str, Practice]) -> dict[str, Any]:
        return self._named

    def result(self, summary: dict[str, Any], outcomes: dict[str, Practice]) -> EnvironmentResult:
        return EnvironmentResult(
            summary,
            {engine: found.actor.map for engine, found in outcomes.items()},
            {engine: session for engine, found in outcomes.items() if (session := found.session)},
            {engine: found.episodes for engine, found in outcomes.items()},
        )
