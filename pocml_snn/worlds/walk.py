"""A walk: what an agent did and saw, a row per visit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import NONE, Array, stream
from pocml_snn._support.errors import InputError
from pocml_snn._support.schema import as_number
from pocml_snn.worlds.senses import MOST_SENSES

MOST_SYMBOLS = 10**6
LARGEST_SENSE = 1e11
UNLABELLED = "senses"  # what a walk with senses has as its observation, where it has no labels


def encode(labels: Iterable[str | None]) -> tuple[Array, tuple[str, ...]]:
    """Number labels in the order first met. `None` becomes -1."""
    numbers: dict[str, int] = {}
    indices = [NONE if label is None else numbers.setdefault(label, len(numbers)) for label in labels]
    return np.array(indices, dtype=np.int32), tuple(numbers)


def is_missing(value: object) -> bool:
    """Say whether a value is `None`, NaN, masked, or pandas' NA."""
    if value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating) and value != value


def _present(kind: str, labels: Iterable[str]) -> Iterator[str]:
    for row, label in enumerate(labels):
        if is_missing(label):
            raise InputError(
                f"the {kind} at index {row} is missing ({label}); drop it and start a new episode"
            )
        yield label


def translate(indices: Array, labels: Sequence[str], known: Sequence[str]) -> Array:
    """Renumber indices into `labels` as indices into `known`; -1 where it lacks the label."""
    numbers = {label: number for number, label in enumerate(known)}
    return np.array([*(numbers.get(label, NONE) for label in labels), NONE], dtype=np.int32)[indices]


def checked_indices(name: str, values: object, count: int, lowest: int = 0) -> Array:
    """Return `values` as an index array, or name the first that is out of range."""
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values, which index no label")
    array = np.asarray(values)
    if array.size and array.dtype.kind not in "iu":
        raise InputError(f"{name} must be whole numbers that index their labels")
    wrong = (array < lowest) | (array >= count)
    if wrong.any():
        raise InputError(f"{name} holds {array[wrong][0]}, but there are {count} labels")
    return array.astype(np.int32, copy=False)


def checked_labels(name: str, labels: Iterable[object]) -> tuple[str, ...]:
    texts = tuple(map(str, labels))
    if len(set(texts)) != len(texts):
        raise InputError(f"{name} must be distinct")
    return texts


