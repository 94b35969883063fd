"""The model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from pocml_snn import rules
from pocml_snn.errors import InputError, unknown_name
from pocml_snn.fields import Schedule, as_number, checked, choice, flag, number, schedule
from pocml_snn.plasticity.finding import find_rule
from pocml_snn.plasticity.rule import Rule, stored_form
from pocml_snn.unaided_parameters import UnaidedParameters

SMALL_WORLD, LARGE_WORLD = 16, 128  # states
RULE_FIELDS = ("theta_rule", "psi_rule", "memory_rule")
# These fix the weights that a map starts from, so they cannot change afterwards.
STRUCTURAL = ("features", "dimensions", "alpha", "initial_scale", "cells")


def _rule(default: Rule) -> Any:
    return checked(default, lambda _, value: find_rule(value, default.modifies))


@dataclass(frozen=True, kw_only=True)
class Parameters(UnaidedParameters):
    """Every parameter of the model, for both engines. Unknown names and impossible values are refused.

    A value may be given as text, as on the command line. `None` means that it is chosen to suit the input.
    """

    # The map.
    features: int | None = number(None, 8, 2**20, whole=True)  # D
    dimensions: int = number(16, 1, 4096, whole=True)  # n
    alpha: float = number(2.0, 0, 1e4, above=True)
    initial_scale: float = number(None, 0, 1e3, above=True)  # the length of a new embedding

    # Inference.
    floor: float = number(None, 0, 100)  # in standard deviations of the read-out's noise
    leak: float = number(0.001, 0, 1, above=True)
    pseudo_count: float = number(None, 0, 1e6, above=True)

    # Plasticity.
    eta_q: float = number(None, 0, 2)
    eta_v: float = number(None, 0, 2)
    depression: float = number(None, 0, 2)  # λ; the paper has 1
    theta_rule: Rule = _rule(rules.PAPER_THETA)
    psi_rule: Rule = _rule(rules.PAPER_PSI)
    memory_rule: Rule = _rule(rules.COUNTS)
    learn_theta: bool = flag(True)
    learn_psi: bool = flag(True)
    learn_memory: bool = flag(True)
    theta_schedule: Schedule = schedule()
    psi_schedule: Schedule = schedule()
    memory_schedule: Schedule = schedule()
    third_factor_period: int = number(4, 1, 1e9, whole=True)  # transitions between its pulses

    # The circuit. The rate engine has none, and ignores these and the damage.
    steps_per_slot: int = choice(32, (4, 8, 16, 32, 64, 128, 256, 512))  # K
    code_range: float = number(6.0, 1, 30)
    solver: str = choice("event", ("event", "integrated"))

    # Damage. Times are in milliseconds, and phases in radians.
    spike_jitter: float = number(0.0, 0, 100)
    spike_loss: float = number(0.0, 0, 1)
    state_spike_jitter: float = number(0.0, 0, 100)
    state_spike_loss: float = number(0.0, 0, 1)
    frequency_spread: float = number(0.0, 0, 0.5)  # standard deviation, as a share of 32 Hz
    oscillator_lesion: float = number(0.0, 0, 1)
    state_lesion: float = number(0.0, 0, 1)
    action_lesion: float = number(0.0, 0, 1)
    observation_lesion: float = number(0.0, 0, 1)
    synaptic_noise: float = number(0.0, 0, 100)
    weight_bits: int = number(0, 0, 24, whole=True)  # 0 for exact weights
    weight_limit: float = number(32.0, 0, 1e6, above=True)  # weights of few bits lie within ± this

    def __new__(cls, *_: Any, **values: Any) -> "Parameters":
        for name in values:
            cls.require_name(name)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for part in fields(self):
            object.__setattr__(self, part.name, part.metadata["check"](part.name, getattr(self, part.name)))
        if self.features is not None and self.features < self.dimensions:
            raise InputError(f"features ({self.features}) must be at least dimensions ({self.dimensions})")
        if self.solver == "integrated" and self.steps_per_slot < 8:
            raise InputError("steps_per_slot must be 8 or more for the integrated solver")

    @classmethod
    def names(cls) -> list[str]:
        """The names of all parameters."""
        return [part.name for part in fields(cls)]

    @classmethod
    def require_name(cls, name: str) -> None:
        """Refuse a name that is not a parameter's, and suggest the nearest."""
        if name not in cls.names():
            raise unknown_name("parameter", name, cls.names())

    def updated(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> "Parameters":
        """Return a copy with other values. "theta_rule.window" names a parameter of a rule."""
        changes = {**(values or {}), **more}
        result = replace(self, **{name: value for name, value in changes.items() if "." not in name})
        for dotted in (name for name in changes if "." in name):
            holder, _, name = dotted.partition(".")
            if holder not in RULE_FIELDS:
                raise unknown_name("parameter", dotted, [f"{rule}.{name}" for rule in RULE_FIELDS])
            value = as_number(dotted, changes[dotted], -1e12, 1e12)
            result = replace(result, **{holder: getattr(result, holder).with_parameters(**{name: value})})
        return result

    def with_defaults(self, values: Mapping[str, Any]) -> "Parameters":
        """Return a copy in which the parameters left open take these values."""
        return replace(self, **{name: value for name, value in values.items() if getattr(self, name) is None})

    def as_dict(self) -> dict[str, Any]:
        """The values as JSON can hold them. `Parameters(**values)` reads them back."""
        values = {name: getattr(self, name) for name in self.names()}
        return values | {name: stored_form(values[name]) for name in RULE_FIELDS}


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
    return rates | {
        # A belief spread over all states clears the noise floor from about 10 features a state.
        "features": min(max(512, 1 << (8 * states - 1).bit_length()), 4096),
        # Among many states, noise lifts some over a low floor, and depression then flings them away.
        "floor": 3.5 if states <= LARGE_WORLD else 5.0,
        "pseudo_count": 0.01,
    }


ParametersLike = Parameters | Mapping[str, Any] | None


def as_parameters(given: ParametersLike) -> Parameters:
    return given if isinstance(given, Parameters) else Parameters().updated(given)
