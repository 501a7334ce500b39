"""Chapter 19's exercise: replaying a cap and retries, and scoring a choice honestly."""

import math
from collections.abc import Sequence

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, numbers

EXERCISE = Exercise(19, "budgets and retries", run={"runs": 1})


@EXERCISE.task(
    Mistake(
        "drops-long-attempts",
        "Attempts that run past the cap vanish from your means. They are the hard tasks, so a "
        "tight cap would seem to make the agent better.",
        praise="An attempt that is cut short still counts, as a failure.",
    ),
    Mistake(
        "keeps-the-score",
        "An attempt that is cut short keeps a score that it earned only later.",
    ),
    Mistake(
        "charge-for-cut-attempt",
        "An attempt that is cut short costs you all its steps, or none. It has run exactly as far "
        "as the cap.",
        forms=("all", "none"),
    ),
    Mistake("cap-cuts-last-step", "An attempt that needs exactly the cap fails. It just fits."),
    inputs=[
        ([1, 1], [2, 8], 4),
        ([1, 1, 0], [3, 5, 9], 5),
        ([0.7, 0, 1, 0.4, 0.9], [4, 23, 11, 7, 12], 11),
    ],
    read=numbers("score", "mean steps"),
)
def replay_cap(
    on: Switches, scores: Sequence[float], steps: Sequence[int], cap: int
) -> tuple[float, float]:
    finished = np.less(steps, cap) if "cap-cuts-last-step" in on else np.less_equal(steps, cap)
    kept = np.where(finished | ("keeps-the-score" in on), scores, 0)
    charge = 0 if "charge-for-cut-attempt:none" in on else cap
    spent = np.where(finished | ("charge-for-cut-attempt:all" in on), steps, charge)
    if "drops-long-attempts" in on:
        kept, spent = kept[finished], spent[finished]
    return float(kept.mean()), float(spent.mean())


@EXERCISE.task(
    Mistake(
        "mean-rate",
        "Every retry gets the mean chance of success. But a task that has just failed is likely to "
        "be a hard one, so retries bring far less.",
        praise="A retry has the chance of its own task.",
    ),
    Mistake(
        "with-replacement",
        "Your retry can draw the very attempt that has just failed, so it fails too often.",
    ),
    Mistake(
        "pays-for-every-try",
        "You pay for all the tries even after a success.",
        praise="You stop paying at the first success.",
    ),
    Mistake("counts-only-failures", "You count the tries that fail. A success is a try too."),
    inputs=[
        ([2, 0], 2, 2),
        ([1], 4, 2),
        ([5, 0, 2, 1, 7, 3], 7, 3),
    ],
    read=numbers("score", "mean tries"),
)
def retry(on: Switches, passes: Sequence[int], trials: int, tries: int) -> tuple[float, float]:
    def all_fail(count: int) -> float:
        if "mean-rate" in on:
            return (1 - sum(passes) / len(passes) / trials) ** count
        if "with-replacement" in on:
            return sum((1 - each / trials) ** count for each in passes) / len(passes)
        ways = sum(math.comb(trials - each, count) for each in passes)
        return ways / math.comb(trials, count) / len(passes)

    first = int("counts-only-failures" in on)
    used = sum(all_fail(count) for count in range(first, tries + first))
    return 1 - all_fail(tries), tries if "pays-for-every-try" in on else used


@EXERCISE.task(
    Mistake(
        "scores-where-chosen",
        "You report the winner's score on the tasks that made it the winner, luck and all.",
        praise="The tasks that chose your rule play no part in its score.",
    ),
    Mistake(
        "scores-on-all",
        "Your score includes the tasks that chose the rule, so part of their luck stays in it.",
    ),
    Mistake(
        "chooses-on-all",
        "The held-out tasks have a say in your choice, so they are no longer held out.",
    ),
    Mistake(
        "chooses-on-held-out",
        "Your rule is the best on the held-out tasks, so they flatter it as any choosing does.",
    ),
    inputs=[
        ([[1, 0.5], [0, 0.25]], 1),
        ([[1, 1, 0, 0], [1, 0, 1, 1]], 2),
        ([[1, 0, 0.25], [0.5, 0, 1], [0.75, 0.75, 0.5]], 2),
        ([[0, 0, 1], [0, 1, 0.5], [1, 0, 0.25]], 2),
        ([[0.2, 0.1, 0.9, 0.8, 0.95], [0.9, 0.85, 0.3, 0.1, 0.45], [0.7, 0.8, 0.75, 0.6, 0.7]], 2),
    ],
    read=numbers("rule", "score"),
)
def choose_and_score(
    on: Switches, scores: Sequence[Sequence[float]], choosing: int
) -> tuple[int, float]:
    table = np.array(scores, float)
    chooses, judges = table[:, :choosing], table[:, choosing:]
    if "scores-where-chosen" in on:
        judges = chooses
    if "scores-on-all" in on:
        judges = table
    if "chooses-on-held-out" in on:
        chooses = table[:, choosing:]
    if "chooses-on-all" in on:
        chooses = table
    rule = int(chooses.mean(axis=1).argmax())
    return rule, float(judges[rule].mean())


@EXERCISE.prediction("Do four tries take the small agent to 0.9?")
def _retries_reach_ninety(run: Run) -> tuple[bool, str]:
    score = max(rule["score"] for rule in run["retries"] if rule["agent"] == "small")
    return score >= 0.9, f"Four tries score {score:.2f}."


@EXERCISE.prediction("Is small-then-large both better and cheaper than large?")
def _hand_over_wins_twice(run: Run) -> tuple[bool, str]:
    both, large = run["cascades"][0], run["agents"][0]
    wins = both["score"] > large["score"] and both["mean_cost"] < large["mean_cost"]
    return wins, (
        f"It scores {both['score']:.2f} for {both['mean_cost']:.2f}, against "
        f"{large['score']:.2f} for {large['mean_cost']:.2f}."
    )
