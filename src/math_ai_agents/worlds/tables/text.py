"""The lines of a text file that may be too large to hold."""

import io
from collections.abc import Iterator
from pathlib import Path

from math_ai_agents.files import MAX_TEXT_BYTES, read_text
from math_ai_agents.worlds.tables.database import UnreadableError


def streamed_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, each with its ending, without reading ahead."""
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise UnreadableError(
            f"it is not UTF-8, as a file of over {MAX_TEXT_BYTES >> 20} MB must be. "
            "Save it as UTF-8 or as Parquet."
        ) from None


def lines(path: Path) -> Iterator[str]:
    """The lines of a file in whichever encoding it was saved, each with its ending."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        return streamed_lines(path)
    # StringIO would take four bytes a character.
    return io.TextIOWrapper(io.BytesIO(read_text(path).encode()), encoding="utf-8", newline="")
