"""The engines and blank maps of the unsupervised protocol."""

from dataclasses import replace

import numpy as np

from pocml_snn.arrays import Array, stream
from pocml_snn.cognitive_map import CognitiveMap, labels_met, random_map
from pocml_snn.engines.interface import Engine
from pocml_snn.engines.rate import RateEngine
from pocml_snn.engines.spiking import SpikingEngine
from pocml_snn.engines.unaided_rate import UnaidedRateEngine
from pocml_snn.engines.unaided_spiking import UnaidedSpikingEngine
from pocml_snn.engines.unaided_state import blank_extras
from pocml_snn.errors import InputError
from pocml_snn.parameters import RULE_FIELDS, Parameters
from pocml_snn.worlds.walk import Walk

# The pseudo-count is below the leak, so that a wrong place is dropped at once; real noise is in the counts.
FILTERING = {"pseudo_count": 1e-4, "floor": 3.5}
PATHWAYS = ("theta", "psi", "memory")
# Recruitment has rules of its own, so it could only ignore these.
PAPER_RULE_ONLY = (
    *RULE_FIELDS,
    *(f"learn_{pathway}" for pathway in PATHWAYS),
    *(f"{pathway}_schedule" for pathway in PATHWAYS),
)


def _power_of_two(least: float) -> int:
    """Sizes are rounded up, so that walks of like length share a compiled network."""
    return int(2 ** np.ceil(np.log2(max(least, 1))))


def _require_own_rules(parameters: Parameters) -> None:
    chosen, usual = parameters.as_dict(), Parameters().as_dict()
    for name in PAPER_RULE_ONLY:
        if chosen[name] != usual[name]:
            raise InputError(
                f"{name} has no effect on unsupervised learning by recruitment, which has its own rules; "
                "leave it out, or set unaided_rule=paper"
            )


def _innate_actions(count: int, parameters: Parameters, seed: int) -> Array:
    """Return random embeddings, at right angles while there is room, and far longer than the kernel is wide."""
    drawn = stream(seed, "innate actions").normal(size=(count, parameters.dimensions))
    room = min(drawn.shape)
    drawn[:room] = np.linalg.qr(drawn[:room].T).Q.T
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True) * np.sqrt(18 / parameters.alpha)


def blank_map(walk: Walk, parameters: Parameters, seed: int) -> CognitiveMap:
    """Return a map with no cell in use. Its size depends on the walk's length and number of symbols only."""
    actions = labels_met(walk.actions, walk.action_labels)
    observations = labels_met(walk.observations, walk.observation_labels)
    recruiting = parameters.unaided_rule == "recruit"
    if recruiting:
        _require_own_rules(parameters)
        suited = _power_of_two(max(np.clip(3 * np.sqrt(len(walk)), 64, 1024), 2 * len(observations)))
        cells = parameters.cells or min(suited, 16_384)
        # A belief is spread over look-alikes only, so fewer features do than for a map of this many states.
        features = parameters.features or max(min(_power_of_two(4 * cells), 4096), 512, parameters.dimensions)
        parameters = replace(parameters, cells=cells, features=features)
        parameters = parameters.with_defaults(FILTERING)
    else:
        cells = parameters.cells or min(4 * max(len(observations), 1), 16_384)
        parameters = replace(parameters, cells=cells)
    names = [f"cell{number}" for number in range(cells)]
    blank = replace(random_map(names, actions, observations, parameters, seed), protocol="unsupervised")
    if not recruiting:
        return blank
    innate = _innate_actions(len(actions), parameters, seed) @ blank.projection.T
    return replace(blank, psi=innate, extras=blank_extras(innate, cells))


def open_engine(name: str, cognitive_map: CognitiveMap, backend: str, *, learning: bool) -> Engine:
    """Open an engine on a map of the unsupervised protocol, to learn it or to run it frozen."""
    if learning and cognitive_map.parameters.unaided_rule == "recruit":
        _require_own_rules(cognitive_map.parameters)
        return (
            UnaidedRateEngine(cognitive_map)
            if name == "rate"
            else UnaidedSpikingEngine(cognitive_map, backend)
        )
    return RateEngine(cognitive_map) if name == "rate" else SpikingEngine(cognitive_map, backend)
