"""`read_table`: a Table from a file, a data frame, a list of rows or a mapping of columns."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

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
FRAME_BATCH_ROWS = 1 << 17

_TEXT_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), open_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), open_json_lines),
}

T = TypeVar("T")


def read_table(source: Any, schema: Schema, read: Callable[[Table], T], name: str = "") -> T:
    """What `read` makes of the table. `name` is what messages call a source that is not a file."""
    if not isinstance(source, str | os.PathLike):
        return read(_open_in_memory(source, schema, name or f"The {schema.what}"))
    path = existing_file(source, MAX_FILE_BYTES)
    if path.suffix.lower() in _TEXT_FORMATS and path.stat().st_size > database.SMALL_FILE_BYTES:
        with suppress(database.UnreadableError):
            return read(_open_file(path, schema, quickly=True))
    try:
        return read(_open_file(path, schema, quickly=False))
    except database.UnreadableError as error:
        raise InputError(f"{path} cannot be read as {path.suffix}: {error}") from None


def _open_in_memory(source: Any, schema: Schema, name: str) -> Table:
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


def _open_file(path: Path, schema: Schema, quickly: bool) -> Table:
    suffix = path.suffix.lower()
    if suffix in _TEXT_FORMATS:
        return _TEXT_FORMATS[suffix](path, schema, quickly)
    if suffix == ".parquet":
        return _open_parquet(path, schema)
    if suffix == ".npz":
        return _open_in_memory(read_npz(path), schema, str(path))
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
        if not (isinstance(column, list | tuple | range) or len(getattr(column, "shape", ()))):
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
        for first in range(0, len(columns[state]), FRAME_BATCH_ROWS):
            rows = slice(first, first + FRAME_BATCH_ROWS)
            yield {
                column: _cells(getattr(columns[at], "iloc", columns[at])[rows])
                for column, at in positions.items()
            }

    headings = {column: keys[at] for column, at in positions.items()}
    return Table(name, headings, batches(), others=schema.others(keys))


def _parquet_column(kind: Kind, position: int, sql_type: str) -> str:
    """The expression that fetches a column as one of the few types that are streamed."""
    column = f"#{position + 1}"
    if sql_type.endswith("]"):
        column = f"'(' || array_to_string({column}, ', ') || ')'"
        if sql_type.startswith(("FLOAT", "DOUBLE")):
            column = rf"regexp_replace({column}, '\.0([,)\]])', '\1', 'g')"
    elif kind == "name" and sql_type == "FLOAT":
        return f"{column}::VARCHAR::DOUBLE"  # 0.1 as it is printed, not 0.10000000149
    elif kind != "key":  # a key comes as text unless it is an integer, to keep all its digits
        if sql_type == "BOOLEAN":
            return column
        if sql_type in ("FLOAT", "DOUBLE") or sql_type.startswith("DECIMAL"):
            return f"{column}::DOUBLE"
    elif sql_type in ("FLOAT", "DOUBLE"):
        column = f"nullif({column}, 'nan')"
    if re.fullmatch("U?(TINYINT|SMALLINT|INTEGER)|BIGINT", sql_type):
        return f"{column}::BIGINT"
    return f"coalesce(({column})::VARCHAR, '')"


def _open_parquet(path: Path, schema: Schema) -> Table:
    source = "read_parquet(getvariable('path'), hive_partitioning = false)"
    with database.query(f"FROM {source}", path) as relation:
        keys, types = relation.columns, list(map(str, relation.types))
    positions = schema.match(keys, str(path))
    expressions = {
        name: _parquet_column(schema.columns[name].kind, at, types[at])
        for name, at in positions.items()
    }
    headings = {column: keys[at] for column, at in positions.items()}
    batches = database.read_batches(expressions, source, path)
    return Table(str(path), headings, batches, others=schema.others(keys))
