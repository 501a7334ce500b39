"""`budget`: what caps, retries and hand-overs would bring, and which rule to use."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from math_ai_agents.chapters.ch19_budgets_and_retries.rules import (
    Record,
    Rule,
    Rules,
    all_rules,
    replayed,
    tidy,
)
from math_ai_agents.chapters.common.reruns import refuse_rerun_failures
from math_ai_agents.chapters.common.result_inputs import SIZES, Name, PassInputs
from math_ai_agents.chapters.common.result_wording import data_notes, partial_credit_note
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.constructed_results import ConstructedAgent
from math_ai_agents.interval import Interval
from math_ai_agents.methods.replay import frontier
from math_ai_agents.reports.inputs import Inputs, Slider
from math_ai_agents.reports.wording import counted
from math_ai_agents.results.by_task import ByTask, by_agent, shared_tasks, shuffled_units
from math_ai_agents.values import Floats

MAX_AGENTS = 300
MAX_TRIES = 20
MAX_PAIRED_TRIES = 100_000  # agents squared, times tries


class AgentInputs(Inputs):
    name: Name = Field(min_length=1)
    success: float = Field(ge=0, le=1)
    steps: float = Field(10, ge=1, le=10_000)
    price: float = Field(0.01, ge=0, le=1e9)


class BudgetInputs(PassInputs):
    constructing = ("agents",)
    made_for = {"results": (*constructing, *SIZES, "failure_visible", "max_cost")}  # noqa: RUF012

    failure_visible: bool = Field(
        False,
        description="Whether a failure can be seen as the agent runs. Hidden tests do not count.",
    )
    max_cost: Annotated[float | None, Slider(0.01, 0.5, 0.01)] = Field(
        None, gt=0, le=1e18, description="The most that a task may cost on average."
    )
    tolerance: Annotated[float, Slider(0, 0.2, 0.01)] = Field(
        0.01, ge=0, le=1, description="The share of the score's range to give up to save cost."
    )
    agents: list[AgentInputs] | None = Field(
        None,
        min_length=1,
        max_length=26,
        description="Constructed: each agent's `name`, true score `success`, mean `steps` to "
        "succeed (a failure takes twice as many) and `price` for a step.",
    )
    runs: int = Field(
        100, ge=1, le=10_000, description="Constructed: repeats of the whole evaluation."
    )

    def constructed_agents(self) -> list[ConstructedAgent]:
        assert self.agents is not None
        if len({agent.name.strip() for agent in self.agents}) < len(self.agents):
            raise InputError("agents: two have the same name.")
        return [ConstructedAgent(a.name.strip(), a.success, a.steps, a.price) for a in self.agents]


@dataclass(frozen=True)
class Cap:
    """One try, stopped at `cap`."""

    agent: str
    cap: float
    score: float
    mean_steps: float | None  # None where the results have no steps, and the cap is on cost
    mean_cost: float


@dataclass(frozen=True)
class Recommendation:
    """A rule chosen on half of the tasks, with figures from the other half."""

    agent: str
    cap: float | None
    tries: int
    then: str | None
    score: Interval  # on new tasks like these
    mean_cost: float
    chosen_score: float  # on the tasks that chose it, which flatter it
    held_out_tasks: int
    plain_agent: str  # the best on the choosing half with one try and no cap
    plain_cost: float
    gain: Interval  # the rule's score less the plain agent's

    @property
    def is_plain(self) -> bool:
        """Whether the rule is just the plain agent, as it ran."""
        return (self.agent, self.cap, self.tries, self.then) == (self.plain_agent, None, 1, None)


@dataclass(frozen=True)
class Budget:
    """What `budget` finds. All but `recommended` are estimates from the tasks that all ran."""

    recommended: Recommendation | None  # None with one task, or if no rule is cheap enough
    agents: tuple[Rule, ...]  # each as it ran, best first
    caps: tuple[Cap, ...]
    retries: tuple[Rule, ...] | None  # None unless failure is visible, like `cascades`
    cascades: tuple[Rule, ...] | None
    frontier: tuple[Rule, ...]  # the rules that none beats on both score and cost
    rules_tried: int
    tasks: int
    cap_unit: str  # "steps", or that of cost
    cost_unit: str  # the results' own; or "steps" or "attempts", where they lack costs
    unshared_tasks: tuple[str, ...]
    notes: tuple[str, ...]


def _filled(column: Floats | None, agents: Sequence[ByTask], usual: Any) -> Floats | None:
    """A column with each gap filled by `usual` of its agent's values. Some agents may have none."""
    if column is None:
        return None
    column = column.copy()
    for agent in agents:
        known = ~np.isnan(column[agent.rows])
        if known.any():
            column[agent.rows[~known]] = usual(column[agent.rows[known]])
    return column


