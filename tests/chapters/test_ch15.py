"""Chapter 15. Asteroid Hop's figures are the course's reference values; the rest are by hand."""

import numpy as np
import pytest

from math_ai_agents import InputError, World, analyze, report_text


def found(*arguments, **changes):
    return analyze(15, *arguments, **changes)["quantities"]


def hop(chance):
    return {"name": "asteroid-hop", "options": {"jump_probability": chance}}


def one_state(**rewards):
    """Each action stays put, and pays one of its listed rewards at random."""
    step = {"state": "s", "next_state": "s"}
    return [
        step | {"action": action, "probability": 1 / len(paid), "reward": reward}
        for action, paid in rewards.items()
        for reward in paid
    ]


def test_the_gap_depends_on_the_horizon():
    gaps = found()["decisions"][7]["gap_by_horizon"][:5]
    assert gaps == pytest.approx([0.6, 0.06, 0.093, 0.035, 0.003], abs=5e-4)
    actions = [found(max_horizon=h)["decisions"][7]["action"] for h in range(1, 6)]
    assert actions == ["JUMP", "JUMP", "THRUST", "THRUST", "JUMP"]


def test_long_horizons_give_the_gaps_and_flips_of_chapter_1():
    gaps = [
        0.02861,
        0.03464,
        0.01383,
        0.01818,
        0.02935,
        0.00654,
        0.01057,
        0.04514,
        0.01913,
        0.09215,
    ]
    assert found(max_horizon=150)["action_gap"] == pytest.approx([*gaps, None], abs=5e-6)
    for chance, flipped in {0.52: [6, 7], 0.54: [], 0.62: [], 0.64: [8]}.items():
        assert found(truth=hop(chance), max_horizon=150)["flipped_states"] == flipped


@pytest.mark.parametrize("epsilon", [0.02, 0.001, 0.0003])
def test_certified_horizons_are_equation_14_4_with_the_gap_at_each(epsilon):
    result = found(epsilon=epsilon)
    for state, decision in enumerate(result["decisions"]):
        gaps = enumerate(decision["gap_by_horizon"], 1)
        expected = [h for h, gap in gaps if epsilon * h * (h - 1) + 2 * h * epsilon < gap]
        assert result["certified_horizons"][state] == expected
        assert result["certified_horizon"][state] == max(expected, default=None)
    assert (result["certified_horizon"][10], result["certified_horizons"][10]) == (None, [])


def test_certified_horizons_can_have_holes():
    # At state 7, 0.0003 H(H + 1) is 0.009 at H = 5, where the gap is 0.003, and 0.033 at H = 10.
    assert found(epsilon=0.0003)["certified_horizons"][7] == [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]


def test_a_constant_gap_of_a_half_is_certified_to_horizon_five():
    base = {"model": one_state(a=[1], b=[0.5]), "discount": 1, "max_horizon": 9, "epsilon": 0.02}
    assert found(base, reward_error=0)["certified_horizon"] == [5]
    assert found(base)["certified_horizon"] == [4]  # ε_r = 0.02 adds 0.2 to the 0.4 at H = 5
    assert found(base, epsilon=0.025, reward_error=0)["certified_horizon"] == [
        4
    ]  # 0.5 is not < 0.5


def test_the_reward_term_stops_a_false_certificate_at_horizon_one():
    def bet(chance):
        step = {"state": "s", "next_state": "end", "terminated": True}
        rows = [("safe", 1, 0.59), ("bet", chance, 1), ("bet", 1 - chance, 0)]
        return [step | {"action": a, "probability": p, "reward": r} for a, p, r in rows]

    base = {"model": bet(0.6), "discount": 0.9, "max_horizon": 1}
    result = found(base, truth=bet(0.58))
    assert (result["uniform_tv_error"], result["flipped_states"]) == (0, ["s"])
    assert result["real_policy_loss"] == pytest.approx(result["policy_loss_bound"])
    assert result["decisions"][0]["reward_error_needed"] == pytest.approx(0.005)
    assert not result["decisions"][0]["certified"]
    assert not found(base, epsilon=0.02)["decisions"][0]["certified"]


