"""Seeds, and one experiment repeated over independent streams."""

import random
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np
from numpy.random import MT19937, SFC64, Generator

from math_ai_agents.compiled import halting
from math_ai_agents.progress import report_progress
from math_ai_agents.threads import thread_count

Result = TypeVar("Result")


def python_stream(seed: int) -> Generator:
    """The uniform numbers of Python's `random.Random(seed)`, usable in compiled loops."""
    *key, position = random.Random(seed).getstate()[1]
    bits = MT19937(0)
    bits.state = {
        "bit_generator": "MT19937",
        "state": {"key": np.array(key, np.uint32), "pos": position},
    }
    return Generator(bits)


def stream(seed: int, run: int = 0) -> Generator:
    """The random numbers of one run. They depend on the seed and the run's number alone.

    Run 0 is Python's own stream, so that a plain script can repeat it digit for digit.
    """
    if run == 0:
        return python_stream(seed)
    return Generator(SFC64(np.random.SeedSequence(seed, spawn_key=(run,))))


def many_runs(
    experiment: Callable[[Generator], Result], runs: int, seed: int, first: int = 0
) -> list[Result]:
    """`experiment(rng)` for runs `first` to `runs - 1`, in order, whatever the number of threads.

    The work happens off the main thread, which stays free to report progress and to hear Ctrl-C.
    Two calls with one seed see the same streams, which pairs the methods that they compare.
    """
    if first >= runs:
        return []
    results: dict[int, Result] = {}
    numbers, taking, stopped = iter(range(first, runs)), threading.Lock(), threading.Event()

    def work() -> None:
        while not stopped.is_set():
            with taking:
                run = next(numbers, None)
            if run is None:
                return
            results[run] = experiment(stream(seed, run))

    threads = min(thread_count(), runs - first)
    with ThreadPoolExecutor(threads) as pool:
        try:
            pending = {pool.submit(work) for _ in range(threads)}
            while pending:
                done, pending = wait(pending, timeout=0.2, return_when=FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                report_progress(f"{first + len(results):,} of {runs:,} runs done")
        except KeyboardInterrupt:
            stopped.set()
            with halting():
                pool.shutdown()
            raise
        finally:
            stopped.set()
    return [results[run] for run in range(first, runs)]
