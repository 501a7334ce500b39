"""Large tables through DuckDB, in bounded memory.

No text of the user's enters a query. Paths are variables, and columns go by position.
"""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from math_ai_agents.errors import InputError
from math_ai_agents.worlds.tables.arrow import StreamError, stream
from math_ai_agents.worlds.tables.cells import Batch

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

MEMORY_LIMIT = "900MB"
MAX_THREADS = 4  # each needs its own buffers, within the one memory limit
SMALL_FILE_BYTES = 1 << 20  # Python reads this much in about the time that DuckDB takes to start


class UnreadableError(Exception):
    """DuckDB could not parse the file. A careful reading may, or may find the cause."""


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
                database.execute("SET streaming_buffer_size = '32MB'")  # or threads would wait
                yield database
        except (duckdb.OutOfMemoryException, duckdb.IOException, StreamError) as error:
            raise InputError(
                f"Ran out of room for a large table: {_first_line(error)} "
                "Free some space, or set TMPDIR to a folder on a larger disk."
            ) from None
        except RuntimeError as error:
            if isinstance(error.__cause__, KeyboardInterrupt):  # how DuckDB passes Ctrl-C on
                raise KeyboardInterrupt from None
            raise


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


@contextmanager
def query(sql: str, path: Path, **variables: Any) -> Iterator["DuckDBPyRelation"]:
    """A query on `getvariable('path')`: that one file, never a pattern or a URL."""
    import duckdb

    with connection() as database:
        try:
            for name, value in {"path": glob.escape(os.path.abspath(path)), **variables}.items():
                database.execute(f"SET VARIABLE {name} = ?", [value])
            yield database.sql(sql)
        except (duckdb.Error, StreamError, UnicodeError) as error:
            raise UnreadableError(_first_line(error)) from None


def read_batches(
    expressions: Mapping[str, str], source: str, path: Path, **variables: Any
) -> Iterator[Batch]:
    """The batches of `SELECT expressions FROM source`, in the order of the file."""
    selected = ", ".join(f"{sql} AS column{at}" for at, sql in enumerate(expressions.values()))
    with query(f"SELECT {selected} FROM {source}", path, **variables) as relation:
        for batch in stream(relation):
            yield dict(zip(expressions, batch.values(), strict=True))


def load(database: "DuckDBPyConnection", table: str, batches: Iterable[Mapping[str, Any]]) -> None:
    """Make a table from batches of numpy columns."""
    statement = f"CREATE TABLE {table} AS FROM batch"
    for batch in batches:
        database.register("batch", batch)
        database.execute(statement)
        statement = f"INSERT INTO {table} FROM batch"
