"""For worlds with distant goals: update the values in place, outwards from the best states.

The values start too low, so that each state prefers the neighbours that were just updated. Then one
sweep carries news of a goal across the whole world. Now and then one runs inwards, for news of any
lesser goal.
"""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.compiled import compiled, compiled_in_place
from math_ai_agents.methods.optimality_bounds import Bracket
from math_ai_agents.methods.reachability import first_pairs
from math_ai_agents.progress import report_progress
from math_ai_agents.solver.backups import Backup, largest
from math_ai_agents.solver.table import ONE, Table, mean
from math_ai_agents.values import Bools, Floats, Ints

_POLICY_SWEEPS = 3  # after each sweep of all the actions: they carry news as far, for less work
_TURNS_BETWEEN_CHECKS = 4


def gauss_seidel(
    backup: Backup, table: Table, tolerance: float, turns: int
) -> Iterator[tuple[Bracket, Ints]]:
    """Ever closer brackets on V*, each with a policy that it covers."""
    world, discount = backup.world, backup.discount
    floor = min(world.max_by_state(backup.reward).min(), 0.0) / max(1 - discount, 1e-9)
    gain = staying_values(table, discount, floor) - floor
    order = backward_order(table, gain >= gain.max() / 2)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    ordered = reordered(table, discount, order, place)
    values, pairs = np.where(world.terminal, 0.0, floor)[order], np.zeros_like(order)
    target, next_check = 0.9 * tolerance * (1 - discount), 0
    for turn in range(1, turns + 1):
        inwards = turn > 1 and turn.bit_count() == 1
        change = in_place_sweep(ordered, values, pairs, inwards)
        report_progress(f"sweep {4 * turn - 3}: the values moved by at most {change:.2g}")
        settled = change <= max(target, backup.worst_rounding * largest(values))
        if (settled and turn >= next_check) or turn == turns:
            current, next_check = values[place], turn + _TURNS_BETWEEN_CHECKS
            action_values = backup(current)
            best = world.max_by_state(action_values)
            greedy = first_pairs(world, action_values == best[world.pair_state])
            yield backup.bracket(current, best), greedy
        for _ in range(_POLICY_SWEEPS):
            in_place_policy_sweep(ordered, values, pairs)


@compiled
def backward_order(table: Table, sources: Bools) -> Ints:
    """All the states, by the fewest steps to a source; then those with no way to one."""
    first_pair, first_outcome, next_state, chance, _, _ = table
    size = len(sources)
    # Each state's predecessors are a linked list, in which a state appears only once.
    head, latest = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
    origin, link = np.empty(len(chance), np.int32), np.empty(len(chance), np.int32)
    edges = 0
    for state in range(size):
        for outcome in range(
            first_outcome[first_pair[state]], first_outcome[first_pair[state + 1]]
        ):
            arrival = next_state[outcome]
            if latest[arrival] != state and chance[outcome] > 0:
                origin[edges], link[edges] = state, head[arrival]
                head[arrival], latest[arrival] = edges, state
                edges += 1
    order, seen, found = np.empty(size, np.uint32), np.zeros(size, np.bool_), 0
    for state in range(size):
        if sources[state]:
            order[found], seen[state] = state, True
            found += 1
    unseen = 0
    for visited in range(size):
        if visited == found:
            while seen[unseen]:
                unseen += 1
            order[found], seen[unseen] = unseen, True
            found += 1
        edge = head[order[visited]]
        while edge >= 0:
            if not seen[origin[edge]]:
                order[found], seen[origin[edge]] = origin[edge], True
                found += 1
            edge = link[edge]
    return order


@compiled
def reordered(table: Table, discount: float, order: Ints, place: Ints) -> Table:
    """The table with its states in this order, the discount folded in, and no self-loops.

    Repeating an action until the state changes is worth (r + γ Σ p V) / (1 − γ p_stay), where
    the sum is over the other states. The optimal values are the same, and are found sooner.
    """
    first_pair, first_outcome, next_state, chance, reward, _ = table
    new_first_pair = np.zeros(len(first_pair), np.uint32)
    new_first_outcome = np.zeros(len(first_outcome), np.uint32)
    new_next_state, new_chance = np.empty(len(chance), np.uint32), np.empty(len(chance))
    new_reward = np.empty(len(reward))
    pairs = outcomes = np.uint64(0)
    for position in range(len(order)):
        state = order[position]
        for pair in range(first_pair[state], first_pair[state + ONE]):
            listed = range(first_outcome[pair], first_outcome[pair + ONE])
            stay = 0.0
            for outcome in listed:
                if next_state[outcome] == state:
                    stay += chance[outcome]
            repeats = 1 / (1 - discount * min(stay, 1.0))
            for outcome in listed:
                if next_state[outcome] != state and chance[outcome] > 0:
                    new_next_state[outcomes] = place[next_state[outcome]]
                    new_chance[outcomes] = discount * repeats * chance[outcome]
                    outcomes += ONE
            new_reward[pairs] = repeats * reward[pair]
            pairs += ONE
            new_first_outcome[pairs] = outcomes
        new_first_pair[position + 1] = pairs
    arrays = new_first_pair, new_first_outcome, new_next_state, new_chance, new_reward
    return Table(*arrays, table.run_start[:0])


@compiled_in_place(fastmath={"contract", "nnan"})
def in_place_sweep(table: Table, values: Floats, pairs: Ints, reverse: bool) -> float:
    """One Gauss–Seidel sweep of a `reordered` table, which notes each state's best pair.

    Returns the largest change.
    """
    first_pair, first_outcome, next_state, chance, reward, _ = table
    largest = 0.0
    for turn in range(len(values)):
        state = np.uint64(len(values) - 1 - turn if reverse else turn)
        if first_pair[state] == first_pair[state + ONE]:
            continue
        top, winner = -np.inf, first_pair[state]
        for pair in range(first_pair[state], first_pair[state + ONE]):
            first, last = first_outcome[pair], first_outcome[pair + ONE]
            action_value = reward[pair] + mean(next_state, chance, first, last, values)
            winner = pair if action_value > top else winner
            top = max(top, action_value)
        largest = max(largest, abs(top - values[state]))
        values[state], pairs[state] = top, winner
    return largest


@compiled_in_place(fastmath={"contract"})
def in_place_policy_sweep(table: Table, values: Floats, pairs: Ints) -> None:
    """The same sweep, outwards, reading only the noted pairs."""
    first_pair, first_outcome, next_state, chance, reward, _ = table
    for state in range(len(values)):
        if first_pair[state] < first_pair[state + 1]:
            pair = pairs[state]
            first, last = first_outcome[pair], first_outcome[pair + ONE]
            values[state] = reward[pair] + mean(next_state, chance, first, last, values)


@compiled
def staying_values(table: Table, discount: float, floor: float) -> Floats:
    """[state] -> its value if every other state were worth `floor`."""
    first_pair, first_outcome, next_state, chance, reward, _ = table
    values = np.full(len(first_pair) - 1, -np.inf)
    for state in range(len(values)):
        for pair in range(first_pair[state], first_pair[state + 1]):
            stay = leave = 0.0
            for outcome in range(first_outcome[pair], first_outcome[pair + ONE]):
                if next_state[outcome] == state:
                    stay += chance[outcome]
                else:
                    leave += chance[outcome]
            value = (reward[pair] + discount * leave * floor) / (1 - discount * min(stay, 1.0))
            values[state] = max(values[state], value)
    return values
