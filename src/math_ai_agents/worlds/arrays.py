"""The arrays of a world, from dense arrays and from sparse state-action rows."""

from typing import Any

import numpy as np
from scipy import sparse

from math_ai_agents.errors import InputError, shown
from math_ai_agents.tables.schema import spelling
from math_ai_agents.values import MAX_ENTRIES, Bools, Ints, as_array, refuse_transposed
from math_ai_agents.worlds.pairs import Pairs, check_size, checked, offsets

# Past this many outcomes, a compiled pass repays importing numba, as `solve` would anyway.
_WORTH_COMPILING = 250
_INTEGERS = [np.dtype(np.int64), np.dtype(np.int32)]

_ASSUMED_ORDER = (
    "With as many actions as states, the shape of `transition` does not show its order. It was "
    "read as [state, action, next state]. For [action, state, next state], as MDPtoolbox has it, "
    "give the order 'action-first'."
)
_ACTION_FIRST = {
    **dict.fromkeys(("statefirst", "stateactionnextstate", "stateactionstate", "sas"), False),
    **dict.fromkeys(("actionfirst", "actionstatenextstate", "actionstatestate", "ass"), True),
}


def _is_action_first(order: Any) -> bool:
    spelled = spelling(" ".join(map(str, np.ravel(order))))
    if spelled not in _ACTION_FIRST:
        raise InputError(
            f"order: found {shown(order)}; expected 'state-first' for [state, action, next state] "
            "or 'action-first' for [action, state, next state]."
        )
    return _ACTION_FIRST[spelled]


def _available(reward: Any, shape: tuple[int, ...]) -> tuple[Bools, Any]:
    """Which pairs a reward of minus infinity does not remove, and the rewards with 0 for it."""
    cells = reward
    if isinstance(reward, list | tuple):  # of numbers, or of rows, which may hold text or be ragged
        cells = np.array(reward, float if set(map(type, reward)) <= {float} else object)
    if np.shape(cells) != shape:
        return np.ones(shape, bool), reward
    available = np.asarray(cells != -np.inf)
    if available.all():
        return available, cells
    if not available.any():
        raise InputError("reward: every entry is minus infinity, so no action is available.")
    return available, np.where(available, cells, 0)


def read_dense(transition: Any, reward: Any, order: Any, copy: bool) -> dict[str, Any]:
    """See `World.from_arrays`."""
    floats = type(transition) is np.ndarray and transition.dtype == float and transition.ndim == 3
    # An array of floats is checked below, where the rows that are not available are left out.
    later = floats and 0 < transition.size <= MAX_ENTRIES
    given = transition if later else as_array(transition, "transition", [3])
    action_first = order is not None and _is_action_first(order)
    chances = given.transpose(1, 0, 2) if action_first else given
    n_states, n_actions, n_next = chances.shape
    if n_next != n_states:
        axes = "[action, state, next state]" if action_first else "[state, action, next state]"
        other = "state-first" if action_first else "action-first"
        hint = f" It looks like the other order: say so with order {other!r}."
        raise InputError(
            f"transition: found shape {np.shape(transition)}; expected {axes}, with as many next "
            f"states as states.{hint if n_next == n_actions else ''}"
        )
    available, reward = _available(reward, (n_states, n_actions))
    rewards = as_array(reward, "reward", [1, 2, 3])
    if action_first and rewards.ndim == 3:
        rewards = rewards.transpose(1, 0, 2)
    if rewards.shape != chances.shape[: rewards.ndim]:
        raise InputError(
            f"reward: found shape {np.shape(reward)}; expected {chances.shape[:1]}, "
            f"{chances.shape[:2]} or {np.shape(transition)}, to match transition."
        )
    (state, action), counts = np.nonzero(available), available.sum(axis=1)
    assumed = order is None and n_states == n_actions > 1
    known: dict[str, Any] = {"notes": (_ASSUMED_ORDER,) * assumed}
    if rewards.ndim < 3:
        known["expected_reward"] = rewards[available] if rewards.ndim == 2 else rewards[state]
    if rewards.ndim < 3 and given.size > 4 * _WORTH_COMPILING and counts.all():
        from math_ai_agents.worlds.matrix_rows import plain_dense  # this imports numba

        kept = action * n_states + state if action_first else np.flatnonzero(available)
        if outcomes := plain_dense(given.reshape(-1, n_states), kept, copy):
            known |= {"first_pair": offsets(counts), "pair_action": action.astype(np.int32)}
            return known | outcomes | {"states": range(n_states), "actions": range(n_actions)}
    used = available.T if action_first else available
    as_array(np.where(used[..., None], given, 0), "transition", [3])
    refuse_transposed(chances, "transition")
    listed = (chances != 0) & available[..., None]
    first_outcome = offsets(listed.sum(axis=2)[available])
    check_size(n_states, first_outcome[-1])
    paid = rewards.reshape(rewards.shape + (1,) * (3 - rewards.ndim))
    columns = np.arange(n_states, dtype=np.int32), chances, paid, False
    spread = (np.broadcast_to(column, chances.shape)[listed] for column in columns)
    names = range(n_states), range(n_actions)
    return known | checked(Pairs(*names, state, action, first_outcome, *spread))


