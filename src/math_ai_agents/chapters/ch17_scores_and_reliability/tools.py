"""Tool calls and their errors, and whether errors go with failure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from math_ai_agents.chapters.common.result_inputs import ScoredInputs
from math_ai_agents.interval import Interval
from math_ai_agents.results.by_task import ByTask, means_by
from math_ai_agents.results.results import ToolCalls


@dataclass(frozen=True)
class ToolUse:
    """How often an agent called a tool, and how often the call came back as an error."""

    agent: str
    tool: str
    calls: int
    errors: int


@dataclass(frozen=True)
class ErrorAssociation:
    """The scores of attempts with a tool error and without. It is no measure of cause."""

    agent: str
    attempts_with_error: int
    score_with_error: float
    score_without: float
    tasks_with_both: int
    within_task: Interval | None  # with an error less without, on the tasks that have both


def tool_use(agent: ByTask, calls: ToolCalls) -> list[ToolUse]:
    """The tools that the agent called, those with the most errors first."""
    own = np.isin(calls.attempt, agent.rows)
    tool = calls.tool.codes[own]
    made, errors = np.bincount(tool), np.bincount(tool, calls.erred[own])
    uses = [
        ToolUse(agent.agent, calls.tool.names[code], int(made[code]), int(errors[code]))
        for code in np.flatnonzero(made).tolist()
    ]
    return sorted(uses, key=lambda use: (-use.errors, -use.calls, use.tool))


def error_association(
    inputs: ScoredInputs, agent: ByTask, calls: ToolCalls
) -> Iterator[ErrorAssociation]:
    """Hard tasks bring both errors and failure, so attempts are also compared within a task."""
    erred = np.isin(agent.rows, calls.attempt[calls.erred])
    if erred.all() or not erred.any():
        return
    scores = inputs.scores[agent.rows]
    both = means_by(agent.task, erred) % 1 > 0
    within = None
    if both.any():
        with_error, without = (
            means_by(agent.task[kept], scores[kept])
            for kept in (both[agent.task] & erred, both[agent.task] & ~erred)
        )
        within = inputs.gain_interval(means_by(agent.unit[both], with_error - without))
    means = float(scores[erred].mean()), float(scores[~erred].mean())
    yield ErrorAssociation(agent.agent, int(erred.sum()), *means, int(both.sum()), within)
