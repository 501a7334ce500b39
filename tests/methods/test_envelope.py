"""The envelope's inner step against a linear program, and its recursion against the definition."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csc_array, issparse

from math_ai_agents import World
from math_ai_agents.methods.envelope import best_gain, envelope_history, envelopes
from math_ai_agents.methods.model_error import ModelError, Rows, error_around, measured_error
from math_ai_agents.methods.ranking import Adversary, dynamics, most_expected


def linear_program(row, values, distance):
    """max p·v over distributions p with ½ Σ t ≤ distance and t ≥ |p − row|."""
    n, one = len(row), np.eye(len(row))
    limits = np.block([[one, -one], [-one, -one], [np.zeros(n), np.full(n, 0.5)]])
    total = [[1] * n + [0] * n]
    found = linprog(np.r_[-values, np.zeros(n)], limits, np.r_[row, -row, distance], total, [1])
    return -found.fun


def sparse_rows(rng, rows, columns):
    matrix = rng.random((rows, columns)) * (rng.random((rows, columns)) < 0.5)
    matrix[np.arange(rows), rng.integers(columns, size=rows)] += 0.1
    return matrix / matrix.sum(axis=1, keepdims=True)


def test_the_lesson_s_row_by_hand():
    error = ModelError(Rows(np.array([[0.1, 0.3, 0.6]]), np.zeros(1)), np.array([0.25]), 0, 0, 0)
    gain, values = best_gain(error), np.array([0.0, 4, 10])
    assert (gain(values)[0], gain(-values)[0]) == pytest.approx((1.9, 2.5))


def test_the_inner_step_solves_the_linear_program_however_it_is_stored():
    rng = np.random.default_rng(0)
    for _ in range(40):
        columns = rng.integers(1, 8)
        matrix, distance = sparse_rows(rng, 5, columns), np.r_[0, 1, rng.random(3) ** 2]
        values = rng.normal(size=columns).round(rng.integers(3))  # rounding makes ties
        best = [linear_program(row, values, d) for row, d in zip(matrix, distance, strict=True)]
        for stored in (matrix, csc_array(matrix)):
            error = ModelError(Rows(stored, np.zeros(5)), distance, np.zeros(5), 0, 0)
            assert matrix @ values + best_gain(error)(values) == pytest.approx(best, abs=1e-8)


def test_the_recursion_is_the_definition_with_a_linear_program_at_every_step():
    rng = np.random.default_rng(1)
    for _ in range(4):
        (p, q), (r, model_r) = (sparse_rows(rng, 3, 3) for _ in "pq"), rng.normal(size=(2, 3))
        distance, move = np.abs(p - q).sum(axis=1) / 2, np.abs(r - model_r)
        limits = min(*r, *model_r), max(*r, *model_r)
        edges = {1: np.zeros(3), -1: np.zeros(3)}
        for found in envelopes(measured_error(Rows(q, model_r), Rows(p, r)), 0.8, 4):
            for sign, edge in edges.items():
                later = [sign * linear_program(q[s], sign * edge, distance[s]) for s in range(3)]
                edges[sign] = np.clip(model_r + sign * move, *limits) + 0.8 * np.array(later)
            assert found.model + found.above == pytest.approx(edges[1], abs=1e-7)
            assert found.model - found.below == pytest.approx(edges[-1], abs=1e-7)


def test_a_small_model_gives_the_same_digits_without_compiling():
    rng = np.random.default_rng(0)
    error = measured_error(*(Rows(sparse_rows(rng, 6, 6), rng.random(6)) for _ in range(2)))
    values = rng.normal(size=6)
    assert best_gain(error, calls=1)(values).tolist() == best_gain(error)(values).tolist()


@pytest.mark.parametrize("epsilon", [0.01, 0.4])  # below every chance, and above some
def test_the_best_mean_of_each_pair_solves_the_linear_program(epsilon):
    rng = np.random.default_rng(0)
    rows = rng.permuted(np.tile([0, 0, 0.2, 0.3, 0.5], (10, 1)), axis=1)
    world = World.from_arrays(rows.reshape(5, 2, 5), np.zeros(5))
    error, values = error_around(world, epsilon), rng.normal(size=6)  # the last is the ending
    adversary = Adversary(error.distance, *error.reward_moves())
    found = most_expected(dynamics(world, error.model, 1.0), adversary, values)
    best = [linear_program(np.append(row, 0), values, epsilon) for row in rows]
    assert found == pytest.approx(best)


def test_stopping_at_a_fixed_point_changes_no_digit():
    rng = np.random.default_rng(2)
    error = measured_error(*(Rows(sparse_rows(rng, 4, 4), rng.normal(size=4)) for _ in "qp"))
    every = list(envelopes(error, 0.5, 400))
    last, measured, bound = envelope_history(error, 0.5, np.arange(1, 401))
    assert bound.tolist() == [each.bound for each in every]
    assert measured.tolist() == [each.measured for each in every]
    assert np.array_equal(last.model, every[-1].model)


def test_a_matrix_of_mostly_zeros_is_kept_sparse():
    ring = Rows(np.roll(np.eye(200), 1, axis=1), np.zeros(200))
    assert issparse(measured_error(ring, ring).model.transition)
