"""Every rule that the recorded attempts can replay, with its score and cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from math_ai_agents.methods.replay import Tries, cap_curve, capped, hand_over, retries
from math_ai_agents.results.by_task import ByTask
from math_ai_agents.values import Bools, Floats, Ints

MAX_CAPS = 1000
_RETRY_CAPS = (0.2, 0.4, 0.6, 0.8, 0.9, 1)  # each lets this share of an agent's successes finish


@dataclass(frozen=True)
class Rule:
    """Let `agent` try up to `tries` times, stopping each at `cap`; `then` tries once after that."""

    agent: str
    cap: float | None
    tries: int
    then: str | None
    score: float
    mean_cost: float


@dataclass(frozen=True, eq=False)
class Record:
    """One agent's attempts. The columns are those of the whole results."""

    by_task: ByTask
    lowest: float
    heights: Floats  # scores, above the lowest
    passed: Bools
    lengths: Floats | None  # what a cap limits
    costs: Floats

    def only(self, tasks: Bools) -> "Record":
        return replace(self, by_task=self.by_task.only(tasks))

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """Each task's mean height and cost, with one try and no cap."""
        return self.by_task.task_means(self.heights), self.by_task.task_means(self.costs)

    @cached_property
    def _attempts(self) -> tuple[Floats, Bools, Floats, Floats]:
        """The heights, passes, lengths and costs of this agent's own rows."""
        rows = self.by_task.rows
        lengths = np.empty(0) if self.lengths is None else self.lengths[rows]
        return self.heights[rows], self.passed[rows], lengths, self.costs[rows]

    @cached_property
    def curve(self) -> tuple[Floats, ...]:
        """The caps, and the mean height, cost and length of one try under each.

        They are every whole number up to the longest attempt, or else the lengths seen, thinned.
        """
        (heights, _, lengths, costs), agent = self._attempts, self.by_task
        if self.lengths is None:
            return (lengths,) * 4
        if lengths.max() <= MAX_CAPS and (lengths == lengths.round()).all():
            caps = np.arange(1.0, lengths.max() + 1)
        elif len(caps := np.unique(lengths)) > MAX_CAPS:
            caps = np.unique(np.quantile(lengths, np.linspace(0, 1, MAX_CAPS), method="higher"))
        weights = (agent.weights / agent.trials)[agent.task]
        return caps, *cap_curve(heights, lengths, costs, weights, caps)

    def retry_caps(self) -> list[float | None]:
        """No cap, and a few that are worth combining with retries."""
        _, passed, lengths, _ = self._attempts
        if self.lengths is None or not passed.any():
            return [None]
        caps = np.unique(np.quantile(lengths[passed], _RETRY_CAPS, method="higher"))
        return [None, *caps[caps > 0]]

    def tried(self, cap: float | None) -> Iterator[Tries]:
        """1, 2, 3, … tries under one cap. A try that is cut short has failed."""
        heights, passed, lengths, costs = self._attempts
        if cap is not None:
            heights, finished, costs = capped(heights, lengths, costs, cap)
            passed = passed & finished
        return retries(self.by_task.task, passed, heights, costs)


def tidy(cap: float) -> float:
    """A whole cap as an int."""
    return int(cap) if cap.is_integer() else float(cap)


class Rules(NamedTuple):
    """The fields of many rules, as columns. Agents are numbered, and NaN stands for None."""

    agent: Floats
    cap: Floats
    tries: Floats
    then: Floats
    score: Floats
    mean_cost: Floats

    def named(self, places: Ints | Bools, records: Sequence[Record]) -> list[Rule]:
        """Some of the rules."""
        names = dict(enumerate(record.by_task.agent for record in records))
        rows = zip(*(column[places].tolist() for column in self), strict=True)
        return [
            Rule(
                names[agent], None if isnan(cap) else tidy(cap), int(tries), names.get(then), *rest
            )
            for agent, cap, tries, then, *rest in rows
        ]


def _block(*fields: ArrayLike) -> Floats:
    """[field, rule], for as many rules as there are scores. One number may stand for all."""
    block = np.empty((len(fields), np.size(fields[-2])))
    for row, values in zip(block, fields, strict=True):
        row[:] = values
    return block


def all_rules(records: Sequence[Record], most_tries: Sequence[int] | None) -> Rules:
    """Each rule once, the simplest first: the agents as they ran, and then under each cap.

    With `most_tries` come retries, and hand-overs to an agent that costs more or scores more.
    """
    weights = records[0].by_task.weights  # all ran the same tasks
    heights, costs = np.array([record.means for record in records]).transpose(1, 0, 2)
    # The weights add up to 1 only to within rounding, and a score must not pass the highest.
    score = np.minimum([weights @ each for each in heights], heights.max(axis=1))
    cost, highest = np.array([weights @ each for each in costs]), records[0].heights.max()
    blocks = [_block(np.arange(len(records)), np.nan, 1, np.nan, score, cost)]
    for agent, record in enumerate(records):
        caps, under_caps, spent, _ = record.curve
        blocks.append(_block(agent, caps, 1, np.nan, under_caps, spent))
    for agent, most in enumerate(most_tries or ()):
        backups = np.flatnonzero((cost > cost[agent]) | (score > score[agent]))
        their_heights, their_costs = heights[backups], costs[backups]
        for cap in records[agent].retry_caps():
            for tries, tried in enumerate(islice(records[agent].tried(cap), most), 1):
                rule, paid = (agent, cap or np.nan, tries), weights @ tried.cost
                if tries > 1:
                    blocks.append(_block(*rule, np.nan, min(weights @ tried.score, highest), paid))
                handed = weights * tried.failure  # this is `hand_over`, for all backups at once
                total = np.minimum(weights @ tried.won + their_heights @ handed, highest)
                blocks.append(_block(*rule, backups, total, paid + their_costs @ handed))
    rules = Rules._make(np.hstack(blocks))
    return rules._replace(score=records[0].lowest + rules.score)


def replayed(rule: Rule, records: Sequence[Record]) -> tuple[Floats, Floats]:
    """A rule's score and cost on each unit of evidence."""
    named = {record.by_task.agent: record for record in records}
    first = named[rule.agent]
    tried = next(islice(first.tried(rule.cap), rule.tries - 1, None))
    heights, costs = tried.score, tried.cost
    if rule.then:
        heights, costs = hand_over(tried, *named[rule.then].means)
    return first.lowest + first.by_task.unit_means(heights), first.by_task.unit_means(costs)
