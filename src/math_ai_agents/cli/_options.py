"""Options and output that several commands share."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from math_ai_agents.errors import InputError, printable, shown
from math_ai_agents.files import input_paths, parse_json
from math_ai_agents.writing import Output


def option(metavar: str, meaning: str, *names: str) -> Any:
    """An option that takes a value. Without `names`, it has its parameter's."""
    return typer.Option(*names, metavar=metavar, help=meaning)


ChapterName = Annotated[str, typer.Argument(metavar="CHAPTER", help="A number or a slug.")]
InputFile = Annotated[Path | None, option("FILE", "A JSON file of inputs.", "--input")]
CaseName = Annotated[str | None, option("NAME", "example, changed or transfer.", "--case")]
Settings = Annotated[
    list[str] | None, option("KEY=VALUE", "Change one input of the file or case.", "--set")
]
ColumnChoices = Annotated[
    list[str] | None, option("NAME=COLUMN", "Read NAME from the file's COLUMN.", "--column")
]
HtmlFile = Annotated[Path | None, option("FILE", "Also write one self-contained page.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")]


def warn(*lines: object) -> None:
    """Lines on standard error, in which a user's text stays text."""
    print("\n".join(map(printable, lines)), file=sys.stderr)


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


def settings(texts: Iterable[str] | None) -> dict[str, Any]:
    """The inputs that `--set` changes."""
    return {k: typed_value(v, f"--set {k}") for k, v in assignments(texts, "--set").items()}


def changed_inputs(
    chapter: str, input_file: Path | None, case: str | None, changes: Iterable[str] | None
) -> dict[str, Any]:
    """The inputs of the file or the case, with the changes of `--set`."""
    if input_file and case:
        raise InputError("Give --input or --case, not both. --set changes one input of either.")
    changed = settings(changes)

    from math_ai_agents.core import gather_inputs

    return gather_inputs(chapter, input_file, case, **changed)


def print_report(report: Mapping[str, Any], as_json: bool) -> None:
    """The report alone, on standard output."""
    from math_ai_agents.reports.text import report_text

    print(json.dumps(report, allow_nan=False) if as_json else report_text(report))


def report_on(
    chapter: str, inputs: Mapping[str, Any], as_json: bool, html: Path | None, brief: bool = False
) -> None:
    """Run a chapter and print its report. With `html`, write its page too.

    `brief` prints the words and tables of the page, in place of every quantity. The exit status is
    1 if the chapter found that a check failed.
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html: found {shown(html.name)}; expected a name that ends in .html.")

    from math_ai_agents.core import analyze
    from math_ai_agents.reports.page_html import SIGNATURE, page_html
    from math_ai_agents.reports.text import page_text

    out = html and Output(html, lambda old: SIGNATURE.encode() in old, input_paths(inputs))
    report = analyze(chapter, inputs)
    if out and report.page:
        out.write(page_html(report.page, report))
    if brief and report.page and not as_json:
        print(page_text(report.page, report))
    else:
        print_report(report, as_json)
    if report.failed:
        raise typer.Exit(1)
