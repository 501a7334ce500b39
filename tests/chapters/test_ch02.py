"""Chapter 2. The reference figures are those of a plain Python run and of the full equations."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from math_ai_agents import InputError, analyze, report_text

SCRIPT = Path(__file__).parents[2] / "solutions" / "ch02.py"


def column(text):
    return [float(number) for number in text.split()]


def test_the_reference_run_digit_for_digit():
    found = analyze(2)["quantities"]
    rounded = {name: np.round(found[name][:10], 3).tolist() for name in ("values", "bias", "noise")}
    assert rounded == {
        "values": column(".507 .534 .576 .575 .663 .688 .726 .838 .900 1"),
        "bias": column(".002 .003 -.001 .003 .003 -.001 .007 .002 0 0"),
        "noise": column(".020 .022 .024 .027 .033 .030 .033 .040 0 0"),
    }
    assert found["visits"] == column(
        "112373 29694 14327 74468 36055 17214 44774 21728 10180 36854 0"
    )
    assert (found["worst_state"], found["least_visited_state"]) == (6, 8)
    assert round(found["worst_error"], 3) == 0.054
    for name, expected in {
        "rule_of_thumb_noise": ".009778 .014688 .018887 .023466 .028779 .028458 .033663 .040703",
        "exact_noise": ".024133 .023466 .023287 .030491 .035372 .029613 .035357 .041693",
        "exact_bias": ".000758 .001720 .001258 .000688 .000356 -.000499 .000128 -.000180",
    }.items():
        assert found[name] == approx([*column(expected), 0, 0, 0], abs=5e-7)


@pytest.mark.parametrize(("seed", "window"), [(1, 50), (2**70, 30_000)])
def test_other_seeds_match_the_plain_script(seed, window):
    plain = runpy.run_path(str(SCRIPT))["reference_run"](seed, 20_000, 0.3, 0.9, window)
    found = analyze(2, seed=seed, episodes=20_000, alpha=0.3, window=window)["quantities"]
    plain["values"] = plain["learned"]
    for name in ("values", "visits", "bias", "noise"):
        assert found[name][:10] == approx(plain[name][:10], abs=1e-12)


def test_how_often_each_state_is_worst():
    """Shares of 10,000 runs, given to the nearest 1%; 0.04 is four standard errors here."""
    share = analyze(2, episodes=1_000, runs=2_000)["quantities"]["worst_state_share"]
    assert share == approx(column(".04 .04 .05 .11 .17 .13 .18 .28 0 0 0"), abs=0.04)


def test_the_answers_to_the_questions():
    assert max(analyze(2, alpha=0.0058)["quantities"]["exact_noise"]) == approx(0.0098, abs=5e-5)
    thrusting = analyze(2, policy=["THRUST"] * 10, episodes=2_000)
    assert thrusting["quantities"]["values"][0] == approx(0.9**9)
    assert not any(thrusting["quantities"]["exact_noise"])


def test_unreachable_states_are_not_scored():
    report = analyze(2, world="gymnasium:Taxi-v4", discount=0.99)
    assert report["quantities"]["absolute_error"][0] is None
    assert report["quantities"]["worst_error"] < 0.01
    assert "unreachable" in report["undetermined"]["absolute_error"]
    assert len(report_text(report).splitlines()) < 70


def test_a_policy_that_never_ends_is_said_so_and_cut_without_bias():
    """Always south pays −1 for ever: −1/(1 − γ). Taking a cut for an ending would give less."""
    report = analyze(2, world="gymnasium:Taxi-v4", policy=[0] * 500, episodes=20_000)
    assert "never ends" in report_text(report)
    assert min(report["quantities"]["values"]) == approx(-10)
    with pytest.raises(InputError, match="never ends"):
        analyze(2, world="gymnasium:Taxi-v4", policy=[0] * 500, discount=1)


def test_all_of_the_large_frozen_lake_is_exact():
    lake = {"gymnasium": "FrozenLake-v1", "options": {"map_name": "8x8"}}
    found = analyze(2, world=lake, policy="uniform", discount=0.99, episodes=10)["quantities"]
    assert sum(noise is not None and noise > 0 for noise in found["exact_noise"]) == 53


def test_past_the_limit_many_runs_stand_in():
    report = analyze(2, world={"name": "asteroid-hop", "options": {"goal": 3000}}, episodes=20)
    assert report["quantities"]["exact_noise"] is None
    assert "stops at 500" in report["undetermined"]["exact_noise"]
    assert report["quantities"]["runs"] > 1
    assert len(report["quantities"]["noise_over_runs"]) == 3001


def test_a_log_by_hand(has_figure):
    """α = ½, γ = 0.9: b learns 5; a's cut step aims at 1 + 4.5, then its ended one at 1."""
    steps = [(0, "b", 10, "end", 1, 0), (1, "a", 1, "b", 0, 1), (2, "a", 1, "b", 1, 0)]
    names = ("episode", "state", "reward", "next_state", "terminated", "truncated")
    log = [dict(zip(names, step, strict=True), action="go") for step in steps]
    report = analyze(2, {"log": log, "discount": 0.9, "alpha": 0.5})
    found = report["quantities"]
    assert dict(zip(found["states"], found["values"], strict=True)) == {
        "b": 5,
        "end": 0,
        "a": 1.875,
    }
    assert found["true_values"] is None
    assert has_figure(report)


def test_too_much_work_is_refused_before_it_starts():
    with pytest.raises(InputError, match="Steps over all runs"):
        analyze(2, episodes=10**9, runs=1_000)
