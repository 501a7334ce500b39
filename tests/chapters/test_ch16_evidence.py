"""What chapter 16 may claim from logs that are confounded, clustered, thin or incomplete.

Every log is constructed, so the right values are those of the process that made it.
"""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.audit_logs import (
    HOP,
    at_random,
    clustered,
    delayed,
    dropping,
    learning,
    pulls,
    thompson,
    tickets,
    without_probabilities,
)
from math_ai_agents import analyze
from math_ai_agents.experiments.audit import audit_log
from math_ai_agents.experiments.audit_trials import ticket_log

SUCCESS = {"discount": 1, "return_range": [0, 1]}


def streams(count):
    return map(np.random.default_rng, range(count))


def found_in(log, chapter=16, **inputs):
    return analyze(chapter, {"log": log} | SUCCESS | inputs)["quantities"]


def failed(found):
    return {name for name, check in found["checks"].items() if not check["passed"]}


def claims(found):
    return [each for each in found["decisions"] if each["certified"]] + found["losses"]


def world_of(*outcomes):
    names, acting = (
        ("state", "action", "next_state", "probability", "reward"),
        {each[0] for each in outcomes},
    )
    rows = [dict(zip(names, each, strict=True)) for each in outcomes]
    return {"transitions": [row | {"terminated": row["next_state"] not in acting} for row in rows]}


ROUTED = ticket_log(np.random.default_rng(0), 4_000)
UNEXPLAINED = without_probabilities(ROUTED)


@pytest.mark.parametrize("inputs", [{}, {"unconfounded": True}, {"memory": 1}, {"chapter": 13}])
def test_a_confounded_router_fails_the_check_and_gets_the_reweighted_answer(inputs):
    found = found_in(ROUTED, **inputs)
    assert failed(found) == {"propensity"}
    assert found["start_value"]["lower"] is found["start_value"]["conditional"] is None
    assert found["start_value"]["estimate"] == found["logged_return"]["estimate"]
    small, large = found["reweighted"]
    assert small["unweighted"] > large["unweighted"]
    for each, value in ((small, 0.525), (large, 0.675)):
        assert abs(each["estimate"] - value) < 3 * each["standard_error"] < 0.07


def test_nothing_is_recommended_after_a_failed_check():
    found = found_in(ROUTED)
    assert not claims(found) and not found["recommends"]
    assert found["decisions"][0]["action"] is None


def test_confounding_that_shows_a_step_later_is_found_wherever_the_log_is_cut(monkeypatch):
    log, expected = delayed(lambda rng: ROUTED)(None), found_in(ROUTED)["reweighted"]
    monkeypatch.setattr("math_ai_agents.worlds.logs.log.CHUNK_STEPS", 333)
    found = found_in(log, discount=0.5)
    assert failed(found) == {"propensity"}
    assert [2 * each["estimate"] for each in found["reweighted"]] == pytest.approx(
        [each["estimate"] for each in expected]
    )


def test_without_probabilities_claims_are_conditional_until_declared():
    found, declared = found_in(UNEXPLAINED), found_in(UNEXPLAINED, unconfounded=True)
    assert not claims(found) and claims(declared)
    assert found["decisions"][0]["status"] == "conditional"
    assert found["start_value"]["lower"] is found["decisions"][0]["lower"] is None
    assert found["start_value"]["conditional"]["lower"] == declared["start_value"]["lower"]
    assert found["undeclared"] == ["unconfounded"]
    assert found["logged_return"] == declared["logged_return"]
    in_13 = found_in(UNEXPLAINED, 13)
    assert in_13["start_value"] == found["start_value"] and in_13["width_by_steps"] is None


@pytest.mark.parametrize("log", [ROUTED, UNEXPLAINED])
def test_a_confounded_log_does_not_prove_a_right_simulator_wrong(log):
    model = world_of(
        ("ticket", "small", "closed", 1, 0.525), ("ticket", "large", "closed", 1, 0.675)
    )
    found = found_in(log, model=model)
    assert not any(row["proved"] for row in found["refuted_rows"])
    assert found["model"]["policy_safe"] is None


def test_a_randomised_log_is_certified_at_the_widths_of_a_declared_one():
    log = at_random(HOP, 30_000)(np.random.default_rng(0))
    found = found_in(log, discount=0.9)
    declared = found_in(without_probabilities(log), discount=0.9, unconfounded=True)
    assert claims(found) and found["checks"]["propensity"]["status"] == "passed"
    assert all(found[name] == declared[name] for name in ("start_value", "decisions", "losses"))


