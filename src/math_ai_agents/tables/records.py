"""Rows that are objects: a list of mappings, a JSON list, or JSON Lines."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.progress import report_progress
from math_ai_agents.tables.cells import Cells, cells_of
from math_ai_agents.tables.schema import MAX_COLUMNS, Field, OtherKindError, Schema
from math_ai_agents.tables.table import Place, Source, counted_row

Block: TypeAlias = pa.Table | Sequence[Any]  # some rows, as columns or as records


def _check_objects(
    records: Sequence[Any], keys: list[Any], schema: Schema, name: str, place: Place, before: int
) -> None:
    """A stray among rows of the right kind is damage. Any other list holds something else."""
    for row, record in enumerate(records, before):
        if not isinstance(record, Mapping):
            seen = {*keys}.union(*(each for each in records if isinstance(each, Mapping)))
            damaged = schema.candidates(list(seen)).keys() >= set(schema.required)
            raise (InputError if damaged else OtherKindError)(
                f"{name}, {place(row)}: found {shown(record)}; expected an object with a field "
                "for each column."
            )


def open_records(
    blocks: Callable[[], Iterable[Block]], schema: Schema, name: str, place: Place = counted_row
) -> Source:
    """The rows that `blocks()` gives. It is called again only for a field outside the schema.

    One pass finds every key, since a flag may be written only in the last row, where it is true.
    It keeps the schema's fields and nothing else, since a record may hold a whole transcript.
    """
    keys: list[Any] = []
    kept: list[tuple[int, dict[Field, Cells]]] = []
    size = 0

    def cells(block: Block, field: Field) -> Cells:
        key = keys[field.position]
        if not isinstance(block, pa.Table):
            column = [record.get(key) for record in block]
        else:
            column = block[key] if key in block.column_names else [None] * len(block)
        return cells_of(column, field.path)

    for block in blocks():
        if not isinstance(block, pa.Table) and {*map(type, block)} != {dict}:
            _check_objects(block, keys, schema, name, place, size)
        found = block.column_names if isinstance(block, pa.Table) else chain.from_iterable(block)
        keys = list(dict.fromkeys(chain(keys, found)))
        check_limit(f"Columns in {name}", len(keys), MAX_COLUMNS)
        wanted = chain.from_iterable(schema.candidates(keys).values())
        kept.append((len(block), {field: cells(block, field) for field in wanted}))
        report_progress(f"{(size := size + len(block)):,} rows")
    if not keys:
        raise OtherKindError(f"{name} has no rows.")

    def read(fields: Sequence[Field], rows: int) -> Iterator[list[Cells]]:
        if kept[-1][1].keys() >= set(fields):
            for length, held in kept:
                yield [held[each] if each in held else cells_of([None] * length) for each in fields]
            return
        for block in blocks():
            for start in range(0, len(block), rows):
                yield [cells(block[start : start + rows], each) for each in fields]

    return Source(name, keys, read, place)
