"""A trajectory file: time, velocity and senses, a row per sample."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn._support.files import PathLike, write_csv
from pocml_snn.readers.arena import LARGEST_COORDINATE, placeholders
from pocml_snn.readers.clocks import GAP_SECONDS, after_gaps, in_seconds, spread_ticks
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.numbers import numbers
from pocml_snn.readers.screening import screened_trajectory
from pocml_snn.readers.sheets import Sheet
from pocml_snn.readers.table import (
    Header,
    Layout,
    Table,
    checked_columns,
    find_header,
    header_key,
    read_table,
)
from pocml_snn.readers.track_tables import LENGTHS, TRACK, clock_name, times_of, without_units_row
from pocml_snn.worlds.senses import MOST_SENSES
from pocml_snn.worlds.trajectory import SIGNALS, Trajectory

SPEEDS = f"({LENGTHS})_(?:per_)?s(?:ec)?"
VELOCITY = "v|vel|velocity"
TRAJECTORY = Layout(
    "a trajectory",
    {
        **{role: TRACK.roles[role] for role in ("time", "x", "y")},
        **{
            f"v{axis}": (f"(?:(?:{VELOCITY})_?{axis}|{axis}_?(?:{VELOCITY}))(?:_{SPEEDS})?",) for axis in "xy"
        },
        "episode": ("episodes?",),
        **{name: (f"{name}s?",) for name in SIGNALS},
    },
    needs=(("time", "vx", "vy"),),
)


def _header(path: Path, columns: Mapping[str, str], sheets: list[Sheet]) -> Header:
    """Each sense takes its column's name, in lower case, as its role."""
    header = find_header(path, sheets, TRAJECTORY, columns)
    senses: dict[str, int] = {}
    for at, name in enumerate(map(header_key, header.cells)):
        if (
            name.startswith("sense")
            and at not in header.places.values()
            and senses.setdefault(name, at) != at
        ):
            raise InputError(f"{path}: columns {senses[name] + 1} and {at + 1} are both named {shown(name)}")
    others = (sheet for sheet in sheets if sheet.delimiter is None and sheet is not header.sheet)
    for name in (name for sheet in others for row, names in sheet.top if row == 0 for name in names):
        if header_key(name).startswith("sense"):  # among arrays, whose names are row 0
            raise InputError(f"{path}: {name} is not as long as the times; give it a value, or NaN, for each")
    if len(senses) > MOST_SENSES:
        raise InputError(f"{path} has {len(senses):,} senses, and the limit is {MOST_SENSES:,}")
    if len(alone := header.places.keys() & {"x", "y"}) == 1:
        raise InputError(
            f"{path} has the column {min(alone)}, but not the other; on a line, fill that with 0"
        )
    return replace(header, places=header.places | senses)


def _finite(table: Table, roles: list[str]) -> Array:
    """Return these columns, with NaN where a cell is empty."""
    values = np.array([numbers(table, role) for role in roles]).reshape(len(roles), len(table.rows)).T
    for row, column in np.argwhere(np.abs(values) > LARGEST_COORDINATE)[:1]:
        cell = shown(table.cells[roles[column]][row])
        raise table.error(row, f"the {roles[column]} is {cell}; leave a cell empty where it is not known")
    return values


def _episode_starts(table: Table) -> Array:
    """An empty cell goes on with the episode above, as a merged cell does."""
    starts, current = np.arange(len(table.rows)) == 0, ""
    for row, label in enumerate(
        table.labels("episode", allow_empty=True) if "episode" in table.cells else ()
    ):
        if label and label != current:
            starts[row], current = True, label
    return starts


def _check_clock(table: Table, times: Array, starts: Array) -> None:
    for row in np.flatnonzero(~(np.abs(times) < LARGEST_COORDINATE))[:1]:
        raise table.error(row, "the time is missing")
    for row in np.flatnonzero(~starts & (np.diff(times, prepend=times[0]) < 0))[:1]:
        raise table.error(
            row,
            f"time goes backwards, to {shown(table.cells['time'][row])}; sort the rows, or number the "
            "recordings in an episode column",
        )


def _held(table: Table, times: Array, velocities: Array, starts: Array) -> tuple[Array, Array]:
    """Hold the last velocity over a short run of missing ones. Return the velocities, and the rows that have one."""
    missing = np.isnan(velocities).any(axis=1) & ~starts
    if missing.sum() > (~starts).sum() / 2:
        raise table.error(int(missing.argmax()), "the velocity is missing, here and on most other rows")
    last = np.maximum.accumulate(np.arange(len(times)) * ~missing)
    known = times - times[last] <= GAP_SECONDS
    if missing.any():
        warn(
            f"{table.path}: the velocity is missing on {missing.sum():,} of the rows, first on row "
            f"{table.rows[missing.argmax()]}. The last one is held for up to {GAP_SECONDS:g} s; "
            "a longer loss ends the episode"
        )
    return np.nan_to_num(velocities)[last], known


