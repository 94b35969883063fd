"""Plots. Each takes an optional Matplotlib axis, and returns the one that it drew on."""

from pocml_snn.plots.learning import belief_heatmap, learned_map, learning_curves
from pocml_snn.plots.spikes import binding, raster

__all__ = ["belief_heatmap", "binding", "learned_map", "learning_curves", "raster"]
