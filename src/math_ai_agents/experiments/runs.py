"""Seeds, and one experiment repeated over independent streams."""

import random
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.random import MT19937, SFC64, Generator

from math_ai_agents.compiled import halting
from math_ai_agents.progress import report_progress
from math_ai_agents.threads import thread_count

Result = TypeVar("Result")


def stream(seed: int, run: int = 0) -> Generator:
    """The random numbers of one run. They depend on the seed and the run's number alone.

    Run 0 is Python's own stream, so that a plain script can repeat it digit for digit.
    """
    if run > 0:
        return Generator(SFC64(np.random.SeedSequence(seed, spawn_key=(run,))))
    *key, position = random.Random(seed).getstate()[1]
    bits = MT19937(0)
    bits.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(key, np.uint32), "pos": position},
    }
    return Generator(bits)


def in_threads(job: Callable[[int], Result], count: int, what: str = "runs done") -> list[Result]:
    """`job(0)` to `job(count - 1)`, in order, whatever the number of threads.

    The work happens off the main thread, which stays free to report progress and to hear Ctrl-C.
    """
    results: dict[int, Result] = {}
    numbers, taking, stopped = iter(range(count)), threading.Lock(), threading.Event()

    def work() -> None:
        while not stopped.is_set():
            with taking:
                number = next(numbers, None)
            if number is None:
                return
            results[number] = job(number)

    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        try:
            pending = {pool.submit(work) for _ in range(min(threads, count))}
            while pending:
                done, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                if what:
                    report_progress(f"{len(results):,} of {count:,} {what}")
        except KeyboardInterrupt:
            stopped.set()
            with halting():
                pool.shutdown()
            raise
        finally:
            stopped.set()
    return [results[number] for number in range(count)]


def interruptibly(function: Callable[..., Result], *arguments: Any) -> Result:
    """One long calculation, which reports its own progress, and whose loops Ctrl-C can stop."""
    context = copy_context()
    return in_threads(lambda _: context.run(function, *arguments), 1, what="")[0]


def many_runs(experiment: Callable[[Generator], Result], runs: int, seed: int) -> list[Result]:
    """`experiment(rng)` for each run, in order.

    Two calls with one seed see the same streams, which pairs the methods that they compare.
    """
    return in_threads(lambda run: experiment(stream(seed, run)), runs)


def stacked(results: Iterable[Sequence[Any]]) -> list[Any]:
    """From several results for each run, one array for each result. Its first axis is the run."""
    return [np.array(column) for column in zip(*results, strict=True)]
