"""Chapter 23's exercise: two advantages from a group, and the exact weight that either gives."""

from collections.abc import Callable
from math import comb
from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, call, near

EXERCISE = Exercise(23, "group-relative updates")


@EXERCISE.task(
    Mistake(
        "baseline-includes-itself",
        "A response's own reward is part of its baseline, so every advantage shrinks, and the "
        "update is biased.",
        praise="No response is part of its own baseline.",
    ),
    Mistake(
        "divides-by-the-group",
        "The others' total is shared among the whole group, so the baseline is not their mean. "
        "Equal rewards should give advantages of 0.",
    ),
    inputs=[[1, 0], [1, 0, 0, 1], [0.3, -1.2, -2.6, 0.9, 0.1]],
)
def leave_one_out(on: Switches, rewards: list[float]) -> Any:
    own = np.array(rewards, float)
    total = own.sum() - (0 if "baseline-includes-itself" in on else own)
    counted = "baseline-includes-itself" in on or "divides-by-the-group" in on
    return own - total / (len(own) - (0 if counted else 1))


@EXERCISE.task(
    Mistake(
        "divides-by-zero",
        "A group that is all right, or all wrong, has no spread. Such groups are common, and one "
        "undefined advantage would ruin every parameter.",
        praise="A group with equal rewards gives no update.",
    ),
    Mistake(
        "sample-deviation",
        "That is the sample standard deviation, with G − 1 beneath. It makes every advantage "
        "smaller than this chapter's, which has G.",
    ),
    Mistake(
        "variance-not-deviation",
        "You divide by the variance, so the advantages depend on the rewards' units.",
    ),
    inputs=[[1, 0], [1, 1, 1], [0, 0, 0, 1], [0.3, -1.2, -2.6, 0.9, 0.1]],
    tolerance=1e-3,  # room for the small constant that is often added to the deviation
)
def grpo_advantages(on: Switches, rewards: list[float]) -> Any:
    own = np.array(rewards, float)
    if np.ptp(own) == 0:
        return np.full(len(own), np.nan if "divides-by-zero" in on else 0.0)
    variance = own.var(ddof=1 if "sample-deviation" in on else 0)
    spread = variance if "variance-not-deviation" in on else np.sqrt(variance)
    return (own - own.mean()) / spread


def _less_the_mean(rewards: list[int]) -> list[float]:
    return [reward - sum(rewards) / len(rewards) for reward in rewards]


def _cubed(rewards: list[int]) -> list[float]:
    return [each**3 for each in _less_the_mean(rewards)]


@EXERCISE.task(
    Mistake(
        "right-responses-only",
        "Only the push on right responses counts. Pushing a wrong one down raises p too.",
        praise="You count the push on wrong responses too.",
    ),
    Mistake(
        "counts-own-chance",
        "Each advantage is weighted by the chance of the response's own reward. That chance is "
        "already inside ∇p; the mean is over the others alone.",
    ),
    Mistake(
        "one-order-only",
        "The chances of the others' results do not sum to 1. There are several orders in which k "
        "of them can be right.",
    ),
    inputs=[
        call(rule, p, size, given=f"advantages = {words}, p = {p}, size = {size}")
        for rule, words, p, size in (
            (_less_the_mean, "each reward less the mean", 0.5, 2),
            (_less_the_mean, "each reward less the mean", 0.2, 3),
            (_cubed, "the cube of each reward less the mean", 0.37, 6),
        )
    ],
)
def expected_weight(
    on: Switches, advantages: Callable[[list[int]], Any], p: float, size: int
) -> float:
    weight = 0.0
    for k in range(size):
        others = [1] * k + [0] * (size - 1 - k)
        ways = 1 if "one-order-only" in on else comb(size - 1, k)
        right, wrong = (advantages([own, *others])[0] for own in (1, 0))
        if "counts-own-chance" in on:
            right, wrong = p * right, (1 - p) * wrong
        gap = right if "right-responses-only" in on else right - wrong
        weight += ways * p**k * (1 - p) ** (size - 1 - k) * gap
    return weight


@EXERCISE.prediction("Which success rate does GRPO weight most?", near, within=0)
def _favourite(run: Run) -> tuple[float, str]:
    weight, p = max(zip(run["weights"]["grpo"], run["success"], strict=True))
    return p, f"The prompt at {p:g} gets {weight:.2f}: a lone success stands far from its group."


@EXERCISE.prediction("Divided by length, does GRPO lengthen wrong responses?")
def _wrong_grows(run: Run) -> tuple[bool, str]:
    choices = [(row["after"], row["token"]) for row in run["tokens"]]
    push = run["estimators"][-1]["expected_update"][choices.index(("41", "let"))]
    return push > 0, f"Going on after a wrong answer gains {push:+.3f}: length thins the penalty."
