"""Expected values are worked out by hand from the definition of ε-greedy."""

import numpy as np
import pytest

from math_ai_agents.experiments.runs import stream
from math_ai_agents.methods.action_choice import (
    best_value,
    epsilon_greedy,
    epsilon_greedy_policy,
    epsilon_greedy_value,
)

# State 0 has one action, state 1 is terminal, and two of state 2's four actions tie.
FIRST_PAIR = np.array([0, 1, 1, 5], np.int32)
Q = np.array([-9.0, -3.0, -1.0, -7.0, -1.0])


@pytest.mark.parametrize(
    ("epsilon", "chances"),
    [(0.0, [0, 0.5, 0, 0.5]), (0.2, [0.05, 0.45, 0.05, 0.45]), (1.0, [0.25] * 4)],
)
def test_draws_follow_the_stated_chances_when_only_some_actions_tie(epsilon, chances):
    assert epsilon_greedy_policy(Q, FIRST_PAIR, epsilon) == pytest.approx([1, *chances])
    rng = stream(0, 1)
    drawn = [epsilon_greedy(Q, FIRST_PAIR, 2, epsilon, rng) for _ in range(5_000)]
    assert np.bincount(drawn, minlength=5) / 5_000 == pytest.approx([0, *chances], abs=0.03)
    assert epsilon_greedy_value(Q, FIRST_PAIR, 2, epsilon) == pytest.approx(Q[1:] @ chances)


def test_a_negative_best_value_is_not_mistaken_for_zero():
    assert [best_value(Q, FIRST_PAIR, state) for state in (0, 2)] == [-9, -1]


def test_a_stack_of_tables_gives_a_stack_of_policies():
    policies = epsilon_greedy_policy(np.stack([Q, -Q]), FIRST_PAIR)
    assert policies.tolist() == [[1, 0, 0.5, 0, 0.5], [1, 0, 0, 1, 0]]


def test_a_table_that_overflowed_still_gives_one_of_the_states_pairs():
    assert epsilon_greedy(np.full(5, np.nan), FIRST_PAIR, 2, 0.0, stream(0, 1)) in range(1, 5)
