"""Expected values: chapter 1's exact values, a one-step world by hand, and properties."""

import re

import numpy as np
import pandas as pd
import pytest

from math_ai_agents import InputError, analyze, solve

BANDIT = [
    {"state": "s", "action": action, "next_state": "s", "probability": 1, "reward": reward}
    | {"terminated": True}
    for action, reward in (("bad", 0), ("good", 2))
]


def found(inputs=None, case=None, **changes):
    return analyze(22, inputs, case, **changes)["quantities"]


def test_one_step_by_hand():
    run = found({"world": BANDIT, "discount": 0.5, "new_policy": [[0.4, 0.6]]})
    assert run["advantages"] == pytest.approx([-1, 1])
    assert (run["surrogate_improvement"], run["true_improvement"]) == pytest.approx((0.2, 0.2))
    assert (run["distance"], run["bound"]) == pytest.approx((0.1, 4 * 0.5 * 0.01 / 0.25))
    assert (run["safe_share"], run["safe_improvement"]) == pytest.approx((1, 0.12))


def test_the_step_to_the_optimal_policy_gains_what_the_solver_says():
    run = found(case="transfer")
    best = solve("riverswim", 0.95).start_value
    assert run["start_value"] + run["true_improvement"] == pytest.approx(best)


def test_the_safe_share_gains_what_it_guarantees():
    run = found({"world": "asteroid-hop", "discount": 0.9, "new_policy": "optimal"})
    old, new = np.reshape([run["policy"], run["new_policy"]], (2, 10, 2))
    mixed = old + run["safe_share"] * (new - old)
    safe = found({"world": "asteroid-hop", "discount": 0.9, "new_policy": mixed.tolist()})
    assert safe["true_improvement"] >= run["safe_improvement"] > 0


def test_lambda_trades_bias_for_variance_unless_the_critic_is_right():
    rows = found(runs=1, **{"lambda": 0.33})["gae"]
    assert 0.33 in [row["lambda"] for row in rows]
    assert rows[0]["bias"] > rows[5]["bias"] > rows[-1]["bias"] == 0
    assert rows[0]["standard_deviation"] < rows[-1]["standard_deviation"]
    critic = solve("asteroid-hop", 0.9).values
    exact = found({"world": "asteroid-hop", "discount": 0.9, "policy": "optimal", "critic": critic})
    assert max(row["bias"] for row in exact["gae"]) < 1e-6
    assert exact["distance"] == 0


def test_a_critic_is_read_by_its_labels():
    values, inputs = np.linspace(0, 1, 11), {"world": "asteroid-hop", "discount": 0.9, "runs": 1}
    backwards = pd.Series(values)[::-1]
    assert found(inputs, critic=backwards) == found(inputs, critic=values)
    with pytest.raises(InputError, match=r"critic: .* state 3"):
        found(inputs, critic=backwards.drop(3))


def test_rounding_is_not_reported_as_a_worse_policy():
    run = found({"world": "asteroid-hop", "discount": 0.9, "policy": [[1e-300, 1]] * 10})
    assert run["true_improvement"] == run["batches"]["share_worse"] == 0


def test_the_clip_restrains_small_steps_and_does_not_bound_large_ones():
    careful, hasty = found()["batches"], found(case="changed")["batches"]
    assert careful["largest_distance"] < 0.2 and careful["mean_improvement"] > 0
    assert hasty["share_past_clip"] > 0.5 and hasty["share_worse"] > 0


@pytest.mark.parametrize("world", ["cliff", "gambler", "one-state-loop", "gymnasium:FrozenLake-v1"])
@pytest.mark.parametrize("discount", [0, 0.99])
def test_the_bound_holds_for_ppos_step_in_other_worlds(world, discount, has_figure):
    inputs = {"world": world, "discount": discount, "runs": 2, "episodes": 5, "step_size": 1e6}
    report = analyze(22, inputs)
    run = report["quantities"]
    assert abs(run["true_improvement"] - run["surrogate_improvement"]) <= run["bound"] + 1e-12
    assert discount or has_figure(report)


@pytest.mark.parametrize("case", ["example", "transfer"])
def test_the_verdict_has_plain_numerals(case):
    assert not re.search(r"\de[+-]\d|(?<![\d.,])\d{4}", analyze(22, case=case)["interpretation"])


@pytest.mark.parametrize(
    "changes", [{"discount": 1}, {"critic": [1, 2]}, {"lambda": 2}, {"episodes": 10**6}]
)
def test_refusals_name_the_input(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        found(**changes)
