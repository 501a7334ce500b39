"""Chapter 20's exercise: best of n's exact chances, its KL, and its estimate from attempts."""

from itertools import combinations, product
from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, near

EXERCISE = Exercise(20, "best of n")


@EXERCISE.task(
    Mistake(
        "drawn-is-kept",
        "That is the chance of being drawn at least once. An answer that is drawn still loses if "
        "one with a higher score is drawn too.",
    ),
    Mistake(
        "cumulative-chance",
        "That is the chance that the best score is at most this one. It includes the draws in "
        "which every score is lower, so your chances sum to more than 1.",
    ),
    Mistake(
        "ties-by-position",
        "Of two answers with one score, the later in the list always wins. The judge cannot tell "
        "them apart: the first drawn is kept, whichever that is.",
        praise="Answers with one score form one level.",
    ),
    Mistake(
        "ties-shared-equally",
        "Tied answers get equal shares. The likelier one is more often drawn first.",
    ),
    inputs=[
        ([0.5, 0.5], [0, 1], 2),
        ([0.1, 0.3, 0.6], [1, 1, 0], 2),
        ([0.13, 0.27, 0.08, 0.31, 0.21], [0.4, -1.5, 2.5, 0.4, -1.5], 5),
    ],
)
def selection_chances(on: Switches, probabilities: list[float], judges: list[float], n: int) -> Any:
    p, scores = np.array(probabilities), np.array(judges)
    if "ties-by-position" in on:
        scores = np.argsort(np.argsort(scores, kind="stable"))
    tied = scores[:, None] == scores
    below, level = (scores[:, None] > scores) @ p, tied @ p
    if "drawn-is-kept" in on:
        on_top = 1 - (1 - level) ** n
    else:
        on_top = (below + level) ** n - (0 if "cumulative-chance" in on else below**n)
    return on_top / tied.sum(axis=1) if "ties-shared-equally" in on else on_top * p / level


@EXERCISE.task(
    Mistake(
        "reversed-kl",
        "That is KL(q ‖ p). The order matters: the mean is over the first distribution.",
        praise="Your KL averages over the first distribution.",
    ),
    Mistake(
        "zero-times-log-zero",
        "An answer that p never gives adds nothing, but in floating point 0 × ln 0 is not a "
        "number.",
    ),
    Mistake("bits-not-nats", "That is in bits. Nats use the natural logarithm."),
    inputs=[
        ([0.25, 0.75], [0.5, 0.5]),
        ([0.0, 1.0], [0.7, 0.3]),
        ([0.62, 0.07, 0.31], [0.13, 0.46, 0.41]),
    ],
)
def kl_divergence(on: Switches, p: list[float], q: list[float]) -> float:
    first, second = np.array([q, p] if "reversed-kl" in on else [p, q])
    with np.errstate(all="ignore"):
        terms = first * np.log(first / second)
    total = terms.sum() if "zero-times-log-zero" in on else terms[first > 0].sum()
    return total / np.log(2) if "bits-not-nats" in on else total


@EXERCISE.task(
    Mistake(
        "perfect-judge",
        "You keep the attempt with the best true value, which gives pass@n. When it chooses, the "
        "system sees only the judge's scores.",
        praise="You choose by the judge, and score by the truth.",
    ),
    Mistake(
        "with-replacement",
        "Your subsets may hold one attempt twice, and so hold fewer than n different ones. The "
        "estimate is biased towards what a smaller n gives.",
    ),
    Mistake(
        "first-n-only",
        "Only the first n attempts count. That is unbiased, but wastes the rest.",
    ),
    Mistake(
        "ties-go-to-the-best",
        "When the judge ties, the attempt with the higher true value wins. That lets the truth "
        "leak into the choice, and flatters the judge.",
    ),
    inputs=[
        ([1, 2, 3], [1, 0, 1], 2),
        ([1, 1, 0], [0, 1, 0], 2),
        ([0.7, -0.2, 0.7, 1.9, 0.3], [0.15, 0.9, 0.55, 0.35, 0.8], 3),
        ([-0.6, 0.2, -1.4, 0.5, -0.6, 0.9], [0.45, -0.7, 1.3, -0.25, 0.6, -0.85], 2),
    ],
)
def best_of_n_estimate(on: Switches, judges: list[float], values: list[float], n: int) -> float:
    scores = values if "perfect-judge" in on else judges
    attempts = range(n if "first-n-only" in on else len(judges))
    subsets = product(attempts, repeat=n) if "with-replacement" in on else combinations(attempts, n)
    kept = []
    for subset in subsets:
        top = max(scores[i] for i in subset)
        tied = [values[i] for i in subset if scores[i] == top]
        kept.append(max(tied) if "ties-go-to-the-best" in on else sum(tied) / len(tied))
    return sum(kept) / len(kept)


@EXERCISE.prediction("Is the best of 64 right over 90% of the time?")
def _nearly_always_right(run: Run) -> tuple[bool, str]:
    return run["value"] > 0.9, f"It is right {run['value']:.1%} of the time: false passes remain."


@EXERCISE.prediction("At 0.01 a sample, which n is best, to within 2?", near, within=2)
def _best_n(run: Run) -> tuple[float, str]:
    return run["best_n"], f"The best n is {run['best_n']}."