def _positions(value: Any, where: str, rows: int, below: int) -> Ints:
    array = as_array(value, where, [1])
    if len(array) != rows:
        raise InputError(f"{where}: found {len(array)} entries for {rows} rows of transition.")
    positions = array.clip(0, below - 1).astype(np.int64)
    if (wrong := np.flatnonzero(positions != array)).size:
        raise InputError(
            f"{where}[{wrong[0]}]: found {array[wrong[0]]:g}; "
            f"expected a whole number from 0 to {below - 1}."
        )
    return positions


def read_sparse(reward: Any, transition: Any, states: Any, actions: Any) -> dict[str, Any]:
    """See `World.from_state_action`."""
    if not sparse.issparse(transition):
        transition = sparse.csr_array(as_array(transition, "transition", [2]))
    if transition.ndim != 2:
        raise InputError(f"transition: found shape {transition.shape}; expected [pair, state].")
    n_pairs, n_states = transition.shape
    check_size(n_states, max(transition.nnz, n_pairs))
    rows = transition.tocsr()
    if plain := _plain(reward, states, actions, rows):
        return plain
    try:
        (rows := sparse.csr_array(rows)).check_format()
    except ValueError as error:
        raise InputError(f"transition is not a valid sparse matrix: {error}.") from None
    state = _positions(states, "states", n_pairs, n_states)
    action = _positions(actions, "actions", n_pairs, 2**31)
    available, reward = _available(reward, (n_pairs,))
    rewards = as_array(reward, "reward", [1])
    if len(rewards) != n_pairs:
        raise InputError(f"reward: found {len(rewards)} entries for {n_pairs} rows of transition.")
    order = _in_order(state, action)
    order = order[available[order]]
    rewards, state, action = rewards[order], state[order], action[order]
    if not rows.has_canonical_format:
        (rows := rows.copy()).sum_duplicates()
    if plain := _plain(rewards, state, action, rows, order):
        return plain
    rows = rows[order]
    chances = as_array(rows.data, "transition's stored entries", [1])
    names, action = np.unique(action, return_inverse=True)
    paid, ends = np.repeat(rewards, np.diff(rows.indptr)), np.zeros(rows.nnz, bool)
    named = range(n_states), tuple(names.tolist()), state, action
    pairs = Pairs(*named, rows.indptr, rows.indices, chances, paid, ends)
    return checked(pairs) | {"expected_reward": rewards}


def _plain(
    reward: Any, state: Any, action: Any, rows: Any, order: Ints | None = None
) -> dict[str, Any] | None:
    """The arrays of a large world, if its rows need only be copied and rescaled."""
    shape = rows.shape[:1] if order is None else order.shape
    for column, types in ((reward, [float]), (state, _INTEGERS), (action, _INTEGERS)):
        if type(column) is not np.ndarray or column.shape != shape or column.dtype not in types:
            return None
    if rows.nnz <= _WORTH_COMPILING or rows.dtype.kind not in "iuf":
        return None
    from math_ai_agents.worlds.matrix_rows import plain_sparse  # this imports numba

    arrays = plain_sparse(reward, state, action, rows.astype(float, copy=False), order)
    return arrays and arrays | {"states": range(rows.shape[1])}


def _in_order(state: Ints, action: Ints) -> Ints:
    """The rows, by state and then action. Refuses a pair that has two."""
    key = state << 31 | action
    order = np.argsort(key, kind="stable")
    repeated = np.flatnonzero(np.diff(key[order]) == 0)
    if repeated.size:
        one, other = order[repeated[0] : repeated[0] + 2]
        raise InputError(
            f"Rows {one} and {other} are both state {state[one]}, action {action[one]}; keep one."
        )
    return order
