"""A large matrix's rows copied, checked and rescaled in one compiled pass.

It takes only rows that need nothing else. For any others it returns None, and `arrays` tidies
them, or says what is wrong.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from math_ai_agents.compiled import compiled_in_place, compiled_inline, read_only
from math_ai_agents.threads import shared_out
from math_ai_agents.values import EPSILON, MAX_MAGNITUDE, ROW_TOLERANCE, Bools, Floats, Ints
from math_ai_agents.worlds.pairs import LONG_ROW, MAX_OUTCOMES, check_size, offsets

_ONE = np.uint64(1)  # adding a plain 1 would make an index signed


class _Outcomes(NamedTuple):
    """These arrays of a `World`, to be filled in."""

    first_outcome: Ints
    next_state: Ints
    probability: Floats
    run_start: Ints


class _Choices(NamedTuple):
    first_pair: Ints
    pair_action: Ints
    expected_reward: Floats


def _room(first_outcome: Ints, outcomes: int) -> _Outcomes:
    pairs = len(first_outcome) - 1
    run_start = np.empty(pairs if outcomes >= LONG_ROW * pairs else 0, np.int32)
    return _Outcomes(first_outcome, np.empty(outcomes, np.int32), np.empty(outcomes), run_start)


def plain_sparse(
    reward: Floats, state: Ints, action: Ints, rows: Any, order: Ints | None
) -> dict[str, Any] | None:
    """A world's arrays, from pairs that are in order, with some for every state.

    `rows` is a CSR matrix, and `order` the row of each pair, unless that is its own position.
    """
    n_pairs, n_states, begin = len(state), rows.shape[1], rows.indptr
    first = begin.astype(np.int32) if order is None else offsets(np.diff(begin)[order])
    made, begin = _room(first, first[-1]), begin if order is None else begin[order]
    first_pair, used = np.empty(n_states + 1, np.int32), np.zeros(n_pairs, bool)
    choices = _Choices(first_pair, np.empty(n_pairs, np.int32), np.empty(n_pairs))
    given = read_only(reward, state, action, begin, rows.indices, rows.data)
    zeros = shared_out(rows.nnz + 4 * n_pairs, first, _copy_sparse, *given, made, choices, used)
    if min(zeros) < 0 or state[-1] != n_states - 1:
        return None
    if max(zeros):
        kept = csr_array((made.probability, made.next_state, first), (n_pairs, n_states))
        kept.eliminate_zeros()
        made = _Outcomes(kept.indptr, kept.indices, kept.data, made.run_start)
    first_pair[-1], actions = n_pairs, np.flatnonzero(used)
    if actions[-1] >= len(actions):
        choices.pair_action[:] = np.cumsum(used[: actions[-1] + 1])[choices.pair_action] - 1
    return made._asdict() | choices._asdict() | {"actions": tuple(actions.tolist())}


def plain_dense(rows: Floats, kept: Ints, copy: bool) -> dict[str, Any] | None:
    """A world's outcomes, from the `kept` rows of a dense matrix."""
    n_states, evenly = rows.shape[1], range(len(kept) + 1)
    given, size = read_only(rows, kept), len(kept) * n_states
    # If one row has no zero, most likely none has, and they need not be counted first.
    if n_states >= LONG_ROW and size <= MAX_OUTCOMES and rows[kept[-1]].all():
        shared = not copy and len(kept) == len(rows) and (kept[1:] > kept[:-1]).all()
        probability = np.empty(0 if shared else size)
        peak = max(shared_out(size / 2, evenly, _copy_full, *given, probability))
        if peak < np.inf:
            return {
                # Its margin covers rescaling, and the rounding in a sum that it multiplies.
                "peak": min(peak * (1 + 2 * ROW_TOLERANCE), 1.0),
                "first_outcome": np.arange(0, size + 1, n_states, dtype=np.int32),
                "probability": rows.reshape(-1) if shared else probability,
                "run_start": np.zeros(len(kept), np.int32),
            }
        if shared:
            return plain_dense(rows, kept, True)
    counts, starts = np.empty(len(kept), np.int32), np.empty(len(kept), np.uint32)
    shared_out(size / 4, evenly, _count_listed, *given, counts, starts)
    first = offsets(counts)
    check_size(n_states, first[-1])
    made = _room(first, first[-1])
    plain = shared_out(first[-1], first, _copy_listed, *given, starts, made)
    return made._asdict() if all(plain) else None


@compiled_inline(fastmath={"reassoc"})
def _sum(chances: Floats, first: int, last: int) -> float:
    """The sum of a row of n chances; or exactly 1, if it is within n/4 epsilons of that.

    Summing in halves errs by at most as much again, and `World.rounding` allows n/2.
    """
    half, one, other = (last - first) >> _ONE, 0.0, 0.0
    for at in range(first, first + half):
        one, other = one + chances[at], other + chances[at + half]
    total = one + (other + chances[last - _ONE] if (last - first) & _ONE else other)
    return 1.0 if abs(total - 1) <= half * EPSILON / 2 else total


