"""Which heading means which column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

from math_ai_agents.errors import InputError, check_limit, listed, nearest, shown

MAX_COLUMNS = 10_000
NONE = "none"  # `--column step=none` says that the table has no such column


class OtherKindError(InputError):
    """A sound file that holds something else. In a folder, it may be passed over."""


class Field(NamedTuple):
    """Where cells are: under the heading at `position`, and within each cell along `path`."""

    position: int
    path: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    """A column's own name comes before its `aliases`, and those before its `fallbacks`.

    Names are separated by spaces, and a `|` puts some fallbacks before others.
    """

    aliases: str = ""
    fallbacks: str = ""
    required: bool = False
    doubt: str = ""  # said when two headings both mean it


def spelling(heading: object) -> str:
    """A heading without case, spacing, punctuation or a unit: `Next State (id)` is `nextstate`."""
    text = re.sub(r"(?<=\w)\s+(\([^()]*\)|\[[^\[\]]*\])\s*$", "", str(heading)[:200]).casefold()
    text = re.sub(r"^\s*'(.*)'\s*$", r"\1", text)
    return re.sub(r"[\W_]", "", re.sub("['’′]", "prime", text))


def _looks_like(written: str, name: str) -> bool:
    if abs(len(written) - len(name)) > 2:
        return False
    return sorted(written) == sorted(name) or SequenceMatcher(None, written, name).ratio() >= 0.8


def _positions(wanted: str, headings: Sequence[object]) -> list[int]:
    """Where a heading that the user typed stands: exactly so, or else in any spelling."""
    exact = [at for at, each in enumerate(headings) if str(each).strip() == wanted]
    loose = spelling(wanted)
    return exact or [at for at, each in enumerate(headings) if loose and spelling(each) == loose]


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of table."""

    what: str
    columns: Mapping[str, Column]
    how_to_name: str = "--column {}={}"  # as messages spell the user's choice of a heading
    chosen: Mapping[str, str] = field(default_factory=dict)  # column -> the user's heading

    def choosing(self, chosen: Any) -> "Schema":
        """The schema with the user's own choice of headings, if there is one."""
        if chosen is None:
            return self
        if not isinstance(chosen, Mapping) or not all(isinstance(h, str) for h in chosen.values()):
            raise InputError(
                f'columns: found {shown(chosen)}; expected headings, such as {{"reward": "click"}}.'
            )
        for name in chosen:
            if name not in self.columns:
                hint = nearest(name, self.columns)
                raise InputError(f"columns: a {self.what} has no column {shown(name)}. {hint}")
        return replace(self, chosen={name: heading.strip() for name, heading in chosen.items()})

    def option(self, name: str, heading: object = "COLUMN") -> str:
        """What the user types to read a column from a heading."""
        return self.how_to_name.format(name, heading)

    @cached_property
    def required(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.required]

    @cached_property
    def _meanings(self) -> dict[str, tuple[int, str]]:
        """A spelling -> how far down its column's names it comes, and that column."""
        return {
            spelling(alias): (rank, name)
            for name, column in self.columns.items()
            for rank, names in enumerate([name, column.aliases, *column.fallbacks.split("|")])
            for alias in names.split()
            if name not in self.chosen
        }

    def _chosen_field(self, wanted: str, headings: Sequence[object]) -> list[Field]:
        parts = wanted.split(".")
        for length in range(len(parts), 0, -1):
            if found := _positions(".".join(parts[:length]), headings):
                return [Field(at, tuple(parts[length:])) for at in found]
        return []

    def candidates(self, headings: Sequence[object]) -> dict[str, list[Field]]:
        """Column -> the fields with the best claim to it. `done` yields to `terminated`."""
        found = {
            name: fields
            for name, wanted in self.chosen.items()
            if (fields := self._chosen_field(wanted, headings))
        }
        taken = {each for fields in found.values() for each in fields}
        claims = sorted(
            (*meaning, at)
            for at, heading in enumerate(headings)
            if Field(at) not in taken and (meaning := self._meanings.get(spelling(heading)))
        )
        best: dict[str, int] = {}
        for rank, name, at in claims:
            if best.setdefault(name, rank) == rank:
                found.setdefault(name, []).append(Field(at))
        return found

    def match(self, headings: Sequence[object], where: str) -> dict[str, Field]:
        """Column -> its field. Whatever is missing or in doubt is refused."""
        check_limit(f"Columns in {where}", len(headings), MAX_COLUMNS)
        found = self.candidates(headings)
        missing = [name for name in self.required if name not in found]
        fault = OtherKindError if missing else InputError
        for name, wanted in self.chosen.items():
            if name not in found and wanted.lower() != NONE:
                hint = nearest(wanted, headings)
                raise fault(f"{where}: no column {shown(wanted)} to read as {name}. {hint}")
        for name, fields in found.items():
            if len(fields) > 1:
                one, other = (shown(headings[each.position]) for each in fields[:2])
                raise fault(
                    f"{where}: the columns {one} and {other} both mean {shown(name)}. Remove one, "
                    f"or choose with {self.option(name)}. {self.columns[name].doubt}".strip()
                )
        absent = [name for name in self.columns if name not in found and name not in self.chosen]
        used = {fields[0].position for fields in found.values()}
        for at, heading in enumerate(headings):
            written = spelling(heading)
            if at in used or written in self._meanings:
                continue
            for name in absent:
                if _looks_like(written, spelling(name)):
                    raise fault(
                        f"{where}: unknown column {shown(heading)}. Did you mean {shown(name)}? "
                        f"Say so with {self.option(name, heading)}, or else give "
                        f"{self.option(name, NONE)}."
                    )
        if missing:
            raise fault(
                f"{where}: no column for {listed(missing)}; found {listed(headings, 16) or 'none'}"
                f". A {self.what} needs {', '.join(self.required)}. If one has another name, "
                f"give it with {self.option(missing[0])}."
            )
        return {name: fields[0] for name, fields in found.items()}
