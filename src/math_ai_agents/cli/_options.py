"""Options and output that several commands share."""

import json
import signal
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from math_ai_agents.errors import InputError, printable, shown
from math_ai_agents.files import parse_json


def option(metavar: str, meaning: str, *names: str) -> Any:
    """An option that takes a value. Without `names`, it has its parameter's."""
    return typer.Option(*names, metavar=metavar, help=meaning)


AsJson = Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")]


def warn(*lines: object) -> None:
    """Lines on standard error, in which a user's text stays text."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def interrupt_on_signals() -> None:
    """Make any request to stop a KeyboardInterrupt, so that child processes are ended too."""
    names = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
    endings = [number for number in signal.Signals if number.name in names]

    def interrupt(*_: object) -> None:
        for number in endings:  # a second signal would cut their ending short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in endings:
        # Under nohup the user has asked that the run outlive its terminal.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


def typed_value(text: str, where: str) -> Any:
    """A value typed on the command line: JSON where it reads as JSON, and otherwise text."""
    if text.lstrip().startswith(("{", "[", '"')):
        return parse_json(text, where)
    try:
        return json.loads(text)
    except ValueError:
        return text


def assignments(texts: Iterable[str] | None, flag: str) -> dict[str, str]:
    """The KEY=VALUE arguments of an option, each key at most once."""
    found: dict[str, str] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise InputError(f"{flag}: found {shown(text)}; expected KEY=VALUE.")
        if key in found:
            raise InputError(f"{flag}: {shown(key)} is given twice; keep one.")
        found[key] = value
    return found
