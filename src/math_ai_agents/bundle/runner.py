"""`execute` and `verify`: many notebooks at once, each in its own kernel."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import nbformat

from math_ai_agents.bundle.comparison import differences
from math_ai_agents.bundle.copying import note_rewrite
from math_ai_agents.bundle.execution import run_notebook
from math_ai_agents.bundle.kernel import Limits, RunFailed
from math_ai_agents.bundle.location import enclosing_bundle
from math_ai_agents.bundle.notebook_file import NotebookFile, cell_name, is_skipped
from math_ai_agents.bundle.notebook_format import read_notebook
from math_ai_agents.bundle.stamps import HASHES, library_files, staleness, stamped
from math_ai_agents.bundle.state import trust
from math_ai_agents.errors import InputError
from math_ai_agents.progress import report_progress
from math_ai_agents.threads import thread_count
from math_ai_agents.writing import write_file

_MAX_DEFAULT_JOBS = 8
_QUIET_SECONDS = 10
_bookkeeping = threading.Lock()


@dataclass(frozen=True)
class Outcome:
    """What became of one notebook. It passed if there are no problems."""

    path: Path
    verdict: str
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def execute(file: NotebookFile, limits: Limits) -> Outcome:
    """Run a notebook, and store its outputs and a new stamp unless nothing has changed."""
    run = run_notebook(file.document, file.folder, limits)
    fresh, stamps = run.notebook, stamped(file, run)
    stamp = stamps["lab_execution"]
    notes = _skipped(file) + [
        f"{cell_name(fresh.cells, index)} wrote to standard error"
        for index, cell in enumerate(fresh.cells)
        if any(output.get("name") == "stderr" for output in cell.get("outputs", []))
    ]
    same_facts = all(file.stamp.get(key) == stamp[key] for key in ("code_cells", *HASHES))
    if same_facts and fresh.cells == file.cells:
        return Outcome(file.path, f"unchanged ({run.seconds:.1f} s)", notes=notes)
    fresh.metadata.update(stamps)
    text = nbformat.v4.writes(fresh) + "\n"
    if file.path.read_bytes() != file.saved:
        raise RunFailed("it was edited while it ran, and the edit is kept. Run it again.")
    write_file(file.path, text.encode(errors="backslashreplace"))
    if root := enclosing_bundle(file.folder):
        with _bookkeeping:
            trust(root, [nbformat.v4.reads(text)])
            # New outputs are no edit, so `maa init` may still upgrade the lesson.
            note_rewrite(root, "workspace", file.folder / file.path.name, file.saved)
    return Outcome(file.path, f"updated ({run.seconds:.1f} s)", notes=notes)


def verify(file: NotebookFile, limits: Limits) -> Outcome:
    """Run a notebook, and hold its stamp and stored outputs against the result."""
    run = run_notebook(file.document, file.folder, limits)
    problems = differences(file.cells, run.notebook.cells)
    if stale := staleness(file, run):
        problems.append(f"stale stamp: {'; '.join(stale)}. `maa execute` renews it.")
    verdict = "FAILED" if problems else f"verified ({run.seconds:.1f} s)"
    return Outcome(file.path, verdict, problems, _skipped(file))


def _skipped(file: NotebookFile) -> list[str]:
    return [
        f"{cell_name(file.cells, index)} is marked nbval-skip, and was not run"
        for index, cell in enumerate(file.cells)
        if is_skipped(cell)
    ]


def run_all(
    task: Callable[[NotebookFile, Limits], Outcome],
    paths: list[Path],
    jobs: int | None,
    cell_seconds: float,
    announce: Callable[[Outcome], None],
) -> list[Outcome]:
    """Do `task` to every notebook. Outcomes are announced as they come; a failure stops none."""
    files, outcomes = [], {}
    for path in paths:
        try:
            files.append(read_notebook(path))
            # Read before any kernel imports it, so that an edit meanwhile leaves the stamp stale.
            library_files(files[-1])
        except InputError as error:
            outcomes[path] = Outcome(path, "FAILED", [str(error)])
            announce(outcomes[path])
    cores = thread_count()
    # One more than the cores, because a kernel idles while it connects and while it ends.
    jobs = min(jobs or min(cores + 1, _MAX_DEFAULT_JOBS), max(1, len(files)))
    limits = Limits(cell_seconds, max(1, cores // jobs), threading.Event())

    def attempt(file: NotebookFile) -> Outcome:
        try:
            return task(file, limits)
        except (RunFailed, InputError, OSError) as failure:
            return Outcome(file.path, "FAILED", [str(failure)])

    pool = ThreadPoolExecutor(jobs)
    try:
        waiting = {pool.submit(attempt, f): f.path for f in sorted(files, key=_longest_first)}
        quiet = 0
        while waiting:
            # A second at a time, since on Windows Ctrl-C does not end a wait.
            done, _ = wait(waiting, 1, FIRST_COMPLETED)
            quiet = 0 if done else quiet + 1
            for future in done:
                outcomes[waiting.pop(future)] = future.result()
                announce(future.result())
            if quiet and quiet % _QUIET_SECONDS == 0:
                running = (path.name for future, path in waiting.items() if future.running())
                report_progress(f"running {', '.join(running)}")
    finally:  # After Ctrl-C too, the kernels are gone before this returns.
        limits.stop.set()
        pool.shutdown(cancel_futures=True)
    return [outcomes[path] for path in paths]


def _longest_first(file: NotebookFile) -> float:
    seconds = file.stamp.get("elapsed_seconds")
    return -seconds if isinstance(seconds, int | float) else -math.inf
