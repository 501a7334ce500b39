"""A notebook's cells, their marks and their hashes. These need nothing of Jupyter's."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MAX_NOTEBOOK_BYTES = 128 * 2**20
_NBVAL_COMMENT = re.compile(r"^\s*#\s*(NBVAL_\w+)\s*$", re.MULTILINE)

Cell = dict[str, Any]


@dataclass(frozen=True)
class NotebookFile:
    """A notebook's path as the user gave it, its bytes when it was read, and their meaning."""

    path: Path
    saved: bytes
    document: Any

    @property
    def folder(self) -> Path:
        return self.path.resolve().parent

    @property
    def cells(self) -> list[Cell]:
        return self.document["cells"]

    @property
    def stamp(self) -> dict[str, Any]:
        stamp = self.document["metadata"].get("lab_execution")
        return stamp if isinstance(stamp, dict) else {}


def joined(value: Any) -> Any:
    """A cell's source or outputs, with each text whole. A file holds it as a list of lines."""
    if isinstance(value, dict):
        return {key: joined(item) for key, item in value.items()}
    if isinstance(value, list):
        return "".join(value) if set(map(type, value)) <= {str} else list(map(joined, value))
    return value


def markers(cell: Cell) -> set[str]:
    """A cell's tags. A comment of nbval's, such as `# NBVAL_SKIP`, counts as its tag."""
    found = _NBVAL_COMMENT.findall(joined(cell["source"]))
    return {*cell["metadata"].get("tags", []), *(each.lower().replace("_", "-") for each in found)}


def code_cells(cells: list[Cell]) -> Iterator[Cell]:
    """The cells that hold code."""
    return (
        each for each in cells if each["cell_type"] == "code" and joined(each["source"]).strip()
    )


def is_skipped(cell: Cell) -> bool:
    """Whether its author has asked that a code cell be left as it is."""
    return cell["cell_type"] == "code" and "nbval-skip" in markers(cell)


def cell_name(cells: Sequence[Cell], index: int) -> str:
    """A cell as a message names it: its place among all cells, from 1, and its first line."""
    first_line = cells[index]["source"].strip().partition("\n")[0]
    return f"cell {index + 1} ({first_line[:50]}{'…' * (len(first_line) > 50)})"


def json_sha256(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def source_sha256(cells: list[Cell]) -> str:
    """The hash of every cell's kind and source. docs/notebooks.md gives the recipe."""
    return json_sha256([[cell["cell_type"], joined(cell["source"])] for cell in cells])
