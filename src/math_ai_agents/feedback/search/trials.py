"""Trying edits, likeliest first, until one gives the wanted observations or the time is up."""

import _thread
import ast
import gc
import math
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from types import FrameType, FunctionType
from typing import Any, NamedTuple

from math_ai_agents.feedback import program
from math_ai_agents.feedback.comparing import agree
from math_ai_agents.feedback.exercise import Probe, Runaway
from math_ai_agents.feedback.observing import Failure, observe, seed
from math_ai_agents.feedback.program import Statement, compiled
from math_ai_agents.feedback.search import expressions, statements
from math_ai_agents.feedback.search.sites import (
    ARRAY,
    LIST,
    NESTED,
    Change,
    Edit,
    Site,
    Source,
    Vocabulary,
    is_inert,
    sites,
    type_of,
    unused,
)
from math_ai_agents.feedback.submission import Submission

WHOLLY = ""  # the goal of being right; any other is that of losing one named mistake
UNMENDED = "unrecognised"  # no edit will do, but the function has only one line
TICK = 0.001 if hasattr(signal, "setitimer") else 0.02  # seconds between looks at the clock
SLOWER = 20  # than the tutor's own solution, before an edit is taken to loop for ever
MARGIN = 1.0  # after a repair, edits that cost this much more are tried too
MOST_PAIRED = 150  # edits of one line
SECOND_LOOK = 0.7  # seconds for those
CLOSE = 0.25  # a repair of another line that costs no more than this extra is as good


class Search(NamedTuple):
    """What to look for in one task."""

    goals: Sequence[tuple[str, Sequence[Any]]]
    """Each is a name, and an observation for each probe."""
    seen: Sequence[Any]
    tolerance: float
    probe_seconds: Sequence[float]
    share: float
    """Of the processor time, which a search that ends early passes on to the next."""


class Repair(NamedTuple):
    """Where an edit reached a goal. The edit itself never leaves this process."""

    cost: float
    cell: str
    line: int
    kind: str


def search_all(
    searches: Mapping[str, Search],
    submission: Submission,
    probes: Mapping[str, Sequence[Probe]],
    namespace: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    """Reports on each task: the best repairs for each goal, and a trait of the function.

    Each replaces the last on that task, so that an edit that cannot be stopped loses little.
    """
    warnings.simplefilter("ignore")
    alarm, end = _Alarm(), time.process_time()
    whole, live = program.statements(submission.cells), submission.live()
    for task, search in searches.items():
        end += search.share
        source, name = [], task
        if not live:
            needed = program.needed(whole, [task])
            failures = program.run(needed, namespace)
            source = [each for each in needed if each not in failures]
        elif isinstance(function := live[task], FunctionType):
            source = program.behind(function, whole, submission.origins)
            namespace, name = function.__globals__, function.__name__
        if source:
            gc.freeze()  # a collection of all that was imported would use up an edit's time
            trials = _Trials(search, probes[task], alarm, source, namespace, name)
            trait = trials.study()
            for repairs in trials.repairs(end):
                yield {"task": task, "trait": trait, "repairs": repairs}


class _Alarm:
    """Stops the learner's code once it has had its allowance of processor time."""

    def __init__(self) -> None:
        self.deadline = math.inf
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, self._look)
            signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        else:
            signal.signal(signal.SIGINT, self._look)
            threading.Thread(target=self._tick, daemon=True).start()

    def _tick(self) -> None:
        while True:
            time.sleep(TICK)
            _thread.interrupt_main()

    def _look(self, number: int, frame: FrameType | None) -> None:
        if time.process_time() > self.deadline and frame and frame.f_globals is not globals():
            raise Runaway("took too long")

    def within(self, seconds: float, work: Callable[..., Any], *arguments: Any) -> Any:
        self.deadline = time.process_time() + 2 * TICK + seconds
        try:
            return work(*arguments)
        except BaseException:
            return Failure("timeout", "was stopped")
        finally:
            self.deadline = math.inf


