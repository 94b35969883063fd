"""Puts the encoder between a walk's senses and a learner, which is given its symbols and never the walk's labels."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, Generic, NamedTuple

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.learners.encoder import Encoder, state
from pocml_snn.learners.encoder.parameters import LEVELS, EncoderParameters
from pocml_snn.model.map import LARGEST_WEIGHT, AnyMap, Map
from pocml_snn.worlds.walk import Walk, checked_senses

LIKELY_SYMBOLS = 32  # a new map is sized before the encoder has found its own number
MOST_CLIPPED = 0.1  # the share of the rows that may lie far outside the encoder's range
NARROW = 0.1  # of that range
FEWEST_ROWS = 10  # for a share of them to mean anything


class Encoded(NamedTuple, Generic[AnyMap]):
    """A map with its encoder brought up to date, the walk as symbols, and what that cost."""

    map: AnyMap
    walk: Walk
    build_seconds: float = 0.0
    spikes: int = 0
    events: int = 0


def has_senses(source: object) -> bool:
    return isinstance(source, Walk) and source.senses is not None


def _as_symbols(walk: Walk, cells: Array) -> Walk:
    signals = {name: values for name, values in walk.signals.items() if name != "senses"}
    return replace(walk, observations=cells, observation_labels=state.codes(cells.max() + 1), signals=signals)


def stand_in(walk: Walk) -> Walk:
    """The walk for which a new map is sized. It has no trace of the labels."""
    return _as_symbols(walk, np.arange(len(walk)) % LIKELY_SYMBOLS)


def require_encoder(cognitive_map: Map) -> None:
    if not state.has_encoder(cognitive_map):
        raise InputError("this map has no encoder, since it has never learned from a walk with senses")
    state.require_whole(cognitive_map)


def _in_order(names: tuple[str, ...], walk: Walk) -> Array:
    """Senses are matched by name where both sides have names, and else by their order."""
    senses, given = walk.signals["senses"], walk.sense_labels
    if not names or not given or names == given:
        return senses
    if lacking := [name for name in names if name not in given]:
        others = [name for name in given if name not in names]
        raise InputError(
            f"senses are matched by name, and this walk lacks {lacking[0]!r}, which the map has learned from"
            + (f"; it has {others[0]!r}, which the map has not" if others else "")
        )
    if others := [name for name in given if name not in names]:
        raise InputError(f"senses are matched by name, and the map has not learned from {others[0]!r}")
    return senses.reshape(len(senses), -1)[:, [given.index(name) for name in names]]


def _check_range(cognitive_map: Map, senses: Array) -> None:
    """Senses in another unit would fall on a few symbols, which are then easy to predict."""
    scaled, extras = state.scaled(cognitive_map, senses), cognitive_map.extras
    beyond = np.abs(scaled - 0.5) > 1
    if len(senses) < FEWEST_ROWS:
        return
    if (share := beyond.any(axis=1).mean()) > MOST_CLIPPED:
        worst, names = int(beyond.sum(axis=0).argmax()), state.sense_names(cognitive_map)
        raise InputError(
            f"on {share:.0%} of the rows, a sense is far outside the range of the encoder's first walk, most often "
            f"{repr(names[worst]) if names else f'that at index {worst}'}; give the senses in the same unit, "
            "or begin a new map on a walk that spans them"
        )
    known = extras["encoder"][extras["encoder_wins"] > 0]
    if len(known) and np.ptp(scaled, axis=0).max() < NARROW:
        usual = extras["encoder_novelty"][0] + 1 / LEVELS**2
        if np.square(known - scaled.mean(axis=0)).mean(axis=1).min() > 4 * usual:
            raise InputError(
                f"the senses span under {NARROW:.0%} of the range of the encoder's first walk, and are like "
                "nothing that it has learned; give them in the same unit"
            )


def senses_for(cognitive_map: Map, walk: Walk) -> Array:
    """Return a walk's senses in the order of the map's encoder, or say why they do not suit it."""
    require_encoder(cognitive_map)
    senses = _in_order(state.sense_names(cognitive_map), walk)
    _check_range(cognitive_map, senses)
    return senses


def encoded(cognitive_map: AnyMap, walk: Walk, engine: str, backend: str) -> Encoded[AnyMap]:
    """Encode a walk's senses, if it has any, with the encoder frozen."""
    if walk.senses is None:
        return Encoded(cognitive_map, walk)
    senses = senses_for(cognitive_map, walk)
    with closing(Encoder(cognitive_map, engine, backend)) as encoder:
        symbols = _as_symbols(walk, encoder.winners(senses))
    return Encoded(cognitive_map, symbols, encoder.engine.build_seconds, encoder.spikes, encoder.events)


