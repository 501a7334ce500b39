"""The Bellman backup, with an account of how far rounding can move it.

Notation for the whole solver: r is a pair's mean reward, P its chances of going on to
each state, γ the discount, Q = r + γPV the action values, and TV each state's largest Q.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from math_ai_agents.methods.optimality_bounds import Bracket, macqueen_bracket
from math_ai_agents.methods.reachability import first_pairs
from math_ai_agents.values import EPSILON, Bools, Floats, Ints
from math_ai_agents.worlds.world import OTHER_OPERATIONS, World

TINY = float(np.finfo(float).tiny)

# Action values this close, relative to the rewards and values that were added to get them, tie.
TIE = 1e-13
# Up to this many outcomes, numpy is done long before numba could be imported.
SMALL_WORLD = 250


@dataclass(frozen=True, eq=False)
class Backup:
    """`backup(values)` is Q, by pair."""

    world: World
    discount: float
    paying: Floats | None = None  # by pair, in place of the world's own rewards

    @property
    def reward(self) -> Floats:
        return self.world.expected_reward if self.paying is None else self.paying

    def __call__(self, values: Floats) -> Floats:
        action_values = self.world.continuation @ (self.discount * values)
        action_values += self.reward
        return action_values

    def size(self, values: Floats) -> Floats:
        """[pair] -> what Q would be if nothing in it cancelled."""
        paid = self.world.reward_size if self.paying is None else np.abs(self.paying)
        return paid + self.world.continuation @ (self.discount * np.abs(values))

    def noise(self, values: Floats) -> Floats:
        """[pair] -> a bound on the rounding in its Q."""
        return self.world.rounding * self.size(values) + TINY

    @cached_property
    def worst_rounding(self) -> float:
        first = self.world.first_outcome
        return (int((first[1:] - first[:-1]).max()) + OTHER_OPERATIONS) * EPSILON

    @cached_property
    def _cancellation(self) -> float:
        """The most by which a pair's gains and losses hide each other in its mean."""
        world = self.world
        return (world.reward_size - np.abs(self.reward)).max() if world.rewards_cancel else 0.0

    def slack(self, size: float) -> float:
        """A bound on the rounding in TV at every state, if `size` is max |TV| + 2 max |V|.

        A pair's |r| is at most its |Q| plus the largest |V|, so a huge penalty on an action
        that is never taken adds nothing.
        """
        return self.worst_rounding * (size + self._cancellation) + TINY

    def bracket(self, values: Floats, best: Floats, loss: float = 0.0) -> Bracket:
        """MacQueen's bounds, from one backup `best` of any values."""
        change, size = best - values, largest(best) + 2 * largest(values)
        return self.bracket_from(best, float(change.min()), float(change.max()), size, loss)

    def bracket_from(
        self, best: Floats, least: float, most: float, size: float, loss: float = 0.0
    ) -> Bracket:
        """The same, from the least and the greatest change, and the `size` that `slack` takes."""
        if self.world.can_end:  # an ended episode counts as a state whose change is 0
            least, most = min(least, 0.0), max(most, 0.0)
        rounding, slack = self.worst_rounding, self.slack(size)
        return macqueen_bracket(best, least, most, self.discount, rounding, slack, loss)

    def near_best(self, action_values: Floats, margin: Floats | float) -> Bools:
        """[pair] -> whether it could be its state's best, if each Q may be off by its margin."""
        surely = self.world.max_by_state(action_values - margin)
        return action_values + margin >= surely[self.world.pair_state]

    def greedy(self, action_values: Floats, margin: Floats | float = 0.0) -> Ints:
        """[state] -> its first pair that could be the best; -1 at a terminal state."""
        return first_pairs(self.world, self.near_best(action_values, margin))


def chosen(per_pair: Floats, pairs: Ints) -> Floats:
    """[state] -> the entry of its chosen pair; 0 at a terminal state."""
    return np.where(pairs < 0, 0.0, per_pair[pairs])


def largest(values: Floats) -> float:
    """max |values|"""
    return float(max(values.max(), -values.min()))
