"""Policies that react to the latest observation alone, by the same rule at every step.

A rule is [observation, action] -> probability, with one more row, the last, for the first step of
an episode in which nothing has been observed yet.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from math_ai_agents.compiled import compiled, stop_if_interrupted
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.hidden import HiddenWorld

MAX_WORK = 1e9  # multiplications, for each of the two searches
MAX_RULES = 100_000
STARTS, CLIMBS = 8, 80


@compiled
def _value_and_slope(
    transition: Floats,
    observation: Floats,
    reward: Floats,
    belief: Floats,
    opening: int,
    discount: float,
    horizon: int,
    rule: Floats,
) -> tuple[float, Floats]:
    """A rule's exact value, and its derivative in each of the rule's probabilities."""
    actions, states, sights = observation.shape
    q, slope = np.zeros((horizon + 1, actions, states)), np.zeros(rule.shape)
    for left in range(1, horizon + 1):
        stop_if_interrupted()
        worth = np.zeros((states, sights))
        for s, o, a in np.ndindex(states, sights, actions):
            worth[s, o] += rule[o, a] * q[left - 1, a, s]
        for a, arrival in np.ndindex(actions, states):
            future = 0.0
            for o in range(sights):
                future += observation[a, arrival, o] * worth[arrival, o]
            q[left, a, arrival] += reward[a, arrival]
            for s in range(states):
                q[left, a, s] += discount * transition[a, s, arrival] * future
    here, value = np.zeros((states, sights + 1)), 0.0  # the discounted chance of (state, sight)
    for s, a in np.ndindex(states, actions):
        here[s, opening] = belief[s]
        value += belief[s] * rule[opening, a] * q[horizon, a, s]
    for left in range(horizon, 0, -1):
        acting = np.zeros((actions, states))
        for s, o, a in np.ndindex(states, sights + 1, actions):
            slope[o, a] += here[s, o] * q[left, a, s]
            acting[a, s] += here[s, o] * rule[o, a]
        here = np.zeros((states, sights + 1))
        for a, arrival in np.ndindex(actions, states):
            flow = 0.0
            for s in range(states):
                flow += acting[a, s] * transition[a, s, arrival]
            for o in range(sights):
                here[arrival, o] += discount * flow * observation[a, arrival, o]
    return value, slope


@dataclass(frozen=True)
class MemorylessProblem:
    """The problem that a memoryless agent faces. `showing` is what it sees at the first step."""

    world: HiddenWorld
    belief: Floats
    showing: int | None
    discount: float
    horizon: int

    @property
    def opening(self) -> int:
        return len(self.world.observations) if self.showing is None else self.showing

    @property
    def rows(self) -> Ints:
        """The rows of a rule that can be used."""
        return np.union1d(np.flatnonzero(self.world.observation.any(axis=(0, 1))), [self.opening])

    @property
    def cost(self) -> float:
        """About how many multiplications one evaluation takes."""
        actions, states, sights = self.world.observation.shape
        return 3_000 + self.horizon * (200 + actions * states * (2 * states + 8 * sights))

    def value_and_slope(self, rule: Floats) -> tuple[float, Floats]:
        arrays = self.world.transition, self.world.observation, self.world.reward, self.belief
        return _value_and_slope(*arrays, self.opening, self.discount, self.horizon, rule)

    def uniform_rule(self) -> Floats:
        actions = len(self.world.actions)
        return np.full((len(self.world.observations) + 1, actions), 1 / actions)


def best_deterministic(problem: MemorylessProblem) -> tuple[float, Floats] | None:
    """The best of all the rules that never toss a coin; None if there are too many to try."""
    rows, choices = problem.rows, np.eye(len(problem.world.actions))
    if len(choices) ** len(rows) > min(MAX_RULES, MAX_WORK / problem.cost):
        return None
    best = -np.inf, problem.uniform_rule()
    for actions in product(choices, repeat=len(rows)):
        rule = problem.uniform_rule()
        rule[rows] = actions
        if (value := problem.value_and_slope(rule)[0]) > best[0]:
            best = value, rule
    return best


def best_found(problem: MemorylessProblem, rng: Generator) -> tuple[float, Floats] | None:
    """The best rule reached by climbing from a few starts. A better one may exist."""
    starts = min(STARTS, int(MAX_WORK / (problem.cost * CLIMBS)))
    uniform = problem.uniform_rule()
    others = rng.dirichlet(np.ones(uniform.shape[1]), (STARTS - 1, len(uniform)))
    peaks = (_climb(problem, rule) for rule in [uniform, *others][:starts])
    return max(peaks, key=lambda peak: peak[0], default=None)


def _climb(problem: MemorylessProblem, rule: Floats) -> tuple[float, Floats]:
    """Shift probability towards the steeper actions, in strides that grow while they succeed."""
    (value, slope), stride = problem.value_and_slope(rule), 1.0
    for _ in range(CLIMBS):
        advantage = slope - slope.max(axis=1, keepdims=True)
        if stride < 1e-6 or not advantage.any():
            break
        trial = rule * np.exp(stride * advantage / -advantage.min()) + 1e-300
        trial /= trial.sum(axis=1, keepdims=True)
        trial_value, trial_slope = problem.value_and_slope(trial)
        if trial_value > value:
            rule, value, slope, stride = trial, trial_value, trial_slope, 2 * stride
        else:
            stride /= 4
    return value, rule
