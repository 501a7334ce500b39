"""What the shape of a large world says about how to sweep it."""

from collections.abc import Iterator

import numpy as np

from math_ai_agents.methods.optimality_bounds import Bracket
from math_ai_agents.solver.backups import Backup
from math_ai_agents.solver.gauss_seidel import gauss_seidel
from math_ai_agents.solver.modified_iteration import modified_iteration
from math_ai_agents.solver.table import back_up, count_nearby, has_goal, table_of
from math_ai_agents.threads import shared_out
from math_ai_agents.values import Floats, Ints

# The states that a dozen steps reach: a few dozen along a corridor, about 300 on a plane grid, and
# most of a world that mixes fast.
_STEPS = 12
_THIN = 120
_WIDE = 1_000


class Sweeps:
    """A world laid out for the compiled loops, with a measure of how far its moves go."""

    def __init__(self, backup: Backup) -> None:
        world, table = backup.world, table_of(backup.world)
        # Not a round fraction of the way through, which would be on the edge of a grid.
        typical = int(world.first_pair.searchsorted(np.int32(0.382 * world.n_pairs), "right")) - 1
        wide = min(world.n_states // 2, _WIDE)
        nearby = count_nearby(table, typical, _STEPS, wide) if len(table.next_state) else wide + 1
        self.backup, self.table, self.nearby = backup, table, nearby
        self.local, self.thin = nearby <= wide, nearby <= min(wide, _THIN)
        self.distant_goal = self.local and (world.can_end or has_goal(table))

    def backed_up(self, values: Floats) -> Floats:
        """TV"""
        world, best = self.backup.world, np.empty_like(values)
        arguments = self.table, self.backup.discount, values, best
        shared_out(len(world.probability), world.first_pair, back_up, *arguments)
        return best

    def estimates(self, tolerance: float) -> Iterator[tuple[Bracket, Ints, str]]:
        """Ever closer brackets on V*, for a discount below 1, with their policies and methods."""
        problem = self.backup, self.table, tolerance
        if not self.distant_goal:
            for found in modified_iteration(*problem, self.local):
                yield *found, "modified policy iteration"
        if self.distant_goal or (self.local and not self.thin):
            for found in gauss_seidel(*problem, turns=min(max(3 * self.nearby, 150), 1_000)):
                yield *found, "Gauss–Seidel sweeps"
