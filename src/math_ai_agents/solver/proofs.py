"""Proofs of how far some values lie from V*, and from the value of their policy.

They serve at discount 1, and wherever MacQueen's bounds are too loose.
None trusts the method that found the values, and all count floating-point rounding.
"""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.solver.backups import SMALL_WORLD, TINY, Backup, chosen, largest
from math_ai_agents.solver.policy_iteration import Unbounded, improving_policies, pair_values
from math_ai_agents.threads import shared_out
from math_ai_agents.values import EPSILON, Bools, Floats, Ints
from math_ai_agents.worlds.world import World


def accumulated_bound(backup: Backup, values: Floats, pairs: Ints, tolerance: float) -> float:
    """A bound that charges rounding only for the steps that an episode lasts; infinite if it fails.

    If every action's backup of V + A is below V + A, then V* ≤ V + A. If the policy's backup of
    V − B is above V − B, then V − B ≤ the policy's value ≤ V*. Both hold at any discount. The least
    such A is the optimal value of a world that pays each pair's Q − V, and the least B is the
    policy's value in one that pays V − Q. So policy iteration proposes them, to be checked.
    """
    taken, bound = pairs[pairs >= 0], math.inf
    advantage, noise = _advantages(backup, values)
    # A little extra on every step lets the checks pass without A being quite optimal. Less of it
    # gives a closer bound on long episodes, but takes more rounds.
    usual = chosen(np.abs(advantage) + noise, pairs).max()
    for extra in (usual * share + 4 * TINY for share in (0.5, 1e-4, 1e-8)):
        try:
            above = _cover(backup, advantage + noise, extra, pairs)
            below = pair_values(replace(backup, paying=noise - advantage + extra), pairs)
        except (Unbounded, TooSlowToEnd):
            break  # actions that tie can keep an episode going for ever, or nearly
        if above is not None and _covered(backup, noise - advantage, below)[taken].all():
            bound = min(bound, float(max(above.max(), below.max())))
        if bound <= tolerance or (backup.discount < 1 and bound < math.inf):
            break
    return bound


def residual_bound(backup: Backup, values: Floats, pairs: Ints) -> float:
    """`accumulated_bound` with no equations to solve: 1/(1 − γ) steps, each charged the most."""
    advantage, noise = _advantages(backup, values)
    worst = max((advantage + noise).max(), chosen(noise - advantage, pairs).max())
    return float(worst / (1 - backup.discount - EPSILON) * (1 + 4 * EPSILON))


def step_cost_bound(backup: Backup, values: Floats, pairs: Ints) -> float:
    """`accumulated_bound` with no equations to solve, for worlds in which every step costs.

    There a state's distance below the best value falls with every good step, so a small multiple
    of that distance can serve as both A and B. It is infinite if the checks fail.
    """
    world, taken = backup.world, pairs[pairs >= 0]
    advantage, noise = _advantages(backup, values)
    advantage[taken] = np.abs(advantage[taken])
    owed = advantage + noise
    distance = 2 * max(values.max(), 0) + largest(values) / 2 - values
    progress = distance[world.pair_state] - world.continuation @ (backup.discount * distance)
    if not np.all(progress[owed > 0] > 0):
        return math.inf
    cover = 2 * (owed[owed > 0] / progress[owed > 0]).max() * distance
    return float(cover.max()) if _covered(backup, owed, cover).all() else math.inf


def payout_bound(world: World, values: Floats, pairs: Ints) -> float:
    """A bound that holds however long an episode lasts, where only its ending pays.

    At discount 1, no policy that ends earns more than the best ending, and this one, which must
    end, earns no less than the worst that it can meet.
    """
    if world.reward[~world.terminated].any():
        return math.inf
    taken = pairs[world.pair_state[world.outcome_pair]] == world.outcome_pair
    best, worst = world.reward[world.terminated].max(), world.reward[world.terminated & taken].min()
    values = values[pairs >= 0]
    gap = max(best - values.min(), values.max() - worst)
    return float(gap + 4 * EPSILON * (gap + largest(values)))


def _advantages(backup: Backup, values: Floats) -> tuple[Floats, Floats]:
    """[pair] -> Q − V, and a bound on its rounding.

    Summing the differences between values keeps the rounding tiny where the values are level,
    which is where an episode can linger.
    """
    world, discount = backup.world, backup.discount
    step, size = np.empty((2, world.n_pairs))
    outcomes = world.next_state, world.terminated, world.probability
    arrays = world.first_pair, world.first_outcome, *outcomes, values
    if len(world.probability) <= SMALL_WORLD:
        _mean_steps(*arrays, step, size, 0, world.n_states)
    else:
        from math_ai_agents.compiled import read_only

        loop, given = _compiled_mean_steps(), read_only(*arrays)
        shared_out(len(world.probability), world.first_pair, loop, *given, step, size)
    own = np.repeat(values, world.action_counts)
    advantage = backup.reward + discount * step - (1 - discount) * own
    noise = world.rounding * (world.reward_size + size) + TINY
    if discount < 1:  # it was itself rounded, by ε/4 at most, and it multiplies the whole value
        noise += (world.rounding * (1 - discount) + EPSILON / 2) * np.abs(own)
    return advantage, noise


def _mean_steps(
    first_pair: Ints,
    first_outcome: Ints,
    next_state: Ints,
    terminated: Bools,
    probability: Floats,
    values: Floats,
    step: Floats,
    size: Floats,
    low: int,
    high: int,
) -> None:
    """For the pairs of the states `low:high`, the means of V(s′) − V(s) and of its size."""
    for state in range(low, high):
        for pair in range(first_pair[state], first_pair[state + 1]):
            total = magnitude = 0.0
            for at in range(first_outcome[pair], first_outcome[pair + 1]):
                ahead = 0.0 if terminated[at] else values[next_state[at]]
                term = probability[at] * (ahead - values[state])
                total, magnitude = total + term, magnitude + abs(term)
            step[pair], size[pair] = total, magnitude


@cache
def _compiled_mean_steps() -> Any:
    """Not a decorator, because a small world's proof should not wait for numba."""
    from math_ai_agents.compiled import compiled_in_place

    return compiled_in_place(_mean_steps)


def _covered(backup: Backup, owed: Floats, cover: Floats) -> Bools:
    """[pair] -> whether its state's cover certainly exceeds what it owes, now and afterwards."""
    debts = replace(backup, paying=owed)
    return debts(cover) + debts.noise(cover) < cover[backup.world.pair_state]


def _cover(backup: Backup, owed: Floats, extra: float, pairs: Ints) -> Floats | None:
    """[state] -> a total that covers every pair, if policy iteration finds one."""
    debts = replace(backup, paying=owed + extra)
    covers = (cover for _, cover in improving_policies(debts, pairs))
    return next((cover for cover in covers if _covered(backup, owed, cover).all()), None)
