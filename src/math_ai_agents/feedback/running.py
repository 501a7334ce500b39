"""Running a submission in a process and a scratch folder of its own, within limits.

Whatever that process reports may be the submission's own writing. So it is read as plain data,
and it earns marks only by holding right answers, which the process is never given.
"""

import json
import os
import pickle
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from math_ai_agents.feedback import exercises
from math_ai_agents.feedback.confinement import PACKAGE, Confinement
from math_ai_agents.feedback.exercise import Function, Task
from math_ai_agents.feedback.observing import KINDS, WAITING, Failure, plain, unloaded
from math_ai_agents.feedback.search.trials import Search, search_all
from math_ai_agents.feedback.submission import Submission
from math_ai_agents.feedback.worker import MOST_NOTES, Job, observations
from math_ai_agents.processes import end_tree, new_mark

TASK_SECONDS = 3.0  # of processor time, so that a busy machine fails nobody
LOADING_FACTOR = 2  # loading the file gets this many tasks' time, for its imports
CLOCK_FACTOR = 4  # code that waits uses no processor time, so the clock has a limit too
SEARCH_START_SECONDS = 0.6
MAX_MEMORY_BYTES = 2**30
MOST_REPORTS = 1000
MAX_MESSAGE = 500  # characters

# The worker's packages are empty shells, since the real ones import right answers.
_START = """
import pathlib, sys, types
package = pathlib.Path(sys.argv[1])
for name, path in ((package.name, package), (package.name + ".feedback", package / "feedback")):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [str(path)]
from math_ai_agents.feedback import worker
worker.serve() if sys.argv[2] == "serve" else worker.do(input())
"""
_ENVIRONMENT = {
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8:surrogateescape",
    "PYTHONUTF8": "1",
}
# All that a confined submission learns of the instructor's environment.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)

Stages = Sequence[tuple[int, float]]  # a number of events, and the seconds that they may take


@dataclass
class Observations:
    """What was seen of a submission."""

    tasks: dict[Task, list[Any]] = field(default_factory=dict)
    """For each task, an observation for each probe, up to the one that had to be stopped."""
    predictions: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@cache
def pickled_probes(task: Task) -> bytes:
    """A task's probes with the code that they use, but without the module that holds answers."""
    cloudpickle.register_pickle_by_value(exercises)
    return cloudpickle.dumps(list(task.probes))


class _Worker:
    """A worker's process, with all that it starts.

    A confined job can leave no process behind, so one worker serves many, each in a fork. For any
    other job the worker is started afresh, and ended after it.
    """

    def __init__(self, confined: bool, folder: Path) -> None:
        self.confined, self.mark = confined, new_mark()
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        inherited["PYTHONUSERBASE"] = site.getuserbase()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, PACKAGE, "serve" if confined else "do"],
            bufsize=0,
            cwd=folder,
            env={**(inherited if confined else os.environ), **_ENVIRONMENT, **self.mark},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.is_idle = False

    def do(self, folder: Path) -> None:
        """Return when the job in the folder has ended, however it did."""
        assert self.process.stdin and self.process.stdout
        with suppress(OSError, ValueError):  # the worker has been ended
            self.process.stdin.write(os.fsencode(folder) + b"\n")
            self.is_idle = self.confined and bool(self.process.stdout.readline())
        if not self.is_idle:
            self.process.wait()

    def usage(self) -> tuple[float, int]:
        """Processor seconds and bytes of memory."""
        cpu, memory = 0.0, 0
        with suppress(psutil.Error):
            process = psutil.Process(self.process.pid)
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.Error):
                    times = member.cpu_times()
                    cpu += times.user + times.system
                    memory += member.memory_info().rss
        return cpu, memory

    def end(self) -> None:
        with self.process:
            end_tree(self.process, self.mark)


