"""One module or package for each chapter, named chNN, that defines `EXERCISE`."""

import pkgutil
from importlib import import_module

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.feedback.exercise import Exercise


def chapters_with_exercises() -> list[int]:
    """The numbers of the chapters that have an exercise."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(int(name[2:]) for name in names if name.startswith("ch"))


def find_exercise(chapter: int | str) -> Exercise:
    """The exercise of a chapter, given as 2, "02" or "ch02"."""
    known = chapters_with_exercises()
    digits = str(chapter).lower().removeprefix("ch").lstrip("0")
    if digits not in map(str, known):
        raise InputError(
            f"Chapter {shown(chapter)} has no exercise. These do: {listed(known, most=99)}."
        )
    return import_module(f"{__name__}.ch{int(digits):02d}").EXERCISE
