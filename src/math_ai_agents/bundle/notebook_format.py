"""Reading notebooks, as editors and scripts really save them."""

import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat.validator import iter_validate

from math_ai_agents.bundle.notebook_file import MAX_NOTEBOOK_BYTES, NotebookFile
from math_ai_agents.errors import InputError, shown
from math_ai_agents.files import decode, existing_file, parse_json

_CELL_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def read_notebook(path: Path) -> NotebookFile:
    """A Python notebook of format 4."""
    path = existing_file(path, MAX_NOTEBOOK_BYTES)
    return parse_notebook(path, path.read_bytes())


def parse_notebook(path: Path, saved: bytes) -> NotebookFile:
    """The notebook that has these bytes."""
    document = nbformat.from_dict(parse_json(decode(saved), path))
    match document:
        case {"nbformat": 4, "cells": list(cells), "metadata": dict()} if all(
            isinstance(cell, dict) for cell in cells
        ) and isinstance(document.setdefault("nbformat_minor", 0), int):
            _fill_gaps(document)
        case {"nbformat": other} if other != 4:
            raise InputError(
                f"{path} has notebook format {shown(other)}, not 4. "
                "Open it in JupyterLab and save it, which converts it."
            )
        case _:
            raise InputError(
                f"{path} is not a Jupyter notebook: it needs 'cells', 'metadata' and 'nbformat'."
            )
    for error in iter_validate(document):
        place = "/".join(map(str, error.absolute_path))
        raise InputError(f"{path} is not a valid notebook, at {place}: {error.message[:200]}")
    language = document.metadata.get("kernelspec", {}).get("language", "python")
    if not str(language).lower().startswith("python"):
        raise InputError(f"{path} is written in {shown(language)}; only Python notebooks run.")
    return NotebookFile(path, saved, nbformat.v4.to_notebook_json(document))


def _fill_gaps(document: Any) -> None:
    """What editors and scripts leave out, and Jupyter does without."""
    if isinstance(kernel := document.metadata.get("kernelspec"), dict):
        kernel["name"] = kernel.get("name") or "python3"
        kernel["display_name"] = kernel.get("display_name") or kernel["name"]
    for cell in document.cells:
        cell.setdefault("metadata", {})
        if cell.get("cell_type") == "code":
            cell.setdefault("outputs", [])
            cell.setdefault("execution_count", None)
    if any("id" in cell for cell in document.cells):
        document.nbformat_minor = max(5, document.nbformat_minor)
    if document.nbformat_minor >= 5:
        _give_ids(document.cells)


def _give_ids(cells: list[Any]) -> None:
    """Left to nbformat, a missing, invalid or repeated id would be refused or filled at random."""
    given, taken = {str(cell.get("id")) for cell in cells}, set()
    spare = (name for n in range(1, 2 * len(cells) + 1) if (name := f"cell-{n}") not in given)
    for cell in cells:
        name = cell.get("id")
        if not (isinstance(name, str) and _CELL_ID.fullmatch(name)) or name in taken:
            cell.id = next(spare)
        taken.add(cell.id)
