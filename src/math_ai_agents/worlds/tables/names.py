"""The names of states or of actions, gathered batch by batch and put in order at the end."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from math_ai_agents.errors import check_limit
from math_ai_agents.worlds.building import MAX_STATES
from math_ai_agents.worlds.tables.cells import Slice, coded, name_in
from math_ai_agents.worlds.values import (
    Bools,
    Ints,
    Label,
    as_label,
    is_integer_label,
    ordered_labels,
)

END = "(end)"  # the next state of a terminated step that names none

# 7.0 or 7.00, or any number as numpy's savetxt writes it.
_FIXED_FLOAT = re.compile(r"(0|-?[1-9][0-9]{0,14})\.00?|-?[0-9]\.[0-9]{18}e[-+][01][0-9]")
_LOOSE_WHOLE_FLOAT = re.compile(r"(0|-?[1-9][0-9]{0,14})[.,]0+")
_FLOAT = re.compile(r"-?[0-9]{1,16}(\.[0-9]+|(\.[0-9]+)?e-[0-9]+)")
_WORTH_CACHING = 10_000


def look_alikes(labels: Sequence[Label]) -> tuple[Label, Label] | None:
    """Two names that differ only in case, in the width of their letters or by a full stop."""
    seen: dict[str, Label] = {}
    for label in labels:
        if isinstance(label, str):
            plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
            if seen.setdefault(plain, label) != label:
                return seen[plain], label
    return None


class _Cache:
    """The numbers of names met before, so that Python sees a name about once and not per batch."""

    SLOTS = 1 << 22

    def __init__(self) -> None:
        self._identities = np.zeros(self.SLOTS, np.int64)
        self._numbers = np.zeros(self.SLOTS, np.int32)  # plus one, so that 0 is an empty slot

    def numbers(self, identities: Ints, look_up: Callable[[Ints], Ints]) -> Ints:
        slots = identities & (self.SLOTS - 1)
        numbers = self._numbers.take(slots) - 1
        missed = np.flatnonzero((self._identities.take(slots) != identities) | (numbers < 0))
        if missed.size:
            numbers[missed] = look_up(missed)
            kept = missed[np.unique(slots[missed], return_index=True)[1]]
            self._identities[slots[kept]] = identities[kept]
            self._numbers[slots[kept]] = numbers[kept] + 1
        return numbers


class Names:
    """Gives each name a provisional number; `ordered` says where each one finally stands."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)  # column -> name -> number
        self._first_rows: list[int] = []
        self._caches: dict[str, _Cache] = defaultdict(_Cache)

    def read(self, part: Slice, ended: Bools | None = None) -> Ints:
        """A provisional number for each cell. A cell may be empty where `ended` is true."""
        blank = None if ended is None else ""
        identities = part.identities()
        if identities is None or len(identities) < _WORTH_CACHING:
            numbers = self._look_up(part, blank)
        else:
            numbers = self._caches[part.column].numbers(
                identities, lambda missed: self._look_up(part.only(missed), blank)
            )
        if ended is not None and "" in (known := self._numbers[part.column]):
            unnamed = (numbers == known[""]) & ~ended
            if unnamed.any():
                cause = f"{part.column} is empty (or NaN); only a terminated step may leave it out."
                part.refuse(int(unnamed.argmax()), cause)
        return numbers

    def _look_up(self, part: Slice, blank: str | None) -> Ints:
        cells = coded(part.cells)
        names = part.read(cells, name_in, blank)
        known = self._numbers[part.column]
        if not known.keys() >= set(names):
            for row, name in sorted(
                zip(part.rows(cells.first_cells()).tolist(), names, strict=True)
            ):
                if name not in known:
                    known[name] = len(self._first_rows)
                    self._first_rows.append(row)
            check_limit(f"Names in the column {part.column}", len(known), MAX_STATES)
        return np.array([known[name] for name in names], np.int32)[cells.codes]

    def ordered(self) -> tuple[tuple[Label, ...], Ints]:
        """The names in order, and [provisional number] -> position among them."""
        texts = [""] * len(self._first_rows)
        floats = self._float_columns()
        for column, known in self._numbers.items():
            for name, number in known.items():
                texts[number] = (_float_name(name) if column in floats else name) or END
        # Within a row the state was numbered before the next state, and the sort is stable.
        appearance = np.argsort(self._first_rows, kind="stable").tolist()
        named = (texts[number] for number in appearance)
        labels = ordered_labels(text for text in named if text != END)
        if all(map(is_integer_label, labels)):
            labels = tuple(map(int, labels))
        if END in texts:
            labels = (*labels, END)
        position = {str(label): index for index, label in enumerate(labels)}
        return labels, np.array([position[text] for text in texts], np.int32)

    def _float_columns(self) -> set[str]:
        """Columns of numbers that were held as floats, and so have `7` written as `7.0`.

        `7,0` could be a grid's cell and `7.000` thousands, so those need a column of integers too.
        """
        columns = {column: set(known) - {""} for column, known in self._numbers.items()}
        whole = {column for column, names in columns.items() if all(map(is_integer_label, names))}
        styles: list[Callable[[str], object]] = [_FIXED_FLOAT.fullmatch, _is_plain_float]
        if any(columns[column] for column in whole):
            styles.append(_LOOSE_WHOLE_FLOAT.fullmatch)
        others = columns.keys() - whole
        floats = all(any(all(map(style, columns[c])) for style in styles) for c in others)
        return others if floats else set()


def _is_plain_float(name: str) -> bool:
    """Whether Python would write some float just so, which `1.10` and `1e3` are not."""
    return bool(_FLOAT.fullmatch(name)) and repr(float(name)) == name


def _float_name(name: str) -> str:
    return name and str(as_label(float(name.replace(",", ".")), "name"))
