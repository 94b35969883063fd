"""The rates of the paper's rules, and the defaults that suit a world's size."""

from typing import Any

from pocml_snn._support.schema import schema, setting
from pocml_snn.model.parameters import SharedParameters

SMALL_WORLD, LARGE_WORLD = 16, 128  # states
MOST_PHASES = 2**25  # in Θ, by default: each step reads them all


@schema
class BindingParameters(SharedParameters):
    eta_q: float = setting(None, "η_q, the learning rate of the states", ge=0, le=2)
    eta_v: float = setting(None, "η_v, the learning rate of the actions", ge=0, le=2)
    depression: float = setting(None, "λ, the weight of the prior in the rules; the paper has 1", ge=0, le=2)


def suited(states: int, actions: int, *, exact: bool = True) -> dict[str, Any]:
    """The defaults for a world of this size. `exact` says whether it may have an exact map."""
    if actions > states and exact:
        # An action per edge is met rarely, and is the one that should adapt.
        rates = {"initial_scale": 1.5, "eta_q": 0.3, "eta_v": 0.3, "depression": 0.9}
    elif states <= SMALL_WORLD or not exact:
        # Slow rates find the best compromise where no exact map exists, as in a tree with shared actions.
        rates = {"initial_scale": 0.3, "eta_q": 0.3, "eta_v": 0.03, "depression": 0.9}
    else:
        # A large map forms in patches that disagree. One-shot moves let a walk carry one patch across the
        # others, and an action that serves many states must change slowly enough for them all to follow.
        eta_v = float(f"{0.1 * actions / states:.2g}")
        rates = {"initial_scale": 1.5, "eta_q": 1.0, "eta_v": eta_v, "depression": 0.7}
    # A belief spread over all states clears the noise floor from about 10 features a state.
    features = min(max(512, 1 << (8 * states - 1).bit_length()), 4096)
    return rates | {
        "features": features if states * features <= MOST_PHASES else features // 2,
        # Among many states, noise lifts some over a low floor, and depression then flings them away.
        "floor": 3.5 if states <= LARGE_WORLD else 5.0,
        "pseudo_count": 0.01,
        # A latency is rounded to the time step, which adds up while a belief is split, and more among many states.
        "steps_per_slot": 128 if states <= 64 else 256,
    }
