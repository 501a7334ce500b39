"""Which states an episode can visit, and from which it can end. Only the graph matters here."""

import numpy as np
from scipy import sparse

from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World

# Up to this many edges, a search in plain Python is quicker than setting up scipy's.
_FEW_EDGES = 2_000


def breadth_first(sources: Bools, tails: Ints, heads: Ints) -> Ints:
    """The nodes that the edges `tails[i]` → `heads[i]` lead to from the sources, nearest first."""
    size, found = len(sources), np.flatnonzero(sources)
    if len(tails) <= _FEW_EDGES:
        successors: list[list[int]] = [[] for _ in range(size)]
        for tail, head in zip(tails.tolist(), heads.tolist(), strict=True):
            successors[tail].append(head)
        queue, seen = found.tolist(), sources.tolist()
        for node in queue:
            for head in successors[node]:
                if not seen[head]:
                    seen[head] = True
                    queue.append(head)
        return np.array(queue, np.int32)
    # One more node, with an edge to every source, makes this a search from a single root.
    tails = np.append(tails, np.full(len(found), size, np.int32))
    heads = np.append(heads, found.astype(np.int32))
    graph = sparse.csr_array(
        (np.ones(len(tails), bool), (tails, heads)), shape=(size + 1, size + 1)
    )
    return sparse.csgraph.breadth_first_order(graph, size, return_predecessors=False)[1:]


def spread(sources: Bools, tails: Ints, heads: Ints) -> Bools:
    """[node] -> whether it is a source, or the edges lead to it from one."""
    found = np.zeros(len(sources), bool)
    found[breadth_first(sources, tails, heads)] = True
    return found


def moves(world: World, used: Bools) -> tuple[Ints, Ints]:
    """The origin and the arrival of each outcome of the used pairs that lets the episode go on."""
    going_on = used[world.outcome_pair] & ~world.terminated
    return world.pair_state[world.outcome_pair[going_on]], world.next_state[going_on]


def can_end(world: World) -> Bools:
    """[pair] -> whether one of its outcomes ends the episode."""
    ends = np.zeros(world.n_pairs, bool)
    ends[np.searchsorted(world.first_outcome, np.flatnonzero(world.terminated), "right") - 1] = True
    return ends


def reachable(world: World, policy: Floats | None = None) -> Bools:
    """[state] -> whether an episode can come to act there, under this policy or under any."""
    used = np.ones(world.n_pairs, bool) if policy is None else policy > 0
    return spread(world.start > 0, *moves(world, used))


def never_ending(world: World, policy: Floats) -> Bools:
    """[state] -> whether the policy has no way from there to a terminated outcome."""
    used = policy > 0
    ends = world.terminal.copy()
    ends[world.pair_state[used & can_end(world)]] = True
    origin, arrival = moves(world, used)
    return ~spread(ends, arrival, origin)


def recurring(world: World, policy: Floats, among: Bools) -> Bools:
    """[state] -> whether the policy returns to it for ever, among states that it never leaves."""
    origin, arrival = moves(world, (policy > 0) & among[world.pair_state])
    component = strong_components(world.n_states, origin, arrival)
    left = component[origin[component[origin] != component[arrival]]]
    return among & ~np.isin(component, left)


def strong_components(size: int, tails: Ints, heads: Ints) -> Ints:
    """[node] -> a number that it shares with the nodes that it both reaches and is reached by."""
    graph = sparse.csr_array((np.ones(len(tails), bool), (tails, heads)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, connection="strong")[1]


def first_pairs(world: World, marked: Bools) -> Ints:
    """[state] -> its first marked pair, or -1 if it has none."""
    found = np.flatnonzero(marked)
    state = world.pair_state[found]
    first = np.ones(len(found), bool)
    first[1:] = state[1:] != state[:-1]
    pairs = np.full(world.n_states, -1)
    pairs[state[first]] = found[first]
    return pairs


def heading_for(world: World, allowed: Bools, targets: Bools) -> Ints:
    """[state] -> an allowed pair that can step nearer to a target or to the end of the episode.

    It is -1 at the targets, and where no allowed pairs lead to either. Of the pairs that can
    step nearer, the one that lands nearest on average is taken, so that the way is not long.
    """
    origin, arrival = moves(world, allowed)
    ending = world.pair_state[allowed & can_end(world)]
    # The end of the episode is one more node, and all the targets are as near as it is.
    end = np.full(len(ending), world.n_states, np.int32)
    order = breadth_first(
        np.append(targets, True), np.append(arrival, end), np.append(origin, ending)
    )
    rank = np.full(world.n_states + 1, world.n_states + 1)
    rank[order] = np.maximum(np.arange(len(order)) - targets.sum(), 0)
    landing = np.where(world.terminated, 0, rank[world.next_state])
    nearer = np.minimum.reduceat(landing, world.first_outcome[:-1]) < rank[world.pair_state]
    nearer &= allowed
    score = np.where(nearer, -world.sum_by_pair(world.probability * landing), -np.inf)
    return first_pairs(world, nearer & (score == world.max_by_state(score)[world.pair_state]))
