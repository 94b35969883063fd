"""How a map holds its encoder, among its extra arrays, and how senses are scaled for it."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.learners.encoder import calibration
from pocml_snn.learners.encoder.parameters import CONSTANTS, LEVELS
from pocml_snn.model.map import AnyMap, Map

TAIL = 0.001  # of a sense's values, at each end, that may lie outside the range: one glitch must not set it
NOVELTY = ("typical", "spread", "familiar")  # in `encoder_novelty`


def has_encoder(cognitive_map: Map) -> bool:
    return "encoder" in cognitive_map.extras


def with_new_encoder(start: AnyMap, senses: Array, names: Sequence[str] = ()) -> AnyMap:
    """All cells are free. Senses of one unit share a span, so that the distances between vectors keep their ratios."""
    low, high = np.quantile(senses.astype(float), [TAIL, 1 - TAIL], axis=0)
    if not (high > low).any():
        raise InputError("the senses are the same on nearly every row, so there is nothing to tell apart")
    cells, rows, ranges = start.parameters.encoder_cells, calibration.first_rows(senses), (high - low).ravel()
    units, live = calibration.units(rows, low.ravel(), ranges)
    spans = units * (ranges / units).max()
    noise = calibration.noise_of_many_things(((rows - low.ravel()) / spans).clip(0, 1))
    unknown = np.array([1, 0.25, 0]) * CONSTANTS.first_typical
    blank = {
        "encoder": np.full((cells, low.size), 0.5),
        "encoder_wins": np.zeros(cells),
        "encoder_novelty": unknown if noise is None else np.array([*noise, CONSTANTS.memory]),
        "encoder_low": low,
        "encoder_span": spans,
        "encoder_live": np.array([live]),
    }
    if names:  # as bytes, since a map's arrays are numbers
        blank["encoder_names"] = np.frombuffer(json.dumps(list(names)).encode(), np.uint8)
    return replace(start, extras={**start.extras, **blank})


def pruning(cognitive_map: Map) -> float:
    """A used cell's head start, over the typical mismatch. Noise along fewer senses splits a thing more easily."""
    extras = cognitive_map.extras
    live = np.abs(extras.get("encoder_live", extras["encoder_low"].size)).sum()
    return cognitive_map.parameters.encoder_pruning / (float(live) + 2)


def sense_names(cognitive_map: Map) -> tuple[str, ...]:
    """The names of the encoder's senses, or none if its first walk had none."""
    if (held := cognitive_map.extras.get("encoder_names")) is None:
        return ()
    try:
        names = tuple(map(str, json.loads(held.astype(np.uint8).tobytes())))
    except (TypeError, ValueError):
        names = ()
    if len(set(names)) != cognitive_map.extras["encoder_low"].size:
        raise InputError("this map is damaged: the names of its senses do not fit its encoder")
    return names


def require_whole(cognitive_map: Map) -> None:
    extras, cells = cognitive_map.extras, cognitive_map.parameters.encoder_cells
    held, senses = extras["encoder"].shape, np.size(extras.get("encoder_low", ()))
    if len(held) == 2 and held[0] > cells:
        raise InputError(
            f"encoder_cells is {held[0]} in this map, and cannot change to fewer once it has learned"
        )
    shapes = {"encoder_wins": held[:1], "encoder_novelty": (len(NOVELTY),)}
    whole = all(
        n in extras and extras[n].shape == shape and extras[n].min() >= 0 for n, shape in shapes.items()
    )
    spans = extras.get("encoder_span", np.zeros(1))
    if not (whole and held[1:] == (senses,) and spans.shape in ((1,), (senses,)) and (spans > 0).all()):
        raise InputError("this map is damaged: the arrays of its encoder do not fit together")


def grown(cognitive_map: AnyMap) -> AnyMap:
    """Return the map with free cells up to `encoder_cells`, which may have been raised."""
    extras = dict(cognitive_map.extras)
    if not (more := cognitive_map.parameters.encoder_cells - len(extras["encoder"])):
        return cognitive_map
    for name, held in cognitive_map.extras.items():
        if name in ("encoder", "encoder_wins") or name.startswith("encoder."):
            room = [(0, more)] + [(0, 0)] * (held.ndim - 1)
            extras[name] = np.pad(held, room, constant_values=0.5 * (name == "encoder"))
    return replace(cognitive_map, extras=extras)


def scaled(cognitive_map: Map, senses: Array) -> Array:
    """Return a row for each vector or image, in which the encoder's range is 0 to 1."""
    low, span = cognitive_map.extras["encoder_low"], cognitive_map.extras["encoder_span"]
    flat = senses.reshape(len(senses), -1)
    if flat.shape[1] != low.size:
        raise InputError(f"this map's encoder takes {low.size} senses, not {flat.shape[1]}")
    return (flat - low.ravel()) / span


def levelled(senses: Array) -> Array:
    """Scaled senses as a spike's time can carry them. Both engines get these, so that they pick the same cells."""
    return (np.clip(np.floor(senses * LEVELS), 0, LEVELS - 1) + 0.5) / LEVELS


def codes(count: int) -> tuple[str, ...]:
    """The observations that the encoder's first cells stand for."""
    return tuple(f"code{cell}" for cell in range(count))
