"""The runner's kernel process: ipykernel, keeping a journal of the files that a notebook opens.

It is run by its path and imports nothing of the library, so that the notebook chooses its own.
Arguments: the journal, the folder whose files count, and then ipykernel's.
"""

import atexit
import gc
import json
import logging
import os
import sys
from typing import Any


def keep_journal(journal: str, base: str) -> None:
    """Note each file opened under `base` or by a relative path, and whether it was written."""
    descriptor = os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    installed = tuple(os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix))
    # A bundle may hold Python's folder, as .venv; Python's folder may hold the bundle, as /usr.
    base = os.path.join(base, "")
    installed = tuple(prefix for prefix in installed if not base.startswith(prefix))
    seen = set()

    def note(event: str, arguments: Any) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        given = os.fsdecode(arguments[0])
        path = os.path.abspath(given)
        # A file opened with "r+" was there before, so it is an input.
        entry = (path, bool(arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC)))
        counts = path.startswith(base) or not os.path.isabs(given)
        if counts and not path.startswith(installed) and entry not in seen:
            seen.add(entry)
            os.write(descriptor, json.dumps(entry).encode() + b"\n")

    sys.addaudithook(note)


def main() -> None:
    if not sys.flags.safe_path:
        del sys.path[0]  # This file's folder. IPython adds the notebook's.
    # Nobody can attach a debugger to this kernel, and loading one slows its start.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    from ipykernel.kernelapp import IPKernelApp

    application = IPKernelApp.instance()
    application.initialize(sys.argv[3:])
    del sys.modules["debugpy"]
    logging.getLogger("matplotlib.font_manager").addFilter(
        lambda record: "building the font cache" not in record.getMessage()
    )
    keep_journal(*sys.argv[1:3])
    # Sweeping numba's and matplotlib's objects for cycles would add half a second to the exit.
    atexit.register(gc.freeze)
    application.start()


if __name__ == "__main__":
    main()
