"""The stamp, `metadata.lab_execution`: which cells, code and data made a notebook's outputs.

Beside it, `metadata.lab_library` names the library's files that `library_sha256` covers.
"""

import html
import json
import os
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from math_ai_agents.bundle.copying import files_under, is_hidden
from math_ai_agents.bundle.location import LIBRARY, enclosing_bundle, is_checkout
from math_ai_agents.bundle.notebook_file import (
    MAX_NOTEBOOK_BYTES,
    Cell,
    NotebookFile,
    code_cells,
    is_skipped,
    joined,
    json_sha256,
    source_sha256,
)
from math_ai_agents.files import file_sha256, names_a_file, read_text
from math_ai_agents.shipped import PACKAGE

HASHES = ("source_sha256", "library_sha256", "data_sha256", "outputs_sha256")
_PACKAGES = ("ipykernel", "maa-lab", "matplotlib", "nbclient", "numba", "numpy", "scipy")
_TAG = re.compile(r"</?[a-zA-Z][^<>\n]*>")
_DEFINITION = re.compile(r"\b(?:def|class)\s+(\w+)")
# In Python's source: a string, to keep; or a comment or a blank line, with the space before it.
_STRING_OR_ASIDE = re.compile(
    r"""(("{3}|'{3}|"|')(?:\\.|[^\\])*?\2)|\s*#[^\n]*|\s+(?=\n)""", re.DOTALL
)

Journal = defaultdict[str, set[Path]]


def read_journal(path: Path) -> Journal:
    """The paths that a kernel and its Pythons `ran`, `read`, `wrote` or `listed`.

    Under `relative` are those that it gave so, and under `unwatched` Pythons that kept no journal.
    """
    journal: Journal = defaultdict(set)
    for kind, name, relative in map(json.loads, path.read_bytes().split(b"\n")[:-1]):
        if "__pycache__" not in name:
            journal[kind].add(Path(name))
            if relative:
                journal["relative"].add(Path(name))
    return journal


@dataclass(frozen=True)
class Run:
    """A notebook with fresh outputs, and the facts that its stamp records."""

    notebook: Any
    seconds: float
    transport: str
    journal: Journal


def _cells_run(cells: list[Cell]) -> int:
    return sum(not is_skipped(cell) for cell in code_cells(cells))


def _outputs(cells: list[Cell]) -> list[list[Any]]:
    return [list(map(joined, cell["outputs"])) for cell in code_cells(cells)]


def _shown(cells: list[Cell]) -> str:
    """The text of the outputs, without markup."""
    parts = (
        content
        for outputs in _outputs(cells)
        for output in outputs
        for kind, content in output.get("data", {"text": output.get("text", "")}).items()
        if kind.startswith("text")
    )
    return html.unescape(_TAG.sub(" ", "\n".join(parts)))


def _library(file: NotebookFile) -> Path:
    """The library that a notebook imports: its bundle's `src`, or else this one."""
    root = enclosing_bundle(file.folder)
    return root / LIBRARY if root and is_checkout(root) else PACKAGE


@cache
def _files_of(library: Path) -> dict[str, str]:
    names = (path.name for path in library.glob("*") if path.name != "_shipped")
    files = files_under(library, *names).items()
    return {
        name: data.decode(errors="surrogateescape").replace("\r\n", "\n") for name, data in files
    }


def library_files(file: NotebookFile) -> dict[str, str]:
    """A notebook's library as it was when first asked for, the same in a checkout and a wheel."""
    return _files_of(_library(file))


def _files_used(file: NotebookFile, run: Run) -> list[str]:
    """The library's files behind a run.

    A module counts if it ran, or if the outputs quote its first line. Merely opening one does not
    count: the list of chapters opens them all.
    """
    files = library_files(file)
    if run.journal["unwatched"]:
        return sorted(files)

    def names(kind: str) -> set[str]:
        """Whichever copy of the package was imported."""
        ends = (path.as_posix().rpartition(f"/{PACKAGE.name}/") for path in run.journal[kind])
        return {name for _, found, name in ends if found and name in files}

    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text))

    shown = words(_shown(run.notebook.cells))
    quoted = {name for name in names("read") if words(files[name].partition("\n")[0]) in shown}
    return sorted(names("ran") | quoted | {n for n in names("read") if not n.endswith(".py")})


@cache
def _code_and_definitions(source: str) -> tuple[str, list[tuple[set[str], str]]]:
    """A module without its comments and blank lines; and its blocks, with what each defines."""
    blocks = re.split(r"\n\n(?=\S)", source)
    code = _STRING_OR_ASIDE.sub(r"\1", source).strip()
    return code, [(set(_DEFINITION.findall(block)), block.strip()) for block in blocks]


