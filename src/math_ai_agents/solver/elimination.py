"""A policy's values by elimination: remove the states that are cheap to, and sweep the rest.

A state is eliminated by passing its flows on to those that lead to it. Corridors and long loops
vanish at once, and what remains is the *core*, which is wide. No flow is ever subtracted, so
the values keep their digits however long an episode lasts.
"""

from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, compiled_inline
from math_ai_agents.solver.table import NONE, indices, numbers
from math_ai_agents.values import EPSILON, Floats, Ints

MOST_EFFORT = 50_000_000  # steps of one elimination, each of which may take 36 bytes


class Rows(NamedTuple):
    """State s has the flows `begin[s] : end[s]`. Row operations add to them, and are recorded."""

    begin: Ints
    end: Ints
    column: Ints
    flow: Floats
    leak: Floats
    source: Ints  # [operation] -> the state that passed a `share` of its row to its `target`
    target: Ints
    share: Floats


class Factors(NamedTuple):
    """After the operations, a state's value is (its reward + Σ flow × value) / its pivot."""

    rows: Rows
    operations: int
    pivot: Floats  # 0 on a loop that the policy never leaves
    order: Ints  # the core; then the other states, the last to be eliminated first
    core: int


class _Entering(NamedTuple):
    """The states that lead to each, as linked lists, which may keep some that no longer do."""

    ways_in: Ints
    head: Ints
    link: Ints
    origin: Ints


@compiled
def room_for(size: int, room: int) -> Rows:
    """Empty rows. `room` is the flows that they start with, plus the effort of elimination."""
    by_state, by_flow = np.empty((2, size), np.uint32), np.empty((3, room), np.uint32)
    amounts = np.empty((2, room))
    flows = by_state[0], by_state[1], by_flow[0], amounts[0], numbers(size)
    return Rows(*flows, by_flow[1], by_flow[2], amounts[1])


@compiled
def factorise(rows: Rows, nearest: Ints, effort: int) -> Factors:
    """Eliminate the states with the fewest ways in × ways out first, for about `effort` steps.

    The rows must be packed, with no self-loops. The core keeps the order of `nearest`, in which its
    sweeps carry news furthest.
    """
    begin, end, column = rows.begin, rows.end, rows.column
    size, room, used = len(begin), len(column), np.int64(end[-1])
    ways_in, pivot = indices(size), numbers(size)
    entering = _Entering(ways_in, indices(size), indices(room), indices(room))
    order, live, slot = indices(size), indices(size), indices(size)
    for state in range(size):
        ways_in[state], entering.head[state], slot[state], pivot[state] = 0, NONE, NONE, -1.0
    for at in range(used):
        ways_in[column[at]] += 1
    # Under one policy, most states are on no loop and after none. They need no operations.
    core = size
    for state in range(size - 1, -1, -1):
        if ways_in[state] == 0:
            core -= 1
            order[core] = state
    for turn in range(size - 1, -1, -1):
        if turn < core:
            break
        state = order[turn]
        pivot[state] = _outflow(rows, state)
        for at in range(begin[state], end[state]):
            ways_in[column[at]] -= 1
            if ways_in[column[at]] == 0:
                core -= 1
                order[core] = column[at]
    kept = links = operations = 0
    for state in range(size):
        if pivot[state] < 0:
            live[kept], kept = state, kept + 1
            for at in range(begin[state], end[state]):
                links = _link(entering, links, state, column[at])
    dearest = 2
    while core and effort > 0:
        listed, kept = core, 0
        for turn in range(listed):
            state = live[turn]
            ways_out, edge = np.int64(end[state]) - begin[state], entering.head[state]
            if effort > 0 and ways_in[state] * ways_out <= dearest:
                total = _outflow(rows, state)
                while edge != NONE and total > 0:
                    before = entering.origin[edge]
                    if pivot[before] < 0:
                        steps = np.int64(end[before]) - begin[before] + ways_out
                        effort -= steps
                        if effort <= 0:
                            break
                        used, links = _substitute(
                            rows, entering, slot, state, before, total, operations, used, links
                        )
                        operations += 1
                    edge = entering.link[edge]
                if effort > 0:
                    for at in range(begin[state], end[state]):
                        ways_in[column[at]] -= 1
                    core -= 1
                    order[core], pivot[state] = state, total
                    continue
            live[kept], kept = state, kept + 1
        dearest *= 1 if kept < 0.7 * listed else 2
    kept = 0
    for state in nearest:
        if pivot[state] < 0:
            order[kept], pivot[state], kept = state, _outflow(rows, state), kept + 1
    return Factors(rows, operations, pivot, order, core)


