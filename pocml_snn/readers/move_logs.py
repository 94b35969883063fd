"""Logs from reinforcement learning, whose rows are moves: what came next, and whether that ended the episode."""

from dataclasses import replace

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn.readers.action_rows import first_rows
from pocml_snn.readers.notes import shown
from pocml_snn.readers.table import Table, tidy

ENDINGS = {"terminated": ("terminated", "terminals?|dones?"), "truncated": ("truncated", "timeouts?")}
OUTCOMES = {
    "next_state": ("next_state", "next_states"),
    "next_observation": ("next_observation", "next_observations|next_obs"),
}
TRUTH = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("", "0", "0.0", "false", "no"), False
)


def _marked(table: Table, role: str) -> Array:
    cells = [tidy(cell).casefold() for cell in table.cells[role]]
    for index, cell in enumerate(cells):
        if cell not in TRUTH:
            raise table.error(index, f"{shown(table.names[role])} is {shown(cell)}, which is neither 0 nor 1")
    return np.array([TRUTH[cell] for cell in cells])


def as_visits(table: Table) -> Table:
    """Return the table with numbered episodes. Where it says what came next, each gets a row for its last visit."""
    seen = [
        role for role in ("state", "observation") if f"next_{role}" in table.cells and role in table.cells
    ]
    endings = [] if "episode" in table.cells else [role for role in ENDINGS if role in table.cells]
    cells = {role: column for role, column in table.cells.items() if role not in ENDINGS | OUTCOMES}
    if "action" not in cells or not (seen or endings):
        return replace(table, cells=cells)
    lasts = np.any([np.roll(first_rows(table), -1), *(_marked(table, role) for role in endings)], axis=0)
    for role in seen:  # a row that does not begin where the last one led is another episode's
        lasts[:-1] |= np.array(table.labels(f"next_{role}", allow_empty=True)[:-1]) != table.labels(role)[1:]
    for row in np.flatnonzero(lasts & np.roll(lasts, 1) & [not tidy(cell) for cell in cells["action"]])[:1]:
        raise table.error(row, "it has no action, and no move leads to it; remove it")
    cells["episode"] = list(map(str, np.cumsum(np.roll(lasts, 1))))
    if not seen:
        return replace(table, cells=cells)
    # The last visit needs all that the others have. Without it, the last move is one that leads nowhere.
    known = cells.keys() <= {"episode", "action", "reward", *seen}
    arrives = (
        lasts
        & known
        & np.all([[bool(tidy(c)) for c in table.cells[f"next_{role}"]] for role in seen], axis=0)
    )
    rows = np.repeat(np.arange(len(lasts)), 1 + arrives)
    added, ending = np.diff(rows, prepend=-1) == 0, np.diff(rows, append=-1).astype(bool) & lasts[rows]
    visits = {role: np.array(column, dtype=object)[rows] for role, column in cells.items()}
    for role in seen:
        visits[role][added] = np.array(table.cells[f"next_{role}"], dtype=object)[arrives]
    visits["action"][ending] = ""
    numbers = [table.rows[row] for row in rows]
    return replace(table, rows=numbers, cells={role: column.tolist() for role, column in visits.items()})
