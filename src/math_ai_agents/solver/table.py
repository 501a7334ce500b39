"""A world laid out for compiled sweeps, and what its shape says about how to sweep it."""

from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, compiled_in_place, compiled_inline, read_only
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.world import World

NONE = np.iinfo(np.uint32).max
ONE = np.uint64(1)  # adding a plain 1 would make an index signed


class Table(NamedTuple):
    """A world's arrays. Unsigned indices spare every look-up a test for negative positions."""

    first_pair: Ints
    first_outcome: Ints
    next_state: Ints  # empty if every pair lists every state
    chance: Floats  # 0 on an outcome that ends the episode
    reward: Floats  # by pair
    run_start: Ints  # see `World.run_start`


def table_of(world: World) -> Table:
    full = len(world.run_start) and len(world.probability) == world.n_pairs * world.n_states
    next_state = world.run_start[:0] if full else world.next_state
    chance = world.continuation.data if world.can_end else world.probability
    arrays = next_state, chance, world.expected_reward, world.run_start
    return Table(*read_only(world.first_pair, world.first_outcome, *arrays))


@compiled
def indices(size: int) -> Ints:
    """An empty array. Each call of `np.empty` itself would add to the time of compiling."""
    return np.empty(size, np.uint32)


@compiled
def numbers(size: int) -> Floats:
    return np.empty(size)


@compiled_inline
def mean(next_state: Ints, chance: Floats, begin: int, end: int, values: Floats) -> float:
    """Σ chance × the value of the next state, over the outcomes from `begin` to `end`."""
    total = 0.0
    for outcome in range(begin, end):
        total += chance[outcome] * values[next_state[outcome]]
    return total


@compiled_inline(fastmath={"reassoc", "contract"})
def _run_mean(chance: Floats, first: int, last: int, values: Floats, start: int) -> float:
    """The order of addition is left free, for speed: the rounding bounds hold for any order."""
    total = 0.0
    for at in range(np.uint64(last - first)):
        total += chance[first + at] * values[start + at]
    return total


@compiled_inline
def mean_ahead(table: Table, pair: int, values: Floats) -> float:
    """PV"""
    first, last = table.first_outcome[pair], table.first_outcome[pair + ONE]
    if len(table.run_start) and table.run_start[pair] != NONE:
        return _run_mean(table.chance, first, last, values, table.run_start[pair])
    return mean(table.next_state, table.chance, first, last, values)


@compiled_in_place
def back_up(
    table: Table, discount: float, values: Floats, best: Floats, low: int, high: int
) -> None:
    """Write TV to `best[low:high]`."""
    for state in range(np.uint64(low), np.uint64(high)):
        first, last = table.first_pair[state], table.first_pair[state + ONE]
        top = -np.inf if first < last else 0.0
        for pair in range(first, last):
            top = max(top, table.reward[pair] + discount * mean_ahead(table, pair, values))
        best[state] = top


@compiled_in_place
def has_goal(table: Table) -> bool:
    """Whether it is best to stay put somewhere, or there is no choice: how arrays write a goal."""
    first_pair, first_outcome, next_state, _, reward, _ = table
    most, staying = -np.inf, -np.inf
    for state in range(len(first_pair) - 1):
        leaves = False
        for pair in range(first_pair[state], first_pair[state + 1]):
            first, most = first_outcome[pair], max(most, reward[pair])
            if first_outcome[pair + ONE] == first + ONE and next_state[first] == state:
                staying = max(staying, reward[pair])
            else:
                leaves = True
        if not leaves:
            return True
    return staying == most


@compiled
def count_nearby(table: Table, start: int, steps: int, enough: int) -> int:
    """How many states this many steps can reach from `start`, counting only just past `enough`."""
    seen, queue = np.zeros(len(table.first_pair), np.bool_), indices(enough + 2)
    queue[0], seen[start], visited, found = start, True, 0, 1
    for _ in range(steps):
        for turn in range(visited, found):
            state, visited = queue[turn], turn + 1
            begin, end = table.first_pair[state], table.first_pair[state + 1]
            for outcome in range(table.first_outcome[begin], table.first_outcome[end]):
                to = table.next_state[outcome]
                if not seen[to]:
                    queue[found], seen[to], found = to, True, found + 1
                    if found > enough:
                        return found
    return found
