"""A large matrix takes a compiled pass, which must give the world or the refusal of a small one."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from math_ai_agents import InputError, World, solve

FIELDS = ("first_pair", "pair_action", "first_outcome", "next_state", "reward", "terminated")
FIELDS += ("states", "actions", "start", "expected_reward")
CHANGES = {
    "none": lambda row: None,
    "nearly one": lambda row: row.__imul__(1 + 5e-6),
    "a zero": lambda row: row.__setitem__(slice(0, 2), [0, row[:2].sum()]),
    "short of one": lambda row: row.__imul__(0.9),
    "empty": lambda row: row.fill(0),
    "negative": lambda row: row.__setitem__(slice(0, 2), row[:2] + np.array([2, -2])),
    "not a number": lambda row: row.__setitem__(3, np.nan),
    "infinite": lambda row: row.__setitem__(3, np.inf),
}


def builder(form, transition, reward):
    if form == "dense":
        return lambda: World.from_arrays(transition, reward)
    if form == "shared":
        return lambda: World.from_arrays(transition, reward, copy=False)
    if form == "action-first":
        swapped = transition.transpose(1, 0, 2).copy()
        return lambda: World.from_arrays(swapped, reward, order=form)
    rows, rng = np.arange(reward.size), np.random.default_rng(0)
    rows = rng.permutation(rows) if form == "shuffled rows" else rows
    matrix = sparse.csr_array(transition.reshape(reward.size, -1)[rows])
    if form == "stored zeros":
        matrix = sparse.csr_array(np.ones(matrix.shape))
        matrix.data = transition.ravel()
    if form == "repeated entries":
        halves = matrix.data.repeat(2) / 2, matrix.indices.repeat(2), 2 * matrix.indptr
        matrix = sparse.csr_array(halves, shape=matrix.shape)
    return lambda: World.from_state_action(reward.ravel()[rows], matrix, *np.divmod(rows, 3))


def outcome(build, limit, monkeypatch):
    monkeypatch.setattr("math_ai_agents.worlds.arrays._WORTH_COMPILING", limit)
    try:
        return build()
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("filled", "whole"), [(0.3, False), (1, False), (1, True)])
@pytest.mark.parametrize(
    "form",
    [
        "dense",
        "shared",
        "action-first",
        "rows",
        "shuffled rows",
        "stored zeros",
        "repeated entries",
    ],
)
def test_size_changes_neither_the_world_nor_the_refusal(form, filled, whole, change, monkeypatch):
    rng = np.random.default_rng(0)
    transition = rng.random((30, 3, 30)) * (rng.random((30, 3, 30)) < filled)
    transition /= transition.sum(axis=2, keepdims=True)
    reward = rng.normal(size=(30, 3))
    if not whole:
        reward[4, 1], transition[4, 1] = -np.inf, np.nan  # not available, and so not read
    CHANGES[change](transition[7, 2])
    build, valid = builder(form, transition, reward), change in ("none", "nearly one", "a zero")
    assert_the_same_at_any_size(build, valid, monkeypatch)


SPOILERS = {  # of (reward, matrix, state, action), and whether a world is left
    "nothing": (lambda r, m, s, a: None, True),
    "actions with gaps": (lambda r, m, s, a: a.__imul__(7), True),
    "a huge action": (lambda r, m, s, a: a.put(-1, 2**31 - 1), True),
    "a stored zero": (lambda r, m, s, a: m.data.put([0, 1], [0, 1]), True),
    "falling columns": (lambda r, m, s, a: m.indices.put([0, 1], [1, 0]), True),
    "an action removed": (lambda r, m, s, a: r.put(5, -np.inf), True),
    "a reward that is no number": (lambda r, m, s, a: r.put(5, np.nan), False),
    "a repeated pair": (lambda r, m, s, a: a.put(7, 0), False),
    "a negative action": (lambda r, m, s, a: a.put(-1, -1), False),
    "a state past the last": (lambda r, m, s, a: s.put(-1, 20), False),
    "a negative state": (lambda r, m, s, a: s.put(0, -1), False),
    "no first state": (lambda r, m, s, a: (s.put([0, 1], 1), a.put(range(4), range(4))), False),
    "no last state": (lambda r, m, s, a: (s.put([-2, -1], 18), a.put([-2, -1], [2, 3])), False),
    "a column past the last": (lambda r, m, s, a: m.indices.put(-1, 20), False),
    "a negative column": (lambda r, m, s, a: m.indices.put(0, -1), False),
    "rows that overlap": (lambda r, m, s, a: m.indptr.put(3, 10**6), False),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("integers", [np.int32, np.int64])
def test_sparse_rows_are_checked_alike_at_any_size(spoiler, integers, monkeypatch):
    state, action = np.divmod(np.arange(40, dtype=integers), 2)
    columns = np.sort((state[:, None] + np.arange(2, dtype=integers)) % 20).ravel()
    first = np.arange(0, 81, 2, dtype=integers)
    given = np.arange(40.0), sparse.csr_array((np.full(80, 0.5), columns, first)), state, action
    spoil, valid = SPOILERS[spoiler]
    spoil(*given)
    assert_the_same_at_any_size(lambda: World.from_state_action(*given), valid, monkeypatch)


def assert_the_same_at_any_size(build, valid, monkeypatch):
    monkeypatch.setattr("math_ai_agents.threads._WORTH_A_THREAD", 1)
    compiled, plain = outcome(build, 0, monkeypatch), outcome(build, 10**9, monkeypatch)
    assert isinstance(plain, World) == valid
    if isinstance(plain, str):
        assert compiled == plain
        return
    assert all(np.array_equal(getattr(compiled, name), getattr(plain, name)) for name in FIELDS)
    assert compiled.probability == pytest.approx(plain.probability, rel=1e-15)


def test_a_world_shares_no_memory_with_the_arrays_that_made_it():
    matrix, reward = sparse.eye_array(2_000, format="csr"), np.ones(2_000)
    state, action = np.arange(2_000), np.zeros(2_000, np.int32)
    world = World.from_state_action(reward, matrix, state, action)
    given = matrix.data, matrix.indices, matrix.indptr, reward, state, action
    kept = [array for array in vars(world).values() if isinstance(array, np.ndarray)]
    assert not any(np.shares_memory(one, other) for one in given for other in kept)
    assert all(array.flags.writeable for array in given)


@pytest.mark.parametrize("copy", [True, False])
def test_a_full_matrix_is_shared_only_on_request(copy):
    transition = np.random.default_rng(0).dirichlet(np.ones(40), (40, 2))
    world = World.from_arrays(transition, np.arange(40.0), copy=copy)
    assert np.shares_memory(world.probability, transition) != copy
    assert transition.flags.writeable


def test_a_changed_or_pickled_copy_has_the_right_rewards():
    world = World.from_arrays(np.full((40, 1, 40), 1 / 40), np.ones(40))
    changed = replace(world, reward=np.tile([3.0, -1.0], 800), terminated=np.ones(1_600, bool))
    assert solve(pickle.loads(pickle.dumps(world)), 0.5).values == pytest.approx(2)
    assert solve(changed, 0.5).values == pytest.approx(1)
