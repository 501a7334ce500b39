"""An instructor's own exercise: right functions, their inputs, and perhaps some wrong versions."""

import os
import re
import runpy
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from math_ai_agents.errors import InputError, shown
from math_ai_agents.feedback.comparing import agree, written
from math_ai_agents.feedback.diagnosis import RIGHT, behaviour, diagnose, theories
from math_ai_agents.feedback.exercise import Exercise, Function, Mistake, Switches, Task, calls
from math_ai_agents.feedback.exercises import find_exercise
from math_ai_agents.feedback.observing import Failure, crash, entire, observe
from math_ai_agents.files import existing_file, read_text

_AUTHORS = re.compile(r"math_ai_agents.*^(@(\w+\.)*task\b|EXERCISE\b)", re.DOTALL | re.MULTILINE)


@dataclass
class Solution:
    """A right function and its inputs. It can be called, as by a later task's solution."""

    function: Function
    inputs: list[Any]
    tolerance: float
    points: float
    wrong: dict[Mistake, Function] = field(default_factory=dict)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def mistake(self, reason: str) -> Callable[[Function], Function]:
        """Decorate a wrong version. Its name is the mistake's, and the learner is told `reason`."""
        if not isinstance(reason, str):
            raise TypeError('mistake needs its explanation: @name.mistake("You ...")')

        def add(function: Function) -> Function:
            self.wrong[Mistake(function.__name__.replace("_", "-"), reason)] = function
            return function

        return add

    def as_task(self) -> Task:
        def implementation(on: Switches, *arguments: Any) -> Any:
            chosen = (function for each, function in self.wrong.items() if each.id in on)
            return next(chosen, self.function)(*arguments)

        name = self.function.__name__
        probes = calls(name, self.inputs, entire)
        return Task(name, implementation, probes, list(self.wrong), (), self.tolerance, self.points)


def task(
    inputs: Iterable[Any], *, tolerance: float = 1e-6, points: float = 1
) -> Callable[[Function], Solution]:
    """Decorate the right solution of a task, which has the name that learners must give theirs.

    Each of `inputs` is a tuple of arguments, or the only argument. Put the simplest first.
    """
    if callable(inputs):
        raise TypeError("task needs its inputs: @task(inputs=[...])")
    if not (tolerance >= 0 and points >= 0):
        raise ValueError("tolerance and points are numbers from 0")
    return lambda function: Solution(function, list(inputs), tolerance, points)


def load_exercise(name: int | str | os.PathLike[str]) -> Exercise:
    """A chapter's exercise, or the one in an instructor's Python file, which is run."""
    if not str(name).lower().endswith(".py"):
        return find_exercise(str(name) if isinstance(name, os.PathLike) else name)
    path = existing_file(str(name))
    if not _AUTHORS.search(read_text(path)):
        # Most likely a submission with the chapter forgotten, and that must not run unconfined.
        raise InputError(
            f"{name} is not an exercise, for it has no task: no function is marked `@task`. "
            "Give a chapter's number or an exercise first, and then the submissions."
        )
    sys.path.append(str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path), run_name="exercise")
    except Exception as error:
        raise InputError(f"The exercise {name} {crash(error).text.rstrip('.')}.") from None
    finally:
        sys.path.pop()
    solutions = {id(each): each for each in names.values() if isinstance(each, Solution)}
    title = (names["__doc__"] or "").strip().partition("\n")[0].rstrip(".") or path.stem
    exercise = names.get("EXERCISE") or Exercise(
        None, title, [each.as_task() for each in solutions.values()]
    )
    if not exercise.tasks:
        raise InputError(f"{name} has no task.")
    for each in exercise.tasks:
        if fault := _fault(each):
            raise InputError(f"In {name}, {each.name} {fault}.")
    return exercise


def _fault(task: Task) -> str:
    """Why a task would mark unfairly, if it would."""
    if not task.probes:
        return "has no inputs"
    for probe, right in zip(task.probes, behaviour(task, RIGHT), strict=True):
        again = observe(probe, lambda *arguments: task.implementation(RIGHT, *arguments))
        if isinstance(right, Failure):
            return f"{right.text}, given {probe.given}"
        if re.search(r"\bnan\b|'<\w+>'", written(right)):
            return f"gives {shown(right)} for {probe.given}; return numbers, text, lists or dicts"
        if not agree(again, right, task.tolerance):
            return f"answers differently each time, given {probe.given}; pass random draws in"
    for theory in theories(task, 1):
        named = {each.id for each in diagnose(task, behaviour(task, theory)).findings}
        if not (named & theory or named & {"crash"}):
            rival = "another wrong version" if named else "the right one"
            return f"needs an input that tells the version {min(theory)} from {rival}"
    return ""