class _Trials:
    """One task's function, made again with one edit after another."""

    def __init__(
        self,
        search: Search,
        probes: Sequence[Probe],
        alarm: _Alarm,
        source: Sequence[Statement],
        namespace: dict[str, Any],
        name: str,
    ) -> None:
        self.search, self.probes, self.alarm = search, probes, alarm
        self.namespace, self.name = namespace, name
        self.codes: dict[Statement, Any] = {
            each: each.code
            for each in source
            if not isinstance(each.node, ast.Import | ast.ImportFrom)
        }
        self.draws = any("random" in ast.unparse(each.node) for each in source)
        self.types: dict[str, set[str]] = {}
        self.allowance = [SLOWER * seconds for seconds in search.probe_seconds]
        self.loading = 1.0
        self.enough = math.inf  # the highest cost still worth trying
        # Most edits leave the fault in, so the probes that show it come first.
        right = search.goals[0][1]
        passed = [agree(a, b, search.tolerance) for a, b in zip(search.seen, right, strict=False)]
        self.order = sorted(range(len(probes)), key=lambda i: i >= len(passed) or passed[i])

    def make(self, codes: Mapping[Statement, Any]) -> Any:
        def load() -> Any:
            for code in codes.values():
                exec(code, self.namespace)
            return self.namespace[self.name]

        return self.alarm.within(self.loading, load)

    def observe(self, function: Any, index: int, patience: float) -> Any:
        if self.draws:
            seed()
        seconds = patience * (TICK + self.allowance[index])
        return self.alarm.within(seconds, observe, self.probes[index], function)

    def study(self) -> str:
        """Run the code as it is, to learn its variables' types and its speed.

        Return whether its first wrong result is `random`, or comes of something `remembered`.
        """
        started = time.process_time()
        self.make(self.codes)
        self.loading = 3 * (time.process_time() - started)
        first, tolerance = self.order[0], self.search.tolerance
        alone = []
        for _ in range(2):
            started = time.process_time()
            alone.append(self.observe(self.make(self.codes), first, 20))
        if not isinstance(alone[0], Failure):
            self.allowance[first] = max(self.allowance[first], 3 * (time.process_time() - started))
        for index in dict.fromkeys([first, len(self.probes) - 1, *self.order[1:3]]):
            function = self.make(self.codes)
            sys.setprofile(self._note_types)
            self.observe(function, index, 5)
            sys.setprofile(None)
        self._note(self.namespace)
        if agree(self.search.seen[first], alone[0], tolerance) or "nan" in repr(alone):
            return ""
        if any(isinstance(each, Failure) for each in alone):
            return ""
        return "remembered" if agree(alone[0], alone[1], tolerance) else "random"

    def _note_types(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "return" and frame.f_globals is self.namespace:
            self._note(frame.f_locals)

    def _note(self, variables: Mapping[str, Any]) -> None:
        for name, value in variables.items():
            types = self.types.setdefault(name, set())
            types.add(kind := type_of(sys.exit if isinstance(value, type(sys)) else value))
            if kind in (LIST, ARRAY) and isinstance(value, Mapping | Sequence | Iterable):
                items = value.values() if isinstance(value, Mapping) else value
                if hasattr(value, "__len__") and type_of(next(iter(items), [])) in (LIST, ARRAY):
                    types.add(NESTED)

    def repairs(self, end: float) -> Iterator[dict[str, list[Repair]]]:
        """For each goal reached so far, the likeliest repair, then any as likely elsewhere."""
        yield self._only_line()
        found: dict[str, list[Repair]] = {}
        named = {name for name, _ in self.search.goals} - {WHOLLY}
        if self._goal_reached(self.codes) is not None:  # its fault depends on the probes' order
            return
        for edit, statement, module in self._edits():
            if time.process_time() > end:
                break
            goal = None
            with suppress(SyntaxError, ValueError, TypeError), _applied(edit.changes):
                code = compiled(module, statement.cell)
                goal = self._goal_reached(self.codes | {statement: code})
                idle = len(unused(module)) if goal is not None else 0
            if goal is not None:
                # A repair that leaves a variable idle has only worked round the fault.
                cost = edit.cost + 1.5 * max(0, idle - len(unused(module)))
                found.setdefault(goal, []).append(
                    Repair(cost, statement.cell, edit.line, edit.kind)
                )
                if goal == WHOLLY:
                    self.enough = min(self.enough, cost + MARGIN)
                    end = min(end, time.process_time() + SECOND_LOOK)
                elif named <= set(found):
                    self.enough = min(
                        self.enough, max(min(each).cost for each in found.values()) + MARGIN
                    )
                yield {goal: _best(each) for goal, each in found.items()}

    def _only_line(self) -> dict[str, list[Repair]]:
        match [*self.codes]:
            case [Statement(cell, ast.FunctionDef(body=[*before, only]))]:
                if all(map(is_inert, before)) and only.lineno == only.end_lineno:
                    return {UNMENDED: [Repair(0, cell, only.lineno, "several")]}
        return {}

    def _edits(self) -> Iterator[tuple[Edit, Statement, ast.Module]]:
        """Edits by rising cost, up to `enough`. A round is made only when it is reached."""
        global_names = sorted({name for each in self.codes for name in each.makes} & {*self.types})
        places = []
        latest = {getattr(each.node, "name", each): each for each in self.codes}
        for statement in latest.values():
            module = ast.Module([statement.node], [])
            # A global that is being made still holds what the last trial left in it.
            recursive = isinstance(statement.node, ast.FunctionDef)
            seen = [name for name in global_names if recursive or name not in statement.makes]
            words = Vocabulary(statement.node, self.types, seen)
            places.append((statement, module, sites(module, words)))
        waiting: list[tuple[Edit, Statement, ast.Module]] = []
        for number, below in enumerate((2.5, 4, 8, math.inf)):
            for statement, module, found in places:
                waiting += [(edit, statement, module) for edit in _round(number, found)]
            waiting.sort(key=lambda each: -each[0].cost)
            while waiting and waiting[-1][0].cost <= min(below, self.enough):
                yield waiting.pop()
            if self.enough <= below:
                return

    def _goal_reached(self, codes: Mapping[Statement, Any]) -> str | None:
        function, goals = self.make(codes), self.search.goals
        for passed, index in enumerate(self.order):
            seen = self.observe(function, index, 1 + 3 * passed)
            goals = [each for each in goals if agree(seen, each[1][index], self.search.tolerance)]
            if not goals:
                return None
        return goals[0][0]


def _round(number: int, found: Sequence[Site]) -> Iterator[Edit]:
    if number == 3:
        yield from _pairs(_round(0, found))
        return
    lines = [site for site in found if statements.is_line(site)]
    of_expression = (expressions.alterations, expressions.surroundings, expressions.omissions)
    for site in found:
        # Renaming a global would reach beyond this trial.
        stores = isinstance(getattr(site.node, "ctx", None), ast.Store)
        if isinstance(site.node, ast.expr) and (lines or not stores):
            yield from of_expression[number](site)
    for site in lines:
        if number == 0:
            yield from statements.alterations(site)
        else:
            yield from (statements.surroundings, statements.omissions)[number - 1](site, lines)


def _pairs(edits: Iterable[Edit]) -> Iterator[Edit]:
    """Two of the likeliest edits at once, in one line."""
    by_line: dict[int, list[Edit]] = {}
    for edit in edits:
        if edit.cost <= 1.5:
            by_line.setdefault(edit.line, []).append(edit)
    for line, found in by_line.items():
        for a, b in combinations(found[:MOST_PAIRED], 2):
            if a.changes[0][:3] != b.changes[0][:3]:
                yield Edit(6 + a.cost + b.cost, "several", line, [*a.changes, *b.changes])


def _best(repairs: Sequence[Repair]) -> list[Repair]:
    by_line: dict[tuple[str, int], Repair] = {}
    for repair in sorted(repairs):
        if repair.cost <= min(repairs).cost + CLOSE:
            by_line.setdefault((repair.cell, repair.line), repair)
    return list(by_line.values())


@contextmanager
def _applied(changes: Sequence[Change]) -> Iterator[None]:
    """The tree has the changes for as long as this lasts."""
    undo = []
    try:
        for change in changes:
            new = change.value
            new = ast.parse(new, mode="eval").body if isinstance(new, Source) else new
            undo.append((change, _swap(change, new)))
        yield
    finally:
        for change, old in reversed(undo):
            _swap(change, old)


def _swap(change: Change, value: Any) -> Any:
    old = getattr(change.node, change.field)
    if change.position is None:
        setattr(change.node, change.field, value)
        return old
    old[change.position], value = value, old[change.position]
    return value
