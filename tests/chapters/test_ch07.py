"""Chapter 7 as its users call it. Expected values are hand calculations or the lesson's claims."""

import pytest

from math_ai_agents import InputError, analyze


def methods(report):
    return {row["method"]: row for row in report["quantities"]["methods"]}


def test_the_example_beats_the_asymptotic_rate():
    report = analyze(7)
    found, rows = report["quantities"], methods(report)
    assert found["best_method"] == "thompson"
    assert rows["thompson"]["upper"] < found["lai_robbins_regret"] < rows["ucb"]["lower"]
    assert found["dithering_regret"] == pytest.approx(500 / 3)
    assert rows["epsilon-greedy"]["lower"] > found["dithering_regret"]
    for row in rows.values():
        assert row["regret"] + row["total_reward"] == pytest.approx(9_000)


def test_a_smaller_epsilon_does_not_cut_the_regret_tenfold():
    assert methods(analyze(7, epsilon=0.01))["epsilon-greedy"]["lower"] > 3 * 16.7


def test_only_optimism_crosses_the_river():
    report = analyze(7, case="transfer")
    rows, most = methods(report), report["quantities"]["best_total_reward"]
    assert rows["epsilon-greedy"]["total_reward"] < 0.01 * most
    assert rows["r-max"]["total_reward"] > 0.8 * most
    assert rows["r-max"]["upper"] < rows["optimistic-start"]["lower"]
    assert rows["optimistic-start"]["upper"] < rows["epsilon-greedy"]["lower"]
    for row in rows.values():
        assert row["regret"] + row["total_reward"] == pytest.approx(most)


def test_gaussian_rules_do_not_depend_on_the_unit():
    pounds = methods(analyze(7, {"arms": [1, 0.5], "noise": 1, "runs": 20}))
    pence = methods(analyze(7, {"arms": {"a": 100, "b": "50"}, "noise": 100, "runs": 20}))
    for name, row in pounds.items():
        assert pence[name]["regret"] == pytest.approx(100 * row["regret"])


def test_a_world_with_episodes_is_charged_its_gaps():
    """Two one-step episodes are a bandit: random play pays half the gap of 3 at each step."""
    rows = [
        {"state": "s", "action": a, "next_state": "end", "probability": 1, "reward": r}
        | {"terminated": True}
        for a, r in (("good", -1), ("bad", -4))
    ]
    found = methods(analyze(7, {"world": rows, "epsilon": 1, "steps": 1_000}))
    assert found["epsilon-greedy"]["regret"] == pytest.approx(1_500, abs=15)
    assert found["r-max"]["regret"] <= 30


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"arms": [0.4]}, {"best_method": None, "least_regret": 0}),
        ({"arms": [0.3, 0.1 + 0.2]}, {"best_method": None, "gaps": [0, 0]}),
        ({"arms": [1, 0], "steps": 1, "runs": 1}, {"divergences": [0, None]}),
        ({"arms": {"$x_$": "51%", "<b>": "1/2"}}, {"arms": ["$x_$", "<b>"], "means": [0.51, 0.5]}),
        ({"arms": [1e100, -1e100], "noise": 1e-300}, {"lai_robbins_constant": 0}),
        ({"world": "riverswim", "optimistic_value": 0}, {"optimistic_value": 0}),
        ({"world": "riverswim", "discount": 0, "steps": 1, "runs": 1}, {"best_total_reward": 0}),
        ({"world": "gymnasium:Taxi-v4", "runs": 3}, {"optimistic_value": 20}),
    ],
)
def test_edge_cases(inputs, expected, has_figure):
    report = analyze(7, {"steps": 10} | inputs)
    assert {name: report["quantities"][name] for name in expected} == expected
    assert has_figure(report)


@pytest.mark.parametrize(
    ("inputs", "caveat"),
    [
        ({"arms": [0.6, 0.2], "runs": 1}, "cannot rank"),
        ({"arms": [0.51, 0.5], "steps": 10}, "cannot tell"),
        ({"world": "riverswim", "optimistic_value": 0, "steps": 50}, "not optimistic"),
        ({"world": "gymnasium:Taxi-v4", "runs": 3}, "had not finished"),
    ],
)
def test_a_ranking_that_could_mislead_comes_with_its_caveat(inputs, caveat):
    assert caveat in analyze(7, inputs)["interpretation"]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "exactly one"),
        ({"arms": [0.5, 2]}, r"arms\[1\]: found 2.*`noise`"),
        ({"arms": []}, "arms"),
        ({"arms": [0.5], "discount": 0.9}, "discount: this has no use"),
        ({"world": "riverswim", "noise": 1}, "noise: this has no use"),
        ({"world": "riverswim", "discount": 1}, "discount"),
        ({"arms": "testbed", "steps": 10**7}, "past the limit"),
        ({"world": "riverswim", "steps": 10**7}, "past the limit"),
    ],
)
def test_refusals(inputs, words):
    with pytest.raises(InputError, match=words):
        analyze(7, inputs)


@pytest.mark.parametrize(("world", "ends"), [("riverswim", False), ("asteroid-hop", True)])
def test_regret_is_told_apart_from_the_shortfall_where_episodes_end(world, ends):
    report = analyze(7, case="transfer", world=world, runs=3, steps=200)
    assert ("regret is not that shortfall" in report["interpretation"]) == ends
