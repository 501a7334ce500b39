"""Chapter 9's exercise: the off-policy update, its matrix, and the verdict."""

from typing import Any

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, arrays

EXERCISE = Exercise(9, "the deadly triad")


NO_DISCOUNT = Mistake("missing-discount", "The next state's value counts in full, as if γ were 1.")


@EXERCISE.task(
    Mistake(
        "missing-ratio",
        "Every step counts equally, so this learns the behaviour's values.",
        praise="You reweight each step towards the target policy.",
    ),
    Mistake(
        "ratio-upside-down",
        "An action that the target likes and the behaviour seldom takes should count for more. In "
        "yours it counts for less.",
    ),
    Mistake(
        "ratio-on-target-only",
        "You reweighted the target and not the whole TD error. Your weights move even when the "
        "value is exactly right, which adds noise.",
    ),
    Mistake(
        "gradient-through-target",
        "You also moved the weights along the next state's features. That is another method, the "
        "residual gradient, with another fixed point.",
    ),
    NO_DISCOUNT,
    inputs=[
        arrays([1], [1], 0.0, [2], 1.0, 0.5, 0.1, 0.9),
        arrays([1, -2], [2, 1], 3.0, [0, 0], 0.2, 0.8, 0.5, 0.9),
        arrays([0.5, 2], [1, 3], -1.0, [2, -1], 0.9, 0.3, 0.2, 0.7),
        arrays([0.3, -1, 2], [2, 0.5, 1], 0.7, [1, 4, -3], 0.4, 0.6, 0.3, 0.8),
    ],
)
def td_update(
    on: Switches,
    w: Any,
    x: Any,
    reward: float,
    next_x: Any,
    pi: float,
    b: float,
    alpha: float,
    gamma: float,
) -> Any:
    ratio = 1 if "missing-ratio" in on else b / pi if "ratio-upside-down" in on else pi / b
    target = reward + (1 if "missing-discount" in on else gamma) * w @ next_x
    error = ratio * target - w @ x if "ratio-on-target-only" in on else ratio * (target - w @ x)
    return w + alpha * error * (x - gamma * next_x if "gradient-through-target" in on else x)


@EXERCISE.task(
    Mistake(
        "unweighted-states",
        "Every state counts equally. How often each is updated is the whole difference between "
        "on-policy and off-policy.",
    ),
    Mistake(
        "weights-next-state",
        "You weighted each move by the share of the state where it lands. An update happens as "
        "often as the state that it starts from.",
    ),
    Mistake("transposed-transitions", "Your states bootstrap from their predecessors."),
    NO_DISCOUNT,
    inputs=[
        arrays([[1], [2]], [0.75, 0.25], [[0, 1], [0, 1]], 0.9),
        arrays(
            [[1, 0], [2, 1], [-1, 3]],
            [0.5, 0.3, 0.2],
            [[0, 0.4, 0.6], [0.1, 0, 0.7], [1, 0, 0]],
            0.8,
        ),
    ],
)
def td_matrix(on: Switches, features: Any, shares: Any, transition: Any, gamma: float) -> Any:
    weighting = np.eye(len(shares)) if "unweighted-states" in on else np.diag(shares)
    moves = transition.T if "transposed-transitions" in on else transition
    backup = np.eye(len(shares)) - (1 if "missing-discount" in on else gamma) * moves
    middle = backup @ weighting if "weights-next-state" in on else weighting @ backup
    return features.T @ middle @ features


@EXERCISE.task(
    Mistake(
        "wrong-sign",
        "The update subtracts αAw, so a positive eigenvalue pulls the weights in.",
    ),
    Mistake(
        "zero-counts-as-divergence",
        "An eigenvalue of zero, or within rounding of it, is a direction that never moves. "
        "Redundant features always give one.",
        praise="You do not mistake a frozen direction for divergence.",
        forms=("exact", "rounding"),
    ),
    Mistake(
        "tests-definiteness",
        "You tested the symmetric part of A. Passing that test proves stability, but many stable "
        "matrices fail it.",
    ),
    Mistake(
        "tests-size-not-sign",
        "Size above 1 is the test for I − αA. For A itself, a large eigenvalue only calls for a "
        "small step.",
    ),
    Mistake(
        "reads-the-diagonal",
        "The diagonal holds the eigenvalues only if the matrix is triangular.",
    ),
    inputs=[
        arrays([[0.5]]),
        arrays([[-0.5]]),
        arrays([[3]]),
        arrays([[0.5, 0], [0, 0]]),
        arrays([[0.5, 0], [0, -1e-14]]),
        arrays([[0.1, 0.5], [0.5, 0.1]]),
        arrays([[0.1, 0.9], [0, 0.1]]),
        arrays([[-0.1, 0.5], [-0.5, 0.3]]),
        arrays([[0.1, 0.5], [-0.5, 0.3]]),
        arrays([[-0.5, 0], [0, -0.2]]),
        arrays([[0.5, 0], [0, -1e-4]]),
    ],
    read=bool,
)
def diverges(on: Switches, matrix: Any) -> bool:
    if "wrong-sign" in on:
        matrix = -matrix
    if "tests-definiteness" in on:
        matrix = (matrix + matrix.T) / 2
    parts = np.diag(matrix) if "reads-the-diagonal" in on else np.linalg.eigvals(matrix)
    if "tests-size-not-sign" in on:
        return bool(np.abs(parts).max() > 1)
    if "zero-counts-as-divergence:rounding" in on:
        return bool(parts.real.min() < 0)
    return bool(parts.real.min() < (1e-9 if "zero-counts-as-divergence" in on else -1e-9))


@EXERCISE.prediction("Does Baird's example still diverge at γ = 0.9?")
def _at_a_lower_discount(run: Run) -> tuple[bool, str]:
    threshold = run["diverges_above_discount"]
    return threshold < 0.9, f"It diverges at every discount above {threshold:.3f}."


@EXERCISE.prediction("Does it diverge if each sweep fits the weights exactly?")
def _with_exact_fits(run: Run) -> tuple[bool, str]:
    growth = run["fitted_iteration_growth"]
    return growth > 1, (
        f"Each sweep multiplies the error by {growth:.2f}. Eight weights fit any seven values, so "
        "an exact fit behaves like a table."
    )
