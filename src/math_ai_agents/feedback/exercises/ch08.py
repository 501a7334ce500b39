"""Chapter 8's exercise: three importance-sampling estimators and the effective sample size."""

import math
from collections.abc import Sequence

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, least

EXERCISE = Exercise(8, "off-policy evaluation")

Episode = Sequence[tuple[float, float, float]]


def _ratios(on: Switches, episode: Episode) -> list[float]:
    chances = [(pi, 1 if "no-behaviour" in on else b) for pi, b, _ in episode]
    return [b / pi if "ratio-upside-down" in on else pi / b for pi, b in chances]


def _discounted(on: Switches, episode: Episode, gamma: float) -> list[float]:
    gamma = 1 if "missing-discount" in on else gamma
    return [gamma**t * reward for t, (_, _, reward) in enumerate(episode)]


EPISODES = [
    ([[(1.0, 0.5, 3.0)]], 1.0),
    ([[(1.0, 0.5, 1.0), (0.75, 0.25, 8.0)]], 0.5),
    ([[(1.0, 0.5, 3.0)], [(0.0, 0.5, 7.0)]], 1.0),
    ([[(0.2, 0.8, 4.0)], [(0.9, 0.3, 1.0), (0.5, 0.4, -2.0), (0.6, 0.1, 5.0)]], 0.9),
    ([[(0.8, 0.5, 1.0), (0.9, 0.3, 2.0)], [(0.7, 0.2, 5.0)], [(1, 0.5, 2), (0, 0.5, 1)]], 0.5),
]
IN_THE_RATIO = [
    Mistake(
        "ratio-upside-down",
        "Your ratio is behaviour over target. An episode that the target likes should count for "
        "more.",
        praise="Your ratio is the right way up.",
    ),
    Mistake(
        "no-behaviour",
        "You weight by the target's probability alone. The log already favours what the behaviour "
        "likes, and that has to be divided out.",
    ),
    Mistake("missing-discount", "Every reward counts in full, however late it comes."),
]

NOT_RESET = Mistake("weight-not-reset", "Each episode inherits the weight of the one before it.")


@EXERCISE.task(
    Mistake(
        "drops-zero-weights",
        "You average only over episodes with some weight. The large weights are there to make up "
        "for the zeros, so leaving the zeros out inflates the estimate.",
        praise="Episodes with no weight still count in your average.",
    ),
    Mistake("divides-by-weights", "Dividing by the total weight is the weighted estimator."),
    Mistake("single-ratio", "You keep only the last step's ratio. Every choice has one."),
    NOT_RESET,
    *IN_THE_RATIO,
    inputs=EPISODES,
)
def ordinary(on: Switches, episodes: Sequence[Episode], gamma: float) -> float:
    weights, total, weight = [], 0.0, 1.0
    for episode in episodes:
        ratios = _ratios(on, episode)
        own = ratios[-1] if "single-ratio" in on else math.prod(ratios)
        weight = own * (weight if "weight-not-reset" in on else 1)
        total += weight * sum(_discounted(on, episode, gamma))
        weights.append(weight)
    if "drops-zero-weights" in on:
        weights = [weight for weight in weights if weight > 0]
    return total / (sum(weights) if "divides-by-weights" in on else len(weights))


@EXERCISE.task(
    Mistake("divides-by-count", "Dividing by the number of episodes is the ordinary estimator."),
    inputs=[([4.0, 0.0, 0.0, 4.0], [4.0, 1.0, 0.0, 6.0]), ([0.5, 3.0], [-2.0, 5.0])],
)
def weighted(on: Switches, weights: Sequence[float], returns: Sequence[float]) -> float:
    total = sum(w * g for w, g in zip(weights, returns, strict=True))
    return total / (len(weights) if "divides-by-count" in on else sum(weights))


@EXERCISE.task(
    Mistake(
        "weight-lags",
        "A reward's weight leaves out the ratio of the very action that earned it.",
        praise="Each reward carries the ratio of its own action.",
    ),
    Mistake(
        "single-ratio",
        "Each reward has only its own step's ratio. The earlier choices led to this state, so they "
        "need correcting too.",
    ),
    NOT_RESET,
    Mistake(
        "whole-weight",
        "Each reward carries the ratios of later steps too. That is the ordinary estimator.",
    ),
    *IN_THE_RATIO,
    inputs=EPISODES,
)
def per_decision(on: Switches, episodes: Sequence[Episode], gamma: float) -> float:
    total, inherited = 0.0, 1.0
    for episode in episodes:
        ratios = _ratios(on, episode)
        for t, reward in enumerate(_discounted(on, episode, gamma)):
            last = len(ratios) if "whole-weight" in on else t + ("weight-lags" not in on)
            first = max(last - 1, 0) if "single-ratio" in on else 0
            total += inherited * math.prod(ratios[first:last]) * reward
        if "weight-not-reset" in on:
            inherited *= math.prod(ratios)
    return total / len(episodes)


@EXERCISE.task(
    Mistake(
        "unnormalised-weights",
        "One over the sum of squares works only for weights that sum to 1.",
    ),
    Mistake(
        "counts-matches",
        "You count the episodes with any weight, though one of them may have nearly all of it.",
    ),
    inputs=[[2.0, 2.0, 2.0], [9.0, 1.0, 0.0]],
)
def effective_sample_size(on: Switches, weights: Sequence[float]) -> float:
    if "counts-matches" in on:
        return sum(weight > 0 for weight in weights)
    top = 1 if "unnormalised-weights" in on else sum(weights) ** 2
    return top / sum(weight**2 for weight in weights)


@EXERCISE.prediction("Which estimator has the least error?", least)
def _least_error(run: Run) -> tuple[dict[str, float], str]:
    errors = {row["estimator"]: row["rms_error"] for row in run["estimators"]}
    listed = ", ".join(f"{name} {error:.4f}" for name, error in errors.items())
    return errors, f"The root-mean-square errors are: {listed}."


@EXERCISE.prediction("Is the effective sample size above 500?")
def _above_half(run: Run) -> tuple[bool, str]:
    size = run["effective_sample_size"]
    return size > 500, f"It is about {size:.0f}: one mismatch zeroes a whole episode."
