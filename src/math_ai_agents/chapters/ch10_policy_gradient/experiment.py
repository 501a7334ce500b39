"""Policy-gradient estimators beside their exact means, and learners beside their exact values."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from math_ai_agents.chapters.common.world_inputs import FeaturesInput, WorldInputs
from math_ai_agents.errors import InputError, check_limit, listed
from math_ai_agents.experiments.bands import Band, mean_band
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.runs import many_runs, stacked
from math_ai_agents.methods.evaluation import action_values
from math_ai_agents.methods.policy_gradient import (
    ACTOR_CRITIC,
    BASELINE,
    REINFORCE,
    Agent,
    improve,
    room_for,
    sample_gradients,
    whole_policy,
)
from math_ai_agents.methods.policy_gradient.exact import (
    follow,
    gradient_from,
    settled_critics,
    true_gradient,
    truncated_episodes,
)
from math_ai_agents.methods.sparse_rows import rows_of
from math_ai_agents.panels import thinned
from math_ai_agents.reports.inputs import Matrix, Menu, Runs, Seed, Slider
from math_ai_agents.values import Floats
from math_ai_agents.worlds.sampler import make_sampler

METHODS = {"REINFORCE": REINFORCE, "baseline": BASELINE, "actor–critic": ACTOR_CRITIC}
UNDISCOUNTED = "no γ^t"  # the baseline estimator with its factor γᵗ left out
BATCHES, CHECKPOINTS = 20, 21
MAX_WORK, MAX_STORED, MAX_CRITIC_FEATURES = 500_000_000_000, 50_000_000, 2_500


class GradientInputs(WorldInputs):
    made_for: ClassVar = {"world": ("theta",), "features": ("theta",)}

    features: FeaturesInput = Field("one-hot", description="What the policy sees of a state.")
    critic_features: Annotated[FeaturesInput, Menu(["constant", "position", "one-hot"])] = Field(
        "one-hot", description="What the baseline and the critic see of a state."
    )
    theta: Matrix | None = Field(
        None,
        description="θ at the start: a row for each action, in the world's order. Otherwise 0.",
    )
    max_steps: int = Field(
        500, ge=1, le=10**6, description="An episode is cut after this many steps."
    )
    samples: int = Field(
        10_000,
        ge=2 * BATCHES,
        le=10**9,
        description=f"Episodes that measure each estimator, in {BATCHES} equal batches.",
    )
    alpha: Annotated[float, Slider(0.0001, 0.01, log=True)] = Field(
        0.1, gt=0, le=1e6, description="α: the policy's step size."
    )
    beta: float = Field(
        0.02, gt=0, le=1, description="β: the critic's step, as a share of its error."
    )
    episodes: Annotated[int, Slider(100, 2_000, log=True)] = Field(
        2_000, ge=1, le=10**9, description="Episodes that each learner plays."
    )
    seed: Seed = 0
    runs: Runs = 20


def _checked_theta(inputs: GradientInputs) -> Floats:
    """θ at the start, if the experiment is within its limits."""
    world, features, critic = inputs.world, inputs.features, inputs.critic_features
    check_reward_scale(world)
    shape = len(world.actions), features.count
    advice = "Use fewer, such as 'tents:10'."
    check_limit("critic_features: their number", critic.count, MAX_CRITIC_FEATURES, advice)
    check_limit("features: actions × features", math.prod(shape), MAX_STORED // 100, advice)
    check_limit("States × max_steps", world.n_states * inputs.max_steps, MAX_STORED)
    check_limit("State–action pairs × runs", world.n_pairs * inputs.runs, MAX_STORED // 3)
    step = int(world.action_counts.max()) * (2 * features.widest + 10) + 4 * critic.widest
    playing = (3 * inputs.runs * inputs.episodes + 4 * inputs.samples) * step
    scoring = 3 * inputs.runs * CHECKPOINTS * len(world.probability)
    work = (playing + scoring) * inputs.max_steps + 4 * inputs.samples * math.prod(shape)
    advice = "That is if every episode is cut. Ask for fewer episodes, samples, runs or max_steps."
    check_limit("Arithmetic over all runs", work, MAX_WORK, advice)
    theta = np.zeros(shape) if inputs.theta is None else np.ascontiguousarray(inputs.theta)
    if theta.shape != shape:
        raise InputError(
            f"theta: found shape {theta.shape}; expected {shape}: a row for each action "
            f"({listed(world.actions)}), with a number for each feature."
        )
    return theta


@dataclass(frozen=True)
class Estimator:
    """One episode's estimate of the gradient. Parameters are flattened, action by action."""

    name: str
    exact_mean: Floats
    batch_means: Floats  # [batch, parameter]
    variance: Band  # summed over the parameters


