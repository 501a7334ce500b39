"""The audit's guarantees, on seeded logs scored against exact values. A small version of
benchmarks/audit_statistics.py."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.audit_logs import ASSISTANT, HOP, JACKPOT, score, with_noise
from math_ai_agents import audit, load_world, solve
from math_ai_agents.chapters.ch13_model_from_logs.experiment import played
from math_ai_agents.experiments.audit import audit_log
from math_ai_agents.experiments.audit_trials import (
    blurred,
    learning_log,
    one_after_another,
)
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.logs import value_bounds
from math_ai_agents.worlds.building import from_outcomes
from math_ai_agents.worlds.logs import Log
from math_ai_agents.worlds.policies import deterministic_policy, read_policy
from math_ai_agents.worlds.sampler import joined, make_sampler, play


def at_random(world, steps, rng):
    return played(world, make_sampler(world), read_policy(world, "uniform"), steps, rng)


def hop(chance):
    return load_world({"name": "asteroid-hop", "options": {"jump_probability": chance}})


def streams(count):
    return map(np.random.default_rng, range(count))


def random_world(rng):
    """Six states, a random start, rewards of either sign, and some outcomes that are rare."""
    outcomes = [
        (state, action, int(rng.integers(6)), chance, rng.uniform(-1, 1), rng.random() < 0.3)
        for state in range(6)
        for action in range(3)
        for chance in rng.dirichlet([0.4] * 4)
    ]
    return from_outcomes(outcomes, start=rng.dirichlet([0.5] * 6))


def test_bounds_hold_in_random_worlds_under_a_learner_with_random_rewards():
    scores = []
    for rng in streams(60):
        world = random_world(rng)
        log = learning_log(world, int(10 ** rng.uniform(1, 5.3)), rng, 0.2, max_steps=8)
        log = with_noise(log, rng.choice([0, 0.5]), rng)
        scores.append(score(audit_log(log, rng.choice([0, 0.5, 0.9]), 0.95, (-1.5, 1.5)), world))
    covered, certificates, wrong = np.array(scores).T
    assert covered.mean() >= 0.95 and (wrong > 0).mean() <= 0.05
    assert certificates.sum() > 50


def test_a_jackpot_that_is_often_unseen_is_never_ruled_out():
    audits = [
        audit_log(at_random(JACKPOT, 1_000, rng), 0.9, 0.95, None, (0, 1000)) for rng in streams(40)
    ]
    assert sum(each.log.reward_range[1] < 1000 for each in audits) > 15
    assert all(score(each, JACKPOT) == (True, 0, 0) for each in audits)


def test_the_scorer_notices_bounds_from_another_world():
    audited = audit_log(
        at_random(hop(0.9), 100_000, np.random.default_rng(0)), 0.9, 0.95, None, (0, 1)
    )
    found = score(audited, HOP)
    assert not found.covered and found.wrong


@pytest.mark.parametrize(("declared", "most"), [("reward_range", 0.16), ("return_range", 0.062)])
def test_the_width_on_asteroid_hop(declared, most):
    """The design's targets, for 100,000 random steps."""
    audits = [
        audit_log(at_random(HOP, 100_000, rng), 0.9, **{declared: (0, 1)}) for rng in streams(9)
    ]
    assert np.median([np.ptp(each.proven.start) for each in audits]) <= most


def test_stopping_the_iteration_early_only_widens_the_bounds(monkeypatch):
    log = at_random(HOP, 20_000, np.random.default_rng(0))
    whole = audit_log(log, 0.9, reward_range=(0, 1)).proven
    monkeypatch.setattr(value_bounds, "MAX_SWEEPS", 2)
    early = audit_log(log, 0.9, reward_range=(0, 1)).proven
    assert whole.settled and not early.settled
    assert (early.lower <= whole.lower).all() and (early.upper >= whole.upper).all()


def test_discount_one_with_loops_that_pay_nothing():
    """FrozenLake's best success rate is 14/17."""
    lake = load_world("gymnasium:FrozenLake-v1")
    audited = audit_log(at_random(lake, 1_000_000, np.random.default_rng(0)), 1, 0.95, None, (0, 1))
    assert 0.1 < audited.proven.start[0] < 14 / 17 < audited.proven.start[1] <= 1
    assert audited.start_estimate == pytest.approx(14 / 17, abs=0.05)
    assert score(audited, lake).covered


