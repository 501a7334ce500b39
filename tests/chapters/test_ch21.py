"""Expected values: the closed forms by hand, and their limits in β."""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze
from math_ai_agents.reports.findings import NOT_FINITE

PLAIN = {"reference": [0.5, 0.3, 0.2], "rewards": [0, 1, 2], "beta": 1}


def found(**changes):
    report = analyze(21, PLAIN, **changes)
    assert NOT_FINITE not in report["undetermined"].values()
    return report["quantities"]


def test_the_optimum_by_hand_and_dpo_reaching_it():
    odds, run = np.array([0.5, 0.3 * np.e, 0.2 * np.e**2]), found(comparisons=10**6)
    assert run["optimal_policy"] == pytest.approx(odds / odds.sum())
    assert run["optimal_objective"] == pytest.approx(np.log(odds.sum()))
    assert run["dpo_policy"] == pytest.approx(run["optimal_policy"], abs=0.003)
    assert run["fitted_rewards"] == pytest.approx([-1, 0, 1], abs=0.01)
    assert run["loss"] is None


@pytest.mark.parametrize("beta", [0.5, 5])
def test_on_unanimous_pairs_dpo_never_stops(beta):
    early, late = (found(preferences="unanimous", beta=beta, steps=steps) for steps in (20, 2_000))
    assert not late["dpo_has_minimum"] and late["fitted_rewards"] is None
    assert late["optimal_policy"][2] < early["dpo_policy"][2] < late["dpo_policy"][2]


def test_a_wrong_model_is_over_optimised():
    runs = [analyze(21, case="transfer", beta=beta)["quantities"] for beta in (3, 0.3, 0.01)]
    timid, best, greedy = (run["model_policy_reward"] for run in runs)
    assert greedy == pytest.approx(-1) and timid < best
    assert all(0 < run["loss"] <= run["loss_bound"] for run in runs)
    assert runs[0]["loss_bound"] == pytest.approx(3.5**2 / 24)


def test_a_shifted_model_loses_nothing():
    run = found(model_rewards=[100, 101, 102])
    assert (run["loss"], run["loss_bound"]) == (0, 0)


@pytest.mark.parametrize(
    ("beta", "policy", "objective"), [(1e-320, 1, 2), (1e-4, 1, 1.9), (1, 0, 0)]
)
def test_a_log_probability_of_minus_a_thousand(beta, policy, objective):
    run = found(log_reference=[0, -1000], rewards=[0, 2], model_rewards=[1, 0], beta=beta)
    assert (run["optimal_policy"][1], run["optimal_objective"]) == pytest.approx(
        (policy, objective)
    )
    assert run["loss"] == pytest.approx(objective)


def test_an_answer_that_the_reference_never_gives_stays_out():
    run = found(reference=[0.5, 0.5, 0], model_rewards=[0, 1, 99], beta=1e-6)
    assert run["optimal_policy"] == run["dpo_policy"] == [0, 1, 0]
    assert run["loss_bound"] == 0 and run["fitted_rewards"][2] is None


@pytest.mark.parametrize("rewards", [[3], [1, 1], [0, 1e100], [0, 1e-300], list(range(100))])
def test_odd_rewards_draw(rewards, has_figure):
    changes = {"reference": [1 / len(rewards)] * len(rewards), "rewards": rewards, "steps": 5}
    assert sum(found(**changes, model_rewards=rewards[::-1])["optimal_policy"]) == pytest.approx(1)
    assert has_figure(analyze(21, PLAIN, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"reference": [0.5, 0.5]},
        {"reference": [0.5, 0.3, 0.1]},
        {"beta": 0},
        {"model_rewards": [1]},
    ],
)
def test_refusals_name_the_input(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        found(**changes)
