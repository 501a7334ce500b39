"""Chapter 11's exercise: the Bayes filter, the value of a belief, and the backup of one plan."""

from itertools import pairwise
from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches

EXERCISE = Exercise(11, "belief states")


def _matrices(on: Switches, transition: Any, observation: Any) -> tuple[Any, Any]:
    move, see = np.array(transition, float), np.array(observation, float)
    if "ignores-transition" in on:
        move = np.eye(len(move))
    return (
        move.T if "transition-transposed" in on else move,
        see.T if "observation-transposed" in on else see,
    )


STAY, DRIFT = [[1, 0], [0, 1]], [[0.5, 0.5], [0, 1]]
EARS, LOPSIDED = [[0.8, 0.2], [0.2, 0.8]], [[0.9, 0.1], [0.4, 0.6]]
WEAR = [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.2, 0, 0.8]]
GAUGE = [[0.7, 0.3, 0], [0.2, 0.5, 0.3], [0.1, 0.1, 0.8]]

IN_THE_MATRICES = [
    Mistake(
        "ignores-transition",
        "The state never moves in your version. That happens to be right for listening to a tiger, "
        "and for little else.",
    ),
    Mistake(
        "observes-old-state",
        "You take the observation to come from the state before the move. It comes from the state "
        "after it.",
        praise="Your observation comes from the new state.",
    ),
    Mistake(
        "transition-transposed",
        "You read the transition matrix from column to row. A row is where the step starts.",
    ),
    Mistake(
        "observation-transposed",
        "You read the observation matrix with states as columns. Tiger's is symmetric, and hides "
        "this.",
    ),
]


@EXERCISE.task(
    Mistake(
        "not-normalised",
        "Your numbers sum to the chance of the observation, not to 1. After many steps they would "
        "all be nearly 0.",
        praise="Your belief sums to 1.",
    ),
    Mistake(
        "forgets-belief",
        "Your answer depends only on the latest observation, so evidence never adds up.",
    ),
    *IN_THE_MATRICES,
    inputs=[
        ([0.5, 0.5], STAY, EARS, 0),
        ([0.8, 0.2], STAY, EARS, 0),
        ([0.5, 0.5], STAY, LOPSIDED, 1),
        ([0.8, 0.2], DRIFT, EARS, 0),
        ([0.5, 0.3, 0.2], WEAR, GAUGE, 1),
    ],
)
def update_belief(on: Switches, belief: Any, transition: Any, observation: Any, seen: int) -> Any:
    move, see = _matrices(on, transition, observation)
    forgets = "forgets-belief" in on
    if "observes-old-state" in on:
        joint = ((1 if forgets else belief) * see[:, seen]) @ move
    else:
        joint = (1 if forgets else belief @ move) * see[:, seen]
    return joint if "not-normalised" in on else joint / joint.sum()


@EXERCISE.task(
    Mistake(
        "best-plan-for-each-state",
        "You pick a plan for each state, and then average. That is the value to someone who can "
        "see the state. You must pick one plan for them all.",
        praise="You choose one plan for the whole belief.",
    ),
    Mistake("likeliest-state", "You treat the likeliest state as certain, so risk is ignored."),
    inputs=[
        ([[-1, -1], [-100, 10], [10, -100]], [0.85, 0.15]),
        ([[1, 2, 3], [4, 0, -1], [0, 5, 0]], [0.2, 0.3, 0.5]),
    ],
)
def belief_value(on: Switches, vectors: Any, belief: Any) -> float:
    vectors = np.array(vectors)
    if "likeliest-state" in on:
        return float(vectors[:, np.argmax(belief)].max())
    if "best-plan-for-each-state" in on:
        return float(vectors.max(axis=0) @ belief)
    return float((vectors @ belief).max())


@EXERCISE.task(
    Mistake(
        "reward-for-each-observation",
        "The reward is inside your sum over observations, so it is paid once for each.",
    ),
    Mistake("missing-discount", "The later plans count in full, though they start a step on."),
    *IN_THE_MATRICES,
    inputs=[
        ([-1, -1], STAY, EARS, [[10, -100], [-100, 10]], 0.5),
        ([0, 0], STAY, LOPSIDED, [[10, 0], [0, 20]], 1.0),
        ([0, 0], DRIFT, EARS, [[10, 0], [0, 20]], 1.0),
        ([3, 1, -2], WEAR, GAUGE, [[9, 2, -5], [4, 4, 1], [-3, 0, 6]], 0.9),
        ([2, -1], DRIFT, [[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]], [[9, 2], [4, -5], [-3, 6]], 0.8),
    ],
)
def plan_vector(
    on: Switches, reward: Any, transition: Any, observation: Any, later: Any, gamma: float
) -> Any:
    move, see = _matrices(on, transition, observation)
    future = move @ (see * np.transpose(later)).sum(axis=1)
    if "observes-old-state" in on:
        future = (see * (move @ np.transpose(later))).sum(axis=1)
    repeats = len(later) if "reward-for-each-observation" in on else 1
    return repeats * np.array(reward) + (1 if "missing-discount" in on else gamma) * future


@EXERCISE.prediction("Does the number of alpha vectors grow at every step?")
def _always_grows(run: Run) -> tuple[bool, str]:
    counts = run["vector_counts"]
    grows = all(fewer < more for fewer, more in pairwise(counts))
    return grows, f"The counts are {', '.join(map(str, counts))}."


@EXERCISE.prediction("Can an agent with no memory make a profit?")
def _profit(run: Run) -> tuple[bool, str]:
    value = run["memoryless_value"]
    return value > 0, (
        f"The best rule found earns {value:.2f}. One growl is never enough to open a door on."
    )
