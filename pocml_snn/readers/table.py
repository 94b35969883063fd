"""The one table reader: find the header, and collect the columns that play a role."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pocml_snn._support.errors import InputError, unknown_name
from pocml_snn._support.files import spreadsheet_text
from pocml_snn.readers.notes import shown, warn
from pocml_snn.readers.sheets import Sheet, open_sheets

INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a"))  # byte-order mark, zero-width space, DOS end of file


class MissingHeaderError(InputError):
    """No row names the columns needed."""


def tidy(cell: str) -> str:
    """Remove what cannot be seen: surrounding space, and two spellings of one accented letter."""
    return unicodedata.normalize("NFC", cell.translate(INVISIBLE)).strip()


def header_key(name: str) -> str:
    """Return a column's name without its case and punctuation: "Next State" becomes next_state."""
    return re.sub(r"[\W_]+", "_", tidy(name).casefold()).strip("_") or tidy(name)


@dataclass(frozen=True)
class Table:
    """The cells of each role's column, and the number in the file of each row."""

    path: Path
    rows: list[int]
    cells: dict[str, list[str]]
    names: dict[str, str]
    delimiter: str | None = None

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.path}, row {self.rows[index]}: {cause}")

    def labels(self, role: str, *, allow_empty: bool = False) -> list[str]:
        """Return a column as labels, without the apostrophe that guards one against spreadsheets."""
        cells = self.cells[role]
        labels = {cell: tidy(cell) for cell in dict.fromkeys(cells)}
        for cell, label in labels.items():
            if not label and not allow_empty:
                raise self.error(cells.index(cell), f"the {role} is empty")
            if "\n" in label and self.delimiter and self.delimiter in label.partition("\n")[2]:
                raise self.error(cells.index(cell), f'a quote (") in the {role} runs on into the next rows')
            if label.startswith("'") and spreadsheet_text(label[1:]) == label:
                labels[cell] = label[1:]
        if role in ("action", "observation", "state", "label"):
            self.check_twins(role, labels.values(), quiet=role != "action")
        return [labels[cell] for cell in cells]

    def check_twins(
        self, kind: str, labels: Iterable[str], loose: Container[str] = (), *, quiet: bool = False
    ) -> None:
        """Name two labels that differ only as one label typed twice does: Go and go, or 1 and 1.0.

        Words are refused, since one may be meant or two. Letters and numbers, such as the items A and a of a
        sequence, are refused only if one is among the `loose` ends that such a slip would leave.
        """
        spellings: dict[str, str] = {}
        twins = []
        for label in dict.fromkeys(labels):
            plain = re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", label).casefold())
            if (twin := spellings.setdefault(plain, label)) and twin != label:
                twins.append(f"{self.path}: {shown(twin)} and {shown(label)}")
                if twin in loose or label in loose:
                    raise InputError(
                        f"{twins[-1]} may be one {kind}, since one has no way in or no way out; "
                        "spell them alike, or further apart"
                    )
                if len(plain) > 1 and plain.isalpha():
                    raise InputError(
                        f"{twins[-1]} may be one {kind} or two; spell them alike, or further apart"
                    )
        if twins and not quiet:
            warn(f"{twins[0]} are read as two different {kind}s")


