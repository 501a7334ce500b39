"""The typed functions of chapters 8, 14 and 15. Figures are the chapters' reference values."""

from dataclasses import FrozenInstanceError

import pandas as pd
import pytest

from math_ai_agents import (
    InputError,
    analyze,
    certify_ranking,
    evaluate_off_policy,
    model_error_bound,
)

CLICKS = {
    "episode": list(range(10)),
    "state": ["home"] * 10,
    "action": ["a"] * 10,
    "click": [1] * 7 + [0] * 3,
    "next_state": ["home"] * 10,
    "terminated": [True] * 10,
    "action_probability": [1] * 10,
}
OFF_POLICY = {"log": CLICKS, "policy": {"home": "a"}, "discount": 1, "columns": {"reward": "click"}}
PUMP = {"model_transition": [[0.88, 0.12], [0.22, 0.78]], "rewards": [0, 1], "epsilon": 0.02}
PUMP |= {"discount": 0.9, "horizon": 5}
HOP = {"model": "asteroid-hop", "discount": 0.9, "max_horizon": 20, "epsilon": 0.0003}


def test_evaluate_off_policy():
    found = evaluate_off_policy(**OFF_POLICY, return_range=(0, 1))
    assert found.guaranteed and f"{found.value:.2f}" == "0.70 (0.34 to 0.94)"
    assert vars(found.value) == analyze(8, OFF_POLICY, return_range=(0, 1))["quantities"]["value"]
    assert 0.9 not in evaluate_off_policy(**OFF_POLICY, return_range=(0, 1), confidence=0.5).value
    unsure = evaluate_off_policy(**OFF_POLICY)
    assert unsure.value is None and unsure.reason and not unsure.guaranteed


def test_model_error_bound():
    found = model_error_bound(**PUMP)
    assert found.envelope_bound == pytest.approx(0.1067168337)
    assert f"{found.tight_bound:.2f}" == "0.15"  # 0.1439, rounded up
    assert found.true_values is None
    assert found.value_envelope.lower[0] < 0.55354113 < found.value_envelope.upper[0]
    assert model_error_bound("asteroid-hop", epsilon=0, discount=1, horizon=9).envelope_bound == 0
    with pytest.raises(FrozenInstanceError):
        found.envelope_bound = 0


def test_certify_ranking():
    found = certify_ranking(**HOP)
    assert found.certified_horizons[7] == [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert (found.decisions[9].action, found.decisions[9].certified) == ("THRUST", True)
    assert found.real_policy_loss is found.decisions[9].flipped is None


def test_a_long_horizon_that_settles_gives_what_a_shorter_one_does():
    long, short = (certify_ranking(**HOP | {"max_horizon": h}) for h in (100_000, 600))
    assert long.action_gap == pytest.approx(short.action_gap)
    assert long.policy_loss_bound == pytest.approx(short.policy_loss_bound)
    assert long.envelope_horizons[9] == list(range(1, 100_001))


@pytest.mark.parametrize(
    ("function", "given", "change"),
    [
        (evaluate_off_policy, OFF_POLICY, {"confidence": -1}),
        (evaluate_off_policy, OFF_POLICY, {"return_range": (1, 0)}),
        (evaluate_off_policy, OFF_POLICY, {"log": None}),
        (model_error_bound, PUMP, {"horizon": 0}),
        (model_error_bound, PUMP, {"epsilon": None}),
        (certify_ranking, HOP, {"discount": 1.1}),
        (certify_ranking, HOP, {"truth": "asteroid-hop"}),
    ],
)
def test_arguments_are_checked(function, given, change):
    with pytest.raises(InputError, match=next(iter(change))):
        function(**given | change)


def test_a_frames_own_headings_are_no_choice_of_columns():
    with pytest.raises(InputError, match="columns: found"):
        evaluate_off_policy(**OFF_POLICY | {"columns": pd.DataFrame(CLICKS).columns})
