"""What chapters 17 to 19 say and draw alike about a set of results."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from math_ai_agents.chapters.common.result_inputs import PassInputs, ScoredInputs
from math_ai_agents.errors import listed, printable, shown
from math_ai_agents.panels import Series
from math_ai_agents.reports.page import Badge
from math_ai_agents.reports.wording import counted
from math_ai_agents.results.by_task import ByTask

_MOST_NOTED = 8


def quoted(name: str) -> str:
    """An agent's or a tool's name inside a sentence."""
    return f"“{printable(name)}”"


def interval_series(
    inputs: ScoredInputs,
    label: str,
    x: ArrayLike,
    intervals: Sequence[Any],
    mark: Any,
    colour: int | None = 0,
) -> Series:
    """Estimates with their lower and upper bounds, for a figure."""
    middle, lower, upper = np.array([(i.estimate, i.lower, i.upper) for i in intervals]).T
    band = f"{inputs.sureness} interval"
    return Series(label, x, middle, "estimate", mark, lower, upper, colour, band)


def gap_badges(unscored_attempts: int, unshared_tasks: int) -> Iterator[Badge]:
    """What is missing, for the top of a page."""
    if unscored_attempts:
        yield Badge("Attempts with no score", f"{unscored_attempts:,}", "bad")
    if unshared_tasks:
        yield Badge("Tasks that only some ran", f"{unshared_tasks:,}", "bad")


def _few(notes: Sequence[str]) -> Iterator[str]:
    yield from notes[:_MOST_NOTED]
    if len(notes) > _MOST_NOTED:
        yield f"The like holds for {counted(len(notes) - _MOST_NOTED, 'more agent')}."


def data_notes(inputs: ScoredInputs, agents: Sequence[ByTask]) -> Iterator[str]:
    """What is missing from the results, and what was done about it."""
    results = inputs.attempts
    yield from _few(
        [
            f"{count:,} of the {counted(len(agent.rows), 'attempt')} of {quoted(agent.agent)} "
            f"crashed or had no score, and got the lowest, {inputs.score_range[0]:g}."
            for agent in agents
            if (count := agent.unscored)
        ]
    )
    anyone = np.logical_or.reduce([agent.ran for agent in agents])
    yield from _few(
        [
            f"{quoted(agent.agent)} did not run {counted(len(missed), 'task')}: {listed(missed)}."
            for agent in agents
            if (missed := results.task_names(anyone & ~agent.ran))
        ]
    )
    yield from _few(
        [
            f"{quoted(agent.agent)} has {agent.trials.min()} to {agent.trials.max()} trials of a "
            "task. Each task still counts once. If only failures were rerun, its score is biased."
            for agent in agents
            if agent.trials.min() < agent.trials.max()
        ]
    )
    yield from results.notes


def partial_credit_note(inputs: PassInputs) -> Iterator[str]:
    """Which scores count as a success, where that is not plain."""
    if not np.isin(inputs.scores, inputs.score_range).all():
        yield (
            f"Some scores are partial. A success is a score of {inputs.least_success:.6g} or "
            "more; `--pass-mark` changes that."
        )


def sampling_assumptions(inputs: ScoredInputs) -> list[str]:
    """What every interval here rests on."""
    if group := inputs.attempts.group:
        drawn = (
            f"The {counted(len(group.names), 'group')}, such as {shown(group.names[0])}, are "
            "independent draws from those that you care about. Each weighs the same, whatever "
            "its number of tasks."
        )
    else:
        drawn = (
            "The tasks are independent draws from those that you care about. If some are "
            "variants of one problem, say so in a column named group."
        )
    return [drawn, f"No score can lie outside {inputs.scale}."]
