"""Discount 1: turning a world into one in which every loop loses, or saying why it has no values.

With no discount, V = TV can have many solutions, because a loop that pays nothing preserves any
value that is put into it. So each such loop is merged into a single state, with one more action
that stops for 0 and stands for staying in the loop for ever.
"""

from dataclasses import dataclass, replace

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.reachability import first_pairs, heading_for, never_ending
from math_ai_agents.solver.end_components import end_components
from math_ai_agents.solver.policy_iteration import Unbounded
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World

_STOP = -1


@dataclass(frozen=True)
class Merged:
    """A world whose zero-reward loops are single states, and the way back to the original."""

    world: World  # a loop's first state has all its ways out; its other states are terminal
    original: World
    component: Ints  # [state] -> the first state of its loop, or itself
    inside: Bools  # [original pair] -> whether it stays in its loop, for nothing
    source: Ints  # [merged pair] -> the original pair, or _STOP

    def restored(self, values: Floats, pairs: Ints) -> tuple[Floats, Ints]:
        """A solution of the original world: in a loop, walk to the chosen way out and take it."""
        if self.world is self.original:
            return values, pairs
        world, taken = self.original, self.source[pairs[pairs >= 0]]
        exits = taken[taken != _STOP]
        leaves = np.zeros(world.n_states, bool)
        leaves[world.pair_state[exits]] = True
        walk = heading_for(world, self.inside, leaves)
        restored = np.where(walk < 0, first_pairs(world, self.inside), walk)
        restored[world.pair_state[exits]] = exits
        return values[self.component], restored


def merge_idle_loops(world: World) -> Merged:
    """Refuses a world with a loop that only gains."""
    noise = world.rounding * world.reward_size
    component, inside = end_components(world, world.expected_reward >= -noise)
    if (gaining := inside & (world.expected_reward > noise)).any():
        raise Unbounded.at(world, int(gaining.argmax()))
    unchanged = world, np.arange(world.n_pairs)
    merged, source = _merged_world(world, component, inside) if inside.any() else unchanged
    return Merged(merged, world, component, inside, source)


def refuse_traps(world: World) -> None:
    """Refuse a merged world with a state from which nothing comes to rest."""
    trapped = never_ending(world, np.ones(world.n_pairs))
    if trapped.any():
        raise InputError(
            f"At discount 1 the value of state {shown(world.states[int(trapped.argmax())])} is "
            "unbounded or undefined: an episode never ends from there, and its rewards go on for "
            "ever. Use a discount below 1, or mark the outcome that ends the episode "
            "as terminated."
        )


def _merged_world(world: World, component: Ints, inside: Bools) -> tuple[World, Ints]:
    loops, kept = np.unique(component[world.pair_state[inside]]), np.flatnonzero(~inside)
    owner = np.append(component[world.pair_state[kept]], loops)
    order = np.argsort(owner, kind="stable")
    source = np.append(kept, np.full(len(loops), _STOP))[order]
    stops = source == _STOP
    counts = np.where(stops, 1, np.diff(world.first_outcome)[source])
    first = np.append(0, np.cumsum(counts))
    # Every stop is the same outcome, listed after the world's own.
    begins = np.where(stops, len(world.probability), world.first_outcome[source])
    outcome = np.repeat(begins - first[:-1], counts) + np.arange(first[-1])
    merged = replace(
        world,
        first_pair=np.searchsorted(owner[order], np.arange(world.n_states + 1)).astype(np.int32),
        pair_action=world.pair_action[source],
        first_outcome=first.astype(np.int32),
        probability=np.append(world.probability, 1.0)[outcome],
        next_state=component[np.append(world.next_state, 0)[outcome]].astype(np.int32),
        reward=np.append(world.reward, 0.0)[outcome],
        terminated=np.append(world.terminated, True)[outcome],
    )
    return merged, source
