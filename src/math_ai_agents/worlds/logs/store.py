"""Columns of any length, in bounded memory."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError

MEMORY_BYTES = 128 * 2**20

Columns = dict[str, NDArray[Any]]


class _OnDisk(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    length: int


class Store:
    """Batches of columns: the first in memory, the rest in a file that dies with the process.

    Iterating gives the stored arrays themselves, so a change to one is kept.
    """

    def __init__(self, spills: bool = True) -> None:
        self._spills = spills
        self._in_memory: list[Columns] = []
        self._on_disk: list[dict[str, _OnDisk]] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def append(self, batch: Columns) -> None:
        self._bytes += sum(column.nbytes for column in batch.values())
        if self._bytes <= MEMORY_BYTES or not self._spills:
            self._in_memory.append(batch)
            return
        try:
            self._on_disk.append({name: self._write(column) for name, column in batch.items()})
        except OSError as error:
            raise InputError(
                f"Cannot keep a large log in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder on a larger disk."
            ) from None

    def _write(self, column: NDArray[Any]) -> _OnDisk:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="maa-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.write(bytes(-self._file.seek(0, 2) % 8))  # compiled code wants aligned numbers
        offset = self._file.tell()
        column.tofile(self._file)
        return _OnDisk(offset, column.dtype, len(column))

    def _read(self, column: _OnDisk) -> NDArray[Any]:
        assert self._file is not None
        mapped = np.memmap(self._file, column.dtype, "r+", column.offset, (column.length,))
        return np.asarray(mapped)

    def drop(self, *names: str) -> None:
        batches: list[dict[str, Any]] = [*self._in_memory, *self._on_disk]
        for batch in batches:
            for name in names:
                batch.pop(name, None)

    def __iter__(self) -> Iterator[Columns]:
        yield from map(dict, self._in_memory)
        for batch in self._on_disk:
            yield {name: self._read(column) for name, column in batch.items()}
