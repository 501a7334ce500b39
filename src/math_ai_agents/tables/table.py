"""A source's rows under the columns of a schema, with cells that know their place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError, shown
from math_ai_agents.progress import report_progress
from math_ai_agents.tables.cells import Cells, Coded, coded, is_blank
from math_ai_agents.tables.schema import Field, Schema, spelling
from math_ai_agents.values import Bools, Ints, as_flag

BATCH_ROWS = 1 << 17

T = TypeVar("T")
Place = Callable[[int], str]  # a row -> where a message says that it is


def counted_row(row: int) -> str:
    """The place of a row in a table that has no lines."""
    return f"row {row} (counting from 0)"


@dataclass(frozen=True)
class Source:
    """What the reader of a format gives. Rows count from 0, and blank ones are not counted."""

    name: str
    headings: Sequence[Any]
    # These fields' cells, in batches of roughly so many rows.
    read: Callable[[Sequence[Field], int], Iterable[Sequence[Cells]]]
    place: Place = counted_row  # may read the file again, so ask only for a message
    header_place: str = ""
    decimal_comma_likely: bool = False


@dataclass(frozen=True)
class Table:
    """A source, and the columns that a schema finds in it."""

    source: Source
    schema: Schema

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        where = ", ".join(filter(None, (self.source.name, self.source.header_place)))
        return self.schema.match(self.source.headings, where)

    def __contains__(self, column: str) -> bool:
        return column in self.fields

    def heading(self, column: str) -> str:
        """A column's heading, as it was written."""
        position, path = self.fields[column]
        return ".".join([str(self.source.headings[position]).strip(), *path])

    @cached_property
    def unread(self) -> Mapping[str, Field]:
        """The headings that name no column, less the row numbers that pandas leaves behind."""
        used = {each.position for each in self.fields.values()}
        return {
            str(heading).strip(): Field(at)
            for at, heading in enumerate(self.source.headings)
            if at not in used and spelling(heading) and not str(heading).startswith("Unnamed: ")
        }

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.source.name}, {self.source.place(int(row))}: {cause}") from None

    def batches(
        self, fields: Mapping[str, Field] | None = None, rows: int = 0
    ) -> Iterator[dict[str, "Slice"]]:
        """The columns, or other fields, a batch at a time. A table with no rows is refused."""
        fields = fields or self.fields
        first_row = 0
        for batch in self.source.read(list(fields.values()), rows or BATCH_ROWS):
            if len(batch[0]):
                named = zip(fields, batch, strict=True)
                yield {name: Slice(self, name, first_row, cells) for name, cells in named}
                first_row += len(batch[0])
                report_progress(f"{first_row:,} rows")
        if not first_row:
            raise InputError(f"{self.source.name} has its columns but no rows.")


@dataclass(frozen=True)
class Slice:
    """One column of one batch."""

    table: Table
    column: str
    first_row: int
    cells: Cells
    chosen: Ints | None = None  # which of the batch's cells these are, if not all

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def coded(self) -> Coded:
        return coded(self.cells)

    def rows(self, cells: Any) -> Any:
        """The rows of the table that some of these cells are in."""
        return self.first_row + (cells if self.chosen is None else self.chosen[cells])

    def refuse(self, cell: int, cause: str) -> NoReturn:
        self.table.refuse(self.rows(cell), cause)

    def refuse_any(self, wrong: Bools, found: NDArray[Any], expected: str) -> None:
        """Refuse the first cell that is marked wrong."""
        if wrong.any():
            cell = int(wrong.argmax())
            self.refuse(cell, f"{self.column}: found {shown(found[cell])}; expected {expected}.")

    def meanings(self, meaning: Callable[[Any, str], T], blank: T | None = None) -> list[T]:
        """[distinct value] -> its meaning. The first cell that has none is refused."""
        meanings, causes = [], {}
        for code, value in enumerate(self.coded.values):
            try:
                meanings.append(meaning(value, self.column))
            except InputError as error:
                if not is_blank(value):
                    causes[code] = str(error)
                elif blank is None:
                    causes[code] = f"{self.column} is empty (or NaN); every row needs one."
                else:
                    meanings.append(blank)
        if causes:
            cell = int(np.isin(self.coded.codes, list(causes)).argmax())
            code = int(self.coded.codes[cell])
            if str(self.coded.values[code]) in map(str, self.table.source.headings):
                self.refuse(cell, "the header is repeated here, as when two files are joined.")
            self.refuse(cell, causes[code])
        return meanings

    def flags(self, blank: bool | None = None) -> Bools:
        """True or false for each cell."""
        if isinstance(self.cells, np.ndarray) and self.cells.dtype == bool:
            return self.cells
        return np.array(self.meanings(as_flag, blank), bool).take(self.coded.codes)
