"""Chapter 18's exercise: a paired difference, a verdict, and a gambler's wealth."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, numbers

EXERCISE = Exercise(18, "comparing agents", run={"case": "changed", "runs": 400})


@EXERCISE.task(
    Mistake(
        "unpaired-error",
        "Your standard error adds the two agents' variances. Most of each comes from which tasks "
        "are hard, and that cancels within a task.",
        praise="The difficulty of a task cancels in your standard error.",
    ),
    Mistake(
        "pairs-by-position",
        "You pair the first score with the first, whatever tasks they belong to.",
        praise="You pair the scores by task.",
    ),
    Mistake(
        "drops-ties",
        "Tasks on which the agents tie are left out. They are evidence that the difference is "
        "small, so yours comes out too large.",
    ),
    Mistake(
        "missing-as-zero",
        "A task that only one agent ran counts as a failure of the other, who never saw it.",
    ),
    Mistake("reversed-difference", "Your difference is positive when the baseline is better."),
    inputs=[
        ({"a": 0, "b": 0.5}, {"a": 0.25, "b": 1}),
        ({"a": 0, "b": 1, "c": 0.5}, {"a": 1, "b": 1, "c": 0.75}),
        ({"a": 0.1, "b": 0.9, "c": 0.4}, {"c": 0.7, "a": 0.3, "b": 0.8}),
        ({"a": 0.5, "b": 1}, {"a": 0.25, "b": 0}),
        (
            {"a": 0.35, "b": 0.8, "c": 0.6, "d": 0.15, "f": 0.9},
            {"a": 0.5, "c": 0.6, "d": 0.55, "e": 0.15, "f": 0.7},
        ),
    ],
    read=numbers("difference", "standard error"),
)
def paired_difference(
    on: Switches, baseline: Mapping[str, float], candidate: Mapping[str, float]
) -> tuple[float, float]:
    pairs = [(baseline[task], candidate[task]) for task in baseline if task in candidate]
    if "missing-as-zero" in on:
        pairs = [(baseline.get(t, 0), candidate.get(t, 0)) for t in {**baseline, **candidate}]
    if "pairs-by-position" in on:
        pairs = list(zip(baseline.values(), candidate.values(), strict=False))
    if "drops-ties" in on:
        pairs = [(old, new) for old, new in pairs if old != new]
    before, after = np.array(pairs, float).T
    variance = (after - before).var(ddof=1)
    if "unpaired-error" in on:
        variance = before.var(ddof=1) + after.var(ddof=1)
    mean = float((after - before).mean())
    return -mean if "reversed-difference" in on else mean, math.sqrt(variance / len(pairs))


@EXERCISE.task(
    Mistake(
        "undecided-as-equivalent",
        "You call the agents equivalent whenever no difference is shown. Then the fewer tasks you "
        "run, the easier equivalence is to claim.",
        praise="You do not mistake a lack of evidence for equivalence.",
    ),
    Mistake(
        "judges-the-middle",
        "You call them equivalent when the middle of the interval is small, though its ends allow "
        "a difference that matters.",
    ),
    Mistake(
        "one-end-only",
        "Your equivalence rules out only a loss. That is 'not worse': the candidate may still be "
        "much better.",
    ),
    Mistake(
        "must-clear-margin",
        "You name a winner only if it leads by the margin. Any lead that is shown counts.",
    ),
    Mistake("touching-counts", "You name a winner although the interval still includes 0."),
    inputs=[
        (0.1, 0.3, 0.05),
        (-0.3, -0.1, 0.05),
        (-0.01, 0.02, 0.05),
        (-0.2, 0.2, 0.05),
        (-0.3, 0.1, 0.05),
        (-0.01, 0.3, 0.05),
        (-0.02, 0.09, 0.05),
        (0.01, 0.17, 0.05),
        (-0.04, -0.01, 0.05),
        (0, 0.13, 0.02),
        (-0.13, 0, 0.02),
        (-0.04, 0.01, 0.05),
        (-0.05, 0.01, 0.05),
        (-0.01, 0.05, 0.05),
    ],
)
def verdict(on: Switches, lower: float, upper: float, margin: float) -> str:
    above, below = lower > 0, upper < 0
    if "touching-counts" in on:
        above, below = lower >= 0, upper <= 0
    if "must-clear-margin" in on:
        above, below = lower > margin, upper < -margin
    if above or below:
        return "better" if above else "worse"
    alike = -margin < lower and (upper < margin or "one-end-only" in on)
    if "judges-the-middle" in on:
        alike = abs(lower + upper) / 2 < margin
    return "equivalent" if alike or "undecided-as-equivalent" in on else "undecided"


@EXERCISE.task(
    Mistake(
        "richest-gambler",
        "You follow whichever gambler is richest. That picks the stake after seeing the results, "
        "so the game is no longer fair.",
        praise="You do not pick the best stake with hindsight.",
    ),
    Mistake(
        "shares-out-again",
        "Your gamblers pool their money after every task. A good stake then never pulls ahead, and "
        "opposite stakes cancel.",
        praise="Each gambler keeps their own winnings.",
    ),
    Mistake(
        "fixed-bets",
        "Your gamblers bet the same amount each time, not a share of what they have. Their wealth "
        "can then go below 0, and Ville's inequality fails.",
    ),
    Mistake(
        "sums-the-purses",
        "Your wealth starts at the number of gamblers, so it passes the threshold too easily.",
    ),
    inputs=[
        ([1, 1], [0.5]),
        ([1, 1], [-0.5, 0.5]),
        ([1, 0, -1, 1, 1], [-0.8, 0.1, 0.6]),
        ([-0.25, -0.7, 0.4, -1], [-0.9, -0.35, 0.2, 0.75]),
    ],
)
def wealth(on: Switches, differences: Sequence[float], stakes: Sequence[float]) -> list[float]:
    purses, path = np.ones(len(stakes)), []
    for difference in differences:
        purses = purses + np.multiply(stakes, difference) * (1 if "fixed-bets" in on else purses)
        if "shares-out-again" in on:
            purses = np.full(len(stakes), purses.mean())
        total = purses.max() if "richest-gambler" in on else purses.mean()
        path.append(float(total * (len(stakes) if "sums-the-purses" in on else 1)))
    return path


@EXERCISE.prediction("Does peeking find a false difference over 20% of the time?")
def _peeking_misleads(run: Run) -> tuple[bool, str]:
    share = run["stopping"][1]["declared"]
    return share > 0.2, f"It finds one in {share:.0%} of evaluations."


@EXERCISE.prediction("Does betting keep false differences to 5%?")
def _betting_is_safe(run: Run) -> tuple[bool, str]:
    share = run["stopping"][2]["declared"]
    return share <= 0.05, f"It finds one in {share:.1%} of evaluations."