def _library_sha256(file: NotebookFile, names: Iterable[str], cells: list[Cell]) -> str:
    """The hash of these files. A comment counts only in a definition that the outputs list."""
    files, listed = library_files(file), set(_DEFINITION.findall(_shown(cells)))

    def digest(name: str) -> Any:
        if name not in files or not name.endswith((".py", ".pyi")):
            return files.get(name)
        code, blocks = _code_and_definitions(files[name])
        return [code, *(block for defined, block in blocks if defined & listed)]

    return json_sha256({name: digest(name) for name in names})


def _data_sha256(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    """The hash of each file, or of the names in each folder; None if it is not there."""

    def digest(path: Path) -> str | None:
        if not os.access(path, os.R_OK):
            return None
        if path.is_dir():
            return json_sha256(sorted(name for name in os.listdir(path) if not is_hidden(name)))
        return file_sha256(path) if path.is_file() else None

    return {name: digest(folder / name) for name in sorted(names)}


def _data_files(file: NotebookFile, journal: Journal) -> list[str]:
    """The files and folders behind the outputs, as paths from the notebook's folder.

    Those that the kernel used, and those that the code names, since DuckDB or a program that is
    not Python opens a file unseen. What the notebook wrote is a result, not an input.
    """
    root = enclosing_bundle(file.folder) or file.folder
    code = "\n".join(cell["source"] for cell in code_cells(file.cells))
    nearby = [*file.folder.glob("*.*"), *(root / "data").rglob("*.*")]
    # A bundle may hold Python's folder, as .venv; Python's folder may hold the bundle, as /usr.
    installed = [each for each in (sys.prefix, sys.base_prefix) if not root.is_relative_to(each)]
    installed += [str(_library(file)), str(PACKAGE)]

    def counts(path: Path) -> bool:
        ours = path.is_relative_to(root) or path in journal["relative"]
        named = names_a_file(path.name) or f"{path.parent.name}/{path.name}" in code
        return (ours or named) and not any(map(path.is_relative_to, installed))

    files = journal["read"] | journal["ran"] | {path for path in nearby if path.name in code}
    inputs = {path for path in files - journal["wrote"] if counts(path) and os.path.isfile(path)}
    inputs |= {path for path in journal["listed"] if counts(path) and os.path.isdir(path)}
    names = (
        Path(os.path.relpath(path, file.folder))
        for path in inputs - {file.path.resolve()}
        if path.drive == file.folder.drive
    )
    return [name.as_posix() for name in names if not is_hidden(name)]


def stamped(file: NotebookFile, run: Run) -> dict[str, Any]:
    """The metadata of a run of this notebook."""
    packages = {}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    cells, used = run.notebook.cells, _files_used(file, run)
    stamp = {
        "code_cells": _cells_run(cells),
        "created_utc": datetime.now(UTC).isoformat(timespec="seconds"),
        "elapsed_seconds": round(run.seconds, 2),
        "method": f"nbclient; a fresh ipykernel process, reached over {run.transport.upper()}",
        "network_transport_tested": run.transport == "tcp",
        "python": platform.python_version(),
        "packages": packages,
        "source_sha256": source_sha256(cells),
        "library_sha256": _library_sha256(file, used, cells),
        "data_sha256": _data_sha256(file.folder, _data_files(file, run.journal)),
        "outputs_sha256": json_sha256(_outputs(cells)),
    }
    return {"lab_execution": stamp, "lab_library": " ".join(used)}


def _library_changed(file: NotebookFile, run: Run | None) -> bool:
    names = file.document["metadata"].get("lab_library")
    if not isinstance(names, str):  # Release 0.1.0 hashed all of itself, used or not.
        return run is None or bool(_files_used(file, run))
    return file.stamp["library_sha256"] != _library_sha256(file, names.split(), file.cells)


def staleness(file: NotebookFile, run: Run | None = None) -> list[str]:
    """What has changed since the notebook was stamped. Package versions never count."""
    stamp = file.stamp
    if not all(key in stamp for key in HASHES) or not isinstance(stamp["data_sha256"], dict):
        return ["it has no stamp"]
    reasons = []
    if stamp["source_sha256"] != source_sha256(file.cells):
        reasons.append("its cells have changed")
    elif stamp.get("code_cells") != _cells_run(file.cells):
        reasons.append("its stamp miscounts the code cells")
    if _library_changed(file, run):
        reasons.append("the library has changed")
    now = _data_sha256(file.folder, stamp["data_sha256"])
    reasons += [f"{name} has changed" for name in now if now[name] != stamp["data_sha256"][name]]
    return reasons


def is_current(path: Path) -> bool:
    """Whether a notebook's stamp is fresh, and its outputs are those that it was made with."""
    try:
        file = NotebookFile(path, b"", json.loads(read_text(path, MAX_NOTEBOOK_BYTES)))
        outputs = json_sha256(_outputs(file.cells))
        return not staleness(file) and file.stamp["outputs_sha256"] == outputs
    except Exception:  # Nothing has checked its form. Reading it in full will name the fault.
        return False
