"""An agent: a map, and the engine that learns and uses it."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn import migrations
from pocml_snn._support import timing
from pocml_snn._support.arrays import NONE, Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import PathLike
from pocml_snn._support.schema import as_number
from pocml_snn.agents.checkpoint import Checkpoint
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.episode import Episode
from pocml_snn.agents.lesson import lesson_of, recordable, require_moves
from pocml_snn.agents.recording import Record, Recorder
from pocml_snn.agents.senses import encoded, symbol_reader
from pocml_snn.learners import learner_of
from pocml_snn.model.counts import NO_PAIRS
from pocml_snn.model.engine import ENGINES, Activity, Engine, Rows
from pocml_snn.model.feed import Feed
from pocml_snn.model.map import WEIGHTS, is_bounded
from pocml_snn.model.outcomes import Prediction, Training, score
from pocml_snn.model.parameters import RULE_FIELDS
from pocml_snn.model.protocols import Terms
from pocml_snn.plasticity.rule import compiled_form, pathway_of_variable
from pocml_snn.simulator.process import BACKENDS
from pocml_snn.worlds.walk import Walk, checked_indices

EVENTS_PER_BLOCK = 3e8  # about a second's work: the grain of progress and of checkpoints


def require_engine(engine: str, backend: str) -> None:
    for kind, name, known in (("engine", engine, ENGINES), ("backend", backend, BACKENDS)):
        if name not in known:
            raise unknown_name(kind, name, known)


def _blocks(
    engine: Engine, feed: Feed, recorder: Recorder | None, first: int = 0
) -> Iterator[tuple[Rows, Activity]]:
    slow = engine.backend in ("numpy", "cython")
    size = int(np.clip(EVENTS_PER_BLOCK / feed.map.theta.size, 16, 256 if slow else timing.TAPE_ROWS))
    if recorder:
        recorder.sample(first, engine)
    while first < feed.length:
        stop = min(first + size, feed.length)
        stop, spikes, voltages = recorder.plan(first, stop) if recorder else (stop, (), ())
        rows = feed.rows(first, stop)
        activity = engine.run(rows, spikes, voltages)
        if recorder:
            recorder.add(activity)
            recorder.sample(stop, engine)
        yield rows, activity
        first = stop


def _count_moves(tally: dict[str, Any], rows: Rows, activity: Activity) -> None:
    """Note each action as on offer in the state that the agent took itself to be in."""
    beliefs = np.vstack([tally["belief"], activity.posteriors])
    sure = (rows.action != NONE) & (beliefs[:-1].max(axis=1) > 0.75)
    np.add.at(tally["moves"], (beliefs[:-1].argmax(axis=1)[sure], rows.action[sure]), 1)
    tally["belief"] = beliefs[-1].copy()


class Agent:
    """Runs a map on the "spiking" or the "rate" engine. `map` is replaced as the agent learns.

    `backend` is Brian2's: "cpp_standalone", "cython" or "numpy". "auto" takes the first, if there is a compiler.
    "cpp_stock" is the first without our fast path.
    """

    def __init__(
        self, cognitive_map: CognitiveMap, engine: str = "spiking", *, backend: str = "auto"
    ) -> None:
        require_engine(engine, backend)
        self.map, self.engine, self.backend = cognitive_map, engine, backend

    def _open(self, cognitive_map: CognitiveMap, *, learning: bool = False) -> "closing[Engine]":
        learner = learner_of(cognitive_map.parameters)
        return closing(learner.open(self.engine, cognitive_map, self.backend, learning=learning))

    def learn(
        self,
        walk: Walk,
        protocol: str | None = None,
        *,
        epochs: int = 1,
        record: Record | None = None,
        checkpoint: PathLike | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Training:
        """Learn from a walk under a protocol, by default the map's own.

        "grounded" is told every state. "transfer" is told each episode's first, and learns the memory only.
        "unsupervised" is told none. A long run keeps its state in the file `checkpoint`, and the same call
        resumes from it. `progress` is called with the rows done and the rows in all, which rise by the rows
        to be replayed if the walk calls for a sleep.
        """
        began, protocol = time.perf_counter(), protocol or self.map.protocol
        epochs = as_number("epochs", epochs, 1, timing.MOST_ROWS, whole=True)
        saved = Checkpoint(checkpoint) if checkpoint else None
        lesson = lesson_of(self.map, walk, protocol, epochs, self.engine, self.backend, saved)
        feed, sensed = lesson.feed, lesson.sensed
        _warn_of_idle_rules(feed)
        began += sensed.build_seconds
        if record and checkpoint:
            raise InputError("a run that records cannot resume, so give record or checkpoint, not both")
        recorder = Recorder(record, recordable(feed, self.engine)) if record else None
        tally: dict[str, Any] = dict.fromkeys(
            ("rows", "transitions", "replays", "spikes", "events", "seconds"), 0
        )
        tally["spikes"], tally["events"] = sensed.spikes, sensed.events
        tally["probability"] = np.zeros(walk.transitions * epochs, dtype=np.float32)
        tally["correct"] = np.zeros(walk.transitions * epochs, dtype=bool)
        tally["moves"], tally["belief"] = feed.map.moves.copy(), np.zeros(len(feed.map.theta))

        with self._open(feed.map, learning=feed.terms.learns_map) as engine:
            if saved and (state := saved.resume(lesson.identity, tally)):
                engine.restore(migrations.engine_state(state, saved.format, engine.snapshot))
            began -= tally["seconds"]

            def note(activity: Activity, due: int = 0) -> None:
                tally["spikes"] += activity.spike_count
                tally["events"] += activity.synaptic_events
                tally["seconds"] = time.perf_counter() - began - engine.build_seconds
                if saved:
                    saved.save_if_due(
                        engine.snapshot, tally, finished=tally["rows"] == feed.length and not due
                    )
                if progress:
                    replayed = tally["replays"] * timing.REPLAY_ROWS
                    progress(tally["rows"] + replayed, feed.length + replayed + due * timing.REPLAY_ROWS)

            for block, (rows, activity) in enumerate(_blocks(engine, feed, recorder, tally["rows"]), 1):
                if block % 16 == 0 or block.bit_count() == 1:  # reading the weights is not free
                    with warnings.catch_warnings(action="ignore"):  # notes are for the finished map
                        _require_bounded(engine.weights(), feed, checkpoint)
                moved = ~rows.starting
                span = slice(tally["transitions"], tally["transitions"] + int(moved.sum()))
                tally["probability"][span], tally["correct"][span] = score(
                    activity.predictions[moved], rows.observation[moved]
                )
                _count_moves(tally, rows, activity)
                tally["rows"], tally["transitions"] = rows.first + len(rows), span.stop
                note(activity, engine.replays_due() if tally["rows"] == feed.length else 0)
            while due := engine.replays_due():
                activity = engine.replay(*recorder.plan_replays(due)) if recorder else engine.replay(due)
                if recorder:
                    recorder.add(activity)
                    recorder.sample_replay(due, engine)
                tally["replays"] += due - engine.replays_due()
                note(activity, engine.replays_due())
            _require_bounded(weights := engine.weights(), feed, checkpoint)
            self.map = _learned(feed, weights, tally)
        spiking = self.engine == "spiking"
        return Training(
            tally["probability"],
            tally["correct"],
            seconds=time.perf_counter() - began - engine.build_seconds,
            build_seconds=engine.build_seconds + sensed.build_seconds,
            backend=engine.backend,
            spikes=tally["spikes"] if spiking else None,
            synaptic_events=tally["events"] if spiking else None,
            recording=recorder.result() if recorder else None,
        )

    def encode(self, walk: Walk) -> Walk:
        """Return the walk as the learner is given it: any senses become symbols, by the frozen encoder."""
        require_moves(walk)
        return encoded(self.map, walk, self.engine, self.backend).walk

    def predict(
        self,
        walk: Walk,
        *,
        known_start: bool | None = None,
        counting: bool = False,
        record: Record | None = None,
    ) -> Prediction:
        """Filter along a walk, and predict each observation before it is seen. The agent's map stays as it is.

        With `known_start`, each episode's first state is told; by default it is, where walk and map have states.
        With `counting`, the memory goes on counting during the walk; otherwise all plasticity is frozen.
        An unknown observation gives no evidence, an unknown action an empty prior, and an unknown start no hint.
        """
        walk = self.encode(walk)
        if known_start is None:
            known_start = walk.states is not None and self.map.names_states
        feed = Feed(
            learner_of(self.map.parameters),
            self.map,
            walk,
            Terms("starts" if known_start else "none", counts=counting),
        )
        recorder = Recorder(record, recordable(feed, self.engine)) if record else None
        states, observations = feed.map.memory.shape
        priors, predictions, posteriors = (np.empty((len(walk), n)) for n in (states, observations, states))
        with self._open(feed.map) as engine:
            for rows, activity in _blocks(engine, feed, recorder):
                span = slice(rows.first, rows.first + len(rows))
                priors[span], posteriors[span] = activity.priors, activity.posteriors
                predictions[span] = activity.predictions
        return Prediction(
            priors,
            predictions,
            posteriors,
            feed.observations,
            feed.starting,
            feed.map.observation_labels,
            feed.unknown_labels(),
            recorder.result() if recorder else None,
            engine.build_seconds,
            walk,
            known_start,
            counting,
        )

    def next_states(self, states: Sequence[int] | Array, actions: Sequence[int] | Array) -> Array:
        """Return the learned p(s′ | s, a), a row per pair of indices into the map's labels.

        Each is the engine's own prior after one move from certainty: all zeros if it leads to no known state.
        """
        return np.concatenate(list(next_state_blocks(self, states, actions)))

    def dynamics(self) -> Array:
        """Return `next_states` for every pair, indexed [state, action, next state]."""
        states, actions = self.map.moves.shape
        return self.next_states(*np.indices((states, actions)).reshape(2, -1)).reshape(
            states, actions, states
        )

    @contextmanager
    def episode(self) -> Iterator[Episode]:
        """Keep the engine running, to filter in closed loop."""
        if not self.map.observation_labels:
            raise InputError("this map's memory is empty; let it learn or explore first")
        frozen = replace(self.map, expected_pairs=NO_PAIRS)
        with self._open(frozen) as engine, symbol_reader(self.map, self.engine, self.backend) as read:
            episode = Episode(engine, self.map, read)
            try:
                yield episode
            finally:
                episode._engine = None


def next_state_blocks(
    agent: Agent, states: Sequence[int] | Array, actions: Sequence[int] | Array
) -> Iterator[Array]:
    """Yield `Agent.next_states` a few rows at a time, since those of a large world take gigabytes together."""
    known = agent.map
    states = checked_indices("states", states, len(known.state_labels))
    actions = checked_indices("actions", actions, len(known.action_labels))
    if len(states) != len(actions) or not len(states):
        raise InputError(f"give a state for each action, not {len(states)} for {len(actions)}")
    pairs = Walk(
        np.column_stack([np.full(len(actions), NONE), actions]).ravel(),
        np.zeros(2 * len(actions), dtype=int),
        known.action_labels,
        ("anything",),
        np.repeat(states, 2),
        known.state_labels,
    )
    terms = Terms("starts", counts=not known.observation_labels)
    feed = Feed(learner_of(known.parameters), known, pairs, terms)
    with agent._open(feed.map) as engine:
        for rows, activity in _blocks(engine, feed, None):
            yield activity.priors[~rows.starting]


def _warn_of_idle_rules(feed: Feed) -> None:
    chosen = feed.map.parameters
    if chosen.link_rule != type(chosen)().link_rule and "link" not in feed.learner.plastic(feed.map):
        warnings.warn(
            f"link_rule has no effect on the learner {feed.learner.name}, which has no links", stacklevel=3
        )
    for rule in (getattr(feed.map.parameters, name, None) for name in RULE_FIELDS):
        if rule and "reward" in compiled_form(rule)["reads"] and "reward" not in feed.signals:
            raise InputError(
                f"the {rule.modifies}_rule {rule.name!r} reads reward, and this walk has none; "
                'put it in walk.signals["reward"]'
            )


def _require_bounded(weights: dict[str, Array], feed: Feed, checkpoint: PathLike | None) -> None:
    rules = {
        name: getattr(feed.map.parameters, f"{pathway_of_variable(name + '.')}_rule", None)
        for name, values in weights.items()
        if not is_bounded(values) or (name == "memory" and (values < 0).sum())
    }
    # One pathway soon ruins the others, so a rule that was chosen is suspected before a default.
    for name in sorted(rules, key=lambda name: rules[name] in vars(type(feed.map.parameters)()).values()):
        if checkpoint:  # it can never be finished, and would keep other runs out of its folder
            Path(checkpoint).unlink(missing_ok=True)
        under = f" under rule {rule.name!r}" if (rule := rules[name]) else ""
        fault = "went negative or diverged" if name == "memory" else "diverged"
        raise InputError(
            f"the weights of {name} {fault}{under}; lower the rates or depression, or bound the rule"
        )


def _learned(feed: Feed[CognitiveMap], weights: dict[str, Array], tally: dict[str, Any]) -> CognitiveMap:
    main: dict[str, Any] = {name: weights.pop(name) for name in WEIGHTS}
    return replace(
        feed.map,
        **main,
        moves=weights.pop("moves", tally["moves"]),  # a learner may keep its own
        extras={**feed.map.extras, **weights},
        expected_pairs=None,
        transitions=feed.map.transitions + tally["transitions"] * feed.terms.learns_map,
    )


def learned_at_once(engine: Engine, feed: Feed[CognitiveMap]) -> CognitiveMap:
    """Return the map after all the feed's rows in one block, and no sleep."""
    rows = feed.rows(0, feed.length)
    tally = {
        "moves": feed.map.moves.copy(),
        "belief": np.zeros(len(feed.map.theta)),
        "transitions": int((~rows.starting).sum()),
    }
    _count_moves(tally, rows, engine.run(rows))
    _require_bounded(weights := engine.weights(), feed, None)
    return _learned(feed, weights, tally)
