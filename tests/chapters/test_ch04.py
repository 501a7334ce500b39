"""Chapter 4, against closed forms and against its own exact results."""

import numpy as np
from pytest import approx

from math_ai_agents import analyze

LOOP = [{"state": 0, "action": 0, "next_state": 0, "probability": 1, "reward": 0}]


def by_schedule(found):
    return {row["schedule"]: row for row in found["schedules"]}


def test_one_loop_follows_the_closed_forms():
    found = analyze(4, world=LOOP, initial_value=1, steps=1_000, runs=1)["quantities"]
    n = np.arange(1, 1_001)
    assert found["constant_error"] == approx([0.99**1_000])
    assert found["harmonic_error"] == approx([np.prod(1 - 0.1 / n)])
    assert found["harmonic_error"] == approx([0.94 * 1_000**-0.1], rel=0.01)
    assert found["polynomial_error"] == approx([np.prod(1 - 0.1 * n**-0.7)])
    assert found["averaged_error"] == approx([np.mean(0.99**n)])
    assert found["forgetting_exponent"] == approx(0.1)


def test_the_measured_curves_follow_the_exact_results():
    found = analyze(4)["quantities"]
    rows = by_schedule(found)
    assert rows["harmonic"]["late_slope"] == approx(-found["forgetting_exponent"], abs=0.02)
    assert rows["constant"]["rms_error"] == approx(found["exact_floor"]["constant"], rel=0.15)
    assert rows["harmonic"]["lower"] > rows["constant"]["upper"]
    assert [row["robbins_monro"] for row in rows.values()] == [False, True, True, False]


def test_without_bootstrapping_the_least_visited_is_worst_only_when_steps_shrink():
    """A mean of n coins has the error 0.5/√n; a constant step gives 0.5√(α/(2 − α)) to all."""
    found = analyze(4, case="transfer")["quantities"]
    asked = np.array(found["mean_visits"]) > 0
    visits = np.array(found["mean_visits"])[asked]
    assert np.array(found["harmonic_error"])[asked] == approx(0.5 / np.sqrt(visits), rel=0.15)
    assert np.array(found["constant_error"])[asked] == approx(0.5 * np.sqrt(0.1 / 1.9), rel=0.15)
    assert by_schedule(found)["harmonic"]["least_visited_is_worst"] > 0.65
    assert by_schedule(found)["constant"]["least_visited_is_worst"] == approx(0.25, abs=0.09)


def test_the_plan_keeps_its_word():
    plan = analyze(4, target_noise=0.02, steps=1, runs=1)["quantities"]
    trial = analyze(2, alpha=plan["alpha_for_target"], episodes=plan["games_for_target"], runs=500)
    assert 0.0199 < max(trial["quantities"]["exact_noise"]) <= 0.02
    assert max(trial["quantities"]["noise_over_runs"]) == approx(0.02, rel=0.15)
    assert np.abs(trial["quantities"]["bias_over_runs"]).max() < 0.002 + 4 * 0.02 / np.sqrt(500)


def test_the_answer_to_question_five():
    plan = analyze(4, target_noise=0.0025, steps=1, runs=1)["quantities"]
    assert plan["alpha_for_target"] == 0.00038
    assert plan["games_for_target"] == approx(145_000, rel=0.01)


def test_a_large_world_gets_the_measurements_alone(has_figure):
    report = analyze(4, world={"name": "random-walk", "options": {"states": 900}}, steps=500)
    assert report["quantities"]["alpha_for_target"] is None
    assert "900 states" in report["undetermined"]["alpha_for_target"]
    assert has_figure(report)
