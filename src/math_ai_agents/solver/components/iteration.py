"""Policy iteration on one component, which ends with its own proof.

Let U be the policy's values if each step paid a little more than its rounding, and L if it paid
as much less. If no action's backup of U exceeds U, then V* ≤ U. If the policy's backup of L exceeds
L, then the policy ends, and earns at least L. An action that breaks the first inequality is an
improvement, so checking it is also the next step. Neither check trusts how U and L were found.
"""

import numpy as np

from math_ai_agents.compiled import compiled, compiled_in_place
from math_ai_agents.solver.components.component import (
    UNDERFLOW,
    Component,
    advantage,
    best_exit,
    heading_out,
    losing_nothing,
    policy_rows,
    worst_exit,
)
from math_ai_agents.solver.elimination import MOST_EFFORT, Factors, evaluate, factorise
from math_ai_agents.solver.table import indices, numbers
from math_ai_agents.values import EPSILON, Floats, Ints

_MOST_ROUNDS = 200
_MOST_IDLE_ROUNDS = 3  # in which the policy stands, and yet the proof fails
_MOST_SWEEPS = 2_000  # of all the outcomes: what one evaluation may cost
_SWEEPS_A_ROUND = 8
_LOOSE = 8  # U is found afresh if it lies this many times further from V than L does
_LEVEL = 64  # exits whose values differ by no more than this many roundings count as level


@compiled(inline="always")  # every level of calls would optimise all those beneath it again
def solve_component(
    part: Component, widest: int, values: Floats, lower: Floats, upper: Floats, policy: Ints
) -> bool:
    """Fill in the arrays. False if the bounds are not proven, or a core is wider than `widest`."""
    size, nearest, ceiling = len(policy), indices(len(policy)), best_exit(part)
    rounding = _LEVEL * part.flow_rounding + 4 * part.leak_rounding
    level = ceiling - rounding * abs(ceiling) - UNDERFLOW if np.isfinite(ceiling) else np.inf
    if ceiling <= UNDERFLOW and losing_nothing(part, policy):  # whether or not it ever leaves
        floor, ceiling = -UNDERFLOW, UNDERFLOW
    # Where the best exit is certain, the time taken is no matter. If it costs, none may avoid it.
    elif np.isfinite(ceiling) and heading_out(part, level, ceiling < 0, policy, nearest):
        floor = worst_exit(part, policy)
    elif heading_out(part, -np.inf, np.bool_(False), policy, nearest):
        # Staying for ever may be worth 0. A state whose U has reached the ceiling needs no check.
        ceiling, level = max(ceiling, 0.0), max(level, 0.0)
        proven = _iterate(part, widest, level, nearest, values, lower, upper, policy)
        _raise_to(ceiling, level, upper)
        return proven
    else:
        return False
    for state in range(size):
        values[state], lower[state], upper[state] = (floor + ceiling) / 2, floor, ceiling
    return True


@compiled(inline="always")
def _iterate(
    part: Component,
    widest: int,
    level: float,
    nearest: Ints,
    values: Floats,
    lower: Floats,
    upper: Floats,
    policy: Ints,
) -> bool:
    """Evaluate and improve a policy that ends, until U covers every action and L is earned."""
    size, outcomes = len(policy), len(part.flow) + 1
    exactly = numbers(size)
    for state in range(size):
        values[state] = exactly[state] = 0.0
    effort, covered, idle = 8 * size + 2 * outcomes + 2_000, False, 0
    patience, last_core = 4 * effort, size
    for _ in range(_MOST_ROUNDS):
        factors = factorise(policy_rows(part, policy, effort), nearest, effort)
        if factors.core > widest:
            return False
        for state in range(size):
            lower[state] = part.reward[policy[state]]
        work, changed = evaluate(factors, lower, values, exactly, patience), False
        fresh = not covered
        if fresh:
            work += _shifted(part, policy, factors, values, 1.0, upper, patience)
            if not _gap(upper, values) < np.inf:  # the policy has closed a loop that does not lose
                return False
            # As many sweeps as would cost about what the evaluation did.
            sweeps = _SWEEPS_A_ROUND + (work + 4 * factors.operations) // outcomes
            wide = factors.core > 0
            covered, changed = _improve(part, policy, upper, level, nearest, wide, sweeps)
            covered &= work < patience  # or else U may be true, but far too high
        if covered and not changed:
            work += _shifted(part, policy, factors, values, -1.0, lower, patience)
            # A U that was raised from a far worse policy's values still has their wide margins.
            close = fresh or _gap(upper, values) <= _LOOSE * _gap(values, lower)
            if close and _earns(part, policy, lower):
                return True
            covered = False
        if work >= patience:  # sweeping the core is slow, so eliminate more if that shrinks it
            if factors.core < 0.85 * last_core or factors.core**3 < patience:
                effort, last_core = min(2 * effort, max(effort, MOST_EFFORT)), factors.core
            patience *= 2
        elif not changed:
            idle += 1
        if idle == _MOST_IDLE_ROUNDS or patience > _MOST_SWEEPS * (outcomes + 1_000):
            break
    return False


