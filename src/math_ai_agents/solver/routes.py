"""The routes to V* that `solve` chooses among. Each ends in a proof of its bound.

The compiled ones are imported when they are needed, so that a small world never waits for numba.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.methods.reachability import can_end, first_pairs, heading_for
from math_ai_agents.progress import report_progress
from math_ai_agents.solver.backups import SMALL_WORLD, TIE, Backup, chosen, largest
from math_ai_agents.solver.policy_iteration import ending, improving_policies
from math_ai_agents.solver.proofs import (
    accumulated_bound,
    payout_bound,
    residual_bound,
    step_cost_bound,
)
from math_ai_agents.solver.rational import exact_solution
from math_ai_agents.solver.undiscounted import merge_idle_loops, refuse_traps
from math_ai_agents.values import EPSILON, Floats, Ints
from math_ai_agents.worlds.world import World

# A component that is still wider than this after elimination may be quicker to sweep, as a grid is.
_WIDEST = 5_000
# Up to this many outcomes, solving a policy's equations costs less than many sweeps.
_QUICK_TO_FACTORISE = 40_000
_BY_COMPONENTS = "policy iteration by components"
# Nearer to 1 than this, MacQueen's bounds magnify rounding too much to stop on.
_NEARLY_ONE = 1 - 1e-9
# Sweeps whose bound is this small a share of the values have come to rest on rounding.
_SETTLED = 1e-10
# A bound above this share of the values leaves room for a better policy that rounding hid.
_VAGUE = 1e-6
# And one above this share is no answer.
_USELESS = 1e-2


@dataclass(frozen=True)
class Plan:
    """Values, a policy, and a bound that covers both."""

    values: Floats
    pairs: Ints
    error_bound: float  # infinite only for the exact values of a world with a loop that cancels
    method: str
    ahead: Floats | None  # values whose backup ranks the actions; None if these are too rough


def plan(world: World, discount: float, tolerance: float) -> Plan:
    """Solve a world with no horizon."""
    if discount == 1:
        return _by_components(world, 1.0, tolerance, _WIDEST) or _undiscounted(world, tolerance)
    backup = Backup(world, discount)
    if discount > _NEARLY_ONE or len(world.probability) <= SMALL_WORLD:
        return _by_policy_iteration(backup, _rough_values(backup), tolerance)
    from math_ai_agents.solver.sweeps import Sweeps

    sweeps = Sweeps(backup)
    corridor = sweeps.thin and sweeps.distant_goal
    if corridor and (found := _by_components(world, discount, tolerance, _WIDEST)):
        return found
    for bracket, pairs, method in sweeps.estimates(tolerance):
        values, bound = bracket.values, bracket.error_bound
        if bound > tolerance and bracket.stalled:
            bound = min(bound, residual_bound(backup, values, pairs))
            # Exact values may prove more: down to their last digits, over an episode's steps.
            floor = 2 * EPSILON * largest(values) / (1 - discount)
            if bound > tolerance > (min(floor, 100 * bracket.slack) if world.can_end else floor):
                break
        if bound <= tolerance or bracket.stalled:
            return Plan(values, pairs, bound, method, None)
    # Components charge as much rounding a step as sweeps do, so prove more only if episodes end.
    hopeful = sweeps.local and (world.can_end or not bracket.stalled)
    found = _by_components(world, discount, tolerance, world.n_states) if hopeful else None
    return found or _by_policy_iteration(backup, bracket.best, tolerance)


def plan_to_rounding(
    world: World, discount: float, tolerance: float, values: Floats, method: str
) -> Plan:
    """Carry on until every value, however tiny, is settled to its last few digits."""
    from math_ai_agents.solver.sweeps import Sweeps

    backup = Backup(world, discount)
    if method == _BY_COMPONENTS or len(world.probability) <= _QUICK_TO_FACTORISE:
        return _by_policy_iteration(backup, values, tolerance)
    for bracket, pairs, method in Sweeps(backup).estimates(0.0):
        if not bracket.stalled:
            continue
        values = bracket.values
        # Over many thousand steps, changes too small for a sweep to see can add up to hide a tie.
        if discount > 0.999 and step_cost_bound(backup, values, pairs) > 2e-11 * largest(values):
            break
        change = np.abs(world.max_by_state(backup(values)) - values)
        if np.all(change <= 2 * chosen(backup.noise(values), pairs)):
            return Plan(values, pairs, bracket.error_bound, method, values)
    return _by_policy_iteration(backup, bracket.best, tolerance)


def backward_induction(world: World, discount: float, horizon: int) -> Plan:
    """The best total of `horizon` rewards, and the first step of the policy that earns it."""
    backup, bound = Backup(world, discount), 0.0
    rate, sweep = discount * (1 + backup.worst_rounding), lambda v: world.max_by_state(backup(v))
    if len(world.probability) > SMALL_WORLD:
        from math_ai_agents.solver.sweeps import Sweeps

        sweep = Sweeps(backup).backed_up
    values, size, settled = np.zeros(world.n_states), 0.0, False
    for step in range(1, horizon + 1):
        if not settled:
            report_progress(f"step {step:,} of {horizon:,}")
            ahead, values = values, sweep(values)
            size_ahead, size = size, largest(values)
            slack = backup.slack(size + 2 * size_ahead)
            settled = size == size_ahead and np.array_equal(ahead, values)
        bound = rate * bound + slack
    pairs = backup.greedy(backup(ahead), backup.noise(ahead))
    return Plan(values, pairs, bound, "backward induction", ahead)


def _good_enough(values: Floats, bound: float, tolerance: float) -> bool:
    """Whether a bound meets the tolerance, or one so fine that no route could meet it."""
    if bound <= tolerance:
        return True
    size = largest(values)
    return tolerance <= TIE * size and bound <= _SETTLED * size


def _by_components(world: World, discount: float, tolerance: float, widest: int) -> Plan | None:
    if len(world.probability) <= SMALL_WORLD:
        return None
    from math_ai_agents.solver.components import by_components

    if (found := by_components(world, discount, widest)) is None:
        return None
    values, pairs, bound = found
    if not _good_enough(values, bound, tolerance):
        return None
    # With a discount, `plan_to_rounding` goes on to take the first of the actions that tie.
    return Plan(values, pairs, bound, _BY_COMPONENTS, values if discount == 1 else None)


def _rough_values(backup: Backup) -> Floats:
    """Values on which a greedy policy is a good one to improve. They prove nothing."""
    if len(backup.world.probability) > _QUICK_TO_FACTORISE:
        from math_ai_agents.solver.sweeps import Sweeps

        discount = min(backup.discount, 1 - EPSILON)  # sweeps divide by 1 − γ
        for bracket, _, _ in Sweeps(replace(backup, discount=discount)).estimates(0.0):
            if bracket.stalled:
                break
        return bracket.best
    values = np.zeros(backup.world.n_states)
    for _ in range(min(backup.world.n_states, 64)):
        values = backup.world.max_by_state(backup(values))
    return values


def _starting_policy(backup: Backup, values: Floats) -> Ints:
    """Greedy on the values. Where they have no opinion yet, it heads for the end of the episode."""
    world = backup.world
    tied = backup.near_best(backup(values), backup.noise(values))
    pairs, anything = first_pairs(world, tied), np.ones(world.n_pairs, bool)
    if backup.world.can_end and np.count_nonzero(tied) > np.count_nonzero(pairs >= 0):
        onwards = heading_for(world, anything, np.zeros(world.n_states, bool))
        pairs = np.where((onwards >= 0) & tied[onwards], onwards, pairs)
    return ending(world, pairs, anything) if backup.discount == 1 else pairs


def _improved(backup: Backup, values: Floats) -> tuple[Ints, Floats]:
    return deque(improving_policies(backup, _starting_policy(backup, values)), maxlen=1)[0]


def _by_policy_iteration(backup: Backup, values: Floats, tolerance: float) -> Plan:
    world, (pairs, values) = backup.world, _improved(backup, values)
    action_values = backup(values)
    if backup.discount <= _NEARLY_ONE:
        # Take the first of the actions that tie, whatever route led here, unless it never ends.
        tied = backup.near_best(action_values, backup.noise(values))
        if np.count_nonzero(tied) > np.count_nonzero(pairs >= 0):
            pairs = ending(world, first_pairs(world, tied), tied)
    best = world.max_by_state(action_values)
    bracket = backup.bracket(values, best, (best - chosen(action_values, pairs)).max())
    values, bound = bracket.values, bracket.error_bound
    if bound > tolerance:
        bound = min(bound, accumulated_bound(backup, values, pairs, tolerance))
    if bound == math.inf:
        raise TooSlowToEnd
    return Plan(values, pairs, bound, "policy iteration", values)


def _undiscounted(world: World, tolerance: float) -> Plan:
    merged = merge_idle_loops(world)
    backup = Backup(merged.world, 1.0)
    found = (
        _by_sweeps(backup, tolerance)
        or _by_components(merged.world, 1.0, tolerance, world.n_states)
        or _by_last_resorts(backup, tolerance)
    )
    values, pairs = merged.restored(found.values, found.pairs)
    return replace(found, values=values, pairs=pairs, ahead=values)


def _by_sweeps(backup: Backup, tolerance: float) -> Plan | None:
    """At discount 1, sweeps can be proven right only if every step before the last one costs."""
    world = backup.world
    if len(world.probability) <= _QUICK_TO_FACTORISE or (backup.reward[~can_end(world)] >= 0).any():
        return None
    refuse_traps(world)
    values = _rough_values(backup)
    pairs = backup.greedy(backup(values))
    bound = step_cost_bound(backup, values, pairs)
    if bound <= _SETTLED * largest(values) and _good_enough(values, bound, tolerance):
        return Plan(values, pairs, bound, "sweeps", values)
    return None


def _by_last_resorts(backup: Backup, tolerance: float) -> Plan:
    """Policy iteration on the whole world; and then exact fractions, if nothing is proven."""
    refuse_traps(backup.world)
    (pairs, values), method = _improved(backup, _rough_values(backup)), "policy iteration"
    bound = accumulated_bound(backup, values, pairs, tolerance)
    if bound > tolerance:
        bound = min(bound, payout_bound(backup.world, values, pairs))
    size = max(largest(values), largest(chosen(backup.world.reward_size, pairs)))
    if bound > max(tolerance, _VAGUE * size):
        try:
            (values, pairs, bound), method = exact_solution(backup, pairs), "exact fractions"
        except TooSlowToEnd:
            if bound > _USELESS * size:
                raise
    return Plan(values, pairs, bound, method, values)
