"""Chapter 9. Published figures are from Sutton and Barto (2nd edition, 11.2) and Boyan (2002)."""

import numpy as np
import pandas as pd
import pytest

from math_ai_agents import InputError, World, analyze
from math_ai_agents.chapters.ch09_deadly_triad import EXAMPLE
from math_ai_agents.core import gather_inputs
from math_ai_agents.reports.findings import NOT_FINITE

pytestmark = pytest.mark.filterwarnings("error")
TWO = {"world": "w-to-2w", "features": [1, 2], "policy": "uniform", "runs": 2, "steps": 100}


def found(inputs=None, **changes):
    return analyze(9, inputs, **changes)["quantities"]


def learners(quantities):
    return {row["learner"]: row for row in quantities["learners"]}


def test_bairds_counterexample():
    """The book's plot has w₈ near 335; the other figures are from a dense calculation."""
    baird = found()
    expected = [-0.23925046, -0.02217811, 0, *[0.57142857] * 5]
    assert baird["eigenvalues"]["real"] == pytest.approx(expected, abs=1e-7)
    assert baird["expected_weights"] == pytest.approx([*[114.4337] * 6, 6.85, 335.0012], abs=1e-3)
    assert baird["diverges_above_discount"] == pytest.approx(15 / 17, abs=1e-8)
    assert (baird["verdict"], baird["frozen_directions"]) == ("unstable", 1)
    td, tdc, lstd = baird["learners"]
    assert td["share_blown_up"] == 1 and tdc["error_95%"] < 3 and lstd["error_95%"] < 1e-9


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"discount": 0.88}, "stable"),
        ({"discount": 15 / 17}, "circling"),
        ({"discount": 1}, "unstable"),
        ({"discount": 0}, "stable"),
        ({"features": "one-hot"}, "stable"),
        ({"policy": EXAMPLE["behaviour"]}, "stable"),
        ({"behaviour": None}, "stable"),
        ({"policy": EXAMPLE["behaviour"], "discount": 1}, "neutral"),
        ({"world": "grid-5x5", "policy": "uniform", "discount": 1}, "drifting"),
    ],
)
def test_verdicts_around_baird(changes, verdict, has_figure):
    report = analyze(9, runs=2, **changes)
    assert report["quantities"]["verdict"] == verdict
    assert NOT_FINITE not in report["undetermined"].values()
    assert has_figure(report)


@pytest.mark.parametrize("ending", [0, 0.1])
def test_w_to_2w_diverges_above_the_published_discount(ending):
    threshold = 5 / (6 - 4 * ending)
    world = {"name": "w-to-2w", "options": {"ending": ending}}
    equal = found(TWO, world=world, weighting="uniform", discount=threshold)
    assert equal["fitted_iteration_growth"] == pytest.approx(1, abs=1e-12)
    assert equal["diverges_above_discount"] == pytest.approx(threshold, abs=1e-8)
    assert equal["verdict"] == "neutral"
    assert found(TWO, world=world, discount=0.999)["verdict"] == "stable"


def test_the_fragment_multiplies_w_by_the_published_factor():
    fragment = found(TWO, weighting={1: 1}, discount=0.9, alpha=0.1, steps=10)
    factor = (1 + 0.1 * (2 * 0.9 - 1)) ** 10
    assert fragment["expected_weights"] == pytest.approx([factor], abs=1e-12)
    assert learners(fragment)["TD"]["median_error"] == pytest.approx(factor)
    assert fragment["diverges_above_discount"] == pytest.approx(0.5)


def test_boyans_chain():
    boyan = found(case="transfer")
    assert boyan["fixed_point"] == pytest.approx([0, -8, -16, -24], abs=1e-9)
    assert boyan["true_values"] == pytest.approx(-2 * np.arange(13), abs=1e-9)
    assert learners(boyan)["LSTD"]["median_error"] < learners(boyan)["TD"]["median_error"] < 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"weighting": "uniform"},
        {"policy": "uniform", "behaviour": ["JUMP"] * 5 + [[0.5, 0.5]] * 5},
    ],
    ids=["episodic", "weighted", "uncovered"],
)
def test_sampled_learners_reach_the_computed_fixed_point(changes):
    inputs = {"world": "asteroid-hop", "features": "position", "policy": "optimal", "discount": 0.9}
    hop = found(inputs | {"behaviour": "uniform"} | changes, steps=400_000, runs=3, alpha=0.002)
    for row in hop["learners"]:
        assert row["median_error"] == pytest.approx(hop["fixed_point_error"], abs=0.01)


