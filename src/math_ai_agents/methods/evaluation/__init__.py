"""The exact value of a given policy: the solution of V = r + γPV."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from math_ai_agents.errors import InputError, shown
from math_ai_agents.methods.evaluation.chains import Chain, chain_values
from math_ai_agents.methods.reachability import moves, never_ending, recurring
from math_ai_agents.values import Bools, Floats
from math_ai_agents.worlds.world import World


def action_values(world: World, values: Floats, discount: float) -> Floats:
    """[pair] -> the mean of one step's reward plus the discounted value of where it leads."""
    return world.expected_reward + discount * (world.continuation @ values)


def policy_chain(world: World, policy: Floats) -> tuple[csr_array, Floats]:
    """P[state, state], the chance of arriving with the episode still going, and r[state]."""
    used = policy > 0
    going_on = used[world.outcome_pair] & ~world.terminated
    chance = policy[world.outcome_pair[going_on]] * world.probability[going_on]
    chain = csr_array((chance, moves(world, used)), shape=(world.n_states, world.n_states))
    return chain, world.sum_by_state(policy * world.expected_reward)


def policy_values(world: World, policy: Floats, discount: float) -> Floats:
    """[state] -> the expected discounted return of a policy, given as probabilities over pairs.

    At discount 1 a loop that pays nothing is worth 0, and one that pays for ever is refused.
    """
    reward = world.sum_by_state(policy * world.expected_reward)
    if discount == 1:
        idle = idle_loops(world, policy)
        policy, reward = np.where(idle[world.pair_state], 0.0, policy), np.where(idle, 0.0, reward)
    return chain_values(discounted_chain(world, policy, discount), reward)


def following(world: World, policy: Floats) -> World:
    """The world in which each state has one action: to do as the policy does."""
    used = np.flatnonzero((policy > 0)[world.outcome_pair])
    pair, acting = world.outcome_pair[used], np.flatnonzero(~world.terminal)
    first_outcome = np.append(np.searchsorted(world.pair_state[pair], acting), len(used))
    return replace(
        world,
        actions=("follow the policy",),
        first_pair=np.append(0, np.cumsum(~world.terminal)).astype(np.int32),
        pair_action=np.zeros(len(acting), np.int32),
        first_outcome=first_outcome.astype(np.int32),
        probability=policy[pair] * world.probability[used],
        next_state=world.next_state[used],
        reward=world.reward[used],
        terminated=world.terminated[used],
    )


def discounted_chain(world: World, policy: Floats, discount: float) -> Chain:
    """The equations of a policy's values. The episode ends at a state where it takes no action."""
    outcomes = np.flatnonzero((policy > 0)[world.outcome_pair])
    pair = world.outcome_pair[outcomes]
    origin, arrival = world.pair_state[pair], world.next_state[outcomes]
    flow, ended = discount * policy[pair] * world.probability[outcomes], world.terminated[outcomes]
    leak = np.ones(world.n_states)
    leak[origin] = 1 - discount
    leak += np.bincount(origin[ended], flow[ended], world.n_states)
    moved = ~ended & (origin != arrival) & (flow > 0)
    return Chain(origin[moved], arrival[moved], flow[moved], leak)


def idle_loops(world: World, policy: Floats) -> Bools:
    """[state] -> whether the policy returns to it for ever. Refuses a loop that pays or costs."""
    endless = never_ending(world, policy)
    if not endless.any():
        return endless
    loops = recurring(world, policy, endless)
    reward = world.sum_by_state(policy * world.expected_reward)
    noise = world.sum_by_state(policy * world.rounding * world.reward_size)
    paying = loops & (np.abs(reward) > noise)
    if paying.any():
        state = int(paying.argmax())
        raise InputError(
            f"The policy never ends from state {shown(world.states[state])}: it comes back there "
            f"for ever, for a mean reward of {reward[state]:g} each time, so at discount 1 its "
            "total is unbounded or undefined. Use a discount below 1, or a policy that ends."
        )
    return loops
