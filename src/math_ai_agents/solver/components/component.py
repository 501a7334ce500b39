"""One strongly connected component as a world of its own, and what can be read off it directly."""

from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, compiled_in_place, compiled_inline
from math_ai_agents.solver.elimination import Rows, room_for
from math_ai_agents.solver.table import NONE, indices, numbers
from math_ai_agents.values import Floats, Ints

UNDERFLOW = 1e-200  # stands for all that underflows, and is large enough not to do so itself


class Component(NamedTuple):
    """All that lies beyond it is folded into the rewards, and self-loops are solved out."""

    first_pair: Ints
    first_outcome: Ints
    next_state: Ints
    flow: Floats  # γ × the probability
    leak: Floats  # [pair] -> the rest, which leaves the component or is discounted away
    reward: Floats  # [pair]
    reward_noise: Floats  # [pair] -> a bound on the rounding in its reward
    flow_rounding: float  # relative bounds on the rounding in a sum over flows, and in a leak
    leak_rounding: float


@compiled
def policy_rows(part: Component, policy: Ints, effort: int) -> Rows:
    """A policy's equations, with room for an elimination of this effort."""
    rows, filled = room_for(len(policy), len(part.flow) + effort), 0
    for state, pair in enumerate(policy):
        rows.begin[state], rows.leak[state] = filled, part.leak[pair]
        for outcome in range(part.first_outcome[pair], part.first_outcome[pair + 1]):
            rows.column[filled], rows.flow[filled] = part.next_state[outcome], part.flow[outcome]
            filled += 1
        rows.end[state] = filled
    return rows


@compiled_inline
def advantage(part: Component, pair: int, own: float, values: Floats) -> tuple[float, float]:
    """Q − V and a bound on its rounding, which is tiny where the values are level."""
    gained = size = 0.0
    for outcome in range(part.first_outcome[pair], part.first_outcome[pair + 1]):
        step = part.flow[outcome] * (values[part.next_state[outcome]] - own)
        gained, size = gained + step, size + abs(step)
    lost = part.leak[pair] * own
    noise = part.reward_noise[pair] + part.flow_rounding * size + part.leak_rounding * abs(lost)
    return part.reward[pair] - lost + gained, noise + UNDERFLOW


@compiled_in_place
def best_exit(part: Component) -> float:
    """The most that a pair pays for each unit of leak, which no policy that leaves can beat.

    It is infinite if something can be gained with no chance of leaving.
    """
    best = -np.inf
    for pair in range(len(part.leak)):
        most = part.reward[pair] + part.reward_noise[pair]
        if most > 0 or part.leak[pair]:
            best = max(best, most / part.leak[pair])
    return best * (1 + 2 * part.leak_rounding * np.sign(best))


@compiled_in_place
def worst_exit(part: Component, policy: Ints) -> float:
    """The least that a policy earns, if it leaves, and pays nothing until it does."""
    worst = np.inf
    for pair in policy:
        if part.leak[pair]:
            worst = min(worst, (part.reward[pair] - part.reward_noise[pair]) / part.leak[pair])
    return worst - 2 * part.leak_rounding * abs(worst)


@compiled_inline
def _pays(part: Component, pair: int, worth: float) -> bool:
    return (
        worth == -np.inf or part.reward[pair] - part.reward_noise[pair] >= part.leak[pair] * worth
    )


@compiled_in_place
def losing_nothing(part: Component, policy: Ints) -> bool:
    """Whether every state has a pair that costs nothing. If so, `policy` takes those."""
    for state in range(len(policy)):
        policy[state] = NONE
        for pair in range(part.first_pair[state], part.first_pair[state + 1]):
            if _pays(part, pair, -UNDERFLOW):
                policy[state] = pair
        if policy[state] == NONE:
            return False
    return True


@compiled
def heading_out(part: Component, worth: float, surely: bool, policy: Ints, order: Ints) -> bool:
    """Whether every state has a way out by pairs that pay `worth` or more for each unit of leak.

    If so, `policy` takes such ways, and `order` lists the states, the nearest to an exit first.
    With `surely`, no other choice of pairs may stay for ever either.
    """
    size, n_pairs = len(policy), len(part.leak)
    head, waiting, chance = indices(size), indices(size), numbers(size)
    link, origin = indices(len(part.flow)), indices(len(part.flow))
    owner, found = indices(n_pairs), 0
    for state in range(size):
        head[state], chance[state] = NONE, 0.0
    # Each state lists the outcomes that enter it. It is found when `waiting` more pairs lead out.
    for state in range(size):
        allowed = leaving = 0
        for pair in range(part.first_pair[state], part.first_pair[state + 1]):
            owner[pair] = NONE
            if _pays(part, pair, worth):
                allowed += 1
                if part.leak[pair]:
                    leaving += 1
                    continue
                owner[pair] = state
                for outcome in range(part.first_outcome[pair], part.first_outcome[pair + 1]):
                    to = part.next_state[outcome]
                    link[outcome], origin[outcome], head[to] = head[to], pair, outcome
        needed = np.int64(part.first_pair[state + 1]) - part.first_pair[state] if surely else 1
        if allowed < needed:
            return False
        waiting[state] = max(needed - leaving, 0)
        if not waiting[state]:
            order[found], found = state, found + 1
    for turn in range(size):
        if turn == found:
            return False
        state, best = order[turn], 0.0  # of its ways out, it takes the likeliest
        for pair in range(part.first_pair[state], part.first_pair[state + 1]):
            if _pays(part, pair, worth):
                out = part.leak[pair]
                for outcome in range(part.first_outcome[pair], part.first_outcome[pair + 1]):
                    out += part.flow[outcome] * chance[part.next_state[outcome]]
                if out > best:
                    best, policy[state] = out, pair
        if not best:
            return False
        chance[state], edge = max(0.999 * best, 1e-100), head[state]
        while edge != NONE:
            before = owner[origin[edge]]
            if before != NONE and waiting[before]:
                owner[origin[edge]] = NONE
                waiting[before] -= 1
                if not waiting[before]:
                    order[found], found = before, found + 1
            edge = link[edge]
    return True
