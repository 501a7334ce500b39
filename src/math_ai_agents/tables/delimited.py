"""CSV and TSV files, as cells of text.

Arrow splits the text a block at a time. It knows no line numbers and would pass over a stray
quotation mark, so the `csv` module first tidies any block that is not regular, or names its fault.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.tables.cells import Cells, cells_of
from math_ai_agents.tables.schema import Field, Schema
from math_ai_agents.tables.sheets import MAX_TITLE_LINES, Header, find_header
from math_ai_agents.tables.table import Source
from math_ai_agents.tables.unpacking import next_line, open_text
from math_ai_agents.writing import spreadsheet_text

DELIMITERS = ",;\t|"
MAX_CELL_CHARACTERS = 1 << 24
BLOCK_CHARACTERS = 1 << 22

_ESCAPED = r"^'('*\s*[-=+@])"


def escaped(name: str) -> str:
    """A name as a cell that no spreadsheet runs, and that is read back as the same name."""
    bare = name.lstrip("'")
    return name if spreadsheet_text(bare) == bare else "'" + name


def _reader(lines: Iterable[str], delimiter: str, strict: bool = True) -> Any:
    # The limit is global to the process, and agents' logs may hold whole prompts in a column.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


@dataclass(frozen=True)
class _File:
    path: Path
    delimiter: str
    header: Header

    def _below_header(self, file: TextIO) -> Iterator[str]:
        """The lines of the file, with the header and all above it already taken."""
        lines = iter(lambda: next_line(file, self.path), "")
        next(islice(lines, self.header.number - 1, None))
        return lines

    def _rows(self, lines: Iterable[str], before: int) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's first and last line, and its cells: one for each heading, or none if blank."""
        reader, last = _reader(lines, self.delimiter), before
        width = len(self.header.headings)
        try:
            for cells in reader:
                first, last = last + 1, before + reader.line_num
                if not any(map(str.strip, cells)):
                    cells = []
                elif len(cells) != width:
                    self._refuse_ragged(first, cells)
                    cells = (cells + [""] * width)[:width]
                yield first, last, cells
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {last + 1}: a quotation mark is not closed, or has text after "
                f'it ({error}). Inside a quoted cell, write a quotation mark as "".'
            ) from None

    def _refuse_ragged(self, line: int, cells: list[str]) -> None:
        """Only empty cells past the last heading, or the lack of them, do no harm."""
        headings = self.header.headings
        if "".join([*cells[len(headings) :], *headings[len(cells) :]]).strip():
            advice = "Every row needs a cell for each column."
            if len(cells) > len(headings):
                advice = f"A cell that holds {shown(self.delimiter)} must be in double quotes."
            raise InputError(
                f"{self.path}, line {line}: found {len(cells)} cells ({listed(cells, 10)}), but "
                f"the header on line {self.header.number} has {len(headings)}. {advice}"
            )

    def place(self, row: int) -> str:
        with open_text(self.path) as file:
            rows = self._rows(self._below_header(file), self.header.number)
            return f"line {next(islice((line for line, _, cells in rows if cells), row, None))}"

    def _split(self, block: bytes, positions: Sequence[int]) -> list[pa.Array]:
        names = list(map(str, range(len(self.header.headings))))
        wanted = {names[at]: pa.large_string() for at in positions}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(b"\n" + block),  # so that Arrow drops no byte-order mark in a cell
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 2, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=wanted, include_columns=list(wanted)
            ),
        )
        columns = [table[names[at]].combine_chunks() for at in positions]
        if b"'" in block:
            return [pc.replace_substring_regex(column, _ESCAPED, r"\1") for column in columns]
        return columns

    def _split_if_regular(self, block: bytes, positions: Sequence[int]) -> list[pa.Array] | None:
        """A regular block has whole rows, none ragged or blank, and quotes only around cells."""
        if b'"' in block:
            mark = re.escape(self.delimiter)
            cell = f'("([^"]|"")*"|[^"{mark}\n]*)'
            pattern = f"^{cell}([{mark}\n]{cell})*$"
            if not pc.match_substring_regex(pa.scalar(block), pattern).as_py():
                return None
        try:
            columns = self._split(block, positions)
        except pa.ArrowInvalid:
            return None
        lengths = (pc.binary_length(pc.utf8_trim_whitespace(column)) for column in columns)
        return columns if any(pc.min(each).as_py() for each in lengths) else None

    def _tidied(self, text: str, more: Iterator[str], before: int) -> tuple[bytes, int]:
        """A block made regular, and its last line. A row that it cuts short is read to its end."""
        lines, tidy = io.StringIO(text).readlines(), io.StringIO()
        writer = csv.writer(tidy, delimiter=self.delimiter)
        for _, last, cells in self._rows(chain(lines, more), before):
            if cells:
                writer.writerow(cells)
            if last >= before + len(lines):
                break
        return tidy.getvalue().encode(), last

    def read(self, fields: Sequence[Field], rows: int) -> Iterator[list[Cells]]:
        positions = [each.position for each in fields]
        with open_text(self.path) as file:
            lines, line = self._below_header(file), self.header.number
            while text := file.read(min(BLOCK_CHARACTERS, 32 * rows)):
                text += next(lines, "")
                if columns := self._split_if_regular(block := text.encode(), positions):
                    line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                else:
                    block, line = self._tidied(text, lines, line)
                    if not block:
                        continue
                    columns = self._split(block, positions)
                yield [cells_of(c, each.path) for c, each in zip(columns, fields, strict=True)]


def open_delimited(path: Path, schema: Schema) -> Source:
    """The rows below the header, under whichever delimiter makes it name the most columns."""
    with open_text(path) as file:
        top = [next_line(file, path)[: 1 << 20] for _ in range(MAX_TITLE_LINES + 1)]
    if "\0" in top[0]:
        raise InputError(f"{path} is not text. Check that its name ends in the right suffix.")
    tops: dict[str, list[Any]] = {
        mark: [next(_reader([line], mark, False), []) for line in top] for mark in DELIMITERS
    }
    header = find_header(tops, schema, path, "line")
    rows = _File(path, header.layout, header)
    where, comma_likely = f"line {header.number}", header.layout == ";"
    return Source(str(path), header.headings, rows.read, rows.place, where, comma_likely)
