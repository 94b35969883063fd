"""A maze drawn as text: a character per cell."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from pocml_snn._support.errors import InputError
from pocml_snn.readers import limits
from pocml_snn.readers.notes import listed
from pocml_snn.readers.table import INVISIBLE, tidy
from pocml_snn.worlds.lattice import Cell, lattice
from pocml_snn.worlds.world import World

WALLS = frozenset("#+-|■") | frozenset(map(chr, range(0x2500, 0x25A0)))  # with box lines and blocks
NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?(e[+-]?\d+)?|nan)", re.IGNORECASE)
COMMENT = re.compile(r"[#%]+ [^#]*\w\w[^#]*")
BLANK = "."  # what is seen in a cell drawn as a space


def refuse_numbers(path: Path, lines: list[str]) -> None:
    """Refuse a table of numbers, unless each is one digit and so could be what is seen in a cell."""
    rows = [row for line in lines if not line.startswith("%") and (row := tidy(line).strip(",;"))]
    rows = [row for row in rows if not re.match(r"#.*[^\W\d]{2}", row)]  # comments
    cells = [re.split(r"[\s,;]+", re.sub(r"[][]", "", row).strip(" ,")) for row in rows]
    if not cells or not all(NUMBER.fullmatch(cell) for row in cells for cell in row if cell):
        return
    if all(len(row) == 1 and row[0].isdigit() for row in cells):  # drawn with no spaces
        cells = [list(row[0]) for row in cells]
    values = sorted({cell for row in cells for cell in row if cell})
    drawable = all(len(value) == 1 for value in values) and not any(re.search("[,;\t]", row) for row in rows)
    if values and (not drawable or len(values) == 2 or len(set(map(len, cells))) > 1):
        raise InputError(
            f"{path} is a table of numbers ({listed(values)}), which could be a grid, a matrix or a list of edges. "
            "If it is a grid, which number is a wall? Draw walls as #, with one character to a cell (a border of "
            "# if there are none). If not, give a table with the header state, action, next_state, "
            "or name a list of edges .edgelist, or one of neighbours .adjlist"
        )


def refuse_lists(path: Path, lines: list[str]) -> None:
    """Refuse rows of names and numbers with spaces between, unless each is a character that is seen once."""
    rows = [row for line in lines if not COMMENT.fullmatch(tidy(line)) and (row := tidy(line).split())]
    words = [word for row in rows for word in row]
    if len(words) == len(rows) or not all(
        word.isidentifier() or word.isalnum() or NUMBER.fullmatch(word) for word in words
    ):
        return
    commented = any(COMMENT.fullmatch(tidy(line)) for line in lines)
    if commented or len(set(words)) < len("".join(words)):
        raise InputError(
            f"{path} could be a drawing with no walls, or a list of edges or of neighbours. Give a drawing a border "
            "of #; name a list of edges .edgelist, or one of neighbours .adjlist; or give a table of moves "
            "the header state, action, next_state"
        )


def _likely_wall(lines: list[str]) -> str | None:
    """Return a character that may stand for a wall, in a drawing that has none of the known ones."""
    counts = Counter("".join("".join(lines).split()))
    if len(counts) < 2 or len(lines) < 2:
        return None
    suspects = [
        char for char in counts if (char in "Xx" and BLANK in counts) or (char in "XxW" and counts[char] > 1)
    ]
    suspects += [char for char in counts if not char.isalnum() and char != BLANK]
    if len(counts) == 2 and counts.total() > 4:  # a floor and one thing more
        suspects.append(min(counts, key=lambda char: (char == BLANK, counts[char])))
    return next(iter(suspects), None)


def _check_walls(path: Path, lines: list[str]) -> None:
    """Catch walls that are drawn in some other way, and text that is no drawing."""
    if (posts := re.fullmatch(r"([^-\s])(?:(?:--+\1)+|(?:-\1){2,})", lines[0])) and posts[1] not in WALLS:
        raise InputError(f"{path}: the posts between walls must be +, not {posts[1]!r}")
    if any(re.search(r"\+--+\+--+\+", line) for line in lines):
        raise InputError(
            f"{path} has rooms several characters wide, but each character is a cell. "
            "Draw a room as one character, as in +-+-+, or draw the walls as #"
        )
    if not WALLS.isdisjoint("".join(lines)):
        return
    border = lines[0] + lines[-1] + "".join(line[:1] + line[-1:] for line in lines)
    if len(set(border)) == 1 and border[0] != BLANK and len(set("".join(lines))) > 1:
        raise InputError(f"{path} has a border of {lines[0][0]!r} and no walls; draw walls as #")
    if any(re.search(r"\w\w.* .*\w|\w.* .*\w\w", line) for line in lines):
        raise InputError(
            f"{path} holds words, and no walls. A drawn maze has one character to a cell, and an edge table "
            "needs a header with state, action and next_state"
        )
    if wall := _likely_wall(lines):
        raise InputError(
            f"{path} has no walls, and {wall!r} could be one. Draw walls as #; "
            f"or, if {wall!r} is seen in an open cell, add a border of #"
        )


def _drawn_lines(path: Path, text: list[str]) -> dict[int, str]:
    lines = {
        number: unicodedata.normalize("NFC", line.translate(INVISIBLE)).replace("\xa0", " ").rstrip()
        for number, line in enumerate(text, 1)
    }
    lines = {number: line for number, line in lines.items() if line}
    if not lines:
        raise InputError(f"{path} is empty")
    for number, line in lines.items():
        if wrong := sorted(char for char in set(line) if char in ",;" or not char.isprintable()):
            raise InputError(
                f"{path}, row {number}: a drawn maze cannot hold {wrong[0]!r}, and an edge table "
                "needs a header with state, action and next_state"
            )
    return lines


def _regions(cells: dict[Cell, str]) -> list[list[Cell]]:
    import networkx  # late, since it is slow to import

    joined = networkx.empty_graph(cells)
    joined.add_edges_from(((r, c), to) for r, c in cells for to in ((r + 1, c), (r, c + 1)) if to in cells)
    return [sorted(region) for region in networkx.connected_components(joined)]


def read_maze(path: Path, text: list[str]) -> World:
    """Read a drawing. Its cells are numbered row by row, without the walls round the outside."""
    numbered = _drawn_lines(path, text)
    indent = min(len(line) - len(line.lstrip()) for line in numbered.values())
    lines = [line[indent:] for line in numbered.values()]
    stride = 1 if any(line[1::2].strip() for line in lines) else 2  # "a b c" is drawn with spaces between
    lines = [line[::stride] for line in lines]
    walls = dict.fromkeys(map(ord, WALLS))
    limits.check_labels(path, "state", sum(len(line.lstrip().translate(walls)) for line in lines))
    _check_walls(path, lines)
    cells = {
        (row, column): char
        for row, line in enumerate(lines)
        for column, char in enumerate(line.lstrip(), len(line) - len(line.lstrip()))
        if char not in WALLS
    }
    regions = _regions(cells)
    # Spaces that walls cut off from every letter are the inside of a wall.
    regions = [region for region in regions if any(cells[cell] != " " for cell in region)] or regions
    regions.sort(key=len, reverse=True)
    if not regions or len(regions[0]) < 2:
        raise InputError(f"{path} holds no moves: a maze needs two open cells side by side")
    if len(regions) > 1:
        row, column = regions[1][0]
        raise InputError(
            f"{path}, row {list(numbered)[row]}: {cells[row, column]!r} in column "
            f"{indent + column * stride + 1} is cut off from the rest of the maze; join or remove it"
        )
    places = np.array(regions[0]) - np.min(regions[0], axis=0)
    return lattice(
        [(row, column) for row, column in places.tolist()],
        int(places[:, 1].max()) + 1,
        observations=[cells[cell].strip() or BLANK for cell in regions[0]],
    )
