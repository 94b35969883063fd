"""The parameters of the unsupervised protocol."""

from dataclasses import dataclass

from pocml_snn.fields import number


@dataclass(frozen=True, kw_only=True)
class UnaidedParameters:
    cells: int | None = number(None, 2, 20_000, whole=True)  # the bound on state cells
