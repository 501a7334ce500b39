"""A number for each text, so that ten million cells need no Python string each."""

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.compiled import compiled
from math_ai_agents.worlds.tables.cells import apart_from_integers
from math_ai_agents.worlds.values import Ints

BLANK = -(2**63)
_apart_from_integers = compiled(apart_from_integers)


@compiled
def _is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@compiled(inline="always")
def _trimmed(data: NDArray[np.uint8], first: int, end: int) -> tuple[int, int]:
    """A text's ends, without spaces and no-break spaces (the bytes C2 A0) around it."""
    while first < end and (
        _is_space(data[first]) or (data[first] == 0xC2 and data[first + 1] == 0xA0)
    ):
        first += 1 + (data[first] == 0xC2)
    while first < end and (
        _is_space(data[end - 1]) or (data[end - 1] == 0xA0 and data[end - 2] == 0xC2)
    ):
        end -= 1 + (data[end - 1] == 0xA0)
    return first, end


@compiled(inline="always")
def _whole_number(data: NDArray[np.uint8], first: int, end: int) -> int:
    """The number that a text writes as `7`, `-7` or `7.0`, or else BLANK. `007` is no number."""
    if end - first > 2 and data[end - 2] == ord(".") and data[end - 1] == ord("0"):
        end -= 2
    negative = data[first] == ord("-")
    start, number = first + negative, 0
    if not 0 < end - start <= 18 or (data[start] == ord("0") and end - first > 1):
        return BLANK
    for at in range(start, end):
        if not ord("0") <= data[at] <= ord("9"):
            return BLANK
        number = 10 * number + data[at] - ord("0")
    return -number if negative else number


@compiled
def hashes(offsets: Ints, data: NDArray[np.uint8], keep_numbers: bool) -> Ints:
    """A 64-bit hash of each text without the spaces around it; BLANK if nothing else is there.

    Every byte is mixed into all the bits, so names of one pattern collide no more than random
    ones: among a million names, with a chance of 3 in 100 million.
    """
    result = np.full(len(offsets) - 1, BLANK)
    for cell in range(len(result)):
        first, end = _trimmed(data, int(offsets[cell]), int(offsets[cell + 1]))
        if keep_numbers and first < end:
            result[cell] = _whole_number(data, first, end)
        if result[cell] == BLANK and first < end:
            mixed = np.uint64(end - first) << np.uint64(8)
            for at in range(first, end):
                mixed = (mixed ^ np.uint64(data[at])) * np.uint64(0x9E3779B97F4A7C15)
                mixed ^= mixed >> np.uint64(29)
            result[cell] = _apart_from_integers(np.int64(mixed))
    return result