def _positions(table: Table) -> Array | None:
    if "x" not in table.cells:
        return None
    points = np.column_stack([numbers(table, "x"), numbers(table, "y")])
    points[~(np.abs(points) < LARGEST_COORDINATE).all(axis=1) | placeholders(points)] = np.nan
    return None if np.isnan(points).all() else points


def _signals(table: Table, rows: Array) -> dict[str, Array]:
    """An empty cell is 0. What came on a row that is left out goes to the next that is kept."""
    found = {}
    for name in filter(table.cells.__contains__, SIGNALS):
        values = np.nan_to_num(_finite(table, [name])[: rows[-1] + 1, 0])
        found[name] = SIGNALS[name].reduceat(values, np.append(0, rows[:-1] + 1))
    return found


def _unit(table: Table) -> str | None:
    endings = {"vx": SPEEDS, "vy": SPEEDS, "x": f"({LENGTHS})", "y": f"({LENGTHS})"}
    found = (
        re.search(f"_{ending}$", header_key(table.names.get(role, ""))) for role, ending in endings.items()
    )
    units = list(dict.fromkeys(re.sub("^met.*", "m", match[1]) for match in found if match))
    if len(units) > 1:
        raise InputError(
            f"{table.path} has lengths in {' and '.join(units)}; give vx, vy, x and y in one unit"
        )
    return units[0] if units else None


def read_trajectory(
    path: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    frame_rate: float | None = None,
    encoding: str | None = None,
) -> Trajectory:
    """Read a table of `time`, `vx`, `vy`, columns whose names begin with `sense`, and perhaps `episode`, `x` and `y`.

    Any `reward` and `plateau` become its signals. `columns` maps those roles to other names. `frame_rate` converts
    times that count frames. An empty sense was not sensed.
    A gap in time, a teleport, or a long loss of the velocity starts a new episode, with a warning.

    Time is in seconds, or in the unit of its name, as in `time_ms`. Each episode may restart the clock, but within
    one it must not go back. A gap is over 1 s and over 5 usual intervals. A missing velocity is held for up to 1 s.
    An end of over 5 s with no velocity and unchanging senses is left out, as is a brief leap. If `x` and `y` differ
    from the velocity in unit or direction, they are left out, and no error can be scored.
    """
    path = Path(path)
    whole = read_table(path, partial(_header, path, checked_columns(columns)), encoding)
    table = without_units_row(whole, ("vx", "vy"), SPEEDS)
    ticks, starts = times_of(table), _episode_starts(table)
    _check_clock(table, ticks, starts)
    labels = [role for role in table.cells if role.startswith("sense")]
    velocities, senses, positions = _finite(table, ["vx", "vy"]), _finite(table, labels), _positions(table)
    samples = np.column_stack([velocities, senses])
    for episode in np.split(np.arange(len(ticks)), np.flatnonzero(starts)[1:]):
        ticks[episode] = spread_ticks(ticks[episode], samples[episode])
    reckoned = np.cumsum(np.where(starts[:, None], 0, np.nan_to_num(velocities)), axis=0)
    times = in_seconds(path, ticks, clock_name(whole, table), frame_rate, reckoned)
    velocities, known = _held(table, times, velocities, starts)

    repeated = ~starts & (np.diff(times, prepend=np.nan) == 0)
    if repeated.any():
        warn(
            f"{path}: left out {repeated.sum():,} of the rows, which repeat the time before, "
            f"first row {table.rows[repeated.argmax()]}"
        )
    rows = np.flatnonzero(known & ~repeated)
    after_loss = np.diff(np.cumsum(~known)[rows], prepend=0) > 0
    starts = after_gaps(path, times[rows], starts[rows] | after_loss)
    positions = None if positions is None else positions[rows]
    read = Trajectory(
        times[rows],
        velocities[rows],
        senses[rows],
        starts,
        positions,
        tuple(labels),
        _unit(table),
        _signals(table, rows),
    )
    return screened_trajectory(path, read)


def write_trajectory(trajectory: Trajectory, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a table that `read_trajectory` and `pocml run --trajectory` read."""
    senses = [
        name if header_key(name).startswith("sense") else f"sense_{name}" for name in trajectory.sense_labels
    ]
    known = [] if trajectory.positions is None else [trajectory.positions]
    unit = f"_{trajectory.unit}" if re.fullmatch(LENGTHS, trajectory.unit or "") else ""
    header = [
        "episode",
        "time",
        "vx",
        "vy",
        *senses,
        *[f"x{unit}", f"y{unit}"] * len(known),
        *trajectory.signals,
    ]
    values = np.column_stack(
        [trajectory.times, trajectory.velocities, trajectory.senses, *known, *trajectory.signals.values()]
    )
    rows = (
        [episode, *(None if value != value else value for value in row.tolist())]
        for episode, row in zip(np.cumsum(trajectory.starts) - 1, values, strict=True)
    )
    write_csv(path, header, rows, overwrite=overwrite)
