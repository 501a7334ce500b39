"""What a sweep has finished, kept beside its table so that it can resume.

The journal is JSON Lines, and is only ever appended to. After a first line that marks it, each line
is a setting's result, or the hash of a file that the sweep wrote. The hashes tell a sweep's own
files from those that someone has edited.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from math_ai_agents import __version__
from math_ai_agents.errors import InputError
from math_ai_agents.files import file_sha256, input_paths, with_paths
from math_ai_agents.reports.provenance import inputs_sha256
from math_ai_agents.sweep.table import Row
from math_ai_agents.sweep.workers import Job
from math_ai_agents.writing import Output, check_writable, creating

_FIRST_LINE = b'{"maa_sweep_journal": 1}\n'


def setting_keys(jobs: Sequence[Job]) -> list[str]:
    """A name for each setting that changes with its inputs, its files and the lab's version."""

    @cache
    def contents(path: str) -> list[tuple[str, str]]:
        """Names count too, since a file of results lends its name to an agent."""
        inside = sorted(map(str, Path(path).rglob("*"))) if os.path.isdir(path) else []
        files = filter(os.path.isfile, inside or input_paths(Path(path)))
        return [(os.path.relpath(file, Path(path).parent), file_sha256(file)) for file in files]

    def resolved(value: Any) -> Any:
        """Any text may name a file or a folder, alone or in a list."""
        if isinstance(value, list | tuple) and all(isinstance(v, str | os.PathLike) for v in value):
            return list(map(resolved, value))
        if isinstance(value, str) and os.path.exists(path := os.path.expanduser(value)):
            return contents(path) or value
        return with_paths(value, lambda path: contents(path) or path)

    def key(job: Job) -> str:
        inputs = {name: resolved(value) for name, value in job.inputs.items()}
        return inputs_sha256([job.chapter, inputs, job.keep, job.version])

    return list(map(key, jobs))


class Journal:
    """The journal of the sweep whose table and plot have these paths."""

    def __init__(self, table: Path, plot: Path, inputs: Sequence[str] = ()) -> None:
        self._table = table
        self._path = table.with_name(f"{table.name}.journal")
        self.results: dict[str, Row] = {}
        self._written: set[str] = set()
        self._in_table: set[str] = set()
        self._table_version = __version__
        if self._path.exists():
            self._read()
        check_writable(self._path)
        self._outputs = {
            table: Output(table, self._is_ours, inputs),
            plot: Output(plot, self._is_ours, [*inputs, table]),
        }

    def _read(self) -> None:
        content = self._path.read_bytes() if self._path.is_file() else b""
        if not content.startswith(_FIRST_LINE):
            raise InputError(f"{self._path} is not a sweep's journal. Choose another table name.")
        for line in content.splitlines()[1:]:
            with suppress(ValueError):  # a line that an interruption cut short
                entry = json.loads(line)
                if "result" in entry:
                    self.results[entry["key"]] = entry["result"]
                else:
                    self._written.add(entry["wrote"])
                    self._in_table = set(entry["keys"])
                    self._table_version = entry.get("version", "0.1.0")

    def _append(self, entry: dict[str, Any]) -> None:
        if not self._path.exists():
            with creating(self._path) as draft:
                draft.write_bytes(_FIRST_LINE)
        try:
            with self._path.open("ab") as file:
                file.write(b"\n" + json.dumps(entry).encode())
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from None

    def _is_ours(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() in self._written

    def protect_rows(self, keys: Sequence[str]) -> Path | None:
        """Refuse a sweep that would drop rows from its own table.

        Another release's rows must all be worked out again, so its table is copied, to the path
        that is returned.
        """
        lost = [key for key in self._in_table.difference(keys) if self.done(key)]
        if not lost or not self._table.exists():
            return None
        if self._table_version == __version__:
            raise InputError(
                f"{self._table} holds {len(lost):,} finished rows that this sweep would drop, "
                "since its inputs or files differ. Move it, or choose another name."
            )
        content = self._table.read_bytes()
        copy = self._table.with_stem(f"{self._table.stem}-{self._table_version}")
        Output(copy, content.__eq__).write(content)
        return copy

    def done(self, key: str) -> bool:
        """Whether the setting has succeeded. One that failed is tried again."""
        return key in self.results and "error" not in self.results[key]

    def record(self, key: str, result: Row) -> None:
        """Keep one setting's result."""
        self.results[key] = result
        self._append({"key": key, "result": result})

    def publish(self, path: Path, content: bytes, keys: Sequence[str]) -> None:
        """Write the table or the plot of these settings, and remember it as the sweep's own."""
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self._written or self._in_table != set(keys):
            self._append({"wrote": digest, "keys": list(keys), "version": __version__})
        self._outputs[path].write(content)
