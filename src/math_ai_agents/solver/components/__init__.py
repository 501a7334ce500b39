"""Solve a world one strongly connected component at a time, the last that an episode meets first.

Whatever a component leads to is then known, with a bound. An episode leaves it at most once, so
its own bound is that of its own proof, plus the largest of those. Most components are one state.
"""

from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, compiled_inline, read_only
from math_ai_agents.progress import report_progress
from math_ai_agents.solver.components.component import UNDERFLOW, Component
from math_ai_agents.solver.components.iteration import solve_component
from math_ai_agents.solver.components.ordering import components_in_order
from math_ai_agents.solver.table import indices, numbers
from math_ai_agents.values import EPSILON, Bools, Floats, Ints
from math_ai_agents.worlds.world import OTHER_OPERATIONS, World

_STATES_BETWEEN_REPORTS = 500_000
_TINY = float(np.finfo(float).tiny)


class Outcomes(NamedTuple):
    """A world's arrays, with unsigned indices, and the discount."""

    first_pair: Ints
    first_outcome: Ints
    next_state: Ints
    terminated: Bools
    probability: Floats
    reward: Floats
    discount: float


class Solved(NamedTuple):
    """By state."""

    values: Floats
    errors: Floats
    pairs: Ints
    place: Ints  # 1 + its position in the order, if it shares its component with others


def by_components(world: World, discount: float, widest: int) -> tuple[Floats, Ints, float] | None:
    """Values, a policy and a bound on both; or None, if some component could not be proven.

    That happens to one with a loop that does not lose, or which is too wide to eliminate and too
    slow to sweep, or in which an elimination leaves more than `widest` states.
    """
    graph = read_only(world.first_pair, world.first_outcome, world.next_state, world.terminated)
    outcomes = Outcomes._make([*graph, *read_only(world.probability, world.reward), discount])
    order, first = components_in_order(*graph)
    size, done = world.n_states, 0
    solved = Solved(np.empty(size), np.empty(size), np.empty(size, np.int32), np.zeros_like(order))
    while 0 <= done < len(first) - 1:
        report_progress(f"solved {first[done]:,} of {size:,} states")
        done = _solve_some(outcomes, order, first, done, solved, widest)
    return None if done < 0 else (solved.values, solved.pairs, float(solved.errors.max()))


@compiled
def _solve_some(
    world: Outcomes, order: Ints, first: Ints, done: int, solved: Solved, widest: int
) -> int:
    """Solve the next components. Returns how many are now done, or -1 if one cannot be."""
    pause = first[done] + _STATES_BETWEEN_REPORTS
    while done < len(first) - 1 and first[done] < pause:
        begin, end = np.int64(first[done]), np.int64(first[done + 1])
        done += 1
        if end - begin == 1:
            if not _solve_state(world, order[begin], solved):
                return -1
            continue
        part, inherited = _extracted(world, order, begin, end, solved)
        values, lower, upper = numbers(end - begin), numbers(end - begin), numbers(end - begin)
        policy = indices(end - begin)
        if not solve_component(part, widest, values, lower, upper, policy):
            return -1
        for at in range(end - begin):
            state = order[begin + at]
            solved.values[state] = value = values[at]
            error = max(upper[at] - value, value - lower[at]) + EPSILON * abs(value) + inherited
            solved.errors[state] = error * (1 + 4 * EPSILON)
            solved.pairs[state] = world.first_pair[state] + policy[at] - part.first_pair[at]
    return done


