"""A Parquet file, or a folder of its parts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from math_ai_agents.errors import InputError, listed
from math_ai_agents.tables.cells import Cells, Coded, cells_of
from math_ai_agents.tables.schema import Field
from math_ai_agents.tables.table import Source, counted_row


def in_natural_order(path: Path) -> list[list[str | int]]:
    """A key that sorts `part-2` before `part-10`."""
    return [
        [int(piece) if at % 2 else piece for at, piece in enumerate(re.split("([0-9]+)", name))]
        for name in path.parts
    ]


def parts_in(folder: Path) -> list[Path]:
    """The Parquet files in a folder, and in any partitions of it such as `day=3/`."""
    found = []
    for entry in sorted(folder.iterdir(), key=in_natural_order):
        if entry.name.startswith((".", "_")):  # checksums, and marks such as _SUCCESS
            continue
        if entry.is_dir() and "=" in entry.name and not entry.is_symlink():
            found += parts_in(entry)
        elif entry.is_file() and entry.suffix.lower() == ".parquet":
            found.append(entry)
        else:
            raise InputError(
                f"{folder} holds {entry.name}, so it is not a folder of Parquet parts. Give the "
                "path of one file."
            )
    return found


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pa.OSFile(str(path)) as file:  # a name alone might be taken for a URL
            yield pq.ParquetFile(file, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def open_parquet(path: Path) -> Source:
    """The rows of the parts in turn. A partition's name is a column."""
    parts = parts_in(path) if path.is_dir() else [path]
    if not parts:
        raise InputError(f"{path} is a folder with no Parquet parts in it.")

    def partition(part: Path) -> dict[str, str]:
        pairs = (name.split("=", 1) for name in part.relative_to(path).parts[:-1])
        return {
            key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs
        }

    def headings_of(part: Path, file: pq.ParquetFile) -> list[str]:
        stored = file.schema_arrow.names
        return stored + [key for key in partition(part) if key not in stored]

    with _opened(parts[0]) as first:
        headings = headings_of(parts[0], first)

    def read(fields: Sequence[Field], rows: int) -> Iterator[list[Cells]]:
        names = [headings[each.position] for each in fields]
        for part in parts:
            with _opened(part) as file:
                if odd := set(headings) ^ set(headings_of(part, file)):
                    raise InputError(f"{part} and {parts[0]} differ in {listed(sorted(odd))}.")
                stored = [name for name in dict.fromkeys(names) if name in file.schema_arrow.names]
                for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                    yield [
                        cells_of(batch[name], each.path)
                        if name in stored
                        else Coded([partition(part)[name]], np.zeros(len(batch), np.int32))
                        for name, each in zip(names, fields, strict=True)
                    ]

    def place(row: int) -> str:
        for part in parts:
            with _opened(part) as file:
                if row < file.metadata.num_rows:
                    break
                row -= file.metadata.num_rows
        return f"{part.relative_to(path)}, {counted_row(row)}"

    return Source(str(path), headings, read, place if path.is_dir() else counted_row)
