"""What JSON files hold: one document, a list of rows, or a row on each line.

Arrow reads a block of lines wherever it would read just what Python does.
"""

import io
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import jiter
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.files import MAX_TEXT_BYTES, file_kind, parse_json
from math_ai_agents.tables.json_stream import JsonStream
from math_ai_agents.tables.records import Block
from math_ai_agents.tables.table import counted_row
from math_ai_agents.tables.unpacking import next_line, open_text
from math_ai_agents.threads import thread_count

BLOCK_CHARACTERS = 1 << 23

_SAMPLE = 16  # lines, from which a block's types are taken
_AT_ONCE = 4096  # lines that are held as Python's objects
_MAX_WIDTH = 100  # Arrow gives every row room for every key
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
_TYPES[list] = pa.list_(pa.int64())


def _is_list(path: Path) -> bool:
    with open_text(path) as file:
        if not (top := file.read(1 << 16).lstrip()):
            raise InputError(f"{path} is empty; it should hold JSON.")
    return top.startswith("[")


def holds_rows(path: Path) -> bool:
    """Whether a file is JSON Lines or a JSON list."""
    if (kind := file_kind(path)) != ".json":
        return kind in (".jsonl", ".ndjson")
    with open_text(path) as file:  # pandas and Spark write lines under this suffix too
        return _is_list(path) or (file.readline(1 << 23).endswith("}\n") and file.read(1) == "{")


def read_document(path: Path) -> Any:
    """The whole of a JSON file, which may be compressed."""
    with open_text(path) as file:
        text = file.read(MAX_TEXT_BYTES + 1)
    check_limit(f"Characters in {path}", len(text), MAX_TEXT_BYTES)
    return parse_json(text, path)


def _parsed(line: str, path: Path, number: int) -> Any:
    try:
        return jiter.from_json(line.encode(), catch_duplicate_keys=True)
    except ValueError:
        return parse_json(line.rstrip(), path, number)  # which words the fault


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, after its number."""
    with open_text(path) as file:
        lines = enumerate(iter(lambda: next_line(file, path), ""), 1)
        yield from ((number, line) for number, line in lines if not line.isspace())


def _items(path: Path) -> Iterator[tuple[int, Any]]:
    """Each item of a list, after the number of the piece of text that it ends in."""
    with open_text(path) as file:
        stream = JsonStream(file, path)
        yield from ((stream.pieces, item) for item in stream.items())
        stream.end()


def json_rows(path: Path) -> Iterator[Any]:
    """The items of a JSON list, or the value on each line."""
    if _is_list(path):
        return (item for _, item in _items(path))
    return (_parsed(line, path, number) for number, line in _lines(path))


def json_place(path: Path, row: int) -> str:
    """Rows of JSON Lines are placed by their lines, and those of a list are counted."""
    return (
        counted_row(row) if _is_list(path) else f"line {next(islice(_lines(path), row, None))[0]}"
    )


def _types(records: list[Any]) -> pa.Schema | None:
    """A guess from some rows. Arrow refuses a block in which any cell has another type."""
    kinds: dict[str, set[type]] = {}
    for record in records:
        if not isinstance(record, dict):
            return None
        for key, cell in record.items():
            kinds.setdefault(key, set()).add(type(cell))
    if not 0 < len(kinds) <= _MAX_WIDTH or any(dict in each for each in kinds.values()):
        return None
    return pa.schema(
        (key, next((_TYPES[kind] for kind in reversed(_TYPES) if kind in each), pa.null()))
        for key, each in kinds.items()
    )


def _as_table(block: bytes, n_lines: int, records: list[Any]) -> pa.Table | None:
    """A regular block has one flat object on each line, and one type for each key."""
    try:
        if (schema := _types(records)) is None:
            return None
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=thread_count() > 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (pa.ArrowException, UnicodeError):
        return None
    for column in table.columns:  # a whole number keeps its digits, and Arrow also takes `Inf`
        if (
            column.type == pa.float64()
            and pc.all(pc.less(pc.abs(column), 2.0**53)).as_py() is False
        ):
            return None
    return table if len(table) == n_lines else None


def json_blocks(path: Path) -> Iterator[Block]:
    """The same rows as `json_rows`, some at a time."""
    if _is_list(path):
        pieces = groupby(_items(path), lambda numbered: numbered[0])
        yield from ([item for _, item in items] for _, items in pieces)
        return

    def values(text: str) -> Iterator[Any]:
        lines = enumerate(io.StringIO(text), before + 1)
        return (_parsed(line, path, number) for number, line in lines if not line.isspace())

    before = 0
    with open_text(path) as file:
        while text := file.read(BLOCK_CHARACTERS):
            text += next_line(file, path)
            block = text.encode()
            data = np.frombuffer(block, np.uint8)
            breaks = np.flatnonzero(data[:-1] == ord("\n"))
            starts, table = np.append(0, breaks + 1), None
            if (data[starts] == ord("{")).all() and (data[breaks - 1] == ord("}")).all():
                top = block[: breaks[_SAMPLE - 1] if len(breaks) >= _SAMPLE else None]
                table = _as_table(block, len(starts), list(values(top.decode())))
            if table is None:
                rows = values(text)
                while some := list(islice(rows, _AT_ONCE)):
                    yield some
            else:
                yield table
            before += len(starts)