@compiled_inline
def _rescaled(probability: Floats, first: int, last: int) -> bool:
    """Make a row sum to 1. False if it was too far from that."""
    total = _sum(probability, first, last)
    if total != 1:
        for at in range(first, last):
            probability[at] /= total
    return abs(total - 1) <= ROW_TOLERANCE


@compiled_inline
def _note_run(made: _Outcomes, pair: int, first: int, last: int, zeros: int) -> None:
    if len(made.run_start):
        lowest, highest = made.next_state[first], made.next_state[last - _ONE]
        unbroken = highest - lowest == np.int64(last - first) - 1 and not zeros
        made.run_start[pair] = lowest if unbroken else -1


@compiled_in_place
def _copy_sparse(
    reward: Floats,
    state: Ints,
    action: Ints,
    begin: Ints,
    columns: Ints,
    entries: Floats,
    made: _Outcomes,
    choices: _Choices,
    used: Bools,
    low: int,
    high: int,
) -> int:
    """How many zeros are stored; or −1, unless the pairs rise, and each row has chances that sum to
    1, of rising states."""
    n_states, faults, all_zeros = len(choices.first_pair) - 1, 0, 0
    for pair in range(np.uint64(low), np.uint64(high)):
        at_state, name = state[pair], action[pair]
        first, last = (
            np.uint64(made.first_outcome[pair]),
            np.uint64(made.first_outcome[pair + _ONE]),
        )
        if not (at_state < n_states and name < len(used) and first < last <= len(made.next_state)):
            return -1
        if pair and at_state == state[pair - _ONE]:
            faults += name <= action[pair - _ONE]
        else:
            faults += np.int64(at_state) != (np.int64(state[pair - _ONE]) + 1 if pair else 0)
            choices.first_pair[at_state] = pair
        if not used[name]:  # threads that only read can share the processor's cache
            used[name] = True
        choices.pair_action[pair], choices.expected_reward[pair] = name, reward[pair]
        before, zeros, start = np.int64(-1), 0, np.uint64(begin[pair])
        for at in range(last - first):
            to, chance = np.int64(columns[start + at]), entries[start + at]
            made.next_state[first + at], made.probability[first + at] = to, chance
            faults += (to <= before) | (chance < 0)
            before, zeros = to, zeros + (chance == 0)
        faults += (before >= n_states) | (not abs(reward[pair]) <= MAX_MAGNITUDE)
        faults += not _rescaled(made.probability, first, last)
        if faults:
            return -1
        _note_run(made, pair, first, last, zeros)
        all_zeros += zeros
    return all_zeros


@compiled_in_place
def _copy_full(rows: Floats, kept: Ints, probability: Floats, low: int, high: int) -> float:
    """The largest entry, if all are positive and each row sums to 1; otherwise infinity.

    If `probability` is empty the rows are to be shared, so they cannot be rescaled.
    """
    # Positive floats are in the order of their bits, which can be compared several at a time.
    size, least, most = np.uint64(rows.shape[1]), np.int64(1), np.int64(0)
    for pair in range(np.uint64(low), np.uint64(high)):
        row, first = rows[kept[pair]], pair * size
        for at in range(size):
            bits = np.float64(row[at]).view(np.int64)
            least, most = min(least, bits), max(most, bits)
            if len(probability):
                probability[first + at] = row[at]
        if len(probability):
            whole = _rescaled(probability, first, first + size)
        else:
            whole = _sum(row, np.uint64(0), size) == 1
        if least <= 0 or not whole:
            return np.inf
    return np.int64(most).view(np.float64)


@compiled_in_place
def _count_listed(
    rows: Floats, kept: Ints, counts: Ints, starts: Ints, low: int, high: int
) -> None:
    """How many entries of each row are not zero, and where the first of them is."""
    size = np.uint64(rows.shape[1])
    for pair in range(low, high):
        listed, start = 0, size
        for at in range(size):
            present = rows[kept[pair], at] != 0
            listed, start = listed + present, min(start, np.uint64(at) if present else size)
        counts[pair], starts[pair] = listed, start


@compiled_in_place
def _copy_listed(
    rows: Floats, kept: Ints, starts: Ints, made: _Outcomes, low: int, high: int
) -> bool:
    """Whether each row's entries that are not zero are positive, and sum to 1."""
    for pair in range(low, high):
        first, last = np.uint64(made.first_outcome[pair]), np.uint64(made.first_outcome[pair + 1])
        row, start, faults = kept[pair], np.uint64(starts[pair]), 0
        for at in range(last - first):  # most rows have no gap, and this is several times quicker
            chance = rows[row, start + at]
            made.next_state[first + at], made.probability[first + at] = start + at, chance
            faults += not chance > 0
        if faults:
            filled, faults = first, 0
            while filled < last:
                chance = rows[row, start]
                made.next_state[filled], made.probability[filled] = start, chance
                start, filled = start + _ONE, filled + np.uint64(chance != 0)
                faults += chance < 0
        if faults or not _rescaled(made.probability, first, last):
            return False
        _note_run(made, pair, first, last, 0)
    return True
