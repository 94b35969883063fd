"""The columns of a walk whose names begin with `sense`, which together hold a vector on each row."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.numbers import numbers
from pocml_snn.readers.sheets import Sheet
from pocml_snn.readers.table import Header, Layout, Table, find_header, header_key
from pocml_snn.worlds.senses import MOST_SENSES
from pocml_snn.worlds.walk import LARGEST_SENSE


class _Sensing(Layout):
    """The first sense stands for them all while the header is sought."""

    def match(self, cells: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
        found = super().match(cells, columns)
        return found | ({"sense": found["sense"][:1]} if "sense" in found else {})


def _in_order(name: str) -> list[int | str]:
    """sense2 comes before sense10, so that two files may have their columns in any order."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def walk_header(path: Path, layout: Layout, columns: Mapping[str, str], sheets: list[Sheet]) -> Header:
    """Find a walk's header. Each sense takes its column's name as its role, unless there is an observation."""
    if "sense" in columns:
        raise InputError("the senses are all the columns whose names begin with sense, and cannot be chosen")
    roles = {**layout.roles, "sense": ("sense.*",)}
    header = find_header(
        path, sheets, _Sensing(layout.kind, roles, (*layout.needs, ("action", "sense"))), columns
    )
    places = {role: at for role, at in header.places.items() if role != "sense"}
    if "label" in places and ("observation" in places or "sense" not in header.places):
        raise InputError(f"{path}: a label is for scoring a walk that has sense columns, and no observation")
    if "sense" not in header.places:
        return header
    if "observation" in places:
        name = header.cells[places["observation"]].strip()
        warn(
            f"{path}: the senses were left out, since {shown(name)} says what is observed; "
            f"to learn from them, and only score against that column, add --column label={name}"
        )
        return replace(header, places=places)
    senses: dict[str, int] = {}
    for at, name in enumerate(map(header_key, header.cells)):
        if name.startswith("sense") and at not in places.values() and senses.setdefault(name, at) != at:
            raise InputError(f"{path}: columns {senses[name] + 1} and {at + 1} are both named {shown(name)}")
    if len(senses) > MOST_SENSES:
        raise InputError(f"{path} has {len(senses):,} senses, and the limit is {MOST_SENSES:,}")
    # A label is looked for only now, since a walk without senses may have such columns for other ends.
    for at, name in enumerate(map(header_key, header.cells)):
        if name in ("label", "class") and at not in places.values():
            places.setdefault("label", at)
    return replace(header, places=places | {name: senses[name] for name in sorted(senses, key=_in_order)})


def sense_names(table: Table) -> tuple[str, ...]:
    """The names of the senses, in their order. The columns of one array, `senses`, have only that order."""
    names = tuple(role for role in table.cells if role.startswith("sense"))
    return (
        () if table.delimiter is None and all(re.fullmatch(r"senses_(\d+|x|y)", n) for n in names) else names
    )


def senses_of(table: Table) -> Array | None:
    roles = [role for role in table.cells if role.startswith("sense")]
    if not roles:
        return None
    values = np.column_stack([numbers(table, role) for role in roles])
    for row, column in np.argwhere(~(np.abs(values) < LARGEST_SENSE))[:1]:
        name, cell = table.names[roles[column]], table.cells[roles[column]][row].strip()
        raise table.error(
            row,
            f"{name} is {shown(cell) if cell else 'empty'}; fill it in, or drop the row and start a new episode",
        )
    return values