class Study:
    """The estimators at the starting policy, and then what each of them learns from there."""

    def __init__(self, inputs: GradientInputs) -> None:
        world, features, discount = inputs.world, inputs.features, inputs.discount
        self.inputs, self.theta, self.sampler = inputs, _checked_theta(inputs), make_sampler(world)
        self.x, self.critic_x = rows_of(features), rows_of(inputs.critic_features)
        self.policy = whole_policy(self._agent(), self.sampler)
        self.truth = true_gradient(world, features, self.policy, discount)
        self.episodes = truncated_episodes(world, self.policy, discount, inputs.max_steps)
        self.estimators = self._estimators()
        # Where there is no true gradient, the estimators are set against that of a cut episode.
        self.gradient = self.truth[1].ravel() if self.truth else self.estimators[0].exact_mean
        terms = np.abs(self.episodes.returns[0]) @ self.policy
        self.rounding = 1e-10 * float(terms * features.sizes.max())

        self.counts = thinned(inputs.episodes + 1, CHECKPOINTS)
        curves, policies = stacked(many_runs(self._learn, inputs.runs, inputs.seed))
        # [run, method, checkpoint]
        self.values, self.cut_chances, diverged = np.moveaxis(curves, -1, 0)
        self.final_policy = policies.mean(axis=0)
        # [method] -> the share of runs that diverged, and that end with most of their episodes cut
        self.diverged = diverged[..., -1].mean(axis=0)
        self.stuck = np.mean(self.cut_chances[..., -1] > 0.5, axis=0)

    def _agent(self, critic: Floats | None = None) -> Agent:
        """A new agent with the starting policy."""
        w = np.zeros(self.inputs.critic_features.count) if critic is None else critic
        world = self.inputs.world
        policy, known = np.zeros(world.n_pairs), np.zeros(world.n_states, bool)
        return Agent(self.theta.copy(), self.x, w, self.critic_x, policy, known)

    def _estimators(self) -> list[Estimator]:
        """Each at the starting policy, on the same episodes, with its critic settled."""
        inputs, episodes, policy = self.inputs, self.episodes, self.policy
        world, discount, seen = inputs.world, inputs.discount, inputs.critic_features
        baseline, critic = settled_critics(world, seen, policy, discount, episodes)
        lookahead = action_values(world, seen.matrix @ critic, discount)
        # A baseline is the same for all of a state's actions, so it drops out of the mean.
        settings = [
            (REINFORCE, baseline, discount, episodes.returns[0]),
            (BASELINE, baseline, discount, episodes.returns[0]),
            (ACTOR_CRITIC, critic, discount, episodes.visits[0][world.pair_state] * lookahead),
            (BASELINE, baseline, 1.0, episodes.returns[1]),
        ][: 3 + (discount < 1)]

        def batch(rng: Generator) -> tuple[Floats, Floats]:
            agents = tuple((method, self._agent(w), fade) for method, w, fade, _ in settings)
            episode, count = room_for(inputs.max_steps), inputs.samples // BATCHES
            return sample_gradients(agents, self.sampler, episode, count, discount, rng)

        means, variances = stacked(many_runs(batch, BATCHES, inputs.seed))
        return [
            Estimator(
                [*METHODS, UNDISCOUNTED][row],
                gradient_from(world, inputs.features, policy, q).ravel(),
                means[:, row],
                mean_band(variances[:, row].sum(axis=1)).at_least(0),
            )
            for row, (*_, q) in enumerate(settings)
        ]

    def _learn(self, rng: Generator) -> tuple[list[Any], list[Floats]]:
        """[method, checkpoint] -> the policy's exact value, its chance of a cut, and whether the
        critic has diverged; and [method, pair] -> the last policy. Each critic starts at 0.
        """
        inputs, sampler, discount = self.inputs, self.sampler, self.inputs.discount
        # Dividing by the longest feature vector makes β a share of the error, whatever the units.
        longest = float(inputs.critic_features.matrix.power(2).sum(axis=1).max())
        step_sizes = inputs.alpha, inputs.beta / longest
        curves, policies, episode = [], [], room_for(inputs.max_steps)
        for method in METHODS.values():
            agent, sound = self._agent(), True
            curve = [(self.episodes.value, self.episodes.cut_chance, False)]
            for more in np.diff(self.counts):
                table = agent, sampler, episode
                sound = sound and improve(method, *table, more, step_sizes, discount, rng)
                policy = whole_policy(agent, sampler)
                value, cut, _ = follow(inputs.world, policy, discount, inputs.max_steps)
                curve.append((value, cut, not sound))
            curves.append(curve)
            policies.append(policy)
        return curves, policies

    def length(self, vector: Floats) -> float:
        """It is 0 where it is only what is left of cancelling terms."""
        found = float(np.linalg.norm(vector))
        return found if found > self.rounding else 0.0

    def cosine(self, estimator: Estimator) -> float:
        """Of the angle between an estimator's mean and the gradient; NaN if either is 0."""
        vectors = estimator.exact_mean, self.gradient
        own, true = (each / (self.length(each) or np.nan) for each in vectors)
        return float(np.clip(own @ true, -1, 1))
