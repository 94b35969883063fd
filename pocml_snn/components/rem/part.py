"""REM replay as a part of the network."""

from typing import Any, ClassVar

from pocml_snn.circuit.part import Part, Shape
from pocml_snn.components.rem.parameters import LEAST_ARRIVAL, paces
from pocml_snn.components.rem.rate import RemRate
from pocml_snn.model.engine import Engine, Input, Rows
from pocml_snn.model.map import Map
from pocml_snn.plasticity.rule import compiled_form


class Rem(Part):
    """It follows binding and links, and teaches over the first `length` steps. With none it is idle.

    `weighing` is that of the links, for the twin.
    """

    wiring = "pocml_snn.components.rem.wiring"
    inputs: ClassVar = {
        "rem_theta_rate": Input("the rate of the phase rule at Θ"),
        "rem_psi_rate": Input("and at Ψ"),
    }

    def __init__(self, start: Map, length: int = 0, *, weighing: bool = True) -> None:
        super().__init__(start)
        self.length, self._weighing = length, weighing

    def twin(self) -> Engine | None:
        return RemRate(self.map, self.length, self._weighing) if self.length else None

    def shape(self) -> Shape:
        return {"phase_rule": compiled_form(self.map.parameters.phase_rule), "least_arrival": LEAST_ARRIVAL}

    def values(self, shape: Shape) -> dict[str, Any]:
        constants = self.map.parameters.phase_rule.parameters
        return {
            f"{pathway}.rem_{name}": constants[name] for pathway in ("theta", "psi") for name in constants
        }

    def steer(self, rows: Rows) -> None:
        rows.rem_theta_rate, rows.rem_psi_rate = paces(self.map, rows, self.length)
