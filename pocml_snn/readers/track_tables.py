"""A track as a table: a pair of columns for each body part, or a row for each."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn.readers.binning import first_step_back
from pocml_snn.readers.deeplabcut import deeplabcut_header
from pocml_snn.readers.frames import USUAL_CUT, Frames, choose, chosen_rows
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.numbers import clock_seconds, is_clock, numbers
from pocml_snn.readers.sheets import Sheet, open_sheets
from pocml_snn.readers.table import (
    Header,
    Layout,
    MissingHeaderError,
    Table,
    collect,
    find_header,
    header_key,
)

LENGTHS = "m|cm|mm|um|μm|px|pix|pixels?|in|inch(?:es)?|met(?:er|re)s?"
DURATIONS = "s|sec|secs|seconds?|ms|msec|us|μs|ns|min|minutes?"
POSITION = "posn?|positions?|coords?|coordinates?"
CENTRE = "cent(?:er|re)|centroid"
SCORES = ("likelihood", "confidence", "conf", "score", "scores", "probability", "prob")
ANIMALS = (
    "tracks?",
    "individuals?",
    "identity",
    "animal",
    "subject",
    "mouse",
    "rat",
    "fish",
    "fly",
    "particle",
)


def _coordinate(axis: str) -> tuple[str, ...]:
    unit, place = f"(?:_(?:{LENGTHS}))?", f"(?:{POSITION}|(?:{CENTRE})(?:_(?:{POSITION}))?|xy)"
    return axis, axis + unit, f"(?:{axis}_?{place}|{place}_?{axis}){unit}"


def _clock(names: str) -> str:
    return f"(?:{names})(?:_(?:{DURATIONS}))?"


TRACK = Layout(
    "a track",
    {
        "time": (
            "time|t",
            _clock("t|time|times|time_?stamps?|seconds"),
            *map(_clock, ("trial_time", "recording_time", "ts|pos_?t")),
            "frame(?:s|_idx|_index|_number)?",
        ),
        "x": _coordinate("x"),
        "y": _coordinate("y"),
        "likelihood": SCORES,
        "animal": (*(f"{name}(?:_?(?:id|name|number))?" for name in ANIMALS), "id"),
        "body_part": ("body_?parts?", "key_?points?"),
    },
    needs=(("x", "y"),),
)


def _words(name: str) -> list[str]:
    """Split "Head position X (cm)" into head and x, and "x1" into x and 1."""
    key = re.sub(f"(?<=[xy])_(?:{LENGTHS})$", "", re.sub(r"^([xy])(\d)", r"\1_\2", header_key(name)))
    words = key.split("_")
    if len(words) > 2 and re.fullmatch(LENGTHS, words[-1]):
        words.pop()
    return [word for word in words if not re.fullmatch(POSITION, word)]


def _parts_in(cells: list[str]) -> dict[str, dict[str, str]]:
    """Return the name of each body part's columns, in a header with names such as nose_x or "X nose"."""
    roles = {"x": "x", "y": "y", "p": "likelihood"} | dict.fromkeys(SCORES, "likelihood")
    parts: dict[str, dict[str, str]] = {}
    for cell in cells:
        words = _words(cell)
        for end in (-1, 0) if len(words) > 1 else ():
            if words[end] in roles:
                role = roles[words.pop(end)]
                parts.setdefault("_".join(words), {}).setdefault(role, cell)
                break
    return {part: columns for part, columns in parts.items() if {"x", "y"} <= columns.keys()}


def _flat_header(
    path: Path, sheets: list[Sheet], columns: Mapping[str, str], wanted: str | None
) -> tuple[Header, str]:
    """Return the header, and the body part that its x and y belong to, if they name one."""
    parts = max((_parts_in(cells) for sheet in sheets for _, cells in sheet.top), key=len, default={})
    spellings = ("_".join(_words(name)) for name in (wanted, wanted.rpartition("/")[2])) if wanted else ()
    part = next((name for name in spellings if name in parts), None)
    if part is None:
        try:
            header = find_header(path, sheets, TRACK, columns)
        except MissingHeaderError:
            if not parts:
                raise
        else:
            if parts and wanted and not (columns or header.places.keys() & {"animal", "body_part"}):
                raise unknown_name("body part", wanted, parts)
            return header, ""
        part = choose(path, list(parts), wanted if len(parts) > 1 else None)
    own = {role: (re.escape(header_key(name)),) for role, name in parts[part].items()}
    layout = Layout(f"the body part {part!r}", {**TRACK.roles, "likelihood": (), **own}, TRACK.needs)
    return find_header(path, sheets, layout, columns), part


def without_units_row(table: Table, axes: tuple[str, str], known: str = LENGTHS) -> Table:
    """Move a row of units under the header, as EthoVision writes one, into the columns' names."""
    units = {role: header_key(cells[0]) for role, cells in table.cells.items()}
    lengths = [role for role in axes if re.fullmatch(known, units[role])]
    named = lengths or re.fullmatch(DURATIONS, units.get("time", ""))
    if len(table.rows) < 2 or not named or re.search(r"\d", units[axes[0]] + units[axes[1]]):
        return table
    names = table.names | {role: f"{table.names[role]} ({units[role]})" for role in lengths}
    cells = {role: column[1:] for role, column in table.cells.items()}
    return replace(table, rows=table.rows[1:], cells=cells, names=names)


