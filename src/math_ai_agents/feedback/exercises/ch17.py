"""Chapter 17's exercise: a score with its standard error, Gaffke's bound, and pass rates."""

import math
from collections.abc import Sequence

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, call, numbers

EXERCISE = Exercise(17, "scores and reliability", run={"runs": 300})

Attempts = Sequence[Sequence[float]]


@EXERCISE.task(
    Mistake(
        "attempts-as-independent",
        "Your standard error treats every attempt as a separate piece of evidence. Attempts at one "
        "task tend to agree, so it is usually too small.",
        praise="Your evidence is counted in tasks.",
        forms=("pooled", "counted"),
    ),
    Mistake(
        "pools-attempts",
        "In your score, a task that was tried more often weighs more.",
        praise="Every task weighs the same.",
    ),
    Mistake(
        "spread-not-error",
        "You give how far one task is from the mean. The mean of many tasks varies less.",
    ),
    Mistake(
        "population-variance",
        "Your variance is the mean squared distance from the sample's own mean, which is a little "
        "too small as an estimate.",
    ),
    inputs=[
        [[1], [0]],
        [[1, 1], [0, 0], [1, 0]],
        [[1, 1, 1], [0]],
        [[0.3, 0.9], [0.15], [1, 0.7, 0.85, 0.6], [0, 0.45, 0.2]],
    ],
    read=numbers("score", "standard error"),
)
def score_and_error(on: Switches, attempts: Attempts) -> tuple[float, float]:
    means = [sum(task) / len(task) for task in attempts]
    pooled = [score for task in attempts for score in task]
    sample = pooled if "attempts-as-independent:pooled" in on else means
    spread = float(np.std(sample, ddof=0 if "population-variance" in on else 1))
    count = len(pooled if "attempts-as-independent" in on else means)
    error = spread if "spread-not-error" in on else spread / math.sqrt(count)
    return float(np.mean(pooled if "pools-attempts" in on else means)), error


_DRAWS = np.random.default_rng(17).exponential(size=(40, 6)).round(2).tolist()


@EXERCISE.task(
    Mistake(
        "no-extra-point",
        "Your means use only the scores that were seen. After a run of successes, your bound says "
        "that failure is impossible.",
        praise="Your bound allows for a failure that has not been seen yet.",
    ),
    Mistake(
        "extra-point-at-top",
        "Your unseen task is a success. A lower bound has to allow for the worst.",
    ),
    Mistake(
        "unnormalised-weights",
        "Your weights do not add up to 1 in each draw, so a mean can be above 1.",
    ),
    Mistake("wrong-tail", "Your bound is one of the highest means, not one of the lowest."),
    Mistake(
        "halves-alpha",
        "Your bound leaves half of alpha below it. Halving is for an interval with two ends, and "
        "is the caller's business.",
    ),
    inputs=[
        ([1, 1], [[1, 1, 2]], 0.1),
        ([1, 0.5], [[1, 2, 1], [3, 1, 1], [1, 1, 6], [5, 4, 1]], 0.3),
        ([1, 0.5], [[1, 2, 1], [3, 1, 1], [1, 1, 6], [5, 4, 1]], 0.45),
        *(
            call(scores, _DRAWS, alpha, given=f"scores {scores}, 40 draws and alpha = {alpha}")
            for scores, alpha in (([0.9, 0.35, 1, 0.6, 0.75], 0.11), ([1, 0, 1, 1, 0.4], 0.26))
        ),
    ],
)
def lower_bound(
    on: Switches, scores: Sequence[float], draws: Sequence[Sequence[float]], alpha: float
) -> float:
    points, weights = np.append(scores, float("extra-point-at-top" in on)), np.array(draws, float)
    if "no-extra-point" in on:
        points, weights = points[:-1], weights[:, :-1]
    means = weights @ points / (len(points) if "unnormalised-weights" in on else weights.sum(1))
    place = int((alpha / 2 if "halves-alpha" in on else alpha) * len(draws))
    return float(np.sort(means)[-1 - place if "wrong-tail" in on else place])


@EXERCISE.task(
    Mistake(
        "mean-to-the-power",
        "Your rates follow from the mean score alone, as if all tasks were equally hard. An agent "
        "that always solves half of them has a pass^k of a half, whatever k is.",
        praise="You work out each task by itself before you average.",
    ),
    Mistake(
        "with-replacement",
        "Your k tries can be the same attempt several times over. An attempt always agrees with "
        "itself, so pass^k comes out too high.",
        praise="Your k tries are different attempts.",
    ),
    Mistake(
        "first-k-only",
        "Only the first k attempts count in your answer. That is unbiased, but it wastes the rest, "
        "and depends on their order.",
    ),
    Mistake(
        "complement-of-all",
        "Your pass@k is the chance of at least one failure, not of at least one success.",
    ),
    Mistake("rates-swapped", "You return pass@k first. pass^k, all k succeed, comes first."),
    inputs=[
        ([[1, 1], [0, 0]], 2),
        ([[1, 0, 1, 1]], 2),
        ([[0, 1, 1, 0, 1], [1, 1, 1, 0], [0, 0, 0, 1, 0, 0], [1, 1, 1]], 3),
        ([[0, 0, 1, 1, 1, 1, 1], [1, 1, 0, 0, 0], [1, 0, 1]], 2),
    ],
    read=numbers("pass^k", "pass@k"),
)
def pass_rates(on: Switches, attempts: Attempts, k: int) -> tuple[float, float]:
    def all_are(outcome: int) -> float:
        shares = [list(task).count(outcome) / len(task) for task in attempts]
        if "mean-to-the-power" in on:
            return (sum(shares) / len(shares)) ** k
        chances: list[float] = [
            math.comb(list(task).count(outcome), k) / math.comb(len(task), k) for task in attempts
        ]
        if "with-replacement" in on:
            chances = [share**k for share in shares]
        if "first-k-only" in on:
            chances = [list(task[:k]).count(outcome) == k for task in attempts]
        return sum(chances) / len(chances)

    every, some = all_are(1), 1 - all_are(1 if "complement-of-all" in on else 0)
    return (some, every) if "rates-swapped" in on else (every, some)


@EXERCISE.prediction(
    "Does a 95% interval from 400 attempts hold the truth at least 90% of the time?"
)
def _attempts_are_enough(run: Run) -> tuple[bool, str]:
    held = next(row["coverage"] for row in run["coverage"] if row["method"].startswith("Wilson"))
    return held >= 0.9, f"It holds the truth in {held:.0%} of evaluations."


@EXERCISE.prediction("Do all eight tries succeed on over a tenth of tasks?")
def _reliable_on_a_tenth(run: Run) -> tuple[bool, str]:
    rate = run["agents"][0]["pass_all"][-1]["estimate"]
    return rate > 0.1, f"All eight succeed on {rate:.0%} of the tasks."
