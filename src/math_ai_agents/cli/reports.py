"""`maa audit`, `score`, `compare` and `budget`: one-page reports on a user's own data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import math_ai_agents
from math_ai_agents.cli._options import AsJson, assignments, option, typed_value
from math_ai_agents.errors import InputError, shown
from math_ai_agents.files import input_paths, read_text
from math_ai_agents.writing import Output

Ends = tuple[str, str] | None
ColumnChoices = Annotated[
    list[str] | None, option("NAME=COLUMN", "Read NAME from the file's COLUMN.", "--column")
]
HtmlFile = Annotated[Path | None, option("FILE", "Also write one self-contained page.")]
Sources = Annotated[
    list[Path],
    typer.Argument(metavar="RESULTS...", help="Tables, a harness's result files, or folders."),
]
Confidence = Annotated[str, option("C", "The chance that an interval holds the truth.")]
Range = Annotated[
    tuple[str, str], option("LOW HIGH", "The lowest and highest possible score.", "--range")
]
Scorer = Annotated[str | None, option("NAME", "Which scorer to read, if a log has several.")]
PassMark = Annotated[
    str | None, option("S", "The least score that is a success; by default the highest.")
]


def _report(chapter: str, options: Mapping[str, Any]) -> None:
    """Print a chapter's page, or its JSON. The exit status is 1 if it found that a check failed."""
    from math_ai_agents.reports.page_html import SIGNATURE, page_html
    from math_ai_agents.reports.text import page_text

    # A command's options have the names of the chapter's inputs, but for these.
    inputs = dict(options)
    as_json, html = inputs.pop("as_json"), inputs.pop("html")
    inputs["columns"] = assignments(inputs.pop("column"), "--column") or None
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html: found {shown(html.name)}; expected a name that ends in .html.")
    out = html and Output(
        html, lambda old: SIGNATURE.encode() in old, input_paths(*inputs.values())
    )
    report = math_ai_agents.analyze(chapter, inputs)
    assert report.page, "each of these chapters describes one"
    if out:
        out.write(page_html(report.page, report))
    print(json.dumps(report, allow_nan=False) if as_json else page_text(report.page, report))
    raise typer.Exit(int(report.failed))


def audit(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A table of steps, such as CSV or Parquet.")
    ],
    discount: Annotated[
        str | None, option("G", "From 0 to 1. Required, unless every episode is one step.")
    ] = None,
    reward_range: Annotated[Ends, option("LOW HIGH", "What any one step could pay.")] = None,
    return_range: Annotated[
        Ends, option("LOW HIGH", "What the discounted rewards from any step on could add up to.")
    ] = None,
    model: Annotated[str | None, option("WORLD", "A simulator to hold against the log.")] = None,
    confidence: Annotated[str, option("C", "The chance that all bounds hold together.")] = "0.95",
    memory: Annotated[int, option("K", "Widen each state by the last K steps.")] = 0,
    unconfounded: Annotated[
        bool,
        typer.Option(
            "--unconfounded", help="Declare that the agent chose by the logged state alone."
        ),
    ] = False,
    column: ColumnChoices = None,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Say what an agent's log proves: its return, the best policy's value, and which decisions
    are right or wrong. Nothing is certified without a declared range. The exit status is 1 if
    the log fails a check of the assumptions."""
    options = locals() | {
        "discount": 0 if discount is None else discount,
        "model": model and typed_value(model, "--model"),
    }
    if discount is None:
        steps = math_ai_agents.load_log(log, assignments(column, "--column") or None).experience()
        if not all(each.terminated.all() for each in steps):
            raise InputError(
                "--discount: give one from 0 to 1, since episodes go on for more than a step. For "
                "a success rate, use --discount 1 --return-range 0 1."
            )
    _report("agent-audit", options)


def score(
    results: Sources,
    pass_mark: PassMark = None,
    score_range: Range = ("0", "1"),
    column: ColumnChoices = None,
    scorer: Scorer = None,
    confidence: Confidence = "0.95",
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Say how good an agent is on a benchmark, and how reliable. Several agents get a leaderboard,
    with the ranks that each could hold."""
    _report("scores-and-reliability", locals())


def compare(
    results: Sources,
    baseline: Annotated[str | None, option("A", "The agent to beat; by default the first.")] = None,
    candidate: Annotated[str | None, option("B", "The new agent.")] = None,
    margin: Annotated[str | None, option("M", "A difference too small to matter.")] = None,
    sequential: Annotated[
        bool, typer.Option("--sequential", help="Stay valid however often you look.")
    ] = False,
    require: Annotated[
        str | None, option("better|not-worse", "Exit with 1 unless this is shown.")
    ] = None,
    planned_tasks: Annotated[
        Path | None, option("FILE", "All the tasks' names, one a line, to shuffle.", "--tasks")
    ] = None,
    score_range: Range = ("0", "1"),
    column: ColumnChoices = None,
    scorer: Scorer = None,
    confidence: Confidence = "0.95",
    seed: Annotated[int, option("N", "Fixes the order of the tasks to come.")] = 0,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Say whether a candidate is better than a baseline, task by task. With --require, the exit
    status is 1 unless that is shown."""
    options = dict(locals())
    if planned_tasks:
        names = map(str.strip, read_text(planned_tasks).splitlines())
        options["planned_tasks"] = list(filter(None, names))
        if not options["planned_tasks"]:
            raise InputError(f"--tasks: {planned_tasks} is empty; expected a task's name a line.")
    _report("comparing-agents", options)


def budget(
    results: Sources,
    failure_visible: Annotated[
        bool,
        typer.Option(
            "--failure-visible", help="A failure can be seen in use, with no hidden tests."
        ),
    ] = False,
    max_cost: Annotated[
        str | None, option("X", "The most that a task may cost on average.")
    ] = None,
    tolerance: Annotated[
        str, option("T", "The share of the range to give up to save cost.")
    ] = "0.01",
    pass_mark: PassMark = None,
    score_range: Range = ("0", "1"),
    column: ColumnChoices = None,
    scorer: Scorer = None,
    confidence: Confidence = "0.95",
    seed: Annotated[int, option("N", "Fixes which tasks are held out.")] = 0,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Price step caps, retries and hand-overs from recorded attempts, and recommend a rule."""
    _report("budgets-and-retries", locals())