def clock_name(whole: Table, table: Table) -> str:
    """Name the times, with any unit that the row of units gave. `table` is `whole` without that row."""
    if "time" not in table.cells:
        return "frame"
    if is_clock(table, "time"):
        return "seconds"
    return header_key(f"{table.names['time']} {whole.cells['time'][0] if table is not whole else ''}")


def times_of(table: Table) -> Array:
    if "time" not in table.cells:
        return np.arange(len(table.rows), dtype=float)
    return clock_seconds(table, "time") if is_clock(table, "time") else numbers(table, "time")


def unit_of(table: Table) -> str | None:
    found = (re.search(f"_({LENGTHS})$", header_key(table.names[axis])) for axis in "xy")
    x_unit, y_unit = (match[1] if match else None for match in found)
    return x_unit if x_unit == y_unit else None


def _owners(table: Table, part: str) -> list[str] | None:
    """Return whose position each row holds, as `animal/part`, if any column says."""
    columns = [
        table.labels(role, allow_empty=True) for role in ("animal", "body_part") if role in table.cells
    ]
    # Neither a name written once, as in a merged cell, nor a number for each row tells animals apart.
    columns = [column for column in columns if sum(map(bool, column)) > 1 and len(set(column)) < len(column)]
    if not columns:
        return None
    ending = [part] if part else []
    keys = set(zip(*columns, strict=True))
    names = {key: "/".join([*(name or "unnamed" for name in key), *ending]) for key in keys}
    return [names[key] for key in zip(*columns, strict=True)]


def _check_scores(table: Table) -> None:
    """A column such as `score` may also count rewards, so its values must look like a tracker's."""
    scores = numbers(table, "likelihood")
    scores = scores[np.isfinite(scores)]
    if ((scores <= 0).any() and (scores == scores.round()).all()) or np.mean(
        np.r_[scores, 1] < USUAL_CUT
    ) > 0.5:
        raise InputError(
            f"{table.path}: {shown(table.names['likelihood'])} may be the likelihood of each point, or something "
            f"else. Give --likelihood {USUAL_CUT} to leave out the frames below that, or --likelihood 0 to ignore it"
        )


def read_table_frames(
    path: Path, columns: Mapping[str, str], wanted: str | None, encoding: str | None, cut: float | None
) -> Frames:
    """With a `cut` of 0, a column that only might be the likelihood is left unread."""
    with open_sheets(path, encoding) as sheets:
        deeplabcut = deeplabcut_header(path, wanted, sheets)
        if deeplabcut and columns:
            raise InputError(f"{path} is DeepLabCut's, so its columns are chosen with --body-part")
        header, part = deeplabcut or _flat_header(path, sheets, columns, wanted)
        whole = collect(path, header)
    table = without_units_row(whole, ("x", "y"))
    times = times_of(table)
    rows, name = np.arange(len(times)), part
    spelt_out = bool(wanted and part and "*" not in wanted and part == "_".join(_words(wanted)))
    if owners := _owners(table, part):
        rows, name = chosen_rows(path, owners, times, part if spelt_out else wanted)
    elif wanted and not (deeplabcut or spelt_out or "x" in columns):
        found = f"only {part!r}" if part else f"only {shown(table.names['x'])} and {shown(table.names['y'])}"
        raise InputError(f"{path} has no body part or animal {wanted!r}, but {found}")
    if (back := first_step_back(times[rows])) is not None:
        raise table.error(
            rows[back],
            f"time goes backwards, to {shown(table.cells['time'][rows[back]])}; give one recording, in order. "
            "If a column tells animals apart, name it with --column animal=NAME",
        )
    if part and wanted is None and not deeplabcut:
        warn(f"{path}: took {shown(table.names['x'])} and {shown(table.names['y'])} for the position")
    if header_key(table.names.get("likelihood", "")) in SCORES[1:] and "likelihood" not in columns:
        if cut == 0:
            del table.cells["likelihood"], table.names["likelihood"]
        elif cut is None:
            _check_scores(table)
    likelihoods = numbers(table, "likelihood")[rows] if "likelihood" in table.cells else None
    used = [table.names[role] for role in ("time", "x", "y", "likelihood") if role in table.names]
    origin = "DeepLabCut's table" if deeplabcut else f"the columns {', '.join(map(shown, used))}"
    return Frames(
        times[rows],
        np.column_stack([numbers(table, "x"), numbers(table, "y")])[rows],
        likelihoods,
        unit_of(table),
        f"{name} in {origin}" if name else origin,
        in_pixels=bool(deeplabcut) or (unit_of(table) or "").startswith("p"),
        clock="frame" if deeplabcut else clock_name(whole, table),
    )
