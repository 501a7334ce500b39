"""Putting our files in a reader's folder, again and again, without ever losing an edit."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from math_ai_agents.errors import InputError
from math_ai_agents.files import file_sha256, read_json
from math_ai_agents.writing import is_writable, write_file

_FOREIGN = object()


@dataclass(frozen=True)
class Copied:
    """What became of each file, by its path in the folder."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def is_hidden(name: str | Path) -> bool:
    """Whether a relative path is, or lies in, a hidden file or a cache."""
    return any(part.startswith((".", "__pycache__")) and part != ".." for part in Path(name).parts)


def files_under(root: Path, *names: str) -> dict[str, bytes]:
    """The named files and folders of `root`, without hidden files and caches."""
    paths = (path for name in names for path in (root / name, *sorted((root / name).rglob("*"))))
    found = {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not is_hidden(name)}


def record_path(folder: Path, purpose: str) -> Path:
    """Where the hashes of the files as we wrote them are kept."""
    return folder / f".maa-{purpose}.json"


def copy_files(files: Mapping[str, bytes], folder: Path, purpose: str) -> Copied:
    """Make `folder` hold `files`. One is replaced or removed only if it is just as we left it."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    record = record_path(folder, purpose)
    if not record.exists():
        write_file(record, "{}\n")
    ours = read_json(record)
    if not isinstance(ours, dict):
        raise InputError(f"{record} is damaged. Delete it; files that differ will then be kept.")
    copied = Copied()
    try:
        for name, content in files.items():
            wanted, found = hashlib.sha256(content).hexdigest(), _state(folder, name)
            if found == wanted:
                copied.unchanged.append(name)
            elif found is None or (found == ours.get(name) and is_writable(folder / name)):
                write_file(folder / name, content)
                (copied.updated if found else copied.added).append(name)
            else:
                copied.kept.append(name)
                continue
            ours[name] = wanted
        for name in sorted(ours.keys() - files.keys()):
            if _state(folder, name) == ours.pop(name) and is_writable(folder / name):
                _remove(folder, name)
                copied.removed.append(name)
    finally:
        _save(record, ours)
    return copied


def note_rewrite(folder: Path, purpose: str, path: Path, before: bytes) -> None:
    """We have replaced a file that held `before`. If that was as we left it, so is this."""
    record = record_path(folder, purpose)
    ours = read_json(record) if record.exists() else None
    name = Path(os.path.relpath(path, folder)).as_posix()
    if isinstance(ours, dict) and ours.get(name) == hashlib.sha256(before).hexdigest():
        _save(record, ours | {name: file_sha256(path)})


def _save(record: Path, hashes: Mapping[str, str]) -> None:
    write_file(record, json.dumps(hashes, indent=1, sort_keys=True) + "\n")


def _state(folder: Path, name: str) -> object:
    """A file's hash; None if it is absent; _FOREIGN for a link, a folder or a place outside."""
    path = folder.resolve() / name
    if Path(os.path.realpath(path)) != path or not path.is_relative_to(folder.resolve()):
        return _FOREIGN
    if not path.exists():
        return None
    return file_sha256(path) if path.is_file() and os.access(path, os.R_OK) else _FOREIGN


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink()
    with suppress(OSError):  # At the first folder that is not empty.
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
