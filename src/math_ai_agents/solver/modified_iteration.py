"""Modified policy iteration: evaluate one policy, then let the other actions challenge it.

The policy is evaluated by sweeps while those settle quickly, and otherwise by elimination. Either
way, its values need be no more settled than the policy is.
"""

import math
from collections.abc import Iterator

import numpy as np

from math_ai_agents.methods.optimality_bounds import Bracket
from math_ai_agents.progress import report_progress
from math_ai_agents.solver import policy_rows
from math_ai_agents.solver.backups import Backup, largest
from math_ai_agents.solver.elimination import MOST_EFFORT
from math_ai_agents.solver.table import Table
from math_ai_agents.threads import shared_out
from math_ai_agents.values import EPSILON, Floats, Ints
from math_ai_agents.worlds.world import World

_MOST_ROUNDS = 500
_CREEPING = 40  # rounds in a world of local moves, where news may be moving one state in each
_WORK_A_CALL = 200_000  # a call from Python costs as much as a short sweep, so those go together
_FEW_STATES = 40  # to eliminate them all costs less than the calls that it saves
_IN_ORDER = 4  # a run of next states is about this many times quicker to read than a scatter
# These are numbers of sweeps.
_TO_JUDGE = 6  # their rate
_TO_MIX = 30  # after which only a slow mode or two are left, if moves are not local
_WORTH_ELIMINATING = 50  # still to go
_AN_EVALUATION = 250  # at most, since the policy may not be worth them
_PATIENCE = 2_000  # of what elimination leaves, in all; a quarter where a Krylov method is next


def modified_iteration(
    backup: Backup, table: Table, tolerance: float, local: bool
) -> Iterator[tuple[Bracket, Ints]]:
    """Ever closer brackets on V*, each with a policy that it covers, until progress is too slow."""
    world, discount = backup.world, backup.discount
    ceiling, rise, challenged = np.empty(world.n_pairs), 0.0, np.zeros(world.n_states)
    evaluation = _Evaluation(backup, table, ceiling, local)
    policy, work = evaluation.policy, world.n_pairs * (1 + evaluation.row_work) / 2
    # The more actions there are, the less an evaluation costs beside a challenge.
    weight = min(4 * world.n_states / world.n_pairs, 1.0)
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
        switched, spread = sum(switches) / world.n_states, bracket.spread
        stuck = not switched and spread > idle_spread / 2
        if stuck or evaluation.core_steps > evaluation.patience:
            return
        final = max(min(tolerance * (1 - discount), spread / 4), bracket.slack / 2)
        wanted = max(3 * weight * spread * switched, final)
        idle_spread = math.inf if switched else spread
        challenged, values, rise = values, best.copy(), rise + bracket.slack


def _highest_mean(world: World, change: Floats) -> float:
    """A bound on P · change for every pair, without reading any."""
    most = float(change.max())
    if world.peak == 1:
        return max(most, 0.0) if world.can_end else most
    level = change.sum() / len(change)
    above = world.peak * np.maximum(change - level, 0).sum()  # each with the greatest chance
    return min(most, level + above + 4 * EPSILON * abs(level))


