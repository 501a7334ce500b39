"""The evaluation step of modified policy iteration.

Sweeps come first, since MacQueen's bounds forgive the error that they are slowest to remove: one
that is the same at every state. Where they are slow even so, it extrapolates, or eliminates.
"""

import numpy as np

from math_ai_agents.solver import policy_rows
from math_ai_agents.solver.backups import Backup, largest
from math_ai_agents.solver.elimination import MOST_EFFORT, room_for
from math_ai_agents.solver.table import Table
from math_ai_agents.threads import shared_out
from math_ai_agents.values import Floats

_WORK_A_CALL = 200_000  # a call from Python costs as much as a short sweep, so those go together
_FEW_STATES = 40  # to eliminate them all costs less than the calls that it saves
_IN_ORDER = 4  # a run of next states is about this many times quicker to read than a scatter
_LONG_ROWS = 40  # outcomes
_BLOCK = 6  # sweeps, over which their rate is measured
_SLOW = 0.8  # a rate
_BLOCKS_TO_MIX = 6  # after which only a slow mode or two are left, if moves are not local
_WORTH_ELIMINATING = 50  # sweeps still to go
_MOST_SWEEPS = 250  # in one evaluation, since the policy may not be worth them


class Evaluation:
    """The values of a policy that changes between calls.

    It starts as the greedy one on V = 0, whose Q it writes to `action_values`.
    """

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
        self.sweeps = 0.0  # in all, with those of what eliminations left
        self.rate = 0.0  # the share of the error that a sweep leaves, as last measured
        # How many more slow blocks to allow, in the hope of extrapolating, before eliminating.
        self.waiting = 0 if local or size <= 5 * _FEW_STATES else _BLOCKS_TO_MIX
        self.least_effort = 6 * size + 2 * self.steps + min(size, _FEW_STATES) ** 3 // 2
        self.failed_effort = 0

    def settled(self, values: Floats, wanted: float) -> tuple[Floats, Floats]:
        """V, improved until its changes in a sweep differ by about `wanted`; and r + γPV.

        The proof takes the second on trust, so every turn of the loop ends with a sweep.
        """
        done = len(values) <= _FEW_STATES and self._eliminated(values, wanted)
        values, after, spread = self._swept(values, np.empty_like(values), wanted, 1)
        last, change = self.sweeps + _MOST_SWEEPS, None
        while not done and spread > wanted and self.sweeps < last:
            earlier, change = change, after - values if self.waiting and self.rate > _SLOW else None
            if (guess := _extrapolated(after, change, earlier, spread)) is not None:
                wanted = max(wanted, self.backup.slack(largest(guess)))  # they may have grown
                tried = self._swept(guess, values, wanted, 1)
                self.waiting = _BLOCKS_TO_MIX if tried[2] < spread else 0  # a cycle can deceive it
                if self.waiting:
                    (values, after, spread), self.rate, change = tried, 0.0, None
                    continue
            if not self.waiting and spread * self.rate**_WORTH_ELIMINATING > wanted:
                done = spread <= 2 * wanted or self._eliminated(after, wanted)
            before = spread
            values, after, spread = self._swept(after, values, wanted, 1 if done else _BLOCK)
            if not done and spread > wanted:
                self.rate = min(spread / before, 1.0) ** (1 / _BLOCK)
                self.waiting = max(self.waiting - (self.rate > _SLOW), 0)
        return values, after

    def _swept(
        self, values: Floats, after: Floats, wanted: float, most: int
    ) -> tuple[Floats, Floats, float]:
        """Up to `most` sweeps. Returns the last one's V and result, and how its changes differ."""
        work, ends = len(values) * (1 + self.row_work), self.backup.world.can_end
        repeats, work = (most, 0) if work < _WORK_A_CALL else (1, work)
        for call in range(most // repeats):
            values, after = (after, values) if call else (values, after)
            arguments = self.table, self.policy, self.backup.discount, ends, values, after, wanted
            parts = shared_out(work, self.evenly, policy_rows.policy_sweeps, *arguments, repeats)
            least, greatest, taken = zip(*parts, strict=True)
            spread, self.sweeps = max(greatest) - min(least), self.sweeps + taken[0]
            if spread <= wanted:
                break
        return values, after, spread

    def _eliminated(self, values: Floats, wanted: float) -> bool:
        """Eliminate what is cheap to, and sweep the rest in place; or False, if that is no use.

        The more that sweeps have cost, the more is eliminated. Sweeps in place read long rows
        slowly, and must also remove the constant error, so they may have to be of few states.
        """
        size, discount = len(values), self.backup.discount
        effort = min(
            max(self.least_effort, int(self.sweeps * size * self.row_work) // 16), MOST_EFFORT
        )
        no_worse = self.backup.world.can_end or 1 - self.rate < 4 * (1 - discount)
        widest = size if no_worse and self.steps < _LONG_ROWS * size else max(size // 8, 100)
        if widest < size and effort < 2 * self.failed_effort:
            return False
        problem = self.table, self.policy, discount, values, wanted
        rows = room_for.py_func(size, self.steps + effort)  # numpy gets large pages sooner
        steps = policy_rows.eliminate(*problem, rows, effort, widest, _MOST_SWEEPS * self.steps)
        if steps < 0:
            self.failed_effort = effort
            return False
        if steps:  # that effort was not enough, so spend only what the sweeps call for
            self.sweeps, self.least_effort = self.sweeps + steps / self.steps, 2 * size
        return True


def _extrapolated(
    values: Floats, change: Floats | None, earlier: Floats | None, spread: float
) -> Floats | None:
    """Aitken's step: if each change is a fixed share of the last, add all those to come at once."""
    if change is None or earlier is None:
        return None
    share = np.abs(change).sum() / np.abs(earlier).sum()
    # A share nearer to 1 than this may be nothing but rounding.
    if not largest(change - share * earlier) < (1 - 1e-9 - share) * spread / 10:
        return None
    rate = share ** (1 / _BLOCK)
    return values + change * (rate / (1 - rate))
