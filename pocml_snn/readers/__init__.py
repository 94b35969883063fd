"""Worlds, walks, tracks and trajectories from your own files and objects."""

from pocml_snn.readers.binning import Track, bin_track
from pocml_snn.readers.graphs import world_from_graph, world_from_table
from pocml_snn.readers.notes import InputWarning
from pocml_snn.readers.paths import read_path
from pocml_snn.readers.ratinabox import from_ratinabox
from pocml_snn.readers.tracks import read_track
from pocml_snn.readers.trajectories import read_trajectory, write_trajectory
from pocml_snn.readers.walks import read_walk
from pocml_snn.readers.worlds import read_world

__all__ = [
    "InputWarning",
    "Track",
    "bin_track",
    "from_ratinabox",
    "read_path",
    "read_track",
    "read_trajectory",
    "read_walk",
    "read_world",
    "world_from_graph",
    "world_from_table",
    "write_trajectory",
]
