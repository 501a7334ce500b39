"""How many cores to use, and one compiled loop shared out among them."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from math_ai_agents.errors import InputError, shown

# Waking a thread takes about as long as this many multiplications on scattered memory.
_WORTH_A_THREAD = 150_000


def thread_count() -> int:
    """The cores that this process may use, or `MAA_THREADS` where that is set."""
    setting = os.environ.get("MAA_THREADS")
    if not setting:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"MAA_THREADS: found {shown(setting)}; expected a whole number from 1.")
    return int(setting)


@contextmanager
def shared_out(size: int) -> Iterator[Callable[..., list[Any]]]:
    """Gives `run(work, loop, *arguments)`, to cover 0 to `size` with `loop(*arguments, low, high)`.

    The parts run side by side if `work`, the multiplications in that pass, repays it. They must
    be independent, so that the number of threads changes no result.
    """
    most = min(thread_count(), size)
    with ThreadPoolExecutor(most) as pool:

        def run(work: int, loop: Callable[..., Any], *arguments: Any) -> list[Any]:
            parts = max(1, min(most, work // _WORTH_A_THREAD))
            first, *others = pairwise(size * part // parts for part in range(parts + 1))
            started = [pool.submit(loop, *arguments, *span) for span in others]
            return [loop(*arguments, *first), *(future.result() for future in started)]

        yield run
