"""Chapter 14's exercise: ε, values over a horizon, the classical bounds and the envelope's step."""

from collections.abc import Sequence

import numpy as np

from math_ai_agents.feedback.exercise import Exercise, Mistake, Run, Switches, near

EXERCISE = Exercise(14, "a model's error in value", run={"case": "changed"})

Row = Sequence[float]

STAY, SWAP = [[1.0, 0.0], [0.0, 1.0]], [[0.0, 1.0], [1.0, 0.0]]
EVEN = [[0.25] * 4] * 4


@EXERCISE.task(
    Mistake(
        "average-row",
        "You average over the rows. An episode may spend all its time in the one row that is badly "
        "wrong, so an average guarantees nothing.",
        praise="You keep the worst row, not the average.",
    ),
    Mistake(
        "missing-half",
        "This is the L1 distance. It counts each misplaced bit of probability twice: where it "
        "left, and where it arrived.",
        praise="You count moved probability once.",
    ),
    Mistake(
        "signed-differences",
        "Both rows sum to 1, so their signed differences always cancel, and every model looks "
        "perfect.",
        slips=("function", "bracket"),
    ),
    Mistake(
        "largest-entry",
        "You take the largest single difference. With two states that happens to be right, but a "
        "row can be a little wrong in many places, and those add up.",
    ),
    Mistake("by-columns", "You add down the columns. It is a row that holds one state's chances."),
    Mistake(
        "pools-rows",
        "You add up the errors of all the rows, though each step uses only one of them.",
    ),
    inputs=[
        (STAY, [[0.75, 0.25], [0.25, 0.75]]),
        (STAY, [[0.5, 0.5], [0.0, 1.0]]),
        (EVEN, [[0.5, 0.5, 0.0, 0.0], *EVEN[1:]]),
        (EVEN, [[0.4, 0.3, 0.2, 0.1], [0.7, 0.1, 0.1, 0.1], [0.35, 0.05, 0.3, 0.3], EVEN[0]]),
    ],
)
def model_error(on: Switches, truth: Sequence[Row], model: Sequence[Row]) -> float:
    differences = np.subtract(truth, model)
    if "signed-differences" not in on:
        differences = np.abs(differences)
    if "by-columns" in on:
        differences = differences.T
    rows = differences.max(axis=1) if "largest-entry" in on else differences.sum(axis=1) / 2
    if "missing-half" in on:
        rows = 2 * rows
    if "pools-rows" in on:
        return float(rows.sum())
    return float(rows.mean() if "average-row" in on else rows.max())


@EXERCISE.task(
    Mistake(
        "off-by-one-horizon",
        "You add up one reward too many or too few. A table that starts as the rewards has counted "
        "one already; a table of zeros has counted none.",
        praise="You count exactly as many rewards as the horizon.",
        forms=("more", "fewer"),
    ),
    Mistake(
        "updates-in-place",
        "Later states read values that this sweep has already changed, and so look further ahead "
        "than the horizon. That is harmless at convergence, but not at a fixed horizon.",
        praise="Each sweep reads only the sweep before.",
    ),
    Mistake(
        "transposed-matrix",
        "You weight by the chance of arriving from each state, not of going to it.",
    ),
    Mistake("missing-discount", "Later rewards count in full in your sum."),
    Mistake("discounts-reward", "This step's reward arrives now; only the rest is discounted."),
    inputs=[
        ([[1.0]], [4.0], 0.5, 1),
        ([[1.0]], [4.0], 0.5, 2),
        (SWAP, [4.0, 0.0], 0.5, 1),
        ([[0.0, 1.0], [0.0, 1.0]], [0.0, 4.0], 0.5, 2),
        ([[0.9, 0.1], [0.3, 0.7]], [-1.0, 2.0], 0.8, 4),
        ([[0.5, 0.2, 0.3], [0.1, 0.0, 0.9], [0.6, 0.4, 0.0]], [3.0, -1.0, 5.0], 0.9, 3),
    ],
)
def finite_values(
    on: Switches, matrix: Sequence[Row], rewards: Row, gamma: float, horizon: int
) -> list[float]:
    rows = np.transpose(matrix) if "transposed-matrix" in on else np.array(matrix)
    horizon += ("off-by-one-horizon:more" in on) - ("off-by-one-horizon:fewer" in on)
    now, later = gamma if "discounts-reward" in on else 1, 1 if "missing-discount" in on else gamma
    values = np.zeros(len(rewards))
    for _ in range(horizon):
        old = values if "updates-in-place" in on else values.copy()
        for state, row in enumerate(rows):
            values[state] = now * rewards[state] + later * (row @ old)
    return list(values.tolist())


