"""An animal's choices: the rule that `pocml.fit` fits, and simulated animals with which to test it."""

from pocml_snn.choices.comparison import MODELS, ChoiceFit
from pocml_snn.choices.habits import BIASES
from pocml_snn.choices.rule import ChoiceRule, Choices
from pocml_snn.choices.simulation import simulate

__all__ = ["BIASES", "MODELS", "ChoiceFit", "ChoiceRule", "Choices", "simulate"]
