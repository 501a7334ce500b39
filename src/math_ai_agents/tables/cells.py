"""The raw cells of one column, from Arrow, numpy, a data frame or a list."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from math_ai_agents.errors import InputError
from math_ai_agents.files import parse_json
from math_ai_agents.values import Ints

MAX_DEPTH = 8  # of lists and objects within one cell

_SCALARS = {str, int, float, bool, type(None)}


@dataclass(frozen=True)
class Coded:
    """Cells as their distinct values: cell i holds `values[codes[i]]`. Every value is used."""

    values: Sequence[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def first_cells(self) -> Ints:
        """[value] -> the first cell that holds it."""
        first = np.full(len(self.values), len(self))
        np.minimum.at(first, self.codes, np.arange(len(self)))
        return first


# A numpy array holds numbers or booleans, with NaN for an empty cell. An Arrow array holds text.
Cells: TypeAlias = Coded | NDArray[Any] | pa.Array


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only view of Arrow's numbers or booleans, none of them null."""
    if array.type == pa.bool_():
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def to_arrow(array: NDArray[Any]) -> pa.Array:
    """A view of numpy's numbers as Arrow's."""
    data = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    kind = pa.from_numpy_dtype(data.dtype)
    return pa.Array.from_buffers(kind, len(data), [None, pa.py_buffer(data)])


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty. The text `NA` or `null` is not: it may be a name."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "NaN", "<NA>", "NaT")


def plain(cell: Any, depth: int = MAX_DEPTH) -> Any:
    """A cell in Python's own types, with a tuple for any kind of list."""
    if type(cell) in _SCALARS:
        return cell
    if isinstance(cell, np.floating):
        return float(str(cell))  # 0.1 as it is printed, not 0.10000000149
    if isinstance(cell, np.ndarray | np.generic) and not cell.ndim:
        return plain(cell[()]) if isinstance(cell, np.ndarray) else cell.item()
    if depth and isinstance(cell, list | tuple | np.ndarray):
        return tuple(plain(part, depth - 1) for part in cell)
    if depth and isinstance(cell, Mapping):
        return {key: plain(part, depth - 1) for key, part in cell.items()}
    return cell


def _coded_list(cells: Sequence[Any]) -> Coded:
    kinds = set(map(type, cells)) - {str, type(None)}
    keys = cells
    if len(kinds) > 1 or not kinds <= _SCALARS:  # to a dict, True and 1 are one key
        cells = list(map(plain, cells))
        keys = [cell if type(cell) is str else (repr(cell),) for cell in cells]
    distinct = dict(zip(keys, cells, strict=True))
    numbers = dict(zip(distinct, range(len(distinct)), strict=True))
    return Coded(list(distinct.values()), np.fromiter(map(numbers.__getitem__, keys), np.int32))


def coded(cells: Cells) -> Coded:
    """Any cells as their distinct values."""
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        cells = to_arrow(cells)
    if isinstance(cells, np.ndarray):
        values, codes = np.unique(cells, return_inverse=True)
        return Coded(list(map(plain, values)), codes)
    encoded = cells.dictionary_encode(null_encoding="encode")
    return Coded(encoded.dictionary.to_pylist(), to_numpy(encoded.indices))


def _with_floats_as(kind: pa.DataType, replacement: pa.DataType) -> pa.DataType:
    """A type, with another in place of each single-precision float in it."""
    if pa.types.is_struct(kind):
        return pa.struct({part.name: _with_floats_as(part.type, replacement) for part in kind})
    if hasattr(kind, "value_field"):
        return pa.large_list(_with_floats_as(kind.value_type, replacement))
    return replacement if kind == pa.float32() else kind


def _nested(array: pa.Array) -> Coded:
    codes = None
    with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
        # A list of numbers, such as a grid position, is told from others by its text.
        parts = pc.list_flatten(array)
        if pa.types.is_primitive(parts.type) and not parts.null_count:
            by_text = coded(pc.binary_join(array.cast(pa.list_(pa.string())), ","))
            array, codes = array.take(to_arrow(by_text.first_cells())), by_text.codes
    printed, doubles = (_with_floats_as(array.type, t) for t in (pa.string(), pa.float64()))
    if printed != doubles:
        array = array.cast(printed).cast(doubles)
    cells = _coded_list(array.to_pylist())
    return cells if codes is None else Coded(cells.values, cells.codes[codes])


def _from_arrow(array: pa.Array) -> Cells:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _from_arrow(array.dictionary_decode())
    if types.is_nested(kind):
        return _nested(array)
    if kind in (pa.string(), pa.large_string(), pa.string_view()) or types.is_temporal(kind):
        return array.cast(pa.large_string())
    if types.is_floating(kind) and array.null_count:
        return array.to_numpy(zero_copy_only=False)
    if types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind):
        return coded(array) if array.null_count else to_numpy(array)
    return _coded_list(array.to_pylist())


def _from_numpy(array: NDArray[Any]) -> Cells:
    if array.ndim > 1 and array.size == len(array):  # a column vector
        array = array.ravel()
    if array.dtype.kind not in "biuf" or not array.size or np.ma.is_masked(array):
        return _coded_list((array.astype(str) if array.dtype.kind in "Mm" else array).tolist())
    if array.ndim == 1:
        return np.asarray(array)
    rows = np.ascontiguousarray(array).reshape(len(array), -1)
    _, first, codes = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), True, True)
    return Coded(list(map(plain, array[first])), codes)


def _native(column: Any) -> Any:
    """A data frame's column as numpy's, Arrow's or Python's. No integer passes through a float."""
    if hasattr(column, "iloc"):  # pandas
        try:
            column = column.to_numpy() if isinstance(column.dtype, np.dtype) else pa.array(column)
        except (pa.ArrowException, TypeError):  # such as categories of mixed types
            column = column.tolist()
    elif hasattr(column, "to_arrow"):  # polars
        in_arrow = str(column.dtype) not in ("Object", "Int128", "UInt128")
        column = column.to_arrow() if in_arrow else column.to_list()
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def member(cell: Any, path: Sequence[str]) -> Any:
    """What a nested cell holds along a path, or None. An object may be written as JSON text."""
    for key in path:
        if isinstance(cell, str) and cell.startswith("{"):
            with suppress(InputError):
                cell = parse_json(cell, "A cell")
        cell = cell.get(key) if isinstance(cell, Mapping) else None
    return cell


def cells_of(column: Any, path: Sequence[str] = ()) -> Cells:
    """The cells of a column. `path` leads into nested ones: ("reward",) for `info.reward`."""
    column = _native(column)
    if path and isinstance(column, pa.StructArray) and path[0] in column.type.names:
        return cells_of(pc.struct_field(column, [path[0]]), path[1:])
    if path:
        outer = column.to_pylist() if isinstance(column, pa.Array) else column
        column = [member(cell, path) for cell in outer]
    if isinstance(column, pa.Array):
        return _from_arrow(column)
    if isinstance(column, list | tuple | range):
        return _coded_list(column)
    return _from_numpy(np.asanyarray(column))
