"""`Results`: every attempt of some agents at some tasks, as checked columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.values import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of names: row i is called `names[codes[i]]`."""

    names: Sequence[str]
    codes: Ints

    @staticmethod
    def all(name: str, rows: int) -> "Labels":
        """One name in every row."""
        return Labels((name,), np.zeros(rows, np.int64))

    def __getitem__(self, row: int) -> str:
        return self.names[self.codes[row]]

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True, eq=False)
class ToolCalls:
    """A row for each call: the row of the attempt that made it, the tool, and whether it erred."""

    attempt: Ints
    tool: Labels
    erred: Bools


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """A row for each attempt. `load_results` makes one; names are in order of first appearance.

    A number that an attempt lacks is NaN, and a column that every attempt lacks is None.
    No text of a transcript is kept.
    """

    agent: Labels
    task: Labels
    score: Floats
    trial: Floats  # orders a task's attempts: its number, or 0 where rows are in order
    source: Labels = field(compare=False)  # the file that each row came from
    group: Labels | None = None  # tasks that stand or fall together; one group for each task
    cost: Floats | None = None
    steps: Floats | None = None
    judge: Floats | None = None
    cost_unit: str = ""  # such as "tokens"; empty if the file does not say
    tools: ToolCalls | None = None
    notes: Sequence[str] = ()  # what was not read, and what the readers assumed

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        agents, tasks = len(self.agent.names), len(self.task.names)
        return f"Results(attempts={len(self)}, agents={agents}, tasks={tasks})"

    @property
    def unit(self) -> Labels:
        """The unit of evidence of each attempt: its group if there are groups, or else its task."""
        return self.group or self.task

    @cached_property
    def unit_of_task(self) -> Ints:
        """For each task, the code of its unit."""
        codes = np.empty(len(self.task.names), np.int64)
        codes[self.task.codes] = self.unit.codes
        return codes

    def task_names(self, chosen: Bools) -> list[str]:
        """The names of the tasks that are chosen."""
        return [self.task.names[code] for code in np.flatnonzero(chosen).tolist()]

    def agent_number(self, name: str, where: str) -> int:
        """The code of the agent that the input `where` names."""
        if name not in self.agent.names:
            hint = nearest(name, self.agent.names)
            raise InputError(f"{where}: there is no agent {shown(name)}. {hint}")
        return self.agent.names.index(name)

    def place(self, row: int) -> str:
        """An attempt, as a message names it."""
        return f"{self.source[row]}: task {shown(self.task[row])}"

    def scores_within(self, low: float, high: float) -> Floats:
        """The scores, with `low` for an attempt that has none. One out of range is refused."""
        outside = np.flatnonzero((self.score < low) | (self.score > high))
        if len(outside):
            found = str(self.score[outside[0]]).removesuffix(".0")  # 1.0000001 is not shown as 1
            raise InputError(
                f"{self.place(outside[0])} has the score {found}, outside "
                f"{low:g} to {high:g}. Declare the lowest and highest possible scores with "
                "--range LOW HIGH (`score_range` in Python)."
            )
        return np.where(np.isnan(self.score), low, self.score)
