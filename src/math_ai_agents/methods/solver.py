"""`solve`: the optimal values and policy of a world, with a proven bound on their error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.evaluation import action_values, policy_values
from math_ai_agents.methods.reachability import never_ending
from math_ai_agents.worlds.loading import load_world
from math_ai_agents.worlds.policies import deterministic_policy
from math_ai_agents.worlds.values import Floats, Ints, Label, as_number
from math_ai_agents.worlds.world import World


@dataclass(frozen=True, eq=False)
class Solution:
    """Optimal values, how far they can be trusted, and a policy that earns them."""

    world: World
    values: Floats
    pairs: Ints
    action_values: Floats
    error_bound: float | None
    reason: str | None = None

    @cached_property
    def policy(self) -> list[Label | None]:
        """[state] -> the name of its chosen action; None at a terminal state."""
        world = self.world
        return [None if k < 0 else world.actions[world.pair_action[k]] for k in self.pairs.tolist()]

    @cached_property
    def optimal_actions(self) -> list[list[Label]]:
        """[state] -> the names of all its best actions."""
        world = self.world
        best: list[list[Label]] = [[] for _ in world.states]
        for pair in np.flatnonzero(_tied(world, self.action_values)):
            best[world.pair_state[pair]].append(world.actions[world.pair_action[pair]])
        return best

    @cached_property
    def start_value(self) -> float:
        """The value of a game, averaged over the start distribution."""
        return float(self.world.start @ self.values)


def _tied(world: World, q: Floats) -> Any:
    best = world.max_by_state(q)[world.pair_state]
    return q >= best - 1e-12 * np.abs(best)


def _first(world: World, chosen: Any) -> Ints:
    pairs = np.full(world.n_states, -1)
    found = np.flatnonzero(chosen)[::-1]
    pairs[world.pair_state[found]] = found
    return pairs


def solve(
    world: Any, discount: float, tolerance: float = 1e-6, horizon: int | None = None
) -> Solution:
    """Solve a world, or anything that `load_world` takes."""
    world = load_world(world)
    discount, tolerance = as_number(discount, "discount"), as_number(tolerance, "tolerance")
    if not 0 <= discount <= 1:
        raise InputError(f"discount: found {shown(discount)}; expected a number from 0 to 1.")
    if tolerance <= 0:
        raise InputError(f"tolerance: found {shown(tolerance)}; expected a positive number.")
    values = np.zeros(world.n_states)
    rounding = (np.diff(world.first_outcome).max() + 4) * np.finfo(float).eps
    size = np.abs(world.reward).max()
    for sweep in range(horizon or 100_000):
        q = action_values(world, values, discount)
        previous, values = values, world.max_by_state(q)
        change = np.abs(values - previous).max()
        noise = rounding * (size + np.abs(values).max())
        if horizon is None and change <= noise:
            break
    pairs = _first(world, _tied(world, q))
    if horizon is not None:
        return Solution(world, values, pairs, q, float((sweep + 1) ** 2 * noise))
    if discount < 1:
        return Solution(world, values, pairs, q, float((change + noise) / (1 - discount)))
    if change > noise:
        raise InputError("At discount 1 the values do not settle. Use a discount below 1.")
    for _ in range(world.n_states):
        stuck = never_ending(world, deterministic_policy(world, pairs))
        leaves = world.sum_by_pair((world.terminated | ~stuck[world.next_state]) * 1.0) > 0
        better = _first(world, _tied(world, q) & leaves & stuck[world.pair_state])
        if (better < 0).all():
            break
        pairs = np.where(better < 0, pairs, better)
    values = policy_values(world, deterministic_policy(world, pairs), 1.0)
    return Solution(world, values, pairs, q, None, "No bound was proven at discount 1.")