@EXERCISE.task(
    Mistake(
        "looser-bound",
        "Both bounds are true at once, and here you gave the one that says less.",
        praise="You quote the tighter of the two bounds.",
        forms=("larger", "finite", "discounted"),
    ),
    Mistake(
        "wrong-discount-factor",
        "Check the discounted bound. The first reward cannot differ, and the long future counts "
        "twice: as chances to part, and as rewards to lose afterwards.",
        forms=("unsquared", "no-gamma"),
    ),
    Mistake(
        "miscounts-steps",
        "Check the finite-horizon bound. The reward at step t has had t chances to go astray, and "
        "t starts at 0, so at horizon 1 the bound is 0.",
        forms=("next", "square", "unhalved"),
    ),
    Mistake(
        "missing-reward-scale",
        "Your bound ignores the size of the rewards. Paying in pence, not pounds, must make it a "
        "hundred times larger.",
    ),
    inputs=[
        (0.1, 1, 0.9, 3),
        (0.1, 1, 0.5, 10),
        (0.1, 4, 0.9, 2),
        (0.02, 3, 0.8, 50),
        (0.1, 2, 1, 5),
        (0.03, 3, 1, 7),
    ],
)
def classical_bound(
    on: Switches, epsilon: float, scale: float, gamma: float, horizon: int
) -> float:
    size = epsilon if "missing-reward-scale" in on else epsilon * scale
    other = horizon - 1 + ("miscounts-steps:square" in on) + 2 * ("miscounts-steps:next" in on)
    finite = size * horizon * other / (1 if "miscounts-steps:unhalved" in on else 2)
    if gamma == 1 or "looser-bound:finite" in on:
        return finite
    top = size if "wrong-discount-factor:no-gamma" in on else gamma * size
    discounted = top / (1 - gamma) ** (1 if "wrong-discount-factor:unsquared" in on else 2)
    if "looser-bound:discounted" in on:
        return discounted
    return max(finite, discounted) if "looser-bound:larger" in on else min(finite, discounted)


@EXERCISE.task(
    Mistake(
        "only-known-successors",
        "You move probability only to states that the row already reaches. A wrong model may have "
        "missed a successor altogether, so your envelope can miss the truth.",
        praise="You allow for successors that the model never saw.",
    ),
    Mistake(
        "stops-after-worst",
        "You stop when the worst successor is empty, with some of the allowance unspent. The truth "
        "could be higher than your highest.",
    ),
    Mistake(
        "negative-probability",
        "You take more from the worst successor than it holds, which leaves it a negative "
        "probability.",
        praise="You never take more probability than a successor holds.",
    ),
    Mistake(
        "takes-from-all",
        "You take the same share from every successor, the good ones included. An adversary would "
        "choose.",
    ),
    Mistake(
        "halves-allowance",
        "You move half of the distance. That is right for an L1 distance, but a total variation "
        "distance has been halved already.",
    ),
    inputs=[
        ([0.5, 0.5], [0.0, 8.0], 0.25),
        ([0.25, 0.75], [0.0, 8.0], 0.5),
        ([1.0, 0.0], [0.0, 8.0], 0.25),
        ([0.6, 0.1, 0.3], [10.0, 0.0, 4.0], 0.25),
        ([0.3, 0.0, 0.05, 0.65], [-1.0, 9.0, -4.0, 2.0], 0.5),
        ([0.4, 0.1, 0.2, 0.3], [-3.0, 5.0, 1.0, 8.0], 0.15),
    ],
)
def highest_mean(on: Switches, row: Row, values: Row, distance: float) -> float:
    listed = sorted(zip(values, row, strict=True))
    if "only-known-successors" in on:
        listed = [(value, chance) for value, chance in listed if chance > 0]
    if "halves-allowance" in on:
        distance /= 2
    total, best = float(np.dot(row, values)), listed[-1][0]
    if "takes-from-all" in on:
        return total + distance * (best - total)
    for value, chance in listed[:1] if "stops-after-worst" in on else listed:
        moved = distance if "negative-probability" in on else min(chance, distance)
        total += moved * (best - value)
        distance -= moved
    return total


@EXERCISE.prediction("At horizon 20, is the finite-horizon bound tighter?")
def _finite_is_tighter(run: Run) -> tuple[bool, str]:
    finite, discounted = run["finite_horizon_bound"], run["discounted_infinite_bound"]
    return finite < discounted, (
        f"It is {finite:.3g} against {discounted:.3g}. It ignores γ, and so keeps growing."
    )


@EXERCISE.prediction("What is the measured error, to within 0.1?", near, within=0.1)
def _measured_error(run: Run) -> tuple[float, str]:
    error = run["max_finite_value_error"]
    return error, f"It is {error:.3f}. A bound is not a forecast."
