"""Replaying recorded attempts under a budget: a cap on steps, retries and a hand-over.

Scores here are heights above the lowest score, so an attempt that is cut short scores 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from math_ai_agents.values import Bools, Floats, Ints


@dataclass(frozen=True)
class Tries:
    """For each task, what to expect from trying until a success, up to some number of times."""

    won: Floats  # the score, counting only the runs that end in a success
    failure: Floats  # the chance that every try fails
    consolation: Floats  # the score of a failed try
    cost: Floats

    @property
    def score(self) -> Floats:
        """The expected score if the last failure is handed in."""
        return self.won + self.failure * self.consolation


def capped(
    scores: Floats, steps: Floats, costs: Floats, cap: float
) -> tuple[Floats, Bools, Floats]:
    """Each attempt's score, whether it finished, and its cost, had it been stopped at `cap`."""
    finished = steps <= cap
    with np.errstate(divide="ignore", invalid="ignore"):  # an attempt of no steps runs in full
        return scores * finished, finished, costs * np.fmin(cap / steps, 1)


def cap_curve(
    scores: Floats, steps: Floats, costs: Floats, weights: Floats, caps: Floats
) -> tuple[Floats, Floats, Floats]:
    """The weighted sums of `capped`'s scores, costs and steps, for all the ascending `caps`."""
    first_enough = np.searchsorted(caps, steps)

    def finished(values: Floats) -> Floats:
        return np.bincount(first_enough, weights * values, len(caps) + 1).cumsum()

    def spent(amounts: Floats) -> Floats:
        per_step = finished(np.divide(amounts, steps, out=np.zeros(len(steps)), where=steps > 0))
        return finished(amounts)[:-1] + caps * (per_step[-1] - per_step[:-1])

    return finished(scores)[:-1], spent(costs), spent(steps)


def retries(task: Ints, passed: Bools, scores: Floats, costs: Floats) -> Iterator[Tries]:
    """What 1, 2, 3, … tries bring, up to the fewest attempts of any task.

    A task's own attempts are drawn without replacement, which makes every figure unbiased.
    """
    kind, size = 2 * task + passed, 2 * (task.max() + 1)  # a task's failures, then its successes
    counts = np.bincount(kind, minlength=size)
    (consolation, prize), (cost_of_failure, cost_of_success) = (
        (np.bincount(kind, values, size) / np.maximum(counts, 1)).reshape(-1, 2).T
        for values in (scores, costs)
    )
    failures, trials = counts[::2], counts[::2] + counts[1::2]
    all_fail, failed_tries = np.ones(len(trials)), np.zeros(len(trials))
    for drawn in range(trials.min()):
        all_fail = all_fail * (np.maximum(failures - drawn, 0) / (trials - drawn))
        failed_tries = failed_tries + all_fail
        cost = failed_tries * cost_of_failure + (1 - all_fail) * cost_of_success
        yield Tries((1 - all_fail) * prize, all_fail, consolation, cost)


def hand_over(first: Tries, scores: Floats, costs: Floats) -> tuple[Floats, Floats]:
    """Each task's score and cost if another agent, with these means, tries once after `first`."""
    return first.won + first.failure * scores, first.cost + first.failure * costs


def frontier(scores: Floats, costs: Floats) -> Ints:
    """The rules that no other beats on both counts, cheapest first. The earliest wins a tie."""
    scores, costs = scores.round(12), (costs / float(costs.max() or 1)).round(12)
    order = np.lexsort((-scores, costs))
    best_cheaper = np.maximum.accumulate(np.append(-np.inf, scores[order][:-1]))
    return order[scores[order] > best_cheaper]
