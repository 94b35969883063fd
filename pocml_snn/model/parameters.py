"""The parameters that learners share. Each learner's folder declares its own."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import PlainValidator

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import Schema, as_number, schema, setting
from pocml_snn.plasticity import shipped
from pocml_snn.plasticity.finding import find_rule
from pocml_snn.plasticity.rule import Rule, stored_form
from pocml_snn.plasticity.vocabulary import IN_SPACE, VOCABULARY

PATHWAYS = ("theta", "psi", "memory")
RUN_RULE_FIELDS = tuple(
    f"{pathway}_rule" for pathway in VOCABULARY if pathway != "reward"
)  # those of any run
RULE_FIELDS = tuple(name for name in RUN_RULE_FIELDS if name[:-5] not in IN_SPACE)  # those of a map
# These fix the weights that a map starts from, so they cannot change afterwards.
STRUCTURAL = ("features", "dimensions", "alpha", "initial_scale")


def _schedule(value: Any, info: Any) -> tuple[tuple[int, float], ...]:
    name = info.field_name
    try:
        pairs = [part.split(":") for part in value.split(",") if part] if isinstance(value, str) else value
        points = [(as_number(name, at, 0, 1e12, whole=True), as_number(name, by, 0, 100)) for at, by in pairs]
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be pairs of transition:factor, as in 0:1,5000:0.1, not {value!r}"
        ) from None
    if any(first[0] >= second[0] for first, second in pairwise(points)):
        raise InputError(f"the transitions of {name} must rise, unlike {value!r}")
    return tuple(points)


Schedule = Annotated[tuple[tuple[int, float], ...], PlainValidator(_schedule)]
FoundRule = Annotated[Rule, PlainValidator(lambda value, info: find_rule(value, info.field_name[:-5]))]


class WithRules(Schema):
    def _rules(self) -> list[str]:
        return [name for name in self.names() if isinstance(getattr(self, name), Rule)]

    def updated(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """Return a copy with other values. "theta_rule.window" names a parameter of a rule."""
        changes = {**(values or {}), **more}
        result: Any = self
        result = replace(result, **{name: value for name, value in changes.items() if "." not in name})
        for dotted in (name for name in changes if "." in name):
            holder, _, name = dotted.partition(".")
            if holder not in self._rules():
                raise unknown_name("parameter", dotted, [f"{rule}.{name}" for rule in self._rules()])
            value = as_number(dotted, changes[dotted], -1e12, 1e12)
            result = replace(result, **{holder: getattr(result, holder).with_parameters(**{name: value})})
        return result

    def as_dict(self) -> dict[str, Any]:
        """The values as JSON can hold them. `Parameters(**values)` reads them back."""
        values = {name: getattr(self, name) for name in self.names()}
        return values | {name: stored_form(values[name]) for name in self._rules()}


@schema
class SharedParameters(WithRules):
    features: int = setting(None, "D, the number of oscillators", ge=8, le=2**20)
    dimensions: int = setting(16, "n, of an embedding", ge=1, le=4096)
    alpha: float = setting(2.0, "α: the kernel is exp(−α‖x − y‖²)", gt=0, le=1e4)
    initial_scale: float = setting(None, "the length of a new embedding", gt=0, le=1e3)
    cells: int = setting(
        None, "the state cells, where states are not told; by default they grow", ge=2, le=20_000
    )
    assembly: int = setting(1, "the cells for each state, which share their synapses", ge=1, le=64)

    floor: float = setting(None, "the noise floor, in standard deviations of the read-out", ge=0, le=100)
    leak: float = setting(0.001, "prior mass spread over all states in Bayes' rule", gt=0, le=1)
    pseudo_count: float = setting(None, "per state, spread over the observations", gt=0, le=1e6)

    theta_rule: FoundRule = setting(shipped.PAPER_THETA, "the rule of Θ: a name, a file or a Rule")
    psi_rule: FoundRule = setting(shipped.PAPER_PSI, "the rule of Ψ")
    memory_rule: FoundRule = setting(shipped.COUNTS, "the rule of the memory")
    learn_theta: bool = setting(True, "false freezes Θ")
    learn_psi: bool = setting(True, "false freezes Ψ")
    learn_memory: bool = setting(True, "false freezes the memory")
    theta_schedule: Schedule = setting((), "factors on Θ's rate, by transition, as in 0:1,5000:0.1")
    psi_schedule: Schedule = setting((), "the same for Ψ")
    memory_schedule: Schedule = setting((), "the same for the memory")
    third_factor_period: int = setting(4, "transitions between the third factor's pulses", ge=1, le=10**9)

    # The rate engine has no circuit: it ignores the next four, and of the damage it takes only the lesions.
    steps_per_slot: Literal[4, 8, 16, 32, 64, 128, 256, 512] = setting(None, "K, the time steps in 31.25 ms")
    code_range: float = setting(6.0, "e-folds of probability that a slot's latencies span", ge=1, le=30)
    amplitude_code: Literal["pair", "thresholds"] = setting("pair", "how oscillators' spikes carry amplitude")
    solver: Literal["event", "integrated"] = setting("event", "how the oscillators' equations are solved")

    spike_jitter: float = setting(
        0.0, "standard deviation of an oscillator's spike time, in ms", ge=0, le=100
    )
    spike_loss: float = setting(0.0, "the chance that an oscillator's spike is lost", ge=0, le=1)
    state_spike_jitter: float = setting(0.0, "the jitter of a state cell's spike, in ms", ge=0, le=100)
    state_spike_loss: float = setting(0.0, "the chance that a state cell's spike is lost", ge=0, le=1)
    frequency_spread: float = setting(0.0, "standard deviation of the frequencies, over 32 Hz", ge=0, le=0.5)
    oscillator_lesion: float = setting(0.0, "the share of the oscillators that is silent", ge=0, le=1)
    state_lesion: float = setting(0.0, "the same for state cells", ge=0, le=1)
    action_lesion: float = setting(0.0, "the same for action cells", ge=0, le=1)
    observation_lesion: float = setting(0.0, "the same for observation cells", ge=0, le=1)
    synaptic_noise: float = setting(
        0.0, "on each change: of Θ or Ψ in radians, and of a link's logarithm", ge=0, le=100
    )
    weight_bits: int = setting(
        0, "of Θ and Ψ, and the significant bits of a link; 0 for exact weights", ge=0, le=24
    )
    weight_limit: float = setting(32.0, "weights of few bits lie within ± this, in radians", gt=0, le=1e6)

    def __post_init__(self) -> None:
        if self.features is not None and self.features < self.dimensions:
            raise InputError(f"features ({self.features}) must be at least dimensions ({self.dimensions})")
        if self.solver == "integrated" and self.steps_per_slot == 4:
            raise InputError("steps_per_slot must be 8 or more for the integrated solver")

    def with_defaults(self, values: Mapping[str, Any]) -> Self:
        """Return a copy in which the parameters left open take these values."""
        return replace(self, **{name: value for name, value in values.items() if getattr(self, name) is None})
