"""What every source of rows is turned into: a Table that yields batches of Cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError, shown
from math_ai_agents.progress import report_progress
from math_ai_agents.worlds.values import (
    INTEGER_LIMIT,
    Bools,
    Ints,
    as_flag,
    as_label,
    is_integer_label,
)

PYTHON_BATCH_ROWS = 1 << 15
MAX_NAME_DEPTH = 8

T = TypeVar("T")


@dataclass(frozen=True)
class Coded:
    """Cells as their distinct values: cell i holds `values[codes[i]]`. Every value is used."""

    values: Sequence[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def first_cells(self) -> Ints:
        """[value] -> the first cell that holds it."""
        first = np.full(len(self.values), len(self))
        np.minimum.at(first, self.codes, np.arange(len(self)))
        return first


@dataclass(frozen=True)
class Texts:
    """Cells as UTF-8: cell i holds `parse` of the text in `data[offsets[i] : offsets[i + 1]]`."""

    offsets: Ints
    data: NDArray[np.uint8]
    parse: Callable[[str], Any] = str

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def hashes(self) -> Ints:
        from math_ai_agents.worlds.tables.hashing import hashes

        return hashes(self.offsets, self.data, False)

    def values_at(self, cells: Ints) -> list[Any]:
        data = self.data.tobytes()
        spans = zip(self.offsets[cells].tolist(), self.offsets[cells + 1].tolist(), strict=True)
        return [self.parse(data[first:end].decode()) for first, end in spans]


# An array holds numbers or booleans, with NaN for an empty cell.
Cells = Coded | Texts | NDArray[Any]
Batch = dict[str, Cells]


def hashable(cell: Any, depth: int = MAX_NAME_DEPTH) -> Any:
    """A list of numbers or words, such as a grid position, names one state."""
    parts = cell.tolist() if isinstance(cell, np.ndarray) else cell
    if depth and isinstance(parts, list | tuple):
        return tuple(hashable(part, depth - 1) for part in parts)
    return parts


def coded(cells: Cells | Sequence[Any]) -> Coded:
    """Any cells as their distinct values."""
    if isinstance(cells, Coded):
        return cells
    if isinstance(cells, Texts):
        ascending = np.sort(cells.hashes)
        distinct = ascending[np.append(True, ascending[1:] != ascending[:-1])]
        by_hash = Coded(range(len(distinct)), np.searchsorted(distinct, cells.hashes))
        return Coded(cells.values_at(by_hash.first_cells()), by_hash.codes)
    if not isinstance(cells, np.ndarray):
        try:
            numbers = dict.fromkeys(cells, 0)
        except TypeError:
            return Coded([hashable(cell) for cell in cells], np.arange(len(cells)))
        numbers = dict(zip(numbers, range(len(numbers)), strict=True))
        return Coded(list(numbers), np.fromiter(map(numbers.__getitem__, cells), np.intp))
    values, codes = np.unique(cells, return_inverse=True)
    if values.dtype in (np.float16, np.float32):  # 0.1 as it is printed, not 0.10000000149
        values = values.astype(str).astype(float)
    return Coded(values.tolist(), codes)


def parsed_by(parse: Callable[[str], Any], cells: Cells) -> Cells:
    """Text cells whose values are what `parse` makes of them."""
    if isinstance(cells, Texts):
        return replace(cells, parse=parse)
    assert isinstance(cells, Coded)
    return Coded(list(map(parse, cells.values)), cells.codes)


def batches_of_rows(rows: Iterable[Sequence[Any]], positions: Mapping[str, int]) -> Iterator[Batch]:
    """Rows of Python values, a batch at a time."""
    rows = iter(rows)
    while some := list(islice(rows, PYTHON_BATCH_ROWS)):
        yield {name: coded([row[at] for row in some]) for name, at in positions.items()}


def counted_row(row: int) -> str:
    """The place of a row in a table that has no lines."""
    return f"row {row} (counting from 0)"


@dataclass(frozen=True)
class Table:
    """Rows under recognised columns. Rows are numbered from 0, and blank ones are not counted."""

    name: str
    headings: Mapping[str, Any]  # column -> its heading as written
    batches: Iterable[Batch]
    place: Callable[[int], str] = counted_row  # may read the file again, so ask only for a message
    others: Sequence[object] = ()  # headings that were not recognised
    decimal_comma_likely: bool = False

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.name}, {self.place(int(row))}: {cause}") from None

    def columns(self) -> Iterator[dict[str, "Slice"]]:
        """Each batch, with cells that know their place. A table with no rows is refused."""
        first_row = 0
        for batch in self.batches:
            yield {name: Slice(self, name, first_row, cells) for name, cells in batch.items()}
            first_row += len(batch["state"])
            report_progress(f"{first_row:,} rows")
        if not first_row:
            raise InputError(f"{self.name} has its columns but no rows.")


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty. The text `NA` or `null` is not: it may be a name."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "<NA>", "NaT")


def name_in(cell: Any, where: str) -> str:
    """The name that a cell holds, as text."""
    if isinstance(cell, tuple):
        return f"({', '.join(name_in(part, where) for part in cell)})"
    return str(cell if isinstance(cell, bool | np.bool_) else as_label(cell, where))


@dataclass(frozen=True)
class Slice:
    """One column of one batch."""

    table: Table
    column: str
    first_row: int
    cells: Cells
    chosen: Ints | None = None  # which of the batch's cells these are, if not all

    def rows(self, cells: Ints) -> Ints:
        return self.first_row + (cells if self.chosen is None else self.chosen[cells])

    def refuse(self, cell: int, cause: str) -> NoReturn:
        self.table.refuse(int(self.rows(np.array(cell))), cause)

    def identities(self) -> Ints | None:
        """A number for each cell, equal where the cells are, if one is to be had cheaply."""
        if isinstance(self.cells, Texts):
            return self.cells.hashes
        if isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "iu":
            return self.cells.astype(np.int64, copy=False)
        return None

    def only(self, chosen: Ints) -> "Slice":
        """Some cells of a slice that has identities."""
        if isinstance(self.cells, np.ndarray):
            return replace(self, cells=self.cells[chosen], chosen=chosen)
        assert isinstance(self.cells, Texts)
        _, first, codes = np.unique(self.cells.hashes[chosen], True, True)
        cells = Coded(self.cells.values_at(chosen[first]), codes)
        return replace(self, cells=cells, chosen=chosen)

    def refuse_any(self, wrong: Bools, found: NDArray[Any], expected: str) -> None:
        """Refuse the first cell that is marked wrong."""
        if wrong.any():
            cell = int(wrong.argmax())
            self.refuse(cell, f"{self.column}: found {shown(found[cell])}; expected {expected}.")

    def read(
        self, cells: Coded, meaning: Callable[[Any, str], T], blank: T | None = None
    ) -> list[T]:
        """[value] -> its meaning. The first cell that has none is refused."""
        meanings, causes = [], {}
        for code, value in enumerate(cells.values):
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
            cell = int(np.isin(cells.codes, list(causes)).argmax())
            code = int(cells.codes[cell])
            if str(cells.values[code]) == str(self.table.headings[self.column]):
                self.refuse(cell, "the header is repeated here, as when two files are joined.")
            self.refuse(cell, causes[code])
        return meanings

    def flags(self, blank: bool | None = None) -> Bools:
        """True or false for each cell."""
        if isinstance(self.cells, np.ndarray) and self.cells.dtype == bool:
            return self.cells
        cells = coded(self.cells)
        return np.array(self.read(cells, as_flag, blank), bool)[cells.codes]

    def keys(self) -> Ints:
        """A 64-bit number for each cell, the same for equal cells. A whole number is its own.

        Hashing spares a dictionary of every episode's name, which might not fit in memory.
        """
        if isinstance(self.cells, Texts):
            from math_ai_agents.worlds.tables.hashing import BLANK, hashes

            if BLANK not in (keys := hashes(self.cells.offsets, self.cells.data, True)):
                return keys
        elif (identities := self.identities()) is not None:
            return identities
        cells = coded(self.cells)
        names = self.read(cells, _key_in)
        return np.fromiter(map(_key_of, names), np.int64)[cells.codes]


def apart_from_integers(hashed: int) -> int:
    """A hash that cannot be taken for an id that is a whole number."""
    return hashed ^ (1 << 62) if -INTEGER_LIMIT < hashed < INTEGER_LIMIT else hashed


def _key_of(name: str) -> int:
    whole = name.removesuffix(".0")
    return int(whole) if is_integer_label(whole) else apart_from_integers(hash(name))


def _key_in(cell: Any, where: str) -> str:
    """Anything can tell episodes apart, such as a time or a UUID."""
    plain = isinstance(cell, str | float | int) or is_blank(cell)
    return name_in(cell, where) if plain else str(cell)
