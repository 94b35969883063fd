"""Opens a map's file, whatever its kind."""

from pocml_snn._support.files import PathLike
from pocml_snn.agents.cognitive_map import CognitiveMap
from pocml_snn.agents.place_map import PlaceMap
from pocml_snn.learners.acting.map import ActorMap
from pocml_snn.model.stored import read_map

AnyKind = CognitiveMap | PlaceMap | ActorMap


def load_map(path: PathLike) -> AnyKind:
    """Read a map that `save` or a run wrote: a `CognitiveMap`, a `PlaceMap` or a `planning.ActorMap`."""
    kinds: list[type[AnyKind]] = [CognitiveMap, PlaceMap, ActorMap]
    return read_map(path, kinds)
