"""JSON that may be too large to hold, one item or member at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, TextIO

from math_ai_agents.errors import check_limit
from math_ai_agents.files import JSON, MAX_TEXT_BYTES, json_fault

READ_CHARACTERS = 1 << 19  # Python's objects for much more would outgrow the cache

_SPACE = re.compile(r"[ \t\n]*")
_LONGEST_WORD = 32  # of numbers, escapes and `-Infinity`, which the end of a piece may cut


class JsonStream:
    """A cursor in a JSON text. Take what stands at it with `value`, `items` or `members`."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._lines_before = "", 0, 0
        self.pieces = 0  # of text, read so far

    def _read_more(self) -> bool:
        rest = len(self._text) - self._at
        check_limit(f"Characters in one value of {self._path}", rest, MAX_TEXT_BYTES)
        if more := self._file.read(max(READ_CHARACTERS, rest)):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
            self.pieces += 1
        return bool(more)

    def _refuse(self, error: Exception) -> NoReturn:
        line = self._lines_before + self._text.count("\n", 0, self._at) + 1
        raise json_fault(error, f"{self._path}, line {line}", self._path, self._lines_before)

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _take(self, *expected: str) -> str:
        if (found := self.peek()) not in expected:
            wanted = " or ".join(repr(each) if each else "the end" for each in expected)
            self._refuse(json.JSONDecodeError(f"Expecting {wanted}", self._text, self._at))
        self._at += len(found)
        return found

    def value(self) -> Any:
        """The whole of the next value."""
        self.peek()
        while True:
            edge = len(self._text) - _LONGEST_WORD
            try:
                value, end = JSON.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut = error.pos > edge or error.msg.startswith("Unterminated")
                if not (cut and self._read_more()):
                    self._refuse(error)
            except (ValueError, RecursionError) as error:
                self._refuse(error)
            else:
                if end <= edge or not self._read_more():
                    self._at = end
                    return value

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take(",", closing) == ",":
            yield

    def items(self) -> Iterator[Any]:
        """Each item of the list that comes next."""
        return (self.value() for _ in self._entries("[", "]"))

    def members(self) -> Iterator[str]:
        """Each key of the object that comes next. Take its value before asking for another."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                self._take('"')
            key = self.value()
            self._take(":")
            yield key

    def end(self) -> None:
        """Refuse anything further."""
        self._take("")
