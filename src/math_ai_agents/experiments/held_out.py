"""Planning on a log, and scoring the plan on steps that did not choose it.

A plan's own value leans high, because planning picks the actions that were lucky. So the log is
cut in two, each half's plan is scored on the other half, and the two scores are averaged. That is
cross-fitting, and it is the idea behind Double Q-learning.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.errors import InputError
from math_ai_agents.methods.logs.counting import Counts, Sample, estimated_world
from math_ai_agents.methods.logs.decisions import best_pairs, occupancy
from math_ai_agents.methods.logs.ranges import Limits
from math_ai_agents.solver import Solution, solve
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World

NEARLY_ONE = 0.999
FEWEST_EPISODES = 20  # with fewer, the halves are made of steps
CLEAR_GAIN = 2.5  # standard errors


def solved(world: World, discount: float) -> Solution:
    """The solution, to a tolerance that suits the size of the rewards."""
    return solve(world, discount, tolerance=1e-7 * (np.abs(world.reward).max() or 1))


@compiled
def _tally_halves(task: Ints, opens: Bools, outcome: Ints, reward: Floats, table: Floats) -> None:
    """A unit is a task, or with none a stretch of steps from one that `opens` it.

    A hash of k parts units 2k and 2k + 1, so no rhythm in the log can bias the halves.
    """
    unit = -1
    for step in range(len(outcome)):
        unit = task[step] if len(task) else unit + opens[step]
        mixed = np.uint64(unit >> 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        picked = np.int64(mixed >> np.uint64(63)) ^ (unit & 1)
        table[np.uint64(outcome[step]), picked, 0] += 1
        table[np.uint64(outcome[step]), picked, 1] += reward[step]


def halves(counts: Counts) -> list[Sample]:
    """The log in two parts. A task that is repeated stays whole, and so does an episode."""
    log, table = counts.log, np.zeros((len(counts.count), 2, 2))
    by_task = log.repeats is not None and len(log.repeats) > 1
    task = log.steps["task"] if by_task else np.empty(0, np.int32)
    opens = log.first | (log.n_episodes < FEWEST_EPISODES)
    _tally_halves(task, opens, counts.outcome, log.steps["reward"], table)
    return [Sample(count, paid / np.maximum(count, 1)) for count, paid in table.transpose(1, 2, 0)]


class Plan(NamedTuple):
    values: Floats  # [state]; NaN if they have no limit
    pairs: Ints  # [state] -> the pair taken, or −1
    discount: float  # NEARLY_ONE in place of 1, where a logged loop has no finite value


class HeldOut(NamedTuple):
    values: Floats  # [state] -> what a policy planned on the log earns from there
    standard_error: float  # of its gain over the logged agent, from the start


@dataclass(frozen=True, eq=False)
class Planner:
    """Solves the models that the log, or a part of it, estimates."""

    counts: Counts
    discount: float
    limits: Limits | None

    def plan(self, sample: Sample | None = None, as_logged: bool = False) -> Plan:
        """The best play in the model, or with `as_logged` the sample's own mixture of actions."""
        counts, discount, sample = self.counts, self.discount, sample or self.counts.sample
        low, high = self.limits.returns if self.limits else (-np.inf, np.inf)
        leftover = float(np.clip(0, low, high))
        world = estimated_world(counts, discount * leftover, as_logged, sample)
        try:
            solution = solved(world, discount)
        except InputError:
            if discount < 1:
                raise
            solution = solved(world, discount := NEARLY_ONE)
        values = np.clip(solution.values, low, high)
        if discount != self.discount and self.limits is None:
            values[:] = np.nan
        values[world.terminal] = leftover * counts.unexplored[world.terminal]
        tried = np.flatnonzero(counts.seen.sum_by_pair(sample.tries))
        return Plan(values, np.append(tried, -1)[solution.pairs], discount)

    def scored(self, pairs: Ints, sample: Sample) -> tuple[Floats, float]:
        """A policy's values by a sample, and the variance of its gain, by the delta method.

        Where the sample lacks the policy's action, the agent's own play stands in.
        """
        counts, seen = self.counts, self.counts.seen
        tries = seen.sum_by_pair(sample.tries)
        visits, origin = seen.sum_by_state(tries), seen.outcome_state
        pairs = np.where(tries[pairs] > 0, pairs, -1)
        followed = (pairs[origin] == seen.outcome_pair) | (pairs[origin] < 0)
        count = np.where(visits[origin] > 0, sample.tries * followed, counts.count)
        reward = np.where(visits[origin] > 0, sample.reward, seen.reward)
        values = self.plan(Sample(count, reward), as_logged=True).values

        target = seen.reward + self.discount * seen.value_ahead(values)
        sums = [
            seen.sum_by_pair(counts.count * x) for x in (target, target**2 + counts.reward_variance)
        ]
        states = np.flatnonzero(pairs >= 0)
        taken = pairs[states]
        own = [each[taken] / counts.visits[taken] for each in sums]
        pooled = [seen.sum_by_state(each)[states] / counts.state_visits[states] for each in sums]
        # A few tries that all agree are no sign of a small variance, so the state's is a floor.
        variance = np.maximum(own[1] - own[0] ** 2, pooled[1] - pooled[0] ** 2).clip(0)
        busiest = best_pairs(seen, counts.visits.astype(float))
        reach = occupancy(seen, np.where(pairs < 0, busiest, pairs), self.discount)[states]
        return values, float(reach**2 @ (variance * (1 / tries[taken] - 1 / visits[states])))

    def held_out(self, parts: list[Sample]) -> HeldOut | None:
        """Each half's plan, scored on the other. None if a half is empty."""
        if not all(part.tries.any() for part in parts):
            return None
        first, second = (self.scored(self.plan(a).pairs, b) for a, b in (parts, parts[::-1]))
        return HeldOut((first[0] + second[0]) / 2, np.sqrt(first[1] + second[1]) / 2)
