"""Fits a walk's senses to a map's encoder, and checks what came of them. A learner never gets the walk's labels."""

import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.components import encoder
from pocml_snn.components.encoder import LEVELS, EncoderParameters
from pocml_snn.learners.encoder import Encoder
from pocml_snn.model.map import AnyMap, Map
from pocml_snn.worlds.walk import Walk

LIKELY_SYMBOLS = 32  # a map is sized before the encoder has found its own number
MOST_CLIPPED = 0.1  # the share of the rows that may lie far outside the encoder's range
NARROW = 0.1  # of that range
FEWEST_ROWS = 10  # for a share of them to mean anything
LASTING = 100  # the rows that must have had one symbol before the encoder is taken to have no other


def has_senses(source: object) -> bool:
    return isinstance(source, Walk) and source.senses is not None


def as_symbols(walk: Walk, winners: Array) -> Walk:
    signals = {name: values for name, values in walk.signals.items() if name not in encoder.INPUTS}
    return replace(
        walk, observations=winners, observation_labels=encoder.codes(winners.max() + 1), signals=signals
    )


def stand_in(walk: Walk, parameters: Any) -> Walk:
    """The walk for which a map is sized. It has no trace of the labels. A raised bound is taken to be needed."""
    if walk.senses is None:
        return walk
    raised = parameters.encoder_cells > EncoderParameters().encoder_cells
    return as_symbols(walk, np.arange(len(walk)) % (parameters.encoder_cells if raised else LIKELY_SYMBOLS))


def require_encoder(cognitive_map: Map) -> None:
    if not encoder.has_encoder(cognitive_map):
        raise InputError("this map has no encoder, since it has never learned from a walk with senses")
    encoder.require_whole(cognitive_map)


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
    scaled, extras = encoder.scaled(cognitive_map, senses), cognitive_map.extras
    beyond = np.abs(scaled - 0.5) > 1
    if len(senses) < FEWEST_ROWS:
        return
    if (share := beyond.any(axis=1).mean()) > MOST_CLIPPED:
        worst, names = int(beyond.sum(axis=0).argmax()), encoder.sense_names(cognitive_map)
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
    senses = _in_order(encoder.sense_names(cognitive_map), walk)
    _check_range(cognitive_map, senses)
    return senses


def encoded(cognitive_map: Map, walk: Walk, engine: str, backend: str) -> Walk:
    """Encode a walk's senses, if it has any, with the encoder alone and frozen."""
    if walk.senses is None:
        return walk
    senses = senses_for(cognitive_map, walk)
    with closing(Encoder(cognitive_map, cognitive_map.extras, engine, backend)) as alone:
        return as_symbols(walk, alone.winners(senses))


def _with_encoder(start: AnyMap, walk: Walk) -> AnyMap:
    if encoder.has_encoder(start):
        require_encoder(start)
        return encoder.grown(start)
    if start.memory.sum():
        raise InputError(
            "this map has learned named observations, and the walk has senses; "
            "use the transfer protocol, or start from map.with_empty_memory()"
        )
    empty = start.with_empty_memory()
    blank = encoder.blank_arrays(start.parameters.encoder_cells, walk.signals["senses"], walk.sense_labels)
    return replace(empty, extras={**empty.extras, **blank})


def _warn_if_idle(start: Map) -> None:
    usual = EncoderParameters()
    changed = [name for name in usual.names() if getattr(start.parameters, name) != getattr(usual, name)]
    if changed and not encoder.has_encoder(start):
        warnings.warn(f"this walk has no senses, so {changed[0]} has no effect", stacklevel=4)


def fitted(start: AnyMap, walk: Walk, *, learning: bool = False) -> tuple[AnyMap, Walk]:
    """Return the map with an encoder, and the walk with that encoder's inputs, if the walk has senses."""
    if walk.senses is None:
        if learning:
            _warn_if_idle(start)
        return start, walk
    if learning := learning and start.parameters.learn_encoder:
        start = _with_encoder(start, walk)
    inputs = {"senses": senses_for(start, walk), "encoder_rate": np.full(len(walk), learning)}
    return start, replace(walk, signals={**walk.signals, **inputs}, sense_labels=())


def with_observations_for(start: AnyMap, walk: Walk) -> AnyMap:
    """Make room in the memory for whatever the encoder may find in a `fitted` walk."""
    return (
        start
        if walk.senses is None
        else encoder.with_codes(start, learning=bool(walk.signals["encoder_rate"].any()))
    )


def steering(start: Map, walk: Walk) -> dict[str, Array]:
    """What the encoder alone is given along a `fitted` walk, besides the senses."""
    moving, period = ~walk.starts, start.parameters.third_factor_period
    pulses = ((start.transitions + np.cumsum(moving)) % period == 0) * moving
    heard = {
        name: walk.signals[name] for name in ("encoder_rate", "reward", "plateau") if name in walk.signals
    }
    return heard | {"third_factor": 1.0 * pulses}


def learned_alone(start: AnyMap, walk: Walk, engine: str, backend: str) -> tuple[AnyMap, Walk]:
    """Return the map with what the encoder alone learns along a `fitted` walk, and the symbols that it gave."""
    with closing(Encoder(start, start.extras, engine, backend, start.transitions)) as alone:
        winners = alone.winners(walk.signals["senses"], **steering(start, walk))
        return replace(start, extras={**start.extras, **alone.engine.weights()}), as_symbols(walk, winners)


def require_room(weights: Mapping[str, Array]) -> None:
    """A bound that was lowered is meant to be reached."""
    if len(wins := weights.get("encoder_wins", ())) >= EncoderParameters().encoder_cells and np.all(wins):
        raise InputError(_full(len(wins)))


def _full(cells: int) -> str:
    return (
        f"all {cells} encoder cells are in use, so a new thing gets the symbol of an old one; "
        "raise encoder_cells, or encoder_margin for coarser symbols"
    )


def found_nothing(start: Map, later: Array) -> bool:
    """`later` counts each symbol in the last three quarters of a walk."""
    return not start.extras["encoder_wins"].any() and later.sum() >= LASTING and np.count_nonzero(later) == 1


def is_users(rule: Any) -> bool:
    """Rules are equal by their text, so a twin may differ besides."""
    usual = EncoderParameters().encoder_rule
    return bool(rule != usual or rule.twin not in (None, usual.twin))


def nothing_found(parameters: Any) -> InputError:
    rule, remedy = parameters.encoder_rule, "lower encoder_pruning and encoder_margin"
    if is_users(rule):
        remedy = f"check the text and the twin of encoder_rule {rule.name!r}, or {remedy}"
    return InputError(
        "the encoder ends by giving every row one symbol, so it finds nothing to tell apart; "
        f"if the senses hold more than noise, {remedy}"
    )


def warn_of_symbols(wins: Array) -> None:
    if wins.all():
        warnings.warn(_full(len(wins)), stacklevel=3)
    if wins.max() > 0.95 * wins.sum():
        warnings.warn(
            f"the encoder gives {wins.max() / wins.sum():.0%} of the rows one symbol, which is then easy to "
            "predict; if the senses hold more than noise, lower encoder_pruning",
            stacklevel=3,
        )
