"""Reading text and JSON within limits."""

import codecs
import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from math_ai_agents.errors import InputError, check_limit, shown

MAX_TEXT_BYTES = 256 * 2**20
_TEXT_KINDS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
TABLE_KINDS = (*_TEXT_KINDS, ".parquet", ".xlsx", ".npz", ".h5", ".hdf5")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_MAX_LEADING_BYTES = 2**24  # of a file that is searched for the names of others
PATH_FIELDS = ("transitions", "world", "simulate")  # where one input may name another's file


def expanded(path: str | os.PathLike[str]) -> Path:
    """A path with ~ as the home folder. `Path.expanduser` would raise on the name ~draft.csv."""
    return Path(os.path.expanduser(path))


def file_kind(path: str | os.PathLike[str]) -> str:
    """The suffix that says what a file holds: `.csv` for `runs.CSV` and for `runs.csv.gz`."""
    stem, suffix = os.path.splitext(Path(path).name.lower())
    inner = os.path.splitext(stem)[1]
    return inner if suffix in _COMPRESSED and inner in _TEXT_KINDS else suffix


def names_a_file(value: object) -> bool:
    """Whether an input's value is a path rather than a name or inline data."""
    return isinstance(value, os.PathLike) or (
        isinstance(value, str)
        and (file_kind(value) in (*TABLE_KINDS, ".eval") or value.endswith("/"))
    )


def with_paths(
    value: Any, change: Callable[[str], Any], is_path: Callable[[object], bool] = names_a_file
) -> Any:
    """An input with each path changed: the value itself, a list of them, or one that it nests."""
    if is_path(value):
        return change(os.fspath(value))
    if isinstance(value, list | tuple) and value and all(map(is_path, value)):
        return [change(os.fspath(each)) for each in value]
    if isinstance(value, dict) and (fields := [each for each in PATH_FIELDS if each in value]):
        return value | {field: with_paths(value[field], change) for field in fields}
    return value


def beside(file: str | os.PathLike[str], value: Any, name: str = "") -> Any:
    """An input that a file holds. Its paths are relative to that file, and may be Windows's.

    Any text is a path in the inputs `log` and `results`, which may be folders.
    """
    folder = expanded(file).parent
    return with_paths(
        value,
        lambda path: folder / os.path.expanduser(path.replace("\\", "/")),
        (lambda each: isinstance(each, str)) if name in ("log", "results") else names_a_file,
    )


def input_paths(*values: Any) -> list[str]:
    """Every file that these inputs name or lead to. Reading it properly is what reports a fault."""
    named: list[str] = []
    for value in values:
        with_paths(value, named.append)
    found: dict[str, str] = {}
    for path in named:  # which grows, as one file names another
        if (real := os.path.realpath(os.path.expanduser(path))) not in found:
            found[real] = path
            if path.lower().endswith(".json"):
                with suppress(InputError):
                    content = parse_json(read_text(path, _MAX_LEADING_BYTES), path)
                    with_paths(beside(path, content), named.append)
    return list(found.values())


def existing_file(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> Path:
    """The path of a regular, readable file of at most `limit` bytes."""
    found = expanded(path)
    if not os.path.isfile(found):
        existing = (each for each in found.parents if os.path.isdir(each))
        if not os.access(folder := next(existing, "."), os.X_OK):
            raise InputError(f"{found} cannot be read: permission to enter {folder} is denied.")
        cause = "is not a regular file" if os.path.exists(found) else "does not exist"
        raise InputError(f"{found} {cause}.")
    if not os.access(found, os.R_OK):
        raise InputError(f"{found} cannot be read: permission denied.")
    check_limit(f"Bytes in {found}", found.stat().st_size, limit)
    return found


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("windows-1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def as_text(file: io.BufferedReader) -> TextIO:
    """A stream saved as UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending in LF."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), "windows-1252")


def decode(data: bytes) -> str:
    """The text in some bytes that a user saved."""
    return as_text(io.BufferedReader(io.BytesIO(data))).read()


def read_text(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file that a user saved."""
    return decode(existing_file(path, limit).read_bytes())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {shown(key)} appears twice in one object; keep one")
    return mapping


JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)


def json_fault(error: Exception, where: object, source: object, lines_before: int) -> InputError:
    """The error for JSON that cannot be decoded. `where` stands in if it has no line of its own."""
    if isinstance(error, RecursionError):
        return InputError(f"{where} is nested too deeply to be an input.")
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{where}: {error}.")
    near = error.doc[max(0, error.pos - 20) : error.pos + 20]
    advice = "JSON takes straight double quotes, no comments and no comma after the last item."
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        advice = "It stops in the middle, as if it were cut short or still being written."
    return InputError(
        f"{source}, line {lines_before + error.lineno}, column {error.colno}: not valid JSON "
        f"({error.msg}) near {shown(near)}. {advice}"
    )


def parse_json(text: str, source: object, line: int | None = None) -> Any:
    """JSON in which no key is repeated. `source` names the text, or its file and `line` do."""
    if not text.strip():
        raise InputError(f"{source} is empty; it should hold JSON.")
    try:
        return JSON.decode(text)
    except (ValueError, RecursionError) as error:
        where = source if line is None else f"{source}, line {line}"
        raise json_fault(error, where, source, (line or 1) - 1) from None


def read_json(path: str | os.PathLike[str]) -> Any:
    """The contents of a JSON file that a user saved."""
    return parse_json(read_text(path), path)


def file_sha256(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file's bytes, read in pieces."""
    with open(os.path.expanduser(path), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
