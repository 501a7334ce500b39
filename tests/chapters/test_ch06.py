"""Chapter 6 against Examples 6.6 and 6.7 of Sutton and Barto, 2nd edition.

The book gives both only as plots. The figures below come from a separate implementation of their
definitions, with 1,000 runs of the cliff and 10,000 of the bets.
"""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, load_world, solve
from math_ai_agents.chapters.ch06_td_control.experiment import ControlInputs, LearnerRuns


def runs_of(learner, world, **settings):
    inputs = ControlInputs.parse({"world": world, "discount": 1, **settings})
    return LearnerRuns(inputs, solve(world, 1), learner)


def learners(**changes):
    return {each["learner"]: each for each in analyze(6, **changes)["quantities"]["learners"]}


@pytest.mark.parametrize(
    ("alpha", "sarsa", "q_learning"), [(0.5, -26.73, -49.89), (0.1, -22.73, -49.14)]
)
def test_the_cliff(alpha, sarsa, q_learning):
    found = learners(alpha=alpha, learners=["sarsa", "q-learning"])
    assert found["sarsa"]["earned"] == pytest.approx(sarsa, abs=3)
    assert found["q-learning"]["earned"] == pytest.approx(q_learning, abs=3)
    assert found["q-learning"]["greedy_value"] == pytest.approx(-13)
    assert found["sarsa"]["greedy_value"] < -14


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "peak", "late"),
    [("q-learning", 0.9386, 0.1233), ("double-q-learning", 0.5047, 0.0672)],
)
def test_maximisation_bias(learner, peak, late):
    runs = runs_of(learner, "maximisation-bias", episodes=300, runs=10_000)
    left = runs.bad_openings.mean(axis=0)
    assert (left.max(), left[runs.checkpoints > 291].mean()) == pytest.approx(
        (peak, late), abs=0.02
    )


@pytest.mark.parametrize("levels", [2, 500])
def test_a_bet_has_the_books_mean_and_variance(levels):
    world = load_world({"name": "maximisation-bias", "options": {"levels": levels}})
    assert world.expected_reward == pytest.approx([0, 0, *[-0.1] * 10])
    assert world.sum_by_pair(world.probability * (world.reward + 0.1) ** 2)[2:] == pytest.approx(1)


def test_our_cliff_is_gymnasiums():
    assert learners(runs=3)["sarsa"]["earned"] == pytest.approx(
        learners(runs=3, world="gymnasium:CliffWalking-v1")["sarsa"]["earned"]
    )


def test_a_learners_result_does_not_depend_on_its_company():
    assert learners(runs=5)["q-learning"] == learners(runs=5, learners="q-learning")["q-learning"]


def test_a_greedy_policy_that_loops_is_reported():
    report = analyze(6, episodes=2, runs=5, learners="q-learning")
    (record,) = report["quantities"]["learners"]
    assert (record["greedy_value"], record["loop_share"]) == (None, 1)
    assert "learners.greedy_value" in report["undetermined"]


def test_a_time_limit_does_not_end_the_episode():
    """By hand: 1 a step for ever is worth 10, which beats selling for 5. Five steps do not."""
    keep = {"state": "mine", "action": "keep", "next_state": "mine", "probability": 1, "reward": 1}
    sell = keep | {"action": "sell", "next_state": "sold", "reward": 5, "terminated": True}
    found = learners(world={"transitions": [keep, sell]}, discount=0.9, max_steps=5, runs=5)
    assert [each["greedy_value"] for each in found.values()] == pytest.approx([10] * 4)
    assert found["q-learning"]["believed_value"] == pytest.approx(10)


def test_late_episodes_are_weighted_by_their_number():
    """101 episodes make 50 bins of two and one of one; the last ten hold episodes 83 to 101."""
    runs = runs_of("sarsa", "cliff", episodes=101, runs=1)
    last_episode_only = np.eye(51)[-1:]
    assert (runs.late_sizes.sum(), runs.late(last_episode_only).centre) == pytest.approx(
        (19, 1 / 19)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learners": "q-lerning"}, "'q-learning'"),
        ({"epsilon": 1.1}, "epsilon"),
        ({"episodes": 10**8}, "Steps over all runs"),
        ({"runs": 10**5}, "Values to keep"),
        ({"world": "grid-5x5"}, "discount"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(6, **changes)


@pytest.mark.slow
def test_the_figures_in_the_worked_solutions():
    """These pin solutions/ch06.md to the seeded runs that it quotes."""
    blind = learners(epsilon=1, learners="q-learning")["q-learning"]
    assert (blind["optimal_share"], blind["believed_value"]) == pytest.approx((1, -13))
    assert blind["earned"] == pytest.approx(-9_500, abs=50) and blind["cut_share"] > 0.5
    sarsa, expected = learners(alpha=1, learners=["sarsa", "expected-sarsa"]).values()
    assert (round(sarsa["earned"]), sarsa["loop_share"]) == (-136, 0.74)
    assert expected["exploring_value"] == pytest.approx(-20.71, abs=0.005)
    paying = {"name": "maximisation-bias", "options": {"mean": 0.1}}
    found = learners(case="transfer", world=paying, runs=2_000).values()
    assert [each["optimal_share"] for each in found] == pytest.approx([0.58, 0.09], abs=0.005)


@pytest.mark.parametrize(("reward", "too_high"), [(1.0, True), (1.999, False)])
def test_a_table_is_said_to_promise_too_much_only_where_the_digits_show_it(reward, too_high):
    """One step and out. From a start of 2, a single episode at α = 0.5 closes half of the gap."""
    step = {"state": 0, "action": "go", "next_state": 1, "probability": 1, "terminated": True}
    world = {"transitions": [step | {"reward": reward}]}
    report = analyze(6, world=world, initial_value=2, alpha=0.5, episodes=1, runs=30)
    assert ("promise more than any policy" in report["interpretation"]) == too_high
