"""Chapter 21's exercise: a Bradley–Terry step, the KL-regularised optimum and DPO's loss."""

from math import log
from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, near

EXERCISE = Exercise(21, "learning from preferences", run={"case": "changed"})

Comparisons = list[tuple[int, int]]

SUM_NOT_MEAN = Mistake(
    "sum-not-mean",
    "The comparisons are summed, so twice the data would double the step.",
)


@EXERCISE.task(
    Mistake(
        "learns-from-the-expected",
        "Your step is largest when the winner was already expected to win. A result that the "
        "rewards predicted should teach little, and an upset a lot.",
        praise="Upsets move your rewards most.",
    ),
    Mistake(
        "winner-only",
        "The loser's reward does not move. The chance depends on the difference of the two "
        "rewards, so it has a slope in each.",
    ),
    Mistake(
        "moves-while-summing",
        "Later comparisons see rewards that earlier ones have moved, so the result depends on "
        "their order. One gradient is taken at one point.",
    ),
    SUM_NOT_MEAN,
    inputs=[
        ([0.0, 0.0], [(1, 0)], 1.0),
        ([0.0, 2.0], [(1, 0)], 1.0),
        ([0.3, -1.1, 0.8], [(2, 0), (1, 2), (2, 0), (0, 1)], 0.7),
    ],
)
def bradley_terry_step(
    on: Switches, rewards: list[float], comparisons: Comparisons, rate: float
) -> Any:
    new = np.array(rewards, float)
    seen = new if "moves-while-summing" in on else rewards
    step = rate if "sum-not-mean" in on else rate / len(comparisons)
    for winner, loser in comparisons:
        expected = 1 / (1 + np.exp(seen[loser] - seen[winner]))
        surprise = expected if "learns-from-the-expected" in on else 1 - expected
        new[winner] += step * surprise
        new[loser] -= 0 if "winner-only" in on else step * surprise
    return new


@EXERCISE.task(
    Mistake(
        "ignores-reference",
        "The reference plays no part. That is the optimum with a bonus for entropy, which pulls "
        "towards uniform and not towards the reference.",
        praise="Your optimum starts from the reference.",
    ),
    Mistake(
        "beta-multiplies",
        "A larger β moves your policy further from the reference. β is the price of moving, so it "
        "should move less.",
    ),
    Mistake(
        "tempers-reference",
        "β reshapes the reference as well as the rewards. With equal rewards the optimum is the "
        "reference itself, at any β.",
    ),
    Mistake(
        "overflows",
        "The exponentials overflow, or all vanish. Only differences between logits matter, so you "
        "can shift them first.",
        praise="Your optimum survives a tiny β.",
    ),
    inputs=[
        ([log(0.8), log(0.2)], [0.0, 1.0], 0.5),
        ([log(0.47), log(0.15), log(0.38)], [0.3, 1.9, -0.8], 1.7),
        ([0.0, -1000.0], [1.0, 2.0], 0.001),
        ([log(0.5), log(0.5)], [0.0, 1.0], 0.001),
        ([log(0.3), log(0.7)], [-2000.0, -2001.5], 0.8),
    ],
)
def optimal_policy(
    on: Switches, log_reference: list[float], rewards: list[float], beta: float
) -> Any:
    scale = beta if "beta-multiplies" in on else 1 / beta
    logits = scale * np.array(rewards)
    if "ignores-reference" not in on:
        logits = logits + np.array(log_reference) * (scale if "tempers-reference" in on else 1)
    with np.errstate(all="ignore"):
        odds = np.exp(logits if "overflows" in on else logits - logits.max())
        return odds / odds.sum()


@EXERCISE.task(
    Mistake(
        "ignores-reference",
        "The reference plays no part. An answer's implicit reward is how far the policy has raised "
        "it above the reference, so at the start every margin is 0.",
        praise="Your margins are measured from the reference.",
    ),
    Mistake(
        "winner-only",
        "Only the winner counts. A comparison says that one answer beat another, and not that it "
        "was good.",
    ),
    Mistake(
        "beta-outside",
        "β scales the whole loss, which changes only the step size. It should set how much reward "
        "a change of log-probability stands for.",
    ),
    SUM_NOT_MEAN,
    inputs=[
        ([-1.0, -2.0], [-1.0, -2.0], [(0, 1)], 0.5),
        ([-1.0, -3.0], [-2.0, -2.0], [(0, 1)], 0.5),
        ([-0.4, -2.3, -1.5], [-1.2, -0.7, -1.6], [(2, 0), (0, 1), (2, 1)], 0.3),
        ([-1001.0, -998.5], [-1000.0, -1000.2], [(0, 1), (1, 0)], 1.3),
    ],
)
def dpo_loss(
    on: Switches,
    log_policy: list[float],
    log_reference: list[float],
    comparisons: Comparisons,
    beta: float,
) -> float:
    ratios = np.subtract(log_policy, 0 if "ignores-reference" in on else log_reference)
    winners, losers = np.transpose(comparisons)
    margins = ratios[winners] - (0 if "winner-only" in on else ratios[losers])
    inside, outside = (1, beta) if "beta-outside" in on else (beta, 1)
    losses = outside * np.logaddexp(0, -inside * margins)
    return losses.sum() if "sum-not-mean" in on else losses.mean()


@EXERCISE.prediction(
    "At β = 1, what probability does the best answer get, to within 0.1?", near, within=0.1
)
def _best_answer(run: Run) -> tuple[float, str]:
    chance = run["optimal_policy"][-1]
    return chance, f"It gets {chance:.3f}: the reference still has a say."


@EXERCISE.prediction("On unanimous comparisons, does DPO still reach it?")
def _still_reaches(run: Run) -> tuple[bool, str]:
    return run["dpo_distance"] < 0.1, (
        f"It gives the best answer {run['dpo_policy'][-1]:.3f} and rising. With no upset, a wider "
        "margin always fits better."
    )