def test_a_series_is_read_by_its_labels():
    """`value_counts` puts the commonest state first, which is not the world's order."""
    counts = pd.Series([2, 2, 2, 1]).value_counts()
    features = pd.Series({2: 2.0, 1: 1.0})
    labelled = found(TWO, weighting=counts, features=features, discount=0.9)
    assert labelled["update_share"] == [0.25, 0.75, 0]
    assert labelled == found(TWO, weighting=[1, 3], discount=0.9)


def test_missing_coverage_is_in_the_verdict(has_figure):
    report = analyze(9, behaviour=["dashed"] * 7, runs=1)
    assert report["quantities"]["covered"] is False
    assert "state 1, action 'solid'" in report["interpretation"].split("\n\n")[0]
    assert has_figure(report)


def test_the_worst_of_several_traps_decides():
    """From 0 the stream falls into 1, which is harmless, or into the w-to-2w pair 2 and 3."""
    transition = np.zeros((4, 2, 4))
    transition[0, :, 1:3], transition[1, :, 1] = 0.5, 1
    transition[2:, 0, 2] = transition[2:, 1, 3] = 1
    inputs = {"world": World.from_arrays(transition, np.zeros(4)), "features": [1, 1, 1, 2]}
    report = analyze(9, inputs, policy=[1] * 4, behaviour="uniform", discount=0.99, runs=40)
    assert report["quantities"]["verdict"] == "unstable"
    assert "least stable of 2" in report["interpretation"]
    assert 0.2 < learners(report["quantities"])["TD"]["share_blown_up"] < 0.8


def test_the_step_size_limit_is_sharp():
    limit = found(case="changed")["largest_stable_alpha"]
    uneven = {"weights": range(8), "runs": 2}  # the book's start has no part in the fastest mode
    below, above = (analyze(9, uneven, "changed", alpha=limit * f) for f in (0.99, 1.01))
    assert np.abs(below["quantities"]["expected_weights"]).max() < 20
    assert np.abs(above["quantities"]["expected_weights"]).max() > 1e6
    assert learners(below["quantities"])["TD"]["share_blown_up"] > 0  # its noise is not stable
    assert "α =" in above["interpretation"] and "α =" not in below["interpretation"]


def test_overflow_is_a_result(has_figure):
    report = analyze(9, steps=500_000, runs=2)
    assert report["quantities"]["expected_weights"] == [None] * 8
    assert learners(report["quantities"])["TD"]["median_error"] is None
    assert NOT_FINITE not in report["undetermined"].values()
    assert has_figure(report)


def test_another_world_replaces_bairds_features_but_never_the_readers():
    assert found(world="gymnasium:FrozenLake-v1", runs=1)["verdict"] == "stable"
    assert gather_inputs(9, TWO, world="asteroid-hop")["features"] == [1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": [1, 2]}, "weights: found 2"),
        ({"weighting": [1, -1, 0, 0, 0, 0, 0]}, "no negative"),
        ({"weighting": [1, 2]}, "weighting: found 2 .* 7 states"),
        ({"features": "groups:2000"}, "past the limit"),
        ({"steps": 10**7, "runs": 10**5}, "past the limit"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        analyze(9, **changes)


def test_the_worked_solutions():
    verdicts = [found(TWO, weighting=[d, 1 - d], discount=0.95)["verdict"] for d in (0.391, 0.393)]
    assert verdicts == ["stable", "unstable"]
    assert found(alpha=0.001, steps=10_000, runs=1)["expected_weights"][7] == pytest.approx(
        336, abs=0.5
    )
    level = found(case="changed", discount=1, runs=1)["fixed_point_values"]
    assert level == pytest.approx([1.875] * 7)
