"""Opening files that are packed, within limits: compressed text, `.npz` and HDF5.

Neither a pickle nor a link is followed.
"""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from math_ai_agents.errors import InputError, check_limit, require_extra
from math_ai_agents.files import MAX_TEXT_BYTES, as_text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_UNPACKED_BYTES = 2**30  # or this many times the packed size, if that is more:
MAX_PACKING_RATIO = 500

DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
MAX_ARRAY_BYTES = 3_200_000_000


def check_unpacked(path: Path, unpacked: int) -> None:
    """Refuse a file that unpacks to far more than any real one of its size."""
    limit = max(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * path.stat().st_size)
    check_limit(f"Unpacked bytes in {path}", unpacked, limit, "Unpack it first.")


class _Unpacking(io.RawIOBase):
    def __init__(self, path: Path, packed: Any) -> None:
        self._path, self._packed = path, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        check_unpacked(self._path, self._packed.tell())
        return self._packed.readinto(buffer)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A file's text, with every line ending in LF."""
    opener = _OPENERS.get(path.suffix.lower())
    try:
        with (opener or open)(path, "rb") as file:
            yield as_text(io.BufferedReader(_Unpacking(path, file), 1 << 20) if opener else file)
    except DAMAGE as error:
        raise InputError(f"{path} is cut short, damaged or not text: {error}") from None


def next_line(file: TextIO, path: Path) -> str:
    """The next line, or nothing at the end."""
    line = file.readline(MAX_TEXT_BYTES + 1)
    if len(line) > MAX_TEXT_BYTES:
        check_limit(f"Characters in one line of {path}", len(line), MAX_TEXT_BYTES)
    return line


def check_zip(path: Path, limit: int) -> None:
    """Refuse a zip archive that unpacks to more than the limit."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(f"Unpacked bytes in {path}", unpacked, limit)


def read_npz(path: Path) -> dict[str, Any]:
    """The named arrays of an `.npz` file."""
    try:
        check_zip(path, MAX_ARRAY_BYTES)
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except InputError:
        raise
    except (ValueError, MemoryError, zipfile.BadZipFile, *DAMAGE) as error:
        raise InputError(
            f"{path} is not an .npz file of plain arrays (pickles are never loaded): {error}"
        ) from None


def read_hdf5(path: Path) -> dict[str, Any]:
    """The arrays of an HDF5 file, with a dict for each group."""
    require_extra("hdf5", "h5py")
    import h5py

    tree: dict[str, Any] = {}
    size = 0

    def keep(name: str, item: Any) -> None:
        nonlocal size
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual):
            size += item.nbytes
            check_limit(f"Unpacked bytes in {path}", size, MAX_ARRAY_BYTES)
            *groups, last = name.split("/")
            branch = tree
            for group in groups:
                branch = branch.setdefault(group, {})
            branch[last] = item[()]

    try:
        with h5py.File(path, "r") as file:
            file.visititems(keep)
    except (OSError, RuntimeError, KeyError) as error:
        raise InputError(f"{path} cannot be read as HDF5: {error}") from None
    return tree
