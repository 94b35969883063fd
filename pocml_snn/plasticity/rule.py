"""A learning rule, written as Brian2 statements."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from pocml_snn.errors import InputError, unknown_name
from pocml_snn.plasticity.checking import VOCABULARY, check_rule, declared_variables, temporaries

PAPER_FEEDBACK = "gain*(theta - expected_phase)"


@dataclass(frozen=True)
class Rule:
    """A rule for one pathway: `modifies` is "theta", "psi" or "memory".

    `update` holds the statements that run at the end of a transition, at the synapses of the cells that
    fired in it, or with `every_cycle` at all synapses. `equations` declares the rule's own variables, and
    `parameters` its constants, which change without compiling. For Θ and Ψ, `on_pre` and `on_post` run
    at each spike of the two cells. For Θ, `feedback` is what each synapse adds to the dendritic sum that the
    rule for Ψ reads. `twin` is the same rule on NumPy arrays; without it, the rule runs in spikes only.
    """

    name: str
    modifies: str
    update: str
    equations: str = ""
    parameters: Mapping[str, float] = field(default_factory=dict, hash=False)
    on_pre: str = ""
    on_post: str = ""
    feedback: str = PAPER_FEEDBACK
    every_cycle: bool = False
    untied: bool = (
        False  # Θ only: the synapses to and from the oscillators are separate, and each learns alone
    )
    twin: Callable[[Any], None] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        for part in ("name", "modifies", "update", "equations", "on_pre", "on_post", "feedback"):
            if not isinstance(getattr(self, part), str):
                raise InputError(f"rule {self.name!r}: {part} must be text")
        if self.modifies not in VOCABULARY:
            raise InputError(f"rule {self.name!r}: {unknown_name('pathway', self.modifies, VOCABULARY)}")
        if self.modifies != "theta" and (self.untied or self.feedback != PAPER_FEEDBACK):
            raise InputError(f"rule {self.name!r}: only a rule for theta can be untied or set feedback")
        if self.modifies == "memory" and (self.on_pre or self.on_post):
            raise InputError(f"rule {self.name!r}: a rule for the memory has no on_pre or on_post")
        for name, value in dict(self.parameters).items():
            if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(
                    f"rule {self.name!r}: parameter {name!r} must be a plain number, not {value!r}"
                )
        object.__setattr__(
            self, "parameters", {name: float(value) for name, value in self.parameters.items()}
        )
        check_rule(self)

    def with_parameters(self, **values: float) -> "Rule":
        """Return the same rule with other values of its parameters."""
        for name in values:
            if not self.parameters:
                raise InputError(f"rule {self.name!r} has no parameters, so {name!r} cannot be set")
            if name not in self.parameters:
                raise unknown_name(f"parameter of rule {self.name!r}:", name, self.parameters)
        return replace(self, parameters={**self.parameters, **values})


def variables_of(rule: Rule) -> list[str]:
    """The names of the per-synapse variables that a rule declares."""
    return list(declared_variables(rule.name, rule.equations))


def stored_form(rule: Rule) -> dict[str, Any]:
    """The rule as JSON can hold it, without its twin."""
    return {part.name: getattr(rule, part.name) for part in fields(rule) if part.name != "twin"}


def compiled_form(rule: Rule) -> dict[str, Any]:
    """What of a rule shapes the network: its text, but neither its name nor its parameters' values."""
    text = {part: getattr(rule, part) for part in ("update", "equations", "on_pre", "on_post", "feedback")}
    constants = sorted(rule.parameters)
    assigned = temporaries("\n".join([rule.update, rule.on_pre, rule.on_post])) - set(
        VOCABULARY[rule.modifies]
    )
    own_names = sorted({*variables_of(rule), *constants, *assigned})
    return text | {"every_cycle": rule.every_cycle, "parameters": constants, "own_names": own_names}
