"""The memory: Hebbian counts between state cells and observations, which predict and weigh (Eq 20 and 22 to 24)."""

from pocml_snn.components.memory.part import POPULATIONS, Memory

__all__ = ["POPULATIONS", "Memory"]
