"""A number for each text, so that ten million cells need no Python string each."""

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.compiled import compiled
from math_ai_agents.worlds.values import Ints


@compiled
def _is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@compiled
def hashes(offsets: Ints, data: NDArray[np.uint8]) -> Ints:
    """A 64-bit hash of each text without the spaces around it; 0 if nothing else is there.

    Every byte is mixed into all the bits, so names of one pattern collide no more than random
    ones: among a million names, with a chance of 3 in 100 million.
    """
    result = np.empty(len(offsets) - 1, np.uint64)
    for cell in range(len(result)):
        first, end = offsets[cell], offsets[cell + 1]
        while first < end and _is_space(data[first]):
            first += 1
        while first < end and _is_space(data[end - 1]):
            end -= 1
        mixed = np.uint64(end - first) << np.uint64(8)
        for at in range(first, end):
            mixed = (mixed ^ np.uint64(data[at])) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        result[cell] = mixed
    return result.view(np.int64)
