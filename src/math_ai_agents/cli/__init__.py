"""The `maa` command. Its subcommands are plain functions in the modules here.

A module imports numerics only inside its commands, so that `maa --help` is instant.
Exit status: 0 success, 1 a check failed, 2 bad input or a fault of the system, 130 interrupted.
"""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from math_ai_agents import __version__
from math_ai_agents.cli import chapters, check, course, notebooks, reports
from math_ai_agents.cli._options import warn
from math_ai_agents.errors import InputError
from math_ai_agents.progress import showing_progress

COMMANDS: list[Callable[..., None]] = [
    *(chapters.run, chapters.sweep, chapters.record),
    *(reports.audit, reports.score, reports.compare, reports.budget),
    *(check.check, notebooks.execute, notebooks.verify),
    *(course.lab, course.init, course.site, course.build),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"maa-lab {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """The mathematics of agents that plan and learn: how wrong is this value, and can I act
    on it?"""


def application() -> typer.Typer:
    """The command with all its subcommands."""
    app = typer.Typer(
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.command("list")(chapters.list_chapters)
    for command in COMMANDS:
        app.command()(command)
    skills = typer.Typer(help="Skills for an AI assistant.", no_args_is_help=True)
    skills.command()(course.install)
    app.add_typer(skills, name="skills")
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run `maa` and exit with its status."""
    # Most objects of a short process belong to its imports, and live to its end. Searching them
    # for garbage, every 700 new ones and again at exit, would take a third of its time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            with showing_progress():
                application()(arguments, prog_name="maa")
        finally:
            print(end="", flush=True)  # a full disk shows only now, if the output is short
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, OSError) as error:
        if not isinstance(error, BrokenPipeError):  # which `| head` causes
            warn(*f"Error: {error}".split("\n"))
        _drop_unwritable_output()
        sys.exit(2)


def _drop_unwritable_output() -> None:
    """Python would try it again at exit, and report that with a status of its own."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
