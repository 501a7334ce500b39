"""Chapter 14. The cases' figures are the course's reference values; the rest are by hand."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from math_ai_agents import InputError, World, analyze, explore

REFERENCE = {  # example, changed, transfer
    "uniform_tv_error": (0.02, 0.02, 0),
    "true_values": ([0.55354113, 2.98801774], [2.027264312, 4.729704829], [1.875, 3.75]),
    "model_values": ([0.6403010023, 2.921214829], [2.231030443, 4.694010975], [1.875, 3.75]),
    "max_finite_value_error": (0.08675987227, 0.2037661306, 0),
    "discounted_infinite_bound": (1.8, 1.8, 0),
    "finite_horizon_bound": (0.2, 3.8, 0),
    "tight_bound": (0.1438812822, 0.9975007743, 0),
    "envelope_bound": (0.1067168337, 0.3718384072, 0),
}
BOUNDS = list(REFERENCE)[4:]
HOP = {"model": "asteroid-hop", "discount": 0.9, "horizon": 20}


def found(*arguments, **changes):
    return analyze(14, *arguments, **changes)["quantities"]


def hop(chance):
    return {"name": "asteroid-hop", "options": {"jump_probability": chance}}


@pytest.mark.parametrize(("column", "case"), list(enumerate(["example", "changed", "transfer"])))
def test_the_cases_give_the_reference_figures_in_order(column, case):
    report = analyze(14, case=case)
    assert list(report["quantities"])[:9] == [*REFERENCE, "value_envelope"]
    for name, expected in REFERENCE.items():
        assert report["quantities"][name] == pytest.approx(expected[column], rel=1e-9, abs=0)
    assert len(report["panels"]) == 2


def test_it_names_the_tighter_bound_and_one_that_says_nothing():
    assert found(horizon=13)["tighter_classical_bound"] == "finite_horizon_bound"  # 1.56 < 1.8
    assert found(horizon=14)["tighter_classical_bound"] == "discounted_infinite_bound"  # 1.82
    assert found(horizon=31)["uninformative_bounds"] == []  # 9.3 < 9.62
    assert found(horizon=31)["value_range"] == pytest.approx(9.62, abs=0.005)
    report = analyze(14, horizon=32)  # 9.92 > 9.66
    assert report["quantities"]["uninformative_bounds"] == ["finite_horizon_bound"]


def test_wrong_rewards_add_their_term():
    result = found(model_rewards=[0, 0.95])
    assert [result[name] for name in BOUNDS[:2]] == pytest.approx([2.3, 0.45])
    errors = np.abs(np.subtract(result["true_values"], result["model_values"]))
    assert errors == pytest.approx([0.055, 0.213], abs=5e-4)
    assert found(epsilon=0.02, reward_error=0.05)["finite_horizon_bound"] == pytest.approx(0.47)


@pytest.mark.parametrize(("rewards", "scale"), [([100, 101], 101), ([-3, -2], 3), ([-0.5, 0.5], 1)])
def test_shifting_the_rewards_moves_only_the_classical_bounds(rewards, scale):
    result = found(rewards=rewards)
    expected = [1.8 * scale, 0.2 * scale, 0.1438812822, 0.1067168337]
    assert [result[name] for name in BOUNDS] == pytest.approx(expected)
    assert result["max_finite_value_error"] == pytest.approx(0.08675987227)


def test_discount_zero_and_one():
    assert [found(discount=0)[name] for name in BOUNDS] == pytest.approx([0, 0.2, 0, 0])
    report = analyze(14, discount=1, horizon=10_000)
    assert report["quantities"]["discounted_infinite_bound"] is None
    assert "discount 1" in report["undetermined"]["discounted_infinite_bound"]
    # In the long run the pump runs 1/3 of the time, and in the model 12/34.
    error = report["quantities"]["max_finite_value_error"]
    assert error == pytest.approx(10_000 * (12 / 34 - 1 / 3), abs=1)
    assert all(len(series["x"]) <= 300 for panel in report["panels"] for series in panel["series"])


def test_epsilon_stands_in_for_the_truth():
    report = analyze(14, epsilon=0.02)
    for name in BOUNDS:  # both of the example's rows are wrong by just 0.02
        assert report["quantities"][name] == pytest.approx(REFERENCE[name][0])
    assert {"true_values", "max_finite_value_error"} <= set(report["undetermined"])
    assert len(report["panels"]) == 2
    assert {"epsilon", "horizon"} <= set(explore(14).controls)


@pytest.mark.parametrize("horizon", [1, 2, 3, 40])
@pytest.mark.parametrize("rewards", [[0, 1], [1e6, 1e6 + 1], [0.7, 0.7]])
def test_bounds_allow_for_rounding_against_exact_fractions(horizon, rewards):
    result, exact = found(horizon=horizon, rewards=rewards), np.vectorize(Fraction)
    values, truth = exact([0, 0]), exact([["0.9", "0.1"], ["0.2", "0.8"]])
    for _ in range(horizon):
        values = exact(rewards) + Fraction("0.9") * truth @ values
    lower, upper = (np.array(edge) for edge in result["value_envelope"].values())
    for each in (values, np.array(result["true_values"])):
        assert ((lower <= each) & (each <= upper)).all()
        assert abs(each - exact(result["model_values"])).max() <= min(result[b] for b in BOUNDS)
    assert result["max_finite_value_error"] <= min(result[name] for name in BOUNDS)


def test_a_tiny_epsilon_keeps_its_digits():
    result = found(epsilon=1e-30, horizon=2)  # one step of ε, discounted once
    assert [result[name] for name in BOUNDS[2:]] == pytest.approx([9e-31] * 2, rel=1e-12, abs=0)


def test_worlds_give_what_matrices_folded_by_hand_give():
    def folded(chance):
        matrix = np.zeros((11, 11))
        for state in range(8):
            matrix[state, [state + 3, max(state - 2, 0)]] = chance, 1 - chance
        matrix[[8, 9, 10], [9, 10, 10]] = 1
        return matrix, np.r_[matrix[:10, 10], 0]

    (p, r), (q, model_r) = folded(0.62), folded(0.6)
    by_hand = found(true_transition=p, model_transition=q, rewards=r, model_rewards=model_r)
    result = found(HOP, truth=hop(0.62), horizon=5)
    for name in REFERENCE:
        assert result[name] == pytest.approx(by_hand[name], abs=1e-12)


def test_an_epsilon_under_one_policy_says_nothing_of_other_actions():
    result = found(HOP, truth=hop(0.2), policy=["THRUST"] * 10)
    assert result["uniform_tv_error"] == result["envelope_bound"] == 0
    assert result["tv_error_over_all_actions"] == pytest.approx(0.4)


def test_ending_counts_as_a_state_that_pays_nothing():
    def world(ends):
        step = {"state": "a", "action": "go", "next_state": "a", "reward": 5}
        return [step | {"probability": 1 - ends}, step | {"probability": ends, "terminated": True}]

    base = {"model": world(0), "policy": "uniform", "discount": 1, "horizon": 2}
    result = found(base, truth=world(0.1))
    assert (result["uniform_tv_error"], result["reward_span"]) == pytest.approx((0.1, 5))
    assert result["max_finite_value_error"] == 0.5 == pytest.approx(result["tight_bound"])
    assert found(base, truth=world(0))["reward_span"] == 0
    assert found(base, epsilon=0.1, reward_error=0)["value_envelope"]["lower"] == pytest.approx(
        [9.5]
    )


def test_the_worst_row_is_named():
    model = np.eye(10)
    truth = model.copy()
    truth[3, 3:5] = 0.5
    report = analyze(14, true_transition=truth, model_transition=model, rewards=model[3])
    assert report["quantities"]["uniform_tv_error"] == 0.5
    assert "state 3" in report["interpretation"].split("\n\n")[-1]


@pytest.mark.parametrize(
    "changes",
    [
        {"horizon": 1},
        {"rewards": [0, 0]},
        {"rewards": [1e100, -1e100], "discount": 1 - 1e-16},
        {"epsilon": 1},
        {"epsilon": 0},
        {"true_transition": [[1]], "model_transition": [[1]], "rewards": [-2]},
        {"model": "gymnasium:Taxi-v4", "epsilon": 0.01},
    ],
)
def test_edge_cases_report_and_draw(changes, has_figure):
    report = analyze(14, **changes)
    assert not {"nan", "inf"} & set(report["interpretation"].replace(",", " ").split())
    assert has_figure(report)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": [0, 1, 2]}, r"rewards: found shape \(3,\); expected \(2,\)"),
        ({"true_transition": np.eye(3)}, r"true_transition: found shape \(3, 3\)"),
        ({"model_transition": [[0.5, 0.5, 0], [0, 0, 1]]}, r"model_transition: found shape \(2, 3"),
        ({"true_transition": [[0.9, 0.2], [0.1, 0.8]]}, "true_transition looks transposed"),
        ({"true_transition": None}, "exactly one of `true_transition` and `epsilon`"),
        ({"true_transition": np.eye(2), "epsilon": 0.1}, "exactly one of"),
        ({"rewards": None}, "rewards: this input is missing"),
        ({"policy": "uniform"}, "`true_transition` and `policy` do not go together"),
        ({"model": "asteroid-hop"}, "exactly one of `truth` and `epsilon`"),
        (
            {"model": "asteroid-hop", "truth": "gymnasium:FrozenLake-v1"},
            "Only truth has the states",
        ),
        ({"reward_error": 0.1}, "reward_error: leave this out"),
        ({"epsilon": 1.5}, "epsilon: found 1.5"),
        ({"horizon": 100_001}, "horizon: found 100001"),
        ({"horizon": 2.5}, "horizon: found 2.5"),
    ],
)
def test_bad_input_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(14, **changes)


@pytest.mark.slow
def test_a_large_sparse_pair_stays_sparse_and_endless_work_is_refused():
    def ring(stays, n=50_000):
        rows = (
            stays * sparse.eye_array(n) + (1 - stays) * sparse.eye_array(n).tocsr()[np.r_[1:n, 0]]
        )
        return World.from_state_action(np.arange(n) % 2, rows, np.arange(n), np.zeros(n))

    inputs = {"model": ring(0.5), "truth": ring(0.51), "policy": "uniform", "discount": 1}
    found(inputs, horizon=2)  # compiling allocates too
    tracemalloc.start()
    error = found(inputs, horizon=2)["max_finite_value_error"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error == pytest.approx(0.01)
    assert peak < 100e6  # one dense matrix would take 20 GB
    with pytest.raises(InputError, match="Shorten `horizon`"):
        found(inputs, horizon=100_000)


def test_sparse_matrices_give_what_dense_ones_give():
    model = np.roll(np.eye(150), 1, axis=1)
    truth = 0.9 * model + 0.1 * np.eye(150)
    rewards = np.arange(150) % 3
    dense = found(true_transition=truth, model_transition=model, rewards=rewards)
    for stored in (sparse.csr_matrix(model), sparse.coo_array(model), model):
        given = {"true_transition": sparse.csc_array(truth), "model_transition": stored}
        assert found(**given, rewards=rewards) == dense
    with pytest.raises(InputError, match=r"true_transition: state 0.*sum to 2"):
        found(true_transition=2 * sparse.eye_array(2))


def world_of(*outcomes):
    names = ("state", "action", "next_state", "probability", "reward", "terminated")
    return [dict(zip(names, each, strict=True)) for each in outcomes]


def test_the_truth_may_have_an_ending_that_the_model_lacks():
    model = world_of(("s", "go", "home", 1, 1, True))
    truth = world_of(("s", "go", "crash", 0.01, -99, True), ("s", "go", "parked", 0.99, 1, True))
    result = found({"model": model, "truth": truth, "discount": 0.9, "horizon": 3})
    assert result["uniform_tv_error"] == 0
    assert result["true_values"] == pytest.approx([0, 0])
    assert result["envelope_bound"] == pytest.approx(1)


def test_a_match_under_the_policy_is_not_called_a_match_everywhere():
    model, truth = (
        world_of(("s", "a", "s", 1, 1, False), ("s", "b", "s", 1, paid, False)) for paid in (0, 5)
    )
    report = analyze(14, {"model": model, "truth": truth, "discount": 0.9, "horizon": 3})
    assert "every row and reward that this policy uses" in report["interpretation"]


def test_an_endless_world_at_discount_1_needs_a_policy_only_if_it_has_a_choice():
    stay, other = ("s", "a", "s", 1, -1, False), ("s", "b", "s", 1, -2, False)
    inputs = {"epsilon": 0.1, "discount": 1, "horizon": 4}
    assert found(inputs | {"model": world_of(stay)})["model_values"] == [-4]
    with pytest.raises(InputError, match="Give `policy`"):
        found(inputs | {"model": world_of(stay, other)})


def test_labelled_matrices_must_agree_on_the_order_of_states():
    truth = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], list("ab"), list("ab"))
    assert found(true_transition=truth, model_transition=truth)["uniform_tv_error"] == 0
    for change in (
        {"model_transition": truth.loc[["b", "a"], ["b", "a"]]},
        {"model_transition": truth[["b", "a"]]},
        {"rewards": pd.Series({"b": 1, "a": 0})},
    ):
        with pytest.raises(InputError, match="in one order in the rows of true_transition"):
            found(true_transition=truth, **change)
