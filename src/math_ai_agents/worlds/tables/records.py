"""Rows that are objects: a list of mappings, or a JSON Lines file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.files import parse_json
from math_ai_agents.worlds.tables import database
from math_ai_agents.worlds.tables.cells import (
    Batch,
    Table,
    batches_of_rows,
    counted_row,
    hashable,
    parsed_by,
)
from math_ai_agents.worlds.tables.schema import MAX_COLUMNS, Schema
from math_ai_agents.worlds.tables.text import lines

_JSON_LINES = (
    "format = 'newline_delimited', compression = 'uncompressed', hive_partitioning = false"
)
_MOST_SHAPES = 1000  # different lists of keys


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


def _quick_keys(path: Path) -> list[str]:
    objects = f"read_json_objects(getvariable('path'), {_JSON_LINES})"
    distinct = f"SELECT DISTINCT json_keys(json) FROM {objects} LIMIT {_MOST_SHAPES}"
    with database.query(distinct, path) as relation:
        shapes = sorted(keys for (keys,) in relation.fetchall())
    if not 0 < len(shapes) < _MOST_SHAPES or any(not 0 < len(set(k)) == len(k) for k in shapes):
        raise database.UnreadableError("A row is not an object, or it repeats a key.")
    return list(dict.fromkeys(key for keys in shapes for key in keys))


def _quick_batches(path: Path, schema: Schema, headings: Mapping[str, str]) -> Iterator[Batch]:
    """Names and flags come as JSON text, so that `7`, `"007"` and `[1, 2]` keep their meaning."""
    as_sql = {"key": "VARCHAR", "number": "DOUBLE", "name": "JSON", "flag": "JSON"}
    types = {name: as_sql[schema.columns[name].kind] for name in headings}
    blank = {"VARCHAR": "''", "JSON": "'null'"}
    expressions = {
        name: f"coalesce(#{at}::VARCHAR, {blank[kind]})" if kind in blank else f"#{at}"
        for at, (name, kind) in enumerate(types.items(), 1)
    }
    source = f"read_json(getvariable('path'), columns = getvariable('types'), {_JSON_LINES})"
    by_heading = {headings[name]: kind for name, kind in types.items()}
    for batch in database.read_batches(expressions, source, path, types=by_heading):
        yield {
            name: parsed_by(_json_cell, cells) if types[name] == "JSON" else cells
            for name, cells in batch.items()
        }


def _json_cell(text: str) -> Any:
    return hashable(parse_json(text, "A cell"))


def open_json_lines(path: Path, schema: Schema, quickly: bool) -> Table:
    """The table in a file with one JSON object on each line."""

    def place(row: int) -> str:
        return f"line {next(islice(_filled_lines(path), row, None))[0]}"

    keys = _quick_keys(path) if quickly else _keys(_records(path), str(path), place)
    headings = {column: keys[at] for column, at in schema.match(keys, str(path)).items()}
    if quickly:
        batches = _quick_batches(path, schema, headings)
    else:
        batches = _batches(_records(path), headings)
    return Table(str(path), headings, batches, place, schema.others(keys))
