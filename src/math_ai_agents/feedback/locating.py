"""Adding the faulty line to a diagnosis: what to ask of the search, and what to make of it."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from math_ai_agents.feedback.advice import SLIPS, TRAITS
from math_ai_agents.feedback.diagnosis import RIGHT, Diagnosis, Finding, Place, behaviour, theories
from math_ai_agents.feedback.exercise import Task
from math_ai_agents.feedback.observing import (
    KINDS,
    UNLOADED,
    WAITING,
    Failure,
    cell_number,
    observe,
)
from math_ai_agents.feedback.running import Runner
from math_ai_agents.feedback.search.trials import WHOLLY, Search
from math_ai_agents.feedback.submission import Submission

SEARCH_SECONDS = 2.5  # of processor time, for all of a submission's tasks
NAMED_SECONDS = 1.0  # for a task whose mistakes already have names
HURRIED_SECONDS = 0.25  # for such a task, in a large class
MAX_QUOTED = 200  # characters of the learner's line


def located(
    diagnoses: Mapping[Task, Diagnosis],
    seen: Mapping[Task, Sequence[Any]],
    submission: Submission,
    runner: Runner,
    hurried: bool,
) -> dict[Task, Diagnosis]:
    """The diagnoses of the tasks that went wrong, with a line for each mistake that has one."""
    wrong = [
        task
        for task, diagnosis in diagnoses.items()
        if diagnosis.unnamed and not any(map(_is_beyond_search, seen[task]))
    ]
    if not (wrong and submission.text):
        return {}
    # The quick searches come first, and leave their time to the others.
    wrong.sort(key=lambda task: not _all_named(diagnoses[task]))
    searches, left = {}, SEARCH_SECONDS
    for position, task in enumerate(wrong):
        share = left / (len(wrong) - position)
        if _all_named(diagnoses[task]):
            share = min(share, HURRIED_SECONDS if hurried else NAMED_SECONDS)
        left -= share
        goals = _goals(task, diagnoses[task])
        searches[task] = Search(goals, seen[task], task.tolerance, _seconds(task), share)
    found, reports = {}, runner.search(searches, submission)
    for task in wrong:
        with suppress(LookupError, TypeError, ValueError, AttributeError):  # none, or a forged one
            found[task] = _with_report(task, diagnoses[task], reports[task.name], submission)
    return found


def _is_beyond_search(observation: Any) -> bool:
    return isinstance(observation, Failure) and observation.error in (UNLOADED, WAITING)


def _all_named(diagnosis: Diagnosis) -> bool:
    return not any(finding.id in KINDS for finding in diagnosis.findings)


def _goals(task: Task, diagnosis: Diagnosis) -> list[tuple[str, Sequence[Any]]]:
    goals = [(WHOLLY, style) for style in theories(task, 0)]
    goals += diagnosis.without.items() if len(diagnosis.without) > 1 else []
    return [(name, behaviour(task, theory)) for name, theory in goals]


@cache
def _seconds(task: Task) -> list[float]:
    """How long the right solution takes over each probe."""
    seconds = []
    for probe in task.probes:
        started = time.thread_time()
        observe(probe, partial(task.implementation, RIGHT))
        seconds.append(time.thread_time() - started)
    return seconds


def _with_report(
    task: Task, diagnosis: Diagnosis, report: Any, submission: Submission
) -> Diagnosis:
    places = {
        goal: [_place(submission, *repair[1:]) for repair in repairs]
        for goal, repairs in report["repairs"].items()
    }
    findings, unnamed = diagnosis.findings, diagnosis.unnamed
    assert unnamed
    if WHOLLY in places:
        for mistake in task.mistakes:
            fits = places[WHOLLY][0].slip in mistake.slips if mistake.slips else diagnosis.without
            if fits and [each.id for each in findings] == [mistake.id]:
                return replace(diagnosis, findings=[replace(findings[0], places=places[WHOLLY])])
        # One slip explains everything, so names that were doubtful or many are not believed.
        reason = "Mending that line alone makes every input come out right."
        return Diagnosis([replace(unnamed, reason=reason, places=places[WHOLLY])], {})

    def improved(finding: Finding) -> Finding:
        if finding.id == "unrecognised" and report["trait"]:
            return replace(finding, reason=TRAITS[report["trait"]])
        return replace(finding, places=places.get(finding.id, []))

    return replace(diagnosis, findings=list(map(improved, findings)))


def _place(submission: Submission, cell: str, line: int, kind: str) -> Place:
    lines = dict(submission.cells)[cell].split("\n")
    if kind not in SLIPS or line < 1:
        raise ValueError(kind)
    return Place(cell_number(cell), line, lines[line - 1].strip()[:MAX_QUOTED], kind)
