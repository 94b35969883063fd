"""REM replay: the network runs a stored walk again at waking speed, with theta on, and the links teach the phases.

The rates of `phase_rule` fall as it goes. For the first half a cell takes the oscillators' phases in one shot, which
leaves no twist in the map, while Ψ is drawn to values at which every loop closes. Then the cells average, so that
a move which does not add up is outvoted. A ring of n places needs the rate of Ψ to pass under about 1/n.
"""

from pocml_snn.components.rem.parameters import RemParameters, rem_length
from pocml_snn.components.rem.part import Rem

__all__ = ["Rem", "RemParameters", "rem_length"]
