"""Progress of long work. It is silent unless an interface has asked to see it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


def report_progress(message: str) -> None:
    """Say how far the work has come. Cheap enough to call once a sweep or a run."""
    if listener := _listener.get():
        listener(message)


@contextmanager
def showing_progress(every: float = 2.0) -> Iterator[None]:
    """Print progress to standard error, at most once in `every` seconds."""
    last = 0.0

    def show(message: str) -> None:
        nonlocal last
        last = last or time.monotonic()  # the wait starts with the work, not with the imports
        if time.monotonic() - last >= every:
            last = time.monotonic()
            print(f"… {message}", file=sys.stderr, flush=True)

    token = _listener.set(show)
    try:
        yield
    finally:
        _listener.reset(token)
