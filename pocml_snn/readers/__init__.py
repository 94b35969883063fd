"""Worlds, walks, tracks, trajectories and spikes from your own files and objects.

A table may be saved in any of these ways, with the same result:

- CSV with commas, semicolons, tabs, bars or spaces, or `.xlsx`, in which one visible sheet has the header.
- UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte-order mark. `encoding` names any other.
- Decimal commas, and separators between thousands. A column that could be read either way is refused.
- Any case, spaces or punctuation in the header, and a title above it, within the first 100 rows.
- Empty rows, a repeated header, and extra columns in any order.

An `.npz`, `.npy`, `.mat` or HDF5 file stands for a table whose columns are its arrays of one length, with NaN for
an empty cell. An N × 2 array `pos` gives `pos_x` and `pos_y`; one of 3 to 8 columns gives `data_1`, `data_2` and so
on; and `senses` may have up to 1,024 numbers a row. Other wide arrays, MATLAB's tables and Python's objects are not
read. HDF5 and MATLAB v7.3 need the extra `hdf5`.

Labels are text, so `NA`, `007`, `1.0` and `1` are four. They only lose surrounding spaces, and the apostrophe that
our own tables put before a label that a spreadsheet would run. Accents are put in Unicode's composed form.

A file may have 10,000,000 rows and 4 GB, unpacked. A world or walk may have 20,000 each of states, observations and
actions, and 100,000,000 states × actions. Decoding text briefly takes two to four times the file's size in memory.
"""

from pocml_snn.readers.binning import Track, bin_track
from pocml_snn.readers.graphs import world_from_graph, world_from_table
from pocml_snn.readers.notes import InputWarning
from pocml_snn.readers.paths import read_path
from pocml_snn.readers.ratinabox import from_ratinabox
from pocml_snn.readers.spikes import Spikes, read_spikes
from pocml_snn.readers.tracks import read_track
from pocml_snn.readers.trajectories import read_trajectory, write_trajectory
from pocml_snn.readers.walks import read_walk
from pocml_snn.readers.worlds import read_world

__all__ = [
    "InputWarning",
    "Spikes",
    "Track",
    "bin_track",
    "from_ratinabox",
    "read_path",
    "read_spikes",
    "read_track",
    "read_trajectory",
    "read_walk",
    "read_world",
    "world_from_graph",
    "world_from_table",
    "write_trajectory",
]
