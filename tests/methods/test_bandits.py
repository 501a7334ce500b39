"""The rules and the rate. Each test says where its expected value comes from."""

import math

import numpy as np
import pytest
from scipy import stats

from math_ai_agents.chapters.ch07_exploration.experiment import bandit_runs
from math_ai_agents.methods.bandits import (
    EPSILON_GREEDY,
    THOMPSON,
    UCB,
    divergences,
    lai_robbins,
    play_bandit,
    posterior_draw,
)

TOOLS = np.array([0.9, 0.8, 0.5])


def reward_between(ledger, first, last):
    start, stop = np.searchsorted(ledger.marks, [first, last])
    return (ledger.reward[:, stop] - ledger.reward[:, start]) / (last - first)


def test_the_ten_armed_testbed():
    """Sutton and Barto, figures 2.2 and 2.4; the digits are from 10,000 independent runs."""
    rules = {"0": (EPSILON_GREEDY, 0.0), ".01": (EPSILON_GREEDY, 0.01), ".1": (EPSILON_GREEDY, 0.1)}
    ledgers = bandit_runs(None, 1.0, rules | {"ucb": (UCB, 2.0)}, 1_000, 2_000, 0)
    expected = {  # late reward, mean reward, reward of pull 11, late share of best pulls
        "0": (1.027, 1.018, 0.862, 0.359),
        ".01": (1.312, 1.191, 0.869, 0.591),
        ".1": (1.366, 1.303, 0.798, 0.799),
        "ucb": (1.483, 1.385, 1.085, 0.850),
    }
    for name, (*rewards, share) in expected.items():
        each = ledgers[name]
        spans = (900, 1_000), (0, 1_000), (10, 11)
        found = [reward_between(each, *span).mean() for span in spans]
        assert found == pytest.approx(rewards, abs=0.06)
        assert each.late(each.best_choices).mean() == pytest.approx(share, abs=0.04)
    ucb = ledgers["ucb"]
    assert (ucb.reward + ucb.regret)[:, -1].mean() / 1_000 == pytest.approx(1.5388, abs=0.06)
    assert reward_between(ucb, 10, 11).mean() > reward_between(ucb, 11, 12).mean() + 0.1


def test_the_lai_robbins_constant():
    """From the formula, by hand, and from scipy's relative entropy."""
    assert lai_robbins(TOOLS, 0.0) == pytest.approx(3.0351457741130154, abs=1e-9)
    means = np.array([0.0, 0.3, 0.31, 1e-9])
    entropies = [stats.entropy([p, 1 - p], [0.31, 0.69]) for p in means]
    assert divergences(means, 0.0) == pytest.approx(entropies)
    assert lai_robbins(np.array([1.0, 0.5]), 1.0) == pytest.approx(4)


@pytest.mark.parametrize("means", [[1.0, 0.5, 0.0], [0.3, 0.1 + 0.2], [0.0, 0.0], [0.7]])
def test_certain_or_tied_arms_cost_nothing_in_the_limit(means):
    assert lai_robbins(np.array(means), 0.0) == 0


def test_ucb_matches_a_plain_implementation_on_the_same_rewards():
    """Arms that pay their means almost exactly leave nothing to chance but the first round."""
    means = np.array([0.31, 0.74, 0.52, 0.05])
    pulled = play_bandit(means, 1e-12, UCB, 0.7, 500, np.random.default_rng(0))
    assert sorted(pulled[:4]) == [0, 1, 2, 3]
    pulls = [1] * 4
    for t in range(5, 501):
        arm = max(range(4), key=lambda a: means[a] + 0.7 * math.sqrt(math.log(t) / pulls[a]))
        pulls[arm] += 1
        assert pulled[t - 1] == arm


@pytest.mark.parametrize(
    ("noise", "posterior"), [(0.0, stats.beta(4, 2)), (3.0, stats.norm(0.75, 1.5))]
)
def test_thompson_draws_from_the_posterior(noise, posterior):
    rng = np.random.default_rng(0)
    draws = [posterior_draw(0.75, 4, noise, rng) for _ in range(3_000)]
    assert stats.kstest(draws, posterior.cdf).pvalue > 0.001


@pytest.mark.parametrize("rule", [(EPSILON_GREEDY, 0.0), (UCB, 1.0), (THOMPSON, 0.0)])
def test_no_rule_favours_the_first_arm(rule):
    rng = np.random.default_rng(0)
    firsts = [play_bandit(TOOLS, 0.0, *rule, 1, rng)[0] for _ in range(1_500)]
    assert stats.chisquare(np.bincount(firsts)).pvalue > 0.001


def test_regret_against_hand_calculations():
    """Random play pays the mean gap. Greedy keeps an arm with chance proportional to its mean."""
    rules = {"random": (EPSILON_GREEDY, 1.0), "greedy": (EPSILON_GREEDY, 0.0)}
    ledgers = bandit_runs(TOOLS, 0.0, rules, 500, 3_000, 0)
    for name, per_pull in (("random", 0.5 / 3), ("greedy", 0.28 / 2.2)):
        regrets = ledgers[name].regret[:, -1]
        assert regrets.mean() == pytest.approx(500 * per_pull, abs=4 * stats.sem(regrets))


def test_arms_with_the_same_record_tie_whatever_the_order_of_their_wins():
    """Against a plain loop that counts wins in whole numbers, on the same random numbers."""
    for seed in range(10):
        pulled = play_bandit(np.array([0.9, 0.9]), 0.0, UCB, 2.0, 500, np.random.default_rng(seed))
        rng, wins, pulls = np.random.default_rng(seed), [0, 0], [0, 0]
        for time, found in enumerate(pulled, 1):
            first, second = (
                won / n + 2 * math.sqrt(math.log(time) / n) if n else math.inf
                for won, n in zip(wins, pulls, strict=True)
            )
            arm = int(rng.random() < 0.5 if first == second else second > first)
            assert found == arm
            wins[arm] += rng.random() < 0.9
            pulls[arm] += 1
