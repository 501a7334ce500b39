"""Tuning at many values of β, and learning from one sample of comparisons."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.bands import Band, log_checkpoints
from math_ai_agents.experiments.runs import stream
from math_ai_agents.interval import AtMost
from math_ai_agents.methods.log_probabilities import kl_divergence, log, log_softmax
from math_ai_agents.methods.preferences import (
    dpo_path,
    fit_bradley_terry,
    information,
    loss_bound,
    objective_loss,
    optimal_log_policy,
    preference_chances,
)
from math_ai_agents.reports.inputs import Inputs, Seed, Slider, Vector
from math_ai_agents.values import Floats, as_probabilities

MAX_ANSWERS, MAX_COMPARED = 200_000, 64


class PreferenceInputs(Inputs):
    displaces: ClassVar = {"reference": ("log_reference",), "log_reference": ("reference",)}
    made_for: ClassVar = {
        "reference": ("answers",),
        "log_reference": ("answers",),
        "rewards": ("answers", "model_rewards"),
    }

    reference: Vector | None = Field(None, description="π_ref: each answer's probability.")
    log_reference: Vector | None = Field(
        None, description="Or their logarithms, such as −1,000. They are rescaled to sum to 1."
    )
    rewards: Vector = Field(
        description="Each answer's true reward. A gap of 1 means odds of e to 1 in a comparison."
    )
    beta: Annotated[float, Slider(0.01, 10, log=True)] = Field(
        gt=0, description="β: the reward that one nat of KL from the reference costs."
    )
    model_rewards: Vector | None = Field(
        None, description="What an imperfect reward model gives each answer."
    )
    answers: list[str] | None = Field(None, description="The answers' names.")
    preferences: Literal["bradley-terry", "unanimous"] = Field(
        "bradley-terry", description="Whether the better answer wins by those odds, or always."
    )
    comparisons: Annotated[int, Slider(1, 10_000, log=True)] = Field(
        100, ge=1, le=10**6, description="How often each pair of answers is compared."
    )
    steps: int = Field(2_000, ge=1, le=100_000, description="DPO's gradient steps.")
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_entry_for_each_answer(self) -> Self:
        self.require_one_of("reference", "log_reference")
        if self.reference is not None and self.reference.max() <= 0:
            raise InputError("reference: none is above 0. Give logarithms as `log_reference`.")
        check_limit("rewards: their number", len(self.rewards), MAX_ANSWERS)
        for name in ("reference", "log_reference", "model_rewards", "answers"):
            if (given := getattr(self, name)) is not None and len(given) != len(self.rewards):
                raise InputError(
                    f"{name}: found {len(given)} entries, and `rewards` has {len(self.rewards)}. "
                    "Each needs one for every answer."
                )
        return self

    def log_probabilities(self) -> Floats:
        if self.log_reference is None:
            return log(as_probabilities(self.reference, "reference"))
        return log_softmax(self.log_reference)


@dataclass(frozen=True)
class Tuned:
    """The policy that is optimal for some rewards at one β."""

    beta: float
    policy: Floats
    kl: float
    true_reward: float
    model_reward: float
    loss: float


@dataclass(frozen=True)
class Descent:
    """DPO on one set of comparisons, at some of its steps."""

    margin: Floats  # the spread of the implicit rewards
    distance: Floats  # from π*, in total variation
    policy: Floats  # after the last step


class Prompt:
    """The answers that the reference can give. `model` is `rewards` if there is no other."""

    def __init__(self, inputs: PreferenceInputs) -> None:
        log_reference = inputs.log_probabilities()
        self.possible = possible = log_reference > -np.inf
        self.log_reference, self.rewards = log_reference[possible], inputs.rewards[possible]
        self.reference = np.exp(self.log_reference)
        model = inputs.rewards if inputs.model_rewards is None else inputs.model_rewards
        self.model = model[possible]
        self.error_span = float(np.ptp(self.model - self.rewards))
        self.best = self._tune(self.rewards, inputs.beta)
        self.tuned = self._tune(self.model, inputs.beta)
        self.loss_bound = AtMost(loss_bound(self.error_span, inputs.beta))
        # From a β that hardly moves the policy, down to one that leaves the model's favourite.
        behind = self.model.max() - self.model
        gaps = np.maximum(behind[behind > 0], 1e-100) if behind.any() else np.ones(1)
        smallest = gaps.min() / (10 - self.log_reference[self.model.argmax()])
        betas = np.geomspace(30 * gaps.max(), smallest, 80).tolist()
        self.frontier = [self._tune(self.model, beta) for beta in betas]
        self.peak = max([*reversed(self.frontier), self.tuned], key=lambda each: each.true_reward)

    def _tune(self, model: Floats, beta: float) -> Tuned:
        log_policy = optimal_log_policy(self.log_reference, model, beta)
        policy, kl = np.exp(log_policy), kl_divergence(log_policy, self.log_reference)
        loss = objective_loss(self.log_reference, self.rewards, model, beta)
        true, claimed = np.dot([self.rewards, model], policy)
        return Tuned(beta, policy, kl, true, claimed, loss)

    def for_all(self, values: Floats, otherwise: float = 0.0) -> Floats:
        """The values among all the listed answers, with those that are never given."""
        filled = np.full(len(self.possible), otherwise)
        filled[self.possible] = values
        return filled


class Learning:
    """Every pair of answers is compared many times by its true rewards, and learned from."""

    def __init__(self, inputs: PreferenceInputs, prompt: Prompt) -> None:
        chances = preference_chances(prompt.rewards)
        if inputs.preferences == "unanimous":
            chances = (1 + np.sign(prompt.rewards[:, None] - prompt.rewards)) / 2
        np.fill_diagonal(chances, 0)
        won = np.triu(stream(inputs.seed).binomial(inputs.comparisons, chances), 1)
        wins = (won + np.triu(inputs.comparisons - won, 1).T).astype(float)
        self.steps, beta = log_checkpoints(inputs.steps), inputs.beta

        def descend(counts: Floats) -> Descent:
            path = dpo_path(counts, inputs.steps)[self.steps]
            policies = np.exp([optimal_log_policy(prompt.log_reference, h, beta) for h in path])
            distance = np.abs(policies - prompt.best.policy).sum(axis=1) / 2
            return Descent(np.ptp(path, axis=1), distance, policies[-1])

        # Endless comparisons give each pair's exact chances in place of its counts.
        self.sampled, self.endless = descend(wins), descend(chances)
        self.fit = None  # Bradley–Terry rewards with mean 0, if any rewards fit best
        if (fit := fit_bradley_terry(wins)) is not None:
            half = 1.96 * np.sqrt(np.diag(np.linalg.pinv(information(wins, fit), 1e-12)))
            self.fit = Band(fit, fit - half, fit + half, "approximate 95% interval")
