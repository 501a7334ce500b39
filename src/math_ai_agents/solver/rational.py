"""Discount 1 in exact fractions, for the worlds on which double precision proves nothing.

An action that leads by 10⁻¹⁸ a step looks tied, yet over 10¹⁸ steps it can change a value by any
amount. Only exact arithmetic tells it from a true tie. That is slow, so the work is limited.
"""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import pairwise
from operator import sub

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.methods.reachability import recurring
from math_ai_agents.progress import report_progress
from math_ai_agents.solver.backups import Backup
from math_ai_agents.solver.end_components import end_components
from math_ai_agents.solver.policy_iteration import Unbounded, endless
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.policies import deterministic_policy
from math_ai_agents.worlds.world import World

MAX_OUTCOMES = 100_000
MAX_WORK = 1_500_000  # products of short fractions: a few seconds

Row = dict[int, Fraction]  # next state -> its chance; the rest of the chance ends the episode


def exact_solution(backup: Backup, pairs: Ints) -> tuple[Floats, Ints, float]:
    """V*, a best policy and a bound, from a policy that ends, in a world with no zero-reward loop.

    The bound is for the rounding in the inputs. By the Markov chain tree theorem, each expected
    number of visits is a ratio of sums of products of at most n probabilities, so it moves by a
    share of about 2n roundings at most, however long an episode lasts. Raising or lowering every
    reward by that share therefore brackets the truth. On a loop whose gains and losses cancel,
    raising them gains for ever, and the bound is infinite.
    """
    world, exact = backup.world, _ExactWorld(backup.world)
    pairs, values, action_values = exact.policy_iteration(exact.reward, pairs)
    rounded = np.array(values, float)
    states = world.pair_state.tolist()
    tied = np.array([q == values[state] for q, state in zip(action_values, states, strict=True)])
    # Staying on a loop of best actions from s until t earns V(s) − V(t), and never settles.
    ahead = end_components(world, tied)[1] & (rounded[world.pair_state] < 0)
    if ahead.any():
        raise InputError(
            f"At discount 1 the value of state {shown(world.states[states[ahead.argmax()]])} is "
            "undefined: it lies on a loop whose gains and losses cancel, and an episode that stays "
            "there has no total, but keeps running ahead of every one that ends. Use a discount "
            "below 1."
        )
    share = Fraction(2) ** math.ceil(math.log2(4 * (world.n_states + 1) * backup.worst_rounding))
    rewards = list(
        zip(exact.reward, map(_as_written, backup.world.reward_size.tolist()), strict=True)
    )
    try:
        upper = exact.policy_iteration([r + share * size for r, size in rewards], pairs)[1]
    except Unbounded:
        return rounded, pairs, math.inf
    lower = exact.policy_values([r - share * size for r, size in rewards], pairs)
    return rounded, pairs, float(max(map(sub, upper, lower)))


def _as_written(number: float) -> Fraction:
    """The plain fraction that a float stands for: 1/3 or 3/10, and not its binary rounding."""
    plain = Fraction(number).limit_denominator(10_000)
    return plain if abs(plain - number) <= math.ulp(number) else Fraction(repr(number))


class _ExactWorld:
    """A world's rows and mean rewards as fractions, and the work that has been spent on them."""

    def __init__(self, world: World) -> None:
        if len(world.probability) > MAX_OUTCOMES:
            raise TooSlowToEnd
        self.world, self.work = world, 0.0
        self.rows: list[Row] = []
        self.reward: list[Fraction] = []
        numbers = np.unique(np.append(world.probability, world.reward)).tolist()
        written = {number: _as_written(number) for number in numbers}
        for first, last in pairwise(world.first_outcome.tolist()):
            total = sum(written[chance] for chance in world.probability[first:last])
            row: Row = defaultdict(Fraction)
            mean = Fraction(0)
            for outcome in range(first, last):
                chance = written[world.probability[outcome]] / total
                mean += chance * written[world.reward[outcome]]
                if not world.terminated[outcome]:
                    row[int(world.next_state[outcome])] += chance
            self.rows.append(row)
            self.reward.append(mean)

    def policy_iteration(
        self, reward: list[Fraction], pairs: Ints
    ) -> tuple[Ints, list[Fraction], list[Fraction]]:
        """The best policy that ends, its values, and its action values."""
        world = self.world
        while True:
            report_progress("policy iteration in exact fractions")
            values = self.policy_values(reward, pairs)
            q = [r + self._mean(row, values) for r, row in zip(reward, self.rows, strict=True)]
            better = pairs.copy()
            for pair, state in enumerate(world.pair_state.tolist()):
                if q[pair] > q[better[state]]:
                    better[state] = pair
            if np.array_equal(better, pairs):
                return pairs, values, q
            if (stuck := endless(world, better)).any():  # a loop closed by an improvement gains
                loops = recurring(world, deterministic_policy(world, better), stuck)
                raise Unbounded.at(world, int(better[loops.argmax()]))
            pairs = better

    def policy_values(self, reward: list[Fraction], pairs: Ints) -> list[Fraction]:
        """Gaussian elimination: each state's row comes to name only the states after it."""
        rows: list[Row] = []
        values: list[Fraction] = []
        for state, pair in enumerate(pairs.tolist()):
            row = defaultdict(Fraction, self.rows[pair] if pair >= 0 else {})
            paid = reward[pair] if pair >= 0 else Fraction(0)
            while (earlier := min(row, default=state)) < state:
                chance = row.pop(earlier)
                paid += self._product(chance, values[earlier])
                for arrival, onward in rows[earlier].items():
                    row[arrival] += self._product(chance, onward)
            leaving = 1 - row.pop(state, Fraction(0))
            rows.append({arrival: chance / leaving for arrival, chance in row.items()})
            values.append(paid / leaving)
        for state in reversed(range(len(values))):
            values[state] += self._mean(rows[state], values)
        return values

    def _mean(self, row: Row, values: list[Fraction]) -> Fraction:
        return sum((self._product(chance, values[to]) for to, chance in row.items()), Fraction(0))

    def _product(self, one: Fraction, other: Fraction) -> Fraction:
        product = one * other
        self.work += (1 + max(product.numerator, product.denominator).bit_length() / 1_000) ** 2
        if self.work > MAX_WORK:
            raise TooSlowToEnd
        return product
