"""Sorted spikes: a table of unit and time, NWB's units, or a folder of Kilosort or Phy."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn._support.files import PathLike
from pocml_snn._support.schema import as_number
from pocml_snn.readers.clocks import SECONDS
from pocml_snn.readers.notes import reading, shown, warn
from pocml_snn.readers.numbers import NOT_AVAILABLE, numbers
from pocml_snn.readers.table import Layout, checked_columns, find_header, header_key, read_table
from pocml_snn.readers.text import format_of
from pocml_snn.readers.track_tables import DURATIONS
from pocml_snn.worlds.walk import checked_indices, checked_labels, encode

MOST_UNITS = 5000
_ID = "(?:_?(?:ids?|name|number|no))?"
SPIKES = Layout(
    "a table of spikes",
    {
        "unit": (f"units?{_ID}", f"(?:spike_)?clusters?{_ID}", f"(?:cells?|neurons?){_ID}"),
        "time": (
            "time",
            f"(?:spike_?)?(?:t|times?|time_?stamps?|seconds)(?:_(?:{DURATIONS}|samples))?",
            "samples?",
        ),
        "group": ("tetrode|tt|shank|probe",),  # within which a unit's number may recur
    },
    needs=(("unit", "time"),),
)
CURATION = Layout(
    "Phy's labels", {"unit": ("cluster_id", "id"), "group": ("group", "kslabel")}, needs=(("unit", "group"),)
)
UNSORTED = ("noise", "mua")


@dataclass(frozen=True, eq=False, repr=False)
class Spikes:
    """Each spike's `units`, as an index into `labels`, and its `times` in seconds.

    `observed` has, for each unit that was not recorded throughout, the rows of (start, stop) in which it was.
    """

    units: Array
    times: Array
    labels: tuple[str, ...]
    observed: tuple[Array, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", checked_labels("the units' labels", self.labels))
        object.__setattr__(self, "units", checked_indices("units", self.units, len(self.labels)))
        object.__setattr__(self, "times", times := np.asarray(self.times, dtype=float))
        if times.ndim != 1 or times.shape != self.units.shape or not np.isfinite(times).all():
            raise InputError("each spike needs a unit and a finite time")
        if not len(times):
            raise InputError("there are no spikes")
        if len(self.labels) > MOST_UNITS:
            raise InputError(f"there are {len(self.labels):,} units, and the limit is {MOST_UNITS:,}")

    def __repr__(self) -> str:
        return f"<Spikes: {len(self.times):,} of {len(self.labels):,} units>"

    @classmethod
    def from_trains(cls, trains: Mapping[Any, Any]) -> "Spikes":
        """Take each unit's times in seconds, by its name. A pynapple `TsGroup` will do."""
        times = [np.asarray(getattr(own, "t", own), dtype=float).ravel() for own in trains.values()]
        units = np.repeat(np.arange(len(times)), list(map(len, times)))
        return cls(units, np.concatenate([[], *times]), tuple(map(str, trains.keys())))

    def shifted(self, seconds: float) -> "Spikes":
        """Return them with so much added to every time."""
        return replace(self, times=self.times + seconds, observed=tuple(x + seconds for x in self.observed))


def _in_order(units: Array, times: Array, labels: Sequence[str]) -> Spikes:
    """Unit 2 comes before unit 10, whichever fired first."""
    order = sorted(range(len(labels)), key=lambda n: re.sub(r"\d+", lambda x: x[0].zfill(20), labels[n]))
    return Spikes(np.argsort(order)[units], times, tuple(labels[number] for number in order))


def _from_table(path: Path, columns: Mapping[str, str], rate: float | None, encoding: str | None) -> Spikes:
    table = read_table(path, partial(find_header, path, layout=SPIKES, columns=columns), encoding)
    names, times = table.labels("unit"), numbers(table, "time")
    for index in np.flatnonzero(~np.isfinite(times))[:1]:
        raise table.error(index, "the time is missing; remove the row")
    for mark in sorted(NOT_AVAILABLE.intersection(names)):
        raise table.error(names.index(mark), f"the unit is {mark!r}; remove the spikes that have none")
    table.check_twins("unit", names, set(names))
    if "group" in table.cells:
        names = [f"{group}/{name}" for group, name in zip(table.labels("group"), names, strict=True)]
    clock = header_key(table.names["time"])
    named = [seconds for unit, seconds in SECONDS.items() if re.search(f"(?:^|_)(?:{unit})$", clock)]
    if named and rate:
        raise InputError(f"{path} has times with a unit ({clock}), so it takes no sample rate")
    if re.search("samples?$", clock) and not rate:
        raise InputError(f"{path} counts samples, and not seconds; give their --sample-rate")
    units, labels = encode(names)
    return _in_order(units, times * named[0] if named else times / (rate or 1), labels)


