"""The strongly connected components of a world, each after all those that it can lead to."""

import numpy as np

from math_ai_agents.compiled import compiled, read_only
from math_ai_agents.solver.table import NONE, indices
from math_ai_agents.values import Bools, Ints
from math_ai_agents.worlds.world import World


def component_numbers(world: World, ignored: Bools) -> Ints:
    """[state] -> the position of its component in the order."""
    graph = read_only(world.first_pair, world.first_outcome, world.next_state, ignored)
    order, first = components_in_order(*graph)
    numbers = np.empty(world.n_states, np.int32)
    numbers[order] = np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))
    return numbers


@compiled
def components_in_order(
    first_pair: Ints, first_outcome: Ints, next_state: Ints, ignored: Bools
) -> tuple[Ints, Ints]:
    """Tarjan's search, along the outcomes that are not ignored.

    Component c is `order[first[c] : first[c + 1]]`, in depth-first post-order: a state comes after
    those that it leads to, except where that would close a loop. Returns `order` and `first`.
    """
    size = len(first_pair) - 1
    low = np.zeros(size, np.uint32)  # the earliest unfinished visit that a state can get back to
    order, first = indices(size), indices(size + 1)
    path, waiting = np.empty((size, 3), np.uint32), indices(size)
    visits = depth = n_waiting = found = first[0] = 0
    # Most worlds number their states outwards from the start, so these searches are the shortest.
    for root in range(size - 1, -1, -1):
        if low[root]:
            continue
        visits += 1
        state, outcome, visit = np.uint32(root), first_outcome[first_pair[root]], np.uint32(visits)
        low[state] = visit
        while True:
            end, least = first_outcome[first_pair[state + 1]], low[state]
            while outcome < end:
                if not ignored[outcome]:
                    if low[next_state[outcome]] == 0:
                        break
                    least = min(least, low[next_state[outcome]])
                outcome = np.uint32(outcome + 1)
            low[state] = least
            if outcome < end:
                path[depth, 0], path[depth, 1], path[depth, 2] = state, outcome, visit
                depth, visits, state = depth + 1, visits + 1, next_state[outcome]
                outcome, visit = first_outcome[first_pair[state]], np.uint32(visits)
                low[state] = visit
                continue
            waiting[n_waiting] = state
            n_waiting += 1
            if least == visit:
                begin = n_waiting - 1
                while begin and low[waiting[begin - 1]] >= visit:
                    begin -= 1
                for at in range(begin, n_waiting):
                    order[first[found] + at - begin], low[waiting[at]] = waiting[at], NONE
                first[found + 1] = first[found] + n_waiting - begin
                found, n_waiting = found + 1, begin
            if depth == 0:
                break
            depth -= 1
            state, outcome, visit = path[depth, 0], path[depth, 1], path[depth, 2]
    return order, first[: found + 1]
