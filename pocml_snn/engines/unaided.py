"""The engines and blank maps of the unsupervised protocol."""

from dataclasses import replace

from pocml_snn.cognitive_map import CognitiveMap, labels_met, random_map
from pocml_snn.engines.interface import Engine
from pocml_snn.engines.rate import RateEngine
from pocml_snn.engines.spiking import SpikingEngine
from pocml_snn.parameters import Parameters
from pocml_snn.worlds.walk import Walk


def blank_map(walk: Walk, parameters: Parameters, seed: int) -> CognitiveMap:
    actions = labels_met(walk.actions, walk.action_labels)
    observations = labels_met(walk.observations, walk.observation_labels)
    cells = parameters.cells or 4 * len(observations)
    names = [f"cell{number}" for number in range(cells)]
    blank = random_map(names, actions, observations, replace(parameters, cells=cells), seed)
    return replace(blank, protocol="unsupervised")


def open_engine(name: str, cognitive_map: CognitiveMap, backend: str, *, learning: bool) -> Engine:
    """Open an engine on a map of the unsupervised protocol, to learn it or to run it frozen."""
    return RateEngine(cognitive_map) if name == "rate" else SpikingEngine(cognitive_map, backend)