def test_unfinished_episodes_bias_neither_the_return_nor_its_interval():
    policy, rng = read_policy(HOP, "uniform"), np.random.default_rng(0)
    steps = play(make_sampler(HOP), policy, rng, steps=100_000, cut_chance=0.15)
    audited = audit_log(
        Log.from_experience(HOP.states, HOP.actions, steps), 0.9, 0.95, None, (0, 1)
    )
    exact = policy_values(HOP, policy, 0.9)[0]
    assert audited.earned.collected < exact / 2
    assert audited.earned_estimate == pytest.approx(exact, abs=0.01)
    assert audited.earned.interval[0] < exact < audited.earned.interval[1]


def test_the_return_of_a_changing_agent_is_the_average_of_its_values():
    policies = [read_policy(HOP, each) for each in (["THRUST"] * 10, ["JUMP"] * 10)]
    exact = np.mean([policy_values(HOP, policy, 0.9)[0] for policy in policies])
    for rng in streams(10):
        parts = [joined(play(make_sampler(HOP), each, rng, episodes=1_000)) for each in policies]
        audited = audit_log(
            Log.from_experience(HOP.states, HOP.actions, parts), 0.9, 0.95, None, (0, 1)
        )
        low, high = audited.earned.interval
        assert low < exact < high < low + 0.05
        assert audited.passed


@pytest.mark.slow
def test_false_alarms_are_rare():
    alarms = []
    for rng in streams(150):
        log = learning_log(random_world(rng), int(10 ** rng.uniform(1.5, 3.7)), rng, 0.1, 20)
        log = with_noise(log, rng.choice([0, 0.5]), rng)
        alarms.append(not audit_log(log, 0.9, memory=int(rng.integers(3))).passed)
    assert sum(alarms) <= 3  # at a rate of 1%, more would happen one time in fifteen


def failed(log, **options):
    return {
        name for name, check in audit_log(log, 0.9, **options).checks.items() if not check.passed
    }


def test_hidden_state_is_found_and_memory_cures_it():
    log = blurred(at_random(ASSISTANT, 3_000, np.random.default_rng(0)), {"outage": "error"})
    assert failed(log) == {"markov"}
    assert failed(log, memory=1) == set()


def test_a_world_that_changes_is_found():
    rng = np.random.default_rng(0)
    log = one_after_another(at_random(HOP, 10_000, rng), at_random(hop(0.5), 10_000, rng))
    assert failed(log) == {"stationary"}


@pytest.mark.parametrize(
    ("check", "shift"),
    [
        ("markov", lambda steps: 0.2 * np.roll(steps.action, 1)),
        ("markov", lambda steps: 0.5 * np.roll(steps.reward, 1)),
        ("stationary", lambda steps: np.linspace(0, 0.3, len(steps.reward))),
    ],
)
def test_rewards_that_depend_on_the_past_or_drift_are_found(check, shift):
    rng = np.random.default_rng(0)
    log = with_noise(at_random(HOP, 10_000, rng), 0.5, rng)
    steps = joined(log.experience())
    moved = steps._replace(reward=steps.reward + shift(steps))
    assert check in failed(replace(log, steps=moved._asdict()))


def test_a_time_limit_logged_as_an_ending_is_found():
    rng, policy = np.random.default_rng(0), read_policy(HOP, "uniform")
    steps = joined(play(make_sampler(HOP), policy, rng, steps=5_000, max_steps=10))
    ended = steps._replace(terminated=steps.terminated | steps.truncated)
    assert "markov" in failed(Log.from_experience(HOP.states, HOP.actions, ended))


@pytest.mark.parametrize("memory", [0, 1])
def test_a_true_simulator_is_never_refuted_and_its_policy_is_bounded(memory):
    for rng in streams(20):
        world = random_world(rng)
        log = with_noise(learning_log(world, 5_000, rng, 0.5), 0.3, rng)
        found = audit(log, 0.5, reward_range=(-1.3, 1.3), memory=memory, model=world)
        assert not found.refuted_rows and found.model.policy_safe is not False
        value = found.model.policy_value
        assert -np.inf < value.lower < solve(world, 0.5).start_value < value.upper < np.inf


def test_a_wrong_simulators_policy_is_bounded_at_its_true_value():
    model = load_world({"name": "tool-assistant", "options": {"draft_right": 0.95}})
    log = at_random(ASSISTANT, 50_000, np.random.default_rng(0))
    found = audit(log, 0.95, return_range=(-1, 1), model=model).model
    policy = deterministic_policy(ASSISTANT, solve(model, 0.95).pairs)
    exact = ASSISTANT.start @ policy_values(ASSISTANT, policy, 0.95)
    assert found.policy_value.lower < exact < found.policy_value.upper < found.promised_value
    assert found.policy_safe is False
