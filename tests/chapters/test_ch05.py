"""Chapter 5 against the random walks of Sutton and Barto, 2nd edition.

The book gives Figures 7.2, 12.3, 12.6 and 12.8 only as plots. The best step sizes and errors below
come from a separate implementation of their definitions, with 1,000 runs. At 100 runs an error
should agree within 0.02, and a step size within 0.1.
"""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze
from math_ai_agents.chapters.ch05_multi_step_returns.experiment import bias_and_variance, held_out

PUBLISHED = {
    "n-step": {
        1: (0.8, 0.3465),
        2: (0.6, 0.2792),
        4: (0.4, 0.2662),
        8: (0.25, 0.2796),
        16: (0.15, 0.3153),
        32: (0.1, 0.3673),
    },
    "td-lambda": {
        0: (0.8, 0.3465),
        0.4: (0.7, 0.2751),
        0.8: (0.3, 0.2653),
        0.9: (0.2, 0.2937),
        0.95: (0.1, 0.3382),
    },
    "lambda-return": {
        0: (0.8, 0.3672),
        0.4: (0.75, 0.2936),
        0.8: (0.4, 0.266),
        0.9: (0.25, 0.2876),
        0.95: (0.15, 0.324),
    },
    "true-online": {0.4: (0.7, 0.2753), 0.8: (0.4, 0.2573), 0.9: (0.25, 0.2797)},
}


def found(**changes):
    return analyze(5, **changes)["quantities"]


@pytest.mark.parametrize(
    "method", ["n-step", *(pytest.param(m, marks=pytest.mark.slow) for m in list(PUBLISHED)[1:])]
)
def test_the_19_state_walk(method):
    lookaheads = list(PUBLISHED[method])
    result = found(method=method, **{"n" if method == "n-step" else "lambdas": lookaheads})
    alphas, errors = zip(*PUBLISHED[method].values(), strict=True)
    assert result["tuned_alpha"][:-1] == pytest.approx(alphas, abs=0.1 + 1e-9)
    assert result["error"][:-1] == pytest.approx(errors, abs=0.02)
    assert result["best_lookahead"] == ("n = 4" if method == "n-step" else "λ = 0.8")


def test_td_beats_monte_carlo_on_the_5_state_walk_both_online_and_in_batch():
    """Example 6.2 and Figure 6.2, which start every value at 0.5."""
    result = found(world="random-walk", initial_value=0.5, episodes=100, n=1)
    assert result["starting_error"] == pytest.approx(np.sqrt(np.mean(np.arange(-2, 3) ** 2)) / 6)
    (td, monte_carlo), margins = result["error"], result["margin"]
    assert td + sum(margins) < monte_carlo
    assert result["batch_td_error"]["upper"] < result["batch_monte_carlo_error"]["lower"]


def test_the_split_is_unbiased_even_with_three_runs():
    """Errors of mean 10 and variance 4, at many independent states."""
    errors = np.random.default_rng(0).normal(10, 2, (3, 200_000))
    assert bias_and_variance(errors) == pytest.approx((100, 4), abs=0.15)


def test_one_whole_step_gives_a_table_with_the_exact_moments_of_its_target():
    """By hand: the one state's target is a fair coin, whatever the look-ahead."""
    walk = {"name": "random-walk", "options": {"states": 1}}
    result = found(world=walk, n=1, alphas=1, alpha=1, episodes=1, runs=400)
    assert result["target_variance"] == pytest.approx([0.25, 0.25])
    assert result["variance"] == pytest.approx([0.25, 0.25], abs=0.01)
    assert result["squared_bias"] == pytest.approx([0, 0], abs=0.005)


def test_traces_that_blow_up_are_a_result():
    report = analyze(5, method="td-lambda", lambdas=1, alphas=1, alpha=1, runs=5)
    assert report["quantities"]["error"][0] is None
    assert report["quantities"]["best_lookahead"] == "Monte Carlo"


def test_a_policy_that_never_ends_is_learned_through_its_cuts():
    report = analyze(5, world="grid-5x5", discount=0.9, n=[1, 8], alphas=1, episodes=50, runs=3)
    assert report["quantities"]["batch_monte_carlo_error"]["estimate"] < 1e-9
    assert any("never ends" in each for each in report["assumptions"])


def test_one_run_gives_no_split_and_no_ranking():
    report = analyze(5, runs=1)
    assert report["quantities"]["variance"] is None
    assert "One run cannot rank" in report["interpretation"]


def test_a_true_start_is_said_to_be_one():
    report = analyze(5, world={"name": "asteroid-hop"}, discount=0, policy="uniform", runs=2)
    assert "already the true ones" not in report["interpretation"]
    still = {
        "transitions": [{"state": 0, "action": 0, "next_state": 0, "probability": 1, "reward": 0}]
    }
    assert "already the true ones" in analyze(5, world=still, runs=2)["interpretation"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": [1, 0]}, r"n\[1\]"),
        ({"n": []}, "n: "),
        ({"n": "4,8"}, "n: found '4,8'; write a list"),
        ({"method": "td-lambda", "lambdas": 1.5}, "less than or equal to 1"),
        ({"lambdas": 0.9}, "Set `method` too"),
        ({"episodes": 10**6}, "Steps in one run"),
        ({"episodes": 10**4, "runs": 10**4}, "Updates over the whole grid"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(5, **changes)


@pytest.mark.slow
def test_the_figures_in_the_worked_solutions():
    """These pin solutions/ch05.md to the seeded runs that it quotes."""
    far = found(initial_value=5)
    assert (far["error"][0], far["error"][-1]) == pytest.approx((4.18, 1.15), abs=0.005)
    assert far["best_lookahead"] == "Monte Carlo"
    for name, error in (("batch_td_error", 0.228), ("batch_monte_carlo_error", 0.380)):
        assert far[name]["estimate"] == pytest.approx(error, abs=0.0005)
    longer = analyze(5, world={"name": "random-walk", "options": {"states": 39, "left_reward": -1}})
    assert longer["quantities"]["best_lookahead"] == "n = 16"
    assert "do not separate it from n = 8." in longer["interpretation"]


def test_both_kinds_of_monte_carlo_are_reported():
    found = analyze(5, n=1)["quantities"]
    assert found["error"][-1] == pytest.approx(0.495, abs=0.01)
    assert found["first_visit_error"]["estimate"] == pytest.approx(0.375, abs=0.02)


def test_a_step_size_is_scored_on_runs_that_did_not_choose_it():
    """Pure noise: the least of 50 means is far below 0, and a fair score is not."""
    noise = np.random.default_rng(0).normal(size=(4, 2_000, 50))
    assert noise.mean(axis=0).min(axis=-1).mean() < -1
    assert held_out(noise).mean() == pytest.approx(0, abs=0.06)
