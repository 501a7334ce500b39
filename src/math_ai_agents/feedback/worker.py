"""The process in which a learner's code runs. It observes; it judges nothing.

It reads `job.json` from the folder that it is given, and appends one line of JSON to
`events.jsonl` for each thing it finishes, so that what it saw survives a kill:
`{"predictions": ...}` once the code is loaded, then `{"task": ..., "seen": ...}` for each probe.
`"failure"` takes the place of `"predictions"` or `"seen"` when there is no result.
"""

import dataclasses
import faulthandler
import json
import os
import random
import sys
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from math_ai_agents.feedback.exercises import find_exercise
from math_ai_agents.feedback.observing import Failure, crash, observe, plain

MAX_FILE_BYTES = 16 * 2**20
MISSING = Failure("not-attempted", "was not found under that name")


def main(folder: Path) -> None:
    """Do the job in `folder`, and end the process."""
    job = json.loads((folder / "job.json").read_bytes())
    # If the checker itself is killed, nobody else is left to stop an endless loop.
    faulthandler.dump_traceback_later(job["lifetime"], exit=True)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(folder / "events.jsonl", "a", encoding="utf-8") as events:
        for event in _events(job):
            print(json.dumps(event), file=events, flush=True)
    os._exit(0)  # without waiting for threads that the learner's code left running


def _events(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    tasks = [task for task in find_exercise(job["chapter"]).tasks if task.name in job["tasks"]]
    try:
        names = _load(job)
    except BaseException as error:
        yield {"failure": dataclasses.asdict(crash(error))}
        return
    yield {"predictions": _predictions(names.get("PREDICTIONS"))}
    for task in tasks:
        function = names.get(task.name)
        for probe in task.probes:
            _seed()
            seen = MISSING if function is None else observe(probe, function)
            if isinstance(seen, Failure):
                yield {"task": task.name, "failure": dataclasses.asdict(seen)}
            else:
                yield {"task": task.name, "seen": seen}


def _load(job: dict[str, Any]) -> Mapping[str, Any]:
    """The names that the submission defines."""
    sys.path += job["import_from"]
    sys.argv = [job["name"]]
    random.seed(0)
    if job["pickled"]:
        import pickle

        # Made a moment ago by the notebook that called `check`; never read from a user's file.
        return pickle.loads(bytes.fromhex(job["pickled"]))
    # Not named __main__, so its main block is skipped; in sys.modules, as dataclasses require.
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = job["name"]
    exec(compile(job["source"], job["name"], "exec"), vars(module))
    return vars(module)


def _predictions(answers: Any) -> dict[str, Any]:
    """The learner's answers. They are optional, so nothing in them may fail a submission."""
    try:
        return {
            str(name).upper(): plain(answer)
            for name, answer in answers.items()
            if answer is not None and answer is not Ellipsis
        }
    except Exception:
        return {}


def _seed() -> None:
    """Make the feedback repeatable when the code draws from the global generators."""
    random.seed(0)
    if generators := sys.modules.get("numpy.random"):
        generators.seed(0)
