"""How a map holds its encoder, among its extra arrays, and how senses are scaled for it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.components.encoder import calibration
from pocml_snn.components.encoder.parameters import CONSTANTS, LEVELS
from pocml_snn.model import counts
from pocml_snn.model.map import AnyMap, Map

TAIL = 0.001  # of a sense's values, at each end, that may lie outside the range: one glitch must not set it
REPEAT_WEIGHT = 0.02
NOVELTY = ("typical", "spread", "familiar")  # in `encoder_novelty`


def has_encoder(cognitive_map: Map) -> bool:
    return "encoder" in cognitive_map.extras


def blank_arrays(cells: int, senses: Array, names: Sequence[str] = ()) -> dict[str, Array]:
    """All cells are free. Senses of one unit share a span, so that the distances between vectors keep their ratios."""
    low, high = np.quantile(senses.astype(float), [TAIL, 1 - TAIL], axis=0)
    if not (high > low).any():
        raise InputError("the senses are the same on nearly every row, so there is nothing to tell apart")
    rows, ranges = calibration.first_rows(senses), (high - low).ravel()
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
    return blank


def settings(cognitive_map: Map) -> dict[str, Any]:
    """Those of the competition. An encoder that never measured its senses' noise takes all to be noisy, always."""
    chosen, extras = cognitive_map.parameters, cognitive_map.extras
    live = np.abs(extras.get("encoder_live", extras["encoder_low"].size)).sum()
    return dict(zip(NOVELTY, extras["encoder_novelty"].tolist(), strict=True)) | {
        "margin": chosen.encoder_margin,
        "pruning": chosen.encoder_pruning
        / (float(live) + 2),  # noise along fewer senses splits a thing more easily
        "repeat_weight": REPEAT_WEIGHT if "encoder_live" in extras else 1.0,
    }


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


def with_codes(start: AnyMap, *, learning: bool) -> AnyMap:
    """Give an observation cell to each encoder cell that can win. Those of free cells come last, in their order."""
    wins, known = start.extras["encoder_wins"], set(start.observation_labels)
    new = [
        code
        for code, won in zip(codes(len(wins)), wins, strict=True)
        if (won or learning) and code not in known
    ]
    labels = (*start.observation_labels, *new)
    return replace(start, memory=counts.widened(start.memory, len(labels)), observation_labels=labels)


def known_observations(labels: Sequence[str], wins: Array) -> int:
    """How many of the labels come before those of free cells."""
    free = {code for code, won in zip(codes(len(wins)), wins, strict=True) if not won}
    return max((place + 1 for place, label in enumerate(labels) if label not in free), default=0)


def of_known(arrays: Mapping[str, Array], known: int) -> dict[str, Array]:
    """Cut the memories among these arrays, and their rules' variables, to the first observations."""
    return {
        name: values[..., :known] if name.partition(".")[0].endswith("memory") else values
        for name, values in arrays.items()
    }


def among(weights: Mapping[str, Array]) -> dict[str, Array]:
    """The encoder's own arrays."""
    return {name: held for name, held in weights.items() if name.startswith("encoder")}


def without_free_codes(start: AnyMap, learned: Mapping[str, Array]) -> tuple[AnyMap, dict[str, Array]]:
    """Undo `with_codes` for the cells that stayed free, in a map and in the arrays that were learned from it."""
    if not has_encoder(start) or counts.is_sparse(start.memory):
        return start, dict(learned)
    known = known_observations(start.observation_labels, learned["encoder_wins"])
    return replace(
        start, memory=start.memory[:, :known], observation_labels=start.observation_labels[:known]
    ), of_known(learned, known)
