"""A query's result as numpy arrays, a batch at a time, without ever holding all of it.

DuckDB streams only through Arrow. The three structures below are Arrow's C data interface
(https://arrow.apache.org/docs/format/CDataInterface.html), which is all that is needed of it.
"""

import ctypes
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from math_ai_agents.worlds.tables.cells import Batch, Cells, Coded, Texts

_NUMBERS = {b"i": np.int32, b"l": np.int64, b"g": np.float64}
_OFFSETS = {b"u": np.int32, b"U": np.int64}


class _Schema(Structure):
    pass


class _Array(Structure):
    pass


_Schema._fields_ = [
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]
_Array._fields_ = [
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", c_void_p),
    ("release", CFUNCTYPE(None, c_void_p)),
    ("private_data", c_void_p),
]


class _Stream(Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class StreamError(Exception):
    """The query failed part of the way through."""


def _copy(address: int, dtype: DTypeLike, count: int) -> NDArray[Any]:
    array = np.empty(count, dtype)
    if count:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


def _bits(address: int, count: int) -> NDArray[np.bool_]:
    packed = _copy(address, np.uint8, (count + 7) // 8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)


def _cells(array: _Array, form: bytes) -> Cells:
    """A copy of one column. The query must turn null text into empty text."""
    validity, content = array.buffers[0], array.buffers[1]
    end = array.offset + array.length
    if form in _OFFSETS:
        offsets = _copy(content, _OFFSETS[form], end + 1)[array.offset :]
        return Texts(offsets, _copy(array.buffers[2], np.uint8, offsets[-1]))
    values = _bits(content, end) if form == b"b" else _copy(content, _NUMBERS[form], end)
    values = values[array.offset :]
    if not (array.null_count and validity):
        return values
    present = _bits(validity, end)[array.offset :]
    distinct, codes = np.unique(values[present], return_inverse=True)
    with_blanks = np.full(len(values), len(distinct))
    with_blanks[present] = codes
    return Coded(distinct.tolist() + [None] * (not present.all()), with_blanks)


def stream(relation: Any) -> Iterator[Batch]:
    """The batches of a DuckDB relation of integers, doubles, booleans and text."""
    capsule = relation.__arrow_c_stream__()  # it releases the stream when it is collected
    address = _capsule_pointer(capsule, b"arrow_array_stream")
    source = _Stream.from_address(address)

    def call(function: Any, result: Structure) -> Any:
        if function(address, byref(result)):
            raise StreamError((source.get_last_error(address) or b"").decode(errors="replace"))
        return result

    schema = call(source.get_schema, _Schema())
    fields = [child.contents for child in schema.children[: schema.n_children]]
    forms = {field.name.decode(): field.format for field in fields}
    schema.release(byref(schema))
    while (batch := call(source.get_next, _Array())).release:
        try:
            columns = zip(forms.items(), batch.children[: batch.n_children], strict=True)
            cells = {name: _cells(array.contents, form) for (name, form), array in columns}
        finally:
            batch.release(byref(batch))
        if batch.length:
            yield cells
