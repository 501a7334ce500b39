"""`maa execute` and `maa verify`."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from math_ai_agents.bundle.location import notebook_paths
from math_ai_agents.bundle.stamps import is_current
from math_ai_agents.cli._options import interrupt_on_signals, option, warn
from math_ai_agents.errors import InputError, require_extra

CELL_SECONDS = 600.0

Notebooks = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[NOTEBOOK]...", help="Notebooks, or folders of them. Default: the whole course."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, max=64, metavar="N", help="Kernels at once. Default: suits the cores."),
]
Timeout = Annotated[float, option("SECONDS", "The time that one cell may take.")]


def execute(
    notebooks: Notebooks = None,
    jobs: Jobs = None,
    timeout: Timeout = CELL_SECONDS,
    changed: Annotated[
        bool, typer.Option("--changed", help="Only those whose cells, library or data changed.")
    ] = False,
) -> None:
    """Run notebooks in fresh kernels; store their outputs and a stamp."""
    paths = notebook_paths(notebooks or [])
    stale = [path for path in paths if not (changed and is_current(path))]
    failed = bool(stale) and _run(stale, notebooks, jobs, timeout, store=True)
    if len(stale) < len(paths):
        print(f"Up to date, and not run: {len(paths) - len(stale)} of {len(paths)}.")
    raise typer.Exit(int(failed))


def verify(notebooks: Notebooks = None, jobs: Jobs = None, timeout: Timeout = CELL_SECONDS) -> None:
    """Run notebooks in fresh kernels; check their stored outputs and stamps."""
    failed = _run(notebook_paths(notebooks or []), notebooks, jobs, timeout, store=False)
    raise typer.Exit(int(failed))


def _run(paths: list[Path], named: Notebooks, jobs: Jobs, timeout: float, store: bool) -> bool:
    """Say what becomes of each notebook, and return whether any failed."""
    if not timeout > 0:
        raise InputError(f"--timeout is {timeout:g}; it must be a number of seconds above 0.")
    require_extra("notebooks", "nbclient", "ipykernel")
    from math_ai_agents.bundle import notebook_format, runner

    for path in named or ():
        if not path.is_dir():  # A damaged one is bad input; in a folder it only fails.
            notebook_format.read_notebook(path)
    place = count(1)

    def announce(outcome: runner.Outcome) -> None:
        warn(f"[{next(place)}/{len(paths)}] {outcome.path}: {outcome.verdict}")
        for note in outcome.notes:
            warn(f"  note: {note}")

    interrupt_on_signals()
    task = runner.execute if store else runner.verify
    try:
        outcomes = runner.run_all(task, paths, jobs, timeout, announce)
    except KeyboardInterrupt:
        warn("Interrupted. The kernels are gone, and every notebook is whole.")
        raise
    failures = [outcome for outcome in outcomes if outcome.problems]
    for outcome in failures:
        warn("", f"{outcome.path} failed{', and keeps its old contents' * store}:")
        warn(*(f"  {line}" for problem in outcome.problems for line in problem.split("\n")))
    done = f"{'Executed' if store else 'Verified'} {len(paths) - len(failures)} of {len(paths)}"
    print(f"{done} notebooks{f'; {len(failures)} failed' if failures else ''}.")
    return bool(failures)
