"""`open_table`: a Table from a file, a data frame, a list of rows or a mapping of columns."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from math_ai_agents.errors import InputError, shown
from math_ai_agents.files import TABLE_KINDS, existing_file, expanded, file_kind
from math_ai_agents.tables.columns import is_frame, named_columns, open_columns
from math_ai_agents.tables.delimited import open_delimited
from math_ai_agents.tables.json_files import holds_rows, json_blocks, json_place, read_document
from math_ai_agents.tables.parquet import open_parquet
from math_ai_agents.tables.records import open_records
from math_ai_agents.tables.schema import Schema
from math_ai_agents.tables.sheets import open_workbook
from math_ai_agents.tables.table import Source, Table
from math_ai_agents.tables.unpacking import read_hdf5, read_npz
from math_ai_agents.threads import thread_count

MAX_FILE_BYTES = 2**40

_WHOLE = {".json": read_document, ".npz": read_npz, ".h5": read_hdf5, ".hdf5": read_hdf5}

T = TypeVar("T")


def table_path(source: str | os.PathLike[str]) -> Path:
    """The path of a readable file or of a folder."""
    path = expanded(source)
    return (
        path if os.fspath(source) and os.path.isdir(path) else existing_file(path, MAX_FILE_BYTES)
    )


def read_whole(path: Path) -> Any:
    """What a file of arrays or a JSON object holds, which may be a table or something else.

    None for any other path, which only `open_table` can read.
    """
    read = _WHOLE.get(file_kind(path))
    return read(path) if read and path.is_file() and not holds_rows(path) else None


def open_table(source: Any, schema: Schema, name: str = "") -> Table:
    """The table in a source. `name` is what messages call one that is not a file."""
    if isinstance(source, str | os.PathLike):
        return Table(_open_file(table_path(source), schema), schema)
    return Table(_open_in_memory(source, schema, name or f"The {schema.what}"), schema)


def _open_in_memory(source: Any, schema: Schema, name: str) -> Source:
    if isinstance(source, list | tuple):
        return open_records(lambda: [source], schema, name)
    if isinstance(source, Mapping) or is_frame(source):
        return open_columns(named_columns(source), name)
    raise InputError(
        f"{name}: found {shown(source)}; expected a {schema.what}: a file, a pandas or polars "
        "DataFrame, a list of rows or a mapping of columns."
    )


def _open_file(path: Path, schema: Schema) -> Source:
    kind = file_kind(path)
    if kind == ".parquet" or path.is_dir():
        return _reading_ahead(open_parquet(path))
    if kind in (".csv", ".tsv", ".txt"):
        return _reading_ahead(open_delimited(path, schema))
    if kind == ".xlsx":
        return open_workbook(path, schema)
    if holds_rows(path):
        return open_records(
            partial(json_blocks, path), schema, str(path), partial(json_place, path)
        )
    if kind in _WHOLE:
        return _open_in_memory(read_whole(path), schema, str(path))
    raise InputError(
        f"{path}: this kind of file is not read. The name of a {schema.what} ends in one of "
        f"{', '.join(TABLE_KINDS)}; text may be compressed as .gz, .bz2, .xz or .zst."
    )


def _reading_ahead(source: Source) -> Source:
    """The source, with its next batch read on a second core while one is being checked."""
    if thread_count() == 1:
        return source
    return replace(source, read=lambda fields, rows: _one_ahead(source.read(fields, rows)))


def _one_ahead(items: Iterable[T]) -> Iterator[T]:
    remaining = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, remaining, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, remaining, None)
            yield item
