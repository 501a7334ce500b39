"""The process in which a learner's code runs. It observes; it holds no answers and judges nothing.

It is told a folder on its standard input, and reads `job.pickle` there. It appends a line of JSON
to `events.jsonl` for each thing it finishes, so that what it saw survives a kill.
"""

import builtins
import dataclasses
import faulthandler
import gc
import json
import os
import pickle
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from math_ai_agents.feedback import program
from math_ai_agents.feedback.confinement import PACKAGE, Confinement, confine, is_offered
from math_ai_agents.feedback.exercise import Probe
from math_ai_agents.feedback.observing import Failure, crash, observe, plain, seed, unloaded
from math_ai_agents.feedback.submission import Submission

MAX_FILE_BYTES = 16 * 2**20
MOST_NOTES = 5
MISSING = Failure("not-attempted", "was not found under that name")
OUT_OF_REACH = "the course's library, which is out of reach when a class is marked"


class Job(NamedTuple):
    """What the worker is to do. Its pickles come from the checker, never from a user's file."""

    work: Callable[..., Iterator[Any]]
    """The events, from the submission, each task's probes, and the submission's globals."""
    submission: Submission
    probes: Mapping[str, bytes]
    confinement: Confinement | None
    lifetime: float


def serve() -> None:
    """Do each job in a fork, and print a line when that has ended.

    A class then pays once for starting Python. This process never reads a job, so no fork inherits
    anything of another's.
    """
    for name in ("numpy", "math_ai_agents.feedback.search.trials"):
        import_module(name)
    while is_offered():
        gc.freeze()  # or else each fork's first collection would copy all this memory
        folder = input()
        if not os.fork():
            do(folder)
        os.wait()
        print(flush=True)


def do(folder: str) -> NoReturn:
    """Do the job in a folder, and end the process."""
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1):  # the pipes to the checker
            os.dup2(nowhere, stream)
        os.chdir(Path(folder, "scratch"))
        job = pickle.loads(Path(folder, "job.pickle").read_bytes())
        if sys.platform != "win32":
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with open(Path(folder, "events.jsonl"), "a", encoding="utf-8") as log:
            if job.confinement:
                confine(job.confinement, Path.cwd())
            # If the checker itself is killed, nobody else is left to stop an endless loop.
            faulthandler.dump_traceback_later(job.lifetime, exit=True)
            probes = {name: pickle.loads(each) for name, each in job.probes.items()}
            for event in job.work(job.submission, probes, _make_room(job)):
                print(json.dumps(event), file=log, flush=True)
    finally:
        os._exit(0)  # without waiting for threads that the learner's code left running


class _NoLibrary:
    """Says why the library cannot be imported, which Landlock's refusal would not."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == program.LIBRARY:
            raise ImportError(f"this is {OUT_OF_REACH}")


def _make_room(job: Job) -> dict[str, Any]:
    """Make the process look as if it had been started for the submission. Return its globals."""
    submission = job.submission
    for path, text in {**program.written_modules(submission.cells), **submission.helpers}.items():
        with suppress(OSError, ValueError):  # it then fails to import, and is reported
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text, encoding="utf-8")
    for name in [name for name in sys.modules if name.partition(".")[0] == program.LIBRARY]:
        del sys.modules[name]
    if job.confinement:
        sys.meta_path.insert(0, _NoLibrary())
        os.environ.update(HOME=os.getcwd(), TMPDIR=os.getcwd())
    else:
        sys.path += [*submission.import_from, str(PACKAGE.parent)]
    sys.path.append(os.getcwd())
    sys.dont_write_bytecode = True
    sys.argv = [submission.name]
    vars(builtins).update(dict.fromkeys(program.SHOWING, lambda *_, **__: None))
    seed()
    # Not named __main__, so its main block is skipped; in sys.modules, as dataclasses require.
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = submission.name
    return vars(module)


def observations(
    submission: Submission, probes: Mapping[str, Sequence[Probe]], namespace: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """`predictions` and `notes` once it is loaded, then `seen` or `failure` for each probe."""
    whole = [] if submission.functions else program.statements(submission.cells)
    needed = program.needed(whole, [*probes, "PREDICTIONS"])
    failures, uncopied = program.run(needed, namespace), []
    try:
        namespace.update(submission.live())
    except BaseException as error:
        uncopied = [crash(error)]
    skipped = [failures.get(each, each.code) for each in whole]
    notes = [f"Skipped: code that {each.text}." for each in skipped if isinstance(each, Failure)]
    if program.LIBRARY in sys.modules or any(each.imports_library for each in needed):
        notes.insert(
            0, f"Your functions use {OUT_OF_REACH}. Write them with Python and numpy alone."
        )
    yield {"predictions": _predictions(namespace.get("PREDICTIONS")), "notes": notes[:MOST_NOTES]}
    for name in probes:
        function = namespace.get(name)
        causes = [failures[each] for each in program.needed(whole, [name]) if each in failures]
        causes += uncopied
        for probe in probes[name]:
            seed()
            seen = MISSING if function is None else observe(probe, function)
            if not isinstance(seen, Failure):
                yield {"seen": seen}
                continue
            if causes and (seen is MISSING or seen.error == "NameError"):
                seen = unloaded(causes[0])
            yield {"failure": dataclasses.asdict(seen)}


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
