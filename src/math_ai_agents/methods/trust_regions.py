"""How far a policy may move on what is known of the old one: advantages, the surrogate and PPO.

π is the old policy and π′ the new, each a probability for every state–action pair. J is the value
at the start, A = Q − V is π's advantage, and d(s) = Σₜ γᵗ P(Sₜ = s) counts discounted visits.
The performance difference lemma says that J(π′) − J(π) = Σₛ d′(s) Σₐ π′(a|s) A(s, a).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.evaluation import action_values, policy_chain, policy_values
from math_ai_agents.methods.log_probabilities import log
from math_ai_agents.methods.long_run import expected_visits
from math_ai_agents.methods.multi_step import value_after
from math_ai_agents.methods.multi_step.target_moments import td_errors
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.world import World


def advantages(world: World, values: Floats, discount: float) -> Floats:
    """[pair] -> Q(s, a) − V(s), from a policy's values."""
    return action_values(world, values, discount) - values[world.pair_state]


def discounted_visits(world: World, policy: Floats, discount: float) -> Floats:
    """[state] -> d(s)."""
    return expected_visits(discount * policy_chain(world, policy)[0], world.start)


def summed_advantage(world: World, visits: Floats, new: Floats, advantage: Floats) -> float:
    """Σₛ d(s) Σₐ π′(a|s) A(s, a): the true improvement with π′'s visits, the surrogate with π's."""
    return float(visits @ world.sum_by_state(new * advantage))


def largest_distance(world: World, old: Floats, new: Floats) -> float:
    """α: the largest total variation distance between the two policies at one state."""
    return float(world.sum_by_state(np.abs(new - old)).max() / 2)


def surrogate_error_bound(advantage: Floats, distance: float, discount: float) -> float:
    """4γα² max|A| / (1 − γ)² (Schulman and others, 2015).

    A has mean 0 under π, so its mean under π′ is at most 2α max|A| in size. The two policies have
    parted by step t with a chance of at most tα, which changes that step's term by at most twice
    that chance times that size. And Σ tγᵗ = γ / (1 − γ)².
    """
    return float(4 * discount * distance**2 * np.abs(advantage).max() / (1 - discount) ** 2)


@compiled
def gae(steps: Experience, critic: Floats, discount: float, lam: float) -> Floats:
    """[step] -> its generalised advantage estimate, Σₖ (γλ)ᵏ δₜ₊ₖ to the end of its episode."""
    estimates, later = np.empty(len(steps.state)), 0.0
    for t in range(len(estimates) - 1, -1, -1):
        error = steps.reward[t] + discount * value_after(critic, steps, t) - critic[steps.state[t]]
        last = steps.terminated[t] or steps.truncated[t]
        estimates[t] = later = error + (0.0 if last else discount * lam * later)
    return estimates


def gae_moments(
    world: World, policy: Floats, critic: Floats, discount: float, lam: float
) -> tuple[Floats, Floats]:
    """[pair] -> the exact mean of GAE, and its variance, in episodes that are never cut.

    GAE is a return: that of a world which pays the critic's TD errors, at discount γλ. The variance
    of a return is a value too: that of a world which pays squared surprises, at discount (γλ)².
    """
    fade = discount * lam
    errors = replace(world, reward=td_errors(world, discount, critic, critic))
    means = policy_values(errors, policy, fade)
    surprises = replace(world, reward=td_errors(errors, fade, means, means) ** 2)
    squares = action_values(surprises, policy_values(surprises, policy, fade**2), fade**2)
    variance = squares - advantages(errors, means, fade) ** 2  # the first action is no surprise
    return action_values(errors, means, fade), np.maximum(variance, 0)


def clipped_slopes(ratio: Floats, estimates: Floats, clip: float) -> Floats:
    """[step] -> the slope in ln π′(a|s) of PPO's min(ρÂ, clip(ρ, 1 − ε, 1 + ε) Â).

    It is 0 once the ratio ρ has passed the clip in the direction that Â favours. Nothing pulls
    such a ratio back.
    """
    passed = np.where(estimates > 0, ratio > 1 + clip, ratio < 1 - clip)
    return np.where(passed, 0, ratio * estimates)


def ppo(
    world: World,
    old: Floats,
    pairs: Ints,
    estimates: Floats,
    clip: float,
    step_size: float,
    epochs: int,
) -> Iterator[Floats]:
    """The policy after each gradient step on one batch, whose step t took `pairs[t]`.

    The policy is a softmax with a logit for each pair. Of `world` it sees only which pairs exist.
    """
    logits, policy, state = log(old), old, world.pair_state
    for _ in range(epochs):
        slopes = clipped_slopes(policy[pairs] / old[pairs], estimates, clip)
        push = np.bincount(pairs, slopes, world.n_pairs) / len(pairs)
        logits = logits + step_size * (push - policy * world.sum_by_state(push)[state])
        odds = np.exp(logits - world.max_by_state(logits)[state])
        policy = odds / world.sum_by_state(odds)[state]
        yield policy
