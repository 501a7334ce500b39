"""`compare`: a candidate against a baseline, task by task."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from math_ai_agents.chapters.common.reruns import refuse_rerun_failures
from math_ai_agents.chapters.common.result_inputs import SIZES, Name, ResultInputs
from math_ai_agents.chapters.common.result_wording import data_notes, quoted
from math_ai_agents.errors import InputError, listed
from math_ai_agents.experiments.constructed_results import ConstructedAgent
from math_ai_agents.interval import Interval
from math_ai_agents.methods.betting import betting_interval
from math_ai_agents.reports.inputs import Slider
from math_ai_agents.reports.wording import counted
from math_ai_agents.results.by_task import ByTask, by_agent, shared_tasks, shuffled, shuffled_units
from math_ai_agents.values import Bools, Floats

Requirement = Literal["better", "not-worse"]
Verdict = Literal["better", "worse", "equivalent", "undecided"]

_PROJECTED = [*range(1, 10), *(two * 10**power for power in range(6) for two in range(10, 100))]
_MOST_VALUES = 2000  # so many quantiles stand for a sample of more distinct differences
_POWER_Z = 0.8416  # a normal draw is below this four times in five


class CompareInputs(ResultInputs):
    constructing = ("success", "gain")
    made_for = {"results": (*constructing, *SIZES, "margin", "sequential", "require")}  # noqa: RUF012

    baseline: Name | None = Field(
        None, description="The agent to beat. With two agents, by default the first."
    )
    candidate: Name | None = Field(None, description="The new agent.")
    margin: float | None = Field(
        None, gt=0, le=1e12, description="A difference too small to matter, in units of score."
    )
    sequential: bool = Field(
        False, description="Whether the answer must stay valid however often you look."
    )
    require: Requirement | None = Field(
        None, description="What the candidate must be shown to be, to pass a release gate."
    )
    planned_tasks: list[Name] | None = Field(
        None, description="All the benchmark's tasks, so that those to come can be shuffled."
    )
    success: float | None = Field(
        None, ge=0, le=1, description="Constructed: the baseline's true score."
    )
    gain: Annotated[float, Slider(-0.1, 0.2, 0.01)] = Field(
        0, ge=-1, le=1, description="Constructed: how much better the candidate truly is."
    )

    def bar(self, requirement: Requirement | None) -> float:
        """What the difference must be shown to exceed."""
        return -(self.margin or 0) if requirement == "not-worse" else 0

    def constructed_agents(self) -> list[ConstructedAgent]:
        assert self.success is not None
        improved = min(1.0, max(0.0, self.success + self.gain))
        return [ConstructedAgent("old", self.success), ConstructedAgent("new", improved)]


@dataclass(frozen=True)
class Side:
    """One of the two agents, on the tasks that both ran."""

    agent: str
    score: float
    attempts: int
    unscored: int
    mean_cost: float | None


@dataclass(frozen=True, slots=True)
class Change:
    """A task on which the two agents' mean scores differ."""

    task: str
    baseline: float
    candidate: float


@dataclass(frozen=True)
class Comparison:
    """What `compare` finds."""

    verdict: Verdict
    difference: Interval  # candidate less baseline, on new tasks like these
    not_worse: bool  # shown to lose less than the margin, or nothing if there is no margin
    passed: bool | None  # whether what `require` asks was shown; None if nothing was asked
    in_sorted_order: bool  # with `sequential`: they ran down a sorted list, so nothing is shown
    baseline: Side
    candidate: Side
    tasks: int
    wins: int
    losses: int
    ties: int
    tasks_needed: int | None  # how many more would likely settle it; None if no number would
    changed_tasks: tuple[Change, ...]  # the worst loss first, and the best win last
    next_tasks: tuple[str, ...]  # with `sequential`: those still to run, in a random order
    unshared_tasks: tuple[str, ...]
    notes: tuple[str, ...]


