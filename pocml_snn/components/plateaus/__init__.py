"""Plateaus: a surprise gives a free cell a field, by which it later takes a state of its own."""

from pocml_snn.components.plateaus import store
from pocml_snn.components.plateaus.parameters import CONSTANTS, PlateauParameters
from pocml_snn.components.plateaus.part import POPULATIONS, Plateaus
from pocml_snn.components.plateaus.rate import reference_of

__all__ = ["CONSTANTS", "POPULATIONS", "PlateauParameters", "Plateaus", "reference_of", "store"]
