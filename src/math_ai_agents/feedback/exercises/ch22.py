"""Chapter 22's exercise: GAE, the surrogate and PPO's clipped objective."""

from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, near

EXERCISE = Exercise(22, "trust regions", run={"case": "changed"})

Rows = list[list[float]]


@EXERCISE.task(
    Mistake(
        "truncation-as-termination",
        "An episode that was cut would have gone on. Treating the cut as an ending blames its last "
        "actions for a future that vanished.",
        praise="Your estimates bootstrap through a cut.",
    ),
    Mistake("terminal-bootstrap", "Nothing follows an episode that has really ended."),
    Mistake(
        "sums-the-past",
        "Each step collects the TD errors before it. An action can only have caused what came "
        "after.",
    ),
    Mistake(
        "fades-by-lambda-alone",
        "Later TD errors are not discounted, so at λ = 1 the critic's values no longer cancel to "
        "leave the return.",
    ),
    Mistake(
        "returns-not-advantages",
        "That is the λ-return, the critic's target. An advantage is measured from the state's own "
        "value.",
    ),
    inputs=[
        ([1.0], [2.0, 10.0], True, 0.9, 0.5),
        ([1.0], [2.0, 10.0], False, 0.9, 0.5),
        ([0.0, 8.0], [0.0, 0.0, 0.0], True, 0.5, 0.5),
        ([-0.3, 1.7, 0.4, -1.1], [0.6, -1.2, 2.3, 0.9, 1.4], False, 0.9, 0.7),
        ([0.8, -0.5, 1.3], [-0.4, 1.6, 0.7, 2.1], True, 0.8, 0.6),
    ],
)
def gae(
    on: Switches,
    rewards: list[float],
    values: list[float],
    terminated: bool,
    gamma: float,
    lam: float,
) -> Any:
    ahead = np.array(values[1:], float)
    if "terminal-bootstrap" not in on if terminated else "truncation-as-termination" in on:
        ahead[-1] = 0
    estimates = rewards + gamma * ahead - values[:-1]
    fade = lam if "fades-by-lambda-alone" in on else gamma * lam
    running = estimates if "sums-the-past" in on else estimates[::-1]
    for t in range(1, len(running)):
        running[t] += fade * running[t - 1]
    return estimates + values[:-1] if "returns-not-advantages" in on else estimates


@EXERCISE.task(
    Mistake(
        "ignores-visits",
        "Every state counts alike. A gain at a state that is never reached is no gain.",
        praise="You weight each state by its visits.",
    ),
    Mistake(
        "mean-not-total",
        "That is the gain at one step. An episode collects it at every visit.",
    ),
    Mistake(
        "assumes-greedy",
        "Each state gets its best advantage, whatever the new policy does there.",
    ),
    inputs=[
        ([2.0], [[0.75, 0.25]], [[1.0, -1.0]]),
        ([1.0, 0.0], [[0.5, 0.5], [1.0, 0.0]], [[1.0, -1.0], [3.0, -3.0]]),
        ([1.3, 0.45], [[0.2, 0.7, 0.1], [0.35, 0.65]], [[-0.8, 0.5, 0.3], [1.1, -0.4]]),
        ([0.6, 1.7], [[0.4, 0.6], [0.9, 0.1]], [[0.5, -0.2], [-1.3, 0.7]]),
    ],
)
def surrogate(on: Switches, visits: list[float], new_policy: Rows, advantages: Rows) -> float:
    gains = [
        max(row) if "assumes-greedy" in on else np.dot(chances, row)
        for chances, row in zip(new_policy, advantages, strict=True)
    ]
    weights = np.ones(len(visits)) if "ignores-visits" in on else np.array(visits)
    return float(weights @ gains) / (weights.sum() if "mean-not-total" in on else 1)


@EXERCISE.task(
    Mistake(
        "clips-both-ways",
        "A ratio that has gone the wrong way is clipped too, so nothing would bring it back. Only "
        "gains are capped; losses count in full.",
        praise="You cap gains, and count losses in full.",
    ),
    Mistake(
        "minimum-of-ratios",
        "You take the smaller ratio, whatever the advantage. When that is negative, the smaller "
        "ratio is the more hopeful one.",
    ),
    Mistake(
        "loss-not-objective",
        "The sign is reversed. That is the loss that a library would minimise.",
    ),
    inputs=[
        ([1.5], [1.0], 0.2),
        ([0.5], [1.0], 0.2),
        ([1.5], [-1.0], 0.2),
        ([0.5], [-1.0], 0.2),
        ([0.55, 1.07, 1.9, 0.62, 1.45], [1.3, -0.6, -0.8, -2.1, 0.7], 0.3),
    ],
)
def clipped_objective(
    on: Switches, ratios: list[float], advantages: list[float], clip: float
) -> float:
    plain, clipped = np.array(ratios), np.clip(ratios, 1 - clip, 1 + clip)
    if "clips-both-ways" in on:
        terms = clipped * advantages
    elif "minimum-of-ratios" in on:
        terms = np.minimum(plain, clipped) * advantages
    else:
        terms = np.minimum(plain * advantages, clipped * advantages)
    return -terms.mean() if "loss-not-objective" in on else terms.mean()


@EXERCISE.prediction("At which λ is GAE unbiased?", near, within=0)
def _unbiased_lambda(run: Run) -> tuple[float, str]:
    least = min(run["gae"], key=lambda row: row["bias"])["lambda"]
    return least, f"At λ = {least:g} the critic is only a baseline, so its errors cause no bias."


@EXERCISE.prediction("Can a probability change by more than the clip?")
def _passes_the_clip(run: Run) -> tuple[bool, str]:
    furthest = run["batches"]["largest_distance"]
    return furthest > 0.2, f"One batch moved it by {furthest:.2f}. Nothing pulls a ratio back."