@compiled_inline
def _outflow(rows: Rows, state: int) -> float:
    total = rows.leak[state]
    for at in range(rows.begin[state], rows.end[state]):
        total += rows.flow[at]
    return total


@compiled_inline
def _link(entering: _Entering, links: int, origin: int, arrival: int) -> int:
    entering.origin[links], entering.link[links] = origin, entering.head[arrival]
    entering.head[arrival] = links
    return links + 1


@compiled_inline
def _substitute(
    rows: Rows,
    entering: _Entering,
    slot: Ints,
    state: int,
    before: int,
    pivot: float,
    operation: int,
    used: int,
    links: int,
) -> tuple[int, int]:
    """Replace the flow from `before` to `state` by those onwards. Returns `used` and `links`."""
    begin, end, column, flow = rows.begin, rows.end, rows.column, rows.flow
    start, share = int(begin[before]), 0.0
    filled = used if end[state] > begin[state] + 1 else start  # a row that may grow must move
    begin[before] = filled
    for at in range(start, end[before]):
        if column[at] == state:
            share += flow[at] / pivot
        else:
            column[filled], flow[filled], slot[column[at]] = column[at], flow[at], filled
            filled += 1
    for at in range(begin[state], end[state] if share else begin[state]):
        to = column[at]
        if begin[before] <= slot[to] < filled and column[slot[to]] == to:
            flow[slot[to]] += share * flow[at]
        elif to != before:
            column[filled], flow[filled], slot[to] = to, share * flow[at], filled
            filled, links = filled + 1, _link(entering, links, before, to)
            entering.ways_in[to] += 1
    end[before] = filled
    rows.leak[before] += share * rows.leak[state]
    rows.source[operation], rows.target[operation], rows.share[operation] = state, before, share
    return max(used, filled), links


@compiled_inline(fastmath={"contract"})
def _value(factors: Factors, state: int, reward: Floats, values: Floats) -> tuple[float, float]:
    """A state's value from those that it leads to, and what it would be if nothing cancelled."""
    total, size = reward[state], abs(reward[state])
    for at in range(factors.rows.begin[state], factors.rows.end[state]):
        term = factors.rows.flow[at] * values[factors.rows.column[at]]
        total, size = total + term, size + abs(term)
    scale = 1 / factors.pivot[state]  # this need not wait for the neighbour just updated
    return total * scale, size * scale


@compiled
def evaluate(factors: Factors, reward: Floats, values: Floats, allowed: Floats, most: int) -> int:
    """Write the totals of `reward`, which is overwritten, to `values`, which hold a first guess.

    The core is swept until no state moves by more than is `allowed`, or by more
    than rounding, or for `most` steps. Returns the steps that this took.
    """
    order, core, moved = factors.order, factors.core, numbers(factors.core)
    for step in range(factors.operations):
        reward[factors.rows.target[step]] += (
            factors.rows.share[step] * reward[factors.rows.source[step]]
        )
    for turn in range(core):
        moved[turn] = 0
    work, settled, last_squares = 0, core == 0, 0.0
    while not settled and work < most:
        settled, squares, overlap = True, 0.0, 0.0
        for turn in range(core):
            state = order[turn]
            value, size = _value(factors, state, reward, values)
            change = value - values[state]
            settled &= abs(change) <= allowed[state] + 4 * EPSILON * size
            squares, overlap = squares + change * change, overlap + change * moved[turn]
            values[state], moved[turn] = value, change
            work += 1 + np.int64(factors.rows.end[state]) - factors.rows.begin[state]
        # Aitken's step: if each change is a fixed share of the last, add all those to come at once.
        rate = overlap / last_squares
        if not settled and 0 < rate < 1 and 1 - rate * overlap / squares < 0.1 * (1 - rate) ** 2:
            for turn in range(core):
                values[order[turn]] += moved[turn] * rate / (1 - rate)
        last_squares = squares
    for turn in range(core, len(order)):
        values[order[turn]] = _value(factors, order[turn], reward, values)[0]
    return work
