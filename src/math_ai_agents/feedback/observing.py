"""Running one probe on one function. The learner's code and the known solutions both go through
here, so that their observations can be compared."""

import dataclasses
import dis
import numbers
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from math_ai_agents.errors import printable, shown
from math_ai_agents.feedback.exercise import Probe, Runaway

MAX_ITEMS = 10_000
MAX_TEXT = 200
NOT_THE_LEARNERS = (str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<frozen")


@dataclasses.dataclass(frozen=True)
class Failure:
    """What is observed when there is no result. `text` finishes "Your function ..."."""

    kind: str  # not-attempted, crash, timeout or unrecognised
    text: str
    error: str = ""  # the type of the exception, if there was one


UNWRITTEN = Failure("not-attempted", "is not written yet")


def plain(result: Any) -> Any:
    """A result as JSON data, so that its container and its number type do not matter."""
    items = 0

    def convert(value: Any) -> Any:
        nonlocal items
        items += 1
        if max(items, getattr(value, "size", 0)) > MAX_ITEMS:
            raise ValueError("too large to be an answer")
        if value is None or type(value) in (bool, float):
            return value
        if isinstance(value, str):
            return value[:MAX_TEXT]
        if hasattr(value, "tolist"):
            listed = value.tolist()
            return float(value) if type(listed) is type(value) else convert(listed)
        if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
            return int(value)
        if hasattr(value, "__float__"):
            return float(value)
        if dataclasses.is_dataclass(value):
            return [convert(getattr(value, each.name)) for each in dataclasses.fields(value)]
        if isinstance(value, Mapping):
            if value and set(value) == set(range(len(value))):
                return [convert(value[index]) for index in range(len(value))]
            return {str(key)[:MAX_TEXT]: convert(each) for key, each in value.items()}
        if isinstance(value, set | frozenset):
            value = sorted(value)
        if isinstance(value, Iterable):
            return [convert(each) for each in islice(value, MAX_ITEMS)]
        return f"<{type(value).__name__}>"

    return convert(result)


def observe(probe: Probe, function: Callable[..., Any]) -> Any:
    """What the probe sees of the function, as plain data, or else a `Failure`."""
    returned: list[Any] = []

    def watched(*arguments: Any, **keywords: Any) -> Any:
        returned.clear()
        returned.append(function(*arguments, **keywords))
        if returned[0] is None or returned[0] is Ellipsis:
            raise TypeError("no result")
        return returned[0]

    try:
        return plain(probe.run(watched))
    except NotImplementedError:
        return UNWRITTEN
    except Runaway as error:
        return Failure("timeout", str(error))
    except BaseException as error:
        if not returned:
            return crash(error)
    # The function did return, and it was the probe that could make nothing of the result.
    if returned[0] is None or returned[0] is Ellipsis:
        if _has_no_body(function):
            return UNWRITTEN
        return Failure("unrecognised", "returned nothing; is a `return` missing?")
    kind = type(returned[0])
    result = shown(returned[0]) if kind.__repr__ is not object.__repr__ else f"a {kind.__name__}"
    return Failure("unrecognised", f"returned {result}, not the shape that the task asks for")


def _has_no_body(function: Callable[..., Any]) -> bool:
    """Whether the function is only `pass`, `...` or a docstring: it uses no name at all."""
    code = getattr(function, "__code__", None)
    return code is not None and not any(
        "FAST" in step.opname or "GLOBAL" in step.opname for step in dis.get_instructions(code)
    )


def crash(error: BaseException) -> Failure:
    """An exception as one line that points into the learner's code, never into the checker's."""
    name = type(error).__name__
    if isinstance(error, SyntaxError):
        place = f" on line {error.lineno}" if error.lineno else ""
        return Failure("crash", f"is not valid Python{place} ({name}: {error.msg})", name)
    lines = [
        line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(NOT_THE_LEARNERS)
    ]
    place = f" on line {lines[-1]}" if lines else ""
    if isinstance(error, SystemExit):
        return Failure("crash", f"asked Python to exit{place}", name)
    if isinstance(error, EOFError):
        return Failure("crash", f"waited for input{place}, and nobody is there to type", name)
    detail = printable(str(error)[:MAX_TEXT])
    return Failure("crash", f"raised {name}{place}" + (f": {detail}" if detail else ""), name)