@pytest.mark.parametrize("make", [dropping(2_000, 0.8), tickets(2_000, 1)])
def test_actions_taken_more_or_less_than_their_probabilities_say_cannot_be_reweighted(make):
    found = found_in(make(np.random.default_rng(0)))
    assert failed(found) == {"propensity"} and not claims(found)
    assert found["discrepancies"][0]["event"] == "is chosen"
    assert [each["estimate"] for each in found["reweighted"]] == [None, None]


def test_a_declaration_admits_an_agent_that_never_chose_at_random():
    action = np.arange(400) % 2
    log = pulls(action, action * 1.0, np.ones(400))
    assert failed(found_in(log)) == {"propensity"}
    assert claims(found_in(log, unconfounded=True))


def test_rounded_probabilities_pass():
    action = np.arange(600_000) % 3
    assert not failed(found_in(pulls(action, action / 2, np.full(len(action), 0.33))))


MILD = ((0.7, 0.72), (0.4, 0.42))


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        tickets(500, 0.99),
        tickets(2_000, 0.999),
        delayed(tickets(2_000, 0.99, success=MILD)),
        dropping(200, 1),
    ],
)
def test_what_the_check_is_too_weak_to_see_is_seldom_certified(make):
    audits = [audit_log(make(rng), 1, return_range=(0, 1)) for rng in streams(100)]
    assert sum(each.passed for each in audits) > 5
    assert sum(each.certified[0] for each in audits) <= 5


@pytest.mark.slow
@pytest.mark.parametrize("make", [learning(HOP, 3_000), thompson(1_000, 3)])
def test_learners_seldom_fail_the_propensity_check(make):
    checks = [audit_log(make(rng), 0.9).checks["propensity"] for rng in streams(100)]
    assert all(each.tables for each in checks) and sum(not each.passed for each in checks) <= 1


def test_repeated_tasks_count_as_tasks_in_any_order():
    log, _ = clustered(np.random.default_rng(0), 20, 100)
    found, blind = found_in(log), found_in(replace(log, tasks=None))
    assert found["tasks"] == 20 and not failed(found) and "stationary" in failed(blind)
    earned = found["logged_return"]
    assert earned["lower"] < 0.5 < earned["upper"] and earned["upper"] - earned["lower"] > 0.2
    assert "20 tasks only" in analyze(16, {"log": log} | SUCCESS)["interpretation"]


def test_each_task_counts_once_by_hand():
    """Seven tasks are solved and three are not, which gives Clopper and Pearson's interval."""
    task = np.repeat(np.arange(10), [1] * 7 + [50] * 3)
    earned = found_in(pulls(0 * task, (task < 7) * 1.0, 1.0 + 0 * task, task))["logged_return"]
    ends = [earned[name] for name in ("estimate", "lower", "upper")]
    assert ends == pytest.approx([0.7, 0.3475, 0.9333], abs=1e-4)


def test_drift_within_tasks_is_found():
    task, late = np.repeat(np.arange(20), 100), np.arange(2_000) % 100 >= 50
    reward = np.random.default_rng(0).random(2_000) < 0.3 + 0.3 * late
    assert failed(found_in(pulls(0 * task, reward * 1.0, 1.0 + 0 * task, task))) == {"stationary"}


def clicks(rng, rates, count):
    action = rng.integers(len(rates), size=count)
    reward = rng.random(count) < np.array(rates)[action]
    return pulls(action, reward * 1.0, np.full(count, 1 / len(rates)))


def test_luck_among_equal_actions_is_not_promised():
    audits = [
        audit_log(clicks(rng, [0.01] * 60, 2_000), 0, reward_range=(0, 1)) for rng in streams(50)
    ]
    assert np.mean([each.plug_in.values[0] for each in audits]) > 0.05
    assert np.mean([each.start_estimate for each in audits]) == pytest.approx(0.01, abs=0.002)
    assert sum(each.recommends for each in audits) <= 1
    found = found_in(audits[0].log)
    assert found["decisions"][0]["action"] is None
    assert found["decisions"][0]["estimate"] == pytest.approx(found["logged_return"]["estimate"])


def test_a_real_gain_is_recommended_before_it_can_be_proved():
    found = found_in(clicks(np.random.default_rng(0), [0.1] * 9 + [0.3], 1_500))
    assert not claims(found) and found["decisions"][0]["action"] == 9
    assert found["start_value"]["estimate"] == pytest.approx(0.3, abs=0.1)


def test_traces_whose_states_never_recur_promise_only_what_the_agent_earns():
    rng, log = np.random.default_rng(0), []
    for n, (first, solved) in enumerate(
        zip(rng.integers(30, size=200), rng.random(200) < 0.42, strict=True)
    ):
        log += [
            (n, "start", f"tool {first}", 0, f"s{n}", False),
            (n, f"s{n}", "reply", 1 * solved, "end", True),
        ]
    names = ("episode", "state", "action", "reward", "next_state", "terminated")
    found = found_in([dict(zip(names, each, strict=True)) for each in log], unconfounded=True)
    assert found["start_value"]["estimate"] == pytest.approx(found["logged_return"]["estimate"])


