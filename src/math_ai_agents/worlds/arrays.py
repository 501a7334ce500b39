"""Worlds from dense arrays, from sparse state-action rows, and from `.npz` files."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.files import existing_file
from math_ai_agents.worlds.building import check_size, from_pairs
from math_ai_agents.worlds.pair_summary import given_by_pair
from math_ai_agents.worlds.values import MAX_ENTRIES, Ints, as_array, refuse_transposed
from math_ai_agents.worlds.world import World

ARRAY_FIELDS = ("transition", "reward", "start")
MAX_NPZ_BYTES = 16 * MAX_ENTRIES


def from_arrays(transition: Any, reward: Any, start: Any = None) -> World:
    """See `World.from_arrays`."""
    chances = as_array(transition, "transition", [3])
    n_states, n_actions, n_next = chances.shape
    if n_next != n_states:
        hint = " It looks like [action, state, next state]." if n_next == n_actions else ""
        raise InputError(
            f"transition: found shape {chances.shape}; expected [state, action, next state], "
            f"with the first and last sizes equal.{hint}"
        )
    refuse_transposed(chances, "transition")
    available = np.ones((n_states, n_actions), bool)
    cells = np.asarray(reward, dtype=object) if isinstance(reward, list | tuple) else reward
    if np.shape(cells) == available.shape:
        available = np.asarray(cells != -np.inf)
        reward = np.where(available, cells, 0)
    rewards = as_array(reward, "reward", [1, 2, 3])
    if rewards.shape != chances.shape[: rewards.ndim]:
        raise InputError(
            f"reward: found shape {rewards.shape}; expected {chances.shape[:1]}, "
            f"{chances.shape[:2]} or {chances.shape}, to match transition."
        )
    if not available.any():
        raise InputError("reward: every entry is minus infinity, so no action is available.")
    listed = chances != 0
    listed[~available] = False
    everything = listed.all()
    counts = np.full(available.size, n_states) if everything else listed.sum(axis=2)[available]
    check_size(n_states, counts.sum())
    by_pair = rewards.ndim < 3
    rewards = rewards.reshape(rewards.shape + (1,) * (3 - rewards.ndim))
    pair_state, pair_action = np.nonzero(available)

    def of_outcomes(array: Any) -> Any:
        spread = np.broadcast_to(array, chances.shape)
        return spread.flatten() if everything else spread[listed]

    world = from_pairs(
        range(n_states),
        range(n_actions),
        pair_state,
        pair_action,
        np.append(0, np.cumsum(counts)),
        of_outcomes(np.arange(n_states, dtype=np.int32)),
        of_outcomes(chances),
        of_outcomes(rewards),
        np.zeros(counts.sum(), bool),
        start,
    )
    if by_pair:
        return given_by_pair(world, np.broadcast_to(rewards[..., 0], available.shape)[available])
    return world


def _positions(value: Any, where: str, rows: int, below: int) -> Ints:
    array = as_array(value, where, [1])
    if len(array) != rows:
        raise InputError(f"{where}: found {len(array)} entries for {rows} rows of transition.")
    wrong = np.flatnonzero((array < 0) | (array >= below) | (array != np.floor(array)))
    if wrong.size:
        raise InputError(
            f"{where}[{wrong[0]}]: found {array[wrong[0]]:g}; "
            f"expected a whole number from 0 to {below - 1}."
        )
    return array.astype(np.int64)


def from_state_action(
    reward: Any, transition: Any, states: Any, actions: Any, start: Any = None
) -> World:
    """See `World.from_state_action`."""
    from scipy import sparse

    if not sparse.issparse(transition):
        transition = sparse.csr_array(as_array(transition, "transition", [2]))
    if transition.ndim != 2:
        raise InputError(f"transition: found shape {transition.shape}; expected [pair, state].")
    n_pairs, n_states = transition.shape
    check_size(n_states, max(transition.nnz, n_pairs))
    state = _positions(states, "states", n_pairs, n_states)
    action = _positions(actions, "actions", n_pairs, 2**31)
    rewards = as_array(reward, "reward", [1])
    if len(rewards) != n_pairs:
        raise InputError(f"reward: found {len(rewards)} entries for {n_pairs} rows of transition.")
    key = state << 31 | action
    order = np.argsort(key, kind="stable")
    repeated = np.flatnonzero(np.diff(key[order]) == 0)
    if repeated.size:
        one, other = order[repeated[0] : repeated[0] + 2]
        raise InputError(
            f"Rows {one} and {other} are both state {state[one]}, action {action[one]}; keep one."
        )
    rows = sparse.csr_array(transition)[order]  # a copy, which the world may keep
    rows.sum_duplicates()
    names, action = np.unique(action[order], return_inverse=True)
    world = from_pairs(
        range(n_states),
        tuple(names.tolist()),
        state[order],
        action,
        rows.indptr,
        rows.indices,
        as_array(rows.data, "transition's stored entries", [1]),
        np.repeat(rewards[order], np.diff(rows.indptr)),
        np.zeros(rows.nnz, bool),
        start,
    )
    return given_by_pair(world, rewards[order])


def read_npz(path: Path) -> dict[str, Any]:
    """The named arrays of an `.npz` file. Pickled objects are refused, since they run code."""
    path = existing_file(path, MAX_NPZ_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_limit(f"Unpacked bytes in {path}", unpacked, MAX_NPZ_BYTES)
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not an .npz file of plain arrays (pickles are never loaded): {error}"
        ) from None


def from_named_arrays(arrays: dict[str, Any]) -> World:
    """A world from a mapping with `transition`, `reward` and perhaps `start`."""
    for name in arrays:
        if name not in ARRAY_FIELDS:
            raise InputError(f"Unknown array {shown(name)}. {nearest(name, ARRAY_FIELDS)}")
    for name in ARRAY_FIELDS[:2]:
        if name not in arrays:
            raise InputError(f"The array {shown(name)} is missing.")
    return from_arrays(**arrays)
