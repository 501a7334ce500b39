"""Proofs of how far some values lie from V*, and from the value of their policy.

They serve at discount 1, and wherever MacQueen's bounds are too loose.
None trusts the method that found the values, and all count floating-point rounding.
"""

import math
from dataclasses import replace

import numpy as np

from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.solver.backups import TINY, Backup, chosen, largest
from math_ai_agents.solver.policy_iteration import Unbounded, improving_policies, pair_values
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
    own = values[world.pair_state]
    step = np.where(world.terminated, 0.0, values[world.next_state])
    step -= own[world.outcome_pair]
    step *= world.probability
    advantage = backup.reward + discount * world.sum_by_pair(step) - (1 - discount) * own
    size = backup.world.reward_size + world.sum_by_pair(np.abs(step, out=step))
    noise = world.rounding * size + TINY
    if discount < 1:  # it was itself rounded, and it multiplies the whole value
        noise += (world.rounding * (1 - discount) + EPSILON) * np.abs(own)
    return advantage, noise


def _covered(backup: Backup, owed: Floats, cover: Floats) -> Bools:
    """[pair] -> whether its state's cover certainly exceeds what it owes, now and afterwards."""
    debts = replace(backup, paying=owed)
    return debts(cover) + debts.noise(cover) < cover[backup.world.pair_state]


def _cover(backup: Backup, owed: Floats, extra: float, pairs: Ints) -> Floats | None:
    """[state] -> a total that covers every pair, if policy iteration finds one."""
    debts = replace(backup, paying=owed + extra)
    covers = (cover for _, cover in improving_policies(debts, pairs))
    return next((cover for cover in covers if _covered(backup, owed, cover).all()), None)
