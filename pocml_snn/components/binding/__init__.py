"""Binding: oscillators hold the belief as phases, and a move adds its own (Eq 18, 19, 21, 33 and 34)."""

from pocml_snn.components.binding.blank import decided_map, may_fit_exactly, random_map, undecided_map
from pocml_snn.components.binding.parameters import LARGE_WORLD, BindingParameters, suited
from pocml_snn.components.binding.part import POPULATIONS, Binding
from pocml_snn.components.binding.rate import BindingRate, Rules, rates_of, spared_in

__all__ = [
    "LARGE_WORLD",
    "POPULATIONS",
    "Binding",
    "BindingParameters",
    "BindingRate",
    "Rules",
    "decided_map",
    "may_fit_exactly",
    "random_map",
    "rates_of",
    "spared_in",
    "suited",
    "undecided_map",
]
