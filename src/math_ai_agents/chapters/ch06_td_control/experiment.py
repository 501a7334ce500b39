"""Runs of a control learner: what it earned on the way, and what its final policy is worth."""

from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from math_ai_agents.chapters.common.world_inputs import MaxSteps, WorldInputs
from math_ai_agents.compiled import compiled
from math_ai_agents.errors import check_limit
from math_ai_agents.experiments.bands import Band, mean_band
from math_ai_agents.experiments.limits import MAX_TOTAL_STEPS
from math_ai_agents.experiments.policy_scores import (
    MAX_SCORED,
    believed_values,
    score_tables,
    typical_length,
)
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.methods.control import (
    Settings,
    double_q_learning,
    expected_sarsa,
    q_learning,
    sarsa,
)
from math_ai_agents.reports.inputs import ONE_OR_MORE, Runs, Seed, Slider
from math_ai_agents.solver import Solution
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.sampler import Sampler, make_sampler

Learner = Literal["sarsa", "q-learning", "expected-sarsa", "double-q-learning"]
NAMES: dict[Learner, str] = {
    "sarsa": "SARSA",
    "q-learning": "Q-learning",
    "expected-sarsa": "Expected SARSA",
    "double-q-learning": "Double Q-learning",
}
MAX_BINS = 100


class ControlInputs(WorldInputs):
    learners: Annotated[list[Learner], ONE_OR_MORE] = Field(
        list(NAMES), min_length=1, max_length=4, description="The learners to compare."
    )
    epsilon: Annotated[float, Slider(0.001, 1, log=True)] = Field(
        0.1, ge=0, le=1, description="ε: the share of actions chosen at random, among all."
    )
    alpha: Annotated[float, Slider(0.01, 1, log=True)] = Field(
        0.1, gt=0, le=1, description="α: the step size, which stays constant."
    )
    episodes: Annotated[int, Slider(10, 1_000, log=True)] = Field(
        500, ge=1, le=10**8, description="Episodes in each run."
    )
    max_steps: MaxSteps = 1_000
    initial_value: float = Field(
        0, ge=-1e12, le=1e12, description="What every action value starts at."
    )
    runs: Runs = 100
    seed: Seed = 0


@compiled
def _learn(
    learner: int,
    sampler: Sampler,
    settings: Settings,
    initial_value: float,
    sizes: Ints,
    optimal: Bools,
    rng: Generator,
) -> tuple[Floats, Floats, int]:
    """One run. `optimal` only scores the openings: no learner is given it."""
    q = np.full(len(optimal), initial_value)
    one, two, curves, cut = q.copy(), q.copy(), np.zeros((2, len(sizes))), 0
    for index, size in enumerate(sizes):
        for _ in range(size):
            if learner == 0:
                episode = sarsa(sampler, q, settings, rng)
            elif learner == 1:
                episode = q_learning(sampler, q, settings, rng)
            elif learner == 2:
                episode = expected_sarsa(sampler, q, settings, rng)
            else:
                episode = double_q_learning(sampler, q, one, two, settings, rng)
            curves[0, index] += episode.earned / size
            curves[1, index] += (not optimal[episode.opening]) / size
            cut += not episode.terminated
    return q, curves, cut


def _bin_ends(episodes: int) -> Ints:
    """The last episode of each bin. All bins but the last have one size."""
    size = -(-episodes // MAX_BINS)
    return np.append(np.arange(size, episodes, size), episodes)


def check_work(inputs: ControlInputs, solution: Solution) -> None:
    world, tables = inputs.world, inputs.runs * len(inputs.learners)
    kept = tables * (world.n_pairs + len(_bin_ends(inputs.episodes)))
    check_limit("Values to keep over all runs", kept, MAX_SCORED, "Lower runs.")
    length = typical_length(solution, inputs.max_steps)
    advice = (
        f"An episode here may last about {length:,.0f} steps. Lower episodes, runs or max_steps."
    )
    check_limit("Steps over all runs", tables * inputs.episodes * length, MAX_TOTAL_STEPS, advice)


class LearnerRuns:
    """One learner's runs in the world that `solution` solves. Episodes are pooled into bins."""

    def __init__(self, inputs: ControlInputs, solution: Solution, learner: Learner) -> None:
        self.learner, self.name, self.number = learner, NAMES[learner], list(NAMES).index(learner)
        self.checkpoints = _bin_ends(inputs.episodes)
        world, sizes = solution.world, np.diff(self.checkpoints, prepend=0)
        settings = Settings(inputs.alpha, inputs.epsilon, inputs.discount, inputs.max_steps)
        plan = make_sampler(world), settings, inputs.initial_value, sizes, solution.optimal_pairs
        runs = many_runs(lambda rng: _learn(self.number, *plan, rng), inputs.runs, inputs.seed)
        self.q, curves, cut = stacked(runs)
        # [run, bin] -> the mean return, and the share of episodes whose first action is not optimal
        self.returns, self.bad_openings = curves.swapaxes(0, 1)
        self.cut_share = cut.sum() / (inputs.runs * inputs.episodes)
        self.late_sizes = sizes[-max(1, len(sizes) // 5) :]  # about the last fifth
        self.earned = self.late(self.returns)
        # [run] -> what the last table says, and what its two policies are really worth
        self.believed = believed_values(world, self.q)
        self.greedy, self.loops = score_tables(world, self.q, inputs.discount)
        self.exploring = score_tables(world, self.q, inputs.discount, inputs.epsilon).value

    def late(self, curves: Floats) -> Band:
        """The mean of `curves[run, bin]` over the late episodes."""
        return mean_band(np.average(curves[:, -len(self.late_sizes) :], 1, self.late_sizes))
