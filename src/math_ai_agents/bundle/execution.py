"""Running one notebook's cells, within limits, to the end or to a plain account of the failure."""

import copy
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbformat import ValidationError

from math_ai_agents.bundle.kernel import Kernel, Limits, RunFailed, StartFailed, fresh_kernel
from math_ai_agents.bundle.notebook_file import cell_name, code_cells, is_skipped, markers
from math_ai_agents.bundle.outputs import tidy, without_colour
from math_ai_agents.bundle.stamps import Run, read_journal

MAX_OUTPUT_BYTES = 20 * 2**20
START_ATTEMPTS = 3
OUTPUT_DELAY_SECONDS = 60
_MAY_RAISE = {"raises-exception", "nbval-raises-exception"}
_MESSAGE_BYTES = 200  # So that a flood of tiny messages is a flood too.


def run_notebook(notebook: Any, folder: Path, limits: Limits) -> Run:
    """Run a copy of `notebook` in a fresh kernel that works in `folder`."""
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and "skip-execution" in markers(cell):
            raise RunFailed(
                f"{cell_name(notebook.cells, index)} is tagged skip-execution, so nothing can "
                "vouch for its output. Remove the tag, or make it a Markdown cell."
            )
    for _ in range(START_ATTEMPTS - 1):
        with suppress(StartFailed):
            return _run(copy.deepcopy(notebook), folder, limits)
    return _run(copy.deepcopy(notebook), folder, limits)


def _run(notebook: Any, folder: Path, limits: Limits) -> Run:
    started, room = time.monotonic(), MAX_OUTPUT_BYTES
    with fresh_kernel(folder, limits) as kernel:
        notebook.metadata["language_info"] = kernel.greet()
        # It turns messages into outputs, and plays the browser's part for an Output widget.
        recorder = NotebookClient(notebook, record_timing=False)
        recorder.kc = kernel.client
        for index, cell in enumerate(notebook.cells):
            if cell.cell_type == "code" and not is_skipped(cell):
                try:
                    room -= _run_cell(kernel, recorder, index, limits.cell_seconds, room)
                except RunFailed as failure:
                    raise RunFailed(f"{cell_name(notebook.cells, index)} {failure}") from None
        # Only now, because a later cell may update an earlier one's display.
        for cell in code_cells(notebook.cells):
            cell["outputs"] = tidy(cell["outputs"])
        notebook.metadata.pop("widgets", None)
        journal = read_journal(kernel.private / "journal")
        return Run(notebook, time.monotonic() - started, kernel.client.transport, journal)


def _run_cell(kernel: Kernel, recorder: Any, index: int, seconds: float, room: int) -> int:
    """Replace one code cell's outputs, and return their bytes, which may be at most `room`."""
    cell, size = recorder.nb.cells[index], 0
    cell.outputs, cell.execution_count = [], None
    cell.metadata.pop("execution", None)
    if not cell.source.strip():
        return 0
    recorder.clear_before_next_output = False
    request = kernel.client.execute(cell.source, allow_stdin=False, stop_on_error=False)
    for message in kernel.answers(request, seconds, OUTPUT_DELAY_SECONDS):
        kind, content = message["msg_type"], message["content"]
        # An error that a widget or a display method has caught leaves the reply "ok".
        failed = kind == "error" or (kind == "execute_reply" and content["status"] != "ok")
        if failed and not markers(cell) & _MAY_RAISE:
            raise RunFailed(_account_of(content))
        if kind == "clear_output":
            size = 0
        elif kind in ("stream", "display_data", "execute_result"):
            size += _MESSAGE_BYTES + len(content.get("text") or str(content.get("data")))
        elif kind == "update_display_data":
            size = max(size, len(str(content.get("data"))))
        if size > room:
            raise RunFailed(
                f"took the notebook's output past the limit of {MAX_OUTPUT_BYTES // 2**20} MB. "
                "Print less, or write it to a file."
            )
        if kind != "execute_reply":
            try:
                recorder.process_message(message, cell, index)
            except ValidationError as error:
                reason = error.message[:200]
                raise RunFailed(f"gave an output that no notebook can hold: {reason}") from None
    return size


def _account_of(error: dict[str, Any]) -> str:
    name = error.get("ename", "an error")
    if name == "StdinNotImplementedError":
        return "asks for typed input, and nobody is there to type. Put the value in the cell."
    return f"raised {name}: {without_colour(error.get('evalue', ''))[:2000]}"
