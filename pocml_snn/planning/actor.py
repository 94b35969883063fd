"""An agent that learns its map and its rewards while it acts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.agents.agent import require_engine
from pocml_snn.components.value import TIE_BREAK, ActorParameters
from pocml_snn.learners.acting.map import BETWEEN, LARGEST_REWARD, ActorMap
from pocml_snn.learners.acting.mind import Mind
from pocml_snn.learners.acting.spiking import ActingSpiking
from pocml_snn.model.map import numbered
from pocml_snn.planning.probation import Probation
from pocml_snn.planning.shortcuts import with_shortcuts
from pocml_snn.planning.symbols import label_of, symbol_of
from pocml_snn.worlds.walk import Walk

MOST_ACTIONS = 1024
PLAYFUL, LONGEST_WHIM = 0.3, 12  # the share of a learner's steps that have a whim, and how long one may last
NEWS = 0.1  # the share of its rows that must be new for an actor to sleep before it freezes


class Actor:
    """Takes observations and rewards, and answers with moves, on the "spiking" or the "rate" engine.

    `actions` is their number, their labels, or an `ActorMap` to go on from. A move is an index into them. An
    observation is anything that can be told equal to another: a number, text, an array, or a tuple or dictionary
    of those. `offered` marks the moves that can be made, as Gymnasium's `action_mask` does; by default, all.
    An "action_mask" in a dictionary observation is obeyed too.
    """

    def __init__(
        self,
        actions: int | Sequence[str] | ActorMap,
        engine: str = "spiking",
        parameters: Mapping[str, Any] | None = None,
        *,
        seed: int | None = None,
        backend: str = "auto",
    ) -> None:
        require_engine(engine, backend)
        if not isinstance(actions, ActorMap):
            named = isinstance(actions, Sequence) and not isinstance(actions, str)
            count = len(actions) if named else actions  # type: ignore[arg-type]
            count = as_number("the number of actions", count, 1, MOST_ACTIONS, whole=True)
            labels = tuple(actions) if named else numbered(count)  # type: ignore[arg-type]
            actions = ActorMap.blank(labels, ActorParameters(), 0)
        start = actions.with_parameters(parameters)
        self._start = start if seed is None else replace(start, seed=seed)
        self.engine, self.backend, self.frozen = engine, backend, False
        self._open: Mind | None = None
        self._with_shortcuts = self._start
        self._probation = Probation(symbol.observation for symbol in start.symbols)
        self._rng = stream(self._start.seed, "whims", start.rows)
        self._chosen: int | None = None
        self._whims, self._lasting = np.zeros(0), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _mind(self) -> Mind:
        if self._open is None:
            start = self._with_shortcuts if self.frozen else self._start
            self._open = Mind(start, self.engine, self.backend, "frozen" if self.frozen else "learning")
        return self._open

    @property
    def map(self) -> ActorMap:
        """All that it has learned so far."""
        return self._open.map if self._open and not self.frozen else self._start

    @property
    def action_labels(self) -> tuple[str, ...]:
        """What each move is called."""
        return self._start.action_labels

    @property
    def belief(self) -> Array:
        """The chance of each of the map's cells, after the last observation."""
        return self._mind.belief

    @property
    def values(self) -> Array:
        """Each cell's value at the last choice. While it learns, that includes what exploring is worth."""
        return self._mind.engine.values()[: self._mind.cells]

    @property
    def wave(self) -> Array:
        """When each cell's value spike came in the last wave, in seconds from its start."""
        if not isinstance(engine := self._mind.engine, ActingSpiking):
            raise InputError("the rate engine has no spikes; read its values")
        return engine.latencies()[: self._mind.cells]

    def _offers(self, offered: Any) -> Array:
        count = len(self._start.action_labels)
        marks = np.ones(count) if offered is None else np.asarray(offered)
        if marks.shape != (count,) or not np.isin(marks, (0, 1)).all():
            raise InputError(
                f"the moves on offer must be marked by {count} values of 0 or 1, not {offered!r}"
            )
        return marks.astype(bool)

    def _read(self, observation: Any, offered: Any) -> tuple[str, Array]:
        label, offers = label_of(observation), self._offers(offered)
        if isinstance(observation, Mapping):
            offers &= self._offers(observation.get("action_mask"))
        self._probation.note(observation, label)
        return label, offers

    def _see(self, action: int, label: str, reward: float, terminated: bool, offers: Array) -> None:
        if action == NONE:
            self._mind.add(NONE, BETWEEN, 0.0, np.ones_like(offers))
        self._mind.add(max(action, 0), symbol_of(label, reward, terminated, offers), reward, offers)

    def _choose(self, offers: Array) -> int:
        if not offers.any():
            raise InputError("no move is on offer, and the episode has not ended")
        if not self._lasting:
            # A whim lasts, since along look-alike places a move seems to change nothing until it is repeated.
            size = (
                self._start.parameters.whim * (not self.frozen and self._rng.random() < PLAYFUL) + TIE_BREAK
            )
            self._whims, self._lasting = (
                size * self._rng.gumbel(size=len(offers)),
                int(LONGEST_WHIM ** self._rng.random()),
            )
        self._lasting -= 1
        self._chosen = self._mind.choose(offers, self._whims)
        return self._chosen

    def start(self, observation: Any, offered: Any = None) -> int:
        """Begin an episode, and return the first move."""
        label, offers = self._read(observation, offered)
        self._see(NONE, label, 0.0, False, offers)
        return self._choose(offers)

    def step(
        self,
        observation: Any,
        reward: float = 0.0,
        terminated: bool = False,
        truncated: bool = False,
        offered: Any = None,
        *,
        taken: int | None = None,
    ) -> int | None:
        """Take what came of the last move, and return the next; `None` if the episode has ended.

        Nothing follows a `terminated` episode, whereas a `truncated` one was only cut short. `taken` is the move
        that was made, if it was not the one returned.
        """
        if self._chosen is None:
            raise InputError("no episode is under way; call start first")
        last = len(self._start.action_labels) - 1
        action = self._chosen if taken is None else as_number("the move taken", taken, 0, last, whole=True)
        reward = reward.item() if isinstance(reward, np.ndarray) and reward.size == 1 else reward
        reward = float(reward) if isinstance(reward, bool | np.bool_) else reward
        reward = as_number("a reward", reward, -LARGEST_REWARD, LARGEST_REWARD)
        label, offers = self._read(observation, offered)
        self._see(action, label, reward, bool(terminated), offers)
        self._chosen = None
        return None if terminated or truncated else self._choose(offers)

    def learn(self, walk: Walk) -> None:
        """Learn from a walk that was made already, as if step by step.

        Its `signals` may give "reward", "terminated" and "offered", for each row. Its states are not read.
        """
        if self.frozen:
            raise InputError("this actor is frozen; to go on learning, make another from its map")
        known = self._start.action_labels
        for label in (walk.action_labels[action] for action in np.unique(walk.actions) if action != NONE):
            if label not in known:
                raise unknown_name("action", label, known)
        rewards, ends = (walk.signals.get(name, np.zeros(len(walk))) for name in ("reward", "terminated"))
        if rewards.ndim != 1 or ends.ndim != 1 or (abs(rewards.astype(float)) > LARGEST_REWARD).any():
            raise InputError(f"a row has one mark of termination, and one reward within ±{LARGEST_REWARD:g}")
        if (stray := np.flatnonzero(ends[:-1].astype(bool) & ~walk.starts[1:])).size:
            raise InputError(f"the row at index {stray[0]} is terminated, but the next starts no episode")
        offers = [self._offers(row) for row in walk.signals.get("offered", [None] * len(walk))]
        for action, seen, reward, end, offered in zip(
            walk.actions, walk.observations, rewards, ends, offers, strict=True
        ):
            moved = action != NONE
            action = known.index(walk.action_labels[action]) if moved else NONE
            self._see(action, walk.observation_labels[seen], float(reward * moved), bool(end), offered)
        self._chosen = None

    def freeze(self, progress: Callable[[int, int], object] | None = None) -> None:
        """Sleep on what is new, look for shortcuts, and from then on neither learn nor explore. It ends any episode.

        `progress` is called with the rows done and the rows in all of the search for shortcuts.
        """
        rows, slept = (self._open or self._start).rows, (self._open or self._start).slept
        if not self.frozen and rows - slept > NEWS * rows:
            self._mind.sleep()
        self.close()
        if not self.frozen:
            self._with_shortcuts = with_shortcuts(self._start, self.engine, self.backend, progress)
            self._probation = Probation(symbol.observation for symbol in self._start.symbols)
        self.frozen = True

    def close(self) -> None:
        """Stop the engine, and end any episode. The map is kept, and the next episode starts the engine again."""
        if self._open:
            self._start = self.map
            self._open.close()
        self._open, self._chosen, self._lasting = None, None, 0
