"""The closed-form bounds, against exact fractions and the pair of worlds that attains one."""

from fractions import Fraction

import numpy as np
import pytest

from math_ai_agents.methods.envelope import envelopes
from math_ai_agents.methods.model_error import ModelError, measured_error
from math_ai_agents.methods.value_bounds import tight_bounds, worst_pair


@pytest.mark.parametrize("epsilon", [0, 1e-300, 1e-18, 1e-9, 0.3, 1])
@pytest.mark.parametrize("discount", [0, 0.5, 1])
def test_the_tight_bound_keeps_its_digits_at_any_epsilon(epsilon, discount):
    error = ModelError(None, np.array([epsilon]), np.zeros(1), -1.0, 2.0)
    exact = sum(Fraction(discount) ** t * 3 * (1 - (1 - Fraction(epsilon)) ** t) for t in range(12))
    assert tight_bounds(error, discount, 12)[-1] == pytest.approx(float(exact), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("epsilon", "span", "reward_error"), [(0.02, 1, 0), (0.4, 3, 0.5), (1, 2, 2)]
)
@pytest.mark.parametrize("discount", [0, 0.9, 1])
def test_the_worst_pair_attains_the_tight_bound(epsilon, span, reward_error, discount):
    truth, model = worst_pair(epsilon, span, reward_error)
    error = measured_error(model, truth)
    assert (error.epsilon, error.span, error.reward_error) == pytest.approx(
        (epsilon, span, reward_error)
    )
    measured = [each.measured for each in envelopes(error, discount, 30)]
    assert measured == pytest.approx(tight_bounds(error, discount, 30), rel=1e-11)
