"""`maa check`: a tutor's feedback on an exercise, for one learner or a class."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from math_ai_agents.cli._options import interrupt_on_signals, option
from math_ai_agents.errors import InputError
from math_ai_agents.writing import Output


def check(
    exercise_name: Annotated[
        str,
        typer.Argument(metavar="EXERCISE", help="A chapter's number, or your own .py exercise."),
    ],
    files: Annotated[
        list[str], typer.Argument(help="Scripts, notebooks, folders, or a Moodle or Canvas zip.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the feedback as JSON.")] = False,
    csv: Annotated[
        Path | None,
        typer.Option(help="Write a row for each file, or for each student of --roster."),
    ] = None,
    roster: Annotated[Path | None, typer.Option(help="A table of the students.")] = None,
    feedback: Annotated[Path | None, option("DIR", "Write each student's own page here.")] = None,
    trust: Annotated[
        bool | None,
        typer.Option(
            "--trust/--confine",
            help="Run the code with your rights, or confined. By default only one file, given "
            "alone, is trusted.",
            show_default=False,
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Files at once; one a core by default.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds of processor time for each task.")
    ] = None,
) -> None:
    """Give feedback on an exercise, or mark a class."""
    from math_ai_agents.feedback.authoring import load_exercise
    from math_ai_agents.feedback.checking import check_all
    from math_ai_agents.feedback.confinement import installation
    from math_ai_agents.feedback.marking import gradebook, pages
    from math_ai_agents.feedback.marking.entries import entries
    from math_ai_agents.feedback.marking.hand_ins import hand_ins
    from math_ai_agents.feedback.running import TASK_SECONDS
    from math_ai_agents.feedback.wording import exercise_title

    # `--csv submissions/*.py`, with the table's name forgotten, would leave one student out.
    if csv and csv.suffix.lower() in (".py", ".ipynb", ".zip"):
        raise InputError(f"--csv {csv} names a submission. Give a name such as grades.csv.")
    inputs = [Path(each) for each in (exercise_name, roster, *files) if each]
    table = csv and Output(csv, gradebook.is_unedited, inputs)
    students = None
    if roster:
        from math_ai_agents.feedback.marking.roster_file import read_roster

        students = read_roster(roster)
    interrupt_on_signals()
    with redirect_stdout(sys.stderr):  # an instructor's exercise may print
        exercise = load_exercise(exercise_name)
        ours = [Path(each) for each in (exercise_name, roster, csv, feedback) if each]
        everything = hand_ins(exercise, entries(files, ours), students)
        handed = [each for each in everything if not each.aside]
        records = gradebook.records(handed, students)
        outputs = pages.page_files(feedback, [each.label for each in records]) if feedback else []
        alone = files == [each.work.name for each in everything[:1]] and not (roster or feedback)
        results = check_all(
            exercise,
            [each.work for each in handed],
            TASK_SECONDS if timeout is None else timeout,
            jobs,
            None if trust or (alone and trust is None) else installation(inputs),
        )
    for record in records:
        record.results = [results[position] for position in record.positions]
    if table and students:
        table.write(gradebook.gradebook_csv(exercise, records))
    elif table:
        table.write(gradebook.files_csv(exercise, results))
    for output, record in zip(outputs, records, strict=False):
        title = exercise_title(exercise.chapter, exercise.title)
        output.write(pages.page(title, record.name, record.results))

    if as_json:
        print(json.dumps(results, indent=2))
    elif not feedback:
        print("\n\n".join(map(str, results)), end="\n" if alone else "\n\n")
    on_roster = records if students else []
    if not alone:
        lines = gradebook.summary(results, [each for each in everything if each.aside], on_roster)
        print("\n".join(lines), file=sys.stderr if as_json else sys.stdout)
    if not all(each.passed for each in results) or any(each.needs_a_look for each in on_roster):
        raise typer.Exit(1)
