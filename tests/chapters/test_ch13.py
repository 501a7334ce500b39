"""Chapter 13's report. V*(0) = 0.52199202 and Weissman's ± 4.1 are reference figures."""

import numpy as np
import pytest

from math_ai_agents import InputError, World, analyze, report_text, solve
from math_ai_agents.interval import Interval
from math_ai_agents.reports.findings import NOT_FINITE


@pytest.fixture(scope="module")
def example():
    return analyze(13)["quantities"]


def test_the_example_holds_the_truth_where_weissman_is_useless(example):
    assert example["true_start_value"] == pytest.approx(0.52199202)
    assert example["start_value"]["lower"] < 0.52199202 < example["start_value"]["upper"]
    assert example["weissman_bound"] == pytest.approx(4.1, abs=0.1)
    assert sum(row["visits"] for row in example["coverage"]) == 100_000


def test_the_width_falls_with_the_log(example):
    widths = example["width_by_steps"]["width"]
    assert (np.diff(widths) < 0).all()
    assert widths[-1] == example["start_value"]["upper"] - example["start_value"]["lower"]


def test_a_plan_promises_more_than_the_best_and_earns_less(example):
    smallest = example["optimism"][0]
    assert smallest["earned"] < 0.52199202 < smallest["promised"]
    assert smallest["gap_lower"] > example["optimism"][-1]["gap_upper"]


def test_the_reported_model_is_a_world_near_the_true_one(example):
    model = {name: example[name] for name in ("transitions", "start")}
    assert solve(model, 0.9).start_value in Interval(*list(example["start_value"].values())[:3])
    assert example["start_value"]["estimate"] == pytest.approx(0.522, abs=0.01)


def test_a_log_gives_chapter_16s_bounds_and_no_truth():
    inputs = {"log": {"simulate": "asteroid-hop", "steps": 3_000}, "discount": 0.9}
    declared = inputs | {"return_range": [0, 1]}
    found = analyze(13, declared)["quantities"]
    assert found["start_value"] == analyze(16, declared)["quantities"]["start_value"]
    assert found["true_start_value"] is found["optimism"] is None
    assert analyze(13, inputs)["quantities"]["start_value"]["lower"] is None
    with pytest.raises(InputError, match="steps: leave this out"):
        analyze(13, inputs | {"steps": 5})


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": 1, "runs": 1},
        {"discount": 0},
        {"discount": 1, "return_range": [0, 1]},
        {"world": "gymnasium:CliffWalking-v1", "discount": 1},
        {"world": "gymnasium:Taxi-v4"},
        {"policy": "optimal"},
    ],
)
def test_edge_cases_give_a_whole_report(changes):
    report = analyze(13, **{"steps": 2_000, "runs": 2} | changes)
    assert NOT_FINITE not in report["undetermined"].values()
    assert "nan" not in report["interpretation"].split()


def test_the_figures_in_the_solutions():
    found = analyze(13, case="changed", policy="optimal", runs=1)["quantities"]["start_value"]
    assert 0.501 < found["lower"] < 0.502 and 0.543 < found["upper"] < 0.544


JACKPOT = [
    {"state": "s", "action": "go", "next_state": "end", "terminated": True} | outcome
    for outcome in ({"probability": 0.9999, "reward": 0}, {"probability": 0.0001, "reward": 1e4})
]


@pytest.mark.parametrize("name", ["reward_range", "return_range"])
def test_a_range_that_the_world_leaves_is_refused_though_the_log_keeps_to_it(name):
    inputs = {"world": JACKPOT, "discount": 0.9, "steps": 50, "runs": 2}
    with pytest.raises(InputError, match=f"{name}: in this world state 's', action 'go' .* 10000"):
        analyze(13, inputs | {name: [0, 1]})
    report = analyze(13, inputs | {name: [0, 1e4]})
    found = report["quantities"]
    assert (
        found["weissman_bound"] == 0 and found["start_value"]["upper"] > found["true_start_value"]
    )


def test_many_starts_do_not_lengthen_the_text():
    taxi = analyze(13, world="gymnasium:Taxi-v4", runs=2)
    assert len(taxi["quantities"]["start"]) > 24
    assert report_text(taxi).count("0.0303") <= 3  # a start that 1 of the 33 episodes had


def test_the_cure_for_a_hidden_state_names_the_chapter_that_has_it():
    log = [
        {"episode": n, "state": state, "action": "go", "reward": n % 2, "next_state": onward}
        | {"terminated": onward == "end"}
        for n in range(200)
        for state, onward in (("ab"[n % 2], "hall"), ("hall", "end"))
    ]
    assert "chapter 16" in analyze(13, {"log": log, "discount": 0.9})["interpretation"]


def test_a_log_does_not_idle_in_an_absorbing_goal():
    world = World.from_arrays([[[0.5, 0.5]], [[0, 1]]], reward=[[[0, 1]], [[0, 0]]])
    report = analyze(13, {"world": world, "discount": 0.9, "steps": 10_000, "runs": 2})
    start = report["quantities"]["start_value"]
    assert start["lower"] < 0.5 / 0.55 < start["upper"] < start["lower"] + 0.2
    assert "never tried" not in report["interpretation"]
