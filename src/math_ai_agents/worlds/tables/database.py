"""Large tables through DuckDB: parsed once, held in bounded memory, fetched a batch at a time.

No text of the user's enters a query. Paths are parameters, and columns go by position.
"""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from math_ai_agents.errors import InputError
from math_ai_agents.progress import report_progress
from math_ai_agents.worlds.tables.cells import Batch, Cells, Coded
from math_ai_agents.worlds.tables.schema import Kind

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BATCH_ROWS = 4 * 122_880  # whole row groups, which DuckDB's threads share out
MEMORY_LIMIT = "900MB"
MAX_THREADS = 4  # each needs its own buffers, within the one memory limit
SMALL_FILE_BYTES = 1 << 20  # Python reads this much in the time that DuckDB takes to start

WHITE_SPACE = "' ' || chr(9) || chr(10) || chr(13) || chr(160)"


class UnreadableError(Exception):
    """DuckDB could not parse the file. It is raised before any batch is yielded."""


@contextmanager
def connection() -> Iterator["DuckDBPyConnection"]:
    """A private database that fetches no extension and spills to a folder of its own."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="maa-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": folder,
            "threads": min(os.cpu_count() or 1, MAX_THREADS),
        }
        try:
            with duckdb.connect(config=config) as database:
                database.execute("SET enable_progress_bar = false")
                yield database
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise InputError(
                f"Ran out of room for a large table: {first_line(error)} "
                "Set TMPDIR to a folder on a larger disk."
            ) from None
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # how DuckDB passes Ctrl-C on
                raise KeyboardInterrupt from None
            raise


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def parse(database: "DuckDBPyConnection", query: str, path: Path, *more: Any) -> list[Any]:
    """Run a query whose first parameter is a file: that one file, never a pattern or a URL."""
    import duckdb

    try:
        return database.execute(query, [glob.escape(os.path.abspath(path)), *more]).fetchall()
    except (duckdb.Error, UnicodeError) as error:
        raise UnreadableError(first_line(error)) from None


def text_as(kind: Kind, text: str) -> str:
    """The expression that fetches a text column. Episodes' names are only compared."""
    if kind != "key":
        return text
    # Trimming is slow, and few cells need it.
    tidy = f"CASE WHEN {text} >= '!' AND NOT suffix({text}, ' ') THEN {text} ELSE "
    tidy += f"nullif(trim({text}, {WHITE_SPACE}), '') END"
    return f"nullif(hash({tidy}), hash(NULL::VARCHAR))"


def read_batches(
    path: Path, expressions: Mapping[str, str], source: str, *parameters: Any
) -> Iterator[Batch]:
    """The batches of `SELECT expressions FROM source`, in the order of the file."""
    with connection() as database:
        report_progress(f"reading {path.name}")
        selected = ", ".join(f'{sql} AS "{name}"' for name, sql in expressions.items())
        query = f"CREATE TABLE cells AS SELECT {selected} FROM {source}"
        ((n_rows,),) = parse(database, query, path, *parameters)
        described = database.execute("DESCRIBE cells").fetchall()
        texts = [name for name, kind, *_ in described if kind == "VARCHAR"]
        for rows in row_ranges("cells", n_rows):
            yield _fetch(database, rows, list(expressions), texts)


def load(database: "DuckDBPyConnection", table: str, batches: Iterable[Mapping[str, Any]]) -> None:
    """Make a table from batches of numpy columns."""
    statement = f"CREATE TABLE {table} AS FROM batch"
    for batch in batches:
        database.register("batch", batch)
        database.execute(statement)
        statement = f"INSERT INTO {table} FROM batch"


def row_ranges(table: str, n_rows: int) -> Iterator[str]:
    """A FROM clause for each batch of a table's rows."""
    for first in range(0, n_rows, BATCH_ROWS):
        report_progress(f"{first:,} of {n_rows:,} rows")
        yield f"FROM {table} WHERE rowid >= {first} AND rowid < {first + BATCH_ROWS}"


def _fetch(
    database: "DuckDBPyConnection", rows: str, names: Sequence[str], texts: Sequence[str]
) -> Batch:
    """Text comes as codes, because a Python string for each cell would cost ten times more."""
    selected = {name: f'"{name}"' for name in names}
    values = {}
    for name in texts:
        cell = f"coalesce(\"{name}\", '')"
        distinct = f"SELECT DISTINCT {cell} {rows}"
        database.execute(f"CREATE OR REPLACE TYPE {name}_text AS ENUM ({distinct})")
        ((values[name],),) = database.execute(f"SELECT enum_range(NULL::{name}_text)").fetchall()
        selected[name] = f'enum_code({cell}::{name}_text) AS "{name}"'
    arrays = database.execute(f"SELECT {', '.join(selected.values())} {rows}").fetchnumpy()
    return {
        name: Coded(values[name], np.asarray(array, np.intp)) if name in values else _cells(array)
        for name, array in arrays.items()
    }


def _cells(array: Any) -> Cells:
    if not np.ma.is_masked(array):
        return np.asarray(array)
    values, codes = np.unique(array.compressed(), return_inverse=True)
    with_blanks = np.full(len(array), len(values))
    with_blanks[~array.mask] = codes
    return Coded([*values.tolist(), None], with_blanks)
