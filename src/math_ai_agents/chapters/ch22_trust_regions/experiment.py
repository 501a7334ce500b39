"""One policy known exactly, and the steps that PPO takes from it on sampled batches."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field, WithJsonSchema, create_model

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.methods.trust_regions import (
    advantages,
    discounted_visits,
    gae,
    gae_moments,
    largest_distance,
    ppo,
    summed_advantage,
    surrogate_error_bound,
)
from math_ai_agents.reports.inputs import Inputs, PolicyInput, Runs, Seed, Slider, WorldInput
from math_ai_agents.values import Floats
from math_ai_agents.worlds.matching import numbers_by_state
from math_ai_agents.worlds.sampler import joined, make_sampler, play
from math_ai_agents.worlds.world import World

MAX_OUTCOMES, MAX_STEPS, MAX_WORK = 200_000, 20_000_000, 2_000_000_000


class NamedInputs(Inputs):
    made_for: ClassVar = {"world": ("policy", "new_policy", "critic")}

    world: WorldInput = Field(description="The world to act in.")
    discount: float = Field(
        ge=0, le=0.999999, description="γ. It is below 1, since the bound divides by (1 − γ)²."
    )
    policy: PolicyInput = Field("uniform", description="π: the old policy, which plays the batch.")
    new_policy: PolicyInput = Field(
        None, description="π′: a policy to compare with it. Otherwise PPO finds one."
    )
    critic: Annotated[Any, WithJsonSchema({"format": "list or mapping"})] = Field(
        None, description="A value for each state, for GAE. Otherwise half of the true values."
    )
    clip: Annotated[float, Slider(0.05, 0.5, 0.05)] = Field(
        0.2, gt=0, le=1, description="ε: PPO stops pushing a ratio that has left 1 ± ε."
    )
    step_size: Annotated[float, Slider(0.1, 100, log=True)] = Field(
        1, gt=0, le=1e6, description="PPO's step size, for advantages scaled to a mean square of 1."
    )
    epochs: int = Field(20, ge=1, le=10_000, description="PPO's gradient steps on one batch.")
    episodes: Annotated[int, Slider(2, 500, log=True)] = Field(
        50, ge=1, le=10**6, description="Episodes in a batch."
    )
    max_steps: int = Field(100, ge=1, le=10**6, description="An episode is cut after this many.")
    seed: Seed = 0
    runs: Runs = 40


# Python keeps the word `lambda` for itself, so a class statement cannot declare this input.
_LAMBDA: dict[str, Any] = {
    "lambda": (
        Annotated[float, Slider(0, 1, 0.05)],
        Field(0.95, ge=0, le=1, description="λ: GAE trusts the critic at 0, and the return at 1."),
    )
}
TrustRegionInputs = create_model("TrustRegionInputs", __base__=NamedInputs, **_LAMBDA)


@dataclass(frozen=True)
class Step:
    """A move from the old policy, measured exactly."""

    policy: Floats
    surrogate: float
    true: float
    distance: float
    bound: float

    @property
    def safe_share(self) -> float:
        """The share f of this move with the best guarantee, f × surrogate − f² × bound."""
        if self.surrogate <= 0:
            return 0.0
        return self.surrogate / max(2 * self.bound, self.surrogate)


def _critic(world: World, spec: Any) -> Floats:
    values = numbers_by_state(world, spec, "critic")
    for state in np.flatnonzero(np.isnan(values) & ~world.terminal).tolist():
        raise InputError(f"critic: no value is given for state {shown(world.states[state])}.")
    return np.nan_to_num(values)


class OldPolicy:
    """The policy that plays the batches, with its exact values and the critic's guess at them."""

    def __init__(self, inputs: NamedInputs) -> None:
        world, discount = inputs.world, inputs.discount
        check_reward_scale(world)
        check_limit("world: its outcomes", len(world.probability), MAX_OUTCOMES)
        self.inputs, self.world, self.discount = inputs, world, discount
        self.lam: float = getattr(inputs, "lambda")
        self.policy = resolve_policy(world, inputs.policy, discount)
        self.values = policy_values(world, self.policy, discount)
        self.advantage = advantages(world, self.values, discount)
        self.visits = discounted_visits(world, self.policy, discount)
        self.critic = self.values / 2 if inputs.critic is None else _critic(world, inputs.critic)

    def step_to(self, new: Floats) -> Step:
        world, distance = self.world, largest_distance(self.world, self.policy, new)
        change = new - self.policy  # A has mean 0 under the old policy, but for rounding
        gains = (
            summed_advantage(world, visits, change, self.advantage)
            for visits in (self.visits, discounted_visits(world, new, self.discount))
        )
        rounding = 1e-14 * np.abs(self.values).max()
        surrogate, true = (gain if abs(gain) > rounding else 0.0 for gain in gains)
        bound = surrogate_error_bound(self.advantage, distance, self.discount)
        return Step(new, surrogate, true, distance, bound)

    def gae_error(self, lam: float) -> dict[str, float]:
        """GAE's bias and standard deviation, as root mean squares over the discounted visits.

        An error that all the actions of a state share is only a baseline, and is no bias here.
        """
        world, critic = self.world, self.critic
        mean, variance = gae_moments(world, self.policy, critic, self.discount, lam)
        bias = mean - world.sum_by_state(self.policy * mean)[world.pair_state] - self.advantage
        bias[np.abs(bias) < 1e-12 * np.abs([self.values, critic]).max()] = 0
        share = self.visits[world.pair_state] * self.policy
        bias, deviation = np.sqrt(np.average([bias**2, variance], axis=1, weights=share))
        return {"lambda": lam, "bias": bias, "standard_deviation": deviation}

    def batches(self) -> tuple[list[Step], Floats]:
        """PPO on each batch: its step, and [batch, with no clip or with it, epoch] -> α so far."""
        inputs, world = self.inputs, self.world
        steps = inputs.runs * inputs.episodes * inputs.max_steps
        advice = "That is if every episode is cut. Lower runs, episodes, max_steps or epochs."
        check_limit("Steps over all runs", steps, MAX_STEPS, advice)
        work = (steps + inputs.runs * (len(world.probability) + 2_000)) * (inputs.epochs + 20)
        check_limit("Arithmetic over all runs", work, MAX_WORK, advice)
        sampler, old, epochs = make_sampler(world), self.policy, inputs.epochs

        def run(rng: Generator) -> tuple[Step, Floats]:
            batch = joined(
                play(sampler, old, rng, episodes=inputs.episodes, max_steps=inputs.max_steps)
            )
            pairs = world.pairs_of(batch.state, batch.action)
            estimates = gae(batch, self.critic, self.discount, self.lam)
            estimates /= np.sqrt(np.mean(estimates**2)) or 1  # so that rewards' units do not matter
            distances = np.zeros((2, epochs + 1))
            for row, clip in enumerate((np.inf, inputs.clip)):
                path = ppo(world, old, pairs, estimates, clip, inputs.step_size, epochs)
                for epoch, new in enumerate(path, 1):
                    distances[row, epoch] = largest_distance(world, old, new)
            return self.step_to(new), distances

        found, distances = zip(*many_runs(run, inputs.runs, inputs.seed), strict=True)
        return list(found), np.array(distances)
