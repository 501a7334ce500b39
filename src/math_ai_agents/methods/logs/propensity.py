"""What the logged probabilities of the actions say about how they were chosen.

A step's *importance weight* is 1 / p, where p is the logged probability of the action taken. If
every action was always possible and no step was dropped, the weights of one action add up, on
average, to the visits to its state. So each try stands for 1 / p visits, whatever the agent saw
that the log does not show, and however it learned.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, logsumexp

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.logs.counting import Counts
from math_ai_agents.methods.logs.plausible import two_points
from math_ai_agents.values import Bools, Floats, Ints

SLACK = 0.02  # relative: a probability of 1/3 may be logged as 0.33
LEAST_PROBABILITY = 1e-100  # a weight's square must be finite
FEWEST_VISITS = 10  # to a state, for its actions' frequencies to be tested
STAKES = np.append([0.99, 0.9, 0.7], 0.5 ** np.arange(1, 12))
STANDARD_ERRORS = 3  # a smaller effect is taken to be one that a check could miss


def _betting_p_value(mean: Floats, variance: Floats, least: Floats, size: Ints) -> Floats:
    """For "these non-negative draws have means of at most 1", from a mixture of Π (1 − λ + λY)."""
    share, least, other = two_points(mean, variance, least)
    logs = [
        share * np.log1p(stake * (least - 1)) + (1 - share) * np.log1p(stake * (other - 1))
        for stake in STAKES
    ]
    wealth = logsumexp(size * np.array(logs), axis=0) - np.log(len(STAKES))
    return np.exp(-np.maximum(wealth, 0))


@dataclass(frozen=True, eq=False)
class Propensities:
    """For each pair: sums and extremes over its tries."""

    counts: Counts
    weights: Floats
    squared_weights: Floats
    probabilities: Floats
    least: Floats
    most: Floats

    @cached_property
    def _state_visits(self) -> Ints:
        return self.counts.state_visits[self.counts.seen.pair_state]

    @cached_property
    def varies(self) -> Bools:
        """[pair] -> whether it was taken with different probabilities."""
        return self.most > self.least * (1 + 1e-6)

    @cached_property
    def _fixed(self) -> Bools:
        """[pair] -> whether one distribution over actions explains every visit to its state."""
        seen = self.counts.seen
        fixed = seen.sum_by_state(self.most + 2 * self.varies) <= 1 + SLACK
        return fixed[seen.pair_state]

    @property
    def cuts(self) -> Floats:
        """[pair] -> three ascending means of its probabilities, which cut them into bands."""
        visits = self.counts.visits
        means = self.weights / self.squared_weights, visits / self.weights
        return np.column_stack([*means, self.probabilities / visits]) * self.varies[:, None]

    @cached_property
    def unrepresented(self) -> Floats:
        """[pair] -> the share of its state's visits that no try stands for, beyond chance."""
        noise = STANDARD_ERRORS * np.sqrt(np.maximum(self.squared_weights - self.weights, 0))
        share = 1 - SLACK - (self.weights + noise) / self._state_visits
        return np.where(self._fixed, 0.0, np.maximum(share, 0))

    @property
    def weight_variance(self) -> Floats:
        """[pair] -> the variance of its weights, over their squared mean."""
        return (self.counts.visits * self.squared_weights / self.weights**2 - 1) * self.varies

    def _binomial_tails(self, pairs: Bools) -> tuple[Floats, Floats]:
        """Under one fixed policy: the chances of being taken this often, and this seldom."""
        taken, size, chance = self.counts.visits[pairs], self._state_visits[pairs], self.most[pairs]
        slack = np.minimum(SLACK * chance, 0.005)
        often = betainc(taken, size - taken + 1, np.minimum(chance + slack, 1))
        seldom = betainc(np.maximum(size - taken, 1), taken + 1, 1 - chance + slack)
        return often, np.where(taken < size, seldom, 1)

    def _betting_tails(self, pairs: Bools) -> tuple[Floats, Floats]:
        """The same for any agent, by betting on the weights.

        A rare try with a great weight makes up for any shortfall. So "too seldom" assumes that no
        action was ever less likely than the state's logged probabilities suggest that one was.
        """
        seen, size = self.counts.seen, self._state_visits[pairs]
        mean = self.weights[pairs] / size
        variance = np.maximum(self.squared_weights[pairs] / size - mean**2, 0)
        least, fair = (self.counts.visits[pairs] == size) / self.most[pairs], 1 + SLACK
        often = _betting_p_value(mean / fair, variance / fair**2, least / fair, size)

        rarest, left_over = -seen.max_by_state(-self.least), 1 - seen.max_by_state(self.most)
        rivals = np.maximum(seen.action_counts - 1, 1)
        floor = np.where(rarest == 1, 1, np.minimum(rarest, left_over / rivals))
        top = 1 / np.maximum(floor[seen.pair_state[pairs]], LEAST_PROBABILITY)
        least, room = top - 1 / self.least[pairs], top - 1 + SLACK
        return often, _betting_p_value((top - mean) / room, variance / room**2, least / room, size)

    def shortfall(self, risk: float) -> Floats:
        """[pair] -> the share of its tries that may have been dropped; 0 at most states.

        It is given where the frequencies look wrong at this risk, though a check might let them by.
        """
        seen, p_values = self.counts.seen, self.frequency_p_values(both_ways=False)
        odd = p_values * np.isfinite(p_values).sum() <= risk
        share = 1 - self.weights / seen.max_by_state(self.weights)[seen.pair_state]
        return share * np.isin(seen.pair_state, seen.pair_state[odd])

    def frequency_p_values(self, both_ways: bool) -> Floats:
        """[pair] -> the p-value of "it is taken as often as its probabilities say", or NaN.

        Too seldom may also mean that it was at times impossible. Only `both_ways` objects to that.
        """
        tested, found = self._state_visits >= FEWEST_VISITS, np.full(len(self.least), np.nan)
        for pairs, tails in (
            (tested & self._fixed, self._binomial_tails),
            (tested & ~self._fixed, self._betting_tails),
        ):
            often, seldom = tails(pairs)
            found[pairs] = 2 * np.minimum(often, seldom) if both_ways else often
        return np.minimum(found, 1)


