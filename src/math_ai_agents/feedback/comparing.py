"""Whether two observations agree and, if not, where they first part."""

import math
from itertools import repeat
from typing import Any

from math_ai_agents.errors import printable
from math_ai_agents.feedback.observing import Failure

SHORT = 64  # characters: a result this short is quoted whole
DUST = 1e-14  # what rounding leaves of a 0


def agree(seen: Any, expected: Any, tolerance: float) -> bool:
    """Whether `seen` is `expected`. Extra keys are ignored. No right answer holds a NaN."""
    if seen == expected:
        return True
    match seen, expected:
        case list(), list():
            return len(seen) == len(expected) and all(map(agree, seen, expected, repeat(tolerance)))
        case (float(), float() | int()) | (int(), float()):  # two integers must be equal
            is_close = math.isclose(seen, expected, rel_tol=tolerance, abs_tol=tolerance)
            return is_close or (math.isnan(seen) and math.isnan(expected))
        case dict(), dict():
            return all(
                key in seen and agree(seen[key], each, tolerance) for key, each in expected.items()
            )
        case Failure(), Failure():
            return (seen.kind, seen.error) == (expected.kind, expected.error)
    return False


def numbers_in(value: Any) -> list[float]:
    """Every number in an observation, however deep. True and False are not counted."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers_in(item)]
    return [value] if type(value) in (int, float) else []


def departure(seen: Any, right: Any, tolerance: float, place: str = "") -> tuple[str, str]:
    """The learner's result and the right one, narrowed to where they first differ."""
    if max(len(written(seen)), len(written(right))) > SHORT:
        if isinstance(seen, list) and isinstance(right, list):
            for index, (a, b) in enumerate(zip(seen, right, strict=False)):
                if not agree(a, b, tolerance):
                    return departure(a, b, tolerance, f"{place or 'result'}[{index}]")
            name = place or "the result"
            return f"{name}: {len(seen)} in all", f"{name}: {len(right)} in all"
        if isinstance(seen, dict) and isinstance(right, dict):
            for key, each in right.items():
                if not agree(seen.get(key), each, tolerance):
                    return departure(seen.get(key), each, tolerance, f"{place} {key}".strip())
    prefix = f"{place} = " if place else ""
    return prefix + written(seen)[: 4 * SHORT], prefix + written(right)[: 4 * SHORT]


def written(value: Any) -> str:
    """An observation as text, with enough digits to show a difference and no more."""
    if isinstance(value, float):
        return "0" if abs(value) < DUST else f"{value:.7g}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{printable(k)}: {written(v)}" for k, v in value.items()) + "}"
    return "nothing" if value is None else repr(value)
