"""The true gradient of a softmax policy, and the exact mean of each estimator of it.

The policy gradient theorem: ∇J = Σₛ η(s) Σₐ π(a|s) [Q(s, a) − V(s)] ∇ log π(a|s), where η counts
the discounted visits to s. An estimator's mean is the same sum with its own expected target in
place of Q, taken over episodes that are cut after `max_steps` steps.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from math_ai_agents.compiled import compiled, read_only, stop_if_interrupted
from math_ai_agents.methods.episode_length import ALMOST_ONE, stopwatch
from math_ai_agents.methods.evaluation import action_values, policy_chain, policy_values
from math_ai_agents.methods.evaluation.chains import TooSlowToEnd
from math_ai_agents.methods.linear_td import solve_nearest
from math_ai_agents.methods.long_run import expected_visits
from math_ai_agents.methods.reachability import moves, reachable, spread
from math_ai_agents.values import Floats
from math_ai_agents.worlds.features import Features
from math_ai_agents.worlds.world import World

LONGEST_EPISODE = 1e10  # a solve for longer episodes would keep too few digits
NEGLIGIBLE = 1e-18  # once the chance that an episode is still going falls below this, stop counting


def gradient_from(world: World, features: Features, policy: Floats, q: Floats) -> Floats:
    """[action, feature] -> Σₛ Σₐ π(a|s) q(s, a) ∇ log π(a|s), for any q over the pairs."""
    advantage = q - world.sum_by_state(policy * q)[world.pair_state]
    place, shape = (world.pair_action, world.pair_state), (len(world.actions), world.n_states)
    return (csr_array((policy * advantage, place), shape=shape) @ features.matrix).toarray()


def true_gradient(
    world: World, features: Features, policy: Floats, discount: float
) -> tuple[float, Floats] | None:
    """J and ∇J for uncut episodes; None if rewards go on too long for them to exist."""
    # Only states with a reward ahead matter, which lets a loop that pays nothing go on for ever.
    origin, arrival = moves(world, np.ones(world.n_pairs, bool))
    pays = world.sum_by_state(np.abs(world.expected_reward)) > 0
    live = spread(pays, arrival, origin) & reachable(world)
    acting = policy * live[world.pair_state]
    try:
        lengths = policy_values(stopwatch(world, live), acting, min(discount, ALMOST_ONE))
    except TooSlowToEnd:
        return None
    if lengths.max() >= LONGEST_EPISODE:
        return None
    values, visits = policy_values(world, acting, discount), np.zeros(world.n_states)
    chain = policy_chain(world, policy)[0][live][:, live]
    visits[live] = expected_visits(discount * chain, world.start[live])
    q = visits[world.pair_state] * action_values(world, values, discount)
    return float(world.start @ values), gradient_from(world, features, policy, q)


def follow(
    world: World, policy: Floats, discount: float, max_steps: int, history: Floats | None = None
) -> tuple[float, float, int]:
    """Push the start distribution forwards: (a cut episode's value, the chance of a cut, steps).

    The first rows of `history` receive the distribution at each step.
    """
    flow = policy[world.outcome_pair] * world.probability * ~world.terminated
    reward = world.sum_by_state(policy * world.expected_reward)
    chain = read_only(world.first_outcome[world.first_pair], world.next_state, flow, reward)
    kept = np.empty((0, 0)) if history is None else history
    return _follow(tuple(chain), world.start.copy(), discount, max_steps, kept)


@compiled
def _follow(
    chain: tuple[Any, ...], now: Floats, discount: float, max_steps: int, history: Floats
) -> tuple[float, float, int]:
    first, next_state, flow, reward = chain
    after, value, worth = np.empty(len(now)), 0.0, 1.0
    for t in range(max_steps):
        stop_if_interrupted()
        after[:] = 0.0
        for state, chance in enumerate(now):
            if t < len(history):
                history[t, state] = chance
            if chance > 1e-200:  # smaller numbers would only slow the processor down
                value += worth * chance * reward[state]
                for outcome in range(first[state], first[state + 1]):
                    after[next_state[outcome]] += chance * flow[outcome]
        now, after, worth = after, now, worth * discount
        if now.sum() < NEGLIGIBLE:
            return value, 0.0, t + 1
    return value, now.sum(), max_steps


@dataclass(frozen=True)
class TruncatedEpisodes:
    """Exact sums over the steps of an episode that is cut after `max_steps`, under a fixed policy.

    Index 0 of `visits` and `returns` weights step t by γᵗ, and index 1 leaves that factor out.
    """

    value: float
    cut_chance: float
    visits: Floats  # [weighting, state]
    returns: Floats  # [weighting, pair] -> Σₜ P(the episode is at its state) × the return from it


def truncated_episodes(
    world: World, policy: Floats, discount: float, max_steps: int
) -> TruncatedEpisodes:
    history = np.empty((max_steps, world.n_states))
    value, cut_chance, steps = follow(world, policy, discount, max_steps, history)
    visits, returns = np.zeros((2, world.n_states)), np.zeros((2, world.n_pairs))
    values = np.zeros(world.n_states)  # of the steps that remain before the cut
    for t in reversed(range(steps)):
        q, here = action_values(world, values, discount), np.outer([discount**t, 1], history[t])
        visits += here
        returns += here[:, world.pair_state] * q
        values = world.sum_by_state(policy * q)
    return TruncatedEpisodes(value, cut_chance, visits, returns)


def settled_critics(
    world: World, features: Features, policy: Floats, discount: float, episodes: TruncatedEpisodes
) -> tuple[Floats, Floats]:
    """The weights at which a baseline, and a TD critic, would stop learning under this policy."""
    chain, reward = policy_chain(world, policy)
    x, zero = features.matrix, np.zeros(features.count)
    weighted = x.T @ diags_array(episodes.visits[1])
    gram = (weighted @ x).toarray()
    scale = np.sqrt(np.diag(gram))
    returns = x.T @ world.sum_by_state(policy * episodes.returns[1])
    td_matrix = gram - discount * (weighted @ (chain @ x)).toarray()
    return (
        solve_nearest(gram, returns, zero, scale),
        solve_nearest(td_matrix, weighted @ reward, zero, scale),
    )
