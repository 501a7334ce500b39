"""Compiling loops with numba: cached on disk, free of the GIL, and stoppable with Ctrl-C.

Numba has no public way to widen its cache's key or to leave out reference counts. Its private ways
are used here alone, and tests/test_compiled.py fails if they change.
"""

import ctypes
import hashlib
import inspect
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, is_jitted

_UNSIGNED = {np.dtype(f"i{size}"): np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def _ingredients(function: Any, seen: set[Any]) -> Iterator[bytes]:
    """The files of a function and of the compiled ones that it calls, and their constants."""
    seen.add(function)
    yield Path(inspect.getfile(function)).read_bytes()
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if is_jitted(used) and used.py_func not in seen:
            yield from _ingredients(used.py_func, seen)
        elif isinstance(used, int | float):
            yield f"{name} = {used!r}".encode()


class _CacheOfAllSources(FunctionCache):
    """Numba checks only a function's own file, and would go on running an edited callee."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        digest = hashlib.sha256(b"".join(_ingredients(self._py_func, set()))).hexdigest()
        return (*super()._index_key(sig, codegen), digest)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """A file that a crash or a full disk has damaged is forgotten, and compiled again."""
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """The result does not depend on the cache, so it must not fail with it."""
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`@compiled`, or `@compiled(inline="always")` with any other option of `numba.njit`."""
    if function is None:
        return partial(compiled, **options)
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no writable folder anywhere, numba raises this, and each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _CacheOfAllSources(function)
    return dispatcher


# For a function that makes no array, and only reads and changes those that it is given. It keeps
# no reference counts, which would cost more than a step of most learners.
compiled_in_place = partial(compiled, _nrt=False)
# The same, for a small function: it becomes part of the loop that calls it.
compiled_inline = partial(compiled_in_place, forceinline=True)


def read_only(*arrays: np.ndarray) -> list[Any]:
    """Read-only views, with unsigned integers. Numba would compile anew for each mix of kinds."""
    views = [np.ascontiguousarray(a).view(_UNSIGNED.get(a.dtype, a.dtype)) for a in arrays]
    for view in views:
        view.setflags(write=False)
    return views


# Compiled code cannot see a signal, so it polls one byte. It finds the byte by name, because
# an address would be wrong in the next process that loads the cache.
_HALT_SYMBOL = "math_ai_agents_halt"
_halt = ctypes.c_int8(0)
_halt_lock = threading.Lock()
llvmlite.binding.add_symbol(_HALT_SYMBOL, ctypes.addressof(_halt))


@intrinsic
def _halt_requested(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = builder.module.globals.get(_HALT_SYMBOL)
        if flag is None:
            flag = ir.GlobalVariable(builder.module, ir.IntType(8), _HALT_SYMBOL)
        return builder.load_atomic(flag, "monotonic", 1)

    return numba.int8(), generate


@compiled(inline="always")
def stop_if_interrupted() -> None:
    """Call this now and then in a long compiled loop that runs under `many_runs`."""
    if _halt_requested():  # type: ignore[call-arg]
        raise InterruptedError


@contextmanager
def halting() -> Iterator[None]:
    """While this is open, `stop_if_interrupted` raises, in every thread."""
    with _halt_lock:
        _halt.value = 1
        try:
            yield
        finally:
            _halt.value = 0
