"""An agent's attempts gathered by task, and its tasks by unit of evidence."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.results.results import Results
from math_ai_agents.values import Bools, Floats, Ints


def means_by(codes: Ints, values: Floats | Bools) -> Floats:
    """The mean of the values with each code that occurs, in the order of the codes."""
    counts = np.bincount(codes)
    return np.bincount(codes, values)[counts > 0] / counts[counts > 0]


@dataclass(frozen=True, eq=False)
class ByTask:
    """Some rows of `results`, all of one agent. Tasks are in the order of their codes."""

    results: Results
    rows: Ints

    @cached_property
    def agent(self) -> str:
        return self.results.agent[self.rows[0]]

    @cached_property
    def ran(self) -> Bools:
        """Whether it attempted each task of the results."""
        task = self.results.task
        return np.bincount(task.codes[self.rows], minlength=len(task.names)) > 0

    @cached_property
    def task(self) -> Ints:
        """Each attempt's place among the tasks that this agent ran."""
        return (self.ran.cumsum() - 1)[self.results.task.codes[self.rows]]

    @cached_property
    def trials(self) -> Ints:
        return np.bincount(self.task)

    @cached_property
    def unit(self) -> Ints:
        """The code of each task's unit of evidence."""
        return self.results.unit_of_task[self.ran]

    @cached_property
    def weights(self) -> Floats:
        """Each task's share of the score: units weigh the same, and so do the tasks in one."""
        sizes = np.bincount(self.unit)
        return 1 / (sizes[self.unit] * np.count_nonzero(sizes))

    @property
    def unscored(self) -> int:
        """How many of its attempts crashed or have no score."""
        return int(np.isnan(self.results.score[self.rows]).sum())

    def unit_means(self, by_task: Floats) -> Floats:
        """Each unit's mean of a number for each task."""
        return means_by(self.unit, by_task) if self.results.group else by_task

    def task_means(self, column: Floats) -> Floats:
        """Each task's mean of a column of the results."""
        return np.bincount(self.task, column[self.rows]) / self.trials

    def score(self, scores: Floats) -> float:
        """The mean over units of evidence."""
        return float(self.weights @ self.task_means(scores))

    def mean_of(self, column: Floats | None) -> float | None:
        """The mean over the attempts that have a value in an optional column."""
        known = np.empty(0) if column is None else column[self.rows]
        known = known[~np.isnan(known)]
        return float(known.mean()) if len(known) else None

    def only(self, tasks: Bools) -> "ByTask":
        """The attempts at some of the results' tasks."""
        return ByTask(self.results, self.rows[tasks[self.results.task.codes[self.rows]]])


def by_agent(results: Results) -> list[ByTask]:
    """Each agent's attempts, in the order of `results.agent.names`."""
    rows = np.argsort(results.agent.codes.astype(np.uint16), kind="stable")  # a radix sort
    ends = np.bincount(results.agent.codes).cumsum()[:-1]
    return [ByTask(results, part) for part in np.split(rows, ends)]


def shared_tasks(agents: Sequence[ByTask]) -> Bools:
    """The tasks that all these agents ran. There must be one."""
    shared = agents[0].ran
    for position, agent in enumerate(agents):
        if not (shared & agent.ran).any():
            results, others = agent.results, agents[:position]
            examples = (listed(results.task_names(ran), 2) for ran in (agent.ran, shared))
            raise InputError(
                f"{results.source[agent.rows[0]]}: the agent {shown(agent.agent)} has no task in "
                f"common with {listed(each.agent for each in others)} "
                f"({results.source[others[0].rows[0]]}). Its tasks have names like "
                f"{' and theirs like '.join(examples)}. Are these results of one benchmark?"
            )
        shared = shared & agent.ran
    return shared


def shuffled_units(agent: ByTask, seed: int) -> Ints:
    """The places of an agent's units, in the order of `shuffled`."""
    names, units = agent.results.unit.names, np.flatnonzero(np.bincount(agent.unit))
    return shuffled([names[unit] for unit in units.tolist()], seed)


def shuffled(names: Sequence[str], seed: int) -> Ints:
    """Positions in a random order, in which two names stand the same way whatever else is there."""
    keys = b"".join(
        hashlib.blake2b(f"{seed} {name}".encode(errors="replace"), digest_size=8).digest()
        for name in names
    )
    return np.argsort(np.frombuffer(keys, ">u8"), kind="stable")
