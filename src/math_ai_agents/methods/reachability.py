"""Which states a game can visit, and from which it can end. Only the graph matters here."""

import numpy as np

from math_ai_agents.worlds.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World

# Up to this many edges, a search in plain Python is quicker than setting up scipy's.
_FEW_EDGES = 5_000


def breadth_first(sources: Bools, tails: Ints, heads: Ints) -> Ints:
    """The nodes that the edges `tails[i]` → `heads[i]` lead to from the sources, nearest first."""
    size, found = len(sources), np.flatnonzero(sources)
    if len(tails) <= _FEW_EDGES:
        successors: dict[int, list[int]] = {}
        for tail, head in sorted(set(zip(tails.tolist(), heads.tolist(), strict=True))):
            successors.setdefault(tail, []).append(head)
        queue, seen = found.tolist(), sources.tolist()
        for node in queue:
            for head in successors.get(node, ()):
                if not seen[head]:
                    seen[head] = True
                    queue.append(head)
        return np.array(queue, np.int32)
    from scipy.sparse import csgraph, csr_array

    # One more node, with an edge to every source, makes this a search from a single root.
    edges = np.append(tails, np.full(len(found), size, np.int32)), np.append(heads, found)
    graph = csr_array((np.ones(len(edges[0])), edges), shape=(size + 1, size + 1))
    return csgraph.breadth_first_order(graph, size, return_predecessors=False)[1:]


def spread(sources: Bools, tails: Ints, heads: Ints) -> Bools:
    """[node] -> whether it is a source, or the edges lead to it from one."""
    found = np.zeros(len(sources), bool)
    found[breadth_first(sources, tails, heads)] = True
    return found


def moves(world: World, used: Bools) -> tuple[Ints, Ints]:
    """The origin and the arrival of each outcome of the used pairs that lets the game go on."""
    going_on = used[world.outcome_pair] & ~world.terminated
    return world.pair_state[world.outcome_pair[going_on]], world.next_state[going_on]


def can_end(world: World) -> Bools:
    """[pair] -> whether one of its outcomes ends the game."""
    return np.logical_or.reduceat(world.terminated, world.first_outcome[:-1])


def reachable(world: World, policy: Floats | None = None) -> Bools:
    """[state] -> whether a game from the start can act there, under this policy or under any."""
    used = np.ones(world.n_pairs, bool) if policy is None else policy > 0
    return spread(world.start > 0, *moves(world, used))


def never_ending(world: World, policy: Floats) -> Bools:
    """[state] -> whether the policy has no way from there to a terminated outcome."""
    used = policy > 0
    ends = world.terminal.copy()
    ends[world.pair_state[used & can_end(world)]] = True
    origin, arrival = moves(world, used)
    return ~spread(ends, arrival, origin)
