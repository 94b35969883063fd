"""One engine's play in an environment, which a checkpoint lets it go on with."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array, stream
from pocml_snn.agents.checkpoint import Checkpoint, Identity
from pocml_snn.agents.recording import BYTES_PER_SPIKE, Record
from pocml_snn.analysis.gathering import joined, session_of
from pocml_snn.analysis.session import Session
from pocml_snn.learners.bare import WAKING_STEPS
from pocml_snn.planning import Actor, ActorMap, ContinuousObservations, Played, longest_episode, play
from pocml_snn.runs.packing import packed, unpacked

Progress = Callable[[int, int], None] | None
ENDINGS = ("stopped", "truncated", "terminated")
POPULATIONS = ("state_cells", "observation_cells", "prediction_cells", "action_cells")


class _Overseen:
    """An environment that keeps what it last returned, since `play` reports episodes only when all are over."""

    def __init__(self, env: Any) -> None:
        self._env, self.began = env, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self, **options: Any) -> Any:
        self.began = True
        return self._env.reset(**options)

    def step(self, action: int) -> Any:
        self.last = self._env.step(action)
        return self.last


def _as_rows(episodes: list[Played]) -> Array:
    return np.array([(each.steps, each.reward, ENDINGS.index(each.ended)) for each in episodes], dtype=float)


def _as_episodes(rows: Any) -> list[Played]:
    return [Played(int(steps), float(reward), ENDINGS[int(ended)]) for steps, reward, ended in rows]


class Practice:
    """An environment cannot be restored, so the episode in which a run was stopped counts as `stopped`.

    Learning goes on from the map with a new episode. In the test, that episode is left out, and another is played.
    """

    def __init__(
        self, start: ActorMap, engine: str, backend: str, checkpoint: Path | None, run: Identity
    ) -> None:
        self._checkpoint, tally = checkpoint and Checkpoint(checkpoint), {"seconds": 0.0}
        state = self._checkpoint.resume(run, tally) if self._checkpoint else {}
        # A file holds no Python, so the twins of a user's rules come from the call.
        learned = (
            replace(unpacked(state["map"], ActorMap.load), parameters=start.parameters) if state else start
        )
        self.actor = Actor(learned, engine, backend=backend)
        self.episodes = {part: _as_episodes(state.get(part, ())) for part in ("train", "test")}
        self._sessions = [unpacked(state["session"], Session.load)] if "session" in state else []
        self.seconds, self._began = tally["seconds"], perf_counter()
        self._train_seed, self._test_seed = map(
            int, stream(start.seed, "environment").integers(2**31, size=2)
        )
        self._start, self._resumed = start, bool(state)

    def close(self) -> None:
        self.actor.close()

    def _snapshot(self) -> dict[str, Array]:
        state = {"map": packed(self.actor.map)} | {
            part: _as_rows(each) for part, each in self.episodes.items()
        }
        return state | ({"session": packed(self.session)} if self._sessions else {})

    def _save_if_due(self, *, finished: bool) -> None:
        if self._checkpoint:
            self._checkpoint.save_if_due(self._snapshot, {"seconds": self.seconds}, finished=finished)

    def _count_seconds(self) -> None:
        before, self._began = self._began, perf_counter()
        self.seconds += self._began - before

    def learn(self, env: Any, steps: int, progress: Progress) -> None:
        """Play what is left of so many steps, and freeze."""
        overseen, episodes = _Overseen(env), self.episodes["train"]
        done = sum(episode.steps for episode in episodes)

        def count_step() -> None:
            nonlocal done
            so_far = Played(0, 0.0, "stopped") if overseen.began else episodes.pop()
            _, reward, terminated, truncated, _ = overseen.last
            ended = "terminated" if terminated else "truncated" if truncated else "stopped"
            episodes.append(Played(so_far.steps + 1, so_far.reward + float(np.sum(reward)), ended))
            overseen.began, done = False, done + 1
            self._count_seconds()
            self._save_if_due(finished=done == steps)
            if progress:
                progress(done, steps)

        seed = self._train_seed + self.actor.map.all_rows  # a map goes on with new episodes
        try:
            play(self.actor, overseen, steps=steps - done, seed=seed, progress=count_step)
        except ContinuousObservations:
            if self._start.rows or not self._resumed:
                raise
            # It was stopped before its encoder was made, which takes the first observations, and a map has none.
            self.close()
            self.actor = Actor(self._start, self.actor.engine, backend=self.actor.backend)
            self._resumed = False
            episodes.clear()
            return self.learn(env, steps, progress)
        self.actor.freeze(progress and (lambda searched, rows: progress(steps + searched, steps + rows)))
        self._count_seconds()
        self._save_if_due(finished=True)

    def test(self, env: Any, episodes: int, progress: Progress) -> None:
        """Play what is left of so many episodes."""
        longest, played = longest_episode(env, self.episodes["train"]), self.episodes["test"]
        learned, seed = self.actor.map, self._test_seed + len(played)
        # A cell fires at most three times in a step, and has a prior and a posterior, among as many spare ones.
        cells = learned.cells + len(learned.symbols) + len(learned.action_labels)
        self._room = Record.megabytes * 2**20 // ((3 * BYTES_PER_SPIKE + 32) * cells) - self._test_rows
        for done in range(first := len(played), episodes):
            played += self._recorded_episode(env, seed if done == first else None, longest)
            self._save_if_due(finished=done + 1 == episodes)
            if progress:
                progress(done + 1, episodes)

    def _recorded_episode(self, env: Any, seed: int | None, longest: int) -> list[Played]:
        """The test is recorded as far as the default bound of a record allows."""
        actor, self._room = self.actor, self._room - 1
        if self._room <= 0:
            return play(actor, env, episodes=1, seed=seed, longest=longest)
        with ExitStack() as watching:
            record = Record(spikes=POPULATIONS) if actor.engine == "spiking" else None
            watched: Any = watching.enter_context(actor.watched(record))

            def count_step() -> None:
                self._room -= 1
                if self._room <= 0:
                    watching.close()

            played = play(actor, env, episodes=1, seed=seed, longest=longest, progress=count_step)
        found = watched.prediction
        self._sessions.append(session_of(actor, found.walk, found, labels=watched.cell_labels))
        return played

    @property
    def _test_rows(self) -> int:
        return sum(episode.steps + 1 for episode in self.episodes["test"])

    @property
    def session(self) -> Session | None:
        if not self._sessions:
            return None
        whole = joined(self._sessions)
        self._sessions = [whole]
        return replace(whole, steps_per_slot=WAKING_STEPS, rows_left_out=self._test_rows - len(whole.walk))
