"""Chapter 10's exercise: a softmax's score, the REINFORCE estimate and a critic's TD errors."""

from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, least

EXERCISE = Exercise(10, "policy gradients")

DESCENDS = Mistake("descends", "Every sign is reversed, so the policy would learn to do worse.")


@EXERCISE.task(
    Mistake(
        "slope-of-probability",
        "That is the slope of the probability, and not of its logarithm. Likely actions are "
        "already sampled more often, and would be favoured twice.",
        praise="Your score is the slope of the log-probability.",
    ),
    Mistake(
        "chosen-action-only",
        "Raising another action's preference makes this one less likely, so the other slopes are "
        "not 0. All of them together sum to 0.",
    ),
    DESCENDS,
    inputs=[([0.0, 0.0], 1), ([1.0, -0.5, 2.0], 0), ([0.3, 1.5, -2.0, 0.8], 1)],
)
def score(on: Switches, preferences: list[float], action: int) -> Any:
    policy = np.exp(preferences) / np.exp(preferences).sum()
    taken = np.arange(len(policy)) == action
    slopes = (taken - policy) * (taken if "chosen-action-only" in on else 1)
    if "slope-of-probability" in on:
        slopes = slopes * policy[action]
    return -slopes if "descends" in on else slopes


@EXERCISE.task(
    Mistake(
        "missing-gamma-t",
        "A late step counts as much as the first. The episode's value discounts whatever happens "
        "late, so its gradient does too.",
        praise="You discount each step for how late it came.",
    ),
    Mistake(
        "credits-past-rewards",
        "Each action is credited with the whole episode, including rewards that came before it. It "
        "cannot have caused those.",
    ),
    Mistake(
        "one-reward-only",
        "An action is credited only with its own reward, and not with where it led.",
    ),
    Mistake("undiscounted-returns", "Within a return, later rewards are worth less."),
    Mistake("ignores-baseline", "The baseline is unused, so none of the noise is removed."),
    inputs=[
        ([0.5, -0.5, 0.5], [-1.0, -1.0, -1.0], [0.0, 0.0, 0.0], 1.0),
        ([0.0, 1.0], [0.0, 8.0], [0.0, 2.0], 0.5),
        ([0.3, -0.7, 0.4], [1.0, -2.0, 5.0], [0.6, 1.5, -1.0], 0.8),
    ],
)
def reinforce(
    on: Switches, scores: list[float], rewards: list[float], baselines: list[float], gamma: float
) -> float:
    total, inner = 0.0, 1 if "undiscounted-returns" in on else gamma
    for t, slope in enumerate(scores):
        ahead = rewards if "credits-past-rewards" in on else rewards[t:]
        if "one-reward-only" in on:
            ahead = [rewards[t]]
        advantage = sum(inner**k * reward for k, reward in enumerate(ahead))
        advantage -= 0 if "ignores-baseline" in on else baselines[t]
        total += (1 if "missing-gamma-t" in on else gamma**t) * advantage * slope
    return total


@EXERCISE.task(
    Mistake(
        "truncation-as-termination",
        "An episode that was cut would have gone on. Treating the cut as an ending tells the actor "
        "that its last move made the future vanish.",
        praise="Your critic bootstraps through a cut.",
    ),
    Mistake("terminal-bootstrap", "Nothing follows an episode that has really ended."),
    Mistake("missing-discount", "The next state's value counts in full, as if γ were 1."),
    DESCENDS,
    inputs=[
        ([1.0], [0.0, 10.0], True, 0.9),
        ([1.0], [0.0, 10.0], False, 0.9),
        ([-1.0, 2.0, 0.5], [3.0, -2.0, 4.0, 7.0], True, 0.5),
        ([2.0, -1.0, 3.0], [1.0, 5.0, -4.0, 6.0], False, 0.8),
    ],
)
def td_errors(
    on: Switches, rewards: list[float], values: list[float], terminated: bool, gamma: float
) -> Any:
    ahead = np.array(values[1:], float)
    stops = "terminal-bootstrap" not in on if terminated else "truncation-as-termination" in on
    if stops:
        ahead[-1] = 0
    errors = rewards + (1 if "missing-discount" in on else gamma) * ahead - values[:-1]
    return -errors if "descends" in on else errors


@EXERCISE.prediction("Which estimator has the least variance?", least)
def _quietest(run: Run) -> tuple[dict[str, float], str]:
    variances = {row["estimator"]: row["variance"] for row in run["estimators"]}
    measured = ", ".join(f"{variance:,.0f} for {name}" for name, variance in variances.items())
    return variances, f"The variances are {measured}."


@EXERCISE.prediction("Do all three learners end better than they began?")
def _all_improve(run: Run) -> tuple[bool, str]:
    worst = min(run["learners"], key=lambda row: row["median_value"])
    return worst["median_value"] > run["start_value"], (
        f"From {run['start_value']:.0f}, {worst['learner']} ends at {worst['median_value']:.0f}. "
        "A critic that cannot tell the cells apart always pushes the actor to the right."
    )
