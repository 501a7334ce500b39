"""How a chapter describes its one-page report, for a reader who knows none of the course.

The first screen is the headline, the figures and the advice. `page_html` adds the report's own
interpretation, panels and assumptions below the listings.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from math_ai_agents.interval import Interval, numeral

MOST_ROWS = 200

Record = TypeVar("Record")


@dataclass(frozen=True)
class Figure:
    """A number in large type, with its interval drawn on the scale of all that it could be."""

    label: str
    value: Interval | None
    scale: tuple[float, float] | None
    note: str = ""
    percent: bool = False
    mark: float | None = None  # a tick on the scale, such as 0 for a difference


@dataclass(frozen=True)
class Badge:
    """A short verdict. Only what was tested may be `good`."""

    label: str
    text: str
    tone: Literal["plain", "good", "bad"] = "plain"


@dataclass(frozen=True)
class Listing:
    """A table of text, the most important rows first. Up to seven columns fit on paper."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # MOST_ROWS at most are shown
    total: int | None = None  # how many there are, if not all are given

    @property
    def left_out(self) -> str:
        """A sentence on the rows that are not given, if there are any."""
        if (more := (self.total or 0) - len(self.rows)) > 0:
            return f"{more:,} of {self.total:,} rows are left out; the JSON has them all."
        return ""


def listing(
    title: str,
    caption: str,
    records: Sequence[Record],
    row: Callable[[Record], Mapping[str, object]],
) -> Listing:
    """`row` gives a record's cells by heading. A column with nothing known in it is left out."""

    def text(cell: object) -> str | None:
        if isinstance(cell, float):
            return numeral(cell) if math.isfinite(cell) else None
        return None if cell is None else str(cell)

    rows = [{name: text(cell) for name, cell in row(each).items()} for each in records[:MOST_ROWS]]
    header = [name for name in rows[0] if any(each[name] for each in rows)] if rows else []
    cells = [[each[name] or "–" for name in header] for each in rows]
    return Listing(title, caption, header, cells, len(records))


@dataclass(frozen=True)
class Page:
    """`headline` says how good and on what scale, and `advice` what to do, in up to three items."""

    title: str
    headline: str
    figures: Sequence[Figure]
    advice: Sequence[str]
    badges: Sequence[Badge] = ()
    listings: Sequence[Listing] = ()
    about: str = ""  # the size of the data
