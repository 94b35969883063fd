"""Sweeps of `run` over settings and seeds, on local processes or a Dask cluster."""

from pocml_snn.sweeps.results import SweepResults
from pocml_snn.sweeps.sweep import Sweep

__all__ = ["Sweep", "SweepResults"]
