"""The course as it is handed out to a class: without the solutions, or any link to them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from math_ai_agents.bundle.links import linked_files, unlinked
from math_ai_agents.bundle.location import LIBRARY, MANIFEST
from math_ai_agents.bundle.notebook_file import source_sha256
from math_ai_agents.files import decode, read_text

# Written into a handout, workspace or site, so that an upgrade keeps it one.
MARKER = {
    ".maa-handout": b"This is a handout. `maa init` and `maa site` leave out the solutions.\n"
}
_ANSWERS = ("solutions/", f"{LIBRARY}feedback/exercises/")


def is_handout(folder: Path) -> bool:
    """By its marker or its manifest: a copy may lose the one, and a reader the other."""
    if any((folder / name).exists() for name in MARKER):
        return True
    return (folder / MANIFEST).is_file() and b'"handout": true' in (folder / MANIFEST).read_bytes()


def holds_answers(name: str) -> bool:
    """Whether this file or folder of the bundle is withheld."""
    return f"{name}/".lower().startswith(_ANSWERS)


def handed_out(
    name: str, content: bytes, is_absent: Callable[[str], bool] = holds_answers
) -> bytes:
    """A file of the course, without its links to absent ones."""
    if name.endswith(".md"):
        return unlinked(name, decode(content), is_absent).encode()
    if name == MANIFEST:
        manifest = json.loads(content)
        for chapter in manifest["chapters"]:
            del chapter["solutions"]
        return _json(manifest | {"handout": True}, indent=2)
    if not name.endswith(".ipynb"):
        return content
    notebook = json.loads(decode(content))
    before = source_sha256(notebook["cells"])
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
        cell["source"] = unlinked(name, "".join(cell["source"]), is_absent).splitlines(True)
    # No code has changed, so a stamp that was true of the outputs still is.
    stamp = notebook["metadata"].get("lab_execution", {})
    if stamp.get("source_sha256") == before:
        stamp["source_sha256"] = source_sha256(notebook["cells"])
    return _json(notebook, indent=1)


def _json(document: object, indent: int) -> bytes:
    return (json.dumps(document, indent=indent, ensure_ascii=False) + "\n").encode()


def handout_of(course: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files of a workspace, as a handout."""
    kept = [name for name in course if not holds_answers(name)]
    present = {*kept, *(folder.as_posix() for name in kept for folder in Path(name).parents)}
    return MARKER | {
        name: handed_out(name, course[name], lambda target: target not in present) for name in kept
    }


def spoilers(folder: Path, edited: Iterable[str]) -> Iterator[Path]:
    """The files of a handout that hold solutions or link to them. Nobody's edits are removed."""
    yield from (path for path in (folder / "solutions").rglob("*") if path.is_file())
    for name in edited:
        if name.endswith((".md", ".ipynb")) and (folder / name).is_file():
            links = linked_files(name, read_text(folder / name))
            if any(link.startswith("solutions/") for link in links):
                yield folder / name
