"""Chapter 7's exercise: ε-greedy's probabilities, UCB's scores, and regret."""

import math
from collections.abc import Sequence

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, least

EXERCISE = Exercise(7, "exploration")


@EXERCISE.task(
    Mistake(
        "first-of-ties",
        "A tie always goes to the first arm, as it does with argmax. At the start everything ties, "
        "so your results would depend on the order in which the arms are listed.",
        praise="Arms that tie are treated alike.",
    ),
    Mistake(
        "only-full-ties",
        "You share out a tie only when every arm is in it. When just the best few tie, the first "
        "of them takes all.",
    ),
    Mistake(
        "ties-not-shared",
        "Each arm in a tie gets the whole greedy chance, so your chances sum to more than 1.",
    ),
    Mistake(
        "explores-only-others",
        "Your random pull leaves out the greedy arm. It should be blind to the averages.",
        praise="A random pull may land on the best arm too.",
    ),
    Mistake("epsilon-reversed", "You are greedy with chance ε. That is the chance to explore."),
    inputs=[
        ([0.2, 0.9], 0.2),
        ([0.0, 0.0], 0.0),
        ([1.0, 0.0, 1.0], 0.0),
        ([0.0, 0.0, 0.0, 0.0], 0.2),
        ([-3.0, -1.0, -1.0, -2.0], 0.4),
        ([0.5, 0.1, 0.7], 0.3),
    ],
)
def epsilon_greedy_chances(on: Switches, averages: Sequence[float], epsilon: float) -> list[float]:
    arms = range(len(averages))
    best = [arm for arm in arms if averages[arm] == max(averages)]
    if "first-of-ties" in on or ("only-full-ties" in on and len(best) < len(arms)):
        best = best[:1]
    if "epsilon-reversed" in on:
        epsilon = 1 - epsilon
    explored = [arm for arm in arms if arm not in best or "explores-only-others" not in on] or best
    share = 1 if "ties-not-shared" in on else 1 / len(best)
    return [
        epsilon * (arm in explored) / len(explored) + (1 - epsilon) * share * (arm in best)
        for arm in arms
    ]


@EXERCISE.task(
    Mistake(
        "no-logarithm",
        "Your bonus grows with t itself, so bad arms keep a fixed share of the pulls for ever.",
        praise="Your bonus grows only slowly with time.",
    ),
    Mistake(
        "no-square-root",
        "Your bonus shrinks like 1/N, but the doubt in an average shrinks like 1/√N.",
    ),
    Mistake("c-under-root", "You take the root of c too, so it is no longer in reward units."),
    Mistake("wrong-logarithm", "Your logarithm is not the natural one.", forms=("ten", "two")),
    inputs=[
        ([0.5, 0.5], [1, 4], 6, 1.0),
        ([0.9, 0.75, 0.5], [80, 16, 4], 101, 2.0),
        ([-1.0, 3.0], [9, 2], 12, 0.5),
    ],
)
def ucb_scores(
    on: Switches, averages: Sequence[float], pulls: Sequence[int], t: int, c: float
) -> list[float]:
    clock = math.log(t, 10 if "wrong-logarithm:ten" in on else math.e)
    if "wrong-logarithm:two" in on:
        clock = math.log2(t)
    if "no-logarithm" in on:
        clock = t
    if "c-under-root" in on:
        clock, c = c * clock, 1
    power = 1 if "no-square-root" in on else 0.5
    return [q + c * (clock / n) ** power for q, n in zip(averages, pulls, strict=True)]


@EXERCISE.task(
    Mistake(
        "best-of-those-pulled",
        "You compare with the best arm that was pulled. A learner that never finds the best arm "
        "would then seem to have nothing to regret.",
        praise="You charge for a best arm that was never found.",
    ),
    Mistake(
        "counts-mistakes",
        "You count the wrong pulls. A nearly best arm should cost less than a terrible one.",
    ),
    Mistake("averages-regret", "You give the regret for each pull. It should be the total."),
    inputs=[
        ([0.9, 0.5], [0, 1, 1]),
        ([0.9, 0.8, 0.5], [1, 1, 2, 1]),
        ([-2.0, 1.0, 1.0, 0.25], [0, 2, 1, 3, 3]),
    ],
)
def regret(on: Switches, means: Sequence[float], pulled: Sequence[int]) -> float:
    best = max(means[arm] for arm in pulled) if "best-of-those-pulled" in on else max(means)
    total = sum(best - means[arm] for arm in pulled)
    if "counts-mistakes" in on:
        total = sum(means[arm] < best for arm in pulled)
    return total / len(pulled) if "averages-regret" in on else total


@EXERCISE.prediction(
    "Which method has the least mean regret?",
    least,
    aliases={"ε-greedy": "epsilon-greedy", "Thompson sampling": "thompson"},
)
def _least_regret(run: Run) -> tuple[dict[str, float], str]:
    regrets = {row["method"]: row["regret"] for row in run["methods"]}
    bills = ", ".join(f"{name} {bill:,.0f}" for name, bill in regrets.items())
    return regrets, f"The mean regrets are: {bills}."


@EXERCISE.prediction("Does greedy end up on the best arm in most runs?")
def _greedy_finds_it(run: Run) -> tuple[bool, str]:
    share = next(row["late_best_share"] for row in run["methods"] if row["method"] == "greedy")
    return share > 0.5, f"It does in {share:.0%} of runs. It stays with the first arm that pays."