def checked_senses(senses: Any) -> Array:
    """Return a vector or an image of floats for each row, or name the first row that is none."""
    try:
        values = (
            np.ma.filled(np.ma.asarray(senses), np.nan) if np.ma.is_masked(senses) else np.asarray(senses)
        )
        values = values.astype(float, casting="unsafe" if values.dtype == object else "same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError("senses must be numbers, and as many on each row") from None
    values = values.reshape(-1, 1) if values.ndim < 2 else values
    if not 1 <= (count := math.prod(values.shape[1:])) <= MOST_SENSES:
        raise InputError(f"a row has {count:,} senses, and may have from 1 to {MOST_SENSES:,}")
    for where in np.argwhere(~(np.abs(values) < LARGEST_SENSE))[:1]:
        raise InputError(
            f"a sense at index {where[0]} is {values[tuple(where)]}; "
            "fill it in, or drop the row and start a new episode"
        )
    return values


def draw_symbols(count: int, symbols: int, seed: int) -> tuple[Array, tuple[str, ...]]:
    """Draw one of `symbols` new observations for each of `count` places, with replacement."""
    symbols = as_number("symbols", symbols, 1, MOST_SYMBOLS, whole=True)
    drawn = stream(seed, "symbols").integers(symbols, size=count).astype(np.int32)
    return drawn, tuple(f"symbol{number}" for number in range(symbols))


@dataclass(frozen=True, eq=False)
class Walk:
    """A row per visit, as indices into tuples of labels.

    `actions[t]` is the move that led to row t, and -1 on the first row of an episode.
    `states` holds the true states, or is `None` where they are not known. `signals` holds, by name, any
    further number or vector on each row, such as a reward or a velocity; a learner gets those that it declares.
    Where the signal "senses" is among them, the learner gets its encoder's symbols in place of `observations`,
    which are then labels for scoring only. `sense_labels` names the senses, if they have names.
    """

    actions: Array
    observations: Array
    action_labels: tuple[str, ...]
    observation_labels: tuple[str, ...]
    states: Array | None = None
    state_labels: tuple[str, ...] = ()
    signals: Mapping[str, Array] = field(default_factory=dict)
    sense_labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for kind in ("action", "observation", "state"):
            labels = checked_labels(f"{kind}_labels", getattr(self, f"{kind}_labels"))
            object.__setattr__(self, f"{kind}_labels", labels)
            if (values := getattr(self, f"{kind}s")) is not None:
                indices = checked_indices(f"{kind}s", values, len(labels), NONE if kind == "action" else 0)
                if indices.shape != (len(self.actions),):
                    raise InputError(f"a walk needs one of its {kind}s for each row")
                object.__setattr__(self, f"{kind}s", indices)
        signals = {
            n: (checked_senses if n == "senses" else np.asarray)(rows) for n, rows in self.signals.items()
        }
        object.__setattr__(self, "signals", signals)
        for name, rows in self.signals.items():
            if rows.shape[:1] != (len(self),) or rows.dtype.kind not in "biuf" or not np.isfinite(rows).all():
                raise InputError(
                    f"the signal {name!r} needs a finite number, or a vector of them, for each row"
                )
        names = () if self.senses is None else checked_labels("sense_labels", self.sense_labels)
        object.__setattr__(self, "sense_labels", names)
        if self.senses is not None and names and len(names) != (count := math.prod(self.senses.shape[1:])):
            raise InputError(f"a walk with {count} senses needs as many sense_labels, not {len(names)}")
        if len(self) and self.actions[0] != NONE:
            raise InputError("a walk's first row starts an episode, so its action must be -1")

    @classmethod
    def from_labels(
        cls,
        actions: Sequence[str | None],
        observations: Sequence[str],
        states: Sequence[str] | None = None,
    ) -> "Walk":
        """Make a walk from text. An action that is `None`, NaN, masked or empty starts an episode."""
        action_indices, action_labels = encode(None if is_missing(a) or a == "" else a for a in actions)
        observation_indices, observation_labels = encode(_present("observation", observations))
        state_indices, state_labels = (None, ()) if states is None else encode(_present("state", states))
        return cls(
            action_indices,
            observation_indices,
            action_labels,
            observation_labels,
            state_indices,
            state_labels,
        )

    @classmethod
    def from_senses(
        cls, actions: Sequence[str | None], senses: Any, states: Sequence[str] | None = None
    ) -> "Walk":
        """As `from_labels`, with a vector or an image on each row, and no labels."""
        return cls.from_labels(actions, [UNLABELLED] * len(actions), states).with_senses(senses)

    def with_senses(self, senses: Any, labels: Sequence[str] = ()) -> "Walk":
        """Return the walk with a vector or an image on each row, which a learner gets in place of the observation.

        A map matches senses by their `labels`, which are by default the columns of a data frame, and else by order.
        """
        columns = tuple(getattr(senses, "columns", ()))
        names = tuple(labels) or (columns if all(isinstance(name, str) for name in columns) else ())
        return replace(self, signals={**self.signals, "senses": senses}, sense_labels=names)

    @classmethod
    def chained(cls, walks: Sequence["Walk"], *, marked: bool = False) -> "Walk":
        """Join walks through several worlds into one stream. Actions and observations are matched by label.

        Nothing marks where the world changes, unless `marked`, when each walk starts an episode. Otherwise a later
        walk's first row is left out, so that its first move already lands in the new world. A state's label
        begins with its walk's number, as in "2:17".
        """
        if not walks or not all(isinstance(walk, Walk) for walk in walks):
            raise InputError("chained takes a list of one or more Walks")
        if (
            len(
                {
                    (walk.sense_labels, *((n, v.shape[1:]) for n, v in sorted(walk.signals.items())))
                    for walk in walks
                }
            )
            > 1
        ):
            raise InputError("the walks to be chained must have the same signals and senses")
        firsts = [int(bool(number) and not marked) for number in range(len(walks))]

        def joined(columns: Iterable[Array]) -> Array:
            return np.concatenate([column[first:] for column, first in zip(columns, firsts, strict=True)])

        def renumbered(kind: str, labels: Sequence[Sequence[str]]) -> dict[str, Any]:
            known = tuple(dict.fromkeys(label for own in labels for label in own))
            columns = (
                translate(getattr(walk, f"{kind}s"), own, known)
                for walk, own in zip(walks, labels, strict=True)
            )
            return {f"{kind}s": joined(columns), f"{kind}_labels": known}

        columns = renumbered("action", [walk.action_labels for walk in walks])
        columns |= renumbered("observation", [walk.observation_labels for walk in walks])
        if all(walk.states is not None for walk in walks):
            columns |= renumbered(
                "state", [[f"{n}:{s}" for s in walk.state_labels] for n, walk in enumerate(walks)]
            )
        signals = {name: joined(walk.signals[name] for walk in walks) for name in walks[0].signals}
        return cls(**columns, signals=signals, sense_labels=walks[0].sense_labels)

    @property
    def senses(self) -> Array | None:
        """The vector or image on each row, if the walk has them."""
        return self.signals.get("senses")

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice) -> "Walk":
        """Return consecutive rows as a walk whose first row starts an episode."""
        ends = (rows.start, rows.stop) if isinstance(rows, slice) and rows.step in (None, 1) else (rows,)
        if len(ends) != 2 or not all(isinstance(end, int | np.integer | None) for end in ends):
            raise InputError("a walk is cut by a slice of consecutive rows, such as walk[100:200]")
        actions = self.actions[rows].copy()
        actions[:1] = NONE
        states = None if self.states is None else self.states[rows]
        signals = {name: values[rows] for name, values in self.signals.items()}
        return replace(
            self, actions=actions, observations=self.observations[rows], states=states, signals=signals
        )

    @property
    def starts(self) -> Array:
        """True on the first row of each episode."""
        return self.actions == NONE

    @property
    def transitions(self) -> int:
        """The number of moves."""
        return int(np.count_nonzero(self.actions != NONE))

    @property
    def moves(self) -> Array:
        """The distinct moves made, as rows of (state, action, next state); none if states are not known."""
        if self.states is None:
            return np.zeros((0, 3), dtype=np.int64)
        sizes = (len(self.state_labels), max(len(self.action_labels), 1), len(self.state_labels))
        moved = ~self.starts[1:]
        made = np.ravel_multi_index(
            (self.states[:-1][moved], self.actions[1:][moved], self.states[1:][moved]), sizes
        )
        return np.column_stack(np.unravel_index(np.unique(made), sizes))

    def split(self) -> tuple["Walk", "Walk"]:
        """Return the first four fifths of the rows, and the last fifth as a new episode."""
        cut = len(self) * 4 // 5
        return self[:cut], self[cut:]

    def relabelled(self, symbols: int, seed: int = 0) -> "Walk":
        """Replace each observation by one of `symbols`, drawn with replacement, so that places look alike."""
        drawn, labels = draw_symbols(len(self.observation_labels), symbols, seed)
        return replace(self, observations=drawn[self.observations], observation_labels=labels)

    def without_states(self) -> "Walk":
        """Return the walk as an animal has it: actions and observations only."""
        return replace(self, states=None, state_labels=())


def moves_made(starts: Array) -> Array:
    """How far each row is into its episode, given the rows that start one."""
    rows = np.arange(len(starts))
    return rows - np.maximum.accumulate(rows * starts)


def scored_rows(walk: Walk, skip: int) -> Array:
    """True on the rows that moves led to, but for the first `skip` moves of each episode."""
    scored = moves_made(walk.starts) > as_number("skip", skip, 0, np.inf, whole=True)
    if not scored.any():
        raise InputError(f"no episode of the walk has more than {skip} moves, so there is nothing to score")
    return scored
