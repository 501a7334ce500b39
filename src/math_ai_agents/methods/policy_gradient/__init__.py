"""Sampled policy gradients: REINFORCE, a baseline, and actor–critic (Sutton and Barto, chapter 13).

The policy is a softmax of the preferences `theta[action] · x(s)` over the available actions. Each
estimator adds up, over one episode, γᵗ × an estimate of the *advantage* × ∇ log π(a|s). They differ
only in the advantage. The policy stays fixed during an episode, and learns when it is over.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from math_ai_agents.compiled import compiled, compiled_in_place, compiled_inline
from math_ai_agents.methods.sparse_rows import Rows, add, dot
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.sampler import Sampler, reset, step

REINFORCE, BASELINE, ACTOR_CRITIC = range(3)


class Agent(NamedTuple):
    theta: Floats  # [action, feature]
    x: Rows
    w: Floats  # the critic's weights
    critic_x: Rows
    policy: Floats  # [pair] -> its chance, filled in for each state as play reaches it
    known: Bools  # [state] -> whether that has been done since θ last changed


class Episode(NamedTuple):
    """Room for one episode. `state` has one more entry than the rest: where the last step led."""

    state: Ints
    pair: Ints
    reward: Floats
    target: Floats  # the return from each step, or its TD target
    advantage: Floats


def room_for(max_steps: int) -> Episode:
    states, pairs = np.zeros(max_steps + 1, int), np.zeros(max_steps, int)
    return Episode(states, pairs, *np.zeros((3, max_steps)))


@compiled_inline
def softmax_at(agent: Agent, sampler: Sampler, state: int, rounded: bool) -> None:
    """Fill in the policy at one state. Taking off the top preference keeps exp from overflowing.

    Play uses odds `rounded` to single precision. Machines differ in the last digit of exp, and
    learning would amplify that until one seed gave different runs.
    """
    pairs = range(sampler.first_pair[state], sampler.first_pair[state + 1])
    policy, top, total = agent.policy, -np.inf, 0.0
    for pair in pairs:
        policy[pair] = dot(agent.theta[sampler.pair_action[pair]], agent.x, state)
        top = max(top, policy[pair])
    for pair in pairs:
        odds = 1.0 if policy[pair] == top else np.exp(policy[pair] - top)
        policy[pair] = np.float32(odds) if rounded else odds
        total += policy[pair]
    for pair in pairs:
        policy[pair] /= total


@compiled
def whole_policy(agent: Agent, sampler: Sampler) -> Floats:
    """[pair] -> its chance, at every state."""
    for state in range(len(sampler.first_pair) - 1):
        softmax_at(agent, sampler, state, False)
    agent.known[:] = False  # play must round these for itself
    return agent.policy.copy()


@compiled_in_place
def play_episode(
    agent: Agent, sampler: Sampler, episode: Episode, rng: Generator
) -> tuple[int, bool]:
    """Play until the episode ends or there is no more room: (its steps, whether it ended)."""
    state = episode.state[0] = reset(sampler, rng)
    for t in range(len(episode.pair)):
        if not agent.known[state]:
            softmax_at(agent, sampler, state, True)
            agent.known[state] = True
        pair, draw = np.int64(sampler.first_pair[state]), rng.random()
        while pair < sampler.first_pair[state + 1] - 1 and draw >= agent.policy[pair]:
            pair, draw = pair + 1, draw - agent.policy[pair]
        state, episode.reward[t], ended = step(sampler, pair, rng)
        episode.pair[t], episode.state[t + 1] = pair, state
        if ended:
            return t + 1, True
    return len(episode.pair), False


@compiled_in_place
def assign_credit(
    method: int, agent: Agent, episode: Episode, length: int, ended: bool, discount: float
) -> None:
    """Fill in each step's advantage: the return, the return less a baseline, or the TD error."""
    w, x = agent.w, agent.critic_x
    # A return stops where the episode was cut. A critic knows that the episode would have gone on.
    future = dot(w, x, episode.state[length]) if method == ACTOR_CRITIC and not ended else 0.0
    for t in range(length - 1, -1, -1):
        target = episode.target[t] = episode.reward[t] + discount * future
        guess = 0.0 if method == REINFORCE else dot(w, x, episode.state[t])
        episode.advantage[t] = target - guess
        future = guess if method == ACTOR_CRITIC else target


@compiled_in_place
def teach_critic(
    method: int,
    agent: Agent,
    episode: Episode,
    length: int,
    ended: bool,
    discount: float,
    beta: float,
) -> None:
    """Monte Carlo for a baseline, and TD(0) for a critic, a step at a time in the order played."""
    w, x = agent.w, agent.critic_x
    for t in range(length):
        target = episode.target[t] if method == BASELINE else episode.reward[t]
        if method == ACTOR_CRITIC and not (ended and t == length - 1):
            target += discount * dot(w, x, episode.state[t + 1])
        add(w, beta * (target - dot(w, x, episode.state[t])), x, episode.state[t])


@compiled_in_place
def add_gradient(
    into: Floats,
    agent: Agent,
    sampler: Sampler,
    episode: Episode,
    length: int,
    scale: float,
    fade: float,
) -> None:
    """into += scale × Σ fadeᵗ × advantage × ∇ log π. The true gradient needs `fade` to be γ."""
    for t in range(length):
        state, push = episode.state[t], scale * episode.advantage[t]
        for pair in range(sampler.first_pair[state], sampler.first_pair[state + 1]):
            score = (pair == episode.pair[t]) - agent.policy[pair]
            add(into[sampler.pair_action[pair]], push * score, agent.x, state)
        scale *= fade


@compiled
def improve(
    method: int,
    agent: Agent,
    sampler: Sampler,
    episode: Episode,
    episodes: int,
    step_sizes: tuple[float, float],
    discount: float,
    rng: Generator,
) -> bool:
    """Play and learn, in place. If the critic diverges, keep the policy and return False."""
    alpha, beta = step_sizes
    for _ in range(episodes):
        length, ended = play_episode(agent, sampler, episode, rng)
        assign_credit(method, agent, episode, length, ended, discount)
        if not np.abs(episode.advantage[:length]).max() < 1e150:
            return False
        add_gradient(agent.theta, agent, sampler, episode, length, alpha, discount)
        for state in episode.state[:length]:
            agent.known[state] = False
        if method != REINFORCE:
            teach_critic(method, agent, episode, length, ended, discount, beta)
    return True


@compiled
def sample_gradients(
    estimators: tuple[tuple[int, Agent, float], ...],
    sampler: Sampler,
    episode: Episode,
    count: int,
    discount: float,
    rng: Generator,
) -> tuple[Floats, Floats]:
    """[estimator, parameter] -> the mean and the variance of one episode's estimate.

    Each is a method, an agent and a fade. The agents share one policy, and so `count` episodes.
    Nothing learns.
    """
    player = estimators[0][1]
    estimate, shape = np.zeros(player.theta.shape), (len(estimators), player.theta.size)
    flat, mean, squares = estimate.reshape(-1), np.zeros(shape), np.zeros(shape)
    for played in range(1, count + 1):
        length, ended = play_episode(player, sampler, episode, rng)
        for row, (method, agent, fade) in enumerate(estimators):
            assign_credit(method, agent, episode, length, ended, discount)
            add_gradient(estimate, player, sampler, episode, length, 1.0, fade)
            for i in range(len(flat)):  # Welford's running variance
                change = flat[i] - mean[row, i]
                mean[row, i] += change / played
                squares[row, i] += change * (flat[i] - mean[row, i])
                flat[i] = 0.0
    return mean, squares / (count - 1)
