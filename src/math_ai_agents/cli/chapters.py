"""`maa list`, `run` and `sweep`, which take any chapter; and `maa record`, which makes a log."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import math_ai_agents
from math_ai_agents.chapters import catalogue
from math_ai_agents.cli._options import AsJson, assignments, option, typed_value, warn
from math_ai_agents.errors import InputError, printable, shown
from math_ai_agents.files import expanded, input_paths, parse_json, read_json
from math_ai_agents.writing import Output

_FIGURES = (".svg", ".png", ".pdf")

ChapterName = Annotated[str, typer.Argument(metavar="CHAPTER", help="A number or a slug.")]
InputFile = Annotated[Path | None, option("FILE", "A JSON file of inputs.", "--input")]
CaseName = Annotated[str | None, option("NAME", "example, changed or transfer.", "--case")]
Settings = Annotated[
    list[str] | None, option("KEY=VALUE", "Change one input of the file or case.", "--set")
]


def _changes(input_file: InputFile, case: CaseName, texts: Settings) -> dict[str, Any]:
    """The inputs that `--set` changes in the file or the case."""
    if input_file and case:
        raise InputError("Give --input or --case, not both. --set changes one input of either.")
    return {k: typed_value(v, f"--set {k}") for k, v in assignments(texts, "--set").items()}


def list_chapters() -> None:
    """List the chapters and their questions."""
    width = max(len(entry.slug) for entry in catalogue())
    for entry in catalogue():
        print(f"{entry.number:>2}  {entry.slug:<{width}}  {entry.question}")


def run(
    chapter: ChapterName,
    input_file: InputFile = None,
    case: CaseName = None,
    changes: Settings = None,
    as_json: AsJson = False,
    figure: Annotated[Path | None, option("FILE", "Save the figure: .svg, .png or .pdf.")] = None,
) -> None:
    """Answer one chapter's question, for a constructed case or your own inputs."""
    from math_ai_agents.core import analyze, gather_inputs, report_text
    from math_ai_agents.plotting import figure_bytes

    if figure and figure.suffix.lower() not in _FIGURES:
        raise InputError(f"A figure's name ends in .svg, .png or .pdf; found {shown(figure.name)}.")
    inputs = gather_inputs(chapter, input_file, case, **_changes(input_file, case, changes))
    output = figure and Output(
        figure,
        ours=lambda _: expanded(figure).resolve().suffix.lower() in _FIGURES,
        inputs=input_paths(input_file, *inputs.values()),
    )
    report = analyze(chapter, inputs) if input_file or changes else analyze(chapter, case=case)
    if output:
        output.write(figure_bytes(report, output.path.suffix.lower()[1:]))
    print(json.dumps(report, allow_nan=False) if as_json else report_text(report))


def _values(key: str, text: str) -> Sequence[Any]:
    """`A,B,C`, or `0..9`, or a JSON list for values that hold commas themselves."""
    if text.startswith("["):
        return typed_value(text, f"--vary {key}")
    if whole := re.fullmatch(r"(-?\d{1,15})\.\.(-?\d{1,15})", text):
        return range(int(whole[1]), int(whole[2]) + 1)
    parts = [part.strip() for part in text.split(",")]
    if not all(parts):
        raise InputError(f"--vary {key}: found {shown(text)}, which has an empty value.")
    return [typed_value(part, f"--vary {key}") for part in parts]


def sweep(
    chapter: ChapterName,
    vary: Annotated[
        list[str], option("KEY=A,B,C", "Values to try; also KEY=0..9, or a JSON list.")
    ],
    out: Annotated[Path, option("FILE", "The table: .csv or .parquet.")],
    input_file: InputFile = None,
    case: CaseName = None,
    changes: Settings = None,
    show: Annotated[str | None, option("COLUMN", "The column to plot.")] = None,
    keep: Annotated[list[str] | None, option("QUANTITY", "A per-state list to keep too.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Local processes.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "A Dask scheduler to run on.")] = None,
) -> None:
    """Run a chapter over many settings, into one table and a plot. Run it again to resume."""
    from math_ai_agents.core import gather_inputs
    from math_ai_agents.sweep import sweep as run

    varied = {key: _values(key, text) for key, text in assignments(vary, "--vary").items()}
    inputs = _changes(input_file, case, changes)
    if both := sorted(varied.keys() & inputs.keys()):
        raise InputError(f"{shown(both[0])} is given to both --vary and --set; keep one.")
    if input_file:
        inputs = gather_inputs(chapter, input_file, **inputs)
    else:  # the case stays apart, since what it may lend depends on the inputs that vary too
        case = case or "example"
    done = run(
        chapter,
        varied,
        out,
        inputs,
        case,
        show=show,
        keep=keep or (),
        jobs=jobs,
        scheduler=scheduler,
    )
    failed = [row for row in done.rows if row["error"]]
    for row in failed[:5]:
        setting = ", ".join(f"{key}={row[key]}" for key in varied)
        warn(f"Failed at {setting}: {row['error']}")
    if done.earlier:
        print(f"Another release wrote the earlier table. It is kept as {done.earlier}.")
    counts = f"{len(done.rows):,} settings, {done.reused:,} already done, {len(failed):,} failed"
    print(f"Wrote {out}{f' and {done.plot}' if done.plot else ''}: {counts}.")
    raise typer.Exit(int(bool(failed)))


def record(
    environment: Annotated[str, typer.Argument(help="A Gymnasium id, such as FrozenLake-v1.")],
    out: Annotated[Path, typer.Option(help="A new .csv, .tsv or .parquet file.")],
    episodes: Annotated[int | None, typer.Option(help="How many episodes to play.")] = None,
    steps: Annotated[int | None, typer.Option(help="Or how many steps to play.")] = None,
    policy: Annotated[
        Path | None, typer.Option(help="A JSON file with the policy. Default: uniform.")
    ] = None,
    options: Annotated[
        str, typer.Option(help='For the environment, as JSON: {"map_name": "8x8"}')
    ] = "{}",
    max_steps: Annotated[
        int | None, typer.Option(help="Truncate an episode after this many. Default: 10000.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same log.")] = 0,
) -> None:
    """Record a log from a discrete Gymnasium environment."""
    name = environment.removeprefix("gymnasium:")
    log = math_ai_agents.record_log(
        {"gymnasium": name, "options": parse_json(options, "--options")},
        out,
        episodes=episodes,
        steps=steps,
        policy=read_json(policy) if policy else None,
        seed=seed,
        max_steps=max_steps,
    )
    print(f"Wrote {log.n_steps:,} steps in {log.n_episodes:,} episodes to {printable(out)}")