class Runner:
    """The limits under which submissions run. Setting `cancelled` stops them all."""

    def __init__(self, seconds: float, confinement: Confinement | None) -> None:
        self.seconds, self.confinement = seconds, confinement
        self.cancelled = threading.Event()
        self._idle: list[_Worker] = []

    def close(self) -> None:
        """End the workers that are waiting for a job."""
        for worker in self._idle:
            worker.end()

    def can_run(self) -> bool:
        """Whether a worker gets as far as a submission, as one that cannot be confined does not."""
        return bool(self._run(observations, Submission(""), [], [(1, TASK_SECONDS)])[0])

    def observe(self, tasks: Sequence[Task], submission: Submission) -> Observations:
        """Observe every task. When one brings its process down, a fresh one takes over the rest."""
        found, waiting = Observations(), list(tasks)
        while waiting:
            stages = [(1, self.seconds * LOADING_FACTOR)]
            stages += [(len(task.probes), self.seconds) for task in waiting]
            events, ending = self._run(observations, submission, waiting, stages)
            try:
                found.predictions = dict(plain(events[0]["predictions"]))
                found.notes = [str(each)[:MAX_MESSAGE] for each in events[0]["notes"][:MOST_NOTES]]
            except _MALFORMED:
                found.tasks |= {task: [unloaded(ending)] for task in waiting}
                break
            seen: list[Any] = []
            with suppress(*_MALFORMED):
                seen.extend(map(_observation, events[1:]))
            while waiting:
                count = len((task := waiting.pop(0)).probes)
                found.tasks[task], seen = seen[:count], seen[count:]
                if len(found.tasks[task]) < count:
                    found.tasks[task].append(ending)
                    break
        return found

    def search(self, searches: Mapping[Task, Search], submission: Submission) -> dict[str, Any]:
        """The line search's last report on each task that it reached."""
        seconds = sum(each.share for each in searches.values()) + SEARCH_START_SECONDS
        work = partial(search_all, {task.name: search for task, search in searches.items()})
        events, _ = self._run(work, submission, list(searches), [(MOST_REPORTS, seconds)])
        return {str(each.get("task")): each for each in events if isinstance(each, dict)}

    def _run(
        self, work: Function, submission: Submission, tasks: Sequence[Task], stages: Stages
    ) -> tuple[list[Any], Failure]:
        """One job's events, and why it ended, should that have been too soon."""
        with tempfile.TemporaryDirectory(prefix="maa-check-", ignore_cleanup_errors=True) as name:
            folder = Path(name).resolve()
            scratch, log = folder / "scratch", folder / "events.jsonl"
            scratch.mkdir()
            log.touch()
            if self.confinement:  # where the instructor keeps it is none of its business
                submission = replace(
                    submission, name=str(scratch / "submission.py"), import_from=()
                )
            probes = {task.name: pickled_probes(task) for task in tasks}
            lifetime = (sum(seconds for _, seconds in stages) + 1) * CLOCK_FACTOR
            job = Job(work, submission, probes, self.confinement, lifetime)
            (folder / "job.pickle").write_bytes(pickle.dumps(job))
            try:
                worker = self._idle.pop()
            except IndexError:
                worker = _Worker(bool(self.confinement), scratch)
            try:
                ending = self._watch(worker, log, stages)
            finally:
                if worker.is_idle:
                    self._idle.append(worker)
                else:
                    worker.end()
            events = []
            with suppress(OSError, *_MALFORMED):  # a kill can cut the last line short
                for line in log.read_bytes().splitlines()[: sum(count for count, _ in stages)]:
                    events.append(json.loads(line))
            return events, ending

    def _watch(self, worker: _Worker, log: Path, stages: Stages) -> Failure:
        """Have the job done, and wait until it ends or passes a limit."""
        worker.is_idle = False
        doing = threading.Thread(target=worker.do, args=[log.parent], daemon=True)
        doing.start()
        milestones = list(accumulate(count for count, _ in stages))[:-1]
        stage, finished, clock_at_start, cpu_at_start = -1, 0, 0.0, 0.0
        with open(log, "rb") as events:
            while True:
                doing.join(0.1)
                if self.cancelled.is_set() or not doing.is_alive():
                    return Failure("crash", "ended the Python process")
                cpu, memory = worker.usage()
                finished += events.read().count(b"\n")
                reached = sum(finished >= milestone for milestone in milestones)
                if reached > stage:
                    stage, clock_at_start, cpu_at_start = reached, time.monotonic(), cpu
                allowed = stages[stage][1]
                if memory > MAX_MEMORY_BYTES:
                    return Failure("crash", f"used more than {MAX_MEMORY_BYTES >> 20} MB of memory")
                clock = time.monotonic() - clock_at_start
                if cpu - cpu_at_start > allowed or clock > allowed * CLOCK_FACTOR:
                    why = WAITING if cpu - cpu_at_start < allowed / 10 else ""
                    return Failure("timeout", f"was still running after {allowed:g} s", why)


def _observation(event: Any) -> Any:
    if "seen" in event:
        return plain(event["seen"])
    kind, text, error = (str(event["failure"][key]) for key in ("kind", "text", "error"))
    return Failure(KINDS[KINDS.index(kind)], text[:MAX_MESSAGE], error[:MAX_MESSAGE])
