"""`open_table`: a Table from a file, a data frame, a list of rows or a mapping of columns."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.files import DATA_SUFFIXES, existing_file
from math_ai_agents.worlds.arrays import read_npz
from math_ai_agents.worlds.tables import database
from math_ai_agents.worlds.tables.cells import Batch, Cells, Table, coded
from math_ai_agents.worlds.tables.delimited import open_delimited
from math_ai_agents.worlds.tables.records import open_json_lines, open_records
from math_ai_agents.worlds.tables.schema import Kind, Schema

MAX_FILE_BYTES = 2**40

_FETCHED_AS_IT_IS = re.compile(r"BOOLEAN|FLOAT|DOUBLE|U?(TINYINT|SMALLINT|INTEGER|BIGINT)")


def open_table(source: Any, schema: Schema, name: str = "") -> Table:
    """`name` is what messages call a source that is not a file."""
    name = name or f"The {schema.what}"
    if isinstance(source, str | os.PathLike):
        return _open_file(source, schema)
    if isinstance(source, list | tuple):
        return open_records(source, schema, name)
    if isinstance(source, Mapping):
        return _open_columns(list(source), list(source.values()), schema, name)
    if hasattr(source, "iloc") and hasattr(source, "columns"):  # pandas, whose headings may repeat
        columns = [column for _, column in source.items()]
        return _open_columns(list(source.columns), columns, schema, name)
    if hasattr(source, "get_columns"):  # polars
        return _open_columns(source.columns, source.get_columns(), schema, name)
    raise InputError(
        f"Found {shown(source)}; expected a {schema.what}: a file, a pandas or polars DataFrame, "
        "a list of rows or a mapping of columns."
    )


def _open_file(source: str | os.PathLike[str], schema: Schema) -> Table:
    path = existing_file(source, MAX_FILE_BYTES)
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return open_delimited(path, schema)
        case ".jsonl" | ".ndjson":
            return open_json_lines(path, schema)
        case ".parquet":
            return _open_parquet(path, schema)
        case ".npz":
            return open_table(read_npz(path), schema, str(path))
    raise InputError(
        f"{path}: the name of a {schema.what} file ends in one of {', '.join(DATA_SUFFIXES)}. "
        "Save a workbook as CSV, and unpack a compressed file."
    )


def _cells(column: Any) -> Cells:
    if isinstance(column, list | tuple | range):
        return coded(column)
    array = np.asarray(column)
    if array.ndim == 1 and array.dtype.kind in "biuf":
        return array
    return coded((array.astype(str) if array.dtype.kind in "SM" else array).tolist())


def _open_columns(keys: Sequence[Any], columns: Sequence[Any], schema: Schema, name: str) -> Table:
    positions = schema.match(keys, name)
    state = positions["state"]
    for at in (state, *positions.values()):
        column = columns[at]
        if not (isinstance(column, list | tuple | range) or getattr(column, "shape", ())):
            raise InputError(
                f"{name}: found {shown(column)} for {shown(keys[at])}; expected a list with an "
                "entry for each row."
            )
        if len(column) != len(columns[state]):
            raise InputError(
                f"{name}: {shown(keys[at])} has {len(column)} entries, but {shown(keys[state])} "
                f"has {len(columns[state])}."
            )

    def batches() -> Iterator[Batch]:
        for first in range(0, len(columns[state]), database.BATCH_ROWS):
            rows = slice(first, first + database.BATCH_ROWS)
            yield {
                column: _cells(getattr(columns[at], "iloc", columns[at])[rows])
                for column, at in positions.items()
            }

    headings = {column: keys[at] for column, at in positions.items()}
    return Table(name, headings, batches(), others=schema.others(keys))


def _parquet_column(kind: Kind, position: int, sql_type: str) -> str:
    column = f"#{position + 1}"
    if _FETCHED_AS_IT_IS.fullmatch(sql_type):
        return column
    if sql_type.startswith("DECIMAL") and kind != "key":
        return f"{column}::DOUBLE"
    if sql_type.endswith("]"):
        return database.text_as(kind, f"'(' || array_to_string({column}, ', ') || ')'")
    return database.text_as(kind, f"{column}::VARCHAR")


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except database.UnreadableError as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _open_parquet(path: Path, schema: Schema) -> Table:
    source = "read_parquet(?, hive_partitioning = false)"
    with _as_parquet(path), database.connection() as connection:
        described = database.parse(connection, f"DESCRIBE FROM {source}", path)
    keys = [key for key, *_ in described]
    positions = schema.match(keys, str(path))
    expressions = {
        name: _parquet_column(schema.columns[name].kind, at, described[at][1])
        for name, at in positions.items()
    }

    def batches() -> Iterator[Batch]:
        with _as_parquet(path):
            yield from database.read_batches(path, expressions, source)

    headings = {column: keys[at] for column, at in positions.items()}
    return Table(str(path), headings, batches(), others=schema.others(keys))