def _with_encoder(start: AnyMap, senses: Array, names: tuple[str, ...] = ()) -> AnyMap:
    if state.has_encoder(start):
        require_encoder(start)
        return state.grown(start)
    if start.memory.sum():
        raise InputError(
            "this map has learned named observations, and the walk has senses; "
            "use the transfer protocol, or start from map.with_empty_memory()"
        )
    return state.with_new_encoder(start.with_empty_memory(), senses, names)


def _steering(start: Map, walk: Walk) -> dict[str, Array]:
    moving, period = ~walk.starts, start.parameters.third_factor_period
    pulses = ((start.transitions + np.cumsum(moving)) % period == 0) * moving
    signals = {name: walk.signals[name] for name in ("reward", "plateau") if name in walk.signals}
    for name in (name for name, values in signals.items() if values.ndim > 1):
        raise InputError(f"the signal {name!r} needs one number for each row")
    return signals | {"encoder_rate": np.ones(len(walk)), "third_factor": 1.0 * pulses}


def _warn_if_idle(start: Map) -> None:
    usual = EncoderParameters()
    changed = [name for name in usual.names() if getattr(start.parameters, name) != getattr(usual, name)]
    if changed and not state.has_encoder(start):
        warnings.warn(f"this walk has no senses, so {changed[0]} has no effect", stacklevel=4)


def _check_symbols(wins: Array) -> None:
    if wins.all():
        full = (
            f"all {len(wins)} encoder cells are in use, so a new thing gets the symbol of an old one; "
            "raise encoder_cells, or encoder_margin for coarser symbols"
        )
        if len(wins) >= EncoderParameters().encoder_cells:
            raise InputError(full)
        warnings.warn(full, stacklevel=4)  # a bound that was lowered is meant to be reached
    if wins.max() > 0.95 * wins.sum():
        warnings.warn(
            f"the encoder gives {wins.max() / wins.sum():.0%} of the rows one symbol, which is then easy to "
            "predict; if the senses hold more than noise, lower encoder_pruning",
            stacklevel=4,
        )


def encoded_while_learning(start: AnyMap, walk: Walk, engine: str, backend: str) -> Encoded[AnyMap]:
    """The encoder learns in one pass, and each row keeps the symbol that it was given then."""
    if walk.senses is None:
        _warn_if_idle(start)
    if walk.senses is None or not start.parameters.learn_encoder:
        return encoded(start, walk, engine, backend)
    is_new = not state.has_encoder(start)
    start, steering = _with_encoder(start, walk.senses, walk.sense_labels), _steering(start, walk)
    senses = senses_for(start, walk)
    with closing(Encoder(start, engine, backend)) as encoder:
        winners, weights = encoder.winners(senses, **steering), encoder.engine.weights()
    if not all((np.abs(values) < LARGEST_WEIGHT).all() for values in weights.values()):
        raise InputError(
            f"the weights of the encoder diverged under rule {start.parameters.encoder_rule.name!r}; bound the rule"
        )
    _check_symbols(weights["encoder_wins"])
    if is_new and len(later := winners[len(winners) // 4 :]) >= 100 and (later == later[0]).all():
        raise InputError(
            "the encoder ends by giving every row one symbol, so it finds nothing to tell apart; "
            "if the senses hold more than noise, lower encoder_pruning and encoder_margin"
        )
    learned = replace(start, extras={**start.extras, **weights})
    cost = encoder.engine.build_seconds, encoder.spikes, encoder.events
    return Encoded(learned, _as_symbols(walk, winners), *cost)


@contextmanager
def symbol_reader(cognitive_map: Map, engine: str, backend: str) -> Iterator[Callable[[Any], str]]:
    """Yield a function from an observation to its label. The encoder starts with the first vector, if one comes."""
    running: list[Encoder] = []

    def read(observation: Any) -> str:
        if not isinstance(observation, list | np.ndarray) or np.shape(observation) == ():
            return str(observation)
        require_encoder(cognitive_map)
        if not running:
            running.append(Encoder(cognitive_map, engine, backend))
        return state.codes(running[0].winners(checked_senses([observation]))[0] + 1)[-1]

    try:
        yield read
    finally:
        for encoder in running:
            encoder.close()
