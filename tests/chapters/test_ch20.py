"""Expected values: hand calculations, and simulated results whose true curve is known."""

import csv

import numpy as np
import pytest

from math_ai_agents import InputError, analyze
from math_ai_agents.shipped import shipped_file


def answers(*rows):
    return [dict(zip(("probability", "judge", "value"), row, strict=True)) for row in rows]


def attempts(judge, score, **columns):
    return [
        {"task": task, "trial": trial, "judge": judge[task][trial], "score": value} | columns
        for task, row in enumerate(score)
        for trial, value in enumerate(row)
    ]


def found(**inputs):
    return analyze(20, inputs)["quantities"]


def test_false_passes_set_a_ceiling():
    run = analyze(20)["quantities"]
    values = [row["value"] for row in run["curve"][:4]]
    assert values == pytest.approx([0.3, 0.4785, 0.6679, 0.7795], abs=5e-5)
    assert run["limit_value"] == pytest.approx(0.285 / 0.355)
    assert run["value"] <= run["limit_value"] + 1e-15
    assert all(row["kl"] <= row["kl_bound"] for row in run["curve"])


@pytest.mark.parametrize("cost", [0, 0.002, 0.05, 1])
def test_best_n_is_the_peak_of_value_less_cost(cost):
    n = np.arange(1, 301)
    value = 0.99**n - 0.7**n  # no bluff, and not all wrong
    run = found(answers=answers((0.7, 0, 0), (0.29, 1, 1), (0.01, 2, 0)), n=300, cost=cost)
    assert run["best_n"] == n[np.argmax(value - cost * n)]
    assert run["value"] == pytest.approx(value[-1])


def test_a_judge_that_says_nothing_is_worth_one_sample():
    run = found(answers=answers((0.3, 1, 1), (0.7, 1, 0)), n=10**9)
    assert (run["best_n"], run["value"], run["kl"]) == pytest.approx((1, 0.3, 0))
    assert run["majority_value"] is None


def test_entries_with_one_answer_vote_together():
    rows = answers(("30%", False, True), (0.3, True, True), (0.4, False, False))
    rows[0]["answer"] = rows[1]["answer"] = 408
    assert found(answers=rows, n=3)["majority_value"] == pytest.approx(0.6**3 + 3 * 0.6**2 * 0.4)


def test_the_sampled_points_agree_with_the_exact_curve():
    report = analyze(20, case="changed")
    sampled = report["panels"][0]["series"][1]
    exact = [row["value"] for row in report["quantities"]["curve"]]
    assert sampled["y"] == pytest.approx(exact, abs=4 * 0.5 / 2000**0.5)


def test_tasks_count_once_and_an_unjudged_attempt_ranks_last():
    rows = attempts([[1, 2, None], [5, 4]], [[1, 0, 1], [1, 0]])
    run = found(results=rows[::-1])
    assert (run["n"], run["value"]["estimate"]) == pytest.approx((2, (1 / 3 + 1) / 2))
    assert run["perfect_judge_value"]["estimate"] == 1


def test_a_group_is_one_unit_of_evidence():
    rows = attempts([[0, 1]] * 4, [[0, 1]] * 3 + [[0, 0]])
    value = found(results=[row | {"group": row["task"] // 3} for row in rows])["value"]
    assert (value["estimate"], value["lower"]) == pytest.approx((0.5, 1 - 0.975**0.5), abs=1e-5)


@pytest.mark.slow
def test_intervals_cover_the_true_curve():
    """Half of the tasks are easy and half hard, and the judge flips a fifth of its verdicts."""
    rng, rates, misses = np.random.default_rng(0), np.array([0.1, 0.7]), np.zeros(3)
    passing = 0.8 * rates + 0.2 * (1 - rates)
    none = (1 - passing) ** np.arange(1, 5)[:, None]
    truth = ((1 - none) * 0.8 * rates / passing + none * 0.2 * rates / (1 - passing)).mean(axis=1)
    for _ in range(200):
        score = rng.random((25, 4)) < rng.choice(rates, (25, 1))
        judge = score ^ (rng.random((25, 4)) < 0.2)
        run = found(results=attempts((1 * judge).tolist(), (1 * score).tolist()), confidence=0.8)
        true = {
            "value": truth[3],
            "gain": truth[3] - truth[0],
            "best_n_value": truth[run["best_n"] - 1],
        }
        misses += [not run[name]["lower"] <= x <= run[name]["upper"] for name, x in true.items()]
    assert misses.max() <= 0.2 * 200


def test_the_recording_at_its_largest_n_is_the_judges_favourite():
    tasks = {}
    with shipped_file("data/best-of-n/answers.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            tasks.setdefault(row["task"], []).append((float(row["judge"]), int(row["score"])))
    kept = [np.mean([s for j, s in rows if j == max(rows)[0]]) for rows in tasks.values()]
    run = analyze(20, case="transfer")["quantities"]
    assert run["value"]["estimate"] == pytest.approx(np.mean(kept))
    assert run["gain"]["lower"] > 0 and run["value"]["upper"] < run["perfect_judge_value"]["lower"]


@pytest.mark.parametrize(
    "inputs",
    [
        {"answers": answers((1, 0, 0)), "n": 1},
        {"answers": answers((1, 0, 1), (0, 9, 5)), "cost": 5},
        {"results": attempts([[1]], [[1]]), "n": 1},
    ],
)
def test_the_smallest_inputs_draw(inputs, has_figure):
    assert has_figure(analyze(20, inputs))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, "answers"),
        ({"answers": answers((0.5, 0, 0))}, "sum to 0.5"),
        ({"answers": answers((1, 0, 0)), "agent": "a"}, "agent"),
        ({"results": attempts([[None, None]], [[0, 1]])}, "judge"),
        ({"results": attempts([[0, 1]], [[0, 1]]), "n": 3}, "2 attempts"),
        ({"results": attempts([[0]], [[0]])}, "1 attempt"),
        (
            {"results": [*attempts([[0]], [[0]], agent="a"), *attempts([[0]], [[0]], agent="b")]},
            "agent",
        ),
    ],
)
def test_refusals_name_the_cause(inputs, cause):
    with pytest.raises(InputError, match=cause):
        analyze(20, inputs)
