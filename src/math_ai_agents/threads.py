"""How many cores to use, and one compiled loop shared out among them."""

import os
from bisect import bisect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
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


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads)


def shared_out(work: float, first: Any, loop: Callable[..., Any], *arguments: Any) -> list[Any]:
    """The results of `loop(*arguments, low, high)` on spans that cover 0 to `len(first) - 1`.

    `first[i]` is the weight of the items before i, and the spans weigh alike. They run side by side
    if `work`, the multiplications in all, repays it. They must be independent, so that the number
    of threads changes no result.
    """
    size = len(first) - 1
    if work < 2 * _WORTH_A_THREAD:
        return [loop(*arguments, 0, size)]
    threads = thread_count()
    parts = min(threads, size, int(work // _WORTH_A_THREAD))
    cuts = {bisect(first, int(first[-1]) * part // parts, hi=size) for part in range(1, parts)}
    own, *others = pairwise(sorted({0, *cuts, size}))
    started = {span: _pool(os.getpid(), threads).submit(loop, *arguments, *span) for span in others}
    results = [loop(*arguments, *own)]
    for span, future in started.items():  # on a busy machine, one may not have begun
        results.append(loop(*arguments, *span) if future.cancel() else future.result())
    return results