def _has(agent: ByTask, column: Floats | None) -> bool:
    return column is not None and not np.isnan(column[agent.rows[0]])


def records_of(
    inputs: BudgetInputs, scores: Floats, agents: Sequence[ByTask]
) -> tuple[list[Record], str, str]:
    """Each agent's attempts, ready to replay, and the units of caps and of costs."""
    results, lowest = agents[0].results, inputs.score_range[0]
    # An attempt of unknown length must not make a cap look harmless.
    steps, cost = _filled(results.steps, agents, np.max), _filled(results.cost, agents, np.mean)
    money = results.cost_unit or "cost"
    lengths, cap_unit = steps, "steps"
    if steps is None and cost is not None:
        lengths, cap_unit = _filled(results.cost, agents, np.max), money
    costs, cost_unit = next(
        (column, unit)
        for column, unit in ((cost, money), (steps, "steps"), (np.ones(len(results)), "attempts"))
        if column is not None and all(_has(agent, column) for agent in agents)
    )
    heights, passed = scores - lowest, scores >= inputs.least_success
    records = [
        Record(agent, lowest, heights, passed, lengths if _has(agent, lengths) else None, costs)
        for agent in agents
    ]
    return records, cap_unit, cost_unit


def _most_tries(inputs: BudgetInputs, records: Sequence[Record]) -> list[int] | None:
    if not inputs.failure_visible:
        return None
    most = [min(MAX_TRIES, int(record.by_task.trials.min())) for record in records]
    work = len(records) * sum(most)
    check_limit("Agents squared, times tries", work, MAX_PAIRED_TRIES, "Give fewer agents.")
    return most


def _frontier(rules: Rules, records: Sequence[Record], max_cost: float | None = None) -> list[Rule]:
    cheap = np.flatnonzero(rules.mean_cost <= (max_cost or np.inf))
    best = cheap[frontier(rules.score[cheap], rules.mean_cost[cheap])] if len(cheap) else cheap
    return rules.named(best, records)