@dataclass(frozen=True)
class Layout:
    """What a kind of table holds.

    `roles` gives each role the patterns of its column's name, best first. A header has every role
    of one of the groups in `needs`.
    """

    kind: str
    roles: Mapping[str, Sequence[str]]
    needs: Sequence[Sequence[str]]

    def match(self, cells: list[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
        """Return the columns that could play each role, if this row were the header."""
        keys = [header_key(cell) for cell in cells]
        found = {}
        for role, name in columns.items():
            exact = [at for at, cell in enumerate(cells) if tidy(cell) == tidy(name)]
            found[role] = exact or [at for at, key in enumerate(keys) if key == header_key(name)]
        free = sorted(set(range(len(keys))).difference(*found.values()))
        for role, patterns in self.roles.items():
            for pattern in patterns:
                if role not in columns and not found.get(role):
                    found[role] = [at for at in free if re.fullmatch(pattern, keys[at])]
        return {role: places for role, places in found.items() if places}


@dataclass(frozen=True)
class Header:
    """The last row of a header, its cells, and the column of each role."""

    sheet: Sheet
    row: int
    cells: list[str]
    places: dict[str, int]


def checked_columns(columns: object) -> Mapping[str, str]:
    columns = columns or {}
    if not isinstance(columns, Mapping) or not all(isinstance(name, str) for name in columns.values()):
        raise InputError(f"columns must map roles to the names of columns, as text, not {columns!r}")
    return columns


def _missing_header(path: Path, layout: Layout, columns: Mapping[str, str], cells: list[str]) -> InputError:
    if not cells:
        return MissingHeaderError(f"{path} is empty")
    found = layout.match(cells, columns)
    names = ", ".join(shown(tidy(cell)) for cell in cells[:12]) + (", ..." if len(cells) > 12 else "")
    for role, name in columns.items():
        if role not in found:
            return InputError(f"{path} has no column {shown(name)} for the {role}; its header has {names}")
    missing = min(([role for role in group if role not in found] for group in layout.needs), key=len)
    return MissingHeaderError(
        f"{path} has no {' or '.join(missing)} column, which {layout.kind} needs; its header has {names}. "
        f"Name the column with --column {missing[0]}=NAME"
    )


def find_header(path: Path, sheets: list[Sheet], layout: Layout, columns: Mapping[str, str]) -> Header:
    """Return the first row that names the most roles, whatever the delimiter and the title above it."""
    for role in columns:
        if role not in layout.roles:
            raise unknown_name(f"role for a column of {layout.kind}", role, layout.roles)
    candidates = []
    for sheet in sheets:
        for number, cells in sheet.top:
            if any(map(tidy, cells)):
                found = layout.match(cells, columns)
                complete = any(found.keys() >= {*group, *columns} for group in layout.needs)
                # Spaces also split a title into words, so they are the last resort.
                rank = (complete, len(found), sheet.delimiter != " ", len(cells) > 1)
                candidates.append((rank, sheet, number, cells, found))
    if not candidates:
        raise _missing_header(path, layout, columns, [])
    best, sheet, number, cells, found = max(candidates, key=lambda candidate: candidate[0])
    if not best[0]:
        raise _missing_header(path, layout, columns, cells)
    if others := [other.name for rank, other, *_ in candidates if rank[0] and other.name != sheet.name]:
        raise InputError(
            f"{path} holds {layout.kind} in both {shown(sheet.name)} and {shown(others[0])}; "
            "hide the other sheets, or save the one to read as a file of its own"
        )
    for role, places in found.items():
        if len(places) > 1:
            both = " and ".join(f"{at + 1} ({shown(cells[at])})" for at in places[:2])
            raise InputError(
                f"{path}, row {number}: columns {both} could both be the {role}; "
                f"rename one, or choose with --column {role}=NAME"
            )
    return Header(sheet, number, cells, {role: places[0] for role, places in found.items()})


def collect(path: Path, header: Header) -> Table:
    """Read the rows under a header. Empty rows and repeats of the header are skipped."""
    delimiter, width = header.sheet.delimiter, len(header.cells)
    names = {role: tidy(header.cells[at]) for role, at in header.places.items()}
    table = Table(path, [], {role: [] for role in header.places}, names, delimiter)
    appenders = [(at, table.cells[role].append) for role, at in header.places.items()]
    last_name = header.cells[-1]
    for number, cells in header.sheet.rows_after(header.row):
        if not "".join(cells).strip(" \t\xa0\x1a\ufeff"):
            continue
        if len(cells) > width and delimiter and "".join(cells[width:]).strip():
            raise InputError(
                f"{path}, row {number}: has {len(cells)} cells, but the header has {width}; "
                f"put quotes round a cell that holds {delimiter!r}"
            )
        if len(cells) < width:
            cells = cells + [""] * (width - len(cells))
        if cells[width - 1] == last_name and list(map(tidy, cells)) == list(map(tidy, header.cells)):
            continue
        table.rows.append(number)
        for at, append in appenders:
            append(cells[at])
    if not table.rows:
        raise InputError(f"{path} has a header, but no rows under it")
    return table


def read_table(
    path: Path, locate: Callable[[list[Sheet]], Header], encoding: str | None = None, *, quiet: bool = False
) -> Table:
    """Read a table, whose header `locate` finds."""
    with open_sheets(path, encoding, quiet=quiet) as sheets:
        return collect(path, locate(sheets))
