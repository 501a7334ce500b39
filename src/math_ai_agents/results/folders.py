"""The result files in a folder and below it, each attempt once."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.files import existing_file, file_kind, file_sha256
from math_ai_agents.results.attempts import Attempts
from math_ai_agents.results.formats import read_file
from math_ai_agents.results.harnesses.runs import Run
from math_ai_agents.tables.opening import MAX_FILE_BYTES
from math_ai_agents.tables.parquet import in_natural_order, parts_in
from math_ai_agents.tables.schema import OtherKindError, Schema

MAX_ENTRIES = 1_000_000
MAX_DEPTH = 20

_KINDS = (".eval", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".npz")
_OWN_FILES = ("result.json", "results.json")  # of a run or an attempt, in Harbor and Terminal-Bench


def is_one_table(folder: Path) -> bool:
    """Whether a folder is a table in Parquet parts, with partitions such as `agent=a/`."""
    if file_kind(folder) == ".parquet":
        return True
    try:
        return any(part.parent != folder for part in parts_in(folder))
    except InputError:
        return False


class Folder:
    """What was `found` in a folder, and the paths that were `unread`."""

    def __init__(self, path: Path, schema: Schema) -> None:
        self._path, self._schema = path, schema
        self._causes: list[str] = []
        self._entries = 0
        self.unread: list[Path] = []
        found = dict(self._walk(path, 0))
        if not found:
            cause = self._causes[0] if self._causes else f"It needs {', '.join(_KINDS)} files."
            raise InputError(f"{path} holds no results that can be read. {cause}")
        runs = [each for each in found.values() if isinstance(each, Run)]
        self.found: list[Run | Attempts] = [*_each_once(runs)]
        tables: dict[Path, Attempts] = {}
        for file, table in found.items():
            # A plain table beside a harness's files is likely to be a summary of them.
            if isinstance(table, Attempts) and runs and not table.benchmark:
                self.unread.append(file)
            elif isinstance(table, Attempts):
                # `run.csv` and `run.xlsx` may be one table, saved twice.
                stem = file.with_name(file.name[: file.name.lower().rindex(file_kind(file))])
                twin = tables.setdefault(stem, table)
                first, again = twin.numbers["score"], table.numbers["score"]
                if twin is not table and np.array_equal(first, again, equal_nan=True):
                    self.unread.append(file)
                else:
                    self.found.append(table)

    def _read(self, path: Path) -> Run | Attempts | None:
        if path.is_file() and file_kind(path) in _KINDS:
            try:
                found = read_file(existing_file(path, MAX_FILE_BYTES), self._schema)
            except OtherKindError as error:
                self._causes.append(str(error))
            else:
                return _numbered_apart(found, path)
        self.unread.append(path)
        return None

    def _walk(
        self, folder: Path, depth: int, in_run: bool = False
    ) -> Iterator[tuple[Path, Run | Attempts]]:
        """Below a `results.json` is what agents and tests left, which may be anything."""
        check_limit(f"Depth of folders in {self._path}", depth, MAX_DEPTH)
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
        self._entries += len(entries)
        check_limit(f"Files in {self._path}", self._entries, MAX_ENTRIES)
        has_run = False
        for path in sorted(entries, key=lambda p: (p.name not in _OWN_FILES, in_natural_order(p))):
            left_over = in_run and path.name not in _OWN_FILES and not path.is_dir()
            if left_over or _leads_back(path, self._path):
                self.unread.append(path)
            elif path.is_dir():
                yield from self._walk(path, depth + 1, in_run or has_run)
            elif found := self._read(path):
                yield path, found
                if isinstance(found, Run) and path.name in _OWN_FILES:
                    if found.lone:
                        return
                    has_run = True


def _leads_back(path: Path, top: Path) -> bool:
    """Whether a path is a link such as `latest`, to files that are read under another name."""
    if not path.is_symlink():
        return False
    target, top = Path(os.path.realpath(path)), top.resolve()
    return target.is_relative_to(top) or top.is_relative_to(target)


def _numbered_apart(found: Run | Attempts, path: Path) -> Run | Attempts:
    """Each file numbers its trials afresh, unless it is a copy, or a table that names agents."""
    if isinstance(found, Attempts):
        return found if "agent" in found.names else replace(found, run=file_sha256(path))
    return found if found.identity else replace(found, identity=file_sha256(path))


def _each_once(runs: list[Run]) -> list[Run]:
    """The runs, with the attempts that have only a file of their own gathered into more."""
    whole = [run for run in runs if not run.lone]
    counted = {(run.path.parent, str(a.task), a.trial) for run in whole for a in run.attempts}
    gathered: dict[tuple[str, str], list[Run]] = {}
    for run in (run for run in runs if run.lone):
        (attempt,) = run.attempts
        places = ((above, str(attempt.task), attempt.trial) for above in run.path.parents)
        if counted.isdisjoint(places):
            gathered.setdefault((run.benchmark, run.owner), []).append(run)
    for lone in gathered.values():
        folder = Path(os.path.commonpath([run.path for run in lone]))
        whole.append(replace(lone[0], path=folder, attempts=[run.attempts[0] for run in lone]))
    return whole
