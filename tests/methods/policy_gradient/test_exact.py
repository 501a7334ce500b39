"""Gradients and estimators, against finite differences and against listing every episode."""

import numpy as np
import pytest
from scipy.special import softmax

from math_ai_agents import load_world
from math_ai_agents.chapters.ch10_policy_gradient.experiment import GradientInputs, Study
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.policy_gradient.exact import settled_critics

pytestmark = pytest.mark.filterwarnings("error")


def task_for(world, discount, max_steps, critic="position", samples=40):
    world, rng = load_world(world), np.random.default_rng(0)
    given = {"features": rng.normal(size=(world.n_states, 2)), "critic_features": critic}
    given |= {"theta": rng.normal(size=(len(world.actions), 2)) / 2, "max_steps": max_steps}
    given |= {"world": world, "discount": discount, "samples": samples, "episodes": 1, "runs": 1}
    return Study(GradientInputs.parse(given))


def policy_of(task, theta):
    world = task.inputs.world
    preferences = (task.inputs.features.dense @ theta.T)[world.pair_state, world.pair_action]
    return np.concatenate(
        [softmax(row) for row in np.split(preferences, world.first_pair[1:-1]) if len(row)]
    )


@pytest.mark.parametrize(
    ("world", "discount"),
    [("asteroid-hop", 0.9), ("grid-5x5", 0.8), ("gambler", 1), ("gymnasium:FrozenLake-v1", 1)],
)
def test_the_true_gradient_is_the_slope_of_the_value(world, discount):
    task = task_for(world, discount, 2_000)

    def value(theta):
        return task.inputs.world.start @ policy_values(
            task.inputs.world, policy_of(task, theta), discount
        )

    assert task.policy == pytest.approx(policy_of(task, task.theta))
    start_value, gradient = task.truth
    assert start_value == pytest.approx(value(task.theta)) == task.episodes.value
    for direction in np.random.default_rng(1).normal(size=(3, *task.theta.shape)) * 1e-5:
        slope = (value(task.theta + direction) - value(task.theta - direction)) / 2
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-5)


def all_paths(task, state, steps_left):
    """(probability, [(state, pair, reward, next state or None)]) for each episode from a state."""
    world = task.inputs.world
    for outcome in np.flatnonzero(world.pair_state[world.outcome_pair] == state):
        pair, landing = world.outcome_pair[outcome], world.next_state[outcome]
        chance, ended = task.policy[pair] * world.probability[outcome], world.terminated[outcome]
        first = state, pair, world.reward[outcome], None if ended else landing
        rests = [(1, [])] if ended or steps_left == 1 else all_paths(task, landing, steps_left - 1)
        yield from ((chance * more, [first, *rest]) for more, rest in rests)


def test_every_estimator_against_a_list_of_all_episodes():
    """Short episodes, so that the cut, the critic's bias and the factor γᵗ all matter."""
    task = task_for({"name": "asteroid-hop", "options": {"goal": 5}}, 0.7, 4, samples=200_000)
    world, x = task.inputs.world, task.inputs.features.dense
    critics = settled_critics(world, task.inputs.critic_features, task.policy, 0.7, task.episodes)
    baseline, critic = (task.inputs.critic_features.dense @ w for w in critics)
    chances, estimates, residuals = [], [], 0
    for chance, episode in all_paths(task, 0, 4):
        estimate = np.zeros((4, 2, 2))
        for t, (state, pair, reward, landing) in enumerate(episode):
            ahead = sum(0.7**k * step[2] for k, step in enumerate(episode[t:]))
            delta = reward + (0 if landing is None else 0.7 * critic[landing]) - critic[state]
            score = np.outer(np.eye(2)[pair % 2] - task.policy[2 * state : 2 * state + 2], x[state])
            surplus = ahead - baseline[state]
            advantages = 0.7**t * ahead, 0.7**t * surplus, 0.7**t * delta, surplus
            estimate += np.multiply.outer(advantages, score)
            residuals += chance * np.outer(
                [surplus, delta], task.inputs.critic_features.dense[state]
            )
        chances.append(chance)
        estimates.append(estimate.reshape(4, 4))
    assert residuals == pytest.approx(0, abs=1e-12), "each critic's expected update is zero"
    means = np.average(estimates, axis=0, weights=chances)
    variances = np.average((estimates - means) ** 2, axis=0, weights=chances).sum(axis=1)
    for found, mean, variance in zip(task.estimators, means, variances, strict=True):
        assert found.exact_mean == pytest.approx(mean, abs=1e-12)
        assert (
            np.linalg.norm(found.batch_means.mean(axis=0) - mean) < 4 * (variance / 200_000) ** 0.5
        )
        assert found.variance.centre == pytest.approx(variance, rel=0.03)
    assert np.abs(means[2:] - means[0]).max(axis=1).min() > 0.1 * np.abs(means[0]).max()


def test_a_perfect_critic_is_unbiased():
    task = task_for("asteroid-hop", 0.9, 2_000, critic="one-hot")
    gradient = task.truth[1].ravel()
    for estimator in task.estimators[:3]:
        assert estimator.exact_mean == pytest.approx(gradient, abs=1e-12)


def test_endless_rewards_have_no_gradient_but_an_idle_loop_does():
    for world, exists in (("grid-5x5", False), ("baird", True)):
        task = task_for(world, 1, 10)
        assert (task.truth is not None) == exists
