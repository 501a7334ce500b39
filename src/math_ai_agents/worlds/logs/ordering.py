"""Rows into episode order: episodes by first appearance, and each one's steps in turn.

If steps are out of order, the rows were shuffled and long episodes tend to appear first. Episodes
then go by their ids if those are whole numbers, or else by the row of their first step.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from math_ai_agents.errors import check_limit
from math_ai_agents.tables.cells import to_arrow, to_numpy
from math_ai_agents.tables.names import name_in
from math_ai_agents.tables.table import Slice, Table
from math_ai_agents.values import INTEGER_PATTERN, Bools, Ints

MAX_ROWS_SORTED = 200_000_000


class Order(NamedTuple):
    """How the rows of a table make episodes."""

    rows: Ints | None  # [place in episode order] -> row; None if no row has to move
    starts: Ints  # the place of each episode's first step
    shuffled: bool = False  # the steps of some episode were out of order
    timed: bool = True  # the order of the episodes may be taken for that of time


def _falls(step: Ints | None, starts: Ints) -> bool:
    if step is None:
        return False
    falls = step[1:] < step[:-1]
    falls[starts[1:] - 1] = False
    return bool(falls.any())


def _changes(ids: pa.Array) -> Ints:
    """The cells that differ from the one before, and the first."""
    return np.flatnonzero(np.append(True, to_numpy(pc.not_equal(ids[1:], ids[:-1]))))


def _spans(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each, end to end."""
    spans = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    spans += np.arange(len(spans))
    return spans


def _sorted(key: Ints) -> tuple[Ints, Ints]:
    """The rows in the order of their keys, ties in their own order, and a rank for each key."""
    least = int(key.min())
    ranks = key - least if int(key.max()) - least < 2**31 else np.unique(key, False, True)[1]
    # Sorting one number that holds both is many times quicker than a stable sort.
    packed = ranks.astype(np.int64, copy=False) << 32
    packed |= np.arange(len(key))
    packed.sort()
    return packed & (2**32 - 1), packed >> 32


class EpisodeIds:
    """Reads a column of ids, with no Python string for each. `7` and `7.0` are one; `007` is not.

    It keeps one entry for each run of rows that have the same id.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._first_rows: list[Ints] = []
        self._ids: list[pa.Array] = []

    def read(self, part: Slice) -> None:
        ids = part.cells
        if isinstance(ids, np.ndarray) and np.can_cast(ids.dtype, np.int64) and ids.dtype != bool:
            ids = to_arrow(ids.astype(np.int64, copy=False))
        elif not isinstance(ids, pa.Array) or ids.null_count:
            names = [name.encode(errors="backslashreplace") for name in part.meanings(name_in)]
            ids = pa.array(names, pa.large_string()).take(to_arrow(part.coded.codes))
        changes = _changes(ids)
        self._first_rows.append(part.first_row + changes)
        self._ids.append(ids.take(to_arrow(changes)))

    def _keys(self, first_row: Ints) -> tuple[pa.Array, bool]:
        """A number for each run's id, and whether every id is a whole number, and so its own."""
        ids, self._ids = self._ids, []
        if all(each.type == pa.int64() for each in ids):
            return pa.concat_arrays(ids), True
        texts = pc.utf8_trim_whitespace(
            pa.chunked_array(each.cast(pa.large_string()) for each in ids)
        )

        def matching(pattern: str) -> Bools:
            return to_numpy(pc.match_substring_regex(texts, f"^({pattern})$").combine_chunks())

        if not (whole := matching(INTEGER_PATTERN)).all():
            if (blank := matching("|nan|NaN")).any():
                cause = "episode is empty (or NaN); every row needs one."
                self._table.refuse(first_row[blank.argmax()], cause)
            if (floats := matching(rf"({INTEGER_PATTERN})\.0+")).any():
                texts = pc.replace_substring_regex(texts, rf"^({INTEGER_PATTERN})\.0+$", r"\1")
                whole = whole | floats
        if whole.all():
            return texts.cast(pa.int64()).combine_chunks(), True
        return pa.concat_arrays([each.indices for each in texts.dictionary_encode().chunks]), False

    def order(self, step: Ints | None, n_rows: int) -> Order:
        """After the last batch: the order of the rows, from their ids and their step numbers."""
        first_row, self._first_rows = np.concatenate(self._first_rows), []
        keys, numbered = self._keys(first_row)
        changes = _changes(keys)
        first_row, key = first_row[changes], to_numpy(keys)[changes]
        del keys, changes
        if np.diff(np.sort(key)).all() and not _falls(step, first_row):
            return Order(None, first_row)
        check_limit("Rows out of order", n_rows, MAX_ROWS_SORTED, "Sort them by episode and step.")
        key = np.repeat(key, np.diff(first_row, append=n_rows))
        rows, key = _sorted(key)
        starts = _changes(to_arrow(key))
        shuffled = False
        if step is not None and _falls(step := step[rows], starts):
            rows, shuffled = rows[np.lexsort((step, key))], True
        del key, step
        if shuffled and numbered:
            return Order(rows, starts, shuffled)
        by_first_row = np.argsort(rows[starts])
        lengths = np.diff(starts, append=n_rows)[by_first_row]
        return Order(
            rows[_spans(starts[by_first_row], lengths)],
            np.cumsum(lengths) - lengths,
            shuffled,
            not shuffled,
        )