@compiled_inline
def _solve_state(world: Outcomes, state: int, solved: Solved) -> bool:
    """A state that is a component: each action is repeated until it leaves. False if unbounded."""
    discount, begin, end = world.discount, world.first_pair[state], world.first_pair[state + 1]
    best, best_noise, top, inherited, taken = -np.inf, 0.0, -np.inf, 0.0, -1
    for pair in range(np.int64(begin), end):
        first, last = world.first_outcome[pair], world.first_outcome[pair + 1]
        value = size = stay = leave = 0.0
        for outcome in range(first, last):
            chance, to = world.probability[outcome], world.next_state[outcome]
            reward, ahead = world.reward[outcome], 0.0
            if world.terminated[outcome]:
                leave += chance
            elif to == state:
                stay += chance
            else:
                leave, ahead = leave + chance, discount * solved.values[to]
                inherited = max(inherited, solved.errors[to])
            value += chance * (reward + ahead)
            size += chance * (abs(reward) + abs(ahead))
        rounding = (np.int64(last) - first + OTHER_OPERATIONS) * EPSILON
        noise = rounding * size + UNDERFLOW
        if stay:
            leave += (1 - discount) * stay
            if leave:
                doubt = rounding + (EPSILON / leave if discount < 1 else 0.0)  # in 1 − γ
                value, noise = value / leave, (noise + doubt * abs(value)) / leave
            elif value > rounding * size:
                return False
            else:  # for ever, which is worth 0 if it costs nothing
                value, noise = (0.0 if value >= -rounding * size else -np.inf), 0.0
        top = max(top, value + noise)
        if value - noise > best:
            best, best_noise, taken = value, noise, pair
    if begin == end:
        best = top = 0.0
    solved.values[state], solved.pairs[state] = best, taken
    solved.errors[state] = (max(top - best, best_noise) + inherited) * (1 + 2 * EPSILON)
    return np.isfinite(best) and np.isfinite(top)


@compiled
def _extracted(
    world: Outcomes, order: Ints, begin: int, end: int, solved: Solved
) -> tuple[Component, float]:
    """The component `order[begin:end]`, and the largest error in the values that it leads to."""
    n_pairs = n_outcomes = 0
    for at in range(begin, end):
        state = order[at]
        solved.place[state] = at + 1
        low, high = world.first_pair[state], world.first_pair[state + 1]
        n_pairs += np.int64(high) - low
        n_outcomes += np.int64(world.first_outcome[high]) - world.first_outcome[low]
    first_pair, first_outcome = indices(end - begin + 1), indices(n_pairs + 1)
    next_state, flow = indices(n_outcomes), numbers(n_outcomes)
    leak, reward, noise = numbers(n_pairs), numbers(n_pairs), numbers(n_pairs)
    discount, worst, inherited = world.discount, 0.0, 0.0
    pairs = filled = first_pair[0] = first_outcome[0] = 0
    for at in range(begin, end):
        state = order[at]
        for pair in range(world.first_pair[state], world.first_pair[state + 1]):
            first, last = world.first_outcome[pair], world.first_outcome[pair + 1]
            paid = size = stay = move = leave = 0.0
            for outcome in range(first, last):
                chance, to, ahead = world.probability[outcome], world.next_state[outcome], 0.0
                if world.terminated[outcome]:
                    leave += chance
                elif to == state:
                    stay += chance
                elif solved.place[to] > begin:
                    next_state[filled] = solved.place[to] - 1 - begin
                    flow[filled] = discount * chance
                    move, filled = move + chance, filled + 1
                else:
                    leave, ahead = leave + chance, discount * solved.values[to]
                    inherited = max(inherited, solved.errors[to])
                paid += chance * (world.reward[outcome] + ahead)
                size += chance * (abs(world.reward[outcome]) + abs(ahead))
            rounding = (np.int64(last) - first + OTHER_OPERATIONS + 2) * EPSILON
            leave += (1 - discount) * (stay + move)
            if stay and leave + move:  # the action is repeated until the state changes
                repeats = 1 / (leave + discount * move)
                paid, size, leave = repeats * paid, repeats * size, repeats * leave
                for outcome in range(first_outcome[pairs], filled):
                    flow[outcome] *= repeats
            elif stay and abs(paid) <= rounding * size:  # for ever, and for nothing: like ending
                paid, size, leave = 0.0, 0.0, 1.0
            leak[pairs], reward[pairs] = leave, paid
            noise[pairs] = rounding * size + _TINY * (leave > 0)
            worst, pairs = max(worst, rounding), pairs + 1
            first_outcome[pairs] = filled
        first_pair[at - begin + 1] = pairs
    in_leak = worst + (EPSILON / (1 - discount) if discount < 1 else 0.0)
    table = first_pair, first_outcome, next_state, flow[:filled], leak, reward, noise
    return Component(*table, worst, in_leak), inherited
