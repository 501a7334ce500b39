"""Choosing among arms whose means are unknown, and the least that finding out can cost.

A rule sees only `pulls[arm]`, how often it has tried an arm, and `averages[arm]`, the mean of
what that arm paid. `noise` is the standard deviation of Gaussian rewards; 0 marks Bernoulli ones.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import xlog1py

from math_ai_agents.compiled import compiled, compiled_inline, stop_if_interrupted
from math_ai_agents.methods.action_choice import epsilon_greedy, greedy
from math_ai_agents.values import Floats, Ints

EPSILON_GREEDY, UCB, THOMPSON = range(3)


@compiled_inline
def upper_confidence(average: float, pulls: int, log_time: float, c: float) -> float:
    """The most that an arm could plausibly be worth. An untried arm could be worth anything."""
    return average + c * np.sqrt(log_time / pulls) if pulls else np.inf


@compiled_inline
def posterior_draw(average: float, pulls: int, noise: float, rng: Generator) -> float:
    """One guess at an arm's mean, drawn from what its rewards so far leave plausible."""
    if noise == 0:  # from a uniform prior
        return rng.beta(1 + average * pulls, 1 + (1 - average) * pulls)
    if pulls == 0:  # from a flat prior, which says nothing until the first pull
        return np.inf
    return average + noise / np.sqrt(pulls) * rng.standard_normal()


@compiled
def play_bandit(
    means: Floats, noise: float, rule: int, setting: float, steps: int, rng: Generator
) -> Ints:
    """[step] -> the arm pulled. `setting` is ε or c. Only the line that pays reads `means`."""
    arms = len(means)
    pulls, totals = np.zeros(arms, np.int64), np.zeros(arms)
    averages, scores = np.zeros(arms), np.zeros(arms)
    one_state, pulled = np.array([0, arms]), np.empty(steps, np.int32)
    for time in range(steps):
        stop_if_interrupted()
        if rule == EPSILON_GREEDY:
            arm = epsilon_greedy(averages, one_state, 0, setting, rng)
        elif rule == UCB:
            log_time = np.log(time + 1)
            for each in range(arms):
                scores[each] = upper_confidence(averages[each], pulls[each], log_time, setting)
            arm = greedy(scores, one_state, 0, rng)
        else:
            for each in range(arms):
                scores[each] = posterior_draw(averages[each], pulls[each], noise, rng)
            arm = greedy(scores, one_state, 0, rng)
        reward = rng.normal(means[arm], noise) if noise else 1.0 * (rng.random() < means[arm])
        pulls[arm] += 1
        totals[arm] += reward
        # A running mean would round by the order of the wins, and equal records would not tie.
        averages[arm] = totals[arm] / pulls[arm]
        pulled[time] = arm
    return pulled


def arm_gaps(means: Floats) -> Floats:
    """[arm] -> how far its mean is below the best. A gap that is only rounding is a tie."""
    gaps = means.max() - means
    return np.where(gaps <= 1e-12 * abs(means.max()), 0.0, gaps)


def divergences(means: Floats, noise: float) -> Floats:
    """[arm] -> KL(arm ‖ best arm): the evidence, in nats, that one pull gives against it."""
    gaps, best = arm_gaps(means), means.max()
    if noise:
        with np.errstate(over="ignore"):
            return (gaps / noise) ** 2 / 2
    worse, found = gaps > 0, np.zeros(len(means))
    mean, gap = means[worse], gaps[worse]
    with np.errstate(divide="ignore"):  # one failure is proof against an arm that never fails
        wins = xlog1py(mean, np.maximum(-gap / best, -1 + 1e-16))
        found[worse] = wins + xlog1py(1 - mean, gap / (1 - best))
    return found


def lai_robbins(means: Floats, noise: float) -> float:
    """C, where a rule that learns every bandit has lim inf regret / ln T ≥ C (1985)."""
    gaps = arm_gaps(means)
    with np.errstate(divide="ignore"):
        return float((gaps[gaps > 0] / divergences(means, noise)[gaps > 0]).sum())
