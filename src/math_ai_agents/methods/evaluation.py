"""The exact value of a given policy: the solution of V = r + γPV."""

from typing import TYPE_CHECKING

import numpy as np

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.reachability import moves, never_ending, spread
from math_ai_agents.worlds.values import Bools, Floats
from math_ai_agents.worlds.world import World

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def action_values(world: World, values: Floats, discount: float) -> Floats:
    """[pair] -> the mean of one step's reward plus the discounted value of where it leads."""
    return world.expected_reward + discount * (world.continuation @ values)


def policy_chain(world: World, policy: Floats) -> tuple["csr_array", Floats]:
    """P[state, state], the chance of arriving with the game still going, and r[state]."""
    from scipy.sparse import csr_array

    used = policy > 0
    going_on = used[world.outcome_pair] & ~world.terminated
    chance = policy[world.outcome_pair[going_on]] * world.probability[going_on]
    chain = csr_array((chance, moves(world, used)), shape=(world.n_states, world.n_states))
    return chain, world.sum_by_state(policy * world.expected_reward)


def policy_values(world: World, policy: Floats, discount: float) -> Floats:
    """[state] -> the expected discounted return of a policy, given as probabilities over pairs."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    chain, reward = policy_chain(world, policy)
    live = np.flatnonzero(~_idle(world, policy)) if discount == 1 else np.arange(world.n_states)
    values = np.zeros(world.n_states)
    if len(live) <= 300:
        system = np.eye(len(live)) - discount * chain[live][:, live].toarray()
        values[live] = np.linalg.solve(system, reward[live])
    else:
        system = eye_array(len(live)) - discount * chain[live][:, live]
        values[live] = spsolve(system.tocsc(), reward[live])
    return values


def _idle(world: World, policy: Floats) -> Bools:
    """[state] -> whether nothing is ever paid from there. Refuses a loop that pays for ever."""
    used = policy > 0
    origin, arrival = moves(world, used)
    pays = world.sum_by_state(policy * world.expected_reward) != 0
    idle = ~spread(pays, arrival, origin)
    stuck = ~spread(idle | ~never_ending(world, policy), arrival, origin)
    if stuck.any():
        raise InputError(
            f"The policy never ends from state {shown(world.states[(stuck & pays).argmax()])}, "
            "and its rewards go on for ever, so at discount 1 it has no finite value. "
            "Use a discount below 1, or a policy that ends."
        )
    return idle