def _two_agents(inputs: CompareInputs) -> tuple[ByTask, ByTask]:
    """The baseline's attempts and the candidate's."""
    results = inputs.attempts
    names, asked = results.agent.names, {"baseline": inputs.baseline, "candidate": inputs.candidate}
    if len(names) == 1:
        raise InputError(
            f"{listed(results.source.names, 3)}: all the attempts are by one agent, "
            f"{listed(names)}. Give a file for each of two agents, or an `agent` column. "
            f"{' '.join(results.notes)}".rstrip()
        )
    named = {
        role: results.agent_number(name, role) for role, name in asked.items() if name is not None
    }
    if len(names) > 2 and len(named) < 2:
        raise InputError(
            f"There are {len(names)} agents: {listed(names)}. Choose two with --baseline and "
            "--candidate, or rank them all with `maa score`."
        )
    baseline = named.get("baseline", 1 - named.get("candidate", 1))
    candidate = named.get("candidate", 1 - baseline)
    if baseline == candidate:
        raise InputError("baseline and candidate: found one agent twice; expected two.")
    agents = by_agent(results)
    return agents[baseline], agents[candidate]


def difference_interval(inputs: CompareInputs, differences: Floats, counts: Any = None) -> Interval:
    """The interval for a fixed number of tasks, or the one that allows any number of looks."""
    if not inputs.sequential:
        return inputs.gain_interval(differences, counts)
    span = inputs.span
    unit = betting_interval((differences / span).clip(-1, 1), inputs.confidence, counts)
    return Interval(span * unit.estimate, span * unit.lower, span * unit.upper)


def shuffled_differences(inputs: CompareInputs) -> Floats:
    """Each unit's difference, in the random order that `next_tasks` follows."""
    whole = _two_agents(inputs)
    baseline, candidate = (agent.only(shared_tasks(whole)) for agent in whole)
    gains = candidate.task_means(inputs.scores) - baseline.task_means(inputs.scores)
    return baseline.unit_means(gains)[shuffled_units(baseline, inputs.seed)]


def _verdict(difference: Interval, margin: float | None) -> Verdict:
    """All verdicts are read from one interval, so any is wrong only when that interval is."""
    if difference.lower > 0:
        return "better"
    if difference.upper < 0:
        return "worse"
    if margin and -margin < difference.lower and difference.upper < margin:
        return "equivalent"
    return "undecided"


def _tasks_needed(inputs: CompareInputs, differences: Floats) -> int | None:
    """How many more would bring a verdict four times in five, if those seen are typical."""
    mean, spread, seen = differences.mean(), differences.std(), len(differences)
    values, counts = np.unique(differences, return_counts=True)
    if len(values) > _MOST_VALUES:
        values = np.quantile(differences, (np.arange(_MOST_VALUES) + 0.5) / _MOST_VALUES)
        counts = np.ones(_MOST_VALUES, np.int64)
    shares = np.append(0, counts.cumsum() / counts.sum())

    def settles(more: int) -> bool:
        size = seen + more
        interval = difference_interval(inputs, values, np.diff(np.round(size * shares)))
        luck = _POWER_Z * spread / np.sqrt(size)
        below = mean - (interval.estimate - interval.lower) - luck
        above = mean + (interval.upper - interval.estimate) + luck
        return _verdict(Interval(mean, below, above), inputs.margin) != "undecided"

    enough = bisect_left(_PROJECTED, True, key=settles)
    return _PROJECTED[enough] if enough < len(_PROJECTED) else None


def _next_tasks(inputs: CompareInputs, shared: Bools, unshared: Sequence[str]) -> Iterator[str]:
    """The tasks of one group stay together."""
    results = inputs.attempts
    done = set(results.task_names(shared))
    waiting = sorted({*unshared, *(name.strip() for name in inputs.planned_tasks or ())} - done)
    units = (results.unit.names[code] for code in results.unit_of_task.tolist())
    unit_of = dict(zip(results.task.names, units, strict=True))
    order = shuffled([unit_of.get(task, task) for task in waiting], inputs.seed)
    return (waiting[place] for place in order.tolist())


def _list_run_from_the_top(inputs: CompareInputs, done: Sequence[str]) -> list[str]:
    """The list of tasks, if those run so far are just its first, and not in our random order."""
    listing = list(inputs.planned_tasks or inputs.attempts.task.names)
    top = inputs.sequential and 1 < len(done) < len(listing) and {*listing[: len(done)]} == {*done}
    return listing if top and shuffled(listing, inputs.seed)[: len(done)].max() >= len(done) else []


def _with_numbers_in_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _skipped_count_against(inputs: CompareInputs, baseline: ByTask, candidate: ByTask) -> Interval:
    """The difference on all the baseline's tasks, with the lowest score for any left out."""
    after = np.full(len(candidate.ran), float(inputs.score_range[0]))
    after[candidate.ran] = candidate.task_means(inputs.scores)
    differences = after[baseline.ran] - baseline.task_means(inputs.scores)
    return difference_interval(inputs, baseline.unit_means(differences))


