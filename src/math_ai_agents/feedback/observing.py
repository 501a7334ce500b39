"""Running one probe on one function. The learner's code and the known solutions both go through
here, so that their observations can be compared."""

import dataclasses
import dis
import hashlib
import numbers
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from math_ai_agents.errors import printable, shown
from math_ai_agents.feedback.exercise import Probe, Runaway

MAX_ITEMS = 10_000
MAX_DEPTH = 40
MAX_TEXT = 200
NOT_THE_LEARNERS = (sys.prefix, sys.base_prefix, "<frozen")


@dataclasses.dataclass(frozen=True)
class Failure:
    """What is observed when there is no result. `text` finishes "Your function ..."."""

    kind: str  # one of KINDS
    text: str
    error: str = ""  # the type of the exception, if there was one, or WAITING or UNLOADED


KINDS = ("not-attempted", "crash", "timeout", "unrecognised")
WAITING, UNLOADED = "waiting", "unloaded"  # it slept; code that it needs had failed
UNWRITTEN = Failure("not-attempted", "is not written yet")
NO_RESULT = Failure("unrecognised", "returned nothing")


def unloaded(cause: Failure) -> Failure:
    """What is observed of a function when code that it needs has failed."""
    return Failure(cause.kind, f"needs code that {cause.text.rstrip('.')}", UNLOADED)


def plain(result: Any) -> Any:
    """A result as JSON data, so that its container and its number type do not matter."""
    items = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal items
        items += 1
        if items > MAX_ITEMS or depth > MAX_DEPTH or getattr(value, "size", 0) > MAX_ITEMS:
            raise ValueError("too large to be an answer")
        if value is None or type(value) in (float, bool):
            return value
        if isinstance(value, str):
            return _shortened(value)
        if type(value) is list:
            return [convert(each, depth + 1) for each in value]
        if hasattr(value, "to_numpy"):
            value = value.to_numpy()
        if hasattr(value, "tolist"):
            listed = value.tolist()
            return float(value) if type(listed) is type(value) else convert(listed, depth)
        if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
            return int(value)
        if hasattr(value, "__float__"):
            return float(value)
        if dataclasses.is_dataclass(value):
            value = [getattr(value, each.name) for each in dataclasses.fields(value)]
        elif isinstance(value, Mapping):
            if not value or set(value) != set(range(len(value))):
                return {_key(key): convert(each, depth + 1) for key, each in value.items()}
            value = [value[index] for index in range(len(value))]
        elif isinstance(value, set | frozenset):
            value = sorted(value)
        if isinstance(value, Iterable):
            return [convert(each, depth + 1) for each in islice(value, MAX_ITEMS)]
        return f"<{type(value).__name__}>"

    return convert(result, 0)


def entire(result: Any) -> Any:
    """A result in which each dict also lists its keys, so that an extra key is a difference."""

    def listing(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: listing(each) for key, each in value.items()} | {"(keys)": sorted(value)}
        return list(map(listing, value)) if isinstance(value, list) else value

    return listing(plain(result))


def _shortened(text: str) -> str:
    """Long text ends in a hash of the whole, so that two texts still differ if they did."""
    if len(text) <= MAX_TEXT:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    return f"{text[: MAX_TEXT - len(digest) - 1]}…{digest}"


def _key(key: Any) -> str:
    return _shortened(str(tuple(plain(key)) if isinstance(key, tuple) else key))


def seed() -> None:
    """Make the feedback repeatable when the code draws from the global generators."""
    random.seed(0)
    if generators := sys.modules.get("numpy.random"):
        generators.seed(0)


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
        return NO_RESULT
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
        place = _place(error.filename, error.lineno)
        return Failure("crash", f"is not valid Python{place} ({name}: {error.msg})", name)
    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(NOT_THE_LEARNERS)
        and not str(frame.f_globals.get("__name__")).startswith("math_ai_agents")
    ]
    # The submission's own lines, if it has any, rather than those of a module that it imports.
    places = [each for each in places if each[0].startswith(("<cell", "<script"))] or places
    place = _place(*places[-1]) if places else ""
    if isinstance(error, SystemExit):
        return Failure("crash", f"asked Python to exit{place}", name)
    if isinstance(error, EOFError):
        return Failure("crash", f"waited for input{place}, and nobody is there to type", name)
    detail = str(error)
    # An ImportError quotes a module's path, and a student must not learn the instructor's folders.
    for folder in sorted(filter(os.path.isabs, sys.path), reverse=True):
        detail = detail.replace(folder + os.sep, "")
    detail = printable(detail[:MAX_TEXT])
    return Failure("crash", f"raised {name}{place}" + (f": {detail}" if detail else ""), name)


def cell_number(name: str | None) -> int | None:
    """Which cell of a notebook has this file name, counting every cell from 1."""
    return int(name[6:-1]) if name and name.startswith("<cell ") else None


def _place(name: str | None, line: int | None) -> str:
    cell = cell_number(name)
    return (f" on line {line}" if line else "") + (f" of cell {cell}" if cell else "")
