"""Numbers in cells, with a decimal point or a decimal comma.

`1,234` is a little over one to some readers and over a thousand to others. It is read as a
decimal only if other cells of the table, such as `0,5`, show that mark to be the decimal one.
"""

import re
from typing import Any

import numpy as np

from math_ai_agents.errors import shown
from math_ai_agents.worlds.tables.cells import Coded, Slice, Table, coded
from math_ai_agents.worlds.values import MAX_MAGNITUDE, Floats, as_number

_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'’ \xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_OTHER_MARK = {",": ".", ".": ","}


def _without_grouping(text: str) -> str:
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and not _EITHER.fullmatch(text) else text


def number_in(cell: Any, where: str) -> float:
    """The number that a cell holds, taking a lone comma or point as the decimal mark."""
    if isinstance(cell, str):
        try:
            return as_number(_without_grouping(cell.strip()).replace(",", "."), where)
        except ValueError:
            pass  # the message below quotes the cell as it was written
    return as_number(cell, where)


class Numbers:
    """Reads the number columns of one table, and remembers how they were written."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._decimal_marks: set[str] = set()
        self._doubtful: dict[str, tuple[int, str, str]] = {}  # mark -> (row, column, text)

    def read(self, part: Slice) -> Floats:
        if isinstance(part.cells, np.ndarray) and part.cells.dtype != bool:
            numbers = part.cells.astype(np.float64, copy=False)
            if numbers.min() >= -MAX_MAGNITUDE and numbers.max() <= MAX_MAGNITUDE:
                return numbers
        cells = coded(part.cells)
        numbers = np.array(part.read(cells, number_in))
        self._note_marks(part, cells)
        return numbers[cells.codes]

    def _note_marks(self, part: Slice, cells: Coded) -> None:
        for code, value in enumerate(cells.values):
            if not isinstance(value, str):
                continue
            text = value.strip().removesuffix("%").rstrip()
            if not (either := _EITHER.fullmatch(text)):
                self._decimal_marks.update(_OTHER_MARK.keys() & _without_grouping(text))
            elif either[1] not in self._doubtful:
                row = part.first_row + int((cells.codes == code).argmax())
                self._doubtful[either[1]] = (row, part.column, text)

    def refuse_ambiguous(self) -> None:
        """After the last batch: refuse a number that the rest of the table does not settle."""
        marks = self._decimal_marks
        if not marks and not self._table.decimal_comma_likely:
            marks = {"."}
        for mark, (row, column, text) in self._doubtful.items():
            if marks != {mark}:
                self._table.refuse(
                    row,
                    f"{column}: {shown(text)} is ambiguous, since the mark may separate "
                    f"thousands or decimals. Write {text.replace(mark, '')} or "
                    f"{text.replace(mark, '.')}0.",
                )