def _side(inputs: CompareInputs, agent: ByTask) -> Side:
    cost = agent.mean_of(inputs.attempts.cost)
    return Side(agent.agent, agent.score(inputs.scores), len(agent.rows), agent.unscored, cost)


def compared(inputs: CompareInputs) -> Comparison:
    """`compare`, from checked inputs."""
    results, span = inputs.attempts, inputs.span
    if inputs.margin and inputs.margin >= span:
        raise InputError(
            f"margin: found {inputs.margin:g}, but scores can differ by only {span:g}, so anything "
            f"would pass. One percentage point is {span / 100:g}."
        )
    if inputs.planned_tasks and not inputs.sequential:
        raise InputError("planned_tasks: an order for the tasks to come needs --sequential.")
    whole = _two_agents(inputs)
    shared = shared_tasks(whole)
    baseline, candidate = (agent.only(shared) for agent in whole)
    before, after = baseline.task_means(inputs.scores), candidate.task_means(inputs.scores)
    refuse_rerun_failures(whole, *inputs.score_range)
    gains = np.where(abs(after - before) > 1e-12 * span, after - before, 0)
    differences = baseline.unit_means(gains)
    difference = difference_interval(inputs, differences)
    names, unshared = results.task_names(shared), results.task_names(whole[0].ran ^ whole[1].ran)
    notes, passed, in_sorted_order = list(data_notes(inputs, whole)), None, False
    if listing := _list_run_from_the_top(inputs, names):
        in_sorted_order = listing in (sorted(listing), sorted(listing, key=_with_numbers_in_order))
        doubt = "That list is sorted, so" if in_sorted_order else "Unless you shuffled that list,"
        notes.insert(
            0,
            f"The tasks that both ran are simply the first {len(names):,} on the list. {doubt} "
            "they are no random sample, and the interval does not hold.",
        )
    if inputs.require:
        passed = difference.lower > inputs.bar(inputs.require) and not in_sorted_order
        skipped = np.count_nonzero(whole[0].ran & ~shared)
        if passed and skipped and not inputs.sequential:
            passed = _skipped_count_against(inputs, *whole).lower > inputs.bar(inputs.require)
            notes.append(
                f"For the gate, the {counted(int(skipped), 'task')} that {quoted(candidate.agent)} "
                "did not run got the lowest score, so that skipping a task cannot help it pass."
            )
    verdict: Verdict = _verdict(difference, inputs.margin)
    needed = _tasks_needed(inputs, differences) if verdict == "undecided" else 0
    if in_sorted_order:
        verdict, needed = "undecided", None
    changed = np.flatnonzero(gains)[np.argsort(gains[gains != 0], kind="stable")]
    changes = (
        map(names.__getitem__, changed.tolist()),
        before[changed].tolist(),
        after[changed].tolist(),
    )
    return Comparison(
        verdict=verdict,
        difference=difference,
        not_worse=difference.lower > inputs.bar("not-worse") and not in_sorted_order,
        passed=passed,
        in_sorted_order=in_sorted_order,
        baseline=_side(inputs, baseline),
        candidate=_side(inputs, candidate),
        tasks=len(gains),
        wins=int(np.sum(gains > 0)),
        losses=int(np.sum(gains < 0)),
        ties=int(np.sum(gains == 0)),
        tasks_needed=needed,
        changed_tasks=tuple(map(Change, *changes)),
        next_tasks=tuple(_next_tasks(inputs, shared, unshared)) if inputs.sequential else (),
        unshared_tasks=tuple(unshared),
        notes=tuple(notes),
    )


def compare(
    results: Any,
    baseline: str | None = None,
    candidate: str | None = None,
    *,
    margin: float | None = None,
    sequential: bool = False,
    require: Requirement | None = None,
    planned_tasks: Sequence[str] | None = None,
    confidence: float = 0.95,
    score_range: tuple[float, float] = (0, 1),
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Whether the candidate is better than the baseline, on new tasks like those that both ran.

    `results` is as for `score`. The number of tasks must have been fixed in advance, unless
    `sequential` is set: then you may look after every task, if they are run in a random order.
    """
    return compared(CompareInputs.of(locals()))
