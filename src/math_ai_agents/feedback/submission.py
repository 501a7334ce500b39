"""A learner's work, from a script, a notebook or the live functions of a cell."""

import builtins
import io
import json
import linecache
import os
import pickle
import sys
import types
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from math_ai_agents.errors import InputError, listed, nearest, shown
from math_ai_agents.feedback.exercise import Exercise
from math_ai_agents.feedback.program import LIBRARY, SHOWING, Cell
from math_ai_agents.files import decode, existing_file

MAX_CODE_BYTES = 2**20
MAX_FILE_BYTES = 2**26  # a notebook's outputs count
MAX_PICKLED_BYTES = 2**26
_CACHED_FUNCTION = type(cache(print))


@dataclass(frozen=True)
class Submission:
    """A learner's code."""

    name: str
    cells: Sequence[Cell] = ()
    functions: bytes = b""
    """Pickled by a notebook. The cells are then their source, where it can be found."""
    origins: Set[tuple[str, int]] = frozenset()
    """The cell and the line where each of those functions begins, which a pickle does not keep."""
    import_from: Sequence[str] = ()
    """Folders of modules, which only code that is not confined can read."""
    helpers: Mapping[str, str] = field(default_factory=dict)
    """Modules that are copied to its scratch folder: the text for each relative path."""
    withheld: Sequence[str] = ()
    """A sentence on each module that it imports, and that is not among the helpers."""
    refused: str = ""
    """Why it cannot be marked, if so. One such file does not stop a class being checked."""

    @property
    def text(self) -> str:
        return "\n".join(cell.text for cell in self.cells)

    def live(self) -> dict[str, Any]:
        """The notebook's functions and predictions, if it gave any, by name."""
        return pickle.loads(self.functions) if self.functions else {}


def from_file(path: str | os.PathLike[str]) -> Submission:
    """The submission in a script or a notebook. It may import modules that lie beside it."""
    found = existing_file(path, sys.maxsize)
    with open(found, "rb") as file:
        submission = from_bytes(os.fspath(path), file.read(MAX_FILE_BYTES + 1))
    return replace(submission, import_from=[str(found.resolve().parent)])


def from_bytes(name: str, content: bytes) -> Submission:
    """The submission in a file's content. A notebook is known by that, whatever it is called."""
    if len(content) > MAX_FILE_BYTES:
        return Submission(name, refused=f"is larger than {MAX_FILE_BYTES >> 20} MB")
    text = decode(content)
    if text.lstrip().startswith("{") and '"cells"' in text:
        try:
            cells = _code_cells(json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Submission(name, refused="is a damaged notebook, which Jupyter cannot open")
    elif "\0" in text or text.lstrip().startswith(("<", "%PDF", "{")):
        return Submission(name, refused="holds neither Python nor a notebook, despite its name")
    else:
        cells = [Cell("<script>", text)]
    if sum(len(cell.text) for cell in cells) > MAX_CODE_BYTES:
        return Submission(name, refused=f"holds more than {MAX_CODE_BYTES >> 20} MB of code")
    return Submission(name, cells)


def _code_cells(notebook: Any) -> list[Cell]:
    return [
        Cell(f"<cell {number}>", decode("".join(cell["source"]).encode(errors="replace")))
        for number, cell in enumerate(notebook["cells"], 1)
        if cell["cell_type"] == "code"
    ]


def from_functions(
    exercise: Exercise, functions: Mapping[str, Any], predictions: Mapping[str, Any] | None
) -> Submission:
    """The submission made of live functions, with the helpers and data that they refer to."""
    tasks = [task.name for task in exercise.tasks]
    for name, function in functions.items():
        if name not in tasks:
            raise InputError(
                f"The exercise has no task {shown(name)}. {nearest(name, tasks)} "
                f"A function with another name can be given as {tasks[0]}=my_function."
            )
        if not callable(function):
            raise InputError(f"{name} is {shown(function)}; give the function itself, uncalled.")
    pickler = _Pickler(file := io.BytesIO())
    pickler.modules = {getattr(each, "__module__", "") for each in functions.values()}
    pickler.origins = set()
    try:
        pickler.dump({**functions, "PREDICTIONS": predictions})
    except Exception as error:
        raise InputError(
            f"{listed(functions)} cannot be copied to the checker's process ({error}). "
            "Make that object inside the function that uses it."
        ) from None
    if file.tell() > MAX_PICKLED_BYTES:
        raise InputError(
            f"{listed(functions)} refer to more than {MAX_PICKLED_BYTES >> 20} MB of global data. "
            "Use only the arguments that the task gives."
        )
    # IPython keeps the text of each cell that it has run where tracebacks look for it.
    names = sorted({name for name, _ in pickler.origins})
    cells = [Cell(name, "".join(linecache.getlines(name))) for name in names]
    folders = [str(Path(folder).absolute()) for folder in sys.path]
    return Submission("your functions", cells, file.getvalue(), pickler.origins, folders)


class _Pickler(cloudpickle.Pickler):
    """It notes where the functions of the learner's own modules were written."""

    modules: set[str]
    origins: set[tuple[str, int]]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType):
            if value.__module__ in self.modules:
                self.origins.add((value.__code__.co_filename, value.__code__.co_firstlineno))
            elif value.__name__ in SHOWING and value.__module__.startswith(LIBRARY):
                return getattr, (builtins, value.__name__)
        # A cached function would be sent as its name alone, which means nothing to the worker.
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ == "__main__":
            return cache, (value.__wrapped__,)
        return super().reducer_override(value)
