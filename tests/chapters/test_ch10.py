"""Chapter 10. The corridor is Example 13.1 of Sutton and Barto: J(p) = (2p − 4) / (p(1 − p))."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from math_ai_agents import InputError, analyze
from math_ai_agents.reports.findings import NOT_FINITE

pytestmark = pytest.mark.filterwarnings("error")
QUICK = {"samples": 40, "episodes": 1, "runs": 1}


def at(p, **changes):
    theta = [[0], [math.log(p / (1 - p))]]
    return analyze(10, theta=theta, **(QUICK | changes))["quantities"]


def test_the_published_corridor():
    assert at(0.95)["start_value"] == pytest.approx(-44.210526315789345, abs=1e-6)
    assert at(0.05)["start_value"] == pytest.approx(-82.10526315789444, abs=1e-6)
    best = brentq(lambda p: at(p)["true_gradient"][1][0], 0.5, 0.7, xtol=1e-8)
    assert best == pytest.approx(0.59, abs=0.005) and best == pytest.approx(2 - 2**0.5, abs=1e-6)
    assert at(best)["start_value"] == pytest.approx(-11.6, abs=0.06)
    assert at(best)["start_value"] == pytest.approx(-6 - 4 * 2**0.5, abs=1e-6)


@pytest.mark.parametrize("p", [0.2, 0.5, 0.8])
def test_a_blind_critic_always_pushes_right(p):
    """By hand: only the last step, a move right, has an unusual TD error. It adds −J(1 − p)."""
    critic = at(p)["estimators"][2]
    assert critic["exact_mean"][1][0] == pytest.approx((4 - 2 * p) / p)
    assert critic["cosine"] == pytest.approx(1 if p < 0.58 else -1)


def test_the_learners_reach_the_peak_unless_the_critic_is_blind():
    blind, sighted = (analyze(10, case=case)["quantities"] for case in ("example", "changed"))
    for row in (*blind["learners"][:2], *sighted["learners"]):
        assert -11.9 < row["median_value"] <= -11.6568
    assert blind["learners"][2]["value_95%"] < blind["start_value"]
    plain, baseline, critic = (row["variance_interval"] for row in blind["estimators"])
    assert critic[1] < baseline[0] and baseline[1] < plain[0]


def test_a_policy_that_drifts_to_never_ending_is_a_result(has_figure):
    report = analyze(10, alpha=100, episodes=100, runs=4, samples=40)
    assert report["quantities"]["learners"][2]["share_stuck"] == 1
    assert report["quantities"]["learners"][2]["median_value"] == pytest.approx(-1_000)
    assert has_figure(report)


def test_a_cut_before_any_episode_can_end_leaves_no_signal():
    short = at(0.5, max_steps=2)
    assert (short["cut_game_value"], short["cut_chance"]) == (-2, 1)
    assert short["estimators"][0]["exact_bias"] == pytest.approx(np.hypot(2, 2))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"theta": [[0], [5_000]]}, {"true_gradient": None}),
        ({"theta": [[0], [30]]}, {"true_gradient": None}),
        ({"world": "grid-5x5"}, {"true_gradient": None}),
        ({"world": "baird"}, {"REINFORCE.variance": 0, "baseline.variance": 0}),
        ({"world": "random-walk"}, {"true_gradient": [[0]], "REINFORCE.cosine": None}),
        ({"discount": 0}, {"REINFORCE.cosine": None}),
        ({"theta": [[0], [1]]}, {"actor–critic.cosine": pytest.approx(-1)}),
        ({"world": "gymnasium:FrozenLake-v1", "features": "one-hot"}, {"baseline.exact_bias": 0}),
        ({"world": "gambler", "features": "position", "max_steps": 1}, {"cut_chance": 0.98}),
    ],
)
def test_odd_inputs(changes, expected, has_figure):
    report = analyze(10, **(QUICK | changes))
    found = report["quantities"]
    found |= {f"{row['estimator']}.{key}": row[key] for row in found["estimators"] for key in row}
    found["cut_chance"] = round(found["cut_chance"], 12)
    assert {name: found[name] for name in expected} == expected
    assert NOT_FINITE not in report["undetermined"].values()
    assert has_figure(report)


def test_a_diverging_critic_stops_its_run():
    """Episodes cut after one step update only w → 2w, which is chapter 9's fragment."""
    steps = [("a", "b", 1), ("b", "b", 0)]
    rows = [
        {"state": s, "action": "go", "next_state": t, "probability": 1, "reward": r}
        for s, t, r in steps
    ]
    inputs = {"world": rows, "critic_features": [1, 2], "discount": 0.99, "max_steps": 1, "beta": 1}
    report = analyze(10, inputs, runs=2, samples=40, episodes=3_000)
    assert [row["share_diverged"] for row in report["quantities"]["learners"]] == [0, 0, 1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"theta": [[1, 2]]}, r"expected \(2, 1\).*'left', 'right'"),
        ({"critic_features": [1, 2]}, "critic_features: found 2 rows"),
        ({"episodes": 10**9}, "past the limit"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(10, **changes)


def test_an_actor_that_sees_the_state_nears_three_steps():
    sighted = analyze(10, features="one-hot", critic_features="one-hot", alpha=0.01, samples=40)
    assert all(-3.1 < row["median_value"] < -3 for row in sighted["quantities"]["learners"])


def test_learning_does_not_amplify_a_last_digit():
    """Machines differ in the last digit of exp, and must still repeat a seeded run."""
    finals = []
    for start in (-3.0, -3.0 + 1e-15):
        run = analyze(10, theta=[[0], [start]], samples=40, episodes=2_000, runs=3)["quantities"]
        finals.append([row["median_value"] for row in run["learners"]])
    assert finals[0] == pytest.approx(finals[1], rel=1e-10)