class _Evaluation:
    """The values of a policy that changes between calls. It starts as the greedy one on V = 0."""

    def __init__(self, backup: Backup, table: Table, action_values: Floats, local: bool) -> None:
        world, size = backup.world, backup.world.n_states
        pairs, longest = np.empty(size, np.int32), np.empty(size, np.uint32)
        found = pairs, longest, action_values
        shared_out(world.n_pairs, world.first_pair, policy_rows.best_paying, table, *found)
        end = np.add.accumulate(longest, dtype=np.uint32)
        self.backup, self.table, self.evenly = backup, table, range(size + 1)
        self.steps, in_place = int(end[-1]) + size, len(table.run_start) > 0  # of one sweep
        self.row_work = end[-1] / size / (_IN_ORDER if in_place else 1)
        copied = 0 if in_place else int(end[-1])
        rows = end - longest, end, np.empty(copied, np.uint32), np.empty(copied)
        self.policy = policy_rows.Policy(pairs, np.zeros(size), *rows)
        shared_out(2 * copied, self.evenly, policy_rows.adopt_all, table, self.policy)
        self.rate = 0.0  # the share of the error that a sweep leaves, as last measured
        self.to_mix = 0 if local or size <= 5 * _FEW_STATES else _TO_MIX
        self.core_steps = 0  # spent on sweeping the states that were not eliminated
        self.patience = self.steps * (_PATIENCE if local else _PATIENCE // 4)

    def settled(self, values: Floats, wanted: float) -> tuple[Floats, Floats]:
        """Values whose changes in a sweep differ by about `wanted`, and that sweep's result."""
        after, sweeps, mixed_at, change = np.empty_like(values), 0, self.to_mix, None
        if len(values) <= _FEW_STATES:
            return self._eliminate(values, after, wanted)
        spread = judged = self._sweep(values, after, wanted, 1)[0]
        while spread > wanted:
            slow = sweeps >= mixed_at and spread * self.rate**_WORTH_ELIMINATING > wanted
            if slow and spread <= 2 * wanted:
                break
            if slow or sweeps > _AN_EVALUATION:
                return self._eliminate(after, values, wanted)
            values, after = after, values
            spread, taken = self._sweep(values, after, wanted, _TO_JUDGE)
            sweeps += taken
            if sweeps % _TO_JUDGE == 0 and spread > wanted:
                self.rate, judged = min(spread / judged, 1.0) ** (1 / _TO_JUDGE), spread
                mixing = self.to_mix and self.rate > 0.8
                earlier, change = change, after - values if mixing else None
                if _leapt(after, change, earlier, spread):
                    self.rate, judged, change, mixed_at = 0.0, math.inf, None, sweeps + _TO_MIX
                    wanted = max(wanted, self.backup.slack(largest(after)))  # they may have grown
        return values, after

    def _sweep(self, values: Floats, after: Floats, wanted: float, most: int) -> tuple[float, int]:
        """Returns how much the last sweep's changes differ, and how many sweeps it made."""
        work, ends = len(values) * (1 + self.row_work), self.backup.world.can_end
        arguments = self.table, self.policy, self.backup.discount, ends, values, after, wanted
        repeats, work = (most, 0) if work < _WORK_A_CALL else (1, work)
        parts = shared_out(work, self.evenly, policy_rows.policy_sweeps, *arguments, repeats)
        least, greatest, taken = zip(*parts, strict=True)
        return max(greatest) - min(least), taken[0]

    def _eliminate(self, values: Floats, after: Floats, wanted: float) -> tuple[Floats, Floats]:
        """Eliminate what is cheap to, and sweep the rest. The more that has cost, the more goes."""
        size, self.to_mix = len(values), 0
        least = 6 * size + 2 * self.steps + min(size, _FEW_STATES) ** 3 // 2
        effort = min(max(least, self.core_steps // 16), MOST_EFFORT)
        problem = self.table, self.policy, self.backup.discount, values, wanted
        self.core_steps += policy_rows.eliminate(*problem, self.steps, effort, _AN_EVALUATION)
        self._sweep(values, after, wanted, 1)
        return values, after


def _leapt(values: Floats, change: Floats | None, earlier: Floats | None, spread: float) -> bool:
    """Aitken's step: if each change is a fixed share of the last, add all those to come at once."""
    if change is None or earlier is None:
        return False
    share = np.abs(change).sum() / np.abs(earlier).sum()
    # A share nearer to 1 than this may be nothing but rounding.
    if steady := np.abs(change - share * earlier).max() < (1 - 1e-9 - share) * spread / 10:
        rate = share ** (1 / _TO_JUDGE)
        values += change * (rate / (1 - rate))
    return steady
