"""`score`: each agent's score and reliability, and a leaderboard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from math_ai_agents.chapters.ch17_scores_and_reliability.tools import (
    ErrorAssociation,
    ToolUse,
    error_association,
    tool_use,
)
from math_ai_agents.chapters.common.reruns import refuse_rerun_failures
from math_ai_agents.chapters.common.result_inputs import SIZES, PassInputs
from math_ai_agents.chapters.common.result_wording import data_notes, partial_credit_note
from math_ai_agents.errors import check_limit
from math_ai_agents.experiments.constructed_results import ConstructedAgent
from math_ai_agents.interval import Interval
from math_ai_agents.methods.mean_bounds import (
    gaffke_lower,
    gaffke_p_value,
    gaffke_upper,
)
from math_ai_agents.methods.ranks import rank_intervals, separated_pairs
from math_ai_agents.methods.reliability import pass_all, pass_any, rerun_noise
from math_ai_agents.reports.inputs import Slider
from math_ai_agents.results.by_task import ByTask, by_agent, means_by, shared_tasks
from math_ai_agents.values import Floats, Ints

MAX_AGENTS = 300
MAX_PAIRED_TASKS = 2_000_000_000  # pairs of agents times tasks
_LARGE_KS = (25, 32, 50, 64, 100, 128, 200, 256, 500, 512, 1000)
_MOST_SHORT = 0.1  # pass^k is given while no more than this share of tasks lacks k trials


class ScoreInputs(PassInputs):
    constructing = ("success", "agents", "gap")
    made_for = {"results": (*constructing, *SIZES)}  # noqa: RUF012

    success: Annotated[float | None, Slider(0.01, 0.99, 0.01)] = Field(
        None, ge=0, le=1, description="Constructed: the best agent's true score."
    )
    agents: int = Field(1, ge=1, le=26, description="Constructed: how many agents there are.")
    gap: float = Field(
        0.04, ge=0, le=1, description="Constructed: how far each agent is behind the one before."
    )

    def constructed_agents(self) -> list[ConstructedAgent]:
        assert self.success is not None
        return [
            ConstructedAgent(chr(ord("A") + place), max(0.0, self.success - place * self.gap))
            for place in range(self.agents)
        ]


@dataclass(frozen=True)
class PassRate:
    """pass^k or pass@k on new tasks, with its interval."""

    k: int
    estimate: float
    lower: float
    upper: float

    @property
    def interval(self) -> Interval:
        return Interval(self.estimate, self.lower, self.upper)


@dataclass(frozen=True)
class Rank:
    """The ranks that an agent could hold; 1 is the top."""

    best: int
    worst: int


@dataclass(frozen=True)
class AgentScore:
    """One line of the leaderboard."""

    agent: str
    tasks: int
    attempts: int
    unscored: int  # attempts that crashed or had no score, and got the lowest
    score: Interval  # on new tasks like these
    rerun_noise: float | None  # on these same tasks; None with one trial
    pass_all: tuple[PassRate, ...]  # pass^k
    pass_any: tuple[PassRate, ...]  # pass@k
    rank: Rank
    mean_cost: float | None
    mean_steps: float | None


@dataclass(frozen=True)
class Pair:
    """Two agents on the tasks that both ran. `first` did at least as well there."""

    first: str
    second: str
    lead: float
    p_value: float  # two-sided, before the correction for many pairs
    separated: bool


@dataclass(frozen=True)
class Scores:
    """What `score` finds."""

    agents: tuple[AgentScore, ...]  # best first
    pairs: tuple[Pair, ...]
    tools: tuple[ToolUse, ...]
    tool_errors: tuple[ErrorAssociation, ...]
    unshared_tasks: tuple[str, ...]  # those that some agent did not run
    notes: tuple[str, ...]


def _pass_rates(
    inputs: ScoreInputs, agent: ByTask, rate: Callable[[Ints, Ints, int], Floats]
) -> Iterator[PassRate]:
    """A task with fewer than k trials counts as 0 in the lower bound, and as 1 in the upper."""
    passed = inputs.scores[agent.rows] >= inputs.least_success
    passes = np.bincount(agent.task, passed).astype(np.int64)
    most = min(int(np.quantile(agent.trials, _MOST_SHORT, method="higher")), _LARGE_KS[-1])
    alpha = (1 - inputs.confidence) / 2
    for k in sorted(k for k in {*range(1, 21), *_LARGE_KS, most} if k <= most):
        enough = agent.trials >= k
        rates = rate(passes, np.maximum(agent.trials, k), k) * enough
        lowest, highest = agent.unit_means(rates), agent.unit_means(rates + ~enough)
        seen = lowest if enough.all() else means_by(agent.unit[enough], rates[enough])
        bounds = gaffke_lower(lowest, 0, alpha), gaffke_upper(highest, 1, alpha)
        yield PassRate(k, float(seen.mean()), *bounds)


def _rerun_noise(agent: ByTask, scores: Floats, means: Floats) -> float | None:
    """A task with one trial is taken to vary as much as the others do on average."""
    repeated = agent.trials > 1
    if not repeated.any():
        return None
    squares = np.bincount(agent.task, (scores[agent.rows] - means[agent.task]) ** 2)
    variances = squares / np.maximum(agent.trials - 1, 1)
    variances[~repeated] = variances[repeated].mean()
    return rerun_noise(variances, agent.trials, agent.weights)


def _paired_tests(
    inputs: ScoreInputs, agents: Sequence[ByTask], means: Sequence[Floats]
) -> tuple[Floats, Floats]:
    """For each two agents, the mean difference on their shared tasks, and its p-value."""
    leads, p_values = np.zeros((len(agents), len(agents))), np.ones((len(agents), len(agents)))
    for i, j in combinations(range(len(agents)), 2):
        shared = shared_tasks([agents[i], agents[j]])
        differences = means[i][shared[agents[i].ran]] - means[j][shared[agents[j].ran]]
        if inputs.attempts.group:
            differences = means_by(inputs.attempts.unit_of_task[shared], differences)
        lead = differences.mean()
        ahead = (differences if lead >= 0 else -differences).clip(-inputs.span, inputs.span)
        leads[i, j], leads[j, i] = lead, -lead
        p_values[i, j] = p_values[j, i] = min(1.0, 2 * gaffke_p_value(ahead, -inputs.span, 0))
    return leads, p_values


def scored(inputs: ScoreInputs) -> Scores:
    """`score`, from checked inputs."""
    results, scores, (low, high) = inputs.attempts, inputs.scores, inputs.score_range
    count = len(results.agent.names)
    check_limit("Agents on one leaderboard", count, MAX_AGENTS)
    paired = count * (count - 1) // 2 * len(results.task.names)
    check_limit("Pairs of agents times tasks", paired, MAX_PAIRED_TASKS, "Score fewer agents.")
    agents = sorted(
        by_agent(results), key=lambda agent: -round(agent.score(scores) / (high - low), 12)
    )
    refuse_rerun_failures(agents, low, high)
    means = [agent.task_means(scores) for agent in agents]
    leads, p_values = _paired_tests(inputs, agents, means)
    separated = separated_pairs(p_values, 1 - inputs.confidence)
    best, worst = rank_intervals(separated & (leads > 0))
    lines = (
        AgentScore(
            agent=agent.agent,
            tasks=len(agent.trials),
            attempts=len(agent.rows),
            unscored=agent.unscored,
            score=inputs.score_interval(agent.unit_means(means[i])),
            rerun_noise=_rerun_noise(agent, scores, means[i]),
            pass_all=tuple(_pass_rates(inputs, agent, pass_all)),
            pass_any=tuple(_pass_rates(inputs, agent, pass_any)),
            rank=Rank(int(best[i]), int(worst[i])),
            mean_cost=agent.mean_of(results.cost),
            mean_steps=agent.mean_of(results.steps),
        )
        for i, agent in enumerate(agents)
    )
    names = [agent.agent for agent in agents]
    ordered = ((j, i) if leads[i, j] < -1e-12 else (i, j) for i, j in combinations(range(count), 2))
    calls = results.tools
    return Scores(
        agents=tuple(lines),
        pairs=tuple(
            Pair(names[i], names[j], leads.item(i, j), p_values.item(i, j), separated.item(i, j))
            for i, j in ordered
        ),
        tools=tuple(use for agent in agents if calls for use in tool_use(agent, calls)),
        tool_errors=tuple(
            each for agent in agents if calls for each in error_association(inputs, agent, calls)
        ),
        unshared_tasks=tuple(results.task_names(~np.all([a.ran for a in agents], axis=0))),
        notes=(*data_notes(inputs, agents), *partial_credit_note(inputs)),
    )


def score(
    results: Any,
    *,
    confidence: float = 0.95,
    score_range: tuple[float, float] = (0, 1),
    pass_mark: float | None = None,
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
) -> Scores:
    """How good each agent is on new tasks like these, how reliable, and which really differ.

    `results` is a path, a list of paths, a frame, a list of rows, or what `load_results` returns.
    Each interval holds with chance `confidence` at any number of tasks fixed in advance.
    """
    return scored(ScoreInputs.of(locals()))
