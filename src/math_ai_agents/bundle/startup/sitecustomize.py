"""Keeps a journal of what a notebook's kernel runs, reads and writes, for its stamp.

The runner puts this folder on PYTHONPATH, so every Python that the notebook starts keeps it too.
It imports nothing of the library, so that the notebook chooses its own.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


def _entries(event: str, arguments: Any) -> Iterator[tuple[str, Any]]:
    if event == "exec":
        yield "ran", getattr(arguments[0], "co_filename", "")
    elif event == "subprocess.Popen":
        program, words, _, variables = arguments
        isolated = any(word in ("-I", "-E", "-S") for word in words)
        inherits = {"MAA_JOURNAL", "PYTHONPATH"} <= set(
            os.environ if variables is None else variables
        )
        if program == sys.executable and (isolated or not inherits):
            yield "unwatched", program
    elif isinstance(arguments[0], int):
        return
    elif event == "open":
        # A file opened with "r+" was there before, so it is an input.
        wrote = arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        yield "wrote" if wrote else "read", arguments[0]
    elif "importlib" not in sys._getframe(2).f_code.co_filename:
        yield "listed", arguments[0] or "."


def _keep_journal(journal: str) -> None:
    seen = set()

    def note(event: str, arguments: Any) -> None:
        if event in ("open", "exec", "os.listdir", "os.scandir", "subprocess.Popen"):
            # Nothing that goes wrong here may reach the program that is being watched.
            with suppress(OSError, TypeError, ValueError):
                for kind, given in _entries(event, arguments):
                    name = os.fsdecode(given)
                    entry = (kind, os.path.abspath(name), not os.path.isabs(name))
                    if name != journal and entry not in seen:
                        seen.add(entry)
                        # Opened each time, since a program may close every descriptor it has.
                        with open(journal, "ab", buffering=0) as file:
                            file.write(json.dumps(entry).encode() + b"\n")

    sys.addaudithook(note)


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    if (spec := PathFinder.find_spec("sitecustomize", others)) and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_the_one_that_this_hides()
    if "MAA_JOURNAL" in os.environ:
        _keep_journal(os.environ["MAA_JOURNAL"])
