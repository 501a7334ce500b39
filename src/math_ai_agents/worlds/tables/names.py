"""The names of states or of actions, gathered batch by batch and put in order at the end."""

import re
from collections import defaultdict

import numpy as np

from math_ai_agents.errors import check_limit
from math_ai_agents.worlds.building import MAX_STATES
from math_ai_agents.worlds.tables.cells import Slice, coded, name_in
from math_ai_agents.worlds.values import Bools, Ints, Label, is_integer_label, ordered_labels

END = "(end)"  # the next state of a terminated step that names none

_WHOLE_FLOAT = re.compile(r"(0|-?[1-9][0-9]{0,15})\.00?")


class Names:
    """Gives each name a provisional number; `ordered` says where each one finally stands."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)  # column -> name -> number
        self._first_rows: list[int] = []

    def read(self, part: Slice, ended: Bools | None = None) -> Ints:
        """A provisional number for each cell. A cell may be empty where `ended` is true."""
        cells = coded(part.cells)
        names = part.read(cells, name_in, None if ended is None else "")
        if ended is not None and "" in names:
            unnamed = np.array([not name for name in names])[cells.codes] & ~ended
            if unnamed.any():
                cause = f"{part.column} is empty (or NaN); only a terminated step may leave it out."
                part.refuse(int(unnamed.argmax()), cause)
        known = self._numbers[part.column]
        if not known.keys() >= set(names):
            first_rows = (part.first_row + cells.first_cells()).tolist()
            for row, name in sorted(zip(first_rows, names, strict=True)):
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
                texts[number] = (name.partition(".")[0] if column in floats else name) or END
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
        """Columns of whole numbers that a data frame held as floats, and so wrote as `7.0`."""
        floats = set()
        for column, known in self._numbers.items():
            if all(_WHOLE_FLOAT.fullmatch(name) for name in known if name):
                floats.add(column)
            elif not all(is_integer_label(name) for name in known if name):
                return set()
        return floats
