"""Names in cells, gathered batch by batch and put in order at the end."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, time
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from math_ai_agents.errors import check_limit
from math_ai_agents.tables.cells import Coded, is_blank, plain, to_arrow, to_numpy
from math_ai_agents.tables.table import Slice
from math_ai_agents.values import MAX_NAMES, Ints, Label, as_label, is_integer_label, ordered_labels

# 7.0 with any number of zeros but three, or any number as numpy's savetxt writes it.
_FIXED_FLOAT = re.compile(
    r"(0|-?[1-9][0-9]{0,14})\.(00?|0{4,})|-?[0-9]\.[0-9]{18}e[-+](0[0-9]|1[0-4])"
)
_LOOSE_WHOLE_FLOAT = re.compile(r"(0|-?[1-9][0-9]{0,14})[.,]0+")
_FLOAT = re.compile(r"-?[0-9]{1,15}(\.[0-9]+|(\.[0-9]+)?e-[0-9]+)")
_NEEDS_QUOTES = re.compile(r"""[,:()\[\]{}'"]|^(None|True|False)?$|^\s|\s$""")
_UNMET = -2  # in place of the number of a cell that no batch has held yet


def _part_name(part: Any, where: str) -> str:
    """A part of a list or an object, written so that different cells never share a name."""
    if isinstance(part, str):
        return repr(part) if _NEEDS_QUOTES.search(part) else name_in(part, where)
    return "None" if is_blank(part) else name_in(part, where)


def name_in(cell: Any, where: str) -> str:
    """The name that a cell holds, as text. The list [1, 2] is "(1, 2)"."""
    if type(cell) is int:
        return str(cell)
    if type(cell) is str:
        return str(as_label(cell, where))
    if isinstance(cell, tuple):
        return f"({', '.join(_part_name(part, where) for part in cell)})"
    if isinstance(cell, dict):
        parts = (f"{_part_name(k, where)}: {_part_name(v, where)}" for k, v in cell.items())
        return "{" + ", ".join(sorted(parts)) + "}"
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, bool | date | time | UUID) and not is_blank(cell):
        return str(cell)
    return str(as_label(plain(cell) if isinstance(cell, np.generic) else cell, where))


def look_alikes(labels: Sequence[Label], key: Callable[[str], str]) -> tuple[str, str] | None:
    """The first two names that have the same key."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str) and seen.setdefault(key(label), label) != label:
            return seen[key(label)], label
    return None


def without_case(name: str) -> str:
    """A name without its case, the width of its letters or a full stop."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


class Names:
    """Gives each name a provisional number; `ordered` says where each one finally stands.

    Several columns may share one set of names, as `state` and `next_state` do. Names are
    integers if all of them can be, or with `typed`, wherever the cells themselves were numbers.
    """

    def __init__(self, typed: bool = False) -> None:
        self._integers: set[str] | None = set() if typed else None
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)  # column -> name -> number
        self._first_rows = np.empty(0, np.int64)  # [number] -> where it first appears
        self._met: dict[tuple[str, pa.DataType], tuple[pa.Array, Ints]] = {}  # cells, numbers

    def read(self, part: Slice, blank: bool = False) -> Ints:
        """A provisional number for each cell. With `blank`, an empty cell is allowed, and is −1."""
        cells = part.cells
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
            cells = to_arrow(cells)
        if not isinstance(cells, pa.Array):
            return self._look_up(part, blank)
        # Python sees each distinct cell once, and not once in every batch.
        key = (part.column, cells.type)
        met, known = self._met.get(key, (cells[:0], np.empty(0, np.int32)))
        encoded = cells.dictionary_encode(null_encoding="encode")
        distinct, codes = encoded.dictionary, to_numpy(encoded.indices)
        places = pc.index_in(met, value_set=distinct)  # the smaller set is the one to hash
        numbers = np.full(len(distinct), _UNMET, np.int32)
        numbers[to_numpy(places.drop_null())] = known[to_numpy(places.is_valid())]
        if len(new := np.flatnonzero(numbers == _UNMET)):
            unmet = distinct.take(to_arrow(new))
            first = Coded(range(len(distinct)), codes).first_cells()
            numbers[new] = self._look_up(replace(part, cells=unmet, chosen=first[new]), blank)
            self._met[key] = pa.concat_arrays([met, unmet]), np.append(known, numbers[new])
        return numbers.take(codes)

    def _look_up(self, part: Slice, blank: bool) -> Ints:
        known = self._numbers[part.column]
        names = part.meanings(name_in, "" if blank else None)
        if self._integers is not None:
            cells = zip(names, part.coded.values, strict=True)
            self._integers.update(each for each, cell in cells if not isinstance(cell, str))
        rows, given = part.rows(part.coded.first_cells()), len(self._first_rows)
        order, elsewhere = np.argsort(rows), given - len(known)
        in_order = map(names.__getitem__, order.tolist())
        numbers = np.empty(len(names), np.int32)
        numbers[order] = [
            known.setdefault(n, elsewhere + len(known)) if n else -1 for n in in_order
        ]
        check_limit(f"Names in the column {part.column}", len(known), MAX_NAMES)
        distinct, first = np.unique(numbers[order], return_index=True)
        self._first_rows = np.append(self._first_rows, rows[order[first[distinct >= given]]])
        return numbers.take(part.coded.codes)

    def texts(self) -> list[str]:
        """[provisional number] -> its name. For one column, that is by first appearance."""
        texts = [""] * len(self._first_rows)
        floats = self._float_columns() if self._integers is None else set()
        for column, known in self._numbers.items():
            for name, number in known.items():
                texts[number] = _float_name(name) if column in floats else name
        return texts

    def ordered(self) -> tuple[tuple[Label, ...], Ints]:
        """The names in order, and [provisional number] -> position among them.

        The positions have one entry more, so that −1 stands for one past the last name.
        """
        texts = self.texts()
        # Within a row the columns were numbered in the order read, and the sort is stable.
        appearance = np.argsort(self._first_rows, kind="stable").tolist()
        labels = ordered_labels(texts[number] for number in appearance)
        position = {label: index for index, label in enumerate(labels)}
        if self._integers is not None:
            numbers = set(filter(is_integer_label, self._integers))
            labels = tuple(int(label) if label in numbers else label for label in labels)
        elif all(map(is_integer_label, labels)):
            labels = tuple(map(int, labels))
        return labels, np.array([*map(position.get, texts), len(labels)], np.int32)

    def _float_columns(self) -> set[str]:
        """Columns of numbers that were held as floats, and so have `7` written as `7.0`.

        `7,0` could be a grid's cell and `7.000` thousands, so those need a column of integers too.
        """
        columns = self._numbers
        whole = {column for column, names in columns.items() if all(map(is_integer_label, names))}
        styles: list[Callable[[str], object]] = [_FIXED_FLOAT.fullmatch, _is_plain_float]
        if any(columns[column] for column in whole):
            styles.append(_LOOSE_WHOLE_FLOAT.fullmatch)

        def has_floats(names: dict[str, int]) -> bool:
            styled = any(all(map(style, names)) for style in styles)
            return styled and len(set(map(_float_name, names))) == len(names)

        others = columns.keys() - whole
        return others if all(has_floats(columns[column]) for column in others) else set()


def _is_plain_float(name: str) -> bool:
    """Whether Python would write some float just so, which `1.10` and `1e3` are not."""
    return bool(_FLOAT.fullmatch(name)) and repr(float(name)) == name


def _float_name(name: str) -> str:
    return str(as_label(float(name.replace(",", ".")), "name"))