def recommend(inputs: BudgetInputs, records: Sequence[Record]) -> Recommendation | None:
    """The cheapest rule within `tolerance` of the best affordable, on half of the units."""
    agent = records[0].by_task
    units = np.flatnonzero(np.bincount(agent.unit))[shuffled_units(agent, inputs.seed)]
    if len(units) < 2:
        return None
    choosing = np.isin(agent.results.unit_of_task, units[: len(units) // 2])
    tried = all_rules([record.only(choosing) for record in records], _most_tries(inputs, records))
    as_they_ran = tried.named(np.arange(len(records)), records)
    plain = max(as_they_ran, key=lambda rule: (rule.score, -rule.mean_cost))
    if not (rules := _frontier(tried, records, inputs.max_cost)):
        return None
    enough = rules[-1].score - (inputs.tolerance + 1e-12) * inputs.span
    chosen = next(rule for rule in rules if rule.score >= enough)
    held_out = [record.only(~choosing) for record in records]
    scores, costs = replayed(chosen, held_out)
    plain_scores, plain_costs = replayed(plain, held_out)
    return Recommendation(
        chosen.agent,
        chosen.cap,
        chosen.tries,
        chosen.then,
        score=inputs.score_interval(scores),
        mean_cost=float(costs.mean()),
        chosen_score=chosen.score,
        held_out_tasks=len(held_out[0].by_task.trials),
        plain_agent=plain.agent,
        plain_cost=float(plain_costs.mean()),
        gain=inputs.gain_interval(scores - plain_scores),
    )


def _caps(record: Record, on_steps: bool) -> Iterator[Cap]:
    for cap, height, cost, steps in np.transpose(record.curve).tolist():
        score = record.lowest + height
        yield Cap(record.by_task.agent, tidy(cap), score, steps if on_steps else None, cost)


def _gap_notes(inputs: BudgetInputs, agents: Sequence[ByTask], cost_unit: str) -> Iterator[str]:
    results, rows = inputs.attempts, np.concatenate([agent.rows for agent in agents])
    if len(rows) < len(results):
        yield f"Only the {counted(len(agents[0].trials), 'task')} that every agent ran are used."
    if results.steps is not None and (gaps := int(np.isnan(results.steps[rows]).sum())):
        yield (
            f"Steps are missing for {counted(gaps, 'attempt')}. Each is taken to be as long as "
            "its agent's longest, and an agent with no steps at all gets no caps."
        )
    if cost_unit in ("steps", "attempts"):
        yield (
            f"Cost is counted in {cost_unit}, since an agent has no costs."
            if len(agents) > 1
            else f"The results have no costs, so cost is counted in {cost_unit}."
        )
    elif results.cost is not None and (gaps := int(np.isnan(results.cost[rows]).sum())):
        yield f"The cost is missing for {counted(gaps, 'attempt')}. Each got its agent's mean."


def budgeted(inputs: BudgetInputs) -> Budget:
    """`budget`, from checked inputs."""
    results, whole = inputs.attempts, by_agent(inputs.attempts)
    check_limit("Agents in one budget", len(whole), MAX_AGENTS)
    shared = shared_tasks(whole)
    agents = [agent.only(shared) for agent in whole]
    records, cap_unit, cost_unit = records_of(inputs, inputs.scores, agents)
    refuse_rerun_failures(whole, *inputs.score_range)
    visible, rules = inputs.failure_visible, all_rules(records, _most_tries(inputs, records))
    uncapped = rules.named(np.isnan(rules.cap), records)
    retried = sorted((r for r in uncapped if not r.then), key=lambda r: (r.agent, r.tries))
    return Budget(
        recommended=recommend(inputs, records),
        agents=tuple(sorted(uncapped[: len(records)], key=lambda rule: -rule.score)),
        caps=tuple(cap for record in records for cap in _caps(record, cap_unit == "steps")),
        retries=tuple(retried) if visible else None,
        cascades=tuple(rule for rule in uncapped if rule.then) if visible else None,
        frontier=tuple(_frontier(rules, records)),
        rules_tried=len(rules.agent),
        tasks=int(shared.sum()),
        cap_unit=cap_unit,
        cost_unit=cost_unit,
        unshared_tasks=tuple(results.task_names(~shared)),
        notes=(
            *data_notes(inputs, whole),
            *_gap_notes(inputs, agents, cost_unit),
            *(partial_credit_note(inputs) if visible else ()),
        ),
    )


def budget(
    results: Any,
    *,
    failure_visible: bool = False,
    max_cost: float | None = None,
    tolerance: float = 0.01,
    confidence: float = 0.95,
    score_range: tuple[float, float] = (0, 1),
    pass_mark: float | None = None,
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    seed: int = 0,
) -> Budget:
    """What each cap on steps would have scored and cost, and a rule to use.

    `results` is as for `score`. Retries and hand-overs are tried only if `failure_visible`
    declares that a failure can be seen as the agent runs, without a benchmark's hidden tests.
    """
    return budgeted(BudgetInputs.of(locals()))
