"""Gives places symbols, so that they look alike. A place keeps the symbol that it has in a saved map."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.model.counts import dense
from pocml_snn.readers import InputWarning
from pocml_snn.worlds.walk import Walk, draw_symbols, translate
from pocml_snn.worlds.world import World

Origin = dict[str, Any]  # as in `CognitiveMap.origin`


def origin_of(saved: CognitiveMap | None, symbols: int | None, seed: int) -> Origin:
    """What a run that goes on from a map must keep of its world, and for a new map, the seed."""
    if saved is None:
        return {"seed": seed}
    origin = dict(saved.origin) or _recovered(saved, symbols)
    if symbols is None or origin.get("symbols", symbols) == symbols:
        return origin
    warnings.warn(
        f"the map was learned with {origin['symbols']} symbols, and this run asks for {symbols}, "
        "so places look other than the map expects",
        InputWarning,
        stacklevel=2,
    )
    return {"seed": origin["seed"]}


def _recovered(saved: CognitiveMap, symbols: int | None) -> Origin:
    """A map of format 1, or one made without `run`, records no symbols, but its memory may hold them."""
    if not symbols or not saved.observation_labels:
        return {"seed": saved.seed}
    if not saved.names_states:
        warnings.warn(
            "the map does not record which place has which symbol, so they are drawn again from its seed; "
            "they are the same only if this input names the same places in the same order",
            InputWarning,
            stacklevel=2,
        )
        return {"seed": saved.seed}
    looks = zip(saved.state_labels, dense(saved.memory), strict=True)
    counted = {state: saved.observation_labels[counts.argmax()] for state, counts in looks if counts.any()}
    return {"seed": saved.seed, "symbols": symbols, "relabelled": "state", "symbol_of": counted}


def _drawn(
    places: Sequence[str], kind: str, symbols: int, origin: Origin
) -> tuple[Array, tuple[str, ...], Origin]:
    drawn, labels = draw_symbols(len(places), symbols, origin["seed"])
    earlier: Mapping[str, str] = origin.get("symbol_of", {})
    kept = translate(np.arange(len(places)), [earlier.get(place, "") for place in places], labels)
    drawn = np.where(kept < 0, drawn, kept)
    symbol_of = {**earlier, **{place: labels[symbol] for place, symbol in zip(places, drawn, strict=True)}}
    return drawn, labels, origin | {"symbols": symbols, "relabelled": kind, "symbol_of": symbol_of}


def relabelled_world(world: World, symbols: int, origin: Origin) -> tuple[World, Origin]:
    """Give a world so many symbols, keeping those in a map's `origin`. Return it, and the origin with any new ones."""
    kind = origin.get("relabelled", "state")
    drawn, labels, origin = _drawn(getattr(world, f"{kind}_labels"), kind, symbols, origin)
    seen = drawn if kind == "state" else drawn[world.observations]
    return replace(world, observations=seen, observation_labels=labels), origin


def _by_state(walks: Sequence[Walk]) -> bool:
    """Observations stand in for places only where they tell the states apart, or none are named."""
    return any(len(np.unique(walk.observations)) < len(np.unique(walk.states)) for walk in walks)  # type: ignore[arg-type]


def relabelled_walks(
    walks: Sequence[Walk], world: World | None, symbols: int, origin: Origin
) -> tuple[list[Walk], World | None, Origin]:
    """Return the walks and any world that they are in, as `relabelled_world` would have it."""
    named = all(walk.states is not None for walk in walks)
    usual = "state" if named and (world is not None or _by_state(walks)) else "observation"
    kind = origin.get("relabelled", usual) if named else "observation"
    sources = [world, *walks] if world is not None else walks
    places = list(dict.fromkeys(label for source in sources for label in getattr(source, f"{kind}_labels")))
    drawn, labels, origin = _drawn(places, kind, symbols, origin)
    rows = (translate(getattr(walk, f"{kind}s"), getattr(walk, f"{kind}_labels"), places) for walk in walks)
    walks = [
        replace(walk, observations=drawn[at], observation_labels=labels)
        for walk, at in zip(walks, rows, strict=True)
    ]
    return walks, world and relabelled_world(world, symbols, origin)[0], origin
