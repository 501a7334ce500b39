"""Testing the assumptions: the state is all that matters, the world stood still, and nothing
that affects an outcome also steered the choice of action.

Under them, each contingency table of `contexts` has one distribution in every context. A *view*
splits the log by one kind of context, and asks whether some table differs across it, or all of them
a little: a test of homogeneity. What the agent chose is held only against its own probabilities, so
a policy that changes is not a world that changes.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from math_ai_agents.methods.logs.contexts import (
    COLUMNS,
    EARLIER_PROBABILITY,
    PERIOD,
    PERIODS,
    PREVIOUS_REWARD,
    PREVIOUS_STEP,
    PROBABILITY,
    STEP_NUMBER,
    ContextCounts,
)
from math_ai_agents.threads import shared_out
from math_ai_agents.values import Floats, Ints

FALSE_ALARM = 0.005  # for each of the three checks
MOST_REPORTED = 5

# A view lists the edges of its contexts, as columns.
MARKOV_VIEWS = [
    np.arange(PREVIOUS_STEP, PREVIOUS_REWARD + 1),
    np.arange(PREVIOUS_REWARD, STEP_NUMBER + 1),
    np.arange(STEP_NUMBER, PERIOD + 1),
]
STATIONARY_VIEWS = [
    *(PERIOD + np.array([0, cut, PERIODS]) for cut in (8, 4, 12, 1, 15)),
    PERIOD + np.arange(PERIODS + 1),
]
PROPENSITY_VIEWS = [
    *(PROBABILITY + np.array(edges) for edges in ([0, 2, 4], [0, 1, 2, 3, 4])),
    np.arange(EARLIER_PROBABILITY, COLUMNS + 1),
]


class Difference(NamedTuple):
    """A symbol whose share in some columns differs most from its share in the view's others."""

    symbol: int
    columns: tuple[int, int]
    steps: int
    share: float
    share_otherwise: float


@dataclass(frozen=True)
class Check:
    p_value: float  # allows for every table and view that was looked at
    tables: int  # those with data in two or more contexts; with none, nothing was tested
    differences: list[Difference]  # the clearest first; empty if the check passed
    miscounted: tuple[int, ...] = ()  # pairs that are not taken as often as their probabilities say

    @property
    def passed(self) -> bool:
        return self.p_value > FALSE_ALARM


def disagreement(first: Ints, observed: Ints) -> tuple[Floats, Floats]:
    """[table, context] -> how far it is from the pooled shares, and [table] -> degrees of freedom.

    The likelihood-ratio statistic runs high on small counts, and Pearson's has a long tail on rare
    categories, so each context scores the smaller of the two. Only half the usual degrees of
    freedom are taken off for having estimated the shares: an agent that learns chooses its counts
    after seeing its luck, which can inflate the textbook test.
    """
    sizes, totals = np.diff(first), observed.sum(axis=1)
    steps = np.add.reduceat(observed, first[:-1])
    pooled = totals / np.repeat(np.maximum(steps.sum(axis=1), 1), sizes)
    expected = np.maximum(pooled[:, None] * np.repeat(steps, sizes, axis=0), 1e-300)
    ratio = np.add.reduceat(2 * xlogy(observed, observed / expected), first[:-1])
    pearson = np.add.reduceat((observed - expected) ** 2 / expected, first[:-1])
    contexts, categories = (
        (steps > 0).sum(axis=1),
        np.add.reduceat(totals > 0, first[:-1], dtype=int),
    )
    return np.minimum(ratio, pearson), np.where(
        contexts > 1, (contexts - 0.5) * (categories - 1), 0
    )


def _viewed(cells: Ints, edges: Ints) -> Ints:
    return np.array([cells[:, low:high].sum(axis=1) for low, high in pairwise(edges)]).T


def _difference(counted: ContextCounts, table: int, edges: Ints) -> Difference:
    first, last = counted.first[table : table + 2]
    observed = _viewed(counted.cells[first:last], edges)
    context = int(disagreement(np.array([0, last - first]), observed)[0].argmax())
    inside, outside = observed[:, context], observed.sum(axis=1) - observed[:, context]
    shares, others = inside / inside.sum(), outside / outside.sum()
    category = int((shares - others).argmax())
    columns = int(edges[context]), int(edges[context + 1])
    return Difference(
        first + category, columns, int(inside.sum()), shares[category], others[category]
    )


def _scores(counted: ContextCounts, views: list[Ints], low: int, high: int) -> Floats:
    """[score or degrees of freedom, view, table], for the tables from `low` up to `high`."""
    first = counted.first[low : high + 1]
    cells, found = counted.cells[first[0] : first[-1]], np.empty((2, len(views), high - low))
    for view, edges in enumerate(views):
        by_context, found[1, view] = disagreement(first - first[0], _viewed(cells, edges))
        found[0, view] = by_context.sum(axis=1)
    return found


def run_check(counted: ContextCounts, views: list[Ints]) -> Check:
    """Test each table alone, all outcomes together and all rewards together, in every view."""
    if len(counted.cells) == 0 or not views:
        return Check(1.0, 0, [])
    parts = shared_out(counted.cells.size, counted.first, _scores, counted, views)
    score, freedom = np.concatenate(parts, axis=2)  # [view, table]
    live = freedom > 0
    # The false alarms are shared evenly among the tests, and within one among its tables.
    alone = np.where(live, chdtrc(freedom, score) * live.sum(axis=1, keepdims=True), np.inf)
    chances = list(alone.min(axis=1)[live.any(axis=1)])
    for group in (live & counted.about_reward, live & ~counted.about_reward):
        together = chdtrc((freedom * group).sum(axis=1), (score * group).sum(axis=1))
        chances.extend(together[group.sum(axis=1) > 1])
    p_value = min(1.0, len(chances) * float(min(chances))) if chances else 1.0
    found = []
    if p_value <= FALSE_ALARM:
        # Roughly a z-score, which goes on ranking tables after their p-values underflow.
        clarity = np.where(live, np.sqrt(2 * np.abs(score)) - np.sqrt(2 * freedom), -np.inf)
        clearest = np.argsort(-clarity.max(axis=0), kind="stable")[:MOST_REPORTED]
        guilty = clearest[len(chances) * alone.min(axis=0)[clearest] <= FALSE_ALARM]
        for table in guilty if len(guilty) else clearest[:1]:
            found.append(_difference(counted, table, views[clarity[:, table].argmax()]))
    return Check(p_value, int(live.any(axis=0).sum()), found)


def with_frequencies(outcomes: Check, p_values: Floats) -> Check:
    """The check of outcomes against probabilities, joined with the tests of how often each pair
    is taken. The two share the false alarms evenly."""
    tested = np.flatnonzero(~np.isnan(p_values))
    if len(tested) == 0:
        return outcomes
    parts, adjusted = 1 + (outcomes.tables > 0), len(tested) * p_values[tested]
    order = np.argsort(adjusted, kind="stable")
    return Check(
        min(1.0, parts * min(outcomes.p_value, float(adjusted.min()))),
        outcomes.tables + len(tested),
        outcomes.differences if parts * outcomes.p_value <= FALSE_ALARM else [],
        tuple(tested[order[parts * adjusted[order] <= FALSE_ALARM]].tolist()),
    )
