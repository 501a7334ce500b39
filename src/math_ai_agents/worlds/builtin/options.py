"""The options of a world that is given by name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from math_ai_agents.errors import InputError, listed, nearest, shown
from math_ai_agents.values import as_number

Built = TypeVar("Built")


def with_options(builder: Callable[..., Built], options: Any) -> Built:
    """What `builder` makes of a user's options, which may be None."""
    options = {} if options is None else options
    if not isinstance(options, Mapping):
        raise InputError(f"options: found {shown(options)}; expected names and their values.")
    known = inspect.signature(builder).parameters
    for option in options:
        if option not in known:
            hint = nearest(option, known) if known else "It takes none."
            raise InputError(f"options: this world has no option {shown(option)}. {hint}")
    return builder(**options)


def number_option(value: Any, name: str, low: float, high: float) -> float:
    """An option that must be a number in a closed range."""
    number = as_number(value, f"options.{name}")
    if not low <= number <= high:
        raise InputError(f"options.{name}: found {shown(value)}; expected {low:,} to {high:,}.")
    return number


def whole_option(value: Any, name: str, low: int, high: int) -> int:
    """An option that must be a whole number in a closed range."""
    number = number_option(value, name, low, high)
    if not number.is_integer():
        raise InputError(f"options.{name}: found {shown(value)}; expected a whole number.")
    return int(number)


def word_option(value: Any, name: str, *words: str) -> str:
    """An option that must be one of these words."""
    if not isinstance(value, str) or value not in words:
        raise InputError(f"options.{name}: found {shown(value)}; expected one of {listed(words)}.")
    return value
