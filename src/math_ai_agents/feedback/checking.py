"""From submissions to feedback: `check` for a notebook cell, `check_all` for a class."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, shown
from math_ai_agents.feedback.authoring import load_exercise
from math_ai_agents.feedback.confinement import Confinement
from math_ai_agents.feedback.diagnosis import diagnose
from math_ai_agents.feedback.exercise import Exercise
from math_ai_agents.feedback.locating import located
from math_ai_agents.feedback.running import TASK_SECONDS, Runner
from math_ai_agents.feedback.submission import Submission, from_file, from_functions
from math_ai_agents.feedback.wording import Feedback, as_entry
from math_ai_agents.progress import report_progress
from math_ai_agents.threads import thread_count

MAX_SECONDS = 3600
LARGE_CLASS = 40


def check(
    chapter: int | str | os.PathLike[str],
    /,
    *work: str | os.PathLike[str] | Callable[..., Any],
    predictions: Mapping[str, Any] | None = None,
    timeout: float = TASK_SECONDS,
    **functions: Any,
) -> Feedback:
    """A tutor's feedback on an exercise. As a cell's last expression it shows as text.

        check(2, "exercises/ch02.py")
        check(2, hop, td_prediction)
        check(2, hop=my_hop, predictions={"P1": False})
        check("my_exercise.py", my_function)

    The code runs in another process, with `timeout` seconds of processor time for each task.
    """
    exercise = load_exercise(chapter)
    predictions = functions.pop("PREDICTIONS", predictions)
    if len(work) == 1 and isinstance(work[0], str | os.PathLike):
        if functions or predictions:
            raise InputError("Give check either a file or functions; a file has its PREDICTIONS.")
        submission = from_file(_in_the_course(work[0]))
    else:
        named = {getattr(each, "__name__", shown(each)): each for each in work} | functions
        submission = from_functions(exercise, named, predictions)
    return check_all(exercise, [submission], timeout)[0]


def _in_the_course(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """A lesson runs in notebooks/, so a path that is not there is tried from the course's top."""
    for folder in () if os.path.exists(path) else Path.cwd().parents:
        if (folder / "lab-manifest.json").is_file() and (folder / path).exists():
            return os.path.relpath(folder / path)
    return path


def check_all(
    exercise: Exercise,
    submissions: Sequence[Submission],
    timeout: float = TASK_SECONDS,
    jobs: int | None = None,
    confinement: Confinement | None = None,
) -> list[Feedback]:
    """Feedback on each submission, in order, running `jobs` at once (one a core by default)."""
    if not (isinstance(timeout, int | float) and 0 < timeout <= MAX_SECONDS):
        raise InputError(f"timeout is {shown(timeout)}; give seconds above 0, up to {MAX_SECONDS}.")
    runner, pool = Runner(timeout, confinement), ThreadPoolExecutor(jobs or thread_count())
    try:
        if confinement and not runner.can_run():  # which must not look like a class of 0s
            raise InputError(
                "Nothing was marked, because submissions cannot be confined on this system: that "
                "needs Linux 5.13 or later, with Landlock on. With --trust they run with all your "
                "rights, so use it only for code that you trust, or in a throwaway account or "
                "container."
            )
        results = []
        mark = partial(_feedback, exercise, runner, len(submissions) > LARGE_CLASS)
        for feedback, answers in pool.map(mark, submissions):
            results.append(feedback)
            feedback["predictions"] = _verdicts(exercise, answers)
            report_progress(f"checked {len(results)} of {len(submissions)}")
        return results
    finally:
        runner.cancelled.set()  # after Ctrl-C, this is what stops the workers
        pool.shutdown(cancel_futures=True)
        runner.close()


def _feedback(
    exercise: Exercise, runner: Runner, hurried: bool, submission: Submission
) -> tuple[Feedback, Mapping[str, Any]]:
    """Feedback on the tasks, and the learner's predictions."""
    found = runner.observe([] if submission.refused else exercise.tasks, submission)
    diagnoses = {task: diagnose(task, seen) for task, seen in found.tasks.items()}
    # The marks are settled before the search, whose process is told the right observations.
    statuses = {task: each.status for task, each in diagnoses.items()}
    diagnoses |= located(diagnoses, found.tasks, submission, runner, hurried)
    mistakes = {task: list(map(as_entry, each.findings)) for task, each in diagnoses.items()}
    made = {mistake["id"] for each in mistakes.values() for mistake in each}
    praise = (pair for each in diagnoses.values() for pair in each.strengths.items())
    withheld = submission.withheld if runner.confinement or not submission.import_from else ()
    feedback = Feedback(
        file=submission.name,
        chapter=exercise.chapter,
        title=exercise.title,
        passed=set(statuses.values()) == {"passed"},
        tasks=[
            {
                "name": task.name,
                "status": statuses.get(task, "not-marked"),
                "mistakes": mistakes.get(task, []),
            }
            for task in exercise.tasks
        ],
        strengths=list(dict.fromkeys(text for avoided, text in praise if avoided not in made)),
        predictions=[],
        notes=[*withheld, *found.notes],
        not_marked=submission.refused or None,
    )
    return feedback, found.predictions


def _verdicts(exercise: Exercise, answers: Mapping[str, Any]) -> list[dict[str, Any]]:
    verdicts = []
    for prediction in exercise.predictions:
        if prediction.name in answers:
            answer = answers[prediction.name]
            correct, happened = prediction.judge(answer, real_run(exercise))
            verdicts.append(
                {
                    "name": prediction.name,
                    "question": prediction.question,
                    "answer": shown(answer),
                    "correct": None if correct is None else bool(correct),
                    "message": happened,
                }
            )
    return verdicts


@cache
def real_run(exercise: Exercise) -> Mapping[str, Any]:
    """The quantities of the chapter's own run, made once however many learners predicted it."""
    if exercise.light_run:
        return exercise.light_run()
    from math_ai_agents.core import analyze

    assert exercise.chapter
    return analyze(exercise.chapter, **exercise.run)["quantities"]
