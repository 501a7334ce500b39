"""Rows that are objects: a list of mappings, or a JSON Lines file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.files import parse_json
from math_ai_agents.worlds.tables.cells import Batch, Table, batches_of_rows, counted_row
from math_ai_agents.worlds.tables.schema import MAX_COLUMNS, Schema
from math_ai_agents.worlds.tables.text import lines


def _keys(records: Iterable[Any], name: str, place: Callable[[int], str]) -> list[Any]:
    """The keys of all the rows, since a flag may be written only where it is true."""
    keys: dict[Any, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(
                f"{name}, {place(row)}: found {shown(record)}; expected an object with a field "
                "for each column."
            )
        keys.update(record)
        if len(keys) > MAX_COLUMNS:
            check_limit(f"Columns in {name}", len(keys), MAX_COLUMNS)
    if not keys:
        raise InputError(f"{name} has no rows.")
    return list(keys)


def _batches(records: Iterable[Mapping[Any, Any]], headings: Mapping[str, Any]) -> Iterator[Batch]:
    rows = (list(map(record.get, headings.values())) for record in records)
    return batches_of_rows(rows, {name: at for at, name in enumerate(headings)})


def open_records(records: Sequence[Any], schema: Schema, name: str) -> Table:
    """The table that a list of mappings holds."""
    keys = _keys(records, name, counted_row)
    headings = {column: keys[at] for column, at in schema.match(keys, name).items()}
    return Table(name, headings, _batches(records, headings), others=schema.others(keys))


def _filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines(path), 1) if line.strip())


def _records(path: Path) -> Iterator[Any]:
    return (parse_json(line.rstrip(), path, number) for number, line in _filled_lines(path))


def open_json_lines(path: Path, schema: Schema) -> Table:
    """The table in a file with one JSON object on each line."""

    def place(row: int) -> str:
        return f"line {next(islice(_filled_lines(path), row, None))[0]}"

    keys = _keys(_records(path), str(path), place)
    headings = {column: keys[at] for column, at in schema.match(keys, str(path)).items()}
    return Table(
        str(path), headings, _batches(_records(path), headings), place, schema.others(keys)
    )
