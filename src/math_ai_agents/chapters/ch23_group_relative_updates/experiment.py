"""Sampled groups beside their exact means: one update on a tree, and training on many prompts."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from math_ai_agents.chapters.common.records import Record
from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.experiments.bands import Band, mean_band
from math_ai_agents.methods.group_updates import (
    END,
    Method,
    TokenTree,
    logit_update,
    token_tree,
    weight,
)
from math_ai_agents.methods.log_probabilities import log, logistic
from math_ai_agents.reports.inputs import Inputs, Seed, Slider, Vector
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats, as_probabilities

NAMES: dict[Method, str] = {
    "reinforce": "REINFORCE",
    "rloo": "leave-one-out",
    "mean_baseline": "mean baseline",
    "grpo": "GRPO",
}
GROUPS, RUNS, MAX_TERMS = 4_000, 20, 20_000_000
RESPONSES = [
    {"text": "51", "probability": 0.2, "reward": 1},
    {"text": "51 let me think about that", "probability": 0.2, "reward": 1},
    {"text": "41", "probability": 0.3, "reward": 0},
    {"text": "41 let me think about that", "probability": 0.3, "reward": 0},
]


class Response(Record):
    text: str = Field(max_length=1_000)
    probability: float = Field(gt=0)
    reward: int = Field(ge=0, le=1)


class GroupInputs(Inputs):
    made_for: ClassVar = {"success": ("shared",)}

    success: Vector = Field(description="For each prompt, the chance that one response is right.")
    group_size: Annotated[int, Slider(2, 64)] = Field(
        ge=2, le=100_000, description="G: the responses drawn for one prompt."
    )
    shared: Vector | None = Field(
        None,
        description="The slope of each prompt's logit in one parameter that they all share. "
        "Otherwise each prompt learns alone.",
    )
    responses: list[Response] | None = Field(
        None,
        min_length=2,
        max_length=200,
        description="One prompt's tree: every response's `text` (a word is a token), `probability` "
        "and `reward` (0 or 1). Otherwise a constructed tree of four.",
    )
    k: Annotated[int, Slider(1, 64)] = Field(8, ge=1, le=10**6, description="The k of pass@k.")
    steps: int = Field(200, ge=1, le=20_000, description="Steps of training.")
    step_size: Annotated[float, Slider(0.01, 3, log=True)] = Field(
        0.3, gt=0, le=1_000, description="The step size, on logits."
    )
    seed: Seed = 0

    @model_validator(mode="after")
    def _chances_for_prompts(self) -> Self:
        for index in np.flatnonzero((self.success < 0) | (self.success > 1))[:1]:
            raise InputError(
                f"success[{index}]: found {self.success[index]:g}; expected a chance from 0 to 1."
            )
        if self.shared is not None and len(self.shared) != len(self.success):
            raise InputError(
                f"shared: found {len(self.shared)} slopes for "
                f"{counted(len(self.success), 'prompt')}."
            )
        check_limit("success: prompts × group_size", len(self.success) * self.group_size, MAX_TERMS)
        return self

    def tree(self) -> TokenTree:
        responses = self.responses or [Response.parse(each) for each in RESPONSES]
        texts = [tuple(each.text.split()) for each in responses]
        if len(set(texts)) < len(texts) or any(END in text for text in texts):
            raise InputError(
                f"responses: list each text once, and leave out {END}, which is added."
            )
        probability = as_probabilities([each.probability for each in responses], "responses")
        return token_tree(texts, probability, np.array([each.reward for each in responses], float))


def sampled_weight(method: Method, success: Floats, size: int, rng: Generator) -> Band:
    """[prompt] -> the mean update to its logit over many groups, divided by the slope of p."""
    right = rng.binomial(size, success, (GROUPS, len(success)))
    return mean_band(logit_update(method, right, success, size) / (success * (1 - success)))


@dataclass(frozen=True)
class TreeUpdate:
    name: str
    exact: Floats
    sampled: Floats  # [group, choice]


def tree_updates(tree: TokenTree, size: int, rng: Generator) -> list[TreeUpdate]:
    """Every estimator on the same groups."""
    counts, found = rng.multinomial(size, tree.probability, GROUPS), []
    estimators: list[tuple[Method, bool]] = [(method, False) for method in NAMES]
    for method, per_token in [*estimators, ("grpo", True)]:
        exact = tree.expected_update(method, size, per_token)
        name = NAMES[method] + " ÷ length" * per_token
        found.append(TreeUpdate(name, exact, tree.update(method, counts, per_token)))
    return found


def train(inputs: GroupInputs, method: Method, rng: Generator | None = None) -> Floats:
    """[run, step] -> (pass@1, pass@k). With no `rng`, one run that takes the mean update.

    Each step draws one group for every prompt, whose chance of success is σ(its logit). Each logit
    is a parameter of its own, or else one parameter moves them all, at the slopes `shared`.
    """
    size, shared, curve = inputs.group_size, inputs.shared, []
    logits = np.tile(log(inputs.success) - log(1 - inputs.success), (RUNS if rng else 1, 1))
    for _ in range(inputs.steps + 1):
        p = logistic(logits)
        curve.append([p.mean(axis=1), 1 - ((1 - p) ** inputs.k).mean(axis=1)])
        if rng:
            update = logit_update(method, rng.binomial(size, p), p, size)
        else:
            update = weight(method, p, size) * p * (1 - p)
        if shared is not None:
            update = np.outer(update @ shared / len(shared), shared)
        logits = logits + inputs.step_size * update
    return np.transpose(curve, (2, 0, 1))