@compiled
def _shifted(
    part: Component,
    policy: Ints,
    factors: Factors,
    values: Floats,
    side: float,
    bound: Floats,
    patience: int,
) -> int:
    """Write U (`side` 1) or L (−1) to `bound`, refining `values` on the way. Returns the work."""
    size = len(policy)
    owed, allowed = numbers(size), numbers(size)
    for state in range(size):
        residual, noise = advantage(part, policy[state], values[state], values)
        margin = 1.5 * noise + 3 * EPSILON * abs(values[state])
        owed[state], allowed[state], bound[state] = residual + side * margin, margin / 8, 0.0
    work = evaluate(factors, owed, bound, allowed, patience)
    for state in range(size):
        bound[state] += values[state]
    return work


@compiled_in_place
def _improve(
    part: Component,
    policy: Ints,
    upper: Floats,
    level: float,
    nearest: Ints,
    wide: bool,
    sweeps: int,
) -> tuple[bool, bool]:
    """Raise each value below `level` that a backup may exceed, and switch to the pair that does.

    On a `wide` component most sweeps go outwards from the exits, and all are used.
    Returns whether the last sweep raised none, and whether the policy changed.
    """
    changed, risen = False, len(policy)
    for sweep in range(sweeps):
        earlier, risen, switched = risen, 0, False
        for turn in range(len(policy)):
            state = np.int64(nearest[turn]) if wide and sweep % 4 < 3 else turn
            own, taken = upper[state], policy[state]
            if own >= level:
                continue
            # These margins are below those of `_shifted`, or ties could take turns for ever.
            gain, best, last_digit = -np.inf, taken, EPSILON * abs(own)
            for pair in range(part.first_pair[state], part.first_pair[state + 1]):
                lead, noise = advantage(part, pair, own, upper)
                if not lead + noise < 0:
                    lead += 1.5 * noise + (2 * last_digit if pair == taken else last_digit)
                    if not lead <= gain:
                        gain, best = lead, pair
            if gain != -np.inf:
                upper[state], policy[state] = own + gain, best
                risen, switched = risen + 1, switched | (best != taken)
        changed |= switched
        if not risen or not (switched or wide or risen < 0.9 * earlier):
            break
    return risen == 0, changed


@compiled_in_place
def _gap(above: Floats, below: Floats) -> float:
    """The largest difference; not a number, if any is not."""
    gap = 0.0
    for state in range(len(above)):
        difference = abs(above[state] - below[state])
        if difference > gap or difference != difference:
            gap = difference
    return gap


@compiled_in_place
def _earns(part: Component, policy: Ints, lower: Floats) -> bool:
    """Whether the policy's backup of L certainly exceeds L, at every state."""
    for state in range(len(policy)):
        lead, noise = advantage(part, policy[state], lower[state], lower)
        if not lead > noise:
            return False
    return True


@compiled_in_place
def _raise_to(ceiling: float, level: float, upper: Floats) -> None:
    """Add to all of U what its unchecked states lack of the ceiling. That spoils no check."""
    lacking = 0.0
    for value in upper:
        if value >= level:
            lacking = max(lacking, ceiling - value)
    for state in range(len(upper)):
        upper[state] += lacking
