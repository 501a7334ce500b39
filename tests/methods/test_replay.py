"""Expected values come from playing out every order of a task's attempts."""

from itertools import permutations

import numpy as np
import pytest

from math_ai_agents.methods.replay import cap_curve, capped, frontier, hand_over, retries


def test_retries_and_a_hand_over_are_means_over_every_order_of_the_attempts():
    rng = np.random.default_rng(0)
    task = rng.permutation(np.repeat(np.arange(6), [3, 4, 3, 5, 3, 4]))
    scores, costs = rng.random(len(task)), rng.random(len(task))
    passed = (scores > 0.6) & (task != 0) | (task == 2)
    found = list(retries(task, passed, scores, costs))
    assert len(found) == 3
    for tries, tried in enumerate(found, 1):
        handed = hand_over(tried, np.full(6, 0.7), np.full(6, 9.0))
        for each in range(6):
            plays = []
            for order in permutations(np.flatnonzero(task == each), tries):
                used = next((n for n, row in enumerate(order, 1) if passed[row]), tries)
                score, cost = scores[order[used - 1]], costs[list(order[:used])].sum()
                backed = (score, cost) if passed[order[used - 1]] else (0.7, cost + 9)
                plays.append((score, cost, *backed))
            ours = tried.score[each], tried.cost[each], handed[0][each], handed[1][each]
            assert ours == pytest.approx(np.mean(plays, axis=0))


def test_the_curve_is_each_cap_replayed():
    rng = np.random.default_rng(1)
    scores, costs, weights = rng.random((3, 40))
    steps, caps = rng.integers(0, 12, 40).astype(float), np.array([1.0, 2, 5, 9])
    for cap, *found in zip(caps, *cap_curve(scores, steps, costs, weights, caps), strict=True):
        kept, _, spent = capped(scores, steps, costs, cap)
        assert found == pytest.approx([weights @ x for x in (kept, spent, steps.clip(max=cap))])


def test_an_attempt_that_just_fits_finishes():
    scores, _, costs = capped(np.ones(2), np.array([4.0, 8]), np.array([2.0, 6]), 4)
    assert (scores.tolist(), costs.tolist()) == ([1, 0], [2, 3])


def test_the_frontier_drops_beaten_rules_and_keeps_the_first_of_a_tie():
    scores, costs = np.array([0.5, 0.7, 0.4, 0.7, 0.5, 0.2]), np.array([2.0, 5, 3, 6, 2, 1])
    assert frontier(scores, costs).tolist() == [5, 0, 1]
