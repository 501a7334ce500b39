"""Constructed models as arrays, in the two forms that both QuantEcon and `World` take.

The sparse form is (reward, transition, state, action), with a row for each pair. The dense form is
(reward[state, action], transition[state, action, next state]).
"""

from typing import Any

import numpy as np
from scipy import sparse, stats

from math_ai_agents import World

Arrays = tuple[Any, ...]


def _sparse(reward: Any, landing: Any, chance: Any, state: Any, action: Any) -> Arrays:
    """From the `landing` and `chance` of each [pair, event]."""
    chance = np.broadcast_to(chance, landing.shape)
    pair = np.repeat(np.arange(len(state), dtype=np.int32), landing.shape[1])
    entries = chance.ravel(), (pair, landing.ravel().astype(np.int32))
    transition = sparse.csr_array(entries, shape=(len(state), state.max() + 1))
    transition.eliminate_zeros()
    return reward, transition, state, action


def random_sparse(states: int, actions: int = 4, successors: int = 5) -> Arrays:
    rng, pairs = np.random.default_rng(0), states * actions
    chance = rng.dirichlet(np.ones(successors), pairs)
    landing = rng.integers(0, states, chance.shape, np.int32)
    return _sparse(rng.random(pairs), landing, chance, *np.divmod(np.arange(pairs), actions))


def random_dense(states: int, actions: int, paid_by_action: bool = True) -> Arrays:
    """If rewards ignore the action, the actions are nearly level, and none can be skipped."""
    rng = np.random.default_rng(0)
    transition = rng.random((states, actions, states))
    reward = rng.random((states, actions if paid_by_action else 1)) * np.ones(actions)
    return reward, transition / transition.sum(axis=2, keepdims=True)


def inventory(capacity: int, mean_demand: float = 10) -> Arrays:
    """Order any amount that fits, for a fixed cost and a price. Unmet Poisson demand is lost."""
    stock, order = np.nonzero(np.add.outer(*[np.arange(capacity + 1)] * 2) <= capacity)
    demand = np.arange(4 * int(mean_demand))
    chance = stats.poisson.pmf(demand, mean_demand)
    chance /= chance.sum()
    left = np.maximum((stock + order)[:, None] - demand, 0)
    sold, kept = stock + order - left @ chance, left @ chance
    return _sparse(4 * sold - 0.1 * kept - 2 * order - 20 * (order > 0), left, chance, stock, order)


def queue(capacity: int, speeds: int = 5) -> Arrays:
    """Choose how fast to serve. Speed costs its square, and each customer waiting costs too."""
    length, speed = np.divmod(np.arange((capacity + 1) * speeds), speeds)
    served = np.linspace(0.1, 0.6, speeds)[speed]
    chance = np.column_stack([served, 0.65 - served, np.full(len(speed), 0.35)])
    landing = np.clip(length[:, None] + [-1, 0, 1], 0, capacity)
    return _sparse(-0.05 * length - 20 * served**2, landing, chance, length, speed)


def tandem_queues(capacity: int) -> Arrays:
    """Customers pass through two queues, and either server can be made to hurry, at a cost."""
    size = capacity + 1
    state, action = np.divmod(np.arange(4 * size**2), 4)
    (first, second), hurry = np.divmod(state, size), np.column_stack(np.divmod(action, 2))
    served = 0.15 + 0.2 * hurry
    chance = np.column_stack([np.full(len(state), 0.25), served, 0.75 - served.sum(axis=1)])
    possible = [first < capacity, (first > 0) & (second < capacity), second > 0, first < 0]
    landing = state[:, None] + np.column_stack(possible) * [size, 1 - size, -1, 0]
    reward = -0.1 * first - 0.2 * second - 3 * hurry.sum(axis=1)
    return _sparse(reward, landing, chance, state, action)


def growth(levels: int) -> Arrays:
    """Split the output of one's capital between eating and next year's capital, with no chance."""
    capital = np.linspace(1e-6, 2, levels)
    eaten = capital[:, None] ** 0.65 - capital
    state, kept = np.nonzero(eaten > 0)
    return _sparse(np.log(eaten[state, kept]), kept[:, None], np.ones(1), state, kept)


def replacement(ages: int) -> Arrays:
    """Keep a machine that wears by 0 to 2 a step and costs more to run, or buy a new one."""
    wear, replace = np.divmod(np.arange(2 * ages), 2)
    landing = np.minimum((wear * (1 - replace))[:, None] + np.arange(3), ages - 1)
    reward = np.where(replace, -100.0, -20 * wear / ages)
    return _sparse(reward, landing, np.array([0.35, 0.6, 0.05]), wear, replace)


def as_dense(arrays: Arrays) -> Arrays:
    """An action that is not available pays minus infinity."""
    reward, transition, state, action = arrays
    rewards = np.full((state.max() + 1, action.max() + 1), -np.inf)
    chances = np.zeros((*rewards.shape, len(rewards)))
    rewards[state, action], chances[state, action] = reward, transition.toarray()
    return rewards, chances


def as_sparse(world: World, shuffled: bool = False) -> Arrays:
    """Arrays have no terminated outcomes, so an ended episode goes to a new absorbing state."""
    end = world.n_states
    name = np.append(np.random.default_rng(0).permutation(end) if shuffled else range(end), end)
    resting = np.append(np.flatnonzero(world.terminal), end)
    pair = np.append(world.outcome_pair, world.n_pairs + np.arange(len(resting)))
    landing = np.append(np.where(world.terminated, end, world.next_state), [end] * len(resting))
    chances = np.append(world.probability, np.ones(len(resting)))
    transition = sparse.csr_array((chances, (pair.astype("i4"), name[landing].astype("i4"))))
    state, nothing = name[np.append(world.pair_state, resting)], np.zeros(len(resting), int)
    order = np.argsort(state, kind="stable")
    reward, action = (
        np.append(world.expected_reward, nothing),
        np.append(world.pair_action, nothing),
    )
    return reward[order], transition[order], state[order], action[order]
