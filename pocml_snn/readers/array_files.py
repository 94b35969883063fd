"""The arrays of a NumPy, MATLAB or HDF5 file, as named columns."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pocml_snn._support.arrays import Array
from pocml_snn._support.errors import InputError, import_extra
from pocml_snn.readers import limits
from pocml_snn.readers.notes import listed, reading
from pocml_snn.worlds.senses import MOST_SENSES

MOST_COLUMNS = 8  # a wider array is something else, such as the activity of many cells
KINDS = {"npz": "an .npz archive", "npy": "an .npy array", "mat": "a MATLAB file", "hdf5": "an HDF5 file"}


def _npz(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        for name in archive:
            try:
                yield name, archive[name]
            except ValueError as error:
                if "pickle" not in str(error):
                    raise
                yield name, None


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Open MATLAB's structs and NumPy's records."""
    names = value if isinstance(value, Mapping) else getattr(getattr(value, "dtype", None), "names", None)
    if names is None:
        yield name, value
    for field in names or ():
        if not field.startswith("__"):
            yield from _fields(f"{name}.{field}".lstrip("."), value[field])


def _hdf5(path: Path) -> dict[str, Any]:
    h5py, found = import_extra("h5py", "hdf5"), {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):  # MATLAB's own groups
            fits = _is_narrow(item.shape or ()) or _is_senses(name.rpartition("/")[2], item.shape or ())
            wanted = fits and item.attrs.get("MATLAB_class") not in (b"char", b"cell")
            limits.check_rows(path, max(item.shape) if wanted else 0)
            limits.check_bytes(path, item.nbytes if wanted else 0)
            text = h5py.check_string_dtype(item.dtype)
            value = (item.asstr() if text else item)[()] if wanted else None
            if value is not None and "MATLAB_class" in item.attrs:
                value = value.T  # MATLAB stores its axes in reverse
            found[name.replace("/", ".")] = value

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return found


def _contents(path: Path, kind: str) -> Mapping[str, Any]:
    if kind == "mat":
        from scipy.io import loadmat  # late, since it is slow to import

        with path.open("rb") as file:
            return loadmat(file, simplify_cells=True)
    if kind == "npy":
        return {"array": np.load(path, allow_pickle=False)}
    return dict(_npz(path)) if kind == "npz" else _hdf5(path)


def _is_narrow(shape: tuple[int, ...]) -> bool:
    sides = sorted(side for side in shape if side != 1)
    return 0 not in sides and (len(sides) == 1 or (len(sides) == 2 and sides[0] <= MOST_COLUMNS))


def _is_senses(name: str, shape: tuple[int, ...]) -> bool:
    """A vector or an image for each row, which may be wider than other arrays."""
    return name.lower().startswith("sense") and sum(side > 1 for side in shape) > 1


def _sense_columns(path: Path, name: str, value: Array, lengths: Collection[int]) -> dict[str, Array]:
    """The rows are along the first axis or the last, whichever is as long as other arrays."""
    axes = [axis for axis in (0, -1) if value.shape[axis] in lengths]
    if not axes:
        raise InputError(
            f"{path}: {name} has the shape {value.shape}, and so no row for each of the other arrays'"
        )
    rows = np.moveaxis(value, max(axes, key=lambda axis: value.shape[axis]), 0)
    if rows[0].size > MOST_SENSES:
        raise InputError(
            f"{path}: {name} has {rows[0].size:,} senses in a row, and the limit is {MOST_SENSES:,}"
        )
    return {f"{name}_{at}": column for at, column in enumerate(rows.reshape(len(rows), -1).T, 1)}


def _columns(name: str, value: Any) -> dict[str, Array]:
    """A pair of columns is `name_x` and `name_y`, and more are numbered. The longer side is the rows."""
    if not isinstance(value, np.ndarray) or not _is_narrow(value.shape):
        return {}
    array = value.squeeze()
    if array.dtype.kind == "O" and array.ndim == 1:  # MATLAB's cells, of which an empty one is an array
        cells = [cell if np.size(cell) else "" for cell in array]
        return {name: np.array(cells, dtype=object)} if all(map(np.isscalar, cells)) else {}
    if array.dtype.kind not in "biufUS":
        return {}
    if array.ndim == 1:
        return {name: array}
    columns = array.T if len(array) >= array.shape[1] else array
    ends = "xy" if len(columns) == 2 else range(1, len(columns) + 1)
    return {f"{name}_{end}": column for end, column in zip(ends, columns, strict=True)}


def read_columns(path: Path, kind: str) -> list[dict[str, Array]]:
    """Return the columns of each length, longest first. A struct's field goes by its own name if that is free."""
    with reading(path, KINDS[kind]):
        arrays = dict(_fields("", _contents(path, kind)))
        leaves = Counter(name.rpartition(".")[2] for name in arrays)
        groups: dict[int, dict[str, Array]] = {}
        senses = {}
        for name, value in arrays.items():
            leaf = name.rpartition(".")[2]
            name = leaf if leaves[leaf] == 1 else name
            if (
                isinstance(value, np.ndarray)
                and value.size
                and _is_senses(name, value.shape)
                and not _is_narrow(value.shape)
            ):
                senses[name] = value
            for title, column in _columns(name, value).items():
                groups.setdefault(len(column), {})[title] = column
        for name, value in senses.items() if groups else ():
            for title, column in _sense_columns(path, name, value, groups).items():
                groups[len(column)][title] = column
    if not groups:
        raise InputError(
            f"{path} holds no array of numbers or text with 1 to {MOST_COLUMNS} columns (it has "
            f"{listed(list(arrays)) or 'nothing'}); pickled objects and MATLAB's tables are not read"
        )
    return [groups[length] for length in sorted(groups, reverse=True)]


def texts(column: Array) -> Iterator[str]:
    """Yield the cells as a spreadsheet shows them: NaN is empty, and MATLAB's 1.0 is 1."""
    for cell in column.tolist():
        if isinstance(cell, float):
            yield "" if cell != cell else str(cell).removesuffix(".0")
        else:
            yield cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
