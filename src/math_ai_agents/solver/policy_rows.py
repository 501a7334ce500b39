"""A policy's rows, and the compiled passes of modified policy iteration over them."""

from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, compiled_in_place, compiled_inline
from math_ai_agents.solver.elimination import Rows, evaluate, factorise
from math_ai_agents.solver.table import ONE, Table, indices, mean, mean_ahead, numbers
from math_ai_agents.values import Floats, Ints

_BATCH = 1_024


class Policy(NamedTuple):
    """Each state's chosen pair. Short rows are copied side by side, where the cache holds them."""

    pairs: Ints
    reward: Floats
    begin: Ints
    end: Ints
    next_state: Ints
    chance: Floats


@compiled_in_place
def best_paying(
    table: Table, pairs: Ints, longest: Ints, ceiling: Floats, low: int, high: int
) -> None:
    """Each state's greedy pair on V = 0, or −1, and its longest row; and each pair's Q."""
    first_pair, first_outcome, _, _, reward, _ = table
    for state in range(np.uint64(low), np.uint64(high)):
        top, favourite, most = -np.inf, np.int64(-1), 0
        for pair in range(first_pair[state], first_pair[state + ONE]):
            favourite = np.int64(pair) if reward[pair] > top else favourite
            top, ceiling[pair] = max(top, reward[pair]), reward[pair]
            most = max(most, np.int64(first_outcome[pair + ONE]) - first_outcome[pair])
        pairs[state], longest[state] = favourite, most


@compiled_inline
def _adopt(table: Table, policy: Policy, state: int, pair: int) -> None:
    policy.pairs[state], policy.reward[state] = pair, table.reward[pair]
    if not len(table.run_start):
        filled = np.uint64(policy.begin[state])
        for at in range(table.first_outcome[pair], table.first_outcome[pair + ONE]):
            policy.next_state[filled] = table.next_state[at]
            policy.chance[filled], filled = table.chance[at], filled + ONE
        policy.end[state] = filled


@compiled_in_place
def adopt_all(table: Table, policy: Policy, low: int, high: int) -> None:
    for state in range(np.uint64(low), np.uint64(high)):
        if policy.pairs[state] >= 0:
            _adopt(table, policy, state, np.uint64(policy.pairs[state]))


@compiled_in_place
def policy_sweeps(
    table: Table,
    policy: Policy,
    discount: float,
    can_end: bool,
    values: Floats,
    after: Floats,
    wanted: float,
    repeats: int,
    low: int,
    high: int,
) -> tuple[float, float, int]:
    """Write the policy's r + γPV to `after[low:high]`. Returns the least and greatest change.

    While they differ by more than `wanted`, it moves `after` to `values` and goes again, up to
    `repeats` times in all, and returns that count too. Threads that share the states go once.
    """
    pairs, reward, begin, end, next_state, chance = policy
    for taken in range(1, repeats + 1):
        least, most = (0.0, 0.0) if can_end else (np.inf, -np.inf)
        for state in range(np.uint64(low), np.uint64(high)):
            if len(table.run_start):
                ahead = mean_ahead(table, np.uint64(pairs[state]), values)
            else:
                ahead = mean(next_state, chance, begin[state], end[state], values)
            after[state] = reward[state] + discount * ahead
            change = after[state] - values[state]
            least, most = min(least, change), max(most, change)
        if most - least <= wanted or taken == repeats:
            break
        for state in range(np.uint64(low), np.uint64(high)):
            values[state] = after[state]
    return least, most, taken


@compiled
def challenge(
    table: Table,
    policy: Policy,
    discount: float,
    values: Floats,
    best: Floats,
    ceiling: Floats,
    rise: float,
    low: int,
    high: int,
) -> tuple[int, float, float, float]:
    """Raise `best[low:high]` from the policy's Q to TV, and switch those states to the pairs that
    do it. Returns how many switched, the least and greatest change, and the largest |V| or |TV|.

    `ceiling[pair] + rise` is at least the pair's Q. A pair is not read if that cannot beat the
    policy, and the ceiling of each pair that is read comes down to its Q. Listing, reading and
    comparing are separate loops, so that no unpredictable branch waits on a slow read.
    """
    first_pair, switched, state, room = table.first_pair, np.uint64(0), np.uint64(low), 0
    for at in range(state, np.uint64(high)):
        room = max(room, _BATCH + np.int64(first_pair[at + ONE]) - first_pair[at])
    states, rivals, action_values = indices(room), indices(room), numbers(room)
    while state < high:
        listed = np.uint64(0)
        while state < high and listed < _BATCH:
            top, own = best[state], np.uint32(policy.pairs[state])
            for rival in range(first_pair[state], first_pair[state + ONE]):
                states[listed], rivals[listed] = state, rival
                listed += np.uint64((ceiling[rival] + rise > top) & (rival != own))
            state += ONE
        for turn in range(listed):
            rival = rivals[turn]
            action_values[turn] = table.reward[rival] + discount * mean_ahead(table, rival, values)
            ceiling[rival] = action_values[turn] - rise
        beaten = np.uint64(0)
        for turn in range(listed):
            at = states[turn]
            if action_values[turn] > best[at]:
                ceiling[policy.pairs[at]] = best[at] - rise
                best[at], policy.pairs[at] = action_values[turn], rivals[turn]
                if not (beaten and states[beaten - ONE] == at):
                    states[beaten], beaten = at, beaten + ONE
        for turn in range(beaten):
            _adopt(table, policy, states[turn], np.uint64(policy.pairs[states[turn]]))
        switched += beaten
    least, most, size = np.inf, -np.inf, 0.0
    for at in range(np.uint64(low), np.uint64(high)):
        change = best[at] - values[at]
        least, most = min(least, change), max(most, change)
        size = max(size, max(abs(best[at]), abs(values[at])) if change == change else np.inf)
    return int(switched), least, most, size


@compiled
def eliminate(
    table: Table,
    policy: Policy,
    discount: float,
    values: Floats,
    wanted: float,
    rows: Rows,
    effort: int,
    widest: int,
    most: int,
) -> int:
    """Write the policy's values over a guess at them, to about `wanted`, as `evaluate` does.

    `rows` is room for its equations. If elimination leaves over `widest` states, the guess stands,
    and this returns −1.
    """
    size, filled, upwards, staying = len(values), np.uint64(0), 0.0, 0.0
    order, reward, allowed = indices(size), numbers(size), numbers(size)
    for state in range(size):
        rows.begin[state], going_on = filled, 0.0
        if policy.pairs[state] >= 0:
            pair = np.uint64(policy.pairs[state])
            first, last = table.first_outcome[pair], table.first_outcome[pair + ONE]
            for at in range(first, last):
                to = np.int64(table.next_state[at] if len(table.next_state) else at - first)
                going_on += table.chance[at]
                if to == state:
                    staying += table.chance[at]
                elif table.chance[at] > 0:
                    rows.column[filled], rows.flow[filled] = to, discount * table.chance[at]
                    upwards += table.chance[at] if to > state else -table.chance[at]
                    filled += ONE
        rows.end[state], rows.leak[state] = filled, 1 - discount * min(going_on, 1.0)
    for state in range(size):  # news travels against the flow
        order[state] = size - 1 - state if upwards > 0 else state
        reward[state], allowed[state] = policy.reward[state], wanted / 2
    factors = factorise(rows, order, effort)
    if factors.core > widest and staying < size / 4:  # solving self-loops out repays any width
        return -1
    return evaluate(factors, reward, values, allowed, most)
