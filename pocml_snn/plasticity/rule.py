"""A learning rule, written as Brian2 statements."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.schema import as_number
from pocml_snn.plasticity.checking import (
    assigned,
    check_rule,
    declared_variables,
    factors,
    given_to,
    temporaries,
)
from pocml_snn.plasticity.decay import linear_terms
from pocml_snn.plasticity.vocabulary import PHASES, VOCABULARY

PAPER_FEEDBACK = "gain*(theta - expected_phase)"


@dataclass(frozen=True)
class Rule:
    """A rule for one pathway: `modifies` is "theta", "psi", "phase", "memory", "link", "plateau", "encoder",
    "reward", "place" or "sense".

    `update` holds the statements that run at the end of a transition, at the synapses of the cells that
    fired in it, or with `every_cycle` at all synapses. `equations` declares the rule's own variables, and
    `parameters` its constants, which change without compiling; `ranges` may give each a (lowest, highest).
    `on_pre` and `on_post` run at the spikes of the two cells, and may change the weight too. For Θ, `feedback` is
    what each synapse adds to the dendritic sum that the rule for Ψ reads, and `untied` gives the synapses to and from
    the oscillators weights of their own. `twin` is the same rule on NumPy arrays; without it, the rule runs
    in spikes only.

    Expressions may use `pi`, `inf`, the trigonometric functions, `tanh`, `exp`, `log`, `sqrt`, `abs`, `sign`,
    `floor`, `ceil`, `clip` and `int`. `rand()` and `randn()` draw from the map's seed. A rule is off wherever its
    rate is 0, as on an episode's first step for Θ, Ψ and the links. A map keeps its variables, as
    `extras["theta.NAME"]` and so on, until its text changes.

    A twin takes one object with the rule's names as arrays, a row per state, action or state-action cell, and
    changes them in place. It runs once a step, so it also stands in for `on_pre`, `on_post` and decay, and it must
    set `feedback` if the rule does. But the twin of a rule for the memory, the links or plateaus with `on_pre` or
    `on_post` is called at each event: `s.event` is "pre", "post" or "update", and its variables have decayed by then.
    `s.rand()` and `s.randn()` draw, though not the circuit's numbers.

    The same holds for a place or sense rule, whose variables the engine always decays, so that its twin must not.
    """

    name: str
    modifies: str
    update: str = ""
    equations: str = ""
    parameters: Mapping[str, float] = field(default_factory=dict, hash=False)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    on_pre: str = ""
    on_post: str = ""
    feedback: str = PAPER_FEEDBACK
    every_cycle: bool = False
    untied: bool = False
    twin: Callable[[Any], None] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        for part in ("name", "modifies", "update", "equations", "on_pre", "on_post", "feedback"):
            if not isinstance(getattr(self, part), str):
                raise InputError(f"rule {self.name!r}: {part} must be text")
        if self.modifies not in VOCABULARY:
            raise InputError(f"rule {self.name!r}: {unknown_name('pathway', self.modifies, VOCABULARY)}")
        if self.modifies != "theta" and (self.untied or self.feedback != PAPER_FEEDBACK):
            raise InputError(f"rule {self.name!r}: only a rule for theta can be untied or set feedback")
        if not isinstance(self.parameters, Mapping):
            raise InputError(f"rule {self.name!r}: parameters must be a dict of names and numbers")
        if not (isinstance(self.every_cycle, bool) and isinstance(self.untied, bool)):
            raise InputError(f"rule {self.name!r}: every_cycle and untied must be True or False")
        if not (self.twin is None or callable(self.twin)):
            raise InputError(f"rule {self.name!r}: twin must be a function of the synapses")
        if self.modifies == "phase" and (self.on_pre + self.on_post).strip():
            raise InputError(
                f"rule {self.name!r}: a rule for phase reads the spikes' timing as lag, and has no on_pre or on_post"
            )
        self._check_parameters()
        check_rule(self)

    def _check_parameters(self) -> None:
        try:
            ranges = {name: (float(low), float(high)) for name, (low, high) in self.ranges.items()}
            if not all(math.isfinite(high - low) for low, high in ranges.values()):
                raise ValueError
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"rule {self.name!r}: ranges must give names two finite numbers each") from None
        for name in ranges.keys() - self.parameters.keys():
            raise InputError(f"rule {self.name!r}: {name!r} has a range, but is not a parameter")
        for name, value in self.parameters.items():
            if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
                raise InputError(
                    f"rule {self.name!r}: parameter {name!r} must be a plain number, not {value!r}"
                )
            as_number(f"rule {self.name!r}: {name}", value, *ranges.get(name, (-math.inf, math.inf)))
        object.__setattr__(
            self, "parameters", {name: float(value) for name, value in self.parameters.items()}
        )
        object.__setattr__(self, "ranges", ranges)

    def with_parameters(self, **values: float) -> "Rule":
        """Return the same rule with other values of its parameters."""
        for name in values:
            if not self.parameters:
                raise InputError(f"rule {self.name!r} has no parameters, so {name!r} cannot be set")
            if name not in self.parameters:
                raise unknown_name(f"parameter of rule {self.name!r}:", name, self.parameters)
        return replace(self, parameters={**self.parameters, **values})


def require_twin(rule: Rule) -> None:
    if rule.twin is None:
        raise InputError(f"rule {rule.name!r} has no rate twin, so it runs on the spiking engine only")


def variables_of(rule: Rule) -> list[str]:
    """The names of the per-synapse variables that a rule declares."""
    return list(declared_variables(rule.name, rule.equations))


def decays_of(rule: Rule) -> dict[str, tuple[float, float]]:
    """For each variable with an equation dx/dt = ax + b, its a and b per second."""
    declared = declared_variables(rule.name, rule.equations)
    return {name: linear_terms(text, name, rule.parameters) for name, text in declared.items() if text}


def stored_variables(
    rule: Rule, pathway: str, shape: tuple[int, ...], extras: Mapping[str, Array]
) -> dict[str, Array]:
    """The rule's variables as a map holds them, with zeros where it has none or has since gained columns."""
    variables = {}
    for name in variables_of(rule):
        found = extras.get(f"{pathway}.{name}", np.zeros(shape))
        if found.shape[:-1] != shape[:-1] or found.shape[-1] > shape[-1]:
            raise InputError(f"this map is damaged: its array '{pathway}.{name}' has the shape {found.shape}")
        variables[name] = np.zeros(shape)
        variables[name][..., : found.shape[-1]] = found
    return variables


