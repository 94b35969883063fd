"""Planning in closed loop: the CML in a fully observed world, and the POCML from an unknown start."""

from pocml_snn.planning.cml import CML
from pocml_snn.planning.navigator import Navigator
from pocml_snn.planning.route import Route
from pocml_snn.worlds.graphs import random_graph

__all__ = ["CML", "Navigator", "Route", "random_graph"]
