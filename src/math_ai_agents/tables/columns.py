"""Tables that come as whole columns: a mapping, or a pandas, polars or Arrow frame."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from math_ai_agents.errors import InputError, shown
from math_ai_agents.tables.cells import Cells, cells_of
from math_ai_agents.tables.schema import Field
from math_ai_agents.tables.table import Source


def is_frame(source: Any) -> bool:
    return any(hasattr(type(source), name) for name in ("iterrows", "get_columns", "column_names"))


def is_column(value: Any) -> bool:
    """Whether a value has an entry for each of some rows."""
    sized = hasattr(value, "__len__") and getattr(value, "shape", None) != ()
    return sized and not isinstance(value, str | bytes | Mapping | set)


def as_lists(source: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Columns from pandas' `to_json` or `to_dict`, by default or as "split". Else the mapping."""
    columns = list(source.values())
    rows: Any = source.get("data")
    if all(isinstance(each, Mapping) and each.keys() == columns[0].keys() for each in columns):
        return {name: [column[row] for row in columns[0]] for name, column in source.items()}
    names: Any = source.get("columns")
    split = (
        isinstance(names, list) and isinstance(rows, list) and len({*map(str, names)}) == len(names)
    )
    if split and all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return {str(name): [row[at] for row in rows] for at, name in enumerate(names)}
    return source


def named_columns(source: Any) -> list[tuple[Any, Any]]:
    """Each heading and its column, from a mapping or a frame."""
    if isinstance(source, Mapping):
        return list(as_lists(source).items())
    if hasattr(type(source), "iterrows"):  # pandas, whose headings may repeat or be in its index
        levels = [name for name in source.index.names if name and name not in source.columns]
        return list((source.reset_index(levels) if levels else source).items())
    if hasattr(type(source), "get_columns"):  # polars
        return [(column.name, column) for column in source.get_columns()]
    return [(name, source[name]) for name in source.column_names]


def open_columns(named: Sequence[tuple[Any, Any]], name: str) -> Source:
    """The rows of columns that each come after their heading."""

    def read(fields: Sequence[Field], rows: int) -> Iterator[list[Cells]]:
        chosen = [named[each.position] for each in fields]
        first_heading, first = chosen[0]
        for heading, column in chosen:
            if not is_column(column):
                raise InputError(
                    f"{name}: found {shown(column)} for {shown(heading)}; expected a list with "
                    "an entry for each row."
                )
            if len(column) != len(first):
                raise InputError(
                    f"{name}: {shown(heading)} has {len(column)} entries, but "
                    f"{shown(first_heading)} has {len(first)}."
                )
        for start in range(0, len(first), rows):
            yield [
                cells_of(getattr(column, "iloc", column)[start : start + rows], each.path)
                for (_, column), each in zip(chosen, fields, strict=True)
            ]

    return Source(name, [heading for heading, _ in named], read)