@pytest.mark.parametrize("paid", [([0.3], [0.1 + 0.2]), ([0], [0.1, 0.2, -0.3]), ([0], [0])])
def test_a_tie_certifies_nothing_even_with_a_perfect_model(paid):
    world = one_state(a=paid[0], b=paid[1])
    result = found({"model": world, "truth": world, "discount": 1, "max_horizon": 30})
    assert result["action_gap"] == [0]
    assert result["certified_horizons"] == result["envelope_horizons"] == [[]]
    assert result["decisions"][0]["tied"]
    assert result["policy_loss_bound"] == result["real_policy_loss"] == 0


def test_a_small_gap_is_not_lost_beside_a_huge_penalty():
    world = one_state(a=[1], b=[1 - 1e-9], never=[-1e12])
    result = found({"model": world, "epsilon": 0, "discount": 0.9, "max_horizon": 20})
    assert result["certified_horizon"] == [20]


def test_the_epsilon_that_is_asked_for_is_enough():
    for state, asked in enumerate(found(epsilon=0.02)["decisions"][:9]):
        for share, argument in ((0.999, "equation 14.4"), (1.001, "envelope")):
            again = found(epsilon=share * asked["epsilon_needed"])["decisions"][state]
            assert again["argument"] == argument
        for share in (1, 2):
            again = found(epsilon=share * asked["epsilon_for_envelope"])["decisions"][state]
            assert again["certified"] == (share == 1)


def test_a_perfect_model_certifies_every_strict_lead_and_loses_nothing():
    result = found(truth="asteroid-hop")
    assert all(decision["argument"] == "equation 14.4" for decision in result["decisions"])
    assert result["policy_loss_bound"] == 0


def test_every_state_is_certified_within_two_thousandths_of_the_manual():
    for chance, expected in ((0.598, True), (0.602, True), (0.596, False), (0.604, False)):
        assert all(each["certified"] for each in found(truth=hop(chance))["decisions"]) == expected


def test_an_only_action_needs_no_certificate(has_figure):
    report = analyze(15, model=one_state(a=[1]), epsilon=0.5)
    assert report["quantities"]["decisions"][0]["argument"] == "only action"
    assert report["quantities"]["action_gap"] == [None]
    assert has_figure(report)


@pytest.mark.parametrize(
    "changes",
    [
        {"discount": 0},
        {"discount": 1, "epsilon": 1},
        {"max_horizon": 1},
        {"model": "gymnasium:Taxi-v4", "epsilon": 0.001},
        {"model": World.from_arrays(np.full((2, 2, 2), 0.5), np.zeros(2)), "epsilon": 0.1},
    ],
)
def test_edge_cases_report_and_draw(changes, has_figure):
    report = analyze(15, **changes)
    assert not {"nan", "inf"} & set(report["interpretation"].replace(",", " ").split())
    assert len(report_text(report).splitlines()) <= 100
    assert has_figure(report)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"truth": None}, "exactly one of `truth` and `epsilon`"),
        ({"truth": "asteroid-hop", "epsilon": 0.1}, "exactly one of"),
        ({"reward_error": 0}, "reward_error: leave this out"),
        (
            {"truth": {"name": "asteroid-hop", "options": {"goal": 11}}},
            r"State 10 has the actions \(none\) in model",
        ),
        ({"max_horizon": 0}, "max_horizon: found 0"),
        ({"model": "gymnasium:Taxi-v4", "epsilon": 0, "max_horizon": 100_000}, "past the limit"),
    ],
)
def test_bad_input_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(15, **changes)


def test_the_verdict_names_an_error_that_lies_in_the_rewards():
    worlds = {"model": one_state(a=[1], b=[0]), "truth": one_state(a=[1], b=[3])}
    report = analyze(15, worlds | {"discount": 0.9, "max_horizon": 2})
    quantities = report["quantities"]
    assert (quantities["uniform_tv_error"], quantities["reward_error"]) == (0, 3)
    assert [each["certified"] for each in quantities["decisions"]] == [False]
    assert "ε_r = 3" in report["interpretation"].split("\n\n")[0]
