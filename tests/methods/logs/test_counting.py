"""Counts, memory and contexts, against plain Python loops over the same steps."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from benchmarks.audit_logs import with_noise
from math_ai_agents import load_world, threads
from math_ai_agents.experiments.audit import audit_log
from math_ai_agents.experiments.audit_trials import learning_log
from math_ai_agents.methods.logs import checks, counting
from math_ai_agents.methods.logs.contexts import PERIOD, STEP_NUMBER
from math_ai_agents.methods.logs.memory import with_memory
from math_ai_agents.methods.logs.numbering import Numbering
from math_ai_agents.worlds.sampler import joined


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    return with_noise(learning_log(load_world("asteroid-hop"), 3_000, rng, 0.5, 12), 0.5, rng)


def test_keys_are_numbered_by_first_appearance_as_the_table_grows():
    keys, numbering, expected = np.random.default_rng(0).integers(0, 9_000, 30_000), Numbering(), {}
    found = np.concatenate([numbering(part << 32) for part in np.split(keys, 3)])
    assert found.tolist() == [expected.setdefault(key, len(expected)) for key in keys]


def test_counts_and_reward_moments(log):
    paid = defaultdict(list)
    for state, action, reward, arrival, ended, _ in zip(*joined(log.experience()), strict=True):
        paid[state, action, arrival, ended].append(reward)
    counts = counting.count_log(log)
    seen, row = counts.seen, counts.seen.outcome_pair
    keys = zip(
        seen.pair_state[row], seen.pair_action[row], seen.next_state, seen.terminated, strict=True
    )
    assert list(keys) == sorted(paid)
    for column, summary in (
        (counts.count, len),
        (seen.reward, np.mean),
        (counts.reward_variance, np.var),
        (counts.least_reward, min),
        (counts.most_reward, max),
    ):
        assert column == pytest.approx([summary(paid[key]) for key in sorted(paid)])
    assert counts.starts[0] == log.n_episodes


@pytest.mark.parametrize("memory", [1, 3])
def test_memory_holds_the_episodes_last_steps(log, memory, monkeypatch):
    monkeypatch.setattr("math_ai_agents.worlds.logs.log.CHUNK_STEPS", 7)
    expected, past = [], []
    for state, action, _, _, ended, cut in zip(*joined(log.experience()), strict=True):
        expected.append(" ".join([*past[-memory:], str(state)]))
        past = [] if ended or cut else [*past, f"{state} [{log.actions[action]}]"]
    widened, plain = with_memory(log, memory)
    steps = joined(widened.experience())
    assert [str(widened.states[state]) for state in steps.state] == expected
    assert (plain[steps.next_state] == joined(log.experience()).next_state).all()
    going_on = ~(steps.terminated | steps.truncated)[:-1]
    assert (steps.next_state[:-1] == steps.state[1:])[going_on].all()


def test_each_step_is_counted_under_its_period_and_its_step_number():
    log = learning_log(load_world("asteroid-hop"), 100_000, np.random.default_rng(0), 0.5, 12)
    audited, steps, expected, age = audit_log(log, 0.9), joined(log.experience()), Counter(), 0
    symbols = audited.contexts.lookups.symbol[audited.counts.outcome]
    for step, symbol in enumerate(symbols):
        if symbol >= 0:
            expected[symbol, PERIOD + 16 * step // log.n_steps] += 1
            expected[symbol, STEP_NUMBER + age.bit_length()] += 1
        age = 0 if steps.terminated[step] or steps.truncated[step] else age + 1
    assert max(expected.values()) > 2 * 256  # more than the byte that is counted in first
    assert {key: audited.contexts.cells[key] for key in expected} == expected


def test_the_number_of_threads_changes_no_check(log, monkeypatch):
    monkeypatch.setattr(checks, "FALSE_ALARM", 1.0)  # so that the clearest tables are listed
    alone = audit_log(log, 0.9).checks
    assert alone["markov"].differences
    monkeypatch.setenv("MAA_THREADS", "5")
    monkeypatch.setattr(threads, "_WORTH_A_THREAD", 1)
    assert audit_log(log, 0.9).checks == alone


def test_nothing_depends_on_where_the_chunks_are_cut(log, monkeypatch):
    def results():
        audited = audit_log(log, 0.9, reward_range=(-1, 2), return_range=(-5, 6))
        ends = (*audited.proven.start, *audited.earned.interval, audited.earned_estimate)
        return audited.contexts.cells, ends

    cells, ends = results()
    monkeypatch.setattr("math_ai_agents.worlds.logs.log.CHUNK_STEPS", 7)
    assert (results()[0] == cells).all()
    assert results()[1] == pytest.approx(ends)
