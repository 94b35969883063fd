"""Sessions in the formats of other tools."""

from pocml_snn.export.activity import write_activity
from pocml_snn.export.neo import to_neo
from pocml_snn.export.nwb import write_nwb

__all__ = ["to_neo", "write_activity", "write_nwb"]
