"""The map's rule beside its rivals, on one animal's choices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its modules are slow to import, and load on first use

from pocml_snn._support.arrays import Array
from pocml_snn.choices.habits import BIASES, CHAINS, LEARNINGS, Q_NAMES
from pocml_snn.choices.rule import ChoiceRule, Choices, fitted_rule

MODELS = ("chance", "chain", "biases", "q_learning", "map")
OF_MAP = ("value", "bonus", *BIASES)
BLOCKS = 20


def with_interval(values: Array) -> tuple[float, float, float]:
    """The mean, and its 95% interval from consecutive blocks, since a choice is much like those beside it."""
    means = [block.mean() for block in np.array_split(values, min(BLOCKS, len(values)))]
    mean, count = float(values.mean()), len(means)
    half = (
        scipy.special.stdtrit(count - 1, 0.975) * np.std(means, ddof=1) / count**0.5 if count > 1 else np.nan
    )
    return mean, mean - half, mean + half


def fitted_rules(choices: Choices) -> dict[str, ChoiceRule]:
    """The chain is the best on the held-out choices, which flatters it. All else is chosen on the training."""
    chains = [ChoiceRule({name: 1.0}) for name in CHAINS]
    learners = [fitted_rule(choices, (*names, *BIASES)) for names in Q_NAMES]
    return {
        "chance": ChoiceRule({}),
        "chain": min(chains, key=lambda rule: rule.bits(choices)[choices.scored].sum()),
        "biases": fitted_rule(choices, BIASES),
        "q_learning": min(learners, key=lambda rule: rule.bits(choices)[choices.fitted].sum()),
        "map": fitted_rule(choices, OF_MAP),
    }


@dataclass(frozen=True, eq=False)
class ChoiceFit:
    """The `choices` with one engine's regressors, and the `rules` of `MODELS`, as they were fitted in rates."""

    choices: Choices
    rules: dict[str, ChoiceRule]

    @cached_property
    def chances(self) -> Array:
        """What the map's rule gives each move on offer."""
        return self.rules["map"].chances(self.choices.regressors, self.choices.offered)

    def bits(self, model: str, less: str | None = None) -> tuple[float, float, float]:
        """A model's held-out bits per choice, `less` another's, and the two ends of the 95% interval."""
        bits = self.rules[model].bits(self.choices) - (self.rules[less].bits(self.choices) if less else 0)
        return with_interval(bits[self.choices.scored])

    @property
    def q_learning(self) -> tuple[float, ...]:
        """The learning rate and the discount of the best Q-learner."""
        used = self.rules["q_learning"].weights.keys()
        return next(
            (own for own, names in zip(LEARNINGS, Q_NAMES, strict=True) if used & names), (np.nan,) * 2
        )

    def length(self, model: str) -> float:
        """The bits of all choices, and ½ log₂ n for each number fitted to n choices, as in Schwarz's criterion."""
        rule = self.rules[model]
        numbers = len(rule.errors) + {"chain": 1, "q_learning": 2}.get(model, 0)
        return float(rule.bits(self.choices).sum() + numbers / 2 * np.log2(self.choices.fitted.sum()))

    def figures(self) -> dict[str, Any]:
        """An engine's entry in the summary."""

        def named(name: str, *models: str) -> dict[str, float]:
            return dict(zip((name, f"{name}_low", f"{name}_high"), self.bits(*models), strict=True))

        found: dict[str, Any] = named("bits_per_choice", "map")
        for model in MODELS[:-1]:
            found |= named(f"{model}_bits", model) | named(f"gain_over_{model}", model, "map")
        rule = self.rules["map"]
        found |= {
            "best_model": min(MODELS, key=self.length),
            "chain": next(iter(self.rules["chain"].weights)),
        }
        found |= dict(zip(("q_rate", "q_discount"), self.q_learning, strict=True))
        for name in OF_MAP:
            found |= {f"{name}_weight": rule.weights.get(name), f"{name}_weight_se": rule.errors.get(name)}
        return found | {"lapse": rule.lapse, "lapse_se": rule.errors["lapse"]}

    def chains(self) -> dict[str, float]:
        """The held-out bits per choice of every chain, as KIND_DEPTH."""
        return {
            name: ChoiceRule({name: 1.0}).bits(self.choices)[self.choices.scored].mean() for name in CHAINS
        }
