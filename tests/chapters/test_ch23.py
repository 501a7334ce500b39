"""Expected values: the binomial sum for GRPO's weight, worked apart, and hand calculations."""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze


def found(case=None, **changes):
    return analyze(23, case=case, **changes)["quantities"]


def test_weights_and_waste():
    run = analyze(23, {"success": [0.5, 0.1, 0.01], "group_size": 8})["quantities"]
    assert run["weights"]["grpo"] == pytest.approx([1.8557, 2.3277, 2.6089], abs=5e-5)
    assert run["weights"]["rloo"] == pytest.approx([1] * 3)
    assert run["weights"]["mean_baseline"] == pytest.approx([7 / 8] * 3)
    assert run["wasted_share"] == pytest.approx((2 / 256 + 0.9**8 + 0.1**8 + 0.99**8) / 3)
    assert found(group_size=2)["weights"]["grpo"] == pytest.approx([1] * 4)


def test_sampled_updates_agree_with_exact_ones_and_only_length_moves_a_useless_token():
    run = found()
    ramble = [(row["after"], row["token"]) for row in run["tokens"]].index(("41", "let"))
    for row in run["estimators"]:
        assert row["sampling_error"] < 4 * np.sqrt(row["variance"] / 4000)
    pushes = [row["expected_update"][ramble] for row in run["estimators"]]
    assert pushes[:4] == pytest.approx([0] * 4) and pushes[4] > 0.01


def test_pass_k_falls_only_when_prompts_share_a_parameter():
    alone, shared = found(), found("changed")
    for own, joint in zip(alone["trained"], shared["trained"], strict=True):
        assert min(own["pass_1"], joint["pass_1"]) > alone["pass_1"]
        assert joint["pass_k"] < alone["pass_k"] < own["pass_k"]
        assert joint["sampled_pass_k"] == pytest.approx(joint["pass_k"], abs=0.02)


def test_the_two_estimators_can_go_opposite_ways():
    rloo, grpo = found("transfer", steps=2_000)["trained"]
    assert (rloo["pass_1"], grpo["pass_1"]) == pytest.approx((1 / 6, 5 / 6), abs=0.01)


def test_prompts_that_are_never_or_always_solved_teach_nothing(has_figure):
    report = analyze(23, success=[0, 1], shared=[1, 1])
    assert report["quantities"]["wasted_share"] == 1
    assert {row["pass_1"] for row in report["quantities"]["trained"]} == {0.5}
    assert has_figure(report)


def test_many_prompts_get_their_weights_without_training():
    run = found(success=np.linspace(0, 1, 20_000))
    assert len(run["weights"]["grpo"]) == 20_000 and run["trained"] is None


@pytest.mark.parametrize(
    "changes",
    [
        {"success": [0.5, 30]},
        {"group_size": 1},
        {"shared": [1]},
        {"responses": [{"text": "a", "probability": 0.5, "reward": r} for r in (0, 1)]},
        {"responses": [{"text": text, "probability": 0.4, "reward": 1} for text in "ab"]},
    ],
)
def test_refusals_name_the_input(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        found(**changes)
