"""Chapter 17. Expected values are by hand, from scipy, or from a constructed truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from math_ai_agents import InputError, analyze, budget, compare, load_results, score
from math_ai_agents.experiments.constructed_results import Benchmark, ConstructedAgent
from math_ai_agents.results.results import Labels, ToolCalls


def rows(table, agent="a", **columns):
    """A row for each score in `table`, which has a list of scores for each task."""
    return [
        {"agent": agent, "task": f"t{task}", "score": each}
        | {name: column[task] for name, column in columns.items()}
        for task, trials in enumerate(table)
        for each in trials
    ]


# As many tasks with 0 to 4 successes as in tau-bench's published run of gpt-4o on airline.
FOUR_TRIALS = [[1] * c + [0] * (4 - c) for c in np.repeat(range(5), [14, 12, 10, 4, 10])]


def test_the_published_pass_rates_and_their_intervals():
    (found,) = score(rows(FOUR_TRIALS)).agents
    assert (found.tasks, found.attempts) == (50, 200)
    assert [r.estimate for r in found.pass_all] == pytest.approx([0.42, 0.273, 0.22, 0.2], abs=5e-4)
    assert found.pass_any[3].estimate == pytest.approx(0.72)
    assert (found.score.lower, found.score.upper) == pytest.approx((0.3152, 0.5345), abs=1e-4)
    exact = stats.binomtest(10, 50).proportion_ci()
    assert (found.pass_all[3].lower, found.pass_all[3].upper) == pytest.approx(exact, abs=1e-6)
    assert found.rerun_noise == pytest.approx(0.0271, abs=5e-5)


def test_the_order_of_rows_and_the_scale_of_scores_change_nothing():
    plain = score(rows(FOUR_TRIALS)).agents[0]
    scaled = [row | {"score": 1 + 9 * row["score"]} for row in rows(FOUR_TRIALS)]
    moved = score(list(np.random.default_rng(0).permutation(scaled)), score_range=(1, 10)).agents[0]
    assert moved.score.lower == pytest.approx(1 + 9 * plain.score.lower)
    assert moved.rerun_noise == pytest.approx(9 * plain.rerun_noise)
    assert moved.pass_all[2].estimate == pytest.approx(plain.pass_all[2].estimate)


def test_a_task_counts_once_however_often_it_was_tried_and_a_group_likewise():
    table = [[1] * 9, [0], [0], [0]]
    assert score(rows(table)).agents[0].score.estimate == 0.25
    grouped = score(rows(table, group="xyyy")).agents[0].score
    assert grouped == score(rows([[1], [0]])).agents[0].score


def test_an_unscored_attempt_is_the_lowest_score_and_is_counted():
    found = score(rows([[1, None], [1, 1]]))
    assert (found.agents[0].score.estimate, found.agents[0].unscored) == (0.75, 1)
    assert found.notes


def test_one_trial_says_nothing_of_a_rerun():
    found = analyze(17, {"results": rows([[1], [0]])})
    assert found["quantities"]["agents"][0]["rerun_noise"] is None
    assert "agents.rerun_noise" in found["undetermined"]


def test_a_few_short_tasks_widen_the_pass_rates_and_many_end_them():
    whole = score(rows(FOUR_TRIALS)).agents[0].pass_all[3]
    short = score(rows([[0], *FOUR_TRIALS[1:-1], [1]])).agents[0].pass_all[3]
    assert short.lower < whole.lower and short.upper > whole.upper
    assert len(score(rows([[1]] * 5 + [[0, 1]] * 5)).agents[0].pass_any) == 1


def test_partial_credit_is_a_success_only_at_the_pass_mark():
    table = rows([[0.8, 1], [0.9, 0.7]])
    assert score(table).agents[0].pass_all[0].estimate == 0.25
    assert score(table, pass_mark=0.8).agents[0].pass_all[0].estimate == 0.75


def test_pairs_are_compared_task_by_task_with_the_exact_sign_test():
    base = [[task % 2] for task in range(200)]
    better, near = [[1]] * 24 + base[24:], [[1]] * 2 + base[2:]
    found = score(rows(base, "base") + rows(near, "near") + rows(better, "better"))
    assert [(a.agent, a.rank.best, a.rank.worst) for a in found.agents] == [
        ("better", 1, 1),
        ("near", 2, 3),
        ("base", 2, 3),
    ]
    assert [pair.separated for pair in found.pairs] == [True, True, False]
    assert found.pairs[1].p_value == pytest.approx(stats.binomtest(12, 12).pvalue, rel=1e-5)


def test_an_agent_that_ran_only_easy_tasks_does_not_outrank_one_that_beats_it_there():
    found = score(rows([[1]] * 60 + [[0]] * 140, "all") + rows([[1]] * 40 + [[0]] * 20, "easy"))
    assert {a.agent: a.rank.best for a in found.agents} == {"all": 1, "easy": 2}
    assert (found.pairs[0].first, len(found.unshared_tasks)) == ("all", 140)


def test_errors_that_only_mark_hard_tasks_vanish_within_a_task():
    # Easy tasks always succeed and seldom err; hard ones always fail and often err.
    task = np.repeat(np.arange(40), 4)
    erred = np.where(task < 20, np.tile([1, 0, 0, 0], 40), np.tile([1, 1, 1, 0], 40))
    tool = Labels(["book", "search"], np.arange(161) // 160)
    calls = ToolCalls(np.arange(161) % 160, tool, np.append(erred, 0) > 0)
    found = score(replace(load_results({"task": task, "score": task < 20}), tools=calls))
    assert [(t.tool, t.calls, t.errors) for t in found.tools] == [
        ("book", 160, 80),
        ("search", 1, 0),
    ]
    (link,) = found.tool_errors
    assert (link.score_with_error, link.score_without) == (0.25, 0.75)
    assert link.within_task.estimate == 0 and link.tasks_with_both == 40


@pytest.mark.slow
@pytest.mark.parametrize("gap", [0, 0.02])
def test_ranks_and_pass_rates_hold_the_truth(gap):
    agents = [ConstructedAgent(str(place), 0.9 - gap * place) for place in range(4)]
    benchmark, rng, held = Benchmark(agents, 30, 3, 0.5), np.random.default_rng(0), []
    for _ in range(150):
        found = score(benchmark.results(rng), confidence=0.8)
        ranks = all(a.rank.best <= int(a.agent) + 1 <= a.rank.worst for a in found.agents)
        rate = next(a for a in found.agents if a.agent == "0").pass_all[2]
        held.append((ranks, rate.lower <= benchmark.true_pass_all("0", 3) <= rate.upper))
    assert np.mean(held, axis=0).min() >= 0.8


@pytest.mark.slow
def test_the_usual_error_bars_fail_where_gaffkes_holds():
    def coverage(case):
        found = analyze(17, case=case, runs=400)["quantities"]["coverage"]
        return {row["method"].split()[0]: row["coverage"] for row in found}

    usual, near_one = coverage("example"), coverage("changed")
    assert max(usual["rerun"], usual["Wilson"], near_one["Student"]) < 0.85
    assert min(usual["Gaffke"], near_one["Gaffke"]) >= 0.95


@pytest.mark.parametrize(
    ("results", "options", "cause"),
    [
        (rows([[3]]), {}, "score 3, outside 0 to 1"),
        (rows([[1]]), {"confidence": 95}, "confidence"),
        (rows([[1]]), {"score_range": (1, 0)}, "score_range"),
        (rows([[1]]), {"pass_mark": 2}, "pass_mark"),
        ([*rows([[1]]), {"agent": "b", "task": "other", "score": 1}], {}, "no task in common"),
        (None, {}, "results"),
    ],
)
def test_bad_input_is_refused(results, options, cause):
    with pytest.raises(InputError, match=cause):
        score(results, **options)


def test_a_readers_results_borrow_nothing_from_the_example():
    assert "coverage" not in analyze(17, results=rows([[1], [0]]))["quantities"]
    with pytest.raises(InputError, match="tasks"):
        analyze(17, results=rows([[1], [0]]), tasks=5)


@pytest.mark.parametrize("order", ["as run", "reversed", "shuffled, with trials"])
def test_rerunning_until_a_pass_is_refused(order):
    rng = np.random.default_rng(0)
    until = [[0] * min(tries - 1, 5) + [1] * int(tries <= 5) for tries in rng.geometric(0.3, 60)]
    table = rows(until)[:: -1 if order == "reversed" else 1]
    if order == "shuffled, with trials":
        table = list(rng.permutation([row | {"trial": n} for n, row in enumerate(table)]))
    for work in (score, budget, lambda new: compare(rows([[0]] * 60, "old") + new)):
        with pytest.raises(InputError, match="rerun where it failed"):
            work(table)


def test_more_trials_of_the_hard_tasks_are_no_fault():
    rng = np.random.default_rng(0)
    table = [rng.binomial(1, *kind).tolist() for kind in [(0.9, 1), (0.3, 6)] * 200]
    assert 0.6 in score(rows(table)).agents[0].score
