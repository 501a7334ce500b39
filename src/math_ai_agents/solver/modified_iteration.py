"""Modified policy iteration: evaluate one policy, then let the other actions challenge it.

Its values need be no more settled than the policy is, nor than the tolerance asks.
"""

import math
from collections.abc import Iterator

import numpy as np

from math_ai_agents.methods.optimality_bounds import Bracket
from math_ai_agents.progress import report_progress
from math_ai_agents.solver import policy_rows
from math_ai_agents.solver.backups import Backup
from math_ai_agents.solver.policy_evaluation import Evaluation
from math_ai_agents.solver.table import Table
from math_ai_agents.threads import shared_out
from math_ai_agents.values import EPSILON, Floats, Ints
from math_ai_agents.worlds.world import World

_MOST_ROUNDS = 500
_CREEPING = 40  # rounds in a world of local moves, where news may be moving one state in each
_PATIENCE = 3_000  # sweeps of one policy; half as many where the route by components is next


def modified_iteration(
    backup: Backup, table: Table, tolerance: float, local: bool
) -> Iterator[tuple[Bracket, Ints]]:
    """Ever closer brackets on V*, each with a policy that it covers, until progress is too slow."""
    world, discount = backup.world, backup.discount
    ceiling, rise, challenged = np.empty(world.n_pairs), 0.0, np.zeros(world.n_states)
    evaluation = Evaluation(backup, table, ceiling, local)
    policy, work = evaluation.policy, world.n_pairs * (1 + evaluation.row_work) / 2
    values, wanted, idle_spread = policy.reward.copy(), math.inf, math.inf
    for count in range(1, (_CREEPING if local else _MOST_ROUNDS) + 1):
        values, best = evaluation.settled(values, wanted)
        # No Q can have risen by more than the discounted mean rise in V ahead of it, and rounding.
        growth = _highest_mean(world, np.subtract(values, challenged, out=challenged))
        rise += discount * growth + 4 * backup.worst_rounding * (abs(rise) + abs(growth))
        challenge = policy_rows.challenge, table, policy, discount, values, best, ceiling, rise
        parts = shared_out(work, world.first_pair, *challenge)
        switches, least, most, sizes = zip(*parts, strict=True)
        if max(sizes) == math.inf:  # an extrapolation has run away
            return
        bracket = backup.bracket_from(best, min(least), max(most), 3 * max(sizes))
        report_progress(f"round {count}: the error is at most {bracket.error_bound:.2g}")
        yield bracket, policy.pairs
        switched = sum(switches)
        stuck = not switched and bracket.spread > idle_spread / 2
        if stuck or evaluation.sweeps > _PATIENCE / (2 if local else 1):
            return
        wanted = _spread_wanted(world, bracket, switched, tolerance * (1 - discount))
        idle_spread = math.inf if switched else bracket.spread
        challenged, values, rise = values, best.copy(), rise + bracket.slack


def _spread_wanted(world: World, bracket: Bracket, switched: int, enough: float) -> float:
    """How far the next evaluation should go, given how many states have just `switched`.

    The fewer did, the nearer the policy is to its last. The more actions there are, the less an
    evaluation costs beside a challenge. It must make progress, but cannot go below rounding.
    """
    unsettled = 3 * switched / max(world.n_states, world.n_pairs / 4)
    return max(unsettled * bracket.spread, min(enough, bracket.spread / 4), bracket.slack / 2)


def _highest_mean(world: World, change: Floats) -> float:
    """A bound on P · change for every pair, without reading any."""
    most = float(change.max())
    if world.peak == 1:
        return max(most, 0.0) if world.can_end else most
    level = change.sum() / len(change)
    above = world.peak * np.maximum(change - level, 0).sum()  # each with the greatest chance
    return min(most, level + above + 4 * EPSILON * abs(level))
