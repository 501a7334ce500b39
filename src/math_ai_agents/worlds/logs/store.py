"""Columns of any length, in bounded memory."""

import tempfile
import weakref
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError
from math_ai_agents.worlds.logs.log import Columns

MEMORY_BYTES = 512 * 2**20
_GROWTH = 10  # room that is never written to takes no memory


class Store:
    """Columns that grow by batches: in memory, or if large in files that die with the process.

    Append every batch before reading any. Each has the columns and types of the first.
    """

    def __init__(self) -> None:
        self._columns: Columns = {}  # in memory they have room to spare; on disk they are empty
        self._files: dict[str, IO[bytes]] = {}
        self._size = 0

    def append(self, batch: Columns) -> None:
        start = self._size
        self._size = stop = start + len(next(iter(batch.values())))
        fits = stop * sum(column.itemsize for column in batch.values()) <= MEMORY_BYTES
        for name, column in batch.items():
            held = self._columns.setdefault(name, column[:0].copy())
            if not fits:
                self._write(name, held[:start], column.astype(held.dtype, copy=False))
                self._columns[name] = held[:0].copy()
                continue
            if stop > len(held):
                self._columns[name] = np.empty(max(stop, _GROWTH * start), held.dtype)
                self._columns[name][:start] = held[:start]
            self._columns[name][start:stop] = column

    def _write(self, name: str, *pieces: NDArray[Any]) -> None:
        try:
            if name not in self._files:
                self._files[name] = tempfile.TemporaryFile(prefix="maa-")  # noqa: SIM115
                weakref.finalize(self, self._files[name].close)
            self._files[name].writelines(piece.tobytes() for piece in pieces)
            self._files[name].flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep a large log in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder on a larger disk."
            ) from None

    def columns(self) -> Columns:
        """The whole columns, which may be changed in place."""
        if not self._files:
            return {name: column[: self._size] for name, column in self._columns.items()}
        return {
            name: np.asarray(np.memmap(file, self._columns[name].dtype, "r+"))
            for name, file in self._files.items()
        }