def _from_nwb(path: Path, rate: float | None) -> Spikes:
    with reading(path, "an NWB file"), import_extra("pynwb", "nwb").NWBHDF5IO(path, "r") as reader:
        units = reader.read().units
        if units is None or "spike_times" not in units.colnames:
            raise InputError(f"{path} has no units with spike times")
        labels = checked_labels(f"the ids of the units in {path}", units.id[:])
        trains = {name: units["spike_times"][row] / np.float64(rate or 1) for row, name in enumerate(labels)}
        spans = units["obs_intervals"][:] if "obs_intervals" in units.colnames else ()
        observed = tuple(np.reshape(own, (-1, 2)) / (rate or 1) for own in spans if len(own))
    return replace(Spikes.from_trains(trains), observed=observed)


def _sample_rate(folder: Path) -> float:
    """params.py is a program, and is only searched."""
    file = folder / "params.py"
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    found = re.findall(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", text, re.MULTILINE)
    if not found or not (rate := float(found[-1].replace("_", ""))):
        raise InputError(
            f"{folder} has no params.py with a plain number as its sample_rate; give --sample-rate"
        )
    return rate


def _column(path: Path) -> Array:
    with reading(path, "an array of NumPy"):
        values = np.load(path, allow_pickle=False)
    if values.dtype.kind not in "iu" or values.size != max(values.shape, default=0):
        raise InputError(
            f"{path} must hold a whole number for each spike, and has {values.dtype} {values.shape}"
        )
    return values.ravel()


def _unsorted(folder: Path) -> dict[float, str]:
    """The clusters that are no single units. Phy's labels overrule Kilosort's."""
    groups: dict[float, str] = {}
    for path in (folder / f"cluster_{kind}.tsv" for kind in ("KSLabel", "group")):
        if path.is_file() and len(path.read_bytes().strip().splitlines()) > 1:
            table = read_table(path, partial(find_header, path, layout=CURATION, columns={}))
            pairs = zip(numbers(table, "unit"), table.labels("group", allow_empty=True), strict=True)
            groups |= {unit: group.lower() for unit, group in pairs if group}
    return {unit: group for unit, group in groups.items() if group in UNSORTED}


def _from_phy(folder: Path, rate: float | None) -> Spikes:
    owners = [path for kind in ("clusters", "templates") if (path := folder / f"spike_{kind}.npy").is_file()]
    if not (owners and (folder / "spike_times.npy").is_file()):
        raise InputError(
            f"{folder} is no folder of Kilosort or Phy: it needs spike_times.npy and spike_clusters.npy"
        )
    samples, clusters = _column(folder / "spike_times.npy"), _column(owners[0])
    if len(samples) != len(clusters):
        raise InputError(
            f"{folder} has {len(samples):,} spike times, but {len(clusters):,} in {owners[0].name}"
        )
    groups = _unsorted(folder)
    dropped = [cluster for cluster in np.unique(clusters) if cluster in groups]
    kept = ~np.isin(clusters, dropped)
    if dropped:
        counts = Counter(groups[cluster] for cluster in dropped)
        kinds = " and ".join(f"{count} labelled {shown(group)}" for group, count in counts.items())
        if not kept.any():
            raise InputError(f"{folder} has no single unit: of its clusters, it has {kinds}")
        warn(f"{folder}: left out the clusters that are no single units, {kinds}")
    labels, units = np.unique(clusters[kept], return_inverse=True)
    return Spikes(units, samples[kept] / (rate or _sample_rate(folder)), tuple(map(str, labels)))


def read_spikes(
    path: PathLike,
    *,
    sample_rate: float | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Spikes:
    """Read a table with the roles `unit` and `time`, an NWB file's units, or a folder of Kilosort or Phy.

    Times are seconds, unless their column names another unit, as `time_ms` does, or `sample_rate` gives their ticks
    per second. A `tetrode`, `shank` or `probe` column is part of the unit's name. A folder's `params.py` is searched
    for its sample rate, and never run. Clusters labelled `noise` or `mua` are left out. NWB needs the extra `nwb`.
    """
    path, columns = Path(path), checked_columns(columns)
    rate = None if sample_rate is None else as_number("sample_rate", sample_rate, 0, 1e9, above=True)
    path = path.parent if path.name in ("params.py", "spike_times.npy") and path.is_file() else path
    nwb = not path.is_dir() and format_of(path) == "hdf5" and path.suffix.lower() == ".nwb"
    if not (nwb or path.is_dir()):
        return _from_table(path, columns, rate, encoding)
    if columns:
        raise InputError(f"{path} has no columns to name")
    return _from_nwb(path, rate) if nwb else _from_phy(path, rate)