def pathway_of_variable(extra: str) -> str | None:
    """The pathway whose rule owns this array of a map, if it is a rule's variable."""
    synapses, dot, _ = extra.partition(".")
    return (
        {"theta_back": "theta", "link_memory": "memory", "links": "link", "link_counts": "link"}.get(
            synapses, synapses
        )
        if dot
        else None
    )


def is_timed(rule: Rule) -> bool:
    """Whether a rule for counts acts at spikes. One for phases has the oscillator's spike as a phase."""
    return rule.modifies not in PHASES and bool(rule.on_pre.strip() or rule.on_post.strip())


def stored_form(rule: Rule) -> dict[str, Any]:
    """The rule as JSON can hold it, without its twin."""
    return {part.name: getattr(rule, part.name) for part in fields(rule) if part.name != "twin"}


def _fitted(rule: Rule, text: str) -> tuple[str, list[str]]:
    """Return statements as Brian2 should run them, and the temporaries that they use."""
    if not text.strip():
        return "", []
    given, own = given_to(rule), variables_of(rule)
    new = temporaries(text, [*given, *own])
    # Brian2 types a temporary by its first value, so that `x = 0; x += gain` would round or fail.
    lines = [f"{name} = 1.0*{given[0]}" for name, is_condition in new.items() if not is_condition]
    # Where the rate is 0, as on an episode's first row, the rule is off: its variables keep their values.
    own = [name for name in own if name in assigned(text)]
    lines += [*(f"_held_{name} = {name}" for name in own), text]
    lines += [f"{name} = int(rate > 0)*{name} + int(rate <= 0)*_held_{name}" for name in own]
    return "\n".join(lines), [*new, *(f"_held_{name}" for name in own)]


def compiled_form(rule: Rule) -> dict[str, Any]:
    """What of a rule shapes the network: its text, but neither its name nor its parameters' values."""
    fitted = {part: _fitted(rule, getattr(rule, part)) for part in ("update", "on_pre", "on_post")}
    given, words = given_to(rule), "\n".join([rule.feedback, *(text for text, _ in fitted.values())])
    new = (name for _, names in fitted.values() for name in names)
    return {part: text for part, (text, _) in fitted.items()} | {
        "equations": rule.equations,
        "feedback": rule.feedback.strip(),
        "every_cycle": rule.every_cycle,
        "parameters": sorted(rule.parameters),
        "own_names": sorted({*variables_of(rule), *rule.parameters, *new}),
        "reads": sorted(set(given[1:]) & set(re.findall(r"\w+", re.sub(r"#.*", "", words)))),
        "changing": [part for part in fitted if given[0] in assigned(getattr(rule, part))],
        "factors": sorted(set(given) & factors(rule.update)),
        "timed": is_timed(rule),
    }