WARD = [
    ("ill", "treat", "well", 0.6, 1),
    ("ill", "treat", "lost", 0.1, 0),
    ("ill", "treat", "ill", 0.3, 0),
]
SINK = [(state, "treat", "sink", 1, 0) for state in ("well", "lost", "sink")]
STEP_ON = [(state, "treat", "gone", 1, 0) for state in ("well", "lost")]
SKIPPING = [("ill", "treat", "sink", 0.6, 1), ("ill", "treat", "sink", 0.1, 0), WARD[2]]


@pytest.mark.parametrize("logged", [WARD, WARD + STEP_ON, SKIPPING, WARD + SINK])
@pytest.mark.parametrize("simulated", [WARD, WARD + STEP_ON, WARD + SINK])
def test_a_state_from_which_nothing_can_be_earned_is_an_ending(logged, simulated):
    log = {"simulate": world_of(*logged), "episodes": 1_000, "max_steps": 30}
    assert found_in(log, model=world_of(*simulated))["refuted_rows"] == []


def test_figures_quoted_for_an_ending_are_that_endings():
    log = {"simulate": world_of(*WARD), "episodes": 5_000}

    def refuted(*outcomes):
        model = world_of(
            *(("ill", "treat", *each) for each in outcomes), *SINK, ("weak", "treat", "ill", 1, 0)
        )
        (row,) = found_in(log, model=model)["refuted_rows"]
        return row["about"], pytest.approx(row["logged"], abs=0.02), pytest.approx(row["simulator"])

    assert refuted(("well", 0.3, 1), ("lost", 0.25, 0), ("ill", 0.45, 0)) == (
        "ends in 'well'",
        0.6,
        0.3,
    )
    assert refuted(("sink", 1, 0.6)) == ("leads to 'ill'", 0.3, 0)
    # The simulator has no ending called 'well', so the figures are those of all endings.
    assert refuted(("sink", 0.3, 1), ("ill", 0.5, 0), ("weak", 0.2, 0)) == ("ends", 0.7, 0.3)


def test_a_log_that_goes_on_earning_refutes_a_simulator_that_stops():
    truth = world_of(*WARD, ("well", "treat", "home", 1, 1))
    log = {"simulate": truth, "episodes": 100}
    assert found_in(log, return_range=[0, 2], model=world_of(*WARD))["refuted_rows"][0]["proved"]


def test_a_log_of_two_rows_is_not_tested():
    found = found_in(pulls(np.arange(2), np.arange(2.0), np.full(2, 0.5)))
    assert {check["status"] for check in found["checks"].values()} == {"not tested"}


def test_drift_is_not_tested_where_the_order_of_episodes_is_not_time():
    assert found_in(replace(ROUTED, timed=False))["checks"]["stationary"]["status"] == "not tested"


def test_retrying_until_success_does_not_flatter_the_agent():
    """Each run succeeds half of the time, yet the tasks' means average ln 2."""
    runs = np.random.default_rng(0).geometric(0.5, 400)
    task = np.repeat(np.arange(400), runs)
    reward = np.diff(task, append=400) * 1.0
    earned = found_in(pulls(0 * task, reward, 1.0 + 0 * task, task))["logged_return"]
    assert earned["estimate"] == pytest.approx(np.mean(runs == 1))
    assert earned["lower"] < 0.5 < earned["upper"] < np.log(2)


@pytest.mark.parametrize("unconfounded", [False, True])
@pytest.mark.slow
def test_actions_that_met_different_tasks_are_not_compared_as_if_they_met_the_same(unconfounded):
    wrong = 0
    for rng in streams(60):
        log, values = clustered(rng, 20, 500, by_task=True)
        audited = audit_log(log, 0, reward_range=(0, 1), unconfounded=unconfounded)
        wrong += audited.recommended[0] == values.argmin()
    assert wrong <= 3


def test_actions_drawn_afresh_within_tasks_keep_their_widths():
    rng, task = np.random.default_rng(0), np.arange(4_000) % 20
    action = rng.integers(2, size=len(task))
    reward = rng.random(len(task)) < 0.3 + 0.3 * action + task / 100
    log = pulls(action, reward * 1.0, np.full(len(task), 0.5), task)
    found, blind = found_in(log), found_in(replace(log, tasks=None))
    assert claims(found) and found["losses"] == blind["losses"]
