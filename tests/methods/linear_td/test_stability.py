"""The verdict on linear TD, against exact rational arithmetic and against the update itself."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from math_ai_agents import World, load_world
from math_ai_agents.methods.linear_td.stability import (
    Updates,
    expected_path,
    expected_updates,
    stability,
)
from math_ai_agents.methods.long_run import long_run_shares, recurrent_classes
from math_ai_agents.worlds.policies import uniform_policy

pytestmark = pytest.mark.filterwarnings("error")


def updates_of(x, transition, share, reward):
    x, transition, share, reward = (
        np.array(each, float) for each in (x, transition, share, reward)
    )
    kept = np.argsort(-share)[: np.count_nonzero(share)]
    kept = kept[x[kept].any(axis=1)]
    return Updates(kept, share[kept], x[kept], (transition @ x)[kept], reward[kept])


def is_stable_exactly(matrix):
    """Routh's test of det(λI + A), less its zero roots, in fractions; None if it is borderline."""
    size = len(matrix)
    identity = np.eye(size, dtype=int).astype(object)
    coefficients, helper = [Fraction(1)], identity
    for k in range(1, size + 1):  # Faddeev and LeVerrier
        product = -matrix @ helper
        coefficients.append(-np.trace(product) / k)
        helper = product + coefficients[-1] * identity
    while coefficients[-1] == 0:
        coefficients.pop()
    upper, lower = coefficients[::2], coefficients[1::2]
    while lower:
        if lower[0] <= 0:
            return None if lower[0] == 0 else False
        padded = [*lower[1:], 0]
        upper, lower = (
            lower,
            [a - upper[0] / lower[0] * b for a, b in zip(upper[1:], padded, strict=False)],
        )
    return True


@pytest.mark.parametrize("spread", [0, 3])
def test_the_verdict_agrees_with_exact_arithmetic(spread):
    """Random, often rank-deficient features, in units up to 10^spread apart, at uneven shares."""
    rng, tally = np.random.default_rng(spread), Counter()
    for _ in range(300):
        n, k = rng.integers(2, 6), rng.integers(1, 6)
        x = rng.integers(-1, 4, (n, k)) * 10 ** rng.integers(0, spread + 1, k)
        transition, share = (
            np.eye(n, dtype=int)[rng.integers(n, size=n)],
            rng.choice([0, 1, 9, 200], n),
        )
        exact = x.astype(object)
        matrix = exact.T @ (share[:, None] * (exact - Fraction(97, 100) * (transition @ exact)))
        expected = is_stable_exactly(matrix)
        if expected is None or not matrix.any():
            continue
        verdict = stability(updates_of(x, transition, share, np.zeros(n)), 0.97, np.ones(k)).verdict
        tally[verdict] += 1
        assert verdict in ("stable" if expected else "unstable", "undecided")
    assert tally["unstable"] > 30 and tally["stable"] > 30 and tally["undecided"] <= 3


@pytest.mark.slow
def test_borderline_verdicts_agree_with_running_the_update():
    """At discount 1, with small whole numbers, zero eigenvalues of every kind are common."""
    rng, tally = np.random.default_rng(0), Counter()
    for _ in range(1_500):
        n, k = rng.integers(2, 5), rng.integers(1, 4)
        x, reward = rng.integers(-1, 3, (n, k)), rng.integers(0, 2, n) * rng.integers(2)
        updates = updates_of(x, np.eye(n)[rng.integers(n, size=n)], rng.integers(0, 3, n), reward)
        start = rng.normal(size=k)
        found = stability(updates, 1.0, start)
        # An orbit has no largest step: its eigenvalues' real parts are rounding, of either sign.
        alpha = 0.05 if found.verdict == "circling" else min(0.05, found.largest_step / 2)
        early, late = expected_path(updates, 1.0, alpha, start, np.array([10**6, 2 * 10**6]))
        settled = bool(np.isfinite(late).all() and np.abs(late - early).max() < 1e-5)
        assert settled == (found.verdict in ("stable", "neutral")), found
        if settled:
            assert late == pytest.approx(found.fixed_point, abs=1e-5)
        tally[found.verdict] += 1
    assert all(tally[verdict] > 10 for verdict in ("stable", "unstable", "neutral", "drifting"))
    assert not tally["undecided"]


@pytest.mark.parametrize("seed", range(20))
def test_on_policy_is_always_stable(seed):
    """Tsitsiklis and Van Roy's theorem, here with features whose sizes differ by 10¹²."""
    rng = np.random.default_rng(seed)
    world = World.from_arrays(rng.dirichlet(np.full(8, 0.1), (8, 2)), rng.normal(size=8))
    x, policy = rng.normal(size=(8, 4)) * [1e-6, 1, 1e3, 1e6], uniform_policy(world)
    (shares,) = long_run_shares(world, policy, recurrent_classes(world, policy))
    updates = expected_updates(world, x, policy, policy, shares)
    assert stability(updates, 0.999, np.ones(4)).verdict == "stable"


def test_a_table_is_stable_however_rarely_a_state_is_visited():
    n = 120
    forwards = np.eye(n, k=1)
    updates = updates_of(np.eye(n), forwards, 0.5 ** np.arange(n), np.ones(n))
    found = stability(updates, 0.99, np.zeros(n))
    assert found.verdict == "stable"
    assert found.fixed_point == pytest.approx(
        np.linalg.solve(np.eye(n) - 0.99 * forwards, np.ones(n))
    )


def test_long_run_shares_by_hand():
    def shares(world):
        policy = uniform_policy(world)
        return np.array(list(long_run_shares(world, policy, recurrent_classes(world, policy))))

    # A game visits state 1 once, and state 2 ten times.
    assert shares(load_world("w-to-2w")) == pytest.approx(np.array([[1, 10, 0]]) / 11)
    # State 0 leads either to the periodic loop 1 ⇄ 2, or to 3, which stays.
    split = np.array([[0, 0.5, 0, 0.5], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    found = shares(World.from_arrays(split[:, None], np.zeros(4)))
    assert found == pytest.approx(np.array([[0, 0.5, 0.5, 0], [0, 0, 0, 1]]))


def test_long_run_shares_keep_their_digits_far_from_the_crowd():
    """A walk that goes up nine times in ten: each state has nine times the share of the last."""
    n = 60
    walk = 0.9 * np.eye(n, k=1) + 0.1 * np.eye(n, k=-1)
    walk[0, 0], walk[-1, -1] = 0.1, 0.9
    world = World.from_arrays(walk[:, None], np.zeros(n))
    (shares,) = long_run_shares(world, np.ones(n), recurrent_classes(world, np.ones(n)))
    assert shares[1:] / shares[:-1] == pytest.approx(9)
