"""Streams, many runs, bands and traces. Expected values come from Python, scipy or by hand."""

import _thread
import random
import threading

import numpy as np
import pytest
from scipy import stats

from math_ai_agents import load_world
from math_ai_agents.experiments.bands import mean_band, spread_band
from math_ai_agents.experiments.runs import interruptibly, many_runs, stream
from math_ai_agents.experiments.td_runs import ErrorCurve, RecentRecords
from math_ai_agents.progress import report_progress, showing_progress
from math_ai_agents.worlds.policies import uniform_policy
from math_ai_agents.worlds.sampler import make_sampler, play


def test_run_zero_is_pythons_stream():
    plain = random.Random(12345)
    assert stream(12345).random(1000).tolist() == [plain.random() for _ in range(1000)]


def test_results_are_distinct_and_do_not_depend_on_threads(monkeypatch):
    results = []
    for threads in ("1", "5"):
        monkeypatch.setenv("MAA_THREADS", threads)
        results.append(many_runs(lambda rng: rng.random(), 50, seed=3))
    assert results[0] == results[1]
    assert len({*results[0], *many_runs(lambda rng: rng.random(), 50, seed=4)}) == 100


def test_an_error_in_a_run_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        many_runs(lambda rng: 1 / 0, 10, seed=0)


def test_ctrl_c_stops_endless_compiled_play_and_leaves_the_library_usable():
    world = load_world("asteroid-hop")
    sampler, policy, started = make_sampler(world), uniform_policy(world), threading.Event()
    finished = threading.Event()

    def endless(rng):
        for _ in play(sampler, policy, rng, steps=10**10):
            if not started.is_set():
                started.set()
                _thread.interrupt_main()
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        many_runs(endless, 1, seed=0)
    assert not finished.is_set()
    assert len(next(play(sampler, policy, stream(0), steps=5)).state) == 5


def test_a_lone_calculation_reports_its_own_progress_and_runs_are_counted(capsys):
    with showing_progress(every=0):
        interruptibly(report_progress, "halfway")
        many_runs(lambda rng: report_progress("unheard"), 3, seed=0)
    heard = capsys.readouterr().err
    assert "halfway" in heard and "3 of 3" in heard and "unheard" not in heard


def test_bands():
    samples = np.random.default_rng(0).normal(size=12)
    band = mean_band(samples)
    interval = stats.ttest_1samp(samples, 0).confidence_interval()
    assert (band.lower, band.upper) == pytest.approx(interval)
    assert (spread_band(range(101)).lower, spread_band(range(101)).upper) == (5, 95)
    assert mean_band([3.0]).summary() == {"estimate": 3}


def test_scores_of_a_trace_do_not_depend_on_its_chunks():
    rng = np.random.default_rng(0)
    states = rng.choice(4, 200_000, p=[0.9, 0.0999, 0.0001, 0]).astype(np.int32)
    trace, table, truth = rng.normal(size=len(states)), np.zeros(4), np.array([1.0, 2, 3, 99])
    checkpoints = np.array([1, 7_000, 7_001, 200_000])
    recent, curve = RecentRecords(4, 100), ErrorCurve(checkpoints, truth, truth < 99)
    for first in range(0, len(states), 7_000):
        part = slice(first, first + 7_000)
        recent.watch(states[part], trace[part])
        curve.watch(table.copy(), states[part], trace[part])
        table[states[part]] = trace[part]
    visits, mean, spread = recent.summary()
    assert visits.tolist() == np.bincount(states, minlength=4).tolist()
    assert mean[:3] == pytest.approx([trace[states == s][-100:].mean() for s in range(3)])
    assert spread[:3] == pytest.approx([trace[states == s][-100:].std() for s in range(3)])
    assert np.isnan(mean[3])
    for stop, worst in zip(checkpoints, curve.worst, strict=True):
        table = np.zeros(4)
        table[states[:stop]] = trace[:stop]
        assert worst == np.abs(table - truth)[:3].max()
