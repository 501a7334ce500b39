"""Tables that are laid out for people, with a header below any titles: text, and Excel's sheets."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.tables.cells import is_blank
from math_ai_agents.tables.columns import open_columns
from math_ai_agents.tables.schema import Schema
from math_ai_agents.tables.table import Source
from math_ai_agents.tables.unpacking import check_zip

MAX_TITLE_LINES = 100
MAX_WORKBOOK_BYTES = 2**30

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")


class Header(NamedTuple):
    """A row that may be the header. Of two, the greater `merit` is the likelier."""

    merit: tuple[int, int, int]  # the required columns that it names, all those, or else its width
    layout: str  # the sheet that it is on, or the delimiter that gives it
    number: int  # counting from 1
    headings: Sequence[Any]


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := str(cell).strip())]


def _headers(tops: Mapping[str, Sequence[Sequence[Any]]], schema: Schema) -> Iterator[Header]:
    """The rows at the top of each layout, down to the first that names every required column."""
    for layout, top in tops.items():
        for number, cells in enumerate(top, 1):
            named, width = schema.candidates(cells).keys(), len(_filled(cells))
            required = len(named & set(schema.required))
            index = width > 1 and not _filled(cells[:1])  # pandas leaves it without a heading
            merit = (required, len(named), 0) if required else (0, 0, width + index)
            yield Header(merit, layout, number, cells)
            if required == len(schema.required) and width > 1:
                break


def find_header(
    tops: Mapping[str, Sequence[Sequence[Any]]], schema: Schema, path: Path, unit: str
) -> Header:
    """The first row that names the most columns, or if none names any, the first of the widest.

    A table that has no header, or has data above it, is refused. `unit` is "line" or "row".
    """
    header = max(_headers(tops, schema), key=lambda each: each.merit, default=None)
    if header is None or not any(header.merit):
        raise InputError(f"{path} is empty; it should hold a {schema.what}.")
    for number, cells in enumerate(map(_filled, tops[header.layout][: header.number]), 1):
        wide = len(cells) > 2 and 2 * len(cells) > len(_filled(header.headings))
        if not (wide and any(map(_NUMBER.fullmatch, cells))):
            continue
        if header.merit[1] < 2:
            raise InputError(
                f"{path}: found no header; {unit} {number} holds {listed(cells)}. A {schema.what} "
                f"needs a {unit} that names its columns, such as {', '.join(schema.required)}."
            )
        if number < header.number:
            raise InputError(
                f"{path}, {unit} {number}: this looks like a row of data, but the header comes "
                f"after it, on {unit} {header.number}. Move the header to the top."
            )
    return header


def open_workbook(path: Path, schema: Schema) -> Source:
    """The one sheet that has the schema's columns. A formula gives the value saved with it."""
    try:
        check_zip(path, MAX_WORKBOOK_BYTES)
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    tops = {name: sheet.to_python(False, MAX_TITLE_LINES + 1) for name, sheet in sheets.items()}
    whole = {
        each.layout for each in _headers(tops, schema) if each.merit[0] == len(schema.required)
    }
    if len(whole) > 1:
        raise InputError(
            f"{path}: the sheets {listed(sorted(whole))} each hold a {schema.what}. Save the one "
            "that you mean as a file of its own."
        )
    _, sheet, top, headings = find_header(tops, schema, path, "row")
    below = enumerate(sheets[sheet].to_python(False)[top:], top + 1)
    rows = {number: cells for number, cells in below if not all(map(is_blank, cells))}
    columns = [(each, [cells[at] for cells in rows.values()]) for at, each in enumerate(headings)]
    source, numbers = open_columns(columns, f"{path}, sheet {shown(sheet)}"), list(rows)
    return replace(source, place=lambda row: f"row {numbers[row]}", header_place=f"row {top}")
