"""Chapter 3. Expected values are from Mazur (2015), by hand, or are the lesson's claims."""

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, load_world
from math_ai_agents.chapters.ch03_neural_network_by_hand import BELT, BY_HAND
from math_ai_agents.chapters.ch03_neural_network_by_hand.experiment import groups_of

pytestmark = pytest.mark.filterwarnings("error")
HOP = {"world": "asteroid-hop", "discount": 0.9, "steps": 200, "runs": 4, "passes": 10}


def errors(inputs, **changes):
    report = analyze(3, inputs, **changes)
    return {row["states"]: row for row in report["quantities"]["errors"]}


def test_every_number_of_the_published_step_is_reported():
    found = analyze(3, BY_HAND)["quantities"]
    assert found["loss"] == pytest.approx(0.298371109, abs=1e-9)
    outputs = [unit["output"] for unit in found["units"]]
    assert outputs == pytest.approx([0.593269992, 0.596884378, 0.75136507, 0.772928465], abs=1e-8)
    after = {each["parameter"]: each["after"] for each in found["parameters"]}
    assert after["W2[1,1]"] == pytest.approx(0.35891648, abs=1e-8)
    assert (after["c1[1]"], found["gradient_check_passed"]) == (0.35, True)
    learning_biases = analyze(3, BY_HAND, train_biases=True)["quantities"]
    assert learning_biases["loss_after"] == pytest.approx(0.2804714468)


def test_a_relu_corner_and_an_overshoot_are_results():
    corner = {"layers": [{"weights": [1], "activation": "relu"}], "input": [0], "target": [1]}
    assert not analyze(3, corner)["quantities"]["gradient_check_passed"]
    line = {"layers": [{"weights": [1], "activation": "linear"}], "input": [2], "target": [0]}
    found = analyze(3, line, rate=1)["quantities"]
    assert (found["loss"], found["loss_after"]) == (2, 32)


def test_a_saturated_sigmoid_does_not_overflow():
    found = analyze(3, BY_HAND, input=[-1e6, -1e6])["quantities"]
    assert found["units"][0]["output"] == 0 and found["gradient_check_passed"]


def test_the_belt_follows_its_rules():
    world = load_world("asteroid-belt")
    for action, mean in (("THRUST", 100), ("JUMP", 0.6 * 300 - 0.4 * 200)):
        outcomes = world.outcome_pair == world.pair_index(500, action)
        assert world.probability[outcomes] @ world.next_state[outcomes] == pytest.approx(500 + mean)
    assert world.expected_reward[world.pair_index(1, "JUMP")] == pytest.approx(-0.4)


def test_the_network_interpolates_and_the_table_does_not():
    found = errors(BELT)
    for row in (found["seen"], found["unseen"]):
        assert row["network_upper"] < min(row["table"], row["flat_guess"]) / 3
    assert found["seen"]["count"] + found["unseen"]["count"] == pytest.approx(1_000)


def test_extrapolation_is_far_worse_than_interpolation():
    found = errors(None, case="changed")
    assert found["unseen, outside"]["count"] >= 300
    assert found["unseen, outside"]["network_lower"] > 2 * found["unseen, inside"]["network_upper"]


def test_the_table_is_wrong_by_the_whole_value_of_an_unseen_state():
    """V(0) = 0.52199 under the best policy, and a table leaves it at 0."""
    assert errors(HOP, withheld=[0], steps=2_000)["unseen"]["table"] == pytest.approx(0.52199202)


def test_one_hot_features_make_every_unseen_state_an_extrapolation():
    seen = np.array([True, False, True])
    assert groups_of(np.eye(3), seen, np.ones(3, bool))[3].tolist() == [False, True, False]
    assert groups_of(np.arange(3.0)[:, None], seen, np.ones(3, bool))[2].tolist() == [0, 1, 0]


def test_the_units_of_a_feature_do_not_matter():
    plain = errors(HOP, features=list(range(11)))["seen"]["network"]
    shifted = errors(HOP, features=[2_000 + 1e6 * s for s in range(11)])["seen"]["network"]
    assert shifted == pytest.approx(plain)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"alpha": 10}, {"diverged_runs": 4, "seen.network": None}),
        ({"steps": 5_000}, {"unseen.count": 0, "unseen.network": None}),
        ({"steps": 1, "runs": 1}, {"seen.count": 1, "seen.network_lower": None}),
        ({"steps": 1, "withheld": 0}, {"seen.count": 0, "unseen.count": 10}),
        ({"world": "baird", "discount": 1, "features": "constant"}, {"seen.network": 0}),
        ({"world": "gymnasium:FrozenLake-v1", "withheld": [0], "discount": 0}, {"start_value": 0}),
    ],
)
def test_odd_inputs(changes, expected, has_figure):
    report = analyze(3, HOP, **changes)
    found = report["quantities"]
    found |= {f"{row['states']}.{key}": row[key] for row in found["errors"] for key in row}
    assert {name: found[name] for name in expected} == expected
    assert has_figure(report)


def test_a_run_that_tests_nothing_is_said_to():
    assert "`withheld`" in analyze(3, HOP, steps=5_000)["interpretation"]
    assert "no recorded step paid" in analyze(3, HOP, steps=1, runs=1)["interpretation"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "Give `layers`"),
        ({"world": "asteroid-hop"}, "discount: this input is missing"),
        (BY_HAND | {"input": [1, 2, 3]}, "input: found 3 numbers; the layers need 2"),
        (BY_HAND | {"features": "position"}, "world: this input is missing"),
        (
            BY_HAND | {"layers": [{"weights": [[1, 2]]}, {"weights": [[1, 2]]}]},
            r"layers\[1\].weights",
        ),
        (BY_HAND | {"layers": [{"weights": [[1, 2]], "bias": 1}]}, "Did you mean 'biases'"),
        (BY_HAND | {"layers": [{"weights": np.ones((100, 100))}]}, "past the limit"),
        (
            BY_HAND | {"layers": [{"weights": np.full((2, 2), 1e99), "activation": "relu"}] * 4},
            "overflow",
        ),
        (HOP | {"withheld": {"from": 0}}, "every state"),
        (HOP | {"steps": 5_000_000, "passes": 100_000}, "past the limit"),
    ],
)
def test_refusals(inputs, message):
    with pytest.raises(InputError, match=message):
        analyze(3, inputs)


@pytest.mark.slow
def test_the_worked_solutions():
    zeros = analyze(3, BY_HAND, layers=[{"weights": np.zeros((2, 2))}] * 2)["quantities"]
    moved = [abs(each["after"]) for each in zeros["parameters"] if each["after"]]
    assert moved == pytest.approx([0.0306] * 4, abs=5e-5)
    one_hot = errors(BELT, features="one-hot", runs=4, passes=20)["unseen"]
    assert [one_hot["network"], one_hot["flat_guess"]] == pytest.approx([0.36, 0.36], abs=0.01)
    hop = errors(None, world="asteroid-hop", policy="optimal", steps=2_000, table_alpha=0.02)[
        "seen"
    ]
    assert [hop["table"], hop["network"]] == pytest.approx([0.016, 0.03], rel=0.1)
