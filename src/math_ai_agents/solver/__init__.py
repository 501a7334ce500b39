"""`solve`: the optimal values and policy of a world, with a proven bound on their error.

`docs/solver.md` says what is guaranteed, and how the method is chosen.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.solver.backups import TIE, Backup, chosen
from math_ai_agents.solver.routes import Plan, backward_induction, plan, plan_to_rounding
from math_ai_agents.values import Bools, Floats, Ints, Label, as_number
from math_ai_agents.worlds.loading import load_world
from math_ai_agents.worlds.world import World

MAX_HORIZON = 1_000_000
MAX_HORIZON_WORK = 100_000_000_000  # horizon × outcomes


@dataclass(frozen=True, eq=False)
class Solution:
    """Optimal values, how far they can be trusted, and a policy that earns them.

    With a horizon, the policy and the action values are those of the first step.
    """

    values: Floats
    error_bound: float | None  # proven: both V* and the policy's own values are this near `values`
    reason: str | None  # why the bound is missing, or is above the tolerance
    method: str
    pairs: Ints = field(repr=False)  # [state] -> its chosen pair; -1 at a terminal state
    world: World = field(repr=False)
    discount: float = field(repr=False)
    _tolerance: float = field(repr=False)
    _ahead: Floats | None = field(repr=False)

    @cached_property
    def policy(self) -> list[Label | None]:
        """[state] -> the name of its chosen action; None at a terminal state."""
        names = [*self.world.actions, None]
        actions = np.where(self.pairs < 0, -1, self.world.pair_action[self.pairs])
        return [names[action] for action in actions.tolist()]

    @cached_property
    def start_value(self) -> float:
        """The value of an episode, averaged over the start distribution."""
        return float(self.world.start @ self.values)

    @cached_property
    def action_values(self) -> Floats:
        """[pair] -> the value of taking its action and then playing optimally."""
        ahead = self.values if self._ahead is None else self._ahead
        return Backup(self.world, self.discount)(ahead)

    @cached_property
    def sharpened(self) -> "Solution":
        """This solution if it settles every choice of action; else one carried on to rounding."""
        if self._ahead is not None:
            return self
        problem = self.world, self.discount, self._tolerance
        return _solution(plan_to_rounding(*problem, self.values, self.method), *problem)

    @cached_property
    def optimal_pairs(self) -> Bools:
        """[pair] -> whether it is best at its state, or ties with the best to within rounding."""
        if self._ahead is None:
            return self.sharpened.optimal_pairs
        backup, sizes = Backup(self.world, self.discount), np.abs(self._ahead)
        if backup.reward.min() < 0 < backup.reward.max():
            # A small value may be the difference of large ones a few steps on, and as rough.
            for _ in range(20):
                sizes = np.maximum(sizes, chosen(backup.size(sizes), self.pairs))
        return backup.near_best(self.action_values, TIE * backup.size(sizes) + backup.noise(sizes))

    @cached_property
    def optimal_actions(self) -> list[list[Label]]:
        """[state] -> the names of all its best actions, whatever the tolerance was."""
        world, pairs = self.world, np.flatnonzero(self.optimal_pairs)
        names = [world.actions[action] for action in world.pair_action[pairs].tolist()]
        first = np.searchsorted(pairs, world.first_pair).tolist()
        return [names[first[state] : first[state + 1]] for state in range(world.n_states)]


def solve(
    world: object, discount: float, tolerance: float = 1e-6, horizon: int | None = None
) -> Solution:
    """The optimal values of a world, or of anything that `load_world` takes.

    The values are within `tolerance` of the truth unless `reason` says why that is out of reach.
    With a `horizon`, only that many rewards count.
    """
    discount, tolerance = as_number(discount, "discount"), as_number(tolerance, "tolerance")
    if not 0 <= discount <= 1:
        raise InputError(f"discount: found {shown(discount)}; expected a number from 0 to 1.")
    if tolerance <= 0:
        raise InputError(f"tolerance: found {shown(tolerance)}; expected a number above 0.")
    world = load_world(world)
    if horizon is not None:
        found = backward_induction(world, discount, checked_horizon(world, horizon))
        return _solution(found, world, discount, tolerance)
    try:
        return _solution(plan(world, discount, tolerance), world, discount, tolerance)
    except TooSlowToEnd:
        raise InputError(
            f"discount: at {discount!r}, play that is or looks best in this world can last so "
            "many steps that rounding could add up to anything, and no value can be proven. "
            "Use a smaller discount."
        ) from None


def checked_horizon(world: World, horizon: float) -> int:
    """A horizon as a whole number of steps, within the limits on work."""
    steps = as_number(horizon, "horizon")
    if steps < 1 or not steps.is_integer():
        raise InputError(f"horizon: found {shown(horizon)}; expected a whole number, at least 1.")
    advice = "Use a shorter horizon, or none."
    check_limit("horizon", steps, MAX_HORIZON, advice)
    check_limit("horizon × outcomes", steps * len(world.probability), MAX_HORIZON_WORK, advice)
    return int(steps)


def _solution(found: Plan, world: World, discount: float, tolerance: float) -> Solution:
    bound = None if found.error_bound == math.inf else float(found.error_bound)
    reason = None
    if bound is None:
        reason = (
            "These are the values of the best policy that ends, found in exact fractions. There "
            "is no bound on the effect of rounded inputs, since a loop's gains and losses cancel, "
            "and the least change in them would make it gain for ever."
        )
    elif bound > tolerance:
        reason = (
            f"The tolerance of {tolerance:g} is finer than double precision can prove for values "
            f"up to {np.abs(found.values).max():.3g} and episodes this long."
        )
    return Solution(
        found.values,
        bound,
        reason,
        found.method,
        found.pairs,
        world,
        discount,
        tolerance,
        found.ahead,
    )