@compiled
def _tally(pair: Ints, outcome: Ints, probability: Floats, table: Floats) -> None:
    for step in range(len(outcome)):
        at, chance = np.uint64(pair[outcome[step]]), max(probability[step], LEAST_PROBABILITY)
        weight = 1 / chance
        table[at, 0] += weight
        table[at, 1] += weight**2
        table[at, 2] += chance
        table[at, 3] = min(table[at, 3], chance)
        table[at, 4] = max(table[at, 4], chance)


def count_propensities(counts: Counts) -> Propensities:
    """A pass over a log that has the probabilities of its actions."""
    table = np.tile([0.0, 0.0, 0.0, 1.0, 0.0], (counts.seen.n_pairs, 1))
    _tally(counts.seen.outcome_pair, counts.outcome, counts.log.steps["action_probability"], table)
    return Propensities(counts, *table.T)


class Reweighted(NamedTuple):
    """[pair] -> the mean return from taking it, when the agent then carries on as it did."""

    unweighted: Floats
    estimate: Floats
    standard_error: Floats


@compiled
def _tally_returns(
    outcome: Ints, reward: Floats, probability: Floats, last: Bools, tail: Floats, discount: float
) -> Floats:
    """[outcome] -> sums over its steps of the return from each and its weight w."""
    sums, paid = np.zeros((len(tail), 6)), 0.0
    for step in range(len(outcome) - 1, -1, -1):
        paid = reward[step] + discount * (tail[outcome[step]] if last[step] else paid)
        w = 1 / max(probability[step], 1e-50)
        for place, term in enumerate((paid, w, w * paid, w**2, w**2 * paid, (w * paid) ** 2)):
            sums[outcome[step], place] += term
    return sums


def reweighted(counts: Counts, discount: float, tail_values: Floats) -> Reweighted:
    """The self-normalised importance sampling estimate. It needs no model, and no Markov state.

    An unfinished episode is given the `tail_values` of the state where it stopped.
    """
    seen, log = counts.seen, counts.log
    steps = counts.outcome, log.steps["reward"], log.steps["action_probability"], log.last
    sums = _tally_returns(*steps, seen.value_ahead(tail_values), discount)
    plain, weights, weighted, squares, cross, squared = map(seen.sum_by_pair, sums.T)
    mean = weighted / weights
    variance = np.maximum(squared - 2 * mean * cross + mean**2 * squares, 0) / weights**2
    return Reweighted(plain / counts.visits, mean, np.sqrt(variance))
