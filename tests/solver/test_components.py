"""The parts of the route by components, against scipy and numpy; and the whole, on closed forms."""

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from math_ai_agents import solve
from math_ai_agents.compiled import read_only
from math_ai_agents.solver.components.component import Component, policy_rows
from math_ai_agents.solver.components.ordering import components_in_order
from math_ai_agents.solver.elimination import evaluate, factorise
from math_ai_agents.worlds.building import from_outcomes

BY_COMPONENTS = "policy iteration by components"


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_components_are_scipys_and_each_follows_those_that_it_leads_to(degree):
    rng, size = np.random.default_rng(degree), 500
    origin = np.arange(size).repeat(degree)
    arrival = np.clip(origin + rng.integers(-9, 6, len(origin)), 0, size - 1).astype(np.int32)
    ignored, states = rng.random(len(origin)) < 0.1, np.arange(size + 1, dtype=np.int32)
    order, first = components_in_order(*read_only(states, degree * states, arrival, ignored))
    ours = np.repeat(np.arange(len(first) - 1), np.diff(first))[np.argsort(order)]
    edges = origin[~ignored], arrival[~ignored]
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(size, size))
    count, theirs = csgraph.connected_components(graph, connection="strong")
    assert count == len(first) - 1 == len(set(zip(ours, theirs, strict=True)))
    assert (ours[edges[0]] >= ours[edges[1]]).all()


@pytest.mark.parametrize("effort", [1, 50, 1_000, 10**6])
def test_elimination_may_stop_anywhere_and_leave_the_rest_to_sweeps(effort):
    rng, size, degree = np.random.default_rng(effort), 120, 3
    states, origin = np.arange(size + 1, dtype=np.uint32), np.arange(size).repeat(degree)
    arrival = ((origin + rng.integers(1, size, len(origin))) % size).astype(np.uint32)
    chances, reward = rng.dirichlet([3] * degree + [0.2], size), rng.normal(size=size)
    flow, leak = chances[:, :-1].flatten(), chances[:, -1].copy()
    part = Component(states, degree * states, arrival, flow, leak, reward, 0 * leak, 0.0, 0.0)
    rows, values = policy_rows(part, states[:-1], effort), np.zeros(size)
    factors = factorise(rows, states[:-1], effort)
    assert (factors.core == 0) == (effort == 10**6)
    evaluate(factors, reward.copy(), values, np.zeros(size), 10**7)
    matrix = np.eye(size) - csr_array((flow, (origin, arrival)), shape=(size, size)).toarray()
    assert values == pytest.approx(np.linalg.solve(matrix, reward), abs=1e-12)


def walk(size, moves):
    """Each move is (action, step, chance, reward). Leaving on the right pays 1 more."""
    return from_outcomes(
        (s, a, min(max(s + step, 0), size - 1), p, r + (s + step == size), not 0 <= s + step < size)
        for s in range(size)
        for a, step, p, r in moves
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_the_longest_and_shortest_times_of_a_walk_that_may_dawdle(sign):
    brisk = [("brisk", step, 0.5, sign) for step in (-1, 1)]
    slow = [("slow", step, chance, sign) for step, chance in ((-1, 0.25), (0, 0.5), (1, 0.25))]
    solution, place = solve(walk(999, brisk + slow), 1, tolerance=1e-2), np.arange(1, 1_000)
    expected = (2 if sign > 0 else -1) * place * (1_000 - place) + place / 1_000
    assert solution.method == BY_COMPONENTS
    assert np.abs(solution.values - expected).max() <= solution.error_bound <= 1e-2
    assert set(solution.policy) == {"slow" if sign > 0 else "brisk"}


def test_a_tiny_chance_of_success_keeps_its_digits():
    solution = solve(walk(200, [("go", -1, 0.75, 0), ("go", 1, 0.25, 0)]), 1)
    ruin = (3.0 ** np.arange(1, 201) - 1) / (3.0**201 - 1)
    assert solution.method == BY_COMPONENTS
    assert solution.values == pytest.approx(ruin, rel=1e-12, abs=0)


def test_free_moves_in_a_circle_are_merged_and_then_left():
    """Odd states can swap with the one before for nothing, and so skip half the walk's risk."""
    rows = [(s, "swap", s ^ 1, 1.0, 0.0, False) for s in range(400)]
    for s in range(400):
        rows += [(s, "go", (s + 1) % 400, 0.99, float(s == 399), s == 399)]
        rows += [(s, "go", s, 0.01, 0.0, True)]
    solution = solve(from_outcomes(rows), 1)
    assert solution.method == BY_COMPONENTS
    assert solution.values == pytest.approx(0.99 ** (200 - np.arange(400) // 2), rel=1e-12)
    assert solution.policy[:2] == ["swap", "go"]


def test_a_ruinous_way_out_that_is_tried_first_does_not_loosen_the_bound():
    solution = solve(
        walk(300, [("quit", -300, 1.0, -1e30), ("go", 1, 0.9, -1), ("go", -1, 0.1, -1)]), 1
    )
    assert solution.method == BY_COMPONENTS
    assert set(solution.policy) == {"go"}
    assert solution.error_bound < 1e-9
